//! Builds a result table as Arrow record batches, and hands each to a sink.
//!
//! Where a batch ends depends only on the rows in it, never on how they arrived. So the bytes of a
//! Parquet or Arrow file do not depend on the threads or the blocks.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::AtomicFile;
use crate::data::{ColumnBuilder, LabelBuilder, ScalarType, TextPool, Value, ValueType};
use crate::problem::{Failure, Result, message};

/// A batch is held whole, and again while it is encoded, whatever the job's memory limit is.
const STORED_CELLS: usize = 1 << 20;
/// Each stored batch costs metadata for every column, so very wide tables still get some rows.
const LEAST_STORED_ROWS: usize = 256;
const MOST_STORED_ROWS: usize = 1 << 18;
/// A batch that is passed straight on stays in the cache.
const STREAMED_CELLS: usize = 1 << 12;
/// It also keeps Arrow's 32-bit string offsets in range.
const BATCH_TEXT_BYTES: usize = 16 << 20;

/// The name and the type of a column.
pub(crate) type Heading = (String, ValueType);

/// Takes the batches of one table. There is at least one, though it may have no rows.
pub(crate) trait TableSink {
    /// Whether it wants rows soon, in small batches, rather than in large ones that store well.
    fn streams(&self) -> bool;

    /// Whether it wants the first column, which must be `map`'s file names, as Arrow's string
    /// views. Repeating a name in every row can take more memory than all of the values.
    fn wants_label_views(&self) -> bool {
        false
    }

    fn write(&mut self, headings: &[Heading], batch: RecordBatch) -> Result<()>;

    /// Passes on any batches that it still holds to be written.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Returns the file that was written, if there is one, for the caller to publish.
    fn finish(self: Box<Self>) -> Result<Option<AtomicFile>>;
}

pub(crate) struct TableBuilder<'a> {
    sink: Box<dyn TableSink + 'a>,
    headings: Vec<Heading>,
    schema: SchemaRef,
    columns: Vec<ColumnBuilder>,
    rows: usize,
    most_rows: usize,
    text_bytes: usize,
    has_written: bool,
}

impl<'a> TableBuilder<'a> {
    pub fn new(headings: &[Heading], sink: Box<dyn TableSink + 'a>) -> Result<Self> {
        check_names(headings.iter().map(|(name, _)| name.as_str()))?;
        let fields = headings.iter().enumerate().map(|(index, (name, value_type))| {
            let has_views = index == 0 && sink.wants_label_views();
            Field::new(name, if has_views { DataType::Utf8View } else { value_type.arrow() }, true)
        });
        let width = headings.len().max(1);
        let most_rows = match sink.streams() {
            true => STREAMED_CELLS.div_ceil(width),
            false => (STORED_CELLS / width).clamp(LEAST_STORED_ROWS, MOST_STORED_ROWS),
        };
        Ok(Self {
            headings: headings.to_vec(),
            schema: Arc::new(Schema::new(fields.collect::<Vec<_>>())),
            // They start with no room, since a table may have a million columns and one row.
            columns: builders(headings, &*sink, 0),
            sink,
            rows: 0,
            most_rows,
            text_bytes: 0,
            has_written: false,
        })
    }

