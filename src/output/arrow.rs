//! The Arrow IPC file format, also known as Feather 2.

use std::io;

use arrow_array::RecordBatch;
use arrow_ipc::writer::FileWriter;
use arrow_schema::{ArrowError, Schema};

use super::encoders::Encoders;
use super::stream::OutputStream;
use super::table::UnbuiltBatch;
use super::table_file::FormatWriter;

pub(super) struct ArrowFile {
    file: FileWriter<OutputStream>,
    /// A batch is written as it lies in memory, so all the work is in building it.
    builders: Encoders<RecordBatch>,
}

impl ArrowFile {
    /// Batches are built on up to so many other `threads`.
    pub fn new(stream: OutputStream, schema: &Schema, threads: usize) -> io::Result<Self> {
        let file = FileWriter::try_new(stream, schema).map_err(io_error)?;
        Ok(Self { file, builders: Encoders::new(threads) })
    }
}

impl FormatWriter for ArrowFile {
    fn write(&mut self, batch: UnbuiltBatch) -> io::Result<()> {
        let earlier = self.builders.submit(batch.cells(), || Ok(batch.build()))?;
        earlier.map_or(Ok(()), |batch| self.file.write(&batch).map_err(io_error))
    }

    fn finish(mut self: Box<Self>) -> io::Result<OutputStream> {
        while let Some(batch) = self.builders.earliest()? {
            self.file.write(&batch).map_err(io_error)?;
        }
        self.file.into_inner().map_err(io_error)
    }
}

/// Recovers the system's own error, so that a closed pipe is still known for one.
fn io_error(error: ArrowError) -> io::Error {
    match error {
        ArrowError::IoError(_, cause) => cause,
        other => io::Error::other(other),
    }
}
