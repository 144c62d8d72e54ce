//! Reduces short series side by side, with a vector lane for each.
//!
//! The columns of a wide block are too short to fill a vector, and so are the values that a few files
//! have in one row. Each series here takes the steps of `sums` and `partial` in their order, so it
//! gets the bits that it would get alone. Every loop over the series is free of branches, which lets
//! the compiler vectorise it.

use std::hint::select_unpredictable as select;

use super::sums::{LANES, Moments, Sums, deviation, shift_of};
use super::wide::two_sum;
use super::{Needs, Partial};
use crate::isa::Isa;

/// How many series a tile holds.
pub(crate) const TILE_WIDTH: usize = 32;
/// Longer series are quicker to reduce where they lie.
const MOST_ROWS: usize = 128;

/// One value of each series.
pub(crate) type TileRow = [f64; TILE_WIDTH];
/// One word of each series' partial.
pub(super) type WordRow = [u64; TILE_WIDTH];
/// Room for all the words that partials have without an axis. A job uses the leading ones.
pub(super) type TileWords = [WordRow; Partial::WORDS_WITHOUT_AXIS];

pub(super) const EMPTY_TILE: TileWords = [[0; TILE_WIDTH]; Partial::WORDS_WITHOUT_AXIS];

/// Puts the words of one partial into the tile, as the series numbered `at`.
#[inline(always)]
pub(super) fn load_lane(tile: &mut [WordRow], at: usize, words: &[u64]) {
    for (row, &word) in tile.iter_mut().zip(words) {
        row[at] = word;
    }
}

/// The inverse of `load_lane`.
#[inline(always)]
pub(super) fn store_lane(tile: &[WordRow], at: usize, words: &mut [u64]) {
    for (word, row) in words.iter_mut().zip(tile) {
        *word = row[at];
    }
}

/// Whether so many series of this length are worth putting side by side.
pub(crate) fn suits_tiles(series: usize, rows: usize) -> bool {
    series >= TILE_WIDTH / 2 && (1..=MOST_ROWS).contains(&rows)
}

/// Takes series of `rows` values that lie one after another, and visits their tiles. It also says how
/// many series each tile has.
#[inline(always)]
pub(crate) fn for_each_tile(values: &[f64], rows: usize, mut visit: impl FnMut(&[TileRow], usize)) {
    let mut tile = vec![[0.0; TILE_WIDTH]; rows];
    for values in values.chunks(rows * TILE_WIDTH) {
        for (row, cells) in tile.iter_mut().enumerate() {
            cells.iter_mut().zip(values.chunks_exact(rows)).for_each(|(to, from)| *to = from[row]);
        }
        visit(&tile, values.len() / rows);
    }
}

/// What `extremes` gives for each series: the least values, and the greatest.
#[inline(always)]
pub(crate) fn tile_extremes(tile: &[TileRow]) -> [TileRow; 2] {
    // Flipping a negative number's other bits makes an integer that sorts as it does, and back.
    let flip = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
    let key_of = |value: f64| flip(value.to_bits() as i64);
    let mut min = [key_of(f64::INFINITY); TILE_WIDTH];
    let mut max = [key_of(f64::NEG_INFINITY); TILE_WIDTH];
    for row in tile {
        for at in 0..TILE_WIDTH {
            let (key, is_missing) = (key_of(row[at]), row[at].is_nan());
            min[at] = min[at].min(select(is_missing, i64::MAX, key));
            max[at] = max[at].max(select(is_missing, i64::MIN, key));
        }
    }
    let mut extremes = [min, max];
    extremes.as_flattened_mut().iter_mut().for_each(|key| *key = flip(*key));
    bytemuck::cast(extremes)
}

/// The compensated sum of `term(value, series)` for each series, as its high and its low part.
#[inline(always)]
fn sums(tile: &[TileRow], term: impl Fn(f64, usize) -> f64) -> [TileRow; 2] {
    let [mut high, mut low] = [[0.0; TILE_WIDTH]; 2];
    for lane in 0..LANES.min(tile.len()) {
        let [mut lane_high, mut lane_low] = [[0.0; TILE_WIDTH]; 2];
        for row in tile[lane..].iter().step_by(LANES) {
            for at in 0..TILE_WIDTH {
                let term = select(row[at].is_nan(), 0.0, term(row[at], at));
                let (sum, error) = two_sum(lane_high[at], term);
                (lane_high[at], lane_low[at]) = (sum, lane_low[at] + error);
            }
        }
        for at in 0..TILE_WIDTH {
            let (sum, error) = two_sum(high[at], lane_high[at]);
            (high[at], low[at]) = (sum, low[at] + (error + lane_low[at]));
        }
    }
    [high, low]
}

