//! Turns the inputs into tasks, in order, while the walk is still going.

use std::io::{self, Seek};
use std::ops::{ControlFlow, Range};
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};

use crossbeam_channel::{Receiver, SendTimeoutError, Sender, bounded};

use super::TICK;
use super::event::Parcel;
use super::merge::{FileResult, Outcome};
use super::offload::{MOST_CPU_BYTES, Offload};
use super::work::Work;
use crate::problem::Severity;
use crate::source::{Opened, Origin, SPAN, Selector, Source, changed, unreadable, walk};
use crate::text::Head;
use crate::timeline::Stage;

/// Sources travel in chunks, and a task has at most this many files.
const MOST_FILES: usize = 256;
const MOST_FILES_FOR_A_DEVICE: usize = 4096;
/// How far the walk may run ahead. Its lead is what tells how long the job will take.
const CHUNKS_AHEAD: usize = 512;
/// How many tasks may be unmerged, for each worker. It bounds the results held in memory.
const TASKS_AHEAD: usize = 4;

/// Knows the results of some files already.
pub(crate) trait Recall: Send + Sync {
    fn recall(&self, source: &Arc<Source>) -> Option<FileResult>;
}

#[allow(clippy::large_enum_variant, reason = "there is one for each pass")]
pub(crate) enum Inputs {
    Walk {
        selector: Selector,
        recall: Option<Arc<dyn Recall>>,
        /// Copy pipes to temporary files, so that they can be read again.
        keep_pipes: bool,
    },
    /// Sources of an earlier pass, which must not have changed.
    Again(Vec<Arc<Source>>),
}

pub(super) enum Item {
    Settled(Box<FileResult>),
    File(Arc<Source>),
    Part(Part),
}

/// The lines that start in some spans of a large file.
pub(super) struct Part {
    pub file: Arc<SharedFile>,
    pub bytes: Range<u64>,
    /// The rows before this part, and where to say how many are before the next.
    pub rows_before: Option<Receiver<u64>>,
    pub rows_after: Option<Sender<u64>>,
}

pub(super) struct SharedFile {
    pub source: Arc<Source>,
    /// Found by whichever worker comes first. `None` if the file cannot be read in parts.
    pub head: OnceLock<Option<Head>>,
}

pub(super) struct Task {
    pub items: Vec<Item>,
    pub parcels: Sender<Parcel>,
}

/// Returns the tasks, their parcels in the same order, and the threads that make them.
pub(super) fn start(
    work: &Arc<Work>,
    inputs: Inputs,
) -> (Receiver<Task>, Receiver<Receiver<Parcel>>, Vec<JoinHandle<()>>) {
    let ahead = TASKS_AHEAD * work.settings.threads;
    let ((tasks, tasks_out), (parcels, parcels_out)) = (bounded(ahead), bounded(ahead));
    let (chunks, chunks_out) = bounded(CHUNKS_AHEAD);
    let planner =
        Planner { work: work.clone(), tasks, parcels, items: Vec::new(), bytes: 0, sent: 0 };
    let work = work.clone();
    let threads = vec![
        thread::spawn(move || list(&work, inputs, &chunks)),
        thread::spawn(move || planner.run(&chunks_out)),
    ];
    (tasks_out, parcels_out, threads)
}

type Chunk = Receiver<Vec<Item>>;

