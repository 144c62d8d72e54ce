//! Checks whether a file that has no final line end stops within its last number.
//!
//! A number that was cut short is still a number, so only the form of those above it can tell.

use crate::problem::{OptionName, Problem, ProblemKind, message};
use crate::text::Reviewed;
use crate::text::dialect::excerpt;
use crate::text::number::{digits, plain_form, unsigned};
use crate::text::split::trim_line;

/// The form must hold in at least the first and at most the second of these many rows.
const FEWEST_ROWS: usize = 3;
const MOST_ROWS: usize = 32;

/// How many characters follow a number's whole part, and whether the last decimal is a zero.
fn tail(number: &[u8]) -> (usize, bool) {
    let (_, tail) = digits(unsigned(number));
    let decimals = tail.get(1..).map_or(0, |rest| digits(rest).0);
    (tail.len(), decimals > 1 && tail[decimals] == b'0')
}

/// A warning if the last number of `text`, which ends the file without a line end, is shorter than
/// the fixed form of its column. The warning has no line yet.
pub(crate) fn cut_short_warning(text: &[u8], file: Reviewed) -> Option<Problem> {
    let Reviewed { dialect, projection, options } = file;
    let syntax = &dialect.syntax;
    let mut lines = text.rsplit(|&byte| byte == syntax.line_end);
    let line = lines.next()?;
    let (field, last) = syntax.cells(line).enumerate().last()?;
    let is_used = dialect.arrangement.ignores_lines()
        || (field + 1 == dialect.fields.len()
            && projection.columns.last().is_some_and(|column| column.field == field));
    // A blank, a quote or a CR after the number shows that it is whole.
    if !is_used || !line.ends_with(last.text) || syntax.marks.comment(line).is_some() {
        return None;
    }
    let length = plain_form(last.text).map(|_| tail(last.text).0)?;
    let above = lines.map(|line| syntax.cells(trim_line(line)).nth(field).map(|cell| cell.text));
    let numbers = above.take(MOST_ROWS).flatten().filter(|text| plain_form(text).is_some());
    let (mut rows, mut form, mut is_padded) = (0, None, false);
    for (full, ends_in_zero) in numbers.map(tail) {
        if full <= length || *form.get_or_insert(full) != full {
            return None;
        }
        rows += 1;
        is_padded |= ends_in_zero;
    }
    // A writer that drops trailing zeros often makes a number one digit shorter, and seldom three.
    if rows < FEWEST_ROWS || !(is_padded || form? > length + 2) {
        return None;
    }
    let message = message!(
        "the last line has no line end, and its {} is shorter than the numbers above it, so the \
         file may have been cut short; {} drops that line",
        excerpt(last.text),
        OptionName::SkipFooter.with(options.skip_footer + 1)
    );
    Some(Problem::warning(ProblemKind::CutShort, message))
}
