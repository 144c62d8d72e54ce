//! A number held as the sum of two, for the steps that need more than 53 bits.

use super::lanes::Real;

#[derive(Clone, Copy)]
pub(super) struct Pair<T> {
    pub high: T,
    pub low: T,
}

impl<T: Real> Pair<T> {
    #[inline(always)]
    pub fn constant(parts: &[f64]) -> Self {
        Self { high: parts[0].into(), low: parts[1].into() }
    }

    /// The exact sum of two numbers (Knuth's two-sum).
    #[inline(always)]
    pub fn sum(a: T, b: T) -> Self {
        let high = a + b;
        let from_b = high - a;
        Self { high, low: (a - (high - from_b)) + (b - from_b) }
    }

    /// A cheaper sum, which is exact when `large` is zero or at least as large as `small` (Dekker's
    /// two-sum).
    #[inline(always)]
    pub fn ordered_sum(large: T, small: T) -> Self {
        let high = large + small;
        Self { high, low: small - (high - large) }
    }

    /// The exact product of two numbers, unless it overflows or underflows.
    #[inline(always)]
    pub fn product(a: T, b: T) -> Self {
        let high = a * b;
        Self { high, low: a.fma(b, -high) }
    }

    #[inline(always)]
    pub fn select(mask: T::Mask, yes: Self, no: Self) -> Self {
        Self { high: T::select(mask, yes.high, no.high), low: T::select(mask, yes.low, no.low) }
    }

    #[inline(always)]
    pub fn plus_low(self, small: T) -> Self {
        Self { high: self.high, low: self.low + small }
    }

    /// Adds a pair. `self.high` must be zero or at least as large as `other.high`.
    #[inline(always)]
    pub fn plus_smaller(self, other: Self) -> Self {
        Self::ordered_sum(self.high, other.high).plus_low(self.low + other.low)
    }

    #[inline(always)]
    pub fn scaled(self, factor: T) -> Self {
        let Self { high, low } = Self::product(self.high, factor);
        Self { high, low: self.low.fma(factor, low) }
    }

    /// Multiplies two pairs, of which one must be normalised.
    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        let Self { high, low } = self.scaled(other.high);
        Self { high, low: self.high.fma(other.low, low) }
    }

    /// Divides by a pair, which must be normalised.
    #[inline(always)]
    pub fn over(self, divisor: Self) -> Self {
        let high = self.high / divisor.high;
        let rest = (-high).fma(divisor.low, (-high).fma(divisor.high, self.high) + self.low);
        Self { high, low: rest / divisor.high }
    }

    /// The same number, with `low` no more than the rounding error of `high`.
    #[inline(always)]
    pub fn normalised(self) -> Self {
        Self::ordered_sum(self.high, self.low)
    }

    #[inline(always)]
    pub fn rounded(self) -> T {
        self.high + self.low
    }
}
