//! Decides what the lines that are no rows mean: titles, a footer, another table or errors.
//!
//! That depends on what follows them, so blocks only note such lines, and a [`Judge`] goes through
//! the notes in file order. It collects the lines between two rows in a `gap`, and shows every line
//! to a `TableFinder`. After a bad line it reads on for a while, because the rest of the file shows
//! which option would help: `advice` chooses that, `cause` words the fault, and `cell` advises on a
//! single value. `report` words the rest, and `ending` checks the file's last number.

mod advice;
mod cause;
mod cell;
mod ending;
mod gap;
mod report;

#[cfg(test)]
pub(super) use self::advice::ADVICE;
use self::advice::Trouble;
pub(super) use self::cell::{negative_in_accounts, one_column_remedy, unread_number};
pub(crate) use self::ending::cut_short_warning;
use self::gap::{Gap, NotedLine, Tally};
use super::block::BlockNotes;
use super::detect::Findings;
use super::dialect::Dialect;
use super::line::Line;
use super::options::ReadOptions;
use super::projection::Projection;
use super::reject::{REJECTED_LINE, Reject, RejectKind};
use super::rule::{Reason, RuleSubject};
use super::split::trim_line;
use super::tables::{LinePlace, Relation, TableFinder, TableStart};
use crate::problem::{Hint, OptionName, Problem};

/// Once rows have followed a bad line, the file fails after so many more lines.
const LOOKAHEAD_LINES: u64 = 4096;
/// A file that must fail is read no further once so many lines, or rejected lines of this weight,
/// have followed. A line weighs its bytes and [`LINE_WEIGHT`] more.
const MOST_LINES: u64 = 1 << 24;
const MOST_WEIGHT: usize = 16 << 20;
const LINE_WEIGHT: usize = 64;
/// A message gives the lines of so many tables.
const TABLES_SHOWN: usize = 8;
/// So many changes of width are enough to show whether records are wrapped.
const MOST_WIDTHS: usize = 64;

/// The file that a [`Judge`] reviews.
#[derive(Clone, Copy)]
pub(crate) struct Reviewed<'a> {
    pub dialect: &'a Dialect,
    pub projection: &'a Projection,
    pub options: &'a ReadOptions,
}

/// The tables after the one that detection found.
#[derive(Debug, Default)]
struct LaterTables {
    /// It is large, and most files never need one.
    finder: Option<Box<TableFinder>>,
    /// The first few, or all of them if the file is to be cut.
    starts: Vec<TableStart>,
    count: u64,
    /// The first that cannot be read with those before it, and how many came before it.
    unlike: Option<(TableStart, u64)>,
    /// The line of the first comment that may name other columns.
    renamed: Option<u64>,
}

/// Goes through the notes on the blocks of one file, in order, to its error or its warnings.
#[derive(Debug, Default)]
pub(crate) struct Judge {
    findings: Findings,
    /// Whether it only finds the tables, and so keeps them all and fails nothing.
    is_cutting: bool,
    first_line: u64,
    /// Where the next block starts, and the rows before it.
    next: LinePlace,
    rows: u64,
    loose_numbers: usize,
    gap: Gap,
    tables: LaterTables,
    /// The lines that are errors, whatever follows.
    bad: Tally,
    /// The last line of the gap that holds the first of those.
    first_gap_end: u64,
    /// The weight of the rejected lines since the first that may be an error.
    weight: usize,
    /// The widths of the first lines of numbers, each with how many lines in turn have it.
    widths: Vec<(usize, u64)>,
    doubtful_titles: Tally,
    doubtful_comments: Tally,
    doubtful_rows: Tally,
    repeated_headers: Tally,
    /// The empty rows that have rows on both sides.
    empty_rows: Tally,
    gaps_with_empty_rows: u64,
    /// The rows above the last of those.
    rows_above_empty: u64,
    /// Whether the last line has no line end.
    is_unended: bool,
    cut_short: Option<Box<Problem>>,
}

impl Judge {
    pub fn new(lines_before: u64, findings: Option<Box<Findings>>) -> Self {
        let findings = findings.map(|findings| *findings).unwrap_or_default();
        let next = LinePlace { offset: 0, line: lines_before };
        Self { findings, first_line: lines_before, next, ..Self::default() }
    }

    /// A judge that only finds the tables. It needs the length of each block.
    pub(super) fn cutting(mut self, data_start: u64) -> Self {
        (self.is_cutting, self.next.offset) = (true, data_start);
        self
    }

    pub(super) fn advance(&mut self, block_bytes: usize) {
        self.next.offset += block_bytes as u64;
    }

    /// Where each table starts, once all blocks have passed.
    pub(super) fn into_starts(mut self) -> Vec<TableStart> {
        self.end_tables();
        let earlier = self.findings.earlier_tables.iter().chain([&self.findings.own_table]);
        earlier.chain(&self.tables.starts).copied().collect()
    }

