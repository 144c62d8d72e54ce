//! A job's use of a device. It gathers the facts for `engine::policy`, and acts on the answers.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::pass::{ASSIGNMENTS_AHEAD, TICK};
use super::{Plan, Progress, Run};
use crate::engine::opencl::{
    self, Choice, DeviceExecutor, DevicePool, KernelExecutor, KernelSignature, Kernels, PoolStatus,
    Recipe, SpectrumExecutor, SpectrumRecipe,
};
use crate::engine::policy::{
    self, Costs, DeviceUse, IN_FLIGHT, JobFacts, Readiness, Route, Routing, START_TIME, Workload,
};
use crate::engine::{Computation, Executor, Segments, Transform};
use crate::math::Arithmetic;
use crate::problem::{Failure, Message, OptionName, Problem, ProblemKind, Result, message};
use crate::reduce::Needs;
use crate::source::SPAN;
use crate::spec::{Engine, Parse};

/// Larger assignments leave workers idle at the end. A device wants them, to spread its launches.
pub(super) const MOST_CPU_BYTES: usize = 4 << 20;
const MOST_RUN_AHEAD_BYTES: usize = 128 << 20;
/// With this share of the work, a device is so much faster that the CPU's help hardly counts.
const HEAVY_SHARE: f64 = 0.75;
/// Rough nanoseconds a value of taking a file's quantiles or its spectrum.
const MEASURE_COST: f64 = 20.0;
/// Rough nanoseconds that one halving of a transform takes for each value.
const HALVING_COST: f64 = 0.25;

enum DeviceWork {
    Rows(Recipe),
    Spectra(Arc<SpectrumRecipe>),
    UserKernel,
}

/// Dropping it stops the device's threads and joins them.
pub(super) struct Offload {
    pool: Arc<DevicePool>,
    work: DeviceWork,
    routing: Routing,
    /// Whether any device counts as a GPU.
    is_eager: bool,
    /// The part of the CPU's work that the device takes over, for files that fit a batch and for others.
    shares: [f64; 2],
    /// How many of a worker's units may wait for a device that is still starting.
    run_ahead: usize,
    batch_bytes: usize,
    threads: usize,
    /// When the policy started the device, and how long a worker took over a batch until then.
    started: OnceLock<(Instant, Duration)>,
}

impl Offload {
    /// `None` if the job runs on the CPU alone.
    pub fn new(plan: &Plan, computation: &Computation, run: &mut Run) -> Result<Option<Self>> {
        let is_required = match device_use(plan, computation, run)? {
            DeviceUse::Never | DeviceUse::Pointless => return Ok(None),
            device_use => device_use == DeviceUse::Required,
        };
        let (settings, threads, batch_bytes) =
            (&plan.engine, plan.budget.threads, plan.batch_bytes);
        let (kernels, work) = kernels(plan, computation);
        let run_ahead_bytes = MOST_RUN_AHEAD_BYTES.min(plan.budget.total / 4);
        let run_ahead = (run_ahead_bytes / batch_bytes / threads).clamp(1, 64);
        let starts_now = is_required || settings.eager;
        let slot_bytes = (batch_bytes + 2 * SPAN).next_multiple_of(4096);
        let backlog = threads * (run_ahead + IN_FLIGHT);
        let (device, timeline) = (settings.device.clone(), run.timeline.clone());
        // Where `Auto` parses depends on timing, and a declined block is computed on the CPU.
        let is_fixed = plan.is_inexact() && settings.parse == Parse::Auto;
        let offload = Self {
            pool: DevicePool::new(device, kernels, starts_now, slot_bytes, backlog, timeline),
            work,
            routing: Routing {
                is_required,
                parse: if is_fixed { Parse::Host } else { settings.parse },
            },
            is_eager: settings.eager,
            shares: [true, false].map(|fits| costs(plan, computation, fits).device_share()),
            run_ahead,
            batch_bytes,
            threads,
            started: OnceLock::new(),
        };
        if starts_now {
            offload.pool.start();
        }
        // A kernel's signature decides the columns, so nothing can be done without it.
        if plan.has_kernel() || settings.serial_start {
            offload.await_start(run)?;
        }
        Ok(Some(offload))
    }

    pub fn kernel(&self) -> Option<Arc<KernelSignature>> {
        self.pool.signature().cloned()
    }

