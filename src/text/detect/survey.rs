//! Finds the table: the run of like lines that is most like data, under the best separator.

use super::lines::{Lines, SourceLine, WINDOW};
use super::opening::OPENING_ROWS;
use super::shape::{Entry, Shape, entries};
use super::{Detection, Step};
use crate::text::class::{Class, starts_with_number};
use crate::text::dialect::{ReadOptions, Separator};
use crate::text::limits::{COLUMNS, too_many_columns};
use crate::text::split::{Cells, DELIMITERS};

/// A run this long is the table, whatever follows.
const SETTLING_ROWS: usize = 8;
/// After this many lines of bare numbers no longer run is waited for.
const PATIENCE: usize = 256;

// How much a line counts as data. A preamble may have far more lines than its table.
const SETTING: usize = 1;
const PROSE: usize = 2;
const LABELLED_VALUE: usize = 4;
const LONE_LINE: usize = 6;
const LABELLED_ROW: usize = 64;
const NUMERIC_ROW: usize = 256;

/// Consecutive lines that split alike.
#[derive(Clone, Debug)]
pub(super) struct Run {
    pub separator: Separator,
    /// Indices into the lines.
    pub first: usize,
    pub last: usize,
    pub rows: usize,
    /// That of the last line.
    pub shape: Shape,
    /// The fields in the line of text just above, or 0.
    pub heading: usize,
    weight: usize,
    /// Two for each row, less one if it is impure.
    fit: usize,
    /// Whether all rows are bare numbers.
    bare: bool,
    /// Whether all rows have their values in the same places.
    steady: bool,
    /// Whether all rows start with a word.
    word_first: bool,
    straddles: bool,
    /// Whether it starts the file with plain numbers, a decimal point among the first.
    opens_file: bool,
    settled: bool,
}

impl Run {
    /// Whether the line above has a name for each field.
    pub fn is_headed(&self) -> bool {
        (self.shape.filled..=self.shape.fields).contains(&self.heading)
    }

    /// Whether the file's first rows fix its dialect alone.
    pub fn is_opening(&self) -> bool {
        self.opens_file && self.settled
    }

    fn merit(&self) -> usize {
        if self.rows == 1 && !self.is_headed() { self.weight.min(LONE_LINE) } else { self.weight }
    }

    /// Whether this is more like the table than a run above it.
    fn outweighs(&self, earlier: &Self) -> bool {
        let is_named_table =
            self.is_headed() && !earlier.is_headed() && self.weight > PROSE * self.rows;
        // However many settings there are, a table of numbers after them is the data.
        let follows_settings = earlier.word_first
            && earlier.weight <= LABELLED_VALUE * earlier.rows
            && self.bare
            && (self.is_headed() || (self.rows > 1 && !earlier.is_headed()));
        self.settled
            || follows_settings
            || (is_named_table && self.rows > earlier.rows)
            || (self.merit(), self.shape.values) >= (earlier.merit(), earlier.shape.values)
    }

    /// Ranks the ways to split the same lines: by their names, then by fit. Failing both, a comma
    /// is a decimal mark only if the names are parted by blanks.
    fn rank(&self) -> (bool, usize, bool) {
        let named = self.heading > 1 && self.is_headed();
        match self.separator {
            Separator::Byte(b',') => (named && !self.straddles, self.fit, false),
            Separator::Byte(_) => (named, self.fit, true),
            _ => (false, self.fit, self.is_headed()),
        }
    }

    fn beats(&self, other: &Self) -> bool {
        if self.first > other.last {
            self.outweighs(other)
        } else if other.first > self.last {
            !other.outweighs(self)
        } else {
            self.rank() > other.rank()
        }
    }

