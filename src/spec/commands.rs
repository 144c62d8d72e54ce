//! The options that belong to one command.

use serde::{Deserialize, Serialize};

use super::{FilePath, LogAxes};
use crate::reduce::DEFAULT_STATISTICS;

const DEFAULT_BINS: usize = 10;
const DEFAULT_MAX_ITERATIONS: usize = 2000;

/// A command, with the options that are its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "lowercase")]
pub(crate) enum CommandOptions {
    Stats(StatsOptions),
    Spectrum(SpectrumOptions),
    Map(MapOptions),
    Hist(HistOptions),
    Fit(FitOptions),
    Inspect(InspectOptions),
    /// The spec's paths are the states to merge.
    Merge(MergeOptions),
}

impl Default for CommandOptions {
    fn default() -> Self {
        Self::Inspect(InspectOptions::default())
    }
}

impl CommandOptions {
    pub fn plot(&self) -> Option<&FilePath> {
        match self {
            Self::Stats(StatsOptions { plot, .. })
            | Self::Spectrum(SpectrumOptions { plot, .. })
            | Self::Hist(HistOptions { plot, .. })
            | Self::Fit(FitOptions { plot, .. })
            | Self::Merge(MergeOptions { plot, .. }) => plot.as_ref(),
            Self::Map(_) | Self::Inspect(_) => None,
        }
    }

