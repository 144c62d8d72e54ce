//! Gathers statistics for groups that span files, or that must wait to be sorted.

use super::StatsRequest;
use super::emitter::{Emitter, StatsColumn};
use super::groups::Groups;
use super::stats::own_statistics;
use crate::budget::Budget;
use crate::cancel::Cancel;
use crate::isa::Isa;
use crate::pipeline::{FileResult, Rows};
use crate::problem::Result;
use crate::reduce::{Measure, Needs, Partial, PartialList, SeriesStore};

/// Each pair of a group and a column has one *series*: its values. Where statistics are taken
/// across files, it has a series for each statistic instead, with a value from each file.
pub(super) struct Pool<'a> {
    request: &'a StatsRequest,
    budget: Budget,
    cancel: Cancel,
    groups: Groups,
    /// What is taken of each series, and how many series a pair has.
    measures: Vec<Measure>,
    series_a_pair: usize,
    /// For each pair, the length of its series.
    lengths: Vec<u64>,
    partials: PartialList,
    /// Every value of each series, if its quantiles span files.
    store: SeriesStore,
    /// For each pair, the measures that came with it, if it lies within a file.
    measured: Vec<f64>,
}

impl<'a> Pool<'a> {
    pub fn new(request: &'a StatsRequest, budget: Budget, cancel: &Cancel) -> Self {
        let (statistics, series_a_pair) = match request.across.is_empty() {
            true => (&request.statistics, 1),
            false => (&request.across, request.statistics.len()),
        };
        let measures: Vec<_> = statistics.iter().map(|statistic| statistic.measure).collect();
        Self {
            request,
            budget,
            cancel: cancel.clone(),
            groups: Groups::new(&request.keys),
            partials: PartialList::new(Needs::of(measures.iter().copied())),
            measures,
            series_a_pair,
            lengths: Vec::new(),
            store: SeriesStore::new(budget.task(), cancel),
            measured: Vec::new(),
        }
    }

    /// `numbers` says which column each of the file's is.
    pub fn add(&mut self, result: &FileResult, numbers: &[usize], rows: &mut Rows) -> Result<()> {
        let pairs = self.groups.pairs(result, numbers);
        self.lengths.resize(self.groups.pair_count(), 0);
        self.partials.grow(self.groups.pair_count() * self.series_a_pair);
        if self.request.across.is_empty() {
            for (own, &pair) in pairs.iter().enumerate() {
                self.lengths[pair] += result.groups.rows[own / numbers.len()];
            }
            self.partials.merge_into::<true>(pairs.iter().copied(), &result.partials);
            // Measures come only where the file is a key, so their pairs are new and in order.
            self.measured.extend(&result.measured);
            rows.drain_by_group(numbers.len(), |group, column, values| {
                self.store.push(pairs[group * numbers.len() + column], values)
            })?;
        } else {
            self.add_across(result, &pairs)?;
        }
        let bytes = size_of_val(&*self.lengths)
            + self.partials.bytes()
            + self.store.index_bytes()
            + size_of_val(&*self.measured);
        self.groups.require(bytes, self.budget)
    }

    fn add_across(&mut self, result: &FileResult, pairs: &[usize]) -> Result<()> {
        let (isa, needs) = (Isa::best(), Needs::of(self.measures.iter().copied()));
        let is_stored = self.measures.iter().any(|measure| measure.needs_every_value());
        for (own, &pair) in pairs.iter().enumerate() {
            self.lengths[pair] += 1;
            for (series, value) in
                (pair * self.series_a_pair..).zip(own_statistics(self.request, result, own))
            {
                self.partials
                    .update(series, |partial| partial.merge(&Partial::of(isa, needs, &[value])));
                if is_stored {
                    self.store.push(series, &[value])?;
                }
            }
        }
        Ok(())
    }

    pub fn finish<'c>(
        mut self,
        column: &dyn Fn(usize) -> StatsColumn<'c>,
        emitter: &mut Emitter,
    ) -> Result<()> {
        emitter.key_types = self.groups.key_types();
        let percents: Vec<_> =
            self.measures.iter().filter_map(|measure| measure.percent()).collect();
        let measured_a_pair =
            self.measured.len().checked_div(self.groups.pair_count()).unwrap_or(0);
        let mut values = Vec::new();
        for (keys, columns) in self.groups.iter() {
            self.cancel.check()?;
            for (number, pair) in columns {
                for series in pair * self.series_a_pair..(pair + 1) * self.series_a_pair {
                    let measured = match &self.measured[pair * measured_a_pair..][..measured_a_pair]
                    {
                        [] => self.store.quantiles(series, &percents)?,
                        own => own.to_vec(),
                    };
                    let (partial, mut measured) = (self.partials.get(series), measured.into_iter());
                    values.extend(
                        self.measures
                            .iter()
                            .map(|it| it.of(&partial, self.lengths[pair], &mut measured)),
                    );
                }
                emitter.column(&keys, column(number), values.drain(..))?;
            }
            emitter.end_group(&keys)?;
        }
        Ok(())
    }
}
