//! Fits an aligned table to the width of a terminal.
//!
//! Long text is shortened first. If that is not enough, the columns are dealt into panels, which
//! are printed one below the other and all repeat the label columns. Numbers and times are never
//! shortened, so only one that is wider than the terminal by itself makes too long a line.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::Heading;
use super::shorten::Shortener;
use crate::data::ValueType;
use crate::escape::printable;

pub(super) const GAP: usize = 2;
/// Text up to this wide is shortened only to make room for one column of values.
const SHORT_TEXT: usize = 24;
/// No column is narrowed further than this, unless the terminal is.
const LEAST_WIDTH: usize = 8;
/// Whole numbers under these names say which row it is. Others are results.
const COUNTING_KEYS: [&str; 3] = ["row", "segment", "index"];

/// A column of an aligned table.
pub(super) struct AlignedColumn {
    pub name: String,
    pub kind: ValueType,
    pub width: usize,
    widest_cell: usize,
    /// The first of its different texts that might be shortened.
    samples: BTreeSet<String>,
    shortener: Option<Shortener>,
}

impl AlignedColumn {
    pub fn new((name, kind): &Heading) -> Self {
        let name = printable(name).into_owned();
        let (width, samples) = (name.width(), BTreeSet::new());
        Self { name, kind: *kind, width, widest_cell: 0, samples, shortener: None }
    }

    /// Makes room for a cell. A sample of it takes bytes from `sample_room`.
    pub fn measure(&mut self, cell: &str, sample_room: &mut usize) {
        let width = cell.width();
        self.widest_cell = self.widest_cell.max(width);
        self.width = self.width.max(width);
        let is_sample = self.kind == ValueType::Text && width > LEAST_WIDTH;
        if is_sample && cell.len() <= *sample_room && !self.samples.contains(cell) {
            *sample_room -= cell.len();
            self.samples.insert(cell.to_owned());
        }
    }

    pub fn shown<'a>(&self, cell: &'a str) -> Cow<'a, str> {
        self.shortener.as_ref().map_or(cell.into(), |shortener| shortener.apply(cell))
    }

    fn is_label(&self) -> bool {
        match self.kind {
            ValueType::Text | ValueType::Time(_) | ValueType::NumericKey => true,
            ValueType::Count => COUNTING_KEYS.contains(&self.name.as_str()),
            ValueType::Number(_) => false,
        }
    }

    fn samples(&self) -> Vec<&str> {
        self.samples.iter().map(String::as_str).collect()
    }

    /// The least width that keeps the heading on one line, and the texts apart if half of the
    /// terminal can.
    fn readable_width(&self, terminal: usize) -> usize {
        if self.kind != ValueType::Text {
            return self.width;
        }
        let samples = self.samples();
        let keeps_apart =
            |&width: &usize| Shortener::new(&samples, width).distinct(&samples) == samples.len();
        let most = (terminal / 2).max(SHORT_TEXT).min(self.width);
        let width = (SHORT_TEXT..most).step_by(most / 8 + 1).find(keeps_apart);
        width.unwrap_or(most).max(self.name.width())
    }

    fn least_width(&self, terminal: usize) -> usize {
        let least = self.width.min(LEAST_WIDTH).min(terminal);
        if self.kind == ValueType::Text { least } else { least.max(self.widest_cell) }
    }
}

/// The columns of a table at the widths that they are printed in, and its panels.
pub(super) struct TableFit {
    pub columns: Vec<AlignedColumn>,
    /// How many of the first columns every panel repeats.
    pub labels: usize,
    /// The other columns of each panel. There is at least one panel.
    pub panels: Vec<Range<usize>>,
}

impl TableFit {
    pub fn new(mut columns: Vec<AlignedColumn>, terminal_width: Option<usize>) -> Self {
        let terminal = terminal_width.unwrap_or(usize::MAX);
        narrow(&mut columns, terminal, |column| column.readable_width(terminal));
        let is_whole = line_width(&columns) <= terminal;
        let labels = if is_whole { 0 } else { make_room_for_values(&mut columns, terminal) };
        for column in &mut columns {
            if column.widest_cell > column.width {
                column.shortener = Some(Shortener::new(&column.samples(), column.width));
            }
        }

        let labels_width: usize = columns[..labels].iter().map(|it| it.width + GAP).sum();
        let (mut panels, mut start, mut used) = (Vec::new(), labels, labels_width);
        for (index, column) in columns.iter().enumerate().skip(labels) {
            if index > start && used + column.width > terminal {
                panels.push(start..index);
                (start, used) = (index, labels_width);
            }
            used += column.width + GAP;
        }
        panels.push(start..columns.len());
        Self { columns, labels, panels }
    }
}

/// Narrows columns until each fits beside the labels, and returns how many labels there are.
/// Those that would leave no room are printed once, as values are.
fn make_room_for_values(columns: &mut [AlignedColumn], terminal: usize) -> usize {
    let least = |column: &AlignedColumn| column.least_width(terminal);
    let mut labels = columns[..columns.len() - 1].iter().take_while(|it| it.is_label()).count();
    let mut labels_width: usize = columns[..labels].iter().map(|it| least(it) + GAP).sum();
    let mut widest_value = columns[labels..].iter().map(least).max().unwrap_or(0);
    while labels > 0 && labels_width + widest_value > terminal {
        labels -= 1;
        let width = least(&columns[labels]);
        labels_width -= width + GAP;
        widest_value = widest_value.max(width);
    }

    let (label_columns, values) = columns.split_at_mut(labels);
    // Text among the values has the same claim to its width as the labels have.
    let texts = values.iter().filter(|column| column.kind == ValueType::Text);
    let wanted = texts.map(|column| column.width.min(terminal / 2)).fold(widest_value, usize::max);
    narrow(label_columns, terminal.saturating_sub(wanted + GAP), least);
    let room = terminal - label_columns.iter().map(|it| it.width + GAP).sum::<usize>();
    values.chunks_mut(1).for_each(|column| narrow(column, room, least));
    labels
}