/// The last value that each series has in these rows.
#[inline(always)]
fn last_present<'a>(rows: impl Iterator<Item = &'a TileRow>) -> TileRow {
    let mut last = [0.0; TILE_WIDTH];
    for row in rows {
        for at in 0..TILE_WIDTH {
            last[at] = select(row[at].is_nan(), last[at], row[at]);
        }
    }
    last
}

/// What `Partial::of` gives for each series.
pub(super) fn tile_partials(isa: Isa, needs: Needs, tile: &[TileRow], partials: &mut TileWords) {
    isa.vectorised(
        #[inline(always)]
        || {
            let ([min, max], sum) = (tile_extremes(tile), sums(tile, |value, _| value));
            let [mut count, mut shift, mut first, mut last] = [[0.0; TILE_WIDTH]; 4];
            for row in tile {
                for at in 0..TILE_WIDTH {
                    count[at] += select(row[at].is_nan(), 0.0, 1.0);
                }
            }
            for at in 0..TILE_WIDTH {
                shift[at] = shift_of(count[at], [sum[0][at], sum[1][at]], min[at], max[at]);
            }
            let [mut squares, mut cubes, mut fourths] = [[[0.0; TILE_WIDTH]; 2]; 3];
            if needs.spread {
                squares = sums(tile, |value, at| deviation(value, shift[at], 2));
            }
            if needs.shape {
                cubes = sums(tile, |value, at| deviation(value, shift[at], 3));
                fourths = sums(tile, |value, at| deviation(value, shift[at], 4));
            }
            if needs.ends {
                (first, last) = (last_present(tile.iter().rev()), last_present(tile.iter()));
            }
            for at in 0..TILE_WIDTH {
                let of = |[high, low]: &[TileRow; 2]| [high[at], low[at]];
                let values = Moments {
                    count: count[at],
                    min: min[at],
                    max: max[at],
                    sum: of(&sum),
                    shift: shift[at],
                    scale: 1.0,
                    powers: [of(&squares), of(&cubes), of(&fourths)],
                };
                let sums = Sums { values, first: first[at], last: last[at], ..Sums::default() };
                let partial = Partial::from_sums(&sums);
                load_lane(partials, at, partial.words());
            }
        },
    );
}

/// What `Partial::of_one` gives for each value.
pub(super) fn lone_partials(isa: Isa, needs: Needs, values: &TileRow, partials: &mut TileWords) {
    isa.vectorised(
        #[inline(always)]
        || {
            for (at, &value) in values.iter().enumerate() {
                let partial = Partial::of_one(needs, value, 0.0);
                load_lane(partials, at, partial.words());
            }
        },
    );
}

/// Does `Partial::merge` for the first `count` series. Both sides have the words of one `Needs`.
pub(super) fn merge_tiles(isa: Isa, ours: &mut [WordRow], theirs: &[WordRow], count: usize) {
    // A loop for each length leaves out the steps whose words are not kept.
    let merge = match ours.len() {
        5 => merge_fixed::<5>,
        7 => merge_fixed::<7>,
        11 => merge_fixed::<11>,
        _ => merge_fixed::<{ Partial::WORDS_WITHOUT_AXIS }>,
    };
    merge(isa, ours, theirs, count)
}

fn merge_fixed<const WORDS: usize>(
    isa: Isa,
    ours: &mut [WordRow],
    theirs: &[WordRow],
    count: usize,
) {
    isa.vectorised(
        #[inline(always)]
        || merge_lanes::<WORDS>(&mut ours[..WORDS], &theirs[..WORDS], count),
    );
}

#[inline(always)]
fn merge_lanes<const WORDS: usize>(ours: &mut [WordRow], theirs: &[WordRow], count: usize) {
    for at in 0..count.min(TILE_WIDTH) {
        let (mut earlier, mut later) = (Partial::default(), Partial::default());
        for word in 0..WORDS {
            earlier.words_mut()[word] = ours[word][at];
            later.words_mut()[word] = theirs[word][at];
        }
        let mut merged = earlier;
        merged.merge_values(&later);
        for (word, ours) in ours.iter_mut().enumerate() {
            let merged = select(earlier.count() == 0, later.words()[word], merged.words()[word]);
            ours[at] = select(later.count() == 0, earlier.words()[word], merged);
        }
    }
}
