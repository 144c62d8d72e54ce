//! Which fields of a row a job uses, and what each is converted to.

use super::class::starts_with_number;
use super::dialect::Dialect;
use super::limits::TOKEN_BYTES;
use super::number;
use super::reject::LineFault;
use super::split::LineCell;
use super::time::{self, Temporal};
use crate::data::{FieldKind, Precision, ScalarType, TextPool, Time, TimeKind};
use crate::escape::escaped_bytes;

/// How a cell's text becomes a value of a column.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Conversion {
    Number,
    /// The number that the text starts with, if any.
    LeadingNumber,
    /// A count of units of so many nanoseconds since 1970, which never passes through a float.
    Epoch(i64),
    Temporal(Temporal),
    Text,
}

/// One column of a parsed block.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ProjectedColumn {
    pub field: usize,
    pub conversion: Conversion,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Projection {
    /// They are in the order of their fields. One field may be converted in several ways.
    pub columns: Vec<ProjectedColumn>,
    /// Whether the job takes whatever numbers the file has. A number that turns up in any other
    /// field would then be lost, so those fields are checked too.
    pub takes_all_numbers: bool,
}

impl Projection {
    pub fn all_numbers(dialect: &Dialect) -> Self {
        let fields = dialect.fields.iter().enumerate();
        let numeric = fields.filter(|(_, field)| field.kind == FieldKind::Number);
        let column = |(field, _)| ProjectedColumn { field, conversion: Conversion::Number };
        Self { columns: numeric.map(column).collect(), takes_all_numbers: true }
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn has(&self, wanted: impl Fn(&Conversion) -> bool) -> bool {
        self.columns.iter().any(|column| wanted(&column.conversion))
    }

    /// Each field's columns, for all of a row's fields in turn.
    pub fn by_field(&self) -> impl Iterator<Item = &[ProjectedColumn]> {
        let mut rest = self.columns.as_slice();
        (0..).map(move |field| {
            let count = rest.iter().take_while(|column| column.field == field).count();
            rest.split_off(..count).unwrap_or_default()
        })
    }

    pub fn is_every_field_as_number(&self, fields: usize) -> bool {
        let is_own_number = |(index, column): (usize, &ProjectedColumn)| {
            column.field == index && matches!(column.conversion, Conversion::Number)
        };
        self.width() == fields && self.columns.iter().enumerate().all(is_own_number)
    }
}

impl Conversion {
    pub fn scalar_type(&self) -> ScalarType {
        match self {
            Self::Number | Self::LeadingNumber => ScalarType::Number,
            Self::Epoch(_) => ScalarType::Time(TimeKind::Instant),
            Self::Temporal(temporal) => temporal.scalar_type(),
            Self::Text => ScalarType::Text,
        }
    }

    /// Whether it fails on a cell that is no number.
    pub(super) fn checks_number(&self) -> bool {
        matches!(self, Self::Number | Self::Epoch(_))
    }
}

impl Dialect {
    /// The value of the cell in field `index`, as a column holds it.
    pub(super) fn convert<'a>(
        &self,
        conversion: &'a Conversion,
        index: usize,
        cell: LineCell<'a>,
        texts: &mut TextPool,
    ) -> Result<f64, LineFault<'a>> {
        let text = cell.text;
        let is_missing = text.is_empty() || self.syntax.marks.is_stated_missing(text);
        match conversion {
            Conversion::Number => self.syntax.number(index, cell),
            _ if is_missing => Ok(f64::NAN),
            Conversion::Text if self.is_missing_number(text) => Ok(f64::NAN),
            Conversion::Text if cell.is_quoted() && text.contains(&b'"') => {
                Ok(texts.pack(&escaped_bytes(text).replace("\"\"", "\"")))
            }
            Conversion::Text => Ok(texts.pack(&escaped_bytes(text))),
            Conversion::LeadingNumber => {
                Ok(self.syntax.number(index, cell).unwrap_or_else(|_| self.leading_number(text)))
            }
            Conversion::Epoch(unit) => match time::epoch(text, self.syntax.decimal, *unit) {
                Some(time) if !self.is_missing_number(text) => Ok(Time::pack(time)),
                _ if self.is_missing_cell(index, cell) => Ok(f64::NAN),
                _ => Err(LineFault::NotEpoch(index, text)),
            },
            Conversion::Temporal(temporal) => match temporal.parse(text) {
                Some(value) => Ok(value),
                None if self.is_missing_cell(index, cell) => Ok(f64::NAN),
                None => Err(LineFault::NotTime(index, text, temporal)),
            },
        }
    }

    fn is_missing_cell(&self, index: usize, cell: LineCell) -> bool {
        self.syntax.number(index, cell).is_ok_and(f64::is_nan)
    }

    /// Whether `text` is a number that the user stated to stand for a missing value.
    fn is_missing_number(&self, text: &[u8]) -> bool {
        let value = || number::parse(text, self.syntax.decimal, false, self.syntax.precision);
        !self.syntax.missing_numbers().is_empty()
            && value().is_some_and(|value| self.syntax.missing_numbers().contains(&value))
    }

    /// The number that `text` starts with, or NaN.
    pub fn leading_number(&self, text: &[u8]) -> f64 {
        leading_number(text, self.syntax.decimal, self.syntax.precision).unwrap_or(f64::NAN)
    }
}

