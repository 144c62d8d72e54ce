//! Writes an SVG document with a grid of panels, and measures and escapes the text in it.

use std::fmt::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::escape::printable;

pub(crate) const MAX_PANELS: usize = 12;
/// A generous mean width of a character at the base font size, in pixels.
pub(super) const CHARACTER_WIDTH: f64 = 7.0;
/// Paul Tol's "bright" scheme, made for colour-blind readers, and black.
pub(super) const COLOURS: [&str; 8] =
    ["#4477aa", "#ee6677", "#228833", "#ccbb44", "#66ccee", "#aa3377", "#bbbbbb", "#000000"];
const LONE_PANEL: (f64, f64) = (900.0, 500.0);
const GRID_PANEL: (f64, f64) = (580.0, 360.0);
const CAPTION_HEIGHT: f64 = 28.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Rect {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    pub fn right(&self) -> f64 {
        self.left + self.width
    }

    pub fn bottom(&self) -> f64 {
        self.top + self.height
    }
}

pub(super) struct Svg(String);

impl Svg {
    /// Adds markup of our own making. Users' text goes through `text`.
    pub fn element(&mut self, markup: fmt::Arguments) {
        let _ = writeln!(self.0, "{markup}");
    }

    pub fn path(&mut self, data: &str, attributes: &str) {
        if !data.is_empty() {
            self.element(format_args!(r#"<path {attributes} d="{data}"/>"#));
        }
    }

    pub fn text(&mut self, (x, y): (f64, f64), attributes: &str, text: &str) {
        let escaped = escaped(text);
        self.element(format_args!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{escaped}</text>"#));
    }

    /// Adds what `draw` does, with a name that a browser shows under the pointer.
    pub fn named(&mut self, name: &str, draw: impl FnOnce(&mut Self)) {
        self.element(format_args!("<g><title>{}</title>", escaped(name)));
        draw(self);
        self.element(format_args!("</g>"));
    }

    /// Adds text that is turned anticlockwise about its anchor.
    pub fn turned_text(&mut self, (x, y): (f64, f64), degrees: u32, anchor: &str, text: &str) {
        let turn =
            format!(r#"text-anchor="{anchor}" transform="rotate(-{degrees} {x:.1} {y:.1})""#);
        self.text((x, y), &turn, text);
    }
}

fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in printable(text).chars() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '\u{fffe}' | '\u{ffff}' => escaped.extend(character.escape_unicode()),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Where the first `MAX_PANELS` panels of a figure go.
pub(super) struct PanelGrid {
    pub panels: usize,
    across: usize,
    pub panel_width: f64,
    panel_height: f64,
    /// Room that is left under each panel, for a legend.
    pub under_each: f64,
    /// Room that is left under the whole grid, for a legend.
    pub under_all: f64,
}

impl PanelGrid {
    pub fn new(panels: usize) -> Self {
        let (across, (panel_width, panel_height)) = match panels {
            0 | 1 => (1, LONE_PANEL),
            2..=8 => (2, GRID_PANEL),
            _ => (3, GRID_PANEL),
        };
        let panels = panels.min(MAX_PANELS);
        Self { panels, across, panel_width, panel_height, under_each: 0.0, under_all: 0.0 }
    }

    pub fn area(&self) -> Rect {
        let width = self.across as f64 * self.panel_width;
        let height =
            self.panels.div_ceil(self.across) as f64 * (self.panel_height + self.under_each);
        Rect { left: 0.0, top: 0.0, width, height }
    }

    pub fn cells(&self) -> impl Iterator<Item = Rect> {
        let (width, height) = (self.panel_width, self.panel_height);
        (0..self.panels).map(move |index| {
            let left = (index % self.across) as f64 * width;
            let top = (index / self.across) as f64 * (height + self.under_each);
            Rect { left, top, width, height }
        })
    }

    /// A document of what `draw` does, with the caption below it.
    pub fn figure(&self, caption: Option<&str>, draw: impl FnOnce(&mut Svg)) -> String {
        let caption = if self.panels == 0 { Some("There is nothing to plot.") } else { caption };
        let bottom = self.area().bottom() + self.under_all;
        let (w, h) = (self.area().width, bottom + caption.map_or(0.0, |_| CAPTION_HEIGHT));

        let mut svg = Svg(String::new());
        svg.element(format_args!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{w}\" height=\"{h}\" \
             viewBox=\"0 0 {w} {h}\" font-family=\"Helvetica, Arial, sans-serif\" \
             font-size=\"12\" fill=\"#222\" stroke-linejoin=\"round\" stroke-linecap=\"round\">\n\
             <rect width=\"{w}\" height=\"{h}\" fill=\"#fff\"/>"
        ));
        draw(&mut svg);
        if let Some(caption) = caption {
            svg.text((16.0, bottom + 17.0), r#"font-style="italic""#, caption);
        }
        svg.0 + "</svg>\n"
    }
}

/// The colour at a `fraction` of the way through these stops.
pub(super) fn ramp_colour(stops: &[[u8; 3]], fraction: f64) -> String {
    let position = fraction * (stops.len() - 1) as f64;
    let below = (position as usize).min(stops.len() - 2);
    let [red, green, blue] = [0, 1, 2].map(|channel| {
        let [from, to] = [below, below + 1].map(|stop| f64::from(stops[stop][channel]));
        (from + (to - from) * (position - below as f64)).round() as u8
    });
    format!("#{red:02x}{green:02x}{blue:02x}")
}

pub(super) fn text_width(text: &str) -> f64 {
    text.width() as f64 * CHARACTER_WIDTH
}

/// `text`, without its middle if it is wider than `pixels`.
pub(super) fn shortened(text: &str, pixels: f64) -> String {
    let text = printable(text);
    if text_width(&text) <= pixels {
        return text.into_owned();
    }
    let fits = |mut room: f64| {
        move |character: &char| {
            room -= character.width().unwrap_or(1).max(1) as f64 * CHARACTER_WIDTH;
            room >= 0.0
        }
    };
    let half = (pixels - CHARACTER_WIDTH) / 2.0;
    let end: Vec<_> = text.chars().rev().take_while(fits(half)).collect();
    text.chars().take_while(fits(half)).chain(['…']).chain(end.into_iter().rev()).collect()
}
