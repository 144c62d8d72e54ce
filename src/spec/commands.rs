//! The options that belong to one command.

use serde::{Deserialize, Serialize};

use super::{FilePath, GroupBy};
use crate::reduce::DEFAULT_STATISTICS;
use crate::reduce::spectrum::Window;

const DEFAULT_RATE: f64 = 1.0;
const DEFAULT_BINS: usize = 10;

/// A command, with the options that are its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "lowercase")]
pub(crate) enum CommandOptions {
    Stats(StatsOptions),
    Map(MapOptions),
    Hist(HistOptions),
    #[default]
    Inspect,
    /// The spec's paths are the states to merge.
    Merge(MergeOptions),
}

impl CommandOptions {
    pub fn plot(&self) -> Option<&FilePath> {
        match self {
            Self::Stats(StatsOptions { plot, .. })
            | Self::Hist(HistOptions { plot, .. })
            | Self::Merge(MergeOptions { plot, .. }) => plot.as_ref(),
            Self::Map(_) | Self::Inspect => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(crate) struct StatsOptions {
    /// Statistics, with commas between; the long help lists them
    ///
    /// count missing sum mean sd var min max rms ptp crest skew kurtosis first last median pNN
    ///
    /// Against the axis: argmin argmax integral slope intercept corr
    ///
    /// Of the spectrum: peak_freq centroid band:LO-HI
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "LIST", value_delimiter = ','))]
    #[cfg_attr(feature = "cli", arg(default_values = DEFAULT_STATISTICS))]
    pub stats: Vec<String>,
    /// What a row of the result covers
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub by: GroupBy,
    /// One row for each file, with a column for each column and statistic
    #[cfg_attr(feature = "cli", arg(long))]
    pub wide: bool,
    /// Draw the statistics over files, or the mean curve over rows with its band
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE.svg"))]
    pub plot: Option<FilePath>,
    /// What argmin, argmax, integral and the fit measure against [default: row]
    #[cfg_attr(feature = "cli", arg(long, value_name = "EXPR", allow_hyphen_values = true))]
    pub axis: Option<String>,
    /// Samples a second, for spectral statistics
    #[cfg_attr(feature = "cli", arg(long, value_name = "HZ", default_value_t = DEFAULT_RATE))]
    pub rate: f64,
    /// The window for spectral statistics
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub window: Window,
}

impl Default for StatsOptions {
    fn default() -> Self {
        Self {
            stats: DEFAULT_STATISTICS.map(String::from).into(),
            by: GroupBy::default(),
            wide: false,
            plot: None,
            axis: None,
            rate: DEFAULT_RATE,
            window: Window::default(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(crate) struct MapOptions {
    /// Give files of equal length a first axis in one .npy
    #[cfg_attr(feature = "cli", arg(long))]
    pub stack: bool,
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
    /// What one histogram covers: all, dir or file
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t = GroupBy::All))]
    #[cfg_attr(feature = "cli", arg(hide_possible_values = true))]
    pub by: GroupBy,
    /// Draw the histograms
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE.svg"))]
    pub plot: Option<FilePath>,
}

impl Default for HistOptions {
    fn default() -> Self {
        Self { bins: DEFAULT_BINS, range: None, by: GroupBy::All, plot: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(crate) struct MergeOptions {
    /// For stats: one row for each file, with a column for each column and statistic
    #[cfg_attr(feature = "cli", arg(long))]
    pub wide: bool,
    /// Draw the statistics or the histograms
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE.svg"))]
    pub plot: Option<FilePath>,
}
