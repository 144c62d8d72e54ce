//! Resamples a file onto the multiples of a step along its axis, as `numpy.interp` does.
//!
//! One pass puts the axis beside the rows, and finds its range and its direction. A second goes
//! through the rows in rising order. A time is interpolated as a number is, and text keeps the value
//! of the row at or before the point.

use crate::data::{Columns, Decimal, Precision, ScalarType, Time};
use crate::engine::FileContext;
use crate::expr::{Binding, Evaluator, step_nanos};
use crate::problem::{Message, OptionName, Result, message};
use crate::source::SPAN;
use crate::spool::Spool;

/// A file may always have this many points, and beyond that so many for each of its rows. More are
/// taken for a slip in the step or its unit.
const FEW_POINTS: u64 = 10_000_000;
const MOST_POINTS_A_ROW: u64 = 1000;

/// The multiples of a step, as a column holds them.
#[derive(Clone, Copy)]
enum GridStep {
    Numbers(Decimal, Precision),
    /// The step is in nanoseconds.
    Times(i64),
}

impl GridStep {
    fn point(self, index: i64) -> f64 {
        match self {
            Self::Numbers(step, Precision::F64) => step.times(index),
            Self::Numbers(step, Precision::F32) => f64::from(step.times(index) as f32),
            Self::Times(step) => Time::pack(Time::from_nanos(i128::from(index) * i128::from(step))),
        }
    }

    /// The index of the last point at or before `value`. `None` where floats are too far apart to
    /// tell one point from the next.
    fn index_up_to(self, value: f64) -> Option<i64> {
        match self {
            Self::Times(step) => Some(Time::unpack(value)?.nanos().div_euclid(step)),
            Self::Numbers(step, _) => {
                let guess = Some((value / step.times(1)).floor())
                    .filter(|guess| guess.abs() < 1e18)? as i64;
                (guess - 1..=guess + 1)
                    .find(|&index| (self.point(index)..self.point(index + 1)).contains(&value))
            }
        }
    }

    fn distance(self, to: f64, from: f64) -> f64 {
        match self {
            Self::Numbers(..) => to - from,
            Self::Times(_) => seconds_between(to, from),
        }
    }
}

fn seconds_between(to: f64, from: f64) -> f64 {
    Time::unpack(to).zip(Time::unpack(from)).map_or(f64::NAN, |(to, from)| to.seconds_since(from))
}

/// What is known of the axis so far.
#[derive(Default)]
struct AxisTrend {
    ends: Option<(f64, f64)>,
    rows: u64,
    /// The first rows, from 1, at which it rises and at which it falls.
    rises_at: Option<u64>,
    falls_at: Option<u64>,
}

impl AxisTrend {
    fn add(&mut self, values: &[f64]) {
        for &value in values {
            self.rows += 1;
            if value.is_nan() {
                continue;
            }
            let (_, last) = self.ends.get_or_insert((value, value));
            if value > *last {
                self.rises_at.get_or_insert(self.rows);
            } else if value < *last {
                self.falls_at.get_or_insert(self.rows);
            }
            *last = value;
        }
    }

    /// The indices of the first and the last point within its range.
    fn points(&self, grid: GridStep) -> Result<(i64, i64), Message> {
        let (first, last) = self.ends.ok_or("the axis is missing in every row")?;
        let (option, condition) = (OptionName::Grid, "an axis that only rises or only falls");
        match (self.rises_at, self.falls_at) {
            (Some(rise), Some(fall)) => {
                return Err(message!(
                    "{} needs {condition}, but this one turns at row {} of the data",
                    option,
                    rise.max(fall)
                ));
            }
            (None, None) if self.rows > 1 => {
                return Err(message!("{} needs {condition}, but this one is constant", option));
            }
            _ => {}
        }
        let (low, high) = (first.min(last), first.max(last));
        let ends = grid.index_up_to(low).zip(grid.index_up_to(high));
        let most = FEW_POINTS.max(self.rows.saturating_mul(MOST_POINTS_A_ROW));
        match ends.filter(|&(below, last)| last.abs_diff(below) <= most) {
            Some((below, last)) => Ok((below + i64::from(grid.point(below) != low), last)),
            None => Err(message!(
                "the step of {} is too fine for this file's axis, which may have {most} points",
                option
            )),
        }
    }
}