    pub fn executor<'a>(&'a self, computation: &'a Computation) -> Box<dyn Executor<'a> + 'a> {
        match &self.work {
            DeviceWork::Rows(recipe) => {
                Box::new(DeviceExecutor::new(computation, &self.pool, *recipe))
            }
            DeviceWork::Spectra(recipe) => {
                Box::new(SpectrumExecutor::new(computation, &self.pool, recipe))
            }
            DeviceWork::UserKernel => {
                Box::new(KernelExecutor::new(computation, &self.pool, self.batch_bytes))
            }
        }
    }

    /// If the job requires the device, waits until it has started.
    pub fn await_required(&self, run: &Run) -> Result<()> {
        if self.routing.is_required { self.await_start(run) } else { Ok(()) }
    }

    fn await_start(&self, run: &Run) -> Result<()> {
        while self.pool.await_start(TICK) == PoolStatus::Starting {
            run.cancel.check()?;
        }
        self.check()
    }

    /// Fails if the job requires the device and that has failed.
    pub fn check(&self) -> Result<()> {
        match self.pool.status() {
            PoolStatus::Failed(cause) if self.routing.is_required => Err(Failure::Device(cause)),
            _ => Ok(()),
        }
    }

    /// Starts the device once the rest of the job is likely to repay that.
    pub fn review(&self, progress: &Progress) -> Result<()> {
        let are_large = progress.bytes_expected > progress.files_found * self.batch_bytes as u64;
        let share = self.shares[usize::from(are_large)];
        if policy::repays_start(progress.elapsed, progress.seconds_left(), share)
            && self.pool.status() == PoolStatus::Idle
        {
            let rounds = progress.bytes_done as f64 / (self.batch_bytes * self.threads) as f64;
            let _ = self.started.set((Instant::now(), progress.elapsed.div_f64(rounds)));
            // Under heavy work the CPU's help is not worth waiting for.
            self.pool.start_with_slots(if self.is_heavy() { 0 } else { self.threads * 5 / 4 });
        }
        self.check()
    }

    fn readiness(&self) -> Readiness {
        match self.pool.status() {
            PoolStatus::Idle | PoolStatus::Absent | PoolStatus::Failed(_) => Readiness::Unavailable,
            PoolStatus::Starting => Readiness::Starting,
            PoolStatus::Ready => Readiness::Ready {
                parses_faster: self.is_eager || self.pool.devices().any(|info| !info.is_cpu),
                is_slow: self.pool.latency() * (ASSIGNMENTS_AHEAD as u32 - 1)
                    > self.started.get().map_or(Duration::ZERO, |it| it.1),
            },
        }
    }

    /// `in_flight` is how many of the worker's units the device has.
    pub fn route(&self, in_flight: usize) -> Route {
        match self.work {
            // The CPU cannot run a user's kernel, whatever becomes of the device.
            DeviceWork::UserKernel => Route::Values,
            _ => self.routing.route(self.readiness(), in_flight),
        }
    }

    /// A worker with this many units out must wait for the oldest.
    pub fn most_in_flight(&self) -> usize {
        match self.readiness() {
            Readiness::Starting => self.run_ahead,
            device => IN_FLIGHT + usize::from(self.routing.cpu_helps(device)),
        }
    }

    fn is_heavy(&self) -> bool {
        !self.routing.is_required && self.shares[0] > HEAVY_SHARE
    }

    /// Pauses a worker, since a driver starts sooner with some cores free. If the start is slow,
    /// work goes on.
    pub fn yield_to_start_up(&self) {
        if let Some((started, _)) = self.started.get().filter(|_| self.is_heavy()) {
            self.pool.await_start(START_TIME.saturating_sub(started.elapsed()));
        }
    }

    pub fn most_assignment_bytes(&self) -> usize {
        match self.pool.status() {
            // Whatever the CPU is still working on when the device is ready will hold it up.
            PoolStatus::Starting if self.is_heavy() => 2 * SPAN,
            _ if self.is_in_use() => usize::MAX,
            _ => MOST_CPU_BYTES,
        }
    }

    pub fn is_in_use(&self) -> bool {
        self.routing.is_required || self.pool.status() == PoolStatus::Ready
    }

    /// Wakes every worker that waits for the device.
    pub fn stop(&self) {
        self.pool.close();
    }

    /// Tells the report of the device, after a pass that ended with `outcome`.
    pub fn finish(self, outcome: Result<()>, run: &mut Run) -> Result<()> {
        run.report.devices = self.pool.devices().map(|info| info.name.clone()).collect();
        run.report.device_ready_at = self.pool.ready_at();
        if let (false, PoolStatus::Failed(cause)) = (self.routing.is_required, self.pool.status()) {
            warn_of_device(cause, run);
        }
        self.pool.join(outcome.is_ok());
        outcome
    }
}

impl Drop for Offload {
    fn drop(&mut self) {
        self.pool.close();
        self.pool.join(false);
    }
}

