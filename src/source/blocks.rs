//! Cuts text into blocks. Block k holds the lines that start in the k-th span of the text, so
//! the cuts are the same however the bytes arrive and whichever thread reads them.

use std::cell::Cell;
use std::io::{self, Read};
use std::ops::Range;
use std::rc::Rc;

use super::decode::DecodedText;
use super::fault::ReadFault;
use super::{Decoding, FrameBoard, unreadable};
use crate::problem::{Message, Problem};
use crate::text::limits::{LINE_BYTES, line_too_long};
use crate::text::{Detection, Detector, Head};

/// Small enough that a block's text, edges and values stay in a core's second-level cache.
/// Changing it changes the last bits of sums, and so outdates stored states.
pub(crate) const SPAN: usize = 128 << 10;
/// Read past a span's end in the hope of finding the line's end there.
const OVERHANG: usize = 4 << 10;

/// Bytes are read to addresses that agree with their offsets to this. Otherwise the kernel's copy
/// takes twice as long on AMD's Zen 3.
pub(crate) const CACHE_LINE: usize = 64;

/// Why a file's text ends early.
#[derive(Debug)]
pub(crate) enum Stop {
    /// The file holds no numbers at all. The text says what it holds instead.
    NotData(Message),
    Failed(Problem),
    /// The problem is with the line after those already handed out.
    FailedAtNextLine(Problem),
}

impl From<io::Error> for Stop {
    fn from(cause: io::Error) -> Self {
        match ReadFault::of(&cause) {
            Some(&ReadFault::OtherFormat(what)) => Self::NotData(what.into()),
            _ => Self::Failed(unreadable(&cause)),
        }
    }
}

/// A file's text, all in memory or seen through a buffer that moves forward.
pub(crate) enum Text<'a> {
    Whole(&'a [u8]),
    Streamed(Buffered<'a>),
}

pub(crate) struct Buffered<'a> {
    reader: Box<dyn Read + 'a>,
    buffer: &'a mut Vec<u8>,
    /// The part of the text that the buffer holds.
    held: Range<u64>,
    /// Where in the buffer that part starts.
    lead: usize,
    ended: bool,
    window_bytes: Option<Rc<Cell<u64>>>,
    /// The edges of the blocks that stay in the buffer, as offsets in the text.
    kept: Vec<u64>,
}

/// Blocks that follow each other, in a buffer that their text has given up.
pub(crate) struct KeptBlocks {
    buffer: Vec<u8>,
    edges: Vec<usize>,
}

impl KeptBlocks {
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.edges.windows(2).map(|edges| &self.buffer[edges[0]..edges[1]])
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.buffer.len()
    }

    pub fn into_buffer(self) -> Vec<u8> {
        self.buffer
    }
}

impl<'a> Text<'a> {
    /// `reader` yields the text from `offset` on.
    pub fn streamed(reader: Box<dyn Read + 'a>, offset: u64, buffer: &'a mut Vec<u8>) -> Self {
        Self::Streamed(Buffered::new(reader, offset, buffer))
    }

    /// The text that these bytes stand for. Mapped bytes have no buffer, and take `spare`.
    pub fn decoded(
        mut self,
        decoding: &Decoding,
        board: &FrameBoard,
        spare: &'a mut Vec<u8>,
    ) -> io::Result<Self> {
        if decoding.can_split(self.view(0, SPAN + OVERHANG)?.0) {
            return Ok(self);
        }
        let board = Some(board.clone());
        let (DecodedText { text, window_bytes }, buffer) = match self {
            Self::Whole(bytes) => {
                let (start, rest) = bytes.split_at(bytes.len().min(OVERHANG));
                (decoding.text(start.to_vec(), rest, board)?, spare)
            }
            Self::Streamed(Buffered { reader, buffer, held, lead, ended, .. }) => {
                let rest = if ended { Box::new(io::empty()) } else { reader };
                (decoding.text(buffer[lead..][..held.end as usize].to_vec(), rest, board)?, buffer)
            }
        };
        let window_bytes = Some(window_bytes);
        Ok(Self::Streamed(Buffered { window_bytes, ..Buffered::new(text, 0, buffer) }))
    }

    /// The memory that decompressing it may come to take, once that is more than the usual.
    pub fn window_bytes(&self) -> u64 {
        match self {
            Self::Streamed(Buffered { window_bytes: Some(bytes), .. }) => bytes.get(),
            _ => 0,
        }
    }

    /// Settles the dialect from as much of the start as it takes.
    pub fn head(&mut self, detector: &mut Detector) -> Result<Head, Stop> {
        let mut wanted = SPAN + OVERHANG;
        loop {
            let (start, whole) = self.view(0, wanted)?;
            match detector.detect(start, whole) {
                Detection::Found(head) => return Ok(head),
                Detection::NeedMore => wanted = 2 * start.len(),
                Detection::NotData(what) => return Err(Stop::NotData(what)),
                Detection::Failed(problem) => return Err(Stop::Failed(problem)),
            }
        }
    }

