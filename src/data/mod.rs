//! The data model that all layers share.
//!
//! `fields` is what a file says of itself: its fields, and the settings above its table. `columns`
//! holds a block of its rows as floats, and `time` and `texts` say how other values are packed into
//! those. `scalar` has single values, and `typed` the columns of a result. `decimal` has steps
//! and durations.

mod columns;
mod decimal;
mod fields;
mod scalar;
mod texts;
mod time;
mod typed;

pub(crate) use self::columns::Columns;
pub use self::columns::Precision;
pub(crate) use self::decimal::{Decimal, number_or_duration};
pub(crate) use self::fields::{Field, FieldKind, Setting};
pub(crate) use self::scalar::{Scalar, ScalarType};
pub(crate) use self::texts::TextPool;
pub(crate) use self::time::{NANOS_A_SECOND, Time, TimeKind};
pub(crate) use self::typed::{ColumnBuilder, ColumnView, LabelBuilder, Value, ValueType};
