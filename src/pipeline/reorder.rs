//! Puts what the workers send back into file order, and keeps them from running too far ahead.
//!
//! Each assignment gets a place in the queue when it is planned. The merge takes everything from
//! the first place before it goes on to the second. A worker waits while too much memory is held
//! for later places. The first place never waits for the others, so the job always moves on.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::problem::{Failure, Result};

pub(super) struct ReorderQueue<T> {
    state: Mutex<QueueState<T>>,
    /// Wakes the merge.
    has_item: Condvar,
    /// Wakes the workers.
    has_room: Condvar,
    /// Wakes the planner.
    has_place: Condvar,
    most_places: usize,
    most_queued_bytes: usize,
    most_reserved_bytes: usize,
}

struct QueueState<T> {
    /// The number of the first of `places`.
    first: u64,
    places: VecDeque<QueuePlace<T>>,
    queued_bytes: usize,
    reserved_bytes: usize,
    /// Whether more places may come.
    planning: Production,
    is_stopped: bool,
}

struct QueuePlace<T> {
    /// Each item, with the memory that it holds.
    items: VecDeque<(T, usize)>,
    production: Production,
}

#[derive(Clone, Copy, PartialEq)]
enum Production {
    Running,
    Finished,
    /// Its thread failed or panicked.
    Abandoned,
}

#[derive(Debug, PartialEq)]
pub(super) enum Popped<T> {
    Item(T),
    NotYet,
    /// Every place has been finished and emptied.
    End,
    Abandoned,
}

impl<T> ReorderQueue<T> {
    pub fn new(most_places: usize, most_queued_bytes: usize, most_reserved_bytes: usize) -> Self {
        let state = QueueState {
            first: 0,
            places: VecDeque::new(),
            queued_bytes: 0,
            reserved_bytes: 0,
            planning: Production::Running,
            is_stopped: false,
        };
        let (state, [has_item, has_room, has_place]) = (Mutex::new(state), Default::default());
        Self {
            state,
            has_item,
            has_room,
            has_place,
            most_places,
            most_queued_bytes,
            most_reserved_bytes,
        }
    }

    fn lock(&self) -> MutexGuard<'_, QueueState<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits on `signal` until `has_room` holds. Fails once the queue has been stopped.
    fn wait_for(
        &self,
        signal: &Condvar,
        has_room: impl Fn(&QueueState<T>) -> bool,
    ) -> Result<MutexGuard<'_, QueueState<T>>> {
        let waited = signal.wait_while(self.lock(), |state| !state.is_stopped && !has_room(state));
        let state = waited.unwrap_or_else(PoisonError::into_inner);
        if state.is_stopped { Err(Failure::Interrupted) } else { Ok(state) }
    }

    /// The right to add places, which the planner holds.
    pub fn places(&self) -> Places<'_, T> {
        Places { queue: self, end: Production::Abandoned }
    }

    /// The next item in order, if it comes within `patience`.
    pub fn pop(&self, patience: Duration) -> Popped<T> {
        // Even a wait of no length puts a thread to sleep.
        let (mut state, mut has_waited) = (self.lock(), patience.is_zero());
        loop {
            let planning = state.planning;
            let production = match state.places.front_mut() {
                None if planning == Production::Finished => return Popped::End,
                None => planning,
                Some(first) => match first.items.pop_front() {
                    Some((item, bytes)) => {
                        state.queued_bytes -= bytes;
                        self.has_room.notify_all();
                        return Popped::Item(item);
                    }
                    None => first.production,
                },
            };
            match production {
                Production::Finished => {
                    state.places.pop_front();
                    state.first += 1;
                    self.has_room.notify_all();
                    self.has_place.notify_one();
                }
                Production::Abandoned => return Popped::Abandoned,
                Production::Running if has_waited => return Popped::NotYet,
                Production::Running => {
                    let waited = self.has_item.wait_timeout(state, patience);
                    (state, has_waited) = (waited.unwrap_or_else(PoisonError::into_inner).0, true);
                }
            }
        }
    }

    /// Wakes the merge if it is at this place. The lock goes first, or the merge would wake to wait
    /// for that.
    fn wake_merge(&self, state: MutexGuard<QueueState<T>>, place: u64) {
        let is_first = state.first == place;
        drop(state);
        if is_first {
            self.has_item.notify_one();
        }
    }

    /// Fails every wait, now and later.
    pub fn stop(&self) {
        self.lock().is_stopped = true;
        self.has_room.notify_all();
        self.has_place.notify_one();
    }
}

/// Adds places to the end of the queue. Dropped without `finish`, it abandons the queue.
pub(super) struct Places<'a, T> {
    queue: &'a ReorderQueue<T>,
    end: Production,
}

impl<'a, T> Places<'a, T> {
    pub fn add(&self) -> Result<Producer<'a, T>> {
        let queue = self.queue;
        let mut state =
            queue.wait_for(&queue.has_place, |state| state.places.len() < queue.most_places)?;
        let number = state.first + state.places.len() as u64;
        state
            .places
            .push_back(QueuePlace { items: VecDeque::new(), production: Production::Running });
        Ok(Producer { queue, number, end: Production::Abandoned })
    }

    pub fn finish(mut self) {
        self.end = Production::Finished;
    }
}

