//! Computes features of a series' periodogram, which is SciPy's: a one-sided density with the mean
//! removed.
//!
//! [`Spectra`] transforms one series after another, and each [`Spectrum`] gives the features.

use serde::{Deserialize, Serialize};

use super::transform::{Transformer, has_small_factors};
use crate::math::fourier::UnitRoots;

/// The number of independent running sums, so that an addition need not wait for the one before.
const LANES: usize = 8;
/// A bin this close to a band's edge, relative to its frequency, lies on the edge. Decimals such as
/// 0.3 have no exact float, so equality has to allow for rounding: at most seven steps of half an
/// epsilon each, whether the edge is the bin's true frequency or the one printed for it.
const EDGE_TOLERANCE: f64 = 4.0 * f64::EPSILON;

/// The taper applied to a series before its spectrum is taken, in its periodic form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Window {
    /// Every value counts alike.
    #[default]
    None,
    /// A raised cosine that falls to zero.
    Hann,
    /// A raised cosine that falls to 0.08.
    Hamming,
    /// Two cosines, for the least leakage and the widest peaks.
    Blackman,
}

impl Window {
    /// The weight where the cosine of the angle along the series is `cos`.
    fn weight(self, cos: f64) -> f64 {
        match self {
            Self::None => 1.0,
            Self::Hann => 0.5 - 0.5 * cos,
            Self::Hamming => 0.54 - 0.46 * cos,
            Self::Blackman => 0.42 - 0.5 * cos + 0.08 * (2.0 * cos * cos - 1.0),
        }
    }
}

/// A generous estimate of what [`Spectra::analyse`] allocates for `len` values, with the values.
pub(crate) fn bytes_needed(len: u64) -> u64 {
    let transform = if has_small_factors(len as usize) { 32 } else { 128 };
    // An odd length cannot be packed into a complex series of half the length.
    len.saturating_mul(40 + transform * (1 + len % 2))
}

/// Takes spectra, and keeps its plans and buffers from one series to the next.
#[derive(Default)]
pub(crate) struct Spectra {
    transformer: Transformer,
    taper: Taper,
    /// Holds the tapered series before the transform, and the power of each bin after it.
    samples: Vec<f64>,
}

/// A window's weights at one length, and the sum of their squares.
#[derive(Default)]
pub(super) struct Taper {
    window: Window,
    pub weights: Vec<f64>,
    pub energy: f64,
}

impl Taper {
    pub fn new(window: Window, len: usize) -> Self {
        let mut weights = vec![1.0; len];
        if window != Window::None {
            let roots = UnitRoots::new(len);
            weights
                .iter_mut()
                .enumerate()
                .for_each(|(index, it)| *it = window.weight(roots.at(index)[0]));
        }
        Self { window, energy: sum_by(&weights, |weight| weight * weight), weights }
    }
}

impl Spectra {
    /// Takes the spectrum of a series. Every feature is NaN if it has fewer than two values, or if
    /// one is missing or infinite.
    pub fn analyse(&mut self, values: &[f64], rate: f64, window: Window) -> Spectrum<'_> {
        let len = values.len();
        let Some(unit) = unit_of(values).filter(|_| len >= 2) else {
            return Spectrum { power: &[], len, rate, unit: f64::NAN, divisor: f64::NAN };
        };
        if (self.taper.window, self.taper.weights.len()) != (window, len) {
            self.taper = Taper::new(window, len);
        }
        self.detrend_and_taper(values, unit);
        let powers = self.transformer.powers(&mut self.samples);
        let power = &mut self.samples[..=len / 2];
        power.iter_mut().zip(powers).for_each(|(both_sides, power)| *both_sides = 2.0 * power);
        // These two bins have no mirror image among the negative frequencies.
        power[0] /= 2.0;
        if len.is_multiple_of(2) {
            power[len / 2] /= 2.0;
        }
        Spectrum { power, len, rate, unit, divisor: len as f64 * self.taper.energy }
    }

    fn detrend_and_taper(&mut self, values: &[f64], unit: f64) {
        // Measuring from the first value keeps an offset out of the sum, and a constant at zero.
        let scale = 1.0 / unit;
        let origin = values[0] * scale;
        let shifted = |value: f64| value * scale - origin;
        let mean = sum_by(values, shifted) / values.len() as f64;
        let weighted = values.iter().zip(&self.taper.weights);
        self.samples.clear();
        self.samples.extend(weighted.map(|(&value, weight)| (shifted(value) - mean) * weight));
    }
}

