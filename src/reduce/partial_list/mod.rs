//! A list of partials that stores only the words that its job needs.
//!
//! A partial's fields run from the most needed to the least, so a job uses a prefix of them. A mean
//! takes five words of the thirty-three, which is what lets a million groups fit in memory.

use std::ops::Range;

use super::tile::{PartialTile, TILE_WIDTH, TileRow, merge_tiles, tile_partials};
use super::{Needs, Partial};
use crate::isa::Isa;
use crate::parallel;
use crate::problem::Result;

/// The list grows by pages, since growing one allocation would hold it twice for a moment. Threads
/// share a list by its pages.
const PARTIALS_A_PAGE: usize = 8 * TILE_WIDTH;

type Page = Vec<u64>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct PartialList {
    /// How many words of each partial are stored.
    stride: usize,
    len: usize,
    pages: Vec<Page>,
}

/// Partials, and the place in another list that each is to be merged into.
pub(crate) struct PlacedPartials {
    partials: PartialList,
    places: Vec<usize>,
    is_sorted: bool,
}

impl PlacedPartials {
    pub fn new(partials: PartialList, places: Vec<usize>) -> Self {
        // Folding vectorises, where a search that stops early would not.
        let steps = places.iter().zip(places.iter().skip(1));
        let is_sorted = steps.fold(true, |is_sorted, (place, next)| is_sorted & (place <= next));
        Self { partials, places, is_sorted }
    }

    pub fn bytes(&self) -> usize {
        self.partials.bytes() + size_of_val(&*self.places)
    }

