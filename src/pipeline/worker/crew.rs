//! How a worker finds its next work: an assignment if there is one, and otherwise a task that
//! another worker offers. No worker leaves while another may still offer one.

use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, bounded, never, select_biased};

use super::Worker;
use super::lending::BlockTask;
use crate::helpers::{Helpers, TaskBoard};
use crate::pipeline::event::Event;
use crate::pipeline::pass::Pass;
use crate::pipeline::planner::Assignment;
use crate::problem::Result;
use crate::source::{FrameBoard, FrameTask};
use crate::timeline::Stage;

/// What a worker is to do next.
enum Errand<'a> {
    Own(Assignment<'a>),
    Blocks(BlockTask<'a>),
    Frames(FrameTask),
}

/// One worker's link to the others. Each has a clone, and nobody else may keep one.
#[derive(Clone)]
pub(in crate::pipeline) struct Crew<'a> {
    helpers: Arc<Helpers>,
    pub(super) frames: FrameBoard,
    pub(super) blocks: Arc<TaskBoard<BlockTask<'a>>>,
    /// Nothing is ever sent. A worker holds this while it may get an assignment, and once none
    /// does, `all_done` is disconnected.
    may_lend: Option<Sender<()>>,
    all_done: Receiver<()>,
}

impl<'a> Crew<'a> {
    pub fn new(pass: &Pass) -> Self {
        let (budget, (may_lend, all_done)) = (pass.plan.budget, bounded(0));
        let helpers = Helpers::among(budget.threads);
        let frames = TaskBoard::new(&helpers, budget.lent_frames());
        let blocks = TaskBoard::new(&helpers, budget.lent_blocks());
        Self { helpers, frames, blocks, may_lend: Some(may_lend), all_done }
    }

    /// Waits for an assignment or a task. It gives `None` once no worker has or will get either.
    fn wait(&mut self, assignments: &Receiver<Assignment<'a>>) -> Option<Errand<'a>> {
        let no_more = never();
        loop {
            if let Ok(assignment) = assignments.try_recv() {
                return Some(Errand::Own(assignment));
            }
            let blocks = self.blocks.take_newest().map(Errand::Blocks);
            if let Some(task) = blocks.or_else(|| self.frames.take_newest().map(Errand::Frames)) {
                return Some(task);
            }
            let assignments = if self.may_lend.is_some() { assignments } else { &no_more };
            select_biased! {
                recv(assignments) -> assignment => match assignment {
                    Ok(assignment) => return Some(Errand::Own(assignment)),
                    Err(_) => self.may_lend = None,
                },
                recv(self.all_done) -> _ => return None,
                recv(self.helpers.woken) -> _ => {}
            }
        }
    }
}

impl<'a> Worker<'a> {
    /// The next assignment, if there is one. While it waits, it helps the other workers.
    pub(super) fn next(
        &mut self,
        assignments: &Receiver<Assignment<'a>>,
        number: usize,
    ) -> Result<Option<Assignment<'a>>> {
        if let Some(offload) = self.pass.offload.as_ref().filter(|_| number % 2 == 1) {
            offload.yield_to_start_up();
        }
        if let Ok(assignment) = assignments.try_recv() {
            self.dispatcher.clock.skip();
            return Ok(Some(assignment));
        }
        self.dispatcher.drain()?;
        let _helping = self.crew.helpers.join();
        loop {
            let errand = self.crew.wait(assignments);
            self.dispatcher.clock.skip();
            match errand {
                None => return Ok(None),
                Some(Errand::Own(assignment)) => return Ok(Some(assignment)),
                Some(Errand::Blocks(task)) => self.help_with(task)?,
                Some(Errand::Frames(task)) => {
                    task.run();
                    self.dispatcher.clock.lap(Stage::Read);
                }
            }
        }
    }

    fn help_with(&mut self, BlockTask { run, producer, assignment }: BlockTask<'a>) -> Result<()> {
        self.helped = Some(assignment);
        self.dispatcher.begin_assignment(producer);
        let mut reading = self.reading(&run.file, 0, false);
        self.read_run(&mut reading, &run)?;
        drop(run);
        self.dispatcher.push(Event::End);
        self.dispatcher.end_assignment()?;
        // The next task may be one that its reader needs before this one.
        self.dispatcher.drain()?;
        self.helped = None;
        Ok(())
    }
}
