//! The sink that writes a table to a file or to standard output, in any table format.

use std::io;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::arrow::ArrowFile;
use super::lines::{LineWriter, Syntax};
use super::stream::{Destination, OutputStream};
use super::table::UnbuiltBatch;
use super::{AtomicFile, Heading, TableSink};
use crate::problem::{Failure, Result, message};
use crate::spec::{Compression, Format};

/// How the batches of a table become bytes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TableEncoding {
    pub compression: Compression,
    /// How many threads may do it, beside the one that builds them.
    pub threads: usize,
}

/// One format's way of writing record batches.
pub(super) trait FormatWriter {
    fn write(&mut self, batch: UnbuiltBatch) -> io::Result<()>;

    /// Writes the batches that are still being encoded, if a part of its table is of any use.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> io::Result<OutputStream>;
}

pub(crate) struct TableFile {
    destination: Destination,
    format: Format,
    encoding: TableEncoding,
    /// Whether the first column has the names of `map`'s files.
    has_labels: bool,
    /// The stream goes to the writer when the first batch shows the columns.
    stream: Option<OutputStream>,
    writer: Option<Box<dyn FormatWriter>>,
}

impl TableFile {
    /// Nothing replaces a file until the caller publishes what `finish` returns.
    pub fn create(destination: &Destination, format: Format) -> Result<Self> {
        if format.is_array() {
            return Err(Failure::Usage(message!(
                "a table cannot be written as .{}, which holds bare arrays; \
                 use csv, tsv, jsonl, parquet, arrow or table",
                format.extension()
            )));
        }
        Ok(Self::new(OutputStream::create(destination)?, destination.clone(), format))
    }

    pub(super) fn new(stream: OutputStream, destination: Destination, format: Format) -> Self {
        let (encoding, has_labels) = Default::default();
        Self { destination, format, encoding, has_labels, stream: Some(stream), writer: None }
    }

    pub fn encoded(self, encoding: TableEncoding) -> Self {
        Self { encoding, ..self }
    }

    /// Says whether the first column holds the names of files.
    pub fn labelled(self, has_labels: bool) -> Self {
        Self { has_labels, ..self }
    }

    fn open(
        &self,
        stream: OutputStream,
        headings: &[Heading],
        schema: SchemaRef,
    ) -> io::Result<Box<dyn FormatWriter>> {
        Ok(match (self.format, Syntax::of(self.format)) {
            (_, Some(syntax)) => {
                Box::new(LineWriter::new(stream, syntax, headings, self.encoding.threads)?)
            }
            (Format::Arrow, _) => Box::new(ArrowFile::new(stream, &schema, self.encoding.threads)?),
            #[cfg(feature = "parquet")]
            (Format::Parquet, _) => {
                Box::new(super::parquet::ParquetFile::new(stream, schema, self.encoding)?)
            }
            _ => unreachable!("the format was checked with the job"),
        })
    }
}

impl TableSink for TableFile {
    fn streams(&self) -> bool {
        self.format.is_text()
    }

    /// Parquet stores views as it does other strings, but an Arrow file would show them.
    fn wants_label_views(&self) -> bool {
        self.has_labels && self.format == Format::Parquet
    }

    fn write(&mut self, headings: &[Heading], batch: RecordBatch) -> Result<()> {
        self.write_unbuilt(headings, batch.into())
    }

    fn write_unbuilt(&mut self, headings: &[Heading], batch: UnbuiltBatch) -> Result<()> {
        if let Some(stream) = self.stream.take() {
            let opened = self.open(stream, headings, batch.schema.clone());
            self.writer = Some(opened.map_err(|cause| self.destination.failed(cause))?);
        }
        match &mut self.writer {
            Some(writer) if batch.rows > 0 => {
                writer.write(batch).map_err(|cause| self.destination.failed(cause))
            }
            _ => Ok(()),
        }
    }

    fn flush(&mut self) -> Result<()> {
        let flushed = self.writer.as_mut().map_or(Ok(()), |writer| writer.flush());
        flushed.map_err(|cause| self.destination.failed(cause))
    }

    fn finish(self: Box<Self>) -> Result<Option<AtomicFile>> {
        let Some(writer) = self.writer else { return Ok(None) };
        writer
            .finish()
            .and_then(OutputStream::finish)
            .map_err(|cause| self.destination.failed(cause))
    }
}
