//! Spots sentinels: numbers such as -999 that probably stand for missing values.
//!
//! Each block gives an [`Extent`] for each column. These merge exactly, so the warning does not
//! depend on where blocks were cut.

use std::hint::select_unpredictable;

use super::projection::ProjectedColumn;
use super::{Conversion, Dialect, Projection};
use crate::data::{Columns, Precision};
use crate::isa::Isa;
use crate::problem::{OptionName, Problem, ProblemKind, message};
use crate::reduce::{extremes, for_each_tile, suits_tiles, tile_extremes};

/// What instruments and archives write in place of a measurement, with either sign.
const USUAL_SENTINELS: [f64; 25] = [
    99.9,
    99.99,
    99.999,
    99.0,
    999.0,
    999.25,
    999.9,
    999.99,
    999.999,
    6999.0,
    7999.0,
    9999.0,
    9999.9,
    9999.99,
    99_999.0,
    99_999.9,
    999_999.0,
    9_999_999.0,
    32_767.0,
    32_768.0,
    1e20,
    1e30,
    9.96921e36,
    9.9e37,
    9.91e37,
];

/// The two least and the two greatest distinct values of a column as it was read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Extent {
    /// The least value, then the next. The next is worked out only when an end could be a sentinel,
    /// and is infinite otherwise.
    least: [f64; 2],
    /// The greatest two values, negated so that both ends merge with the same code.
    greatest: [f64; 2],
}

#[inline(always)]
fn is_usual(value: f64) -> bool {
    // Small positive nines are ordinary percentages and counts.
    !(-98.0..998.0).contains(&value) && has_usual_size(value.abs())
}

#[inline(never)]
fn has_usual_size(size: f64) -> bool {
    // Singles compare many at a time, and rule out nearly every value.
    let may_be = |found: bool, &usual: &f64| found | (size as f32 == usual as f32);
    let is_it = |&usual: &f64| size == usual || size == f64::from(usual as f32);
    // The largest single and half of it are printed with any count of digits.
    let is_near = |limit: f32| (size / f64::from(limit) - 1.0).abs() < 1e-3;
    USUAL_SENTINELS.iter().fold(false, may_be) && USUAL_SENTINELS.iter().any(is_it)
        || size > 1e38 && (is_near(f32::MAX) || is_near(f32::MAX / 2.0))
}

impl Extent {
    pub fn of_each(isa: Isa, columns: &Columns) -> Vec<Self> {
        if !suits_tiles(columns.width(), columns.rows()) {
            return columns.iter().map(|values| Self::of(isa, values)).collect();
        }
        let mut extents = Vec::with_capacity(columns.width());
        for_each_tile(columns.values(), columns.rows(), |tile, count| {
            let [min, max] = isa.vectorised(
                #[inline(always)]
                || tile_extremes(tile),
            );
            extents.extend(
                min.iter().zip(&max).take(count).map(|(&min, &max)| Self::between(min, max)),
            );
        });
        for (column, extent) in extents.iter_mut().enumerate().filter(|(_, it)| it.is_suspect()) {
            extent.find_next_values(isa, columns.column(column));
        }
        extents
    }

    pub fn of(isa: Isa, values: &[f64]) -> Self {
        let (min, max) = extremes(isa, values);
        let mut extent = Self::between(min, max);
        if extent.is_suspect() {
            extent.find_next_values(isa, values);
        }
        extent
    }

    fn between(min: f64, max: f64) -> Self {
        Self { least: [min, f64::INFINITY], greatest: [-max, f64::INFINITY] }
    }

    /// Whether the values next to its ends matter.
    #[inline(always)]
    fn is_suspect(&self) -> bool {
        let (min, max) = (self.least[0], -self.greatest[0]);
        min < max && (is_usual(min) || is_usual(max))
    }

    fn find_next_values(&mut self, isa: Isa, values: &[f64]) {
        let (min, max) = (self.least[0], -self.greatest[0]);
        let inner = |&value: &f64| if value == min || value == max { f64::NAN } else { value };
        let (low, high) = extremes(isa, &values.iter().map(inner).collect::<Vec<_>>());
        self.least[1] = low.min(max);
        self.greatest[1] = -high.max(min);
    }

    /// Takes the least two values and the negated greatest two, as the device finds them.
    pub fn from_ends([min, above_min, max, below_max]: [f64; 4]) -> Self {
        Self { least: [min, above_min], greatest: [max, below_max] }
    }

