//! A result table that Python owns: the record batches, as the job's sink got them.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator, StringArray, new_null_array};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};
use numpy::datetime::{Datetime, units::Nanoseconds};
use numpy::{Element, IntoPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyString};

use super::ending::worded;
use crate::api::destination;
use crate::cli::devices::{COLUMNS, write_rows};
use crate::data::{ColumnView, Precision, TimeKind, Value, ValueType};
use crate::output::{AtomicFile, Heading, TableBuilder, TableEncoding, TableFile, TableSink};
use crate::problem::{Failure, Result, message};
use crate::spec::{FilePath, OutputOptions, parse};

/// NumPy's "not a time".
const NOT_A_TIME: i64 = i64::MIN;

#[derive(Default)]
#[pyclass(frozen, name = "Table", module = "floatmill._native")]
pub(super) struct NativeTable {
    headings: Vec<Heading>,
    batches: Vec<RecordBatch>,
    /// Whether the job is to give it the names of files as string views.
    pub wants_label_views: bool,
}

impl TableSink for &mut NativeTable {
    fn streams(&self) -> bool {
        false
    }

    fn wants_label_views(&self) -> bool {
        self.wants_label_views
    }

    fn takes_new_types(&self) -> bool {
        true
    }

    fn write(&mut self, headings: &[Heading], batch: RecordBatch) -> Result<()> {
        if self.headings != headings {
            self.headings = headings.to_vec();
            self.batches.iter_mut().for_each(|earlier| *earlier = retyped(earlier, batch.schema()));
        }
        self.batches.push(batch);
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Option<AtomicFile>> {
        Ok(None)
    }
}

/// The batch in a schema that differs only where its columns are all null.
fn retyped(batch: &RecordBatch, schema: SchemaRef) -> RecordBatch {
    let columns = batch.columns().iter().zip(schema.fields()).map(|(column, field)| {
        match column.data_type() == field.data_type() {
            true => column.clone(),
            false => new_null_array(field.data_type(), column.len()),
        }
    });
    let columns = columns.collect();
    RecordBatch::try_new(schema, columns).expect("each column has its field's type")
}

#[pymethods]
impl NativeTable {
    /// The inverse of `encode`.
    #[new]
    fn decode(stream: &[u8], keys: Vec<bool>) -> PyResult<Self> {
        let reader = StreamReader::try_new(stream, None).map_err(arrow_error)?;
        let schema = reader.schema();
        let headings = schema.fields().iter().zip(keys).map(|(field, is_key)| {
            let value_type = match field.data_type() {
                DataType::Utf8 | DataType::Utf8View => ValueType::Text,
                DataType::Int64 => ValueType::Count,
                DataType::Timestamp(_, None) => ValueType::Time(TimeKind::Local),
                DataType::Timestamp(..) => ValueType::Time(TimeKind::Instant),
                DataType::Float32 => ValueType::Number(Precision::F32),
                _ if is_key => ValueType::NumericKey,
                _ => ValueType::FLOAT,
            };
            (field.name().clone(), value_type)
        });
        let batches = reader.collect::<Result<_, _>>().map_err(arrow_error)?;
        Ok(Self { headings: headings.collect(), batches, ..Self::default() })
    }

    /// The table as an Arrow IPC stream, and which columns are numeric keys, which Arrow cannot tell.
    fn encode(&self, py: Python) -> PyResult<(Vec<u8>, Vec<bool>)> {
        let stream = py.detach(|| {
            let mut writer = StreamWriter::try_new(Vec::new(), &self.schema())?;
            self.batches.iter().try_for_each(|batch| writer.write(batch))?;
            writer.into_inner()
        });
        let keys = self.headings.iter().map(|&(_, it)| it == ValueType::NumericKey);
        Ok((stream.map_err(arrow_error)?, keys.collect()))
    }

    fn __len__(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    /// The name of each column, and whether it is a number, text, a local time or an instant.
    fn columns(&self) -> Vec<(&str, &'static str)> {
        let kind = |value_type| match value_type {
            ValueType::Text => "text",
            ValueType::Time(TimeKind::Local) => "time",
            ValueType::Time(TimeKind::Instant) => "instant",
            ValueType::Count | ValueType::Number(_) | ValueType::NumericKey => "number",
        };
        self.headings.iter().map(|(name, value_type)| (&**name, kind(*value_type))).collect()
    }

    /// A capsule of Arrow's C stream interface, which shares the table's buffers. Unless it
    /// `keeps_views`, the names of files are written out, a batch at a time as they are asked for.
    fn arrow_stream<'py>(
        &self,
        py: Python<'py>,
        keeps_views: bool,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let convert = move |batch| if keeps_views { batch } else { without_views(batch) };
        let schema = convert(RecordBatch::new_empty(self.schema())).schema();
        let batches = self.batches.clone().into_iter().map(convert).map(Ok);
        let reader = RecordBatchIterator::new(batches, schema);
        let stream = FFI_ArrowArrayStream::new(Box::new(reader));
        PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
    }