/// This is NumPy's expression, so that frequencies have the same bits as SciPy's.
pub(crate) fn bin_width(len: usize, rate: f64) -> f64 {
    1.0 / (len as f64 * (1.0 / rate))
}

/// A power of two near the largest magnitude: in that unit no square overflows or vanishes.
/// `None` when a value is not finite.
fn unit_of(values: &[f64]) -> Option<f64> {
    let exponent = values.iter().map(|value| (value.to_bits() >> 52) as i16 & 0x7ff).max()?;
    (exponent < 0x7ff).then(|| f64::from_bits((exponent.clamp(1, 0x7fd) as u64) << 52))
}

fn sum_by(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (rows, rest) = values.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for row in rows {
        sums = std::array::from_fn(|lane| sums[lane] + term(row[lane]));
    }
    sums.into_iter().chain(rest.iter().map(|&value| term(value))).sum()
}

/// The periodogram of one series.
pub(crate) struct Spectrum<'a> {
    /// Each bin's share of the mean square is its power times `unit` squared, divided by `divisor`.
    power: &'a [f64],
    /// The number of values in the series.
    len: usize,
    rate: f64,
    unit: f64,
    divisor: f64,
}

impl Spectrum<'_> {
    /// The frequency of the strongest bin above 0 Hz, or the lowest of equals. It is NaN for a
    /// constant.
    pub fn peak_freq(&self) -> f64 {
        let mut peak = (f64::NAN, 0.0);
        for (frequency, power) in self.bins().skip(1) {
            if power > peak.1 {
                peak = (frequency, power);
            }
        }
        peak.0
    }

    /// The mean frequency, weighted by power. It is NaN for a constant.
    pub fn centroid(&self) -> f64 {
        let moment: f64 = self.bins().map(|(frequency, power)| frequency * power).sum();
        moment / sum_by(self.power, |power| power)
    }

    /// The power in the bins from `low` to `high` Hz, both included.
    pub fn band(&self, low: f64, high: f64) -> f64 {
        let in_bins = |frequency: f64| frequency / self.rate * self.len as f64;
        let band = in_bins(low) * (1.0 - EDGE_TOLERANCE)..=in_bins(high) * (1.0 + EDGE_TOLERANCE);
        let inside = self.power.iter().enumerate().filter(|&(bin, _)| band.contains(&(bin as f64)));
        inside.fold(0.0, |sum, (_, power)| sum + power) / self.divisor * self.unit * self.unit
    }

    /// The frequency and the power of each bin.
    fn bins(&self) -> impl Iterator<Item = (f64, f64)> {
        let spacing = bin_width(self.len, self.rate);
        self.power.iter().enumerate().map(move |(bin, &power)| (bin as f64 * spacing, power))
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    fn features(spectra: &mut Spectra, values: &[f64], window: Window) -> [f64; 3] {
        let spectrum = spectra.analyse(values, 100.0, window);
        [spectrum.peak_freq(), spectrum.centroid(), spectrum.band(10.0, 50.0)]
    }

    #[track_caller]
    fn assert_close(found: [f64; 3], expected: [f64; 3]) {
        let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-12 * b.abs());
        assert!(close, "{found:?} is not {expected:?}");
    }

    #[test]
    fn agrees_with_scipy() {
        let values = [3.0, 1.0, 4.0, 1.0, 5.0, 9.0, 2.0, 6.0, 5.0, 3.0, 5.0];
        let mut spectra = Spectra::default();
        for (len, window, expected) in [
            (10, Window::None, [40.0, 27.268718077777518, 5.489999999999998]),
            (11, Window::None, [36.36363636363637, 27.989259325449765, 3.8580747708994574]),
            (11, Window::Hann, [36.36363636363637, 29.931407446065666, 7.141751545419772]),
            (10, Window::Hamming, [40.0, 28.86243636904494, 8.845870365874509]),
            (7, Window::Blackman, [28.57142857142857, 26.045600652450123, 6.297960440834104]),
        ] {
            assert_close(features(&mut spectra, &values[..len], window), expected);
        }
    }

    /// A spectrum with a power of 1 in every bin, so that a band counts its bins.
    fn flat(power: &[f64], len: usize, rate: f64) -> Spectrum<'_> {
        Spectrum { power: &power[..=len / 2], len, rate, unit: 1.0, divisor: 1.0 }
    }

    #[test]
    fn a_bin_on_an_edge_belongs_to_the_band_at_any_rate_and_length() {
        let ones = [1.0; 1001];
        assert_eq!(flat(&ones, 10, 1.0).band(0.1, 0.3), 3.0);
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..3000 {
            // The bins are `step` times a power of ten apart, so every edge is an exact decimal.
            let (len, step) = (rng.usize(2..=2000), rng.usize(1..10_000));
            let exponent = if rng.bool() { rng.i32(-8..4) } else { rng.i32(-300..300) };
            let typed = |digits: String| format!("{digits}e{exponent}").parse::<f64>().unwrap();
            let at = |bin: usize| typed((bin * step).to_string());
            let spectrum = flat(&ones, len, at(len));
            let first = rng.usize(..len / 2);
            let last = rng.usize(first + 1..=len / 2);
            let count = (last - first + 1) as f64;
            let case = format!("bins {first} to {last} of {len} at {:e} Hz", at(len));
            assert_eq!(spectrum.band(at(first), at(last)), count, "{case}");

            let just_above = typed(format!("{}.000001", first * step));
            let just_below = typed(format!("{}.999999", last * step - 1));
            assert_eq!(spectrum.band(just_above, just_below), count - 2.0, "{case}");
        }
    }

    #[test]
    fn a_printed_frequency_selects_its_bin() {
        let ones = [1.0; 101];
        for (len, rate) in (2..=200).flat_map(|len| [0.7, 100.0, 25_600.0].map(|rate| (len, rate)))
        {
            let spectrum = flat(&ones, len, rate);
            for (frequency, _) in spectrum.bins() {
                assert_eq!(spectrum.band(frequency, frequency), 1.0, "{frequency} of {len}");
            }
        }
    }

    #[test]
    fn finds_a_tone_at_any_scale() {
        for amplitude in [1.0, 1e-300, 1e300] {
            let tone = |index| amplitude * (3.0 + (TAU * f64::from(index) / 4.0).sin());
            let values: Vec<f64> = (0..1000).map(tone).collect();
            let [peak, centroid, band] = features(&mut Spectra::default(), &values, Window::Hann);
            assert_close([peak, centroid, 0.0], [25.0, 25.0, 0.0]);
            assert_eq!(band as f32, (amplitude * amplitude / 2.0) as f32);
        }
    }

    #[test]
    fn degenerate_series_have_no_features() {
        let mut spectra = Spectra::default();
        for values in [&[][..], &[1.0], &[1.0, f64::NAN, 2.0], &[1.0, f64::NEG_INFINITY]] {
            assert!(features(&mut spectra, values, Window::None).iter().all(|x| x.is_nan()));
        }
        let [peak, centroid, band] = features(&mut spectra, &[0.1; 7], Window::Hamming);
        assert!(peak.is_nan() && centroid.is_nan() && band == 0.0);
    }

    #[test]
    fn earlier_series_leave_no_trace() {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut used = Spectra::default();
        for _ in 0..200 {
            let values: Vec<f64> = (0..rng.usize(2..600)).map(|_| rng.f64()).collect();
            let fresh = features(&mut Spectra::default(), &values, Window::Hann);
            assert_eq!(features(&mut used, &values, Window::Hann), fresh, "{}", values.len());
        }
    }
}
