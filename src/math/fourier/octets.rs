//! Runs the transform on eight points at a time.

use std::array::from_fn;

use super::Fourier;
use super::cpu::run_pass;
use super::steps::{Complex, Ring, butterfly, power, sample};
use crate::isa::Isa;

pub(super) const WIDTH: usize = 8;

/// Eight floats in vector registers.
pub(super) trait Octet: Ring {
    fn of(lanes: [f64; WIDTH]) -> Self;
    fn lanes(self) -> [f64; WIDTH];
    fn reversed(self) -> Self;
    /// The even lanes of both, and the odd ones.
    fn unzip(self, next: Self) -> [Self; 2];
    fn transposed(rows: [Self; WIDTH]) -> [Self; WIDTH];
}

pub(super) trait VectorTransform {
    /// The plan has at least 64 points.
    fn add_powers(&mut self, plan: &Fourier, values: &[f64], mean: f64, sums: &mut [f64]);
}

/// Each item is of eight consecutive points.
pub(super) struct OctetBuffer<V> {
    isa: Isa,
    points: Vec<Complex<V>>,
    weights: Vec<Complex<V>>,
    twiddles: Vec<Complex<V>>,
    roots: Vec<Complex<V>>,
}

/// Real and imaginary parts take turns in `parts`.
fn in_pairs(parts: &[f64]) -> &[[[f64; WIDTH]; 2]] {
    parts.as_chunks().0.as_chunks().0
}

impl<V: Octet> OctetBuffer<V> {
    pub fn new(isa: Isa, plan: &Fourier, weights: &[f64]) -> Self {
        let in_octets = |parts: &[f64]| -> Vec<_> {
            in_pairs(parts).iter().map(|&[first, next]| V::of(first).unzip(V::of(next))).collect()
        };
        let [weights, twiddles, roots] =
            [weights, plan.twiddles.as_flattened(), plan.roots.as_flattened()].map(in_octets);
        Self { isa, points: weights.clone(), weights, twiddles, roots }
    }

    #[inline(always)]
    fn transform(&mut self, plan: &Fourier, values: &[f64], mean: f64) {
        let Self { points, weights, twiddles, .. } = self;
        let (origin, mean) = (V::from(values[0]), V::from(mean));
        for ((point, &[first, next]), weights) in
            points.iter_mut().zip(in_pairs(values)).zip(&*weights)
        {
            let [re, im] = V::of(first).unzip(V::of(next));
            *point = [sample(re, origin, mean, weights[0]), sample(im, origin, mean, weights[1])];
        }
        for pass in &plan.passes[..plan.passes.len() - 1] {
            run_pass(
                points,
                pass.radix,
                pass.stride / WIDTH,
                &twiddles[pass.first_twiddle / WIDTH..],
            );
        }
        // The last pass is within each octet, so eight of those are turned on their side for it.
        for square in points.as_chunks_mut().0 {
            let mut columns = transposed(square);
            butterfly(&mut columns);
            *square = transposed(&columns);
        }
    }

    #[inline(always)]
    fn add_transformed(&self, plan: &Fourier, sums: &mut [f64]) {
        let (re, im) = (self.points[0][0].lanes(), self.points[0][1].lanes());
        plan.add_first_powers(&from_fn::<_, WIDTH, _>(|lane| [re[lane], im[lane]]), sums);
        let sums = sums.as_chunks_mut().0;
        for pass in &plan.passes[..plan.passes.len() - 1] {
            let range = pass.stride / WIDTH..pass.stride * pass.radix / WIDTH;
            let points = &self.points[range.clone()];
            let bins = sums[range.clone()].iter_mut().zip(&self.roots[range]);
            for ((sum, &root), (&point, [re, im])) in
                bins.zip(points.iter().zip(points.iter().rev()))
            {
                *sum = (V::of(*sum) + power(point, [re.reversed(), im.reversed()], root)).lanes();
            }
        }
    }
}

impl<V: Octet> VectorTransform for OctetBuffer<V> {
    fn add_powers(&mut self, plan: &Fourier, values: &[f64], mean: f64, sums: &mut [f64]) {
        self.isa.vectorised(
            #[inline(always)]
            || {
                self.transform(plan, values, mean);
                self.add_transformed(plan, sums);
            },
        );
    }
}

#[inline(always)]
fn transposed<V: Octet>(square: &[Complex<V>; WIDTH]) -> [Complex<V>; WIDTH] {
    let [re, im] = [
        V::transposed(from_fn(|row| square[row][0])),
        V::transposed(from_fn(|row| square[row][1])),
    ];
    from_fn(|row| [re[row], im[row]])
}
