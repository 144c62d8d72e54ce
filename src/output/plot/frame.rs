//! Draws what surrounds a panel's data: title, legend, grid, ticks and labels.

use std::fmt::Write;

use super::axis::{Axis, Scale, Ticks};
use super::figure::{COLOURS, Rect, Svg, shortened, text_width};
use crate::output::shorten::shared_start;

const PADDING: f64 = 16.0;
pub(super) const LINE_HEIGHT: f64 = 17.0;
const TITLE_HEIGHT: f64 = 36.0;
/// Room for the usual tick labels, so that the panels of a grid line up.
pub(super) const MIN_LEFT: f64 = 88.0;
pub(super) const RIGHT: f64 = 28.0;
/// The last label of a time axis may be long, and at its very end.
const RIGHT_OF_TIMES: f64 = 40.0;
const BOTTOM: f64 = 48.0;
const TICK_LENGTH: f64 = 4.0;
const MINOR_TICK_LENGTH: f64 = 2.0;
/// How far a tick's caption is below its label.
const CAPTION_DROP: f64 = 14.0;
const X_TICK_SPACING: f64 = 70.0;
const Y_INTERVALS: usize = 7;
const NAME_SPACING: f64 = 24.0;
const NAME_WIDTH: f64 = 140.0;
const NAME_DEGREES: u32 = 45;
pub(super) const LEGEND_ENTRY_WIDTH: f64 = 200.0;
const SWATCH_WIDTH: f64 = 22.0;
const CENTRED: &str = r#"text-anchor="middle""#;

pub(super) struct PanelFrame<'a> {
    pub title: &'a str,
    /// Small print beside the title.
    pub note: &'a str,
    /// A label for each colour in turn. Empty ones are not listed.
    pub legend: &'a [&'a str],
    pub x: Axis,
    pub y: Axis,
    pub x_label: &'a str,
    pub y_label: &'a str,
    /// Names for the x axis. If there are any, x is an index into them.
    pub names: &'a [String],
}

/// The area inside a frame, and the axes that map values to its pixels.
pub(super) struct Plane {
    pub area: Rect,
    pub x: Axis,
    pub y: Axis,
}

impl Plane {
    pub fn x_pixel(&self, x: f64) -> f64 {
        self.area.left + self.x.fraction(x) * self.area.width
    }

    pub fn y_pixel(&self, y: f64) -> f64 {
        self.area.bottom() - self.y.fraction(y) * self.area.height
    }
}

