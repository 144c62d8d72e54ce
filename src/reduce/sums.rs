//! Sums one column of one block on the CPU.
//!
//! `kernels/reduce.cl` does the same steps in the same order, which is what makes the engines' bits
//! equal: row i goes to lane i mod 8, a missing value adds zero, and the lanes are folded from
//! first to last.

use std::cmp::{max_by, min_by};
use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};

use super::wide::{Wide, two_sum};
use crate::isa::Isa;

pub(crate) const LANES: usize = 8;

/// What a job asks for beyond count, sum and extremes, so that nothing else is computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Needs {
    /// The second moment.
    pub spread: bool,
    /// The third and fourth moments.
    pub shape: bool,
    /// The first and last values.
    pub ends: bool,
    /// The axis values at the extremes.
    pub places: bool,
    /// The integral and the fit against the axis.
    pub curve: bool,
}

impl Needs {
    pub const SPREAD: Self =
        Self { spread: true, shape: false, ends: true, places: false, curve: false };

    #[cfg(test)]
    pub const ALL: Self = Self { spread: true, shape: true, ends: true, places: true, curve: true };

    pub fn axis(self) -> bool {
        self.places || self.curve
    }
}

/// A running sum, and the sum of the rounding errors made in it.
pub(super) type Sum = [f64; 2];

/// The raw sums of one series. Each deviation is `(value - shift) * scale`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Moments {
    pub(super) count: f64,
    pub(super) min: f64,
    pub(super) max: f64,
    pub(super) sum: Sum,
    pub(super) shift: f64,
    /// The scale is a power of two. It is 1 except in single precision, where powers overflow
    /// early.
    pub(super) scale: f64,
    /// The deviations squared, cubed and to the fourth.
    pub(super) powers: [Sum; 3],
}

/// Everything summed over one column of one block, laid out as the device writes it.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Sums {
    pub(super) values: Moments,
    pub(super) first: f64,
    pub(super) last: f64,
    pub(super) axis_at_min: f64,
    pub(super) axis_at_max: f64,
    /// This field and those below cover the rows that have both a value `y` and an axis value `t`.
    pub(super) t: Moments,
    pub(super) y: Moments,
    pub(super) cross: Sum,
    /// Twice the area under the points.
    pub(super) area: Sum,
    pub(super) first_point: [f64; 2],
    pub(super) last_point: [f64; 2],
}

impl Sums {
    /// How many leading numbers hold what `needs` asks for.
    pub fn used_len(needs: Needs) -> usize {
        let bytes = if needs.curve { size_of::<Self>() } else { std::mem::offset_of!(Self, t) };
        bytes / size_of::<f64>()
    }

    /// From its leading numbers, as a device writes them.
    pub fn from_numbers(numbers: &[f64]) -> Self {
        let mut sums = [Self::default()];
        bytemuck::cast_slice_mut(&mut sums)[..numbers.len()].copy_from_slice(numbers);
        sums[0]
    }

    /// Sums a column. `axis` may be empty unless `needs` uses it.
    pub fn of(isa: Isa, needs: Needs, values: &[f64], axis: &[f64]) -> Self {
        let mut sums = Self { values: moments(isa, needs, values), ..Self::default() };
        if needs.ends {
            let mut present = values.iter().copied().filter(|value| !value.is_nan());
            sums.first = present.next().unwrap_or(0.0);
            sums.last = present.next_back().unwrap_or(sums.first);
        }
        if needs.places {
            // The two zeros are equal here, so the first of either is taken, as in NumPy.
            let axis_at = |extreme: f64| {
                let row = values.iter().position(|&value| value == extreme);
                row.map_or(0.0, |row| axis[row])
            };
            sums.axis_at_min = axis_at(sums.values.min);
            sums.axis_at_max = axis_at(sums.values.max);
        }
        if needs.curve {
            sums.add_curve(isa, values, axis);
        }
        sums
    }

    pub(super) fn add_curve(&mut self, isa: Isa, values: &[f64], axis: &[f64]) {
        let masked = |series: &[f64], other: &[f64]| -> Vec<f64> {
            let pairs = series.iter().zip(other);
            pairs.map(|(&value, other)| if other.is_nan() { f64::NAN } else { value }).collect()
        };
        let (ts, ys) = (masked(axis, values), masked(values, axis));
        self.t = moments(isa, Needs::SPREAD, &ts);
        self.y = moments(isa, Needs::SPREAD, &ys);
        let (mut cross, mut area) = (LaneSums::default(), LaneSums::default());
        let points = ts.iter().zip(&ys).enumerate().filter(|(_, (t, _))| !t.is_nan());
        for (seen, (row, (&t, &y))) in points.enumerate() {
            cross.add_to(row % LANES, (t - self.t.shift) * (y - self.y.shift));
            if seen == 0 {
                self.first_point = [t, y];
            } else {
                let [last_t, last_y] = self.last_point;
                area.add_to(row % LANES, (t - last_t) * (y + last_y));
            }
            self.last_point = [t, y];
        }
        self.cross = cross.fold();
        self.area = area.fold();
    }
}

