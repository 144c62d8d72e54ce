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
        self.element(format_args!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{escaped}</text>"#));
    }

    /// Adds text that is turned anticlockwise about its anchor.
    pub fn turned_text(&mut self, (x, y): (f64, f64), degrees: u32, anchor: &str, text: &str) {
        let turn =
            format!(r#"text-anchor="{anchor}" transform="rotate(-{degrees} {x:.1} {y:.1})""#);
        self.text((x, y), &turn, text);
    }
}

/// Draws the first panels, each in its own cell, with the caption below them.
pub(super) fn figure<T>(
    panels: &[T],
    caption: Option<&str>,
    draw: impl Fn(&mut Svg, Rect, &T),
) -> String {
    let shown = &panels[..panels.len().min(MAX_PANELS)];
    let (across, (width, height)) = match shown.len() {
        0 | 1 => (1, LONE_PANEL),
        2..=8 => (2, GRID_PANEL),
        _ => (3, GRID_PANEL),
    };
    let caption = if panels.is_empty() { Some("There is nothing to plot.") } else { caption };
    let grid_height = shown.len().div_ceil(across) as f64 * height;
    let (w, h) = (across as f64 * width, grid_height + caption.map_or(0.0, |_| CAPTION_HEIGHT));

    let mut svg = Svg(String::new());
    svg.element(format_args!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{w}\" height=\"{h}\" \
         viewBox=\"0 0 {w} {h}\" font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\" \
         fill=\"#222\" stroke-linejoin=\"round\" stroke-linecap=\"round\">\n\
         <rect width=\"{w}\" height=\"{h}\" fill=\"#fff\"/>"
    ));
    for (index, panel) in shown.iter().enumerate() {
        let (left, top) = ((index % across) as f64 * width, (index / across) as f64 * height);
        draw(&mut svg, Rect { left, top, width, height }, panel);
    }
    if let Some(caption) = caption {
        svg.text((16.0, grid_height + 17.0), r#"font-style="italic""#, caption);
    }
    svg.0 + "</svg>\n"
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
