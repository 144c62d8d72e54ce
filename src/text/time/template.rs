//! The shape of a written time: where its digits are, and which bytes lie between them.
//!
//! A token has a template's shape if each byte is a digit or is the very same byte. Names, AM and
//! PM, offsets and quotes are all such fixed bytes, so what they mean is worked out only once.

use std::ops::RangeInclusive;

use jiff::civil::Date;

use super::scan::{self, HalfDay, Numeral, WrittenClock};
use super::value::{SECONDS_A_DAY, checked_date, full_year};
use super::{Temporal, TimeFormat, TimeSpelling};
use crate::data::{NANOS_A_SECOND, Time};

/// A token is seen through three windows of 16 bytes, which overlap so as to stay inside it.
pub(super) type TokenWindows = [[u8; 16]; 3];
/// The lengths of token that the windows can cover.
pub(super) const LENGTHS: RangeInclusive<usize> = 4..=48;
/// In a gather, this stands for a digit that is not written, and so is zero.
pub(super) const NO_DIGIT: u8 = 0x80;
/// Up to this hour a clock reading's nanoseconds are below 2^53, and so are exact as a float.
const MOST_HOURS: u32 = 2500;

/// Where each number's digits end among the gathered ones, which are
/// `YYYY MMDD hhhh mmss ffff ffff 000f 0000`.
const YEAR_END: usize = 4;
const MONTH_END: usize = 6;
const DAY_END: usize = 8;
const HOUR_END: usize = 12;
const MINUTE_END: usize = 14;
const SECOND_END: usize = 16;
const FRACTION_PLACES: [usize; 9] = [16, 17, 18, 19, 20, 21, 22, 23, 27];
/// Each two pairs of gathered digits make one number, with these weights.
pub(super) const PAIR_WEIGHTS: [i16; 16] =
    [100, 1, 256, 1, 100, 1, 60, 1, 100, 1, 100, 1, 0, 1, 0, 0];

/// The year, 256 times the month plus the day, the hour, the seconds within the hour, and the
/// fraction in pieces of four, four and one digits.
pub(super) type TokenNumbers = [u32; 8];

pub(super) struct Template {
    pub length: usize,
    /// The least that each byte may be, and how much more.
    pub least: TokenWindows,
    pub spread: TokenWindows,
    /// For each window, where in it each of the gathered digits is.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    pub gathers: [[u8; 32]; 3],
    /// Where in the token each of the gathered digits is.
    places: [u8; 32],
    hours: RangeInclusive<u32>,
    /// Whether hour 12 counts as hour 0.
    has_half_day: bool,
    /// The seconds that PM and the offset add.
    shift: i64,
    meaning: TemplateMeaning,
}

enum TemplateMeaning {
    Time(DayNumbers),
    Clock { sign: f64 },
}

/// Turns a template's dates into days since 1970, and remembers the last, as rows mostly repeat it.
struct DayNumbers {
    has_short_year: bool,
    /// The month if it is a name, or else zero.
    named_month: u32,
    weekday: Option<u32>,
    last_date: [u32; 2],
    last_day: i64,
}

impl Template {
    /// The shape of `token`, if that is a time or a clock reading as `temporal` has them.
    pub fn learn(temporal: &Temporal, token: &[u8]) -> Option<Self> {
        let (start, cell) = match token {
            [b'"', cell @ .., b'"'] => (1, cell),
            [b' ', ..] => (token.len() - token.trim_ascii_start().len(), token.trim_ascii_start()),
            _ => (0, token),
        };
        let mut places = [NO_DIGIT; 32];
        let mut place = |numeral: Numeral, end: usize| {
            for digit in 0..numeral.digits {
                places[end - numeral.digits + digit] = (start + numeral.start + digit) as u8;
            }
        };
        let (clock, last_hour, offset, meaning) = match temporal {
            _ if !LENGTHS.contains(&token.len()) || temporal.pattern().is_some() => return None,
            Temporal::Time(TimeFormat { kind, spelling: TimeSpelling::Detected(rule) }) => {
                let written = scan::time(cell).filter(|written| written.kind() == *kind)?;
                let [year, month, day] =
                    written.date.arranged(rule.order_of(&written.date).ok()?)?;
                place(year, YEAR_END);
                place(month, MONTH_END);
                place(day, DAY_END);
                let days = DayNumbers {
                    has_short_year: year.digits == 2,
                    named_month: if month.digits == 0 { month.value } else { 0 },
                    weekday: written.date.weekday,
                    last_date: [u32::MAX; 2],
                    last_day: 0,
                };
                let offset = written.offset.unwrap_or_default().seconds().ok()?;
                (written.clock, 23, offset, TemplateMeaning::Time(days))
            }
            _ => {
                let clock = scan::clock(cell).filter(|clock| clock.hour.digits <= 4)?;
                let sign = if clock.negative { -1.0 } else { 1.0 };
                (clock, MOST_HOURS, 0, TemplateMeaning::Clock { sign })
            }
        };
        let WrittenClock { hour, minute, second, fraction, fraction_start, half, .. } = clock;
        place(hour, HOUR_END);
        place(minute, MINUTE_END);
        place(second, SECOND_END);
        for (digit, &gathered) in FRACTION_PLACES.get(..fraction.len())?.iter().enumerate() {
            places[gathered] = (start + fraction_start + digit) as u8;
        }
        let (least, spread) = bounds(token, &places);
        Some(Self {
            length: token.len(),
            least,
            spread,
            gathers: gathers(token.len(), &places),
            places,
            hours: if half.is_some() { 1..=12 } else { 0..=last_hour },
            has_half_day: half.is_some(),
            shift: if half == Some(HalfDay::Pm) { SECONDS_A_DAY / 2 } else { 0 } - offset,
            meaning,
        })
    }

