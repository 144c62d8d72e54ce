//! Maps values onto an axis and chooses round ticks for it, for any range of finite numbers.

use std::fmt::Display;

use super::calendar;

/// Tick labels longer than this are given relative to an offset.
const MAX_LABEL_DIGITS: u32 = 7;
/// Floats cannot tell the ticks of a narrower range apart.
const MIN_RELATIVE_SPAN: f64 = 1e-14;
const MIN_SPAN: f64 = 1e-320;
const SMALLEST: f64 = 5e-324;
const MAX_CROWDED_INTERVALS: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Scale {
    Linear,
    /// Linear, with ticks only at whole numbers.
    Whole,
    Log,
    /// Seconds since 1970, with ticks by the calendar and the clock.
    Time,
    /// The same, with ticks only at midnight.
    Date,
}

impl Scale {
    pub fn can_show(self, value: f64) -> bool {
        match self {
            Self::Linear | Self::Whole => value.is_finite(),
            Self::Log => value.is_finite() && value > 0.0,
            Self::Time | Self::Date => value.abs() <= calendar::MAX_SECONDS,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    pub scale: Scale,
    /// Whether a logarithmic scale has minor ticks, or linear ones if it spans under a decade.
    pub is_detailed: bool,
    low: f64,
    high: f64,
}

#[derive(Debug, Default)]
pub(super) struct Ticks {
    pub marks: Vec<(f64, String)>,
    /// What was subtracted from every label.
    pub offset: Option<f64>,
    /// A second line under some labels, with the date or the year that they leave out.
    pub captions: Vec<(f64, String)>,
    /// Ticks without a label.
    pub minor: Vec<f64>,
}

impl Axis {
    /// Covers the values that the scale can show, with `margin` of their range at each end.
    pub fn covering(values: impl Iterator<Item = f64>, scale: Scale, margin: f64) -> Self {
        let shown = values.filter(|&value| scale.can_show(value));
        let (low, high) = shown.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
            (low.min(value), high.max(value))
        });
        let (low, high) = match scale {
            Scale::Log if low > high => (1.0, 10.0),
            Scale::Date if low > high => (0.0, calendar::DAY),
            _ if low > high => (0.0, 1.0),
            Scale::Time | Scale::Date => {
                let padding = calendar::padding(high - low, scale, margin);
                (low - padding, high + padding)
            }
            Scale::Log => {
                let decades = high.log10() - low.log10();
                let factor = if decades < 1e-12 { 2.0 } else { 10f64.powf(decades * margin) };
                ((low / factor).max(SMALLEST), (high * factor).max(low + MIN_SPAN))
            }
            _ => {
                let padding = linear_padding(low, high, scale, margin);
                (low - padding, high + padding)
            }
        };
        Self { scale, is_detailed: false, low: low.max(f64::MIN), high: high.min(f64::MAX) }
    }

    pub fn detailed(self, is_detailed: bool) -> Self {
        Self { is_detailed, ..self }
    }

    /// Where `value` lies, from 0 at the low end to 1 at the high end.
    pub fn fraction(&self, value: f64) -> f64 {
        let along = |value: f64| match self.scale {
            Scale::Log => value.log10(),
            _ if (self.high - self.low).is_infinite() => value / 2.0,
            _ => value,
        };
        let start = along(self.low);
        ((along(value) - start) / (along(self.high) - start)).clamp(0.0, 1.0)
    }

    /// Chooses round values within the range. There are at most `intervals + 1`, and at least two
    /// unless they must be whole.
    pub fn ticks(&self, intervals: usize) -> Ticks {
        match self.scale {
            Scale::Linear | Scale::Whole => self.linear_ticks(intervals),
            Scale::Log => self.log_ticks(intervals),
            Scale::Time | Scale::Date => {
                calendar::ticks(self.low, self.high, self.scale, intervals)
            }
        }
    }

    fn linear_ticks(&self, intervals: usize) -> Ticks {
        let least = if self.scale == Scale::Whole { 1.0 } else { MIN_SPAN / 10.0 };
        let rough = (self.high / intervals as f64 - self.low / intervals as f64).max(least);
        let exponent = rough.log10().floor() as i32;
        let multiple = [1, 2, 5].into_iter().find(|&m| decimal(m, exponent) >= rough).unwrap_or(10);

        // Ticks are counted in units of 10^exponent, so that their labels are exact.
        let in_steps = |value| decimal(value, -exponent) / multiple as f64;
        let steps = in_steps(self.low).floor() as i64..=in_steps(self.high).ceil() as i64;
        let units = steps.map(|steps| steps * multiple);
        let units: Vec<_> = units.filter(|&units| self.holds(decimal(units, exponent))).collect();
        let long = units.iter().any(|units| units.abs() >= 10i64.pow(MAX_LABEL_DIGITS));
        let base = if long { units[0] / 100 * 100 } else { 0 };

        let labelled = |units| decimal(units - base, exponent);
        let largest = units.iter().map(|&units| labelled(units).abs()).fold(0.0, f64::max);
        let mark = |&units| (decimal(units, exponent), label(labelled(units), largest));
        let offset = long.then(|| decimal(base, exponent));
        Ticks { marks: units.iter().map(mark).collect(), offset, ..Ticks::default() }
    }

    fn log_ticks(&self, intervals: usize) -> Ticks {
        let (first, last) = (self.low.log10().floor() as i32, self.high.log10().floor() as i32);
        let decades = self.high.log10() - self.low.log10();
        if self.is_detailed && decades < 1.0 {
            // Linear ticks crowd together at the high end.
            return self.linear_ticks(intervals.min(MAX_CROWDED_INTERVALS));
        }
        let values = |stride: i32, multiples: &[u8]| -> Vec<f64> {
            let exponents = (first..=last).filter(|exponent| exponent % stride == 0);
            let values = exponents.flat_map(|at| multiples.iter().map(move |m| decimal(m, at)));
            values.filter(|&value| self.holds(value)).collect()
        };
        let multiples = if decades * 3.0 <= intervals as f64 { &[1, 2, 5][..] } else { &[1] };
        let stride = (decades / intervals as f64).ceil().max(1.0) as i32;
        let major = values(stride, multiples);
        if major.len() < 2 {
            return self.linear_ticks(intervals);
        }
        let minor = match stride {
            1 if self.is_detailed => values(1, &[2, 3, 4, 5, 6, 7, 8, 9]),
            2..=10 if self.is_detailed => values(1, &[1]),
            _ => Vec::new(),
        };
        let marks = major.into_iter().map(|value| (value, label(value, value))).collect();
        Ticks { marks, minor, ..Ticks::default() }
    }

    fn holds(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

fn linear_padding(low: f64, high: f64, scale: Scale, margin: f64) -> f64 {
    let size = low.abs().max(high.abs());
    let least = (size * MIN_RELATIVE_SPAN).max(MIN_SPAN);
    if low == high {
        if size == 0.0 || scale == Scale::Whole { least.max(1.0) } else { least.max(size / 20.0) }
    } else if high - low < least {
        least
    } else {
        high * margin - low * margin
    }
}

/// The float nearest to `digits` times 10^`exponent`, which therefore prints as those digits.
fn decimal(digits: impl Display, exponent: i32) -> f64 {
    format!("{digits}e{exponent}").parse().expect("this is a number")
}

/// `value` in the notation that suits numbers of about `size`.
fn label(value: f64, size: f64) -> String {
    if value == 0.0 || (1e-3..1e6).contains(&size) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}
