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
    /// The least and the greatest step from one value to the next.
    steps: [f64; 2],
    /// The sum of the bits of the steps' sizes. Their mean is close to the geometric one, which a
    /// pause hardly moves.
    step_bits: u128,
    /// The number of the last row, and its distance from the first.
    last: (usize, f64),
    has_gap: bool,
}

impl Default for Spacing {
    fn default() -> Self {
        let infinity = f64::INFINITY;
        Self {
            slopes: [-infinity, infinity],
            steps: [infinity, -infinity],
            step_bits: 0,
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
                let step = distance - spacing.last.1;
                spacing.narrow([near.min(far), near.max(far)], [step; 2]);
                spacing.step_bits += u128::from(step.abs().to_bits());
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
        self.step_bits += later.step_bits;
        self.has_gap |= later.has_gap;
        self.last = std::cmp::max_by_key(self.last, later.last, |&(row, _)| row);
    }

    /// The rows to a unit of the axis, or else why there is no such rate. `is_filtered` says that
    /// the job drops rows.
    pub fn rate(&self, is_filtered: bool) -> Result<f64, Message> {
        let (Self { slopes, steps: [least, greatest], step_bits, has_gap, .. }, (rows, distance)) =
            (*self, self.last);
        let mean = distance.abs() / rows as f64;
        if !has_gap && slopes[0] <= slopes[1] && mean > 0.0 {
            return Ok(rounded(1.0 / mean, RATE_DIGITS));
        }
        let (shortest, longest) =
            (least.abs().min(greatest.abs()), least.abs().max(greatest.abs()));
        let usual = f64::from_bits((step_bits / rows.max(1) as u128) as u64);
        // Where rows were dropped, the shortest step is the true one.
        let is_true = has_gap || usual < 1.2 * shortest;
        let grid =
            OptionName::Grid.with(if is_true { rounded(shortest, 4) } else { rounded(usual, 2) });
        let (rate, axis) = (OptionName::Rate.with(rounded(1.0 / mean, 4)), OptionName::Axis);
        let [least, greatest] = [least, greatest].map(|step| rounded(step, 4));
        let uneven =
            format!("the axis is not evenly spaced: its steps run from {least} to {greatest}");
        Err(match () {
            _ if longest == 0.0 => "the axis does not advance, so it gives no sample rate".into(),
            _ if has_gap => {
                message!("the axis is missing in some rows; {} resamples the rest", grid)
            }
            _ if least * greatest <= 0.0 => {
                message!("{uneven}; {} instead of {} takes the rows as even", rate, axis)
            }
            _ if is_filtered => message!(
                "{uneven}; if {} leaves gaps, make its condition a key of {} instead, and else {} \
                 resamples it",
                OptionName::Where,
                OptionName::By,
                grid
            ),
            _ => message!("{uneven}; {} resamples it, with a straight line across any gap", grid),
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
        spacing(axis).rate(false).ok()
    }

    fn spacing(axis: &[f64]) -> Spacing {
        let of = |rows: std::ops::Range<usize>| {
            Spacing::of(rows.start, axis[rows].iter().map(|value| value - axis[0]))
        };
        let (whole, mut merged) = (of(0..axis.len()), of(0..axis.len() / 2));
        merged.merge(&of(axis.len() / 2 - 1..axis.len()));
        assert_eq!(format!("{merged:?}"), format!("{whole:?}"));
        whole
    }

    #[test]
    fn the_advice_keeps_the_rate_of_the_recording() {
        let advice = |axis: &dyn Fn(f64) -> f64| {
            let axis: Vec<_> = (0..8000).map(|row| axis(f64::from(row))).collect();
            let cause = spacing(&axis).rate(false).unwrap_err();
            cause.worded(|hint| format!("<{} {}>", hint.option(), hint.value().unwrap_or_default()))
        };
        let paused = advice(&|row| row / 1000.0 + if row > 5000.0 { 60.0 } else { 0.0 });
        assert!(paused.contains("<grid 0.001>"), "{paused}");
        let jittered = advice(&|row| (row + 0.45 * (row * row).sin()) / 1000.0);
        assert!(jittered.contains("<grid 0.0008"), "{jittered}");
        let coarse = advice(&|row| (row / 25_600.0 * 1e4).round() / 1e4);
        assert!(coarse.contains("<rate 25600>"), "{coarse}");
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
