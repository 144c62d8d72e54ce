//! Draws plots as SVG, and histograms as bars for a terminal.
//!
//! `chart`, `histogram` and `heat` draw the data of a panel. All use `figure` for the document and its
//! grid of panels, and `frame` and `axis` for what surrounds the data. `calendar` has the ticks
//! of a time axis, and `legend` tells curves apart. `bars` is the terminal's form.
//!
//! A plot's size depends on its pixels, not on its data: what is denser than the picture is
//! reduced to the range of values in each column of pixels.

mod axis;
mod bars;
mod calendar;
mod chart;
mod figure;
mod frame;
mod heat;
mod histogram;
mod legend;
#[cfg(test)]
mod tests;
mod trace;

pub(crate) use bars::histogram_bars;
pub(crate) use chart::{Curve, MAX_CURVES, Panel, chart_svg};
pub(crate) use figure::MAX_PANELS;
pub(crate) use heat::{HeatMap, heat_maps_svg};
pub(crate) use histogram::{Histogram, histogram_svg};
