//! Functions of a row and the rows before it, fed one value at a time.
//!
//! A `Series` says which function, and a `SeriesState` is one of them part of the way through a
//! file. Rows may come in blocks of any length, and the results are the same bits.

use std::ops::Range;

use super::graph::rounded;
use super::plan::PassPlan;
use crate::data::Precision;
use crate::reduce::Wide;

/// A series function, with the length of its lag or window in rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Series {
    Cumsum,
    Lag(usize),
    RollingMean(usize),
    RollingSd(usize),
}

impl Series {
    /// Whether its results are among its values, and so need no rounding and may be of any type.
    pub fn selects(self) -> bool {
        matches!(self, Self::Lag(_))
    }

    /// The memory that its window takes, in a file of `rows` rows.
    pub fn bytes(self, rows: u64) -> u64 {
        let (length, sums) = match self {
            Self::Cumsum => (0, 0),
            Self::Lag(length) => (length, 0),
            Self::RollingMean(length) => (length, size_of::<Wide>()),
            Self::RollingSd(length) => (length, size_of::<Deviations>()),
        };
        rows.min(length as u64).saturating_mul((size_of::<f64>() + sums) as u64)
    }
}

/// The states of all of a plan's series in one file.
#[derive(Debug, Default)]
pub struct SeriesProgress {
    states: Vec<SeriesState>,
    next_row: u64,
}

impl SeriesProgress {
    /// The states that are to take `rows` next. Row 0 starts them afresh.
    pub fn states_for(
        &mut self,
        plan: &PassPlan,
        columns: usize,
        rows: Range<u64>,
    ) -> &mut [SeriesState] {
        if plan.series.is_empty() {
            return &mut [];
        }
        if rows.start == 0 {
            self.states.clear();
            for &(series, place) in &plan.series {
                self.states.extend((0..place.count(columns)).map(|_| SeriesState::new(series)));
            }
        } else {
            assert_eq!(rows.start, self.next_row, "a series must see a file's rows in order");
        }
        self.next_row = rows.end;
        &mut self.states
    }
}

/// A series part of the way through a file.
#[derive(Debug)]
pub enum SeriesState {
    Cumsum(Wide),
    Lag(Delay),
    Mean(RollingWindow<Wide>),
    Sd(RollingWindow<Deviations>),
}

impl SeriesState {
    fn new(series: Series) -> Self {
        match series {
            Series::Cumsum => Self::Cumsum(Wide::default()),
            Series::Lag(length) => Self::Lag(Delay { length, held: Vec::new(), oldest: 0 }),
            Series::RollingMean(length) => Self::Mean(RollingWindow::new(length)),
            Series::RollingSd(length) => Self::Sd(RollingWindow::new(length)),
        }
    }

    /// The result for the next row.
    #[inline(always)]
    pub fn push(&mut self, value: f64, precision: Precision) -> f64 {
        let computed = match self {
            Self::Lag(delay) => return delay.push(value),
            Self::Cumsum(_) if value.is_nan() => value,
            Self::Cumsum(total) => {
                *total = *total + Wide::from(value);
                total.value()
            }
            Self::Mean(window) => window.push(value),
            Self::Sd(window) => window.push(value),
        };
        rounded(computed, precision)
    }
}

/// The last `length` values, in a ring. A `VecDeque` would cycle through its spare capacity as
/// well, and so touch up to twice the memory that `Series::bytes` promises.
#[derive(Debug)]
pub struct Delay {
    length: usize,
    held: Vec<f64>,
    oldest: usize,
}

impl Delay {
    #[inline(always)]
    fn push(&mut self, value: f64) -> f64 {
        if self.held.len() < self.length {
            self.held.push(value);
            return f64::NAN;
        }
        // A lag of no rows holds nothing.
        let Some(oldest) = self.held.get_mut(self.oldest) else { return value };
        self.oldest = if self.oldest + 1 == self.length { 0 } else { self.oldest + 1 };
        std::mem::replace(oldest, value)
    }
}

/// Sums over part of a window.
pub trait WindowSums: Copy + Default {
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
#[derive(Debug)]
pub struct RollingWindow<S> {
    length: usize,
    stretch: Vec<f64>,
    head: S,
    /// Entry `k` sums the last `k` values of the previous stretch.
    tails: Vec<S>,
}

impl<S: WindowSums> RollingWindow<S> {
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

impl WindowSums for Wide {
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
#[derive(Clone, Copy, Debug, Default)]
pub struct Deviations {
    sum: Wide,
    squares: Wide,
}

impl WindowSums for Deviations {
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
