//! Circular functions, and the angle and length of a point.

use std::f64::consts::{FRAC_2_PI, SQRT_2};

use super::constants::{ATAN, COS, HALF_PI, SIN};
use super::lanes::{Bits, MANTISSA, ROUNDER, Real, two_to};
use super::pair::Pair;

/// Three doubles of pi/2 reduce any angle below this with bits to spare.
const COMMON_LIMIT: f64 = two_to(36);

/// An angle whose size is a number of quarter turns plus a rest of at most pi/4 either way.
pub(super) struct Angle<T: Real> {
    is_negative: T::Mask,
    /// The number of quarter turns, of which only the lowest two bits count.
    quarters: T::Bits,
    rest: Pair<T>,
}

impl<T: Real> Angle<T> {
    /// Reduces an angle by Cody and Waite's method. It declines a huge angle, whose functions are
    /// then NaN.
    #[inline(always)]
    pub fn common(x: T) -> Self {
        let size = T::select(x.abs().less(COMMON_LIMIT), x.abs(), f64::NAN);
        let rounded = size.fma(FRAC_2_PI, ROUNDER);
        let k = rounded - ROUNDER;
        let second = Pair::product(k, T::from(-HALF_PI[1]));
        let rest = Pair::sum(k.fma(-HALF_PI[0], size), second.high)
            .plus_low(k.fma(-HALF_PI[2], second.low));
        Self { is_negative: x.has_minus_sign(), quarters: rounded.to_bits(), rest }
    }

    /// Reduces an angle of size 1 or more by Payne and Hanek's method.
    pub fn huge(x: T) -> Self {
        let (high, low) = quarter_turns(x.abs().to_bits());
        // Adding half a quarter turn makes the top two bits the nearest count.
        let high = high.wrapping_add(1 << 61);
        let piece = |bits: T::Bits, scale| T::from_integer(bits & ((1 << 42) - 1)) * two_to(scale);
        let nan_if_infinite = x * 0.0;
        let first = piece(high >> 20, -42) - 0.5 + nan_if_infinite;
        let fraction = Pair::sum(first, piece((high << 22) | (low >> 42), -84));
        let rest = fraction.plus_low(piece(low, -126)).times(Pair::constant(&HALF_PI));
        Self { is_negative: x.has_minus_sign(), quarters: high >> 62, rest: rest.normalised() }
    }

    #[inline(always)]
    pub fn sin(self) -> T {
        self.sine_after(self.quarters).negate_if(self.is_negative)
    }

    #[inline(always)]
    pub fn cos(self) -> T {
        self.sine_after(self.quarters.wrapping_add(1))
    }

    #[inline(always)]
    pub fn tan(self) -> T {
        let (sin, cos) = self.sin_cos_of_rest();
        let (sin, cos) = (sin.normalised(), cos.normalised());
        let is_even = T::is_zero(self.quarters & 1);
        let ratio = Pair::select(is_even, sin, cos).over(Pair::select(is_even, cos, sin));
        ratio.rounded().negate_if(self.is_negative ^ !is_even)
    }

    #[inline(always)]
    fn sine_after(&self, quarters: T::Bits) -> T {
        let (sin, cos) = self.sin_cos_of_rest();
        let within_half_turn = T::select(T::is_zero(quarters & 1), sin.rounded(), cos.rounded());
        within_half_turn.negate_if(!T::is_zero(quarters & 2))
    }

    #[inline(always)]
    fn sin_cos_of_rest(&self) -> (Pair<T>, Pair<T>) {
        let Pair { high: r, low } = self.rest;
        let square = r * r;
        let cos = square.fma(-0.5, 1.0);
        let cos_error = (r * -0.5).fma(r, T::from(1.0) - cos);
        let cos_tail = (square * square).fma(square.polynomial(&COS), (-r).fma(low, cos_error));
        let sin_tail = (square * r).fma(square.polynomial(&SIN), low * cos);
        (Pair { high: r, low: sin_tail }, Pair { high: cos, low: cos_tail })
    }
}

