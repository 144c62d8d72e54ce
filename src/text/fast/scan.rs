//! Goes through a text 64 bytes at a time, and notes the positions that a mask picks out.

use super::vector::ByteChunk;

/// Follows the quotes of a text from chunk to chunk.
pub(super) struct Quotes {
    /// All ones if the last chunk ended between quotes.
    is_inside: u64,
    /// 1 if a quote may open at the start of the next chunk.
    may_open: u64,
    faults: u64,
}

impl Quotes {
    pub const AT_START: Self = Self { is_inside: 0, may_open: 1, faults: 0 };

    /// The cuts that are not between quotes. `ends` are those that end a line.
    #[inline(always)]
    pub fn outside(&mut self, quotes: u64, cuts: u64, ends: u64) -> u64 {
        // Each bit becomes the parity of the quotes up to it.
        let parity = (0..6).fold(quotes, |bits, step| bits ^ bits << (1 << step));
        let inside = parity ^ self.is_inside;
        // A quote opens a field, or is the second of a doubled one.
        let before_opening = (cuts | quotes) & !inside;
        self.faults |= ends & inside | quotes & inside & !(before_opening << 1 | self.may_open);
        (self.is_inside, self.may_open) = ((inside as i64 >> 63) as u64, before_opening >> 63);
        cuts & !inside
    }

    /// Whether every quote meant what the plain reader takes it to mean.
    pub fn were_orderly(&self) -> bool {
        self.faults | self.is_inside == 0
    }
}

/// Visits the text in chunks. The last always has room to spare, which `filler` takes.
#[inline(always)]
pub(super) fn for_each_chunk<C: ByteChunk>(text: &[u8], filler: u8, mut visit: impl FnMut(C, u32)) {
    let (chunks, rest) = text.as_chunks();
    for (index, chunk) in chunks.iter().enumerate() {
        visit(C::load(chunk), 64 * index as u32);
    }
    let mut last = [filler; 64];
    last[..rest.len()].copy_from_slice(rest);
    visit(C::load(&last), 64 * chunks.len() as u32);
}

/// Fills a vector with positions, keeping the count in a register.
pub(super) struct Positions<'a> {
    vector: &'a mut Vec<u32>,
    room: *mut u32,
    capacity: usize,
    len: usize,
}

impl<'a> Positions<'a> {
    #[inline(always)]
    pub fn new(vector: &'a mut Vec<u32>, text: &[u8]) -> Self {
        vector.clear();
        if vector.capacity() < text.len() + 128 {
            // Growing would copy all of the old room, and most of that has never been touched.
            *vector = Vec::with_capacity(text.len() + text.len() / 8 + 128);
        }
        Self { room: vector.as_mut_ptr(), capacity: vector.capacity(), len: 0, vector }
    }

    #[inline(always)]
    pub fn push(&mut self, position: u32) {
        assert!(self.len < self.capacity);
        // SAFETY: checked just above.
        unsafe { self.room.add(self.len).write(position) };
        self.len += 1;
    }

    #[inline(always)]
    pub fn extend<C: ByteChunk, const USUAL: usize>(&mut self, bits: u64, base: u32) {
        assert!(self.len + 64 <= self.capacity);
        // SAFETY: checked just above.
        C::positions::<USUAL>(bits, base, unsafe { &mut *self.room.add(self.len).cast() });
        self.len += bits.count_ones() as usize;
    }

    #[inline(always)]
    pub fn finish(self) {
        // SAFETY: `len` counts only positions that were written.
        unsafe { self.vector.set_len(self.len) };
    }
}
