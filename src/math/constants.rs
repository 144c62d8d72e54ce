//! Written by `constants.py`. Series start at their constant term.
//! A number that needs more than 53 bits is a sum of doubles.
#![allow(clippy::approx_constant)]

#[rustfmt::skip]
pub(super) const LN_2: [f64; 2] = [
    0.6931471805599453, 2.3190468138462996e-17,
];

#[rustfmt::skip]
pub(super) const LOG2_E: [f64; 2] = [
    1.4426950408889634, 2.0355273740931033e-17,
];

#[rustfmt::skip]
pub(super) const LOG10_E: [f64; 2] = [
    0.4342944819032518, 1.098319650216765e-17,
];

#[rustfmt::skip]
pub(super) const TWO_THIRDS: [f64; 2] = [
    0.6666666666666666, 3.700743415417188e-17,
];

#[rustfmt::skip]
pub(super) const HALF_PI: [f64; 3] = [
    1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33,
];

/// The binary digits of 2/pi. The point comes after the first word.
#[rustfmt::skip]
pub(super) const TWO_OVER_PI: [u64; 20] = [
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0,
    0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
    0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
];

/// (exp(r) - 1 - r - r^2/2) / r^3, for r from -0.347 to 0.347.
/// Within 2^-56 before the coefficients are rounded.
#[rustfmt::skip]
pub(super) const EXP: [f64; 10] = [
    0.16666666666666669, 0.04166666666666667, 0.008333333333330032,
    0.00138888888888837, 0.00019841269863203086, 2.480158732571182e-05,
    2.7557268228291926e-06, 2.7557273435395436e-07, 2.510049548292375e-08,
    2.0914773265977782e-09,
];

/// (exp(r) - 1 - r) / r^2, for r from -0.347 to 0.347.
/// Within 2^-59 before the coefficients are rounded.
#[rustfmt::skip]
pub(super) const EXPM1: [f64; 11] = [
    0.5, 0.1666666666666667, 0.04166666666666668,
    0.00833333333332607, 0.0013888888888878984, 0.00019841269875050602,
    2.480158733668076e-05, 2.7557255109098465e-06, 2.755726302426989e-07,
    2.5105337938760716e-08, 2.091823185314241e-09,
];

/// (2 atanh(s) - 2s) / s^3, for s^2 from 0 to 0.0295.
/// Within 2^-58 before the coefficients are rounded.
#[rustfmt::skip]
pub(super) const LOG: [f64; 8] = [
    0.6666666666666666, 0.40000000000000896, 0.285714285707929,
    0.22222222394081534, 0.1818179539245811, 0.15386252931250757,
    0.13268424423504332, 0.1309022274000801,
];

/// (2 atanh(s) - 2s - 2s^3/3) / s^5, for s^2 from 0 to 0.0295.
/// Within 2^-58 before the coefficients are rounded.
#[rustfmt::skip]
pub(super) const LOG_FOR_POW: [f64; 8] = [
    0.4, 0.2857142857142938, 0.2222222222164651,
    0.181818183374632, 0.1538459474614216, 0.13334816240995487,
    0.11705932168267183, 0.11726313747556957,
];

/// (sin(r) - r) / r^3, for r^2 from 0 to 0.617.
/// Within 2^-66 before the coefficients are rounded.
#[rustfmt::skip]
pub(super) const SIN: [f64; 7] = [
    -0.16666666666666666, 0.008333333333333331, -0.0001984126984126506,
    2.7557319219335457e-06, -2.5052106231132076e-08, 1.6058531406898902e-10,
    -7.586684440210022e-13,
];

/// (cos(r) - 1 + r^2/2) / r^4, for r^2 from 0 to 0.617.
/// Within 2^-59 before the coefficients are rounded.
#[rustfmt::skip]
pub(super) const COS: [f64; 6] = [
    0.041666666666666664, -0.0013888888888887395, 2.480158729876363e-05,
    -2.755731727061801e-07, 2.0876146029590015e-09, -1.1382614811253895e-11,
];

/// (atan(u) - u) / u^3, for u^2 from 0 to 0.172.
/// Within 2^-59 before the coefficients are rounded.
#[rustfmt::skip]
pub(super) const ATAN: [f64; 12] = [
    -0.3333333333333333, 0.19999999999999807, -0.14285714285659953,
    0.11111111105157881, -0.09090908753202334, 0.0769229635581653,
    -0.06666424373412955, 0.05878921403856099, -0.052303871535504455,
    0.04551241296066733, -0.034560450052294946, 0.01627348542497846,
];