    pub fn reasons(&self) -> &[Reason] {
        self.findings.why.reasons()
    }

    /// Records that the file's last line has no line end, and any warning that it was cut short.
    pub fn lacks_line_end(&mut self, warning: Option<Problem>) {
        (self.is_unended, self.cut_short) = (true, warning.map(Box::new));
    }

    /// Takes the next block's notes. It fails once the file's error and its remedy are certain.
    pub fn block(&mut self, notes: &BlockNotes, file: Reviewed) -> Result<(), Problem> {
        let (start, mut rows, mut empty_lines) = (self.next, 0, 0);
        for (note, text) in notes.notes() {
            let line = start.line + u64::from(note.line);
            self.add_rows(u64::from(note.rows_before) - rows, file.dialect);
            rows = note.rows_before.into();
            self.check_reach(line, file)?;
            let place = LinePlace { offset: start.offset + u64::from(note.offset), line };
            match note.kind {
                Line::Empty => {
                    empty_lines += note.length;
                    self.gap.empty_rows.add_empty(line, note.length.into());
                }
                Line::Rejected(reject) | Line::DoubtfulRow(reject) => {
                    self.add_rejected(place, text, reject, file)
                }
                _ => self.show_line(place, text, file),
            }
        }
        self.add_rows(notes.row_lines - rows, file.dialect);
        self.next.line += notes.lines;
        self.loose_numbers = notes.loose_numbers;
        // A device does not note the blank lines that end a block.
        let is_unnoted = empty_lines == 0 && notes.bytes() == 0 && !file.dialect.is_serial();
        let blank_lines = notes.lines - notes.row_lines;
        if is_unnoted && file.dialect.has_blank_rows() {
            self.gap.empty_rows.add_empty(self.next.line - blank_lines, blank_lines);
        }
        self.check_reach(self.next.line, file)
    }

    fn add_rows(&mut self, count: u64, dialect: &Dialect) {
        if count == 0 {
            return;
        }
        let why = &mut self.findings.why;
        let begun = self.tables.finder.as_mut().and_then(|it| it.rows(count, dialect, why));
        self.add_table(begun);
        if !self.gap.is_empty() {
            let mut gap = std::mem::take(&mut self.gap);
            if self.rows > 0 && gap.empty_rows.count > 0 {
                self.gaps_with_empty_rows += 1;
                self.rows_above_empty = self.rows;
                self.empty_rows.append(std::mem::take(&mut gap.empty_rows));
            }
            self.add_errors(gap.last_line, gap.into_errors());
        }
        self.rows += count;
        self.add_width(dialect.required, count);
    }

    fn add_errors(&mut self, gap_end: u64, errors: Tally) {
        if self.bad.count == 0 {
            self.first_gap_end = gap_end;
        }
        self.bad.append(errors);
        if self.bad.count == 0 && self.tables.unlike.is_none() {
            self.weight = 0;
        }
    }

    fn add_width(&mut self, width: usize, count: u64) {
        // A file with no rejected line allocates nothing.
        if self.tables.finder.is_none() || self.widths.len() > MOST_WIDTHS {
            return;
        }
        match self.widths.last_mut() {
            Some((last, lines)) if *last == width => *lines += count,
            _ => self.widths.push((width, count)),
        }
    }

    fn add_rejected(&mut self, place: LinePlace, text: &[u8], reject: Reject, file: Reviewed) {
        let dialect = file.dialect;
        if let Some(rule) = reject.rule {
            let rule = &REJECTED_LINE[usize::from(rule)];
            self.findings.why.record(rule, RuleSubject::Line(place.line));
        }
        let line =
            NotedLine { number: place.line, rows_before: self.rows, kind: reject.kind, text };
        match reject.kind {
            RejectKind::DoubtfulRow => self.doubtful_rows.add(line),
            RejectKind::DoubtfulComment => self.doubtful_comments.add(line),
            RejectKind::RepeatedHeader => {
                self.show_line(place, text, file);
                self.repeated_headers.add(line);
                if dialect.header_lines[0] == trim_line(text).trim_ascii() {
                    self.pass_over_titles(place.line);
                }
            }
            _ => {
                self.show_line(place, text, file);
                self.weight += text.len() + LINE_WEIGHT;
                if reject.kind == RejectKind::Bad && self.widths.len() <= MOST_WIDTHS {
                    let shape = dialect.syntax.shape(trim_line(text));
                    self.add_width(if shape.is_bare() { shape.values } else { 0 }, 1);
                }
                self.gap.add(line, dialect);
            }
        }
    }