    /// The numbers in `token`, which has the template's length, if it has its shape too. This is
    /// the portable form of `x86::numbers`.
    #[inline(always)]
    pub fn numbers(&self, token: &[u8]) -> Option<TokenNumbers> {
        let bytes = windows(token);
        let mut excess = [0; 16];
        for ((bytes, least), spread) in bytes.iter().zip(&self.least).zip(&self.spread) {
            for at in 0..16 {
                excess[at] |= bytes[at].wrapping_sub(least[at]).saturating_sub(spread[at]);
            }
        }
        if excess != [0; 16] {
            return None;
        }
        let digit = |at: usize| token.get(usize::from(self.places[at])).map_or(0, |it| it & 15);
        let pair = |at| u32::from(digit(2 * at) * 10 + digit(2 * at + 1)) * PAIR_WEIGHTS[at] as u32;
        let mut numbers = [0; 8];
        for (at, number) in numbers.iter_mut().enumerate() {
            *number = pair(2 * at) + pair(2 * at + 1);
        }
        Some(numbers)
    }

    /// What [`Temporal::parse`] gives for a token with these numbers. The rare ones, such as
    /// `24:00`, are declined.
    #[inline(always)]
    pub fn value(&mut self, numbers: TokenNumbers) -> Option<f64> {
        let [year, month_and_day, hour, within_hour, high, low, last, _] = numbers;
        if hour < *self.hours.start() || hour > *self.hours.end() {
            return None;
        }
        let hour = if self.has_half_day & (hour == 12) { 0 } else { hour };
        let seconds = i64::from(hour * 3600 + within_hour) + self.shift;
        let nanos = seconds * NANOS_A_SECOND + i64::from(high * 100_000 + low * 10 + last);
        match &mut self.meaning {
            TemplateMeaning::Time(days) => {
                let midnight = days.of(year, month_and_day)? * SECONDS_A_DAY * NANOS_A_SECOND;
                Some(Time::pack(Time::from_nanos(midnight + nanos)?))
            }
            // Both numbers are exact, so the quotient is correctly rounded.
            TemplateMeaning::Clock { sign } => Some(nanos as f64 / 1e9 * *sign),
        }
    }
}

impl DayNumbers {
    #[inline(always)]
    fn of(&mut self, year: u32, month_and_day: u32) -> Option<i64> {
        if [year, month_and_day] != self.last_date {
            let full = if self.has_short_year { full_year(year) } else { year };
            // Within these years no sum of nanoseconds overflows.
            if !(1678..=2261).contains(&full) {
                return None;
            }
            let (month, day) = (month_and_day / 256 + self.named_month, month_and_day % 256);
            let date = checked_date(full, month, day, self.weekday)?;
            self.last_day =
                date.duration_since(Date::constant(1970, 1, 1)).as_secs() / SECONDS_A_DAY;
            self.last_date = [year, month_and_day];
        }
        Some(self.last_day)
    }
}

/// The windows on a token whose length is in [`LENGTHS`]. A short one fills only the first.
#[inline(always)]
pub(super) fn windows(token: &[u8]) -> TokenWindows {
    fn ends<const N: usize>(token: &[u8]) -> Option<[[u8; N]; 2]> {
        Some([*token.first_chunk()?, *token.last_chunk()?])
    }
    if let Some([first, last]) = ends::<16>(token) {
        let middle = token[(token.len() - 16) / 2..].first_chunk().unwrap_or(&first);
        [first, *middle, last]
    } else if let Some(halves) = ends::<8>(token) {
        [bytemuck::cast(halves), [0; 16], [0; 16]]
    } else {
        let [first, last] = ends::<4>(token).unwrap_or_default();
        [bytemuck::cast([first, last, [0; 4], [0; 4]]), [0; 16], [0; 16]]
    }
}

/// The least that each byte may be, and how much more, for a token with digits at `places`.
fn bounds(token: &[u8], places: &[u8; 32]) -> (TokenWindows, TokenWindows) {
    let (mut least, mut spread) = ([0; *LENGTHS.end()], [0; *LENGTHS.end()]);
    least[..token.len()].copy_from_slice(token);
    for (gathered, &place) in places.iter().enumerate().filter(|(_, place)| **place != NO_DIGIT) {
        let is_tens_of_sixty = [MINUTE_END - 2, SECOND_END - 2].contains(&gathered);
        least[usize::from(place)] = b'0';
        spread[usize::from(place)] = if is_tens_of_sixty { 5 } else { 9 };
    }
    (windows(&least[..token.len()]), windows(&spread[..token.len()]))
}

/// Finds each of `places` in the windows on a token of this length.
fn gathers(length: usize, places: &[u8; 32]) -> [[u8; 32]; 3] {
    // They count from 1, as a byte that a window does not fill is 0.
    let ordinals: [u8; *LENGTHS.end()] = std::array::from_fn(|place| place as u8 + 1);
    let mut seen_at = [0; *LENGTHS.end() + 1];
    for (at, &ordinal) in windows(&ordinals[..length]).as_flattened().iter().enumerate() {
        seen_at[usize::from(ordinal)] = at as u8;
    }
    let mut gathers = [[NO_DIGIT; 32]; 3];
    for (gathered, &place) in places.iter().enumerate().filter(|(_, place)| **place != NO_DIGIT) {
        let at = seen_at[usize::from(place) + 1];
        gathers[usize::from(at / 16)][gathered] = at % 16;
    }
    gathers
}
