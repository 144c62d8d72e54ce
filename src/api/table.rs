//! Results that the caller owns.
//!
//! They are Arrow record batches inside, but show only our own types and Arrow's C interface, so
//! that no version of the arrow crate is part of this API.

use std::sync::Arc;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::{DataType, Schema, SchemaRef};

use crate::data::{ColumnView, Time, Value};
use crate::output::{AtomicFile, Heading, TableSink};
use crate::problem::Result;

/// A result, or some rows of one, with the columns that the command line would write.
#[derive(Clone, Debug)]
pub struct Table {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

/// The values of one column of a [`Table`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Column {
    /// Floats, with NaN for a missing or undefined one.
    Number(Vec<f64>),
    /// Counts and row numbers. A count is `None` where a group lacks the column.
    Count(Vec<Option<u64>>),
    /// Text, such as the names of files and columns. A missing one is empty.
    Text(Vec<String>),
    /// Times, as nanoseconds since the start of 1970. One with an offset is in UTC, and any other
    /// is as it was written.
    Time(Vec<Option<i64>>),
}

/// The `ArrowArrayStream` struct of [Arrow's C stream interface][c], laid out as it is in C.
///
/// Give a pointer to it to any Arrow library, which takes the buffers over without a copy. If none
/// does, dropping it frees them.
///
/// [c]: https://arrow.apache.org/docs/format/CStreamInterface.html
#[derive(Debug)]
#[repr(transparent)]
pub struct ArrowArrayStream(FFI_ArrowArrayStream);

impl Table {
    /// A job in which no file succeeded has no batches, and so no columns.
    pub(super) fn new(batches: Vec<RecordBatch>) -> Self {
        let schema = batches.first().map_or_else(|| Arc::new(Schema::empty()), RecordBatch::schema);
        Self { schema, batches }
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    /// The names of its columns, in order. No two are the same.
    pub fn names(&self) -> Vec<&str> {
        self.schema.fields().iter().map(|field| field.name().as_str()).collect()
    }

    /// A copy of the column with this name.
    pub fn column(&self, name: &str) -> Option<Column> {
        let (index, field) = self.schema.column_with_name(name)?;
        let values = self.batches.iter().flat_map(|batch| {
            let column = ColumnView::new(batch.column(index));
            (0..batch.num_rows()).map(move |row| column.value(row))
        });
        Some(match field.data_type() {
            DataType::Utf8 => {
                Column::Text(values.map(|it| it.text().unwrap_or_default().into()).collect())
            }
            DataType::Int64 => Column::Count(values.map(Value::count).collect()),
            DataType::Timestamp(..) => {
                Column::Time(values.map(|it| it.time().map(Time::nanos)).collect())
            }
            _ => Column::Number(values.map(|it| it.number().unwrap_or(f64::NAN)).collect()),
        })
    }

    /// Hands its buffers over to another Arrow library. Missing values are nulls there.
    pub fn into_arrow_stream(self) -> ArrowArrayStream {
        let reader = RecordBatchIterator::new(self.batches.into_iter().map(Ok), self.schema);
        ArrowArrayStream(FFI_ArrowArrayStream::new(Box::new(reader)))
    }
}

/// The sink that gives each batch to a function.
pub(crate) struct CallerSink<F> {
    pub take: F,
    pub streams: bool,
}

impl<F: FnMut(RecordBatch) -> Result<()>> TableSink for CallerSink<F> {
    fn streams(&self) -> bool {
        self.streams
    }

    fn write(&mut self, _: &[Heading], batch: RecordBatch) -> Result<()> {
        (self.take)(batch)
    }

    fn finish(self: Box<Self>) -> Result<Option<AtomicFile>> {
        Ok(None)
    }
}
