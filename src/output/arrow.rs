//! The Arrow IPC file format, also known as Feather 2.

use std::io;

use arrow_array::RecordBatch;
use arrow_ipc::writer::FileWriter;
use arrow_schema::{ArrowError, Schema};

use super::stream::OutputStream;
use super::table_file::FormatWriter;

pub(super) struct ArrowFile(FileWriter<OutputStream>);

impl ArrowFile {
    pub fn new(stream: OutputStream, schema: &Schema) -> io::Result<Self> {
        FileWriter::try_new(stream, schema).map(Self).map_err(io_error)
    }
}

impl FormatWriter for ArrowFile {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        self.0.write(batch).map_err(io_error)
    }

    fn finish(self: Box<Self>) -> io::Result<OutputStream> {
        self.0.into_inner().map_err(io_error)
    }
}

/// Recovers the system's own error, so that a closed pipe is still known for one.
fn io_error(error: ArrowError) -> io::Error {
    match error {
        ArrowError::IoError(_, cause) => cause,
        other => io::Error::other(other),
    }
}
