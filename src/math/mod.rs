//! Elementwise operations, each defined once for both engines.
//!
//! `definition` gives every operation a formula over the traits of `lanes`. `cpu` runs a formula
//! on `f64` in vectorised loops, and `opencl` runs it on symbols that write OpenCL C. The two take
//! the same correctly rounded steps, so their results have the same bits, except for NaNs.
//!
//! `fourier` defines a transform in the same way.
//!
//! Functions are within 2 ulp. Special values follow C99, except that NaN, which means missing,
//! also survives `pow` and `hypot`.

mod basic;
mod constants;
mod cpu;
mod definition;
mod exponential;
pub(crate) mod fourier;
mod lanes;
mod op;
mod opencl;
mod pair;
#[cfg(test)]
mod tests;
mod trig;

pub(crate) use cpu::{Operand, apply, apply_one};
pub(crate) use op::Op;
pub(crate) use opencl::{opencl_fourier_steps, opencl_functions, opencl_literal};
#[cfg(test)]
pub(crate) use tests::awkward_values;

use crate::data::Precision;

/// How exactly a job's operations are computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Arithmetic {
    pub precision: Precision,
    /// Lets a device use its own, less accurate functions. Changes nothing on the CPU.
    pub fast_math: bool,
}