impl PanelFrame<'_> {
    pub fn draw(&self, svg: &mut Svg, cell: Rect) -> Plane {
        let y_ticks = self.y.ticks(Y_INTERVALS);
        let left = MIN_LEFT.max(widest(&y_ticks) + PADDING + LINE_HEIGHT + TICK_LENGTH);
        let right = if self.x.scale == Scale::Time { RIGHT_OF_TIMES } else { RIGHT };
        let mut area = Rect { left: cell.left + left, width: cell.width - left - right, ..cell };
        area.top = self.draw_heading(svg, area);

        let (x_ticks, extra_height) = if self.names.is_empty() {
            let ticks = self.number_ticks(area.width);
            let height = if ticks.captions.is_empty() { 0.0 } else { CAPTION_DROP };
            (ticks, height)
        } else {
            let ticks = self.name_ticks(area.width);
            let height = widest(&ticks) * f64::from(NAME_DEGREES).to_radians().sin();
            (ticks, (height - TICK_LENGTH * 2.0).max(0.0).round())
        };
        area.height = cell.bottom() - BOTTOM - extra_height - area.top;

        let plane = Plane { area, x: self.x, y: self.y };
        self.draw_ticks(svg, &plane, &x_ticks, &y_ticks);
        let x_label = axis_label(self.x_label, &x_ticks, area.width);
        svg.text((area.left + area.width / 2.0, cell.bottom() - 12.0), CENTRED, &x_label);
        let y_label = axis_label(self.y_label, &y_ticks, area.height + TITLE_HEIGHT);
        let middle = area.top + area.height / 2.0;
        let beside_ticks = area.left - widest(&y_ticks) - LINE_HEIGHT;
        svg.turned_text((beside_ticks, middle), 90, "middle", &y_label);
        plane
    }

    /// Draws the title and the legend, and says where they end.
    fn draw_heading(&self, svg: &mut Svg, area: Rect) -> f64 {
        let baseline = area.top + TITLE_HEIGHT - 10.0;
        // The title's letters are larger.
        let room = (area.width - text_width(self.note)) * 0.8;
        let bold = r#"font-size="14" font-weight="bold""#;
        svg.text((area.left, baseline), bold, &shortened(self.title, room));
        let small = r##"text-anchor="end" font-size="11" fill="#666""##;
        svg.text((area.right(), baseline), small, self.note);

        let (mut x, mut y) = (f64::INFINITY, baseline);
        for (label, colour) in self.legend.iter().zip(COLOURS).filter(|(text, _)| !text.is_empty())
        {
            let label = shortened(label, LEGEND_ENTRY_WIDTH);
            let width = SWATCH_WIDTH + text_width(&label);
            if x + width > area.right() {
                (x, y) = (area.left, y + LINE_HEIGHT);
            }
            let stroke = format!(r#"stroke="{colour}" stroke-width="3""#);
            svg.path(&format!("M{:.1} {:.1}h14", x + 2.0, y - 4.0), &stroke);
            svg.text((x + SWATCH_WIDTH, y), "", &label);
            x += width + 10.0;
        }
        y + 10.0
    }

    fn number_ticks(&self, width: f64) -> Ticks {
        let ticks = self.x.ticks((width / X_TICK_SPACING) as usize);
        let spacing = widest(&ticks) + PADDING;
        if spacing <= X_TICK_SPACING { ticks } else { self.x.ticks((width / spacing) as usize) }
    }

    fn name_ticks(&self, width: f64) -> Ticks {
        let stride = self.names.len().div_ceil((width / NAME_SPACING) as usize);
        // When not all fit, a few are easier to read than as many as possible.
        let stride = if stride > 1 { stride * 2 } else { 1 };
        let folder = common_folder(self.names);
        let named = self.names.iter().enumerate().step_by(stride);
        let marks = named.map(|(at, name)| (at as f64, shortened(&name[folder..], NAME_WIDTH)));
        Ticks { marks: marks.collect(), ..Ticks::default() }
    }

    fn draw_ticks(&self, svg: &mut Svg, plane: &Plane, x_ticks: &Ticks, y_ticks: &Ticks) {
        let Rect { left, top, width, height } = plane.area;
        let bottom = plane.area.bottom();
        let (mut grid, mut axes) = (String::new(), format!("M{left} {top}V{bottom}h{width}"));
        for (value, label) in &x_ticks.marks {
            let x = plane.x_pixel(*value);
            let _ = write!(grid, "M{x:.1} {top}v{height}");
            let _ = write!(axes, "M{x:.1} {bottom}v{TICK_LENGTH}");
            if self.names.is_empty() {
                svg.text((x, bottom + LINE_HEIGHT), CENTRED, label);
            } else {
                svg.turned_text((x + 3.0, bottom + 14.0), NAME_DEGREES, "end", label);
            }
        }
        for (value, label) in &y_ticks.marks {
            let y = plane.y_pixel(*value);
            let _ = write!(grid, "M{left} {y:.1}h{width}");
            let _ = write!(axes, "M{left} {y:.1}h-{TICK_LENGTH}");
            svg.text((left - TICK_LENGTH - 3.0, y + 4.0), r#"text-anchor="end""#, label);
        }
        for (value, caption) in &x_ticks.captions {
            svg.text(
                (plane.x_pixel(*value), bottom + LINE_HEIGHT + CAPTION_DROP),
                CENTRED,
                caption,
            );
        }
        for &value in &x_ticks.minor {
            let _ = write!(axes, "M{:.1} {bottom}v{MINOR_TICK_LENGTH}", plane.x_pixel(value));
        }
        for &value in &y_ticks.minor {
            let _ = write!(axes, "M{left} {:.1}h-{MINOR_TICK_LENGTH}", plane.y_pixel(value));
        }
        svg.path(&grid, r##"fill="none" stroke="#e8e8e8""##);
        svg.path(&axes, r##"fill="none" stroke="#444""##);
    }
}

fn widest(ticks: &Ticks) -> f64 {
    ticks.marks.iter().map(|(_, label)| text_width(label)).fold(0.0, f64::max)
}

/// An axis's name, and the offset that its tick labels leave out.
fn axis_label(name: &str, ticks: &Ticks, pixels: f64) -> String {
    let Some(offset) = ticks.offset else { return shortened(name, pixels) };
    let sign = if offset < 0.0 { '+' } else { '−' };
    let size = offset.abs();
    let size = if (1e-3..1e15).contains(&size) { size.to_string() } else { format!("{size:e}") };
    let name = if name.is_empty() { "value" } else { name };
    format!("{} {sign} {size}", shortened(name, pixels - text_width(&size) - PADDING))
}

/// The length of the folder that all `names` start with.
pub(super) fn common_folder(names: &[String]) -> usize {
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    shared_start(&names).rfind('/').map_or(0, |slash| slash + 1)
}
