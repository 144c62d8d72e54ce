//! The partials of many short series, kept in the tiles that they were made in.
//!
//! A wide file's blocks have a row or two each, so putting their partials one after another would
//! cost more than making them.

use super::tile::{
    EMPTY_TILE, TILE_WIDTH, TileRow, TileWords, WordRow, for_each_tile, lone_partials, merge_tiles,
    store_lane, tile_partials,
};
use super::{Needs, Partial};
use crate::isa::Isa;

#[derive(Clone, Debug)]
pub(super) struct TiledPartials {
    needs: Needs,
    len: usize,
    content: TiledContent,
}

#[derive(Clone, Debug)]
enum TiledContent {
    /// For each tile, the words that the job needs.
    Words(Vec<WordRow>),
    /// A series of one value is stored as that, since its partial is several times as large.
    LoneValues(Vec<TileRow>),
}

impl TiledPartials {
    /// Takes series of `rows` values that lie one after another. `needs` must ask nothing of an axis.
    pub fn of(isa: Isa, needs: Needs, values: &[f64], rows: usize) -> Self {
        let len = values.len() / rows;
        let (tiles, stride) = (len.div_ceil(TILE_WIDTH), Partial::words_needed(needs));
        // Folding vectorises, where a search that stops early would not.
        let has_infinity = || values.iter().fold(false, |found, value| found | value.is_infinite());
        let content = if rows == 1 && !has_infinity() {
            let mut lone = vec![[0.0; TILE_WIDTH]; tiles];
            lone.as_flattened_mut()[..len].copy_from_slice(values);
            TiledContent::LoneValues(lone)
        } else {
            let (mut words, mut made) = (Vec::with_capacity(tiles * stride), EMPTY_TILE);
            for_each_tile(values, rows, |tile, _| {
                tile_partials(isa, needs, tile, &mut made);
                words.extend_from_slice(&made[..stride]);
            });
            TiledContent::Words(words)
        };
        Self { needs, len, content }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        match &self.content {
            TiledContent::Words(words) => size_of_val(&**words),
            TiledContent::LoneValues(values) => size_of_val(&**values),
        }
    }

    fn stride(&self) -> usize {
        Partial::words_needed(self.needs)
    }

    /// The words of the tile with this number, which may have to be made in `spare`.
    pub fn tile<'a>(&'a self, isa: Isa, number: usize, spare: &'a mut TileWords) -> &'a [WordRow] {
        let stride = self.stride();
        match &self.content {
            TiledContent::Words(words) => &words[number * stride..][..stride],
            TiledContent::LoneValues(values) => {
                lone_partials(isa, self.needs, &values[number], spare);
                &spare[..stride]
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Partial {
        let (number, at, stride) = (index / TILE_WIDTH, index % TILE_WIDTH, self.stride());
        match &self.content {
            TiledContent::Words(words) => {
                let mut partial = Partial::default();
                store_lane(&words[number * stride..][..stride], at, partial.words_mut());
                partial
            }
            TiledContent::LoneValues(values) => {
                Partial::of_one(self.needs, values[number][at], 0.0)
            }
        }
    }

    /// Merges each of `next`, which is equally long, into the partial at its index.
    pub fn merge_each(&mut self, isa: Isa, next: &Self) {
        let (stride, mut spare) = (self.stride(), EMPTY_TILE);
        let mut words = match &mut self.content {
            TiledContent::Words(words) => std::mem::take(words),
            TiledContent::LoneValues(_) => {
                let mut words = Vec::new();
                for number in 0..self.len.div_ceil(TILE_WIDTH) {
                    words.extend_from_slice(self.tile(isa, number, &mut spare));
                }
                words
            }
        };
        for (number, ours) in words.chunks_exact_mut(stride).enumerate() {
            merge_tiles(isa, ours, next.tile(isa, number, &mut spare), TILE_WIDTH);
        }
        self.content = TiledContent::Words(words);
    }
}
