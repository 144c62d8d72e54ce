//! Buffers the stored bytes of a compressed file.

use std::io::{self, Read};

use crate::source::fault::duplicate;

pub(super) const INPUT_BYTES: usize = 64 << 10;

/// A buffered reader that can show a whole header or frame, wherever the reads happen to end.
pub(super) struct Lookahead<R> {
    stored: R,
    buffer: Vec<u8>,
    /// The part of `buffer` that has been read and not taken.
    start: usize,
    end: usize,
    /// How many bytes have been taken.
    position: u64,
    /// Why there is no more to read, once that is so.
    ending: Option<io::Result<()>>,
}

impl<R: Read> Lookahead<R> {
    pub fn new(stored: R) -> Self {
        Self { stored, buffer: Vec::new(), start: 0, end: 0, position: 0, ending: None }
    }

    pub fn is_at_start(&self) -> bool {
        self.position == 0
    }

    /// At least `least` bytes, unless the input ends first. What it shows, and where it fails,
    /// depend on the position alone. So a decoder meets damage alike however far we have looked.
    pub fn peek(&mut self, least: usize) -> io::Result<&[u8]> {
        let length = self.up_to_boundary(least);
        self.fill(length);
        let bytes = &self.buffer[self.start..self.end];
        match &self.ending {
            Some(Err(cause)) if bytes.len() < length => Err(duplicate(cause)),
            _ => Ok(&bytes[..length.min(bytes.len())]),
        }
    }

    /// As much as has been read, which is at least what [`Self::peek`] shows, and whether that is
    /// all that there is. Where that would fail, this shows nothing.
    pub fn look_ahead(&mut self, least: usize) -> (&[u8], bool) {
        if self.peek(least).is_err() {
            return (&[], false);
        }
        let bytes = &self.buffer[self.start..self.end];
        match self.ending {
            Some(Err(_)) => {
                let past_boundary = (self.position + bytes.len() as u64) % INPUT_BYTES as u64;
                (&bytes[..bytes.len() - past_boundary as usize], false)
            }
            _ => (bytes, self.ending.is_some()),
        }
    }

    pub fn advance(&mut self, count: usize) {
        self.start += count;
        self.position += count as u64;
    }

    /// Undoes the taking of the latest bytes.
    pub fn put_back(&mut self, mut bytes: Vec<u8>) {
        self.position -= bytes.len() as u64;
        bytes.extend(&self.buffer[self.start..self.end]);
        (self.start, self.end, self.buffer) = (0, bytes.len(), bytes);
    }

    /// The length that covers `least` bytes and ends at a multiple of [`INPUT_BYTES`].
    fn up_to_boundary(&self, least: usize) -> usize {
        let past_boundary = (self.position % INPUT_BYTES as u64) as usize;
        (past_boundary + least).next_multiple_of(INPUT_BYTES) - past_boundary
    }

    fn fill(&mut self, length: usize) {
        if self.end - self.start >= length || self.ending.is_some() {
            return;
        }
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            self.end -= std::mem::take(&mut self.start);
        }
        if self.buffer.len() < length {
            self.buffer.resize(length, 0);
        }
        while self.end < length && self.ending.is_none() {
            match self.stored.read(&mut self.buffer[self.end..length]) {
                Ok(0) => self.ending = Some(Ok(())),
                Ok(count) => self.end += count,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => self.ending = Some(Err(cause)),
            }
        }
    }
}
