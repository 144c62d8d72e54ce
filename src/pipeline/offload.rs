//! Decides whether a device is started, and which batches go to it.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::report::Progress;
use super::work::{Goal, RowForm, Settings, Transform};
use super::{Run, TICK};
use crate::data::Precision;
use crate::engine::opencl::{self, Choice, DeviceSettings, Kernels, Recipe, Stage, Status};
use crate::expr::Program;
use crate::math::Arithmetic;
use crate::problem::{Failure, Message, Problem, ProblemKind, Result, message};
use crate::source::SPAN;

/// What starting a GPU takes, and what leaving it adds to a process, with a margin for error.
/// docs/performance.md has the measurements.
const START_SECONDS: f64 = 0.4;
const OVERHEAD_SECONDS: f64 = 0.35;
/// A job's pace is well known from this time on.
const FIRST_ESTIMATE: Duration = Duration::from_millis(60);
/// Rough nanoseconds that the host spends on a value.
const READ_COST: f64 = 4.0;
const PARSE_COST: f64 = 4.0;
const DELIVERY_COST: f64 = 20.0;
/// A worker's batches that may be with a running device: one in work, and one waiting.
const IN_FLIGHT: usize = 2;
/// Larger tasks leave workers idle at the end. A device wants them, to spread its cost a launch.
pub(super) const MOST_CPU_BYTES: usize = 4 << 20;
const MOST_RUN_AHEAD_BYTES: usize = 128 << 20;

/// Where a job computes. The results are the same bits either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// The CPU, joined by a GPU when the job is long enough to repay starting it.
    #[default]
    Auto,
    /// The CPU alone. OpenCL is never loaded.
    Cpu,
    /// The best OpenCL device. The job fails if there is none.
    OpenCl,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Parse {
    #[default]
    Auto,
    Host,
    Device,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct EngineSettings {
    pub engine: Engine,
    pub parse: Parse,
    pub fast_math: bool,
    pub device: DeviceSettings,
    /// Start the device before any file is read, as a measure of what overlapping gains.
    pub serial_start: bool,
    /// Makes `auto` start a device at once and treat it as a GPU, so that any device can test it.
    pub eager: bool,
}

impl Settings {
    /// Whether results may depend on where they are computed.
    pub fn is_inexact(&self) -> bool {
        self.read.precision == Precision::F32
            || self.engine.fast_math
            || matches!(self.transform, Some(Transform::Kernel(_)))
    }

    /// An inexact job cannot be shared, so `auto` is settled before it starts.
    pub fn chosen_engine(&self) -> Engine {
        let asks_for_device = matches!(self.transform, Some(Transform::Kernel(_)))
            || self.engine.device.choice != Choice::Best;
        match self.engine.engine {
            Engine::Auto if self.engine.parse == Parse::Device => Engine::OpenCl,
            Engine::Auto if self.is_inexact() && asks_for_device => Engine::OpenCl,
            Engine::Auto if self.is_inexact() => Engine::Cpu,
            engine => engine,
        }
    }
}

/// What a worker does with its next blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    Cpu,
    /// Parse them, and send the values to the device.
    Values,
    /// Send the text.
    Text,
}

pub(super) struct Offload {
    pub stage: Arc<Stage>,
    pub recipe: Recipe,
    /// Its failure ends the job.
    pub required: bool,
    runs_user_kernel: bool,
    is_eager: bool,
    parse: Parse,
    share: f64,
    /// A worker's batches that may wait for a device that is still starting.
    run_ahead: usize,
    /// The text that all workers hold when each has a batch.
    round_bytes: usize,
    /// How long a worker took over a batch before the device was started.
    cpu_batch_time: OnceLock<Duration>,
    started_at: OnceLock<Instant>,
}

