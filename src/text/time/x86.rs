//! Checks a token against a template, and joins its digits into numbers, with AVX2.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::cast;

use super::template::{PAIR_WEIGHTS, Template, TokenNumbers, windows};
use crate::isa::{Isa, Tier};

/// Weights that join two digits.
const TENS_AND_ONES: i16 = 0x010a;

/// Shows that this processor runs AVX2.
#[derive(Clone, Copy)]
pub(super) struct HasAvx2(());

impl HasAvx2 {
    pub fn new(isa: Isa) -> Option<Self> {
        matches!(isa.tier(), Tier::Avx2 | Tier::Avx512).then_some(Self(()))
    }
}

/// The twin of [`Template::numbers`].
#[inline(always)]
pub(super) fn numbers(_: HasAvx2, template: &Template, token: &[u8]) -> Option<TokenNumbers> {
    // SAFETY: AVX2 was detected, and these intrinsics work on registers alone.
    unsafe {
        let (mut excess, mut digits) = (_mm_setzero_si128(), _mm256_setzero_si256());
        for (at, window) in windows(token).into_iter().enumerate() {
            // A byte below its least wraps round, so one subtraction checks both ends.
            let above = _mm_sub_epi8(cast(window), cast(template.least[at]));
            excess = _mm_or_si128(excess, _mm_subs_epu8(above, cast(template.spread[at])));
            let both_halves = _mm256_broadcastsi128_si256(above);
            let gathered = _mm256_shuffle_epi8(both_halves, cast(template.gathers[at]));
            digits = _mm256_or_si256(digits, gathered);
        }
        if _mm_testz_si128(excess, excess) == 0 {
            return None;
        }
        let pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(TENS_AND_ONES));
        Some(cast(_mm256_madd_epi16(pairs, cast(PAIR_WEIGHTS))))
    }
}
