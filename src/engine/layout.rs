//! How a computation applies to the columns of one file.

use std::sync::Arc;

use super::{Accepts, Computation, Transform};
use crate::data::ScalarType;
use crate::expr::{Binding, FileConstants, KeySource, ResultColumn, TermSeries};
use crate::output::Heading;
use crate::problem::{Message, OptionName, message};
use crate::reduce::{Bins, Partial};
use crate::source::{SPAN, Source};
use crate::text::{Conversion, Dialect, Temporals};

/// A block's results may always take this much, however small the worker's budget.
const LEAST_RESULT_BYTES: usize = 2 << 20;
/// What a result takes beside its own eight bytes, on its way out as a row: a copy, and its text.
const ROW_BYTES_A_VALUE: usize = 32;
/// The most that the groups of one slice of a block may take. Where slices end changes the last
/// bits of sums, so this does not depend on the budget.
const GROUP_BYTES_A_SLICE: usize = 4 << 20;

/// What follows from a dialect, shared by the files that have it.
pub(crate) struct Layout {
    pub dialect: Arc<Dialect>,
    pub temporals: Temporals,
    pub binding: Binding,
    /// The keys that label each row, if the job has such, and then the results of any transform.
    pub columns: Arc<[ResultColumn]>,
    pub headings: Vec<Heading>,
    /// How many of the columns are results.
    pub results: usize,
    /// The results of which it matters whether they have any value: those that expressions compute,
    /// which then draw a warning, and those that may be of any type, which then fit any.
    pub watched: Vec<usize>,
    /// The parsed columns whose integers draw a warning if they are rounded: those that the job
    /// names, and all if it writes the values themselves.
    pub exact_columns: Vec<usize>,
    /// The keys that label each row, by their places among all keys.
    pub labels: Vec<usize>,
    /// The bins of each column, if the job counts any.
    pub bins: Vec<Bins>,
    pub device_can_compute: bool,
    pub device_can_parse: bool,
    /// For each depth of whole-file terms, the series that a device sums if it parses a file.
    pub device_terms: Vec<Vec<TermSeries>>,
    /// Where a block may have more results than a worker can hold, how many rows of them it can.
    pub(super) rows_at_once: Option<usize>,
}

/// The file that a block belongs to.
#[derive(Clone)]
pub(crate) struct FileContext {
    pub source: Arc<Source>,
    pub layout: Arc<Layout>,
    pub constants: Arc<FileConstants>,
}

impl Layout {
    /// Fails, for that file alone, if it lacks the columns that the job needs.
    pub fn new(
        computation: &Computation,
        dialect: Arc<Dialect>,
        temporals: Temporals,
    ) -> Result<Self, Message> {
        let Computation { compiler, outputs, transform, .. } = computation;
        let binding = compiler.bind(&dialect.fields, &temporals)?;
        if !dialect.fields.is_empty() {
            check_types(computation, &binding)?;
        }
        let results = results(computation, &dialect, &binding)?;
        let (keys, key_types) = (&compiler.spec.keys, binding.program.key_types());
        let is_shown_anyway = |key: usize| {
            keys[key] == KeySource::Axis
                && binding.shows_axis
                && outputs.accepts == Accepts::Anything
        };
        let is_label = |&key: &usize| compiler.spec.keys_label_rows && !is_shown_anyway(key);
        let labels: Vec<_> = (0..keys.len()).filter(is_label).collect();
        let label = |&key: &usize| ResultColumn {
            is_key: true,
            ..ResultColumn::computed(compiler.spec.key_name(&keys[key]).to_owned(), key_types[key])
        };
        let columns: Arc<[_]> = labels.iter().map(label).chain(results.iter().cloned()).collect();
        let is_watched = |&output: &usize| {
            transform.is_none()
                && (binding.is_computed(output) || outputs.accepts == Accepts::Anything)
        };
        let device_can_compute = Arc::ptr_eq(&binding.program, &compiler.generic)
            && binding
                .outputs
                .iter()
                .all(|column| !matches!(column.scalar_type, ScalarType::Time(_)))
            && !binding
                .projection
                .has(|it| !matches!(it, Conversion::Number | Conversion::LeadingNumber));
        let rows_at_once =
            row_limit(computation, &dialect, &binding).filter(|_| transform.is_none());
        Ok(Self {
            headings: columns
                .iter()
                .map(|it| (it.name.clone(), it.value_type(dialect.syntax.precision)))
                .collect(),
            results: results.len(),
            watched: (0..binding.outputs.len()).filter(is_watched).collect(),
            exact_columns: match outputs.rows.is_some()
                && !outputs.has_totals()
                && !outputs.lines_up_rows
            {
                true => (0..binding.projection.width()).collect(),
                false => binding.named_columns().collect(),
            },
            labels,
            bins: outputs.bins.as_ref().map_or(Vec::new(), |bins_of| bins_of(&columns)),
            device_can_parse: computation.device_may_parse
                && device_can_compute
                && computation.segments.is_none()
                && (!binding.program.needs_whole_file()
                    || binding.program.terms_suit_device() && rows_at_once.is_none())
                && dialect.is_plain()
                && !binding.projection.has(|conversion| *conversion != Conversion::Number)
                && !(computation.groups_rows() && rows_at_once.is_some()),
            device_terms: binding.device_terms(),
            device_can_compute,
            rows_at_once,
            columns,
            binding,
            temporals,
            dialect,
        })
    }