fn device_use(plan: &Plan, computation: &Computation, run: &mut Run) -> Result<DeviceUse> {
    let (program, outputs) = (computation.program(), &computation.outputs);
    let workload = match &plan.transform {
        Some(Transform::Kernel(_)) => Workload::Kernel,
        Some(Transform::Closure { .. }) => Workload::CpuOnly,
        None if outputs.spectra && plan.segments.is_some_and(SpectrumRecipe::suits_device) => {
            Workload::RowWise
        }
        None if !program.suits_device() || plan.segments.is_some() => Workload::CpuOnly,
        None if program.needs_whole_file() || !outputs.measures.is_empty() => Workload::WholeFiles,
        None => Workload::RowWise,
    };
    device_use_for(workload, plan, run)
}

/// Asks the policy, and then looks for a device where that is cheap and tells the user something.
pub(super) fn device_use_for(workload: Workload, plan: &Plan, run: &mut Run) -> Result<DeviceUse> {
    let (engine, choice) = (plan.settled_engine(), &plan.engine.device.choice);
    let is_named = !matches!(choice, Choice::Best | Choice::All);
    let may_have_device =
        engine == Engine::Auto && (is_named || plan.engine.eager || opencl::may_have_gpu());
    let facts = JobFacts { engine, workload, is_inexact: plan.is_inexact(), may_have_device };
    match facts.device_use() {
        DeviceUse::Pointless => {
            opencl::check(choice).map_err(Failure::Device)?;
            let note = "this job's work runs on the CPU under any engine, so no device was used";
            run.add_problem(Problem::note(ProblemKind::Engine, note));
        }
        // A mistyped name should show on a short trial, and not first on the long job.
        DeviceUse::Optional if is_named => {
            if let Err(cause) = opencl::check(choice) {
                warn_of_device(cause, run);
                return Ok(DeviceUse::Never);
            }
        }
        _ => {}
    }
    Ok(facts.device_use())
}

fn kernels(plan: &Plan, computation: &Computation) -> (Kernels, DeviceWork) {
    let fast_math = plan.engine.fast_math;
    if let Some(Transform::Kernel(source)) = &plan.transform {
        let params = plan.expressions.params.clone();
        return (
            Kernels::User { source: source.clone(), params, fast_math },
            DeviceWork::UserKernel,
        );
    }
    if let Some(segments) = plan.segments {
        let recipe = Arc::new(SpectrumRecipe::new(plan.expressions.sampling.window, segments));
        return (Kernels::Spectrum(recipe.clone()), DeviceWork::Spectra(recipe));
    }
    let (outputs, reduces) = (&computation.outputs, !computation.groups_rows());
    let returns_rows = outputs.row_form().is_some() || !reduces;
    // Without the rows, only a count shows that an expression has no value.
    let counts = (!returns_rows && !plan.expressions.expressions.is_empty()).then(Needs::default);
    let recipe = Recipe {
        arithmetic: Arithmetic { precision: plan.read.precision, fast_math },
        needs: outputs.needs.or(counts).filter(|_| reduces),
        histogram: outputs.bins.is_some() && reduces,
        outputs: returns_rows,
        terms: computation.program().terms_suit_device(),
    };
    let evaluate = computation.program().opencl_source(recipe.arithmetic);
    (Kernels::Builtin { recipe, evaluate }, DeviceWork::Rows(recipe))
}

fn costs(plan: &Plan, computation: &Computation, files_fit_batch: bool) -> Costs {
    let (program, outputs) = (computation.program(), &computation.outputs);
    if let Some(Segments { length, step }) = plan.segments {
        let movable = HALVING_COST * f64::from(length.ilog2()) * length as f64 / step as f64;
        // Each segment of a spectrogram comes back, and is written.
        let delivered = if computation.segment_key().is_some() { movable * 8.0 } else { 0.0 };
        return Costs {
            movable,
            fixed: program.cost() + delivered,
            host_parses: true,
            delivers_rows: false,
        };
    }
    let measuring = if outputs.measures.is_empty() { 0.0 } else { MEASURE_COST };
    // The rows of a large file are numbered on the host, and its terms are taken there.
    let moves_terms = files_fit_batch && program.terms_suit_device();
    let movable = if moves_terms { program.cost() } else { program.last_pass_cost() };
    Costs {
        movable,
        fixed: program.cost() - movable + measuring,
        host_parses: program.uses_row() && !files_fit_batch
            || program.needs_whole_file() && !moves_terms
            || plan.engine.parse == Parse::Host,
        delivers_rows: outputs.delivers_rows() || computation.groups_rows(),
    }
}

pub(super) fn warn_of_device(cause: Message, run: &mut Run) {
    let skip = OptionName::Engine.with("cpu");
    let cause = message!("{}. The CPU did the work instead; {} skips the attempt", cause, skip);
    run.add_problem(Problem::warning(ProblemKind::Device, cause));
}
