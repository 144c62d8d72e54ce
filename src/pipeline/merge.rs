//! Folds a file's blocks, in order, into its result. Until the last has passed, all is provisional.

use std::sync::Arc;

use super::event::{Digest, Event, Parsed};
use super::work::{Layout, Work};
use crate::expr::ResultColumn;
use crate::problem::{Problem, ProblemKind, Result, Severity};
use crate::reduce::Partial;
use crate::source::{Source, Stop};
use crate::spool::Spool;
use crate::text::{Dialect, Extent, Judge, sentinel_warning};

/// The most of one file's rows to hold in memory while it is provisional.
const MOST_HELD_BYTES: usize = 128 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Ok,
    Failed,
    /// Failed before it was known to be a file: a missing path, or a folder that cannot be listed.
    Unreachable,
    /// Not data.
    Skipped,
    /// Still being written.
    Postponed,
}

#[derive(Clone)]
pub(crate) struct FileResult {
    pub source: Arc<Source>,
    pub outcome: Outcome,
    pub problems: Vec<Problem>,
    /// Taken from a state file rather than read.
    pub cached: bool,
    pub columns: Arc<[ResultColumn]>,
    /// The rows that the filter kept.
    pub rows: u64,
    /// One for each column, if the goal has needs.
    pub partials: Vec<Partial>,
    /// The goal's whole-file measures, column by column.
    pub measured: Vec<f64>,
    /// Each column's bins in turn.
    pub counts: Vec<u64>,
    /// How it was read, and how many lines came before its data.
    pub reading: Option<(Arc<Dialect>, u64)>,
}

/// A file's rows, a chunk for each block, in the form that the goal asks for.
pub(crate) struct Rows {
    /// Each chunk is in column order.
    pub values: Spool<f64>,
    pub encoded: Spool<u8>,
}

impl Rows {
    pub fn new(budget: usize) -> Self {
        Self { values: Spool::new(budget), encoded: Spool::new(budget) }
    }
}

impl FileResult {
    pub fn new(source: Arc<Source>, outcome: Outcome, problems: Vec<Problem>) -> Self {
        Self {
            source,
            outcome,
            problems,
            cached: false,
            columns: Arc::default(),
            rows: 0,
            partials: Vec::new(),
            measured: Vec::new(),
            counts: Vec::new(),
            reading: None,
        }
    }

    /// For a file whose text ended before its first block.
    pub(super) fn stopped(source: Arc<Source>, stop: Stop) -> Self {
        let (outcome, problem) = match stop {
            Stop::NotData(what) if !source.named => (
                Outcome::Skipped,
                Problem::warning(
                    ProblemKind::NotData,
                    crate::problem::message!("skipped: {}", what),
                ),
            ),
            Stop::NotData(what) => (Outcome::Failed, Problem::error(ProblemKind::NotData, what)),
            Stop::Failed(problem) | Stop::FailedAtNextLine(problem) => (Outcome::Failed, problem),
        };
        Self::new(source, outcome, vec![problem])
    }

    pub fn is_ok(&self) -> bool {
        self.outcome == Outcome::Ok
    }

    /// The first error is the only problem that a failed file keeps.
    pub fn fail(&mut self, problem: Problem) {
        if self.is_ok() {
            self.source.abandon();
            (self.outcome, self.problems) = (Outcome::Failed, vec![problem]);
        }
    }

    pub fn failure(&self) -> Option<&Problem> {
        self.problems.iter().find(|problem| problem.severity == Severity::Error)
    }
}

pub(super) struct Merge<'a> {
    work: &'a Work,
    open: Option<OpenFile>,
}

struct OpenFile {
    result: FileResult,
    rows: Rows,
    layout: Arc<Layout>,
    judge: Judge,
    lines: u64,
    extents: Vec<Extent>,
}

impl<'a> Merge<'a> {
    pub fn new(work: &'a Work) -> Self {
        Self { work, open: None }
    }

