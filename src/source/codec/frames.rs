//! The fast path of decompression: streams that are decoded in one piece, on any thread.
//!
//! A frame is a stream whose length is known before it is decoded, and that fits in a worker's
//! memory: a small gzip file or member of a zip, a block of BGZF, or a frame of zstd. This module
//! never reports a fault. It puts back whatever it cannot decode, for the plain decoder to judge.

use std::collections::VecDeque;
use std::io::{Cursor, Read};
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::input::Lookahead;
use super::{Codec, HEADER_BYTES};
use crate::helpers::{Offer, TaskBoard};

/// Frames are gathered until they take this much, which is worth waking a helper for.
const RUN_BYTES: usize = 768 << 10;
/// Text is seldom less than twice as long as its frame, so a longer frame would not fit with it.
const STORED_PART: usize = 3;

/// The stored bytes at the start of a stream.
pub(in crate::source) struct StreamStart<'a> {
    pub bytes: &'a [u8],
    /// Whether they are all that is left of the file, and whether they are its first.
    pub is_all: bool,
    pub is_first: bool,
    /// The size of the file's text, if an archive tells it.
    pub size: Option<u64>,
}

/// What a codec can tell of a stream without decoding it.
pub(in crate::source) enum Framing {
    Found(FrameSize),
    NeedMore,
    Unknown,
}

/// It may be wrong, since it comes from the file. Decoding then fails.
#[derive(Clone, Copy)]
pub(in crate::source) struct FrameSize {
    pub stored: usize,
    pub most_text: u64,
}

/// Frames that follow each other.
struct FrameRun {
    codec: &'static dyn Codec,
    stored: Vec<u8>,
    frames: Vec<FrameSize>,
}

/// The text of a run's frames as far as the first that failed, and their stored length.
#[derive(Default)]
struct DecodedRun {
    text: Vec<u8>,
    consumed: usize,
}

impl FrameRun {
    fn most_text(&self) -> usize {
        self.frames.iter().map(|frame| frame.most_text as usize).sum()
    }

    fn decode(&self) -> DecodedRun {
        let (mut text, mut consumed, mut produced) = (vec![0; self.most_text()], 0, 0);
        for frame in &self.frames {
            let stored = &self.stored[consumed..][..frame.stored];
            let room = &mut text[produced..][..frame.most_text as usize];
            let Some(length) = self.codec.decode_frame(stored, room) else { break };
            (consumed, produced) = (consumed + frame.stored, produced + length);
        }
        text.truncate(produced);
        DecodedRun { text, consumed }
    }
}

/// Frames for a helper to decode.
pub(crate) struct FrameTask {
    run: Arc<FrameRun>,
    result: Sender<DecodedRun>,
}

impl FrameTask {
    pub fn run(self) {
        // The file may have failed meanwhile, and then nobody wants the text.
        let _ = self.result.send(self.run.decode());
    }
}

pub(crate) type FrameBoard = Arc<TaskBoard<FrameTask>>;

struct OfferedRun {
    run: Arc<FrameRun>,
    offer: Offer<FrameTask>,
    result: Receiver<DecodedRun>,
}

impl OfferedRun {
    fn finish(self) -> (Arc<FrameRun>, DecodedRun) {
        if let Some(task) = self.offer.take_back() {
            task.run();
        }
        // A helper that panicked has decoded nothing.
        (self.run, self.result.recv().unwrap_or_default())
    }
}

/// Reads the text of a file's frames, in order.
pub(super) struct FrameReader {
    codec: &'static dyn Codec,
    size: Option<u64>,
    /// The most memory for a frame and its text.
    most_bytes: usize,
    board: Option<FrameBoard>,
    text: Cursor<Vec<u8>>,
    offered: VecDeque<OfferedRun>,
    /// After one frame has failed no other is tried, since each failure wastes those ahead of it.
    has_failed: bool,
}

