//! Samples the table's rows, and counts what each column holds.
//!
//! The sample starts with the rows that the survey saw, and grows only while they leave a question
//! open. Most files are therefore settled by their first few rows.

use super::DetectResult;
use super::lines::{Lines, WINDOW};
use super::survey::LineRun;
use crate::text::class::{Class, is_spaced_number};
use crate::text::number::non_finite;
use crate::text::options::{Arrangement, ReadOptions};
use crate::text::shape::{ClassedCell, LineShape, SourceLine, entries};
use crate::text::split::{LineCells, trim_line};
use crate::text::syntax::Separator;

/// How far to look for the first content of a named column.
const FAR_WINDOW: usize = 1 << 20;
/// A wide table has few rows in its window. An unnamed column must be empty in so many before it is
/// taken for a spacer, or gaps would be too.
const ROWS_OF_A_SPACER: usize = 32;
/// The most cells in a sample, which bounds the work on a very wide table.
const SAMPLE_FIELDS: usize = 1 << 19;
/// The most fields for which the window is searched once for each column.
const SEARCHED_FIELDS: usize = 64;

pub(super) struct SampledRow<'a> {
    /// Its index among the lines.
    pub index: usize,
    pub line: SourceLine<'a>,
    pub entries: Vec<ClassedCell<'a>>,
}

impl<'a> SampledRow<'a> {
    pub fn entry(&self, column: usize) -> ClassedCell<'a> {
        self.entries.get(column).copied().unwrap_or(ClassedCell::EMPTY)
    }
}

/// How many entries of each sort a column has.
#[derive(Clone, Copy, Default)]
pub(super) struct ClassCounts {
    pub numbers: usize,
    pub fractions: usize,
    pub missing: usize,
    pub stamps: usize,
    pub damaged: usize,
    pub placeholders: usize,
    pub words: usize,
}

impl ClassCounts {
    fn add(&mut self, class: Class) {
        self.fractions += usize::from(class.is_number() && class != Class::Whole);
        *match class {
            Class::Empty => return,
            Class::Missing => &mut self.missing,
            Class::Stamp => &mut self.stamps,
            Class::Damaged => &mut self.damaged,
            Class::Placeholder => &mut self.placeholders,
            Class::Word => &mut self.words,
            _ => &mut self.numbers,
        } += 1;
    }

    pub fn texts(&self) -> usize {
        self.stamps + self.damaged + self.placeholders + self.words
    }

    pub fn filled(&self) -> usize {
        self.numbers + self.missing + self.texts()
    }
}

/// A sample of the table. Its first rows may yet prove to be a header.
pub(super) struct TableSample<'t, 'a> {
    pub table: &'t LineRun,
    pub rows: Vec<SampledRow<'a>>,
    /// One for each field.
    pub counts: Vec<ClassCounts>,
    arrangement: Arrangement,
    /// The index of the first line that has not been looked at.
    next: usize,
}

impl<'t, 'a> TableSample<'t, 'a> {
    /// Samples as many rows as it needs. The rows of the run are enough if they leave nothing open.
    pub fn take(
        lines: &mut Lines<'a>,
        table: &'t LineRun,
        options: &ReadOptions,
    ) -> DetectResult<Self> {
        let (rows, counts, arrangement) = (Vec::with_capacity(16), Vec::new(), options.arrangement);
        let mut sample = Self { table, rows, counts, arrangement, next: table.first };
        let start = lines.seen()[table.first].start;
        sample.extend(lines, lines.seen()[table.last].start + 1, usize::MAX)?;
        sample.count();
        let is_settled = table.is_opening()
            || (arrangement != Arrangement::Padded && sample.is_conclusive(lines, start)?);
        if !is_settled || sample.has_spaced_line(lines, start)? {
            sample.extend(lines, start + WINDOW, usize::MAX)?;
            sample.count();
            if let Some(empty) = sample.counts.iter().position(|counts| counts.filled() == 0) {
                let most_rows = if empty < table.heading { usize::MAX } else { ROWS_OF_A_SPACER };
                sample.extend(lines, start + FAR_WINDOW, most_rows)?;
                sample.count();
            }
        }
        Ok(sample)
    }