    /// Whether this is just a number or two that happen to stand in prose.
    fn is_incidental(&self, lines: &[SourceLine]) -> bool {
        let content =
            |lines: &[SourceLine]| lines.iter().filter(|line| line.comment.is_none()).count();
        let (above, below) = (content(&lines[..self.first]), content(&lines[self.last + 1..]));
        let wordy = self.weight <= LABELLED_VALUE * self.rows;
        let like_prose = self.weight <= PROSE * self.rows || self.separator == Separator::Blank;
        let top =
            lines.iter().find(|line| line.comment.is_none()).map_or(&[][..], |line| line.text);
        let fits_top =
            above > 0 && Cells::new(top, &self.separator, false).count() == self.shape.fields;
        match self.rows {
            _ if self.settled || (fits_top && !like_prose) => false,
            1 if self.is_headed() => wordy && like_prose && (below > 0 || self.weight <= PROSE),
            1 if wordy => {
                above + below > 0
                    || (like_prose && !(self.shape.has_point && self.shape.fields == 2))
            }
            1 => above > 0 && below > 0 && self.shape.values == 1,
            rows => {
                wordy && like_prose && !self.is_headed() && (rows < above + below || !self.steady)
            }
        }
    }
}

/// The runs under one separator.
struct Track {
    separator: Separator,
    current: Option<Run>,
    best: Option<Run>,
    /// Whether only bare numbers have followed the best run.
    unbroken: bool,
    heading: usize,
    bare_lines: usize,
}

impl Track {
    fn new(separator: Separator) -> Self {
        Self { separator, current: None, best: None, unbroken: false, heading: 0, bare_lines: 0 }
    }

    fn close(&mut self) {
        let Some(run) = self.current.take() else { return };
        let replaces = self.best.as_ref().is_none_or(|best| {
            // Rows of another length do not make a preamble of those above.
            let continues =
                self.unbroken && best.bare && run.bare && (best.rows > 1 || run.rows == 1);
            !continues && run.outweighs(best)
        });
        self.unbroken = replaces || (self.unbroken && run.bare);
        if replaces {
            self.best = Some(run);
        }
    }

    fn pass_text(&mut self, fields: usize) {
        self.close();
        (self.unbroken, self.heading) = (false, fields);
    }

    fn pass(&mut self, index: usize, line: &SourceLine, shape: Shape, flat: bool) {
        let continued =
            self.current.as_ref().filter(|run| flat || run.shape.matches(&shape, &self.separator));
        if shape.values == 0 || (flat && shape.words > 0) {
            let is_label_alone = shape.filled < shape.fields
                && continued.is_some_and(|run| run.shape.words == shape.words);
            if shape.filled > 0 && !is_label_alone {
                // `a,b` is two names, not one with a comma, and a row split wrongly is none.
                let is_heading = !(shape.straddles
                    || (shape.is_impure && (shape.filled == 1 || shape.words == 0)));
                self.pass_text(if is_heading { shape.filled } else { 0 });
            }
            return;
        }
        if continued.is_none() {
            self.close();
        }
        let heading = std::mem::take(&mut self.heading);
        let run = self.current.get_or_insert_with(|| Run {
            separator: self.separator.clone(),
            first: index,
            last: index,
            rows: 0,
            shape,
            heading,
            weight: 0,
            fit: 0,
            bare: true,
            steady: true,
            word_first: true,
            straddles: false,
            opens_file: shape.has_point,
            settled: false,
        });
        if run.word_first && !shape.word_first && self.separator == Separator::Blank {
            // The lines so far were a title or settings that happened to split alike.
            run.fit = 0;
        }
        run.opens_file &= line.number == run.rows as u64 && shape.numbers == shape.fields;
        run.bare &= shape.is_bare();
        run.steady &= (shape.values, shape.extent) == (run.shape.values, run.shape.extent);
        run.word_first &= shape.word_first;
        run.straddles |= shape.straddles;
        run.fit += 2 - usize::from(shape.is_impure);
        run.weight += weight(&shape, &self.separator);
        run.rows += 1;
        (run.last, run.shape) = (index, shape);
        self.bare_lines += usize::from(shape.is_bare());
    }

