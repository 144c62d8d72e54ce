//! Lets a worker that must go through a file in order offer some of its work to those that have none.
//!
//! A task lies on a [`TaskBoard`] until a helper takes it or its owner takes it back. So an owner
//! only ever waits for a task that is running, and no job depends on there being helpers. Helpers
//! take the newest task and owners need the oldest, which keeps both busy.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crossbeam_channel::{Receiver, Sender, bounded};

/// A helper runs one task and finds another waiting.
const TASKS_A_HELPER: usize = 2;

/// The workers that have no assignment of their own.
pub(crate) struct Helpers {
    count: AtomicUsize,
    wake: Sender<()>,
    /// It gets a message when a task is offered. Whoever takes that must look at every board.
    pub woken: Receiver<()>,
}

impl Helpers {
    pub fn among(workers: usize) -> Arc<Self> {
        let (wake, woken) = bounded(workers);
        Arc::new(Self { count: AtomicUsize::new(0), wake, woken })
    }

    /// Counts the caller as a helper until the result is dropped.
    pub fn join(self: &Arc<Self>) -> Helping {
        self.count.fetch_add(1, Relaxed);
        Helping(self.clone())
    }
}

pub(crate) struct Helping(Arc<Helpers>);

impl Drop for Helping {
    fn drop(&mut self) {
        self.0.count.fetch_sub(1, Relaxed);
    }
}

/// The tasks of one kind that nobody has begun.
pub(crate) struct TaskBoard<T> {
    helpers: Arc<Helpers>,
    tasks: Mutex<Vec<(u64, T)>>,
    next_number: AtomicU64,
    /// The memory of all offers, whether their tasks have been taken or not.
    bytes: AtomicUsize,
    most_bytes: usize,
}

impl<T> TaskBoard<T> {
    pub fn new(helpers: &Arc<Helpers>, most_bytes: usize) -> Arc<Self> {
        let (tasks, next_number, bytes) = Default::default();
        Arc::new(Self { helpers: helpers.clone(), tasks, next_number, bytes, most_bytes })
    }

    /// Whether an owner that holds so many offers should make another. That one may pass the limit
    /// on memory, by less than the share that a helper is not using.
    pub fn wants_more(&self, offers: usize) -> bool {
        let helpers = self.helpers.count.load(Relaxed);
        helpers > 0
            && offers <= TASKS_A_HELPER * helpers
            && self.bytes.load(Relaxed) < self.most_bytes
    }

    /// `bytes` is the memory that the task and its result take.
    pub fn offer(self: &Arc<Self>, task: T, bytes: usize) -> Offer<T> {
        let number = self.next_number.fetch_add(1, Relaxed);
        self.bytes.fetch_add(bytes, Relaxed);
        self.lock().push((number, task));
        // If the channel is full, every helper is about to look anyway.
        let _ = self.helpers.wake.try_send(());
        Offer { board: self.clone(), number, bytes }
    }

    pub fn take_newest(&self) -> Option<T> {
        self.lock().pop().map(|(_, task)| task)
    }

    fn lock(&self) -> MutexGuard<'_, Vec<(u64, T)>> {
        self.tasks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An owner's hold on a task. Dropping it withdraws the task, unless a helper has begun it.
pub(crate) struct Offer<T> {
    board: Arc<TaskBoard<T>>,
    number: u64,
    bytes: usize,
}

impl<T> Offer<T> {
    /// The task, if no helper has begun it.
    pub fn take_back(&self) -> Option<T> {
        let mut tasks = self.board.lock();
        let place = tasks.iter().position(|(number, _)| *number == self.number)?;
        Some(tasks.remove(place).1)
    }
}

impl<T> Drop for Offer<T> {
    fn drop(&mut self) {
        drop(self.take_back());
        self.board.bytes.fetch_sub(self.bytes, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_goes_to_a_helper_or_back_to_its_owner_but_never_to_both() {
        let board = TaskBoard::new(&Helpers::among(2), 100);
        let [first, second, third] = ['a', 'b', 'c'].map(|task| board.offer(task, 1));
        assert_eq!((board.take_newest(), third.take_back()), (Some('c'), None));
        assert_eq!(first.take_back(), Some('a'));
        drop(second);
        assert_eq!(board.take_newest(), None);
    }

    #[test]
    fn offers_need_helpers_and_memory() {
        let helpers = Helpers::among(2);
        let board = TaskBoard::new(&helpers, 100);
        assert!(!board.wants_more(0));
        let helping = helpers.join();
        assert!(board.wants_more(0) && !board.wants_more(3));
        let offer = board.offer((), 100);
        assert!(!board.wants_more(0));
        drop(offer);
        assert!(board.wants_more(0));
        drop(helping);
        assert!(!board.wants_more(0));
    }
}
