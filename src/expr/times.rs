//! Arithmetic on packed times, which only the CPU does.

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

use super::graph::rounded;
use crate::data::{NANOS_A_SECOND, Precision, Time};
use crate::math::Operand;

const NANOS_A_MINUTE: i64 = 60 * NANOS_A_SECOND;

/// Each gives a missing value for a missing operand, and for a time that is out of range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TimeOp {
    /// The seconds from the second time to the first.
    Between,
    /// A time and some seconds.
    Plus,
    /// The last multiple of so many seconds, counted from the start of 1970.
    Floor,
    Year,
    Month,
    Day,
    Hour,
    Minute,
    /// Monday is 1.
    Weekday,
    /// The midnight that starts a year's month's day.
    Date,
    /// A count of units of so many nanoseconds since 1970.
    Epoch(i64),
}

impl TimeOp {
    /// The operation on one row. It reads only the operands that it takes.
    #[inline]
    pub fn apply_one(self, [a, b, c]: [f64; 3], precision: Precision) -> f64 {
        let time = Time::unpack(a);
        let part = |of: fn(DateTime) -> i16| time.map_or(f64::NAN, |time| of(time.civil()).into());
        match self {
            Self::Between => time
                .zip(Time::unpack(b))
                .map_or(f64::NAN, |(to, from)| rounded(to.seconds_since(from), precision)),
            Self::Plus => Time::pack(time.and_then(|time| time.plus(b))),
            Self::Floor => Time::pack(time.and_then(|time| floor(time, b))),
            Self::Year => part(|civil| civil.year()),
            Self::Month => part(|civil| civil.month().into()),
            Self::Day => part(|civil| civil.day().into()),
            Self::Hour => part(|civil| civil.hour().into()),
            Self::Minute => part(|civil| civil.minute().into()),
            Self::Weekday => part(|civil| civil.weekday().to_monday_one_offset().into()),
            Self::Date => Time::pack(date(a, b, c)),
            Self::Epoch(unit) => Time::pack(from_epoch(a, unit)),
        }
    }

    /// Sets each `out[row]` to what `apply_one` gives for that row.
    pub fn apply(self, operands: &[Operand; 3], precision: Precision, out: &mut [f64]) {
        let at = |row| operands.map(|operand| operand.at(row));
        if let (Self::Floor, Operand::Constant(step)) = (self, operands[1])
            && let Some(step) = step_nanos(step)
        {
            return by_period(operands[0], step, out, |row| self.apply_one(at(row), precision));
        }
        match self {
            Self::Year | Self::Month | Self::Day | Self::Hour | Self::Minute | Self::Weekday => {
                by_period(operands[0], NANOS_A_MINUTE, out, |row| {
                    self.apply_one(at(row), precision)
                });
            }
            _ => out
                .iter_mut()
                .enumerate()
                .for_each(|(row, out)| *out = self.apply_one(at(row), precision)),
        }
    }
}

/// Fills `out` with a result that is the same throughout each period. Neighbouring rows mostly
/// share one, and are spared the division.
fn by_period(times: Operand, period: i64, out: &mut [f64], result_at: impl Fn(usize) -> f64) {
    let (mut known, mut result) = (0..0, f64::NAN);
    for (row, out) in out.iter_mut().enumerate() {
        let Some(nanos) = Time::unpack(times.at(row)).map(Time::nanos) else {
            *out = f64::NAN;
            continue;
        };
        if !known.contains(&nanos) {
            let past = nanos.rem_euclid(period);
            known = nanos.saturating_sub(past)..nanos.saturating_add(period - past);
            result = result_at(row);
        }
        *out = result;
    }
}

/// A step of so many seconds, unless it is less than a nanosecond or longer than all times.
pub(crate) fn step_nanos(seconds: f64) -> Option<i64> {
    Time::EPOCH.plus(seconds).map(Time::nanos).filter(|&nanos| nanos > 0)
}

fn floor(time: Time, seconds: f64) -> Option<Time> {
    Time::from_nanos(time.nanos().checked_sub(time.nanos().rem_euclid(step_nanos(seconds)?))?)
}

fn date(year: f64, month: f64, day: f64) -> Option<Time> {
    let is_whole = [year, month, day].iter().all(|part| part.fract() == 0.0);
    let date = Date::new(year as i16, month as i8, day as i8).ok().filter(|_| is_whole)?;
    Time::from_civil(date.into(), Offset::UTC)
}

fn from_epoch(count: f64, unit: i64) -> Option<Time> {
    let fraction = (count.fract() * unit as f64).round_ties_even() as i128;
    let nanos = i128::from(count as i64) * i128::from(unit) + fraction;
    Time::from_nanos(nanos).filter(|_| count.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_gives_what_each_of_its_rows_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (mut nanos, stride) = (rng.i64(..) >> rng.u32(..40), 1 << rng.u32(20..48));
            let times = [(); 100].map(|()| {
                nanos = nanos.saturating_add(rng.i64(-stride / 4..stride));
                Time::pack(Time::from_nanos(nanos).filter(|_| rng.u8(..20) > 0))
            });
            let step = [1e-9, 0.25, 900.0, 86_400.0, 9e9, 0.0, f64::NAN][rng.usize(..7)];
            for op in [TimeOp::Floor, TimeOp::Year, TimeOp::Day, TimeOp::Minute, TimeOp::Weekday] {
                let (mut out, step_operand) = ([0.0; 100], Operand::Constant(step));
                op.apply(
                    &[Operand::Column(&times), step_operand, step_operand],
                    Precision::F64,
                    &mut out,
                );
                let expected = times.map(|time| op.apply_one([time, step, step], Precision::F64));
                assert_eq!(out.map(f64::to_bits), expected.map(f64::to_bits), "{op:?} {step}");
            }
        }
    }
}
