//! Writes and commits rows on a thread of its own, so that no file waits for the disk and
//! progress is saved even while one long file is being read.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};

use super::record::Record;
use super::store::StateFile;
use crate::problem::{Failure, Result};

const INSERT_EVERY: Duration = Duration::from_millis(40);
const COMMIT_EVERY: Duration = Duration::from_millis(500);
/// Past this the job waits for the disk.
const MOST_WAITING_BYTES: usize = 32 << 20;

pub(super) struct Saver {
    shared: Arc<SaverState>,
    /// Dropping the sender ends the thread. `None` after a failure.
    thread: Option<(Sender<()>, JoinHandle<Result<()>>)>,
}

struct SaverState {
    store: Mutex<StateFile>,
    waiting: Mutex<WaitingRows>,
}

/// The rows that have not been inserted.
#[derive(Default)]
struct WaitingRows {
    records: Vec<Record>,
    bytes: usize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Saver {
    /// Commits at once whatever has been written to `store`.
    pub fn start(store: StateFile) -> Self {
        let shared = Arc::new(SaverState { store: store.into(), waiting: Mutex::default() });
        let ((stop, stopped), theirs) = (bounded(0), shared.clone());
        Self { shared, thread: Some((stop, thread::spawn(move || theirs.keep_saving(&stopped)))) }
    }

    pub fn store(&self) -> MutexGuard<'_, StateFile> {
        lock(&self.shared.store)
    }

    pub fn push(&mut self, record: Record) -> Result<()> {
        let mut waiting = lock(&self.shared.waiting);
        waiting.bytes += size_of::<Record>() + record.path.len() + record.result.len();
        waiting.records.push(record);
        drop(waiting);
        loop {
            // Only a failure ends the thread early.
            if self.thread.as_ref().is_none_or(|(_, thread)| thread.is_finished()) {
                return self.stop();
            }
            if lock(&self.shared.waiting).bytes <= MOST_WAITING_BYTES {
                return Ok(());
            }
            thread::sleep(INSERT_EVERY / 8);
        }
    }

    /// Commits the remaining rows, together with what `last` does.
    pub fn close(mut self, last: impl FnOnce(&mut StateFile) -> Result<()>) -> Result<()> {
        self.stop()?;
        self.shared.insert_waiting()?;
        last(&mut self.store())?;
        self.shared.commit()
    }

    fn stop(&mut self) -> Result<()> {
        let ended = self.thread.take().and_then(|(stop, thread)| {
            drop(stop);
            thread.join().ok()
        });
        ended.unwrap_or_else(|| {
            Err(Failure::io("cannot save the state", io::Error::other("its thread has failed")))
        })
    }
}

/// The thread must not outlive the job, even one that unwinds.
impl Drop for Saver {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}

impl SaverState {
    fn keep_saving(&self, stopped: &Receiver<()>) -> Result<()> {
        lock(&self.store).commit()?;
        let (mut committed_at, mut has_news) = (Instant::now(), false);
        while stopped.recv_timeout(INSERT_EVERY) == Err(RecvTimeoutError::Timeout) {
            has_news |= self.insert_waiting()? > 0;
            if has_news && committed_at.elapsed() >= COMMIT_EVERY {
                self.commit()?;
                (committed_at, has_news) = (Instant::now(), false);
            }
        }
        Ok(())
    }

    fn insert_waiting(&self) -> Result<usize> {
        let WaitingRows { records, .. } = std::mem::take(&mut *lock(&self.waiting));
        lock(&self.store).insert(&records).map(|()| records.len())
    }

    fn commit(&self) -> Result<()> {
        lock(&self.store).commit()
    }
}
