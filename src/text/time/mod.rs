//! Reads times and clock readings.
//!
//! - `detect` looks at the first cells of a field, and gives the [`Temporal`] that reads it.
//! - [`Temporal::parse`] defines each cell's value. `scan` finds the parts of a cell and `value`
//!   works out what they mean, unless the user stated a pattern for `strftime` to follow.
//! - `fast` gives the same values for whole columns, from a `template` of where the digits are.
//!
//! `explain` says why a cell is no time, `literal` reads one in an expression, and `epoch` reads a
//! count since 1970.

mod detect;
mod epoch;
mod explain;
mod fast;
mod literal;
mod scan;
mod strftime;
mod template;
#[cfg(test)]
mod tests;
mod value;
#[cfg(target_arch = "x86_64")]
mod x86;

use serde::{Deserialize, Serialize};

pub(crate) use self::detect::{by_pattern, detect};
pub(crate) use self::epoch::epoch;
pub(crate) use self::fast::convert;
pub(crate) use self::literal::{clock_literal, literal};
use self::strftime::TimePattern;
use self::value::{DateRule, TimeFault};
use crate::data::{ScalarType, Time, TimeKind};
use crate::problem::Message;

/// The order of the day, the month and the year in a date such as `01/02/03`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DateOrder {
    /// Day, month, year.
    Dmy,
    /// Month, day, year.
    Mdy,
    /// Year, month, day.
    Ymd,
}

impl DateOrder {
    const ALL: [Self; 3] = [Self::Dmy, Self::Mdy, Self::Ymd];

    fn phrase(self) -> &'static str {
        match self {
            Self::Dmy => "day first",
            Self::Mdy => "month first",
            Self::Ymd => "year first",
        }
    }
}

/// What the user has said of how times are written.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TimeOptions {
    pub order: Option<DateOrder>,
    pub patterns: Vec<String>,
}

/// Refuses a strftime pattern that is malformed, or gives neither a time nor a clock reading.
pub(crate) fn check_pattern(pattern: &str) -> Result<(), Message> {
    Temporal::of_pattern(pattern).map(drop)
}

/// How a field of times or of clock readings is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Temporal {
    Time(TimeFormat),
    Clock(ClockFormat),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TimeFormat {
    kind: TimeKind,
    spelling: TimeSpelling,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum TimeSpelling {
    Detected(DateRule),
    Stated(TimePattern),
}

/// Detected clock readings have no pattern.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ClockFormat(Option<TimePattern>);

impl Temporal {
    /// What a strftime pattern reads.
    pub fn of_pattern(pattern: &str) -> Result<Self, Message> {
        Ok(match TimePattern::new(pattern)? {
            (pattern, ScalarType::Time(kind)) => {
                Self::Time(TimeFormat { kind, spelling: TimeSpelling::Stated(pattern) })
            }
            (pattern, _) => Self::Clock(ClockFormat(Some(pattern))),
        })
    }

    pub fn scalar_type(&self) -> ScalarType {
        match self {
            Self::Time(format) => ScalarType::Time(format.kind),
            Self::Clock(_) => ScalarType::Number,
        }
    }

    /// A short phrase, such as "times, day first".
    pub fn describe(&self) -> String {
        let values = self.scalar_type().plural();
        match self {
            Self::Time(format) => match &format.spelling {
                TimeSpelling::Detected(rule) => format!("{values}, {}", rule.order.phrase()),
                TimeSpelling::Stated(pattern) => format!("{values}, as {pattern}"),
            },
            Self::Clock(ClockFormat(None)) => "clock readings".to_owned(),
            Self::Clock(ClockFormat(Some(pattern))) => format!("clock readings, as {pattern}"),
        }
    }

    /// A packed [`Time`], or the seconds of a clock reading. The cell is unquoted and trimmed.
    pub fn parse(&self, cell: &[u8]) -> Option<f64> {
        self.read(cell).ok()
    }

    /// Why [`Self::parse`] declines `cell`, and the option that helps.
    pub fn explain(&self, cell: &[u8]) -> Message {
        explain::bad_cell(self, cell)
    }

    fn read(&self, cell: &[u8]) -> Result<f64, TimeFault> {
        match self {
            Self::Time(TimeFormat { kind, spelling }) => {
                let (time, found) = match spelling {
                    TimeSpelling::Detected(rule) => {
                        let written = scan::time(cell).ok_or(TimeFault::Spelling)?;
                        (written.time(rule.order_of(&written.date)?)?, written.kind())
                    }
                    TimeSpelling::Stated(pattern) => pattern.time(cell)?,
                };
                if found == *kind { Ok(Time::pack(time)) } else { Err(TimeFault::Kind(found)) }
            }
            Self::Clock(ClockFormat(None)) => {
                scan::clock(cell).ok_or(TimeFault::Spelling)?.seconds()
            }
            Self::Clock(ClockFormat(Some(pattern))) => pattern.seconds(cell),
        }
    }

    fn pattern(&self) -> Option<&TimePattern> {
        match self {
            Self::Time(TimeFormat { spelling: TimeSpelling::Stated(pattern), .. }) => Some(pattern),
            Self::Time(_) => None,
            Self::Clock(ClockFormat(pattern)) => pattern.as_ref(),
        }
    }
}
