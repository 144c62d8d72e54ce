//! Parquet: a row group for each batch.
//!
//! The parquet crate lays out the file, and can encode any column. Doubles and the names of files
//! are nearly all of a large table, so `columns` encodes those several times as fast, and `chunk`
//! wraps them as pages.

mod chunk;
mod columns;
mod hybrid;
#[cfg(test)]
mod tests;

use std::io;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriterOptions,
    compute_leaves,
};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnDescPtr;

use self::chunk::{OwnChunk, codec};
use self::columns::MOST_ENTRIES;
use super::encoders::Encoders;
use super::stream::OutputStream;
use super::table::UnbuiltBatch;
use super::table_file::{FormatWriter, TableEncoding};
use crate::spec::Compression;

pub(super) struct ParquetFile {
    file: SerializedFileWriter<OutputStream>,
    factory: ArrowRowGroupWriterFactory,
    row_groups: usize,
    compression: Compression,
    encoders: Encoders<Vec<EncodedChunk>>,
}

/// One column of a row group.
enum EncodedChunk {
    Own(OwnChunk),
    ByCrate(ArrowColumnChunk),
}

impl ParquetFile {
    pub fn new(
        stream: OutputStream,
        schema: SchemaRef,
        encoding: TableEncoding,
    ) -> io::Result<Self> {
        let TableEncoding { compression, threads, .. } = encoding;
        let properties = WriterProperties::builder()
            .set_created_by("floatmill".into())
            .set_compression(codec(compression))
            .set_dictionary_page_size_limit(MOST_ENTRIES * size_of::<f64>())
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_schema_root("schema".into())
            .with_skip_arrow_metadata(true);
        let (file, factory) = ArrowWriter::try_new_with_options(stream, schema, options)
            .and_then(ArrowWriter::into_serialized_writer)
            .map_err(io_error)?;
        Ok(Self { file, factory, row_groups: 0, compression, encoders: Encoders::new(threads) })
    }

    fn append(&mut self, chunks: Vec<EncodedChunk>) -> Result<(), ParquetError> {
        let mut row_group = self.file.next_row_group()?;
        chunks.into_iter().try_for_each(|chunk| match chunk {
            EncodedChunk::Own(OwnChunk { pages, summary }) => {
                row_group.append_column(&pages, summary)
            }
            EncodedChunk::ByCrate(chunk) => chunk.append_to_row_group(&mut row_group),
        })?;
        row_group.close().map(drop)
    }
}

impl FormatWriter for ParquetFile {
    fn write(&mut self, batch: UnbuiltBatch) -> io::Result<()> {
        let writers = self.factory.create_column_writers(self.row_groups).map_err(io_error)?;
        self.row_groups += 1;
        let columns = self.file.schema_descr().columns().iter().cloned().zip(writers).collect();
        let (cells, compression) = (batch.cells(), self.compression);
        let work = move || encode(&batch.build(), columns, compression).map_err(io_error);
        let earlier = self.encoders.submit(cells, work)?;
        earlier.map_or(Ok(()), |chunks| self.append(chunks).map_err(io_error))
    }

    fn finish(mut self: Box<Self>) -> io::Result<OutputStream> {
        while let Some(chunks) = self.encoders.earliest()? {
            self.append(chunks).map_err(io_error)?;
        }
        // `into_inner` would turn a failure of its last flush into mere text.
        self.file.finish().map_err(io_error)?;
        Ok(std::mem::replace(self.file.inner_mut(), OutputStream::Closed))
    }
}

/// No column is nested, so each has one writer.
fn encode(
    batch: &RecordBatch,
    columns: Vec<(ColumnDescPtr, ArrowColumnWriter)>,
    compression: Compression,
) -> Result<Vec<EncodedChunk>, ParquetError> {
    let arrays = batch.schema_ref().fields().iter().zip(batch.columns());
    let chunks = arrays.zip(columns).map(|((field, array), (column, mut writer))| {
        if let Some(encoded) = columns::encode(array) {
            return OwnChunk::new(column, encoded, compression).map(EncodedChunk::Own);
        }
        compute_leaves(field, array)?.iter().try_for_each(|leaf| writer.write(leaf))?;
        writer.close().map(EncodedChunk::ByCrate)
    });
    chunks.collect()
}

/// Recovers the system's own error, so that a closed pipe is still known for one.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |io| *io),
        other => other.into(),
    }
}
