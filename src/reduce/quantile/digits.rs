//! Selects values by their rank in bounded memory, whatever they are, by counting the digits of their
//! sort keys in up to seven passes.

use super::{Replay, Share, key_of, place_ranks, value_of};
use crate::problem::Result;

/// The bits of the sort key that each pass over the values settles, from the top.
const DIGITS: [u32; 6] = [12, 12, 10, 10, 10, 10];

/// What is known of one wanted key: its leading bits, and its rank among the keys that share them.
struct RankSearch {
    prefix: u64,
    rank: u64,
    candidates: u64,
}

impl RankSearch {
    /// Appends the digit whose share of `tally` holds the rank.
    fn narrow(&mut self, tally: &[u64]) {
        let mut digit = 0;
        while self.rank >= tally[digit] {
            self.rank -= tally[digit];
            digit += 1;
        }
        self.prefix = self.prefix * tally.len() as u64 + digit as u64;
        self.candidates = tally[digit];
    }
}

/// Settles the wanted keys a digit a pass, until at most `capacity` candidates remain.
pub(super) fn select(
    values: &Replay,
    count: u64,
    ranks: &[u64],
    capacity: u64,
) -> Result<Vec<f64>> {
    let mut searches: Vec<RankSearch> =
        ranks.iter().map(|&rank| RankSearch { prefix: 0, rank, candidates: count }).collect();
    let mut unknown = u64::BITS;
    for width in DIGITS {
        let groups = || searches.chunk_by(|a, b| a.prefix == b.prefix).map(|group| &group[0]);
        if groups().map(|search| search.candidates).sum::<u64>() <= capacity {
            return select_among_candidates(values, &searches, unknown);
        }
        let prefixes: Vec<u64> = groups().map(|search| search.prefix).collect();
        let mut tallies = vec![vec![0; 1 << width]; prefixes.len()];
        for_each_candidate(values, &prefixes, unknown, |group, key| {
            tallies[group][(key >> (unknown - width)) as usize % (1 << width)] += 1;
        })?;
        for (group, tally) in searches.chunk_by_mut(|a, b| a.prefix == b.prefix).zip(&tallies) {
            group.iter_mut().for_each(|search| search.narrow(tally));
        }
        unknown -= width;
    }
    Ok(searches.iter().map(|search| value_of(search.prefix)).collect())
}

fn select_among_candidates(
    values: &Replay,
    searches: &[RankSearch],
    unknown: u32,
) -> Result<Vec<f64>> {
    let groups = || searches.chunk_by(|a, b| a.prefix == b.prefix);
    let prefixes: Vec<u64> = groups().map(|group| group[0].prefix).collect();
    let mut candidates: Vec<Vec<u64>> =
        groups().map(|group| Vec::with_capacity(group[0].candidates as usize)).collect();
    for_each_candidate(values, &prefixes, unknown, |group, key| candidates[group].push(key))?;
    let mut found = Vec::new();
    for (group, mut keys) in groups().zip(candidates) {
        let ranks: Vec<u64> = group.iter().map(|search| search.rank).collect();
        place_ranks(&mut keys, 0, &ranks);
        found.extend(ranks.iter().map(|&rank| value_of(keys[rank as usize])));
    }
    Ok(found)
}

/// Visits each key that is one of the ascending `prefixes` followed by `unknown` bits.
fn for_each_candidate(
    values: &Replay,
    prefixes: &[u64],
    unknown: u32,
    mut visit: impl FnMut(usize, u64),
) -> Result<()> {
    for_each_key(values, |key| {
        if let Ok(group) = prefixes.binary_search(&key.unbounded_shr(unknown)) {
            visit(group, key);
        }
    })
}

pub(super) fn for_each_key(values: &Replay, mut visit: impl FnMut(u64)) -> Result<()> {
    values(Share::ALL, &mut |chunk| {
        chunk.iter().filter(|value| !value.is_nan()).for_each(|&value| visit(key_of(value)));
    })
}
