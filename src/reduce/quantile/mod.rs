//! Exact quantiles, by NumPy's default (linear) method. NaNs are left out and -0 sorts below 0.

use crate::problem::Result;

/// The bits of the sort key that each pass over the values settles, from the top.
const DIGITS: [u32; 6] = [12, 12, 10, 10, 10, 10];
const SIGN: u64 = 1 << 63;

/// Shows its visitor all the values, some at a time and in any order, as often as it is called.
pub(super) type Replay<'a> = dyn FnMut(&mut dyn FnMut(&[f64])) -> Result<()> + 'a;

/// One result for each of `percents` (0 to 100), or NaN if there is no value. It holds about
/// `budget` bytes at most, and replays the `len` values up to eight times if they do not fit.
pub(super) fn quantiles(
    values: &mut Replay,
    len: u64,
    percents: &[f64],
    budget: usize,
) -> Result<Vec<f64>> {
    let capacity = (budget / size_of::<f64>()) as u64;
    if len <= capacity {
        let mut all = Vec::with_capacity(len as usize);
        values(&mut |chunk| all.extend_from_slice(chunk))?;
        return Ok(quantiles_in_place(&mut all, percents));
    }
    let mut count = 0;
    for_each_key(values, |_| count += 1)?;
    let ranks = ranks_needed(count, percents);
    let found = select_by_passes(values, count, &ranks, capacity)?;
    Ok(interpolate(count, percents, &ranks, &found))
}

/// As [`quantiles`], for values in memory. Reorders them and drops the NaNs.
pub(crate) fn quantiles_in_place(values: &mut Vec<f64>, percents: &[f64]) -> Vec<f64> {
    values.retain(|value| !value.is_nan());
    let count = values.len() as u64;
    let ranks = ranks_needed(count, percents);
    // Integers compare faster than floats in total order.
    let keys: &mut [u64] = bytemuck::cast_slice_mut(values);
    keys.iter_mut().for_each(|bits| *bits = key_of(f64::from_bits(*bits)));
    place_ranks(keys, 0, &ranks);
    keys.iter_mut().for_each(|key| *key = value_of(*key).to_bits());
    let found: Vec<f64> = ranks.iter().map(|&rank| values[rank as usize]).collect();
    interpolate(count, percents, &ranks, &found)
}

/// An integer that sorts as the value does.
fn key_of(value: f64) -> u64 {
    let bits = value.to_bits();
    if bits & SIGN == 0 { bits | SIGN } else { !bits }
}

fn value_of(key: u64) -> f64 {
    f64::from_bits(if key & SIGN == 0 { !key } else { key ^ SIGN })
}

/// The ranks on either side of a percentile, and how far it lies towards the upper.
fn neighbours(count: u64, percent: f64) -> (u64, u64, f64) {
    let last = count - 1;
    let position = last as f64 * (percent / 100.0);
    ((position as u64).min(last), (position.ceil() as u64).min(last), position.fract())
}

/// Ascending, without repeats.
fn ranks_needed(count: u64, percents: &[f64]) -> Vec<u64> {
    if count == 0 {
        return Vec::new();
    }
    let pairs = percents.iter().map(|&percent| neighbours(count, percent));
    let mut ranks: Vec<u64> = pairs.flat_map(|(below, above, _)| [below, above]).collect();
    ranks.sort_unstable();
    ranks.dedup();
    ranks
}

/// `found` holds the value at each of `ranks`.
fn interpolate(count: u64, percents: &[f64], ranks: &[u64], found: &[f64]) -> Vec<f64> {
    if count == 0 {
        return vec![f64::NAN; percents.len()];
    }
    let at = |rank| found[ranks.partition_point(|&other| other < rank)];
    let positions = percents.iter().map(|&percent| neighbours(count, percent));
    positions.map(|(below, above, weight)| lerp(at(below), at(above), weight)).collect()
}

