//! Hands the members of a compressed tar from the thread that lists them to the workers.
//!
//! That thread also decompresses them, and delivers each in pieces to whichever worker gets it.
//! [`ReadAhead`] bounds the pieces that wait. While they fit, that thread goes on to the next
//! members, and several workers parse at once. A member of any size passes through.
//!
//! No wait can be circular. Members are delivered in order, so the earliest that is unfinished has
//! either all its pieces or the thread's attention, and a member with none waiting always gets one.

use std::borrow::Borrow;
use std::io::{self, Cursor, Read};
use std::ops::ControlFlow;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, unbounded};

use super::packed::lock;
use crate::cancel::Cancel;
use crate::source::fault::{ReadFault, duplicate, job_has_ended};
use crate::source::{SPAN, Source, SourceSink};

const PIECE_BYTES: usize = SPAN;
/// What a piece and its channel take beside the bytes, which matters when members are tiny.
const PIECE_OVERHEAD_BYTES: usize = 2 << 10;
/// Members are handed on at least this often, so that the workers start before the room is full.
const FLUSH_BYTES: usize = 1 << 20;
/// How often a thread that waits for room looks for a cancellation.
const SPELL: Duration = Duration::from_millis(10);

/// The two ends of the channel that carries a member of this size.
pub(super) fn member_channel(size: u64) -> (MemberSender, MemberReceiver) {
    let (sender, receiver) = unbounded();
    (
        MemberSender { pieces: sender, size },
        MemberReceiver { pieces: receiver, piece: None, left: size },
    )
}

pub(super) struct MemberSender {
    pieces: Sender<io::Result<Piece>>,
    size: u64,
}

pub(super) struct MemberReceiver {
    pieces: Receiver<io::Result<Piece>>,
    piece: Option<Piece>,
    /// The bytes of the pieces that have yet to be taken.
    left: u64,
}

impl Read for MemberReceiver {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.is_none() && self.left > 0 {
            // The other thread drops its end when it is cancelled, which ends this wait.
            let piece = self.pieces.recv().map_err(|_| job_has_ended())??;
            self.left -= piece.bytes.get_ref().len() as u64;
            self.piece = Some(piece);
        }
        let count = self.piece.as_mut().map_or(Ok(0), |piece| piece.bytes.read(buffer))?;
        self.piece.take_if(|piece| piece.bytes.position() == piece.bytes.get_ref().len() as u64);
        Ok(count)
    }
}

/// Some of a member's bytes. They count as waiting until this is dropped.
struct Piece {
    bytes: Cursor<Vec<u8>>,
    waiting: Arc<WaitingBytes>,
}

#[derive(Default)]
struct WaitingBytes {
    total: Mutex<usize>,
    has_fallen: Condvar,
}

impl Piece {
    fn new(bytes: Vec<u8>, waiting: &Arc<WaitingBytes>) -> Self {
        *lock(&waiting.total) += bytes.len() + PIECE_OVERHEAD_BYTES;
        Self { bytes: Cursor::new(bytes), waiting: waiting.clone() }
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        *lock(&self.waiting.total) -= self.bytes.get_ref().len() + PIECE_OVERHEAD_BYTES;
        self.waiting.has_fallen.notify_one();
    }
}

/// Hands on the sources that have been listed so far.
type Flush<'a> = &'a mut dyn FnMut() -> ControlFlow<()>;

/// The room for pieces that have been decompressed and not yet read.
pub(crate) struct ReadAhead {
    most_bytes: usize,
    waiting: Arc<WaitingBytes>,
    unflushed_bytes: usize,
    cancel: Cancel,
}

impl ReadAhead {
    pub fn new(most_bytes: usize, cancel: &Cancel) -> Self {
        let (waiting, cancel) = (Arc::default(), cancel.clone());
        Self { most_bytes: most_bytes.max(FLUSH_BYTES), waiting, unflushed_bytes: 0, cancel }
    }

    /// Has `sink` take a source that was listed earlier, and delivers it if it is a member of a
    /// compressed tar. A failure is its reader's to tell of.
    pub fn add_listed<S: Borrow<Source>>(
        &mut self,
        source: S,
        sink: &mut dyn SourceSink<S>,
    ) -> ControlFlow<()> {
        let store = source.borrow().store.clone();
        let Some(member) = store.as_packed_member() else { return sink.add(source) };
        let sender = member.expect_delivery();
        sink.add(source)?;
        match member.find(&self.cancel) {
            Ok(mut content) => {
                let delivered = self.deliver(sender, &mut content, &mut || sink.flush());
                delivered.unwrap_or(ControlFlow::Continue(()))
            }
            Err(cause) => {
                let _ = sender.pieces.send(Err(cause));
                ControlFlow::Continue(())
            }
        }
    }

    /// Delivers `content` for as long as it is wanted, and then waits for room for the next member.
    pub(super) fn deliver(
        &mut self,
        MemberSender { pieces, size: mut left }: MemberSender,
        content: &mut dyn Read,
        flush: Flush,
    ) -> io::Result<ControlFlow<()>> {
        while left > 0 {
            let mut bytes = vec![0; left.min(PIECE_BYTES as u64) as usize];
            if let Err(mut cause) = content.read_exact(&mut bytes) {
                if cause.kind() == io::ErrorKind::UnexpectedEof {
                    cause = ReadFault::ends_early();
                }
                let _ = pieces.send(Err(duplicate(&cause)));
                return Err(cause);
            }
            left -= bytes.len() as u64;
            self.unflushed_bytes += bytes.len();
            if pieces.send(Ok(Piece::new(bytes, &self.waiting))).is_err() {
                break;
            }
            if self.wait_for_room(|| left > 0 && pieces.is_empty(), flush).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Only sources that have been handed on can be read, and so make room.
    fn wait_for_room(&mut self, is_starved: impl Fn() -> bool, flush: Flush) -> ControlFlow<()> {
        let is_full = |total: &mut usize| *total > self.most_bytes && !is_starved();
        let must_wait = is_full(&mut lock(&self.waiting.total));
        if must_wait || self.unflushed_bytes >= FLUSH_BYTES {
            self.unflushed_bytes = 0;
            flush()?;
        }
        let mut total = lock(&self.waiting.total);
        while must_wait && is_full(&mut total) {
            if self.cancel.is_set() {
                return ControlFlow::Break(());
            }
            let waited = self.waiting.has_fallen.wait_timeout(total, SPELL);
            total = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        ControlFlow::Continue(())
    }
}
