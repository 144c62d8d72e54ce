//! A least-squares fit for each group.
//!
//! Groups within a file come from the pipeline already fitted, as the file's measures, so a state
//! can keep them. Where `file` is the first key they go straight to the `table`. Groups that span
//! files are gathered here, and fitted at the end. `chart` draws the first few.

mod chart;
mod request;
mod table;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use self::chart::{RowsOf, ShownFit};
pub(crate) use self::request::FitRequest;
use self::table::FitTable;
use super::groups::{Groups, sorted};
use super::types::KnownTypes;
use crate::budget::Budget;
use crate::data::Value;
use crate::engine::{Outputs, RowForm};
use crate::fit::FitRecord;
use crate::output::{AtomicFile, TableSink};
use crate::pipeline::{Consumer, FileResult, FitQueue, Fitter, Plan, Rows, Run};
use crate::problem::{Failure, Result, message};
use crate::reduce::{Needs, SeriesStore};
use crate::spec::{Engine, Parse};
use crate::timeline::Thread;

/// Each fit has a panel for its curve and one for its residuals. So many are laid out in pairs.
const MOST_SHOWN: usize = 4;

/// What a pass is asked for to get the rows of each of a file's groups.
fn rows_by_group() -> Outputs {
    Outputs { needs: Some(Needs::default()), rows: Some(RowForm::Values), ..Outputs::default() }
}

pub(crate) struct Fit<'a> {
    request: &'a FitRequest,
    /// The job's plan, but for reading on the CPU: a device gets whole groups instead.
    plan: Plan,
    budget: Budget,
    fitter: Option<Arc<Fitter>>,
    types: KnownTypes,
    table: FitTable<'a>,
    /// Files that stream wait here until one has rows, and so shows the types of the keys.
    untyped: Vec<FileResult>,
    /// The groups that do not stream. Each has its record here, or else its rows in `store`.
    groups: Groups,
    records: Vec<f64>,
    store: SeriesStore,
    /// Where a plot would find the rows of each of those groups. It is empty without a plot.
    origins: Vec<RowsOf>,
    shown: Vec<ShownFit>,
    is_plotted: bool,
}

impl<'a> Fit<'a> {
    pub fn new(
        request: &'a FitRequest,
        plan: &Plan,
        sink: Box<dyn TableSink + 'a>,
        run: &mut Run,
    ) -> Result<Self> {
        let fitter = request.problem.clone().map(|problem| Fitter::new(problem, plan, run));
        let fitter = fitter.transpose()?.map(Arc::new);
        let is_plotted = request.options.plot.is_some();
        let mut plan = plan.clone();
        (plan.engine.engine, plan.engine.parse) = (Engine::Cpu, Parse::Host);
        plan.keeps_streams = is_plotted && request.is_within_files();
        plan.fitter = fitter.clone().filter(|_| request.is_within_files());
        let (types, untyped, records, origins, shown) = Default::default();
        Ok(Self {
            request,
            budget: plan.budget,
            store: SeriesStore::new(plan.budget.task(), &run.cancel),
            groups: Groups::new(&request.keys),
            table: FitTable::new(request, sink),
            plan,
            fitter,
            types,
            untyped,
            records,
            origins,
            shown,
            is_plotted,
        })
    }

    /// Fits what `read` gives it. Returns the table's file, if it has one.
    pub fn run(
        &mut self,
        run: &mut Run,
        read: impl FnOnce(&Plan, &mut Run, Outputs, &mut dyn Consumer) -> Result<()>,
    ) -> Result<Option<AtomicFile>> {
        let outputs = match self.request.is_within_files() {
            true => Outputs { fits: true, ..Outputs::default() },
            false => rows_by_group(),
        };
        let mut fitted =
            read(&self.plan.clone(), run, outputs, self).and_then(|()| self.fit_gathered(run));
        // Even after a failure, the rows of the files before it have been promised as they came.
        fitted = fitted.and(self.table.flush());
        if let Some(fitter) = &self.fitter {
            fitted = fitter.finish(fitted, run);
        }
        fitted?;
        let file = run.finish_results(|| self.write_rest().and_then(|()| self.table.finish()))?;
        self.table.warning().into_iter().for_each(|warning| run.add_problem(warning));
        Ok(file)
    }

