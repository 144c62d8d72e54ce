//! Says what is wrong with a line, and what would mend its cell, from that line alone.

use super::Reviewed;
use super::gap::NotedLine;
use crate::data::TextPool;
use crate::problem::{Message, OptionName, message};
use crate::text::dialect::{Dialect, counted, excerpt, missing_hint};
use crate::text::likeness::Likeness;
use crate::text::limits::{TOKEN_BYTES, line_too_long};
use crate::text::line::{Line, LineReader};
use crate::text::reject::{LineFault, RejectKind};

/// Whether a rejected line would be a row but for what some cells hold.
pub(super) fn has_bad_cell(line: &Likeness, kind: RejectKind) -> bool {
    match kind {
        RejectKind::Bad => line.joined || line.has_all_fields,
        _ => line.filler().is_some() || line.resembles_row(),
    }
}

/// Reads a noted line again, to learn what was wrong with it.
pub(super) fn fault_of<'a>(line: &'a [u8], mut reader: LineReader<'a>) -> LineFault<'a> {
    match reader.examine(line, &mut Vec::new()) {
        Line::Rejected(fault) | Line::DoubtfulRow(fault) => fault,
        // Only the place of a line within a wrapped row can make it read differently now.
        _ => LineFault::FieldCount,
    }
}

/// What is wrong with a skipped line. An option for its cell helps only if it is nearly a row.
pub(super) fn why_skipped(line: NotedLine, file: Reviewed) -> Message {
    if has_bad_cell(&Likeness::of(line.text, file.dialect), line.kind) {
        return cause_and_remedy(line.text, file, &[]);
    }
    let texts = &mut TextPool::default();
    let fault = fault_of(line.text, LineReader::new(file.dialect, file.projection, texts));
    cause(fault, line.text, file.dialect)
}

/// What is wrong with a line, and the option that helps with its cell if there is one.
pub(super) fn cause_and_remedy(line: &[u8], file: Reviewed, words: &[(usize, Vec<u8>)]) -> Message {
    let texts = &mut TextPool::default();
    let fault = fault_of(line, LineReader::new(file.dialect, file.projection, texts));
    let mut message = cause(fault, line, file.dialect);
    if let Some(remedy) = remedy(fault, line, file.dialect, words) {
        message.push(message!("; {}", remedy));
    }
    message
}

pub(super) fn cause(fault: LineFault, line: &[u8], dialect: &Dialect) -> Message {
    let field = |index| dialect.field(index);
    match fault {
        LineFault::NotNumber(index, text) => {
            message!("{} is not a number: {}", field(index), excerpt(text))
        }
        LineFault::NotTime(index, text, _) => {
            message!("{} is not a time: {}", field(index), excerpt(text))
        }
        LineFault::NotEpoch(index, text) => message!(
            "{} is no count of that unit between the years 1678 and 2261: {}",
            field(index),
            excerpt(text)
        ),
        LineFault::NotEmpty(index, text) => {
            message!("{} holds {} but is empty in the first rows", field(index), excerpt(text))
        }
        LineFault::NoDate(text) => {
            message!(
                "{} holds {} where the first rows have a date or time",
                field(0),
                excerpt(text)
            )
        }
        LineFault::FieldCount => message!(
            "expected {} separated by {}, found {}: {}",
            counted(dialect.required as u64, "field"),
            dialect.syntax.separator.describe(),
            dialect.syntax.cells(line).count(),
            excerpt(line)
        ),
        LineFault::OpenQuote(index) => dialect.open_quote(index),
        LineFault::LongToken(index, text) => message!(
            "{} is longer than the token length limit of {TOKEN_BYTES} bytes: {}",
            field(index),
            excerpt(text)
        ),
        LineFault::LongLine => line_too_long().cause,
        LineFault::CommentOrRow => "it has a label and all of a row's numbers".into(),
        LineFault::Overflowed(_) => "a spreadsheet writes that for a cell too narrow".into(),
        LineFault::NumberInText(index, text) => message!(
            "{} holds a number such as {} but is left out, as the first rows have one word there",
            field(index),
            excerpt(text)
        ),
    }
}

/// The option that would make a row of the line, if one cell is all that is wrong with it. `words`
/// has the word of each watched field.
pub(super) fn remedy(
    fault: LineFault,
    line: &[u8],
    dialect: &Dialect,
    words: &[(usize, Vec<u8>)],
) -> Option<Message> {
    Some(match fault {
        LineFault::NotNumber(_, text) => dialect.syntax.remedy(text, line),
        LineFault::NotTime(_, text, temporal) => temporal.explain(text),
        LineFault::NotEpoch(_, text) => {
            message!("check the unit, or {} reads it as a missing value", missing_hint(text))
        }
        LineFault::CommentOrRow => {
            let other = if line.trim_ascii_start().starts_with(b"//") { "#" } else { "//" };
            message!(
                "stating any other prefix, as {} does, reads them",
                OptionName::Comment.with(other)
            )
        }
        LineFault::Overflowed(hashes) => message!("{} reads such rows", missing_hint(hashes)),
        LineFault::NumberInText(index, _) => {
            let (_, word) = words.iter().find(|(field, _)| *field == index)?;
            message!("{} reads that word as a missing value", missing_hint(word))
        }
        _ => return None,
    })
}

impl Dialect {
    /// Names a field for a message, as in "field 2 (volts)".
    pub(in crate::text) fn field(&self, index: usize) -> String {
        let is_in_place = !self.arrangement.ignores_lines();
        match self.fields.get(index).and_then(|field| field.name.as_deref()).filter(|_| is_in_place)
        {
            Some(name) => {
                format!("field {} ({})", index + 1, excerpt(name.as_bytes()).trim_matches('\''))
            }
            None => format!("field {}", index + 1),
        }
    }

    pub(in crate::text) fn open_quote(&self, index: usize) -> Message {
        message!(
            "{} opens a quote that its line does not close, and a line break inside quotes is not read",
            self.field(index)
        )
    }
}
