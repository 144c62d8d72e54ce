//! From bytes to columns, with no I/O.

mod dialect;

pub(crate) use dialect::*;
