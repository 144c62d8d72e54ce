//! Chooses the engine. Everything here is a pure function of facts that the pipeline gathers.
//!
//! Before a job starts, [`JobFacts`] says whether it may use a device at all. While it runs on the
//! CPU, [`repays_start`] says when to start one. Then [`Routing`] sends each unit to an engine.

use std::time::Duration;

use crate::spec::{Engine, Parse};

/// What starting a GPU takes, and what leaving it adds to a process, with a margin for error.
/// docs/performance.md has the measurements.
pub(crate) const START_TIME: Duration = Duration::from_millis(400);
const OVERHEAD_SECONDS: f64 = 0.35;
/// A job's pace is well known from this time on.
const FIRST_ESTIMATE: Duration = Duration::from_millis(60);
/// A worker's units that may be with a running device: one in work, and one waiting.
pub(crate) const IN_FLIGHT: usize = 2;

/// Rough nanoseconds that the host spends on a value. Reading it for a device is dearer than for the
/// CPU, since it does not stay in the cache.
const READ_COST: f64 = 6.0;
const PARSE_COST: f64 = 4.0;
const DELIVERY_COST: f64 = 20.0;

/// Settles `Auto` where it must be settled before the job starts. A job whose results depend on
/// the engine cannot be shared between two.
pub(crate) fn settle(
    engine: Engine,
    parse: Parse,
    is_inexact: bool,
    asks_for_device: bool,
) -> Engine {
    match engine {
        Engine::Auto if parse == Parse::Device => Engine::OpenCl,
        Engine::Auto if is_inexact && asks_for_device => Engine::OpenCl,
        Engine::Auto if is_inexact => Engine::Cpu,
        engine => engine,
    }
}

/// How much of a job's work a device could do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Workload {
    /// Each row can be computed by itself.
    RowWise,
    /// The host takes whole-file terms or measures, and a device can compute the rows.
    WholeFiles,
    /// A series or a closure, which only the CPU runs.
    CpuOnly,
    /// The user's kernel, which only a device runs.
    Kernel,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct JobFacts {
    /// The engine as `settle` left it.
    pub engine: Engine,
    pub workload: Workload,
    pub is_inexact: bool,
    /// False where it is certain that `Auto` would find no device to take.
    pub may_have_device: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DeviceUse {
    Never,
    /// A device was asked for, but has nothing to do.
    Pointless,
    /// One is started if the job turns out long enough, and the CPU covers for it.
    Optional,
    /// One is started at once, and its failure ends the job.
    Required,
}

impl JobFacts {
    pub fn device_use(self) -> DeviceUse {
        let device_can_help = match self.workload {
            Workload::RowWise | Workload::Kernel => true,
            // Less exact rows would not agree with the terms that the host took of them.
            Workload::WholeFiles => !self.is_inexact,
            Workload::CpuOnly => false,
        };
        match self.engine {
            Engine::OpenCl if device_can_help => DeviceUse::Required,
            Engine::OpenCl => DeviceUse::Pointless,
            Engine::Auto if device_can_help && self.may_have_device => DeviceUse::Optional,
            Engine::Auto | Engine::Cpu => DeviceUse::Never,
        }
    }
}

/// What a job does with each value.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Costs {
    /// Rough nanoseconds of the arithmetic that a device can take over, and of what it cannot.
    pub movable: f64,
    pub fixed: f64,
    pub host_parses: bool,
    pub delivers_rows: bool,
}

impl Costs {
    /// The part of the CPU's work that a device would take over.
    pub fn device_share(self) -> f64 {
        let delivery = if self.delivers_rows { DELIVERY_COST } else { 0.0 };
        let parsing = if self.host_parses { 0.0 } else { PARSE_COST };
        // Rows that come back have to be downloaded and copied.
        let saved = self.movable + parsing - delivery / 2.0;
        saved.max(0.0) / (self.movable + self.fixed + READ_COST + PARSE_COST + delivery)
    }
}

/// Whether a device that takes over `share` of the work saves more than it costs.
pub(crate) fn repays_start(elapsed: Duration, seconds_left: f64, share: f64) -> bool {
    let gain = (seconds_left - START_TIME.as_secs_f64()) * share;
    // An early estimate is rough, but may still leave no doubt.
    let doubt = (FIRST_ESTIMATE.as_secs_f64() / elapsed.as_secs_f64()).powi(2).max(1.0);
    gain > OVERHEAD_SECONDS * doubt
}

/// The seconds that a row of a batch of fits has lately taken a thread, on each engine. On the
/// device that includes the wait for it, so threads turn to the CPU once the device is full.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FitPace {
    cpu: Option<f64>,
    device: Option<f64>,
}

impl FitPace {
    /// An engine whose pace is not known yet gets a batch, the device first.
    pub fn favours_device(self) -> bool {
        self.device.is_none_or(|device| self.cpu.is_some_and(|cpu| device <= cpu))
    }

    /// The device's pace is forgotten little by little, so that it is tried again.
    pub fn note_cpu(&mut self, pace: f64) {
        self.cpu = Some(self.cpu.map_or(pace, |known| known.midpoint(pace)));
        self.device = self.device.map(|known| 0.95 * known);
    }

    /// It is believed at once if it is good, since the first batches also pay for allocations.
    pub fn note_device(&mut self, pace: f64) {
        self.device = Some(self.device.map_or(pace, |known| known.midpoint(pace).min(pace)));
    }
}

