//! A job on a thread of its own, and the wait for what it sends.
//!
//! Python runs signal handlers only on its main thread, and only between calls. So the caller's
//! thread does none of the work: it waits in short spells, and calls into Python after each.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

use crate::pipeline::{Observer, Progress};
use crate::problem::{Failure, Result};

const SPELL: Duration = Duration::from_millis(50);
/// The job waits while this much that it has sent is not taken.
const MOST_WAITING_BYTES: usize = 4 << 20;

/// What the two threads share.
pub(super) struct Mailbox<Item> {
    pub cancelled: Arc<AtomicBool>,
    mail: Mutex<Mail<Item>>,
    has_changed: Condvar,
}

struct Mail<Item> {
    items: Vec<Item>,
    bytes: usize,
    progress: Option<Progress>,
    has_ended: bool,
}

impl<Item> Mailbox<Item> {
    fn lock(&self) -> MutexGuard<'_, Mail<Item>> {
        self.mail.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Hands on an item that holds this much memory, and then waits until there is room for more.
    pub fn send(&self, item: Item, bytes: usize) -> Result<()> {
        let mut mail = self.lock();
        mail.items.push(item);
        mail.bytes += bytes + size_of::<Item>();
        self.has_changed.notify_all();
        let is_cancelled = || self.cancelled.load(Ordering::Relaxed);
        let is_full = |mail: &mut Mail<Item>| mail.bytes > MOST_WAITING_BYTES && !is_cancelled();
        drop(self.has_changed.wait_while(mail, is_full));
        if is_cancelled() { Err(Failure::Interrupted) } else { Ok(()) }
    }

    /// What has come, once anything has or a spell has passed.
    fn take(&self) -> Mail<Item> {
        let is_empty = |mail: &mut Mail<Item>| mail.items.is_empty() && !mail.has_ended;
        let waited = self.has_changed.wait_timeout_while(self.lock(), SPELL, is_empty);
        let mut mail = waited.unwrap_or_else(PoisonError::into_inner).0;
        let (items, bytes) = (std::mem::take(&mut mail.items), std::mem::take(&mut mail.bytes));
        self.has_changed.notify_all();
        Mail { items, bytes, progress: mail.progress, has_ended: mail.has_ended }
    }

    fn cancel(&self) {
        // The lock keeps the flag from changing between a sender's look at it and its wait.
        let _mail = self.lock();
        self.cancelled.store(true, Ordering::Relaxed);
        self.has_changed.notify_all();
    }
}

impl<Item> Observer for &Mailbox<Item> {
    fn progress(&mut self, progress: &Progress) {
        self.lock().progress = Some(*progress);
    }

    fn will_write(&mut self) {}
}

/// Tells the waiting thread of the job's end, even if that is a panic.
struct EndOnDrop<Item>(Arc<Mailbox<Item>>);

impl<Item> Drop for EndOnDrop<Item> {
    fn drop(&mut self) {
        self.0.lock().has_ended = true;
        self.0.has_changed.notify_all();
    }
}

/// Dropping it cancels the job and joins its thread.
pub(super) struct Background<Item, End> {
    mailbox: Arc<Mailbox<Item>>,
    thread: Option<JoinHandle<End>>,
    /// The process that has the thread. A forked child has only a copy of this handle.
    process: u32,
    next_tick: Instant,
}

impl<Item: Send + 'static, End: Send + 'static> Background<Item, End> {
    pub fn start(work: impl FnOnce(&Mailbox<Item>) -> End + Send + 'static) -> PyResult<Self> {
        let mail = Mail { items: Vec::new(), bytes: 0, progress: None, has_ended: false };
        let (cancelled, has_changed) = Default::default();
        let mailbox = Arc::new(Mailbox { cancelled, mail: Mutex::new(mail), has_changed });
        let guard = EndOnDrop(mailbox.clone());
        // The merge is written for the stack of a main thread.
        let builder = thread::Builder::new().name("floatmill".into()).stack_size(8 << 20);
        let thread = Some(builder.spawn(move || {
            let guard = guard;
            work(&guard.0)
        })?);
        Ok(Self { mailbox, thread, process: std::process::id(), next_tick: Instant::now() + SPELL })
    }

    /// The next items, or none once the job has ended. Meanwhile it calls `tick` with the progress,
    /// and returns any exception from that or from a signal's handler.
    pub fn receive(&mut self, tick: &Bound<PyAny>) -> PyResult<Vec<Item>> {
        loop {
            if self.process != std::process::id() {
                let cause = "a job cannot be continued in a forked process: start it there";
                return Err(pyo3::exceptions::PyRuntimeError::new_err(cause));
            }
            let mail = tick.py().detach(|| self.mailbox.take());
            if !mail.has_ended && Instant::now() >= self.next_tick {
                self.next_tick = Instant::now() + SPELL;
                tick.py().check_signals()?;
                if let Some(at) = mail.progress {
                    let share = at.bytes_done as f64 / at.bytes_expected.max(1) as f64;
                    tick.call1((share, at.files_done, at.files_found, at.seconds_left()))?;
                }
            }
            if mail.has_ended || !mail.items.is_empty() {
                return Ok(mail.items);
            }
        }
    }
}

impl<Item, End> Background<Item, End> {
    /// Cancels the job if it is still running, and waits for its thread. It gives what that returned
    /// or panicked with, the first time and in the process that has it.
    pub fn stop(&mut self) -> Option<thread::Result<End>> {
        let thread = self.thread.take()?;
        if self.process != std::process::id() {
            std::mem::forget(thread);
            return None;
        }
        self.mailbox.cancel();
        Some(thread.join())
    }
}

impl<Item, End> Drop for Background<Item, End> {
    fn drop(&mut self) {
        self.stop();
    }
}
