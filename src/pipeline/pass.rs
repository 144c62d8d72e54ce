//! One pass over a job's files: starts its threads, merges what they send, and joins them.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;

use crossbeam_channel::bounded;

use super::dead_columns::DeadColumns;
use super::event::Events;
use super::fold::FileFold;
use super::offload::Offload;
use super::reorder::{Popped, ReorderQueue};
use super::report::Counters;
use super::worker::{self, Crew, WorkerFailure};
use super::{Consumer, FileResult, FitQueue, Inputs, Plan, Rows, Run, lister, lone_file, planner};
use crate::cancel::Cancel;
use crate::engine::{Computation, Outputs};
use crate::problem::{Failure, Result};
use crate::reduce::Needs;
use crate::spec::OnError;
use crate::text::ReadOptions;
use crate::timeline::{Clock, Stage, Thread, Timeline};

/// How often a waiting thread looks up, to show progress or to notice a cancellation.
pub(super) const TICK: Duration = Duration::from_millis(10);
/// How many assignments may be unmerged, for each worker.
pub(super) const ASSIGNMENTS_AHEAD: usize = 4;

/// What all the threads of a pass share.
pub(super) struct Pass<'a> {
    pub plan: &'a Plan,
    pub read: Arc<ReadOptions>,
    /// In a second pass over tables, those that the first could read.
    pub tables_again: Option<HashSet<PathBuf>>,
    pub computation: Computation,
    pub offload: Option<Offload>,
    pub queue: ReorderQueue<Events>,
    /// For each worker, the events of the blocks that it has lent.
    pub lent: Vec<ReorderQueue<Events>>,
    pub counters: Counters,
    pub timeline: Arc<Timeline>,
    pub cancel: Cancel,
}

pub(super) fn run(
    plan: &Plan,
    run: &mut Run,
    outputs: Outputs,
    mut inputs: Inputs,
    consumer: &mut dyn Consumer,
) -> Result<()> {
    let mut pass = Pass { tables_again: inputs.take_tables(), ..Pass::new(plan, outputs, run)? };
    let merged = match lone_file::find(&pass, &inputs) {
        Some(source) => lone_file::read(&mut pass, source, run, consumer),
        None => thread::scope(|scope| pass.run_threads(scope, inputs, run, consumer)),
    };
    run.report.add_pass(&pass.counters);
    match pass.offload {
        Some(offload) => offload.finish(merged, run),
        None => merged,
    }
}

/// Wakes every thread of a pass and makes it return. It acts when dropped, so that the threads can
/// be joined even if the consumer panics.
struct StopOnDrop<'a>(&'a Pass<'a>);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.cancel.stop();
        self.0.queue.stop();
        self.0.offload.iter().for_each(Offload::stop);
    }
}

/// How the merge ended, short of a failure of its own.
pub(super) enum MergeEnd {
    Complete,
    /// It came to an assignment that a thread had given up.
    Abandoned,
}

impl<'a> Pass<'a> {
    fn new(plan: &'a Plan, outputs: Outputs, run: &mut Run) -> Result<Self> {
        let budget = plan.budget;
        let takes_rate = outputs.spectra && plan.expressions.axis.is_some();
        let compiler = plan.compiler(takes_rate || outputs.needs.is_some_and(Needs::axis))?;
        let mut computation = Computation {
            // The kernels know only the usual comments. An inexact job must not have its rows
            // numbered again on the CPU, since where that happens depends on the thread count.
            device_may_parse: plan.read.comments.is_empty()
                && !(plan.is_inexact() && compiler.generic.uses_row()),
            transform: plan.transform.clone(),
            kernel: None,
            segments: plan.segments,
            isa: plan.isa,
            compiler,
            outputs,
            budget,
        };
        let offload = Offload::new(plan, &computation, run)?;
        computation.kernel = offload.as_ref().and_then(Offload::kernel);
        let skip_bad_lines = plan.on_error == OnError::SkipLine;
        Ok(Self {
            plan,
            read: Arc::new(ReadOptions { skip_bad_lines, ..plan.read.clone() }),
            tables_again: None,
            computation,
            offload,
            queue: ReorderQueue::new(
                ASSIGNMENTS_AHEAD * budget.threads,
                budget.queue(),
                budget.large_work(),
            ),
            lent: (0..budget.threads)
                .map(|_| ReorderQueue::new(usize::MAX, budget.worker() / 2, 0))
                .collect(),
            counters: Counters::default(),
            timeline: run.timeline.clone(),
            cancel: run.cancel.child(),
        })
    }

