//! The ways in which a file may be compressed. Each is known by its first bytes, not its name.
//!
//! A [`Codec`] decodes one stream, and `kinds` has one for each format. [`Decompressed`] is the one
//! reader over them all: it goes from stream to stream, and holds their windows to the limit.

mod kinds;
#[cfg(test)]
mod tests;

use std::io::{self, Read};

use self::kinds::Gzip;
pub(super) use self::kinds::{Bzip2, Deflate, Xz, ZipLzma, Zstd};
use super::fault::ReadFault;
use crate::budget::Budget;

/// No codec needs more of a stream than this to know it and its window.
const HEADER_BYTES: usize = 64;
const INPUT_BYTES: usize = 64 << 10;
/// The windows of every level of zstd up to 19, and of xz up to its default. They count among the
/// few megabytes that a thread needs to read, and not against the budget.
const USUAL_WINDOW_BYTES: u64 = 8 << 20;
/// What zstd's own decoder takes by default. A window up to this is read under any memory limit.
const LEAST_WINDOW_LIMIT: u64 = 128 << 20;

pub(super) trait Codec: Sync {
    fn name(&self) -> &'static str;

    /// Whether a stream starts with these bytes. Those that are only found in a zip have no mark.
    fn recognises(&self, _start: &[u8]) -> bool {
        false
    }

    /// `size` is that of the decoded bytes, if an archive tells it.
    fn decoder(&self, start: &[u8], size: Option<u64>) -> io::Result<Box<dyn StreamDecoder>>;
}

pub(super) trait StreamDecoder: Send {
    /// Decodes what it can. `input` is empty only when no more will come.
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> io::Result<DecodedStep>;

    /// The most that it will keep of what it has decoded, if that can be a lot.
    fn window_bytes(&self) -> u64 {
        0
    }
}

pub(super) struct DecodedStep {
    consumed: usize,
    produced: usize,
    ends_stream: bool,
}

/// The codec of a file that starts with these bytes, if it is compressed.
pub(super) fn codec_of(start: &[u8]) -> Option<&'static dyn Codec> {
    let codecs: [&dyn Codec; 4] = [&Gzip, &Zstd, &Bzip2, &Xz];
    codecs.into_iter().find(|codec| codec.recognises(start))
}

/// How much of a window a stream may fill. It does not depend on the number of threads, so neither
/// does which files are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct WindowLimit(u64);

impl WindowLimit {
    /// For a job with this memory limit, or with the default.
    pub fn within(memory: Option<usize>) -> Self {
        Self(LEAST_WINDOW_LIMIT.max(memory.unwrap_or(Budget::DEFAULT_TOTAL) as u64))
    }
}

impl Default for WindowLimit {
    fn default() -> Self {
        Self::within(None)
    }
}

/// The decoded bytes of one or more streams. Zeros may follow any of them, as they do on tapes
/// and in files that were written in whole blocks.
pub(super) struct Decompressed<R> {
    codec: &'static dyn Codec,
    limit: WindowLimit,
    size: Option<u64>,
    input: Lookahead<R>,
    stream: StreamState,
}

enum StreamState {
    BeforeFirst,
    Within { decoder: Box<dyn StreamDecoder>, decoded_bytes: u64 },
    After,
}

impl<R: Read> Decompressed<R> {
    pub fn new(codec: &'static dyn Codec, stored: R, limit: WindowLimit) -> Self {
        let input = Lookahead { stored, buffer: Vec::new(), taken: 0 };
        Self { codec, limit, size: None, input, stream: StreamState::BeforeFirst }
    }

    /// Tells the codec how many bytes there are to decode.
    pub fn of_size(self, size: u64) -> Self {
        Self { size: Some(size), ..self }
    }

    /// The memory that the current stream may come to hold, once that is more than the usual.
    /// A window takes none until it is filled, so a short stream is free whatever it declares.
    pub fn window_bytes(&self) -> u64 {
        match &self.stream {
            StreamState::Within { decoder, decoded_bytes }
                if decoder.window_bytes().min(*decoded_bytes) > USUAL_WINDOW_BYTES =>
            {
                decoder.window_bytes().min(self.limit.0)
            }
            _ => 0,
        }
    }

    /// Passes over the padding after a stream, and says whether another comes.
    fn has_next_stream(&mut self) -> io::Result<bool> {
        loop {
            let input = self.input.peek(HEADER_BYTES)?;
            match input.iter().take_while(|&&byte| byte == 0).count() {
                0 if input.is_empty() => return Ok(false),
                0 if self.codec.recognises(input) => return Ok(true),
                0 => return Err(self.damaged("is followed by something else")),
                zeros => self.input.taken += zeros,
            }
        }
    }

    fn undecodable(&self, cause: &io::Error) -> io::Error {
        match cause.kind() {
            io::ErrorKind::UnexpectedEof => self.damaged("ends early"),
            _ => self.damaged(&format!("cannot be decoded ({cause})")),
        }
    }

    fn damaged(&self, how: &str) -> io::Error {
        ReadFault::damaged(format!("its {} data {how}", self.codec.name()))
    }
}

impl<R: Read> Read for Decompressed<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        while !output.is_empty() {
            let StreamState::Within { decoder, decoded_bytes } = &mut self.stream else {
                if matches!(self.stream, StreamState::After) && !self.has_next_stream()? {
                    break;
                }
                let decoder = self.codec.decoder(self.input.peek(HEADER_BYTES)?, self.size);
                let decoder = decoder.map_err(|cause| self.undecodable(&cause))?;
                self.stream = StreamState::Within { decoder, decoded_bytes: 0 };
                continue;
            };
            let step = match decoder.step(self.input.peek(1)?, output) {
                Ok(step) => step,
                Err(cause) => return Err(self.undecodable(&cause)),
            };
            self.input.taken += step.consumed;
            *decoded_bytes += step.produced as u64;
            let window = decoder.window_bytes();
            if window.min(*decoded_bytes) > self.limit.0 {
                return Err(ReadFault::Window { codec: self.codec.name(), bytes: window }.into());
            }
            if step.ends_stream {
                self.stream = StreamState::After;
            } else if step.consumed == 0 && step.produced == 0 {
                return Err(self.damaged("ends early"));
            }
            if step.produced > 0 {
                return Ok(step.produced);
            }
        }
        Ok(0)
    }
}

/// A buffered reader that can show a whole header, wherever the reads happen to end.
struct Lookahead<R> {
    stored: R,
    buffer: Vec<u8>,
    taken: usize,
}

impl<R: Read> Lookahead<R> {
    /// At least `least` bytes, unless the input ends first.
    fn peek(&mut self, least: usize) -> io::Result<&[u8]> {
        if self.buffer.len() - self.taken < least {
            self.buffer.drain(..std::mem::take(&mut self.taken));
            self.buffer.reserve_exact(INPUT_BYTES);
            self.stored.by_ref().take(INPUT_BYTES as u64).read_to_end(&mut self.buffer)?;
        }
        Ok(&self.buffer[self.taken..])
    }
}
