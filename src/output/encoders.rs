//! Encodes the batches of a table on threads of their own, and gives the results back in order.

use std::collections::VecDeque;
use std::io;
use std::thread::{Builder, JoinHandle};

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

/// A table is not worth a thread until it has had this many cells.
const FEW_CELLS: usize = 1 << 15;

type Work = Box<dyn FnOnce() + Send>;

/// Dropping it joins its threads.
pub(super) struct Encoders<T> {
    most_threads: usize,
    cells: usize,
    work: Option<(Sender<Work>, Receiver<Work>)>,
    threads: Vec<JoinHandle<()>>,
    results: VecDeque<Receiver<io::Result<T>>>,
}

impl<T: Send + 'static> Encoders<T> {
    /// With no threads, the caller encodes each batch at once.
    pub fn new(most_threads: usize) -> Self {
        let (threads, results) = Default::default();
        Self { most_threads, cells: 0, work: Some(unbounded()), threads, results }
    }

    /// Starts on a batch. Once too many are under way, it waits for the earliest and returns that.
    pub fn submit(
        &mut self,
        cells: usize,
        encode: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<Option<T>> {
        self.cells += cells;
        if self.cells < FEW_CELLS || self.most_threads == 0 {
            return encode().map(Some);
        }
        let (queue, work) = self.work.as_ref().expect("it is there until the drop");
        if self.threads.len() < self.most_threads {
            let work = work.clone();
            self.threads.push(Builder::new().spawn(|| work.into_iter().for_each(|work| work()))?);
        }
        let (sender, result) = bounded(1);
        self.results.push_back(result);
        let _ = queue.send(Box::new(move || drop(sender.send(encode()))));
        if self.results.len() > self.most_threads { self.earliest() } else { Ok(None) }
    }

    /// Waits for the earliest batch that is under way.
    pub fn earliest(&mut self) -> io::Result<Option<T>> {
        let panicked = |_| Err(io::Error::other("a thread that encodes it has panicked"));
        self.results.pop_front().map(|result| result.recv().unwrap_or_else(panicked)).transpose()
    }
}

impl<T> Drop for Encoders<T> {
    fn drop(&mut self) {
        self.work = None;
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_and_a_panic_is_an_error() {
        for threads in [0, 1, 5] {
            let (mut encoders, mut found) = (Encoders::new(threads), Vec::new());
            for number in 0..200_u64 {
                let encode = move || {
                    std::thread::sleep(std::time::Duration::from_micros(number * 37 % 100));
                    Ok(number)
                };
                found.extend(encoders.submit(FEW_CELLS / 9, encode).unwrap());
            }
            found.extend(std::iter::from_fn(|| encoders.earliest().unwrap()));
            assert!(found.into_iter().eq(0..200));
            if threads > 0 {
                assert_eq!(encoders.submit(1, || panic!("planted")).unwrap(), None);
                assert!(encoders.earliest().is_err());
            }
        }
    }
}