/// A double times 2/pi, modulo 4, in two words with 126 bits after the point. No double comes
/// within 2^-62 of a whole number here, so 64 of those bits are always significant.
fn quarter_turns<B: Bits>(double: B) -> (B, B) {
    let mantissa = (double & MANTISSA) | B::from(1 << 52);
    // The digits of 2/pi before this one contribute only whole turns.
    let start = (double >> 52).wrapping_add(1013u64.wrapping_neg());
    let (index, shift) = (start >> 6, start & 63);
    let words = [0, 1, 2, 3].map(|word: u64| index.wrapping_add(word).word_of_two_over_pi());
    let [first, second, third] =
        [0, 1, 2].map(|word| (words[word] << shift) | (words[word + 1] >> 1 >> (shift ^ 63)));

    let (middle, from_below) = (mantissa.wrapping_mul(second), mantissa.mul_high(third));
    let high = mantissa.wrapping_mul(first).wrapping_add(mantissa.mul_high(second));
    (high.wrapping_add(middle.carry(from_below)), middle.wrapping_add(from_below))
}

/// The sizes of a point's coordinates, in a unit in which the larger can be squared.
struct Legs<T: Real> {
    is_steep: T::Mask,
    short: T,
    long: T,
    unit: T,
}

impl<T: Real> Legs<T> {
    #[inline(always)]
    fn new(x: T, y: T) -> Self {
        let is_steep = y.abs().greater(x.abs());
        let (short, long) = (T::select(is_steep, x, y).abs(), T::select(is_steep, y, x).abs());
        let (huge, tiny) = (long.greater(two_to(500)), long.less(two_to(-500)));
        let scale = T::select(huge, two_to(-600), T::select(tiny, two_to(600), 1.0));
        let unit = T::select(huge, two_to(600), T::select(tiny, two_to(-600), 1.0));
        Self { is_steep, short: short * scale, long: long * scale, unit }
    }
}

#[inline(always)]
pub(super) fn hypot<T: Real>(x: T, y: T) -> T {
    let Legs { short, long, unit, .. } = Legs::new(x, y);
    long.fma(long, short * short).sqrt() * unit
}

/// Computes the angle as a number of eighths of a turn, plus or minus the arctangent of a slope of
/// at most tan(pi/8).
#[inline(always)]
pub(super) fn atan2<T: Real>(y: T, x: T) -> T {
    let Legs { is_steep, short, long, .. } = Legs::new(x, y);
    // Scaling down may have cost the short leg its bits, which a tiny angle needs.
    let is_flat = short.less(long * two_to(-100));
    let flat = T::select(is_steep, 0.0, y.abs() / x.abs());
    let is_degenerate = long.equals(0.0) | short.equals(f64::INFINITY);
    let short = T::select(short.equals(f64::INFINITY), 1.0, short);
    let long = T::select(is_degenerate, 1.0, long);

    let near_diagonal = short.greater(long * (SQRT_2 - 1.0));
    let rise = Pair::ordered_sum(T::select(near_diagonal, -long, 0.0), short);
    let run = Pair::ordered_sum(long, T::select(near_diagonal, short, 0.0));
    let slope = Pair::select(is_flat, Pair { high: flat, low: T::from(0.0) }, rise.over(run));
    let square = slope.high * slope.high;
    let tail = square.fma(slope.high.fma(square.polynomial(&ATAN), -slope.low), slope.low);

    let is_left = x.has_minus_sign();
    let eighths = T::select(near_diagonal, 1.0, T::select(is_steep, 2.0, 0.0));
    let eighths = T::select(is_left, T::from(4.0) - eighths, eighths);
    let is_mirrored = is_steep ^ is_left;
    let arc = Pair { high: slope.high.negate_if(is_mirrored), low: tail.negate_if(is_mirrored) };
    let angle = Pair::constant(&HALF_PI).scaled(eighths * 0.5).plus_smaller(arc);
    angle.rounded().copysign(y).unless_missing(x, y)
}

#[inline(always)]
pub(super) fn asin<T: Real>(x: T) -> T {
    atan2(x, other_leg(x))
}

#[inline(always)]
pub(super) fn acos<T: Real>(x: T) -> T {
    atan2(other_leg(x), x)
}

/// The root of 1 - x^2. The fused product keeps its digits where x is near 1.
#[inline(always)]
fn other_leg<T: Real>(x: T) -> T {
    (-x).fma(x, 1.0).sqrt()
}