/// What a device would run, or `None` if the job has no use for one.
fn kernels(
    settings: &Settings,
    program: &Program,
    recipe: Recipe,
    whole_files: bool,
    run: &mut Run,
) -> Result<Option<Kernels>> {
    let (options, engine) = (&settings.engine, settings.chosen_engine());
    let choice = &options.device.choice;
    if settings.is_inexact() && *choice == Choice::All {
        let modes = "--precision f32, --fast-math and --kernel";
        return Err(Failure::Usage(message!("{modes} run on one device: drop --device all")));
    }
    let builtin = || Some(Kernels::Builtin(recipe, program.opencl_source(recipe.arithmetic)));
    Ok(match (&settings.transform, engine) {
        (Some(Transform::Kernel(source)), Engine::OpenCl) => {
            Some(Kernels::User(source.clone(), settings.spec.params.clone(), options.fast_math))
        }
        (Some(Transform::Kernel(_)), _) => {
            return Err(Failure::Usage("--kernel needs OpenCL: drop --engine cpu".into()));
        }
        (None, Engine::OpenCl) if !whole_files => builtin(),
        (_, Engine::OpenCl) => {
            opencl::check(choice).map_err(Failure::Device)?;
            let note = "this job's work runs on the CPU under any engine, so no device was used";
            run.problem(Problem::note(ProblemKind::Engine, note));
            None
        }
        (None, Engine::Auto) if !whole_files => match choice {
            Choice::Best | Choice::All if options.eager || opencl::may_have_gpu() => builtin(),
            Choice::Best | Choice::All => None,
            // A mistyped name should show on a short trial, not first on the long job.
            _ => opencl::check(choice)
                .map_err(|fault| warn_of_device(&fault, run))
                .ok()
                .and_then(|()| builtin()),
        },
        _ => None,
    })
}

fn warn_of_device(fault: &Message, run: &mut Run) {
    let message = crate::problem::message!(
        "{}. The CPU did the work instead; --engine cpu skips the attempt",
        *fault
    );
    run.problem(Problem::warning(ProblemKind::Device, message));
}

/// The part of the CPU's work that a device would take over.
fn device_share(program: &Program, goal: &Goal, parse: Parse) -> f64 {
    let delivery =
        if matches!(goal.rows, None | Some(RowForm::Sample)) { 0.0 } else { DELIVERY_COST };
    let host_parses = program.uses_row() || parse == Parse::Host;
    // Rows that come back have to be downloaded and copied.
    let saved = program.cost() + if host_parses { 0.0 } else { PARSE_COST } - delivery / 2.0;
    saved.max(0.0) / (program.cost() + READ_COST + PARSE_COST + delivery)
}

impl Offload {
    pub fn new(
        settings: &Settings,
        goal: &Goal,
        program: &Program,
        whole_files: bool,
        run: &mut Run,
    ) -> Result<Option<Self>> {
        let (options, required) = (&settings.engine, settings.chosen_engine() == Engine::OpenCl);
        let arithmetic =
            Arithmetic { precision: settings.read.precision, fast_math: options.fast_math };
        let recipe = Recipe {
            arithmetic,
            needs: goal.needs,
            histogram: goal.bins.is_some(),
            outputs: goal.rows.is_some(),
        };
        let Some(kernels) = kernels(settings, program, recipe, whole_files, run)? else {
            return Ok(None);
        };
        let runs_user_kernel = matches!(kernels, Kernels::User(..));
        let run_ahead = (MOST_RUN_AHEAD_BYTES.min(settings.memory / 4)
            / settings.batch_bytes
            / settings.threads)
            .clamp(1, 64);
        let slot_bytes = (settings.batch_bytes + 2 * SPAN).next_multiple_of(4096);
        let backlog = settings.threads * (run_ahead + IN_FLIGHT);
        let offload = Self {
            stage: Stage::new(
                options.device.clone(),
                kernels,
                required || options.eager,
                slot_bytes,
                backlog,
                run.timeline.clone(),
            ),
            recipe,
            required,
            runs_user_kernel,
            is_eager: options.eager,
            // Under `auto` the parser depends on timing, and a declined block is computed on the CPU.
            parse: if settings.is_inexact() && options.parse == Parse::Auto {
                Parse::Host
            } else {
                options.parse
            },
            share: device_share(program, goal, options.parse),
            run_ahead,
            round_bytes: settings.batch_bytes * settings.threads,
            cpu_batch_time: OnceLock::new(),
            started_at: OnceLock::new(),
        };
        if required || options.eager {
            offload.stage.start();
        }
        // A kernel's signature decides the columns, so nothing can be done without it.
        if (runs_user_kernel || options.serial_start)
            && let Err(error) = offload.await_start(run)
        {
            return offload.close(Err(error), run).map(|()| None);
        }
        Ok(Some(offload))
    }

