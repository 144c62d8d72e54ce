//! The data model that all layers share.
//!
//! `fields` is what a file says of itself: its fields, and the settings above its table. `columns`
//! holds the numbers of a block of its rows. A `key` names a group, and `typed` has the columns of
//! a result.

mod columns;
mod fields;
mod key;
mod typed;

pub(crate) use self::columns::Columns;
pub use self::columns::Precision;
pub(crate) use self::fields::{Field, FieldKind, Setting};
pub(crate) use self::key::Key;
pub(crate) use self::typed::{ColumnBuilder, ColumnView, Value, ValueType};
