//! Exact quantiles, by NumPy's default (linear) method. NaNs are left out and -0 sorts below 0.

mod bracket;
mod digits;

use crate::problem::Result;

const SIGN: u64 = 1 << 63;
/// Fewer values than this are quicker to copy and reorder than to sample.
const MANY_VALUES: u64 = 1 << 16;

/// Shows its visitor one share of the values, some at a time and in any order, as often as it is called.
pub(super) type Replay<'a> = dyn Fn(Share, &mut dyn FnMut(&[f64])) -> Result<()> + Sync + 'a;

/// One of several parts that together have every value once.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub number: usize,
    pub among: usize,
}

impl Share {
    pub const ALL: Self = Self { number: 0, among: 1 };
}

/// One result for each of `percents` (0 to 100), or NaN if there is no value. It holds about
/// `budget` bytes at most, and replays the `len` values up to ten times if they do not fit.
pub(super) fn quantiles(
    values: &Replay,
    len: u64,
    percents: &[f64],
    budget: usize,
    threads: usize,
) -> Result<Vec<f64>> {
    let capacity = (budget / size_of::<f64>()) as u64;
    if len >= MANY_VALUES
        && let Some(found) = bracket::quantiles(values, len, percents, capacity, threads)?
    {
        return Ok(found);
    }
    if len <= capacity {
        let mut all = Vec::with_capacity(len as usize);
        values(Share::ALL, &mut |chunk| all.extend_from_slice(chunk))?;
        return Ok(quantiles_in_place(&mut all, percents));
    }
    let mut count = 0;
    digits::for_each_key(values, |_| count += 1)?;
    let ranks = ranks_needed(count, percents);
    let found = digits::select(values, count, &ranks, capacity)?;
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
#[inline(always)]
fn key_of(value: f64) -> u64 {
    let bits = value.to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | SIGN)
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

#[cfg(test)]
mod tests {
    use super::*;

    const INF: f64 = f64::INFINITY;

    fn bits(values: &[f64]) -> Vec<Option<u64>> {
        values.iter().map(|value| (!value.is_nan()).then(|| value.to_bits())).collect()
    }

    #[track_caller]
    fn check(values: &[f64], percents: &[f64], expected: &[f64]) {
        let replay: &Replay = &|_, visit| {
            values.chunks(7).for_each(visit);
            Ok(())
        };
        for budget in [0, 16, 200, 1 << 20] {
            let found = quantiles(replay, values.len() as u64, percents, budget, 1).unwrap();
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