impl<T> Drop for Places<'_, T> {
    fn drop(&mut self) {
        self.queue.lock().planning = self.end;
        self.queue.has_item.notify_one();
    }
}

/// Fills one place. Dropped without `finish`, it abandons the place.
pub(super) struct Producer<'a, T> {
    queue: &'a ReorderQueue<T>,
    pub number: u64,
    end: Production,
}

impl<'a, T> Producer<'a, T> {
    /// The thread must have finished its earlier places, since this may wait for them to be merged.
    pub fn send(&self, item: T, bytes: usize) -> Result<()> {
        self.add(item, bytes)?;
        self.queue.wake_merge(self.queue.lock(), self.number);
        Ok(())
    }

    /// Sends the last item. That wakes the merge once, where `send` and `finish` would twice.
    pub fn finish_with(self, item: T, bytes: usize) -> Result<()> {
        self.add(item, bytes).map(|()| self.finish())
    }

    fn add(&self, item: T, bytes: usize) -> Result<()> {
        let Self { queue, number, .. } = *self;
        let mut state = queue.wait_for(&queue.has_room, |state| {
            state.queued_bytes + bytes <= queue.most_queued_bytes
                || (state.first == number && state.places[0].items.is_empty())
        })?;
        state.queued_bytes += bytes;
        self.place(&mut state).items.push_back((item, bytes));
        Ok(())
    }

    /// Waits until the thread may use this much memory beyond its own share. As for `send`, it
    /// must have finished its earlier places.
    pub fn reserve(&self, bytes: usize) -> Result<Reservation<'a, T>> {
        let Self { queue, number, .. } = *self;
        let mut state = queue.wait_for(&queue.has_room, |state| {
            state.reserved_bytes + bytes <= queue.most_reserved_bytes || state.first == number
        })?;
        state.reserved_bytes += bytes;
        Ok(Reservation { queue, bytes })
    }

    pub fn finish(mut self) {
        self.end = Production::Finished;
    }

    fn place<'s>(&self, state: &'s mut QueueState<T>) -> &'s mut QueuePlace<T> {
        let index = (self.number - state.first) as usize;
        &mut state.places[index]
    }
}

impl<T> Drop for Producer<'_, T> {
    fn drop(&mut self) {
        let mut state = self.queue.lock();
        self.place(&mut state).production = self.end;
        self.queue.wake_merge(state, self.number);
    }
}

/// Memory that a thread may use until this is dropped.
pub(super) struct Reservation<'a, T> {
    queue: &'a ReorderQueue<T>,
    bytes: usize,
}

impl<T> Drop for Reservation<'_, T> {
    fn drop(&mut self) {
        self.queue.lock().reserved_bytes -= self.bytes;
        self.queue.has_room.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::thread;

    use super::*;

    const PATIENCE: Duration = Duration::from_millis(1);

    #[test]
    fn items_come_in_the_order_of_their_places_within_the_limits() {
        let queue = &ReorderQueue::new(6, 20, 10);
        let (working, most_working) = (&AtomicUsize::new(0), &AtomicUsize::new(0));
        let mut popped = Vec::new();
        thread::scope(|scope| {
            scope.spawn(move || {
                let places = queue.places();
                for _ in 0..50 {
                    let producer = places.add().unwrap();
                    scope.spawn(move || {
                        let reservation = producer.reserve(6).unwrap();
                        most_working.fetch_max(working.fetch_add(1, SeqCst) + 1, SeqCst);
                        (0..5)
                            .for_each(|item| producer.send(5 * producer.number + item, 7).unwrap());
                        working.fetch_sub(1, SeqCst);
                        drop(reservation);
                        producer.finish();
                    });
                }
                places.finish();
            });
            loop {
                assert!(queue.lock().queued_bytes <= 20 + 7);
                match queue.pop(PATIENCE) {
                    Popped::Item(item) => popped.push(item),
                    Popped::NotYet => {}
                    end => break assert_eq!(end, Popped::End),
                }
            }
        });
        assert!(popped.into_iter().eq(0..250));
        assert!(most_working.load(SeqCst) <= 2, "only one fits beside the first place");
    }

    #[test]
    fn an_abandoned_place_is_reported_after_what_came_before_it() {
        let queue = ReorderQueue::new(4, 100, 0);
        let places = queue.places();
        let [first, second] = [(); 2].map(|()| places.add().unwrap());
        drop(second);
        assert_eq!(queue.pop(PATIENCE), Popped::NotYet);
        first.send('a', 1).unwrap();
        first.finish();
        assert_eq!(
            [queue.pop(PATIENCE), queue.pop(PATIENCE)],
            [Popped::Item('a'), Popped::Abandoned]
        );
    }

    #[test]
    fn stopping_wakes_a_producer_that_waits() {
        let queue = ReorderQueue::new(4, 0, 0);
        let places = queue.places();
        let [_first, second] = [(); 2].map(|()| places.add().unwrap());
        thread::scope(|scope| {
            let waiting = scope.spawn(|| second.send((), 1));
            queue.stop();
            assert!(matches!(waiting.join().unwrap(), Err(Failure::Interrupted)));
        });
    }
}
