//! Runs the transform on the CPU. The plain way is here, and `octets` has its vector twin.

use super::octets::{VectorTransform, WIDTH};
use super::steps::{Complex, Ring, butterfly, power, sample, turn};
use super::{Fourier, FourierPass};
use crate::isa::Isa;

/// A mean is summed in this many lanes, which are then folded in halves. A work-group does the same.
pub(crate) const MEAN_LANES: usize = 256;

/// The mean of the values' distances from the first of them. Measuring from there keeps an offset
/// out of the sum, and a constant at zero. It is not finite if a value is not.
pub(crate) fn shifted_mean(isa: Isa, values: &[f64]) -> f64 {
    isa.vectorised(
        #[inline(always)]
        || {
            let (origin, mut lanes) = (values[0], [0.0; MEAN_LANES]);
            for run in values.chunks(MEAN_LANES) {
                lanes.iter_mut().zip(run).for_each(|(lane, value)| *lane += value - origin);
            }
            for half in (0..MEAN_LANES.ilog2()).rev() {
                let (low, high) = lanes.split_at_mut(1 << half);
                low.iter_mut().zip(high).for_each(|(low, high)| *low += *high);
            }
            lanes[0] / values.len() as f64
        },
    )
}

/// What one thread needs to transform segments with one window.
pub(crate) struct FourierBuffer {
    isa: Isa,
    vectors: Option<Box<dyn VectorTransform>>,
    /// The real and imaginary parts of the points, for the plain way.
    parts: Vec<f64>,
}

impl FourierBuffer {
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub fn new(isa: Isa, plan: &Fourier, weights: &[f64]) -> Self {
        #[cfg(target_arch = "x86_64")]
        let vectors = super::x86::buffer(isa, plan, weights);
        #[cfg(not(target_arch = "x86_64"))]
        let vectors = None;
        Self { isa, vectors: vectors.filter(|_| plan.points() >= WIDTH * WIDTH), parts: Vec::new() }
    }
}

impl Fourier {
    /// Adds a segment's powers to `sums`, which are as [`sorted`](Self::sorted) takes them. `weights`
    /// are those that the buffer was made for.
    pub fn add_powers(
        &self,
        FourierBuffer { isa, vectors, parts }: &mut FourierBuffer,
        (values, mean, weights): (&[f64], f64, &[f64]),
        sums: &mut [f64],
    ) {
        if let Some(vectors) = vectors {
            return vectors.add_powers(self, values, mean, sums);
        }
        let tapered = |(&value, &weight)| sample(value, values[0], mean, weight);
        parts.clear();
        parts.extend(values.iter().zip(weights).map(tapered));
        let points = parts.as_chunks_mut().0;
        isa.vectorised(
            #[inline(always)]
            || {
                for pass in &self.passes {
                    run_pass(points, pass.radix, pass.stride, &self.twiddles[pass.first_twiddle..]);
                }
                self.add_first_powers(points, sums);
            },
        );
    }

    /// Adds the powers of the transform's first points, and of the highest bin.
    #[inline(always)]
    pub(super) fn add_first_powers(&self, points: &[Complex<f64>], sums: &mut [f64]) {
        sums[0] += power(points[0], points[0], [1.0, 0.0]);
        sums[self.points()] += power(points[0], points[0], [-1.0, 0.0]);
        // In digit-reversed order, opposite frequencies mirror each other within each pass's range.
        for FourierPass { radix, stride, .. } in &self.passes {
            for at in *stride..(stride * radix).min(points.len()) {
                sums[at] +=
                    power(points[at], points[stride + stride * radix - 1 - at], self.roots[at]);
            }
        }
    }
}

/// `twiddles` is empty for the last pass.
#[inline(always)]
pub(super) fn run_pass<R: Ring>(
    points: &mut [Complex<R>],
    radix: usize,
    stride: usize,
    twiddles: &[Complex<R>],
) {
    match radix {
        2 => pass_of::<R, 2>(points, stride, twiddles),
        4 => pass_of::<R, 4>(points, stride, twiddles),
        _ => pass_of::<R, 8>(points, stride, twiddles),
    }
}

#[inline(always)]
fn pass_of<R: Ring, const RADIX: usize>(
    points: &mut [Complex<R>],
    stride: usize,
    twiddles: &[Complex<R>],
) {
    for span in points.chunks_exact_mut(RADIX * stride) {
        for offset in 0..stride {
            let mut set = [span[offset]; RADIX];
            for input in 1..RADIX {
                set[input] = span[input * stride + offset];
            }
            butterfly(&mut set);
            span[offset] = set[0];
            for output in 1..RADIX {
                span[output * stride + offset] = match twiddles.is_empty() {
                    true => set[output],
                    false => turn(set[output], twiddles[(output - 1) * stride + offset]),
                };
            }
        }
    }
}
