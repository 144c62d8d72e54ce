//! Finds where a stream of gzip or zstd ends, and how much text it holds, from its headers alone.

use super::frames::{FrameSize, Framing, StreamStart};

/// With this flag a gzip header has a checksum, which libdeflate would not check.
const GZIP_HEADER_SUM: u8 = 2;
/// A header, an empty block, a checksum and a size.
const LEAST_GZIP_BYTES: usize = 20;

pub(super) const ZSTD_MARK: &[u8] = b"\x28\xb5\x2f\xfd";
pub(super) const ZSTD_SINGLE_SEGMENT: u8 = 0x20;
const ZSTD_HAS_CHECKSUM: u8 = 4;
const ZSTD_BLOCK_BYTES: u64 = 128 << 10;

/// A block of BGZF states its length. Any other member is taken to be the whole of its file.
pub(super) fn gzip_member(&StreamStart { bytes, is_all, is_first, .. }: &StreamStart) -> Framing {
    let stored = match *bytes {
        [0x1f, 0x8b, 8, 4, _, _, _, _, _, _, _, _, b'B', b'C', 2, 0, low, high, ..] => {
            usize::from(u16::from_le_bytes([low, high])) + 1
        }
        [0x1f, 0x8b, 8, flags, ..] if is_first && flags & GZIP_HEADER_SUM == 0 => match is_all {
            true => bytes.len(),
            false => return Framing::NeedMore,
        },
        _ => return Framing::Unknown,
    };
    match bytes.get(..stored).and_then(<[u8]>::last_chunk) {
        _ if stored < LEAST_GZIP_BYTES => Framing::Unknown,
        Some(&size) => {
            Framing::Found(FrameSize { stored, most_text: u32::from_le_bytes(size).into() })
        }
        None => Framing::NeedMore,
    }
}

pub(super) fn zstd_frame(bytes: &[u8]) -> Framing {
    match *bytes {
        [0x50..=0x5f, 0x2a, 0x4d, 0x18, a, b, c, d, ..] => {
            let stored = (u32::from_le_bytes([a, b, c, d]) as usize).saturating_add(8);
            Framing::Found(FrameSize { stored, most_text: 0 })
        }
        _ if bytes.starts_with(ZSTD_MARK) => {
            zstd_blocks(bytes).map_or(Framing::NeedMore, Framing::Found)
        }
        _ => Framing::Unknown,
    }
}

/// Goes from one block's header to the next, as section 3.1.1 of RFC 8878 lays them out.
fn zstd_blocks(bytes: &[u8]) -> Option<FrameSize> {
    let flags = *bytes.get(ZSTD_MARK.len())?;
    let is_single = usize::from(flags & ZSTD_SINGLE_SEGMENT != 0);
    let size_field = [is_single, 2, 4, 8][usize::from(flags >> 6)];
    let dictionary_field = [0, 1, 2, 4][usize::from(flags & 3)];
    let mut stored = ZSTD_MARK.len() + 1 + (1 - is_single) + dictionary_field + size_field;
    let (mut most_text, mut is_last) = (0, false);
    while !is_last {
        let &[low, middle, high] = bytes.get(stored..)?.first_chunk()?;
        let header = u32::from_le_bytes([low, middle, high, 0]);
        let (length, text) = match ((header >> 1) & 3, header >> 3) {
            (0, raw) => (raw, raw.into()),
            (1, repeats) => (1, repeats.into()),
            (_, compressed) => (compressed, ZSTD_BLOCK_BYTES),
        };
        stored += 3 + length as usize;
        most_text += text;
        is_last = header & 1 == 1;
    }
    let stated = zstd::zstd_safe::get_frame_content_size(bytes).ok().flatten();
    let checksum = if flags & ZSTD_HAS_CHECKSUM != 0 { 4 } else { 0 };
    Some(FrameSize {
        stored: stored + checksum,
        most_text: most_text.min(stated.unwrap_or(u64::MAX)),
    })
}