    /// Returns a file once it is complete.
    pub fn take(&mut self, event: Event) -> Result<Option<(FileResult, Rows)>> {
        match (event, &mut self.open) {
            (Event::Fatal(error), _) => return Err(error),
            (Event::Settled(result), _) => return Ok(Some((*result, Rows::new(0)))),
            (Event::Start { source, layout, lines_before, problems }, open) => {
                let mut result = FileResult::new(source, Outcome::Ok, problems);
                result.columns = layout.columns.clone();
                result.reading = Some((layout.dialect.clone(), lines_before));
                *open = Some(OpenFile {
                    result,
                    rows: Rows::new(MOST_HELD_BYTES.min(self.work.settings.memory / 4)),
                    layout,
                    judge: Judge::new(lines_before, self.work.read.skip_bad_lines),
                    lines: lines_before,
                    extents: Vec::new(),
                });
            }
            (Event::End, open) => return Ok(open.take().map(|file| file.finish(self.work))),
            (Event::Stopped(stop), Some(file)) => file.stop(stop),
            (Event::Block(parsed, digest), Some(file)) if file.result.is_ok() => {
                parsed.into_iter().for_each(|parsed| file.judge(parsed));
                digest.map_or(Ok(()), |digest| file.add(digest))?;
            }
            (Event::Measured(measured), Some(file)) => file.result.measured = measured,
            (Event::Stopped(_) | Event::Block(..) | Event::Measured(_), _) => {}
        }
        Ok(None)
    }
}

/// Merges the items of two lists pairwise. An empty list is no list yet.
fn merge_each<T>(ours: &mut Vec<T>, theirs: Vec<T>, merge: impl Fn(&mut T, &T)) {
    if ours.is_empty() {
        *ours = theirs;
    } else {
        ours.iter_mut().zip(&theirs).for_each(|(ours, theirs)| merge(ours, theirs));
    }
}

impl OpenFile {
    fn judge(&mut self, Parsed { notes, extents }: Parsed) {
        self.lines += notes.lines;
        merge_each(&mut self.extents, extents, Extent::merge);
        if let Err(problem) = self.judge.block(notes) {
            self.result.fail(problem);
        }
    }

    fn add(&mut self, digest: Digest) -> Result<()> {
        self.result.rows += digest.kept_rows;
        merge_each(&mut self.result.partials, digest.partials, Partial::merge);
        merge_each(&mut self.result.counts, digest.counts, |ours, theirs| *ours += theirs);
        if !digest.values.is_empty() {
            self.rows.values.push(digest.values)?;
        }
        if !digest.encoded.is_empty() {
            self.rows.encoded.push(digest.encoded)?;
        }
        Ok(())
    }

    fn stop(&mut self, stop: Stop) {
        match stop {
            Stop::FailedAtNextLine(problem) => self.result.fail(problem.at(self.lines + 1)),
            // What a changed or truncated file seemed to say about its lines is beside the point.
            Stop::Failed(problem) if problem.kind == ProblemKind::Changed => {
                self.result.outcome = Outcome::Ok;
                self.result.fail(problem);
            }
            Stop::Failed(problem) => self.result.fail(problem),
            Stop::NotData(what) => self.result.fail(Problem::error(ProblemKind::NotData, what)),
        }
    }

    fn finish(self, work: &Work) -> (FileResult, Rows) {
        let Self { mut result, rows, layout, judge, extents, .. } = self;
        if result.is_ok() {
            match judge.finish() {
                Ok(problems) => result.problems.extend(
                    problems.into_iter().chain(sentinel_warning(&layout.dialect, &extents)),
                ),
                Err(problem) => result.fail(problem),
            }
        }
        // A file with no rows has had no block.
        if work.goal.needs.is_some() {
            result.partials.resize(result.columns.len(), Partial::default());
        }
        result.counts.resize(layout.bins.iter().map(|bins| bins.count()).sum(), 0);
        (result, rows)
    }
}
