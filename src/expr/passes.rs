//! The early passes over a file, which find its whole-file terms.
//!
//! A `Sweep` runs one pass's plan over the file's chunks, and feeds the argument of each term to
//! an accumulator. Every column that `each` stands for has accumulators and windows of its own. If
//! those of all columns do not fit in memory together, they are swept a few at a time
//! through `ColumnGroups`. Either way a pass reads the file once.

use super::bind::Binding;
use super::evaluator::{Evaluator, PlanInputs, Workspace};
use super::functions::Term;
use super::graph::rounded;
use super::groups::ColumnGroups;
use super::program::{Program, TermPass};
use super::series::SeriesProgress;
use crate::isa::Isa;
use crate::problem::Result;
use crate::reduce::{Needs, Partial, SeriesStore};
use crate::spool::Spool;

/// Terms are reduced in runs of this many values, so that their bits do not depend on where the
/// file's chunks were cut.
pub const RUN: usize = 1024;

impl Evaluator {
    /// Finds the whole-file terms of `file`, whose chunks are the values of blocks `width` columns
    /// wide. It uses about `budget` bytes, beside the program's `window_bytes`.
    pub fn terms(
        &mut self,
        program: &Program,
        binding: &Binding,
        file: &mut Spool<f64>,
        width: usize,
        budget: usize,
    ) -> Result<Vec<f64>> {
        let rows = file.len().checked_div(width as u64).unwrap_or(0);
        let cancel = file.cancel();
        let workspace = &mut self.workspace;
        let mut terms = vec![f64::NAN; binding.term_count];
        for pass in &program.early_passes {
            let known = terms.clone();
            let inputs = PlanInputs::new(program, binding, &known);
            // Half of the budget is for the accumulators, and half for the values of medians.
            let medians = || SeriesStore::new(budget / 2, &cancel);
            let group_size = columns_that_fit(pass, rows, budget / 2);
            let columns = inputs.each.len();
            if columns <= group_size {
                let mut sweep = Sweep::new(pass, inputs, rows, medians());
                file.replay(|chunk| sweep.add(workspace, chunk, width))?;
                sweep.finish(workspace.isa, &mut terms)?;
                continue;
            }
            let mut groups = ColumnGroups::copy(file, width, &pass.plan, &inputs)?;
            let slots = groups.slots().to_vec();
            for start in (0..columns).step_by(group_size) {
                let group = start..columns.min(start + group_size);
                let each = groups.strips(group.clone());
                let inputs = PlanInputs { slots: &slots, each: &each, ..inputs };
                let mut sweep = Sweep::new(pass, inputs, rows, medians());
                groups.replay(group, |chunk, width| sweep.add(workspace, chunk, width))?;
                sweep.finish(workspace.isa, &mut terms)?;
            }
        }
        Ok(terms)
    }
}

/// How many of the columns that `each` stands for can be swept together in `budget` bytes. It is
/// at least one.
fn columns_that_fit(pass: &TermPass, rows: u64, budget: usize) -> usize {
    let plan = &pass.plan;
    // An argument has one run among the plan's results, and another in its accumulator.
    let per_argument = 2 * run_length(rows) * size_of::<f64>() + size_of::<TermAccumulator>();
    let arguments = plan.roots.iter().filter(|root| root.repeats).count();
    let windows = plan.window_bytes(1, rows) - plan.window_bytes(0, rows);
    let per_column = windows.saturating_add((arguments * per_argument) as u64);
    (budget as u64).checked_div(per_column).map_or(usize::MAX, |columns| columns.max(1) as usize)
}

fn run_length(rows: u64) -> usize {
    rows.min(RUN as u64) as usize
}

/// One pass over a file, for some or all of the columns that `each` stands for.
struct Sweep<'a> {
    pass: &'a TermPass,
    /// These hold no rows, and their `first_row` is the next row to come.
    inputs: PlanInputs<'a>,
    series: SeriesProgress,
    /// There is one for each column of the plan's results.
    accumulators: Vec<TermAccumulator>,
    /// All values of the arguments whose median is wanted.
    medians: SeriesStore<f64>,
}

