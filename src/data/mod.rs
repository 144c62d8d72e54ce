//! The data model that all layers share.

mod columns;

pub(crate) use self::columns::{Columns, Precision};
