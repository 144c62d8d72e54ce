//! Spots integers that a float cannot hold, such as serial numbers and nanosecond counts.

use super::number::{Form, plain_form};
use super::split::trim_line;
use super::{Conversion, Dialect, Extent, ProjectedColumn};
use crate::data::Precision;
use crate::problem::{Problem, ProblemKind};

/// A look at a column splits its lines up to it, so looks at all of a wide file's would not be linear.
const MOST_COLUMNS_LOOKED_AT: usize = 16;

/// A warning if some column of the block `text` holds integers, of which one was rounded. The text is
/// looked at only if a column's extent reaches past the integers that a float holds.
pub(crate) fn rounded_integer_warning<'a>(
    dialect: &Dialect,
    columns: impl Iterator<Item = (&'a ProjectedColumn, &'a Extent)>,
    text: &[u8],
) -> Option<Problem> {
    let digits = match dialect.syntax.precision {
        Precision::F64 => f64::MANTISSA_DIGITS,
        Precision::F32 => f32::MANTISSA_DIGITS,
    };
    let large = columns.filter(|(column, extent)| {
        extent.peak() >= (1_u64 << digits) as f64 && column.conversion == Conversion::Number
    });
    let warning =
        |(column, _): (&ProjectedColumn, _)| of_field(dialect, column.field, digits, text);
    large.take(MOST_COLUMNS_LOOKED_AT).find_map(warning)
}

/// A float keeps so many binary `digits`.
fn of_field(dialect: &Dialect, field: usize, digits: u32, text: &[u8]) -> Option<Problem> {
    let lines = text.split(|&byte| byte == dialect.syntax.line_end).map(trim_line);
    let cells = lines.filter_map(|line| Some(dialect.syntax.cells(line).nth(field)?.text));
    let integers = cells.filter(|cell| plain_form(cell).is_some()).map_while(|cell| {
        str::from_utf8(cell)
            .ok()
            .filter(|_| plain_form(cell) == Some(Form::Whole))?
            .parse::<i128>()
            .ok()
    });
    let significant_bits = |integer: u128| {
        (u128::BITS - integer.leading_zeros()).saturating_sub(integer.trailing_zeros())
    };
    let rounded =
        integers.into_iter().find(|integer| significant_bits(integer.unsigned_abs()) > digits)?;
    let name = dialect.name_of(field);
    let message = format!(
        "column '{name}' holds integers such as {rounded} that a float cannot hold, so they were \
         rounded; if they count time, time(COLUMN, \"ns\") reads them exactly, and \
         text(COLUMN) keeps any digits"
    );
    Some(Problem::warning(ProblemKind::RoundedIntegers, message))
}
