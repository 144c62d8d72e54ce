//! What the experiments share: the data, the device, and the means to run, repeat and check a job.

use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::BenchOptions;
use super::data::{Data, Portion};
use super::figures::{FigureRow, Spread};
use crate::api::as_flag;
use crate::engine::opencl::{self, Choice, DeviceInfo};
use crate::engine::{Outputs, RowForm};
use crate::pipeline::{FileResult, Plan, Report, Rows, Run};
use crate::problem::{Failure, Result, Severity, message};
use crate::source::Selection;
use crate::spec::{Engine, Parse, StatsOptions};
use crate::task::{ColumnStats, Stats, StatsRequest};
use crate::timeline::{Detail, Stage, Timeline, Track};

const MOST_RUNS: usize = 25;
/// A job reads a power of two of files, in this range.
const FEWEST_FILES: usize = 8;
const MOST_FILES: usize = 1 << 17;

/// How thorough a run is.
pub(super) struct Effort {
    pub data_bytes: usize,
    pub least_runs: usize,
    /// A case gets more than the least runs while it has taken less than this.
    pub case_seconds: f64,
    /// What an experiment's largest job may take on the CPU engine.
    pub job_seconds: f64,
    /// How many times `tanh` is applied to each product.
    pub depths: &'static [usize],
    /// The most steps of a fit, in at least two cases.
    pub fit_steps: &'static [usize],
    pub transfer_bytes: &'static [usize],
    pub launch_items: usize,
    /// The factor from one work-group size to the next, which is a power of two.
    pub group_step: usize,
}

const FULL: Effort = Effort {
    data_bytes: 64 << 20,
    least_runs: 3,
    case_seconds: 0.15,
    job_seconds: 0.4,
    depths: &[0, 1, 8, 64],
    fit_steps: &[1, 8, 64],
    transfer_bytes: &[16 << 10, 256 << 10, 4 << 20, 64 << 20],
    launch_items: 8 << 20,
    group_step: 2,
};

const QUICK: Effort = Effort {
    data_bytes: 4 << 20,
    least_runs: 2,
    case_seconds: 0.01,
    job_seconds: 0.03,
    depths: &[0, 8],
    fit_steps: &[1, 4],
    transfer_bytes: &[64 << 10, 4 << 20],
    launch_items: 1 << 18,
    group_step: 16,
};

pub(super) struct Lab {
    pub effort: &'static Effort,
    pub data: Data,
    pub device: Option<&'static DeviceInfo>,
    /// Its place in `floatmill devices`.
    pub device_index: usize,
    pub options: BenchOptions,
    folder: TempDir,
}

/// One run of a job.
pub(super) struct Trial {
    /// Seconds until the last result, which leaves out releasing the device.
    pub total: f64,
    /// The same time, from when the device was ready.
    pub working: f64,
    pub report: Report,
    tracks: Vec<Track>,
}

impl Trial {
    /// The time in a stage, added up over all threads and queues.
    pub fn seconds(&self, stage: Stage) -> f64 {
        self.tracks.iter().map(|track| track.totals[stage as usize].as_secs_f64()).sum()
    }
}

/// One figure of each of some runs.
pub(super) fn spread<T>(runs: &[T], figure: impl Fn(&T) -> f64) -> Spread {
    Spread::of(runs.iter().map(figure))
}

/// Adds to a row the time that the runs spent in each of these stages.
pub(super) fn with_stages(row: FigureRow, stages: &[Stage], runs: &[Trial]) -> FigureRow {
    stages
        .iter()
        .fold(row, |row, &stage| row.time(stage.into(), spread(runs, |trial| trial.seconds(stage))))
}

pub(super) fn wrong_result(case: &str) -> Failure {
    Failure::Device(message!("wrong result from {case}, so no timing is reported"))
}

pub(super) fn require_equal_bits(found: &[f64], expected: &[f64], case: &str) -> Result<()> {
    let same = |(a, b): (&f64, &f64)| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
    let equal = found.len() == expected.len() && found.iter().zip(expected).all(same);
    if equal { Ok(()) } else { Err(wrong_result(case)) }
}

impl Lab {
    pub fn new(options: BenchOptions) -> Result<Self> {
        let effort = if options.quick { &QUICK } else { &FULL };
        let device_index = match &options.device {
            Choice::All => {
                return Err(Failure::Usage("bench measures one device: drop --device all".into()));
            }
            Choice::Best => 0,
            choice => opencl::index_of(choice).map_err(Failure::Device)?,
        };
        let folder = tempfile::Builder::new().prefix("floatmill-bench-").tempdir();
        let folder =
            folder.map_err(|cause| Failure::io("cannot make a temporary folder", cause))?;
        let data = Data::new(&options, effort, folder.path())?;
        Ok(Self {
            effort,
            data,
            device: opencl::discover().get(device_index),
            device_index,
            options,
            folder,
        })
    }

    pub fn threads(&self) -> usize {
        self.options.threads
    }

    /// A folder that is removed with the lab.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The device, or why there is none.
    pub fn any_device(&self) -> Result<&'static DeviceInfo, &'static str> {
        self.device.ok_or("no OpenCL device was found")
    }

    pub fn f64_device(&self) -> Result<&'static DeviceInfo, &'static str> {
        Some(self.any_device()?)
            .filter(|info| info.has_f64)
            .ok_or("the device has no double precision")
    }

    /// The vector multiplication, and then `tanh` so many times.
    pub fn expression(&self, depth: usize) -> String {
        format!("{}{}{}", "tanh(".repeat(depth), self.data.product, ")".repeat(depth))
    }

