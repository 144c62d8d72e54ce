//! Finds where one table of a file ends and the next begins.
//!
//! A [`TableFinder`] is shown a file's lines in order. Rows that resume after other lines, or that
//! change their width, are a `candidate`, whose rules say whether that is a new table. Detection
//! runs a finder over the preamble and `review` over the rest, so a file's tables have the same
//! numbers whether they are counted for a message or cut out to be read. `titles` reads the
//! lines above a candidate.

mod candidate;
mod titles;

use std::collections::HashSet;
use std::ops::RangeInclusive;

pub(super) use self::candidate::NEXT_TABLE;
use self::candidate::{Candidate, Overhead, UNTITLED_ROWS};
use self::titles::{TitleNames, Titles};
use super::detect::Findings;
use super::dialect::Dialect;
use super::names::UnitLine;
use super::options::ReadOptions;
use super::rule::{RuleSubject, Why, first_answer};
use super::shape::LineShape;
use super::split::trim_line;

/// Integers below so many rows of another width are rather a mesh's faces than the main table.
const MESH_ROWS: u64 = 8;

/// The start of a line. Lines count from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct LinePlace {
    pub offset: u64,
    pub line: u64,
}

/// Where a table begins.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct TableStart {
    /// The start of its titles and settings, directly after the rows of the table before.
    pub top: LinePlace,
    /// The line of its names, or else of its first row.
    pub line: u64,
    pub relation: Relation,
    /// Whether its rows start with a word.
    pub is_labelled: bool,
    pub is_named: bool,
}

/// How a table compares with the one before it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Relation {
    SameNames,
    /// It has only a subtitle, and the names above the first table hold for it too.
    SameSubtitle,
    /// A comment above it is either its names or a remark.
    MaybeRenamed,
    OtherUnits,
    OtherMarks,
    #[default]
    OtherColumns,
}

/// How large a table is, and which it is. The table that the finder starts within has the index 0.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TableSize {
    cells: u64,
    pub index: u64,
    pub line: u64,
}

/// Consecutive rows of one width.
#[derive(Clone, Debug)]
struct RowRun {
    /// How many fields they have, with and without the empty ones at the end.
    counts: RangeInclusive<usize>,
    /// It is empty if nothing names them.
    names: Vec<Option<String>>,
    units: Vec<UnitLine>,
    /// The missing marks that are declared above them, and that the dialect lacks.
    other_marks: Vec<String>,
    rows: u64,
}

impl RowRun {
    fn new(counts: RangeInclusive<usize>) -> Self {
        Self { counts, names: Vec::new(), units: Vec::new(), other_marks: Vec::new(), rows: 0 }
    }

    fn takes(&self, counts: &RangeInclusive<usize>) -> bool {
        self.counts.start() <= counts.end() && counts.start() <= self.counts.end()
    }

    /// How rows under `title` compare with these.
    fn relation_to(&self, title: &TitleNames, dialect: &Dialect) -> Relation {
        let has_comment_names = !self.names.is_empty() && dialect.header_lines.is_empty();
        if !self.shares_a_name_with(&title.names) {
            let may_be_names = has_comment_names && title.is_likely_comment;
            if may_be_names { Relation::MaybeRenamed } else { Relation::OtherColumns }
        } else if self.names != title.names {
            Relation::OtherColumns
        } else if title.units.iter().all(|line| self.units.contains(line)) {
            Relation::SameNames
        } else {
            Relation::OtherUnits
        }
    }

    fn shares_a_name_with(&self, names: &[Option<String>]) -> bool {
        let ours: HashSet<_> = self.names.iter().flatten().collect();
        names.iter().flatten().any(|name| ours.contains(name))
    }
}

#[derive(Debug, Default)]
pub(super) struct TableFinder {
    current: Option<RowRun>,
    candidate: Option<Candidate>,
    /// The lines since the last row.
    titles: Titles,
    /// Where the first line that is no row stands, since the last row of the current table.
    top: Option<LinePlace>,
    /// The place after the last line that it was shown.
    next: LinePlace,
    /// The rows of the dialect since then.
    rows_since: u64,
    /// Whether rows have changed their width and then changed it again.
    is_ragged: bool,
    /// The key of the subtitle under the first table's names.
    subtitle: Option<Vec<u8>>,
    honours_marks: bool,
    first_declares_marks: bool,
    /// The current table, whose cells are not counted yet, and the largest before it.
    latest: TableSize,
    largest: TableSize,
    is_among_faces: bool,
}

