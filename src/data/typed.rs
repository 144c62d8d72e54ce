//! The typed columns of a result, and their Arrow form.
//!
//! A result is built once, as Arrow record batches, whatever it is then written as. This is the
//! one place that knows which Arrow type each kind of value has.

use std::sync::Arc;

use arrow_array::builder::{
    Float32Builder, Float64Builder, Int64Builder, StringBuilder, StringViewBuilder,
    TimestampNanosecondBuilder,
};
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int64Type, TimestampNanosecondType};
use arrow_array::{
    Array, ArrayRef, Float32Array, Float64Array, Int64Array, StringArray, StringViewArray,
    TimestampNanosecondArray,
};
use arrow_schema::{DataType, TimeUnit};

use super::{Precision, ScalarType, Time, TimeKind};

/// What all the values of one column are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ValueType {
    Text,
    Count,
    Number(Precision),
    /// A float that text formats write without `.0` if it is whole.
    NumericKey,
    Time(TimeKind),
}

impl ValueType {
    pub const FLOAT: Self = Self::Number(Precision::F64);

    pub fn scalar_type(self) -> ScalarType {
        match self {
            Self::Text => ScalarType::Text,
            Self::Count => ScalarType::Count,
            Self::Number(_) | Self::NumericKey => ScalarType::Number,
            Self::Time(kind) => ScalarType::Time(kind),
        }
    }

    pub fn arrow(self) -> DataType {
        match self {
            Self::Text => DataType::Utf8,
            Self::Count => DataType::Int64,
            Self::Number(Precision::F64) | Self::NumericKey => DataType::Float64,
            Self::Time(kind) => {
                let zone = (kind == TimeKind::Instant).then(|| "UTC".into());
                DataType::Timestamp(TimeUnit::Nanosecond, zone)
            }
            Self::Number(Precision::F32) => DataType::Float32,
        }
    }
}

/// One cell of a result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value<'a> {
    Text(&'a str),
    Count(u64),
    /// NaN stands for `Missing`.
    Number(f64),
    Time(Time, TimeKind),
    Missing,
}

impl<'a> Value<'a> {
    pub fn text(self) -> Option<&'a str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn count(self) -> Option<u64> {
        if let Self::Count(count) = self { Some(count) } else { None }
    }

    pub fn number(self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    pub fn time(self) -> Option<Time> {
        if let Self::Time(time, _) = self { Some(time) } else { None }
    }
}

/// Gathers the values of one column into an Arrow array. A missing value becomes a null.
pub(crate) enum ColumnBuilder {
    Text(StringBuilder),
    Label(LabelBuilder),
    Count(Int64Builder),
    F64(Float64Builder),
    F32(Float32Builder),
    Time(TimestampNanosecondBuilder),
}

impl ColumnBuilder {
    pub fn with_room(value_type: ValueType, rows: usize) -> Self {
        match value_type {
            ValueType::Text => Self::Text(StringBuilder::with_capacity(rows, 0)),
            ValueType::Count => Self::Count(Int64Builder::with_capacity(rows)),
            ValueType::Number(Precision::F64) | ValueType::NumericKey => {
                Self::F64(Float64Builder::with_capacity(rows))
            }
            ValueType::Time(_) => Self::Time(
                TimestampNanosecondBuilder::with_capacity(rows).with_data_type(value_type.arrow()),
            ),
            ValueType::Number(Precision::F32) => Self::F32(Float32Builder::with_capacity(rows)),
        }
    }

    pub fn push(&mut self, value: Value) {
        match (self, value) {
            (Self::Text(texts), Value::Text(text)) => texts.append_value(text),
            (Self::Label(labels), Value::Text(text)) => labels.push(text, 1),
            (Self::Count(counts), Value::Count(count)) => counts.append_value(count as i64),
            (Self::Time(times), time) => times.append_option(time.time().map(Time::nanos)),
            (Self::F64(numbers), Value::Number(number)) if !number.is_nan() => {
                numbers.append_value(number)
            }
            (numbers, Value::Number(number)) => numbers.push_numbers(&[number]),
            (Self::Text(texts), Value::Missing) => texts.append_null(),
            (Self::Count(counts), Value::Missing) => counts.append_null(),
            (numbers, Value::Missing) => numbers.push_numbers(&[f64::NAN]),
            _ => unreachable!("a column is given only values of its type"),
        }
    }

    /// Adds one text to a column of texts, so many times.
    pub fn push_repeated(&mut self, text: &str, rows: usize) {
        match self {
            Self::Label(labels) => labels.push(text, rows),
            texts => (0..rows).for_each(|_| texts.push(Value::Text(text))),
        }
    }

    /// Adds to a column of times, from cells as a block holds them.
    pub fn push_times(&mut self, cells: &[f64]) {
        let Self::Time(column) = self else { unreachable!("this is a column of times") };
        let times = cells.iter().map(|&cell| Time::unpack(cell).map(Time::nanos));
        if cells.iter().fold(true, |present, cell| present & cell.is_finite()) {
            column.append_slice(&times.map(Option::unwrap_or_default).collect::<Vec<_>>());
        } else {
            column.extend(times);
        }
    }

