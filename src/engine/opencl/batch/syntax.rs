//! A dialect as `kernels/parse.cl` reads it.

use crate::data::FieldKind;
use crate::text::{Dialect, Projection, Separator};

/// The delimiter of fields that any run of blanks separates. It is no byte.
const ANY_BLANK: u32 = 256;

/// What a field may hold. `kernels/parse.cl` defines the same numbers.
#[derive(Clone, Copy)]
enum FieldRule {
    Number = 0,
    /// Text that starts with a letter or a digit.
    Text = 1,
    Empty = 2,
    /// Text that starts with a digit.
    Date = 3,
    /// Text that starts with a letter.
    Word = 4,
    /// A number that the job does not use. Anything else there is for the host to judge.
    UnusedNumber = 5,
}

/// The words of a `Syntax` in `kernels/parse.cl`, followed by the rule for each field.
pub(super) fn syntax(dialect: &Dialect, projection: &Projection) -> Vec<u32> {
    let delimiter = match dialect.syntax.separator {
        Separator::Byte(delimiter) => delimiter.into(),
        _ => ANY_BLANK,
    };
    let (fields, missing) =
        (dialect.fields.len() as u32, dialect.syntax.missing_numbers().len() as u32);
    // Where rows start with dates, a word in their place marks a title or a total.
    let takes_words = |field: usize| field > 0 || dialect.is_inert_text(b"total");
    let fields_and_columns = dialect.fields.iter().enumerate().zip(projection.by_field());
    let rules = fields_and_columns.map(|((index, field), columns)| match field.kind {
        FieldKind::Number if columns.is_empty() => FieldRule::UnusedNumber,
        FieldKind::Number => FieldRule::Number,
        FieldKind::Text if dialect.watches(index) && takes_words(index) => FieldRule::Word,
        // A word or a number here could change how the line is read, so the host must see it.
        FieldKind::Text if dialect.watches(index) => FieldRule::Empty,
        FieldKind::Text if takes_words(index) => FieldRule::Text,
        FieldKind::Text => FieldRule::Date,
        FieldKind::Empty => FieldRule::Empty,
    });
    [delimiter, dialect.syntax.decimal.into(), dialect.syntax.line_end.into(), fields, missing]
        .into_iter()
        .chain(rules.map(|rule| rule as u32))
        .collect()
}