/// Narrows the widest columns until all fit in `room`, but none beyond its `least`.
fn narrow(columns: &mut [AlignedColumn], room: usize, least: impl Fn(&AlignedColumn) -> usize) {
    if line_width(columns) <= room {
        return;
    }
    let limits: Vec<_> = columns.iter().map(|column| (least(column), column.width)).collect();
    let widths = |cap: usize| limits.iter().map(move |&(least, most)| cap.min(most).max(least));
    let gaps = GAP * (columns.len() - 1);
    let caps: Vec<_> = (0..=room).collect();
    let too_wide = caps.partition_point(|&cap| widths(cap).sum::<usize>() + gaps <= room);
    for (column, width) in columns.iter_mut().zip(widths(too_wide.saturating_sub(1))) {
        column.width = width;
    }
}

fn line_width(columns: &[AlignedColumn]) -> usize {
    columns.iter().map(|column| column.width + GAP).sum::<usize>().saturating_sub(GAP)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::TimeKind;
    use crate::output::aligned::Aligner;

    const TIME: ValueType = ValueType::Time(TimeKind::Local);

    fn table(headings: &[(&str, ValueType)], rows: &str, width: Option<usize>) -> String {
        let headings: Vec<_> = headings.iter().map(|&(name, kind)| (name.into(), kind)).collect();
        let (mut aligner, mut out) = (Aligner::new(&headings, width), Vec::new());
        aligner.push(rows.as_bytes()).unwrap();
        aligner.finish(&mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn paths_are_shortened_only_as_far_as_they_must_be() {
        let headings = [("file", ValueType::Text), ("mean", ValueType::FLOAT)];
        let rows = "/home/ada/experiments/2024/cells/a.csv\t1.5\nb.csv\t-2.25\n";
        assert_eq!(table(&headings, rows, Some(45)), table(&headings, rows, None));
        let expected = [
            "file                           mean",
            "…xperiments/2024/cells/a.csv    1.5",
            "b.csv                         -2.25",
        ];
        assert_eq!(table(&headings, rows, Some(35)).lines().collect::<Vec<_>>(), expected);
    }

    #[test]
    fn panels_repeat_the_labels() {
        let headings = [
            ("T", ValueType::NumericKey),
            ("row", ValueType::Count),
            ("count", ValueType::Count),
            ("mean", ValueType::FLOAT),
            ("a_heading_of_some_length", ValueType::FLOAT),
        ];
        let expected = [
            "  T  row  count  mean",
            "2.5    0     10  0.25",
            "",
            "  T  row  a_heading_of_",
            "            some_length",
            "2.5    0              7",
        ];
        let text = table(&headings, "2.5\t0\t10\t0.25\t7\n", Some(23));
        assert_eq!(text.lines().collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_label_that_leaves_no_room_is_printed_once() {
        let headings = [("L", ValueType::NumericKey), ("day", TIME), ("mean", ValueType::FLOAT)];
        let text = table(&headings, "8\t2024-01-05T00:00:00\t0.125\n", Some(24));
        assert_eq!(text, "L                  day\n8  2024-01-05T00:00:00\n\nL   mean\n8  0.125\n");
    }

    #[test]
    fn any_table_fits_and_keeps_its_numbers_in_order() {
        let mut rng = fastrand::Rng::with_seed(8);
        let kinds = [ValueType::Text, ValueType::NumericKey, ValueType::Count, ValueType::FLOAT];
        for _ in 0..150 {
            let names: Vec<_> =
                (0..rng.usize(1..25)).map(|_| "h".repeat(rng.usize(1..40))).collect();
            let headings: Vec<_> =
                names.iter().map(|name| (name.as_str(), kinds[rng.usize(..4)])).collect();
            let (mut rows, mut numbers) = (String::new(), vec![Vec::new(); names.len()]);
            for row in 0..rng.usize(..20) {
                let cells = headings.iter().enumerate().map(|(column, &(_, kind))| {
                    if kind == ValueType::Text {
                        return "x/温".repeat(rng.usize(1..20));
                    }
                    numbers[column].push(format!("{column}.{row}"));
                    format!("{column}.{row}")
                });
                rows += &(cells.collect::<Vec<_>>().join("\t") + "\n");
            }
            let width = rng.usize(5..120);
            let text = table(&headings, &rows, Some(width));
            assert!(text.lines().all(|line| line.width() <= width), "{width}:\n{text}");
            for (column, numbers) in numbers.iter().enumerate().filter(|(_, it)| !it.is_empty()) {
                let start = format!("{column}.");
                let shown: Vec<_> =
                    text.split_whitespace().filter(|cell| cell.starts_with(&start)).collect();
                assert!(!shown.is_empty() && shown.chunks(numbers.len()).all(|it| it == numbers));
            }
        }
    }
}