impl<'a> Sweep<'a> {
    fn new(
        pass: &'a TermPass,
        inputs: PlanInputs<'a>,
        rows: u64,
        medians: SeriesStore<f64>,
    ) -> Self {
        let mut accumulators = Vec::new();
        let mut unused_series = 0..;
        for (root, terms) in pass.plan.roots.iter().zip(&pass.terms) {
            let has_median = terms.iter().any(|&(term, _)| term == Term::Median);
            accumulators.extend((0..root.count(inputs.each.len())).map(|_| TermAccumulator {
                run: Vec::with_capacity(run_length(rows)),
                partial: Partial::default(),
                stored_as: if has_median { unused_series.next() } else { None },
            }));
        }
        Self { pass, inputs, series: SeriesProgress::default(), accumulators, medians }
    }

    /// Takes the next chunk, a run at a time, so that the results of many arguments stay small.
    fn add(&mut self, workspace: &mut Workspace, chunk: &[f64], width: usize) -> Result<()> {
        let (isa, stride) = (workspace.isa, chunk.len().checked_div(width).unwrap_or(0));
        for start in (0..stride).step_by(RUN) {
            let rows = RUN.min(stride - start);
            let inputs = PlanInputs { values: &chunk[start..], stride, rows, ..self.inputs };
            let results = workspace.run(&self.pass.plan, &inputs, &mut self.series);
            for (accumulator, values) in self.accumulators.iter_mut().zip(results.iter()) {
                accumulator.add(isa, values, &mut self.medians)?;
            }
            self.inputs.first_row += rows as u64;
        }
        Ok(())
    }

    /// Writes the terms that were found to their places among the file's.
    fn finish(mut self, isa: Isa, file_terms: &mut [f64]) -> Result<()> {
        for accumulator in &mut self.accumulators {
            accumulator.end_run(isa, &mut self.medians)?;
        }
        let PlanInputs { each, precision, .. } = self.inputs;
        for (root, terms) in self.pass.plan.roots.iter().zip(&self.pass.terms) {
            for index in 0..root.count(each.len()) {
                let accumulator = &self.accumulators[root.index(index, each.len())];
                for &(term, place) in terms {
                    let value = accumulator.term(term, &mut self.medians)?;
                    file_terms[place.index(self.inputs.member(index))] = rounded(value, precision);
                }
            }
        }
        Ok(())
    }
}

/// What has been seen of one argument of whole-file terms. Missing values are left out.
struct TermAccumulator {
    /// The values that are not yet in `partial`.
    run: Vec<f64>,
    partial: Partial,
    /// The argument's series in the sweep's store, if its median is wanted.
    stored_as: Option<usize>,
}

impl TermAccumulator {
    fn add(&mut self, isa: Isa, mut values: &[f64], store: &mut SeriesStore<f64>) -> Result<()> {
        while !values.is_empty() {
            let (head, rest) = values.split_at(values.len().min(RUN - self.run.len()));
            // Folding vectorises, where a search that stops early would not.
            if head.iter().fold(false, |missing, value| missing | value.is_nan()) {
                self.run.extend(head.iter().filter(|value| !value.is_nan()));
            } else {
                self.run.extend_from_slice(head);
            }
            if self.run.len() == RUN {
                self.end_run(isa, store)?;
            }
            values = rest;
        }
        Ok(())
    }

    fn end_run(&mut self, isa: Isa, store: &mut SeriesStore<f64>) -> Result<()> {
        if !self.run.is_empty() {
            self.partial.merge(&Partial::of(isa, Needs::SPREAD, &self.run));
            if let Some(series) = self.stored_as {
                store.push(series, &self.run)?;
            }
            self.run.clear();
        }
        Ok(())
    }

    fn term(&self, term: Term, store: &mut SeriesStore<f64>) -> Result<f64> {
        Ok(match term {
            Term::Mean => self.partial.mean(),
            Term::Sd => self.partial.sd(),
            Term::Sum => self.partial.sum(),
            Term::First => self.partial.first(),
            Term::Last => self.partial.last(),
            Term::Min => self.partial.min(),
            Term::Max => self.partial.max(),

            Term::Median => {
                let series = self.stored_as.expect("a median's values are stored");
                store.quantiles(series, &[50.0])?[0]
            }
        })
    }
}
