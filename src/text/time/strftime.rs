//! Reads times by a strftime pattern that the user has stated.

use std::fmt;

use jiff::civil::{self, Date};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use super::value::TimeFault;
use crate::data::{NANOS_A_SECOND, ScalarType, Time, TimeKind};
use crate::problem::{Message, message};
use crate::text::dialect::excerpt;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct TimePattern {
    text: String,
    /// How long a time is when the pattern writes it.
    width: usize,
}

impl TimePattern {
    /// The pattern and what it gives. Both are found by writing a known time and reading it back,
    /// so that jiff alone has to know the directives.
    pub fn new(text: &str) -> Result<(Self, ScalarType), Message> {
        let refusal = |why: &str| message!("the time pattern {} {why}", excerpt(text.as_bytes()));
        let read_back = |hour| {
            let civil = civil::datetime(1999, 1, 2, hour, 4, 5, 0);
            let mut known = BrokenDownTime::from(civil);
            known.set_offset(Some(Offset::UTC));
            known.set_timestamp(Offset::UTC.to_timestamp(civil).ok());
            let written = known.to_string(text)?;
            Ok((BrokenDownTime::parse(text, &written)?, written.len()))
        };
        let unreadable = |cause: jiff::Error| refusal(&format!("cannot be used: {cause}"));
        let (parts, width) = read_back(3).map_err(unreadable)?;
        let (afternoon, _) = read_back(15).map_err(unreadable)?;
        let has_clock = parts.hour().or(parts.minute()).or(parts.second()).is_some();
        let scalar_type = if afternoon.hour().is_some_and(|hour| hour != 15) {
            return Err(refusal("has a 12-hour clock but no %p; %H is the 24-hour clock"));
        } else if let Ok((_, kind)) = time_of(&parts, false) {
            ScalarType::Time(kind)
        } else if has_date(&parts) || parts.offset().is_some() {
            return Err(refusal("leaves out a part of the time, such as the year or the hour"));
        } else if has_clock {
            ScalarType::Number
        } else {
            return Err(refusal("has no date or time of day, such as %Y%m%d or %H%M"));
        };
        Ok((Self { text: text.to_owned(), width }, scalar_type))
    }

    pub fn time(&self, cell: &[u8]) -> Result<(Time, TimeKind), TimeFault> {
        time_of(&self.parts(cell)?, cell.starts_with(b"-"))
    }

    pub fn seconds(&self, cell: &[u8]) -> Result<f64, TimeFault> {
        let parts = self.parts(cell)?;
        let [hour, minute, second] =
            [parts.hour(), parts.minute(), parts.second()].map(|part| i64::from(part.unwrap_or(0)));
        let whole = (hour * 60 + minute) * 60 + second;
        let nanos = whole * NANOS_A_SECOND + i64::from(parts.subsec_nanosecond().unwrap_or(0));
        // Both numbers are exact, so the quotient is correctly rounded.
        Ok(nanos as f64 / 1e9)
    }

    /// Whether `cell` is a run of digits that is shorter than the pattern writes. Nothing shows
    /// which part lacks a digit: under `%H%M%S`, `10000` could be one o'clock or ten.
    pub fn is_short_number(&self, cell: &[u8]) -> bool {
        cell.len() < self.width && cell.iter().all(u8::is_ascii_digit)
    }

    fn parts(&self, cell: &[u8]) -> Result<BrokenDownTime, TimeFault> {
        let parts =
            BrokenDownTime::parse(&self.text, cell).ok().or_else(|| self.other_offset(cell));
        parts
            .filter(|parts| parts.timestamp().is_some() || !self.is_short_number(cell))
            .ok_or(TimeFault::Spelling)
    }

    /// In C and Python `%z` also reads `+01:00` and `Z`, which in jiff it does not.
    fn other_offset(&self, cell: &[u8]) -> Option<BrokenDownTime> {
        let (before, after) = self.text.rsplit_once("%z")?;
        let with = |offset| BrokenDownTime::parse([before, offset, after].concat(), cell).ok();
        with("%:::z").or_else(|| {
            let mut parts = with("Z")?;
            parts.set_offset(Some(Offset::UTC));
            Some(parts)
        })
    }
}

impl fmt::Display for TimePattern {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}

fn has_date(parts: &BrokenDownTime) -> bool {
    parts.year().or(parts.iso_week_year()).is_some() || parts.month().is_some() || has_day(parts)
}

/// Whether anything narrows the date down further than a year or a month.
fn has_day(parts: &BrokenDownTime) -> bool {
    let week = parts.iso_week().or(parts.sunday_based_week()).or(parts.monday_based_week());
    parts.day().or(week).is_some() || parts.day_of_year().is_some() || parts.weekday().is_some()
}

/// The time that `parts` give. The fraction of a `negative` count since 1970 is negative too.
fn time_of(parts: &BrokenDownTime, negative: bool) -> Result<(Time, TimeKind), TimeFault> {
    let time = if let Some(timestamp) = parts.timestamp() {
        let fraction = i128::from(parts.subsec_nanosecond().unwrap_or(0));
        Time::from_nanos(timestamp.as_nanosecond() + if negative { -fraction } else { fraction })
    } else {
        let date = match parts.year() {
            // A year or a month stands for its first day.
            Some(year) if !has_day(parts) && parts.hour().is_none() => {
                Date::new(year, parts.month().unwrap_or(1), 1)
            }
            _ => parts.to_date(),
        };
        let date = date.map_err(|_| TimeFault::NoSuchDate)?;
        let clock = parts.to_time().map_err(|_| TimeFault::NoSuchTime)?;
        Time::from_civil(date.to_datetime(clock), parts.offset().unwrap_or(Offset::UTC))
    };
    let is_instant = parts.timestamp().is_some() || parts.offset().is_some();
    let kind = if is_instant { TimeKind::Instant } else { TimeKind::Local };
    Ok((time.ok_or(TimeFault::OutOfRange)?, kind))
}
