//! Merges the partials of many files into a job's. Threads share the work by place, so each series
//! still takes its files in order.

use std::ops::Range;

use super::Partial;
use super::partial_list::{PARTIALS_A_PAGE, Page, PartialList, merge_words, words_in};
use super::tile::{EMPTY_TILE, TILE_WIDTH, load_lane, merge_tiles, store_lane};
use crate::isa::Isa;
use crate::parallel;
use crate::problem::Result;

/// A file's partials, and the place in another list that each is to be merged into.
pub(crate) struct PlacedPartials {
    partials: PartialList,
    placement: Placement,
}

enum Placement {
    /// The partials are in tiles, and go to consecutive places.
    Run(Range<usize>),
    Listed {
        places: Vec<usize>,
        is_sorted: bool,
    },
}

impl PlacedPartials {
    pub fn new(mut partials: PartialList, places: Vec<usize>) -> Self {
        // Folding vectorises, where a search that stops early would not.
        let steps = || places.iter().zip(places.iter().skip(1));
        let is_run = || steps().fold(true, |is_run, (&place, &next)| is_run & (place + 1 == next));
        if let (Some(_), Some(&start)) = (partials.tiled(), places.first())
            && is_run()
        {
            return Self { partials, placement: Placement::Run(start..start + places.len()) };
        }
        partials.pages();
        let is_sorted = steps().fold(true, |is_sorted, (place, next)| is_sorted & (place <= next));
        Self { partials, placement: Placement::Listed { places, is_sorted } }
    }

    pub fn bytes(&self) -> usize {
        match &self.placement {
            Placement::Run(_) => self.partials.bytes(),
            Placement::Listed { places, .. } => self.partials.bytes() + size_of_val(&**places),
        }
    }

    /// Merges the files into `list` in turn, as `merge_apart` does, on up to so many threads.
    pub fn merge_all(files: &[Self], list: &mut PartialList, threads: usize) -> Result<()> {
        let (stride, pages) = (list.stride(), list.pages());
        let words: usize = files.iter().map(|file| file.partials.len() * stride).sum();
        let threads = parallel::threads_for(words as u64, threads.min(pages.len()));
        let pages_each = pages.len().div_ceil(threads).max(1);
        let length = pages_each * PARTIALS_A_PAGE;
        let merged =
            parallel::map(threads, pages.chunks_mut(pages_each).zip(0..), |(pages, number)| {
                let mut share =
                    ListShare { pages, stride, places: number * length..(number + 1) * length };
                files.chunk_by(Self::shares_run).for_each(|files| share.merge(files));
                Ok(())
            });
        merged.map(drop)
    }

    fn shares_run(&self, other: &Self) -> bool {
        matches!((&self.placement, &other.placement), (Placement::Run(a), Placement::Run(b)) if a == b)
    }
}

/// The pages of a list that one thread merges into.
struct ListShare<'a> {
    pages: &'a mut [Page],
    stride: usize,
    places: Range<usize>,
}

impl ListShare<'_> {
    /// Takes files that share a run, or one file.
    fn merge(&mut self, files: &[PlacedPartials]) {
        match &files[0].placement {
            Placement::Run(run) => self.merge_run(files, run),
            Placement::Listed { places, is_sorted } => {
                self.merge_listed(&files[0].partials, places, *is_sorted)
            }
        }
    }

    /// Each tile of the list is loaded once, and takes all the files before it is stored.
    fn merge_run(&mut self, files: &[PlacedPartials], run: &Range<usize>) {
        let Self { pages, stride, places } = self;
        let (isa, [mut ours, mut spare]) = (Isa::best(), [EMPTY_TILE; 2]);
        let ours = &mut ours[..*stride];
        for (number, first) in run.clone().step_by(TILE_WIDTH).enumerate() {
            let own = first.max(places.start)..(first + TILE_WIDTH).min(run.end).min(places.end);
            if own.is_empty() {
                continue;
            }
            for place in own.clone() {
                load_lane(ours, place - first, words_in(pages, *stride, place - places.start));
            }
            for tiled in files.iter().filter_map(|file| file.partials.tiled()) {
                merge_tiles(isa, ours, tiled.tile(isa, number, &mut spare), TILE_WIDTH);
            }
            for place in own {
                store_lane(ours, place - first, words_in(pages, *stride, place - places.start));
            }
        }
    }

    fn merge_listed(&mut self, partials: &PartialList, places: &[usize], is_sorted: bool) {
        let Range { start, end } = self.places;
        let find = |end| places.partition_point(|&place| place < end);
        let candidates = if is_sorted { find(start)..find(end) } else { 0..places.len() };
        let own = candidates.filter(|&index| (start..end).contains(&places[index]));
        let next = own.map(|index| (places[index] - start, partials.words_at(index)));
        merge_words(Isa::best(), self.pages, self.stride, next, Partial::merge_apart);
    }
}
