//! The ways in which a file may be compressed. Each is known by its first bytes, not its name.
//!
//! A [`Codec`] decodes one stream, and `kinds` has one for each format. [`Decompressed`] is the one
//! reader over them all: it goes from stream to stream, and holds their windows to the limit.
//! Streams whose `extents` can be told beforehand take a fast path through `frames`.

mod extents;
mod frames;
mod input;
mod kinds;
mod libdeflate;
#[cfg(test)]
mod tests;

use std::io::{self, Read};

pub(crate) use self::frames::{FrameBoard, FrameTask};
use self::frames::{FrameReader, Framing, StreamStart};
use self::input::Lookahead;
use self::kinds::Gzip;
pub(super) use self::kinds::{Bzip2, Deflate, Xz, ZipLzma, Zstd};
use super::SPAN;
use super::fault::ReadFault;
use crate::budget::Budget;

/// No codec needs more of a stream than this to know it and its window.
const HEADER_BYTES: usize = 64;
/// The windows of every level of zstd up to 19, and of xz up to its default. They count among the
/// few megabytes that a thread needs to read, and not against the budget.
const USUAL_WINDOW_BYTES: u64 = 8 << 20;
/// What zstd's own decoder takes by default. A window up to this is read under any memory limit.
const LEAST_WINDOW_LIMIT: u64 = 128 << 20;
/// The most memory for a frame and its text. Nothing is parsed until all of a frame is decoded.
const MOST_FRAME_BYTES: usize = 16 << 20;

pub(super) trait Codec: Sync {
    fn name(&self) -> &'static str;

    /// Whether a stream starts with these bytes. Those that are only found in a zip have no mark.
    fn recognises(&self, _start: &[u8]) -> bool {
        false
    }

    /// `size` is that of the decoded bytes, if an archive tells it.
    fn decoder(&self, start: &[u8], size: Option<u64>) -> io::Result<Box<dyn StreamDecoder>>;

    fn frame(&self, _start: &StreamStart) -> Framing {
        Framing::Unknown
    }

    /// Whether a frame is decoded faster in one piece. If not, that is worth it only for helpers.
    fn is_faster_whole(&self) -> bool {
        false
    }

    /// Decodes a frame into `text`, and gives the length of that. It gives `None` unless `stored` is
    /// exactly one sound stream that fits.
    fn decode_frame(&self, mut stored: &[u8], text: &mut [u8]) -> Option<usize> {
        let (mut decoder, mut produced) = (self.decoder(stored, None).ok()?, 0);
        loop {
            // With room for all of a frame, zstd would accept some damage that it refuses otherwise.
            let end = text.len().min(produced + SPAN);
            let step = decoder.step(stored, &mut text[produced..end]).ok()?;
            (stored, produced) = (&stored[step.consumed..], produced + step.produced);
            if step.ends_stream || step.consumed + step.produced == 0 {
                return (step.ends_stream && stored.is_empty()).then_some(produced);
            }
        }
    }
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

/// How much of its text a decoder may keep.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct WindowLimit {
    /// How much of a window a stream may fill. It does not depend on the number of threads, so
    /// neither does which files are read.
    filled: u64,
    /// The memory for a frame that is decoded in one piece. A larger one is streamed.
    frame: usize,
}

impl WindowLimit {
    pub fn within(budget: Budget) -> Self {
        let filled = LEAST_WINDOW_LIMIT.max(budget.total as u64);
        Self { filled, frame: budget.worker().min(MOST_FRAME_BYTES) }
    }
}

impl Default for WindowLimit {
    fn default() -> Self {
        Self::within(Budget { total: Budget::DEFAULT_TOTAL, threads: 1 })
    }
}

/// The decoded bytes of one or more streams. Zeros may follow any of them, as they do on tapes
/// and in files that were written in whole blocks.
pub(super) struct Decompressed<R> {
    codec: &'static dyn Codec,
    limit: WindowLimit,
    size: Option<u64>,
    input: Lookahead<R>,
    /// `None` between streams.
    stream: Option<OpenStream>,
    frames: Option<FrameReader>,
}

struct OpenStream {
    decoder: Box<dyn StreamDecoder>,
    decoded_bytes: u64,
}

impl<R: Read> Decompressed<R> {
    pub fn new(codec: &'static dyn Codec, stored: R, limit: WindowLimit) -> Self {
        Self { codec, limit, size: None, input: Lookahead::new(stored), stream: None, frames: None }
    }

    /// Tells the codec how many bytes there are to decode.
    pub fn of_size(self, size: u64) -> Self {
        Self { size: Some(size), ..self }
    }

    /// Takes the fast path where it can, for a caller that will read all of the text. Frames ahead
    /// of the reader are offered on `board`.
    pub fn by_frames(self, board: Option<FrameBoard>) -> Self {
        let frames = FrameReader::new(self.codec, self.size, self.limit.frame, board);
        Self { frames: Some(frames), ..self }
    }

    /// The memory that the current stream may come to hold, once that is more than the usual.
    /// A window takes none until it is filled, so a short stream is free whatever it declares.
    pub fn window_bytes(&self) -> u64 {
        match &self.stream {
            Some(OpenStream { decoder, decoded_bytes })
                if decoder.window_bytes().min(*decoded_bytes) > USUAL_WINDOW_BYTES =>
            {
                decoder.window_bytes().min(self.limit.filled)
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
                zeros => self.input.advance(zeros),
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
            let Some(OpenStream { decoder, decoded_bytes }) = &mut self.stream else {
                if let Some(frames) = &mut self.frames
                    && let count @ 1.. = frames.read(&mut self.input, output)
                {
                    return Ok(count);
                }
                if !self.input.is_at_start() && !self.has_next_stream()? {
                    break;
                }
                let decoder = self.codec.decoder(self.input.peek(HEADER_BYTES)?, self.size);
                let decoder = decoder.map_err(|cause| self.undecodable(&cause))?;
                self.stream = Some(OpenStream { decoder, decoded_bytes: 0 });
                continue;
            };
            let step = match decoder.step(self.input.peek(1)?, output) {
                Ok(step) => step,
                Err(cause) => return Err(self.undecodable(&cause)),
            };
            self.input.advance(step.consumed);
            *decoded_bytes += step.produced as u64;
            let window = decoder.window_bytes();
            if window.min(*decoded_bytes) > self.limit.filled {
                return Err(ReadFault::Window { codec: self.codec.name(), bytes: window }.into());
            }
            if step.ends_stream {
                self.stream = None;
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
