//! Runs a program over a whole file: passes that take its terms, then one for its results.

use super::bind::Binding;
use super::evaluator::{Evaluator, Frame};
use super::functions::Term;
use super::graph::rounded;
use super::plan::{Place, Plan};
use super::program::{Pass, Program};
use super::series::Running;
use crate::data::Columns;
use crate::isa::Isa;
use crate::problem::{Failure, Result, message};
use crate::reduce::quantile::quantiles;
use crate::reduce::{Needs, Partial};
use crate::spool::Spool;

/// Terms are reduced in runs of this many values, wherever the file's chunks were cut.
pub const RUN: usize = 1024;

/// A file, and the memory allowed for working on it.
struct Input<'a> {
    chunks: &'a mut Spool<f64>,
    width: usize,
    budget: usize,
}

impl Input<'_> {
    fn rows(&self) -> usize {
        let rows = self.chunks.len().checked_div(self.width as u64).unwrap_or(0);
        usize::try_from(rows).unwrap_or(usize::MAX)
    }
}

impl Evaluator {
    /// Runs any program over `file`, whose chunks are the values of blocks `width` columns wide.
    /// `emit` gets one result for each chunk, laid out as by `block`. Beside those, about `budget`
    /// bytes are used.
    pub fn file(
        &mut self,
        program: &Program,
        binding: &Binding,
        file: &mut Spool<f64>,
        width: usize,
        budget: usize,
        emit: &mut dyn FnMut(&Columns) -> Result<()>,
    ) -> Result<()> {
        let mut input = Input { chunks: file, width, budget };
        let frame = Frame::new(program, binding);
        let columns = frame.each.len();
        check_windows(&program.last_pass, columns, &input)?;
        let mut terms = vec![f64::NAN; program.terms.len(columns)];
        for pass in &program.early_passes {
            let size = group_size(pass, columns, &input);
            for start in (0..columns.max(1)).step_by(size) {
                let group = start..columns.min(start + size);
                let frame = Frame { group, terms: &terms, ..frame.clone() };
                for (index, value) in self.take_terms(pass, &frame, &mut input)? {
                    terms[index] = value;
                }
            }
        }
        self.sweep(&program.last_pass, &Frame { terms: &terms, ..frame }, &mut input, emit)
    }

    /// The terms of one pass for the frame's group of columns, each with its index.
    fn take_terms(
        &mut self,
        pass: &Pass,
        frame: &Frame,
        input: &mut Input,
    ) -> Result<Vec<(usize, f64)>> {
        check_windows(&pass.plan, frame.group.len(), input)?;
        let (isa, members) = (self.isa, frame.group.len());
        let roots = || pass.plan.roots.iter().zip(&pass.terms);
        let medians = roots().filter(|(_, terms)| has_median(terms));
        let medians: usize = medians.map(|(root, _)| root.count(members)).sum();
        // Half holds the values, and half is for selecting among them.
        let half = input.budget / 2;
        let mut summaries = Vec::new();
        for (root, terms) in roots() {
            let spool = || has_median(terms).then(|| Spool::new(half / medians));
            summaries.extend((0..root.count(members)).map(|_| Summary::new(spool())));
        }
        self.sweep(&pass.plan, frame, input, &mut |results| {
            summaries.iter_mut().zip(results.iter()).try_for_each(|(s, values)| s.add(isa, values))
        })?;

        let mut found = Vec::new();
        for (root, terms) in roots() {
            for member in 0..root.count(members) {
                let summary = &mut summaries[root.index(member, members)];
                summary.end_run(isa)?;
                for &(term, place) in terms {
                    let index = place.index(frame.group.start + member, frame.each.len());
                    found.push((index, rounded(summary.term(term, half)?, frame.precision)));
                }
            }
        }
        Ok(found)
    }

