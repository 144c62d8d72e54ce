//! What stands between a file's bytes and its text: compression, an encoding, a footer to drop.

use std::io::{self, Cursor, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::text::limits::LINE_BYTES;

const GZIP: &[u8] = b"\x1f\x8b";
const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
/// A skippable frame, which parallel zstd writes first.
const PARALLEL_ZSTD: &[u8] = b"\x50\x2a\x4d\x18";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Decoding {
    pub encoding: Option<&'static Encoding>,
    pub skip_footer: usize,
}

impl Decoding {
    /// Whether a file that starts so is its own text, and can be read from any offset.
    pub fn is_direct(&self, start: &[u8]) -> bool {
        *self == Self::default()
            && ![GZIP, ZSTD, PARALLEL_ZSTD].iter().any(|magic| start.starts_with(magic))
            && Encoding::for_bom(start).is_none()
    }

    /// The text of a file whose bytes are `start` and then `rest`.
    pub fn text<'a>(&self, start: Vec<u8>, rest: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        let gzip = start.starts_with(GZIP);
        let zstd = start.starts_with(ZSTD) || start.starts_with(PARALLEL_ZSTD);
        let raw = Cursor::new(start).chain(rest);
        let bytes: Box<dyn Read> = if gzip {
            Box::new(flate2::read::MultiGzDecoder::new(raw))
        } else if zstd {
            Box::new(zstd::Decoder::new(raw)?)
        } else {
            Box::new(raw)
        };
        let text = as_utf8(bytes, self.encoding);
        Ok(match self.skip_footer {
            0 => Box::new(text),
            lines => {
                Box::new(WithoutFooter { text, lines, held: Vec::new(), free: 0..0, ended: false })
            }
        })
    }
}

/// Decodes as a byte order mark says, else as `encoding` says, else not at all.
pub(super) fn as_utf8(bytes: impl Read, encoding: Option<&'static Encoding>) -> impl Read {
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(encoding).bom_override(true).strip_bom(true).utf8_passthru(true).build(bytes)
}

/// Holds back the last `lines` lines.
struct WithoutFooter<R> {
    text: R,
    lines: usize,
    held: Vec<u8>,
    /// The part of `held` that is known to be no footer and has not been handed on.
    free: std::ops::Range<usize>,
    ended: bool,
}

impl<R: Read> Read for WithoutFooter<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.free.is_empty() && !self.ended {
            self.held.drain(..self.free.end);
            if self.held.len() > 2 * LINE_BYTES {
                let limit = (2 * LINE_BYTES) >> 20;
                return Err(io::Error::other(format!(
                    "the lines for --skip-footer pass the limit of {limit} MiB"
                )));
            }
            // Reading as much again keeps the searches linear in a long footer.
            let more = self.held.len().max(1 << 16);
            self.ended = self.text.by_ref().take(more as u64).read_to_end(&mut self.held)? < more;
            self.free = 0..footer_start(&self.held, self.lines);
        }
        let count = (&self.held[self.free.clone()]).read(out)?;
        self.free.start += count;
        Ok(count)
    }
}

fn footer_start(text: &[u8], lines: usize) -> usize {
    let ends_line =
        |&at: &usize| at + 1 < text.len() && (text[at] == b'\n' || text[at + 1] != b'\n');
    let mut ends = memchr::memchr2_iter(b'\n', b'\r', text).rev().filter(ends_line);
    ends.nth(lines - 1).map_or(0, |end| end + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without_footer(text: &str, skip_footer: usize) -> String {
        let decoding = Decoding { encoding: None, skip_footer };
        io::read_to_string(decoding.text(Vec::new(), text.as_bytes()).unwrap()).unwrap()
    }

    #[test]
    fn the_footer_is_counted_in_lines_of_any_ending() {
        for end in ["\n", "\r\n", "\r"] {
            let body = format!("1.5{end}").repeat(50_000);
            assert_eq!(without_footer(&format!("{body}a{end}b{end}"), 2), body);
            assert_eq!(without_footer(&format!("{body}a{end}b"), 2), body);
            assert_eq!(without_footer(&body, 49_999), format!("1.5{end}"));
            assert_eq!(without_footer(&body, 60_000), "");
        }
    }
}
