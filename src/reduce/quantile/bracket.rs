//! Selects quantiles in one pass that threads can share, after Floyd and Rivest.
//!
//! A sample gives a bracket that very likely holds each quantile. The pass counts the values below the
//! bracket, and keeps the few within it. The counts show whether the bracket was right, so the sample
//! decides only whether there is an answer, and never what it is.

use super::{Replay, Share, interpolate, key_of, place_ranks, ranks_needed, value_of};
use crate::isa::Isa;
use crate::parallel;
use crate::problem::Result;

/// A bracket reaches this many standard errors of the sample's quantile to each side.
const REACH: f64 = 4.0;
/// Each bracket costs a look at every value, so more are no quicker than reordering the values.
const MOST_BRACKETS: usize = 12;
/// So many values stay in the first-level cache while each bracket looks at them.
const STRETCH: usize = 1024;

/// Two sort keys, and what the values so far have had around them.
#[derive(Clone, Default)]
struct Bracket {
    low: u64,
    high: u64,
    /// How many keys were below `low`, at most `low`, and at most `high`. Readings often repeat, so
    /// those that equal an end are only counted.
    below: u64,
    to_low: u64,
    to_high: u64,
    between: Vec<u64>,
}

impl Bracket {
    /// `sample` is sorted, and not empty.
    fn around(percent: f64, sample: &[u64]) -> Self {
        let (count, share) = (sample.len() as f64, percent / 100.0);
        let reach = REACH * ((count * share * (1.0 - share)).sqrt() + 2.0);
        let (low, high) = (count * share - reach, count * share + reach);
        Self {
            low: if low < 0.0 { key_of(f64::NEG_INFINITY) } else { sample[low as usize] },
            high: sample.get(high as usize).copied().unwrap_or(key_of(f64::INFINITY)),
            ..Self::default()
        }
    }

    #[inline(always)]
    fn add(&mut self, keys: &[u64], spare: &mut [u64; STRETCH]) {
        let Self { low, high, .. } = *self;
        let (mut below, mut to_low, mut to_high, mut kept) = (0, 0, 0, 0);
        for &key in keys {
            below += u64::from(key < low);
            to_low += u64::from(key <= low);
            to_high += u64::from(key <= high);
        }
        let (first, width) = (low + 1, (high - low).saturating_sub(1));
        for &key in keys {
            spare[kept % STRETCH] = key;
            kept += usize::from(key.wrapping_sub(first) < width);
        }
        self.between.extend_from_slice(&spare[..kept]);
        (self.below, self.to_low) = (self.below + below, self.to_low + to_low);
        self.to_high += to_high;
    }

    fn merge(&mut self, other: Self) {
        (self.below, self.to_low) = (self.below + other.below, self.to_low + other.to_low);
        self.to_high += other.to_high;
        self.between.extend(other.between);
    }

    /// The key of this rank, if it lies in the bracket.
    fn key_at(&mut self, rank: u64) -> Option<u64> {
        (self.below..self.to_high).contains(&rank).then(|| match rank.checked_sub(self.to_low) {
            None => self.low,
            Some(own) if own < self.between.len() as u64 => {
                place_ranks(&mut self.between, 0, &[own]);
                self.between[own as usize]
            }
            Some(_) => self.high,
        })
    }
}

/// `None` if a bracket missed, or if they would hold more than `capacity` values.
pub(super) fn quantiles(
    values: &Replay,
    len: u64,
    percents: &[f64],
    capacity: u64,
    threads: usize,
) -> Result<Option<Vec<f64>>> {
    // At this size, sorting the sample takes about as long as selecting within a bracket.
    let sampled = (len as f64).powf(2.0 / 3.0) / 2.0;
    let likely = percents.len() as f64 * REACH * len as f64 / sampled.sqrt();
    // The brackets' vectors may grow to twice their contents, and are then joined.
    let most_each = capacity as usize / 3 / threads;
    if percents.len() > MOST_BRACKETS || likely > (most_each * threads) as f64 {
        return Ok(None);
    }
    let shares = || (0..threads).map(|number| Share { number, among: threads });
    let step = (len as f64 / sampled) as usize;
    let mut sample =
        parallel::map(threads, shares(), |share| sample(values, share, step))?.concat();
    if sample.is_empty() {
        return Ok(None);
    }
    sample.sort_unstable();
    let mut brackets: Vec<_> = percents.iter().map(|&it| Bracket::around(it, &sample)).collect();
    let mut count = 0;
    for filled in
        parallel::map(threads, shares(), |it| fill(values, it, brackets.clone(), most_each))?
    {
        let Some((present, filled)) = filled else { return Ok(None) };
        count += present;
        brackets.iter_mut().zip(filled).for_each(|(ours, theirs)| ours.merge(theirs));
    }
    let ranks = ranks_needed(count, percents);
    let at = |&rank| brackets.iter_mut().find_map(|bracket| bracket.key_at(rank)).map(value_of);
    let found: Option<Vec<_>> = ranks.iter().map(at).collect();
    Ok(found.map(|found| interpolate(count, percents, &ranks, &found)))
}

