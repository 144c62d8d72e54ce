//! Which files a job reads and how, once its options have been checked and its defaults filled in.

use std::sync::Arc;

use super::{Consumer, Fitter, Inputs, Run, pass};
use crate::budget::Budget;
use crate::data::{Decimal, Precision};
use crate::engine::opencl::{Choice, DeviceSettings};
use crate::engine::{Outputs, Segments, Transform, policy};
use crate::expr::{Compiler, Expressions};
use crate::isa::Isa;
use crate::problem::{Failure, OptionName, Result, message};
use crate::source::{Decoding, PathPattern, ReadMethod, Selection, Selector};
use crate::spec::{Engine, Io, OnError, Parse, TableChoice};
use crate::text::ReadOptions;
use crate::text::time::TimeOptions;

/// Under `Io::Auto`, files from this size on are mapped. docs/performance.md has the measurement.
const MAP_FROM: u64 = 4 << 20;

#[derive(Clone)]
pub(crate) struct Plan {
    pub selection: Selection,
    pub decoding: Decoding,
    pub read: ReadOptions,
    /// Which of a file's tables are read, if the job chooses.
    pub table: Option<TableChoice>,
    pub times: TimeOptions,
    pub path_pattern: Option<PathPattern>,
    /// Their precision is taken from `read`, and whether they resample from `grid`.
    pub expressions: Expressions,
    /// The step that files are resampled to.
    pub grid: Option<Decimal>,
    pub segments: Option<Segments>,
    pub transform: Option<Transform>,
    /// It fits each file's groups, for outputs that ask for that.
    pub fitter: Option<Arc<Fitter>>,
    /// Whether streams are kept, so that a later pass can read them again.
    pub keeps_streams: bool,
    /// Whether one small file may be read on the caller's thread, for a task that only takes rows.
    pub may_skip_threads: bool,
    pub on_error: OnError,
    pub engine: EngineSettings,
    pub budget: Budget,
    pub batch_bytes: usize,
    pub io: Io,
    pub isa: Isa,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct EngineSettings {
    pub engine: Engine,
    pub parse: Parse,
    pub fast_math: bool,
    pub device: DeviceSettings,
    /// Starts the device before any file is read, to measure what overlapping the two gains.
    pub serial_start: bool,
    /// Makes `Auto` start a device at once and treat it as a GPU, so that any device can test it.
    pub eager: bool,
}

impl Default for Plan {
    fn default() -> Self {
        Self::with_threads(std::thread::available_parallelism().map_or(1, usize::from))
    }
}

impl Plan {
    /// The default plan, without counting the cores. That takes as long as reading a small file.
    pub fn with_threads(threads: usize) -> Self {
        Self {
            selection: Selection::default(),
            decoding: Decoding::default(),
            read: ReadOptions::default(),
            table: None,
            times: TimeOptions::default(),
            path_pattern: None,
            expressions: Expressions::default(),
            grid: None,
            segments: None,
            transform: None,
            fitter: None,
            keeps_streams: false,
            may_skip_threads: false,
            on_error: OnError::default(),
            engine: EngineSettings::default(),
            budget: Budget { total: Budget::DEFAULT_TOTAL, threads },
            batch_bytes: 8 << 20,
            io: Io::default(),
            isa: Isa::best(),
        }
    }

    /// Gives every selected file's result to `consumer`.
    pub fn read(&self, run: &mut Run, outputs: Outputs, consumer: &mut dyn Consumer) -> Result<()> {
        let selector = Selector::new(self.selection.clone())?;
        let inputs = Inputs::Walk { selector, recall: None, keep_streams: self.keeps_streams };
        self.pass(run, outputs, inputs, consumer)?;
        self.require_match(run)
    }

    /// Reads these inputs once, and gives each one's result to `consumer`.
    pub fn pass(
        &self,
        run: &mut Run,
        outputs: Outputs,
        inputs: Inputs,
        consumer: &mut dyn Consumer,
    ) -> Result<()> {
        let passed = pass::run(self, run, outputs, inputs, consumer);
        passed.and(consumer.end_of_files())
    }

    /// Fails if the pass just made met no file that could be data.
    pub fn require_match(&self, run: &Run) -> Result<()> {
        if run.report.files_matched > 0 {
            return Ok(());
        }
        let mut cause = message!("no file of numbers matches the paths given");
        if self.selection.own.iter().any(|own| own.is_file() || own.is_dir()) {
            cause.push(message!(", leaving aside what the job itself writes"));
        }
        let is_narrowed = !(self.selection.include.is_empty() && self.selection.exclude.is_empty());
        // A path that could not be listed has been reported, and is the likelier cause.
        if is_narrowed && run.report.files_failed == 0 {
            cause.push(message!("; check {} and {}", OptionName::Include, OptionName::Exclude));
        }
        Err(Failure::Usage(cause))
    }

    pub fn compiler(&self, carries_axis: bool) -> Result<Compiler> {
        let (precision, resamples) = (self.read.precision, self.grid.is_some());
        Compiler::new(Expressions {
            precision,
            resamples,
            carries_axis,
            ..self.expressions.clone()
        })
    }

    pub fn has_kernel(&self) -> bool {
        matches!(self.transform, Some(Transform::Kernel(_)))
    }

    /// Whether results may depend on where they are computed.
    pub fn is_inexact(&self) -> bool {
        self.read.precision == Precision::F32 || self.engine.fast_math || self.has_kernel()
    }

    pub fn settled_engine(&self) -> Engine {
        let EngineSettings { engine, parse, device, .. } = &self.engine;
        let asks_for_device = self.has_kernel() || device.choice != Choice::Best;
        policy::settle(*engine, *parse, self.is_inexact(), asks_for_device)
    }

    /// A mapping counts as the process's memory for as long as it lasts, so `Auto` maps only a
    /// file that is read in parts.
    pub(super) fn read_method(&self, size: u64, is_part: bool) -> ReadMethod {
        match self.io {
            Io::Mmap => ReadMethod::Map,
            Io::Auto if is_part && size >= MAP_FROM => ReadMethod::Map,
            Io::Auto | Io::Read => ReadMethod::Read,
        }
    }
}
