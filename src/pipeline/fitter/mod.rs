//! Runs a job's fits, on whichever thread has a group's rows.
//!
//! A worker fits the groups of the files that it has read, and a task those that span files. Each
//! puts them in a `FitQueue`, which gives them to the job's one `Fitter` a batch at a time. That
//! hands the batch to the `device`, or computes it with the help of any `spare` cores.

mod device;
mod spare;

use std::sync::Arc;
use std::time::{Duration, Instant};

use self::device::FitDevice;
use self::spare::{Occupied, SpareCores};
use super::{Plan, Progress, Run};
use crate::budget::Budget;
use crate::cancel::Cancel;
use crate::engine::opencl::LargeFit;
use crate::fit::{FitBatch, FitProblem, FitRecord, GroupFit, Solver, Summer, add_chunks, chunks};
use crate::isa::Isa;
use crate::problem::Result;
use crate::reduce::SeriesStore;
use crate::timeline::{Clock, Stage};

/// A fit is expected to take at least this many more steps, and as many as it has taken so far.
const USUAL_STEPS: u32 = 10;

pub(crate) struct Fitter {
    pub problem: Arc<FitProblem>,
    isa: Isa,
    budget: Budget,
    batch_bytes: usize,
    cores: SpareCores,
    device: Option<FitDevice>,
}

impl Fitter {
    pub fn new(problem: Arc<FitProblem>, plan: &Plan, run: &mut Run) -> Result<Self> {
        let batch_bytes = plan.batch_bytes.min(plan.budget.worker() / 4);
        Ok(Self {
            device: FitDevice::new(&problem, plan, batch_bytes, run)?,
            cores: SpareCores::new(plan.budget.threads),
            isa: plan.isa,
            budget: plan.budget,
            batch_bytes,
            problem,
        })
    }

    /// Starts the device if the files that are left are likely to repay that.
    pub(super) fn review(&self, progress: &Progress) -> Result<()> {
        self.device.as_ref().map_or(Ok(()), |device| device.review(progress, self.budget.threads))
    }

    /// Ends the job's use of the device, after work that ended with `outcome`.
    pub fn finish<T>(&self, outcome: Result<T>, run: &mut Run) -> Result<T> {
        match &self.device {
            Some(device) => device.finish(outcome, run),
            None => outcome,
        }
    }

    /// `rows_ahead` counts the rows that the caller has in hand for later batches.
    fn fit(
        &self,
        batch: &mut FitBatch,
        rows_ahead: u64,
        cancel: &Cancel,
        clock: &mut Clock,
    ) -> Result<()> {
        let (fits, summer) = batch.fits();
        let (large, mut small): (Vec<_>, _) =
            fits.into_iter().partition(|fit| self.problem.is_large(fit.group.rows));
        clock.lap(Stage::Compute);
        let mut rows_ahead =
            rows_ahead + large.iter().map(|fit| fit.group.rows as u64).sum::<u64>();
        if !small.is_empty() {
            self.fit_small(&mut small, summer, rows_ahead, cancel, clock)?;
        }
        for fit in large {
            rows_ahead -= fit.group.rows as u64;
            self.fit_large(fit, summer, rows_ahead, cancel, clock)?;
        }
        Ok(())
    }

    fn fit_small(
        &self,
        fits: &mut [GroupFit],
        summer: &mut Summer,
        rows_ahead: u64,
        cancel: &Cancel,
        clock: &mut Clock,
    ) -> Result<()> {
        if let Some(device) = &self.device
            && device.fit_groups(fits, cancel, clock)?
        {
            return Ok(());
        }
        let (began, rows) = (Instant::now(), fits.iter().map(|fit| fit.group.rows).sum());
        let cost = self.problem.cost(rows) * f64::from(USUAL_STEPS);
        self.cores.share_out(
            fits.iter_mut(),
            cost,
            summer,
            |summer, GroupFit { group, solution }| {
                let mut solver = Solver::new(self.problem.clone());
                solver.begin(group.rows, solution);
                loop {
                    cancel.check()?;
                    let (values, sums) = solver.trial();
                    summer.group(&self.problem.model, values, *group, sums);
                    if let Some(ending) = solver.advance() {
                        solver.finish(ending, solution);
                        return Ok(());
                    }
                }
            },
        )?;
        clock.lap(Stage::Compute);
        if let Some(device) = &self.device {
            let time = began.elapsed();
            device.note_batch_on_cpu(rows, time);
            device.expect(time, time.as_secs_f64() * rows_ahead as f64 / rows as f64);
        }
        Ok(())
    }

