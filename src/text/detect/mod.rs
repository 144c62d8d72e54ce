//! Works out a file's dialect from a bounded head of it.
//!
//! The steps run in this order:
//!
//! - `survey` finds the table and its separator.
//! - `sample` decides the decimal mark and what each column holds.
//! - `top` finds the first row.
//! - `names` finds the header.
//! - `doubts` warns where the file could be read in another way.
//!
//! They all see the head through `lines`, and describe a line with `shape`. `opening` is a shortcut
//! past them for files that start with plain numbers, and `tableless` handles files without rows.

mod doubts;
mod lines;
mod names;
mod opening;
mod sample;
mod shape;
mod survey;
mod tableless;
mod top;

use std::sync::Arc;

use self::lines::Lines;
use self::opening::Opening;
use self::sample::TableSample;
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
    marks: Marks,
    /// Whether the shortcut may be taken, because no option changes how a plain file is read.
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

    /// Detects a file from `head`, which is a prefix of it, or all of it if `whole`. Every prefix
    /// that gives an answer gives the same one.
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
            Ok(TableLayout { dialect, start: (data_start, lines_before), problems }) => {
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

struct TableLayout {
    dialect: Dialect,
    /// The bytes and the lines before the first row.
    start: (usize, u64),
    problems: Vec<Problem>,
}

fn find_layout(
    head: &[u8],
    whole: bool,
    options: &ReadOptions,
    marks: &Marks,
) -> DetectResult<TableLayout> {
    if options.skip_rows.unwrap_or(0) == 0 {
        tableless::refuse_binary(head, whole)?;
    }
    let mut lines = Lines::new(head, whole, options.skip_rows.unwrap_or(0), marks)?;
    let announced = lines.take_announced_separator()?;
    let stated = options.separator.clone().or(announced);
    let Some(table) = survey::find_table(&mut lines, stated.as_ref(), options)? else {
        return tableless::layout(&lines, stated, options);
    };
    let sample = TableSample::take(&mut lines, &table, options)?;
    let mut problems = Vec::new();
    let mut dialect = sample.dialect(options, &mut problems);
    dialect.line_end = lines.line_end;

    let mut top = top::find(&lines, &table, &sample, &dialect, options, &mut problems)?;
    let names = names::apply(&lines, &mut top, &sample, &mut dialect, options, &mut problems);
    sample.review_text(top.first_row, &mut dialect);
    sample.settle_unfilled(&mut dialect);
    doubts::note_preamble(&lines, &top, names, &dialect, &mut problems);
    doubts::warn(&lines, &top, &sample, &dialect, options, &mut problems)?;
    let start =
        lines.seen().get(top.first_row).map_or(lines.position(), |line| (line.start, line.number));
    Ok(TableLayout { dialect, start, problems })
}
