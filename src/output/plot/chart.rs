//! Draws panels of curves, such as a statistic over files, a mean with its band, or timings.

use super::axis::{Axis, Scale};
use super::calendar::DAY;
use super::figure::{COLOURS, PanelGrid, Rect, Svg, text_width};
use super::frame::{LEGEND_ENTRY_WIDTH, PanelFrame, Plane};
use super::legend::{LegendTable, Pen};
use super::trace::PixelTrace;

/// The curves that one panel shows. Its note counts the others.
pub(crate) const MAX_CURVES: usize = 48;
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
    /// Whether it is drawn as dots alone, however many there are.
    pub is_scattered: bool,
}

/// One pair of axes and the curves on it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Panel {
    pub title: String,
    pub x_label: String,
    pub y_label: String,
    /// Whether x is seconds since 1970, to be shown as dates and times. It overrides `log_x`.
    pub x_is_time: bool,
    pub log_x: bool,
    pub log_y: bool,
    /// Whether the band of a lone point is an error bar, and a logarithmic axis has finer ticks.
    /// The plots that release 0.1.0 drew go without, so that they keep their bytes.
    pub is_detailed: bool,
    /// Names for the x axis. If there are any, x is an index into them, and as many as fit are
    /// shown.
    pub tick_names: Vec<String>,
    pub series: Vec<Curve>,
    /// How many more curves there are than `series` holds.
    pub curves_left_out: usize,
}

impl Panel {
    fn shown(&self) -> &[Curve] {
        &self.series[..self.series.len().min(MAX_CURVES)]
    }

    fn labels(&self) -> Vec<&str> {
        self.shown().iter().map(|curve| curve.label.as_str()).collect()
    }

    fn is_crowded(&self) -> bool {
        self.series.len() > COLOURS.len()
    }

    /// Whether the labels are too many or too long for the heading.
    fn needs_legend_table(&self) -> bool {
        let is_long = |curve: &Curve| text_width(&curve.label) > LEGEND_ENTRY_WIDTH;
        self.is_crowded() || (self.series.len() > 1 && self.series.iter().any(is_long))
    }
}

/// Panels past `MAX_PANELS` are left out.
pub(crate) fn chart_svg(panels: &[Panel], caption: Option<&str>) -> String {
    let mut grid = PanelGrid::new(panels.len());
    let panels = &panels[..grid.panels];
    let is_shared = |first: &&Panel| {
        first.needs_legend_table() && panels.iter().all(|panel| panel.labels() == first.labels())
    };
    let shared = panels.first().filter(is_shared);
    let shared = shared.map(|panel| LegendTable::new(&panel.labels(), grid.area().width));
    let own_table = |panel: &Panel| {
        let has_one = shared.is_none() && panel.needs_legend_table();
        has_one.then(|| LegendTable::new(&panel.labels(), grid.panel_width))
    };
    let tables: Vec<_> = panels.iter().map(own_table).collect();
    grid.under_each = tables.iter().flatten().map(LegendTable::height).fold(0.0, f64::max);
    grid.under_all = shared.as_ref().map_or(0.0, LegendTable::height);
    grid.figure(caption, |svg| {
        for ((cell, panel), table) in grid.cells().zip(panels).zip(&tables) {
            draw_panel(svg, cell, panel);
            if let Some(table) = table {
                table.draw_under(svg, cell);
            }
        }
        if let Some(table) = &shared {
            table.draw_under(svg, grid.area());
        }
    })
}