impl TableFinder {
    /// A finder that starts within the dialect's table, whose first row is at `first_line`.
    pub fn within(
        dialect: &Dialect,
        findings: &Findings,
        options: &ReadOptions,
        first_line: u64,
    ) -> Self {
        let run = RowRun::new(dialect.required..=dialect.fields.len());
        Self {
            current: Some(RowRun {
                names: names_of(dialect),
                units: findings.units.clone(),
                ..run
            }),
            next: LinePlace { offset: 0, line: first_line },
            subtitle: findings.subtitle.clone(),
            honours_marks: !options.ignores_declared_marks,
            first_declares_marks: !findings.declared_marks.is_empty(),
            latest: TableSize { line: findings.own_table.line, ..TableSize::default() },
            ..Self::default()
        }
    }

    /// The first of the tables with the most cells so far, a mesh's faces aside.
    pub fn largest(&self) -> TableSize {
        let cells = self.current.as_ref().map_or(0, |run| run.rows * *run.counts.start() as u64);
        let is_latest =
            (cells > self.largest.cells && !self.is_among_faces) || self.latest.index == 0;
        if is_latest { TableSize { cells, ..self.latest } } else { self.largest }
    }

    /// Where the text after the current table starts, if any has come.
    pub fn end_of_table(&self) -> Option<LinePlace> {
        self.top
    }

    /// Takes lines that are rows of the dialect, and gives the table that they prove to begin.
    pub fn rows(&mut self, count: u64, dialect: &Dialect, why: &mut Why) -> Option<TableStart> {
        let shape = LineShape {
            filled: dialect.required,
            fields: dialect.fields.len(),
            word_first: dialect.starts_with_label(),
            ..LineShape::default()
        };
        self.rows_since += count;
        self.add_rows(count, &shape, self.next, dialect, why)
    }

    /// Takes any other line that is not blank.
    pub fn line(
        &mut self,
        place: LinePlace,
        text: &[u8],
        dialect: &Dialect,
        why: &mut Why,
    ) -> Option<TableStart> {
        self.titles.has_blank_line |=
            place.line > self.next.line + std::mem::take(&mut self.rows_since);
        self.next =
            LinePlace { offset: place.offset + text.len() as u64 + 1, line: place.line + 1 };
        let (syntax, text) = (&dialect.syntax, trim_line(text));
        let is_comment = syntax.marks.comment(text.trim_ascii_start()).is_some();
        if !is_comment {
            let shape = syntax.shape(text);
            if shape.filled == 0 {
                return None;
            }
            if is_row(&shape, dialect) {
                return self.add_rows(1, &shape, place, dialect, why);
            }
        }
        let begun = self.end(why);
        self.top.get_or_insert(place);
        self.titles.push(place.line, text);
        begun
    }

    /// Ends any run of rows, and gives the table that it proves to be.
    pub fn end(&mut self, why: &mut Why) -> Option<TableStart> {
        self.candidate.as_mut()?.has_ended = true;
        let begun = self.confirm(why);
        self.candidate = None;
        begun
    }

    fn add_rows(
        &mut self,
        count: u64,
        shape: &LineShape,
        place: LinePlace,
        dialect: &Dialect,
        why: &mut Why,
    ) -> Option<TableStart> {
        let counts = shape.filled..=shape.fields;
        if self.candidate.take_if(|candidate| !candidate.run.takes(&counts)).is_some() {
            self.is_ragged = true;
        }
        if self.candidate.is_none() {
            self.candidate = self.candidate_at(place, counts, shape.word_first, dialect);
            self.titles = Titles::default();
        }
        match (&mut self.candidate, &mut self.current) {
            (Some(candidate), _) => {
                candidate.run.rows += count;
                candidate.is_integers &= shape.fractions == 0;
                // Numbers that run together change the width of a row too.
                candidate.follows_even_rows &= !shape.is_impure;
            }
            (None, current) => {
                current.iter_mut().for_each(|run| run.rows += count);
                self.top = None;
            }
        }
        self.confirm(why)
    }

