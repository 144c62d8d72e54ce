//! The sums that the solver needs of a group's rows.
//!
//! A row has a slope for each parameter, and then its residual. There is a sum for the product of
//! each pair of those, packed as a lower triangle. So the last row of the triangle is the gradient,
//! and ends in the sum of squares.
//!
//! Their order depends on the number of rows alone. The rows are cut into chunks. Within a chunk,
//! row i goes to lane i mod 8 by a fused multiply-add, and the lanes are added as a tree. The chunks
//! are then added in order.

use std::ops::Range;

use crate::data::Columns;
use crate::expr::{Evaluator, GroupRows, Model};
use crate::isa::Isa;
use crate::reduce::LANES;

const LEAST_CHUNK_ROWS: usize = 1024;
/// So many chunks keep a large device busy, and their sums still take little memory.
const MOST_CHUNKS: usize = 1024;
/// The values of this many rows stay in the fastest cache. It is a multiple of `LANES`.
const TILE_ROWS: usize = 256;
/// Sums are taken in squares of this side, which load 6 vectors for 9 multiplications.
const SIDE: usize = 3;

type Lanes = [f64; LANES];
type Square = [[Lanes; SIDE]; SIDE];

/// The place of row `i` and column `j` in a packed lower triangle.
pub(super) fn place(i: usize, j: usize) -> usize {
    i * (i + 1) / 2 + j
}

pub(crate) fn sum_count(parameters: usize) -> usize {
    place(parameters + 1, 0)
}

pub(crate) fn chunk_rows(rows: usize) -> usize {
    rows.div_ceil(MOST_CHUNKS).next_multiple_of(LANES).max(LEAST_CHUNK_ROWS)
}

pub(crate) fn chunks(rows: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    let length = chunk_rows(rows);
    (0..rows).step_by(length).map(move |start| start..rows.min(start + length))
}

/// Adds up the sums of all chunks, which lie one after another.
pub(crate) fn add_chunks(of_chunks: &[f64], sums: &mut [f64]) {
    sums.fill(0.0);
    for chunk in of_chunks.chunks(sums.len()) {
        sums.iter_mut().zip(chunk).for_each(|(sum, more)| *sum += more);
    }
}

/// One thread's buffers for taking sums.
pub(crate) struct Summer {
    pub isa: Isa,
    pub(super) evaluator: Evaluator,
    terms: Vec<f64>,
    /// A packed lower triangle of squares.
    squares: Vec<Square>,
    mended: Columns,
}

impl Summer {
    pub fn new(isa: Isa) -> Self {
        let (terms, squares, mended) = Default::default();
        Self { isa, evaluator: Evaluator::new(isa), terms, squares, mended }
    }

    /// Sets `sums` to those of a whole group.
    pub fn group(&mut self, model: &Model, values: &[f64], group: GroupRows, sums: &mut [f64]) {
        sums.fill(0.0);
        chunks(group.rows).for_each(|rows| self.add_chunk(model, values, group, rows, sums));
    }

    /// Adds one chunk to `sums`, with the parameters at `values`.
    ///
    /// A slope with no value counts as zero. It is nearly always zero times infinity where the
    /// model is flat, as `(x / c) ^ 0.5` is at x = 0. That is rare, so it is looked for afterwards.
    pub fn add_chunk(
        &mut self,
        model: &Model,
        values: &[f64],
        group: GroupRows,
        rows: Range<usize>,
        sums: &mut [f64],
    ) {
        self.terms.clear();
        self.terms.extend_from_slice(self.evaluator.shared_terms(model, values));
        self.fill_lanes(model, group, rows.clone(), false);
        if (0..model.parameters).any(|i| self.total(i, i).is_nan()) {
            self.fill_lanes(model, group, rows, true);
        }
        for i in 0..=model.parameters {
            (0..=i).for_each(|j| sums[place(i, j)] += self.total(i, j));
        }
    }

    fn total(&self, i: usize, j: usize) -> f64 {
        let [a, b, c, d, e, f, g, h] = self.squares[place(i / SIDE, j / SIDE)][i % SIDE][j % SIDE];
        ((a + e) + (c + g)) + ((b + f) + (d + h))
    }

    fn fill_lanes(&mut self, model: &Model, group: GroupRows, rows: Range<usize>, mends: bool) {
        let Self { isa, evaluator, terms, squares, mended } = self;
        let sides = (model.parameters + 1).div_ceil(SIDE);
        squares.clear();
        squares.resize(place(sides, 0), Square::default());
        for start in rows.clone().step_by(TILE_ROWS) {
            let tile = start..rows.end.min(start + TILE_ROWS);
            let mut tile = evaluator.residuals(model, terms, group, tile);
            if mends {
                mended.copy_from(tile.width(), tile.values());
                let slopes = &mut mended.values_mut()[..model.parameters * tile.rows()];
                slopes.iter_mut().filter(|slope| slope.is_nan()).for_each(|slope| *slope = 0.0);
                tile = mended;
            }
            isa.vectorised(
                #[inline(always)]
                || add_tile(tile, sides, squares),
            );
        }
    }
}

#[inline(always)]
fn add_tile(tile: &Columns, sides: usize, squares: &mut [Square]) {
    // Squares that reach past the last column repeat it, into sums that nothing reads.
    let side = |index: usize| {
        let column = |offset: usize| tile.column((index * SIDE + offset).min(tile.width() - 1));
        [column(0), column(1), column(2)]
    };
    for i in 0..sides {
        for j in 0..=i {
            add_square(side(i), side(j), &mut squares[place(i, j)]);
        }
    }
}

#[inline(always)]
fn add_square(left: [&[f64]; SIDE], right: [&[f64]; SIDE], square: &mut Square) {
    let rows = left[0].len();
    let whole = rows / LANES;
    let [a, b, c] = left;
    let [d, e, f] = right;
    let (a, b, c) = (vectors(a, whole), vectors(b, whole), vectors(c, whole));
    let (d, e, f) = (vectors(d, whole), vectors(e, whole), vectors(f, whole));
    let [mut first, mut second, mut third] = *square;
    for k in 0..whole {
        let right = [d[k], e[k], f[k]];
        first = add_products(first, a[k], right);
        second = add_products(second, b[k], right);
        third = add_products(third, c[k], right);
    }
    *square = [first, second, third];
    for (lane, row) in (whole * LANES..rows).enumerate() {
        for (sums, left) in square.iter_mut().zip(left) {
            for (sum, right) in sums.iter_mut().zip(right) {
                sum[lane] = left[row].mul_add(right[row], sum[lane]);
            }
        }
    }
}

#[inline(always)]
fn vectors(column: &[f64], count: usize) -> &[Lanes] {
    &column.as_chunks().0[..count]
}

#[inline(always)]
fn add_products(mut sums: [Lanes; SIDE], left: Lanes, right: [Lanes; SIDE]) -> [Lanes; SIDE] {
    for (sum, right) in sums.iter_mut().zip(right) {
        for lane in 0..LANES {
            sum[lane] = left[lane].mul_add(right[lane], sum[lane]);
        }
    }
    sums
}