    pub fn on_cpu(&self, depth: usize) -> Plan {
        let mut plan = Plan::default();
        plan.budget.threads = self.threads();
        plan.expressions.expressions = vec![self.expression(depth)];
        plan.engine.engine = Engine::Cpu;
        plan
    }

    /// The host parses, and begins only once the device is ready.
    pub fn on_device(&self, depth: usize) -> Plan {
        let mut plan = self.on_cpu(depth);
        let engine = &mut plan.engine;
        engine.engine = Engine::OpenCl;
        engine.parse = Parse::Host;
        engine.serial_start = true;
        engine.device.choice = Choice::Index(self.device_index);
        engine.device.cache = Some(self.folder().join("programs"));
        plan
    }

    /// How many files the CPU engine gets through in at most the effort's time for a job.
    pub fn files_for_a_job(&self, depth: usize) -> Result<usize> {
        let (plan, mut files) = (self.on_cpu(depth), FEWEST_FILES);
        loop {
            let portion = self.data.portion(files);
            let time = || self.statistics(&plan, &portion).map(|(trial, _)| trial.total);
            let share = time()?.min(time()?) / self.effort.job_seconds;
            if share > 0.1 || files >= MOST_FILES {
                let fitting = ((files as f64 / share) as usize).clamp(FEWEST_FILES, MOST_FILES);
                return Ok(1 << fitting.ilog2());
            }
            files *= 4;
        }
    }

    /// Runs `trial` once to warm up, and then repeats it.
    pub fn measure<T>(&self, mut trial: impl FnMut() -> Result<T>) -> Result<Vec<T>> {
        trial()?;
        self.repeat(trial)
    }

    pub fn repeat<T>(&self, mut trial: impl FnMut() -> Result<T>) -> Result<Vec<T>> {
        let (began, mut runs) = (Instant::now(), Vec::new());
        let has_time = || began.elapsed().as_secs_f64() < self.effort.case_seconds;
        while runs.len() < self.effort.least_runs || (runs.len() < MOST_RUNS && has_time()) {
            self.options.cancel.check()?;
            runs.push(trial()?);
        }
        Ok(runs)
    }

    /// Runs `floatmill stats`, and returns every file's statistics.
    pub fn statistics(&self, plan: &Plan, portion: &Portion) -> Result<(Trial, Vec<f64>)> {
        let request = StatsRequest::new(&StatsOptions::default(), &Default::default())?;
        self.job(plan, portion, |plan, run, keep| {
            let mut sink = |stats: &ColumnStats| keep(stats.values);
            let mut stats = Stats::new(&request, plan.budget, &run.cancel, &mut sink);
            plan.read(run, request.outputs(), &mut stats)?;
            stats.finish()
        })
    }

    /// Runs `floatmill map`, and returns every row's result.
    pub fn values(&self, plan: &Plan, portion: &Portion) -> Result<(Trial, Vec<f64>)> {
        self.job(plan, portion, |plan, run, keep| {
            let outputs = Outputs { rows: Some(RowForm::Values), ..Outputs::default() };
            plan.read(run, outputs, &mut |_: &mut FileResult, rows: &mut Rows| {
                rows.values.replay(&mut *keep)
            })
        })
    }

    /// Runs `floatmill stats`, which must give `expected` bit for bit.
    pub fn checked(
        &self,
        plan: &Plan,
        portion: &Portion,
        expected: &[f64],
        case: &str,
    ) -> Result<Trial> {
        let (trial, found) = self.statistics(plan, portion)?;
        require_equal_bits(&found, expected, case).map(|()| trial)
    }

    /// Runs `read`, which hands its results to its third argument.
    pub fn job(
        &self,
        plan: &Plan,
        portion: &Portion,
        read: impl FnOnce(&Plan, &mut Run, &mut dyn FnMut(&[f64]) -> Result<()>) -> Result<()>,
    ) -> Result<(Trial, Vec<f64>)> {
        let selection = Selection { paths: portion.paths.clone(), ..Selection::default() };
        let plan = Plan { selection, ..plan.clone() };
        let timeline = Timeline::new(Detail::Totals);
        let mut run = Run::new(timeline.clone(), self.options.cancel.clone(), as_flag);
        let (mut results, mut finished) = (Vec::new(), Duration::ZERO);
        read(&plan, &mut run, &mut |values| {
            results.extend_from_slice(values);
            finished = timeline.elapsed();
            Ok(())
        })?;
        let report = run.report;
        if let Some(problem) =
            report.problems.iter().find(|problem| problem.severity == Severity::Error)
        {
            return Err(Failure::Stopped(Box::new(problem.clone())));
        }
        if plan.engine.engine == Engine::OpenCl
            && plan.engine.parse == Parse::Host
            && report.rows_opencl == 0
        {
            return Err(Failure::Device(
                "the device took none of the rows, so there is nothing to time".into(),
            ));
        }
        let working = finished.saturating_sub(report.device_ready_at.unwrap_or_default());
        let trial = Trial {
            total: finished.as_secs_f64(),
            working: working.as_secs_f64(),
            report,
            tracks: timeline.tracks(),
        };
        Ok((trial, results))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_differing_bit_or_a_missing_value_is_a_wrong_result() {
        let expected = [0.0, f64::NAN, 1.0];
        assert!(require_equal_bits(&expected, &expected, "a case").is_ok());
        for found in [&[-0.0, f64::NAN, 1.0][..], &[0.0, f64::NAN, 1f64.next_up()], &expected[..2]]
        {
            let error = require_equal_bits(found, &expected, "a case").unwrap_err();
            assert!(error.to_string().starts_with("wrong result from a case"));
        }
    }
}
