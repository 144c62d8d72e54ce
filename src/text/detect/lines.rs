//! Cuts the head of a file into lines, on demand.
//!
//! Detection sees the head only through [`Lines`], which asks for a longer head rather than show
//! part of a line or a window. That is why no answer depends on the length of the head.

use super::{DetectResult, Detection};
use crate::text::limits::{
    LINE_BYTES, PREAMBLE_BYTES, SKIPPED_BYTES, line_too_long, too_much_skipped,
};
use crate::text::marks::Marks;
use crate::text::options::ReadOptions;
use crate::text::shape::SourceLine;
use crate::text::split::{announced_delimiter, trim_line};
use crate::text::syntax::Separator;

/// How far detection looks into a table whose first rows leave something open.
pub(super) const WINDOW: usize = 64 << 10;

pub(super) struct Lines<'a> {
    pub marks: &'a Marks,
    pub line_end: u8,
    head: &'a [u8],
    whole: bool,
    seen: Vec<SourceLine<'a>>,
    at: usize,
    number: u64,
    /// Where the skipped rows end.
    origin: usize,
    longest: usize,
}

impl<'a> Lines<'a> {
    pub fn new(
        head: &'a [u8],
        whole: bool,
        options: &ReadOptions,
        marks: &'a Marks,
    ) -> DetectResult<Self> {
        let seen = Vec::with_capacity(32);
        let mut lines = Self {
            marks,
            line_end: b'\n',
            head,
            whole,
            seen,
            at: 0,
            number: options.part.lines_before,
            origin: 0,
            longest: 0,
        };
        lines.line_end = lines.find_line_end()?;
        while lines.number < options.skip_rows.unwrap_or(0) && lines.cut()?.is_some() {
            if lines.at > SKIPPED_BYTES {
                return Err(Detection::Failed(too_much_skipped()));
            }
        }
        lines.origin = lines.at;
        Ok(lines)
    }

    /// Chooses the byte that ends lines. It is CR if a bare CR ends the first line, and bare CRs
    /// are at least as common as LFs after it.
    fn find_line_end(&self) -> DetectResult<u8> {
        let reach = &self.head[..self.head.len().min(LINE_BYTES + 1)];
        let Some(first) = memchr::memchr2(b'\n', b'\r', reach) else { return Ok(b'\n') };
        if self.head[first] == b'\n' || self.window(first, 2)? == b"\r\n" {
            return Ok(b'\n');
        }
        let window = self.window(first, WINDOW)?;
        let bare = window
            .windows(2)
            .filter(|pair| pair[0] == b'\r' && !b"\r\n".contains(&pair[1]))
            .count();
        Ok(if bare >= memchr::memchr_iter(b'\n', window).count() { b'\r' } else { b'\n' })
    }

    /// `length` bytes from `start`, or fewer at the end of the file.
    pub fn window(&self, start: usize, length: usize) -> DetectResult<&'a [u8]> {
        match self.head.get(start..start + length) {
            Some(window) => Ok(window),
            None if self.whole => Ok(&self.head[start..]),
            None => Err(Detection::NeedMore),
        }
    }

    fn cut(&mut self) -> DetectResult<Option<&'a [u8]>> {
        let rest = &self.head[self.at..];
        let length = match memchr::memchr(self.line_end, &rest[..rest.len().min(LINE_BYTES + 1)]) {
            Some(length) => length,
            None if rest.len() > LINE_BYTES => {
                return Err(Detection::Failed(line_too_long().at(self.number + 1)));
            }
            None if !self.whole => return Err(Detection::NeedMore),
            None if rest.is_empty() => return Ok(None),
            None => rest.len(),
        };
        self.at += rest.len().min(length + 1);
        self.number += 1;
        Ok(Some(&rest[..length]))
    }

    /// The line at `index` among those that are not blank. It is `None` at the end of the file, and
    /// past the preamble limit.
    pub fn get(&mut self, index: usize) -> DetectResult<Option<SourceLine<'a>>> {
        while index >= self.seen.len() && !self.is_past_limit() {
            let (start, number) = self.position();
            let Some(line) = self.cut()? else { break };
            self.longest = self.longest.max(line.len());
            let text = trim_line(line);
            let content = text.trim_ascii_start();
            if !content.is_empty() {
                self.seen.push(SourceLine { text, comment: self.comment(content), start, number });
            }
        }
        Ok(self.seen.get(index).copied())
    }

    /// What follows the prefix, if `content` is a comment. Once the user has stated a prefix, a
    /// built-in one directly before a letter or digit starts a label instead.
    fn comment(&self, content: &'a [u8]) -> Option<&'a [u8]> {
        self.marks.comment(content).filter(|rest| {
            !self.marks.has_stated_comments()
                || self.marks.opens_stated_comment(content)
                || !rest.first().is_some_and(u8::is_ascii_alphanumeric)
        })
    }

    /// Whether the search has passed the preamble limit. The limit grows with the longest line, so
    /// that a very wide table has room for its names, units and first rows.
    pub fn is_past_limit(&self) -> bool {
        self.at - self.origin > PREAMBLE_BYTES + 4 * self.longest
    }

    pub fn seen(&self) -> &[SourceLine<'a>] {
        &self.seen
    }

    /// The bytes and the lines that have been cut.
    pub fn position(&self) -> (usize, u64) {
        (self.at, self.number)
    }

    /// Consumes the `sep=;` with which a file may tell a spreadsheet its delimiter.
    pub fn take_announced_separator(&mut self) -> DetectResult<Option<Separator>> {
        let Some(delimiter) = self.get(0)?.and_then(|line| announced_delimiter(line.text)) else {
            return Ok(None);
        };
        self.seen.clear();
        Ok(Some(if delimiter == b' ' { Separator::Blank } else { Separator::Byte(delimiter) }))
    }
}
