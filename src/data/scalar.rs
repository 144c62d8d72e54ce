//! Single values that are owned: a group's keys, and a file's fields and settings.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Precision, Time, TimeKind, Value, ValueType};

/// What an expression, and so a column of a block, can hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum ScalarType {
    #[default]
    Number,
    Time(TimeKind),
    Text,
    /// The number of a row or a segment. No expression has this type.
    Count,
}

impl ScalarType {
    pub fn value_type(self, precision: Precision) -> ValueType {
        match self {
            Self::Number => ValueType::Number(precision),
            Self::Time(kind) => ValueType::Time(kind),
            Self::Text => ValueType::Text,
            Self::Count => ValueType::Count,
        }
    }

    /// The type of a result's column that holds keys.
    pub fn key_type(self) -> ValueType {
        if self == Self::Number { ValueType::NumericKey } else { self.value_type(Precision::F64) }
    }

    /// What a message calls several such values.
    pub fn plural(self) -> &'static str {
        match self {
            Self::Number | Self::Count => "numbers",
            Self::Time(TimeKind::Local) => "times",
            Self::Time(TimeKind::Instant) => "times with an offset",
            Self::Text => "text",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Scalar {
    Text(String),
    Count(u64),
    Number(f64),
    Time(Time, TimeKind),
    Missing,
}

impl Scalar {
    pub fn value(&self) -> Value<'_> {
        match *self {
            Self::Text(ref text) => Value::Text(text),
            Self::Count(count) => Value::Count(count),
            Self::Number(number) => Value::Number(number),
            Self::Time(time, kind) => Value::Time(time, kind),
            Self::Missing => Value::Missing,
        }
    }
}

impl From<Value<'_>> for Scalar {
    fn from(value: Value) -> Self {
        match value {
            Value::Text(text) => Self::Text(text.to_owned()),
            Value::Count(count) => Self::Count(count),
            Value::Number(number) => Self::Number(number),
            Value::Time(time, kind) => Self::Time(time, kind),
            Value::Missing => Self::Missing,
        }
    }
}

/// A value as a title or a label shows it.
impl fmt::Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Text(text) => out.write_str(text),
            Self::Count(count) => count.fmt(out),
            Self::Number(number) => {
                out.write_str(zmij::Buffer::new().format(number).trim_end_matches(".0"))
            }
            Self::Time(time, kind) => time.shown(kind).fmt(out),
            Self::Missing => out.write_str("-"),
        }
    }
}
