//! Drops the last lines of a text whose length is not known.

use std::io::{self, Read};
use std::ops::Range;

use super::fault::ReadFault;
use crate::text::limits::LINE_BYTES;

const MOST_FOOTER_BYTES: usize = 2 * LINE_BYTES;

/// Holds back the last `lines` lines.
pub(super) struct WithoutFooter<R> {
    text: R,
    lines: usize,
    held: Vec<u8>,
    /// The part of `held` that is known to be no footer and has not been handed on.
    free: Range<usize>,
    ended: bool,
}

impl<R> WithoutFooter<R> {
    pub fn new(text: R, lines: usize) -> Self {
        Self { text, lines, held: Vec::new(), free: 0..0, ended: false }
    }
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
    use crate::source::Decoding;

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
