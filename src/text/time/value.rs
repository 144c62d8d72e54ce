//! What the parts that `scan` found mean. This is the plain twin of `template`.

use jiff::civil::Date;
use jiff::tz::Offset;

use super::DateOrder;
use super::epoch::scaled;
use super::scan::{
    DateStyle, HalfDay, Numeral, WrittenClock, WrittenDate, WrittenOffset, WrittenTime,
};
use crate::data::{NANOS_A_SECOND, Time, TimeKind};

pub(super) const SECONDS_A_DAY: i64 = 86_400;

/// Why a cell has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TimeFault {
    Spelling,
    NoSuchDate,
    NoSuchTime,
    OutOfRange,
    /// It is of this kind, and its field is of the other.
    Kind(TimeKind),
}

/// The style of a field's dates, and the order in which those are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct DateRule {
    pub style: DateStyle,
    pub order: DateOrder,
}

impl DateRule {
    /// A date of another style is read only if it shows its own order.
    pub fn order_of(self, date: &WrittenDate) -> Result<DateOrder, TimeFault> {
        if date.style == self.style {
            return Ok(self.order);
        }
        date.style.order().ok_or(TimeFault::Spelling)
    }
}

impl DateStyle {
    /// The order that the style implies.
    pub fn order(self) -> Option<DateOrder> {
        match self {
            Self::YearFirst => Some(DateOrder::Ymd),
            Self::NameFirst => Some(DateOrder::Mdy),
            Self::NameSecond | Self::Dotted => Some(DateOrder::Dmy),
            Self::Slashed => None,
        }
    }
}

impl WrittenDate {
    /// The year, the month and the day, if the parts have the right lengths for this order.
    pub fn arranged(&self, order: DateOrder) -> Option<[Numeral; 3]> {
        let [first, second, third] = self.parts;
        let [year, month, day] = match order {
            DateOrder::Dmy => [third, second, first],
            DateOrder::Mdy => [third, first, second],
            DateOrder::Ymd => [first, second, third],
        };
        let fits = matches!((year.digits, month.digits, day.digits), (2 | 4, 0..=2, 1..=2));
        fits.then_some([year, month, day])
    }

    pub fn date(&self, order: DateOrder) -> Result<Date, TimeFault> {
        let [year, month, day] = self.arranged(order).ok_or(TimeFault::Spelling)?;
        let year = if year.digits == 2 { full_year(year.value) } else { year.value };
        checked_date(year, month.value, day.value, self.weekday).ok_or(TimeFault::NoSuchDate)
    }

    /// The orders in which it is a date.
    pub fn orders(&self) -> impl Iterator<Item = DateOrder> {
        DateOrder::ALL.into_iter().filter(|&order| self.date(order).is_ok())
    }
}

/// The year that two digits stand for, as in POSIX.
pub(super) fn full_year(year: u32) -> u32 {
    year + if year < 69 { 2000 } else { 1900 }
}

/// The date, if it exists and falls on `weekday`. The numbers have at most 4, 2 and 2 digits.
#[inline]
pub(super) fn checked_date(year: u32, month: u32, day: u32, weekday: Option<u32>) -> Option<Date> {
    let date = Date::new(year as i16, month as i8, day as i8).ok()?;
    weekday.is_none_or(|day| day == date.weekday().to_monday_one_offset() as u32).then_some(date)
}

impl WrittenOffset {
    pub fn seconds(self) -> Result<i64, TimeFault> {
        if self.hours > 23 || self.minutes > 59 {
            return Err(TimeFault::NoSuchTime);
        }
        let seconds = i64::from(self.hours * 3600 + self.minutes * 60);
        Ok(if self.negative { -seconds } else { seconds })
    }
}

impl WrittenTime<'_> {
    pub fn kind(&self) -> TimeKind {
        if self.offset.is_some() { TimeKind::Instant } else { TimeKind::Local }
    }

    /// The time, to the nearest nanosecond.
    pub fn time(&self, order: DateOrder) -> Result<Time, TimeFault> {
        let date = self.date.date(order)?;
        let offset = self.offset.unwrap_or_default().seconds()?;
        let seconds = self.clock.whole_seconds(offset)?;
        let fraction = scaled(b"", self.clock.fraction, 9).ok_or(TimeFault::NoSuchTime)?;
        // The day ends with `24:00`.
        if (seconds, fraction) > (SECONDS_A_DAY, 0) {
            return Err(TimeFault::NoSuchTime);
        }
        let midnight = Offset::UTC.to_timestamp(date.into()).map_err(|_| TimeFault::OutOfRange)?;
        let seconds = i128::from(midnight.as_second() + seconds - offset);
        Time::from_nanos(seconds * i128::from(NANOS_A_SECOND) + i128::from(fraction))
            .ok_or(TimeFault::OutOfRange)
    }
}

impl WrittenClock<'_> {
    /// The seconds of a clock reading, correctly rounded.
    pub fn seconds(&self) -> Result<f64, TimeFault> {
        let whole = self.whole_seconds(0)?;
        let seconds = if self.fraction.is_empty() {
            whole as f64
        } else {
            let text = [itoa::Buffer::new().format(whole).as_bytes(), b".", self.fraction].concat();
            fast_float2::parse(text).map_err(|_| TimeFault::Spelling)?
        };
        Ok(if self.negative { -seconds } else { seconds })
    }

    /// The seconds before the fraction, on a clock that is `offset` seconds ahead of UTC.
    fn whole_seconds(&self, offset: i64) -> Result<i64, TimeFault> {
        let [hour, minute, second] =
            [self.hour, self.minute, self.second].map(|part| i64::from(part.value));
        let hour = match (self.half, hour) {
            (None, _) => hour,
            (Some(HalfDay::Am), 0..=12) => hour % 12,
            (Some(HalfDay::Pm), 1..=12) => hour % 12 + 12,
            _ => return Err(TimeFault::NoSuchTime),
        };
        // A leap second comes at the end of an hour of UTC.
        let is_leap = second == 60 && (minute - offset / 60).rem_euclid(60) == 59;
        if minute > 59 || (second > 59 && !is_leap) {
            return Err(TimeFault::NoSuchTime);
        }
        Ok(hour * 3600 + minute * 60 + second.min(59))
    }
}
