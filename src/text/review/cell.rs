//! Advises on one cell that is not read as the number that it may be.

use crate::problem::{Message, OptionName, message};
use crate::text::class::{Class, runs_together, starts_with_number};
use crate::text::dialect::{Dialect, missing_hint};
use crate::text::number;
use crate::text::options::{Arrangement, ReadOptions};
use crate::text::split::{DELIMITERS, unbracket};
use crate::text::syntax::{LineSyntax, Separator};

impl LineSyntax {
    /// Advice on the option that is most likely to make a number of `text`, a cell of `line`.
    pub(in crate::text) fn remedy(&self, text: &[u8], line: &[u8]) -> Message {
        let reads = |decimal, grouped| {
            number::parse(unbracket(text), decimal, grouped, self.precision).is_some()
        };
        let splits_at = |delimiter: &u8| {
            let mut parts = text.split(|byte| byte == delimiter).filter(|part| !part.is_empty());
            text.contains(delimiter)
                && parts.all(|it| Class::of(it.trim_ascii(), &self.marks).is_value())
        };
        if text.contains(&b' ') && reads(self.decimal, true) {
            let is_comma = self.decimal == b',';
            let mark = if is_comma { OptionName::DecimalComma } else { OptionName::DecimalPoint };
            message!("{} lets blanks part thousands", mark)
        } else if self.decimal == b'.' && text.contains(&b',') && reads(b',', true) {
            let (comma, delimiter) = (OptionName::DecimalComma, OptionName::Delimiter.with(","));
            message!("{} reads decimal commas, {} splits at commas", comma, delimiter)
        } else if self.decimal == b',' && text.contains(&b'.') && reads(b'.', true) {
            message!(
                "the first rows have decimal commas, and {} reads points",
                OptionName::DecimalPoint
            )
        } else if starts_with_number(text) && runs_together(text) && self.separator.is_blank() {
            let has_points = text.iter().filter(|&&byte| byte == b'.').count() > 1;
            match fixed_widths(line).or(has_points.then(|| "N,N,...".into())) {
                Some(widths) => {
                    message!(
                        "if fields run together, {} splits them",
                        OptionName::Widths.with(widths)
                    )
                }
                None => message!(
                    "{} reads such text as a missing value, and if fields run together, {} splits them",
                    missing_hint(text),
                    OptionName::Widths.with("N,N,...")
                ),
            }
        } else if let Some(delimiter) = DELIMITERS.into_iter().chain([b' ']).find(splits_at) {
            let name = match delimiter {
                b'\t' => "tab".to_owned(),
                b' ' => "blank".to_owned(),
                other => char::from(other).to_string(),
            };
            message!("{} splits the fields there", OptionName::Delimiter.with(name))
        } else {
            unread_number(text).unwrap_or_else(|| {
                message!("{} reads such text as a missing value", missing_hint(text))
            })
        }
    }
}

/// Advice for a line that blanks split unlike the rows, if it and they may be a single column with
/// blanks between its thousands. `rows_are_spaced` says that the rows are all like `1 200.5`.
pub(in crate::text) fn one_column_remedy(
    line: &[u8],
    dialect: &Dialect,
    options: &ReadOptions,
    rows_are_spaced: bool,
) -> Option<Message> {
    let is_open = options.separator.is_none()
        && dialect.syntax.separator == Separator::Blank
        && dialect.arrangement == Arrangement::Lines;
    let text = line.trim_ascii();
    let class = match Class::of_spaced(text) {
        Some(class) if rows_are_spaced || dialect.fields.len() == 1 => class,
        None if rows_are_spaced => Class::of(text, &dialect.syntax.marks),
        _ => return None,
    };
    // An integer is as likely to be a count, or a line that was cut short.
    (is_open && matches!(class, Class::Fraction(_) | Class::Either(_))).then(|| {
        let tab = OptionName::Delimiter.with("tab");
        message!("if blanks part thousands, {} reads each line as one number", tab)
    })
}

/// Advice for a real value in a form that is not read, which a missing mark would discard.
pub(in crate::text) fn unread_number(text: &[u8]) -> Option<Message> {
    let text = str::from_utf8(text).ok()?;
    let (sign, digits) = match negative_in_accounts(text) {
        Some(digits) => ("-", digits),
        None => ("", text.trim_matches(['%', '$', '€', '£', '¥', ' '])),
    };
    number::plain_form(digits.as_bytes()).filter(|_| digits.len() < text.len().min(32))?;
    Some(format!("no option reads a number in that form, so write it as {sign}{digits}").into())
}

/// The digits of a negative number that is written `(3.5)` or `3.5-`.
pub(in crate::text) fn negative_in_accounts(text: &str) -> Option<&str> {
    let enclosed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    enclosed.or(text.strip_suffix('-')).filter(|digits| !digits.starts_with(['-', '+']))
}

/// The widths of right-aligned numbers, where a minus sign takes the place of the blank between two.
fn fixed_widths(line: &[u8]) -> Option<String> {
    let line = line.trim_ascii_end();
    let ends_number = |&at: &usize| match line.get(at) {
        None => true,
        Some(b' ') => line[at - 1] != b' ',
        Some(b'-' | b'+') => line[at - 1].is_ascii_digit() || line[at - 1] == b'.',
        Some(_) => false,
    };
    let (mut start, mut widths, mut fractions) = (0, Vec::new(), 0);
    for end in (1..=line.len()).filter(ends_number) {
        let form = number::plain_form(line[start..end].trim_ascii())?;
        fractions += usize::from(form != number::Form::Whole);
        widths.push((end - std::mem::replace(&mut start, end)).to_string());
    }
    // `10-20` is a range, and `12.34-678` a number with a fault in it.
    (fractions > 1).then(|| widths.join(","))
}
