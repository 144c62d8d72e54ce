//! Mergeable partial results, and the statistics made from them.

pub(crate) mod quantile;
pub(crate) mod spectrum;

mod histogram;
mod partial;
mod statistic;
mod store;
mod sums;
mod wide;

pub(crate) use histogram::{Bins, MOST_BINS};
pub(crate) use partial::Partial;
pub(crate) use statistic::{DEFAULT_STATISTICS, Measure, Merged, Spectral, Statistic};
pub(crate) use store::SeriesStore;
pub(crate) use sums::{LANES, Needs, Sums, count_present, extremes};
pub(crate) use wide::Wide;
