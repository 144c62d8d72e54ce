//! The statistics that need all of a series' values together: quantiles and spectral features.

use super::quantile::quantiles_in_place;
use super::spectrum::{Spectra, Window, bytes_needed};
use super::{Measure, SeriesStore, Spectral};
use crate::problem::Result;

/// How a series was sampled, and how its spectrum is taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sampling {
    /// Samples a second.
    pub rate: f64,
    pub window: Window,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { rate: 1.0, window: Window::default() }
    }
}

/// Takes the measures of one series after another, and keeps its transforms' plans between them.
pub(crate) struct Measurer {
    measures: Vec<Measure>,
    percents: Vec<f64>,
    sampling: Sampling,
    spectra: Spectra,
    /// The values among which quantiles are being selected.
    shuffled: Vec<f64>,
}

impl Measurer {
    /// It passes over those of `measures` that merge.
    pub fn new(measures: impl IntoIterator<Item = Measure>, sampling: Sampling) -> Self {
        let measures: Vec<_> = measures.into_iter().filter(|it| it.needs_every_value()).collect();
        let percents = measures.iter().filter_map(|measure| measure.percent()).collect();
        Self { measures, percents, sampling, spectra: Spectra::default(), shuffled: Vec::new() }
    }

    fn wants_spectrum(&self) -> bool {
        self.measures.iter().any(|measure| matches!(measure, Measure::Spectral(_)))
    }

    /// The memory that a series of this length needs and that cannot be spooled.
    pub fn bytes_needed(&self, len: u64) -> u64 {
        if self.wants_spectrum() { bytes_needed(len) } else { 0 }
    }

    /// Frees the buffers that a long series left.
    pub fn shrink(&mut self) {
        self.spectra = Spectra::default();
    }

    /// Appends every measure of `values`.
    pub fn measure(&mut self, values: &[f64], measured: &mut Vec<f64>) {
        let mut quantiles = Vec::new();
        if !self.percents.is_empty() {
            values.clone_into(&mut self.shuffled);
            quantiles = quantiles_in_place(&mut self.shuffled, &self.percents);
        }
        self.append(quantiles, if self.wants_spectrum() { values } else { &[] }, measured);
    }

    /// Appends every measure of a stored series.
    pub fn measure_stored(
        &mut self,
        store: &mut SeriesStore,
        series: usize,
        measured: &mut Vec<f64>,
    ) -> Result<()> {
        let quantiles = store.quantiles(series, &self.percents)?;
        let values = if self.wants_spectrum() { store.joined(series)? } else { Vec::new() };
        self.append(quantiles, &values, measured);
        Ok(())
    }

    fn append(&mut self, quantiles: Vec<f64>, values: &[f64], measured: &mut Vec<f64>) {
        let mut quantiles = quantiles.into_iter();
        let spectrum = self.spectra.analyse(values, self.sampling.rate, self.sampling.window);
        measured.extend(self.measures.iter().filter_map(|measure| match *measure {
            Measure::Quantile(_) => quantiles.next(),
            Measure::Spectral(Spectral::PeakFrequency) => Some(spectrum.peak_freq()),
            Measure::Spectral(Spectral::Centroid) => Some(spectrum.centroid()),
            Measure::Spectral(Spectral::Band(low, high)) => Some(spectrum.band(low, high)),
            Measure::Count | Measure::Missing | Measure::Merged(_) => None,
        }));
    }
}
