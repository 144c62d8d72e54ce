//! A list of partials that stores only the words that its job needs.
//!
//! A partial's fields run from the most needed to the least, so a job uses a prefix of them. A mean
//! takes five words of the thirty-three, which is what lets a million groups fit in memory.

use super::tile::{
    EMPTY_TILE, TILE_WIDTH, TileRow, WordRow, load_lane, merge_tiles, store_lane, tile_partials,
};
use super::tiled_partials::TiledPartials;
use super::{Needs, Partial};
use crate::isa::Isa;

/// The list grows by pages, since growing one allocation would hold it twice for a moment. Threads
/// share a list by its pages.
pub(super) const PARTIALS_A_PAGE: usize = 8 * TILE_WIDTH;

pub(super) type Page = Vec<u64>;

#[derive(Clone, Debug, Default)]
pub(crate) struct PartialList {
    /// How many words of each partial are stored.
    stride: usize,
    len: usize,
    pages: Vec<Page>,
    /// A list that was made in tiles stays in them, with no pages, until it is changed piecemeal.
    tiled: Option<Box<TiledPartials>>,
}

impl PartialList {
    pub fn new(needs: Needs) -> Self {
        Self { stride: Partial::words_needed(needs), ..Self::default() }
    }

    /// The inverse of `stride` and `words`. `None` if they do not fit each other.
    pub fn from_words(stride: usize, words: &[u64]) -> Option<Self> {
        if words.is_empty() {
            return Some(Self { stride, ..Self::default() });
        }
        let fits = words.len().is_multiple_of(stride) && stride <= Partial::WORDS;
        fits.then(|| Self {
            stride,
            len: words.len() / stride,
            pages: words.chunks(stride * PARTIALS_A_PAGE).map(<[u64]>::to_vec).collect(),
            tiled: None,
        })
    }

    pub fn stride(&self) -> usize {
        self.stride
    }