impl FrameReader {
    pub fn new(
        codec: &'static dyn Codec,
        size: Option<u64>,
        most_bytes: usize,
        board: Option<FrameBoard>,
    ) -> Self {
        let (text, offered) = Default::default();
        let has_failed = size.is_some_and(|size| size > most_bytes as u64);
        Self { codec, size, most_bytes, board, text, offered, has_failed }
    }

    /// Gives 0 once `input` is at its end, or at a stream that is left to the plain decoder.
    pub fn read(&mut self, input: &mut Lookahead<impl Read>, output: &mut [u8]) -> usize {
        loop {
            match self.text.read(output) {
                Ok(count @ 1..) => return count,
                _ => self.text = Cursor::default(),
            }
            let Some(text) = self.next_text(input) else { return 0 };
            self.text = Cursor::new(text);
        }
    }

    fn next_text(&mut self, input: &mut Lookahead<impl Read>) -> Option<Vec<u8>> {
        let (run, DecodedRun { text, consumed }) = match self.offered.pop_front() {
            Some(oldest) => {
                self.offer_runs(input);
                oldest.finish()
            }
            None if !self.codec.is_faster_whole() && self.board_with_room().is_none() => {
                return None;
            }
            None => {
                let run = Arc::new(self.next_run(input)?);
                self.offer_runs(input);
                (run.clone(), run.decode())
            }
        };
        if consumed < run.stored.len() {
            let mut rest = run.stored[consumed..].to_vec();
            self.offered.drain(..).for_each(|later| rest.extend(&later.run.stored));
            input.put_back(rest);
            self.has_failed = true;
        }
        Some(text)
    }

    fn board_with_room(&self) -> Option<&FrameBoard> {
        self.board.as_ref().filter(|board| board.wants_more(self.offered.len()))
    }

    fn offer_runs(&mut self, input: &mut Lookahead<impl Read>) {
        while let Some(board) = self.board_with_room()
            && let Some(run) = self.next_run(input).map(Arc::new)
        {
            let (sender, result) = bounded(1);
            let bytes = run.stored.len() + run.most_text();
            let offer = board.offer(FrameTask { run: run.clone(), result: sender }, bytes);
            self.offered.push_back(OfferedRun { run, offer, result });
        }
    }

    fn next_run(&self, input: &mut Lookahead<impl Read>) -> Option<FrameRun> {
        let mut run = FrameRun { codec: self.codec, stored: Vec::new(), frames: Vec::new() };
        let mut bytes = 0;
        while !self.has_failed
            && bytes < RUN_BYTES.min(self.most_bytes / 2)
            && let Some(frame) = self.next_frame(input)
            && frame.stored as u64 + frame.most_text <= (self.most_bytes - bytes) as u64
        {
            bytes += frame.stored + frame.most_text as usize;
            run.stored.extend_from_slice(&input.look_ahead(frame.stored).0[..frame.stored]);
            input.advance(frame.stored);
            run.frames.push(frame);
        }
        (!run.frames.is_empty()).then_some(run)
    }

    /// The frame that starts `input`, all of which has then been read.
    fn next_frame(&self, input: &mut Lookahead<impl Read>) -> Option<FrameSize> {
        let (is_first, most_stored) = (input.is_at_start(), self.most_bytes / STORED_PART);
        let mut wanted = HEADER_BYTES;
        loop {
            let (bytes, is_all) = input.look_ahead(wanted);
            let has_ended = is_all || bytes.len() < wanted;
            wanted =
                match self.codec.frame(&StreamStart { bytes, is_all, is_first, size: self.size }) {
                    Framing::Found(frame) if !(1..=most_stored).contains(&frame.stored) => {
                        return None;
                    }
                    Framing::Found(frame) if frame.stored <= bytes.len() => return Some(frame),
                    Framing::Found(frame) if !has_ended => frame.stored,
                    // The search may start again at the frame's start, so the steps must grow.
                    Framing::NeedMore if !has_ended && bytes.len() <= most_stored => {
                        (2 * bytes.len()).min(most_stored + 1)
                    }
                    _ => return None,
                };
        }
    }
}
