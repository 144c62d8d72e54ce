//! Holds the fast path through frames to the plain decoders, on sound and damaged files.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;

use fastrand::Rng;

use super::*;
use crate::helpers::{Helpers, TaskBoard};
use crate::source::samples::{bgzf, random_streams};

/// The pieces of text that were read in full, and then the fault or the rest.
fn in_pieces(mut reader: impl Read, piece: usize) -> (Vec<u8>, Result<(), String>) {
    let mut text = Vec::new();
    loop {
        let before = text.len();
        text.resize(before + piece, 0);
        let mut filled = before;
        while filled < text.len() {
            match reader.read(&mut text[filled..]) {
                Ok(0) => return (text[..filled].to_vec(), Ok(())),
                Ok(count) => filled += count,
                Err(fault) => return (text[..before].to_vec(), Err(fault.to_string())),
            }
        }
    }
}

/// Runs `test` beside two helpers, and gives the number of tasks that they ran.
fn with_helpers(test: impl FnOnce(&FrameBoard) + Send) -> usize {
    let helpers = Helpers::among(2);
    let board = TaskBoard::new(&helpers, 4 << 20);
    let (is_over, tasks) = (AtomicBool::new(false), AtomicUsize::new(0));
    let _helping = [helpers.join(), helpers.join()];
    let help = || {
        while !is_over.load(Relaxed) {
            let _ = helpers.woken.recv_timeout(std::time::Duration::from_millis(10));
            while let Some(task) = board.take_newest() {
                FrameTask::run(task);
                tasks.fetch_add(1, Relaxed);
            }
        }
    };
    thread::scope(|scope| {
        scope.spawn(help);
        scope.spawn(help);
        let tested = scope.spawn(|| test(&board)).join();
        is_over.store(true, Relaxed);
        tested.unwrap();
    });
    tasks.into_inner()
}

/// A device that fails after its last byte, if it is broken.
struct Disk<'a> {
    bytes: &'a [u8],
    is_broken: bool,
}

impl Read for Disk<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.bytes.read(buffer)? {
            0 if self.is_broken => Err(io::Error::other("a bad sector")),
            count => Ok(count),
        }
    }
}

fn damage(rng: &mut Rng, stored: &mut Vec<u8>) {
    let near = rng.usize(..stored.len().min(24));
    let at = rng.choice([near, stored.len() - 1 - near]).filter(|_| rng.bool());
    let at = at.unwrap_or(rng.usize(..stored.len()));
    match rng.u8(..5) {
        0 => stored.truncate(at + 1),
        1 => drop(stored.splice(at..at, vec![0; rng.usize(1..9)])),
        2 => stored.extend(b"1 2\n"),
        _ => stored[at] ^= 1 << rng.u32(..8),
    }
}

#[test]
fn frames_give_the_text_and_the_fault_of_the_plain_decoder() {
    let all = numbers(60_000);
    let tasks = with_helpers(|board| {
        for seed in 0..150 {
            let rng = &mut Rng::with_seed(seed);
            let most = rng.choice([100, 20_000, all.len()]).unwrap();
            let text = &all[..rng.usize(..most)];
            let sound = random_streams(rng, text);
            let codec = codec_of(&sound).unwrap();
            for round in 0..8 {
                let mut bytes = sound.clone();
                if round > 1 {
                    damage(rng, &mut bytes);
                }
                let limit = WindowLimit { frame: 1 << rng.u32(12..24), ..WindowLimit::default() };
                let open = || {
                    Decompressed::new(codec, Disk { bytes: &bytes, is_broken: round == 1 }, limit)
                };
                let piece = rng.usize(100..50_000);
                let plain = in_pieces(open(), piece);
                assert!(round > 0 || plain == (text.to_vec(), Ok(())), "seed {seed}");
                for board in [None, Some(board.clone())] {
                    let fast = in_pieces(open().by_frames(board), piece);
                    assert_eq!(
                        (&fast.1, fast.0.len()),
                        (&plain.1, plain.0.len()),
                        "seed {seed}, round {round}"
                    );
                    assert!(fast.0 == plain.0, "seed {seed}, round {round}");
                }
            }
        }
    });
    assert!(tasks > 0);
}

#[test]
fn a_deflated_member_reads_alike_whatever_size_its_archive_states() {
    let (text, mut rng) = (numbers(2000), Rng::with_seed(1));
    let gzip = compressed("gzip", &text);
    for round in 0..500 {
        let mut stored = gzip[10..gzip.len() - 8].to_vec();
        if round % 2 == 1 {
            damage(&mut rng, &mut stored);
        }
        let size = rng.choice([0, text.len() - 1, text.len(), text.len(), usize::MAX]).unwrap();
        let open = || {
            Decompressed::new(&Deflate, &stored[..], WindowLimit::default()).of_size(size as u64)
        };
        assert!(in_pieces(open().by_frames(None), 999) == in_pieces(open(), 999), "round {round}");
    }
}

#[test]
fn the_usual_files_take_the_fast_path_unless_they_outgrow_their_memory() {
    let (text, helpers) = (numbers(50_000), Helpers::among(1));
    // This helper never takes a task, so the reader must take them all back.
    let (_helping, board) = (helpers.join(), TaskBoard::new(&helpers, 1 << 20));
    let in_frames = |pack: fn(&[u8]) -> Vec<u8>| text.chunks(9000).flat_map(pack).collect();
    for (stored, is_one_frame) in [
        (compressed("gzip", &text), true),
        (compressed("zstd", &text), true),
        (in_frames(bgzf), false),
        (in_frames(|text| zstd::bulk::compress(text, 1).unwrap()), false),
    ] {
        for memory in [text.len(), 1 << 20] {
            let mut frames =
                FrameReader::new(codec_of(&stored).unwrap(), None, memory, Some(board.clone()));
            let (mut input, mut buffer, mut found) = (Lookahead::new(&stored[..]), [0; 999], 0);
            while let count @ 1.. = frames.read(&mut input, &mut buffer) {
                found += count;
            }
            assert_eq!(found, if is_one_frame && memory == text.len() { 0 } else { text.len() });
        }
    }
}
