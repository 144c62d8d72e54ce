//! The engines.

pub(crate) mod opencl;
