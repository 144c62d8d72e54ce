//! Implements the traits of `vector` for AVX2 and AVX-512.

use std::arch::x86_64::*;
use std::mem::MaybeUninit;
use std::ops::{Add, BitAnd, BitOr, BitXor, Shl, Shr, Sub};

use bytemuck::cast;

use super::vector::{ByteChunk, SMALL_POWERS, Words, intrinsics, operators};

/// Weights that join two digits, and then two pairs of digits.
const TENS_AND_ONES: i16 = 0x010a;
const HUNDREDS_AND_ONES: i32 = 0x0001_0064;

#[derive(Clone, Copy)]
pub(super) struct Avx2Chunk([__m256i; 2]);

impl ByteChunk for Avx2Chunk {
    #[inline(always)]
    fn load(bytes: &[u8; 64]) -> Self {
        Self(cast(*bytes))
    }

    intrinsics! {
        fn equal(self, byte: u8) -> u64 {
            let wanted = _mm256_set1_epi8(byte as i8);
            let low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(self.0[0], wanted)) as u32;
            let high = _mm256_movemask_epi8(_mm256_cmpeq_epi8(self.0[1], wanted)) as u32;
            u64::from(low) | u64::from(high) << 32
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Avx2(__m256i);

operators!(Avx2: Add add _mm256_add_epi64, Sub sub _mm256_sub_epi64,
    BitAnd bitand _mm256_and_si256, BitOr bitor _mm256_or_si256, BitXor bitxor _mm256_xor_si256,
    Shl shl _mm256_sllv_epi64, Shr shr _mm256_srlv_epi64);

impl Words for Avx2 {
    const LANES: usize = 4;

    #[inline(always)]
    fn from_fn(word: impl Fn(usize) -> u64) -> Self {
        Self(cast([word(0), word(1), word(2), word(3)]))
    }

    #[inline(always)]
    unsafe fn load_pairs(address: impl Fn(usize) -> *const u8, order: [u8; 16]) -> [Self; 2] {
        // SAFETY: the caller vouches for the addresses.
        unsafe {
            let even = _mm256_loadu2_m128i(address(2).cast(), address(0).cast());
            let odd = _mm256_loadu2_m128i(address(3).cast(), address(1).cast());
            let order = cast([order; 2]);
            let (even, odd) = (_mm256_shuffle_epi8(even, order), _mm256_shuffle_epi8(odd, order));
            [Self(_mm256_unpacklo_epi64(even, odd)), Self(_mm256_unpackhi_epi64(even, odd))]
        }
    }

    #[inline(always)]
    fn store(self, out: &mut [u64]) {
        out[..4].copy_from_slice(&cast::<_, [u64; 4]>(self.0));
    }

    intrinsics! {
        fn widening(words: &[u32]) -> Self {
            Self(_mm256_cvtepu32_epi64(_mm_loadu_si128(words[..4].as_ptr().cast())))
        }
        fn splat(word: u64) -> Self { Self(_mm256_set1_epi64x(word as i64)) }
        fn nonzero_lanes(self) -> u32 {
            _mm256_movemask_pd(cast(self.equals(Self::splat(0)).0)) as u32 ^ 0b1111
        }
        fn without(self, bits: Self) -> Self { Self(_mm256_andnot_si256(bits.0, self.0)) }
        fn equals(self, other: Self) -> Self { Self(_mm256_cmpeq_epi64(self.0, other.0)) }
        fn exceeds(self, other: Self) -> Self { Self(_mm256_cmpgt_epi64(self.0, other.0)) }
        fn less_or_zero(self, other: Self) -> Self { Self(_mm256_subs_epu16(self.0, other.0)) }
        fn times_u32(self, factor: u32) -> Self {
            Self(_mm256_mul_epu32(self.0, Self::splat(factor.into()).0))
        }
        fn bytes_equal(self, other: Self) -> Self { Self(_mm256_cmpeq_epi8(self.0, other.0)) }
        fn bytes_max(self, other: Self) -> Self { Self(_mm256_max_epu8(self.0, other.0)) }
        fn bytes_less_or_zero(self, other: Self) -> Self { Self(_mm256_subs_epu8(self.0, other.0)) }
        fn bytes_sum(self) -> Self { Self(_mm256_sad_epu8(self.0, _mm256_setzero_si256())) }
        fn fold_digits(self) -> Self {
            let pairs = _mm256_maddubs_epi16(self.0, _mm256_set1_epi16(TENS_AND_ONES));
            Self(_mm256_madd_epi16(pairs, _mm256_set1_epi32(HUNDREDS_AND_ONES)))
        }
        fn small_power_of_ten(self) -> Self {
            // Up to 1e9 a power's lower 32 bits are zero, so eight of them fit in a register.
            let upper = |power: usize| (SMALL_POWERS[power].to_bits() >> 32) as u32;
            let ones = cast([0, 1, 2, 3, 4, 5, 6, 7].map(upper));
            let eights = cast([0, 8, 0, 0, 0, 0, 0, 0].map(upper));
            let low = _mm256_permutevar8x32_epi32(ones, self.0);
            let high = _mm256_permutevar8x32_epi32(eights, _mm256_srli_epi64::<3>(self.0));
            Self(_mm256_slli_epi64::<32>(low)).float_mul(Self(_mm256_slli_epi64::<32>(high)))
        }
        fn float_add(self, other: Self) -> Self { Self(cast(_mm256_add_pd(cast(self.0), cast(other.0)))) }
        fn float_sub(self, other: Self) -> Self { Self(cast(_mm256_sub_pd(cast(self.0), cast(other.0)))) }
        fn float_mul(self, other: Self) -> Self { Self(cast(_mm256_mul_pd(cast(self.0), cast(other.0)))) }
        fn float_div(self, other: Self) -> Self { Self(cast(_mm256_div_pd(cast(self.0), cast(other.0)))) }
        fn float_mul_add(self, factor: Self, addend: Self) -> Self {
            Self(cast(_mm256_fmadd_pd(cast(self.0), cast(factor.0), cast(addend.0))))
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Avx512(__m512i);

impl ByteChunk for Avx512 {
    #[inline(always)]
    fn load(bytes: &[u8; 64]) -> Self {
        Self(cast(*bytes))
    }

    intrinsics! {
        fn equal(self, byte: u8) -> u64 { _mm512_cmpeq_epi8_mask(self.0, _mm512_set1_epi8(byte as i8)) }
    }

    #[inline(always)]
    fn positions<const USUAL: usize>(bits: u64, base: u32, out: &mut [MaybeUninit<u32>; 64]) {
        const OFFSETS: [u8; 64] = {
            let (mut offsets, mut index) = ([0; 64], 0);
            while index < 64 {
                offsets[index] = index as u8;
                index += 1;
            }
            offsets
        };
        // SAFETY: AVX-512 with VBMI2 was detected, and each store fills a quarter of `out`.
        unsafe {
            let mut packed = _mm512_maskz_compress_epi8(bits, cast(OFFSETS));
            for quarter in 0..4 {
                let offsets = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed));
                let positions = _mm512_add_epi32(offsets, _mm512_set1_epi32(base as i32));
                _mm512_storeu_si512(out.as_mut_ptr().add(16 * quarter).cast(), positions);
                if bits.count_ones() as usize <= 16 * (quarter + 1) {
                    break;
                }
                packed = _mm512_alignr_epi32::<4>(packed, packed);
            }
        }
    }
}

operators!(Avx512: Add add _mm512_add_epi64, Sub sub _mm512_sub_epi64,
    BitAnd bitand _mm512_and_si512, BitOr bitor _mm512_or_si512, BitXor bitxor _mm512_xor_si512,
    Shl shl _mm512_sllv_epi64, Shr shr _mm512_srlv_epi64);

impl Words for Avx512 {
    const LANES: usize = 8;

    #[inline(always)]
    fn from_fn(word: impl Fn(usize) -> u64) -> Self {
        Self(cast([word(0), word(1), word(2), word(3), word(4), word(5), word(6), word(7)]))
    }

    #[inline(always)]
    unsafe fn load_pairs(address: impl Fn(usize) -> *const u8, order: [u8; 16]) -> [Self; 2] {
        let load = |lane: usize| {
            // SAFETY: the caller vouches for the addresses.
            unsafe { address(lane).cast::<__m128i>().read_unaligned() }
        };
        let even = cast([load(0), load(2), load(4), load(6)]);
        let odd = cast([load(1), load(3), load(5), load(7)]);
        // SAFETY: this type is used only where AVX-512 was detected.
        unsafe {
            let order = cast([order; 4]);
            let (even, odd) = (_mm512_shuffle_epi8(even, order), _mm512_shuffle_epi8(odd, order));
            [Self(_mm512_unpacklo_epi64(even, odd)), Self(_mm512_unpackhi_epi64(even, odd))]
        }
    }

    #[inline(always)]
    fn store(self, out: &mut [u64]) {
        out[..8].copy_from_slice(&cast::<_, [u64; 8]>(self.0));
    }

    intrinsics! {
        fn widening(words: &[u32]) -> Self {
            Self(_mm512_cvtepu32_epi64(_mm256_loadu_si256(words[..8].as_ptr().cast())))
        }
        fn splat(word: u64) -> Self { Self(_mm512_set1_epi64(word as i64)) }
        fn nonzero_lanes(self) -> u32 { _mm512_test_epi64_mask(self.0, self.0).into() }
        fn without(self, bits: Self) -> Self { Self(_mm512_andnot_si512(bits.0, self.0)) }
        fn equals(self, other: Self) -> Self {
            Self(_mm512_movm_epi64(_mm512_cmpeq_epi64_mask(self.0, other.0)))
        }
        fn exceeds(self, other: Self) -> Self {
            Self(_mm512_movm_epi64(_mm512_cmpgt_epi64_mask(self.0, other.0)))
        }
        fn less_or_zero(self, other: Self) -> Self { Self(_mm512_subs_epu16(self.0, other.0)) }
        fn times_u32(self, factor: u32) -> Self {
            Self(_mm512_mul_epu32(self.0, Self::splat(factor.into()).0))
        }
        fn bytes_equal(self, other: Self) -> Self {
            Self(_mm512_movm_epi8(_mm512_cmpeq_epi8_mask(self.0, other.0)))
        }
        fn bytes_max(self, other: Self) -> Self { Self(_mm512_max_epu8(self.0, other.0)) }
        fn bytes_less_or_zero(self, other: Self) -> Self { Self(_mm512_subs_epu8(self.0, other.0)) }
        fn bytes_sum(self) -> Self { Self(_mm512_sad_epu8(self.0, _mm512_setzero_si512())) }
        fn fold_digits(self) -> Self {
            let pairs = _mm512_maddubs_epi16(self.0, _mm512_set1_epi16(TENS_AND_ONES));
            Self(_mm512_madd_epi16(pairs, _mm512_set1_epi32(HUNDREDS_AND_ONES)))
        }
        fn small_power_of_ten(self) -> Self {
            let [low, high]: [__m512i; 2] = cast(SMALL_POWERS);
            Self(_mm512_permutex2var_epi64(low, self.0, high))
        }
        fn float_add(self, other: Self) -> Self { Self(cast(_mm512_add_pd(cast(self.0), cast(other.0)))) }
        fn float_sub(self, other: Self) -> Self { Self(cast(_mm512_sub_pd(cast(self.0), cast(other.0)))) }
        fn float_mul(self, other: Self) -> Self { Self(cast(_mm512_mul_pd(cast(self.0), cast(other.0)))) }
        fn float_div(self, other: Self) -> Self { Self(cast(_mm512_div_pd(cast(self.0), cast(other.0)))) }
        fn float_mul_add(self, factor: Self, addend: Self) -> Self {
            Self(cast(_mm512_fmadd_pd(cast(self.0), cast(factor.0), cast(addend.0))))
        }
    }
}