    /// The text above the data. Call it before any block is taken.
    pub fn preamble(&mut self, head: &Head) -> io::Result<&[u8]> {
        Ok(&self.view(0, head.data_start)?.0[..head.data_start])
    }

    /// The whole lines among the first `length` bytes of data, and whether there are no more. Call
    /// it before any block is taken.
    pub fn first_rows(&mut self, head: &Head, length: usize) -> io::Result<(&[u8], bool)> {
        let rows = &self.view(0, head.data_start + length + 1)?.0[head.data_start..];
        if rows.len() <= length {
            return Ok((rows, true));
        }
        let end = memchr::memrchr(head.dialect.syntax.line_end, &rows[..length]);
        Ok((&rows[..end.unwrap_or(length)], false))
    }

    /// Where the first line that starts within `range` starts, or the range's end if none does.
    pub fn first_line_in(&mut self, range: Range<u64>, line_end: u8) -> io::Result<u64> {
        let mut from = range.start - 1;
        while from < range.end {
            let (text, at_end) = self.view(from, SPAN + OVERHANG)?;
            let text = &text[..text.len().min(SPAN + OVERHANG + 1)];
            match memchr::memchr(line_end, text) {
                Some(end) => return Ok(from + end as u64 + 1),
                None if at_end && text.is_empty() => break,
                None => from += text.len() as u64,
            }
        }
        Ok(range.end)
    }

    /// The block whose first line starts at `start`. Empty at the end of the text.
    pub fn block(&mut self, start: u64, line_end: u8) -> Result<&[u8], Stop> {
        let in_span = SPAN - (start % SPAN as u64) as usize;
        let mut wanted = in_span + OVERHANG;
        let length = loop {
            let (text, at_end) = self.view(start, wanted)?;
            if text.len() < in_span {
                break text.len();
            }
            let last_line =
                memchr::memrchr(line_end, &text[..in_span - 1]).map_or(0, |end| end + 1);
            let allowed = &text[last_line..text.len().min(last_line + LINE_BYTES + 1)];
            match memchr::memchr(line_end, allowed) {
                Some(end) => break last_line + end + 1,
                None if allowed.len() > LINE_BYTES && last_line > 0 => break last_line,
                None if allowed.len() > LINE_BYTES => {
                    return Err(Stop::FailedAtNextLine(line_too_long()));
                }
                None if at_end => break text.len(),
                None => wanted = 2 * text.len(),
            }
        };
        Ok(&self.view(start, length)?.0[..length])
    }

    /// Whether blocks can be kept. A text that is all in memory has no buffer to give up.
    pub fn can_keep(&self) -> bool {
        matches!(self, Self::Streamed(_))
    }

    /// Keeps the latest block in the buffer, after any that are kept already.
    pub fn keep(&mut self, block: Range<u64>) {
        if let Self::Streamed(stream) = self {
            stream.kept.pop();
            stream.kept.extend([block.start, block.end]);
        }
    }

    /// The blocks that were kept, without a copy. The text goes on in the `next` buffer.
    pub fn take_kept(&mut self, next: impl FnOnce() -> Vec<u8>) -> Option<KeptBlocks> {
        let Self::Streamed(stream) = self else { return None };
        let (end, mut next) = (*stream.kept.last()?, next());
        let edges = stream.kept.iter().map(|&edge| stream.place_from(edge).start).collect();
        let rest = &stream.buffer[stream.place_from(end)];
        next.resize(next.len().max(rest.len()), 0);
        next[..rest.len()].copy_from_slice(rest);
        (stream.held.start, stream.lead) = (end, 0);
        stream.kept.clear();
        Some(KeptBlocks { buffer: std::mem::replace(stream.buffer, next), edges })
    }

    /// At least `wanted` bytes from `from` unless the text ends first, and whether that is all.
    fn view(&mut self, from: u64, wanted: usize) -> io::Result<(&[u8], bool)> {
        match self {
            Self::Whole(text) => Ok((text.get(from as usize..).unwrap_or_default(), true)),
            Self::Streamed(stream) => {
                if !stream.ended && stream.held.end < from + wanted as u64 {
                    let first = stream.kept.first().copied().unwrap_or(from);
                    stream.refill(first, (from - first) as usize + wanted)?;
                }
                Ok((&stream.buffer[stream.place_from(from)], stream.ended))
            }
        }
    }
}