    fn await_start(&self, run: &Run) -> Result<()> {
        while self.stage.await_start(TICK) == Status::Starting {
            run.check_cancelled()?;
        }
        self.check()
    }

    fn check(&self) -> Result<()> {
        match self.stage.status() {
            Status::Failed(fault) if self.required => Err(Failure::Device(fault)),
            _ => Ok(()),
        }
    }

    /// Starts the device once the rest of the job is likely to repay that.
    pub fn review(&self, progress: &Progress) -> Result<()> {
        let gain = (progress.seconds_left() - START_SECONDS) * self.share;
        // An early estimate is rough, but may still leave no doubt.
        let needed = OVERHEAD_SECONDS
            * (FIRST_ESTIMATE.as_secs_f64() / progress.elapsed.as_secs_f64()).powi(2).max(1.0);
        if gain > needed && self.stage.status() == Status::Idle {
            let _ = self.started_at.set(Instant::now());
            let rounds = progress.bytes_done as f64 / self.round_bytes as f64;
            let _ = self.cpu_batch_time.set(progress.elapsed.div_f64(rounds));
            self.stage.start();
        }
        self.check()
    }

    /// `in_flight` is how many of the worker's batches the device has.
    pub fn route(&self, in_flight: usize) -> Route {
        match self.stage.status() {
            _ if self.runs_user_kernel => Route::Cpu,
            Status::Ready if in_flight >= IN_FLIGHT && self.is_behind() => Route::Cpu,
            Status::Ready | Status::Starting if self.required && self.parse == Parse::Device => {
                Route::Text
            }
            Status::Ready if self.parse != Parse::Host && self.parsing_pays() => Route::Text,
            Status::Ready => Route::Values,
            Status::Starting if self.required => Route::Values,
            _ => Route::Cpu,
        }
    }

    /// Whether a worker does better to compute than to wait for the device. If not, a batch that
    /// it kept would hold up the results of all the later ones.
    fn is_behind(&self) -> bool {
        !self.required
            && self.stage.latency() > self.cpu_batch_time.get().copied().unwrap_or_default()
    }

    /// Under `auto`: the device will be so much faster that the CPU's help hardly counts.
    fn is_heavy(&self) -> bool {
        !self.required && self.share > 0.75
    }

    /// A driver starts sooner with some cores free. If it is slow, work goes on.
    pub fn make_way(&self) {
        if let Some(started) = self.started_at.get().filter(|_| self.is_heavy()) {
            self.stage.await_start(
                Duration::from_secs_f64(START_SECONDS).saturating_sub(started.elapsed()),
            );
        }
    }

    pub fn most_task_bytes(&self) -> usize {
        match self.stage.status() {
            // Whatever the CPU is still working on when the device is ready will hold it up.
            Status::Starting if self.is_heavy() => 2 * SPAN,
            _ if self.is_in_use() => usize::MAX,
            _ => MOST_CPU_BYTES,
        }
    }

    pub fn is_in_use(&self) -> bool {
        self.required || self.stage.status() == Status::Ready
    }

    /// A device that is the CPU parses more slowly than the host does.
    fn parsing_pays(&self) -> bool {
        self.is_eager || self.stage.devices().any(|info| !info.is_cpu)
    }

    /// A worker with this many batches out must wait for the oldest.
    pub fn most_in_flight(&self) -> usize {
        match self.stage.status() {
            Status::Starting => self.run_ahead,
            _ => IN_FLIGHT + usize::from(self.is_behind()),
        }
    }

    pub fn close(&self, outcome: Result<()>, run: &mut Run) -> Result<()> {
        let outcome =
            outcome.and_then(|()| if self.required { self.await_start(run) } else { Ok(()) });
        self.stage.close();
        if outcome.is_ok() {
            self.stage.join();
        }
        run.report.devices = self.stage.devices().map(|info| info.name.clone()).collect();
        run.report.device_ready_at = self.stage.ready_at();
        if let (false, Status::Failed(fault)) = (self.required, self.stage.status()) {
            warn_of_device(&fault, run);
        }
        outcome
    }
}