    /// The host counts the rows that it must first group.
    pub fn device_bins(&self) -> &[Bins] {
        if self.binding.program.row_keys() == 0 { &self.bins } else { &[] }
    }

    /// The bins of all columns together. Every column has as many.
    pub fn bin_count(&self) -> usize {
        self.bins.first().map_or(0, |bins| bins.count() * self.bins.len())
    }
}

fn check_types(computation: &Computation, binding: &Binding) -> Result<(), Message> {
    let accepts = if computation.transform.is_some() {
        Accepts::Numbers
    } else {
        computation.outputs.accepts
    };
    let Some(column) = binding.outputs.iter().find(|column| !accepts.allows(column.scalar_type))
    else {
        return Ok(());
    };
    let help = match column.scalar_type {
        ScalarType::Text => "number(COLUMN) is the number that a text starts with",
        _ => "a difference such as COLUMN - first(COLUMN) is a number of seconds",
    };
    Err(message!(
        "column `{}` holds {}, not numbers; {help}",
        column.name,
        column.scalar_type.plural()
    ))
}

/// The expressions' results, or what a transform makes of them.
fn results(
    computation: &Computation,
    dialect: &Dialect,
    binding: &Binding,
) -> Result<Vec<ResultColumn>, Message> {
    let names = match (&computation.transform, &computation.kernel) {
        (Some(Transform::Closure { outputs, .. }), _) => outputs,
        (_, None) => return Ok(binding.outputs.clone()),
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
    Ok(names.iter().map(|name| ResultColumn::computed(name.clone(), ScalarType::Number)).collect())
}

/// A transform's sums depend on the rows that it gets together, so this is not for its blocks.
fn row_limit(computation: &Computation, dialect: &Dialect, binding: &Binding) -> Option<usize> {
    let Computation { outputs, segments, budget, .. } = computation;
    // A number takes two bytes of text at the least.
    let most_rows = SPAN / 2 / dialect.width().max(1);
    let beside = if outputs.delivers_rows() { ROW_BYTES_A_VALUE } else { 0 };
    let row_bytes = binding.strips.len().max(1) * (size_of::<f64>() + beside);
    // Without keys of their own, a block's segments add up to one sum.
    if outputs.spectra && binding.program.row_keys() == 0 && binding.raw_axis.is_none() {
        return None;
    }
    if computation.groups_rows() || segments.is_some() {
        // At worst each row is a group, in every segment that it belongs to.
        let partial_bytes = outputs.needs.map_or(0, Partial::words_needed) * size_of::<u64>();
        let group_bytes = 2 * row_bytes + binding.outputs.len() * partial_bytes;
        let rows = GROUP_BYTES_A_SLICE / group_bytes / segments.map_or(1, |it| it.overlap());
        return (rows < most_rows || binding.raw_axis.is_some()).then_some(rows.max(1));
    }
    let room = (budget.worker() / 2).max(LEAST_RESULT_BYTES);
    // Parts each keep their own copy of a window that they share, which may save nothing.
    let has_small_windows = || binding.window_bytes_in_parts(u64::MAX) <= room as u64;
    (most_rows * row_bytes > 2 * room && has_small_windows()).then(|| (room / row_bytes).max(1))
}