/// The rows of `held` on the grid, in rising order and with the grid as one more column, or else
/// why the file has none. It holds about `budget` bytes, beside `held`.
pub(crate) fn resample(
    evaluator: &mut Evaluator,
    file: &FileContext,
    step: Decimal,
    mut held: Spool<f64>,
    budget: usize,
) -> Result<Result<Spool<f64>, Message>> {
    let (binding, precision) = (&file.layout.binding, file.layout.dialect.syntax.precision);
    let raw_axis = binding.raw_axis.as_deref().expect("the job resamples");
    let grid = match (raw_axis.outputs[0].scalar_type, step_nanos(step.times(1))) {
        (ScalarType::Time(_), Some(nanos)) => GridStep::Times(nanos),
        (ScalarType::Time(_), None) => {
            return Ok(Err(
                format!("times cannot be cut into steps of {:?} s", step.times(1)).into()
            ));
        }
        _ => GridStep::Numbers(step, precision),
    };
    let cancel = held.cancel();
    let spool = || Spool::new(budget / 2).cancelled_by(&cancel);
    let terms = evaluator.terms(raw_axis, &file.constants.values, &mut held, budget)?;
    let (mut with_axis, mut trend, mut block) = (spool(), AxisTrend::default(), Columns::default());
    held.drain(|chunk| {
        block.copy_from(raw_axis.width(), chunk);
        let axis = evaluator.block(raw_axis, &block, trend.rows, &terms).column(0);
        trend.add(axis);
        let mut rows = Columns::from_values(binding.width(), [chunk, axis].concat());
        if axis.iter().any(|value| value.is_nan()) {
            rows.retain_rows(&axis.iter().map(|value| !value.is_nan()).collect::<Vec<_>>());
        }
        with_axis.push(rows.into_values())
    })?;
    let (first, last) = match trend.points(grid) {
        Ok(points) => points,
        Err(cause) => return Ok(Err(cause)),
    };
    let mut interpolator = Interpolator::new(binding, grid, precision, (first, last), spool());
    match trend.falls_at {
        None => with_axis.replay(|chunk| interpolator.add(chunk, false))?,
        Some(_) => with_axis.replay_backwards(|chunk| interpolator.add(chunk, true))?,
    }
    interpolator.finish().map(Ok)
}

struct Interpolator {
    grid: GridStep,
    precision: Precision,
    /// The type of each column. One that is the axis has none, since it takes the points themselves.
    types: Vec<Option<ScalarType>>,
    /// The index of the next point, its value, and the index of the last.
    next: i64,
    point: f64,
    last: i64,
    /// The latest row, and the one before it. The axis is their last value.
    row: Vec<f64>,
    before: Vec<f64>,
    pending: Vec<Vec<f64>>,
    resampled: Spool<f64>,
}

impl Interpolator {
    fn new(
        binding: &Binding,
        grid: GridStep,
        precision: Precision,
        (next, last): (i64, i64),
        resampled: Spool<f64>,
    ) -> Self {
        let mut types: Vec<_> =
            binding.projection.columns.iter().map(|it| Some(it.conversion.scalar_type())).collect();
        if let Some(column) = binding.raw_axis.as_ref().and_then(|axis| axis.copied_column()) {
            types[column] = None;
        }
        types.push(None);
        let (row, before, pending) = (Vec::new(), Vec::new(), vec![Vec::new(); types.len()]);
        Self {
            grid,
            precision,
            types,
            next,
            point: grid.point(next),
            last,
            row,
            before,
            pending,
            resampled,
        }
    }

    fn add(&mut self, chunk: &[f64], is_falling: bool) -> Result<()> {
        let rows = chunk.len() / self.types.len();
        let axis = &chunk[chunk.len() - rows..];
        let row_at = |place: usize| if is_falling { rows - 1 - place } else { place };
        for place in 0..rows {
            // Only the rows on either side of a point matter.
            if place + 1 < rows && axis[row_at(place + 1)] <= self.point {
                continue;
            }
            std::mem::swap(&mut self.row, &mut self.before);
            self.row.clear();
            self.row.extend(chunk[row_at(place)..].iter().step_by(rows));
            while self.next <= self.last && self.point < axis[row_at(place)] {
                self.add_point()?;
            }
        }
        Ok(())
    }

    /// Adds the next point, which lies at or after `before`.
    fn add_point(&mut self) -> Result<()> {
        let (x0, x1) = (self.before[self.types.len() - 1], self.row[self.types.len() - 1]);
        let [width, from_x0, from_x1] = [(x1, x0), (self.point, x0), (self.point, x1)]
            .map(|(to, from)| self.grid.distance(to, from));
        for (column, pending) in self.pending.iter_mut().enumerate() {
            let (y0, y1) = (self.before[column], self.row[column]);
            pending.push(match self.types[column] {
                None => self.point,
                Some(scalar_type) if self.point == x0 || scalar_type == ScalarType::Text => y0,
                Some(ScalarType::Time(_)) => Time::pack(
                    Time::unpack(y0)
                        .and_then(|time| time.plus(seconds_between(y1, y0) / width * from_x0)),
                ),
                Some(_) => {
                    // These are NumPy's own second and third tries, which matter beside infinities.
                    let slope = (y1 - y0) / width;
                    let tries = [
                        slope * from_x0 + y0,
                        slope * from_x1 + y1,
                        if y0 == y1 { y0 } else { f64::NAN },
                    ];
                    let value = tries.into_iter().find(|value| !value.is_nan()).unwrap_or(f64::NAN);
                    if self.precision == Precision::F32 { f64::from(value as f32) } else { value }
                }
            });
        }
        self.next += 1;
        self.point = self.grid.point(self.next);
        // A chunk is about as large as a block of text would be.
        if self.pending[0].len() * self.types.len() * size_of::<f64>() >= SPAN {
            self.flush()
        } else {
            Ok(())
        }
    }

    fn flush(&mut self) -> Result<()> {
        self.resampled.cancel().check()?;
        let chunk = self.pending.concat();
        self.pending.iter_mut().for_each(Vec::clear);
        if chunk.is_empty() { Ok(()) } else { self.resampled.push(chunk) }
    }

    fn finish(mut self) -> Result<Spool<f64>> {
        // A point that is left lies on the last row.
        if self.next == self.last {
            self.before.clone_from(&self.row);
            self.add_point()?;
        }
        self.flush().map(|()| self.resampled)
    }
}
