//! Finds the table and its separator.
//!
//! Every candidate separator splits each line, and consecutive lines that split alike form a run.
//! Each separator keeps its best run, and the one that is most like data is the table. The search
//! stops as soon as one run is long enough to settle the matter.

use super::lines::{Lines, SourceLine, WINDOW};
use super::opening::OPENING_ROWS;
use super::shape::{ClassedCell, LineShape, entries};
use super::{DetectResult, Detection};
use crate::text::class::{Class, starts_with_number};
use crate::text::dialect::{ReadOptions, Separator};
use crate::text::limits::{COLUMNS, too_many_columns};
use crate::text::split::{DELIMITERS, LineCells};

/// A run this long is the table, whatever follows.
const SETTLING_ROWS: usize = 8;
/// After this many lines of bare numbers, the search stops waiting for a longer run.
const ENOUGH_BARE_LINES: usize = 256;

// These weights say how much a line counts as data. They lie far apart, because a preamble may have
// far more lines than its table.
const SETTING: usize = 1;
const PROSE: usize = 2;
const LABELLED_VALUE: usize = 4;
const LONE_LINE: usize = 6;
const LABELLED_ROW: usize = 64;
const NUMERIC_ROW: usize = 256;

/// Consecutive lines that split alike.
#[derive(Clone, Debug)]
pub(super) struct LineRun {
    pub separator: Separator,
    /// The indices of its first and last lines, among the lines that are not blank.
    pub first: usize,
    pub last: usize,
    pub rows: usize,
    /// The shape of its last line.
    pub shape: LineShape,
    /// The number of fields in the line of text just above, or 0.
    pub heading: usize,
    /// The sum of the weights of its lines.
    weight: usize,
    /// How well the separator suits it: two points for each row, or one if the row is impure.
    fit: usize,
    /// Whether all rows are bare numbers.
    bare: bool,
    /// Whether all rows have their values in the same places.
    steady: bool,
    /// Whether all rows start with a word.
    word_first: bool,
    /// Whether some cell is the end of one number and the start of the next.
    straddles: bool,
    /// Whether it starts the file with plain numbers, a decimal point among the first.
    opens_file: bool,
    /// Whether it is long enough to be the table, whatever follows.
    settled: bool,
}

impl LineRun {
    /// Whether the line above has a name for each field.
    pub fn is_headed(&self) -> bool {
        (self.shape.filled..=self.shape.fields).contains(&self.heading)
    }

    /// Whether the file's first rows fix its dialect alone.
    pub fn is_opening(&self) -> bool {
        self.opens_file && self.settled
    }

    /// The weight, which is capped for a single line without names above it.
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

    /// Ranks the ways to split the same lines, first by whether the names agree and then by fit. If
    /// both tie, a comma is a decimal mark only where blanks separate the names.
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
            above > 0 && LineCells::new(top, &self.separator, false).count() == self.shape.fields;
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

/// The run that is being read under one candidate separator, and the best one so far.
struct SeparatorRuns {
    separator: Separator,
    current: Option<LineRun>,
    best: Option<LineRun>,
    /// Whether only bare numbers have followed the best run.
    unbroken: bool,
    heading: usize,
    bare_lines: usize,
}

impl SeparatorRuns {
    fn new(separator: Separator) -> Self {
        Self { separator, current: None, best: None, unbroken: false, heading: 0, bare_lines: 0 }
    }

    /// Ends the current run, and keeps it if it is the best so far.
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

    fn add_text(&mut self, fields: usize) {
        self.close();
        self.unbroken = false;
        self.heading = fields;
    }

