//! Tells long loops, on any thread, that their work is no longer wanted.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::problem::{Failure, Result};

/// A handle on two flags: the caller's, and one by which the job stops its own threads. The job
/// never sets the caller's flag, which other jobs may share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cancel {
    by_caller: Arc<AtomicBool>,
    by_job: Arc<AtomicBool>,
}

impl Cancel {
    pub fn new(by_caller: Arc<AtomicBool>) -> Self {
        Self { by_caller, by_job: Arc::default() }
    }

    /// A handle that can be stopped without stopping this one.
    pub fn child(&self) -> Self {
        Self::new(self.by_caller.clone())
    }

    pub fn stop(&self) {
        self.by_job.store(true, Ordering::Relaxed);
    }

    pub fn is_set(&self) -> bool {
        self.by_caller.load(Ordering::Relaxed) || self.by_job.load(Ordering::Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        if self.is_set() { Err(Failure::Interrupted) } else { Ok(()) }
    }
}
