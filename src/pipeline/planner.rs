//! Makes assignments of the inputs, in order, while the walk is still going. Small files are
//! packed together, and a large file is cut into parts if its store and its codec allow.

use std::mem::take;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crossbeam_channel::{Receiver, Sender};

use super::FileResult;
use super::event::Events;
use super::lister::{Listed, PendingChunk};
use super::offload::{MOST_CPU_BYTES, Offload};
use super::opener::FileHead;
use super::pass::Pass;
use super::relay::Relay;
use super::reorder::{Places, Producer};
use crate::engine::RowTail;
use crate::problem::{Failure, Result};
use crate::source::{SPAN, Source};

const MOST_FILES: usize = 256;
/// A device wants more, to spread the cost of a launch.
const MOST_FILES_FOR_A_DEVICE: usize = 4096;
/// The files of one size that must still be to come, for each worker, if none is to be left idle.
const FILES_A_WORKER: u64 = 2;

/// What one worker is to read next, and its place in the reorder queue.
pub(super) struct Assignment<'a> {
    pub items: Vec<Item>,
    pub producer: Producer<'a, Events>,
}

pub(super) enum Item {
    Done(Box<FileResult>),
    File(Arc<Source>),
    Part(Part),
}

/// The lines that start in some spans of a large file.
pub(super) struct Part {
    pub file: Arc<SharedFile>,
    pub bytes: Range<u64>,
    /// How many rows come before it, in a job that numbers them.
    pub row_counts: Option<Relay<u64>>,
    /// The kept rows before it, in a job that cuts them into segments.
    pub tails: Option<Relay<RowTail>>,
}

pub(super) struct SharedFile {
    pub source: Arc<Source>,
    /// Whichever worker comes first finds it. It is `None` if the file has no table, or has rows
    /// that depend on earlier lines.
    pub head: OnceLock<Option<FileHead>>,
}

pub(super) fn run<'a>(
    pass: &'a Pass,
    chunks: &Receiver<PendingChunk>,
    assignments: Sender<Assignment<'a>>,
) {
    let places = pass.queue.places();
    let mut planner =
        Planner { pass, assignments, places, items: Vec::new(), bytes: 0, sent: 0, planned: 0 };
    // It fails only because another thread has, and that one says why.
    if planner.plan(chunks).is_ok() {
        planner.places.finish();
    }
}

struct Planner<'a> {
    pass: &'a Pass<'a>,
    assignments: Sender<Assignment<'a>>,
    places: Places<'a, Events>,
    /// The next assignment, and the size of its files.
    items: Vec<Item>,
    bytes: u64,
    sent: usize,
    /// The size of all files so far.
    planned: u64,
}

impl Planner<'_> {
    fn plan(&mut self, chunks: &Receiver<PendingChunk>) -> Result<()> {
        for chunk in chunks {
            let uses_device = self.pass.offload.as_ref().is_some_and(Offload::is_in_use);
            let most_files = if uses_device { MOST_FILES_FOR_A_DEVICE } else { MOST_FILES };
            for listed in chunk.recv().or(Err(Failure::Interrupted))? {
                match listed {
                    Listed::Done(result) => self.items.push(Item::Done(result)),
                    Listed::Tables(results) => {
                        self.items.extend(results.into_iter().map(|it| Item::Done(it.into())))
                    }
                    Listed::ToRead(source) => self.add_file(source)?,
                }
                if self.items.len() >= most_files {
                    self.send()?;
                }
            }
            // Idle workers should not wait for a slow walk to fill an assignment, and the walk may
            // itself be waiting for the members that it has delivered to be read.
            let is_delivered = |item: &Item| matches!(item, Item::File(it) if it.is_delivered());
            let is_idle = chunks.is_empty() && self.assignments.is_empty();
            if is_idle || self.items.iter().any(is_delivered) {
                self.send()?;
            }
        }
        self.send()
    }

    /// Assignments start small and grow, so that a small job still spreads over the workers.
    fn most_bytes(&self) -> u64 {
        let Pass { plan, offload, .. } = self.pass;
        let rounds = self.sent / plan.budget.threads;
        let most = offload.as_ref().map_or(MOST_CPU_BYTES, Offload::most_assignment_bytes);
        plan.batch_bytes.min(most).min((2 * SPAN) << rounds.min(12)) as u64
    }

    fn add_file(&mut self, source: Arc<Source>) -> Result<()> {
        // A stream may be of any length, so it gets an assignment to itself.
        let size = if source.is_stream() { self.most_bytes() } else { source.size() };
        if self.bytes + size > self.most_bytes() {
            self.send()?;
        }
        let splits = source.size() > self.most_bytes().max(SPAN as u64) && self.can_split(&source);
        self.planned += source.size();
        if splits {
            return self.split(source);
        }
        self.bytes += size;
        self.items.push(Item::File(source));
        if self.bytes >= self.most_bytes() { self.send() } else { Ok(()) }
    }

    fn can_split(&self, source: &Source) -> bool {
        let Pass { plan, computation, cancel, counters, .. } = self.pass;
        // A part is held until it hears from the one before, which is dearer than reading a whole
        // file, where there are enough to keep the workers busy.
        let waits = computation.segments.is_some() || computation.program().uses_row();
        let enough = source.size().saturating_mul(FILES_A_WORKER * plan.budget.threads as u64);
        let is_among_many = counters.bytes_examined.get().saturating_sub(self.planned) >= enough;
        // The parts of a file are fitted by the merge, which is worth it only for a large one.
        (!computation.outputs.fits || source.size() > plan.budget.worker() as u64)
            && !(waits && is_among_many)
            && plan.table.is_none()
            && computation.can_share_files()
            && source.can_split(&plan.decoding, cancel)
    }

    fn split(&mut self, source: Arc<Source>) -> Result<()> {
        let (size, span) = (source.size(), SPAN as u64);
        let file = Arc::new(SharedFile { source, head: OnceLock::new() });
        let computation = &self.pass.computation;
        let mut row_counts = Relay::chain().take_while(|_| computation.program().uses_row());
        let mut tails = Relay::chain().take_while(|_| computation.segments.is_some());
        let mut start = 0;
        while start < size {
            let end = size.min(start + (self.most_bytes() / span).max(1) * span);
            let (row_counts, tails) = (row_counts.next(), tails.next());
            let part = Part { file: file.clone(), bytes: start..end, row_counts, tails };
            self.items.push(Item::Part(part));
            self.send()?;
            start = end;
        }
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        if !self.items.is_empty() {
            let assignment =
                Assignment { items: take(&mut self.items), producer: self.places.add()? };
            self.assignments.send(assignment).or(Err(Failure::Interrupted))?;
            self.bytes = 0;
            self.sent += 1;
        }
        Ok(())
    }
}
