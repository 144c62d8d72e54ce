//! Parquet: a row group for each batch.

use std::io;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriterOptions,
    compute_leaves,
};
use parquet::basic::{Compression as Codec, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use super::encoders::Encoders;
use super::stream::OutputStream;
use super::table::UnbuiltBatch;
use super::table_file::{FormatWriter, TableEncoding};
use crate::spec::Compression;

/// It holds every reading of a 16-bit instrument, and is soon given up for values that never repeat.
const DICTIONARY_BYTES: usize = 512 << 10;

pub(super) struct ParquetFile {
    file: SerializedFileWriter<OutputStream>,
    factory: ArrowRowGroupWriterFactory,
    row_groups: usize,
    encoders: Encoders<Vec<ArrowColumnChunk>>,
}

impl ParquetFile {
    pub fn new(
        stream: OutputStream,
        schema: SchemaRef,
        encoding: TableEncoding,
    ) -> io::Result<Self> {
        let codec = match encoding.compression {
            Compression::None => Codec::UNCOMPRESSED,
            Compression::Snappy => Codec::SNAPPY,
            Compression::Zstd => Codec::ZSTD(ZstdLevel::default()),
        };
        let properties = WriterProperties::builder()
            .set_created_by("floatmill".into())
            .set_compression(codec)
            .set_dictionary_page_size_limit(DICTIONARY_BYTES)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_schema_root("schema".into())
            .with_skip_arrow_metadata(true);
        let (file, factory) = ArrowWriter::try_new_with_options(stream, schema, options)
            .and_then(ArrowWriter::into_serialized_writer)
            .map_err(io_error)?;
        Ok(Self { file, factory, row_groups: 0, encoders: Encoders::new(encoding.threads) })
    }

    fn append(&mut self, chunks: Vec<ArrowColumnChunk>) -> Result<(), ParquetError> {
        let mut row_group = self.file.next_row_group()?;
        chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut row_group))?;
        row_group.close().map(drop)
    }
}

impl FormatWriter for ParquetFile {
    fn write(&mut self, batch: UnbuiltBatch) -> io::Result<()> {
        let writers = self.factory.create_column_writers(self.row_groups).map_err(io_error)?;
        self.row_groups += 1;
        let earlier = self
            .encoders
            .submit(batch.cells(), || encode(&batch.build(), writers).map_err(io_error))?;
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
    writers: Vec<ArrowColumnWriter>,
) -> Result<Vec<ArrowColumnChunk>, ParquetError> {
    let columns = batch.schema_ref().fields().iter().zip(batch.columns());
    let chunks = columns.zip(writers).map(|((field, array), mut writer)| {
        compute_leaves(field, array)?.iter().try_for_each(|leaf| writer.write(leaf))?;
        writer.close()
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
