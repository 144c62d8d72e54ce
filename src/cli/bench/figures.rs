//! What an experiment finds, and how its numbers are written for people.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FigureUnit {
    Seconds,
    BytesASecond,
    /// A part of a whole, from 0 to 1.
    Share,
    Number,
}

impl FigureUnit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Seconds => "s",
            Self::BytesASecond => "B/s",
            Self::Share | Self::Number => "1",
        }
    }

    pub fn show(self, value: f64) -> String {
        match self {
            _ if value == 0.0 => "0".into(),
            Self::Seconds => scaled(value * 1e6, 1e3, &["µs", "ms", "s"]),
            Self::BytesASecond => scaled(value / 1e6, 1e3, &["MB/s", "GB/s"]),
            Self::Share => format!("{:.0}%", 100.0 * value),
            Self::Number => format!("{value:.1e}"),
        }
    }
}

pub(super) fn seconds(value: f64) -> String {
    FigureUnit::Seconds.show(value)
}

pub(super) fn size(bytes: f64) -> String {
    scaled(bytes, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"])
}

/// To three digits, or all of those before the point.
pub(super) fn rounded(value: f64) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{value:.decimals$}")
}

/// In the largest of `units`, each `step` times the last, that leaves at least 1.
fn scaled(value: f64, step: f64, units: &[&str]) -> String {
    match units {
        [_, larger @ ..] if value >= step && !larger.is_empty() => {
            scaled(value / step, step, larger)
        }
        _ => format!("{} {}", rounded(value), units[0]),
    }
}

/// Repeated measurements of one thing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Spread {
    pub median: f64,
    /// The ends once the lowest and the highest quarter of the runs are set aside.
    pub low: f64,
    pub high: f64,
    pub runs: usize,
}

impl Spread {
    /// Of at least one sample.
    pub fn of(samples: impl IntoIterator<Item = f64>) -> Self {
        let mut sorted: Vec<f64> = samples.into_iter().collect();
        sorted.sort_by(f64::total_cmp);
        let runs = sorted.len();
        let median = sorted[(runs - 1) / 2].midpoint(sorted[runs / 2]);
        Self { median, low: sorted[runs / 4], high: sorted[runs - 1 - runs / 4], runs }
    }

    /// How `self` compares with `other`, both times. Spreads that overlap show no difference.
    pub fn against(&self, other: &Self) -> String {
        if self.low <= other.high && other.low <= self.high {
            "within the spread of".into()
        } else if self.median < other.median {
            format!("{} times as fast as", rounded(other.median / self.median))
        } else {
            format!("{} times as slow as", rounded(self.median / other.median))
        }
    }
}

#[derive(Debug)]
pub(super) struct Figure {
    pub name: &'static str,
    pub unit: FigureUnit,
    pub spread: Spread,
}

/// One case at one size. Its first figure is the one that the experiment is about.
#[derive(Debug)]
pub(super) struct FigureRow {
    pub case: String,
    pub bytes: u64,
    pub figures: Vec<Figure>,
}

impl FigureRow {
    pub fn new(case: impl Into<String>, bytes: u64) -> Self {
        Self { case: case.into(), bytes, figures: Vec::new() }
    }

    pub fn with(mut self, name: &'static str, unit: FigureUnit, spread: Spread) -> Self {
        self.figures.push(Figure { name, unit, spread });
        self
    }

    pub fn time(self, name: &'static str, spread: Spread) -> Self {
        self.with(name, FigureUnit::Seconds, spread)
    }

    /// Adds the rate at which the row's bytes pass in `time`.
    pub fn rate(self, time: Spread) -> Self {
        let [median, low, high] =
            [time.median, time.high, time.low].map(|time| self.bytes as f64 / time);
        self.with("rate", FigureUnit::BytesASecond, Spread { median, low, high, ..time })
    }

    pub fn figure(&self, name: &str) -> Option<&Figure> {
        self.figures.iter().find(|figure| figure.name == name)
    }
}

#[derive(Debug, Default)]
pub(super) struct Experiment {
    pub name: &'static str,
    /// What is measured.
    pub subject: String,
    pub rows: Vec<FigureRow>,
    /// One sentence, unless there was nothing to compare.
    pub conclusion: Option<String>,
    pub left_out: Vec<String>,
}

impl Experiment {
    pub fn leave_out(&mut self, part: &str, reason: &str) {
        self.left_out.push(format!("{part} ({reason})"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_an_even_number_lies_between_two() {
        assert_eq!(
            Spread::of([9.0, 1.0, 2.0]),
            Spread { median: 2.0, low: 1.0, high: 9.0, runs: 3 }
        );
        assert_eq!(Spread::of([9.0, 1.0, 2.0, 4.0]).median, 3.0);
    }

    #[test]
    fn one_disturbed_run_among_several_does_not_widen_the_spread() {
        let Spread { low, high, .. } = Spread::of([2.0, 3.0, 500.0, 4.0, 1.0]);
        assert_eq!((low, high), (2.0, 4.0));
    }

    #[test]
    fn only_spreads_apart_are_called_different() {
        let [fast, near, slow] = [[1.0, 3.0], [2.5, 9.0], [7.0, 9.0]].map(Spread::of);
        assert_eq!(fast.against(&near), "within the spread of");
        assert_eq!(fast.against(&slow), "4.00 times as fast as");
        assert_eq!(slow.against(&fast), "4.00 times as slow as");
    }

    #[test]
    fn numbers_get_the_unit_that_suits_them() {
        assert_eq!([2.5e-7, 0.01234, 4321.0].map(seconds), ["0.250 µs", "12.3 ms", "4321 s"]);
        assert_eq!([512.0, 3.0 * 1048576.0].map(size), ["512 B", "3.00 MiB"]);
        assert_eq!(FigureUnit::BytesASecond.show(5.5e10), "55.0 GB/s");
    }
}
