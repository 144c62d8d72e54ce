//! Roots of unity, for twiddles, windows and chirps.

use std::f64::consts::TAU;

use super::steps::{Complex, turn};
use crate::data::Precision;
use crate::math::{Op, apply_one};

/// A root is the product of two from short tables, which is far cheaper than a sine and a cosine.
/// The tables come from our own functions, so the bits are the same on every system.
pub(crate) struct UnitRoots {
    coarse: Vec<Complex<f64>>,
    fine: Vec<Complex<f64>>,
    fine_bits: u32,
}

impl UnitRoots {
    pub fn new(order: usize) -> Self {
        let root = |index: usize| {
            let angle = -TAU * index as f64 / order as f64;
            [Op::Cos, Op::Sin].map(|op| apply_one(op, &[angle], Precision::F64))
        };
        let fine_bits = order.max(1).ilog2().div_ceil(2);
        let coarse = (0..order).step_by(1 << fine_bits).map(root).collect();
        Self { coarse, fine: (0..1 << fine_bits).map(root).collect(), fine_bits }
    }

    /// `exp(-2 pi i index / order)`, for an index below the order.
    #[inline(always)]
    pub fn at(&self, index: usize) -> Complex<f64> {
        turn(self.coarse[index >> self.fine_bits], self.fine[index & (self.fine.len() - 1)])
    }
}
