//! How a file writes its lines and numbers, whatever its columns are.
//!
//! All tables of a file share a [`LineSyntax`], so it is enough to cut and classify any line.

use super::marks::Marks;
use super::number;
use super::options::ReadOptions;
use super::shape::{ClassedCell, LineShape, entries};
use super::split::LineCells;
use crate::data::Precision;

/// What separates the fields of a row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Separator {
    /// Any run of spaces and tabs.
    Blank,
    /// Any run of blanks, commas and semicolons, as in `0.1 (1.5,2.5)`.
    Mixed,
    /// One byte between fields, which may be padded with spaces.
    Byte(u8),
    /// Nothing: each field has a fixed width in bytes.
    Widths(Vec<usize>),
}

impl Separator {
    /// Whether blanks separate the fields, so that none can be empty and prose has many.
    pub(super) fn is_blank(&self) -> bool {
        matches!(self, Self::Blank | Self::Mixed)
    }

    pub(super) fn describe(&self) -> String {
        match self {
            Self::Blank => "blanks".into(),
            Self::Mixed => "blanks and commas".into(),
            Self::Byte(b'\t') => "tabs".into(),
            Self::Byte(b',') => "commas".into(),
            Self::Byte(b';') => "semicolons".into(),
            Self::Byte(byte) => format!("'{}'", byte.escape_ascii()),
            Self::Widths(_) => "fixed widths".into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LineSyntax {
    pub separator: Separator,
    /// The decimal mark, `b'.'` or `b','`.
    pub decimal: u8,
    /// The byte that ends a line: `b'\n'`, which covers CRLF, or `b'\r'`.
    pub line_end: u8,
    pub precision: Precision,
    pub(super) marks: Marks,
    /// Brackets around vectors are padding.
    pub(super) brackets: bool,
    /// Digits may be grouped in threes outside quotes too.
    pub(super) thousands: bool,
    /// The missing values that are numbers, kept as bits so that they can be hashed.
    missing_numbers: Vec<u64>,
}

impl LineSyntax {
    /// Starts from what the options state and the commonest choices.
    pub(super) fn new(options: &ReadOptions, separator: Separator, decimal: u8) -> Self {
        let mut syntax = Self {
            separator,
            decimal,
            line_end: b'\n',
            precision: options.precision,
            marks: Marks::new(options),
            brackets: false,
            thousands: options.decimal.is_some(),
            missing_numbers: Vec::new(),
        };
        options.missing.iter().for_each(|text| syntax.add_missing_number(text));
        syntax
    }

    fn mark_value(&self, text: &str) -> Option<f64> {
        let read = |mark| number::parse(text.trim().as_bytes(), mark, false, self.precision);
        read(b'.').or_else(|| read(self.decimal))
    }

    /// Makes the number that `text` spells a missing value. Any other text changes nothing.
    pub(super) fn add_missing_number(&mut self, text: &str) {
        if !self.is_missing_mark(text) {
            self.missing_numbers.extend(self.mark_value(text).map(f64::to_bits));
        }
    }

    /// Whether a cell that holds `text` is a missing value already.
    pub(super) fn is_missing_mark(&self, text: &str) -> bool {
        match self.mark_value(text) {
            Some(value) => value.is_nan() || self.missing_numbers().contains(&value),
            None => self.marks.is_missing(text.as_bytes()),
        }
    }

    /// The missing values that are numbers, rounded to the precision.
    pub fn missing_numbers(&self) -> &[f64] {
        bytemuck::cast_slice(&self.missing_numbers)
    }

    pub(super) fn cells<'a>(&self, line: &'a [u8]) -> LineCells<'a, '_> {
        LineCells::new(line, &self.separator, self.brackets)
    }

    pub(super) fn entries<'a>(&self, line: &'a [u8]) -> impl Iterator<Item = ClassedCell<'a>> {
        entries(line, &self.separator, &self.marks)
    }

    pub(super) fn shape(&self, line: &[u8]) -> LineShape {
        LineShape::of(self.entries(line), &self.separator)
    }
}
