//! The threads and channels that join the stages.
//!
//! ```text
//! walker -> examiners -> planner -> workers <-> device lanes
//!                           |          |
//!                           +-> the caller's thread: merge -> consumer
//! ```
//! The planner gives each task a channel of its own and queues the receiving ends in order. The
//! merge drains them one by one, so results arrive in file order and a bounded number wait.

mod cpu;
mod event;
mod merge;
mod offload;
mod outbox;
mod plan;
mod report;
#[cfg(test)]
mod tests;
mod work;
mod worker;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError};

use self::merge::Merge;
pub(crate) use self::merge::{FileResult, Outcome, Rows};
pub use self::offload::Engine;
use self::offload::Offload;
pub(crate) use self::offload::Parse;
pub(crate) use self::plan::{Inputs, Recall};
pub(crate) use self::report::Progress;
pub use self::report::Report;
use self::work::Work;
pub(crate) use self::work::{Goal, OnError, RowForm, Settings, Transform, WholeFile};
use crate::problem::{Failure, Problem, Result};
use crate::timeline::{Stage, Timeline};

/// How often the merge looks up from waiting, to show progress and notice a cancellation.
const TICK: Duration = Duration::from_millis(10);

/// Takes each file's result, in order.
pub(crate) trait Consumer {
    /// Gets failed and skipped files too, and may itself fail one.
    fn file(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()>;
}

impl<F: FnMut(&mut FileResult, &mut Rows) -> Result<()>> Consumer for F {
    fn file(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()> {
        self(result, rows)
    }
}

/// Hears of a job while it runs.
pub(crate) trait Observer {
    fn progress(&mut self, _: &Progress) {}
    /// The reading is over, and results may now go to the terminal.
    fn will_write(&mut self) {}
}

impl Observer for () {}

/// One job's account of itself, which outlives a pass that fails.
pub(crate) struct Run<'a> {
    pub report: Report,
    pub timeline: Arc<Timeline>,
    pub observer: &'a mut dyn Observer,
    /// Set from outside, by a signal for one.
    pub cancelled: Arc<AtomicBool>,
}

impl<'a> Run<'a> {
    pub fn new(
        timeline: Arc<Timeline>,
        observer: &'a mut dyn Observer,
        cancelled: Arc<AtomicBool>,
    ) -> Self {
        Self { report: Report::default(), timeline, observer, cancelled }
    }

    pub fn problem(&mut self, problem: Problem) {
        self.report.problems.push(problem.worded(crate::api::as_flag));
    }

    /// Counts a finished file and passes on what there is to say about it.
    pub fn account(&mut self, result: &mut FileResult) {
        self.report.count(result);
        for problem in std::mem::take(&mut result.problems) {
            self.problem(problem.in_file(&result.source.path));
        }
    }

    /// Reads the inputs once, and gives each file's result to `consumer`.
    pub fn pass(
        &mut self,
        settings: &Settings,
        goal: Goal,
        inputs: Inputs,
        consumer: &mut dyn Consumer,
    ) -> Result<()> {
        let work = Arc::new(Work::new(settings, goal, self)?);
        let (tasks, parcels, mut threads) = plan::start(&work, inputs);
        threads.extend((0..settings.threads).map(|number| {
            let (work, tasks) = (work.clone(), tasks.clone());
            thread::spawn(move || worker::run(work, &tasks, number))
        }));
        drop(tasks);
        let mut merged = self.merge(&work, parcels, consumer);
        if merged.is_ok() {
            // After a failure nothing is joined: a worker may be waiting on a pipe for ever.
            if !threads.into_iter().all(|thread| thread.join().is_ok()) {
                merged = Err(lost_thread());
            }
        }
        work.stopping.store(true, Ordering::Relaxed);
        self.report.add_pass(&work.tally);
        match &work.offload {
            Some(offload) => offload.close(merged, self),
            None => merged,
        }
    }

    fn merge(
        &mut self,
        work: &Arc<Work>,
        tasks: Receiver<Receiver<event::Parcel>>,
        consumer: &mut dyn Consumer,
    ) -> Result<()> {
        let mut merge = Merge::new(work);
        let mut watch = Watch { work, began: self.timeline.elapsed(), next_tick: Duration::ZERO };
        let mut clock = self.timeline.clock("merge");
        while let Some(parcels) = watch.receive(&tasks, self)? {
            loop {
                let parcel = watch.receive(&parcels, self)?.ok_or_else(lost_thread)?;
                clock.skip();
                for event in parcel.events {
                    let Some((mut result, mut rows)) = merge.take(event)? else { continue };
                    clock.lap(Stage::Reduce);
                    consumer.file(&mut result, &mut rows)?;
                    if work.settings.on_error == OnError::Stop
                        && let Some(problem) = result.failure()
                    {
                        let problem = problem.clone().in_file(&result.source.path);
                        let message = Box::new(problem.clone());
                        self.report.count(&result);
                        self.report.problems.push(problem.worded(crate::api::as_flag));
                        return Err(Failure::Stopped(message));
                    }
                    self.account(&mut result);
                    clock.lap(Stage::Write);
                }
                clock.lap(Stage::Reduce);
                if parcel.is_last {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Writes results, unless there are none: a job in which no file succeeded replaces nothing.
    pub fn deliver(&mut self, write: impl FnOnce() -> Result<()>) -> Result<()> {
        self.check_cancelled()?;
        self.observer.will_write();
        let mut clock = self.timeline.clock("merge, at the end");
        let written = if self.report.has_result() { write() } else { Ok(()) };
        clock.lap(Stage::Write);
        written
    }

    pub fn check_cancelled(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Failure::Interrupted) } else { Ok(()) }
    }
}

fn lost_thread() -> Failure {
    Failure::io("cannot finish the job", std::io::Error::other("one of its threads panicked"))
}

/// Does the merge's periodic duties whenever it waits.
struct Watch<'a> {
    work: &'a Work,
    began: Duration,
    next_tick: Duration,
}

impl Watch<'_> {
    fn receive<T>(&mut self, channel: &Receiver<T>, run: &mut Run) -> Result<Option<T>> {
        loop {
            run.check_cancelled()?;
            let elapsed = run.timeline.elapsed() - self.began;
            if elapsed >= self.next_tick {
                self.next_tick = elapsed + TICK;
                let progress = self.work.tally.progress(&run.report, elapsed);
                run.observer.progress(&progress);
                self.work
                    .offload
                    .as_ref()
                    .map_or(Ok(()), |offload: &Offload| offload.review(&progress))?;
            }
            match channel.recv_timeout(TICK) {
                Ok(message) => return Ok(Some(message)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }
}