    /// Takes a value for each column.
    pub fn row<'v>(&mut self, values: impl IntoIterator<Item = Value<'v>>) -> Result<()> {
        for (column, value) in self.columns.iter_mut().zip(values) {
            column.push(value);
            if let Value::Text(text) = value {
                self.text_bytes += text.len();
            }
        }
        self.advance(1)
    }

    /// Takes rows as equally long columns of a block, whose texts are in `texts`. A `label` fills a
    /// first column of text.
    pub fn columns(
        &mut self,
        label: Option<&str>,
        columns: &[&[f64]],
        texts: &TextPool,
    ) -> Result<()> {
        let (rows, label_bytes) =
            (columns.first().map_or(0, |it| it.len()), label.map_or(0, str::len));
        let headings = &self.headings[usize::from(label.is_some())..];
        let types: Vec<_> =
            headings.iter().map(|(_, value_type)| value_type.scalar_type()).collect();
        // Text decides where a batch ends, so it is taken a row at a time.
        if types.contains(&ScalarType::Text) {
            return (0..rows).try_for_each(|row| {
                let values =
                    columns.iter().zip(&types).map(|(column, &it)| texts.value(column[row], it));
                self.row(label.map(Value::Text).into_iter().chain(values))
            });
        }
        let mut done = 0;
        while done < rows {
            let text_room = (BATCH_TEXT_BYTES - self.text_bytes).div_ceil(label_bytes.max(1));
            let taken = (rows - done).min(self.most_rows - self.rows).min(text_room);
            if let Some(label) = label {
                self.columns[0].push_repeated(label, taken);
            }
            let builders = &mut self.columns[usize::from(label.is_some())..];
            for ((builder, column), &scalar_type) in builders.iter_mut().zip(columns).zip(&types) {
                let cells = &column[done..][..taken];
                match scalar_type {
                    ScalarType::Number => builder.push_numbers(cells),
                    ScalarType::Time(_) => builder.push_times(cells),
                    _ => {
                        cells.iter().for_each(|&cell| builder.push(texts.value(cell, scalar_type)))
                    }
                }
            }
            done += taken;
            self.text_bytes += taken * label_bytes;
            self.advance(taken)?;
        }
        Ok(())
    }

    fn advance(&mut self, rows: usize) -> Result<()> {
        self.rows += rows;
        if self.rows == self.most_rows || self.text_bytes >= BATCH_TEXT_BYTES {
            self.write_batch()?;
            // A table that has filled one batch will likely fill the next, which then need not grow.
            self.columns = builders(&self.headings, &*self.sink, self.most_rows);
        }
        Ok(())
    }

    fn write_batch(&mut self) -> Result<()> {
        let arrays = self.columns.iter_mut().map(ColumnBuilder::finish).collect();
        let options =
            RecordBatchOptions::new().with_row_count(Some(std::mem::take(&mut self.rows)));
        let batch = RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options);
        self.text_bytes = 0;
        self.has_written = true;
        self.sink.write(&self.headings, batch.expect("every row has a value for each column"))
    }

    /// Hands on the rows so far, if the sink takes rows as they come.
    pub fn flush(&mut self) -> Result<()> {
        if self.rows > 0 && self.sink.streams() {
            self.write_batch()?;
        }
        self.sink.flush()
    }

    pub fn finish(mut self) -> Result<Option<AtomicFile>> {
        if self.rows > 0 || !self.has_written {
            self.write_batch()?;
        }
        self.sink.finish()
    }
}

fn builders(headings: &[Heading], sink: &dyn TableSink, rows: usize) -> Vec<ColumnBuilder> {
    let builder = |(index, &(_, value_type)): (usize, &Heading)| match index {
        0 if sink.wants_label_views() => ColumnBuilder::Label(LabelBuilder::with_room(rows)),
        _ => ColumnBuilder::with_room(value_type, rows),
    };
    headings.iter().enumerate().map(builder).collect()
}

pub(crate) fn check_names<'a>(names: impl Iterator<Item = &'a str>) -> Result<()> {
    let twice = |name| {
        Failure::Usage(message!(
            "two output columns would be named `{name}`; rename one, as in NAME = ..."
        ))
    };
    first_repeat(names).map(twice).map_or(Ok(()), Err)
}

pub(super) fn first_repeat<'a>(mut names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut seen = HashSet::new();
    names.find(|&name| !seen.insert(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Notes the rows of each batch.
    impl TableSink for &mut Vec<usize> {
        fn streams(&self) -> bool {
            false
        }

        fn write(&mut self, _: &[Heading], batch: RecordBatch) -> Result<()> {
            self.push(batch.num_rows());
            Ok(())
        }

        fn finish(self: Box<Self>) -> Result<Option<AtomicFile>> {
            Ok(None)
        }
    }

    #[test]
    fn a_stored_batch_holds_eight_mebibytes_of_numbers() {
        let headings: Vec<_> = (0..64).map(|at| (format!("c{at}"), ValueType::FLOAT)).collect();
        let (mut batches, column) = (Vec::new(), vec![0.0; 20_000]);
        let mut table = TableBuilder::new(&headings, Box::new(&mut batches)).unwrap();
        table.columns(None, &[column.as_slice(); 64], &TextPool::default()).unwrap();
        table.finish().unwrap();
        assert_eq!(batches, [16_384, 3616]);
    }
}
