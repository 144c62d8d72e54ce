//! Tells the curves of a panel apart: a pen for each, and a table of their labels.
//!
//! A few short labels fit in a panel's heading, which `frame` draws. The table is for all others.
//! The figure grows to hold it, so it takes no room from the data.

use unicode_width::UnicodeWidthStr;

use super::figure::{CHARACTER_WIDTH, COLOURS, Rect, Svg, ramp_colour};
use super::frame::{LINE_HEIGHT, MIN_LEFT, RIGHT, common_folder};
use crate::escape::printable;
use crate::output::shorten::Shortener;

/// From violet through blue, green and gold to dark red. None is too pale for a thin line.
const RAMP: [[u8; 3]; 8] = [
    [84, 32, 130],
    [58, 84, 200],
    [44, 160, 220],
    [30, 160, 120],
    [140, 185, 50],
    [235, 175, 30],
    [230, 90, 35],
    [140, 20, 30],
];
/// Neighbours on the ramp look alike, so they take these dashes in turn.
const DASHES: [&str; 3] = ["", r#" stroke-dasharray="7 4""#, r#" stroke-dasharray="1 3.5""#];
/// Up to this many colours of the ramp are distinct without dashes.
const MAX_UNDASHED: usize = 12;
const SWATCH_LENGTH: f64 = 29.0;
const SWATCH_WIDTH: f64 = SWATCH_LENGTH + 7.0;
const COLUMN_GAP: f64 = 12.0;
const BOTTOM_MARGIN: f64 = 10.0;
const MAX_LABEL_CHARACTERS: usize = 48;

/// How one curve is drawn.
pub(super) struct Pen {
    pub colour: String,
    /// An attribute with a space before it, or nothing for a solid line.
    pub dashes: &'static str,
}

impl Pen {
    /// A pen for each of so many curves: distinct colours for a few, and an ordered ramp for more.
    pub fn set(count: usize) -> impl Iterator<Item = Self> {
        (0..count).map(move |index| {
            let colour = match count <= COLOURS.len() {
                true => COLOURS[index].to_owned(),
                false => ramp_colour(&RAMP, index as f64 / (count - 1) as f64),
            };
            let dashes = if count > MAX_UNDASHED { DASHES[index % DASHES.len()] } else { "" };
            Self { colour, dashes }
        })
    }
}

/// Labels in columns, to be read downwards.
pub(super) struct LegendTable {
    /// The folder that all labels start with. It is written once, above them.
    folder: Option<String>,
    /// A label for each pen in turn. Empty ones are not listed.
    labels: Vec<String>,
    rows: usize,
    column_width: f64,
}

impl LegendTable {
    /// Lays out a table for under an area so many pixels wide.
    pub fn new(labels: &[&str], width: f64) -> Self {
        let room = width - MIN_LEFT - RIGHT;
        let characters = |pixels: f64| (pixels / CHARACTER_WIDTH) as usize;
        let labels: Vec<_> = labels.iter().map(|label| printable(label).into_owned()).collect();
        let length = common_folder(&labels);
        let folder = labels.first().filter(|_| length > 0).map(|label| {
            Shortener::new(&[], characters(room)).apply(&label[..length]).into_owned()
        });

        let names: Vec<_> = labels.iter().map(|label| &label[length..]).collect();
        let half = characters((room - COLUMN_GAP) / 2.0 - SWATCH_WIDTH);
        let shortener = Shortener::new(&names, half.min(MAX_LABEL_CHARACTERS));
        let labels: Vec<_> = names.iter().map(|name| shortener.apply(name).into_owned()).collect();
        let widest = labels.iter().map(|label| label.width()).max().unwrap_or(0);
        let column_width = SWATCH_WIDTH + widest as f64 * CHARACTER_WIDTH + COLUMN_GAP;
        let across = (((room + COLUMN_GAP) / column_width) as usize).max(1);
        let rows = labels.iter().filter(|label| !label.is_empty()).count().div_ceil(across);
        Self { folder, labels, rows, column_width }
    }

    pub fn height(&self) -> f64 {
        (self.rows + usize::from(self.folder.is_some())) as f64 * LINE_HEIGHT + BOTTOM_MARGIN
    }

    pub fn draw_under(&self, svg: &mut Svg, area: Rect) {
        let (left, mut top) = (area.left + MIN_LEFT, area.bottom() + LINE_HEIGHT - 4.0);
        if let Some(folder) = &self.folder {
            svg.text((left, top), r##"fill="#666""##, folder);
            top += LINE_HEIGHT;
        }
        let entries = self.labels.iter().zip(Pen::set(self.labels.len()));
        let listed = entries.filter(|(label, _)| !label.is_empty());
        for (index, (label, Pen { colour, dashes })) in listed.enumerate() {
            let x = left + (index / self.rows) as f64 * self.column_width;
            let y = top + (index % self.rows) as f64 * LINE_HEIGHT;
            let stroke = format!(r#"stroke="{colour}" stroke-width="2.2"{dashes}"#);
            svg.path(&format!("M{x:.1} {:.1}h{SWATCH_LENGTH}", y - 4.0), &stroke);
            svg.text((x + SWATCH_WIDTH, y), "", label);
        }
    }
}
