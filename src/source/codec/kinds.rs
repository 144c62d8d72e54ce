//! Each codec's mark and window, and its library's decoder.

use std::io;

use lzma_rust2::{Action, LzmaStream, StreamResult, XzStream};
use zstd::stream::raw::{DParameter, Operation};

use super::extents::{ZSTD_MARK, ZSTD_SINGLE_SEGMENT, gzip_member, zstd_frame};
use super::frames::{FrameSize, Framing, StreamStart};
use super::libdeflate::{DeflateWrapping, inflate};
use super::{Codec, DecodedStep, StreamDecoder};

pub(super) struct Gzip;

impl Codec for Gzip {
    fn name(&self) -> &'static str {
        "gzip"
    }

    fn recognises(&self, start: &[u8]) -> bool {
        start.starts_with(b"\x1f\x8b")
    }

    fn decoder(&self, _: &[u8], _: Option<u64>) -> io::Result<Box<dyn StreamDecoder>> {
        Ok(Box::new(flate2::Decompress::new_gzip(15)))
    }

    fn frame(&self, start: &StreamStart) -> Framing {
        gzip_member(start)
    }

    fn is_faster_whole(&self) -> bool {
        true
    }

    fn decode_frame(&self, stored: &[u8], text: &mut [u8]) -> Option<usize> {
        inflate(DeflateWrapping::Gzip, stored, text)
    }
}

/// What gzip holds, without its header and its checksum.
pub(in crate::source) struct Deflate;

impl Codec for Deflate {
    fn name(&self) -> &'static str {
        "deflate"
    }

    fn decoder(&self, _: &[u8], _: Option<u64>) -> io::Result<Box<dyn StreamDecoder>> {
        Ok(Box::new(flate2::Decompress::new(false)))
    }

    fn frame(&self, start: &StreamStart) -> Framing {
        match start.size.filter(|_| start.is_first) {
            Some(most_text) if start.is_all => {
                Framing::Found(FrameSize { stored: start.bytes.len(), most_text })
            }
            Some(_) => Framing::NeedMore,
            None => Framing::Unknown,
        }
    }

    fn is_faster_whole(&self) -> bool {
        true
    }

    fn decode_frame(&self, stored: &[u8], text: &mut [u8]) -> Option<usize> {
        inflate(DeflateWrapping::Bare, stored, text)
    }
}

impl StreamDecoder for flate2::Decompress {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> io::Result<DecodedStep> {
        let (read, written) = (self.total_in(), self.total_out());
        let status = self.decompress(input, output, flate2::FlushDecompress::None)?;
        Ok(DecodedStep {
            consumed: (self.total_in() - read) as usize,
            produced: (self.total_out() - written) as usize,
            ends_stream: status == flate2::Status::StreamEnd,
        })
    }
}

pub(in crate::source) struct Bzip2;

impl Codec for Bzip2 {
    fn name(&self) -> &'static str {
        "bzip2"
    }

    /// The mark is plain letters, so that of the first block, or of the end, is required too.
    fn recognises(&self, start: &[u8]) -> bool {
        let [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..] = start else { return false };
        rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17\x72\x45\x38\x50\x90")
    }

    fn decoder(&self, _: &[u8], _: Option<u64>) -> io::Result<Box<dyn StreamDecoder>> {
        Ok(Box::new(bzip2::Decompress::new(false)))
    }
}

impl StreamDecoder for bzip2::Decompress {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> io::Result<DecodedStep> {
        let (read, written) = (self.total_in(), self.total_out());
        let status = self.decompress(input, output).map_err(io::Error::other)?;
        Ok(DecodedStep {
            consumed: (self.total_in() - read) as usize,
            produced: (self.total_out() - written) as usize,
            ends_stream: status == bzip2::Status::StreamEnd,
        })
    }
}

/// Each frame is a stream, a skippable one too.
pub(in crate::source) struct Zstd;

const ZSTD_MOST_WINDOW_LOG: u32 = if usize::BITS == 32 { 30 } else { 31 };