    /// Adds to a column of numbers.
    pub fn push_numbers(&mut self, numbers: &[f64]) {
        let present = numbers.iter().map(|&number| (!number.is_nan()).then_some(number));
        // Folding vectorises, where a search that stops early would not.
        let has_missing = numbers.iter().fold(false, |missing, number| missing | number.is_nan());
        match self {
            Self::F64(column) if !has_missing => column.append_slice(numbers),
            Self::F64(column) => column.extend(present),
            Self::F32(column) => column.extend(present.map(|number| Some(number? as f32))),
            Self::Text(_) | Self::Label(_) | Self::Count(_) | Self::Time(_) => {
                unreachable!("this is a column of numbers")
            }
        }
    }

    /// Takes the values so far, and starts again.
    pub fn finish(&mut self) -> ArrayRef {
        match self {
            Self::Text(column) => Arc::new(column.finish()),
            Self::Label(column) => Arc::new(column.finish()),
            Self::Count(column) => Arc::new(column.finish()),
            Self::F64(column) => Arc::new(column.finish()),
            Self::F32(column) => Arc::new(column.finish()),
            Self::Time(column) => Arc::new(column.finish()),
        }
    }
}

/// Gathers texts that come in long runs, as Arrow's string views. A run's text is stored once.
pub(crate) struct LabelBuilder {
    views: StringViewBuilder,
    /// The text of the run that has not ended, and its length so far.
    text: String,
    rows: usize,
}

impl LabelBuilder {
    pub fn with_room(rows: usize) -> Self {
        Self { views: StringViewBuilder::with_capacity(rows), text: String::new(), rows: 0 }
    }

    fn push(&mut self, text: &str, rows: usize) {
        if text != self.text {
            self.end_run();
            text.clone_into(&mut self.text);
        }
        self.rows += rows;
    }

    fn end_run(&mut self) {
        let rows = std::mem::take(&mut self.rows);
        self.views.try_append_value_n(&self.text, rows).expect("a label is shorter than 4 GiB");
    }

    fn finish(&mut self) -> StringViewArray {
        self.end_run();
        self.views.finish()
    }
}

/// Reads the values of an array that a `ColumnBuilder` made.
#[derive(Clone, Copy)]
pub(crate) enum ColumnView<'a> {
    Text(&'a StringArray),
    Label(&'a StringViewArray),
    Count(&'a Int64Array),
    F64(&'a Float64Array),
    F32(&'a Float32Array),
    Time(&'a TimestampNanosecondArray, TimeKind),
}

impl<'a> ColumnView<'a> {
    pub fn new(array: &'a dyn Array) -> Self {
        match array.data_type() {
            DataType::Utf8 => Self::Text(array.as_string()),
            DataType::Utf8View => Self::Label(array.as_string_view()),
            DataType::Int64 => Self::Count(array.as_primitive::<Int64Type>()),
            DataType::Float32 => Self::F32(array.as_primitive::<Float32Type>()),
            DataType::Timestamp(_, zone) => {
                let kind = if zone.is_some() { TimeKind::Instant } else { TimeKind::Local };
                Self::Time(array.as_primitive::<TimestampNanosecondType>(), kind)
            }
            _ => Self::F64(array.as_primitive::<Float64Type>()),
        }
    }

    pub fn value(self, row: usize) -> Value<'a> {
        match self {
            Self::Text(array) if array.is_valid(row) => Value::Text(array.value(row)),
            Self::Label(array) => Value::Text(array.value(row)),
            Self::Count(array) if array.is_valid(row) => Value::Count(array.value(row) as u64),
            Self::F64(array) if array.is_valid(row) => Value::Number(array.value(row)),
            Self::F32(array) if array.is_valid(row) => Value::Number(array.value(row).into()),
            Self::Time(array, kind) if array.is_valid(row) => Time::from_nanos(array.value(row))
                .map_or(Value::Missing, |time| Value::Time(time, kind)),
            _ => Value::Missing,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_keeps_its_values_and_makes_nan_missing() {
        let single = ValueType::Number(Precision::F32);
        for (value_type, value) in [
            (ValueType::Text, Value::Text("µ")),
            (ValueType::Count, Value::Count(1 << 60)),
            (ValueType::FLOAT, Value::Number(0.1)),
            (single, Value::Number(0.5)),
            (ValueType::Time(TimeKind::Local), Value::Time(Time::EPOCH, TimeKind::Local)),
            (ValueType::Time(TimeKind::Instant), Value::Time(Time::EPOCH, TimeKind::Instant)),
        ] {
            let missing =
                if value == Value::Number(0.1) { Value::Number(f64::NAN) } else { Value::Missing };
            let mut builder = ColumnBuilder::with_room(value_type, 0);
            builder.push(value);
            builder.push(missing);
            let array = builder.finish();
            assert_eq!((array.data_type(), array.null_count()), (&value_type.arrow(), 1));
            let view = ColumnView::new(&array);
            assert_eq!((view.value(0), view.value(1)), (value, Value::Missing));
        }
    }
}
