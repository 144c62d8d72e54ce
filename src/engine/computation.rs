//! What is computed from every block, and how that applies to the columns of one file.

use std::path::PathBuf;
use std::sync::Arc;

use super::opencl::{Contents, KernelSignature, KernelSource};
use crate::budget::Budget;
use crate::expr::{Binding, Program, ResultColumn};
use crate::isa::Isa;
use crate::output::RowEncoder;
use crate::problem::{Message, OptionName, message};
use crate::reduce::spectrum::Window;
use crate::reduce::{Bins, Measure, Needs};
use crate::source::{SPAN, Source};
use crate::text::Dialect;

/// A block's results may always take this much, however small the worker's budget.
const LEAST_RESULT_BYTES: usize = 2 << 20;
/// What a result takes beside its own eight bytes, on its way out as a row: a copy, and its text.
const ROW_BYTES_A_VALUE: usize = 32;

/// Fills its outputs from its inputs, all of one length.
pub(crate) type Closure = Arc<dyn Fn(&[&[f64]], &mut [&mut [f64]]) + Send + Sync>;

/// The user's own code, which takes the expressions' results for the kept rows.
#[derive(Clone)]
pub(crate) enum Transform {
    Closure { outputs: Vec<String>, apply: Closure },
    Kernel(KernelSource),
}

/// What a task wants of each file.
#[derive(Clone, Default)]
pub(crate) struct Outputs {
    /// A partial for each column, with these sums in it.
    pub needs: Option<Needs>,
    /// A histogram of each column.
    pub bins: Option<BinsOf>,
    pub measures: Option<Measures>,
    pub rows: Option<RowForm>,
    /// Where rows that do not fit in memory wait, if not in the system's temporary folder.
    pub spool_folder: Option<PathBuf>,
    /// The settings above the file's table.
    pub settings: bool,
}

/// Gives the bins of each of a file's columns.
pub(crate) type BinsOf = Arc<dyn Fn(&[ResultColumn]) -> Vec<Bins> + Send + Sync>;

/// The quantiles and spectral features of each file by itself.
#[derive(Clone)]
pub(crate) struct Measures {
    pub each: Vec<Measure>,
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

impl Outputs {
    /// The form in which blocks give up their rows, if they do. Measures are taken from values.
    pub fn row_form(&self) -> Option<RowForm> {
        self.rows.or(self.measures.as_ref().map(|_| RowForm::Values))
    }

    pub fn has_totals(&self) -> bool {
        self.needs.is_some() || self.bins.is_some()
    }

    /// Whether every kept row leaves the engine.
    pub fn delivers_rows(&self) -> bool {
        matches!(self.row_form(), Some(RowForm::Values | RowForm::Encoded(_)))
    }
}

/// All that an engine needs to know of a job.
pub(crate) struct Computation {
    pub program: Program,
    pub transform: Option<Transform>,
    /// The signature of the user's kernel, once a device has built it.
    pub kernel: Option<Arc<KernelSignature>>,
    pub outputs: Outputs,
    /// False where the options call for more than the parsing kernels know.
    pub device_may_parse: bool,
    pub isa: Isa,
    pub budget: Budget,
}

/// What follows from a dialect, shared by the files that have it.
pub(crate) struct Layout {
    pub dialect: Arc<Dialect>,
    pub binding: Binding,
    /// The columns of the results, after any transform.
    pub columns: Arc<[ResultColumn]>,
    pub names: Vec<String>,
    /// The bins of each column, if the job counts any.
    pub bins: Vec<Bins>,
    pub device_can_parse: bool,
    /// Where a block may have more results than a worker can hold, how many rows of them it can.
    rows_at_once: Option<usize>,
}

/// The file that a block belongs to.
#[derive(Clone)]
pub(crate) struct FileContext {
    pub source: Arc<Source>,
    pub layout: Arc<Layout>,
}

impl Computation {
    /// Whether no row of a file can be computed until all of them have been parsed, or else no
    /// result until all rows are at hand together.
    pub fn holds_whole_files(&self) -> bool {
        self.program.needs_whole_file() || self.kernel_takes_whole_files()
    }

