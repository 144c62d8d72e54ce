//! The texts of a column, as positions in a block, and their loads into vectors.

use std::ops::Range;

use super::vector::Words;

/// One field of every line, or every field in turn. Each is called a row here.
#[derive(Clone, Copy)]
pub(super) struct Tokens<'a> {
    text: &'a [u8],
    /// Row r lies between `edges[r * stride]` and the next edge, less `lead` and `trail`.
    edges: &'a [u32],
    stride: usize,
    rows: usize,
    lead: u32,
    trail: u32,
    /// Whether an empty one is a missing value, as it is between delimiters.
    pub may_be_gaps: bool,
}

impl<'a> Tokens<'a> {
    /// `edges` must rise, and there must be a row.
    pub fn new(
        text: &'a [u8],
        edges: &'a [u32],
        stride: usize,
        rows: usize,
        [lead, trail]: [u32; 2],
    ) -> Self {
        let tokens = Self { text, edges, stride, rows, lead, trail, may_be_gaps: false };
        assert!(tokens.span(rows - 1).end <= text.len());
        tokens
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn span(&self, row: usize) -> Range<usize> {
        let at = row * self.stride;
        self.edges[at].wrapping_add(self.lead) as usize..(self.edges[at + 1] - self.trail) as usize
    }

    #[inline(always)]
    pub fn text(&self, row: usize) -> &'a [u8] {
        &self.text[self.span(row)]
    }

    /// Whether each token's second edge is the next one's first, as in a file of one column.
    #[inline(always)]
    pub fn are_adjacent(&self) -> bool {
        self.stride == 1
    }

    /// # Safety
    /// `LANES` rows from `row` must exist.
    #[inline(always)]
    pub unsafe fn lengths<V: Words>(&self, row: usize) -> V {
        // SAFETY: `new` checked that every row has both edges.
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
