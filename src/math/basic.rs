//! Conditions, order and remainders: the operations that need no series.

use super::lanes::{Real, two_to};

/// The outcome of comparing `a` with `b`, as 1, 0 or NaN.
#[inline(always)]
pub(super) fn condition<T: Real>(holds: T::Mask, a: T, b: T) -> T {
    T::select(holds, 1.0, 0.0).unless_missing(a, b)
}

#[inline(always)]
pub(super) fn and<T: Real>(a: T, b: T) -> T {
    T::select(a.equals(0.0) | b.equals(0.0), 0.0, T::from(1.0).unless_missing(a, b))
}

#[inline(always)]
pub(super) fn or<T: Real>(a: T, b: T) -> T {
    let either = a.abs().greater(0.0) | b.abs().greater(0.0);
    T::select(either, 1.0, T::from(0.0).unless_missing(a, b))
}

#[inline(always)]
pub(super) fn choose<T: Real>(condition: T, yes: T, no: T) -> T {
    T::select(condition.is_nan(), f64::NAN, T::select(condition.equals(0.0), no, yes))
}

#[inline(always)]
pub(super) fn min<T: Real>(a: T, b: T) -> T {
    T::select(a.less(b) | (a.equals(b) & a.has_minus_sign()) | a.is_nan(), a, b)
}

#[inline(always)]
pub(super) fn max<T: Real>(a: T, b: T) -> T {
    T::select(a.greater(b) | (a.equals(b) & b.has_minus_sign()) | a.is_nan(), a, b)
}

/// Declines with NaN when the quotient is too large to be exact, or the divisor is infinite.
#[inline(always)]
pub(super) fn common_remainder<T: Real>(a: T, b: T) -> T {
    let quotient = (a.abs() / b.abs()).floor();
    let rest = (-quotient).fma(b.abs(), a.abs());
    // The division may have rounded up to a whole number.
    let rest = T::select(rest.less(0.0), rest + b.abs(), rest);
    T::select(quotient.less(two_to(52)), with_sign_of_divisor(rest.copysign(a), b), f64::NAN)
}

pub(super) fn remainder<T: Real>(a: T, b: T) -> T {
    with_sign_of_divisor(a.fmod(b), b)
}

#[inline(always)]
fn with_sign_of_divisor<T: Real>(rest: T, divisor: T) -> T {
    let opposed = (rest.less(0.0) ^ divisor.less(0.0)) & !rest.equals(0.0);
    T::select(opposed, rest + divisor, rest).copysign(divisor)
}
