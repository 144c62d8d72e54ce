//! Finds where every field of a block starts and ends, 64 bytes at a time.
//!
//! Every line gets the dialect's number of fields. A line that has another number gets empty
//! ones, which sends it to the plain reader.

use std::ops::Range;

use super::vector::ByteChunk;
#[cfg(target_arch = "x86_64")]
use super::vector::Words;
use crate::text::{Dialect, Separator};

/// The positions of all fields in one block. Its buffers are reused for the next.
#[derive(Default)]
pub(super) struct Grid {
    /// Rising positions in the text, arranged as `layout` says.
    edges: Vec<u32>,
    layout: EdgeLayout,
    lines: usize,
    fields: usize,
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
    Cuts { crlf: bool },
}

/// One field of every line.
#[derive(Clone, Copy)]
pub(super) struct Tokens<'a> {
    text: &'a [u8],
    /// Row r lies between `edges[r * stride]` and the next edge, less `lead` and `trail`.
    edges: &'a [u32],
    stride: usize,
    rows: usize,
    lead: u32,
    trail: u32,
}

impl<'a> Tokens<'a> {
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn span(&self, row: usize) -> Range<usize> {
        let at = row * self.stride;
        self.edges[at].wrapping_add(self.lead) as usize..(self.edges[at + 1] - self.trail) as usize
    }

    pub fn text(&self, row: usize) -> &'a [u8] {
        &self.text[self.span(row)]
    }
}

#[cfg(target_arch = "x86_64")]
impl Tokens<'_> {
    /// Whether each token's second edge is the next one's first, as in a file of one column.
    #[inline(always)]
    pub fn are_adjacent(&self) -> bool {
        self.stride == 1
    }

    /// # Safety
    /// `LANES` rows from `row` must exist.
    #[inline(always)]
    pub unsafe fn lengths<V: Words>(&self, row: usize) -> V {
        // SAFETY: `Grid::tokens` checked that every row has both edges.
        let distances = unsafe {
            let edges = self.edges.as_ptr().add(row * self.stride);
            if self.are_adjacent() {
                let edges = std::slice::from_raw_parts(edges, V::LANES + 1);
                V::widening(&edges[1..]) - V::widening(edges)
            } else {
                let pairs =
                    V::from_fn(|lane| edges.add(lane * self.stride).cast::<u64>().read_unaligned());
                (pairs >> V::splat(32)) - (pairs & V::splat(u32::MAX.into()))
            }
        };
        distances - V::splat((self.lead + self.trail).into())
    }

    /// The 16 bytes that end `back` before each token's end, in `order`, the later word first.
    ///
    /// # Safety
    /// `LANES` rows from `row` must exist, with tokens that end at least `back + 16` bytes in.
    #[inline(always)]
    pub unsafe fn words<V: Words>(&self, row: usize, back: usize, order: [u8; 16]) -> [V; 2] {
        let base = self.text.as_ptr().wrapping_sub(self.trail as usize + back + 16);
        // SAFETY: as for `lengths`, and no token ends past the text.
        let [earlier, later] = unsafe {
            let ends = self.edges.as_ptr().add(row * self.stride + 1);
            V::load_pairs(|lane| base.wrapping_add(*ends.add(lane * self.stride) as usize), order)
        };
        [later, earlier]
    }
}

impl Grid {
    pub fn lines(&self) -> usize {
        self.lines
    }

    /// `text` is what `find` was given.
    pub fn tokens<'a>(&'a self, text: &'a [u8], field: usize) -> Tokens<'a> {
        let (step, lead, trail) = match self.layout {
            EdgeLayout::Pairs => (2, 0, 0),
            EdgeLayout::Cuts { crlf } => (1, 1, u32::from(crlf && field + 1 == self.fields)),
        };
        let (edges, stride) = (&self.edges[field * step..], self.fields * step);
        let tokens = Tokens { text, edges, stride, rows: self.lines, lead, trail };
        assert!(tokens.span(self.lines - 1).end <= text.len());
        tokens
    }

    /// Finds the fields of a block. Returns false if the block is better left to the plain reader.
    #[inline(always)]
    pub fn find<C: ByteChunk>(&mut self, dialect: &Dialect, text: &[u8]) -> bool {
        let line_end = dialect.syntax.line_end;
        let blank = dialect.syntax.separator == Separator::Blank;
        let first_line = &text[..memchr::memchr(line_end, text).unwrap_or(text.len())];
        let crlf = line_end == b'\n' && first_line.ends_with(b"\r");
        self.fields = dialect.fields.len();
        let delimiter = match dialect.syntax.separator {
            Separator::Byte(delimiter) => Some(delimiter),
            _ => lone_blank(first_line, self.fields),
        };
        if let Some(delimiter) = delimiter {
            let padded = self.find_cuts::<C>(text, delimiter, line_end, crlf);
            if !padded && self.cuts_are_regular(text, line_end) {
                self.layout = EdgeLayout::Cuts { crlf };
                return true;
            }
            if !blank {
                return self.is_dense(text) && self.trim_cuts(text, delimiter, line_end);
            }
        }
        self.layout = EdgeLayout::Pairs;
        self.find_words::<C>(text, line_end)
            && (self.words_are_regular() || self.is_dense(text) && self.sort_words_into_lines())
    }