    fn add_line(&mut self, index: usize, line: &SourceLine, shape: LineShape, flat: bool) {
        let continued =
            self.current.as_ref().filter(|run| flat || run.shape.matches(&shape, &self.separator));
        if shape.values == 0 || (flat && shape.words > 0) {
            let is_label_alone = shape.filled < shape.fields
                && continued.is_some_and(|run| run.shape.words == shape.words);
            if shape.filled > 0 && !is_label_alone {
                // `a,b` is two names, not one with a comma, and a row split wrongly is none.
                let is_heading = !(shape.straddles
                    || (shape.is_impure && (shape.filled == 1 || shape.words == 0)));
                self.add_text(if is_heading { shape.filled } else { 0 });
            }
            return;
        }
        if continued.is_none() {
            self.close();
        }
        let heading = std::mem::take(&mut self.heading);
        let run = self.current.get_or_insert_with(|| LineRun {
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
        run.last = index;
        run.shape = shape;
        self.bare_lines += usize::from(shape.is_bare());
    }

    /// Whether looking further could find nothing better.
    fn has_settled(&mut self, lines: &Lines, index: usize) -> DetectResult<bool> {
        let Some(run) = self.current.as_mut().filter(|run| run.last == index) else {
            return Ok(false);
        };
        let (first, last) = (lines.seen()[run.first], lines.seen()[run.last]);
        let weight = weight(&run.shape, &self.separator);
        run.settled = if run.opens_file && run.rows == OPENING_ROWS {
            true
        } else if weight == SETTING {
            run.rows >= 64 * ENOUGH_BARE_LINES
        } else if last.start - first.start >= WINDOW {
            run.rows > 2
        } else if run.shape.word_first {
            // These could be settings, if a table of numbers follows.
            run.rows == SETTLING_ROWS && weight > PROSE && !has_numeric_line(lines, last.start)?
        } else {
            run.fit >= 2 * SETTLING_ROWS && weight > PROSE
        };
        Ok(run.settled || self.bare_lines >= ENOUGH_BARE_LINES)
    }
}

fn weight(shape: &LineShape, separator: &Separator) -> usize {
    let is_prose = *separator == Separator::Blank && shape.words > shape.values + shape.stamps;
    match shape {
        LineShape { is_setting: true, .. } => SETTING,
        LineShape { words: 0, is_impure: false, .. } => NUMERIC_ROW,
        _ if is_prose => PROSE,
        LineShape { values: 1, stamps: 0, words: 1.., .. } => LABELLED_VALUE,
        _ => LABELLED_ROW,
    }
}

fn has_numeric_line(lines: &Lines, start: usize) -> DetectResult<bool> {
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
) -> DetectResult<Option<LineRun>> {
    let mut candidates: Vec<_> = match stated {
        Some(separator) => vec![SeparatorRuns::new(separator.clone())],
        None => DELIMITERS
            .map(Separator::Byte)
            .into_iter()
            .chain([Separator::Blank])
            .map(SeparatorRuns::new)
            .collect(),
    };
    let mut index = 0;
    let mut settled = false;
    while !settled && let Some(line) = lines.get(index)? {
        for candidate in candidates.iter_mut().filter(|_| line.comment.is_none()) {
            if stated.is_none() && !may_split(line.text, candidate, options) {
                candidate.add_text(1);
                continue;
            }
            let fields = entries(line.text, &candidate.separator, lines.marks);
            let shape = LineShape::of(
                fields.map(|entry| with_decimal(entry, options.decimal)),
                &candidate.separator,
            );
            if shape.values > 0 && shape.fields > COLUMNS && !options.flat {
                return Err(Detection::Failed(too_many_columns().at(line.number + 1)));
            }
            candidate.add_line(index, &line, shape, options.flat);
            settled |= candidate.has_settled(lines, index)?;
        }
        index += 1;
    }
    candidates.iter_mut().for_each(SeparatorRuns::close);
    let runs = candidates.into_iter().filter_map(|candidate| candidate.best);
    let table = runs.reduce(|best, run| if run.beats(&best) { run } else { best });
    let is_expected = stated.is_some() || options.header.is_some();
    Ok(table.filter(|run| is_expected || !run.is_incidental(lines.seen())))
}

fn may_split(line: &[u8], candidate: &SeparatorRuns, options: &ReadOptions) -> bool {
    let has = |byte| memchr::memchr(byte, line).is_some();
    match candidate.separator {
        Separator::Byte(b',') if options.decimal == Some(b',') => has(b',') && has(b'"'),
        Separator::Byte(b'\t') if options.flat => false,
        Separator::Byte(delimiter) => {
            has(delimiter) || (options.flat && candidate.current.is_some())
        }
        _ => true,
    }
}

/// Reclassifies a number that has the other decimal mark as damaged.
pub(super) fn with_decimal(entry: ClassedCell<'_>, decimal: Option<u8>) -> ClassedCell<'_> {
    match (entry.class, decimal) {
        (Class::Fraction(mark) | Class::Grouped(mark), Some(decimal)) if mark != decimal => {
            ClassedCell { class: Class::Damaged, ..entry }
        }
        _ => entry,
    }
}