    pub fn merge(&mut self, other: &Self) {
        let least_two = |a: [f64; 2], b: [f64; 2]| {
            // No end is NaN, so one comparison does what `min` needs several for.
            let lesser = |a: f64, b: f64| if b < a { b } else { a };
            let first = lesser(a[0], b[0]);
            let second = |[least, next]: [f64; 2]| select_unpredictable(least > first, least, next);
            [first, lesser(second(a), second(b))]
        };
        self.least = least_two(self.least, other.least);
        self.greatest = least_two(self.greatest, other.greatest);
    }

    /// The largest magnitude.
    pub fn peak(&self) -> f64 {
        (-self.least[0]).max(-self.greatest[0])
    }

    /// A usual sentinel that lies further from the other values than they lie from each other.
    fn sentinel(&self) -> Option<f64> {
        let (min, max) = (self.least[0], -self.greatest[0]);
        let (low_suspect, high_suspect) = (is_usual(min), is_usual(max));
        if min == max {
            return (low_suspect && min < 0.0).then_some(min);
        }
        let low = if low_suspect { self.least[1] } else { min };
        let high = if high_suspect { -self.greatest[1] } else { max };
        let spread = high - low;
        let below = (low_suspect && low - min > spread).then_some(min);
        below.or((high_suspect && max - high > spread).then_some(max))
    }
}

/// A warning about the first of a file's columns that seems to hold a sentinel.
pub(crate) fn sentinel_warning(
    dialect: &Dialect,
    projection: &Projection,
    extents: &[Extent],
) -> Option<Problem> {
    let columns = projection.columns.iter().zip(extents);
    let mut suspects = columns.filter_map(|(column, extent)| Some((column, extent.sentinel()?)));
    let (&ProjectedColumn { field, .. }, value) =
        suspects.find(|(column, _)| column.conversion == Conversion::Number)?;
    let name = dialect.name_of(field);
    let mut digits = zmij::Buffer::new();
    let value = match dialect.syntax.precision {
        Precision::F64 => digits.format(value),
        Precision::F32 => digits.format(value as f32),
    };
    let value = value.trim_end_matches(".0");
    let message = message!(
        "column '{name}' holds {value}, which often marks a missing value; it was read as a \
         number. To leave it out, use {}",
        OptionName::Missing.with(value)
    );
    Some(Problem::warning(ProblemKind::Sentinel, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sentinel(values: &[f64]) -> Option<f64> {
        let whole = Extent::of(Isa::best(), values).sentinel();
        for cut in 0..values.len() {
            let mut merged = Extent::of(Isa::best(), &values[..cut]);
            merged.merge(&Extent::of(Isa::best(), &values[cut..]));
            assert_eq!(merged.sentinel(), whole, "{values:?} cut at {cut}");
        }
        whole
    }

    #[test]
    fn a_distant_usual_value_is_suspected_wherever_blocks_are_cut() {
        assert_eq!(sentinel(&[1.5, -999.0, 2.5, -999.0, f64::NAN]), Some(-999.0));
        assert_eq!(sentinel(&[1.5, -7999.0, 2.5]), Some(-7999.0));
        assert_eq!(sentinel(&[1.5, -6999.0, 2.5]), Some(-6999.0));
        assert_eq!(sentinel(&[1.5, -3.402823e38, 2.5]), Some(-3.402823e38));
        assert_eq!(sentinel(&[1.5, 1.70141e38, 2.5]), Some(1.70141e38));
        assert_eq!(sentinel(&[12.0, 9999.0, 30.0]), Some(9999.0));
        assert_eq!(sentinel(&[-99.99, -99.99]), Some(-99.99));
        assert_eq!(sentinel(&[-999.0, 1.0, 2.0, 9999.0]), Some(-999.0));
    }

    #[test]
    fn the_columns_of_a_wide_block_have_the_extents_that_they_have_alone() {
        let mut rng = fastrand::Rng::with_seed(1);
        let pool = [0.0, -0.0, 1.5, -3.0, -999.0, 9999.0, f64::NAN, f64::NEG_INFINITY];
        for _ in 0..50 {
            let (width, rows) = (rng.usize(16..90), rng.usize(1..12));
            let values = (0..width * rows).map(|_| pool[rng.usize(..pool.len())]);
            let columns = Columns::from_values(width, values.collect());
            for isa in Isa::for_tests() {
                let alone: Vec<_> = columns.iter().map(|values| Extent::of(isa, values)).collect();
                assert_eq!(format!("{:?}", Extent::of_each(isa, &columns)), format!("{alone:?}"));
            }
        }
    }

    #[test]
    fn a_value_among_its_neighbours_or_an_unusual_one_is_not() {
        assert_eq!(sentinel(&[-999.0, -990.0, 400.0, 999.0]), None);
        assert_eq!(sentinel(&[1.0, 2.0, -1234.0]), None);
        assert_eq!(sentinel(&[1.0, 2.0, 99.0]), None);
    }
}
