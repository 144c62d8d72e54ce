//! Reduces columns of numbers to statistics.
//!
//! Most statistics take three steps. An engine reduces each block's column to [`Sums`]. The host
//! turns those into a [`Partial`], and merges partials from block to file to group. A [`Statistic`]
//! then reads its value from the result. Histograms merge too, as counts in fixed [`Bins`].
//! Many short series take these steps side by side, in a `tile`.
//!
//! Quantiles and spectra need all the values at once, so a [`Measurer`] takes them from whole
//! series. Where rows fall into groups, a [`GroupList`] has their keys. [`Welch`] sums the spectra of
//! segments, and the [`Spacing`] of an axis gives their rate.

pub(crate) mod quantile;
pub(crate) mod spectrum;

mod counts;
mod histogram;
mod keys;
mod measure;
mod partial;
mod partial_list;
mod placed_partials;
mod spacing;
mod statistic;
mod store;
mod sums;
mod tile;
mod tiled_partials;
mod transform;
mod welch;
mod wide;

pub(crate) use counts::Counts;
pub(crate) use histogram::{Bins, MOST_BINS};
pub(crate) use keys::{GroupIndex, GroupList};
pub(crate) use measure::{Measurer, Sampling};
pub(crate) use partial::Partial;
pub(crate) use partial_list::PartialList;
pub(crate) use placed_partials::PlacedPartials;
pub(crate) use spacing::Spacing;
pub(crate) use statistic::{DEFAULT_STATISTICS, Measure, Merged, Spectral, Statistic};
pub(crate) use store::{SeriesStore, SharedRun};
pub(crate) use sums::{LANES, Needs, Sums, count_present, extremes};
pub(crate) use tile::{TILE_WIDTH, TileRow, for_each_tile, suits_tiles, tile_extremes};
pub(crate) use welch::{SpectrumSums, Welch, WelchPlan};
pub(crate) use wide::Wide;