fn lerp(low: f64, high: f64, weight: f64) -> f64 {
    let gap = high - low;
    if low.to_bits() == high.to_bits() {
        low
    } else if gap.is_infinite() {
        low * (1.0 - weight) + high * weight
    } else if weight < 0.5 {
        low + gap * weight
    } else {
        high - gap * (1.0 - weight)
    }
}

/// Moves each of the ascending `ranks` to its sorted place. `keys[0]` has rank `first`.
fn place_ranks(keys: &mut [u64], first: u64, ranks: &[u64]) {
    let middle = ranks.len() / 2;
    let Some(&rank) = ranks.get(middle) else { return };
    let (below, _, above) = keys.select_nth_unstable((rank - first) as usize);
    place_ranks(below, first, &ranks[..middle]);
    place_ranks(above, rank + 1, &ranks[middle + 1..]);
}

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
fn select_by_passes(
    values: &mut Replay,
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
    values: &mut Replay,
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
    values: &mut Replay,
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

fn for_each_key(values: &mut Replay, mut visit: impl FnMut(u64)) -> Result<()> {
    values(&mut |chunk| {
        chunk.iter().filter(|value| !value.is_nan()).for_each(|&value| visit(key_of(value)));
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const INF: f64 = f64::INFINITY;

    fn bits(values: &[f64]) -> Vec<Option<u64>> {
        values.iter().map(|value| (!value.is_nan()).then(|| value.to_bits())).collect()
    }

    #[track_caller]
    fn check(values: &[f64], percents: &[f64], expected: &[f64]) {
        let replay: &mut Replay = &mut |visit| {
            values.chunks(7).for_each(visit);
            Ok(())
        };
        for budget in [0, 16, 200, 1 << 20] {
            let found = quantiles(replay, values.len() as u64, percents, budget).unwrap();
            assert_eq!(bits(&found), bits(expected), "{found:?} within {budget} bytes");
        }
    }

    #[test]
    fn interpolates_between_neighbours() {
        let values = [4.0, f64::NAN, 1.0, 10.0, 2.0];
        check(&values, &[100.0, 0.0, 25.0, 50.0, 75.0], &[10.0, 1.0, 1.75, 3.0, 5.5]);
    }

    #[test]
    fn nothing_has_no_quantile() {
        check(&[], &[50.0], &[f64::NAN]);
        check(&[f64::NAN; 3], &[0.0, 50.0], &[f64::NAN; 2]);
    }

    #[test]
    fn extremes_keep_their_order() {
        check(&[0.0, -0.0], &[0.0, 100.0], &[-0.0, 0.0]);
        check(&[1.0, INF, 2.0], &[50.0, 75.0, 100.0], &[2.0, INF, INF]);
        check(&[-INF, 1.0, -INF], &[25.0, 60.0], &[-INF, -INF]);
        check(&[f64::MAX, f64::MIN], &[50.0], &[0.0]);
        check(&[INF, -INF], &[50.0], &[f64::NAN]);
    }

    #[test]
    fn every_budget_agrees_with_sorting() {
        let mut rng = fastrand::Rng::with_seed(1);
        for round in 0..60 {
            let mut values: Vec<f64> = (0..rng.usize(1..300))
                .map(|_| match round % 3 {
                    0 => f64::from_bits(rng.u64(..) & !(1 << 52)),
                    1 => f64::from(rng.i8(-3..3)),
                    _ => f64::from_bits(1f64.to_bits() + rng.u64(..5000)),
                })
                .collect();
            let mut sorted = values.clone();
            sorted.sort_by(f64::total_cmp);
            values.insert(rng.usize(..values.len()), -f64::NAN);
            let percents = [50.0, rng.f64() * 100.0, 0.0, 100.0, 99.9, 50.0];
            let expected = percents.map(|percent| {
                let (below, above, weight) = neighbours(sorted.len() as u64, percent);
                lerp(sorted[below as usize], sorted[above as usize], weight)
            });
            check(&values, &percents, &expected);
        }
    }
}
