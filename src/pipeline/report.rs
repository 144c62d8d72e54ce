//! What a job did, while it runs and after.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::{FileResult, Outcome};
use crate::problem::{Problem, ProblemKind};

/// What a finished job read, and what went wrong.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Files that are in the result.
    pub files_ok: u64,
    /// Files left out because of an error.
    pub files_failed: u64,
    /// Files met on a walk that are not data, such as pictures.
    pub files_skipped: u64,
    /// The size of the files read, as stored.
    pub bytes: u64,
    /// Rows computed on the CPU.
    pub rows_cpu: u64,
    /// Rows computed on an OpenCL device.
    pub rows_opencl: u64,
    /// Errors, warnings and notes, in file order.
    pub problems: Vec<Problem>,
    /// Those of `files_ok` whose results came from a state.
    pub files_cached: u64,
    /// Those of `rows_opencl` that the device also parsed.
    pub rows_parsed_on_device: u64,
    /// The names of the devices that were started.
    pub devices: Vec<String>,
    /// Files that exist and could be data, whether or not this run was to read them.
    pub(crate) files_matched: u64,
    /// Those of `files_matched` that fall to other shards.
    pub(crate) files_of_other_shards: u64,
    pub(crate) device_ready_at: Option<Duration>,
}

impl Report {
    pub(crate) fn count(&mut self, result: &FileResult) {
        *match result.outcome {
            Outcome::Ok => &mut self.files_ok,
            Outcome::Failed | Outcome::Unreachable => &mut self.files_failed,
            Outcome::Skipped | Outcome::Postponed => &mut self.files_skipped,
        } += 1;
        self.files_cached += u64::from(result.cached);
        // An archive that cannot be listed is a file that has failed, and no sign of a wrong path.
        let is_archive = |problem: &Problem| problem.kind == ProblemKind::UnreadableArchive;
        self.files_matched += u64::from(match result.outcome {
            Outcome::Skipped => false,
            Outcome::Unreachable => result.problems.iter().any(is_archive),
            Outcome::Ok | Outcome::Failed | Outcome::Postponed => true,
        });
    }

    /// Forgets what a first pass did with the files that a second will read again.
    pub(crate) fn restart(&mut self) {
        self.files_ok = 0;
        self.bytes = 0;
        self.rows_cpu = 0;
        self.rows_opencl = 0;
        self.rows_parsed_on_device = 0;
    }

    pub(super) fn add_pass(&mut self, counters: &Counters) {
        self.bytes += counters.bytes_read.get();
        self.rows_cpu += counters.rows_cpu.get();
        self.rows_opencl += counters.rows_opencl.get();
        self.rows_parsed_on_device += counters.rows_parsed_on_device.get();
        self.files_matched += counters.other_shards.get();
        self.files_of_other_shards += counters.other_shards.get();
    }

    /// A shard that no file falls to has a result too: an empty one.
    pub(super) fn has_result(&self) -> bool {
        let is_empty_shard = self.files_matched == self.files_of_other_shards;
        self.files_ok > 0 || (is_empty_shard && self.files_matched > 0 && self.files_failed == 0)
    }
}

#[derive(Default)]
pub(super) struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// What the threads of a pass have done. They add to it once a unit rather than once a file, so
/// that they do not fight over it.
#[derive(Default)]
pub(super) struct Counters {
    pub files_found: Counter,
    pub files_examined: Counter,
    /// The size of those examined files that are to be read.
    pub bytes_examined: Counter,
    pub bytes_read: Counter,
    pub rows_cpu: Counter,
    pub rows_opencl: Counter,
    pub rows_parsed_on_device: Counter,
    pub other_shards: Counter,
}

impl Counters {
    pub fn progress(&self, report: &Report, elapsed: Duration) -> Progress {
        let (found, bytes_done) = (self.files_found.get(), self.bytes_read.get());
        let mean_size = self.bytes_examined.get() as f64 / self.files_examined.get().max(1) as f64;
        Progress {
            files_done: report.files_ok + report.files_failed + report.files_skipped,
            files_found: found,
            bytes_done,
            bytes_expected: bytes_done.max((mean_size * found as f64) as u64),
            elapsed,
        }
    }
}

/// How far a pass has come. The totals grow while the walk goes on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Progress {
    pub files_done: u64,
    pub files_found: u64,
    pub bytes_done: u64,
    pub bytes_expected: u64,
    pub elapsed: Duration,
}

impl Progress {
    /// The time left at the pace so far, or zero until a few units have shown a pace.
    pub fn seconds_left(&self) -> f64 {
        if self.bytes_done < self.bytes_expected.min(1 << 20) || self.bytes_done == 0 {
            return 0.0;
        }
        self.elapsed.as_secs_f64() * (self.bytes_expected - self.bytes_done) as f64
            / self.bytes_done as f64
    }
}
