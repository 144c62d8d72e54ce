//! Histograms of each column. Without a range, a first pass over the files finds one.

use std::sync::Arc;

use super::groups::Groups;
use super::keys::Keys;
use super::matching::ColumnIndex;
use super::types::KnownTypes;
use crate::budget::Budget;
use crate::cancel::Cancel;
use crate::data::{Precision, Value, ValueType};
use crate::engine::Outputs;
use crate::output::plot::{Histogram, MAX_PANELS};
use crate::output::{AtomicFile, TableBuilder, TableSink, check_names};
use crate::pipeline::{Consumer, FileResult, Inputs, Plan, Rows, Run};
use crate::problem::{Failure, Message, OptionName, Result, message, refuse};
use crate::reduce::{Bins, MOST_BINS, Needs, Partial, SeriesStore};
use crate::source::Selector;
use crate::spec::{ComputeOptions, HistOptions, LogAxes};

/// NumPy's range for no data.
const EMPTY_RANGE: (f64, f64) = (0.0, 1.0);

/// The fields of the result that follow the keys.
const FIELDS: [(&str, ValueType); 4] = [
    ("column", ValueType::Text),
    ("low", ValueType::FLOAT),
    ("high", ValueType::FLOAT),
    ("count", ValueType::Count),
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct HistRequest {
    /// The bins of every column whose range is not found from the files.
    bins: Bins,
    pub has_range: bool,
    /// Groups share their edges.
    pub keys: Keys,
    log: Option<LogAxes>,
}

impl HistRequest {
    pub fn new(options: &HistOptions, compute: &ComputeOptions) -> Result<Self> {
        let HistOptions { bins, range, ref by, log, plot: _ } = *options;
        let (keys, precision) =
            (Keys::new(by.as_deref().unwrap_or("all"), compute)?, compute.precision);
        check_names(keys.names().chain(FIELDS.map(|(name, _)| name)))?;
        if !(1..=MOST_BINS).contains(&bins) {
            return refuse(message!("{} must be from 1 to {MOST_BINS}", OptionName::Bins));
        }
        if keys.is_only_row() {
            let by = OptionName::By.with("all");
            return refuse(message!("a histogram covers files: use {}, dir or file", by));
        }
        // The ends are rounded as the values are, so that a value written like an end lies on it.
        let rounded =
            |end: f64| if precision == Precision::F32 { f64::from(end as f32) } else { end };
        let (low, high) = range.unwrap_or(EMPTY_RANGE);
        if low > high {
            return refuse(message!("{} needs its low end first", OptionName::Range));
        }
        let bins = cut(bins, (rounded(low), rounded(high)), OptionName::Range.into())?;
        Ok(Self { bins, has_range: range.is_some(), keys, log })
    }
}

fn cut(count: usize, (low, high): (f64, f64), what: Message) -> Result<Bins> {
    Bins::new(count, low, high).ok_or_else(|| {
        Failure::Usage(message!(
            "{} runs from {low:?} to {high:?}, which cannot be cut into {count} bins; \
             give a finite, wider {}",
            what,
            OptionName::Range
        ))
    })
}

pub(crate) struct Hist {
    request: HistRequest,
    index: ColumnIndex,
    /// The bins that the first pass found, by column number.
    found_bins: Vec<Bins>,
    types: KnownTypes,
    groups: Groups,
    budget: Budget,
    totals: HistTotals,
}

/// The counts of each pair of a group and a column.
struct HistTotals {
    bins: usize,
    /// Those of the first pairs, as many as fit in memory, one pair after another.
    held: Vec<u64>,
    most_held_pairs: usize,
    /// Those of the other pairs, as bins and counts that are yet to be added up.
    spilled: SeriesStore<[u64; 2]>,
}

impl HistTotals {
    fn add(&mut self, pair: usize, bin: usize, count: u64) -> Result<()> {
        if let Some(series) = pair.checked_sub(self.most_held_pairs) {
            return self.spilled.push(series, &[[bin as u64, count]]);
        }
        self.held.resize(self.held.len().max((pair + 1) * self.bins), 0);
        self.held[pair * self.bins + bin] += count;
        Ok(())
    }

    fn counts(&mut self, pair: usize) -> Result<Vec<u64>> {
        if let Some(held) = self.held.chunks(self.bins).nth(pair) {
            return Ok(held.to_vec());
        }
        let mut counts = vec![0; self.bins];
        if let Some(series) = pair.checked_sub(self.most_held_pairs) {
            self.spilled.visit(series, |piece| {
                piece.iter().for_each(|&[bin, count]| counts[bin as usize] += count);
            })?;
        }
        Ok(counts)
    }
}

/// The histogram of one column of one group.
struct Counted<'a> {
    keys: &'a [Value<'a>],
    column: &'a str,
    bins: Bins,
    counts: Vec<u64>,
}

impl Hist {
    pub fn new(request: HistRequest, budget: Budget, cancel: &Cancel) -> Self {
        let bins = request.bins.count();
        let totals = HistTotals {
            bins,
            held: Vec::new(),
            most_held_pairs: budget.task() / 2 / (bins * size_of::<u64>()),
            spilled: SeriesStore::new(budget.task() / 2, cancel),
        };
        let (index, found_bins, types) = Default::default();
        Self {
            groups: Groups::new(&request.keys),
            request,
            index,
            found_bins,
            types,
            budget,
            totals,
        }
    }

