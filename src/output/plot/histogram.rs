//! Draws histograms as SVG, one to a panel.

use std::fmt::Write;

use super::axis::{Axis, Scale};
use super::figure::{COLOURS, PanelGrid, Rect, Svg};
use super::frame::{PanelFrame, Plane};

const HEADROOM: f64 = 1.04;
/// A logarithmic axis of counts starts here: below one, and above the tick at a half.
const LOG_FLOOR: f64 = 0.6;
/// Bars at least this many pixels wide have a gap of one pixel between them.
const PARTED_WIDTH: f64 = 5.0;

#[derive(Clone, Debug, Default)]
pub(crate) struct Histogram {
    pub title: String,
    /// The edges of the bins in ascending order. There is one more than there are counts.
    pub edges: Vec<f64>,
    pub counts: Vec<u64>,
    pub log_x: bool,
    pub log_y: bool,
}

impl Histogram {
    /// Each bin's low edge, high edge and count.
    pub(super) fn bins(&self) -> impl ExactSizeIterator<Item = (f64, f64, u64)> + Clone {
        self.edges.windows(2).zip(&self.counts).map(|(edges, &count)| (edges[0], edges[1], count))
    }

    /// A logarithmic axis has no place for a bin that ends at or below zero, and one that starts
    /// there starts at zero.
    fn bins_on_scale(&self) -> impl Iterator<Item = (f64, f64, u64)> {
        // Rounding leaves a tiny number where an edge should be zero.
        let below = self.edges.iter().rfind(|&&edge| edge < 0.0);
        let zero = below.map_or(0.0, |edge| edge * -1e-9);
        self.bins().filter_map(move |(low, high, count)| match self.log_x {
            true if high <= zero => None,
            true if low <= zero => Some((0.0, high, count)),
            _ => Some((low, high, count)),
        })
    }

    pub(super) fn tallest(&self) -> u64 {
        self.counts.iter().copied().max().unwrap_or(0)
    }
}

/// Histograms past `MAX_PANELS` are left out.
pub(crate) fn histogram_svg(histograms: &[Histogram], caption: Option<&str>) -> String {
    let grid = PanelGrid::new(histograms.len());
    grid.figure(caption, |svg| {
        grid.cells().zip(histograms).for_each(|(cell, histogram)| draw_panel(svg, cell, histogram));
    })
}

fn value_axis(histogram: &Histogram) -> Axis {
    if !histogram.log_x {
        return Axis::covering(histogram.edges.iter().copied(), Scale::Linear, 0.02);
    }
    // A bin that reaches zero runs off the left end, and needs some room to be seen.
    let ends = |(low, high, _)| [if low > 0.0 { low } else { high / 2.0 }, high];
    Axis::covering(histogram.bins_on_scale().flat_map(ends), Scale::Log, 0.02)
}

fn count_axis(histogram: &Histogram) -> Axis {
    let tallest =
        histogram.bins_on_scale().map(|(_, _, count)| count).max().unwrap_or(0).max(1) as f64;
    match histogram.log_y {
        true => Axis::covering(
            [LOG_FLOOR, tallest.max(10.0).powf(HEADROOM)].into_iter(),
            Scale::Log,
            0.0,
        ),
        false => Axis::covering([0.0, tallest * HEADROOM].into_iter(), Scale::Whole, 0.0),
    }
}

/// A note of how many values there are, and how many of them cannot be shown.
fn totals(histogram: &Histogram) -> String {
    let all: u128 = histogram.counts.iter().map(|&count| u128::from(count)).sum();
    match all - histogram.bins_on_scale().map(|(_, _, count)| u128::from(count)).sum::<u128>() {
        0 => format!("n = {all}"),
        hidden => format!("n = {all}, {hidden} off the scale"),
    }
}

fn draw_panel(svg: &mut Svg, cell: Rect, histogram: &Histogram) {
    let frame = PanelFrame {
        title: &histogram.title,
        note: &totals(histogram),
        legend: &[],
        x: value_axis(histogram).detailed(true),
        y: count_axis(histogram).detailed(true),
        x_label: "value",
        y_label: "count",
        names: &[],
    };
    let plane = frame.draw(svg, cell);
    let bottom = plane.area.bottom() - 0.5;
    let mut data = String::new();
    for (left, right, count) in bars(&plane, histogram) {
        let gap = if right - left >= PARTED_WIDTH { 0.5 } else { 0.0 };
        let (left, right) = (left + gap, right - gap);
        // A bar has a least height, so that one outlier among millions still shows.
        let top = plane.y_pixel(count as f64).min(bottom - 1.5);
        let _ = write!(data, "M{left:.1} {bottom}V{top:.1}H{right:.1}V{bottom}z");
    }
    svg.path(&data, &format!(r#"fill="{}""#, COLOURS[0]));
}

/// The occupied bins' edges in pixels. Of bins that share a pixel, the tallest stands for all.
fn bars(plane: &Plane, histogram: &Histogram) -> Vec<(f64, f64, u64)> {
    let mut bars: Vec<(f64, f64, u64)> = Vec::new();
    for (low, high, count) in histogram.bins_on_scale() {
        if count == 0 || low.is_nan() || high.is_nan() {
            continue;
        }
        let (mut left, mut right) = (plane.x_pixel(low), plane.x_pixel(high));
        if right - left < 1.0 {
            left = left.floor();
            right = left + 1.0;
        }
        match bars.last_mut() {
            Some(last) if last.0 == left => *last = (left, last.1.max(right), last.2.max(count)),
            _ => bars.push((left, right, count)),
        }
    }
    bars
}
