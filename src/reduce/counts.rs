//! The histogram counts of a block or a file, in whichever of two forms is smaller.
//!
//! A thousand columns of ten thousand bins are mostly empty in any one block. Listing the bins that
//! were hit keeps the cost in step with the values rather than with the bins.

use serde::{Deserialize, Serialize};

use super::Bins;

/// Up to this many bins cost too little to be worth listing hits for.
const FEW_BINS: usize = 4096;

/// Bins are numbered through all columns, one after another, and so through all groups.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Counts {
    /// A count for every bin.
    Dense(Vec<u64>),
    /// The bin of every value that was counted.
    Hits(Vec<u64>),
}

impl Default for Counts {
    fn default() -> Self {
        Self::Hits(Vec::new())
    }
}

impl Counts {
    /// Empty counts of `bins` bins, in the form that suits so many values.
    pub fn new(bins: usize, values: usize) -> Self {
        if bins <= values.max(FEW_BINS) { Self::Dense(vec![0; bins]) } else { Self::default() }
    }

    /// Counts the values of a column whose bins are numbered from `first`.
    pub fn add_column(&mut self, first: usize, bins: &Bins, values: &[f64]) {
        match self {
            Self::Dense(counts) => bins.tally(values, &mut counts[first..][..bins.count()]),
            Self::Hits(hits) => bins.locate(values, |bin| hits.push((first + bin) as u64)),
        }
    }

    pub fn add(&mut self, bin: u64, count: u64) {
        match self {
            Self::Dense(counts) => counts[bin as usize] += count,
            Self::Hits(hits) => hits.extend(std::iter::repeat_n(bin, count as usize)),
        }
    }

    /// Makes room for `bins` bins in all, as groups are added.
    pub fn grow(&mut self, bins: usize) {
        if let Self::Dense(counts) = self {
            counts.resize(bins, 0);
        }
    }

    /// As `grow`, but dense counts become hits once they outnumber the values.
    pub fn grow_for(&mut self, bins: usize, values: usize) {
        if let Self::Dense(counts) = self
            && bins > values.max(FEW_BINS)
        {
            let counts = std::mem::take(counts);
            *self = Self::default();
            (0..).zip(counts).for_each(|(bin, count)| self.add(bin, count));
        }
        self.grow(bins);
    }

    pub fn merge(&mut self, other: Self) {
        match (&mut *self, other) {
            (Self::Dense(ours), Self::Dense(theirs)) => {
                ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours += theirs);
            }
            (Self::Dense(counts), Self::Hits(hits)) => {
                hits.into_iter().for_each(|bin| counts[bin as usize] += 1);
            }
            (Self::Hits(ours), Self::Hits(theirs)) => ours.extend(theirs),
            (Self::Hits(_), dense) => {
                let hits = std::mem::replace(self, dense);
                self.merge(hits);
            }
        }
    }

    /// Changes to the dense form if that is the smaller for `bins` bins.
    pub fn compact(&mut self, bins: usize) {
        if matches!(self, Self::Hits(hits) if hits.len() > bins) {
            self.merge(Self::Dense(vec![0; bins]));
        }
    }

    pub fn bytes(&self) -> usize {
        let (Self::Dense(words) | Self::Hits(words)) = self;
        size_of_val(words.as_slice())
    }

    /// Calls `visit` with bins and counts that add up to these. A bin may come more than once.
    pub fn try_for_each<E>(
        &self,
        mut visit: impl FnMut(u64, u64) -> Result<(), E>,
    ) -> Result<(), E> {
        match self {
            Self::Dense(counts) => (0..)
                .zip(counts)
                .filter(|&(_, &count)| count > 0)
                .try_for_each(|(bin, &count)| visit(bin, count)),
            Self::Hits(hits) => hits.iter().try_for_each(|&bin| visit(bin, 1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_mix_of_forms_adds_up_to_a_plain_tally() {
        let (mut rng, bins) = (fastrand::Rng::with_seed(1), Bins::new(20, 0.0, 0.9).unwrap());
        for _ in 0..100 {
            let (mut merged, mut expected) = (Counts::default(), vec![0; 40]);
            for _ in 0..rng.usize(..5) {
                let mut block = if rng.bool() { Counts::new(40, 0) } else { Counts::default() };
                for first in [0, 20] {
                    let values: Vec<f64> = (0..rng.usize(..30)).map(|_| rng.f64()).collect();
                    block.add_column(first, &bins, &values);
                    bins.tally(&values, &mut expected[first..][..20]);
                }
                merged.merge(block);
                merged.compact(40);
                assert!(merged.bytes() <= 8 * 40);
            }
            let mut found = vec![0; 40];
            let add = |bin, count| {
                found[bin as usize] += count;
                Ok::<_, ()>(())
            };
            merged.try_for_each(add).unwrap();
            assert_eq!(found, expected);
        }
    }
}
