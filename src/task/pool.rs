//! Gathers statistics for groups that span files, or that must wait to be sorted.

use std::mem::take;

use super::StatsRequest;
use super::emitter::{Emitter, StatsColumn, push_measures};
use super::groups::Groups;
use super::stats::push_own_statistics;
use crate::budget::Budget;
use crate::cancel::Cancel;
use crate::isa::Isa;
use crate::pipeline::{FileResult, Rows};
use crate::problem::Result;
use crate::reduce::{Measure, Needs, Partial, PartialList, PlacedPartials, SeriesStore};

/// The partials of up to this many files are merged together, which lets threads share the work.
const MOST_WAITING_FILES: usize = 256;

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
    /// The latest files' partials, which have yet to be merged.
    waiting: Vec<PlacedPartials>,
    waiting_bytes: usize,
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
            waiting: Vec::new(),
            waiting_bytes: 0,
            store: SeriesStore::new(budget.task(), cancel),
            measured: Vec::new(),
        }
    }

    /// `numbers` says which column each of the file's is.
    pub fn add(
        &mut self,
        result: &mut FileResult,
        numbers: &[usize],
        rows: &mut Rows,
    ) -> Result<()> {
        let (pairs, width) = (self.groups.pairs(result, numbers), numbers.len());
        self.lengths.resize(self.groups.pair_count(), 0);
        self.partials.grow(self.groups.pair_count() * self.series_a_pair);
        // Values may have the memory that the groups leave, but not so little that they crawl.
        let room = self.budget.groups().saturating_sub(self.bytes() + self.groups.bytes());
        self.store.set_room(room.max(self.budget.task() / 2));
        if self.request.across.is_empty() {
            for (pairs, rows) in pairs.chunks(width.max(1)).zip(&result.groups.rows) {
                pairs.iter().for_each(|&pair| self.lengths[pair] += rows);
            }
            // Measures come only where the file is a key, so their pairs are new and in order.
            self.measured.extend(&result.measured);
            rows.drain_by_group(width, |group, column, values| {
                self.store.push_shared(pairs[group * width + column], values)
            })?;
            let placed = PlacedPartials::new(take(&mut result.partials), pairs);
            self.waiting_bytes += placed.bytes();
            self.waiting.push(placed);
            if self.waiting.len() == MOST_WAITING_FILES
                || self.waiting_bytes > self.budget.merge() / 8
            {
                self.merge_waiting()?;
            }
        } else {
            self.add_across(result, &pairs)?;
        }
        self.groups.require(self.bytes(), self.budget)
    }

    /// The memory that grows with the number of pairs.
    fn bytes(&self) -> usize {
        size_of_val(&*self.lengths)
            + self.partials.bytes()
            + self.store.index_bytes()
            + size_of_val(&*self.measured)
    }

    fn merge_waiting(&mut self) -> Result<()> {
        self.waiting_bytes = 0;
        PlacedPartials::merge_all(&take(&mut self.waiting), &mut self.partials, self.budget.threads)
    }

    fn add_across(&mut self, result: &FileResult, pairs: &[usize]) -> Result<()> {
        let (isa, needs) = (Isa::best(), Needs::of(self.measures.iter().copied()));
        let is_stored = self.measures.iter().any(|measure| measure.needs_every_value());
        let mut values = Vec::new();
        for (own, &pair) in pairs.iter().enumerate() {
            self.lengths[pair] += 1;
            push_own_statistics(&mut values, self.request, result, own);
            for (series, value) in (pair * self.series_a_pair..).zip(values.drain(..)) {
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
        self.merge_waiting()?;
        emitter.key_types = self.groups.key_types();
        if self.measured.is_empty() {
            let percents: Vec<_> = self.measures.iter().filter_map(|it| it.percent()).collect();
            let bytes = self.partials.len() * size_of_val(&*percents);
            self.groups.require(self.bytes() + bytes, self.budget)?;
            // The workers have ended, and their memory is free for this.
            let (series, Budget { threads, .. }) = (self.partials.len(), self.budget);
            self.measured =
                self.store.all_quantiles(series, &percents, self.budget.task(), threads)?;
        }
        let measured_each = self.measured.len().checked_div(self.partials.len()).unwrap_or(0);
        let mut values = Vec::new();
        for (keys, columns) in self.groups.iter() {
            for (number, pair) in columns {
                self.cancel.check()?;
                for series in pair * self.series_a_pair..(pair + 1) * self.series_a_pair {
                    let measured = &self.measured[series * measured_each..];
                    let series = (&self.partials.get(series), self.lengths[pair]);
                    push_measures(&mut values, self.measures.iter().copied(), series, measured);
                }
                emitter.column(&keys, column(number), &mut values)?;
            }
            emitter.end_group(&keys)?;
        }
        Ok(())
    }
}
