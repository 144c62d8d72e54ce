//! Octets as AVX2 and AVX-512 hold them.
//!
//! The types are private, and only [`buffer`] names them, for an instruction set that the processor
//! has. That is what makes their operations safe.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::mem::transmute;
use std::ops::{Add, Mul, Neg, Sub};

use super::Fourier;
use super::octets::{Octet, OctetBuffer, VectorTransform};
use super::steps::Ring;
use crate::isa::{Isa, Tier};

pub(super) fn buffer(
    isa: Isa,
    plan: &Fourier,
    weights: &[f64],
) -> Option<Box<dyn VectorTransform>> {
    match isa.tier() {
        Tier::Portable => None,
        Tier::Avx2 => Some(Box::new(OctetBuffer::<Halves>::new(isa, plan, weights))),
        Tier::Avx512 => Some(Box::new(OctetBuffer::<Whole>::new(isa, plan, weights))),
    }
}

#[derive(Clone, Copy)]
struct Halves([__m256d; 2]);

#[derive(Clone, Copy)]
struct Whole([__m512d; 1]);

/// Defines methods that vanish into their caller, which is compiled for the instruction set.
macro_rules! methods {
    ($(fn $name:ident($($parameters:tt)*) -> $output:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name($($parameters)*) -> $output {
            // SAFETY: the processor has the instructions, and any bits are a float.
            unsafe { $body }
        }
    )*};
}

macro_rules! arithmetic {
    ($octet:ident [$($part:tt),*] $add:ident $sub:ident $mul:ident $fma:ident $xor:ident $splat:ident) => {
        impl Add for $octet {
            type Output = Self;
            methods! { fn add(self, other: Self) -> Self { Self([$($add(self.0[$part], other.0[$part])),*]) } }
        }
        impl Sub for $octet {
            type Output = Self;
            methods! { fn sub(self, other: Self) -> Self { Self([$($sub(self.0[$part], other.0[$part])),*]) } }
        }
        impl Mul for $octet {
            type Output = Self;
            methods! { fn mul(self, other: Self) -> Self { Self([$($mul(self.0[$part], other.0[$part])),*]) } }
        }
        impl Neg for $octet {
            type Output = Self;
            methods! { fn neg(self) -> Self { Self([$($xor(self.0[$part], $splat(-0.0))),*]) } }
        }
        impl From<f64> for $octet {
            methods! { fn from(value: f64) -> Self { Self([$splat(value); _]) } }
        }
        impl Ring for $octet {
            methods! {
                fn fused(self, factor: Self, addend: Self) -> Self {
                    Self([$($fma(self.0[$part], factor.0[$part], addend.0[$part])),*])
                }
            }
        }
    };
}

arithmetic!(Halves [0, 1] _mm256_add_pd _mm256_sub_pd _mm256_mul_pd _mm256_fmadd_pd _mm256_xor_pd _mm256_set1_pd);
arithmetic!(Whole [0] _mm512_add_pd _mm512_sub_pd _mm512_mul_pd _mm512_fmadd_pd _mm512_xor_pd _mm512_set1_pd);

impl Halves {
    methods! {
        fn unzip_half([a, b]: [__m256d; 2]) -> [__m256d; 2] {
            let [low, high] = [_mm256_permute2f128_pd::<0x20>(a, b), _mm256_permute2f128_pd::<0x31>(a, b)];
            [_mm256_unpacklo_pd(low, high), _mm256_unpackhi_pd(low, high)]
        }
        fn transpose_quarter(rows: &[Self], half: usize) -> [__m256d; 4] {
            let [a, b, c, d] = [rows[0].0[half], rows[1].0[half], rows[2].0[half], rows[3].0[half]];
            let (ab_even, ab_odd) = (_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b));
            let (cd_even, cd_odd) = (_mm256_unpacklo_pd(c, d), _mm256_unpackhi_pd(c, d));
            [
                _mm256_permute2f128_pd::<0x20>(ab_even, cd_even),
                _mm256_permute2f128_pd::<0x20>(ab_odd, cd_odd),
                _mm256_permute2f128_pd::<0x31>(ab_even, cd_even),
                _mm256_permute2f128_pd::<0x31>(ab_odd, cd_odd),
            ]
        }
    }
}

impl Octet for Halves {
    methods! {
        fn of(lanes: [f64; 8]) -> Self { Self(transmute::<[f64; 8], [__m256d; 2]>(lanes)) }
        fn lanes(self) -> [f64; 8] { transmute::<[__m256d; 2], [f64; 8]>(self.0) }
        fn reversed(self) -> Self {
            Self([_mm256_permute4x64_pd::<0x1b>(self.0[1]), _mm256_permute4x64_pd::<0x1b>(self.0[0])])
        }
    }

    #[inline(always)]
    fn unzip(self, next: Self) -> [Self; 2] {
        let (first, second) = (Self::unzip_half(self.0), Self::unzip_half(next.0));
        [Self([first[0], second[0]]), Self([first[1], second[1]])]
    }

    #[inline(always)]
    fn transposed(rows: [Self; 8]) -> [Self; 8] {
        let mut columns = rows;
        for half in 0..2 {
            let (top, bottom) =
                (Self::transpose_quarter(&rows, half), Self::transpose_quarter(&rows[4..], half));
            for column in 0..4 {
                columns[4 * half + column] = Self([top[column], bottom[column]]);
            }
        }
        columns
    }
}

impl Octet for Whole {
    methods! {
        fn of(lanes: [f64; 8]) -> Self { Self(transmute::<[f64; 8], [__m512d; 1]>(lanes)) }
        fn lanes(self) -> [f64; 8] { transmute::<[__m512d; 1], [f64; 8]>(self.0) }
        fn reversed(self) -> Self {
            Self([_mm512_permutexvar_pd(_mm512_setr_epi64(7, 6, 5, 4, 3, 2, 1, 0), self.0[0])])
        }
        fn unzip(self, next: Self) -> [Self; 2] {
            let even = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
            let odd = _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15);
            let ([a], [b]) = (self.0, next.0);
            [Self([_mm512_permutex2var_pd(a, even, b)]), Self([_mm512_permutex2var_pd(a, odd, b)])]
        }
    }

    /// Each round moves one bit of a lane's number into that of its row.
    #[inline(always)]
    fn transposed(mut rows: [Self; 8]) -> [Self; 8] {
        for _ in 0..3 {
            let before = rows;
            for pair in 0..4 {
                [rows[pair], rows[pair + 4]] = before[2 * pair].unzip(before[2 * pair + 1]);
            }
        }
        rows
    }
}