    pub fn words(&self) -> Vec<u64> {
        match self.tiled {
            Some(_) => self.clone().pages().concat(),
            None => self.pages.concat(),
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn bytes(&self) -> usize {
        let paged = self.len * self.stride * size_of::<u64>();
        self.tiled.as_ref().map_or(paged, |tiled| tiled.bytes())
    }

    pub(super) fn tiled(&self) -> Option<&TiledPartials> {
        self.tiled.as_deref()
    }

    /// The pages, into which it first moves any tiles.
    pub(super) fn pages(&mut self) -> &mut [Page] {
        if let Some(tiled) = self.tiled.take() {
            self.len = 0;
            self.push_tiles(&tiled);
        }
        &mut self.pages
    }

    pub fn push(&mut self, partial: &Partial) {
        let stride = self.stride;
        self.open_page().extend_from_slice(&partial.words()[..stride]);
        self.len += 1;
    }

    /// The page that the next partial goes to.
    fn open_page(&mut self) -> &mut Page {
        self.pages();
        if self.len.is_multiple_of(PARTIALS_A_PAGE) {
            // Most lists have only a few partials, and one that has filled a page will fill more.
            self.pages.push(Vec::with_capacity(self.len.clamp(1, PARTIALS_A_PAGE) * self.stride));
        }
        &mut self.pages[self.len / PARTIALS_A_PAGE]
    }

    /// Adds the partials of series of `rows` values that lie one after another, side by side. `needs`
    /// must ask nothing of an axis.
    pub fn push_short_series(&mut self, isa: Isa, needs: Needs, values: &[f64], rows: usize) {
        let tiled = TiledPartials::of(isa, needs, values, rows);
        match self.is_empty() {
            true => (self.len, self.tiled) = (tiled.len(), Some(Box::new(tiled))),
            false => self.push_tiles(&tiled),
        }
    }

    /// Adds the partials of a tile's first `count` series, with the same limit on `needs`.
    pub fn push_tile(&mut self, isa: Isa, needs: Needs, tile: &[TileRow], count: usize) {
        let mut words = EMPTY_TILE;
        tile_partials(isa, needs, tile, &mut words);
        self.push_lanes(&words, count);
    }

    fn push_tiles(&mut self, tiled: &TiledPartials) {
        let mut spare = EMPTY_TILE;
        for (number, first) in (0..tiled.len()).step_by(TILE_WIDTH).enumerate() {
            let count = TILE_WIDTH.min(tiled.len() - first);
            self.push_lanes(tiled.tile(Isa::best(), number, &mut spare), count);
        }
    }

    fn push_lanes(&mut self, tile: &[WordRow], count: usize) {
        let start = self.len;
        self.grow(start + count);
        for at in 0..count {
            store_lane(tile, at, words_in(&mut self.pages, self.stride, start + at));
        }
    }

    /// Merges each of `next` into the partial at its index.
    pub fn merge_each(&mut self, isa: Isa, next: Self) {
        match (&mut self.tiled, &next.tiled) {
            _ if self.len == 0 => *self = next,
            (Some(ours), Some(theirs)) if self.len == next.len => ours.merge_each(isa, theirs),
            _ => self.merge_into(isa, 0.., next),
        }
    }

    /// Merges each of `next` into the partial at its place.
    pub fn merge_into(&mut self, isa: Isa, places: impl Iterator<Item = usize>, mut next: Self) {
        next.pages();
        let next = places.zip(0..next.len).map(|(place, index)| (place, next.words_at(index)));
        let stride = self.stride;
        merge_words(isa, self.pages(), stride, next, Partial::merge);
    }

    /// Adds empty partials until there are `len`.
    pub fn grow(&mut self, len: usize) {
        while self.len < len {
            let added = (len - self.len).min(PARTIALS_A_PAGE - self.len % PARTIALS_A_PAGE);
            let words = added * self.stride;
            self.open_page().extend(std::iter::repeat_n(0, words));
            self.len += added;
        }
    }

    /// The list must be in pages.
    #[inline(always)]
    pub(super) fn words_at(&self, index: usize) -> &[u64] {
        &self.pages[index / PARTIALS_A_PAGE][index % PARTIALS_A_PAGE * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Partial {
        match &self.tiled {
            Some(tiled) => tiled.get(index),
            None => widened(self.words_at(index)),
        }
    }

    pub fn update(&mut self, index: usize, change: impl FnOnce(&mut Partial)) {
        let stride = self.stride;
        update(words_in(self.pages(), stride, index), change);
    }

    pub fn iter(&self) -> impl Iterator<Item = Partial> {
        (0..self.len).map(|index| self.get(index))
    }
}

#[inline(always)]
pub(super) fn words_in(pages: &mut [Page], stride: usize, index: usize) -> &mut [u64] {
    &mut pages[index / PARTIALS_A_PAGE][index % PARTIALS_A_PAGE * stride..][..stride]
}

#[inline(always)]
fn widened(words: &[u64]) -> Partial {
    let mut partial = Partial::default();
    partial.words_mut()[..words.len()].copy_from_slice(words);
    partial
}

fn update(words: &mut [u64], change: impl FnOnce(&mut Partial)) {
    let mut partial = widened(words);
    change(&mut partial);
    words.copy_from_slice(&partial.words()[..words.len()]);
}

/// Merges stored partials into those at their places. The ways to `merge` differ only in the integral,
/// which the strides that go by tiles do not reach.
pub(super) fn merge_words<'a>(
    isa: Isa,
    pages: &mut [Page],
    stride: usize,
    next: impl Iterator<Item = (usize, &'a [u64])>,
    merge: fn(&mut Partial, &Partial),
) {
    match stride {
        5 => merge_by_tiles::<5>(isa, pages, next),
        7 => merge_by_tiles::<7>(isa, pages, next),
        11 => merge_by_tiles::<11>(isa, pages, next),
        13 => merge_by_tiles::<13>(isa, pages, next),
        _ => next.for_each(|(place, words)| {
            update(words_in(pages, stride, place), |ours| merge(ours, &widened(words)));
        }),
    }
}

fn merge_by_tiles<'a, const STRIDE: usize>(
    isa: Isa,
    pages: &mut [Page],
    next: impl Iterator<Item = (usize, &'a [u64])>,
) {
    let mut gathered = GatheredMerges::<STRIDE>::new();
    let mut end = 0;
    for (place, words) in next {
        let places = &gathered.places[..gathered.count];
        // A place that comes again must have the result of its first merge.
        if places.len() == TILE_WIDTH || place < end && places.contains(&place) {
            gathered.merge(isa, pages);
        }
        gathered.add(place, words_in(pages, STRIDE, place), words);
        end = end.max(place + 1);
    }
    gathered.merge(isa, pages);
}

/// The two sides of up to a tile of merges, and the place that each result goes to.
struct GatheredMerges<const STRIDE: usize> {
    ours: [WordRow; STRIDE],
    theirs: [WordRow; STRIDE],
    places: [usize; TILE_WIDTH],
    count: usize,
}

impl<const STRIDE: usize> GatheredMerges<STRIDE> {
    fn new() -> Self {
        let empty = [[0; TILE_WIDTH]; STRIDE];
        Self { ours: empty, theirs: empty, places: [0; TILE_WIDTH], count: 0 }
    }

    #[inline(always)]
    fn add(&mut self, place: usize, ours: &[u64], theirs: &[u64]) {
        self.places[self.count] = place;
        load_lane(&mut self.ours, self.count, &ours[..STRIDE]);
        load_lane(&mut self.theirs, self.count, &theirs[..STRIDE]);
        self.count += 1;
    }

    #[inline(never)]
    fn merge(&mut self, isa: Isa, pages: &mut [Page]) {
        let count = std::mem::take(&mut self.count);
        merge_tiles(isa, &mut self.ours, &self.theirs, count);
        for (at, &place) in self.places[..count].iter().enumerate() {
            store_lane(&self.ours, at, words_in(pages, STRIDE, place));
        }
    }
}

#[cfg(test)]
mod tests;
