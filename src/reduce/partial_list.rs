//! A list of partials that stores only the words that its job needs.
//!
//! A partial's fields run from the most needed to the least, so a job uses a prefix of them. A mean
//! takes five words of the thirty-three, which is what lets a million groups fit in memory.

use bytemuck::Zeroable;

use super::{Needs, Partial};
use crate::isa::Isa;

/// The list grows by pages, since growing one allocation would hold it twice for a moment.
const PARTIALS_A_PAGE: usize = 1 << 12;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct PartialList {
    /// How many words of each partial are stored.
    stride: usize,
    len: usize,
    pages: Vec<Vec<u64>>,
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
        if self.len.is_multiple_of(PARTIALS_A_PAGE) {
            self.pages.push(Vec::new());
        }
        let words = &bytemuck::cast_slice(std::slice::from_ref(partial))[..self.stride];
        self.pages[self.len / PARTIALS_A_PAGE].extend_from_slice(words);
        self.len += 1;
    }

    /// Merges each of `next` into the partial at its index.
    pub fn merge_each(&mut self, next: Self) {
        if self.is_empty() {
            *self = next;
            return;
        }
        self.merge_into::<false>(0..next.len, &next);
    }

    /// Merges each of `next` into the partial at its place, as `merge_apart` does if `APART`.
    pub fn merge_into<const APART: bool>(
        &mut self,
        places: impl Iterator<Item = usize>,
        next: &Self,
    ) {
        // A wide file has a merge for every few values. With a known stride, that stays in registers.
        match (self.stride, next.stride) {
            (5, 5) => self.merge_with_stride::<5>(places, next),
            (7, 7) => self.merge_with_stride::<7>(places, next),
            (13, 13) => self.merge_with_stride::<13>(places, next),
            _ => {
                let merge = if APART { Partial::merge_apart } else { Partial::merge };
                for (place, next) in places.zip(next.iter()) {
                    self.update(place, |ours| merge(ours, &next));
                }
            }
        }
    }

    /// The stride does not reach the integral, which is all that merging apart changes.
    fn merge_with_stride<const STRIDE: usize>(
        &mut self,
        places: impl Iterator<Item = usize>,
        next: &Self,
    ) {
        let mut places = places;
        Isa::best().vectorised(
            #[inline(always)]
            || {
                for page in &next.pages {
                    for (theirs, place) in page.as_chunks::<STRIDE>().0.iter().zip(&mut places) {
                        let page = self.pages[place / PARTIALS_A_PAGE].as_chunks_mut::<STRIDE>().0;
                        let ours = &mut page[place % PARTIALS_A_PAGE];
                        let mut merged = widened(ours);
                        merged.merge(&widened(theirs));
                        ours.copy_from_slice(&bytemuck::cast_slice(&[merged])[..STRIDE]);
                    }
                }
            },
        );
    }

    /// Adds empty partials until there are `len`.
    pub fn grow(&mut self, len: usize) {
        (self.len..len).for_each(|_| self.push(&Partial::zeroed()));
    }

    pub fn get(&self, index: usize) -> Partial {
        let mut partial = [Partial::zeroed()];
        let page = &self.pages[index / PARTIALS_A_PAGE];
        let words = &page[index % PARTIALS_A_PAGE * self.stride..][..self.stride];
        bytemuck::cast_slice_mut(&mut partial)[..self.stride].copy_from_slice(words);
        partial[0]
    }

    pub fn update(&mut self, index: usize, change: impl FnOnce(&mut Partial)) {
        let mut partial = [self.get(index)];
        change(&mut partial[0]);
        let page = &mut self.pages[index / PARTIALS_A_PAGE];
        page[index % PARTIALS_A_PAGE * self.stride..][..self.stride]
            .copy_from_slice(&bytemuck::cast_slice(&partial)[..self.stride]);
    }

    pub fn iter(&self) -> impl Iterator<Item = Partial> {
        (0..self.len).map(|index| self.get(index))
    }
}

#[inline(always)]
fn widened<const STRIDE: usize>(words: &[u64; STRIDE]) -> Partial {
    let mut partial = [Partial::zeroed()];
    bytemuck::cast_slice_mut(&mut partial)[..STRIDE].copy_from_slice(words);
    partial[0]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::ScalarType;
    use crate::reduce::{Measure, Statistic};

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
                list.merge_into::<false>([PARTIALS_A_PAGE + 1].into_iter(), &one);
                whole.merge(&next);
            }
            let list = PartialList::from_words(list.stride(), &list.words()).unwrap();
            let found = merged.of(&list.get(PARTIALS_A_PAGE + 1));
            assert_eq!(found.to_bits(), merged.of(&whole).to_bits(), "{}", statistic.name);
        }
    }
}