#[inline(always)]
pub(super) fn widen([high, low]: Sum) -> Wide {
    Wide::new(high, low)
}

#[derive(Clone, Copy, Default)]
struct LaneSums {
    high: [f64; LANES],
    low: [f64; LANES],
}

impl LaneSums {
    #[inline(always)]
    fn add_to(&mut self, lane: usize, value: f64) {
        let (sum, error) = two_sum(self.high[lane], value);
        self.high[lane] = sum;
        self.low[lane] += error;
    }

    // If this serial chain is inlined, the compiler no longer vectorises the loops before it.
    #[inline(never)]
    fn fold(&self) -> Sum {
        let (mut high, mut low) = (0.0, 0.0);
        for lane in 0..LANES {
            let (sum, error) = two_sum(high, self.high[lane]);
            high = sum;
            low += error + self.low[lane];
        }
        [high, low]
    }
}

/// Visits the values a row of lanes at a time, and says whether the row may hold NaN. The last
/// row is filled up with NaN.
#[inline(always)]
fn by_lanes(values: &[f64], has_gaps: bool, mut visit: impl FnMut(&[f64; LANES], bool)) {
    let (whole, rest) = values.as_chunks();
    if has_gaps {
        for row in whole {
            visit(row, true);
        }
    } else {
        for row in whole {
            visit(row, false);
        }
    }
    if !rest.is_empty() {
        visit(&filled_up(rest), true);
    }
}

// If these branches are inlined, the compiler no longer vectorises the loop before them.
#[inline(never)]
fn filled_up(rest: &[f64]) -> [f64; LANES] {
    std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(f64::NAN))
}

/// The extremes that each lane has seen. A NaN changes neither.
#[derive(Clone, Copy)]
struct LaneExtremes {
    min: [f64; LANES],
    max: [f64; LANES],
}

#[inline(always)]
fn lesser(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}

#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

impl LaneExtremes {
    const NONE: Self = Self { min: [f64::INFINITY; LANES], max: [f64::NEG_INFINITY; LANES] };

    #[inline(always)]
    fn add(&mut self, row: &[f64; LANES]) {
        self.min = std::array::from_fn(|lane| lesser(self.min[lane], row[lane]));
        self.max = std::array::from_fn(|lane| greater(self.max[lane], row[lane]));
    }

    /// Comparisons cannot tell the zeros apart, so an extreme of zero is looked up again.
    fn fold(&self, isa: Isa, values: &[f64]) -> (f64, f64) {
        let signed = |extreme: f64, zero: f64| {
            let is_zero = |value: &f64| value.to_bits() == zero.to_bits();
            if extreme == 0.0 && count_where(isa, values, is_zero) > 0 { zero } else { extreme }
        };
        let min = self.min.into_iter().fold(f64::INFINITY, lesser);
        let max = self.max.into_iter().fold(f64::NEG_INFINITY, greater);
        (signed(min, -0.0), signed(max, 0.0))
    }
}

/// The least and greatest value, with -0 below 0. With no values they are inf and -inf.
pub(crate) fn extremes(isa: Isa, values: &[f64]) -> (f64, f64) {
    if values.len() <= LANES {
        let widen = |(min, max), &value| {
            (min_by(min, value, f64::total_cmp), max_by(max, value, f64::total_cmp))
        };
        let present = values.iter().filter(|value| !value.is_nan());
        return present.fold((f64::INFINITY, f64::NEG_INFINITY), widen);
    }
    let lanes = isa.vectorised(
        #[inline(always)]
        || {
            let mut lanes = LaneExtremes::NONE;
            by_lanes(
                values,
                false,
                #[inline(always)]
                |row, _| lanes.add(row),
            );
            lanes
        },
    );
    lanes.fold(isa, values)
}

/// How many values are not missing.
pub(crate) fn count_present(isa: Isa, values: &[f64]) -> usize {
    count_where(isa, values, |value| !value.is_nan())
}

fn count_where(isa: Isa, values: &[f64], test: impl Fn(&f64) -> bool) -> usize {
    isa.vectorised(
        #[inline(always)]
        || values.iter().map(|value| usize::from(test(value))).sum(),
    )
}

/// The compensated sum of `term(value)` over the values, and their extremes if `RANGED`. Unless
/// `has_gaps` is set, a missing value may make the sum NaN.
fn sum_of<const RANGED: bool>(
    isa: Isa,
    values: &[f64],
    has_gaps: bool,
    term: impl Fn(f64) -> f64,
) -> (Sum, LaneExtremes) {
    let (sums, range) = isa.vectorised(
        #[inline(always)]
        || {
            let (mut sums, mut range) = (LaneSums::default(), LaneExtremes::NONE);
            by_lanes(
                values,
                has_gaps,
                #[inline(always)]
                |row, has_gaps| {
                    for (lane, &value) in row.iter().enumerate() {
                        sums.add_to(
                            lane,
                            select_unpredictable(has_gaps && value.is_nan(), 0.0, term(value)),
                        );
                    }
                    if RANGED {
                        range.add(row);
                    }
                },
            );
            (sums, range)
        },
    );
    (sums.fold(), range)
}

