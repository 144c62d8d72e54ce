//! Blocks of values as the bytes that a format wants, made on the workers.

use super::format::Format;
use super::lines::{Syntax, push_lead};
use crate::data::{Columns, Precision};

/// The name of the column that says where a row came from.
pub(super) const FILE_COLUMN: &str = "file";
/// A guess at a number's text, to size a buffer once.
const NUMBER_BYTES: usize = 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct RowEncoder {
    pub(super) format: Format,
    pub(super) precision: Precision,
    pub(super) with_file: bool,
}

impl RowEncoder {
    /// `with_file` starts each row of a table with the name of its file.
    pub fn new(format: Format, precision: Precision, with_file: bool) -> Self {
        Self { format, precision, with_file }
    }

    /// Whole lines for a text format. Otherwise little-endian floats: row by row for NumPy, and
    /// column by column for Parquet and Arrow.
    pub fn encode(&self, file: &str, names: &[String], columns: &Columns) -> Vec<u8> {
        match (Syntax::of(self.format), self.precision) {
            (Some(syntax), _) => self.lines(syntax, file, names, columns),
            (None, Precision::F64) => self.floats(columns, |value| {
                if value.is_nan() { 0x7ff8_0000_0000_0000 } else { value.to_bits() }.to_le_bytes()
            }),
            (None, Precision::F32) => self.floats(columns, |value| {
                if value.is_nan() { 0x7fc0_0000 } else { (value as f32).to_bits() }.to_le_bytes()
            }),
        }
    }

    fn floats<const SIZE: usize>(
        &self,
        columns: &Columns,
        bytes_of: impl Fn(f64) -> [u8; SIZE],
    ) -> Vec<u8> {
        let (values, rows) = (columns.values(), columns.rows());
        if columns.width() <= 1 || !self.format.is_array() {
            return values
                .iter()
                .map(|&value| bytes_of(value))
                .collect::<Vec<_>>()
                .into_flattened();
        }
        let mut floats = Vec::with_capacity(values.len());
        for row in 0..rows {
            floats.extend((0..columns.width()).map(|column| bytes_of(values[column * rows + row])));
        }
        floats.into_flattened()
    }

    fn lines(&self, syntax: Syntax, file: &str, names: &[String], columns: &Columns) -> Vec<u8> {
        let (values, rows) = (columns.values(), columns.rows());
        if rows == 0 {
            return Vec::new();
        }
        debug_assert_eq!(names.len(), columns.width());
        let (start, leads) = (self.line_start(syntax, file), self.leads(syntax, names));
        let cell_bytes: usize = leads.iter().map(|lead| lead.len() + NUMBER_BYTES).sum();
        let mut lines = Vec::with_capacity(rows * (start.len() + cell_bytes + 2));
        for row in 0..rows {
            let line = lines.len();
            push_lead(&mut lines, &start);
            for (column, lead) in leads.iter().enumerate() {
                push_lead(&mut lines, lead);
                syntax.push_number(&mut lines, values[column * rows + row], self.precision);
            }
            syntax.end_line(&mut lines, line);
        }
        // Blocks wait in a spool, whose budget counts only their length.
        lines.shrink_to_fit();
        lines
    }

    /// What every line of `file` starts with.
    pub(super) fn line_start(&self, syntax: Syntax, file: &str) -> Vec<u8> {
        if !self.with_file {
            return Vec::new();
        }
        let mut start = syntax.lead(0, FILE_COLUMN);
        syntax.push_text(&mut start, file);
        start
    }

    /// What goes before each number of a line.
    pub(super) fn leads(&self, syntax: Syntax, names: &[String]) -> Vec<Vec<u8>> {
        (usize::from(self.with_file)..).zip(names).map(|(at, name)| syntax.lead(at, name)).collect()
    }
}
