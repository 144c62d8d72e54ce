//! Finds where every field of a block starts and ends, 64 bytes at a time.
//!
//! Every line gets the dialect's number of fields. A line that has another number gets empty
//! ones, which sends it to the plain reader.

use super::scan::{Positions, Quotes, for_each_chunk};
use super::tokens::Tokens;
use super::vector::ByteChunk;
use crate::text::{Dialect, Separator};

/// The positions of all fields in one block. Its buffers are reused for the next.
#[derive(Default)]
pub(super) struct Grid {
    /// Rising positions in the text, arranged as `layout` says.
    edges: Vec<u32>,
    layout: EdgeLayout,
    lines: usize,
    fields: usize,
    has_orderly_quotes: bool,
    /// Where lines are not rows, how many of them have tokens.
    pub filled_lines: usize,
    line_ends: Vec<u32>,
    spare: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
enum EdgeLayout {
    /// A start and an end for each field.
    #[default]
    Pairs,
    /// First -1, and then the separator or line end after each field. That is half as many
    /// positions as pairs need, but it allows no padding.
    Cuts(CutMarks),
}

/// The bytes that a block is cut at.
#[derive(Clone, Copy)]
struct CutMarks {
    delimiter: u8,
    line_end: u8,
    crlf: bool,
    /// Otherwise a space within a field, as in a time, is part of it.
    any_space_pads: bool,
}

impl Grid {
    pub fn lines(&self) -> usize {
        self.lines
    }

    /// One field of every line. `text` is what `find` was given.
    pub fn tokens<'a>(&'a self, text: &'a [u8], field: usize) -> Tokens<'a> {
        let (step, margins) = match self.layout {
            EdgeLayout::Pairs => (2, [0, 0]),
            EdgeLayout::Cuts(marks) => (1, [1, u32::from(marks.crlf && field + 1 == self.fields)]),
        };
        Tokens::new(text, &self.edges[field * step..], self.fields * step, self.lines, margins)
    }

    /// Every field in turn, if there is one. The last of a line may have a CR on it.
    pub fn all_tokens<'a>(&'a self, text: &'a [u8]) -> Option<Tokens<'a>> {
        let (step, count, lead) = match self.layout {
            EdgeLayout::Pairs => (2, self.edges.len() / 2, 0),
            EdgeLayout::Cuts(_) => (1, self.edges.len() - 1, 1),
        };
        // A last line without an end is given a CR that lies past the text.
        let is_whole = count > 0 && self.edges[self.edges.len() - 1] as usize <= text.len();
        is_whole.then(|| Tokens::new(text, &self.edges, step, count, [lead, 0]))
    }

    /// Whether no quote can make the plain reader cut a line elsewhere.
    pub fn is_sure(&self, text: &[u8]) -> bool {
        self.has_orderly_quotes || !has_quotes(text)
    }

    /// Whether no field of a blank-separated block holds a blank.
    pub fn has_whole_words(&self, text: &[u8]) -> bool {
        const NO_BREAK_LEAD: u8 = 0xC2;
        match self.layout {
            EdgeLayout::Cuts(CutMarks { delimiter: b' ', .. }) => {
                memchr::memchr2(NO_BREAK_LEAD, b'\t', text)
            }
            _ => memchr::memchr(NO_BREAK_LEAD, text),
        }
        .is_none()
    }

    /// Finds the fields of a block. Returns false if the block is better left to the plain reader.
    #[inline(always)]
    pub fn find<C: ByteChunk>(&mut self, dialect: &Dialect, text: &[u8]) -> bool {
        let (line_end, is_flat) = (dialect.syntax.line_end, dialect.arrangement.ignores_lines());
        let blank = dialect.syntax.separator.is_blank();
        let first_line = &text[..memchr::memchr(line_end, text).unwrap_or(text.len())];
        let crlf = line_end == b'\n' && first_line.ends_with(b"\r");
        // Among numbers, a quote that is not looked for only sends its line to the plain reader.
        let has_text = dialect.width() < dialect.fields.len();
        let may_quote = if has_text { text } else { first_line };
        self.fields = dialect.fields.len();
        self.has_orderly_quotes = false;
        let delimiter = match &dialect.syntax.separator {
            Separator::Widths(widths) => {
                return !has_quotes(text) && !is_flat && self.cut_at_widths(text, widths, line_end);
            }
            Separator::Byte(delimiter) => Some(*delimiter),
            _ => lone_blank(first_line, self.fields).filter(|_| !is_flat),
        };
        if let Some(delimiter) = delimiter {
            let marks = CutMarks { delimiter, line_end, crlf, any_space_pads: blank };
            let mut is_padded = None;
            if !blank && has_quotes(may_quote) {
                is_padded = self.find_cuts::<C, true>(text, marks);
                self.has_orderly_quotes = is_padded.is_some();
            }
            if is_padded.is_none() {
                is_padded = self.find_cuts::<C, false>(text, marks);
            }
            if is_padded == Some(false) && !is_flat && self.cuts_are_regular(text, line_end) {
                self.layout = EdgeLayout::Cuts(marks);
                return true;
            }
            if !blank {
                return self.is_dense(text) && self.trim_cuts(text, marks, is_flat);
            }
        }
        self.layout = EdgeLayout::Pairs;
        if !self.find_words::<C>(text, line_end) {
            return false;
        }
        if is_flat {
            self.count_filled_lines();
        }
        is_flat || self.words_are_regular() || self.is_dense(text) && self.sort_words_into_lines()
    }