    fn fit_large(
        &self,
        GroupFit { group, solution }: GroupFit,
        summer: &mut Summer,
        rows_ahead: u64,
        cancel: &Cancel,
        clock: &mut Clock,
    ) -> Result<()> {
        let (problem, rows, began) = (&self.problem, group.rows, Instant::now());
        let (solver, cancel) = (Solver::new(problem.clone()), cancel.clone());
        let mut fit = LargeFit { solver, ending: None, rows, patience: Duration::MAX, cancel };
        fit.solver.begin(rows, solution);
        let (mut device, mut of_chunks) = (self.device.as_ref(), Vec::new());
        let ending = loop {
            fit.cancel.check()?;
            if let Some(ending) = fit.ending {
                break ending;
            }
            if let Some(own) = device
                && own.fit_large(group, &mut fit, clock)?
            {
                device = None;
                continue;
            }
            let (step_began, (values, sums)) = (Instant::now(), fit.solver.trial());
            of_chunks.clear();
            of_chunks.resize(chunks(rows).len() * sums.len(), 0.0);
            let parts = chunks(rows).zip(of_chunks.chunks_mut(sums.len()));
            self.cores.share_out(parts, problem.cost(rows), summer, |summer, (rows, sums)| {
                summer.add_chunk(&problem.model, values, group, rows, sums);
                Ok(())
            })?;
            add_chunks(&of_chunks, sums);
            fit.ending = fit.solver.advance();
            clock.lap(Stage::Compute);
            if let Some(device) = device {
                let (time, taken) = (step_began.elapsed(), fit.solver.iterations);
                let own = taken.max(USUAL_STEPS).min(problem.max_iterations - taken);
                let steps =
                    f64::from(own) + f64::from(USUAL_STEPS) * rows_ahead as f64 / rows as f64;
                device.note_step_on_cpu(rows, time);
                device.expect(began.elapsed(), time.as_secs_f64() * steps);
            }
        };
        fit.solver.finish(ending, solution);
        Ok(())
    }
}

/// One thread's groups on their way through the fitter. Their records come out in order.
pub(crate) struct FitQueue<'a> {
    fitter: &'a Fitter,
    cancel: &'a Cancel,
    batch: FitBatch,
    records: Vec<f64>,
    core: Option<Occupied<'a>>,
}

impl<'a> FitQueue<'a> {
    pub fn new(fitter: &'a Fitter, cancel: &'a Cancel) -> Self {
        let batch = FitBatch::new(fitter.problem.clone(), fitter.isa);
        Self { fitter, cancel, batch, records: Vec::new(), core: None }
    }

    pub(super) fn record_len(&self) -> usize {
        FitRecord::len(self.fitter.problem.parameters())
    }

    /// Says whether its thread is at work, or else leaves its core to others.
    pub(super) fn set_busy(&mut self, is_busy: bool) {
        self.core = is_busy.then(|| self.fitter.cores.occupy());
    }

    /// Adds the first `groups` of a store, which has a series for each of a group's columns. They
    /// come from `origin`. `reserve` waits for memory beyond a worker's share.
    pub fn add<R>(
        &mut self,
        store: &mut SeriesStore,
        groups: usize,
        origin: &str,
        mut reserve: impl FnMut(usize) -> Result<R>,
        clock: &mut Clock,
    ) -> Result<()> {
        let Fitter { problem, budget, batch_bytes, .. } = self.fitter;
        let width = problem.model.width();
        let mut rows_ahead: u64 = (0..groups).map(|group| store.len(group * width)).sum();
        if groups > 1 {
            budget.require_for_groups(groups * self.record_len() * size_of::<f64>(), groups)?;
        }
        self.set_busy(true);
        for group in 0..groups {
            let rows = store.len(group * width);
            if self.batch.bytes() + rows as usize * width * size_of::<f64>() > *batch_bytes {
                self.flush(rows_ahead, clock)?;
            }
            let (bytes, mut reservation) = (problem.bytes_needed(rows), None);
            if bytes > budget.worker().min(budget.total) as u64 / 2 {
                budget.require_for_fit(bytes, rows, origin)?;
                self.set_busy(false);
                reservation = Some(reserve(bytes as usize)?);
                self.set_busy(true);
                clock.skip();
            }
            self.batch.push(store, group, budget.worker() / 4, self.cancel)?;
            rows_ahead -= rows;
            if reservation.is_some() {
                self.flush(rows_ahead, clock)?;
            }
        }
        clock.lap(Stage::Compute);
        Ok(())
    }

    fn flush(&mut self, rows_ahead: u64, clock: &mut Clock) -> Result<()> {
        self.fitter.fit(&mut self.batch, rows_ahead, self.cancel, clock)?;
        self.batch.drain_into(&mut self.records, 2 * self.fitter.batch_bytes);
        Ok(())
    }

    /// Fits what is waiting, and gives the records of all groups since it was last called.
    pub fn finish(&mut self, clock: &mut Clock) -> Result<Vec<f64>> {
        self.flush(0, clock)?;
        self.set_busy(false);
        Ok(std::mem::take(&mut self.records))
    }
}
