//! Explains why a line is no row, and says what it could be instead.
//!
//! The plain reader finds a [`LineFault`]. This module turns it into a [`Reject`], which has a
//! message for the user and a [`RejectKind`] for the judge.

use super::class::{Class, runs_together, starts_with_number};
use super::dialect::{Dialect, Separator, counted, excerpt, is_summary_label, missing_hint};
use super::limits::{TOKEN_BYTES, line_too_long};
use super::line::Line;
use super::marks::is_cell_error;
use super::number;
use super::split::{is_bracket, unbracket};
use super::time::Temporal;
use crate::data::FieldKind;
use crate::problem::{Message, OptionName, message};

/// With this many words, a line that starts with a number is more likely a sentence than a row.
const SENTENCE_WORDS: usize = 3;

/// The first thing wrong with a line. Fields count from 0.
#[derive(Clone, Copy, Debug)]
pub(super) enum LineFault<'a> {
    NotNumber(usize, &'a [u8]),
    NotTime(usize, &'a [u8], &'a Temporal),
    NotEpoch(usize, &'a [u8]),
    /// Something in a field that was empty where the dialect was detected.
    NotEmpty(usize, &'a [u8]),
    /// A word in the first field, where the rows have a date or a time.
    NoDate(&'a [u8]),
    FieldCount,
    OpenQuote(usize),
    LongToken(usize, &'a [u8]),
    LongLine,
    /// A line that starts like a comment, but would be a valid row too.
    CommentOrRow,
    /// A line that would be a row if its first field were not a run of `#`.
    Overflowed(&'a [u8]),
    /// A number in a watched text field.
    NumberInText(usize, &'a [u8]),
}

/// What a rejected line can turn out to be, depending on the lines after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RejectKind {
    /// A bad row, wherever it stands.
    Bad,
    /// Text, which is a footer if nothing but text follows it.
    Text,
    /// Text that resembles a row enough to draw a warning if it is taken for a footer.
    DoubtfulText,
    /// Text such as `ERR,ERR` in place of every number. If it repeats, it may be a failed reading.
    Filler,
    /// A valid row, of which a number is left out.
    DoubtfulRow,
    /// A repeat of the line of names or units.
    RepeatedHeader,
    /// A comment that would be a valid row too.
    DoubtfulComment,
}

/// A line that is no row.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reject {
    pub(super) kind: RejectKind,
    /// The cause, and the option that helps with it.
    pub(super) message: Message,
    /// The start of the line, in quotes.
    pub(super) excerpt: String,
}

impl Dialect {
    #[cold]
    pub(super) fn explain(&self, fault: LineFault, line: &[u8]) -> Reject {
        let kind = self.kind(fault, line);
        let mut message = self.cause(fault, line);
        if kind == RejectKind::Bad && self.words_after_number(line) > 0 {
            let skip_footer = OptionName::SkipFooter.with("N");
            message.push(message!("; {} drops a footer of N lines", skip_footer));
        }
        Reject { kind, message, excerpt: excerpt(line) }
    }

    fn kind(&self, fault: LineFault, line: &[u8]) -> RejectKind {
        let class = |text| Class::of(text, &self.marks);
        let label_first = self.fields.first().is_some_and(|field| field.kind != FieldKind::Number);
        match fault {
            LineFault::CommentOrRow | LineFault::Overflowed(_) => RejectKind::DoubtfulComment,
            LineFault::NumberInText(..) => RejectKind::DoubtfulRow,
            _ if self.header_lines.iter().any(|header| header == line.trim_ascii()) => {
                RejectKind::RepeatedHeader
            }
            LineFault::LongLine | LineFault::OpenQuote(_) => RejectKind::Bad,
            // The line is a row to any job that leaves its times alone.
            LineFault::NotTime(..) if self.read_line(line, &mut Vec::new()) == Line::Row => {
                RejectKind::Bad
            }
            _ if self.words_after_number(line) >= SENTENCE_WORDS => RejectKind::DoubtfulText,
            _ if self.starts_with_value(line) => RejectKind::Bad,
            LineFault::NotNumber(1.., text)
                if label_first && !matches!(class(text), Class::Word | Class::Stamp) =>
            {
                RejectKind::Bad
            }
            _ if self.resembles_row(line, label_first && !self.dated) => RejectKind::DoubtfulText,
            _ if self.has_split_label(line) => RejectKind::DoubtfulText,
            _ if self.filler(line).is_some() => RejectKind::Filler,
            _ => RejectKind::Text,
        }
    }

    fn starts_with_value(&self, line: &[u8]) -> bool {
        let Some(first) = self.cells(line).map(|cell| cell.text).find(|text| !text.is_empty())
        else {
            return false;
        };
        // NULs are what a crash leaves in place of the rows before this one.
        let lead = first.iter().take_while(|&byte| is_bracket(byte) || *byte == 0).count();
        (starts_with_number(&first[lead..])
            && (lead == 0 || !first[lead..].contains(&b' ') && self.is_bare(line)))
            || is_cell_error(first)
            || Class::of(first, &self.marks).is_value() && (lead == 0 || self.is_bare(line))
    }

    /// Whether a line has no words, as `(1 2 3)` has none but `(3 rows)` does.
    fn is_bare(&self, line: &[u8]) -> bool {
        self.cells(line).all(|cell| Class::of(cell.text, &self.marks) != Class::Word)
    }

    /// Whether a line that starts with text may be a damaged row rather than a footer.
    fn resembles_row(&self, line: &[u8], label_first: bool) -> bool {
        let first = self.cells(line).next().unwrap_or_default().text;
        if is_summary_label(first) || first.ends_with(b":") || first.ends_with(b"=") {
            return false;
        }
        let (mut count, mut numbers, mut damaged, mut words) = (0, 0, 0, 0);
        for (index, cell) in self.cells(line).enumerate() {
            count += 1;
            let numeric =
                self.fields.get(index).is_none_or(|field| field.kind == FieldKind::Number);
            match Class::of(cell.text, &self.marks) {
                Class::Damaged => damaged += 1,
                Class::Word if numeric => words += 1,
                class => numbers += usize::from(class.is_number()),
            }
        }
        let complete = self.flat || (self.required..=self.fields.len()).contains(&count);
        let delimited = self.separator != Separator::Blank;
        (numbers + damaged > 0 && (words == 0 || complete && words <= numbers + damaged))
            || (label_first && delimited && complete)
    }

    fn cause(&self, fault: LineFault, line: &[u8]) -> Message {
        match fault {
            LineFault::NotNumber(index, text) => message!(
                "{} is not a number: {}; {}",
                self.field(index),
                excerpt(text),
                self.remedy(text)
            ),
            LineFault::NotTime(index, text, temporal) => message!(
                "{} is not a time: {}; {}",
                self.field(index),
                excerpt(text),
                temporal.explain(text)
            ),
            LineFault::NotEpoch(index, text) => message!(
                "{} is no count of that unit between the years 1678 and 2261: {}; check the unit, \
                 or {} reads it as a missing value",
                self.field(index),
                excerpt(text),
                missing_hint(text)
            ),
            LineFault::NotEmpty(index, text) => message!(
                "{} holds {} but is empty in the first rows; {} reads rows of any length",
                self.field(index),
                excerpt(text),
                OptionName::Flat
            ),
            LineFault::NoDate(text) => message!(
                "{} holds {} where the first rows have a date or time; {} passes over such lines",
                self.field(0),
                excerpt(text),
                OptionName::Comment.with("PREFIX")
            ),
            LineFault::FieldCount => message!(
                "expected {} separated by {}, found {}: {}; {} reads rows of any length, \
                 {} or {} splits them differently",
                counted(self.required as u64, "field"),
                self.separator.describe(),
                self.cells(line).count(),
                excerpt(line),
                OptionName::Flat,
                OptionName::Delimiter,
                OptionName::Widths
            ),
            LineFault::OpenQuote(index) => message!(
                "{} opens a quote that its line does not close; \
                 a line break inside quotes is not read",
                self.field(index)
            ),
            LineFault::LongToken(index, text) => message!(
                "{} is longer than the token length limit of {TOKEN_BYTES} bytes: {}",
                self.field(index),
                excerpt(text)
            ),
            LineFault::LongLine => line_too_long().cause,
            LineFault::CommentOrRow => message!(
                "{} limits such comments to that prefix",
                OptionName::Comment.with("PREFIX")
            ),
            LineFault::Overflowed(hashes) => message!(
                "a spreadsheet writes that for a cell too narrow, and {} reads such rows",
                missing_hint(hashes)
            ),
            LineFault::NumberInText(index, text) => message!(
                "{} holds a number such as {} but is left out, as the first rows have one word \
                 there; {} reads that word as a missing value",
                self.field(index),
                excerpt(text),
                OptionName::Missing.with("TEXT")
            ),
        }
    }

    /// Names a field for a message, as in "field 2 (volts)".
    pub(super) fn field(&self, index: usize) -> String {
        match self.fields.get(index).and_then(|field| field.name.as_deref()) {
            Some(name) => {
                format!("field {} ({})", index + 1, excerpt(name.as_bytes()).trim_matches('\''))
            }
            None => format!("field {}", index + 1),
        }
    }

    /// Advice on the option that is most likely to make a number of `text`.
    pub(super) fn remedy(&self, text: &[u8]) -> Message {
        let reads = |decimal, grouped| {
            number::parse(unbracket(text), decimal, grouped, self.precision).is_some()
        };
        let has_separator = text.iter().any(|byte| b",;|\t ".contains(byte));
        if self.decimal == b'.' && text.contains(&b',') && reads(b',', true) {
            message!(
                "{} reads decimal commas, {} splits at commas",
                OptionName::DecimalComma,
                OptionName::Delimiter.with(",")
            )
        } else if self.decimal == b',' && text.contains(&b'.') && reads(b'.', true) {
            message!(
                "the first rows have decimal commas, and {} reads points",
                OptionName::DecimalPoint
            )
        } else if starts_with_number(text) && runs_together(text) {
            message!("if fields run together, {} splits them", OptionName::Widths.with("N,N,..."))
        } else if starts_with_number(text) && has_separator {
            message!("{} states what separates the fields", OptionName::Delimiter)
        } else {
            message!("{} reads such text as a missing value", OptionName::Missing.with("TEXT"))
        }
    }
}
