//! Lists the inputs in order, and looks each one up.
//!
//! Looking a file up is a system call, so the sources go in chunks to several examiner threads.
//! The planner gets a receiver for each chunk, in order.

use std::collections::HashSet;
use std::mem::take;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

use crossbeam_channel::{Receiver, SendTimeoutError, Sender, bounded};

use super::pass::{Pass, TICK, spawn};
use super::{FileResult, Outcome};
use crate::problem::{Result, Severity};
use crate::source::{Condition, ReadAhead, Selector, Source, SourceSink, changed, walk};
use crate::spec::TableChoice;
use crate::timeline::{Stage, Thread};

const MOST_FILES_A_CHUNK: usize = 256;
/// How far the walk may run ahead. Its lead is what tells how long the job will take.
pub(super) const CHUNKS_AHEAD: usize = 512;
const WORKERS_AN_EXAMINER: usize = 4;

/// Knows the results of some files already.
pub(crate) trait Recall: Sync + Send {
    fn recall(&self, source: &Arc<Source>) -> Option<FileResult>;
}

#[allow(clippy::large_enum_variant, reason = "there is one for each pass")]
pub(crate) enum Inputs {
    Walk {
        selector: Selector,
        recall: Option<Arc<dyn Recall>>,
        /// Whether to copy streams to temporary files, so that they can be read again.
        keep_streams: bool,
    },
    /// The sources of an earlier pass, which must not have changed.
    Again(Vec<Arc<Source>>),
}

impl Inputs {
    /// Replaces the tables of an earlier pass by their files, and gives the paths of those tables.
    pub(super) fn take_tables(&mut self) -> Option<HashSet<PathBuf>> {
        let Self::Again(sources) = self else { return None };
        sources.first()?.file.as_ref()?;
        let paths = sources.iter().map(|table| table.path.clone()).collect();
        *sources = sources.iter().filter_map(|table| table.file.clone()).collect();
        sources.dedup_by(|a, b| Arc::ptr_eq(a, b));
        Some(paths)
    }
}

pub(super) enum Listed {
    /// A file whose result is known without reading it.
    Done(Box<FileResult>),
    /// The same, for a file whose tables are each a file of their own.
    Tables(Vec<FileResult>),
    ToRead(Arc<Source>),
}

/// A chunk of inputs that is being examined.
pub(super) type PendingChunk = Receiver<Vec<Listed>>;

pub(super) fn run(pass: &Pass, inputs: Inputs, chunks: &Sender<PendingChunk>) -> Result<()> {
    match inputs {
        Inputs::Walk { selector, recall, keep_streams } => {
            Examiner { pass, selector, recall, keep_streams }.walk(chunks)
        }
        Inputs::Again(sources) => {
            list_again(pass, &sources, chunks);
            Ok(())
        }
    }
}

/// Gathers sources into chunks, and gives each chunk to `send`.
struct Chunker<S, F> {
    send: F,
    chunk: Vec<S>,
    sent: usize,
}

impl<S, F> Chunker<S, F> {
    fn new(send: F) -> Self {
        Self { send, chunk: Vec::new(), sent: 0 }
    }
}

impl<S, F: FnMut(Vec<S>) -> ControlFlow<()>> SourceSink<S> for Chunker<S, F> {
    fn add(&mut self, source: S) -> ControlFlow<()> {
        self.chunk.push(source);
        // The first chunks are small, so that work starts at once.
        if self.chunk.len() >= MOST_FILES_A_CHUNK.min(8 * (self.sent + 1)) {
            self.flush()?;
        }
        ControlFlow::Continue(())
    }

    fn flush(&mut self) -> ControlFlow<()> {
        if self.chunk.is_empty() {
            return ControlFlow::Continue(());
        }
        self.sent += 1;
        (self.send)(take(&mut self.chunk))
    }
}

fn read_ahead(pass: &Pass) -> ReadAhead {
    ReadAhead::new(pass.plan.budget.read_ahead(), &pass.cancel)
}

struct Examiner<'a> {
    pass: &'a Pass<'a>,
    selector: Selector,
    recall: Option<Arc<dyn Recall>>,
    keep_streams: bool,
}

/// Some sources, and where to send them once they have been examined.
type ChunkOrder = (Vec<Source>, Sender<Vec<Listed>>);

