//! Exponentials, logarithms and powers, and the functions that are built on them.

use std::f64::consts::FRAC_1_SQRT_2;

use super::constants::{
    ERF, EXP, EXPM1, LN_2, LOG, LOG_FOR_POW, LOG2_E, LOG10_E, SCALED_ERFC, TWO_THIRDS,
};
use super::lanes::{Bits, MANTISSA, ROUNDER, Real, two_to};
use super::pair::Pair;

/// Beyond this, in either direction, an exponential overflows or vanishes.
const EXP_LIMIT: f64 = 750.0;
/// From here on `tanh` rounds to 1.
const TANH_LIMIT: f64 = 20.0;
/// Here `sinh` and `cosh` have overflowed, but a quarter of the exponential has not.
const HYPERBOLIC_LIMIT: f64 = 710.6;
/// From here down `expm1` rounds to -1.
const EXPM1_LIMIT: f64 = -40.0;
/// From here on `erf` rounds to 1.
const ERF_LIMIT: f64 = 6.0;
/// Below this size, a function that starts as x rounds to x.
const TINY: f64 = two_to(-54);

#[inline(always)]
pub(super) fn exp<T: Real>(x: T) -> T {
    exp_of_pair(Pair { high: x, low: T::from(0.0) })
}

/// With x = k ln 2 + r, this is 2^k exp(r). Only the last addition rounds noticeably, so a
/// power that a double can hold comes out exact.
#[inline(always)]
fn exp_of_pair<T: Real>(x: Pair<T>) -> T {
    let limit = Pair { high: T::from(EXP_LIMIT).copysign(x.high), low: T::from(0.0) };
    let x = Pair::select(x.high.abs().greater(EXP_LIMIT), limit, x);
    let k = x.high.fma(LOG2_E[0], ROUNDER) - ROUNDER;
    let r = k.fma(-LN_2[0], x.high);
    let r_low = k.fma(-LN_2[1], x.low);

    let head = Pair::ordered_sum(T::from(1.0), r).plus_smaller(Pair::product(r, r * 0.5));
    let tail = (r * r * r).fma(r.polynomial(&EXP), head.low);
    let mantissa = head.high + (head.high + tail).fma(r_low, tail);

    // The scaling takes two steps, because 2^k itself may be out of range.
    let half = (k * 0.5).floor();
    mantissa * half.power_of_two() * (k - half).power_of_two()
}

/// Computes t / (t + 2), where t = exp(2|x|) - 1.
#[inline(always)]
pub(super) fn tanh<T: Real>(x: T) -> T {
    let size = T::select(x.abs().greater(TANH_LIMIT), TANH_LIMIT, x.abs());
    let k = size.fma(2.0 * LOG2_E[0], ROUNDER) - ROUNDER;
    // One part of ln 2 is enough: the curve flattens faster than k grows.
    let r = k.fma(-LN_2[0], size + size);
    let scale = k.power_of_two();
    let t = (r * r * scale).fma(r.polynomial(&EXPM1), scale.fma(r, scale - 1.0));

    // Correcting for the rounding of the divisor keeps the error under 2 ulp.
    let divisor = Pair::ordered_sum(T::from(2.0), t);
    let inverse = T::from(1.0) / divisor.high;
    let quotient = t * inverse;
    let rest = (-quotient).fma(divisor.low, (-quotient).fma(divisor.high, t));
    rest.fma(inverse, quotient).copysign(x)
}

/// (exp(x) - 1) / 4, as a normalised pair. With x = k ln 2 + r, that is s - 1/4 + s (exp(r) - 1),
/// where s = 2^(k - 2).
#[inline(always)]
fn quarter_expm1<T: Real>(x: T) -> Pair<T> {
    let x = T::select(x.less(EXPM1_LIMIT), EXPM1_LIMIT, x);
    let x = T::select(x.greater(HYPERBOLIC_LIMIT), HYPERBOLIC_LIMIT, x);
    let k = x.fma(LOG2_E[0], ROUNDER) - ROUNDER;
    let (r, r_low) = (k.fma(-LN_2[0], x), k * -LN_2[1]);

    let head = Pair { high: r, low: r_low }.plus_smaller(Pair::product(r, r * 0.5));
    let tail = (r * r * r).fma(r.polynomial(&EXP), head.low);
    let tail = (head.high + tail).fma(r_low, tail);
    let scale = (k - 2.0).power_of_two();
    let offset = Pair::sum(scale, T::from(-0.25));
    Pair::sum(offset.high, scale * head.high).plus_low(scale.fma(tail, offset.low)).normalised()
}

#[inline(always)]
pub(super) fn expm1<T: Real>(x: T) -> T {
    T::select(x.abs().less(TINY), x, quarter_expm1(x).high * 4.0)
}

/// Computes (t + t / (t + 1)) / 2, where t = exp(|x|) - 1, so that nothing cancels.
#[inline(always)]
pub(super) fn sinh<T: Real>(x: T) -> T {
    let quarter = quarter_expm1(x.abs());
    let ratio = quarter.over(Pair::sum(quarter.high, T::from(0.25)).plus_low(quarter.low));
    let half = quarter.plus_smaller(Pair { high: ratio.high * 0.25, low: ratio.low * 0.25 });
    T::select(x.abs().less(TINY), x, (half.rounded() * 2.0).copysign(x))
}

