//! Treats two registers as one that is twice as wide.
//!
//! A token's conversion is one long chain of dependent instructions, so the processor mostly waits.
//! A second, independent chain beside it uses that time.

use std::ops::{Add, BitAnd, BitOr, BitXor, Shl, Shr, Sub};

use super::vector::Words;

#[derive(Clone, Copy)]
pub(super) struct Twice<V>(V, V);

/// Defines methods that apply to both halves. The arguments in brackets have halves too.
macro_rules! on_both {
    ($($method:ident[$($other:ident),*]),*) => {$(
        #[inline(always)]
        fn $method(self $(, $other: Self)*) -> Self {
            Self(self.0.$method($($other.0),*), self.1.$method($($other.1),*))
        }
    )*};
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<V: Words> $trait for Twice<V> {
            type Output = Self;
            on_both!($method[other]);
        }
    )*};
}

operators!(Add add, Sub sub, BitAnd bitand, BitOr bitor, BitXor bitxor, Shl shl, Shr shr);

impl<V: Words> Words for Twice<V> {
    const LANES: usize = 2 * V::LANES;

    #[inline(always)]
    fn splat(word: u64) -> Self {
        Self(V::splat(word), V::splat(word))
    }

    #[inline(always)]
    fn from_fn(word: impl Fn(usize) -> u64) -> Self {
        Self(V::from_fn(&word), V::from_fn(|lane| word(V::LANES + lane)))
    }

    #[inline(always)]
    fn widening(words: &[u32]) -> Self {
        Self(V::widening(words), V::widening(&words[V::LANES..]))
    }

    #[inline(always)]
    unsafe fn load_pairs(address: impl Fn(usize) -> *const u8, order: [u8; 16]) -> [Self; 2] {
        // SAFETY: the caller vouches for the addresses.
        let (first, second) = unsafe {
            (V::load_pairs(&address, order), V::load_pairs(|lane| address(V::LANES + lane), order))
        };
        [Self(first[0], second[0]), Self(first[1], second[1])]
    }

    #[inline(always)]
    fn store(self, out: &mut [u64]) {
        self.0.store(out);
        self.1.store(&mut out[V::LANES..]);
    }

    #[inline(always)]
    fn nonzero_lanes(self) -> u32 {
        self.0.nonzero_lanes() | self.1.nonzero_lanes() << V::LANES
    }

    #[inline(always)]
    fn times_u32(self, factor: u32) -> Self {
        Self(self.0.times_u32(factor), self.1.times_u32(factor))
    }

    on_both!(without[bits], equals[other], exceeds[other], less_or_zero[other]);
    on_both!(bytes_equal[other], bytes_max[other], bytes_less_or_zero[other], bytes_sum[]);
    on_both!(fold_digits[], small_power_of_ten[], float_add[other], float_sub[other]);
    on_both!(float_mul[other], float_div[other], float_mul_add[factor, addend]);
}
