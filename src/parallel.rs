//! Shares one piece of work among threads that end with it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Mutex, PoisonError};
use std::thread;

use crate::problem::Result;

/// Starting a thread takes about as long as simple work on a tenth of this many numbers.
const NUMBERS_A_THREAD: u64 = 1 << 17;

/// How many of the `most` threads are worth starting for simple work on so many numbers.
pub(crate) fn threads_for(numbers: u64, most: usize) -> usize {
    (numbers / NUMBERS_A_THREAD).clamp(1, most.max(1) as u64) as usize
}

/// Works on the items with so many threads, the caller's among them. The results are in the order of
/// the items, and a failure is that of the earliest.
pub(crate) fn map<T: Send, R: Send>(
    threads: usize,
    items: impl IntoIterator<Item = T, IntoIter: Send>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if threads <= 1 {
        return items.into_iter().map(work).collect();
    }
    let items = Mutex::new(items.into_iter().enumerate());
    let next = || items.lock().unwrap_or_else(PoisonError::into_inner).next();
    let share = || Vec::from_iter(std::iter::from_fn(next).map(|(at, item)| (at, work(item))));
    let shares: Vec<_> = thread::scope(|scope| {
        // The share of a thread that cannot be started falls to the others.
        let start = |_| thread::Builder::new().spawn_scoped(scope, share).ok();
        let helpers: Vec<_> = (1..threads).map_while(start).collect();
        // A scope that unwinds waits for its threads' work, but not for the threads to end.
        let own = catch_unwind(AssertUnwindSafe(share));
        helpers.into_iter().map(|helper| helper.join()).chain([own]).collect()
    });
    let shares = shares.into_iter().map(|share| share.unwrap_or_else(|panic| resume_unwind(panic)));
    let mut results: Vec<_> = shares.flatten().collect();
    results.sort_by_key(|&(at, _)| at);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problem::{Failure, message};

    #[test]
    fn results_keep_their_order_and_the_earliest_failure_wins() {
        for threads in [1, 2, 7] {
            let doubled = map(threads, 0..500, |number| Ok(2 * number)).unwrap();
            assert!(doubled.into_iter().eq((0..1000).step_by(2)));
            let failed = map(threads, 0..500, |number| match number {
                ..100 => Ok(()),
                100 => Err(Failure::Interrupted),
                _ => Err(Failure::Usage(message!("later"))),
            });
            assert!(matches!(failed, Err(Failure::Interrupted)));
            let panics = |number| if number == 300 { panic!("planted") } else { Ok(()) };
            assert!(catch_unwind(|| map(threads, 0..500, panics).is_ok()).is_err());
        }
    }
}
