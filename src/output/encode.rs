//! Blocks of values as the bytes of a text or NumPy format, made on the workers.

use super::lines::{Syntax, push_lead};
use super::{Heading, TableEncoding};
use crate::data::{Precision, TextPool, ValueType};
use crate::spec::Format;

/// The name of the column that says where a row came from.
pub(super) const FILE_COLUMN: &str = "file";
/// A guess at a number's text, to size a buffer once.
const NUMBER_BYTES: usize = 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct RowEncoder {
    pub(super) format: Format,
    pub(super) precision: Precision,
    /// Whether each line starts with the name of its file.
    pub(super) with_file: bool,
    /// For a format that the workers do not encode.
    pub(super) table: TableEncoding,
}

impl RowEncoder {
    /// Whole lines for a text format. For NumPy, little-endian floats row by row.
    pub fn encode(
        &self,
        file: &str,
        headings: &[Heading],
        columns: &[&[f64]],
        texts: &TextPool,
    ) -> Vec<u8> {
        match (Syntax::of(self.format), self.precision) {
            (Some(syntax), _) => self.lines(syntax, file, headings, columns, texts),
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
        columns: &[&[f64]],
        bytes_of: impl Fn(f64) -> [u8; SIZE],
    ) -> Vec<u8> {
        if let [values] = columns {
            return values
                .iter()
                .map(|&value| bytes_of(value))
                .collect::<Vec<_>>()
                .into_flattened();
        }
        let rows = columns.first().map_or(0, |column| column.len());
        let mut floats = Vec::with_capacity(rows * columns.len());
        for row in 0..rows {
            floats.extend(columns.iter().map(|column| bytes_of(column[row])));
        }
        floats.into_flattened()
    }

    fn lines(
        &self,
        syntax: Syntax,
        file: &str,
        headings: &[Heading],
        columns: &[&[f64]],
        texts: &TextPool,
    ) -> Vec<u8> {
        let rows = columns.first().map_or(0, |column| column.len());
        if rows == 0 {
            return Vec::new();
        }
        debug_assert_eq!(headings.len(), columns.len());
        let (start, leads) = (self.line_start(syntax, file), self.leads(syntax, headings));
        let cell_bytes: usize = leads.iter().map(|lead| lead.len() + NUMBER_BYTES).sum();
        let mut lines = Vec::with_capacity(rows * (start.len() + cell_bytes + 2));
        for row in 0..rows {
            let line = lines.len();
            push_lead(&mut lines, &start);
            for ((column, lead), &(_, value_type)) in columns.iter().zip(&leads).zip(headings) {
                push_lead(&mut lines, lead);
                match value_type {
                    ValueType::Number(precision) => {
                        syntax.push_number(&mut lines, column[row], precision)
                    }
                    _ => syntax.push_value(
                        &mut lines,
                        texts.value(column[row], value_type.scalar_type()),
                        value_type,
                    ),
                }
            }
            syntax.end_line(&mut lines, line, leads.len() + usize::from(self.with_file));
        }
        // Blocks wait in a spool, where spare room would use up its budget.
        lines.shrink_to_fit();
        lines
    }

    /// What every line of `file` starts with.
    fn line_start(&self, syntax: Syntax, file: &str) -> Vec<u8> {
        if !self.with_file {
            return Vec::new();
        }
        let mut start = syntax.lead(0, FILE_COLUMN);
        syntax.push_text(&mut start, file);
        start
    }

    /// What goes before each cell of a line.
    fn leads(&self, syntax: Syntax, headings: &[Heading]) -> Vec<Vec<u8>> {
        (usize::from(self.with_file)..)
            .zip(headings)
            .map(|(at, (name, _))| syntax.lead(at, name))
            .collect()
    }

    /// How to make the rows that were encoded for a file fit an output with other `names`, or with
    /// the columns in another `order`. `None` if they fit as they are.
    pub(super) fn rearranging<'a>(
        &self,
        file: &str,
        own_names: &[Heading],
        names: &[Heading],
        order: &'a [usize],
    ) -> Option<Rearranging<'a>> {
        let syntax = Syntax::of(self.format);
        if order.is_sorted() && (syntax != Some(Syntax::Json) || own_names == names) {
            return None;
        }
        Some(match syntax {
            None => Rearranging::Floats { order, size: self.precision.bytes() },
            Some(syntax) => Rearranging::Lines {
                syntax,
                order,
                start: self.line_start(syntax, file).len(),
                own_leads: self.leads(syntax, own_names),
                leads: self.leads(syntax, names),
            },
        })
    }
}

/// Moves the cells of encoded rows. For each column of the output, `order` says which it was.
pub(super) enum Rearranging<'a> {
    Floats {
        order: &'a [usize],
        size: usize,
    },
    /// Each line has `start` bytes that stay, and then a lead and a cell for each column.
    Lines {
        syntax: Syntax,
        order: &'a [usize],
        start: usize,
        own_leads: Vec<Vec<u8>>,
        leads: Vec<Vec<u8>>,
    },
}

impl Rearranging<'_> {
    pub fn apply(&self, rows: &[u8]) -> Vec<u8> {
        let mut moved = Vec::with_capacity(rows.len());
        match self {
            Self::Floats { order, size } => {
                for row in rows.chunks(order.len() * size) {
                    order.iter().for_each(|column| moved.extend(&row[column * size..][..*size]));
                }
            }
            Self::Lines { syntax, order, start, own_leads, leads } => {
                let (mut rest, mut cells) = (rows, Vec::new());
                // A text may hold a line break, so lines are taken a part at a time.
                while !rest.is_empty() {
                    moved.extend(take(&mut rest, *start));
                    cells.clear();
                    for lead in own_leads {
                        take(&mut rest, lead.len());
                        let length = syntax.cell_length(rest);
                        cells.push(take(&mut rest, length));
                    }
                    for (lead, &column) in leads.iter().zip(*order) {
                        moved.extend(lead.iter().chain(cells[column]));
                    }
                    let end = memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1);
                    moved.extend(take(&mut rest, end));
                }
            }
        }
        moved
    }
}

fn take<'a>(bytes: &mut &'a [u8], length: usize) -> &'a [u8] {
    bytes.split_off(..length).expect("the rows are as the encoder made them")
}