impl Codec for Zstd {
    fn name(&self) -> &'static str {
        "zstd"
    }

    fn recognises(&self, start: &[u8]) -> bool {
        start.starts_with(ZSTD_MARK) || matches!(start, [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
    }

    fn decoder(&self, start: &[u8], _: Option<u64>) -> io::Result<Box<dyn StreamDecoder>> {
        let mut decoder = zstd::stream::raw::Decoder::new()?;
        decoder.set_parameter(DParameter::WindowLogMax(ZSTD_MOST_WINDOW_LOG))?;
        Ok(Box::new(ZstdDecoder { decoder, window_bytes: zstd_window_bytes(start) }))
    }

    fn frame(&self, start: &StreamStart) -> Framing {
        zstd_frame(start.bytes)
    }
}

/// A frame that states its size keeps no more than that. A frame of a single segment states
/// nothing else; any other has its window in the byte after its flags.
fn zstd_window_bytes(start: &[u8]) -> u64 {
    let Some(&[flags, window, ..]) = start.strip_prefix(ZSTD_MARK) else { return 0 };
    let size = zstd::zstd_safe::get_frame_content_size(start).ok().flatten();
    if flags & ZSTD_SINGLE_SEGMENT != 0 {
        return size.unwrap_or(0);
    }
    let base = 1u64 << (10 + (window >> 3));
    (base + base / 8 * u64::from(window & 7)).min(size.unwrap_or(u64::MAX))
}

struct ZstdDecoder {
    decoder: zstd::stream::raw::Decoder<'static>,
    window_bytes: u64,
}

impl StreamDecoder for ZstdDecoder {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> io::Result<DecodedStep> {
        let status = self.decoder.run_on_buffers(input, output)?;
        Ok(DecodedStep {
            consumed: status.bytes_read,
            produced: status.bytes_written,
            ends_stream: status.remaining == 0,
        })
    }

    fn window_bytes(&self) -> u64 {
        self.window_bytes
    }
}

pub(in crate::source) struct Xz;

impl Codec for Xz {
    fn name(&self) -> &'static str {
        "xz"
    }

    fn recognises(&self, start: &[u8]) -> bool {
        start.starts_with(b"\xfd7zXZ\0")
    }

    fn decoder(&self, _: &[u8], _: Option<u64>) -> io::Result<Box<dyn StreamDecoder>> {
        Ok(Box::new(XzStream::new(false)))
    }
}

impl StreamDecoder for XzStream {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> io::Result<DecodedStep> {
        Ok(self.process(input, output, lzma_action(input))?.into())
    }

    /// The dictionary of the current block. Rounding kibibytes down to mebibytes takes off the
    /// decoder's own state.
    fn window_bytes(&self) -> u64 {
        u64::from(self.memory_usage().unwrap_or(0) >> 10) << 20
    }
}

/// LZMA as a zip holds it: a version, the length of the properties, those, and then the stream.
pub(in crate::source) struct ZipLzma;

const ZIP_LZMA_HEADER_BYTES: usize = 9;

impl Codec for ZipLzma {
    fn name(&self) -> &'static str {
        "LZMA"
    }

    fn decoder(&self, start: &[u8], size: Option<u64>) -> io::Result<Box<dyn StreamDecoder>> {
        let Some(&[_, _, 5, 0, properties, ref dictionary @ ..]) =
            start.first_chunk::<ZIP_LZMA_HEADER_BYTES>()
        else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let dictionary_bytes = u32::from_le_bytes(*dictionary);
        // The stream need not mark its end.
        let size = size.unwrap_or(u64::MAX);
        let stream = LzmaStream::new_with_props(size, properties, dictionary_bytes, None)?;
        Ok(Box::new(ZipLzmaDecoder { stream, dictionary_bytes, is_past_header: false }))
    }
}

struct ZipLzmaDecoder {
    stream: LzmaStream,
    dictionary_bytes: u32,
    is_past_header: bool,
}

impl StreamDecoder for ZipLzmaDecoder {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> io::Result<DecodedStep> {
        if std::mem::replace(&mut self.is_past_header, true) {
            return Ok(self.stream.process(input, output, lzma_action(input))?.into());
        }
        Ok(DecodedStep { consumed: ZIP_LZMA_HEADER_BYTES, produced: 0, ends_stream: false })
    }

    fn window_bytes(&self) -> u64 {
        self.dictionary_bytes.into()
    }
}

fn lzma_action(input: &[u8]) -> Action {
    if input.is_empty() { Action::Finish } else { Action::Run }
}

impl From<StreamResult> for DecodedStep {
    fn from(StreamResult { bytes_consumed, bytes_produced, status }: StreamResult) -> Self {
        let ends_stream = status == lzma_rust2::Status::StreamEnd;
        Self { consumed: bytes_consumed, produced: bytes_produced, ends_stream }
    }
}
