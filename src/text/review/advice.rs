//! Chooses the option that is most likely to give the right table for a file with a bad line.
//!
//! That depends on the lines around it: a short line may be the end of a wrapped series, a row
//! without its last values, or the last that a stopped writer began.

use super::Reviewed;
use super::cause::{cause, fault_of, has_bad_cell, remedy};
use super::gap::NotedLine;
use crate::data::TextPool;
use crate::problem::{Hint, Message, OptionName, Problem, ProblemKind, message};
use crate::text::dialect::excerpt;
use crate::text::likeness::Likeness;
use crate::text::limits::FOOTER_LINES;
use crate::text::line::LineReader;
use crate::text::options::Arrangement;
use crate::text::reject::{LineFault, RejectKind};
use crate::text::rule::{Rule, RuleSubject, Why};
use crate::text::split::trim_line;

/// A file's first bad line, and what came of reading on.
pub(super) struct Trouble<'a> {
    pub file: Reviewed<'a>,
    pub line: NotedLine<'a>,
    /// The last rejected line before rows resume.
    pub gap_end: u64,
    pub bad_lines: u64,
    pub rows_after: u64,
    /// The hint that drops this line and all after it, if no row is among them.
    pub footer: Option<Hint>,
    pub is_overlong: bool,
    pub is_unended: bool,
    /// Whether text follows the last bad line.
    pub has_text_below: bool,
    /// Whether the rows before this line are as many as the line above them says.
    pub ends_counted_block: bool,
    /// The widths of the first lines of numbers, each with how many lines in turn have it.
    pub widths: &'a [(usize, u64)],
    /// The remedy, if the line and the rows may be one column that blanks split at its thousands.
    pub one_column: Option<Message>,
}

/// All that the rules know of a bad line.
pub(in crate::text) struct BadLine<'a> {
    trouble: &'a Trouble<'a>,
    fault: LineFault<'a>,
    line: Likeness<'a>,
}

impl BadLine<'_> {
    /// Whether the line is numbers like a row's, but too few or too many of them.
    fn is_ragged(&self) -> bool {
        matches!(self.fault, LineFault::FieldCount | LineFault::NotEmpty(..))
            && self.line.dialect.arrangement == Arrangement::Lines
            && self.line.is_numeric()
            && self.line.damaged == 0
            && self.trouble.one_column.is_none()
            && !self.fills_spacer()
    }

    /// Whether the line has a number in an unnamed column that has been empty so far.
    fn fills_spacer(&self) -> bool {
        matches!(self.fault, LineFault::NotEmpty(..))
            && !self.line.dialect.is_named()
            && self.line.is_numeric()
    }

    fn is_short(&self) -> bool {
        self.is_ragged() && self.line.shape.fields < self.line.dialect.required
    }

    /// Whether the rows are numbers alone, without names, and so may be one series.
    fn may_be_series(&self) -> bool {
        let dialect = self.line.dialect;
        !dialect.is_named() && dialect.width() == dialect.required
    }
}

type AdviceRule = Rule<fn(&BadLine) -> Option<Message>>;

