//! The ways in which a file may be compressed. Each is known by its first bytes, not its name.

use std::io::{self, Read};

/// No codec needs more of a file than this to know it.
pub(super) const MAGIC_BYTES: u64 = 4;

/// The last one takes whatever the others do not.
const CODECS: [&dyn Codec; 3] = [&Gzip, &Zstd, &Uncompressed];

pub(super) trait Codec {
    fn recognises(&self, start: &[u8]) -> bool;

    /// Whether offsets into the stored bytes are offsets into the decoded ones, so that workers
    /// can start anywhere.
    fn can_split(&self) -> bool {
        false
    }

    fn decode<'a>(&self, stored: Box<dyn Read + 'a>) -> io::Result<Box<dyn Read + 'a>>;
}

/// The codec of a file that starts with these bytes.
pub(super) fn codec_of(start: &[u8]) -> &'static dyn Codec {
    CODECS.into_iter().find(|codec| codec.recognises(start)).unwrap_or(&Uncompressed)
}

struct Uncompressed;

impl Codec for Uncompressed {
    fn recognises(&self, _: &[u8]) -> bool {
        true
    }

    fn can_split(&self) -> bool {
        true
    }

    fn decode<'a>(&self, stored: Box<dyn Read + 'a>) -> io::Result<Box<dyn Read + 'a>> {
        Ok(stored)
    }
}

struct Gzip;

impl Codec for Gzip {
    fn recognises(&self, start: &[u8]) -> bool {
        start.starts_with(b"\x1f\x8b")
    }

    fn decode<'a>(&self, stored: Box<dyn Read + 'a>) -> io::Result<Box<dyn Read + 'a>> {
        Ok(Box::new(flate2::read::MultiGzDecoder::new(stored)))
    }
}

struct Zstd;

impl Codec for Zstd {
    /// Parallel zstd writes a skippable frame first.
    fn recognises(&self, start: &[u8]) -> bool {
        start.starts_with(b"\x28\xb5\x2f\xfd") || start.starts_with(b"\x50\x2a\x4d\x18")
    }

    fn decode<'a>(&self, stored: Box<dyn Read + 'a>) -> io::Result<Box<dyn Read + 'a>> {
        Ok(Box::new(zstd::Decoder::new(stored)?))
    }
}
