//! Equal bins with NumPy's edges. A value's bin follows from comparisons with the edges alone,
//! so every engine finds the same one.

use crate::columns::Precision;

pub(crate) const MOST_BINS: usize = 100_000;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Bins {
    edges: Vec<f64>,
}

impl Bins {
    /// `None` when the range is not finite, or too narrow for that many distinct edges.
    pub fn new(count: usize, low: f64, high: f64) -> Option<Self> {
        let (low, high) = if low == high { (low - 0.5, high + 0.5) } else { (low, high) };
        let step = (high - low) / count as f64;
        let inner = (0..count).map(|index| index as f64 * step + low);
        let edges: Vec<f64> = inner.chain([high]).collect();
        let rising = edges.windows(2).all(|pair| pair[0] < pair[1]);
        (step.is_finite() && rising).then_some(Self { edges })
    }

    pub fn edges(&self) -> &[f64] {
        &self.edges
    }

    /// Edges that numbers of this precision compare with as they do with the true ones.
    pub fn edges_for(&self, precision: Precision) -> Vec<f64> {
        let last = self.edges.len() - 1;
        let narrowed = |(index, &edge): (usize, &f64)| {
            let nearest = edge as f32;
            f64::from(match f64::from(nearest) {
                rounded if index < last && rounded < edge => nearest.next_up(),
                rounded if index == last && rounded > edge => nearest.next_down(),
                _ => nearest,
            })
        };
        match precision {
            Precision::F64 => self.edges.clone(),
            Precision::F32 => self.edges.iter().enumerate().map(narrowed).collect(),
        }
    }

    /// Adds the values to `counts`, a count for each bin. The last bin includes its upper edge.
    pub fn tally(&self, values: &[f64], counts: &mut [u64]) {
        let last = self.edges.len() - 2;
        let (low, high) = (self.edges[0], self.edges[last + 1]);
        let bins_per_unit = (last + 1) as f64 / (high - low);
        for &value in values.iter().filter(|value| (low..=high).contains(value)) {
            let mut bin = (((value - low) * bins_per_unit) as usize).min(last);
            while value < self.edges[bin] {
                bin -= 1;
            }
            while bin < last && value >= self.edges[bin + 1] {
                bin += 1;
            }
            counts[bin] += 1;
        }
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
            let edges = bins.edges();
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
        assert_eq!(Bins::new(2, 3.0, 3.0).unwrap().edges(), [2.5, 3.0, 3.5]);
        assert_eq!(Bins::new(2, 0.0, f64::INFINITY), None);
        assert_eq!(Bins::new(10, 1.0, 1.0f64.next_up()), None);
    }
}