    fn run_threads<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        inputs: Inputs,
        run: &mut Run,
        consumer: &mut dyn Consumer,
    ) -> Result<()> {
        let stop = StopOnDrop(self);
        let threads = self.plan.budget.threads;
        let (listed, listed_out) = bounded(lister::CHUNKS_AHEAD);
        let (assignments, assignments_out) = bounded(ASSIGNMENTS_AHEAD * threads);
        let lister = spawn(scope, move || lister::run(self, inputs, &listed))?;
        let planner = spawn(scope, move || planner::run(self, &listed_out, assignments))?;
        let crews = std::iter::repeat_n(Crew::new(self), threads);
        let workers = crews.enumerate().map(|(number, crew)| {
            let assignments = assignments_out.clone();
            spawn(scope, move || worker::run(self, &assignments, crew, number))
        });
        let workers = workers.collect::<Result<Vec<_>>>()?;
        drop(assignments_out);

        // A scope that unwinds waits for its threads' work, but not for the threads to end.
        let merged = catch_unwind(AssertUnwindSafe(|| {
            let end = self.merge(run, consumer)?;
            // A device that is required must be seen to start, even if no file came to it.
            self.offload.as_ref().map_or(Ok(()), |it| it.await_required(run)).map(|()| end)
        }));
        drop(stop);
        let workers: Vec<_> = workers.into_iter().map(ScopedJoinHandle::join).collect();
        let (listed, planned) = (lister.join(), planner.join());

        let end = merged.unwrap_or_else(|panic| resume_unwind(panic))?;
        run.cancel.check()?;
        let has_panicked =
            listed.is_err() || planned.is_err() || workers.iter().any(Result::is_err);
        match (end, first_failure(workers.into_iter().flatten())) {
            (MergeEnd::Abandoned, Some(failure)) => Err(failure),
            (MergeEnd::Complete, _) if !has_panicked => listed.unwrap_or(Ok(())),
            _ => Err(Failure::panicked()),
        }
    }

    /// Folds the events into files' results, in order, and gives those to the consumer.
    pub fn merge(&self, run: &mut Run, consumer: &mut dyn Consumer) -> Result<MergeEnd> {
        let mut fold = FileFold::new(self, self.plan.budget.merge());
        let mut dead_columns = DeadColumns::default();
        let mut clock = self.timeline.clock(Thread::Merge, "");
        let (began, mut next_tick) = (self.timeline.elapsed(), Duration::ZERO);
        loop {
            run.cancel.check()?;
            let elapsed = self.timeline.elapsed() - began;
            if elapsed >= next_tick {
                next_tick = elapsed + TICK;
                self.tick(run, elapsed)?;
            }
            let events = match self.queue.pop(TICK) {
                Popped::Item(events) => events,
                Popped::NotYet => continue,
                Popped::End => return Ok(MergeEnd::Complete),
                Popped::Abandoned => return Ok(MergeEnd::Abandoned),
            };
            // What a worker sent after the caller's cancellation may have been cut short.
            run.cancel.check()?;
            clock.skip();
            for event in events {
                if let Some(mut result) = fold.take(event)? {
                    clock.lap(Stage::Reduce);
                    self.fit_shared(&mut result, &mut fold.rows, &mut clock)?;
                    dead_columns.review(&mut result);
                    self.hand_over(&mut result, &mut fold.rows, run, consumer)?;
                    fold.drop_rows();
                    clock.lap(Stage::Write);
                }
            }
            clock.lap(Stage::Reduce);
        }
    }

    /// Fits the groups of a file that was read in parts. Any other comes fitted, without its rows.
    fn fit_shared(
        &self,
        result: &mut FileResult,
        rows: &mut Rows,
        clock: &mut Clock,
    ) -> Result<()> {
        if let Some(fitter) = self.plan.fitter.as_ref().filter(|_| result.is_ok())
            && let Some(mut series) = rows.series.take()
        {
            let mut fits = FitQueue::new(fitter, &self.cancel);
            fits.add(&mut series, result.groups.len(), &result.source.shown(), |_| Ok(()), clock)?;
            result.measured = fits.finish(clock)?;
        }
        Ok(())
    }

    fn tick(&self, run: &mut Run, elapsed: Duration) -> Result<()> {
        let progress = self.counters.progress(&run.report, elapsed);
        if let Some(observer) = &mut run.observer {
            observer.progress(&progress);
        }
        self.plan.fitter.as_ref().map_or(Ok(()), |fitter| fitter.review(&progress))?;
        self.offload.as_ref().map_or(Ok(()), |offload| offload.review(&progress))
    }

    fn hand_over(
        &self,
        result: &mut FileResult,
        rows: &mut Rows,
        run: &mut Run,
        consumer: &mut dyn Consumer,
    ) -> Result<()> {
        consumer.file(result, rows)?;
        let stopped_by = result.failure().filter(|_| self.plan.on_error == OnError::Stop);
        let stopped_by = stopped_by.map(|problem| problem.clone().in_file(&result.source.path));
        run.account(result);
        stopped_by.map_or(Ok(()), |problem| Err(Failure::Stopped(Box::new(problem))))
    }
}

pub(super) fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, T>> {
    let spawned = thread::Builder::new().spawn_scoped(scope, work);
    spawned.map_err(|cause| Failure::io("cannot start a thread", cause))
}

/// The failure that comes first in file order, which does not depend on timing. A worker that was
/// merely told to stop has none.
fn first_failure(workers: impl Iterator<Item = Result<(), WorkerFailure>>) -> Option<Failure> {
    let failures = workers.filter_map(Result::err);
    let own = failures.filter(|failed| !matches!(failed.failure, Failure::Interrupted));
    own.min_by_key(|failed| failed.assignment).map(|failed| failed.failure)
}