    /// Describes rows that start at `place`, unless they plainly go on with the current table.
    fn candidate_at(
        &self,
        place: LinePlace,
        counts: RangeInclusive<usize>,
        is_labelled: bool,
        dialect: &Dialect,
    ) -> Option<Candidate> {
        let current = self.current.as_ref();
        let has_same_width = current.is_some_and(|run| run.takes(&counts));
        if has_same_width && self.titles.is_empty() {
            return None;
        }
        let top = self.top.unwrap_or(place);
        let mut start = TableStart { top, line: place.line, is_labelled, ..TableStart::default() };
        let mut run = RowRun::new(counts);
        let is_untitled = self.titles.is_empty() && current.is_some();
        let mut overhead = if is_untitled { Overhead::Rows } else { Overhead::Title };
        let mut shares_names = false;
        let is_subtitled = has_same_width && self.repeats_subtitle(dialect);
        // The settings of a subtitle may happen to be as many as the columns.
        let is_subtitle =
            |it: &TitleNames| is_subtitled && it.names.iter().flatten().any(|it| it.contains('='));
        if let Some(title) = self.titles.names(&run.counts, dialect).filter(|it| !is_subtitle(it)) {
            (start.line, start.is_named) = (title.line, true);
            shares_names = current.is_some_and(|current| current.shares_a_name_with(&title.names));
            if let Some(current) = current.filter(|_| has_same_width || shares_names) {
                start.relation = current.relation_to(&title, dialect);
            }
            // Among rows without names, a few words are more likely a remark than a header.
            let is_remark = has_same_width
                && dialect.syntax.separator.is_blank()
                && current.is_some_and(|current| current.names.is_empty());
            if title.is_header && !is_remark {
                overhead = Overhead::Header;
            }
            (run.names, run.units) = match current {
                // If the comment is a remark, the names above it still hold.
                Some(it) if start.relation == Relation::MaybeRenamed => {
                    (it.names.clone(), it.units.clone())
                }
                _ => (title.names, title.units),
            };
        } else if is_subtitled {
            (run.names, start.relation) = (names_of(dialect), Relation::SameSubtitle);
        }
        if self.titles.declare_blocks(dialect) {
            (overhead, start.relation) = (Overhead::Header, Relation::OtherColumns);
        }
        let goes_on = has_same_width
            && overhead != Overhead::Header
            && !shares_names
            && start.relation != Relation::SameSubtitle;
        // A lone `# bad value: 17` among the rows is more likely a remark than a declaration.
        let may_declare = self.honours_marks && (self.first_declares_marks || !goes_on);
        if may_declare && let Some(marks) = self.titles.other_marks(dialect) {
            let is_changed = current.is_some_and(|current| current.other_marks != marks);
            if is_changed && (goes_on || start.relation != Relation::OtherColumns) {
                start.relation = Relation::OtherMarks;
            }
            run.other_marks = marks;
        }
        if goes_on && start.relation == Relation::OtherColumns {
            return None;
        }
        let is_far = |current: &RowRun| current.counts.start().abs_diff(*run.counts.start()) > 1;
        Some(Candidate {
            is_integers: dialect.syntax.separator.is_blank(),
            follows_even_rows: !self.is_ragged
                && current.is_some_and(|it| it.rows >= UNTITLED_ROWS),
            is_unlike_unnamed_rows: current.is_some_and(|it| it.names.is_empty() && is_far(it)),
            has_ended: false,
            run,
            start,
            overhead,
            has_same_width,
            shares_names,
        })
    }

    /// Whether the titles start as the subtitle of the first table does, whose names still hold.
    fn repeats_subtitle(&self, dialect: &Dialect) -> bool {
        self.subtitle.as_deref().is_some_and(|key| self.titles.subtitle(dialect) == Some(key))
            && self.current.as_ref().is_some_and(|current| current.names == names_of(dialect))
    }

    fn confirm(&mut self, why: &mut Why) -> Option<TableStart> {
        let candidate = self.candidate.as_ref()?;
        let (rule, ()) = first_answer(NEXT_TABLE, |rule| rule(candidate))?;
        // A count or two above the rows are no table.
        let RowRun { counts, rows, .. } = &candidate.run;
        if self.current.is_none() && *rows * (*counts.start() as u64) < 4 {
            return None;
        }
        why.record(rule, RuleSubject::Line(candidate.start.line));
        let Candidate { run, start, is_integers, has_same_width, .. } = self.candidate.take()?;
        self.largest = self.largest();
        self.is_among_faces = is_integers
            && !(has_same_width || start.is_named)
            && self.current.as_ref().is_some_and(|above| above.rows >= MESH_ROWS);
        self.latest = TableSize { cells: 0, index: self.latest.index + 1, line: start.line };
        (self.current, self.top, self.is_ragged) = (Some(run), None, false);
        Some(start)
    }
}

/// The names of the fields, up to the last that has one.
pub(super) fn names_of(dialect: &Dialect) -> Vec<Option<String>> {
    let mut names: Vec<_> = dialect.fields.iter().map(|field| field.name.clone()).collect();
    names.truncate(names.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
    names
}

/// Whether a line is a row of some table, whatever that table's columns are.
fn is_row(shape: &LineShape, dialect: &Dialect) -> bool {
    let LineShape { values, numbers, stamps, words, placeholders, word_first, .. } = *shape;
    let is_mostly_values = match (dialect.syntax.separator.is_blank(), word_first) {
        (true, false) => words < values + stamps,
        // A log's commands, such as `mass 1 1.0`, look like labelled rows.
        (true, true) => dialect.starts_with_label() && words == 1 && placeholders == 0,
        (false, false) => true,
        (false, true) => dialect.starts_with_label() || (numbers > 1 && numbers + stamps >= words),
    };
    let is_damaged = shape.is_impure && words + placeholders == 0 && shape.filled > 1;
    (is_damaged || (numbers > 0 && is_mostly_values)) && !shape.is_setting
}
