//! Parquet: a row group for each batch, uncompressed.

use std::io;
use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType, FloatType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

use super::batch::{BatchFile, Column};
use super::sink::Sink;

/// How many copies of a repeated text are handed over at a time.
const RUN_STEP: usize = 1024;

pub(super) struct ParquetFile(SerializedFileWriter<Sink>);

impl ParquetFile {
    pub fn new<'a>(
        sink: Sink,
        columns: impl Iterator<Item = (&'a str, &'a Column)>,
    ) -> io::Result<Self> {
        // Measurements seldom repeat, so only text is worth a dictionary.
        let mut properties = WriterProperties::builder()
            .set_created_by("floatmill".into())
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        let mut fields = Vec::new();
        for (name, column) in columns {
            if let Column::Text(_) = column {
                properties = properties.set_column_dictionary_enabled(name.into(), true);
            }
            fields.push(Arc::new(field(name, column)?));
        }
        let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
        let writer = SerializedFileWriter::new(sink, schema.into(), properties.build().into());
        writer.map(Self).map_err(io_error)
    }

    fn write_group(&mut self, columns: &[Column]) -> Result<()> {
        let mut group = self.0.next_row_group()?;
        for column in columns {
            let mut writer = group.next_column()?.expect("the schema was made from these columns");
            match column {
                Column::Text(runs) => write_runs(&mut writer, runs)?,
                Column::Count(counts) => write::<Int64Type>(&mut writer, counts.iter().copied())?,
                Column::F64(values) => {
                    let values = values.iter().map(|&value| (!value.is_nan()).then_some(value));
                    write::<DoubleType>(&mut writer, values)?;
                }
                Column::F32(values) => {
                    let values = values.iter().map(|&value| (!value.is_nan()).then_some(value));
                    write::<FloatType>(&mut writer, values)?;
                }
            }
            writer.close()?;
        }
        group.close().map(drop)
    }
}

impl BatchFile for ParquetFile {
    fn write(&mut self, columns: &[Column]) -> io::Result<()> {
        self.write_group(columns).map_err(io_error)
    }

    fn finish(mut self: Box<Self>) -> io::Result<Sink> {
        // `into_inner` would turn a failure of its last flush into mere text.
        self.0.finish().map_err(io_error)?;
        Ok(std::mem::replace(self.0.inner_mut(), Sink::Closed))
    }
}

fn field(name: &str, column: &Column) -> Result<Type> {
    let (physical, logical) = match column {
        Column::Text(_) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        Column::Count(_) => (Physical::INT64, None),
        Column::F64(_) => (Physical::DOUBLE, None),
        Column::F32(_) => (Physical::FLOAT, None),
    };
    Type::primitive_type_builder(name, physical)
        .with_logical_type(logical)
        .with_repetition(Repetition::OPTIONAL)
        .build()
}

fn write<T: DataType>(
    writer: &mut SerializedColumnWriter,
    cells: impl ExactSizeIterator<Item = Option<T::T>> + Clone,
) -> Result<()> {
    let defined: Vec<i16> = cells.clone().map(|cell| cell.is_some().into()).collect();
    let mut values = Vec::with_capacity(cells.len());
    values.extend(cells.flatten());
    writer.typed::<T>().write_batch(&values, Some(&defined), None).map(drop)
}

fn write_runs(writer: &mut SerializedColumnWriter, runs: &[(Option<String>, usize)]) -> Result<()> {
    for (text, rows) in runs {
        let step = RUN_STEP.min(*rows);
        let defined = vec![i16::from(text.is_some()); step];
        let values = text.as_deref().map_or(Vec::new(), |text| vec![ByteArray::from(text); step]);
        for done in (0..*rows).step_by(step) {
            let take = step.min(rows - done);
            let values = &values[..take.min(values.len())];
            writer.typed::<ByteArrayType>().write_batch(values, Some(&defined[..take]), None)?;
        }
    }
    Ok(())
}

/// Recovers the system's own error, so that a closed pipe is still known for one.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |io| *io),
        other => other.into(),
    }
}