    pub fn outputs(&self) -> Outputs {
        let (index, found, given) =
            (self.index.clone(), self.found_bins.clone(), self.request.bins);
        let bins = Arc::new(move |columns: &[_]| {
            let bins_of = |number: Option<usize>| number.map_or(given, |number| found[number]);
            index.find(columns).into_iter().map(bins_of).collect()
        });
        Outputs { bins: Some(bins), ..Outputs::default() }
    }

    /// For a request with no range: finds each column's, and then counts.
    pub fn read_twice(&mut self, plan: &Plan, run: &mut Run) -> Result<()> {
        let (mut extremes, mut sources) = (Vec::<Partial>::new(), Vec::new());
        let mut survey = |result: &mut FileResult, _: &mut Rows| {
            if result.is_ok() {
                // The second pass meets the file's own problems again.
                result.problems.clear();
                let numbers = self.index.numbers(&result.columns, &mut result.problems);
                extremes.resize(
                    numbers.iter().fold(extremes.len(), |count, number| count.max(number + 1)),
                    Partial::default(),
                );
                if let Err(problem) = self.types.admit(result, &self.request.keys, numbers, false) {
                    result.fail(problem);
                    return Ok(());
                }
                for (&number, partial) in numbers.iter().cycle().zip(result.partials.iter()) {
                    extremes[number].merge(&partial);
                }
                sources.push(result.source.clone());
            }
            Ok(())
        };
        let selector = Selector::new(plan.selection.clone())?;
        let inputs = Inputs::Walk { selector, recall: None, keep_streams: true };
        let outputs = Outputs { needs: Some(Needs::default()), ..Outputs::default() };
        plan.pass(run, outputs, inputs, &mut survey)?;
        plan.require_match(run)?;
        for (number, seen) in extremes.iter().enumerate() {
            let range = if seen.count() == 0 { EMPTY_RANGE } else { (seen.min(), seen.max()) };
            let what = message!("column '{}'", self.index.name(number));
            self.found_bins.push(cut(self.request.bins.count(), range, what)?);
        }
        run.report.restart();
        plan.pass(run, self.outputs(), Inputs::Again(sources), self)
    }

    /// Visits the first `most` histograms, in order.
    fn for_each(
        &mut self,
        most: usize,
        mut visit: impl FnMut(Counted) -> Result<()>,
    ) -> Result<()> {
        let mut left = most;
        for (keys, columns) in self.groups.iter() {
            for (number, pair) in columns.into_iter().take(left) {
                let bins = self.found_bins.get(number).copied().unwrap_or(self.request.bins);
                visit(Counted {
                    keys: &keys,
                    column: self.index.name(number),
                    bins,
                    counts: self.totals.counts(pair)?,
                })?;
                left -= 1;
            }
            if left == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Visits the first `most` histograms, as they are drawn.
    pub fn draw(
        &mut self,
        most: usize,
        mut draw: impl FnMut(Histogram) -> Result<()>,
    ) -> Result<()> {
        let request = self.request.clone();
        let [log_x, log_y] =
            [LogAxes::has_x, LogAxes::has_y].map(|has| request.log.is_some_and(has));
        self.for_each(most, |Counted { keys, column, bins, counts }| {
            let title = match keys {
                [] => column.to_owned(),
                _ => format!("{}: {column}", request.keys.label(keys)),
            };
            draw(Histogram { title, edges: bins.edges().collect(), counts, log_x, log_y })
        })
    }

    /// The histograms that a plot has room for, and how many there are in all.
    pub fn panels(&mut self) -> Result<(Vec<Histogram>, usize)> {
        let mut panels = Vec::new();
        self.draw(MAX_PANELS, |histogram| {
            panels.push(histogram);
            Ok(())
        })?;
        Ok((panels, self.groups.pair_count()))
    }

    pub fn write(
        &mut self,
        sink: Box<dyn TableSink + '_>,
        cancel: &Cancel,
    ) -> Result<Option<AtomicFile>> {
        let mut headings = self.request.keys.headings(&self.groups.key_types());
        headings.extend(FIELDS.map(|(name, value_type)| (name.to_owned(), value_type)));
        let mut table = TableBuilder::new(&headings, sink)?;
        self.for_each(usize::MAX, |Counted { keys, column, bins, counts }| {
            cancel.check()?;
            counts.into_iter().enumerate().try_for_each(|(bin, count)| {
                let [low, high] = [bin, bin + 1].map(|edge| Value::Number(bins.edge(edge)));
                let own = [Value::Text(column), low, high, Value::Count(count)];
                table.row(keys.iter().copied().chain(own))
            })
        })?;
        table.finish()
    }
}

impl Consumer for Hist {
    fn file(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()> {
        if !result.is_ok() {
            return Ok(());
        }
        let numbers = self.index.numbers(&result.columns, &mut result.problems);
        if let Err(problem) = self.types.admit(result, &self.request.keys, numbers, false) {
            result.fail(problem);
            return Ok(());
        }
        let pairs = self.groups.pairs(result, numbers);
        self.groups.require(self.totals.spilled.index_bytes(), self.budget)?;
        let bins = self.totals.bins;
        let mut add = |bin: u64, count| {
            self.totals.add(pairs[bin as usize / bins], bin as usize % bins, count)
        };
        result.counts.try_for_each(&mut add)?;
        rows.counts.replay(|chunk| chunk.iter().try_for_each(|&[bin, count]| add(bin, count)))
    }
}
