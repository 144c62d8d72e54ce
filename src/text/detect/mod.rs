//! Works out a file's dialect from a bounded head of it.
//!
//! Each step asks one question. It works out the features that bear on it, and then tries a list of
//! [named rules](super::rule) in order:
//!
//! | Step | Question |
//! |---|---|
//! | `survey` | Which lines are the table, and what separates their fields? |
//! | `other_options` | Are the rows wrapped, or split in some rarer way? |
//! | `columns` | What is the decimal mark, and what does each column of the `sample` hold? |
//! | `top` | Which line is the first row? |
//! | `header` | Which line has the names? |
//! | `missing` | Does the file say which value is missing? |
//! | `preamble`, `first_row`, `doubts` | Could the file be read in another way? |
//!
//! They all see the head through `lines`. `opening` is a shortcut past them for files whose rows are
//! plain numbers, and `tableless` handles files without rows. `row_count` and `tecplot` read lines
//! that say how many rows there are, which only the end of the file can confirm.

mod columns;
mod doubts;
mod first_row;
mod header;
mod lines;
mod missing;
mod opening;
mod other_options;
mod preamble;
mod row_count;
mod sample;
mod survey;
mod tableless;
mod tecplot;
mod top;

use std::sync::Arc;

use self::lines::Lines;
pub(super) use self::missing::declared_mark;
use self::opening::{NoOpening, OPENING_ROWS, Opening};
use self::row_count::RowCount;
use self::sample::TableSample;
use self::survey::SETTLING_ROWS;
use self::tecplot::Mesh;
pub(super) use self::tecplot::declares_blocks;
use super::dialect::Dialect;
use super::marks::Marks;
use super::names::UnitLine;
use super::options::{Arrangement, ReadOptions, TablePart};
use super::rule::Why;
use super::syntax::LineSyntax;
use super::tables::TableStart;
use crate::data::FieldKind;
use crate::problem::{Message, Problem};

/// The longest text above the rows that is kept, to recognise the next file by.
const KEPT_HEADER_BYTES: usize = 1 << 20;

/// How a file is to be read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Head {
    pub dialect: Arc<Dialect>,
    /// The offset of the line at which blocks begin.
    pub data_start: usize,
    pub lines_before: u64,
    /// Notes and warnings, or the error of a table that is found but cannot be read.
    pub problems: Vec<Problem>,
    /// It is `None` for the many files that have nothing to pass on.
    pub findings: Option<Box<Findings>>,
}

/// What detection passes on to the review of the rest of the file.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Findings {
    pub(super) why: Why,
    /// The tables that were taken for preamble, and the one that was chosen.
    pub(super) earlier_tables: Vec<TableStart>,
    pub(super) own_table: TableStart,
    /// What stands between the names and the rows, to compare later tables with.
    pub(super) units: Vec<UnitLine>,
    pub(super) subtitle: Option<Vec<u8>>,
    pub(super) row_count: Option<RowCount>,
    pub(super) mesh: Option<Mesh>,
    /// The word of each watched field.
    pub(super) watched_words: Vec<(usize, Vec<u8>)>,
    pub(super) declared_marks: Vec<String>,
    /// Whether the sampled rows, which blanks split, would also read as one number each.
    pub(super) may_be_one_column: bool,
    /// Whether the text is one table of a file, and another follows.
    pub(super) is_followed: bool,
}

impl Findings {
    pub fn watched_words(&self) -> &[(usize, Vec<u8>)] {
        &self.watched_words
    }
}

/// What the head of a file says about it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Detection {
    Found(Head),
    /// The head is too short to tell, so the caller must try again with a longer one.
    NeedMore,
    /// The file is no table, but something like a picture or prose. The message says what.
    NotData(Message),
    Failed(Problem),
}

/// The result of a step, or the answer that ends detection early.
type DetectResult<T> = Result<T, Detection>;

/// Detects one file after another.
#[derive(Debug)]
pub(crate) struct Detector {
    options: Arc<ReadOptions>,
    /// Whether the shortcuts may be taken, because no option changes how a plain file is read.
    has_shortcuts: bool,
    /// The latest dialect, and the opening that it came from if it took the shortcut.
    latest: Option<(Arc<Dialect>, Option<Opening>)>,
    /// The latest file that had plain rows under a header: that header, its rows and its reading.
    latest_headed: Option<(Vec<u8>, Opening, Head)>,
}

impl Detector {
    pub fn new(options: Arc<ReadOptions>) -> Self {
        let ReadOptions { separator, decimal, skip_rows, header, arrangement, .. } = &*options;
        let has_shortcuts = separator.is_none()
            && decimal.is_none()
            && skip_rows.unwrap_or(0) == 0
            && *header != Some(true)
            && *arrangement == Arrangement::Lines
            && !options.explains
            && options.part == TablePart::default()
            && !Marks::new(&options).has_stated_comments();
        Self { options, has_shortcuts, latest: None, latest_headed: None }
    }

    /// Detects a file from `head`, which is a prefix of it, or all of it if `whole`. Every prefix
    /// that gives an answer gives the same one.
    pub fn detect(&mut self, head: &[u8], whole: bool) -> Detection {
        if !self.has_shortcuts {
            return self.detect_in_full(head, whole);
        }
        match Opening::of(head, whole, OPENING_ROWS) {
            Ok(opening) => return Detection::Found(self.plain_head(opening)),
            Err(NoOpening::SoFar) => return Detection::NeedMore,
            Err(NoOpening::AtAll) => {}
        }
        let rows_at = |start: usize| Opening::of(&head[start..], false, SETTLING_ROWS).ok();
        if let Some((header, rows, known)) = &self.latest_headed
            && head.starts_with(header)
            && rows_at(header.len()) == Some(*rows)
        {
            return Detection::Found(known.clone());
        }
        let detection = self.detect_in_full(head, whole);
        if let Detection::Found(found) = &detection
            && (1..=KEPT_HEADER_BYTES).contains(&found.data_start)
            && found.problems.is_empty()
            && let Some(rows) = rows_at(found.data_start).filter(|it| it.settles(&found.dialect))
            && found.findings.as_ref().is_none_or(|findings| findings.row_count.is_none())
        {
            self.latest_headed = Some((head[..found.data_start].to_vec(), rows, found.clone()));
        }
        detection
    }