    /// Finds delimiters and line ends, outside quotes if `QUOTED`. Says if there is padding too, or
    /// another kind of line end. It gives `None` if the quotes are not orderly.
    #[inline(always)]
    fn find_cuts<C: ByteChunk, const QUOTED: bool>(
        &mut self,
        text: &[u8],
        CutMarks { delimiter, line_end, crlf, any_space_pads }: CutMarks,
    ) -> Option<bool> {
        let mut edges = Positions::new(&mut self.edges, text);
        edges.push(u32::MAX);
        let (mut lines, mut padding, mut carried_return, mut quotes) = (0, 0, 0, Quotes::AT_START);
        let anywhere = if any_space_pads { u64::MAX } else { 0 };
        for_each_chunk::<C>(
            text,
            0,
            #[inline(always)]
            |chunk, base| {
                let ends = chunk.equal(line_end);
                let mut cuts = ends | chunk.equal(delimiter);
                if QUOTED {
                    cuts = quotes.outside(chunk.equal(b'"'), cuts, ends);
                }
                let mut returns = 0;
                if crlf {
                    returns = chunk.equal(b'\r');
                    padding |= (returns << 1 | carried_return) ^ ends;
                    carried_return = returns >> 63;
                }
                // Other padding makes a token fail, which is slower but comes out the same.
                let spaces = chunk.equal(b' ') & !cuts;
                if spaces != 0 {
                    padding |= spaces & (anywhere | cuts << 1 | (cuts | returns) >> 1);
                }
                lines += ends.count_ones() as usize;
                edges.extend::<C, 8>(cuts, base);
            },
        );
        if text.last() != Some(&line_end) {
            edges.push(text.len() as u32 + u32::from(crlf));
            lines += 1;
        }
        edges.finish();
        self.lines = lines;
        quotes.were_orderly().then_some(padding != 0)
    }

    fn cuts_are_regular(&self, text: &[u8], line_end: u8) -> bool {
        let ends_line = |&edge: &u32| text.get(edge as usize).is_none_or(|&byte| byte == line_end);
        self.edges.len() == self.lines * self.fields + 1
            && (self.fields == 1 || self.edges.iter().step_by(self.fields).all(ends_line))
    }

    /// Whether the grid is no larger than its text. Many short lines under a wide dialect would
    /// take far more room.
    fn is_dense(&self, text: &[u8]) -> bool {
        self.lines * self.fields <= text.len() + self.fields
    }

    /// Turns cuts into pairs without their padding. A flat line keeps all but its last empty ones.
    fn trim_cuts(&mut self, text: &[u8], marks: CutMarks, is_flat: bool) -> bool {
        let pairs = &mut self.spare;
        pairs.clear();
        self.filled_lines = 0;
        let (mut line_start, mut start) = (0, 0);
        for &cut in &self.edges[1..] {
            let cut = text.len().min(cut as usize);
            let ends_line = text.get(cut) != Some(&marks.delimiter);
            let has_return =
                ends_line && marks.line_end == b'\n' && text[start..cut].ends_with(b"\r");
            pairs.extend(unpadded(text, start, cut - usize::from(has_return)));
            start = cut + 1;
            if ends_line {
                if is_flat {
                    while matches!(pairs[line_start..], [.., start, end] if start == end) {
                        pairs.truncate(pairs.len() - 2);
                    }
                    self.filled_lines += usize::from(pairs.len() > line_start);
                } else if pairs.len() - line_start != 2 * self.fields {
                    pairs.truncate(line_start);
                    pairs.resize(line_start + 2 * self.fields, cut as u32);
                }
                line_start = pairs.len();
            }
        }
        std::mem::swap(&mut self.edges, &mut self.spare);
        self.layout = EdgeLayout::Pairs;
        // A mapped file may change between the two looks at it.
        is_flat || self.edges.len() == 2 * self.fields * self.lines
    }

