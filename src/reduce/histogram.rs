//! Equal bins with NumPy's edges. A value's bin follows from comparisons with the edges alone,
//! so every engine finds the same one.

use crate::data::Precision;

pub(crate) const MOST_BINS: usize = 100_000;

/// The equal bins of one histogram. Their edges are computed when they are needed, since a job may
/// have millions of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bins {
    count: usize,
    low: f64,
    high: f64,
    step: f64,
}

impl Bins {
    /// Gives `None` when the range is not finite, or too narrow for that many distinct edges.
    pub fn new(count: usize, low: f64, high: f64) -> Option<Self> {
        let (low, high) = if low == high { (low - 0.5, high + 0.5) } else { (low, high) };
        let bins = Self { count, low, high, step: (high - low) / count as f64 };
        (bins.step.is_finite() && bins.edges().is_sorted_by(|a, b| a < b)).then_some(bins)
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The lower edge of a bin, or for `count` the upper edge of the last.
    #[inline]
    pub fn edge(&self, index: usize) -> f64 {
        if index == self.count { self.high } else { f64::from(index as u32) * self.step + self.low }
    }

    pub fn edges(&self) -> impl Iterator<Item = f64> {
        (0..=self.count).map(|index| self.edge(index))
    }

    /// The edges, rounded to `precision` in the direction that keeps every number of that precision
    /// in its true bin.
    pub fn edges_for(&self, precision: Precision) -> Vec<f64> {
        let last = self.count;
        let narrowed = |(index, edge): (usize, f64)| {
            let nearest = edge as f32;
            f64::from(match f64::from(nearest) {
                rounded if index < last && rounded < edge => nearest.next_up(),
                rounded if index == last && rounded > edge => nearest.next_down(),
                _ => nearest,
            })
        };
        match precision {
            Precision::F64 => self.edges().collect(),
            Precision::F32 => self.edges().enumerate().map(narrowed).collect(),
        }
    }

    /// Calls `found` with the bin of each value that has one. The last includes its upper edge.
    #[inline]
    pub fn locate(&self, values: &[f64], mut found: impl FnMut(usize)) {
        let Self { count, low, high, .. } = *self;
        let (last, bins_per_unit) = (count - 1, count as f64 / (high - low));
        for &value in values.iter().filter(|value| (low..=high).contains(value)) {
            let mut bin = (((value - low) * bins_per_unit) as usize).min(last);
            while value < self.edge(bin) {
                bin -= 1;
            }
            while bin < last && value >= self.edge(bin + 1) {
                bin += 1;
            }
            found(bin);
        }
    }

    /// Adds the values to `counts`, which has a count for each bin.
    pub fn tally(&self, values: &[f64], counts: &mut [u64]) {
        self.locate(values, |bin| counts[bin] += 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_finds_the_bin_that_a_search_finds() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (count, low) = (rng.usize(1..40), rng.f64() * 100.0 - 50.0);
            let bins = Bins::new(count, low, low + rng.f64() * 10.0).unwrap();
            let edges: Vec<f64> = bins.edges().collect();
            let near = edges.iter().flat_map(|edge| [edge.next_down(), *edge, edge.next_up()]);
            let values: Vec<f64> = near.chain([f64::NAN, f64::INFINITY]).collect();
            let (mut counts, mut searched) = (vec![0; count], vec![0; count]);
            bins.tally(&values, &mut counts);
            for value in values.iter().filter(|value| (low..=edges[count]).contains(value)) {
                searched[edges[..count].partition_point(|edge| edge <= value) - 1] += 1;
            }
            assert_eq!(counts, searched);
        }
    }

    #[test]
    fn one_value_gets_a_unit_range_and_infinity_gets_none() {
        assert!(Bins::new(2, 3.0, 3.0).unwrap().edges().eq([2.5, 3.0, 3.5]));
        assert_eq!(Bins::new(2, 0.0, f64::INFINITY), None);
        assert_eq!(Bins::new(10, 1.0, 1.0f64.next_up()), None);
    }
}
