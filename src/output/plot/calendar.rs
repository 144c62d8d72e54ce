//! Chooses and labels the ticks of a time axis, whose values are seconds since 1970.
//!
//! A label has only what changes from tick to tick. The date or the year is a caption under the
//! first tick, and under each tick where it changes.

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};

use super::axis::{Scale, Ticks};

pub(super) const DAY: f64 = 86_400.0;
/// It is wider than the range of any time, and leaves room for margins within jiff's range.
pub(super) const MAX_SECONDS: f64 = 1e10;
/// An axis is long enough for a few ticks of a millisecond.
const MIN_SPAN: f64 = 0.003;
const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;

/// The distance between ticks.
#[derive(Clone, Copy)]
enum TickStep {
    Milliseconds(i64),
    /// They are counted from the first of each month.
    Days(i8),
    Months(i8),
    Years(i16),
}

impl TickStep {
    /// Every step that the scale allows, from the shortest.
    fn all(scale: Scale) -> Vec<Self> {
        let sixtieths = [1, 2, 5, 10, 15, 30];
        let clock = [1, 2, 5, 10, 20, 50, 100, 200, 500]
            .into_iter()
            .chain(sixtieths.map(|count| count * SECOND))
            .chain(sixtieths.map(|count| count * MINUTE))
            .chain([1, 2, 3, 6, 12].map(|count| count * HOUR));
        let clock = clock.filter(|_| scale == Scale::Time).map(Self::Milliseconds);
        clock
            .chain([1, 2, 4, 7, 14].map(Self::Days))
            .chain([1, 2, 3, 6].map(Self::Months))
            .chain([1, 2, 5, 10, 20, 50, 100, 200].map(Self::Years))
            .collect()
    }

    /// Its usual length.
    fn seconds(self) -> f64 {
        match self {
            Self::Milliseconds(count) => count as f64 / 1e3,
            Self::Days(count) => f64::from(count) * DAY,
            Self::Months(count) => f64::from(count) * 30.0 * DAY,
            Self::Years(count) => f64::from(count) * 365.0 * DAY,
        }
    }

    /// The ticks from `low` to `high`, all in milliseconds.
    fn ticks(self, low: i64, high: i64) -> Vec<i64> {
        let (first, last) = (civil(low).date(), civil(high).date());
        let midnights = |start: Date, period, is_tick: &dyn Fn(&Date) -> bool| {
            let dates = start.series(period).take_while(|&date| date <= last).filter(is_tick);
            let times = dates.filter_map(|date| Offset::UTC.to_timestamp(date.into()).ok());
            times.map(Timestamp::as_millisecond).collect()
        };
        let mut ticks: Vec<_> = match self {
            Self::Milliseconds(count) => {
                (low.div_euclid(count)..=high.div_euclid(count)).map(|at| at * count).collect()
            }
            // A tick late in the month would crowd the next month's first.
            Self::Days(count) => midnights(first, 1.day(), &|date| {
                (date.day() - 1) % count == 0 && date.day() - 1 + count <= date.days_in_month()
            }),
            Self::Months(count) => midnights(first.first_of_month(), 1.month(), &|date| {
                (date.month() - 1) % count == 0
            }),
            Self::Years(count) => {
                midnights(first.first_of_year(), 1.year(), &|date| date.year() % count == 0)
            }
        };
        ticks.retain(|tick| (low..=high).contains(tick));
        ticks
    }

    /// The `strftime` patterns of a tick's label and of its caption.
    fn patterns(self) -> (&'static str, &'static str) {
        match self {
            Self::Milliseconds(..10) => ("%H:%M:%S%.3f", "%F"),
            Self::Milliseconds(..100) => ("%H:%M:%S%.2f", "%F"),
            Self::Milliseconds(..SECOND) => ("%H:%M:%S%.1f", "%F"),
            Self::Milliseconds(..MINUTE) => ("%H:%M:%S", "%F"),
            Self::Milliseconds(_) => ("%H:%M", "%F"),
            Self::Days(_) => ("%b %-d", "%Y"),
            Self::Months(_) => ("%b", "%Y"),
            Self::Years(_) => ("%Y", ""),
        }
    }
}

/// What an axis adds at each end of times that span so many seconds.
pub(super) fn padding(span: f64, scale: Scale, margin: f64) -> f64 {
    match scale {
        _ if span > 0.0 => (span * margin).max((MIN_SPAN - span) / 2.0),
        Scale::Date => DAY,
        _ => 1.0,
    }
}

/// About `intervals + 1` ticks or fewer, and at least two.
pub(super) fn ticks(low: f64, high: f64, scale: Scale, intervals: usize) -> Ticks {
    let steps = TickStep::all(scale);
    let too_short = steps.partition_point(|step| step.seconds() * (intervals as f64) < high - low);
    let (first, last) = ((low * 1e3).ceil() as i64, (high * 1e3).floor() as i64);
    // A long step may fall within the range only once.
    let mut longest_first = steps.iter().take(too_short + 1).rev();
    let found = longest_first
        .find_map(|step| Some((step, step.ticks(first, last))).filter(|(_, it)| it.len() >= 2));
    let Some((step, times)) = found else { return Ticks::default() };

    let (label, caption) = step.patterns();
    let written = |pattern| {
        times
            .iter()
            .map(move |&time| (time as f64 / 1e3, civil(time).strftime(pattern).to_string()))
    };
    let mut captions: Vec<_> = written(caption).filter(|(_, text)| !text.is_empty()).collect();
    captions.dedup_by(|(_, later), (_, earlier)| later == earlier);
    Ticks { marks: written(label).collect(), captions, ..Ticks::default() }
}

fn civil(milliseconds: i64) -> DateTime {
    let time = Timestamp::from_millisecond(milliseconds);
    Offset::UTC.to_datetime(time.expect("an axis shows no time beyond the limit"))
}