    /// Shows the finder a line that is no row of the dialect.
    fn show_line(&mut self, place: LinePlace, text: &[u8], file: Reviewed) {
        let Reviewed { dialect, options, .. } = file;
        if self.tables.finder.is_none() {
            let mut finder = TableFinder::within(dialect, &self.findings, options, self.first_line);
            finder.rows(self.rows, dialect, &mut self.findings.why);
            self.tables.finder = Some(finder.into());
            self.widths.extend((self.rows > 0).then_some((dialect.required, self.rows)));
        }
        // Where lines are not rows, their widths and the words between them show no tables.
        if let Some(finder) = &mut self.tables.finder
            && !dialect.arrangement.ignores_lines()
        {
            let begun = finder.line(place, text, dialect, &mut self.findings.why);
            self.add_table(begun);
        }
    }

    fn add_table(&mut self, begun: Option<TableStart>) {
        let Some(table) = begun else { return };
        if self.is_cutting || self.tables.starts.len() < TABLES_SHOWN {
            self.tables.starts.push(table);
        }
        match table.relation {
            Relation::SameNames | Relation::SameSubtitle => self.pass_over_titles(table.line),
            Relation::MaybeRenamed => {
                self.tables.renamed.get_or_insert(table.line);
            }
            Relation::OtherUnits | Relation::OtherMarks | Relation::OtherColumns => {
                self.tables.unlike.get_or_insert((table, self.tables.count));
            }
        }
        self.tables.count += 1;
    }

    fn end_tables(&mut self) {
        let begun = self.tables.finder.as_mut().and_then(|it| it.end(&mut self.findings.why));
        self.add_table(begun);
    }

    /// Ends the gap above a repeat of the names, which stands at `names_line`.
    fn pass_over_titles(&mut self, names_line: u64) {
        let Gap { damaged, doubtful, last_line, .. } = std::mem::take(&mut self.gap);
        if doubtful
            .first()
            .is_some_and(|line| line.number < names_line && !line.is_numbered_title())
        {
            self.doubtful_titles.append(doubtful);
        }
        self.add_errors(last_line, damaged);
    }

    /// Fails the file if it must fail, and has been read as far as is useful.
    fn check_reach(&mut self, line: u64, file: Reviewed) -> Result<(), Problem> {
        let first_bad = self.bad.first().filter(|_| !file.options.skip_bad_lines);
        let is_far_enough = match (self.tables.unlike, first_bad) {
            _ if self.is_cutting => false,
            (Some((table, _)), _) => self.weight > MOST_WEIGHT || line > table.line + MOST_LINES,
            (None, Some(first)) => {
                self.weight > MOST_WEIGHT || line > first.number + LOOKAHEAD_LINES
            }
            (None, None) => self.weight > MOST_WEIGHT,
        };
        if is_far_enough { self.check(file, false) } else { Ok(()) }
    }

    /// Fails with the file's error, if the lines so far give it one. They may be all of its lines.
    pub fn check(&mut self, file: Reviewed, is_at_end: bool) -> Result<(), Problem> {
        let first = self.bad.first().or(self.gap.errors_at_end().first());
        let first = first.filter(|_| !file.options.skip_bad_lines);
        if let Some((table, _)) = self.tables.unlike
            && first.is_none_or(|first| first.number >= table.top.line)
            && !self.is_in_footer(&table)
        {
            return Err(self.several_tables(is_at_end));
        }
        let Some(first) = first else { return Ok(()) };
        let is_final = is_at_end && self.rows == first.rows_before && self.rows > 0;
        let trouble = Trouble {
            file,
            line: first,
            gap_end: if self.bad.count > 0 { self.first_gap_end } else { self.gap.last_line },
            bad_lines: self.bad.count + self.gap.errors_at_end().count,
            rows_after: self.rows - first.rows_before,
            footer: self.skip_footer(first.number, file).filter(|_| is_final),
            is_overlong: self.bad.count == 0
                && first.kind != RejectKind::Bad
                && self.gap.is_overlong(),
            is_unended: self.is_unended,
            has_text_below: self.gap.footer().count > 0,
            ends_counted_block: self.ends_counted_block(first),
            widths: &self.widths,
            one_column: one_column_remedy(
                first.text,
                file.dialect,
                file.options,
                self.findings.may_be_one_column,
            ),
        };
        Err(trouble.error(&mut self.findings.why))
    }

    /// Whether the line above the rows counts those that come before `line`.
    fn ends_counted_block(&self, line: NotedLine) -> bool {
        let count = self.findings.row_count.as_ref();
        line.rows_before > 1 && count.is_some_and(|count| count.heads(line.rows_before))
    }

    /// Whether a table is only labelled lines among the text that ends the file, such as a summary.
    fn is_in_footer(&self, table: &TableStart) -> bool {
        let is_footer = |first: NotedLine| first.number <= table.line;
        table.is_labelled
            && self.gap.errors_at_end().count == 0
            && self.gap.footer().first().is_some_and(is_footer)
    }

    /// The hint that drops the lines from `line` to the end of the file.
    fn skip_footer(&self, line: u64, file: Reviewed) -> Option<Hint> {
        let lines = self.next.line - line + file.options.skip_footer as u64;
        (!self.findings.is_followed).then(|| OptionName::SkipFooter.with(lines))
    }
}
