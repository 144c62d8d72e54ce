//! A run with a state: known files are recalled, the others are read and recorded.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::index::Index;
use super::record::{Record, decode, encode, stamp_bytes};
use super::saver::Saver;
use super::signature::{Mergeable, Signature, refuse_includes};
use super::store::{Access, StateFile};
use crate::escape::path_text;
use crate::pipeline::{Consumer, FileResult, Goal, Inputs, Outcome, Rows, Run};
use crate::problem::{Failure, Problem, ProblemKind, Result, message};
use crate::source::{Origin, Selector, Source, Stamp, nanos_since_1970};
use crate::task::Plan;

const SECOND: i64 = 1_000_000_000;
/// Kernels stamp files from a clock that ticks every 1 to 16 ms.
const FINE_TICK: i64 = SECOND / 40;
/// Some file systems keep whole seconds, and FAT only even ones.
const COARSE_TICK: i64 = 2 * SECOND + FINE_TICK;

/// Reads a plan's files, with or without a state.
pub(crate) enum Reader<'a> {
    Fresh(&'a Plan),
    Resuming(Resumable<'a>, &'a Path),
}

impl Reader<'_> {
    pub fn read(self, run: &mut Run, goal: Goal, consumer: &mut dyn Consumer) -> Result<()> {
        match self {
            Self::Fresh(plan) => plan.read(run, goal, consumer),
            Self::Resuming(job, state) => job.read(state, run, goal, consumer),
        }
    }
}

/// A job that can have a state.
pub(crate) struct Resumable<'a> {
    plan: &'a Plan,
    task: Mergeable,
}

pub(crate) fn refuse_stream(path: &Path) -> Failure {
    Failure::Usage(message!(
        "{} is a stream, which a state cannot recognise next time; save it to a file first",
        if path == Path::new("-") { "standard input".into() } else { path_text(path) }
    ))
}

impl<'a> Resumable<'a> {
    /// Checks the job first, so that a slip in it costs no stored result.
    pub fn new(plan: &'a Plan, task: Mergeable) -> Result<Self> {
        if let Some(input) = plan.selection.paths.iter().find(|path| *path == Path::new("-")) {
            return Err(refuse_stream(input));
        }
        refuse_includes(&plan.settings)?;
        plan.settings.program(false)?;
        Selector::new(plan.selection.clone())?;
        Ok(Self { plan, task })
    }

    /// Whatever ends the job, the files done so far are saved.
    fn read(
        self,
        state: &Path,
        run: &mut Run,
        goal: Goal,
        consumer: &mut dyn Consumer,
    ) -> Result<()> {
        let (store, index, takeover) = self.begin(state, run)?;
        let mut selection = self.plan.selection.clone();
        selection.own.extend([state.to_owned(), store.journal()]);
        let selector = Selector::new(selection)?;
        let mut recorder = Recorder {
            consumer,
            began: earliest_now(&store.journal()),
            saver: Saver::start(store),
            is_kept: vec![false; index.ids.len()],
            unreachable: HashSet::new(),
            index: index.clone(),
            takeover,
        };
        let inputs = Inputs::Walk { selector, recall: Some(index), keep_pipes: false };
        if let Err(error) = run.pass(&self.plan.settings, goal, inputs, &mut recorder) {
            // The first failure is the one to tell of, and is often the cause of a second.
            let _ = recorder.saver.close(|_| Ok(()));
            return Err(error);
        }
        match self.plan.require_match(run) {
            Ok(()) => recorder.finish(),
            // The disk may only be unmounted, so nothing is forgotten and nothing can be merged.
            Err(error) => recorder.saver.close(|store| store.reopen(true)).and(Err(error)),
        }
    }

    /// Nothing is written until all of the file has been checked.
    fn begin(
        &self,
        state: &Path,
        run: &mut Run,
    ) -> Result<(StateFile, Arc<Index>, Option<Takeover>)> {
        let job = Signature::new(self.plan, &self.task).on_this_machine(&self.plan.settings)?;
        let mut store = StateFile::open(state, Access::Write)?;
        let mut index = Index::new(self.task.clone());
        let changes = store.job.as_ref().map(|old| old.work_differences(&job)).unwrap_or_default();
        if changes.is_empty() {
            index.load(&store)?;
        } else {
            store.scan(|_| Ok(()))?;
            let note = format!("every file is read again, as this changed: {}", changes.join(", "));
            run.problem(Problem::note(ProblemKind::State, note).in_file(state));
            // A shard must reach its merge even if all of its files are bad.
            if self.plan.selection.shard.is_none() {
                store.reopen(false)?;
                return Ok((store, index.into(), Some(Takeover { job, waiting: Vec::new() })));
            }
            store.forget_all()?;
        }
        store.begin(job)?;
        Ok((store, index.into(), None))
    }
}

/// A changed job takes the state over only once a file succeeds, as the change may be a slip.
struct Takeover {
    job: Signature,
    waiting: Vec<Record>,
}

/// Keeps a state out of any merge until a run has finished again.
pub(crate) fn mark_unfinished(state: &Path) -> Result<()> {
    if !state.exists() {
        return Ok(());
    }
    let mut store = StateFile::open(state, Access::Write)?;
    store.scan(|_| Ok(()))?;
    store.reopen(false)?;
    store.commit()
}

