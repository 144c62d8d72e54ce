//! The data model that all layers share.

mod columns;
mod fields;

pub(crate) use self::columns::{Columns, Precision};
pub(crate) use self::fields::{Field, FieldKind, Setting};
