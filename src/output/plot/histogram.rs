//! Draws histograms as SVG, one to a panel.

use std::fmt::Write;

use super::axis::{Axis, Scale};
use super::figure::{COLOURS, Rect, Svg, figure};
use super::frame::{PanelFrame, Plane};

const HEADROOM: f64 = 1.04;
/// Bars at least this many pixels wide have a gap of one pixel between them.
const PARTED_WIDTH: f64 = 5.0;

#[derive(Clone, Debug)]
pub(crate) struct Histogram {
    pub title: String,
    /// The edges of the bins in ascending order. There is one more than there are counts.
    pub edges: Vec<f64>,
    pub counts: Vec<u64>,
}

impl Histogram {
    /// Each bin's low edge, high edge and count.
    pub(super) fn bins(&self) -> impl ExactSizeIterator<Item = (f64, f64, u64)> + Clone {
        self.edges.windows(2).zip(&self.counts).map(|(edges, &count)| (edges[0], edges[1], count))
    }

    pub(super) fn tallest(&self) -> u64 {
        self.counts.iter().copied().max().unwrap_or(0)
    }
}

/// Histograms past `MAX_PANELS` are left out.
pub(crate) fn histogram_svg(histograms: &[Histogram], caption: Option<&str>) -> String {
    figure(histograms, caption, draw_panel)
}

fn draw_panel(svg: &mut Svg, cell: Rect, histogram: &Histogram) {
    let top = histogram.tallest().max(1) as f64 * HEADROOM;
    let frame = PanelFrame {
        title: &histogram.title,
        note: &format!("n = {}", histogram.counts.iter().map(|&n| u128::from(n)).sum::<u128>()),
        legend: &[],
        x: Axis::covering(histogram.edges.iter().copied(), Scale::Linear, 0.02),
        y: Axis::covering([0.0, top].into_iter(), Scale::Whole, 0.0),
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
    for (low, high, count) in histogram.bins() {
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