pub(in crate::text) const ADVICE: &[AdviceRule] = &[
    Rule {
        name: "block-headers",
        says: "a short line of integers, after as many rows as one like it announced, heads the next block",
        example: ("10 2\n1 .5 .6\n2 .7 .8\n20 2\n1 .1 .2\n2 .3 .4\n", "fails on_error skip-line"),
        apply: |bad| {
            let is_header = bad.trouble.ends_counted_block
                && bad.trouble.rows_after > 0
                && bad.is_short()
                && bad.line.shape.fractions == 0;
            let hint = OptionName::OnError.with("skip-line");
            is_header.then(|| message!("{} drops such headers of blocks, and joins the rows", hint))
        },
    },
    Rule {
        name: "wrapped-records",
        says: "lines whose lengths repeat in a cycle are records that are wrapped",
        example: ("1.5 2 3\n4 5\n2.5 6 7\n8 9\n", "fails row_length 5"),
        apply: |bad| {
            let length = record_length(bad.trouble.widths).filter(|_| bad.is_ragged())?;
            let hint = OptionName::RowLength.with(length);
            let is_named_row = bad.line.dialect.is_named() && bad.trouble.line.rows_before > 0;
            (!is_named_row).then(|| message!("{} reads records that are wrapped over lines", hint))
        },
    },
    Rule {
        name: "cut-last-line",
        says: "a last line that is short and has no line end was cut off",
        example: ("1.5 20\n2.5 30\n3.5", "fails skip_footer 1"),
        apply: |bad| {
            let Trouble { footer, is_unended, bad_lines, .. } = bad.trouble;
            let is_cut = *is_unended && *bad_lines == 1 && bad.is_short();
            let hint = footer.as_ref().filter(|_| is_cut)?;
            let (flat, pad) = (OptionName::Flat, OptionName::Pad);
            Some(message!(
                "{} drops a last line that was cut off, {} or {} reads it",
                *hint,
                pad,
                flat
            ))
        },
    },
    Rule {
        name: "rows-above-table",
        says: "a row or two and then text, above many rows, are a preamble",
        example: ("7 8\nt v\n1 2\n3 4\n", "fails skip_rows 1"),
        apply: |bad| {
            let Trouble { line, gap_end, bad_lines, rows_after, .. } = *bad.trouble;
            let is_only_gap = bad_lines <= gap_end - line.number + 1;
            let is_preamble = match line.kind {
                RejectKind::Bad => line.rows_before == 0 && bad.is_ragged() && bad.may_be_series(),
                _ => line.rows_before == 1 || (line.rows_before == 2 && rows_after > 8),
            };
            // One word among the first numbers of a single column is rather a failed reading.
            let is_word =
                bad.line.dialect.fields.len() == 1 && bad_lines == 1 && line.rows_before > 1;
            // The last line of text is left, because it may hold the names.
            let last = if line.kind == RejectKind::Bad { gap_end + 1 } else { gap_end };
            (is_only_gap && is_preamble && !is_word && rows_after > 1)
                .then(|| message!("{} starts at the rows below", OptionName::SkipRows.with(last)))
        },
    },
    Rule {
        name: "number-in-footer",
        says: "one number below rows of three or more, with only text after it, starts a footer",
        example: ("1950 .1 .2\n1951 .3 .4\n-99.9\nAn index\n", "fails skip_footer 2"),
        apply: |bad| {
            let Trouble { footer, has_text_below, bad_lines, .. } = bad.trouble;
            let is_lone = bad.is_short() && bad.line.shape.filled == 1 && *bad_lines == 1;
            let starts_footer = is_lone && *has_text_below && bad.line.dialect.required > 2;
            let (hint, flat) = (footer.as_ref().filter(|_| starts_footer)?, OptionName::Flat);
            Some(message!(
                "{} drops it as a footer, {} reads all numbers as one column",
                *hint,
                flat
            ))
        },
    },
    Rule {
        name: "wrapped-series",
        says: "unnamed numbers with a short last line, or with lines of many lengths, are one series",
        example: (".1 .2 .3\n.4 .5 .6\n.7\n", "fails flat"),
        apply: |bad| {
            let Trouble { footer, bad_lines, widths, .. } = bad.trouble;
            let is_last = footer.is_some() && bad.is_short() && *bad_lines == 1;
            let mut widths: Vec<_> = widths.iter().map(|(width, _)| width).collect();
            widths.sort_unstable();
            widths.dedup();
            let is_uneven = widths.len() > 2 && bad.line.dialect.syntax.separator.is_blank();
            let (flat, pad) = (OptionName::Flat, OptionName::Pad);
            (bad.is_ragged() && bad.may_be_series() && (is_last || is_uneven)).then(|| {
                message!("{} reads all numbers as one column, {} pads short rows", flat, pad)
            })
        },
    },
    Rule {
        name: "short-rows",
        says: "rows of several lengths lack their last values",
        example: ("t,p,q\n0,1,10\n1,2\n2,3,30\n", "fails pad"),
        apply: |bad| {
            let is_common = bad.is_ragged() && bad.trouble.bad_lines > 1;
            let (flat, pad) = (OptionName::Flat, OptionName::Pad);
            (bad.is_short() || is_common).then(|| {
                message!("{} ends short rows in missing values, {} reads one column", pad, flat)
            })
        },
    },
    Rule {
        name: "bad-cell",
        says: "a row with one cell that cannot be read needs an option for that cell",
        example: ("t v\n1 2.5\n2 MM\n3 4.5\n", "fails missing MM"),
        apply: |bad| {
            if bad.fills_spacer() {
                let keep = OptionName::KeepEmptyColumns;
                return Some(message!("{} reads its gaps as missing values", keep));
            }
            let BadLine { trouble, fault, line } = bad;
            let may_be_row = match trouble.line.kind {
                // `3 rows` counts them.
                RejectKind::Bad => {
                    let first = line.cells.first().map_or(&[][..], |cell| cell.text);
                    let counts_rows = first == trouble.line.rows_before.to_string().as_bytes();
                    let is_count = counts_rows && line.words_after_number() > 0;
                    !(is_count && trouble.footer.is_some())
                }
                _ => trouble.footer.is_none(),
            };
            let is_row =
                may_be_row && !trouble.is_overlong && has_bad_cell(line, trouble.line.kind);
            let of_cell = || remedy(*fault, line.text, line.dialect, &[]).filter(|_| is_row);
            trouble.one_column.clone().or_else(of_cell)
        },
    },
    Rule {
        name: "long-footer",
        says: "bad lines with no row after them are a footer",
        example: ("1 2\n3 4\nDone\n2 rows in 1 s\n5\n", "fails skip_footer 3"),
        apply: |bad| Some(message!("{} drops it as a footer", *bad.trouble.footer.as_ref()?)),
    },
    Rule {
        name: "stray-line",
        says: "any other bad line can only be dropped",
        example: ("1 2\n3 4\n5 6\npaused for a minute\n7 8\n", "fails on_error skip-line"),
        apply: |_| Some(message!("{} drops such lines", OptionName::OnError.with("skip-line"))),
    },
];

