//! Works out a file's dialect from a bounded head of it.
//!
//! `survey` finds the table and its separator, `census` the decimal mark and what each column
//! holds, `top` the first row, `names` the header, and `doubts` what deserves a warning.
//! `opening` is a shortcut past them all for files that start with plain numbers.

mod census;
mod doubts;
mod lines;
mod names;
mod opening;
mod shape;
mod survey;
mod tableless;
mod top;

use std::sync::Arc;

use self::census::Census;
use self::lines::Lines;
use self::opening::Opening;
use super::dialect::{Dialect, ReadOptions};
use super::marks::Marks;
use crate::data::FieldKind;
use crate::problem::{Message, Problem};

/// How a file is to be read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Head {
    pub dialect: Arc<Dialect>,
    /// The offset of the line at which blocks begin.
    pub data_start: usize,
    pub lines_before: u64,
    /// Notes and warnings.
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Detection {
    Found(Head),
    /// Only a longer prefix can tell.
    NeedMore,
    /// A picture, or prose. The text says which.
    NotData(Message),
    Failed(Problem),
}

/// The result of a step, or the answer that ends detection early.
type Step<T> = Result<T, Detection>;

/// Detects one file after another.
#[derive(Debug)]
pub(crate) struct Detector {
    options: Arc<ReadOptions>,
    marks: Marks,
    /// Whether the options leave plain files as they would be without any.
    shortcut: bool,
    /// The latest dialect, and the opening that it came from if it took the shortcut.
    latest: Option<(Arc<Dialect>, Option<Opening>)>,
}

impl Detector {
    pub fn new(options: Arc<ReadOptions>) -> Self {
        let marks = Marks::new(&options);
        let ReadOptions { separator, decimal, skip_rows, header, flat, .. } = &*options;
        let shortcut = separator.is_none()
            && decimal.is_none()
            && skip_rows.unwrap_or(0) == 0
            && *header != Some(true)
            && !flat
            && !marks.has_stated_comments();
        Self { options, marks, shortcut, latest: None }
    }

    /// `head` is a prefix of the file, or all of it if `whole`. Every prefix that gives an answer
    /// gives the same one.
    pub fn detect(&mut self, head: &[u8], whole: bool) -> Detection {
        let opening = if self.shortcut { Opening::of(head, whole) } else { None };
        let Some(opening) = opening else { return self.detect_in_full(head, whole) };
        let dialect = match &self.latest {
            Some((dialect, Some(latest))) if *latest == opening => Arc::clone(dialect),
            _ => {
                let mut dialect = Dialect::new(&self.options, opening.separator(), b'.');
                dialect.set_fields(std::iter::repeat_n(FieldKind::Number, opening.fields));
                self.share(dialect, Some(opening))
            }
        };
        Detection::Found(Head { dialect, data_start: 0, lines_before: 0, problems: Vec::new() })
    }

    pub(super) fn detect_in_full(&mut self, head: &[u8], whole: bool) -> Detection {
        match find_layout(head, whole, &self.options, &self.marks) {
            Ok(Layout { dialect, start: (data_start, lines_before), problems }) => {
                Detection::Found(Head {
                    dialect: self.share(dialect, None),
                    data_start,
                    lines_before,
                    problems,
                })
            }
            Err(answer) => answer,
        }
    }

    /// Equal dialects in a row share one allocation, so later stages can compare pointers.
    fn share(&mut self, dialect: Dialect, opening: Option<Opening>) -> Arc<Dialect> {
        let shared = match self.latest.take() {
            Some((latest, _)) if *latest == dialect => latest,
            _ => Arc::new(dialect),
        };
        self.latest = Some((Arc::clone(&shared), opening));
        shared
    }
}

struct Layout {
    dialect: Dialect,
    /// The bytes and the lines before the first row.
    start: (usize, u64),
    problems: Vec<Problem>,
}

fn find_layout(head: &[u8], whole: bool, options: &ReadOptions, marks: &Marks) -> Step<Layout> {
    if options.skip_rows.unwrap_or(0) == 0 {
        tableless::refuse_binary(head, whole)?;
    }
    let mut lines = Lines::new(head, whole, options.skip_rows.unwrap_or(0), marks)?;
    let announced = lines.take_announced_separator()?;
    let stated = options.separator.clone().or(announced);
    let Some(table) = survey::find_table(&mut lines, stated.as_ref(), options)? else {
        return tableless::layout(&lines, stated, options);
    };
    let census = Census::take(&mut lines, &table, options)?;
    let mut problems = Vec::new();
    let mut dialect = census.dialect(options, &mut problems);
    dialect.line_end = lines.line_end;

    let mut top = top::find(&lines, &table, &census, &dialect, options, &mut problems)?;
    let names = names::apply(&lines, &mut top, &census, &mut dialect, options, &mut problems);
    census.review_text(top.first_row, &mut dialect);
    census.settle_unfilled(&mut dialect);
    doubts::note_preamble(&lines, &top, names, &dialect, &mut problems);
    doubts::raise(&lines, &top, &census, &dialect, options, &mut problems)?;
    let start =
        lines.seen().get(top.first_row).map_or(lines.position(), |line| (line.start, line.number));
    Ok(Layout { dialect, start, problems })
}
