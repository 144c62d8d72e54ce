//! What a pass over the files is to do, as all its threads see it.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use super::Run;
use super::offload::{EngineSettings, Offload};
use super::report::Tally;
use crate::engine::opencl::{Contents, KernelSignature, KernelSource};
use crate::expr::{Binding, Expressions, Program, ResultColumn};
use crate::isa::Isa;
use crate::output::RowEncoder;
use crate::problem::Result;
use crate::reduce::spectrum::Window;
use crate::reduce::{Bins, Measure, Needs};
use crate::source::{Decoding, Io};
use crate::text::{Dialect, ReadOptions};
use crate::timeline::Timeline;

/// The axis where none is named.
const DEFAULT_AXIS: &str = "row";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum OnError {
    #[default]
    SkipFile,
    SkipLine,
    Stop,
}

/// Fills its outputs from its inputs, all of one length.
pub(crate) type Closure = Arc<dyn Fn(&[&[f64]], &mut [&mut [f64]]) + Send + Sync>;

/// The user's own code, which takes the expressions' results for the kept rows.
#[derive(Clone)]
pub(crate) enum Transform {
    Closure { outputs: Vec<String>, apply: Closure },
    Kernel(KernelSource),
}

/// How files are read and computed, whatever is wanted of them.
#[derive(Clone)]
pub(crate) struct Settings {
    pub read: ReadOptions,
    pub encoding: Option<&'static encoding_rs::Encoding>,
    /// Its precision is taken from `read`.
    pub spec: Expressions,
    pub transform: Option<Transform>,
    pub on_error: OnError,
    pub engine: EngineSettings,
    pub threads: usize,
    pub batch_bytes: usize,
    pub io: Io,
    pub memory: usize,
    pub isa: Isa,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            read: ReadOptions::default(),
            encoding: None,
            spec: Expressions::default(),
            transform: None,
            on_error: OnError::default(),
            engine: EngineSettings::default(),
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            batch_bytes: 8 << 20,
            io: Io::default(),
            memory: 1 << 30,
            isa: Isa::best(),
        }
    }
}

impl Settings {
    /// Checks the expressions. A named axis is checked even where no statistic uses it.
    pub fn program(&self, with_axis: bool) -> Result<Program> {
        let mut spec = Expressions { precision: self.read.precision, ..self.spec.clone() };
        if with_axis {
            spec.axis.get_or_insert_with(|| DEFAULT_AXIS.into());
        } else if spec.axis.is_some() {
            Program::compile(&spec)?;
            spec.axis = None;
        }
        Program::compile(&spec)
    }
}

pub(crate) type BinsFor = Arc<dyn Fn(&ResultColumn) -> Bins + Send + Sync>;

/// What the consumer wants of each file.
#[derive(Clone, Default)]
pub(crate) struct Goal {
    /// A partial for each column.
    pub needs: Option<Needs>,
    pub bins: Option<BinsFor>,
    pub whole_file: Option<WholeFile>,
    pub rows: Option<RowForm>,
}

/// Quantiles and spectral features of each file by itself.
#[derive(Clone)]
pub(crate) struct WholeFile {
    pub measures: Vec<Measure>,
    pub rate: f64,
    pub window: Window,
}

#[derive(Clone, Copy)]
pub(crate) enum RowForm {
    Values,
    /// The values of each block's first row.
    Sample,
    Encoded(RowEncoder),
}

pub(super) struct Work {
    pub settings: Settings,
    pub read: Arc<ReadOptions>,
    pub decoding: Decoding,
    pub goal: Goal,
    pub program: Program,
    pub offload: Option<Offload>,
    /// One worker sees all of a file before it computes.
    pub by_whole_files: bool,
    pub timeline: Arc<Timeline>,
    pub tally: Tally,
    pub stopping: AtomicBool,
    /// Held by the one worker that may use more than its share of memory.
    pub large_file_turn: Mutex<()>,
}

/// What follows from a dialect, shared by the files that have it.
pub(super) struct Layout {
    pub dialect: Arc<Dialect>,
    pub binding: Binding,
    /// Of the results, so after any transform.
    pub columns: Arc<[ResultColumn]>,
    pub names: Vec<String>,
    pub bins: Vec<Bins>,
    pub device_can_parse: bool,
}

impl Work {
    pub fn new(settings: &Settings, goal: Goal, run: &mut Run) -> Result<Self> {
        let program = settings.program(goal.needs.is_some_and(Needs::axis))?;
        let needs_whole_files = program.needs_whole_file() || goal.whole_file.is_some();
        let offload = Offload::new(settings, &goal, &program, needs_whole_files, run)?;
        let signature = offload.as_ref().and_then(|offload| offload.stage.signature());
        let skip_bad_lines = settings.on_error == OnError::SkipLine;
        Ok(Self {
            read: Arc::new(ReadOptions { skip_bad_lines, ..settings.read.clone() }),
            decoding: Decoding {
                encoding: settings.encoding,
                skip_footer: settings.read.skip_footer,
            },
            by_whole_files: needs_whole_files || signature.is_some_and(|kernel| kernel.whole_files),
            settings: settings.clone(),
            goal,
            program,
            offload,
            timeline: run.timeline.clone(),
            tally: Tally::default(),
            stopping: AtomicBool::new(false),
            large_file_turn: Mutex::new(()),
        })
    }

    /// One worker's share of `--memory`. Half is kept for the merge and the consumer.
    pub fn worker_budget(&self) -> usize {
        self.settings.memory / 2 / self.settings.threads
    }

    /// The signature of the user's kernel, if the job has one.
    pub fn kernel(&self) -> Option<&Arc<KernelSignature>> {
        self.offload.as_ref()?.stage.signature()
    }

    /// The error is the file's.
    pub fn layout(&self, dialect: Arc<Dialect>) -> Result<Layout, String> {
        let binding = self.program.bind(&dialect.fields)?;
        let named = |names: &[String]| {
            names
                .iter()
                .map(|name| ResultColumn { name: name.clone(), position: None, named: true })
                .collect()
        };
        let columns: Arc<[ResultColumn]> = match (&self.settings.transform, self.kernel()) {
            (Some(Transform::Closure { outputs, .. }), _) => named(outputs),
            (_, Some(kernel))
                if kernel.inputs.len() == binding.outputs.len() || dialect.width() == 0 =>
            {
                named(&kernel.outputs)
            }
            (_, Some(kernel)) => {
                return Err(format!(
                    "kernel '{}' takes {} columns ({}) but gets {}; choose them with --columns or -e, \
                     or fill an argument with --param NAME=@FILE",
                    kernel.name,
                    kernel.inputs.len(),
                    kernel.inputs.join(", "),
                    binding.outputs.len(),
                ));
            }
            _ => binding.outputs.as_slice().into(),
        };
        let bins: Vec<_> =
            self.goal.bins.iter().flat_map(|bins_for| columns.iter().map(&**bins_for)).collect();
        // The kernels know only the usual comments, and rows are counted as the host parses.
        let device_can_parse = dialect.is_plain()
            && dialect.width() > 0
            && self.read.comments.is_empty()
            && !self.program.uses_row();
        Ok(Layout {
            names: columns.iter().map(|column| column.name.clone()).collect(),
            device_can_parse,
            bins,
            columns,
            binding,
            dialect,
        })
    }
}

impl Layout {
    pub fn contents(&self) -> Contents<'_> {
        Contents { dialect: &self.dialect, binding: &self.binding, bins: &self.bins }
    }
}