    /// Adds the table's rows that start before the offset `end`, until there are `most_rows`. It
    /// leaves the counts as they are.
    pub fn extend(
        &mut self,
        lines: &mut Lines<'a>,
        end: usize,
        most_rows: usize,
    ) -> DetectResult<()> {
        let LineRun { separator, shape, heading, last, .. } = self.table;
        let mut widest = shape.fields.max(*heading);
        while self.rows.len() < most_rows.min(3.max(SAMPLE_FIELDS / widest))
            && (self.next < lines.seen().len() || lines.position().0 < end)
            && let Some(line) = lines.get(self.next)?.filter(|line| line.start < end)
        {
            if line.comment.is_none() {
                let is_even = self.arrangement == Arrangement::Lines;
                let most = (2 * widest + 16).max(if is_even { 0 } else { SAMPLE_FIELDS / 64 });
                let mut row = Vec::with_capacity(shape.fields);
                row.extend(entries(line.text, separator, lines.marks).take(most));
                let own = LineShape::of(row.iter().copied(), separator);
                let belongs = match self.arrangement {
                    _ if self.next < *last => true,
                    Arrangement::Lines => own.matches(shape, separator),
                    Arrangement::Padded => own.words <= shape.words && !own.is_setting,
                    Arrangement::Flat | Arrangement::Wrapped(_) => true,
                };
                if self.next == *last || (own.values > 0 && belongs) {
                    widest = widest.max(if is_even { 0 } else { row.len() });
                    self.rows.push(SampledRow { index: self.next, line, entries: row });
                }
            }
            self.next += 1;
        }
        Ok(())
    }

    fn count(&mut self) {
        self.counts = vec![ClassCounts::default(); self.count_fields()];
        for row in &self.rows {
            self.counts.iter_mut().zip(&row.entries).for_each(|(counts, it)| counts.add(it.class));
        }
    }

    /// The commonest length of a row, or more where the names cover longer rows.
    fn count_fields(&self) -> usize {
        let mut lengths: Vec<_> = self.rows.iter().map(|row| row.entries.len()).collect();
        lengths.sort_unstable();
        let commonest = lengths.chunk_by(|a, b| a == b).rev().max_by_key(|equal| equal.len());
        let named = lengths.iter().rfind(|&&length| length <= self.table.heading);
        let fields = match self.arrangement {
            Arrangement::Lines => commonest.map(|equal| equal[0]).max(named.copied()),
            Arrangement::Padded if self.table.separator.is_blank() => lengths.last().copied(),
            Arrangement::Padded => lengths.last().copied().max(Some(self.table.heading)),
            Arrangement::Flat | Arrangement::Wrapped(_) => Some(1),
        };
        fields.unwrap_or(0)
    }

    /// Counts cells such as `12 345` as text where their column has others such as `6 78`.
    pub fn find_spaced_labels(&mut self) {
        let is_label = |ClassedCell { text, class, .. }| {
            class == Class::Damaged && text.iter().all(|&it| it == b' ' || it.is_ascii_digit())
        };
        let mut has_changed = false;
        for (column, counts) in self.counts.iter().enumerate() {
            if counts.damaged == 0 || !self.column(column).any(is_label) {
                continue;
            }
            let entries = self.rows.iter_mut().filter_map(|row| row.entries.get_mut(column));
            for entry in entries.filter(|entry| entry.spaced) {
                (entry.class, entry.spaced, has_changed) = (Class::Damaged, false, true);
            }
        }
        if has_changed {
            self.count();
        }
    }

    /// Counts the numbers that have the other decimal mark as damaged.
    pub fn set_decimal(&mut self, decimal: u8) {
        let mut has_changed = false;
        for entry in self.rows.iter_mut().flat_map(|row| &mut row.entries) {
            let before = std::mem::replace(entry, entry.with_decimal(Some(decimal)));
            has_changed |= before.class != entry.class;
        }
        if has_changed {
            self.count();
        }
    }

