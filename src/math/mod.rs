//! Elementwise operations, each defined once for both engines.

mod op;

pub(crate) use op::Op;
