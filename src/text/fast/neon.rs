//! Implements the traits of `vector` for NEON, which every 64-bit ARM processor has.

use std::arch::aarch64::*;
use std::ops::{Add, BitAnd, BitOr, BitXor, Shl, Shr, Sub};

use bytemuck::cast;

use super::vector::{ByteChunk, SMALL_POWERS, Words, intrinsics, operators};

#[derive(Clone, Copy)]
pub(super) struct NeonChunk([uint8x16_t; 4]);

impl ByteChunk for NeonChunk {
    #[inline(always)]
    fn load(bytes: &[u8; 64]) -> Self {
        Self(cast(*bytes))
    }

    intrinsics! {
        fn equal(self, byte: u8) -> u64 {
            // No instruction gathers a mask, so each byte gets its bit, and neighbours are added.
            let bits = cast([0x8040_2010_0804_0201_u64; 2]);
            let [a, b, c, d] = self.0.map(|bytes| vandq_u8(vceqq_u8(bytes, vdupq_n_u8(byte)), bits));
            let fours = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d));
            vgetq_lane_u64::<0>(cast(vpaddq_u8(fours, fours)))
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Neon(uint64x2_t);

operators!(Neon: Add add vaddq_u64, Sub sub vsubq_u64, BitAnd bitand vandq_u64,
    BitOr bitor vorrq_u64, BitXor bitxor veorq_u64, Shl shl shift_left, Shr shr shift_right);

/// A shift looks only at the lowest byte of its count, so the count is first held to 64.
#[inline]
#[target_feature(enable = "neon")]
fn shift_count(counts: uint64x2_t) -> int64x2_t {
    let most = vdupq_n_u64(64);
    cast(vbslq_u64(vcgtq_u64(counts, most), most, counts))
}

#[inline]
#[target_feature(enable = "neon")]
fn shift_left(words: uint64x2_t, counts: uint64x2_t) -> uint64x2_t {
    vshlq_u64(words, shift_count(counts))
}

#[inline]
#[target_feature(enable = "neon")]
fn shift_right(words: uint64x2_t, counts: uint64x2_t) -> uint64x2_t {
    vshlq_u64(words, vnegq_s64(shift_count(counts)))
}

impl Words for Neon {
    const LANES: usize = 2;

    #[inline(always)]
    fn from_fn(word: impl Fn(usize) -> u64) -> Self {
        Self(cast([word(0), word(1)]))
    }

    #[inline(always)]
    unsafe fn load_pairs(address: impl Fn(usize) -> *const u8, order: [u8; 16]) -> [Self; 2] {
        // SAFETY: the caller vouches for the addresses.
        unsafe {
            let [a, b] = [0, 1].map(|lane| cast(vqtbl1q_u8(vld1q_u8(address(lane)), cast(order))));
            [Self(vzip1q_u64(a, b)), Self(vzip2q_u64(a, b))]
        }
    }

    #[inline(always)]
    fn store(self, out: &mut [u64]) {
        out[..2].copy_from_slice(&cast::<_, [u64; 2]>(self.0));
    }

    #[inline(always)]
    fn small_power_of_ten(self) -> Self {
        let powers: [u64; 2] = cast(self.0);
        Self::from_fn(|lane| SMALL_POWERS[powers[lane] as usize % 16].to_bits())
    }

    intrinsics! {
        fn widening(words: &[u32]) -> Self { Self(vmovl_u32(vld1_u32(words[..2].as_ptr()))) }
        fn splat(word: u64) -> Self { Self(vdupq_n_u64(word)) }
        fn nonzero_lanes(self) -> u32 {
            vaddvq_u64(vandq_u64(vtstq_u64(self.0, self.0), cast([1_u64, 2]))) as u32
        }
        fn without(self, bits: Self) -> Self { Self(vbicq_u64(self.0, bits.0)) }
        fn equals(self, other: Self) -> Self { Self(vceqq_u64(self.0, other.0)) }
        fn exceeds(self, other: Self) -> Self { Self(vcgtq_s64(cast(self.0), cast(other.0))) }
        fn less_or_zero(self, other: Self) -> Self { Self(vqsubq_u64(self.0, other.0)) }
        fn times_u32(self, factor: u32) -> Self { Self(vmull_n_u32(vmovn_u64(self.0), factor)) }
        fn bytes_equal(self, other: Self) -> Self { Self(cast(vceqq_u8(cast(self.0), cast(other.0)))) }
        fn bytes_max(self, other: Self) -> Self { Self(cast(vmaxq_u8(cast(self.0), cast(other.0)))) }
        fn bytes_less_or_zero(self, other: Self) -> Self {
            Self(cast(vqsubq_u8(cast(self.0), cast(other.0))))
        }
        fn bytes_sum(self) -> Self { Self(vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(cast(self.0))))) }
        fn fold_digits(self) -> Self {
            let pairs = vpaddlq_u8(vmulq_u8(cast(self.0), cast([[10_u8, 1]; 8])));
            Self(cast(vpaddlq_u16(vmulq_u16(pairs, cast([[100_u16, 1]; 4])))))
        }
        fn float_add(self, other: Self) -> Self { Self(cast(vaddq_f64(cast(self.0), cast(other.0)))) }
        fn float_sub(self, other: Self) -> Self { Self(cast(vsubq_f64(cast(self.0), cast(other.0)))) }
        fn float_mul(self, other: Self) -> Self { Self(cast(vmulq_f64(cast(self.0), cast(other.0)))) }
        fn float_div(self, other: Self) -> Self { Self(cast(vdivq_f64(cast(self.0), cast(other.0)))) }
        fn float_mul_add(self, factor: Self, addend: Self) -> Self {
            Self(cast(vfmaq_f64(cast(addend.0), cast(self.0), cast(factor.0))))
        }
    }
}