/// The same sum for a wide file's few values, of which each has a lane to itself.
fn sum_of_few(values: &[f64], term: impl Fn(f64) -> f64) -> Sum {
    values.iter().filter(|value| !value.is_nan()).fold([0.0; 2], |[high, low], &value| {
        let (sum, error) = two_sum(high, term(value));
        [sum, low + error]
    })
}

fn moments(isa: Isa, needs: Needs, values: &[f64]) -> Moments {
    if values.len() <= LANES {
        let count = values.iter().filter(|value| !value.is_nan()).count();
        let (sum, range) = (sum_of_few(values, |value| value), extremes(isa, values));
        return about_mean(needs, count, sum, range, |shift, power| {
            sum_of_few(values, |value| deviation(value, shift, power))
        });
    }
    // Most columns have no gaps, and a sum that ignores them shows whether that is so.
    let mut has_gaps = values.last().is_some_and(|value| value.is_nan());
    let (mut sum, range) = sum_of::<true>(isa, values, has_gaps, |value| value);
    if sum[0].is_nan() && !has_gaps {
        has_gaps = true;
        sum = sum_of::<false>(isa, values, true, |value| value).0;
    }
    let has_gaps = has_gaps || values.as_chunks::<LANES>().1.iter().any(|value| value.is_nan());
    let count = if has_gaps { count_present(isa, values) } else { values.len() };
    about_mean(needs, count, sum, range.fold(isa, values), |shift, power| match power {
        // Each power gets a loop of its own.
        2 => sum_of::<false>(isa, values, has_gaps, |value| deviation(value, shift, 2)).0,
        3 => sum_of::<false>(isa, values, has_gaps, |value| deviation(value, shift, 3)).0,
        _ => sum_of::<false>(isa, values, has_gaps, |value| deviation(value, shift, 4)).0,
    })
}

/// The second, third or fourth power of a value's distance from `shift`.
#[inline(always)]
pub(super) fn deviation(value: f64, shift: f64, power: u32) -> f64 {
    let square = (value - shift) * (value - shift);
    match power {
        2 => square,
        3 => square * (value - shift),
        _ => square * square,
    }
}

/// The mean, clamped to the extremes so that a constant series has deviations of exactly 0.
#[inline(always)]
pub(super) fn shift_of(count: f64, sum: Sum, min: f64, max: f64) -> f64 {
    lesser(max, greater(min, (sum[0] + sum[1]) / count))
}

/// `sum_powers` sums one power of the deviations from a shift.
#[inline(always)]
fn about_mean(
    needs: Needs,
    count: usize,
    sum: Sum,
    (min, max): (f64, f64),
    sum_powers: impl Fn(f64, u32) -> Sum,
) -> Moments {
    let shift = shift_of(count as f64, sum, min, max);
    let powers = [(2, needs.spread), (3, needs.shape), (4, needs.shape)]
        .map(|(power, is_needed)| if is_needed { sum_powers(shift, power) } else { [0.0; 2] });
    Moments { count: count as f64, min, max, sum, shift, scale: 1.0, powers }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::awkward_values;

    /// Sums one value at a time, as the definition says.
    fn plain_sum(values: &[f64], term: impl Fn(f64) -> f64) -> Sum {
        let mut sums = LaneSums::default();
        for (row, &value) in values.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
            sums.add_to(row % LANES, term(value));
        }
        sums.fold()
    }

    #[test]
    fn every_instruction_set_sums_as_the_definition_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        for round in 0..600 {
            let length = rng.usize(1..[10, 70][round % 2]);
            let mut values: Vec<f64> = match round % 3 {
                0 => awkward_values(&mut rng, 500).split_off(500 - length),
                1 => (0..length).map(|_| [0.0, -0.0, 1.0][rng.usize(..3)]).collect(),
                _ => (0..length).map(|_| rng.f64() - 0.5).collect(),
            };
            for _ in 0..rng.usize(..3) {
                values[rng.usize(..length)] = f64::NAN;
            }
            let present = || values.iter().copied().filter(|value| !value.is_nan());
            for isa in Isa::for_tests() {
                let found = moments(isa, Needs::SPREAD, &values);
                let squares =
                    plain_sum(&values, |value| (value - found.shift) * (value - found.shift));
                let min = present().min_by(f64::total_cmp).unwrap_or(f64::INFINITY);
                let max = present().max_by(f64::total_cmp).unwrap_or(f64::NEG_INFINITY);
                assert_eq!(
                    format!(
                        "{:?}",
                        (
                            found.count,
                            found.min,
                            found.max,
                            widen(found.sum),
                            widen(found.powers[0])
                        )
                    ),
                    format!(
                        "{:?}",
                        (
                            present().count() as f64,
                            min,
                            max,
                            widen(plain_sum(&values, |value| value)),
                            widen(squares)
                        )
                    ),
                    "{values:?}"
                );
            }
        }
    }
}
