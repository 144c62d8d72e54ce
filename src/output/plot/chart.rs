//! Draws panels of curves, such as a statistic over files, a mean with its band, or timings.

use super::axis::{Axis, Scale};
use super::figure::{COLOURS, Rect, Svg, figure};
use super::frame::{PanelFrame, Plane};
use super::trace::PixelTrace;

/// The share of its range that an axis adds at each end.
const MARGIN: f64 = 0.03;
/// A curve of up to this many points has a dot on each.
const FEW_POINTS: usize = 60;

/// One line of a panel, with an optional band around it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Curve {
    pub label: String,
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    /// The low and the high edge of the band at each x.
    pub band: Option<(Vec<f64>, Vec<f64>)>,
}

/// One pair of axes and the curves on it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Panel {
    pub title: String,
    pub x_label: String,
    pub y_label: String,
    pub log_x: bool,
    pub log_y: bool,
    /// Names for the x axis. If there are any, x is an index into them, and as many as fit are
    /// shown.
    pub tick_names: Vec<String>,
    pub series: Vec<Curve>,
}

/// Panels past `MAX_PANELS` are left out.
pub(crate) fn chart_svg(panels: &[Panel], caption: Option<&str>) -> String {
    figure(panels, caption, draw_panel)
}

fn draw_panel(svg: &mut Svg, cell: Rect, panel: &Panel) {
    let shown = &panel.series[..panel.series.len().min(COLOURS.len())];
    let names = [0, panel.tick_names.len().saturating_sub(1)].map(|index| index as f64);
    let xs = shown.iter().flat_map(|curve| &curve.x);
    let xs = xs.chain(names.iter().filter(|_| !panel.tick_names.is_empty()));
    let ys = shown.iter().flat_map(|curve| {
        let band = curve.band.iter().flat_map(|(low, high)| low.iter().chain(high));
        curve.y.iter().chain(band)
    });
    let (x, y) = (axis(xs, panel.log_x), axis(ys, panel.log_y));
    let frame = PanelFrame {
        title: &panel.title,
        note: &omissions(panel, shown, x.scale, y.scale),
        legend: &shown.iter().map(|curve| curve.label.as_str()).collect::<Vec<_>>(),
        x,
        y,
        x_label: &panel.x_label,
        y_label: &panel.y_label,
        names: &panel.tick_names,
    };
    let plane = frame.draw(svg, cell);
    for (curve, colour) in shown.iter().zip(COLOURS) {
        draw_curve(svg, &plane, curve, colour);
    }
}

fn axis<'a>(values: impl Iterator<Item = &'a f64> + Clone, log: bool) -> Axis {
    let whole = || values.clone().all(|value| !value.is_finite() || value.fract() == 0.0);
    let scale = match log {
        true => Scale::Log,
        false if whole() => Scale::Whole,
        false => Scale::Linear,
    };
    Axis::covering(values.copied(), scale, MARGIN)
}

/// A note that counts the points and curves that the panel cannot show.
fn omissions(panel: &Panel, shown: &[Curve], x_scale: Scale, y_scale: Scale) -> String {
    let points = shown.iter().flat_map(|curve| curve.x.iter().zip(&curve.y));
    let hidden = points.filter(|&(&x, &y)| !x_scale.can_show(x) || !y_scale.can_show(y)).count();
    let why =
        if panel.log_x || panel.log_y { "missing or off the scale" } else { "missing or infinite" };
    let notes = [(hidden, why), (panel.series.len() - shown.len(), "series left out")];
    let notes = notes.iter().filter(|(count, _)| *count > 0);
    notes.map(|(count, what)| format!("{count} {what}")).collect::<Vec<_>>().join(", ")
}

fn draw_curve(svg: &mut Svg, plane: &Plane, curve: &Curve, colour: &str) {
    let dense = curve.x.len() as f64 > plane.area.width;
    let trace = if dense { PixelTrace::reduced } else { PixelTrace::exact };
    let filled = |opacity| format!(r#"fill="{colour}" stroke="{colour}" opacity="{opacity}""#);
    let stroked = |width| format!(r#"fill="none" stroke="{colour}" stroke-width="{width}""#);
    if let Some((low, high)) = &curve.band {
        svg.path(&trace(plane, &curve.x, low, high).outline(), &filled(0.2));
    }
    let line = trace(plane, &curve.x, &curve.y, &curve.y);
    if dense {
        svg.path(&line.outline(), &filled(0.5));
    }
    svg.path(&line.line(), &stroked(if dense { 1.2 } else { 1.6 }));
    svg.path(&line.dots(FEW_POINTS), &stroked(if dense { 3.0 } else { 5.5 }));
}
