//! The module's allocator. It is the command's, tuned for a process that outlives its jobs.

use std::ffi::c_long;

use mimalloc::sys::mi_option_purge_delay;
use mimalloc::{MiMalloc, option_set};

/// How long freed pages are kept for reuse, in milliseconds.
const PURGE_DELAY: c_long = 1000;
/// A job that has read this much text may leave enough memory behind to matter.
const LARGE_JOB_BYTES: u64 = 16 << 20;

/// It serves only this module, and not Python or NumPy.
#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

pub(super) fn before_job() {
    option_set(mi_option_purge_delay, PURGE_DELAY);
}

/// The allocator returns old pages only while it is in use. A result is freed when no job runs, so
/// its pages must go back at once, or they would stay until the next job.
pub(super) fn after_job(bytes_read: u64) {
    if bytes_read >= LARGE_JOB_BYTES {
        mimalloc::collect(true);
        option_set(mi_option_purge_delay, 0);
    }
}