    /// Whether looking further could find nothing better.
    fn has_settled(&mut self, lines: &Lines, index: usize) -> Step<bool> {
        let Some(run) = self.current.as_mut().filter(|run| run.last == index) else {
            return Ok(false);
        };
        let (first, last) = (lines.seen()[run.first], lines.seen()[run.last]);
        let weight = weight(&run.shape, &self.separator);
        run.settled = if run.opens_file && run.rows == OPENING_ROWS {
            true
        } else if weight == SETTING {
            run.rows >= 64 * PATIENCE
        } else if last.start - first.start >= WINDOW {
            run.rows > 2
        } else if run.shape.word_first {
            // These could be settings, if a table of numbers follows.
            run.rows == SETTLING_ROWS && weight > PROSE && !has_numeric_line(lines, last.start)?
        } else {
            run.fit >= 2 * SETTLING_ROWS && weight > PROSE
        };
        Ok(run.settled || self.bare_lines >= PATIENCE)
    }
}

fn weight(shape: &Shape, separator: &Separator) -> usize {
    let is_prose = *separator == Separator::Blank && shape.words > shape.values + shape.stamps;
    match shape {
        Shape { is_setting: true, .. } => SETTING,
        Shape { words: 0, is_impure: false, .. } => NUMERIC_ROW,
        _ if is_prose => PROSE,
        Shape { values: 1, stamps: 0, words: 1.., .. } => LABELLED_VALUE,
        _ => LABELLED_ROW,
    }
}

fn has_numeric_line(lines: &Lines, start: usize) -> Step<bool> {
    let window = lines.window(start, WINDOW)?;
    let starts_row = |end: usize| {
        let padding = window[end + 1..].iter().take_while(|byte| b" \t,;\"".contains(byte)).count();
        starts_with_number(&window[end + 1 + padding..])
    };
    Ok(memchr::memchr_iter(lines.line_end, window).any(starts_row))
}

/// The table, if the head has one.
pub(super) fn find_table(
    lines: &mut Lines,
    stated: Option<&Separator>,
    options: &ReadOptions,
) -> Step<Option<Run>> {
    let mut tracks: Vec<_> = match stated {
        Some(separator) => vec![Track::new(separator.clone())],
        None => DELIMITERS
            .map(Separator::Byte)
            .into_iter()
            .chain([Separator::Blank])
            .map(Track::new)
            .collect(),
    };
    let mut index = 0;
    let mut settled = false;
    while !settled && let Some(line) = lines.get(index)? {
        for track in tracks.iter_mut().filter(|_| line.comment.is_none()) {
            if stated.is_none() && !may_split(line.text, track, options) {
                track.pass_text(1);
                continue;
            }
            let fields = entries(line.text, &track.separator, lines.marks);
            let shape = Shape::of(
                fields.map(|entry| with_decimal(entry, options.decimal)),
                &track.separator,
            );
            if shape.values > 0 && shape.fields > COLUMNS && !options.flat {
                return Err(Detection::Failed(too_many_columns().at(line.number + 1)));
            }
            track.pass(index, &line, shape, options.flat);
            settled |= track.has_settled(lines, index)?;
        }
        index += 1;
    }
    tracks.iter_mut().for_each(Track::close);
    let runs = tracks.into_iter().filter_map(|track| track.best);
    let table = runs.reduce(|best, run| if run.beats(&best) { run } else { best });
    let is_expected = stated.is_some() || options.header.is_some();
    Ok(table.filter(|run| is_expected || !run.is_incidental(lines.seen())))
}

fn may_split(line: &[u8], track: &Track, options: &ReadOptions) -> bool {
    let has = |byte| memchr::memchr(byte, line).is_some();
    match track.separator {
        Separator::Byte(b',') if options.decimal == Some(b',') => has(b',') && has(b'"'),
        Separator::Byte(b'\t') if options.flat => false,
        Separator::Byte(delimiter) => has(delimiter) || (options.flat && track.current.is_some()),
        _ => true,
    }
}

/// A number with the other decimal mark is none.
pub(super) fn with_decimal(entry: Entry<'_>, decimal: Option<u8>) -> Entry<'_> {
    match (entry.class, decimal) {
        (Class::Fraction(mark) | Class::Grouped(mark), Some(decimal)) if mark != decimal => {
            Entry { class: Class::Damaged, ..entry }
        }
        _ => entry,
    }
}