/// The keys of about one value in `step`. The steps vary, or they might fall in with a signal's period.
fn sample(values: &Replay, share: Share, step: usize) -> Result<Vec<u64>> {
    let (mut keys, mut next, mut random) = (Vec::new(), 0, share.number as u64);
    values(share, &mut |chunk| {
        while let Some(&value) = chunk.get(next) {
            keys.extend((!value.is_nan()).then(|| key_of(value)));
            // Knuth's linear congruential generator.
            random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            next += 1 + (random >> 33) as usize % (2 * step);
        }
        next -= chunk.len();
    })?;
    Ok(keys)
}

/// Shows the brackets a share of the values, and also counts those that are not missing. It gives up
/// once they hold more than `most`.
fn fill(
    values: &Replay,
    share: Share,
    mut brackets: Vec<Bracket>,
    most: usize,
) -> Result<Option<(u64, Vec<Bracket>)>> {
    let (mut present, mut keys, mut spare) = (0, [0; STRETCH], [0; STRETCH]);
    let fits = |all: &[Bracket]| all.iter().map(|it| it.between.len()).sum::<usize>() <= most;
    values(share, &mut |chunk| {
        Isa::best().vectorised(
            #[inline(always)]
            || {
                for values in chunk.chunks(STRETCH) {
                    if !fits(&brackets) {
                        return;
                    }
                    let mut missing = 0;
                    for (key, value) in keys.iter_mut().zip(values) {
                        missing += u64::from(value.is_nan());
                        *key = if value.is_nan() { u64::MAX } else { key_of(*value) };
                    }
                    present += values.len() as u64 - missing;
                    for bracket in &mut brackets {
                        bracket.add(&keys[..values.len()], &mut spare);
                    }
                }
            },
        );
    })?;
    Ok(fits(&brackets).then_some((present, brackets)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::awkward_values;
    use crate::reduce::quantile::quantiles_in_place;

    fn select(values: &[f64], percents: &[f64], capacity: u64, threads: usize) -> Option<Vec<f64>> {
        let replay: &Replay = &|share, visit| {
            values.chunks(1500).skip(share.number).step_by(share.among).for_each(visit);
            Ok(())
        };
        quantiles(replay, values.len() as u64, percents, capacity, threads).unwrap()
    }

    #[test]
    fn brackets_give_the_bits_that_reordering_gives() {
        let mut rng = fastrand::Rng::with_seed(1);
        let awkward = awkward_values(&mut rng, 500);
        for round in 0..40 {
            let mut values: Vec<f64> = (0..rng.usize(100..20_000))
                .map(|row| match round % 5 {
                    0 => awkward[rng.usize(..awkward.len())],
                    1 => [0.0, -0.0, 1.0, f64::NAN][rng.usize(..4)],
                    2 => row as f64,
                    3 => (row % 64) as f64 + rng.f64(),
                    _ => rng.f64(),
                })
                .collect();
            let percents = [50.0, rng.f64() * 100.0, 0.0, 100.0, 99.9];
            let found = select(&values, &percents, 1 << 20, 1 + round % 3).unwrap();
            let expected = quantiles_in_place(&mut values, &percents);
            assert_eq!(format!("{found:?}"), format!("{expected:?}"), "round {round}");
        }
    }

    #[test]
    fn a_misleading_sample_or_too_little_memory_gives_no_answer() {
        let mut values: Vec<_> = (0..27_000).map(f64::from).collect();
        assert_eq!(select(&values, &[50.0], 1 << 20, 1), Some(vec![13_499.5]));
        assert_eq!(select(&values, &[50.0], 100, 1), None);
        let replay: &Replay = &|_, visit| {
            visit(&values);
            Ok(())
        };
        // The steps that `quantiles` takes are among these.
        let sampled = [59, 60].map(|step| sample(replay, Share::ALL, step).unwrap()).concat();
        sampled.into_iter().for_each(|key| values[value_of(key) as usize] = -1.0);
        assert_eq!(select(&values, &[50.0], 1 << 20, 1), None);
    }
}