    /// Those whose places are in `range`, with their places counted from its start.
    fn within(&self, range: Range<usize>) -> impl Iterator<Item = (usize, &[u64])> {
        let find = |end| self.places.partition_point(|&place| place < end);
        let own =
            if self.is_sorted { find(range.start)..find(range.end) } else { 0..self.places.len() };
        own.filter_map(move |index| {
            let place = self.places[index];
            range.contains(&place).then(|| (place - range.start, self.partials.words_at(index)))
        })
    }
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
        })
    }

    pub fn stride(&self) -> usize {
        self.stride
    }

    pub fn words(&self) -> Vec<u64> {
        self.pages.concat()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn bytes(&self) -> usize {
        self.len * self.stride * size_of::<u64>()
    }

    pub fn push(&mut self, partial: &Partial) {
        let stride = self.stride;
        self.open_page().extend_from_slice(&partial.words()[..stride]);
        self.len += 1;
    }

    /// The page that the next partial goes to.
    fn open_page(&mut self) -> &mut Page {
        if self.len.is_multiple_of(PARTIALS_A_PAGE) {
            // Most lists have only a few partials, and one that has filled a page will fill more.
            self.pages.push(Vec::with_capacity(self.len.min(PARTIALS_A_PAGE) * self.stride));
        }
        &mut self.pages[self.len / PARTIALS_A_PAGE]
    }

    /// Adds the partials of a tile's first `count` series. `needs` must ask nothing of an axis.
    pub fn push_tile(&mut self, isa: Isa, needs: Needs, tile: &[TileRow], count: usize) {
        let mut partials = [[0; TILE_WIDTH]; Partial::WORDS_WITHOUT_AXIS];
        tile_partials(isa, needs, tile, &mut partials);
        let (stride, mut done) = (self.stride, 0);
        while done < count {
            let taken = (count - done).min(PARTIALS_A_PAGE - self.len % PARTIALS_A_PAGE);
            let page = self.open_page();
            page.reserve(taken * stride);
            for at in (0..TILE_WIDTH).skip(done).take(taken) {
                page.extend(partials[..stride].iter().map(|words| words[at]));
            }
            (done, self.len) = (done + taken, self.len + taken);
        }
    }

    /// Merges each of `next` into the partial at its index.
    pub fn merge_each(&mut self, isa: Isa, next: Self) {
        match self.is_empty() {
            true => *self = next,
            false => self.merge_into(isa, 0..next.len, &next),
        }
    }

    /// Merges each of `next` into the partial at its place.
    pub fn merge_into(&mut self, isa: Isa, places: impl Iterator<Item = usize>, next: &Self) {
        let next = places.zip(0..next.len).map(|(place, index)| (place, next.words_at(index)));
        merge_words(isa, &mut self.pages, self.stride, next, Partial::merge);
    }

    /// Merges the partials of some files in turn, as `merge_apart` does, on up to so many threads.
    pub fn merge_files(&mut self, files: &[PlacedPartials], threads: usize) -> Result<()> {
        let words: usize = files.iter().map(|file| file.partials.len * self.stride).sum();
        let threads = parallel::threads_for(words as u64, threads.min(self.pages.len()));
        let (stride, pages_each) = (self.stride, self.pages.len().div_ceil(threads).max(1));
        let merged = parallel::map(threads, self.pages.chunks_mut(pages_each).zip(0..), |part| {
            let ((pages, number), length) = (part, pages_each * PARTIALS_A_PAGE);
            for file in files {
                let next = file.within(number * length..(number + 1) * length);
                merge_words(Isa::best(), pages, stride, next, Partial::merge_apart);
            }
            Ok(())
        });
        merged.map(drop)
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

    #[inline(always)]
    fn words_at(&self, index: usize) -> &[u64] {
        &self.pages[index / PARTIALS_A_PAGE][index % PARTIALS_A_PAGE * self.stride..][..self.stride]
    }

    pub fn get(&self, index: usize) -> Partial {
        widened(self.words_at(index))
    }

    pub fn update(&mut self, index: usize, change: impl FnOnce(&mut Partial)) {
        update(words_in(&mut self.pages, self.stride, index), change);
    }

    pub fn iter(&self) -> impl Iterator<Item = Partial> {
        (0..self.len).map(|index| self.get(index))
    }
}

#[inline(always)]
fn words_in(pages: &mut [Page], stride: usize, index: usize) -> &mut [u64] {
    &mut pages[index / PARTIALS_A_PAGE][index % PARTIALS_A_PAGE * stride..][..stride]
}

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
fn merge_words<'a>(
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
    ours: PartialTile<STRIDE>,
    theirs: PartialTile<STRIDE>,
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
        let (at, ours, theirs) = (self.count, &ours[..STRIDE], &theirs[..STRIDE]);
        self.places[at] = place;
        for word in 0..STRIDE {
            (self.ours[word][at], self.theirs[word][at]) = (ours[word], theirs[word]);
        }
        self.count += 1;
    }

    #[inline(never)]
    fn merge(&mut self, isa: Isa, pages: &mut [Page]) {
        let count = std::mem::take(&mut self.count);
        isa.vectorised(
            #[inline(always)]
            || merge_tiles(&mut self.ours, &self.theirs, count),
        );
        for (at, &place) in self.places[..count].iter().enumerate() {
            let words = words_in(pages, STRIDE, place).iter_mut();
            words.zip(&self.ours).for_each(|(word, merged)| *word = merged[at]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::ScalarType;
    use crate::math::awkward_values;
    use crate::reduce::{Measure, Statistic, for_each_tile};

    /// The sign of a NaN is arbitrary.
    fn bits(list: &PartialList) -> Vec<Option<u64>> {
        let known = |word| (!f64::from_bits(word).is_nan()).then_some(word);
        list.words().into_iter().map(known).collect()
    }

    fn random_values(rng: &mut fastrand::Rng, count: usize) -> Vec<f64> {
        let pool = match rng.usize(..3) {
            0 => awkward_values(rng, 500),
            1 => vec![0.0, -0.0, 1.0, f64::NAN],
            _ => (0..500).map(|_| rng.f64() - 0.5).chain([f64::NAN; 20]).collect(),
        };
        (0..count).map(|_| pool[rng.usize(..pool.len())]).collect()
    }

    fn random_needs(rng: &mut fastrand::Rng) -> Needs {
        Needs { spread: rng.bool(), shape: rng.bool(), ends: rng.bool(), ..Needs::default() }
    }

    #[test]
    fn series_side_by_side_get_the_bits_that_they_get_alone() {
        let mut rng = fastrand::Rng::with_seed(1);
        for round in 0..90 {
            let (rows, series) = (rng.usize(1..[3, 10, 70][round % 3]), rng.usize(1..150));
            let (values, needs) = (random_values(&mut rng, rows * series), random_needs(&mut rng));
            for isa in Isa::for_tests() {
                let mut alone = PartialList::new(needs);
                alone.grow(PARTIALS_A_PAGE - 40);
                let mut together = alone.clone();
                values.chunks(rows).for_each(|series| alone.push(&Partial::of(isa, needs, series)));
                for_each_tile(&values, rows, |tile, count| {
                    together.push_tile(isa, needs, tile, count)
                });
                assert_eq!(bits(&together), bits(&alone), "round {round}");
            }
        }
    }

    #[test]
    fn merges_by_tiles_and_threads_give_the_bits_of_single_merges() {
        let mut rng = fastrand::Rng::with_seed(1);
        for round in 0..40 {
            // One round has enough work for several threads.
            let (len, files) = if round == 0 { (3000, 30) } else { (rng.usize(1..600), 4) };
            let (needs, isa) = (random_needs(&mut rng), Isa::best());
            let mut single = PartialList::new(needs);
            single.grow(len);
            let (empty, mut placed) = (single.clone(), Vec::new());
            for file in 0..files {
                let mut places: Vec<_> = (0..len).map(|_| rng.usize(..len)).collect();
                if file % 2 == 0 {
                    places.sort_unstable();
                }
                let mut next = PartialList::new(needs);
                for (&place, series) in
                    places.iter().zip(random_values(&mut rng, 2 * len).chunks(2))
                {
                    next.push(&Partial::of(isa, needs, series));
                    single.update(place, |ours| ours.merge(&next.get(next.len - 1)));
                }
                placed.push(PlacedPartials::new(next, places));
            }
            for isa in Isa::for_tests() {
                let mut tiled = empty.clone();
                for file in &placed {
                    tiled.merge_into(isa, file.places.iter().copied(), &file.partials);
                }
                assert_eq!(bits(&tiled), bits(&single), "round {round}");
            }
            let mut shared = empty;
            shared.merge_files(&placed, 3).unwrap();
            assert_eq!(bits(&shared), bits(&single), "round {round}");
        }
    }

    #[test]
    fn every_statistic_has_the_bits_that_a_whole_partial_gives() {
        let mut rng = fastrand::Rng::with_seed(1);
        for statistic in Statistic::named() {
            let Measure::Merged(merged) = statistic.measure else { continue };
            let needs = Needs::of([statistic.measure]);
            let (mut list, mut whole) = (PartialList::new(needs), Partial::default());
            list.grow(PARTIALS_A_PAGE + 2);
            for _ in 0..5 {
                let [values, axis] = [(); 2].map(|()| [(); 9].map(|()| rng.f64()));
                let next = Partial::against(Isa::best(), needs, &values, &axis, ScalarType::Number);
                let mut one = PartialList::new(needs);
                one.push(&next);
                list.merge_into(Isa::best(), [PARTIALS_A_PAGE + 1].into_iter(), &one);
                whole.merge(&next);
            }
            let list = PartialList::from_words(list.stride(), &list.words()).unwrap();
            let found = merged.of(&list.get(PARTIALS_A_PAGE + 1));
            assert_eq!(found.to_bits(), merged.of(&whole).to_bits(), "{}", statistic.name);
        }
    }
}
