//! The steps that every operation is built from. IEEE 754 fixes the result of each, so whatever
//! is written over these traits has the same bits on every processor and OpenCL device.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

/// 2^exponent, for a normal result.
pub(super) const fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// Adding this rounds a number below 2^51 to an integer, and leaves that in the sum's low bits.
pub(super) const ROUNDER: f64 = 1.5 * two_to(52);
pub(super) const MANTISSA: u64 = (1 << 52) - 1;

/// One row's number. A NaN's sign and payload are arbitrary, and must not reach a result.
pub(super) trait Real:
    Copy
    + From<f64>
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
{
    type Mask: Copy
        + BitAnd<Output = Self::Mask>
        + BitOr<Output = Self::Mask>
        + BitXor<Output = Self::Mask>
        + Not<Output = Self::Mask>;
    type Bits: Bits;

    /// `self * factor + addend`, rounded once.
    fn fma(self, factor: impl Into<Self>, addend: impl Into<Self>) -> Self;
    fn sqrt(self) -> Self;
    fn abs(self) -> Self;
    fn floor(self) -> Self;
    /// Rounds to an integer. Halves go to the even neighbour.
    fn rint(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn fmod(self, divisor: Self) -> Self;

    fn less(self, other: impl Into<Self>) -> Self::Mask;
    fn at_most(self, other: impl Into<Self>) -> Self::Mask;
    fn equals(self, other: impl Into<Self>) -> Self::Mask;
    fn is_nan(self) -> Self::Mask;
    fn select(mask: Self::Mask, yes: impl Into<Self>, no: impl Into<Self>) -> Self;
    /// Like `select`, but with a real branch, for work that is too slow to do on every row.
    fn replace_if(self, mask: Self::Mask, replacement: impl FnOnce() -> Self) -> Self;

    fn to_bits(self) -> Self::Bits;
    fn from_bits(bits: Self::Bits) -> Self;
    fn is_zero(bits: Self::Bits) -> Self::Mask;

    #[inline(always)]
    fn greater(self, other: impl Into<Self>) -> Self::Mask {
        other.into().less(self)
    }

    /// Whether the sign bit is set, as it is for -0 too.
    #[inline(always)]
    fn has_minus_sign(self) -> Self::Mask {
        Self::from(1.0).copysign(self).less(0.0)
    }

    #[inline(always)]
    fn negate_if(self, mask: Self::Mask) -> Self {
        Self::select(mask, -self, self)
    }

    #[inline(always)]
    fn unless_missing(self, a: Self, b: Self) -> Self {
        Self::select(a.is_nan() | b.is_nan(), f64::NAN, self)
    }

    /// The value of an integer below 2^52.
    #[inline(always)]
    fn from_integer(integer: Self::Bits) -> Self {
        Self::from_bits(integer | Self::Bits::from(two_to(52).to_bits())) - two_to(52)
    }

    /// 2^self, for an integer from -1022 to 1023.
    #[inline(always)]
    fn power_of_two(self) -> Self {
        Self::from_bits((self + (ROUNDER + 1023.0)).to_bits() << 52)
    }

    /// Evaluates a polynomial whose constant term comes first. Odd and even terms form two chains,
    /// which halves the latency of Horner's rule.
    #[inline(always)]
    fn polynomial<const N: usize>(self, terms: &[f64; N]) -> Self {
        let square = self * self;
        let (mut upper, mut lower) = (Self::from(terms[N - 1]), Self::from(terms[N - 2]));
        for index in (1..N - 2).rev() {
            (upper, lower) = (lower, upper.fma(square, terms[index]));
        }
        upper.fma(self, lower).fma(self, terms[0])
    }
}

/// An unsigned 64-bit integer. Shifts must be by less than 64.
pub(super) trait Bits:
    Copy
    + From<u64>
    + BitOr<Output = Self>
    + BitAnd<u64, Output = Self>
    + BitXor<u64, Output = Self>
    + Shl<Output = Self>
    + Shr<Output = Self>
    + Shl<u64, Output = Self>
    + Shr<u64, Output = Self>
{
    fn wrapping_add(self, other: impl Into<Self>) -> Self;
    fn wrapping_mul(self, other: Self) -> Self;
    /// The upper half of the 128-bit product.
    fn mul_high(self, other: Self) -> Self;
    /// 1 if the sum wraps, else 0.
    fn carry(self, other: Self) -> Self;
    /// The word of `constants::TWO_OVER_PI` at this index.
    fn word_of_two_over_pi(self) -> Self;
}

/// Defines methods that vanish into the caller's loop, where they are vectorised.
macro_rules! inlined {
    ($($method:item)*) => { $(#[inline(always)] $method)* };
}

impl Real for f64 {
    type Mask = bool;
    type Bits = u64;

    inlined! {
        fn fma(self, a: impl Into<f64>, b: impl Into<f64>) -> f64 {
            self.mul_add(a.into(), b.into())
        }
        fn sqrt(self) -> f64 { f64::sqrt(self) }
        fn abs(self) -> f64 { f64::abs(self) }
        fn floor(self) -> f64 { f64::floor(self) }
        fn rint(self) -> f64 { self.round_ties_even() }
        fn copysign(self, sign: f64) -> f64 { f64::copysign(self, sign) }
        fn fmod(self, divisor: f64) -> f64 { self % divisor }
        fn less(self, other: impl Into<f64>) -> bool { self < other.into() }
        fn at_most(self, other: impl Into<f64>) -> bool { self <= other.into() }
        fn equals(self, other: impl Into<f64>) -> bool { self == other.into() }
        fn is_nan(self) -> bool { f64::is_nan(self) }
        fn select(mask: bool, yes: impl Into<f64>, no: impl Into<f64>) -> f64 {
            std::hint::select_unpredictable(mask, yes.into(), no.into())
        }
        fn replace_if(self, mask: bool, replacement: impl FnOnce() -> f64) -> f64 {
            if mask { replacement() } else { self }
        }
        fn to_bits(self) -> u64 { f64::to_bits(self) }
        fn from_bits(bits: u64) -> f64 { f64::from_bits(bits) }
        fn is_zero(bits: u64) -> bool { bits == 0 }
    }
}

impl Bits for u64 {
    inlined! {
        fn wrapping_add(self, other: impl Into<u64>) -> u64 {
            u64::wrapping_add(self, other.into())
        }
        fn wrapping_mul(self, other: u64) -> u64 { u64::wrapping_mul(self, other) }
        fn mul_high(self, other: u64) -> u64 { ((self as u128 * other as u128) >> 64) as u64 }
        fn carry(self, other: u64) -> u64 { self.overflowing_add(other).1.into() }
        fn word_of_two_over_pi(self) -> u64 { super::constants::TWO_OVER_PI[self as usize] }
    }
}
