//! Rows gathered into columns, for Parquet and Arrow.
//!
//! Where a batch ends depends only on the rows in it, never on how they arrived.

use std::io;

use super::arrow::ArrowFile;
use super::format::Format;
use super::parquet::ParquetFile;
use super::sink::Sink;
use super::table::{Cell, Kind};
use crate::data::Precision;

const BATCH_CELLS: usize = 1 << 22;
/// Each batch costs metadata for every column, so very wide tables still get some rows.
const MIN_ROWS: usize = 256;
const MAX_ROWS: usize = 1 << 18;
/// Also keeps Arrow's 32-bit string offsets in range.
const BATCH_TEXT_BYTES: usize = 16 << 20;

/// One column of a batch. `None` and NaN are null.
pub(super) enum Column {
    /// Each text with the number of rows that repeat it.
    Text(Vec<(Option<String>, usize)>),
    Count(Vec<Option<i64>>),
    F64(Vec<f64>),
    F32(Vec<f32>),
}

impl Column {
    fn new(kind: Kind, precision: Precision) -> Self {
        match (kind, precision) {
            (Kind::Text, _) => Self::Text(Vec::new()),
            (Kind::Count, _) => Self::Count(Vec::new()),
            (Kind::Number, Precision::F64) => Self::F64(Vec::new()),
            (Kind::Number, Precision::F32) => Self::F32(Vec::new()),
        }
    }

    fn push(&mut self, cell: Cell) {
        let number = match cell {
            Cell::Count(count) => count as f64,
            Cell::Number(value) => value,
            Cell::Text(_) | Cell::Empty => f64::NAN,
        };
        match (self, cell) {
            (Self::Text(runs), Cell::Text(text)) => push_run(runs, Some(text), 1),
            (Self::Text(runs), _) => {
                push_run(runs, (!number.is_nan()).then(|| number.to_string()).as_deref(), 1);
            }
            (Self::Count(counts), Cell::Count(count)) => counts.push(count.try_into().ok()),
            (Self::Count(counts), _) => counts.push((!number.is_nan()).then_some(number as i64)),
            (Self::F64(values), _) => values.push(number),
            (Self::F32(values), _) => values.push(number as f32),
        }
    }

    fn clear(&mut self) {
        match self {
            Self::Text(runs) => runs.clear(),
            Self::Count(counts) => counts.clear(),
            Self::F64(values) => values.clear(),
            Self::F32(values) => values.clear(),
        }
    }
}

fn push_run(runs: &mut Vec<(Option<String>, usize)>, text: Option<&str>, rows: usize) {
    match runs.last_mut() {
        Some((last, count)) if last.as_deref() == text => *count += rows,
        _ => runs.push((text.map(str::to_owned), rows)),
    }
}

/// A file format that stores batches of columns.
pub(super) trait BatchFile: Send {
    fn write(&mut self, columns: &[Column]) -> io::Result<()>;
    fn finish(self: Box<Self>) -> io::Result<Sink>;
}

pub(super) struct BatchWriter {
    file: Box<dyn BatchFile>,
    columns: Vec<Column>,
    rows: usize,
    max_rows: usize,
    text_bytes: usize,
}

impl BatchWriter {
    pub fn new(
        sink: Sink,
        format: Format,
        header: &[(String, Kind)],
        precision: Precision,
    ) -> io::Result<Self> {
        let columns: Vec<_> =
            header.iter().map(|&(_, kind)| Column::new(kind, precision)).collect();
        let fields = header.iter().map(|(name, _)| name.as_str()).zip(&columns);
        let file: Box<dyn BatchFile> = match format {
            Format::Parquet => Box::new(ParquetFile::new(sink, fields)?),
            _ => Box::new(ArrowFile::new(sink, fields)?),
        };
        let max_rows = (BATCH_CELLS / columns.len().max(1)).clamp(MIN_ROWS, MAX_ROWS);
        Ok(Self { file, columns, rows: 0, max_rows, text_bytes: 0 })
    }

    pub fn row(&mut self, cells: &[Cell]) -> io::Result<()> {
        debug_assert_eq!(cells.len(), self.columns.len());
        for (column, &cell) in self.columns.iter_mut().zip(cells) {
            column.push(cell);
            if let Cell::Text(text) = cell {
                self.text_bytes += text.len();
            }
        }
        self.advance(1)
    }

    /// Takes little-endian floats, one column after another. A text column repeats `label`.
    pub fn block(&mut self, label: &str, block: &[u8]) -> io::Result<()> {
        let row_bytes = self.columns.iter().map(|column| match column {
            Column::F64(_) => size_of::<f64>(),
            Column::F32(_) => size_of::<f32>(),
            Column::Text(_) | Column::Count(_) => 0,
        });
        let rows = block.len().checked_div(row_bytes.sum()).unwrap_or(0);
        let mut done = 0;
        while done < rows {
            let text_room = (BATCH_TEXT_BYTES - self.text_bytes).div_ceil(label.len().max(1));
            let take = (rows - done).min(self.max_rows - self.rows).min(text_room);
            let mut rest = block;
            for column in &mut self.columns {
                match column {
                    Column::Text(runs) => push_run(runs, Some(label), take),
                    Column::Count(_) => unreachable!("blocks hold only floats"),
                    Column::F64(values) => {
                        let column = &split_column(&mut rest, rows)[done..][..take];
                        values.extend(column.iter().map(|&bytes| f64::from_le_bytes(bytes)));
                    }
                    Column::F32(values) => {
                        let column = &split_column(&mut rest, rows)[done..][..take];
                        values.extend(column.iter().map(|&bytes| f32::from_le_bytes(bytes)));
                    }
                }
            }
            done += take;
            self.text_bytes += take * label.len();
            self.advance(take)?;
        }
        Ok(())
    }

    fn advance(&mut self, rows: usize) -> io::Result<()> {
        self.rows += rows;
        if self.rows == self.max_rows || self.text_bytes >= BATCH_TEXT_BYTES {
            self.file.write(&self.columns)?;
            self.columns.iter_mut().for_each(Column::clear);
            (self.rows, self.text_bytes) = (0, 0);
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Sink> {
        if self.rows > 0 {
            self.file.write(&self.columns)?;
        }
        self.file.finish()
    }
}

fn split_column<'a, const SIZE: usize>(block: &mut &'a [u8], rows: usize) -> &'a [[u8; SIZE]] {
    let (column, rest) = block.split_at(rows * SIZE);
    *block = rest;
    column.as_chunks().0
}
