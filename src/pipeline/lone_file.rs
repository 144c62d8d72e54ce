//! A pass over one small file, on the caller's thread.
//!
//! Starting and joining a pass's threads takes longer than parsing such a file, which tells when a
//! program reads file after file in a loop. Here the same worker runs to its end before the same
//! merge begins. All of the file's rows wait in the queue meanwhile, so they must be few.

use std::sync::Arc;

use super::pass::{MergeEnd, Pass};
use super::planner::{Assignment, Item};
use super::reorder::ReorderQueue;
use super::worker::{self, Crew};
use super::{Consumer, Inputs, Run};
use crate::problem::{Failure, Result};
use crate::source::{SPAN, Source};
use crate::spec::Engine;

/// The planner would give a file up to this size to a single worker anyway.
pub(crate) const LONE_FILE_BYTES: u64 = 2 * SPAN as u64;

/// The job's only file, if it is small and its rows cannot be many more than its lines.
pub(super) fn find(Pass { plan, cancel, .. }: &Pass, inputs: &Inputs) -> Option<Source> {
    let Inputs::Walk { selector, recall: None, .. } = inputs else { return None };
    let is_plain_job = plan.may_skip_threads
        && plan.grid.is_none()
        && plan.segments.is_none()
        && plan.settled_engine() != Engine::OpenCl
        && !plan.has_kernel();
    let source = selector.only_file().filter(|_| is_plain_job)?;
    let source = selector.examine(source)?;
    // Neither a compressed file nor an archive can be split.
    let is_small = (1..=LONE_FILE_BYTES).contains(&source.size());
    (is_small && source.can_split(&plan.decoding, cancel)).then_some(source)
}

pub(super) fn read(
    pass: &mut Pass,
    source: Source,
    run: &mut Run,
    consumer: &mut dyn Consumer,
) -> Result<()> {
    // Nothing empties the queue while the worker runs, so the worker must never wait for room.
    pass.queue = ReorderQueue::new(1, usize::MAX, usize::MAX);
    pass.counters.files_found.add(1);
    let (sender, assignments) = crossbeam_channel::bounded(1);
    let places = pass.queue.places();
    let items = vec![Item::File(Arc::new(source))];
    sender.send(Assignment { items, producer: places.add()? }).expect("the channel has room");
    drop(sender);
    places.finish();
    worker::run(pass, &assignments, Crew::new(pass), 0).map_err(|failed| failed.failure)?;
    match pass.merge(run, consumer)? {
        MergeEnd::Complete => Ok(()),
        MergeEnd::Abandoned => Err(Failure::panicked()),
    }
}
