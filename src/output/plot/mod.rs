//! Plots as SVG, and histograms as bars for a terminal.
//!
//! A plot's size depends on its pixels, not on its data: what is denser than the picture is
//! reduced to the range of values in each column of pixels.

mod axis;
mod bars;
mod chart;
mod figure;
mod frame;
mod histogram;
#[cfg(test)]
mod tests;
mod trace;

pub(crate) use bars::histogram_bars;
pub(crate) use chart::{Panel, Series, chart_svg};
pub(crate) use histogram::{Histogram, histogram_svg};
