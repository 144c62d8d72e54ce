//! Least-squares fits, by Levenberg and Marquardt's method.
//!
//! Groups of rows are gathered in a `batch`. For each, the `solver` proposes values of the
//! parameters, and needs nothing of the rows but their `sums` at those values. `kernels/fit.cl`
//! takes the same steps in the same order, so a device gives the same bits.

mod batch;
mod solver;
mod sums;
#[cfg(test)]
mod tests;

use strum::{EnumIter, FromRepr};

pub(crate) use self::batch::{FitBatch, GroupFit, load_group};
pub(crate) use self::solver::{SOLVER_CONSTANTS, Solver};
pub(crate) use self::sums::{Summer, add_chunks, chunk_rows, chunks, sum_count};
use crate::expr::Model;

pub(crate) const MOST_PARAMETERS: usize = 64;

/// A group whose sums take this many nanoseconds is worth sharing out in chunks.
const LARGE_GROUP_COST: f64 = 500_000.0;
/// Roughly the nanoseconds that one row adds to one sum.
const SUM_COST: f64 = 0.04;

/// What is fitted to every group.
pub(crate) struct FitProblem {
    pub model: Model,
    /// The lowest and the highest value of each parameter.
    pub bounds: Vec<[f64; 2]>,
    pub max_iterations: u32,
}

impl FitProblem {
    pub fn parameters(&self) -> usize {
        self.model.parameters
    }

    /// Roughly the nanoseconds that one core takes for the sums of so many rows.
    pub fn cost(&self, rows: usize) -> f64 {
        rows as f64 * (self.model.cost + SUM_COST * sum_count(self.parameters()) as f64)
    }

    /// This decides only who takes the sums, and changes no result.
    pub fn is_large(&self, rows: usize) -> bool {
        self.cost(rows) > LARGE_GROUP_COST
    }

    /// The memory that a group needs: its rows and a device's copy, and the sums of its chunks.
    pub fn bytes_needed(&self, rows: u64) -> u64 {
        let sums = chunks(rows as usize).len() * sum_count(self.parameters());
        (2 * rows * self.model.width() as u64 + sums as u64) * size_of::<f64>() as u64
    }
}

/// How a fit ended. States store these by number, and so does the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, FromRepr)]
pub(crate) enum Ending {
    Converged = 1,
    OutOfIterations,
    /// No step lowers the sum of squares, though the slopes say that one should.
    Stalled,
    /// The rows do not determine every parameter.
    Singular,
    /// The start, or the model there, is not finite.
    NotFinite,
    TooFewRows,
}

/// The result of one fit, as a row of numbers. The solver's part of it, the *solution*, is the
/// ending, the iterations, the sum of squares, the values, and then their standard errors. Before
/// that come the number of rows, and their sum of squares about their mean.
#[derive(Clone, Copy)]
pub(crate) struct FitRecord<'a>(pub &'a [f64]);

impl<'a> FitRecord<'a> {
    /// Where the solution starts in a record, and where the values start in a solution.
    const SOLUTION: usize = 2;
    pub const VALUES: usize = 3;

    pub fn len(parameters: usize) -> usize {
        Self::SOLUTION + Self::solution_len(parameters)
    }

    pub fn solution_len(parameters: usize) -> usize {
        Self::VALUES + 2 * parameters
    }

    pub fn count(self) -> u64 {
        self.0[0] as u64
    }

    /// `None` only in a damaged state.
    pub fn ending(self) -> Option<Ending> {
        Ending::from_repr(self.0[Self::SOLUTION] as usize)
    }

    pub fn iterations(self) -> u64 {
        self.0[Self::SOLUTION + 1] as u64
    }

    pub fn rss(self) -> f64 {
        self.0[Self::SOLUTION + 2]
    }

    /// Values that do not vary have none.
    pub fn r2(self) -> f64 {
        if self.0[1] > 0.0 { 1.0 - self.rss() / self.0[1] } else { f64::NAN }
    }

    pub fn values_and_errors(self) -> (&'a [f64], &'a [f64]) {
        let both = &self.0[Self::SOLUTION + Self::VALUES..];
        both.split_at(both.len() / 2)
    }
}
