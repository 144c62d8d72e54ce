//! Compressed files of every build, for tests.

use std::io::Write;

use fastrand::Rng;
use flate2::{Compression, GzBuilder};

fn gzip(header: GzBuilder, level: u32, text: &[u8]) -> Vec<u8> {
    let mut encoder = header.write(Vec::new(), Compression::new(level));
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

/// One block, of at most 64 KiB.
pub(crate) fn bgzf(text: &[u8]) -> Vec<u8> {
    let mut block = gzip(GzBuilder::new().extra(*b"BC\x02\0\0\0"), 1, text);
    let length = u16::try_from(block.len() - 1).unwrap();
    block[16..18].copy_from_slice(&length.to_le_bytes());
    block
}

fn zstd_frame(rng: &mut Rng, text: &[u8]) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.include_checksum(rng.bool()).unwrap();
    encoder.set_pledged_src_size(rng.bool().then_some(text.len() as u64)).unwrap();
    encoder.write_all(text).unwrap();
    let skippable = [0x50 + rng.u8(..16), 0x2a, 0x4d, 0x18, 2, 0, 0, 0, b'9', b'\n'];
    [&skippable[..if rng.u8(..4) == 0 { 10 } else { 0 }], &encoder.finish().unwrap()].concat()
}

/// `text` as gzip, BGZF or zstd: in one stream or many, some of them empty or padded with zeros.
pub(crate) fn random_streams(rng: &mut Rng, mut text: &[u8]) -> Vec<u8> {
    let (kind, is_padded, mut stored) = (rng.u8(..3), rng.u8(..4) == 0, Vec::new());
    let longest = if kind == 0 { 60_000 } else { rng.choice([9000, 400_000, 1 << 30]).unwrap() };
    while stored.is_empty() || !text.is_empty() || rng.u8(..4) == 0 {
        let piece = text.split_off(..rng.usize(..longest).min(text.len())).unwrap();
        stored.extend(match kind {
            0 => bgzf(piece),
            1 => gzip(GzBuilder::new().filename("log"), rng.u32(..3), piece),
            _ => zstd_frame(rng, piece),
        });
        if is_padded && rng.u8(..4) == 0 {
            stored.resize(stored.len() + rng.usize(..600), 0);
        }
    }
    stored
}