    /// Finds delimiters and line ends. Returns true if there is padding too, or another kind of
    /// line end.
    #[inline(always)]
    fn find_cuts<C: ByteChunk>(
        &mut self,
        text: &[u8],
        delimiter: u8,
        line_end: u8,
        crlf: bool,
    ) -> bool {
        let mut edges = Positions::new(&mut self.edges, text);
        edges.push(u32::MAX);
        let (mut lines, mut padding, mut carried_return) = (0, 0, 0);
        for_each_chunk::<C>(
            text,
            0,
            #[inline(always)]
            |chunk, base| {
                let ends = chunk.equal(line_end);
                let cuts = ends | chunk.equal(delimiter);
                // Other padding makes a token fail, which is slower but comes out the same.
                padding |= chunk.equal(b' ') & !cuts;
                if crlf {
                    let returns = chunk.equal(b'\r');
                    padding |= (returns << 1 | carried_return) ^ ends;
                    carried_return = returns >> 63;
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
        padding != 0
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

    /// Turns cuts into pairs without their padding.
    fn trim_cuts(&mut self, text: &[u8], delimiter: u8, line_end: u8) -> bool {
        let is_padding = |byte: u8| byte == b' ' || byte == b'\t';
        let pairs = &mut self.spare;
        pairs.clear();
        let (mut line_start, mut start) = (0, 0);
        for &cut in &self.edges[1..] {
            let cut = text.len().min(cut as usize);
            let ends_line = text.get(cut) != Some(&delimiter);
            let mut end = cut
                - usize::from(ends_line && line_end == b'\n' && text[start..cut].ends_with(b"\r"));
            start = end.min(start + leading_spaces(&text[start..]));
            while start < end && is_padding(text[start]) {
                start += 1;
            }
            while start < end && is_padding(text[end - 1]) {
                end -= 1;
            }
            pairs.extend([start as u32, end as u32]);
            start = cut + 1;
            if ends_line {
                if pairs.len() - line_start != 2 * self.fields {
                    pairs.truncate(line_start);
                    pairs.resize(line_start + 2 * self.fields, cut as u32);
                }
                line_start = pairs.len();
            }
        }
        std::mem::swap(&mut self.edges, &mut self.spare);
        self.layout = EdgeLayout::Pairs;
        // A mapped file may change between the two looks at it.
        self.edges.len() == 2 * self.fields * self.lines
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

/// The blank to cut at, if the line suggests that fields have just one between them.
fn lone_blank(line: &[u8], fields: usize) -> Option<u8> {
    let mut blanks = memchr::memchr2_iter(b' ', b'\t', line).map(|at| line[at]).peekable();
    let first = blanks.peek().copied().unwrap_or(b' ');
    (blanks.count() + 1 == fields).then_some(first)
}

/// Counts up to eight leading spaces. It has no branch, since padding varies with the length of
/// each number and would be mispredicted.
fn leading_spaces(text: &[u8]) -> usize {
    let differs = |word: &[u8; 8]| u64::from_le_bytes(*word) ^ u64::from_le_bytes([b' '; 8]);
    text.first_chunk().map_or(0, |word| differs(word).trailing_zeros() as usize / 8)
}

/// Visits the text in chunks. The last always has room to spare, which `filler` takes.
#[inline(always)]
fn for_each_chunk<C: ByteChunk>(text: &[u8], filler: u8, mut visit: impl FnMut(C, u32)) {
    let (chunks, rest) = text.as_chunks();
    for (index, chunk) in chunks.iter().enumerate() {
        visit(C::load(chunk), 64 * index as u32);
    }
    let mut last = [filler; 64];
    last[..rest.len()].copy_from_slice(rest);
    visit(C::load(&last), 64 * chunks.len() as u32);
}

/// Fills a vector with positions, keeping the count in a register.
struct Positions<'a> {
    vector: &'a mut Vec<u32>,
    room: *mut u32,
    capacity: usize,
    len: usize,
}

impl<'a> Positions<'a> {
    #[inline(always)]
    fn new(vector: &'a mut Vec<u32>, text: &[u8]) -> Self {
        vector.clear();
        vector.reserve(text.len() + 128);
        Self { room: vector.as_mut_ptr(), capacity: vector.capacity(), len: 0, vector }
    }

    #[inline(always)]
    fn push(&mut self, position: u32) {
        assert!(self.len < self.capacity);
        // SAFETY: checked just above.
        unsafe { self.room.add(self.len).write(position) };
        self.len += 1;
    }

    #[inline(always)]
    fn extend<C: ByteChunk, const USUAL: usize>(&mut self, bits: u64, base: u32) {
        assert!(self.len + 64 <= self.capacity);
        // SAFETY: checked just above.
        C::positions::<USUAL>(bits, base, unsafe { &mut *self.room.add(self.len).cast() });
        self.len += bits.count_ones() as usize;
    }

    #[inline(always)]
    fn finish(self) {
        // SAFETY: `len` counts only positions that were written.
        unsafe { self.vector.set_len(self.len) };
    }
}
