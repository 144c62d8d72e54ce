//! Parquet: a row group for each batch, uncompressed.

use std::io;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::stream::OutputStream;
use super::table_file::FormatWriter;

pub(super) struct ParquetFile(ArrowWriter<OutputStream>);

impl ParquetFile {
    pub fn new(stream: OutputStream, schema: SchemaRef) -> io::Result<Self> {
        let mut properties = WriterProperties::builder()
            .set_created_by("floatmill".into())
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        // Measurements seldom repeat, so only text is worth a dictionary.
        for field in schema.fields().iter().filter(|field| *field.data_type() == DataType::Utf8) {
            properties =
                properties.set_column_dictionary_enabled(field.name().as_str().into(), true);
        }
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_schema_root("schema".into())
            .with_skip_arrow_metadata(true);
        ArrowWriter::try_new_with_options(stream, schema, options).map(Self).map_err(io_error)
    }
}

impl FormatWriter for ParquetFile {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        self.0.write(batch).and_then(|()| self.0.flush()).map_err(io_error)
    }

    fn finish(mut self: Box<Self>) -> io::Result<OutputStream> {
        // `into_inner` would turn a failure of its last flush into mere text.
        self.0.finish().map_err(io_error)?;
        Ok(std::mem::replace(self.0.inner_mut(), OutputStream::Closed))
    }
}

/// Recovers the system's own error, so that a closed pipe is still known for one.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |io| *io),
        other => other.into(),
    }
}