#[inline(always)]
pub(super) fn cosh<T: Real>(x: T) -> T {
    let quarter = quarter_expm1(x.abs());
    let rising = Pair::sum(quarter.high, T::from(0.25)).plus_low(quarter.low);
    let falling = Pair::constant(&[0.0625, 0.0]).over(rising);
    rising.plus_smaller(falling).rounded() * 2.0
}

/// A series below 1, and 1 - erfc(|x|) from there on, where erfc is small enough to hide its own
/// rounding.
#[inline(always)]
pub(super) fn erf<T: Real>(x: T) -> T {
    let size = T::select(x.abs().greater(ERF_LIMIT), ERF_LIMIT, x.abs());
    let square = Pair::product(size, size);
    let near = size.fma(square.high.polynomial(&ERF), size);
    let bell = exp_of_pair(Pair { high: -square.high, low: -square.low });
    let far = (-bell).fma(((size - 2.0) / (size + 2.0)).polynomial(&SCALED_ERFC), 1.0);
    T::select(size.less(1.0), near, far).copysign(x)
}

/// The logarithm of 1 + x as that is rounded, plus the slope there times what the rounding lost.
#[inline(always)]
pub(super) fn log1p<T: Real>(x: T) -> T {
    let sum = Pair::sum(T::from(1.0), x);
    let log = log_as_pair(sum.high).plus_low(sum.low / sum.high).rounded();
    T::select(x.abs().less(TINY), x, log_at_edges(sum.high, log))
}

#[inline(always)]
pub(super) fn log<T: Real>(x: T) -> T {
    log_at_edges(x, log_as_pair(x).rounded())
}

#[inline(always)]
pub(super) fn log2<T: Real>(x: T) -> T {
    log_at_edges(x, log_as_pair(x).times(Pair::constant(&LOG2_E)).rounded())
}

#[inline(always)]
pub(super) fn log10<T: Real>(x: T) -> T {
    log_at_edges(x, log_as_pair(x).times(Pair::constant(&LOG10_E)).rounded())
}

/// Gives `inside` where x is positive and finite, and the special values of a logarithm elsewhere.
#[inline(always)]
fn log_at_edges<T: Real>(x: T, inside: T) -> T {
    let positive = T::select(x.equals(f64::INFINITY), x, inside);
    T::select(x.greater(0.0), positive, T::select(x.equals(0.0), f64::NEG_INFINITY, f64::NAN))
}

/// Splits the logarithm of a positive, finite x into k ln 2 + 2 atanh(s), with |s| < 0.172.
/// Returns k ln 2 + 2s, and s.
#[inline(always)]
fn start_log<T: Real>(x: T) -> (Pair<T>, Pair<T>) {
    let subnormal = x.less(f64::MIN_POSITIVE);
    let normal = T::select(subnormal, x * two_to(52), x);
    // The offset carries into the exponent just when the mantissa reaches the root of 2.
    let lowest = FRAC_1_SQRT_2.to_bits();
    let bits = normal.to_bits().wrapping_add(1f64.to_bits() - lowest);
    let k = T::from_integer(bits >> 52) - T::select(subnormal, 1023.0 + 52.0, 1023.0);
    let f = T::from_bits((bits & MANTISSA).wrapping_add(lowest)) - 1.0;

    // s = f / (2 + f). Its low part needs no second division, as 1 / (2 + f) = (1 - s) / 2.
    let high = f / (f + 2.0);
    let low = (-high).fma(f, high.fma(-2.0, f)) * high.fma(-0.5, 0.5);
    let twice = Pair { high: high + high, low: low + low };
    (Pair::constant(&LN_2).scaled(k).plus_smaller(twice), Pair { high, low })
}

/// The natural logarithm, to about 58 bits.
#[inline(always)]
fn log_as_pair<T: Real>(x: T) -> Pair<T> {
    let (head, s) = start_log(x);
    let square = s.high * s.high;
    Pair { high: head.high, low: (square * s.high).fma(square.polynomial(&LOG), head.low) }
}

/// The natural logarithm to about 65 bits, since a power magnifies the error up to 745 times.
#[inline(always)]
fn log_for_pow<T: Real>(x: T) -> Pair<T> {
    let (head, s) = start_log(x);
    let square = s.times(s);
    let higher_terms = square.scaled(square.high.polynomial(&LOG_FOR_POW));
    let series = Pair::constant(&TWO_THIRDS).plus_smaller(higher_terms);
    head.plus_smaller(square.times(s).times(series)).normalised()
}

#[inline(always)]
pub(super) fn pow<T: Real>(x: T, y: T) -> T {
    let log = log_for_pow(x.abs());
    let log = Pair { high: log_at_edges(x.abs(), log.high), low: log.low };
    let size = T::select(y.equals(0.0) | x.abs().equals(1.0), 1.0, exp_of_pair(log.scaled(y)));

    let is_whole = y.floor().equals(y);
    let is_odd = is_whole & !(y * 0.5).floor().equals(y * 0.5);
    let is_complex = x.less(0.0) & x.greater(f64::NEG_INFINITY) & !is_whole;
    let power = T::select(is_complex, f64::NAN, size.negate_if(is_odd & x.has_minus_sign()));
    pow_with_exact_cases(x, y, power)
}

/// Makes x^2 equal x * x and x^0.5 equal sqrt(x), and carries a missing value even into x^0.
#[inline(always)]
pub(super) fn pow_with_exact_cases<T: Real>(x: T, y: T, power: T) -> T {
    let power = T::select(y.equals(0.5) & x.greater(0.0), x.sqrt(), power);
    T::select(y.equals(2.0), x * x, power).unless_missing(x, y)
}
