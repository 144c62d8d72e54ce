//! Reads a count since 1970 from its digits, as a float would lose the last of them.

use crate::data::Time;
use crate::text::number::{digits, unsigned};

/// The time that is `cell` units after the start of 1970, to the nearest nanosecond. The unit is a
/// power of ten, and `decimal` is the file's decimal mark.
pub(crate) fn epoch(cell: &[u8], decimal: u8, unit_nanos: i64) -> Option<Time> {
    let count = unsigned(cell);
    let nanos = match integer(count) {
        Some(count) => i128::from(count) * i128::from(unit_nanos),
        None => decimal_number(count, decimal, unit_nanos.ilog10().into())?.into(),
    };
    Time::from_nanos(if cell.starts_with(b"-") { -nanos } else { nanos })
}

/// The value of 1 to 19 digits, which cannot overflow.
#[inline]
fn integer(text: &[u8]) -> Option<u64> {
    if !(1..=19).contains(&text.len()) {
        return None;
    }
    text.iter().try_fold(0, |value, &byte| {
        let digit = byte.wrapping_sub(b'0');
        (digit <= 9).then(|| value * 10 + u64::from(digit))
    })
}

/// An unsigned decimal number times ten to the `power`, rounded to a whole number.
fn decimal_number(text: &[u8], decimal: u8, power: i64) -> Option<u64> {
    let (whole, rest) = split_digits(text);
    let (fraction, rest) = rest.strip_prefix(&[decimal]).map_or((&[][..], rest), split_digits);
    let exponent = match rest {
        [] => 0,
        [b'e' | b'E' | b'd' | b'D', exponent @ ..] => {
            str::from_utf8(exponent).ok()?.parse::<i32>().ok()?
        }
        _ => return None,
    };
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    scaled(whole, fraction, power + i64::from(exponent))
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(digits(text).0)
}

/// `whole.fraction` times ten to the `power`, rounded to the nearest whole number or the even one.
/// `None` if that is too large.
pub(super) fn scaled(whole: &[u8], fraction: &[u8], power: i64) -> Option<u64> {
    let Ok(kept) = usize::try_from(whole.len() as i64 + power) else { return Some(0) };
    let mut digits = whole.iter().chain(fraction).map(|byte| u64::from(byte - b'0'));
    let push = |value: u64, digit| value.checked_mul(10)?.checked_add(digit);
    let value = digits.by_ref().take(kept).try_fold(0, push)?;
    let rounds_up = match digits.next() {
        Some(5) => value % 2 == 1 || digits.any(|digit| digit > 0),
        Some(digit) => digit > 5,
        None if value == 0 => return Some(0),
        None => {
            let zeros = u32::try_from(kept - (whole.len() + fraction.len())).ok()?;
            return value.checked_mul(10u64.checked_pow(zeros)?);
        }
    };
    value.checked_add(rounds_up.into())
}
