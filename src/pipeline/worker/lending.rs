//! Spreads the blocks of a text that only one worker can read over the workers that have no work.
//!
//! The reader cuts the blocks as it always does, and lends runs of them with the buffer that they
//! lie in. A helper treats a run as an assignment, but sends its events to the reader's own reorder
//! queue. The reader passes them on in order, as if it had computed the blocks itself.

use std::collections::VecDeque;
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use super::{Crew, Reading, Worker};
use crate::engine::FileContext;
use crate::helpers::{Offer, TaskBoard};
use crate::pipeline::event::{Event, Events};
use crate::pipeline::pass::TICK;
use crate::pipeline::reorder::{Places, Popped, Producer, ReorderQueue};
use crate::problem::{Failure, Result};
use crate::source::{KeptBlocks, SPAN, Text};

/// The text in a run of blocks.
const RUN_TEXT_BYTES: u64 = 4 * SPAN as u64;
/// The start of a text is never lent. The first runs need new buffers, which cost about as much as
/// parsing them, so only a text that has proved long repays it.
const UNLENT_BYTES: u64 = 4 * RUN_TEXT_BYTES;
/// How many buffers a reader keeps from the runs that have come back.
const SPARE_BUFFERS: usize = 4;

/// Blocks of one file that follow each other.
pub(super) struct BlockRun {
    pub file: FileContext,
    pub blocks: KeptBlocks,
}

/// Blocks for a helper to compute. It must follow their events with an [`Event::End`].
pub(super) struct BlockTask<'a> {
    pub run: Arc<BlockRun>,
    pub producer: Producer<'a, Events>,
    /// The number of the reader's assignment.
    pub assignment: u64,
}

/// The runs that one worker has lent, in order.
pub(super) struct Lender<'a> {
    board: Arc<TaskBoard<BlockTask<'a>>>,
    queue: &'a ReorderQueue<Events>,
    places: Places<'a, Events>,
    lent: VecDeque<(Offer<BlockTask<'a>>, Arc<BlockRun>)>,
    buffers: Vec<Vec<u8>>,
}

impl<'a> Lender<'a> {
    pub fn new(crew: &Crew<'a>, queue: &'a ReorderQueue<Events>) -> Self {
        let (lent, buffers) = Default::default();
        Self { board: crew.blocks.clone(), queue, places: queue.places(), lent, buffers }
    }

    fn is_empty(&self) -> bool {
        self.lent.is_empty()
    }

    fn wants_more(&self) -> bool {
        self.board.wants_more(self.lent.len())
    }

    /// Lends the blocks that `text` has kept, if there are any.
    fn lend(&mut self, text: &mut Text, file: &FileContext, assignment: u64) -> Result<()> {
        if let Some(blocks) = text.take_kept(|| self.buffers.pop().unwrap_or_default()) {
            let bytes = blocks.bytes();
            let run = Arc::new(BlockRun { file: file.clone(), blocks });
            let task = BlockTask { run: run.clone(), producer: self.places.add()?, assignment };
            self.lent.push_back((self.board.offer(task, bytes), run));
        }
        Ok(())
    }

    /// The next events in order, if they come within `patience`.
    fn collect(&mut self, patience: Duration) -> Result<Option<Events>> {
        match self.queue.pop(patience) {
            Popped::Item(mut events) => {
                if events.pop_if(|event| matches!(event, Event::End)).is_some()
                    && let Some((_, run)) = self.lent.pop_front()
                {
                    self.recycle(run);
                }
                Ok(Some(events))
            }
            Popped::NotYet => Ok(None),
            // The helper has failed, and says why.
            Popped::Abandoned | Popped::End => Err(Failure::Interrupted),
        }
    }

    /// The oldest run, if no helper has begun it.
    fn take_back(&mut self) -> Option<Arc<BlockRun>> {
        self.lent.front()?.0.take_back()?.producer.finish();
        self.lent.pop_front().map(|(_, run)| run)
    }

    /// Keeps the buffer of a run that has been computed, since a new one must first be zeroed.
    fn recycle(&mut self, run: Arc<BlockRun>) {
        let run = Arc::into_inner(run).filter(|_| self.buffers.len() < SPARE_BUFFERS);
        self.buffers.extend(run.map(|run| run.blocks.into_buffer()));
    }
}

impl Drop for Lender<'_> {
    /// A helper may be waiting for room in the queue, which nobody will empty now.
    fn drop(&mut self) {
        self.queue.stop();
    }
}

impl<'a> Worker<'a> {
    /// Whether each block can be computed without those before it.
    pub(super) fn has_lone_blocks(&self, reading: &Reading) -> bool {
        let computation = &self.pass.computation;
        reading.held.is_none()
            && computation.segments.is_none()
            && !computation.program().uses_row()
            && !reading.file.layout.dialect.is_serial()
    }

    /// Decides whether the blocks from `start` on are kept for a helper, and if so gives the offset
    /// at which their run ends. Otherwise all earlier runs have been collected.
    pub(super) fn begin_run(
        &mut self,
        reading: &mut Reading<'a>,
        start: u64,
    ) -> Result<Option<u64>> {
        if start < UNLENT_BYTES {
            return Ok(None);
        }
        self.collect_lent(reading, Lender::wants_more)?;
        let lends = !self.lender.is_empty() || self.lender.wants_more();
        Ok(lends.then_some(start - start % SPAN as u64 + RUN_TEXT_BYTES))
    }

    pub(super) fn lend_run(&mut self, reading: &Reading, text: &mut Text) -> Result<()> {
        self.lender.lend(text, &reading.file, self.dispatcher.earliest())
    }

    /// Lends the last blocks of a text, and collects all that are out.
    pub(super) fn end_lending(&mut self, reading: &mut Reading<'a>, text: &mut Text) -> Result<()> {
        self.lend_run(reading, text)?;
        self.collect_lent(reading, |_| false)?;
        self.lender.buffers.clear();
        Ok(())
    }

    /// Passes on the events of the runs that were lent, in order. Until `is_enough` holds or none is
    /// left, it waits for the oldest run, or computes it if no helper has begun to.
    fn collect_lent(
        &mut self,
        reading: &mut Reading<'a>,
        is_enough: impl Fn(&Lender<'a>) -> bool,
    ) -> Result<()> {
        let mut patience = Duration::ZERO;
        while !self.lender.is_empty() {
            if let Some(events) = self.lender.collect(take(&mut patience))? {
                self.dispatcher.clock.skip();
                events.into_iter().for_each(|event| self.dispatcher.push(event));
                self.dispatcher.flush_if_full()?;
            } else if is_enough(&self.lender) {
                break;
            } else if let Some(run) = self.lender.take_back() {
                self.read_run(reading, &run)?;
                self.lender.recycle(run);
            } else {
                // The helper may need a device's slot that this worker holds.
                self.pass.cancel.check()?;
                self.dispatcher.flush_and_drain()?;
                patience = TICK;
            }
        }
        Ok(())
    }

    pub(super) fn read_run(&mut self, reading: &mut Reading<'a>, run: &BlockRun) -> Result<()> {
        run.blocks.iter().try_for_each(|block| self.read_block(reading, block))
    }
}
