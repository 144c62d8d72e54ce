//! A run with a state: known files are recalled, the others are read and recorded.

use std::collections::HashSet;
use std::fs;
use std::iter::repeat_n;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::index::StateIndex;
use super::record::{Record, decode, encode, output_stamp_bytes};
use super::saver::Saver;
use super::signature::{MirrorFolder, Signature};
use super::store::{Access, StateFile};
use crate::engine::Outputs;
use crate::escape::path_text;
use crate::pipeline::{Consumer, FileResult, Inputs, Outcome, Plan, Rows, Run};
use crate::problem::{Failure, Message, Problem, ProblemKind, Result, message};
use crate::reduce::{Bins, Counts};
use crate::source::{Selector, Stamp, nanos_since_1970};
use crate::spool::Spool;

const SECOND: i64 = 1_000_000_000;
/// Kernels stamp files from a clock that ticks every 1 to 16 ms.
const FINE_TICK: i64 = SECOND / 40;
/// Some file systems keep whole seconds, and FAT only even ones.
const COARSE_TICK: i64 = 2 * SECOND + FINE_TICK;

/// A job with a state.
pub(crate) struct Resumable {
    pub state: PathBuf,
    pub signature: Signature,
    /// Where the job writes a file for each input, if it does.
    pub folder: Option<MirrorFolder>,
}

pub(crate) fn refuse_stream(path: &Path) -> Failure {
    Failure::Usage(message!(
        "{} is a stream, which a state cannot recognise next time; save it to a file first",
        if path == Path::new("-") { "standard input".into() } else { path_text(path) }
    ))
}

impl Resumable {
    /// As `Plan::read`. Whatever ends the job, the files done so far are saved.
    pub fn read(
        &self,
        plan: &Plan,
        run: &mut Run,
        outputs: Outputs,
        consumer: &mut dyn Consumer,
    ) -> Result<()> {
        let (store, index, takeover) = self.begin(plan, run)?;
        let mut selection = plan.selection.clone();
        selection.own.extend([self.state.clone(), store.journal()]);
        let selector = Selector::new(selection)?;
        let mut recorder = Recorder {
            consumer,
            outputs: outputs.clone(),
            began: earliest_now(&store.journal()),
            saver: Saver::start(store),
            is_kept: vec![false; index.ids.len()],
            unreachable: HashSet::new(),
            index: index.clone(),
            takeover,
        };
        let inputs = Inputs::Walk { selector, recall: Some(index), keep_streams: false };
        if let Err(failure) = plan.pass(run, outputs, inputs, &mut recorder) {
            // The first failure is the one to tell of, and is often the cause of a second.
            let _ = recorder.saver.close(|_| Ok(()));
            return Err(failure);
        }
        match plan.require_match(run) {
            Ok(()) => recorder.finish(),
            // The disk may only be unmounted, so nothing is forgotten and nothing can be merged.
            Err(failure) => recorder.saver.close(|store| store.reopen(true)).and(Err(failure)),
        }
    }

    /// Opens the state. Nothing is written until all of the file has been checked.
    fn begin(
        &self,
        plan: &Plan,
        run: &mut Run,
    ) -> Result<(StateFile, Arc<StateIndex>, Option<Takeover>)> {
        let job = self.signature.clone().on_this_machine(plan)?;
        let mut store = StateFile::open(&self.state, Access::Write)?;
        let mut index = StateIndex::new(self.folder.clone(), plan.path_pattern.clone());
        let changes = store.job().map(|old| old.work_differences(&job)).unwrap_or_default();
        if changes.is_empty() {
            index.load(&store)?;
        } else {
            store.check()?;
            let note = message!(
                "every file is read again, as this changed: {}",
                Message::join(changes, ", ")
            );
            run.add_problem(Problem::note(ProblemKind::State, note).in_file(&self.state));
            // A shard must reach its merge even if all of its files are bad.
            if plan.selection.shard.is_none() {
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
    store.check()?;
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
    outputs: Outputs,
    index: Arc<StateIndex>,
    saver: Saver,
    /// No file was read before this time.
    began: i64,
    /// For each row that the state began with, whether it still stands.
    is_kept: Vec<bool>,
    unreachable: HashSet<PathBuf>,
    takeover: Option<Takeover>,
}

impl Consumer for Recorder<'_> {
    fn file(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()> {
        if result.source.is_stream() {
            return Err(refuse_stream(&result.source.path));
        }
        if result.cached {
            self.restore(result)?;
            return self.consumer.file(result, rows);
        }
        self.gather_counts(result, rows)?;
        // It is encoded first, because the consumer adds problems that depend on the other files.
        let (outcome, mut encoded) = (result.outcome, encode(result));
        self.consumer.file(result, rows)?;
        if result.outcome != outcome {
            encoded = encode(result);
        }
        // An archive that is postponed has members that the next run may still know.
        if matches!(result.outcome, Outcome::Unreachable | Outcome::Postponed) {
            self.unreachable.insert(result.source.path.clone());
        }
        let output = result.output.as_ref().map_or(Vec::new(), output_stamp_bytes);
        self.save(self.record(result, Some(output), encoded))
    }

    fn end_of_files(&mut self) -> Result<()> {
        self.consumer.end_of_files()
    }
}

impl Recorder<'_> {
    /// Moves the counts that were spooled into the result, since a record must hold all of them.
    fn gather_counts(&self, result: &mut FileResult, rows: &mut Rows) -> Result<()> {
        let has_spooled = result.is_ok() && rows.counts.len() > 0;
        let Some(bins_of) = self.outputs.bins.as_ref().filter(|_| has_spooled) else {
            return Ok(());
        };
        let bins =
            result.groups.len() * bins_of(&result.columns).iter().map(Bins::count).sum::<usize>();
        std::mem::replace(&mut rows.counts, Spool::new(0)).drain(|pairs| {
            let hits = pairs.iter().flat_map(|&[bin, count]| repeat_n(bin, count as usize));
            result.counts.merge(Counts::Hits(hits.collect()));
            result.counts.compact(bins);
            Ok(())
        })
    }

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

    /// A file's row. It has no stamps if the next run must look at the file again. An output that
    /// never takes its name does not match its stamp, so its row can be saved at once.
    fn record(
        &self,
        result: &FileResult,
        output_stamp: Option<Vec<u8>>,
        encoded: Vec<u8>,
    ) -> Record {
        let is_final = matches!(result.outcome, Outcome::Ok | Outcome::Skipped);
        let is_trusted =
            |stamp: &&Stamp| stamp.tells_of_content() && is_safely_older(stamp, self.began);
        let trusted = result.source.stamp().filter(is_trusted);
        let input_stamp = trusted.and_then(|_| self.index.input_stamp(&result.source));
        let stamps = match (input_stamp, output_stamp) {
            (Some(input), Some(output)) if is_final => [&input[..], &output].concat(),
            _ => Vec::new(),
        };
        Record::new(&result.source, result.outcome, stamps, encoded)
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
        let output = self.index.output_stamp(&result.source, result.is_ok());
        self.saver.push(self.record(result, output, encoded.to_owned()))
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