impl Examiner<'_> {
    fn walk(&self, chunks: &Sender<PendingChunk>) -> Result<()> {
        let Pass { plan, counters, timeline, cancel, .. } = self.pass;
        let examiners = plan.budget.threads.div_ceil(WORKERS_AN_EXAMINER);
        thread::scope(|scope| {
            let (orders, orders_out) = bounded::<ChunkOrder>(CHUNKS_AHEAD);
            for number in 0..examiners {
                let orders = orders_out.clone();
                spawn(scope, move || self.serve(&orders, number))?;
            }
            drop(orders_out);
            let mut clock = timeline.clock(Thread::Walk, "");
            let send = |chunk: Vec<Source>| {
                counters.files_found.add(chunk.len() as u64);
                clock.lap(Stage::Walk);
                // A lone examiner waits for its chunk to be taken, so that the files' directory
                // entries are still in the cache when they are opened. Several must not wait in turn.
                let (reply, examined) = bounded(usize::from(examiners > 1));
                let taken = chunks.send(examined).is_ok() && orders.send((chunk, reply)).is_ok();
                clock.skip();
                if taken && !cancel.is_set() {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            };
            let mut sink = Chunker::new(send);
            let other_shards = walk(&self.selector, cancel, Some(read_ahead(self.pass)), &mut sink);
            counters.other_shards.add(other_shards);
            let _ = sink.flush();
            Ok(())
        })
    }

    /// After a cancellation it still takes orders, and drops them, so that nobody waits for one.
    fn serve(&self, orders: &Receiver<ChunkOrder>, number: usize) {
        let cancel = &self.pass.cancel;
        let mut clock = self.pass.timeline.clock(Thread::Examiner, number);
        for (sources, reply) in orders.iter().filter(|_| !cancel.is_set()) {
            clock.skip();
            let mut chunk: Vec<_> = sources.into_iter().filter_map(|it| self.examine(it)).collect();
            count_examined(self.pass, &chunk);
            clock.lap(Stage::Walk);
            while let Err(SendTimeoutError::Timeout(unsent)) = reply.send_timeout(chunk, TICK)
                && !cancel.is_set()
            {
                chunk = unsent;
            }
        }
    }

    fn examine(&self, source: Source) -> Option<Listed> {
        let mut source = self.selector.examine(source)?;
        if self.keep_streams {
            source.keep_stream(&self.pass.cancel);
        }
        let source = Arc::new(source);
        let known = match &source.condition {
            Condition::Refused(problem) => {
                let outcome = match problem.severity {
                    Severity::Error => Outcome::Unreachable,
                    Severity::Warning => Outcome::Skipped,
                    Severity::Note => Outcome::Postponed,
                };
                Some(FileResult::new(source.clone(), outcome, vec![(**problem).clone()]))
            }
            _ => self.recall.as_ref().and_then(|recall| recall.recall(&source)),
        };
        let known = known.map(|result| Listed::Done(result.into()));
        let known = known.or_else(|| self.recall_tables(&source));
        if known.is_some() {
            source.pass_over();
        }
        Some(known.unwrap_or(Listed::ToRead(source)))
    }

    /// The results of all of a file's tables, if the job reads each and every one is known.
    fn recall_tables(&self, file: &Arc<Source>) -> Option<Listed> {
        let recall =
            self.recall.as_ref().filter(|_| self.pass.plan.table == Some(TableChoice::All))?;
        let known =
            |number, is_last| recall.recall(&Source::of_table(file, number, is_last).into());
        let mut results: Vec<_> = (1..).map_while(|number| known(number, false)).collect();
        results.push(known(results.len() + 1, true)?);
        Some(Listed::Tables(results))
    }
}

fn list_again(pass: &Pass, sources: &[Arc<Source>], chunks: &Sender<PendingChunk>) {
    pass.counters.files_found.add(sources.len() as u64);
    let listed = |source: &Arc<Source>| match source.has_changed() {
        true => {
            Listed::Done(FileResult::new(source.clone(), Outcome::Failed, vec![changed()]).into())
        }
        false => Listed::ToRead(source.clone()),
    };
    let mut sink = Chunker::new(|sources: Vec<Arc<Source>>| {
        let chunk: Vec<_> = sources.iter().map(listed).collect();
        count_examined(pass, &chunk);
        let (reply, examined) = bounded(1);
        match reply.send(chunk).is_ok() && chunks.send(examined).is_ok() {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        }
    });
    let mut ahead = read_ahead(pass);
    let _ = sources.iter().try_for_each(|source| ahead.add_listed(source.clone(), &mut sink));
    let _ = sink.flush();
}

fn count_examined(pass: &Pass, chunk: &[Listed]) {
    let size = |listed: &Listed| match listed {
        Listed::ToRead(source) => source.size(),
        Listed::Done(_) | Listed::Tables(_) => 0,
    };
    pass.counters.bytes_examined.add(chunk.iter().map(size).sum());
    pass.counters.files_examined.add(chunk.len() as u64);
}