impl<'a> Buffered<'a> {
    fn new(reader: Box<dyn Read + 'a>, offset: u64, buffer: &'a mut Vec<u8>) -> Self {
        let (held, kept) = (offset..offset, Vec::new());
        Self { reader, buffer, held, lead: 0, ended: false, window_bytes: None, kept }
    }

    fn place_from(&self, from: u64) -> Range<usize> {
        let at = |offset: u64| self.lead + (offset - self.held.start) as usize;
        at(from)..at(self.held.end)
    }

    fn refill(&mut self, from: u64, wanted: usize) -> io::Result<()> {
        if self.buffer.len() < wanted + CACHE_LINE {
            self.buffer.resize(wanted + CACHE_LINE, 0);
        }
        let place = self.place_from(from);
        let mut filled = place.len();
        self.lead = (from as usize).wrapping_sub(self.buffer.as_ptr().addr()) % CACHE_LINE;
        if place.start != self.lead {
            self.buffer.copy_within(place, self.lead);
        }
        // The blocks that are kept must be found even if the read fails.
        self.held.start = from;
        while filled < wanted && !self.ended {
            match self.reader.read(&mut self.buffer[self.lead..][filled..wanted]) {
                Ok(count) => (filled, self.ended) = (filled + count, count == 0),
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(cause),
            }
        }
        self.held.end = from + filled as u64;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cuts(mut text: Text, range: Range<u64>) -> Vec<u64> {
        let mut start =
            if range.start == 0 { 0 } else { text.first_line_in(range.clone(), b'\n').unwrap() };
        let mut cuts = Vec::new();
        while start < range.end {
            cuts.push(start);
            start += text.block(start, b'\n').unwrap().len() as u64;
        }
        cuts
    }

    #[test]
    fn blocks_start_at_the_first_line_of_each_span_however_the_text_is_read() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20 {
            let (mut bytes, mut expected) = (Vec::new(), Vec::<u64>::new());
            while bytes.len() < 6 * SPAN {
                if expected.last().is_none_or(|&last| last as usize / SPAN < bytes.len() / SPAN) {
                    expected.push(bytes.len() as u64);
                }
                let to_span_end = SPAN - bytes.len() % SPAN - 1;
                let length = [0, 9, 5000, to_span_end, to_span_end + 1, 2 * SPAN][rng.usize(..6)];
                bytes.resize(bytes.len() + length, b'1');
                bytes.push(b'\n');
            }
            let (all, mut buffer) = (0..bytes.len() as u64, Vec::new());
            assert_eq!(cuts(Text::Whole(&bytes), all.clone()), expected);
            let in_parts = all.clone().step_by(SPAN).flat_map(|start| {
                let offset = start.saturating_sub(1);
                let text = Text::streamed(Box::new(&bytes[offset as usize..]), offset, &mut buffer);
                cuts(text, start..all.end.min(start + SPAN as u64))
            });
            assert_eq!(in_parts.collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn kept_blocks_are_the_same_blocks_even_if_the_text_then_fails() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20 {
            let mut bytes = Vec::new();
            while bytes.len() < 12 * SPAN {
                bytes.resize(
                    bytes.len() + [9, 5000, 9000, 2 * SPAN][rng.usize(..4)],
                    rng.u8(48..58),
                );
                bytes.push(b'\n');
            }
            let mut blocks = |keeps: bool| {
                let (mut buffer, mut blocks, mut start) = (Vec::new(), Vec::new(), 0);
                // Reading a folder is an error.
                let failing = bytes.chain(std::fs::File::open(".").unwrap());
                let mut text = Text::streamed(Box::new(failing), 0, &mut buffer);
                loop {
                    let block = text.block(start, b'\n').ok().map(<[u8]>::to_vec);
                    match &block {
                        Some(block) if keeps => text.keep(start..start + block.len() as u64),
                        _ => blocks.extend(block.clone()),
                    }
                    if block.is_none() || rng.u8(..3) == 0 {
                        let kept = text.take_kept(|| vec![b'x'; rng.usize(..SPAN)]);
                        blocks.extend(kept.iter().flat_map(KeptBlocks::iter).map(<[u8]>::to_vec));
                    }
                    let Some(block) = block else { return blocks };
                    start += block.len() as u64;
                }
            };
            let plain = blocks(false);
            assert!(plain.len() > 1 && plain == blocks(true));
        }
    }

    #[test]
    fn a_line_without_end_is_refused_after_the_lines_before_it() {
        let mut buffer = Vec::new();
        let mut text = Text::streamed(Box::new(b"1\n2\n".chain(io::repeat(b'3'))), 0, &mut buffer);
        assert_eq!(text.block(0, b'\n').unwrap(), b"1\n2\n");
        assert!(matches!(text.block(4, b'\n'), Err(Stop::FailedAtNextLine(_))));
    }
}