    fn fit_gathered(&mut self, run: &Run) -> Result<()> {
        let Some(fitter) = self.fitter.as_ref().filter(|_| !self.request.is_within_files()) else {
            return Ok(());
        };
        let mut clock = run.timeline.clock(Thread::Merge, "of the fits");
        let (mut queue, groups) = (FitQueue::new(fitter, &run.cancel), self.groups.pair_count());
        queue.add(&mut self.store, groups, "", |_| Ok(()), &mut clock)?;
        self.records = queue.finish(&mut clock)?;
        Ok(())
    }

    fn record_len(&self) -> usize {
        FitRecord::len(self.request.names.len())
    }

    fn write_rest(&mut self) -> Result<()> {
        if self.request.keys.starts_with_file() {
            return self.write_untyped();
        }
        self.table.open(&self.groups.key_types())?;
        let length = self.record_len();
        for (keys, columns) in self.groups.iter() {
            let group = columns[0].1;
            let record = FitRecord(&self.records[group * length..][..length]);
            self.table.row(&keys, record)?;
            if self.is_plotted && self.shown.len() < MOST_SHOWN {
                let rows = self.origins.get(group).cloned().unwrap_or(RowsOf::Gathered(group));
                self.shown.push(ShownFit::new(self.request.keys.label(&keys), record, rows));
            }
        }
        Ok(())
    }

    fn write_untyped(&mut self) -> Result<()> {
        self.table.open(
            &self.request.keys.types(self.untyped.first().map_or(&[], |it| &it.groups.types)),
        )?;
        std::mem::take(&mut self.untyped).iter().try_for_each(|result| self.write_file(result))
    }

    fn write_file(&mut self, result: &FileResult) -> Result<()> {
        let (keys, length) = (&self.request.keys, self.record_len());
        let (file, dir) = (result.source.shown(), keys.dir(&result.source));
        for group in sorted(&result.groups) {
            let paths = [Value::Text(&file), Value::Text(&dir)];
            let values: Vec<_> = keys.values(paths, &result.groups, group).collect();
            let record = FitRecord(&result.measured[group * length..][..length]);
            self.table.row(&values, record)?;
            if self.is_plotted && self.shown.len() < MOST_SHOWN {
                self.shown.push(ShownFit::new(
                    keys.label(&values),
                    record,
                    RowsOf::file(result, group),
                ));
            }
        }
        Ok(())
    }

    fn gather(&mut self, result: &FileResult, rows: &mut Rows) -> Result<()> {
        let numbers = self.groups.pairs(result, &[0]);
        if self.request.is_within_files() {
            // The file is a key, so its groups are new, and are numbered in their order.
            self.records.extend(&result.measured);
            let plotted = 0..if self.is_plotted { numbers.len() } else { 0 };
            self.origins.extend(plotted.map(|group| RowsOf::file(result, group)));
        } else {
            let width = result.columns.len();
            rows.drain_by_group(width, |group, column, values| {
                self.store.push(numbers[group] * width + column, values)
            })?;
        }
        let records = self.groups.pair_count() * self.record_len() * size_of::<f64>();
        let bytes = records + self.store.index_bytes() + size_of_val(&*self.origins);
        self.groups.require(bytes, self.budget)
    }
}

impl Consumer for Fit<'_> {
    fn file(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()> {
        if !result.is_ok() {
            return Ok(());
        }
        if let Err(problem) = self.types.admit(result, &self.request.keys, &[], false) {
            result.fail(problem);
            return Ok(());
        }
        if self.request.is_within_files()
            && result.measured.len() != result.groups.len() * self.record_len()
        {
            return Err(Failure::State(message!(
                "the result of {} is damaged",
                result.source.shown()
            )));
        }
        if !self.request.keys.starts_with_file() {
            return self.gather(result, rows);
        }
        if !self.table.is_open() {
            if result.rows == 0 && !result.groups.types.is_empty() {
                self.untyped.push(result.clone());
                return Ok(());
            }
            self.table.open(&self.request.keys.types(&result.groups.types))?;
            self.write_untyped()?;
        }
        self.write_file(result)
    }
}
