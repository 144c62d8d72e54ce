//! Statistics for each file or group, and each column.

use super::StatsRequest;
use super::by_row::ByRow;
use super::groups::{Groups, keys_of};
use super::matching::ColumnIndex;
use crate::budget::Budget;
use crate::cancel::Cancel;
use crate::data::Key;
use crate::pipeline::{Consumer, FileResult, Rows};
use crate::problem::Result;
use crate::reduce::{Measure, Partial, SeriesStore};
use crate::spec::GroupBy;

/// The statistics of one column of one group.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ColumnStats<'a> {
    pub keys: &'a [Key],
    pub starts_group: bool,
    pub column: &'a str,
    /// It is the same for matching columns of different groups, if the request matches columns. A
    /// group with no columns keeps one row, which has `None`.
    pub column_number: Option<usize>,
    /// One for each statistic. An undefined one is NaN.
    pub values: &'a [f64],
}

/// What has been gathered of one column of one group.
pub(super) struct Gathered<'a> {
    pub column: &'a str,
    pub column_number: usize,
    pub rows: u64,
    pub partial: &'a Partial,
    /// The quantiles and spectral features, in the order asked for.
    pub measured: &'a [f64],
}

/// Turns what has been gathered into statistics, and hands them on.
pub(super) struct Emitter<'a> {
    request: &'a StatsRequest,
    values: Vec<f64>,
    group_is_empty: bool,
    sink: &'a mut dyn FnMut(&ColumnStats) -> Result<()>,
}

impl Emitter<'_> {
    pub fn column(&mut self, keys: &[Key], gathered: &Gathered) -> Result<()> {
        self.emit(keys, gathered, Some(gathered.column_number))
    }

    pub fn end_group(&mut self, keys: &[Key]) -> Result<()> {
        if self.group_is_empty {
            let partial = &Partial::default();
            let nothing =
                Gathered { column: "", column_number: 0, rows: 0, partial, measured: &[] };
            self.emit(keys, &nothing, None)?;
        }
        self.group_is_empty = true;
        Ok(())
    }

    fn emit(
        &mut self,
        keys: &[Key],
        gathered: &Gathered,
        column_number: Option<usize>,
    ) -> Result<()> {
        let Gathered { column, rows, partial, measured, .. } = *gathered;
        let mut measured = measured.iter().copied();
        self.values.clear();
        self.values.extend(self.request.measures().map(|measure| match measure {
            Measure::Count => partial.count() as f64,
            Measure::Missing => (rows - partial.count()) as f64,
            Measure::Merged(merged) => merged.of(partial),
            Measure::Quantile(_) | Measure::Spectral(_) => measured.next().unwrap_or(f64::NAN),
        }));
        let starts_group = std::mem::take(&mut self.group_is_empty);
        (self.sink)(&ColumnStats {
            keys,
            starts_group,
            column,
            column_number,
            values: &self.values,
        })
    }
}

pub(crate) struct Stats<'a> {
    emitter: Emitter<'a>,
    index: ColumnIndex,
    groups: Groups,
    /// For each pair of a group and a column, its rows and its partial.
    pooled: Vec<(u64, Partial)>,
    /// For each such pair, every value, if quantiles span files.
    store: SeriesStore,
    by_row: ByRow,
}

impl<'a> Stats<'a> {
    pub fn new(
        request: &'a StatsRequest,
        budget: Budget,
        cancel: &Cancel,
        sink: &'a mut dyn FnMut(&ColumnStats) -> Result<()>,
    ) -> Self {
        Self {
            emitter: Emitter { request, values: Vec::new(), group_is_empty: true, sink },
            index: ColumnIndex::default(),
            groups: Groups::default(),
            pooled: Vec::new(),
            store: SeriesStore::new(budget.task(), cancel),
            by_row: ByRow::new(request, budget, cancel),
        }
    }

    fn emit_file(&mut self, result: &mut FileResult) -> Result<()> {
        let matches_columns = self.emitter.request.matches_columns;
        let numbers =
            matches_columns.then(|| self.index.numbers(&result.columns, &mut result.problems));
        let keys = keys_of(GroupBy::File, &result.source);
        let measures = result.measured.len() / result.columns.len().max(1);
        for (place, (column, partial)) in result.columns.iter().zip(&result.partials).enumerate() {
            let gathered = Gathered {
                column: &column.name,
                column_number: numbers.map_or(place, |numbers| numbers[place]),
                rows: result.rows,
                partial,
                measured: &result.measured[place * measures..][..measures],
            };
            self.emitter.column(&keys, &gathered)?;
        }
        self.emitter.end_group(&keys)
    }

    fn pool(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()> {
        let numbers = self.index.numbers(&result.columns, &mut result.problems);
        let pairs = self.groups.pairs(keys_of(self.emitter.request.by, &result.source), numbers);
        self.pooled.resize_with(self.groups.pair_count(), Default::default);
        for (&pair, partial) in pairs.iter().zip(&result.partials) {
            let (rows, pooled) = &mut self.pooled[pair];
            *rows += result.rows;
            pooled.merge_apart(partial);
        }
        rows.take_values().drain(|chunk| {
            let mut columns = pairs.iter().zip(chunk.chunks(chunk.len() / pairs.len()));
            columns.try_for_each(|(&pair, values)| self.store.push(pair, values))
        })
    }

    /// Emits the groups that span files.
    pub fn finish(mut self) -> Result<()> {
        self.by_row.finish(&self.index, &mut self.emitter)?;
        let percents = self.emitter.request.percents();
        for (keys, columns) in self.groups.iter() {
            for (column_number, pair) in columns {
                let (column, (rows, partial)) =
                    (self.index.name(column_number), &self.pooled[pair]);
                let measured = &self.store.quantiles(pair, &percents)?;
                let gathered = Gathered { column, column_number, rows: *rows, partial, measured };
                self.emitter.column(keys, &gathered)?;
            }
            self.emitter.end_group(keys)?;
        }
        Ok(())
    }
}

impl Consumer for Stats<'_> {
    fn file(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()> {
        match self.emitter.request.by {
            _ if !result.is_ok() => Ok(()),
            GroupBy::File => self.emit_file(result),
            GroupBy::Dir | GroupBy::All => self.pool(result, rows),
            GroupBy::Row => {
                let numbers = self.index.numbers(&result.columns, &mut result.problems);
                self.by_row.add(numbers, result.rows as usize, rows.take_values())
            }
        }
    }
}