    pub fn column(
        &self,
        column: usize,
    ) -> impl DoubleEndedIterator<Item = ClassedCell<'a>> + Clone {
        self.rows.iter().map(move |row| row.entry(column))
    }

    pub fn entries(&self) -> impl Iterator<Item = ClassedCell<'a>> {
        self.rows.iter().flat_map(|row| row.entries.iter().copied())
    }

    /// The rows from the line at `first_row` on.
    pub fn rows_from(&self, first_row: usize) -> &[SampledRow<'a>] {
        &self.rows[self.rows.partition_point(|row| row.index < first_row)..]
    }

    /// Whether blanks split the rows, although each would also read as one number like `1 200.5`.
    pub fn may_be_one_column(&self) -> bool {
        let is_one_number = |row: &SampledRow| is_spaced_number(row.line.text);
        self.table.separator == Separator::Blank && self.rows.iter().all(is_one_number)
    }

    /// Whether the table is a single column between tabs, and a line of its window is a number
    /// like `1 200.5`. A tab is stated for such a column only to have those read.
    fn has_spaced_line(&self, lines: &Lines, start: usize) -> DetectResult<bool> {
        if self.counts.len() > 1 || self.table.separator != Separator::Byte(b'\t') {
            return Ok(false);
        }
        Ok(lines.window(start, WINDOW)?.split(|&byte| byte == lines.line_end).any(is_spaced_number))
    }

    /// Whether a column has at least `count` different words.
    pub fn has_words(&self, column: usize, count: usize) -> bool {
        let mut words = Vec::new();
        self.column(column).filter(|entry| entry.class == Class::Word).any(|entry| {
            if !words.contains(&entry.text) {
                words.push(entry.text);
            }
            words.len() >= count
        })
    }

    /// Whether the rest of the window is unlikely to change what a column is taken for. It searches
    /// the bytes, which costs far less than sampling the rows.
    fn is_clear(&self, column: usize, lines: &Lines, start: usize) -> DetectResult<bool> {
        let (counts, first) = (self.counts[column], self.rows[0].entry(column));
        if counts.numbers > 0 {
            // A column that opens empty and is seldom filled may be one of remarks.
            let is_sparse = first.class == Class::Empty && 2 * counts.numbers <= self.rows.len();
            return Ok(counts.texts() == 0 && !is_sparse);
        }
        // Searching once for each of very many columns would not be linear.
        if self.counts.len() > SEARCHED_FIELDS {
            return Ok(false);
        }
        let (all, heading) = (|count: usize| count == self.rows.len(), self.table.heading);
        let is_nan = all(counts.missing) && non_finite(first.text).is_some();
        let is_past_names = counts.filled() == 0 && heading > 0 && column >= heading;
        if is_nan
            || is_past_names
            || all(counts.stamps)
            || (all(counts.words) && self.has_words(column, 2))
        {
            return Ok(true);
        }
        let window = lines.window(start, WINDOW)?;
        let mut ends = memchr::memchr_iter(lines.line_end, window);
        Ok(match self.table.separator {
            _ if all(counts.words) => {
                memchr::memmem::find_iter(window, first.text).count() >= ends.count()
                    || self.has_only_words(column, window, lines)
            }
            Separator::Byte(delimiter)
                if counts.filled() == 0 && column + 1 == self.counts.len() && column >= heading =>
            {
                let is_padding = |byte: &&u8| matches!(byte, b' ' | b'\r');
                ends.all(|end| {
                    window[..end].iter().rfind(|byte| !is_padding(byte)) == Some(&delimiter)
                })
            }
            _ => false,
        })
    }

    /// Whether every whole line of `window` has a word in this column.
    fn has_only_words(&self, column: usize, window: &[u8], lines: &Lines) -> bool {
        let (mut start, mut latest) = (0, None);
        memchr::memchr_iter(lines.line_end, window).all(|end| {
            let line = &window[std::mem::replace(&mut start, end + 1)..end];
            let cell = LineCells::new(trim_line(line), &self.table.separator, false).nth(column);
            // Labels mostly come in runs.
            cell.is_some_and(|cell| {
                latest.replace(cell.text) == Some(cell.text)
                    || Class::of(cell.text, lines.marks) == Class::Word
            })
        })
    }

    /// Whether a larger sample would give the same dialect, unless its rows contradict these.
    fn is_conclusive(&self, lines: &Lines, start: usize) -> DetectResult<bool> {
        // Later rows may show that cells such as `12 345` are labels.
        if self.entries().any(|entry| entry.spaced) {
            return Ok(false);
        }
        for column in 0..self.counts.len() {
            if !self.is_clear(column, lines, start)? {
                return Ok(false);
            }
        }
        let shows_decimal = |entry: ClassedCell| {
            matches!(entry.class, Class::Fraction(_) | Class::Grouped(_) | Class::Either(b'.'))
        };
        if self.entries().any(shows_decimal) {
            return Ok(true);
        }
        let window = lines.window(start, WINDOW)?;
        let evidence = match self.table.separator {
            Separator::Byte(b',') if self.counts.len() == 2 && self.table.heading != 2 => {
                memchr::memchr2(b'"', b'.', window)
            }
            Separator::Byte(b',') => memchr::memchr(b'"', window),
            _ => memchr::memchr(b',', window),
        };
        Ok(evidence.is_none())
    }
}
