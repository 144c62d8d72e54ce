//! Builds a result table as Arrow record batches, and hands each to a sink.
//!
//! Where a batch ends depends only on the rows in it, never on how they arrived. So the bytes of a
//! Parquet or Arrow file do not depend on the threads or the blocks.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};

use super::AtomicFile;
use crate::data::{ColumnBuilder, LabelBuilder, Value, ValueType};
use crate::problem::{Failure, Result, message};

/// A batch is held whole, and again while it is encoded, whatever the job's memory limit is.
const STORED_CELLS: usize = 1 << 20;
/// Each stored batch costs metadata for every column, so very wide tables still get some rows.
const LEAST_STORED_ROWS: usize = 256;
const MOST_STORED_ROWS: usize = 1 << 18;
/// A batch that is passed straight on stays in the cache.
const STREAMED_CELLS: usize = 1 << 12;
/// It also keeps Arrow's 32-bit string offsets in range.
pub(super) const BATCH_TEXT_BYTES: usize = 16 << 20;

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

    /// Whether a later batch may give another type to a column that has had only missing values.
    fn takes_new_types(&self) -> bool {
        false
    }

    fn write(&mut self, headings: &[Heading], batch: RecordBatch) -> Result<()>;

    /// As `write`, for a batch that the sink may build on another thread.
    fn write_unbuilt(&mut self, headings: &[Heading], batch: UnbuiltBatch) -> Result<()> {
        self.write(headings, batch.build())
    }

    /// Passes on any batches that it still holds to be written.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Returns the file that was written, if there is one, for the caller to publish.
    fn finish(self: Box<Self>) -> Result<Option<AtomicFile>>;
}

/// A batch, and the work that is still needed to have it.
pub(crate) struct UnbuiltBatch {
    pub(super) schema: SchemaRef,
    pub(super) rows: usize,
    pub(super) work: Box<dyn FnOnce() -> RecordBatch + Send>,
}

impl UnbuiltBatch {
    pub(super) fn cells(&self) -> usize {
        self.rows * self.schema.fields().len()
    }

    pub(super) fn build(self) -> RecordBatch {
        (self.work)()
    }
}

impl From<RecordBatch> for UnbuiltBatch {
    fn from(batch: RecordBatch) -> Self {
        Self { schema: batch.schema(), rows: batch.num_rows(), work: Box::new(|| batch) }
    }
}

/// What all the batches of a table have in common.
pub(super) struct BatchShape {
    pub headings: Vec<Heading>,
    pub schema: SchemaRef,
    pub most_rows: usize,
}

impl BatchShape {
    pub fn new(headings: &[Heading], sink: &dyn TableSink) -> Result<Self> {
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
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        Ok(Self { headings: headings.to_vec(), schema, most_rows })
    }

    /// Whether a batch ends here.
    pub fn is_full(&self, rows: usize, text_bytes: usize) -> bool {
        rows == self.most_rows || text_bytes >= BATCH_TEXT_BYTES
    }

    pub fn builders(&self, rows: usize) -> Vec<ColumnBuilder> {
        let builder = |(field, &(_, value_type)): (&FieldRef, &Heading)| match field.data_type() {
            DataType::Utf8View => ColumnBuilder::Label(LabelBuilder::with_room(rows)),
            _ => ColumnBuilder::with_room(value_type, rows),
        };
        self.schema.fields().iter().zip(&self.headings).map(builder).collect()
    }

    pub fn batch(&self, columns: &mut [ColumnBuilder], rows: usize) -> RecordBatch {
        let arrays = columns.iter_mut().map(ColumnBuilder::finish).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch = RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options);
        batch.expect("every row has a value for each column")
    }
}

/// Builds a table a row at a time.
pub(crate) struct TableBuilder<'a> {
    sink: Box<dyn TableSink + 'a>,
    shape: BatchShape,
    columns: Vec<ColumnBuilder>,
    rows: usize,
    text_bytes: usize,
    has_written: bool,
}

impl<'a> TableBuilder<'a> {
    pub fn new(headings: &[Heading], sink: Box<dyn TableSink + 'a>) -> Result<Self> {
        let shape = BatchShape::new(headings, &*sink)?;
        // They start with no room, since a table may have a million columns and one row.
        let columns = shape.builders(0);
        Ok(Self { sink, shape, columns, rows: 0, text_bytes: 0, has_written: false })
    }

    /// Takes a value for each column.
    pub fn row<'v>(&mut self, values: impl IntoIterator<Item = Value<'v>>) -> Result<()> {
        for (column, value) in self.columns.iter_mut().zip(values) {
            column.push(value);
            if let Value::Text(text) = value {
                self.text_bytes += text.len();
            }
        }
        self.rows += 1;
        if self.shape.is_full(self.rows, self.text_bytes) {
            self.write_batch()?;
            // A table that has filled one batch will likely fill the next, which then need not grow.
            self.columns = self.shape.builders(self.shape.most_rows);
        }
        Ok(())
    }

    fn write_batch(&mut self) -> Result<()> {
        let batch = self.shape.batch(&mut self.columns, std::mem::take(&mut self.rows));
        (self.text_bytes, self.has_written) = (0, true);
        self.sink.write(&self.shape.headings, batch)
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