    /// A column as one NumPy array. Counts become floats if any is missing.
    fn column<'py>(&self, py: Python<'py>, index: usize) -> Bound<'py, PyAny> {
        let has_nulls = self.batches.iter().any(|batch| batch.column(index).null_count() > 0);
        let float = |value: Value| value.number().or(value.count().map(|count| count as f64));
        match self.headings[index].1 {
            ValueType::Count if !has_nulls => {
                self.array(py, index, |value| value.count().unwrap_or_default() as i64)
            }
            ValueType::Number(Precision::F32) => {
                self.array(py, index, |value| float(value).map_or(f32::NAN, |it| it as f32))
            }
            ValueType::Count | ValueType::Number(_) | ValueType::NumericKey => {
                self.array(py, index, |value| float(value).unwrap_or(f64::NAN))
            }
            ValueType::Time(_) => self.array(py, index, |value| {
                Datetime::<Nanoseconds>::from(value.time().map_or(NOT_A_TIME, |it| it.nanos()))
            }),
            ValueType::Text => {
                // A run of equal texts, as of a file's name, shares one string.
                let mut last = (None, py.None());
                self.array(py, index, |value| {
                    if value.text() != last.0 {
                        let string = |text| PyString::new(py, text).into_any().unbind();
                        last = (value.text(), value.text().map_or_else(|| py.None(), string));
                    }
                    last.1.clone_ref(py)
                })
            }
        }
    }

    /// Some cells of a column: floats as they are, and all else as the command prints it.
    fn cells(&self, index: usize, start: usize, stop: usize) -> Vec<ShownCell> {
        let shown = |value| match value {
            Value::Number(number) => ShownCell::Number(number),
            other => ShownCell::Text(crate::escape::printable(&other.to_string()).into()),
        };
        self.values(index, start..stop).map(shown).collect()
    }

    /// Writes the table whole or not at all. It returns the kind and the text of any failure.
    fn write(
        &self,
        py: Python,
        path: PathBuf,
        format: Option<&str>,
        compression: Option<&str>,
    ) -> Option<(&'static str, String)> {
        let write = || {
            let format = format.map(parse::format).transpose();
            let format = format.map_err(|cause| Failure::Usage(message!("`format`: {cause}")))?;
            let compression = compression.map(|name| clap::ValueEnum::from_str(name, true));
            let compression = compression.transpose().map_err(|_| {
                Failure::Usage(message!("`compression` is one of none, snappy and zstd"))
            })?;
            let options = OutputOptions { output: Some(FilePath(path)), format, compression };
            let (destination, format) = destination(&options, None)?;
            let encoding =
                TableEncoding { compression: compression.unwrap_or_default(), threads: 0 };
            let file = TableFile::create(&destination, format)?.encoded(encoding);
            let mut file = Box::new(file.labelled(true));
            for batch in self.batches.iter().cloned() {
                let batch = if file.wants_label_views() { batch } else { without_views(batch) };
                file.write(&self.headings, batch)?;
            }
            file.finish()?.map_or(Ok(()), AtomicFile::commit)
        };
        py.detach(write).err().as_ref().map(worded)
    }
}

#[derive(IntoPyObject)]
enum ShownCell {
    Number(f64),
    Text(String),
}

impl NativeTable {
    fn schema(&self) -> SchemaRef {
        self.batches.first().map_or_else(|| Arc::new(Schema::empty()), RecordBatch::schema)
    }

    fn values(&self, index: usize, rows: Range<usize>) -> impl Iterator<Item = Value<'_>> {
        let mut first = 0;
        self.batches.iter().flat_map(move |batch| {
            let within = |row: usize| row.saturating_sub(first).min(batch.num_rows());
            let (rows, column) =
                (within(rows.start)..within(rows.end), ColumnView::new(batch.column(index)));
            first += batch.num_rows();
            rows.map(move |row| column.value(row))
        })
    }

    fn array<'a, 'py, T: Element>(
        &'a self,
        py: Python<'py>,
        index: usize,
        convert: impl FnMut(Value<'a>) -> T,
    ) -> Bound<'py, PyAny> {
        let mut all = Vec::with_capacity(self.__len__());
        self.values(index, 0..usize::MAX).map(convert).for_each(|value| all.push(value));
        all.into_pyarray(py).into_any()
    }
}

/// The batch as the command would have built it, with plain strings.
fn without_views(batch: RecordBatch) -> RecordBatch {
    let Some(views) = batch.columns().first().and_then(|first| first.as_string_view_opt()) else {
        return batch;
    };
    let names = StringArray::from_iter_values(views.iter().map(Option::unwrap_or_default));
    let mut columns = batch.columns().to_vec();
    columns[0] = Arc::new(names);
    let fields = batch.schema_ref().fields().iter().zip(columns);
    let named = fields.map(|(field, column)| (field.name(), column, true));
    RecordBatch::try_from_iter_with_nullable(named).expect("the columns are of one length")
}

fn arrow_error(cause: ArrowError) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

/// The OpenCL devices, in the order of preference.
#[pyfunction]
pub(super) fn devices(py: Python) -> NativeTable {
    let mut table = NativeTable::default();
    let headings = COLUMNS.map(|(name, value_type)| (name.to_owned(), value_type));
    let fill = || TableBuilder::new(&headings, Box::new(&mut table)).and_then(write_rows);
    py.detach(fill).expect("a table in memory takes any rows");
    table
}
