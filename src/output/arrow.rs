//! The Arrow IPC file format, also known as Feather 2.

use std::io;
use std::iter::repeat_n;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_ipc::writer::FileWriter;
use arrow_schema::{ArrowError, DataType, Field, Schema};

use super::batch::{BatchFile, Column};
use super::sink::Sink;

pub(super) struct ArrowFile(FileWriter<Sink>);

impl ArrowFile {
    pub fn new<'a>(
        sink: Sink,
        columns: impl Iterator<Item = (&'a str, &'a Column)>,
    ) -> io::Result<Self> {
        let fields = columns.map(|(name, column)| Field::new(name, data_type(column), true));
        let schema = Schema::new(fields.collect::<Vec<_>>());
        FileWriter::try_new(sink, &schema).map(Self).map_err(io_error)
    }
}

impl BatchFile for ArrowFile {
    fn write(&mut self, columns: &[Column]) -> io::Result<()> {
        RecordBatch::try_new(self.0.schema().clone(), columns.iter().map(array).collect())
            .and_then(|batch| self.0.write(&batch))
            .map_err(io_error)
    }

    fn finish(self: Box<Self>) -> io::Result<Sink> {
        self.0.into_inner().map_err(io_error)
    }
}

fn data_type(column: &Column) -> DataType {
    match column {
        Column::Text(_) => DataType::Utf8,
        Column::Count(_) => DataType::Int64,
        Column::F64(_) => DataType::Float64,
        Column::F32(_) => DataType::Float32,
    }
}

fn array(column: &Column) -> ArrayRef {
    match column {
        Column::Text(runs) => Arc::new(StringArray::from_iter(
            runs.iter().flat_map(|(text, rows)| repeat_n(text.as_deref(), *rows)),
        )),
        Column::Count(counts) => Arc::new(Int64Array::from_iter(counts)),
        Column::F64(values) => Arc::new(Float64Array::from_iter(
            values.iter().map(|&value| (!value.is_nan()).then_some(value)),
        )),
        Column::F32(values) => Arc::new(Float32Array::from_iter(
            values.iter().map(|&value| (!value.is_nan()).then_some(value)),
        )),
    }
}

/// Recovers the system's own error, so that a closed pipe is still known for one.
fn io_error(error: ArrowError) -> io::Error {
    match error {
        ArrowError::IoError(_, cause) => cause,
        other => io::Error::other(other),
    }
}