    /// Runs a plan over every chunk in turn.
    fn sweep(
        &mut self,
        plan: &Plan,
        frame: &Frame,
        input: &mut Input,
        emit: &mut dyn FnMut(&Columns) -> Result<()>,
    ) -> Result<()> {
        let mut states = Vec::new();
        for &(series, place) in &plan.series {
            states.extend((0..place.count(frame.group.len())).map(|_| Running::new(series)));
        }
        let mut first_row = 0;
        input.chunks.replay(|values| {
            let rows = values.len().checked_div(input.width).unwrap_or(0);
            let frame = Frame { values, rows, first_row, ..frame.clone() };
            first_row += rows as u64;
            emit(self.run(plan, &frame, &mut states))
        })
    }
}

fn has_median(terms: &[(Term, Place)]) -> bool {
    terms.iter().any(|&(term, _)| term == Term::Median)
}

fn window_bytes(plan: &Plan, columns: usize, rows: usize) -> usize {
    let bytes = plan.series.iter().map(|(s, at)| s.bytes(rows).saturating_mul(at.count(columns)));
    bytes.fold(0, usize::saturating_add)
}

fn check_windows(plan: &Plan, columns: usize, input: &Input) -> Result<()> {
    let (needed, budget) = (window_bytes(plan, columns, input.rows()), input.budget);
    if needed > budget {
        return Err(Failure::Memory(message!(
            "the lags and rolling windows of one file need {needed} bytes, and {budget} are \
             allowed; raise --memory, or use shorter windows or fewer columns"
        )));
    }
    Ok(())
}

/// How many of `each`'s columns to take terms of at once. More than one only if all their values
/// fit in memory, so that a wide file does not open a temporary file for every median.
fn group_size(pass: &Pass, columns: usize, input: &Input) -> usize {
    let rows = input.rows();
    let held = |terms: &Vec<_>| rows.min(RUN).saturating_add(usize::from(has_median(terms)) * rows);
    let values = pass.terms.iter().map(held).fold(0, usize::saturating_add);
    let bytes = (values.saturating_mul(size_of::<f64>()))
        .saturating_add(pass.terms.len() * size_of::<Summary>())
        .saturating_add(window_bytes(&pass.plan, 1, rows));
    (input.budget / 2 / bytes).min(columns).max(1)
}

/// What has been seen of one argument of whole-file terms, missing values left out.
struct Summary {
    run: Vec<f64>,
    partial: Partial,
    /// Every value, if the median is wanted.
    spool: Option<Spool<f64>>,
}

impl Summary {
    fn new(spool: Option<Spool<f64>>) -> Self {
        Self { run: Vec::new(), partial: Partial::default(), spool }
    }

    fn add(&mut self, isa: Isa, mut values: &[f64]) -> Result<()> {
        while !values.is_empty() {
            let (head, rest) = values.split_at(values.len().min(RUN - self.run.len()));
            // Folding vectorises, where a search that stops early would not.
            if head.iter().fold(false, |missing, value| missing | value.is_nan()) {
                self.run.extend(head.iter().filter(|value| !value.is_nan()));
            } else {
                self.run.extend_from_slice(head);
            }
            if self.run.len() == RUN {
                self.end_run(isa)?;
            }
            values = rest;
        }
        Ok(())
    }

    fn end_run(&mut self, isa: Isa) -> Result<()> {
        if !self.run.is_empty() {
            self.partial.merge(&Partial::of(isa, Needs::SPREAD, &self.run));
            if let Some(spool) = &mut self.spool {
                spool.push(self.run.clone())?;
            }
            self.run.clear();
        }
        Ok(())
    }

    fn term(&mut self, term: Term, budget: usize) -> Result<f64> {
        Ok(match term {
            Term::Mean => self.partial.mean(),
            Term::Sd => self.partial.sd(),
            Term::Sum => self.partial.sum(),
            Term::First => self.partial.first(),
            Term::Last => self.partial.last(),
            Term::Min => self.partial.min(),
            Term::Max => self.partial.max(),
            Term::Median => {
                let values = self.spool.as_mut().expect("a median's values are spooled");
                quantiles(values, &[50.0], budget)?[0]
            }
        })
    }
}
