//! Folds a file's events, in order, into its result.
//!
//! Only here is a rejected line judged to be a footer, a skipped line or the first error. So until
//! its last block has passed, all that a file has given is provisional.

use std::mem::take;
use std::sync::Arc;

use super::event::{Event, FileStart};
use super::pass::Pass;
use super::result::{FileDescription, FileResult, Outcome, Rows};
use crate::engine::{BlockResult, Layout, ParseNotes};
use crate::problem::{Problem, ProblemKind, Result};
use crate::reduce::{Counts, Partial, SeriesStore};
use crate::source::Stop;
use crate::spool::Spool;
use crate::text::{Extent, Judge, sentinel_warning};

/// Spooled counts are written in chunks of this many pairs.
const PAIRS_A_CHUNK: usize = 1 << 14;

pub(super) struct FileFold<'a> {
    pass: &'a Pass<'a>,
    /// The memory for one file's rows.
    budget: usize,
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

impl<'a> FileFold<'a> {
    pub fn new(pass: &'a Pass, budget: usize) -> Self {
        Self { pass, budget, open: None }
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Returns a file once it is complete.
    pub fn take(&mut self, event: Event) -> Result<Option<(FileResult, Rows)>> {
        match (event, &mut self.open) {
            (Event::Done(result), _) => return Ok(Some((*result, Rows::none()))),
            (Event::Start(start), _) => self.open = Some(self.start(start)),
            (Event::End, open) => return Ok(open.take().map(|file| file.finish(self.pass))),
            (Event::Stopped(stop), Some(file)) => file.stop(stop),
            (Event::Parsed(notes), Some(file)) if file.result.is_ok() => file.judge(notes),
            (Event::Computed(block), Some(file)) if file.result.is_ok() => {
                file.add(block, self.budget)?;
            }
            // The rest of a failed file is passed over.
            (Event::Stopped(_) | Event::Parsed(_) | Event::Computed(_), _) => {}
        }
        Ok(None)
    }

    fn start(&self, start: FileStart) -> OpenFile {
        let FileStart { file, lines_before, problems, settings, .. } = start;
        let Pass { computation, cancel, read, .. } = self.pass;
        let dialect = file.layout.dialect.clone();
        let result = FileResult {
            columns: file.layout.columns.clone(),
            description: Some(FileDescription { dialect, lines_before, settings }),
            ..FileResult::new(file.source, Outcome::Ok, problems)
        };
        let (outputs, mut rows) = (&computation.outputs, Rows::none());
        if outputs.rows.is_some() {
            let folder = || outputs.spool_folder.clone();
            rows.values = Spool::new(self.budget).cancelled_by(cancel).in_folder(folder());
            rows.encoded = Spool::new(self.budget).cancelled_by(cancel).in_folder(folder());
        }
        rows.series = outputs.measures.as_ref().map(|_| SeriesStore::new(self.budget, cancel));
        let judge = Judge::new(lines_before, read.skip_bad_lines);
        OpenFile {
            result,
            rows,
            layout: file.layout,
            judge,
            lines: lines_before,
            extents: Vec::new(),
        }
    }
}

/// Merges the items of two lists pairwise. `ours` is empty until the first block has come.
fn merge_each<T>(ours: &mut Vec<T>, theirs: Vec<T>, merge: impl Fn(&mut T, &T)) {
    if ours.is_empty() {
        *ours = theirs;
    } else {
        ours.iter_mut().zip(&theirs).for_each(|(ours, theirs)| merge(ours, theirs));
    }
}

impl OpenFile {
    fn judge(&mut self, notes: ParseNotes) {
        self.lines += notes.lines.lines;
        merge_each(&mut self.extents, notes.extents, Extent::merge);
        if let Err(problem) = self.judge.block(notes.lines) {
            self.result.fail(problem);
        }
    }

    fn add(&mut self, block: BlockResult, budget: usize) -> Result<()> {
        let BlockResult { kept_rows, partials, counts, values, encoded } = block;
        self.result.rows += kept_rows;
        merge_each(&mut self.result.partials, partials, Partial::merge);
        if !self.layout.bins.is_empty() {
            self.add_counts(counts, budget)?;
        }
        if !encoded.is_empty() {
            self.rows.encoded.push(encoded)?;
        }
        match &mut self.rows.series {
            _ if values.is_empty() => Ok(()),
            Some(series) => (values.chunks(kept_rows as usize).enumerate())
                .try_for_each(|(column, values)| series.push(column, values)),
            None => self.rows.values.push(values),
        }
    }

    /// Hits that outgrow the budget go to disk, if a count for every bin would outgrow it too.
    fn add_counts(&mut self, more: Counts, budget: usize) -> Result<()> {
        let (counts, bins) = (&mut self.result.counts, self.layout.bin_count());
        counts.merge(more);
        if bins * size_of::<u64>() <= budget {
            counts.compact(bins);
        } else if matches!(counts, Counts::Hits(_)) && counts.bytes() > budget / 2 {
            let mut pairs = Vec::new();
            take(counts).try_for_each(|bin, count| {
                pairs.push([bin, count]);
                if pairs.len() < PAIRS_A_CHUNK {
                    Ok(())
                } else {
                    self.rows.counts.push(take(&mut pairs))
                }
            })?;
            self.rows.counts.push(pairs)?;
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

    fn finish(self, pass: &Pass) -> (FileResult, Rows) {
        let Self { mut result, rows, layout, judge, extents, .. } = self;
        if result.is_ok() {
            match judge.finish() {
                Ok(problems) => {
                    result.problems.extend(problems);
                    result.problems.extend(sentinel_warning(&layout.dialect, &extents));
                }
                Err(problem) => result.fail(problem),
            }
        }
        // A file with no rows has had no block.
        if pass.computation.outputs.needs.is_some() {
            result.partials.resize(result.columns.len(), Partial::default());
        }
        (result, rows)
    }
}