/// The count of numbers in a record, if the widths of the lines go round in a cycle.
fn record_length(widths: &[(usize, u64)]) -> Option<u64> {
    // The first and the last run may be incomplete.
    let repeats = |&period: &usize| {
        let last = widths.len() - period - 1;
        let mut pairs = widths.iter().zip(&widths[period..]).enumerate();
        pairs.all(|(at, (a, b))| a == b || (a.0 == b.0 && (at == 0 || at == last)))
    };
    let period = (2..=widths.len().div_ceil(2)).filter(|_| widths.len() > 3).find(repeats)?;
    let record = widths[1..=period].iter().map(|&(width, lines)| width as u64 * lines);
    record.map(|count| (count > 0).then_some(count)).sum()
}

impl Trouble<'_> {
    pub fn error(&self, why: &mut Why) -> Problem {
        let Reviewed { dialect, projection, .. } = self.file;
        let (texts, text) = (&mut TextPool::default(), trim_line(self.line.text));
        let fault = fault_of(self.line.text, LineReader::new(dialect, projection, texts));
        let bad = BadLine { trouble: self, fault, line: Likeness::of(text, dialect) };
        let mut message = match self.is_overlong {
            true => message!(
                "the text from {} on passes the footer limit of {FOOTER_LINES} lines",
                excerpt(text)
            ),
            false => cause(fault, text, dialect),
        };
        let subject = RuleSubject::Line(self.line.number);
        let advice = why.decide(ADVICE, subject, |rule| rule(&bad)).unwrap_or_default();
        let offers_skipping = advice.hints().any(|hint| hint.option == OptionName::OnError);
        message.push(message!("; {}", advice));
        if !offers_skipping {
            message.push(message!(" ({} drops such lines)", OptionName::OnError.with("skip-line")));
        }
        Problem::error(ProblemKind::BadLine, message).at(self.line.number + 1)
    }
}
