//! Functions of a row and the rows before it, fed one value at a time.

use std::collections::VecDeque;

use crate::reduce::Wide;

/// The counts are rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Series {
    Cumsum,
    Lag(usize),
    RollingMean(usize),
    RollingSd(usize),
}

impl Series {
    /// The memory that its window takes, in a file of `rows` rows.
    pub fn bytes(self, rows: usize) -> usize {
        let (length, summary) = match self {
            Self::Cumsum => (0, 0),
            Self::Lag(length) => (length, 0),
            Self::RollingMean(length) => (length, size_of::<Wide>()),
            Self::RollingSd(length) => (length, size_of::<Spread>()),
        };
        length.min(rows).saturating_mul(size_of::<f64>() + summary)
    }
}

/// A series part of the way through a file.
pub enum Running {
    Cumsum(Wide),
    Lag(usize, VecDeque<f64>),
    Mean(Window<Wide>),
    Sd(Window<Spread>),
}

impl Running {
    pub fn new(series: Series) -> Self {
        match series {
            Series::Cumsum => Self::Cumsum(Wide::default()),
            Series::Lag(length) => Self::Lag(length, VecDeque::new()),
            Series::RollingMean(length) => Self::Mean(Window::new(length)),
            Series::RollingSd(length) => Self::Sd(Window::new(length)),
        }
    }

    /// The result for the next row.
    #[inline(always)]
    pub fn push(&mut self, value: f64) -> f64 {
        match self {
            Self::Cumsum(_) if value.is_nan() => value,
            Self::Cumsum(total) => {
                *total = *total + Wide::from(value);
                total.value()
            }
            Self::Lag(length, held) => {
                held.push_back(value);
                let due = if held.len() > *length { held.pop_front() } else { None };
                due.unwrap_or(f64::NAN)
            }
            Self::Mean(window) => window.push(value),
            Self::Sd(window) => window.push(value),
        }
    }
}

/// Sums over part of a window.
pub trait Sums: Copy + Default {
    /// `origin` is a value of the window, the same for all its parts.
    fn of(value: f64, origin: f64) -> Self;
    fn join(self, other: Self) -> Self;
    /// The statistic of a whole window of `count` values.
    fn result(self, count: f64) -> f64;
}

/// A trailing window that never subtracts, so a value leaves no trace once it has passed.
///
/// The series is cut into stretches as long as the window. A window is then a tail of the last
/// stretch and a head of the current one, and sums for all tails take one backward sweep.
pub struct Window<S> {
    length: usize,
    stretch: Vec<f64>,
    head: S,
    /// Entry `k` sums the last `k` values of the previous stretch.
    tails: Vec<S>,
}

impl<S: Sums> Window<S> {
    fn new(length: usize) -> Self {
        Self { length, stretch: Vec::new(), head: S::default(), tails: vec![S::default()] }
    }

    #[inline(always)]
    fn push(&mut self, value: f64) -> f64 {
        if self.stretch.len() == self.length {
            // A stretch's first value is in every window that ends in the stretch.
            self.start_stretch(value);
        }
        self.stretch.push(value);
        self.head = self.head.join(S::of(value, self.stretch[0]));
        match self.tails.get(self.length - self.stretch.len()) {
            Some(tail) => tail.join(self.head).result(self.length as f64),
            None => f64::NAN,
        }
    }

    #[inline(always)]
    fn start_stretch(&mut self, origin: f64) {
        self.tails.truncate(1);
        let mut tail = S::default();
        for &value in self.stretch[1..].iter().rev() {
            tail = tail.join(S::of(value, origin));
            self.tails.push(tail);
        }
        self.stretch.clear();
        self.head = S::default();
    }
}

impl Sums for Wide {
    #[inline(always)]
    fn of(value: f64, _: f64) -> Self {
        Self::from(value)
    }

    #[inline(always)]
    fn join(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn result(self, count: f64) -> f64 {
        (self / Self::from(count)).value()
    }
}

/// Deviations from one of the window's own values, so that a large offset cancels exactly.
#[derive(Clone, Copy, Default)]
pub struct Spread {
    sum: Wide,
    squares: Wide,
}

impl Sums for Spread {
    #[inline(always)]
    fn of(value: f64, origin: f64) -> Self {
        let deviation = Wide::from(value) - Wide::from(origin);
        Self { sum: deviation, squares: deviation * deviation }
    }

    #[inline(always)]
    fn join(self, other: Self) -> Self {
        Self { sum: self.sum + other.sum, squares: self.squares + other.squares }
    }

    #[inline(always)]
    fn result(self, count: f64) -> f64 {
        if self.squares.value().is_infinite() && self.sum.value().is_finite() {
            return f64::INFINITY;
        }
        let about_mean = self.squares - self.sum / Wide::from(count) * self.sum;
        // Only squares that underflow can round to less than nothing.
        (about_mean.value().clamp(0.0, f64::INFINITY) / (count - 1.0)).sqrt()
    }
}