fn draw_panel(svg: &mut Svg, cell: Rect, panel: &Panel) {
    let shown = panel.shown();
    let names = [0, panel.tick_names.len().saturating_sub(1)].map(|index| index as f64);
    let xs = shown.iter().flat_map(|curve| &curve.x);
    let xs = xs.chain(names.iter().filter(|_| !panel.tick_names.is_empty()));
    let x = if panel.x_is_time { time_axis(xs) } else { axis(xs, panel.log_x) };
    // A point that has no place along x must not stretch the other axis.
    let ys = shown.iter().flat_map(|curve| {
        let band = curve.band.iter().flat_map(|(low, high)| [low, high]);
        let points = band.chain([&curve.y]).flat_map(|ys| curve.x.iter().zip(ys));
        points.filter(|&(&at, _)| x.scale.can_show(at)).map(|(_, y)| y)
    });
    let [x, y] = [x, axis(ys, panel.log_y)].map(|axis| axis.detailed(panel.is_detailed));
    let frame = PanelFrame {
        title: &panel.title,
        note: &omissions(panel, x.scale, y.scale),
        legend: &if panel.needs_legend_table() { Vec::new() } else { panel.labels() },
        x,
        y,
        x_label: &panel.x_label,
        y_label: &panel.y_label,
        names: &panel.tick_names,
    };
    let plane = frame.draw(svg, cell);
    let curves = || shown.iter().zip(Pen::set(shown.len()));
    if panel.is_crowded() {
        // So many bands would veil the lines, unless they are all behind them.
        curves().for_each(|(curve, pen)| draw_band(svg, &plane, panel, curve, &pen));
        for (curve, pen) in curves() {
            svg.named(&curve.label, |svg| draw_line(svg, &plane, panel, curve, &pen));
        }
    } else {
        for (curve, pen) in curves() {
            draw_band(svg, &plane, panel, curve, &pen);
            draw_line(svg, &plane, panel, curve, &pen);
        }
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

fn time_axis<'a>(times: impl Iterator<Item = &'a f64> + Clone) -> Axis {
    let are_dates = times.clone().all(|time| !time.is_finite() || time % DAY == 0.0);
    Axis::covering(times.copied(), if are_dates { Scale::Date } else { Scale::Time }, MARGIN)
}

/// A note that counts the points and curves that the panel cannot show.
fn omissions(panel: &Panel, x_scale: Scale, y_scale: Scale) -> String {
    let shown = panel.shown();
    let points = shown.iter().flat_map(|curve| curve.x.iter().zip(&curve.y));
    let hidden = points.filter(|&(&x, &y)| !x_scale.can_show(x) || !y_scale.can_show(y)).count();
    let why =
        if panel.log_x || panel.log_y { "missing or off the scale" } else { "missing or infinite" };
    let left_out = panel.series.len() - shown.len() + panel.curves_left_out;
    let notes = [(hidden, why), (left_out, "series left out")];
    let notes = notes.iter().filter(|(count, _)| *count > 0);
    notes.map(|(count, what)| format!("{count} {what}")).collect::<Vec<_>>().join(", ")
}

fn is_dense(plane: &Plane, curve: &Curve) -> bool {
    curve.x.len() as f64 > plane.area.width
}

fn trace(plane: &Plane, curve: &Curve, low: &[f64], high: &[f64]) -> PixelTrace {
    let trace = if is_dense(plane, curve) { PixelTrace::reduced } else { PixelTrace::exact };
    trace(plane, &curve.x, low, high)
}

fn filled(Pen { colour, .. }: &Pen, opacity: f64) -> String {
    format!(r#"fill="{colour}" stroke="{colour}" opacity="{opacity}""#)
}

fn stroked(Pen { colour, .. }: &Pen, width: f64) -> String {
    format!(r#"fill="none" stroke="{colour}" stroke-width="{width}""#)
}

fn draw_band(svg: &mut Svg, plane: &Plane, panel: &Panel, curve: &Curve, pen: &Pen) {
    let Some((low, high)) = &curve.band else { return };
    let band = trace(plane, curve, low, high);
    svg.path(&band.outline(), &filled(pen, if panel.is_crowded() { 0.12 } else { 0.2 }));
    if panel.is_detailed {
        svg.path(&band.error_bars(plane.area.bottom()), &stroked(pen, 1.2));
    }
}

fn draw_line(svg: &mut Svg, plane: &Plane, panel: &Panel, curve: &Curve, pen: &Pen) {
    if curve.is_scattered {
        let dots = PixelTrace::exact(plane, &curve.x, &curve.y, &curve.y).dots(usize::MAX);
        return svg.path(&dots, &stroked(pen, if curve.x.len() > FEW_POINTS { 3.0 } else { 5.5 }));
    }
    let (dense, crowded) = (is_dense(plane, curve), panel.is_crowded());
    let line = trace(plane, curve, &curve.y, &curve.y);
    if dense {
        svg.path(&line.outline(), &filled(pen, if crowded { 0.2 } else { 0.5 }));
    }
    svg.path(&line.line(), &(stroked(pen, if dense { 1.2 } else { 1.6 }) + pen.dashes));
    let is_small = dense || (crowded && curve.x.len() > 1);
    svg.path(&line.dots(FEW_POINTS), &stroked(pen, if is_small { 3.0 } else { 5.5 }));
}
