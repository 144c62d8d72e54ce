//! Lends the cores that no thread of the job is using to one that has much to do.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use crate::fit::Summer;
use crate::pipeline::pass::spawn;
use crate::problem::{Failure, Result};

/// A thread repays its start with this many nanoseconds of work.
const COST_A_THREAD: f64 = 200_000.0;

pub(super) struct SpareCores {
    threads: usize,
    busy: AtomicUsize,
}

/// A core that counts as busy until this is dropped.
pub(super) struct Occupied<'a>(&'a SpareCores);

impl Drop for Occupied<'_> {
    fn drop(&mut self) {
        self.0.busy.fetch_sub(1, Ordering::Relaxed);
    }
}

impl SpareCores {
    pub fn new(threads: usize) -> Self {
        Self { threads, busy: AtomicUsize::new(0) }
    }

    pub fn occupy(&self) -> Occupied<'_> {
        self.busy.fetch_add(1, Ordering::Relaxed);
        Occupied(self)
    }

    fn occupy_if_spare(&self) -> Option<Occupied<'_>> {
        let next = |busy| (busy < self.threads).then_some(busy + 1);
        let taken = self.busy.fetch_update(Ordering::Relaxed, Ordering::Relaxed, next);
        taken.is_ok().then(|| Occupied(self))
    }

    /// Does `work` on every item, which together take about `cost` nanoseconds. Helpers join in as
    /// cores come free, and are gone when it returns.
    pub fn share_out<T>(
        &self,
        items: impl ExactSizeIterator<Item = T> + Send,
        cost: f64,
        summer: &mut Summer,
        work: impl Fn(&mut Summer, T) -> Result<()> + Sync,
    ) -> Result<()> {
        let cost_an_item = cost / items.len() as f64;
        let items = Mutex::new(items);
        // Gives the next item, and how many are left after it.
        let next = || {
            let mut items = items.lock().unwrap_or_else(PoisonError::into_inner);
            items.next().map(|item| (item, items.len()))
        };
        let (next, work) = (&next, &work);
        thread::scope(|scope| {
            let mut helpers = Vec::new();
            while let Some((item, left)) = next() {
                let wanted = left.min((left as f64 * cost_an_item / COST_A_THREAD) as usize);
                while helpers.len() < wanted
                    && let Some(core) = self.occupy_if_spare()
                {
                    let mut summer = Summer::new(summer.isa);
                    helpers.push(spawn(scope, move || {
                        let _core = core;
                        std::iter::from_fn(next).try_for_each(|(item, _)| work(&mut summer, item))
                    })?);
                }
                work(summer, item)?;
            }
            helpers.into_iter().try_for_each(|it| it.join().unwrap_or(Err(Failure::panicked())))
        })
    }
}
