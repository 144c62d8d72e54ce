//! A compressed tar and its members, which can only be reached one after another.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::delivery::{MemberReceiver, MemberSender, member_channel};
use super::file::ArchiveFile;
use super::tar_member::member_stamp;
use crate::cancel::Cancel;
use crate::source::codec::{Codec, Decompressed, WindowLimit};
use crate::source::fault::{ReadFault, job_has_ended};
use crate::source::store::{Content, ReadMethod, Store};
use crate::source::{SPAN, Source, Stamp};

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) struct PackedTar {
    pub file: Arc<ArchiveFile>,
    pub codec: &'static dyn Codec,
    pub limit: WindowLimit,
    pub parked: ParkedTar,
}

/// Where the last member that was opened by itself ended, so that reading them again in order takes
/// linear time. All the archives of a job share one, since it holds a descriptor and a window.
#[derive(Clone, Default)]
pub(in crate::source) struct ParkedTar(Arc<Mutex<Option<UnpackedTar>>>);

impl PackedTar {
    pub fn unpack(&self, cancel: &Cancel) -> io::Result<UnpackedTar> {
        let bytes = Decompressed::new(self.codec, self.file.open_at(0)?, self.limit);
        let bytes = BufReader::with_capacity(SPAN, bytes);
        Ok(UnpackedTar { file: self.file.clone(), bytes, position: 0, cancel: cancel.clone() })
    }

    fn unpack_from(&self, offset: u64, cancel: &Cancel) -> io::Result<UnpackedTar> {
        let is_before = |parked: &UnpackedTar| {
            Arc::ptr_eq(&parked.file, &self.file) && parked.position <= offset
        };
        let parked = lock(&self.parked.0).take().filter(is_before);
        let mut tar = match parked {
            Some(parked) => UnpackedTar { cancel: cancel.clone(), ..parked },
            None => self.unpack(cancel)?,
        };
        tar.skip(offset - tar.position).map(|()| tar)
    }
}

/// A tar as it comes out of its compression. It can only seek forwards.
pub(super) struct UnpackedTar {
    file: Arc<ArchiveFile>,
    /// Every byte goes through the buffer. So the decoder is called alike whichever members are
    /// wanted, and in a damaged archive every shard gets as far as the others.
    bytes: BufReader<Decompressed<File>>,
    position: u64,
    cancel: Cancel,
}

impl UnpackedTar {
    /// Passes over at most `most` bytes, after showing them to `look`.
    fn advance(&mut self, most: u64, look: impl FnOnce(&[u8])) -> io::Result<usize> {
        if self.cancel.is_set() {
            return Err(job_has_ended());
        }
        let bytes = self.bytes.fill_buf()?;
        let count = most.min(bytes.len() as u64) as usize;
        look(&bytes[..count]);
        self.bytes.consume(count);
        self.position += count as u64;
        Ok(count)
    }

    fn skip(&mut self, mut left: u64) -> io::Result<()> {
        while left > 0 {
            match self.advance(left, |_| {})? {
                0 => return Err(ReadFault::ends_early()),
                count => left -= count as u64,
            }
        }
        Ok(())
    }
}

impl Read for UnpackedTar {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.advance(buffer.len() as u64, |bytes| buffer[..bytes.len()].copy_from_slice(bytes))
    }
}

impl Seek for UnpackedTar {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Current(step @ 0..) = to else {
            return Err(io::ErrorKind::Unsupported.into());
        };
        self.skip(step as u64).map(|()| self.position)
    }
}

pub(in crate::source) struct PackedMember {
    tar: Arc<PackedTar>,
    bytes: Range<u64>,
    /// Where its bytes arrive, from when they are promised until it is opened or passed over.
    delivered: Mutex<Option<MemberReceiver>>,
}

impl PackedMember {
    pub(super) fn new(tar: Arc<PackedTar>, bytes: Range<u64>) -> Self {
        Self { tar, bytes, delivered: Mutex::default() }
    }

    /// Makes its next reader wait for the bytes that are sent.
    pub(super) fn expect_delivery(&self) -> MemberSender {
        let (sender, receiver) = member_channel(self.bytes.end - self.bytes.start);
        *lock(&self.delivered) = Some(receiver);
        sender
    }

    /// Decompresses the tar as far as this member.
    pub(super) fn find(&self, cancel: &Cancel) -> io::Result<FoundMember> {
        if self.tar.file.has_changed() {
            return Err(ReadFault::Changed.into());
        }
        let tar = Some(self.tar.unpack_from(self.bytes.start, cancel)?);
        Ok(FoundMember { tar, end: self.bytes.end, parked: self.tar.parked.clone() })
    }
}

impl Store for PackedMember {
    fn stamp(&self, _: &Source) -> Option<Stamp> {
        Some(member_stamp(&self.tar.file, &self.bytes))
    }

    fn open(&self, _: &Source, _: ReadMethod, cancel: &Cancel) -> io::Result<Box<dyn Content>> {
        let delivered = lock(&self.delivered).take();
        Ok(match delivered {
            Some(receiver) => Box::new(RefCell::new(receiver)),
            None => Box::new(RefCell::new(self.find(cancel)?)),
        })
    }

    fn as_packed_member(&self) -> Option<&PackedMember> {
        Some(self)
    }
}

impl Source {
    /// Whether the thread that lists the inputs may have to wait until this one has been read.
    pub(crate) fn is_delivered(&self) -> bool {
        self.store.as_packed_member().is_some()
    }

    /// Gives up the delivery of a source that will not be opened.
    pub(crate) fn pass_over(&self) {
        if let Some(member) = self.store.as_packed_member() {
            *lock(&member.delivered) = None;
        }
    }
}

/// A member that is decompressed by the thread that reads it.
pub(super) struct FoundMember {
    /// `None` after a failure.
    tar: Option<UnpackedTar>,
    end: u64,
    parked: ParkedTar,
}

impl Read for FoundMember {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut tar = self.tar.take().ok_or_else(job_has_ended)?;
        let wanted = (self.end - tar.position).min(buffer.len() as u64) as usize;
        tar.read_exact(&mut buffer[..wanted])?;
        self.tar = Some(tar);
        Ok(wanted)
    }
}

impl Drop for FoundMember {
    fn drop(&mut self) {
        *lock(&self.parked.0) = self.tar.take();
    }
}

impl<R: Read> Content for RefCell<R> {
    fn reader(&self, _: u64) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(BorrowedReader(self)))
    }
}

struct BorrowedReader<'a, R>(&'a RefCell<R>);

impl<R: Read> Read for BorrowedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.borrow_mut().read(buffer)
    }
}
