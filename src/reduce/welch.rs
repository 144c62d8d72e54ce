//! Sums the periodograms of segments, as `scipy.signal.welch` does before it divides.
//!
//! A sum is the number of its segments, and then a power for each bin. Sums merge by adding, from a
//! block to its file to the group.

use serde::{Deserialize, Serialize};

use super::spectrum::{Taper, Window};
use super::transform::Transformer;
use crate::isa::Isa;
use crate::math::fourier::{Fourier, FourierBuffer, shifted_mean};

/// The sums of one group and column after another.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SpectrumSums {
    /// The rows of a segment.
    pub length: usize,
    /// Samples a second. Only a whole file knows it.
    pub rate: f64,
    pub values: Vec<f64>,
}

impl SpectrumSums {
    /// The values that one sum takes.
    pub fn stride(length: usize) -> usize {
        length / 2 + 2
    }

    pub fn iter(&self) -> impl Iterator<Item = &[f64]> {
        self.values.chunks_exact(Self::stride(self.length))
    }

    /// Adds a sum of segments of this length to the one at `place`.
    pub fn add(&mut self, place: usize, sum: &[f64]) {
        self.values.resize(self.values.len().max((place + 1) * sum.len()), 0.0);
        self.values[place * sum.len()..].iter_mut().zip(sum).for_each(|(ours, more)| *ours += more);
    }
}

/// All that segments of one length and window share, on either engine.
pub(crate) struct WelchPlan {
    taper: Taper,
    /// `None` if the length is no power of two.
    pub fourier: Option<Fourier>,
}

impl WelchPlan {
    pub fn new(window: Window, length: usize) -> Self {
        Self {
            taper: Taper::new(window, length),
            fourier: Fourier::takes(length).then(|| Fourier::new(length)),
        }
    }

    pub fn weights(&self) -> &[f64] {
        &self.taper.weights
    }

    /// Appends a sum as an engine took it, with its bins in order and scaled. Divided by its count
    /// and by the rate, it is then a one-sided density.
    pub fn finish(&self, raw: &[f64], sums: &mut Vec<f64>) {
        let (length, scale) = (self.weights().len(), 2.0 / self.taper.energy);
        let (count, powers) = raw.split_first().expect("a sum has its count");
        sums.push(*count);
        match &self.fourier {
            Some(fourier) => sums.extend(fourier.sorted(powers).map(|power| power * scale)),
            None => sums.extend(powers.iter().map(|power| power * scale)),
        }
        let powers = sums.rchunks_mut(powers.len()).next().expect("they were just added");
        // These two bins have no mirror image among the negative frequencies.
        powers[0] /= 2.0;
        if length.is_multiple_of(2) {
            powers[length / 2] /= 2.0;
        }
    }
}

/// Takes sums on the CPU, and keeps its plans from one to the next.
pub(crate) struct Welch {
    isa: Isa,
    window: Window,
    plan: Option<(WelchPlan, Option<FourierBuffer>)>,
    transformer: Transformer,
    samples: Vec<f64>,
    raw: Vec<f64>,
}

impl Welch {
    pub fn new(isa: Isa, window: Window) -> Self {
        let (plan, transformer, samples, raw) = Default::default();
        Self { isa, window, plan, transformer, samples, raw }
    }

    /// Appends the sum of the segments in `values`, which start every `step` of them. One with a
    /// missing or infinite value is left out.
    pub fn sum(&mut self, values: &[f64], length: usize, step: usize, sums: &mut Vec<f64>) {
        let Self { isa, window, plan, transformer, samples, raw } = self;
        plan.take_if(|(plan, _)| plan.weights().len() != length);
        let (plan, buffer) = plan.get_or_insert_with(|| {
            let plan = WelchPlan::new(*window, length);
            let buffer =
                plan.fourier.as_ref().map(|it| FourierBuffer::new(*isa, it, plan.weights()));
            (plan, buffer)
        });
        raw.clear();
        raw.resize(SpectrumSums::stride(length), 0.0);
        let (count, powers) = raw.split_first_mut().expect("a sum has its count");
        for segment in values.windows(length).step_by(step) {
            let mean = shifted_mean(*isa, segment);
            if !mean.is_finite() {
                continue;
            }
            *count += 1.0;
            if let Some((fourier, buffer)) = plan.fourier.as_ref().zip(buffer.as_mut()) {
                fourier.add_powers(buffer, (segment, mean, plan.weights()), powers);
                continue;
            }
            let tapered = |(value, weight)| (value - segment[0] - mean) * weight;
            samples.clear();
            samples.extend(segment.iter().zip(plan.weights()).map(tapered));
            powers
                .iter_mut()
                .zip(transformer.powers(samples))
                .for_each(|(sum, power)| *sum += power);
        }
        plan.finish(raw, sums);
    }
}