    pub fn kernel_takes_whole_files(&self) -> bool {
        self.kernel.as_ref().is_some_and(|kernel| kernel.whole_files)
    }

    /// The results that a worker gathers before it sends them on.
    pub fn unit_bytes(&self) -> usize {
        (self.budget.worker() / 4).min(4 << 20)
    }

    /// If a block has too many results to hold at once, how many rows of them can be held. A series
    /// carries its state from block to block, so then all blocks of a file are treated alike.
    pub fn rows_at_once(&self, layout: &Layout, rows: usize) -> Option<usize> {
        layout.rows_at_once.filter(|&most| rows > most || self.program.has_series())
    }

    /// Fails, for that file alone, if it lacks the columns that the job needs.
    pub fn layout(&self, dialect: Arc<Dialect>) -> Result<Layout, Message> {
        let binding = self.program.bind(&dialect.fields)?;
        let columns = self.result_columns(&dialect, &binding)?;
        Ok(Layout {
            names: columns.iter().map(|column| column.name.clone()).collect(),
            bins: self.outputs.bins.as_ref().map_or(Vec::new(), |bins_of| bins_of(&columns)),
            device_can_parse: self.device_may_parse && dialect.is_plain(),
            rows_at_once: self.row_limit(&dialect, &binding),
            columns,
            binding,
            dialect,
        })
    }

    fn result_columns(
        &self,
        dialect: &Dialect,
        binding: &Binding,
    ) -> Result<Arc<[ResultColumn]>, Message> {
        let names = match (&self.transform, &self.kernel) {
            (Some(Transform::Closure { outputs, .. }), _) => outputs,
            (_, None) => return Ok(binding.outputs.as_slice().into()),
            (_, Some(kernel)) => {
                let (takes, gets) = (kernel.inputs.len(), binding.outputs.len());
                if takes != gets && dialect.width() > 0 {
                    return Err(message!(
                        "kernel '{}' takes {takes} columns ({}) but gets {gets}; choose them with \
                         {} or {}, or fill an argument with {}",
                        kernel.name,
                        kernel.inputs.join(", "),
                        OptionName::Columns,
                        OptionName::Expr.briefly(),
                        OptionName::Param.with("NAME=@FILE"),
                    ));
                }
                &kernel.outputs
            }
        };
        let named = |name: &String| ResultColumn {
            name: name.clone(),
            position: None,
            named: true,
            chosen_as: None,
        };
        Ok(names.iter().map(named).collect())
    }

    /// A transform's sums depend on the rows that it gets together, so its blocks stay whole.
    fn row_limit(&self, dialect: &Dialect, binding: &Binding) -> Option<usize> {
        // A number takes two bytes of text at the least.
        let most_rows = SPAN / 2 / dialect.width().max(1);
        let beside = if self.outputs.delivers_rows() { ROW_BYTES_A_VALUE } else { 0 };
        let row_bytes = binding.strips.len() * (size_of::<f64>() + beside);
        let room = (self.budget.worker() / 2).max(LEAST_RESULT_BYTES);
        // Parts each keep their own copy of a window that they share, which may save nothing.
        let has_small_windows =
            || self.program.window_bytes_in_parts(binding, u64::MAX) <= room as u64;
        (self.transform.is_none() && most_rows * row_bytes > 2 * room && has_small_windows())
            .then(|| (room / row_bytes).max(1))
    }
}

impl Layout {
    pub fn contents(&self) -> Contents<'_> {
        Contents { dialect: &self.dialect, binding: &self.binding, bins: &self.bins }
    }

    /// The bins of all columns together. Every column has as many.
    pub fn bin_count(&self) -> usize {
        self.bins.first().map_or(0, |bins| bins.count() * self.bins.len())
    }
}
