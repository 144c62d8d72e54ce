//! Shares a job's memory limit out among its parts, so that they fit together at any thread count.
//!
//! A quarter goes to the workers, an eighth to results that wait for their turn, and an eighth to
//! the file that is being merged. The other half is for work that is too large for those shares:
//! what a task gathers across files, one file's windows, and a compressed tar's members.

use crate::escape::printable;
use crate::problem::{Failure, OptionName, Result, message};

/// Below this a worker would spend its time on temporary files, to save less than its buffers take.
const LEAST_WORKER_BYTES: usize = 256 << 10;
/// More than this in flight makes no job faster.
const MOST_QUEUED_BYTES_A_WORKER: usize = 16 << 20;
const MOST_READ_AHEAD_BYTES_A_WORKER: usize = 4 << 20;
const MOST_MERGE_BYTES: usize = 128 << 20;
/// A stored batch, and its encoding.
const BYTES_AN_ENCODER: usize = 16 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    pub total: usize,
    pub threads: usize,
}

impl Budget {
    pub const DEFAULT_TOTAL: usize = 1 << 30;

    /// For one worker's own values.
    pub fn worker(self) -> usize {
        (self.total / 4 / self.threads).max(LEAST_WORKER_BYTES)
    }

    /// For the results that wait in the reorder queue.
    pub fn queue(self) -> usize {
        (self.total / 8).min(MOST_QUEUED_BYTES_A_WORKER * self.threads)
    }

    /// For the members of a compressed tar that wait for a worker.
    pub fn read_ahead(self) -> usize {
        (self.total / 16).min(MOST_READ_AHEAD_BYTES_A_WORKER * self.threads)
    }

    /// For the frames that helpers decompress. This and the next come out of the workers' quarter,
    /// since a helper has no use for its own share.
    pub fn lent_frames(self) -> usize {
        self.total / 8
    }

    /// For the blocks that helpers parse.
    pub fn lent_blocks(self) -> usize {
        self.total / 32
    }

    /// For the rows of the file that is being merged, which are held until it is known to be good.
    pub fn merge(self) -> usize {
        (self.total / 8).min(MOST_MERGE_BYTES)
    }

    /// How many threads may encode a table, beside the one that builds it.
    pub fn encoders(self) -> usize {
        let threads = if self.threads > 1 { self.threads } else { 0 };
        threads.min(self.total / 4 / BYTES_AN_ENCODER)
    }

    /// For what a task gathers across files.
    pub fn task(self) -> usize {
        self.total / 4
    }

    /// For the work that workers do beyond their own share, all of them together.
    pub fn large_work(self) -> usize {
        self.total / 4
    }

    /// Refuses groups that take more than their share. One file's groups and those of the whole job
    /// may each have three eighths, since a job with keys needs little else.
    pub fn require_for_groups(self, bytes: usize, groups: usize) -> Result<()> {
        if bytes <= self.groups() {
            return Ok(());
        }
        Err(Failure::Memory(message!(
            "{groups} groups have used up their {} MiB, and there may be more; raise {}, of which \
             groups get three eighths, or ask for fewer groups, columns or statistics",
            self.groups().div_ceil(1 << 20),
            OptionName::Memory
        )))
    }

    pub fn groups(self) -> usize {
        self.total / 8 * 3
    }

    /// Refuses a fit whose rows need more than the whole limit. `file` is empty if it has several.
    pub fn require_for_fit(self, bytes: u64, rows: u64, file: &str) -> Result<()> {
        if bytes <= self.total as u64 {
            return Ok(());
        }
        let place = if file.is_empty() { String::new() } else { format!("{}: ", printable(file)) };
        Err(Failure::Memory(message!(
            "{place}a fit needs all {rows} rows of its group at once, in {} MiB; raise {}",
            bytes.div_ceil(1 << 20),
            OptionName::Memory
        )))
    }

    /// Refuses work on one file that cannot be spooled and needs more than the whole limit.
    pub fn require(self, bytes: u64, file: &str, work: &str) -> Result<()> {
        if bytes <= self.total as u64 {
            return Ok(());
        }
        let (file, mebibytes) = (printable(file), bytes.div_ceil(1 << 20));
        Err(Failure::Memory(message!(
            "{file}: {work} needs the whole file, in {mebibytes} MiB or more; raise {}",
            OptionName::Memory
        )))
    }
}