    pub fn log(&self) -> Option<LogAxes> {
        match self {
            Self::Stats(StatsOptions { log, .. })
            | Self::Spectrum(SpectrumOptions { log, .. })
            | Self::Hist(HistOptions { log, .. })
            | Self::Fit(FitOptions { log, .. })
            | Self::Merge(MergeOptions { log, .. }) => *log,
            Self::Map(_) | Self::Inspect(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(crate) struct StatsOptions {
    /// Statistics, with commas between; the long help lists them
    ///
    /// count missing sum mean sd sem var min max rms ptp crest skew kurtosis first last median pNN
    ///
    /// Against the axis: argmin argmax integral slope intercept corr
    ///
    /// Of the spectrum: peak_freq centroid band:LO-HI
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "LIST", value_delimiter = ','))]
    #[cfg_attr(feature = "cli", arg(default_values = DEFAULT_STATISTICS))]
    pub stats: Vec<String>,
    /// The keys of the result's rows: file, dir, row, segment, axis or [NAME =] EXPR, with commas
    /// between; or all [default: file]
    #[cfg_attr(feature = "cli", arg(long, value_name = "KEYS", allow_hyphen_values = true))]
    pub by: Option<String>,
    /// Take the statistics of each file in a group, and then these of the results, as in mean,sem
    #[cfg_attr(feature = "cli", arg(long, value_name = "LIST", value_delimiter = ','))]
    pub across: Vec<String>,
    /// One row for each group, with a column for each column and statistic
    #[cfg_attr(feature = "cli", arg(long))]
    pub wide: bool,
    /// Draw the statistics against the last key, with a line for each of the others
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE.svg"))]
    pub plot: Option<FilePath>,
    /// Which axes of the plot are logarithmic
    #[cfg_attr(feature = "cli", arg(long, value_enum, value_name = "AXES"))]
    pub log: Option<LogAxes>,
}

impl Default for StatsOptions {
    fn default() -> Self {
        Self {
            stats: DEFAULT_STATISTICS.map(String::from).into(),
            by: None,
            across: Vec::new(),
            wide: false,
            plot: None,
            log: None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(crate) struct SpectrumOptions {
    /// The keys of the groups whose segments are averaged, as for stats; file,segment gives a
    /// spectrogram [default: file]
    #[cfg_attr(feature = "cli", arg(long, value_name = "KEYS", allow_hyphen_values = true))]
    pub by: Option<String>,
    /// Draw the spectra, or the spectrograms
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE.svg"))]
    pub plot: Option<FilePath>,
    /// Which axes of the plot are logarithmic [default: that of the power]
    #[cfg_attr(feature = "cli", arg(long, value_enum, value_name = "AXES"))]
    pub log: Option<LogAxes>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(crate) struct MapOptions {
    /// Give files of equal length a first axis in one .npy
    #[cfg_attr(feature = "cli", arg(long))]
    pub stack: bool,
    /// Write the columns of times and text too
    #[cfg_attr(feature = "cli", arg(long))]
    pub all_columns: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(crate) struct HistOptions {
    /// How many equal bins
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", default_value_t = DEFAULT_BINS))]
    pub bins: usize,
    /// The outer edges [default: each column's extremes, which takes a second pass]
    #[cfg_attr(feature = "cli", arg(long, value_name = "LOW,HIGH", allow_hyphen_values = true))]
    #[cfg_attr(feature = "cli", arg(value_parser = super::parse::range))]
    pub range: Option<(f64, f64)>,
    /// The keys of the histograms, as for stats [default: all]
    #[cfg_attr(feature = "cli", arg(long, value_name = "KEYS", allow_hyphen_values = true))]
    pub by: Option<String>,
    /// Draw the histograms
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE.svg"))]
    pub plot: Option<FilePath>,
    /// Which axes of the plot are logarithmic
    #[cfg_attr(feature = "cli", arg(long, value_enum, value_name = "AXES"))]
    pub log: Option<LogAxes>,
}

impl Default for HistOptions {
    fn default() -> Self {
        Self { bins: DEFAULT_BINS, range: None, by: None, plot: None, log: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(crate) struct FitOptions {
    /// What was measured and its formula, as in 'y ~ a * exp(-x / tau)'
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "EXPR ~ EXPR"))]
    #[cfg_attr(feature = "cli", arg(required = true, allow_hyphen_values = true))]
    pub model: Option<String>,
    /// A parameter and its first guess, as in tau=1 or 'a = max(y)'; one for each parameter
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME=EXPR"))]
    pub start: Vec<String>,
    /// Each row's uncertainty, by which its residual is divided
    #[cfg_attr(feature = "cli", arg(long, value_name = "EXPR", allow_hyphen_values = true))]
    pub sigma: Option<String>,
    /// Confine a parameter; either end may be left out, as in tau=0:; repeatable
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME=LOW:HIGH"))]
    pub bound: Vec<String>,
    /// The most steps that one fit may try
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    #[cfg_attr(feature = "cli", arg(default_value_t = DEFAULT_MAX_ITERATIONS))]
    pub max_iterations: usize,
    /// The keys of the fits, as for stats [default: file]
    #[cfg_attr(feature = "cli", arg(long, value_name = "KEYS", allow_hyphen_values = true))]
    pub by: Option<String>,
    /// Draw the data, the curve and the residuals of the first fits
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE.svg"))]
    pub plot: Option<FilePath>,
    /// Which axes of the plot are logarithmic
    #[cfg_attr(feature = "cli", arg(long, value_enum, value_name = "AXES"))]
    pub log: Option<LogAxes>,
}

impl Default for FitOptions {
    fn default() -> Self {
        let (model, start, sigma, bound, by, plot, log) = Default::default();
        Self { model, start, sigma, bound, max_iterations: DEFAULT_MAX_ITERATIONS, by, plot, log }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(crate) struct MergeOptions {
    /// For stats: one row for each group, with a column for each column and statistic
    #[cfg_attr(feature = "cli", arg(long))]
    pub wide: bool,
    /// Draw the statistics or the histograms
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE.svg"))]
    pub plot: Option<FilePath>,
    /// Which axes of the plot are logarithmic
    #[cfg_attr(feature = "cli", arg(long, value_enum, value_name = "AXES"))]
    pub log: Option<LogAxes>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(crate) struct InspectOptions {
    /// Name the rule behind each decision
    #[cfg_attr(feature = "cli", arg(long))]
    pub why: bool,
}
