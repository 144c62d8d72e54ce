//! Numbers held as two doubles, with about 32 significant digits.
//!
//! Partial results merge in this form, so that rounding does not build up over many blocks.

use std::ops::{Add, Div, Mul, Sub};

use bytemuck::{Pod, Zeroable};

/// The unevaluated sum of two doubles. An infinite value has no low part, so it stays infinite.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Wide {
    high: f64,
    low: f64,
}

/// The rounded sum and what rounding lost (Knuth's TwoSum).
#[inline(always)]
pub(super) fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

impl Wide {
    #[inline(always)]
    pub fn new(high: f64, low: f64) -> Self {
        let (sum, error) = two_sum(high, low);
        if error.is_finite() { Self { high: sum, low: error } } else { Self::from(high) }
    }

    /// The nearest double.
    pub fn value(self) -> f64 {
        self.high
    }
}

impl From<f64> for Wide {
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl Add for Wide {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let (sum, error) = two_sum(self.high, other.high);
        Self::new(sum, error + (self.low + other.low))
    }
}

impl Sub for Wide {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + Self { high: -other.high, low: -other.low }
    }
}

impl Mul for Wide {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let product = self.high * other.high;
        let error = self.high.mul_add(other.high, -product);
        Self::new(product, error + (self.high * other.low + self.low * other.high))
    }
}

impl Div for Wide {
    type Output = Self;

    #[inline(always)]
    fn div(self, other: Self) -> Self {
        let quotient = self.high / other.high;
        let rest = (-quotient).mul_add(other.high, self.high) + (self.low - quotient * other.low);
        Self::new(quotient, rest / other.high)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_what_a_double_would_lose() {
        let big = Wide::from(1e16);
        assert_eq!((big + Wide::from(1.0) - big).value(), 1.0);
        let third = Wide::from(1.0) / Wide::from(3.0);
        assert!((third * Wide::from(3.0) - Wide::from(1.0)).value().abs() < 1e-31);
    }

    #[test]
    fn infinity_stays_infinite() {
        let infinity = Wide::from(f64::INFINITY);
        assert_eq!(infinity + Wide::from(1.0), infinity);
        assert_eq!(infinity / Wide::from(2.0), infinity);
        assert_eq!(Wide::from(f64::MAX) + Wide::from(f64::MAX), infinity);
    }
}