    fn cut_at_widths(&mut self, text: &[u8], widths: &[usize], line_end: u8) -> bool {
        self.edges.clear();
        (self.layout, self.lines) = (EdgeLayout::Pairs, 0);
        let mut line_start = 0;
        while line_start < text.len() && widths.len() == self.fields && self.is_dense(text) {
            let rest = &text[line_start..];
            let line = &rest[..memchr::memchr(line_end, rest).unwrap_or(rest.len())];
            let end = line_start + line.strip_suffix(b"\r").unwrap_or(line).len();
            let mut start = line_start;
            for &width in widths {
                let next = start.saturating_add(width).min(end);
                self.edges.extend(unpadded(text, start, next));
                start = next;
            }
            if !text[start..end].iter().all(|&byte| byte == b' ') {
                self.edges[2 * self.fields * self.lines..].fill(end as u32);
            }
            self.lines += 1;
            line_start += line.len() + 1;
        }
        line_start >= text.len()
    }

    /// Finds the words between blanks, and the line ends. Returns false if a CR stands inside a
    /// line.
    #[inline(always)]
    fn find_words<C: ByteChunk>(&mut self, text: &[u8], line_end: u8) -> bool {
        let mut edges = Positions::new(&mut self.edges, text);
        let mut line_ends = Positions::new(&mut self.line_ends, text);
        let (mut carried_word, mut carried_return, mut stray_returns) = (0, 0, 0);
        for_each_chunk::<C>(
            text,
            b' ',
            #[inline(always)]
            |chunk, base| {
                let ends = chunk.equal(line_end);
                let returns = chunk.equal(b'\r') & !ends;
                let words = !(ends | returns | chunk.equal(b' ') | chunk.equal(b'\t'));
                stray_returns |= (returns << 1 | carried_return) & !ends;
                edges.extend::<C, 8>(words ^ (words << 1 | carried_word), base);
                line_ends.extend::<C, 2>(ends, base);
                (carried_word, carried_return) = (words >> 63, returns >> 63);
            },
        );
        if text.last() != Some(&line_end) {
            line_ends.push(text.len() as u32);
        }
        edges.finish();
        line_ends.finish();
        self.lines = self.line_ends.len();
        stray_returns == 0
    }

    fn count_filled_lines(&mut self) {
        let mut rest = self.edges.as_slice();
        let is_filled = |&&end: &&u32| {
            let count = rest.iter().take_while(|&&edge| edge <= end).count();
            rest = &rest[count..];
            count > 0
        };
        self.filled_lines = self.line_ends.iter().filter(is_filled).count();
    }

    fn words_are_regular(&self) -> bool {
        let lines = self.edges.chunks_exact(2 * self.fields);
        let mut line_start = 0;
        self.edges.len() == 2 * self.fields * self.lines
            && lines.zip(&self.line_ends).all(|(edges, &end)| {
                let inside = line_start <= edges[0] && edges[edges.len() - 1] <= end;
                line_start = end;
                inside
            })
    }

    fn sort_words_into_lines(&mut self) -> bool {
        self.spare.clear();
        let mut rest = self.edges.as_slice();
        for &end in &self.line_ends {
            let line;
            (line, rest) = rest.split_at(rest.iter().take_while(|&&edge| edge <= end).count());
            if line.len() == 2 * self.fields {
                self.spare.extend_from_slice(line);
            } else {
                self.spare.resize(self.spare.len() + 2 * self.fields, end);
            }
        }
        std::mem::swap(&mut self.edges, &mut self.spare);
        true
    }
}

pub(super) fn has_quotes(text: &[u8]) -> bool {
    memchr::memchr(b'"', text).is_some()
}

/// The blank to cut at, if the line suggests that fields have just one between them.
fn lone_blank(line: &[u8], fields: usize) -> Option<u8> {
    let first = memchr::memchr2(b' ', b'\t', line).map_or(b' ', |at| line[at]);
    let count = |blank| memchr::memchr_iter(blank, line).count();
    (count(b' ') + count(b'\t') + 1 == fields).then_some(first)
}

/// The edges of a field without its padding.
#[inline(always)]
fn unpadded(text: &[u8], start: usize, mut end: usize) -> [u32; 2] {
    let is_padding = |byte: u8| byte == b' ' || byte == b'\t';
    let mut start = end.min(start + leading_spaces(&text[start..]));
    while start < end && is_padding(text[start]) {
        start += 1;
    }
    while start < end && is_padding(text[end - 1]) {
        end -= 1;
    }
    [start as u32, end as u32]
}

/// Counts up to eight leading spaces. It has no branch, since padding varies with the length of
/// each number and would be mispredicted.
fn leading_spaces(text: &[u8]) -> usize {
    let differs = |word: &[u8; 8]| u64::from_le_bytes(*word) ^ u64::from_le_bytes([b' '; 8]);
    text.first_chunk().map_or(0, |word| differs(word).trailing_zeros() as usize / 8)
}
