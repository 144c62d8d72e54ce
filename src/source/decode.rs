//! What stands between a file's bytes and its text: compression, an encoding, a footer to drop.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::codec::{Decompressed, FrameBoard, WindowLimit, codec_of};
use super::fault::ReadFault;
use super::format::{first_bytes, other_format, other_format_inside};
use crate::escape::path_text;
use crate::problem::{Failure, Result};
use crate::text::limits::LINE_BYTES;

const MOST_FOOTER_BYTES: usize = 2 * LINE_BYTES;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Decoding {
    pub encoding: Option<&'static Encoding>,
    pub skip_footer: usize,
    pub window_limit: WindowLimit,
}

impl Decoding {
    /// Whether a file that starts so is its own text, and can be read from any offset.
    pub fn can_split(&self, start: &[u8]) -> bool {
        self.encoding.is_none()
            && self.skip_footer == 0
            && codec_of(start).is_none()
            && Encoding::for_bom(start).is_none()
            && other_format(start).is_none()
    }

    /// The text of a file whose bytes are `start` and then `rest`. Helpers may decompress some of it
    /// from `board`.
    pub fn text<'a>(
        &self,
        start: Vec<u8>,
        rest: impl Read + 'a,
        board: Option<FrameBoard>,
    ) -> io::Result<DecodedText<'a>> {
        let (codec, window_bytes) = (codec_of(&start), Rc::default());
        refuse_format(other_format(&start))?;
        let stored = Cursor::new(start).chain(rest);
        let bytes: Box<dyn Read> = match codec {
            None => Box::new(stored),
            Some(codec) => {
                let mut bytes =
                    Decompressed::new(codec, stored, self.window_limit).by_frames(board);
                let start = first_bytes(&mut bytes)?;
                refuse_format(other_format_inside(&start))?;
                let window_bytes = Rc::clone(&window_bytes);
                Box::new(Cursor::new(start).chain(WindowWatch { bytes, window_bytes }))
            }
        };
        let text = as_utf8(bytes, self.encoding);
        let text: Box<dyn Read> = match self.skip_footer {
            0 => Box::new(text),
            lines => {
                Box::new(WithoutFooter { text, lines, held: Vec::new(), free: 0..0, ended: false })
            }
        };
        Ok(DecodedText { text, window_bytes })
    }
}

fn refuse_format(format: Option<&'static str>) -> io::Result<()> {
    format.map_or(Ok(()), |what| Err(ReadFault::OtherFormat(what).into()))
}

pub(crate) struct DecodedText<'a> {
    pub text: Box<dyn Read + 'a>,
    /// Follows `Decompressed::window_bytes` as the text is read.
    pub(super) window_bytes: Rc<Cell<u64>>,
}

/// Shows a decoder's window past the readers that are stacked on it.
struct WindowWatch<R> {
    bytes: Decompressed<R>,
    window_bytes: Rc<Cell<u64>>,
}

impl<R: Read> Read for WindowWatch<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect(|_| self.window_bytes.set(self.bytes.window_bytes()))
    }
}

/// Decodes as a byte order mark says, else as `encoding` says, else not at all.
fn as_utf8(bytes: impl Read, encoding: Option<&'static Encoding>) -> impl Read {
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(encoding).bom_override(true).strip_bom(true).utf8_passthru(true).build(bytes)
}

/// A small text file, or standard input for `-`.
pub(crate) fn read_text(path: &Path) -> Result<Vec<u8>> {
    let read = || -> io::Result<Vec<u8>> {
        let raw: Box<dyn Read> = if path == Path::new("-") {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path)?)
        };
        let mut bytes = Vec::new();
        as_utf8(raw, None).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().map_err(|cause| Failure::io(format!("cannot read {}", path_text(path)), cause))
}

/// The paths in a list of inputs: one a line, or ended by NULs as `find -print0` writes them.
pub(crate) fn read_list(list: &Path) -> Result<Vec<PathBuf>> {
    let bytes = read_text(list)?;
    let ends: &[u8] = if bytes.contains(&0) { b"\0" } else { b"\r\n" };
    let names =
        bytes.split(|byte| ends.contains(byte)).filter(|name| !name.trim_ascii().is_empty());
    Ok(names.map(path_from_bytes).collect())
}

#[cfg(unix)]
pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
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
            if self.held.len() > MOST_FOOTER_BYTES {
                return Err(ReadFault::FooterTooLong { limit: MOST_FOOTER_BYTES }.into());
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
        let decoding = Decoding { skip_footer, ..Decoding::default() };
        io::read_to_string(decoding.text(Vec::new(), text.as_bytes(), None).unwrap().text).unwrap()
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