/// Walks, and has each chunk examined on one of several threads: that is a system call a file.
fn list(work: &Work, inputs: Inputs, chunks: &Sender<Chunk>) {
    let (selector, recall, keep_pipes) = match inputs {
        Inputs::Walk { selector, recall, keep_pipes } => (selector, recall, keep_pipes),
        Inputs::Again(sources) => return list_again(work, &sources, chunks),
    };
    let (orders, orders_out) = bounded::<(Vec<Source>, Sender<Vec<Item>>)>(CHUNKS_AHEAD);
    let examine = |number: usize| {
        let mut clock = work.timeline.clock(format!("examine {number}"));
        for (sources, reply) in
            orders_out.iter().take_while(|_| !work.stopping.load(Ordering::Relaxed))
        {
            clock.skip();
            let items = sources.into_iter().filter_map(|mut source| {
                selector.examine(&mut source).then_some(())?;
                if keep_pipes {
                    keep_pipe(&mut source);
                }
                Some(item(Arc::new(source), recall.as_deref()))
            });
            let mut items = count(work, items.collect());
            clock.lap(Stage::Walk);
            while let Err(SendTimeoutError::Timeout(unsent)) = reply.send_timeout(items, TICK)
                && !work.stopping.load(Ordering::Relaxed)
            {
                items = unsent;
            }
        }
    };
    let examiners = work.settings.threads.div_ceil(4);
    thread::scope(|scope| {
        let mut clock = work.timeline.clock("walk");
        let (mut chunk, mut sent) = (Vec::new(), 0);
        let mut send = |chunk: Vec<Source>, sent: usize| {
            if sent < examiners {
                scope.spawn(move || examine(sent));
            }
            work.tally.files_found.add(chunk.len() as u64);
            clock.lap(Stage::Walk);
            // A lone examiner waits for its chunk to be taken, so that the files' directory entries
            // are still in the processor's cache when they are opened. Several must not wait in turn.
            let (reply, examined) = bounded(usize::from(examiners > 1));
            let taken = chunks.send(examined).is_ok() && orders.send((chunk, reply)).is_ok();
            clock.skip();
            if taken { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let other_shards = walk(&selector, &mut |source| {
            chunk.push(source);
            // The first chunks are small, so that work starts at once.
            if chunk.len() < MOST_FILES.min(8 * (sent + 1)) {
                return ControlFlow::Continue(());
            }
            sent += 1;
            send(std::mem::take(&mut chunk), sent - 1)
        });
        work.tally.other_shards.add(other_shards);
        let _ = send(chunk, sent);
        drop(orders);
    });
}

fn list_again(work: &Work, sources: &[Arc<Source>], chunks: &Sender<Chunk>) {
    work.tally.files_found.add(sources.len() as u64);
    for chunk in sources.chunks(MOST_FILES) {
        let items = chunk.iter().map(|source| match source.has_changed() {
            false => Item::File(source.clone()),
            true => Item::Settled(
                FileResult::new(source.clone(), Outcome::Failed, vec![unreadable(&changed())])
                    .into(),
            ),
        });
        let (reply, examined) = bounded(1);
        if reply.send(count(work, items.collect())).is_err() || chunks.send(examined).is_err() {
            return;
        }
    }
}

fn count(work: &Work, items: Vec<Item>) -> Vec<Item> {
    let size = |item: &Item| if let Item::File(source) = item { source.size() } else { 0 };
    work.tally.bytes_examined.add(items.iter().map(size).sum());
    work.tally.files_examined.add(items.len() as u64);
    items
}

fn item(source: Arc<Source>, recall: Option<&dyn Recall>) -> Item {
    let settled = match &source.origin {
        Origin::Refused(problem) => {
            let outcome = match problem.severity {
                Severity::Error => Outcome::Unreachable,
                Severity::Warning => Outcome::Skipped,
                Severity::Note => Outcome::Postponed,
            };
            Some(FileResult::new(source.clone(), outcome, vec![(**problem).clone()]))
        }
        _ => recall.and_then(|recall| recall.recall(&source)),
    };
    settled.map_or(Item::File(source), |result| Item::Settled(result.into()))
}

fn keep_pipe(source: &mut Source) {
    if matches!(source.origin, Origin::Pipe | Origin::StandardInput) {
        let copy = || {
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut Opened::new(source, false)?.reader(0)?, &mut copy)?;
            copy.rewind().map(|()| copy)
        };
        source.origin =
            copy().map_or_else(|cause| Origin::Refused(unreadable(&cause).into()), Origin::Spooled);
    }
}

struct Planner {
    work: Arc<Work>,
    tasks: Sender<Task>,
    parcels: Sender<Receiver<Parcel>>,
    items: Vec<Item>,
    bytes: u64,
    sent: usize,
}

impl Planner {
    fn run(mut self, chunks: &Receiver<Chunk>) {
        // `None` means that the merge has stopped listening.
        let mut plan = || {
            for chunk in chunks {
                let most_files = if self.work.offload.as_ref().is_some_and(Offload::is_in_use) {
                    MOST_FILES_FOR_A_DEVICE
                } else {
                    MOST_FILES
                };
                for item in chunk.recv().ok()? {
                    self.add(item)?;
                    if self.items.len() >= most_files {
                        self.send()?;
                    }
                }
                // Idle workers should not wait for a slow walk to fill a task.
                if chunks.is_empty() && self.tasks.is_empty() {
                    self.send()?;
                }
            }
            self.send()
        };
        plan();
    }

    /// Tasks start small and grow, so that a small job still spreads over the workers.
    fn task_bytes(&self) -> u64 {
        let rounds = self.sent / self.work.settings.threads;
        let most = self.work.offload.as_ref().map_or(MOST_CPU_BYTES, Offload::most_task_bytes);
        self.work.settings.batch_bytes.min(most).min((2 * SPAN) << rounds.min(12)) as u64
    }

    fn add(&mut self, item: Item) -> Option<()> {
        if let Item::File(source) = &item {
            // A stream may be of any length, so it gets a task to itself.
            let is_stream = source.stamp().is_none();
            let size = if is_stream { self.task_bytes() } else { source.size() };
            if self.bytes + size > self.task_bytes() {
                self.send()?;
            }
            if size > self.task_bytes().max(SPAN as u64) && !self.work.by_whole_files {
                return self.split(source.clone());
            }
            self.bytes += size;
        }
        self.items.push(item);
        Some(())
    }

    fn split(&mut self, source: Arc<Source>) -> Option<()> {
        let size = source.size();
        let file = Arc::new(SharedFile { source, head: OnceLock::new() });
        let (mut start, mut rows_before) = (0, None);
        while start < size {
            let end =
                size.min(start + self.task_bytes().max(SPAN as u64) / SPAN as u64 * SPAN as u64);
            let (rows_after, next) = self.work.program.uses_row().then(|| bounded(1)).unzip();
            self.items.push(Item::Part(Part {
                file: file.clone(),
                bytes: start..end,
                rows_before,
                rows_after,
            }));
            self.send()?;
            (start, rows_before) = (end, next);
        }
        Some(())
    }

    fn send(&mut self) -> Option<()> {
        if !self.items.is_empty() {
            let (parcels, receiver) = bounded(1);
            self.parcels.send(receiver).ok()?;
            self.tasks.send(Task { items: std::mem::take(&mut self.items), parcels }).ok()?;
            (self.bytes, self.sent) = (0, self.sent + 1);
        }
        Some(())
    }
}