/// A file server's clock may be behind this machine's. A file just written there shows it.
fn earliest_now(just_written: &Path) -> i64 {
    let now = SystemTime::now();
    let there = fs::metadata(just_written).and_then(|metadata| metadata.modified());
    nanos_since_1970(there.map_or(now, |there| there.min(now)))
}

/// Whether any write after `moment` is sure to have changed the stamp.
fn is_safely_older(stamp: &Stamp, moment: i64) -> bool {
    let latest = stamp.modified.max(stamp.changed);
    let tick = if latest % SECOND == 0 { COARSE_TICK } else { FINE_TICK };
    latest.saturating_add(tick) < moment
}

/// Stands between the pipeline and the command's own consumer.
struct Recorder<'a> {
    consumer: &'a mut dyn Consumer,
    index: Arc<Index>,
    saver: Saver,
    /// No file was read before this.
    began: i64,
    /// For each row that the state began with, whether it still stands.
    is_kept: Vec<bool>,
    unreachable: HashSet<PathBuf>,
    takeover: Option<Takeover>,
}

impl Consumer for Recorder<'_> {
    fn file(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()> {
        if matches!(result.source.origin, Origin::Pipe) {
            return Err(refuse_stream(&result.source.path));
        }
        if result.cached {
            self.restore(result)?;
            return self.consumer.file(result, rows);
        }
        // Encoded first, because the consumer adds problems that depend on the other files.
        let (outcome, mut encoded) = (result.outcome, encode(result));
        self.consumer.file(result, rows)?;
        if result.outcome != outcome {
            encoded = encode(result);
        }
        if result.outcome == Outcome::Unreachable {
            self.unreachable.insert(result.source.path.clone());
        }
        let stamps = self.stamps(&result.source, result.outcome).unwrap_or_default();
        self.save(Record::new(&result.source, result.outcome, stamps, encoded))
    }
}

impl Recorder<'_> {
    fn save(&mut self, record: Record) -> Result<()> {
        if let Some(Takeover { job, waiting }) =
            self.takeover.take_if(|_| record.outcome == Outcome::Ok)
        {
            let mut store = self.saver.store();
            store.forget_all()?;
            store.begin(job)?;
            store.insert(&waiting)?;
        }
        let Some(takeover) = &mut self.takeover else { return self.saver.push(record) };
        takeover.waiting.push(record);
        Ok(())
    }

    /// `None` for a file that the next run must look at again.
    fn stamps(&self, source: &Source, outcome: Outcome) -> Option<Vec<u8>> {
        let is_final = matches!(outcome, Outcome::Ok | Outcome::Skipped);
        let input =
            source.stamp().filter(|stamp| is_final && is_safely_older(stamp, self.began))?;
        let output = self.index.output_stamp(source, outcome == Outcome::Ok)?;
        Some([&stamp_bytes(input), output.as_slice()].concat())
    }

    /// Fills in a recalled result. If the file has moved among the inputs, it gets a new row.
    fn restore(&mut self, result: &mut FileResult) -> Result<()> {
        let entry = self.index.find(&result.source).expect("only the index recalls files");
        let fetched;
        let id = self.index.ids[entry.number];
        let encoded = match self.index.held(entry) {
            Some(held) => held,
            None => {
                fetched = self.saver.store().record(id)?;
                &fetched.result
            }
        };
        decode(encoded, result)
            .ok_or_else(|| self.saver.store().damaged(format_args!("row {id} is malformed")))?;
        result.cached = result.is_ok();
        if self.index.is_in_place(entry, &result.source) && !self.is_kept[entry.number] {
            self.is_kept[entry.number] = true;
            return Ok(());
        }
        let stamps = self.stamps(&result.source, result.outcome).unwrap_or_default();
        self.saver.push(Record::new(&result.source, result.outcome, stamps, encoded.to_owned()))
    }

    /// Forgets the files that the walk did not meet, unless it could not look for them.
    fn finish(self) -> Result<()> {
        let Self { index, saver, is_kept, unreachable, takeover, .. } = self;
        if takeover.is_some() {
            return saver.close(|_| Ok(()));
        }
        let is_out_of_reach = |record: Record| {
            let path = record.path();
            !record.stamps.is_empty() && path.ancestors().any(|above| unreachable.contains(above))
        };
        saver.close(|store| {
            for (&id, _) in index.ids.iter().zip(is_kept).filter(|(_, is_kept)| !is_kept) {
                if !unreachable.is_empty() && is_out_of_reach(store.record(id)?) {
                    store.set_aside(id)?;
                } else {
                    store.forget(id)?;
                }
            }
            store.finish()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_is_trusted_once_its_clock_must_have_ticked() {
        let trusted = |modified, changed, moment| {
            is_safely_older(&Stamp { size: 1, modified, changed, inode: 1 }, moment)
        };
        let (whole, millisecond) = (1000 * SECOND, SECOND / 1000);
        let fine = whole + 123_456_789;
        assert!(!trusted(0, fine, fine + 10 * millisecond));
        assert!(trusted(0, fine, fine + 50 * millisecond));
        assert!(!trusted(whole, whole, whole + 1999 * millisecond));
        assert!(trusted(whole, whole, whole + 3 * SECOND));
        assert!(!trusted(i64::MAX, fine, fine + 60 * SECOND));
    }
}
