//! Every value of many series, for the statistics that cannot be merged.

use crate::problem::Result;
use crate::spool::Spool;

/// All series share one spool, so that any number of them takes one descriptor.
pub(crate) struct SeriesStore {
    chunks: Spool<f64>,
    /// The series that each chunk belongs to.
    owners: Vec<usize>,
    lengths: Vec<u64>,
    budget: usize,
}

impl SeriesStore {
    pub fn new(budget: usize) -> Self {
        Self { chunks: Spool::new(budget / 2), owners: Vec::new(), lengths: Vec::new(), budget }
    }

    pub fn push(&mut self, series: usize, values: &[f64]) -> Result<()> {
        if self.lengths.len() <= series {
            self.lengths.resize(series + 1, 0);
        }
        self.lengths[series] += values.len() as u64;
        self.owners.push(series);
        self.chunks.push(values.to_vec())
    }

    pub fn longest(&self) -> u64 {
        self.lengths.iter().copied().max().unwrap_or(0)
    }

    /// Visits series 0 to `count`, with a budget for the visit. Each pass over the store gathers
    /// as many as fit in memory, or spools one that does not.
    pub fn for_each(
        &mut self,
        count: usize,
        mut visit: impl FnMut(&mut Spool<f64>, usize) -> Result<()>,
    ) -> Result<()> {
        self.lengths.resize(count, 0);
        let share = self.budget / 4;
        let mut first = 0;
        while first < count {
            let mut bytes = 0;
            let fit = self.lengths[first..].iter().take_while(|&&length| {
                bytes += 8 * length;
                bytes <= share as u64
            });
            let mut gathered: Vec<_> = (0..fit.count().max(1)).map(|_| Spool::new(share)).collect();
            let mut owners = self.owners.iter();
            self.chunks.replay(|chunk| {
                let index = owners.next().and_then(|owner| owner.checked_sub(first));
                index
                    .and_then(|index| gathered.get_mut(index))
                    .map_or(Ok(()), |series| series.push(chunk.to_vec()))
            })?;
            first += gathered.len();
            gathered.iter_mut().try_for_each(|series| visit(series, share))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_series_comes_back_in_order_at_any_budget() {
        for budget in [0, 64, 200, 1 << 20] {
            let mut store = SeriesStore::new(budget);
            for (series, values) in
                [(2, &[5.0, 6.0][..]), (0, &[1.0]), (2, &[7.0]), (0, &[2.0, 3.0])]
            {
                store.push(series, values).unwrap();
            }
            let mut seen = Vec::new();
            let gather =
                |series: &mut Spool<f64>, _| series.joined().map(|values| seen.push(values));
            store.for_each(4, gather).unwrap();
            assert_eq!(seen, [vec![1.0, 2.0, 3.0], vec![], vec![5.0, 6.0, 7.0], vec![]]);
        }
    }
}
