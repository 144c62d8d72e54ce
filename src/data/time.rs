//! Times, and the form in which they share a block's columns with numbers.
//!
//! A time is 64-bit nanoseconds. In a column it is *packed*: its magnitude is taken as the bits of
//! a float, and its sign as that float's sign. Packed times sort and compare as the times do, and
//! NaN is still missing. So filters, `if`, `lag`, `min`, `max`, `first`, `last` and keys handle
//! them as they do numbers, and only arithmetic has to unpack them.

use std::fmt;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

pub(crate) const NANOS_A_SECOND: i64 = 1_000_000_000;
/// A larger magnitude would pack to an infinity or a NaN.
const MOST_NANOS: u64 = f64::MAX.to_bits();

/// Nanoseconds since the start of 1970, between the years 1678 and 2261 or a little beyond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Time(i64);

/// What a time counts from. The two kinds do not mix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum TimeKind {
    /// It was written without an offset, and is taken as written.
    Local,
    /// It was written with an offset or `Z`, and is held in UTC.
    Instant,
}

impl Time {
    pub const EPOCH: Self = Self(0);

    /// `None` if it is out of range.
    pub fn from_nanos(nanos: impl Into<i128>) -> Option<Self> {
        let nanos = nanos.into();
        (nanos.unsigned_abs() <= MOST_NANOS.into()).then_some(Self(nanos as i64))
    }

    /// The time at which a clock with this offset shows `civil`. `None` if it is out of range.
    pub fn from_civil(civil: DateTime, offset: Offset) -> Option<Self> {
        Self::from_nanos(offset.to_timestamp(civil).ok()?.as_nanosecond())
    }

    pub fn nanos(self) -> i64 {
        self.0
    }

    /// Its date and its time of day, which for an instant are those of UTC.
    pub fn civil(self) -> DateTime {
        let timestamp = Timestamp::from_nanosecond(self.0.into());
        Offset::UTC.to_datetime(timestamp.expect("a timestamp has the wider range"))
    }

    /// The seconds from `earlier` to this time.
    #[inline]
    pub fn seconds_since(self, earlier: Self) -> f64 {
        let nanos = self.0.abs_diff(earlier.0) as f64;
        if self < earlier { -nanos / 1e9 } else { nanos / 1e9 }
    }

    pub fn seconds_since_1970(self) -> f64 {
        self.seconds_since(Self::EPOCH)
    }

    /// The time so many seconds later, to the nearest nanosecond. `None` if it is out of range.
    #[inline]
    pub fn plus(self, seconds: f64) -> Option<Self> {
        // The fraction is scaled by itself, so that a long span does not round it away.
        let (whole, fraction) = (seconds as i64, (seconds.fract() * 1e9).round_ties_even() as i64);
        let nanos = i128::from(whole) * i128::from(NANOS_A_SECOND) + i128::from(fraction);
        Self::from_nanos(nanos + i128::from(self.0)).filter(|_| seconds.is_finite())
    }

    /// A time as a column holds it. No time is NaN.
    #[inline]
    pub fn pack(time: impl Into<Option<Self>>) -> f64 {
        let Some(Self(nanos)) = time.into() else { return f64::NAN };
        f64::from_bits(nanos.unsigned_abs() | (nanos as u64 & 1 << 63))
    }

    #[inline]
    pub fn unpack(packed: f64) -> Option<Self> {
        let magnitude = packed.abs().to_bits() as i64;
        packed
            .is_finite()
            .then(|| Self(if packed.is_sign_negative() { -magnitude } else { magnitude }))
    }

    /// It displays as `2024-01-05T10:00:00.25`, with a `Z` if it is an instant.
    pub fn shown(self, kind: TimeKind) -> impl fmt::Display {
        ShownTime(self, kind)
    }
}

struct ShownTime(Time, TimeKind);

impl fmt::Display for ShownTime {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", self.0.civil(), if self.1 == TimeKind::Instant { "Z" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_keeps_every_nanosecond_and_the_order() {
        let mut rng = fastrand::Rng::with_seed(1);
        let most = MOST_NANOS as i64;
        let mut nanos = vec![-most, -1, 0, 1, most];
        nanos.extend((0..1000).map(|_| rng.i64(-most..=most) >> rng.u32(..64)));
        let times: Vec<_> = nanos.into_iter().map(|it| Time::from_nanos(it).unwrap()).collect();
        for pair in times.windows(2) {
            let [a, b] = [pair[0], pair[1]].map(Time::pack);
            assert_eq!(Time::unpack(a), Some(pair[0]));
            assert_eq!(a.partial_cmp(&b), Some(pair[0].cmp(&pair[1])));
        }
        assert_eq!((Time::from_nanos(most + 1), Time::unpack(Time::pack(None))), (None, None));
    }

    #[test]
    fn seconds_are_added_to_the_nanosecond_and_shown_without_trailing_zeros() {
        let start = Time::from_civil("2024-01-05T10:00".parse().unwrap(), Offset::UTC).unwrap();
        let later = |seconds| start.plus(seconds).map(|it| it.shown(TimeKind::Local).to_string());
        assert_eq!(later(0.25).unwrap(), "2024-01-05T10:00:00.25");
        assert_eq!(later(-86_400.000_000_001).unwrap(), "2024-01-04T09:59:59.999999999");
        assert_eq!([later(f64::NAN), later(f64::INFINITY), later(1e10)], [None, None, None]);
        assert_eq!(start.shown(TimeKind::Instant).to_string(), "2024-01-05T10:00:00Z");
        assert_eq!(start.seconds_since(start.plus(0.1).unwrap()), -0.1);
    }
}
