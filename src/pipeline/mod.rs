//! The threads that take a job's files to their results, and the order that they keep.
//!
//! ```text
//! lister -> planner -> workers <-> engines
//!                         |
//!                         v
//!                   reorder queue -> merge, on the caller's thread -> consumer
//! ```
//! The `lister` finds the files, and the `planner` makes assignments of them. A `worker` reads an
//! assignment's blocks, once its `opener` has found each file's table, or `tables` has found them
//! all. If a file must be seen whole, they are `held`. Its `dispatcher` gives them to an engine, its `collector` takes the results
//! back, and its `outbox` sends them to the `reorder` queue as events. `fold` turns a file's events
//! into its result, with the `totals` of each group. `pass` starts all these threads, and joins them
//! on every way out. In a fit, the `fitter` takes each file's groups before its result goes on.
//! A small file that a device will parse is read `direct` into its batch.
//! A `lone_file` takes the same steps one after another, with no threads.

mod collector;
mod dead_columns;
mod direct;
mod dispatcher;
mod event;
mod fitter;
mod fold;
mod held;
mod lister;
mod lone_file;
mod offload;
mod opener;
mod outbox;
mod pass;
mod plan;
mod planner;
mod relay;
mod reorder;
mod report;
mod result;
mod spectra;
mod tables;
#[cfg(test)]
mod tests;
mod totals;
mod worker;

use std::sync::Arc;

pub(crate) use self::fitter::{FitQueue, Fitter};
pub(crate) use self::lister::{Inputs, Recall};
#[cfg(feature = "python")]
pub(crate) use self::lone_file::LONE_FILE_BYTES;
pub(crate) use self::plan::{EngineSettings, Plan};
pub(crate) use self::report::Progress;
pub use self::report::Report;
pub(crate) use self::result::{FileResult, Outcome, Rows};
use crate::cancel::Cancel;
use crate::problem::{Problem, Result, Wording};
use crate::timeline::{Stage, Thread, Timeline};

/// Takes each file's result, in order.
pub(crate) trait Consumer {
    /// It gets failed and skipped files too, and may itself fail one.
    fn file(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()>;

    /// No more files will come, whether or not the pass succeeded.
    fn end_of_files(&mut self) -> Result<()> {
        Ok(())
    }
}

impl<F: FnMut(&mut FileResult, &mut Rows) -> Result<()>> Consumer for F {
    fn file(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()> {
        self(result, rows)
    }
}

/// Hears of a job while it runs.
pub(crate) trait Observer {
    fn progress(&mut self, progress: &Progress);
    /// The reading is over, and results may now go to the terminal.
    fn will_write(&mut self);
}

/// One run of a job: its link to the front end, and its account of itself.
pub(crate) struct Run<'a> {
    pub report: Report,
    pub timeline: Arc<Timeline>,
    pub cancel: Cancel,
    pub wording: Wording,
    pub observer: Option<&'a mut dyn Observer>,
}

impl Run<'_> {
    pub fn new(timeline: Arc<Timeline>, cancel: Cancel, wording: Wording) -> Self {
        Self { report: Report::default(), timeline, cancel, wording, observer: None }
    }

    /// A run for some work of the job's own, which stays out of its report and its profile.
    pub fn aside(&self) -> Run<'static> {
        Run::new(Timeline::off(), self.cancel.clone(), self.wording)
    }

    pub fn add_problem(&mut self, problem: Problem) {
        self.report.problems.push(problem.worded(self.wording));
    }

    /// Counts a finished file, and moves its problems to the report.
    pub fn account(&mut self, result: &mut FileResult) {
        self.report.count(result);
        for problem in std::mem::take(&mut result.problems) {
            self.add_problem(problem.in_file(&result.source.path));
        }
    }

    /// Tells the front end that results may now go to the terminal.
    pub fn end_progress(&mut self) {
        if let Some(observer) = &mut self.observer {
            observer.will_write();
        }
    }

    /// Writes what is left of the results, unless no file succeeded: then nothing is replaced.
    pub fn finish_results<T: Default>(&mut self, write: impl FnOnce() -> Result<T>) -> Result<T> {
        self.cancel.check()?;
        self.end_progress();
        let mut clock = self.timeline.clock(Thread::Merge, "at the end");
        let written = if self.report.has_result() { write() } else { Ok(T::default()) };
        clock.lap(Stage::Write);
        written
    }
}
