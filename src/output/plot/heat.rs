//! Draws positive values over a plane as colours on a logarithmic scale, as a spectrogram has them.

use std::fmt::Write;

use super::axis::{Axis, Scale};
use super::figure::{PanelGrid, Rect, Svg, ramp_colour};
use super::frame::PanelFrame;

/// A map has at most this many cells each way. Each shows the largest of its values, so that a
/// narrow line is not lost.
const MOST_COLUMNS: usize = 200;
const ROWS: usize = 128;
/// The colours span at most this many powers of ten below the largest value.
const MOST_DECADES: f64 = 8.0;
const SHADES: usize = 32;
/// The shades run through these colours, and grow lighter all the way.
const RAMP: [[u8; 3]; 4] = [[20, 24, 70], [40, 110, 150], [110, 190, 120], [250, 235, 110]];
/// The room that the key of the colours takes beside the map, and the width of its bar.
const KEY_WIDTH: f64 = 62.0;
const BAR_WIDTH: f64 = 12.0;

/// Columns of values at rising `x`. The values of a column lie at `step`, twice that, and so on.
/// All columns are first given to `cover`, and then in the same order to `fill`.
pub(crate) struct HeatMap {
    title: String,
    /// Of x, of y and of the values.
    labels: [&'static str; 3],
    y_scale: Scale,
    /// The first and the last x, the least distance between two, and the range of y.
    xs: Option<[f64; 2]>,
    x_step: f64,
    ys: [f64; 2],
    /// Column by column. It is NaN where there is no value.
    cells: Vec<f64>,
}

impl HeatMap {
    pub fn new(title: String, labels: [&'static str; 3], log_y: bool) -> Self {
        let y_scale = if log_y { Scale::Log } else { Scale::Linear };
        Self {
            title,
            labels,
            y_scale,
            xs: None,
            x_step: f64::INFINITY,
            ys: [f64::INFINITY, 0.0],
            cells: Vec::new(),
        }
    }

    pub fn cover(&mut self, x: f64, step: f64, count: usize) {
        let [_, last] = self.xs.get_or_insert([x, x]);
        if x > *last {
            self.x_step = self.x_step.min(x - std::mem::replace(last, x));
        }
        self.ys = [self.ys[0].min(step / 2.0), self.ys[1].max((count as f64 + 0.5) * step)];
    }

    /// The axes, and the number of columns of cells.
    fn axes(&self) -> (Axis, Axis, usize) {
        let ([first, last], step) = (
            self.xs.unwrap_or_default(),
            Some(self.x_step).filter(|it| it.is_finite()).unwrap_or(1.0),
        );
        let x = Axis::covering([first, last + step].into_iter(), Scale::Linear, 0.0);
        let columns = (((last - first) / step).round() as usize + 1).min(MOST_COLUMNS);
        (x, Axis::covering(self.ys.into_iter(), self.y_scale, 0.0).detailed(true), columns)
    }

    pub fn fill(&mut self, x: f64, step: f64, values: &[f64]) {
        let (x_axis, y_axis, columns) = self.axes();
        self.cells.resize(columns * ROWS, f64::NAN);
        let column = (x_axis.fraction(x + self.x_step.min(1.0) / 2.0) * columns as f64) as usize;
        let cells = &mut self.cells[column.min(columns - 1) * ROWS..][..ROWS];
        let edge = |index: usize| y_axis.fraction((index as f64 + 0.5) * step) * ROWS as f64;
        for (index, &value) in values.iter().enumerate() {
            let low = (edge(index).round() as usize).min(ROWS - 1);
            let high = (edge(index + 1).round() as usize).max(low + 1);
            cells[low..high].iter_mut().for_each(|cell| *cell = cell.max(value));
        }
    }

    /// The scale of the colours.
    fn value_axis(&self) -> Axis {
        let shown = || self.cells.iter().copied().filter(|&value| Scale::Log.can_show(value));
        let floor = shown().fold(0.0, f64::max) / 10f64.powf(MOST_DECADES);
        Axis::covering(shown().map(|value| value.max(floor)), Scale::Log, 0.0)
    }
}

/// Maps past `MAX_PANELS` are left out.
pub(crate) fn heat_maps_svg(maps: &[HeatMap], caption: Option<&str>) -> String {
    let grid = PanelGrid::new(maps.len());
    grid.figure(caption, |svg| {
        grid.cells().zip(maps).for_each(|(cell, map)| draw_panel(svg, cell, map))
    })
}

fn draw_panel(svg: &mut Svg, cell: Rect, map: &HeatMap) {
    let ((x, y, columns), [x_label, y_label, note]) = (map.axes(), map.labels);
    let frame =
        PanelFrame { title: &map.title, note, legend: &[], x, y, x_label, y_label, names: &[] };
    let area = frame.draw(svg, Rect { width: cell.width - KEY_WIDTH, ..cell }).area;
    let values = map.value_axis();
    let shade = |value: &f64| {
        let fraction = if *value > 0.0 { values.fraction(*value) } else { 0.0 };
        (!value.is_nan()).then(|| ((fraction * SHADES as f64) as usize).min(SHADES - 1))
    };
    let shades: Vec<_> = map.cells.iter().map(shade).collect();
    draw_cells(svg, area, &shades, columns);

    let bar = Rect { left: area.right() + BAR_WIDTH, width: BAR_WIDTH, ..area };
    draw_cells(svg, bar, &(0..SHADES).map(Some).collect::<Vec<_>>(), 1);
    for (value, label) in values.ticks(6).marks {
        let level = bar.bottom() - values.fraction(value) * bar.height;
        svg.text((bar.right() + 4.0, level + 4.0), "", &label);
    }
}

/// Fills `area` with cells of these shades, which run up one column after another.
fn draw_cells(svg: &mut Svg, area: Rect, shades: &[Option<usize>], columns: usize) {
    let (rows, mut paths) = ((shades.len() / columns).max(1), vec![String::new(); SHADES]);
    for (column, shades) in shades.chunks(rows).enumerate() {
        let mut row = 0;
        for run in shades.chunk_by(PartialEq::eq) {
            if let Some(shade) = run[0] {
                let _ = write!(paths[shade], "M{column} {row}h1v{}h-1z", run.len());
            }
            row += run.len();
        }
    }
    let (width, height) = (area.width / columns as f64, area.height / rows as f64);
    let place =
        format!("translate({} {}) scale({width:.5} -{height:.5})", area.left, area.bottom());
    for (shade, path) in paths.iter().enumerate() {
        let colour = ramp_colour(&RAMP, shade as f64 / (SHADES - 1) as f64);
        let style = format!(r#"fill="{colour}" transform="{place}" shape-rendering="crispEdges""#);
        svg.path(path, &style);
    }
}
