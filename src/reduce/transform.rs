//! The squared magnitudes of a real series' Fourier transform, for any length.
//!
//! A plan for an arbitrary length costs many times its transform. So only lengths with small factors
//! get their own. Any other becomes a convolution, by Bluestein's method, of a size whose plan
//! serves many lengths.

use std::collections::HashMap;
use std::sync::Arc;

use realfft::num_complex::Complex;
use realfft::{RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftPlanner};

use crate::math::fourier::UnitRoots;

/// A cache of plans is emptied once their lengths add up to this.
const MOST_PLANNED: usize = 1 << 19;
/// The factors that the planner has code of its own for.
const SMALL_PRIMES: [usize; 11] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31];

/// Keeps its plans and buffers from one series to the next. Each plan comes from a fresh planner,
/// since a shared one would build on its earlier plans, and the bits would depend on them.
#[derive(Default)]
pub(super) struct Transformer {
    real_plans: HashMap<usize, Arc<dyn RealToComplex<f64>>>,
    complex_plans: HashMap<usize, Arc<dyn Fft<f64>>>,
    /// The chirp of the last length that needed one, and the transform of its conjugate.
    chirp: Vec<Complex<f64>>,
    filter: Vec<Complex<f64>>,
    bins: Vec<Complex<f64>>,
    scratch: Vec<Complex<f64>>,
}

pub(super) fn has_small_factors(length: usize) -> bool {
    let strip = |rest: usize, prime: usize| {
        let divided =
            |&rest: &usize| (rest > 1 && rest.is_multiple_of(prime)).then(|| rest / prime);
        std::iter::successors(Some(rest), divided).last().unwrap_or(rest)
    };
    SMALL_PRIMES.into_iter().fold(length, strip) == 1
}

fn cached<P: Clone>(plans: &mut HashMap<usize, P>, length: usize, make: impl FnOnce() -> P) -> P {
    if !plans.contains_key(&length) && plans.keys().sum::<usize>() + length > MOST_PLANNED {
        plans.clear();
    }
    plans.entry(length).or_insert_with(make).clone()
}

impl Transformer {
    /// The squared magnitude of each bin from 0 to half the length. It spoils `samples`.
    pub fn powers(&mut self, samples: &mut [f64]) -> impl Iterator<Item = f64> + use<'_> {
        let length = samples.len();
        if has_small_factors(length) {
            let plan = cached(&mut self.real_plans, length, || {
                RealFftPlanner::new().plan_fft_forward(length)
            });
            self.bins.resize(plan.complex_len(), Complex::default());
            self.scratch.resize(plan.get_scratch_len(), Complex::default());
            plan.process_with_scratch(samples, &mut self.bins, &mut self.scratch)
                .expect("the buffers have the plan's lengths");
        } else {
            self.convolve(samples);
        }
        self.bins[..=length / 2].iter().map(Complex::norm_sqr)
    }

    /// Leaves values in `bins` that have the magnitudes of the transform.
    fn convolve(&mut self, samples: &[f64]) {
        // Only half of the bins are wanted, so the ends may wrap onto the others.
        let (length, least) = (samples.len(), samples.len() + samples.len() / 2);
        let sizes = [4, 5, 6, 8].map(|eighths| least.next_power_of_two() / 8 * eighths);
        let size = sizes.into_iter().find(|&size| size >= least).expect("the last size is enough");
        let plan =
            cached(&mut self.complex_plans, size, || FftPlanner::new().plan_fft_forward(size));
        self.scratch.resize(plan.get_inplace_scratch_len(), Complex::default());
        if self.chirp.len() != length {
            self.make_chirp(length, size);
            plan.process_with_scratch(&mut self.filter, &mut self.scratch);
        }
        self.bins.clear();
        self.bins.extend(samples.iter().zip(&self.chirp).map(|(sample, chirp)| chirp * sample));
        self.bins.resize(size, Complex::default());
        plan.process_with_scratch(&mut self.bins, &mut self.scratch);
        // The forward transform of the conjugate has the magnitudes of the inverse.
        self.bins
            .iter_mut()
            .zip(&self.filter)
            .for_each(|(bin, filter)| *bin = (*bin * filter).conj());
        plan.process_with_scratch(&mut self.bins, &mut self.scratch);
    }

    /// Makes `exp(-pi i j^2 / length)`, and puts its conjugate around zero in the filter.
    fn make_chirp(&mut self, length: usize, size: usize) {
        let (roots, mut square) = (UnitRoots::new(2 * length), 0);
        self.chirp.clear();
        self.chirp.extend((0..length).map(|index| {
            let [re, im] = roots.at(square);
            square += 2 * index + 1;
            square -= if square >= 2 * length { 2 * length } else { 0 };
            Complex { re, im }
        }));
        let conjugate = |chirp: &Complex<f64>| chirp.conj() * (1.0 / size as f64);
        self.filter.clear();
        self.filter.extend(self.chirp[..=length / 2].iter().map(conjugate));
        self.filter.resize(size - (length - 1), Complex::default());
        self.filter.extend(self.chirp[1..].iter().rev().map(conjugate));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_convolution_gives_what_a_plan_for_the_length_does() {
        let (mut rng, mut transformer) = (fastrand::Rng::with_seed(1), Transformer::default());
        for length in (2..700).filter(|&length| !has_small_factors(length)) {
            let mut samples: Vec<f64> = (0..length).map(|_| rng.f64() - 0.5).collect();
            let found: Vec<f64> = transformer.powers(&mut samples.clone()).collect();
            let plan = RealFftPlanner::new().plan_fft_forward(length);
            let mut expected = plan.make_output_vec();
            plan.process(&mut samples, &mut expected).unwrap();
            assert_eq!(found.len(), expected.len());
            for (found, expected) in found.iter().zip(expected) {
                assert!((found - expected.norm_sqr()).abs() < 1e-14 * length as f64, "{length}");
            }
        }
    }
}