    fn plain_head(&mut self, opening: Opening) -> Head {
        let dialect = match &self.latest {
            Some((dialect, Some(latest))) if *latest == opening => Arc::clone(dialect),
            _ => {
                let syntax = LineSyntax::new(&self.options, opening.separator(), b'.');
                let mut dialect = Dialect::new(syntax, Arrangement::Lines);
                dialect.set_fields(std::iter::repeat_n(FieldKind::Number, opening.fields));
                self.share(dialect, Some(opening))
            }
        };
        Head { dialect, data_start: 0, lines_before: 0, problems: Vec::new(), findings: None }
    }

    pub(super) fn detect_in_full(&mut self, head: &[u8], whole: bool) -> Detection {
        let mut out = Conclusions::default();
        out.findings.why = Why::new(self.options.explains);
        match find_layout(head, whole, &self.options, &mut out) {
            Ok((dialect, (data_start, lines_before))) => {
                let Conclusions { problems, findings } = out;
                let findings = (findings != Findings::default()).then(|| Box::new(findings));
                let dialect = self.share(dialect, None);
                Detection::Found(Head { dialect, data_start, lines_before, problems, findings })
            }
            Err(answer) => answer,
        }
    }

    /// Lets consecutive files with equal dialects share one allocation, so that later stages can
    /// compare pointers.
    fn share(&mut self, dialect: Dialect, opening: Option<Opening>) -> Arc<Dialect> {
        let shared = match self.latest.take() {
            Some((latest, _)) if *latest == dialect => latest,
            _ => Arc::new(dialect),
        };
        self.latest = Some((Arc::clone(&shared), opening));
        shared
    }
}

/// What the steps conclude beside the dialect.
#[derive(Default)]
struct Conclusions {
    problems: Vec<Problem>,
    findings: Findings,
}

/// A dialect, with the bytes and the lines before its first row.
type TableLayout = (Dialect, (usize, u64));

fn find_layout(
    head: &[u8],
    whole: bool,
    options: &ReadOptions,
    out: &mut Conclusions,
) -> DetectResult<TableLayout> {
    if options.skip_rows.unwrap_or(0) == 0 {
        tableless::refuse_binary(head, whole)?;
    }
    let marks = Marks::new(options);
    let mut lines = Lines::new(head, whole, options, &marks)?;
    let announced = lines.take_announced_separator()?;
    let stated = options.separator.clone().or(announced);
    let why = &mut out.findings.why;
    let Some(table) = survey::find_table(&mut lines, stated.as_ref(), options, why)? else {
        return tableless::layout(&lines, stated, options);
    };
    if let Some(amended) = other_options::find(&lines, &table, options, why) {
        return find_layout(head, whole, &amended, out);
    }
    let mut sample = TableSample::take(&mut lines, &table, options)?;
    let mut dialect = columns::dialect(&mut sample, options, out);
    dialect.syntax.line_end = lines.line_end;
    out.findings.may_be_one_column = sample.may_be_one_column();
    let mut top = top::find(&lines, &table, &sample, &dialect, options, out)?;
    let names = header::apply(&lines, &mut top, &sample, &mut dialect, options, out);
    columns::review(&sample, top.first_row, &mut dialect, options, out);
    let start =
        lines.seen().get(top.first_row).map_or(lines.position(), |line| (line.start, line.number));
    if let Some(amended) = missing::apply_marks(&head[..start.0], &mut dialect, options, out) {
        let why = std::mem::take(&mut out.findings.why);
        *out =
            Conclusions { findings: Findings { why, ..Findings::default() }, problems: Vec::new() };
        return find_layout(head, whole, &amended, out);
    }
    out.findings.is_followed = options.part.is_followed;
    out.findings.mesh = Mesh::declared_in(&lines.seen()[..top.first_row]);
    preamble::review(&lines, &top, names, &dialect, out);
    doubts::warn(&lines, &top, &sample, &dialect, options, out)?;
    first_row::warn(&mut lines, &top, &mut sample, &dialect, options, out)?;
    Ok((dialect, start))
}

/// The name, the clause and the example of every rule, under the question that it answers.
#[cfg(test)]
pub(super) fn all_rules() -> Vec<(&'static str, Vec<super::rule::Rule<()>>)> {
    use super::rule::described;
    vec![
        ("table", described(survey::TABLE)),
        ("separator", described(survey::SEPARATOR)),
        ("declarations", described(other_options::OTHER_OPTIONS)),
        ("missing marks", described(missing::MISSING_MARK)),
        ("decimal mark", described(columns::DECIMAL_MARK)),
        ("columns", described(columns::COLUMN_KIND)),
        ("above the rows", described(top::ABOVE_THE_ROWS)),
        ("names", described(super::names::NAMES)),
        ("preamble", described(preamble::PREAMBLE)),
        ("first row", described(first_row::FIRST_ROW)),
        ("doubts", described(doubts::DOUBTS)),
        ("among and below the rows", described(super::reject::REJECTED_LINE)),
        ("next table", described(super::tables::NEXT_TABLE)),
        ("advice", described(super::review::ADVICE)),
    ]
}
