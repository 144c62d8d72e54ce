//! The power spectrum of a real series whose length is a power of two, defined once for both engines.
//!
//! The values are taken in pairs as complex points, and transformed in place by decimation in
//! frequency. `steps` has all the arithmetic. A [`Fourier`] plan has the passes and their tables, by
//! which `cpu`, `octets` and `kernels/spectrum.cl` apply the steps.
//!
//! The transform leaves its bins in digit-reversed order. Powers are summed in that order, and put
//! right once for each sum.

mod cpu;
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
mod octets;
mod roots;
pub(super) mod steps;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use self::cpu::{FourierBuffer, MEAN_LANES, shifted_mean};
pub(crate) use self::roots::UnitRoots;
use self::steps::Complex;

/// One pass over the points. It transforms each set of `radix` points that lie `stride` apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FourierPass {
    pub radix: usize,
    pub stride: usize,
    /// Where its twiddles start. Output `k` at offset `j` takes the one at `(k - 1) * stride + j`
    /// from there. The last pass has none.
    pub first_twiddle: usize,
}

pub(crate) struct Fourier {
    pub passes: Vec<FourierPass>,
    pub twiddles: Vec<Complex<f64>>,
    /// For each point, the root of unity of its bin.
    pub roots: Vec<Complex<f64>>,
    /// For each bin, the place of its sum.
    places: Vec<u32>,
}

impl Fourier {
    pub fn takes(length: usize) -> bool {
        (4..=1 << 32).contains(&(length as u64)) && length.is_power_of_two()
    }

    pub fn new(length: usize) -> Self {
        assert!(Self::takes(length));
        let (points, unit) = (length / 2, UnitRoots::new(length));
        let (mut passes, mut twiddles, mut bins) = (Vec::new(), Vec::new(), vec![0]);
        let mut span = points;
        while span > 1 {
            // The small radix comes first, so that later strides are whole vectors.
            let radix = 2 << ((span.ilog2() - 1) % 3);
            let stride = span / radix;
            passes.push(FourierPass { radix, stride, first_twiddle: twiddles.len() });
            for output in (1..radix).filter(|_| stride > 1) {
                twiddles.extend((0..stride).map(|offset| unit.at(output * offset * length / span)));
            }
            let digits = |bin| (0..radix).map(move |digit| bin + digit * (points / span));
            bins = bins.into_iter().flat_map(digits).collect();
            span = stride;
        }
        let mut places = vec![points as u32; points + 1];
        (0..).zip(&bins).for_each(|(place, &bin)| places[bin] = place);
        Self { passes, twiddles, roots: bins.iter().map(|&bin| unit.at(bin)).collect(), places }
    }

    pub fn points(&self) -> usize {
        self.roots.len()
    }

    /// Sums of powers in the order of their bins. There is a sum for each point and then one for the
    /// highest bin, and each is of four times the squared magnitudes.
    pub fn sorted(&self, sums: &[f64]) -> impl Iterator<Item = f64> {
        self.places.iter().map(|&place| sums[place as usize] / 4.0)
    }
}
