//! The statistics that need all of a file's values together: quantiles and spectral features.

use crate::engine::Measures;
use crate::problem::Result;
use crate::reduce::spectrum::{Spectra, bytes_needed};
use crate::reduce::{Measure, SeriesStore, Spectral};

/// Takes the measures of one file after another, and keeps its transforms' plans between them.
pub(crate) struct Measurer<'a> {
    measures: &'a Measures,
    percents: Vec<f64>,
    spectra: Spectra,
}

impl<'a> Measurer<'a> {
    pub fn new(measures: &'a Measures) -> Self {
        let percents = measures.each.iter().filter_map(|measure| measure.percent()).collect();
        Self { measures, percents, spectra: Spectra::default() }
    }

    fn wants_spectrum(&self) -> bool {
        self.percents.len() < self.measures.each.len()
    }

    /// The memory that these series need and that cannot be spooled.
    pub fn bytes_needed(&self, store: &SeriesStore) -> u64 {
        if self.wants_spectrum() { bytes_needed(store.longest()) } else { 0 }
    }

    /// Frees the buffers that a long series left.
    pub fn shrink(&mut self) {
        self.spectra = Spectra::default();
    }

    /// Every measure of the first series, then of the second, and so on.
    pub fn measure(&mut self, store: &mut SeriesStore, columns: usize) -> Result<Vec<f64>> {
        let Measures { each, rate, window } = self.measures;
        let mut measured = Vec::with_capacity(columns * each.len());
        for column in 0..columns {
            let mut quantiles = store.quantiles(column, &self.percents)?.into_iter();
            let values = if self.wants_spectrum() { store.joined(column)? } else { Vec::new() };
            let spectrum = self.spectra.analyse(&values, *rate, *window);
            measured.extend(each.iter().map(|measure| match *measure {
                Measure::Spectral(Spectral::PeakFrequency) => spectrum.peak_freq(),
                Measure::Spectral(Spectral::Centroid) => spectrum.centroid(),
                Measure::Spectral(Spectral::Band(low, high)) => spectrum.band(low, high),
                _ => quantiles.next().unwrap_or(f64::NAN),
            }));
        }
        Ok(measured)
    }
}
