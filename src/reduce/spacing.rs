//! Whether the values of an axis are evenly spaced, and how far apart.
//!
//! Printed values are rounded, so their steps may differ. An axis is even if some line from its first
//! value passes close to all the others. Each value bounds that line's slope, so the bounds of
//! blocks merge.

use crate::problem::{Message, OptionName, message};

/// A value may be this many steps off the line. Below a half, one dropped row always shows.
const SLACK: f64 = 0.4;
/// A rate keeps this many digits, which drops what subtracting decimals leaves.
const RATE_DIGITS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Spacing {
    /// The least and the greatest slope that suit all values.
    slopes: [f64; 2],
    /// The shortest and the longest step from one value to the next.
    steps: [f64; 2],
    /// The number of the last row, and its distance from the first.
    last: (usize, f64),
    has_gap: bool,
}

impl Default for Spacing {
    fn default() -> Self {
        let infinity = f64::INFINITY;
        Self {
            slopes: [-infinity, infinity],
            steps: [infinity, 0.0],
            last: (0, 0.0),
            has_gap: false,
        }
    }
}

impl Spacing {
    /// Takes each value's distance from the file's first, from row `first_row` on.
    pub fn of(first_row: usize, distances: impl Iterator<Item = f64>) -> Self {
        let mut spacing = Self::default();
        for (row, distance) in (first_row..).zip(distances) {
            spacing.has_gap |= !distance.is_finite();
            if row > first_row {
                let [near, far] = [-SLACK, SLACK].map(|slack| distance / (row as f64 + slack));
                spacing
                    .narrow([near.min(far), near.max(far)], [(distance - spacing.last.1).abs(); 2]);
            }
            spacing.last = (row, distance);
        }
        spacing
    }

    fn narrow(&mut self, slopes: [f64; 2], steps: [f64; 2]) {
        self.slopes = [self.slopes[0].max(slopes[0]), self.slopes[1].min(slopes[1])];
        self.steps = [self.steps[0].min(steps[0]), self.steps[1].max(steps[1])];
    }

    /// The rows of `later` start with the last of these.
    pub fn merge(&mut self, later: &Self) {
        self.narrow(later.slopes, later.steps);
        self.has_gap |= later.has_gap;
        self.last = std::cmp::max_by_key(self.last, later.last, |&(row, _)| row);
    }

    /// The rows to a unit of the axis, or else why there is no such rate.
    pub fn rate(&self) -> Result<f64, Message> {
        let (Self { slopes, steps: [shortest, longest], has_gap, .. }, mean) =
            (*self, self.last.1.abs() / self.last.0 as f64);
        if !has_gap && slopes[0] <= slopes[1] && mean > 0.0 {
            return Ok(rounded(1.0 / mean, RATE_DIGITS));
        }
        // Where rows were dropped, the shortest step is the true one.
        let step = if shortest > mean / 2.0 || mean.is_nan() { shortest } else { mean };
        let [step, shortest, longest] = [step, shortest, longest].map(|it| rounded(it, 4));
        let grid = OptionName::Grid.with(step);
        Err(match () {
            _ if longest == 0.0 => "the axis does not advance, so it gives no sample rate".into(),
            _ if has_gap => {
                message!("the axis is missing in some rows; {} resamples the rest", grid)
            }
            _ => message!(
                "the axis is not evenly spaced: its steps run from {shortest} to {longest}; {} resamples it",
                grid
            ),
        })
    }
}

fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rate(axis: &[f64]) -> Option<f64> {
        let of = |rows: std::ops::Range<usize>| {
            Spacing::of(rows.start, axis[rows].iter().map(|value| value - axis[0]))
        };
        let (whole, mut merged) = (of(0..axis.len()), of(0..axis.len() / 2));
        merged.merge(&of(axis.len() / 2 - 1..axis.len()));
        assert_eq!(format!("{merged:?}"), format!("{whole:?}"));
        whole.rate().ok()
    }

    #[test]
    fn a_rounded_axis_is_even_and_one_with_any_row_dropped_is_not() {
        let printed: Vec<f64> =
            (0..200).map(|row| 7.0 + (f64::from(row) / 256.0 * 1e3).round() / 1e3).collect();
        assert!((rate(&printed).unwrap() - 256.0).abs() < 0.2);
        let exact: Vec<f64> = (0..200).map(|row| 5.0 - f64::from(row) / 1000.0).collect();
        assert_eq!(rate(&exact), Some(1000.0));
        for row in 1..exact.len() - 1 {
            assert_eq!(rate(&[&exact[..row], &exact[row + 1..]].concat()), None, "{row}");
        }
        let drifting: Vec<f64> = (0..200).map(|row| 1.001_f64.powi(row)).collect();
        for axis in [&drifting[..], &[3.0; 4], &[1.0, 2.0, f64::NAN, 4.0]] {
            assert_eq!(rate(axis), None);
        }
    }
}