/// Reads `20.5 W`, `50%`, `1,250 rpm` or `0xFF`. A mark that cannot separate thousands is decimal,
/// whichever the file's rows have, since settings are often written in another way than rows.
fn leading_number(text: &[u8], decimal: u8, precision: Precision) -> Option<f64> {
    let text = text.trim_ascii_start();
    let text = &text[..text.len().min(TOKEN_BYTES)];
    let (sign, body): (&[u8], _) = match text.strip_prefix("\u{2212}".as_bytes()) {
        Some(body) => (b"-", body),
        None => text.split_at(usize::from(matches!(text, [b'+' | b'-', ..]))),
    };
    if let [b'0', b'x' | b'X', digits @ ..] = body {
        let count = digits.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
        let value = u128::from_str_radix(str::from_utf8(&digits[..count]).ok()?, 16).ok()?;
        return number::parse(
            &[sign, value.to_string().as_bytes()].concat(),
            b'.',
            false,
            precision,
        );
    }
    if !starts_with_number(body) {
        return None;
    }
    let is_digit_or_mark = |byte: &&u8| byte.is_ascii_digit() || b".,".contains(byte);
    let mut length = body.iter().take_while(is_digit_or_mark).count();
    if let [b'e' | b'E', exponent @ ..] = &body[length..]
        && let (1.., rest) = number::digits(number::unsigned(exponent))
    {
        length = body.len() - rest.len();
    }
    // In `1.2.3` or `5, 6` the number ends at a mark.
    let marks = (1..length).rev().filter(|&at| !body[at].is_ascii_digit());
    let ends = [length].into_iter().chain(marks);
    ends.filter(|&end| !body[..end].ends_with(b",")).find_map(|end| {
        let token = [sign, &body[..end]].concat();
        let read = |mark| number::parse(&token, mark, true, precision);
        read(decimal).or_else(|| read(number::other_mark(decimal)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_gives_the_number_that_it_starts_with() {
        for (text, decimal, expected) in [
            ("20.5 W", b'.', Some(20.5)),
            ("50%", b'.', Some(50.0)),
            ("-+5", b'.', None),
            ("0xFF", b'.', Some(255.0)),
            ("-0x10h", b'.', Some(-16.0)),
            ("\u{2212}.5mV", b'.', Some(-0.5)),
            ("1e-3s", b'.', Some(0.001)),
            ("5eV", b'.', Some(5.0)),
            ("1,250 rpm", b'.', Some(1250.0)),
            ("1,250 rpm", b',', Some(1.25)),
            ("12,5 mm", b'.', Some(12.5)),
            ("0.25 s", b',', Some(0.25)),
            ("5, 6", b'.', Some(5.0)),
            ("1.2.3", b'.', Some(1.2)),
            ("10-20", b'.', Some(10.0)),
            ("v2", b'.', None),
            ("-", b'.', None),
            ("0x", b'.', None),
        ] {
            assert_eq!(
                leading_number(text.as_bytes(), decimal, Precision::F64),
                expected,
                "{text}"
            );
        }
    }
}
