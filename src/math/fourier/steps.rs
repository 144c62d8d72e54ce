//! All the arithmetic of the transform. It runs on floats, on vectors of them, and on the symbols
//! that write OpenCL C.

use std::f64::consts::FRAC_1_SQRT_2;
use std::ops::{Add, Mul, Neg, Sub};

use crate::math::lanes::Real;

/// The real and the imaginary part.
pub(crate) type Complex<R> = [R; 2];

/// The few operations that the transform needs.
pub(in crate::math) trait Ring:
    Copy + From<f64> + Neg<Output = Self> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    /// `self * factor + addend`, rounded once.
    fn fused(self, factor: Self, addend: Self) -> Self;
}

impl<R: Real> Ring for R {
    #[inline(always)]
    fn fused(self, factor: Self, addend: Self) -> Self {
        self.fma(factor, addend)
    }
}

/// A value without its segment's mean, which is measured from `origin`, and tapered.
#[inline(always)]
pub(in crate::math) fn sample<R: Ring>(value: R, origin: R, mean: R, weight: R) -> R {
    (value - origin - mean) * weight
}

/// The complex product.
#[inline(always)]
pub(in crate::math) fn turn<R: Ring>([re, im]: Complex<R>, [cos, sin]: Complex<R>) -> Complex<R> {
    [re.fused(cos, -(im * sin)), re.fused(sin, im * cos)]
}

#[inline(always)]
fn sum_and_difference<R: Ring>(a: Complex<R>, b: Complex<R>) -> [Complex<R>; 2] {
    [[a[0] + b[0], a[1] + b[1]], [a[0] - b[0], a[1] - b[1]]]
}

/// The product with `-i`.
#[inline(always)]
fn quarter_turn<R: Ring>([re, im]: Complex<R>) -> Complex<R> {
    [im, -re]
}

/// The product with the square root of `-i`.
#[inline(always)]
fn eighth_turn<R: Ring>([re, im]: Complex<R>) -> Complex<R> {
    let scale = R::from(FRAC_1_SQRT_2);
    [(re + im) * scale, (im - re) * scale]
}

#[inline(always)]
fn of_four<R: Ring>([a, b, c, d]: [Complex<R>; 4]) -> [Complex<R>; 4] {
    let ([even, odd], [later_even, later_odd]) =
        (sum_and_difference(a, c), sum_and_difference(b, d));
    let [zeroth, second] = sum_and_difference(even, later_even);
    let [first, third] = sum_and_difference(odd, quarter_turn(later_odd));
    [zeroth, first, second, third]
}

/// The transform of two, four or eight points, in place.
#[inline(always)]
pub(in crate::math) fn butterfly<R: Ring>(points: &mut [Complex<R>]) {
    match points {
        [a, b] => [*a, *b] = sum_and_difference(*a, *b),
        [a, b, c, d] => [*a, *b, *c, *d] = of_four([*a, *b, *c, *d]),
        [a, b, c, d, e, f, g, h] => {
            let ([ae, ea], [bf, fb]) = (sum_and_difference(*a, *e), sum_and_difference(*b, *f));
            let ([cg, gc], [dh, hd]) = (sum_and_difference(*c, *g), sum_and_difference(*d, *h));
            [*a, *c, *e, *g] = of_four([ae, bf, cg, dh]);
            [*b, *d, *f, *h] =
                of_four([ea, eighth_turn(fb), quarter_turn(gc), quarter_turn(eighth_turn(hd))]);
        }
        _ => unreachable!("a pass has a radix of 2, 4 or 8"),
    }
}

/// Four times the squared magnitude of a bin of the real series. It takes the bin's point, the point
/// of the opposite frequency, and the bin's root of unity.
#[inline(always)]
pub(in crate::math) fn power<R: Ring>(
    point: Complex<R>,
    mirror: Complex<R>,
    root: Complex<R>,
) -> R {
    let of_even_values = [point[0] + mirror[0], point[1] - mirror[1]];
    let of_odd_values = turn([point[1] + mirror[1], mirror[0] - point[0]], root);
    let (re, im) = (of_even_values[0] + of_odd_values[0], of_even_values[1] + of_odd_values[1]);
    re.fused(re, im * im)
}
