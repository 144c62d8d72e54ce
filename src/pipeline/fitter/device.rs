//! The device's part in a job's fits. Under `Auto`, it times both engines for `engine::policy`.

use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use crate::cancel::Cancel;
use crate::engine::opencl::{DevicePool, Kernels, LargeFit, PoolStatus};
use crate::engine::policy::{self, DeviceUse, FitPace, Workload};
use crate::expr::GroupRows;
use crate::fit::{FitProblem, GroupFit};
use crate::pipeline::offload::{device_use_for, warn_of_device};
use crate::pipeline::pass::TICK;
use crate::pipeline::{Plan, Progress, Run};
use crate::problem::{Failure, Result};
use crate::timeline::Clock;

/// Dropping it stops the device's threads and joins them.
pub(super) struct FitDevice {
    pool: Arc<DevicePool>,
    is_required: bool,
    start: Once,
    tally: Mutex<FitTally>,
}

#[derive(Default)]
struct FitTally {
    batches: FitPace,
    /// The seconds that a row took in the CPU's latest step on a large group.
    step_pace: Option<f64>,
    /// What the threads have spent on fits, all together.
    on_cpu: Duration,
    rows_on_device: u64,
}

impl FitDevice {
    /// `None` if the fits run on the CPU alone.
    pub fn new(
        problem: &Arc<FitProblem>,
        plan: &Plan,
        batch_bytes: usize,
        run: &mut Run,
    ) -> Result<Option<Self>> {
        let is_required = match device_use_for(Workload::RowWise, plan, run)? {
            DeviceUse::Never | DeviceUse::Pointless => return Ok(None),
            device_use => device_use == DeviceUse::Required,
        };
        let starts_now = is_required || plan.engine.eager;
        let pool = DevicePool::new(
            plan.engine.device.clone(),
            Kernels::Fit(problem.clone()),
            starts_now,
            batch_bytes.next_multiple_of(4096),
            plan.budget.threads + 1,
            run.timeline.clone(),
        );
        let device = Self { pool, is_required, start: Once::new(), tally: Mutex::default() };
        if starts_now {
            device.start();
        }
        if plan.engine.serial_start {
            device.await_start(&run.cancel)?;
        }
        Ok(Some(device))
    }

    fn tally(&self) -> MutexGuard<'_, FitTally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn start(&self) {
        self.start.call_once(|| self.pool.start());
    }

    fn await_start(&self, cancel: &Cancel) -> Result<()> {
        while self.pool.await_start(TICK) == PoolStatus::Starting {
            cancel.check()?;
        }
        self.check()
    }

    /// Fails if the job requires the device and that has failed.
    fn check(&self) -> Result<()> {
        match self.pool.status() {
            PoolStatus::Failed(cause) if self.is_required => Err(Failure::Device(cause)),
            _ => Ok(()),
        }
    }

    /// A device takes over the share of the workers' time that has gone into fits.
    pub fn review(&self, progress: &Progress, threads: usize) -> Result<()> {
        let share = self.tally().on_cpu.div_duration_f64(progress.elapsed * threads as u32);
        if policy::repays_start(progress.elapsed, progress.seconds_left(), share.min(1.0)) {
            self.start();
        }
        self.check()
    }

    /// Hears that a thread has fitted for `elapsed`, and has rows in hand for `seconds_left`.
    pub fn expect(&self, elapsed: Duration, seconds_left: f64) {
        if policy::repays_start(elapsed, seconds_left, 1.0) {
            self.start();
        }
    }

    pub fn note_batch_on_cpu(&self, rows: usize, time: Duration) {
        let mut tally = self.tally();
        tally.on_cpu += time;
        tally.batches.note_cpu(time.as_secs_f64() / rows as f64);
    }

    pub fn note_step_on_cpu(&self, rows: usize, time: Duration) {
        let mut tally = self.tally();
        tally.on_cpu += time;
        tally.step_pace = Some(time.as_secs_f64() / rows as f64);
    }

    /// Waits only for a device that is required.
    fn is_ready(&self, cancel: &Cancel, clock: &mut Clock) -> Result<bool> {
        if self.is_required {
            self.await_start(cancel)?;
            clock.skip();
        }
        Ok(self.pool.status() == PoolStatus::Ready)
    }

    /// Whether the device did the work. The CPU covers for one that is not required.
    fn succeeded(&self, outcome: Result<()>) -> Result<bool> {
        match outcome {
            Err(Failure::Device(_)) if !self.is_required => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// Fits the groups, or says that the CPU is to.
    pub fn fit_groups(
        &self,
        fits: &mut [GroupFit],
        cancel: &Cancel,
        clock: &mut Clock,
    ) -> Result<bool> {
        if !self.is_ready(cancel, clock)? {
            return self.check().map(|()| false);
        }
        if !self.is_required && !self.tally().batches.favours_device() {
            return Ok(false);
        }
        let (began, rows) =
            (Instant::now(), fits.iter().map(|fit| fit.group.rows as u64).sum::<u64>());
        let is_done = self.succeeded(self.pool.fit_groups(fits, clock))?;
        let mut tally = self.tally();
        tally.batches.note_device(began.elapsed().as_secs_f64() / rows as f64);
        tally.rows_on_device += if is_done { rows } else { 0 };
        Ok(is_done)
    }

    /// Lets the device carry a fit on for as long as it is the faster. False if it is not ready.
    pub fn fit_large(
        &self,
        group: GroupRows,
        fit: &mut LargeFit,
        clock: &mut Clock,
    ) -> Result<bool> {
        if !self.is_ready(&fit.cancel, clock)? {
            return self.check().map(|()| false);
        }
        if let Some(pace) = self.tally().step_pace.filter(|_| !self.is_required) {
            fit.patience = Duration::from_secs_f64(pace * group.rows as f64);
        }
        if self.succeeded(self.pool.fit_large(group, fit, clock))? && fit.ending.is_some() {
            self.tally().rows_on_device += group.rows as u64;
        }
        Ok(true)
    }

    /// Tells the report of the device. A required one must be seen to start, even if it had no work.
    pub fn finish<T>(&self, outcome: Result<T>, run: &mut Run) -> Result<T> {
        let outcome = match outcome {
            Ok(done) if self.is_required => self.await_start(&run.cancel).map(|()| done),
            outcome => outcome,
        };
        let (report, rows) = (&mut run.report, self.tally().rows_on_device);
        report.devices = self.pool.devices().map(|info| info.name.clone()).collect();
        report.device_ready_at = self.pool.ready_at();
        (report.rows_cpu, report.rows_opencl) = (report.rows_cpu.saturating_sub(rows), rows);
        if let (false, PoolStatus::Failed(cause)) = (self.is_required, self.pool.status()) {
            warn_of_device(cause, run);
        }
        self.pool.close();
        self.pool.join(outcome.is_ok());
        outcome
    }
}

impl Drop for FitDevice {
    fn drop(&mut self) {
        self.pool.close();
        self.pool.join(false);
    }
}
