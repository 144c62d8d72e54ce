//! The early passes over a file, which find its whole-file terms.
//!
//! A `Sweep` runs one pass's plan over the file's chunks, and feeds the argument of each term to
//! an accumulator. Every column that `each` stands for has accumulators and windows of its own. If
//! those of all columns do not fit in memory together, they are swept a few at a time
//! through `ColumnGroups`. Either way a pass reads the file once.

use super::binding::Binding;
use super::column_groups::ColumnGroups;
use super::evaluator::{Evaluator, PlanInputs, Workspace};
use super::graph::{TermArgument, rounded};
use super::program::{PassArgument, TermPass};
use super::series::SeriesProgress;
use crate::data::{ScalarType, TimeKind};
use crate::isa::Isa;
use crate::problem::Result;
use crate::reduce::{Measurer, Needs, Partial, Sampling, SeriesStore};
use crate::spool::Spool;

/// Terms are reduced in runs of this many values, so that their bits do not depend on where the
/// file's chunks were cut.
pub const RUN: usize = 1024;

impl Evaluator {
    /// Finds the whole-file terms of `file`, whose chunks are the values of blocks, and gives them
    /// after the file's constants. It uses about `budget` bytes, beside the `window_bytes`.
    pub fn terms(
        &mut self,
        binding: &Binding,
        constants: &[f64],
        file: &mut Spool<f64>,
        budget: usize,
    ) -> Result<Vec<f64>> {
        let (program, width) = (&binding.program, binding.width());
        let rows = file.len().checked_div(width as u64).unwrap_or(0);
        let cancel = file.cancel();
        let workspace = &mut self.workspace;
        let mut terms = constants.to_vec();
        terms.resize(binding.term_count, f64::NAN);
        for pass in &program.early_passes {
            let known = terms.clone();
            let inputs = PlanInputs::new(binding, &known);
            // Half of the budget is for the accumulators, and half for the values that they store.
            let store = || SeriesStore::new(budget / 2, &cancel);
            let group_size = columns_that_fit(pass, rows, budget / 2);
            let columns = inputs.each.len();
            if columns <= group_size {
                let mut sweep = Sweep::new(pass, inputs, rows, store());
                file.replay(|chunk| sweep.add(workspace, chunk, width))?;
                sweep.finish(workspace.isa, program.sampling, &mut terms)?;
                continue;
            }
            let mut groups = ColumnGroups::copy(file, width, &pass.plan, &inputs)?;
            let slots = groups.slots().to_vec();
            for start in (0..columns).step_by(group_size) {
                let group = start..columns.min(start + group_size);
                let each = groups.strips(group.clone());
                let inputs = PlanInputs { slots: &slots, each: &each, ..inputs };
                let mut sweep = Sweep::new(pass, inputs, rows, store());
                groups.replay(group, |chunk, width| sweep.add(workspace, chunk, width))?;
                sweep.finish(workspace.isa, program.sampling, &mut terms)?;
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
    let repeated = pass.arguments.iter().filter(|argument| argument.repeats());
    let arguments: usize = repeated.map(|argument| argument.places.len()).sum();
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
    /// Each of the pass's arguments has one, or one for every column that `each` stands for.
    accumulators: Vec<TermAccumulator<'a>>,
    /// All values of the arguments whose quantiles or spectra are wanted.
    store: SeriesStore<f64>,
}

impl<'a> Sweep<'a> {
    fn new(pass: &'a TermPass, inputs: PlanInputs<'a>, rows: u64, store: SeriesStore<f64>) -> Self {
        let mut accumulators = Vec::new();
        let mut unused_series = 0..;
        for argument in &pass.arguments {
            let measures = || argument.terms.iter().map(|&(measure, _)| measure);
            let is_stored = measures().any(|measure| measure.needs_every_value());
            let columns = if argument.repeats() { inputs.each.len() } else { 1 };
            accumulators.extend((0..columns).map(|each| TermAccumulator {
                argument,
                each,
                needs: Needs::of(measures()),
                run: Vec::with_capacity(run_length(rows)),
                axis_run: Vec::new(),
                partial: Partial::default(),
                stored_as: if is_stored { unused_series.next() } else { None },
            }));
        }
        Self { pass, inputs, series: SeriesProgress::default(), accumulators, store }
    }

    /// Takes the next chunk, a run at a time, so that the results of many arguments stay small.
    fn add(&mut self, workspace: &mut Workspace, chunk: &[f64], width: usize) -> Result<()> {
        let (isa, stride) = (workspace.isa, chunk.len().checked_div(width).unwrap_or(0));
        for start in (0..stride).step_by(RUN) {
            let rows = RUN.min(stride - start);
            let inputs = PlanInputs { values: &chunk[start..], stride, rows, ..self.inputs };
            let results = workspace.run(&self.pass.plan, &inputs, &mut self.series);
            for accumulator in &mut self.accumulators {
                let places = accumulator.argument.places.iter();
                let mut columns = places
                    .map(|place| results.column(place.index(accumulator.each, inputs.each.len())));
                let [values, other] = [(); 2].map(|()| columns.next().unwrap_or_default());
                accumulator.add(isa, values, other, &mut self.store)?;
            }
            self.inputs.first_row += rows as u64;
        }
        Ok(())
    }

    /// Writes the terms that were found to their places among the file's.
    fn finish(mut self, isa: Isa, sampling: Sampling, file_terms: &mut [f64]) -> Result<()> {
        for accumulator in &mut self.accumulators {
            accumulator.end_run(isa, &mut self.store)?;
        }
        for TermAccumulator { argument, each, partial, stored_as, .. } in &self.accumulators {
            let mut measured = Vec::new();
            if let Some(series) = *stored_as {
                let measures = argument.terms.iter().map(|&(measure, _)| measure);
                Measurer::new(measures, sampling).measure_stored(
                    &mut self.store,
                    series,
                    &mut measured,
                )?;
            }
            let mut measured = measured.into_iter();
            for &(measure, place) in &argument.terms {
                let value = measure.of(partial, partial.count(), &mut measured);
                file_terms[place.index(self.inputs.member(*each))] =
                    if measure.selects() { value } else { rounded(value, self.inputs.precision) };
            }
        }
        Ok(())
    }
}

/// What has been seen of one argument of whole-file terms.
struct TermAccumulator<'a> {
    argument: &'a PassArgument,
    /// The index of the column that `each` stands for in it.
    each: usize,
    needs: Needs,
    /// The values that are not yet in `partial`, and the axis at each if it is needed.
    run: Vec<f64>,
    axis_run: Vec<f64>,
    partial: Partial,
    /// The argument's series in the sweep's store, if it has one.
    stored_as: Option<usize>,
}

impl TermAccumulator<'_> {
    /// `other` is the column of the argument's second node, if it has one.
    fn add(
        &mut self,
        isa: Isa,
        values: &[f64],
        other: &[f64],
        store: &mut SeriesStore<f64>,
    ) -> Result<()> {
        let mut done = 0;
        while done < values.len() {
            let rows = done..values.len().min(done + RUN - self.run.len());
            done = rows.end;
            match self.argument.of {
                TermArgument::Values(_) => {
                    extend_where(&mut self.run, &values[rows.clone()], &values[rows])
                }
                TermArgument::Points { .. } => {
                    let (values, axis) = (&values[rows.clone()], &other[rows]);
                    extend_where(&mut self.run, values, values);
                    extend_where(&mut self.axis_run, axis, values);
                }
                TermArgument::Signal { .. } => {
                    extend_where(&mut self.run, &values[rows.clone()], &other[rows])
                }
            }
            if self.run.len() == RUN {
                self.end_run(isa, store)?;
            }
        }
        Ok(())
    }

    fn end_run(&mut self, isa: Isa, store: &mut SeriesStore<f64>) -> Result<()> {
        if !self.run.is_empty() {
            let axis_type = match self.argument.of {
                TermArgument::Points { is_time: true, .. } => ScalarType::Time(TimeKind::Local),
                _ => ScalarType::Number,
            };
            self.partial.merge(&Partial::against(
                isa,
                self.needs,
                &self.run,
                &self.axis_run,
                axis_type,
            ));
            if let Some(series) = self.stored_as {
                store.push(series, &self.run)?;
            }
            self.run.clear();
            self.axis_run.clear();
        }
        Ok(())
    }
}

/// Appends the values of the rows in which `guide` is present.
fn extend_where(run: &mut Vec<f64>, values: &[f64], guide: &[f64]) {
    // Folding vectorises, where a search that stops early would not.
    if guide.iter().fold(false, |missing, value| missing | value.is_nan()) {
        run.extend(
            values.iter().zip(guide).filter(|(_, guide)| !guide.is_nan()).map(|(value, _)| value),
        );
    } else {
        run.extend_from_slice(values);
    }
}
