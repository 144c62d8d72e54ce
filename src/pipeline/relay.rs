//! Hands something on from each part of a file to the next, though other workers read those.

use crossbeam_channel::{Receiver, Sender, bounded};

use super::dispatcher::Dispatcher;
use crate::problem::Result;

/// One part's place in the chain.
pub(super) struct Relay<T> {
    before: Option<Receiver<T>>,
    after: Sender<T>,
}

impl<T: Default> Relay<T> {
    /// The place of each part in turn.
    pub fn chain() -> impl Iterator<Item = Self> {
        let mut before = None;
        std::iter::repeat_with(move || {
            let (after, next) = bounded(1);
            Self { before: before.replace(next), after }
        })
    }

    pub fn is_first(&self) -> bool {
        self.before.is_none()
    }

    /// Waits for what the earlier parts hand on.
    pub fn receive(&self, dispatcher: &mut Dispatcher) -> Result<T> {
        let Some(before) = &self.before else { return Ok(T::default()) };
        // A value that never comes means that the file or the job has failed, and any will do.
        let value = match before.try_recv() {
            Ok(value) => value,
            Err(_) => dispatcher.drain().map(|()| before.recv().unwrap_or_default())?,
        };
        dispatcher.clock.skip();
        Ok(value)
    }

    pub fn send(self, value: T) {
        let _ = self.after.send(value);
    }
}
