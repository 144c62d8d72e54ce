//! What an instruction set must provide. The algorithms are written once, over these traits.
//!
//! The implementing types are named only in `fast/mod.rs`, inside `Isa::vectorised` for
//! their own tier. That is what makes their safe methods sound.

use std::mem::MaybeUninit;
use std::ops::{Add, BitAnd, BitOr, BitXor, Shl, Shr, Sub};

pub(super) const SMALL_POWERS: [f64; 16] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// Defines methods whose bodies are intrinsics on registers or on checked slices.
macro_rules! intrinsics {
    ($(fn $name:ident($($parameter:tt)*) -> $result:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name($($parameter)*) -> $result {
            // SAFETY: these types are used only where their instruction set was detected.
            unsafe { $body }
        }
    )*};
}

macro_rules! operators {
    ($type:ident: $($trait:ident $method:ident $intrinsic:ident),*) => {$(
        impl $trait for $type {
            type Output = Self;
            intrinsics! { fn $method(self, other: Self) -> Self { Self($intrinsic(self.0, other.0)) } }
        }
    )*};
}
pub(super) use {intrinsics, operators};

/// 64 bytes of text. A comparison gives a mask with one bit for each byte.
pub(super) trait ByteChunk: Copy {
    fn load(bytes: &[u8; 64]) -> Self;
    fn equal(self, byte: u8) -> u64;

    /// Writes `base` plus the position of each set bit. `USUAL` are written without a branch,
    /// whatever their number, since a mispredicted loop costs more than a few spare stores.
    #[inline(always)]
    fn positions<const USUAL: usize>(mut bits: u64, base: u32, out: &mut [MaybeUninit<u32>; 64]) {
        for group in out.as_chunks_mut::<USUAL>().0 {
            for slot in group {
                // Left to itself the compiler gathers these into a vector, at twice the cost.
                // SAFETY: the pointer comes from a live reference.
                unsafe { slot.as_mut_ptr().write_volatile(base + bits.trailing_zeros()) };
                bits &= bits.wrapping_sub(1);
            }
            if bits == 0 {
                break;
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct PortableChunk([u64; 8]);

impl ByteChunk for PortableChunk {
    #[inline(always)]
    fn load(bytes: &[u8; 64]) -> Self {
        let words = bytes.as_chunks().0;
        Self(std::array::from_fn(|index| u64::from_le_bytes(words[index])))
    }

    #[inline(always)]
    fn equal(self, byte: u8) -> u64 {
        const LOW_SEVEN: u64 = repeated(0x7f);
        /// Moves the lowest bit of each byte into the top byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        self.0.into_iter().rev().fold(0, |bits, word| {
            let differs = word ^ repeated(byte);
            let zero_bytes = !(((differs & LOW_SEVEN) + LOW_SEVEN) | differs | LOW_SEVEN);
            bits << 8 | (zero_bytes >> 7).wrapping_mul(GATHER) >> 56
        })
    }
}

/// The order for `Words::load_pairs` that moves no byte. The compiler drops such a shuffle.
pub(super) const IN_ORDER: [u8; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

pub(super) const fn repeated(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// Lanes of 64 bits, one token each. A shift by 64 or more gives zero, and a comparison gives
/// all ones or zero. The `float` methods take the same bits as doubles.
pub(super) trait Words:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<Output = Self>
    + Shr<Output = Self>
{
    const LANES: usize;

    fn splat(word: u64) -> Self;
    fn from_fn(word: impl Fn(usize) -> u64) -> Self;
    fn widening(words: &[u32]) -> Self;
    /// The first and the second 8 of the bytes at each lane's address, taken in `order`.
    ///
    /// # Safety
    /// 16 bytes must be readable at every address.
    unsafe fn load_pairs(address: impl Fn(usize) -> *const u8, order: [u8; 16]) -> [Self; 2];
    /// Fills the first `LANES` of `out`.
    fn store(self, out: &mut [u64]);
    /// A bit for each lane that is not zero.
    fn nonzero_lanes(self) -> u32;

    fn without(self, bits: Self) -> Self;
    fn equals(self, other: Self) -> Self;
    /// Compares as signed numbers.
    fn exceeds(self, other: Self) -> Self;
    /// Subtracts, stopping at zero. Right for numbers below 2^16.
    fn less_or_zero(self, other: Self) -> Self;
    /// Multiplies the lower halves.
    fn times_u32(self, factor: u32) -> Self;

    fn bytes_equal(self, other: Self) -> Self;
    fn bytes_max(self, other: Self) -> Self;
    fn bytes_less_or_zero(self, other: Self) -> Self;
    fn bytes_sum(self) -> Self;
    /// Folds eight digits, the first in the lowest byte, to two numbers of four digits.
    fn fold_digits(self) -> Self;

    /// Ten to the power of each lane, from 0 to 15, as a double.
    fn small_power_of_ten(self) -> Self;
    fn float_add(self, other: Self) -> Self;
    fn float_sub(self, other: Self) -> Self;
    fn float_mul(self, other: Self) -> Self;
    fn float_div(self, other: Self) -> Self;
    /// `self * factor + addend`, always fused.
    fn float_mul_add(self, factor: Self, addend: Self) -> Self;
}