/// Where a worker sends its next blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    Cpu,
    /// The host parses them, and the device gets the values.
    Values,
    /// The device gets the text.
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Readiness {
    /// It has not been started, was not found, or has failed.
    Unavailable,
    Starting,
    Ready {
        /// A device that is the CPU parses more slowly than the host does.
        parses_faster: bool,
        /// It is so slow over a unit that a worker can do one meanwhile, and hold up no results.
        is_slow: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Routing {
    pub is_required: bool,
    pub parse: Parse,
}

impl Routing {
    /// `in_flight` is how many of the worker's units the device has.
    pub fn route(self, device: Readiness, in_flight: usize) -> Route {
        match device {
            Readiness::Unavailable => Route::Cpu,
            Readiness::Starting if !self.is_required => Route::Cpu,
            _ if self.parse == Parse::Device => Route::Text,
            Readiness::Starting => Route::Values,
            // Beside a fast device, a unit kept on the CPU would hold up all the later results.
            _ if in_flight >= IN_FLIGHT && self.cpu_helps(device) => Route::Cpu,
            Readiness::Ready { parses_faster: true, .. } if self.parse == Parse::Auto => {
                Route::Text
            }
            Readiness::Ready { .. } => Route::Values,
        }
    }

    /// Whether a worker does better to compute than to wait for the device.
    pub fn cpu_helps(self, device: Readiness) -> bool {
        !self.is_required && matches!(device, Readiness::Ready { is_slow: true, .. })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inexact_job_gets_one_engine_before_it_starts() {
        assert_eq!(settle(Engine::Auto, Parse::Auto, false, true), Engine::Auto);
        assert_eq!(settle(Engine::Auto, Parse::Auto, true, false), Engine::Cpu);
        assert_eq!(settle(Engine::Auto, Parse::Auto, true, true), Engine::OpenCl);
        assert_eq!(settle(Engine::Auto, Parse::Device, false, false), Engine::OpenCl);
        assert_eq!(settle(Engine::Cpu, Parse::Auto, true, true), Engine::Cpu);
    }

    #[test]
    fn a_device_is_used_where_it_has_work() {
        use {DeviceUse::*, Workload::*};
        for (engine, workload, is_inexact, may_have_device, expected) in [
            (Engine::Cpu, RowWise, false, true, Never),
            (Engine::Auto, RowWise, false, true, Optional),
            (Engine::Auto, RowWise, false, false, Never),
            (Engine::Auto, WholeFiles, false, true, Optional),
            (Engine::Auto, CpuOnly, false, true, Never),
            (Engine::OpenCl, RowWise, true, false, Required),
            (Engine::OpenCl, Kernel, true, true, Required),
            (Engine::OpenCl, WholeFiles, false, true, Required),
            (Engine::OpenCl, WholeFiles, true, true, Pointless),
            (Engine::OpenCl, CpuOnly, false, true, Pointless),
        ] {
            let facts = JobFacts { engine, workload, is_inexact, may_have_device };
            assert_eq!(facts.device_use(), expected, "{facts:?}");
        }
    }

    #[test]
    fn only_a_long_job_with_work_to_move_starts_a_device() {
        let light = Costs { movable: 0.2, ..Costs::default() };
        let heavy = Costs { movable: 180.0, ..light };
        let starts = |costs: Costs, milliseconds, seconds_left| {
            repays_start(Duration::from_millis(milliseconds), seconds_left, costs.device_share())
        };
        assert!(!starts(light, 100, 1.0) && starts(light, 100, 2.0));
        assert!(!starts(heavy, 100, 0.5) && starts(heavy, 100, 1.0));
        assert!(!starts(heavy, 10, 5.0) && starts(heavy, 10, 50.0) && !starts(heavy, 0, 1e9));
        assert!(!starts(Costs { delivers_rows: true, ..light }, 100, 1e9));
        assert!(!starts(Costs { fixed: 500.0, ..heavy }, 100, 1.0));
    }

    #[test]
    fn fits_go_to_the_faster_engine_and_a_slow_device_is_tried_now_and_then() {
        let batches_on_device = |device: f64| {
            let mut pace = FitPace::default();
            let mut run_batch = || {
                let on_device = pace.favours_device();
                if on_device {
                    pace.note_device(device)
                } else {
                    pace.note_cpu(1.0)
                }
                on_device
            };
            (0..1000).filter(|_| run_batch()).count()
        };
        assert_eq!(batches_on_device(0.5), 999);
        assert!((2..40).contains(&batches_on_device(10.0)));
    }

    #[test]
    fn units_go_to_a_ready_device_unless_it_is_behind() {
        let ready = |parses_faster, is_slow| Readiness::Ready { parses_faster, is_slow };
        for (is_required, parse, device, in_flight, expected) in [
            (false, Parse::Auto, Readiness::Unavailable, 0, Route::Cpu),
            (false, Parse::Auto, Readiness::Starting, 0, Route::Cpu),
            (true, Parse::Auto, Readiness::Starting, 0, Route::Values),
            (true, Parse::Device, Readiness::Starting, 0, Route::Text),
            (true, Parse::Device, ready(false, true), IN_FLIGHT, Route::Text),
            (false, Parse::Auto, ready(true, false), IN_FLIGHT, Route::Text),
            (false, Parse::Auto, ready(true, true), IN_FLIGHT - 1, Route::Text),
            (false, Parse::Auto, ready(true, true), IN_FLIGHT, Route::Cpu),
            (true, Parse::Auto, ready(false, true), IN_FLIGHT, Route::Values),
            (false, Parse::Host, ready(true, false), 0, Route::Values),
        ] {
            let route = Routing { is_required, parse }.route(device, in_flight);
            assert_eq!(route, expected, "{is_required} {parse:?} {device:?} {in_flight}");
        }
    }
}
