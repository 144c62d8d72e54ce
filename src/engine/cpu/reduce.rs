//! From a block's evaluated columns to what the job wants of them.
//!
//! Evaluated columns are the results, then the axis if the job has one, then the mask if it has a
//! filter. The mask is NaN on the rows that were dropped. Rows that a transform has seen were all
//! kept, and have no mask.

use std::borrow::Cow;

use crate::data::Columns;
use crate::engine::{BlockResult, Computation, FileContext, Layout, RowForm, Wanted};
use crate::reduce::{Counts, Partial, Sums, count_present};
use crate::timeline::{Clock, Stage};

pub(in crate::engine) fn block_result(
    computation: &Computation,
    file: &FileContext,
    evaluated: &Columns,
    wanted: Wanted,
    clock: &mut Clock,
) -> BlockResult {
    let mut result = BlockResult::default();
    if wanted != Wanted::Rows {
        let mut totals = Totals::new(computation, &file.layout, evaluated.rows());
        totals.add(evaluated, has_mask(computation));
        result = totals.result;
        clock.lap(Stage::Reduce);
    }
    add_rows(computation, file, evaluated, &mut result, clock);
    result
}

fn has_mask(computation: &Computation) -> bool {
    computation.program.has_filter() && computation.transform.is_none()
}

/// Sums and counts a block's result columns, which may come a few at a time.
pub(super) struct Totals<'a> {
    computation: &'a Computation,
    layout: &'a Layout,
    columns_done: usize,
    pub result: BlockResult,
}

impl<'a> Totals<'a> {
    pub fn new(computation: &'a Computation, layout: &'a Layout, rows: usize) -> Self {
        let counts = Counts::new(layout.bin_count(), rows * layout.columns.len());
        let result = BlockResult { counts, ..BlockResult::default() };
        Self { computation, layout, columns_done: 0, result }
    }

    /// Takes the next result columns, with the axis and the mask after them.
    pub fn add(&mut self, evaluated: &Columns, has_mask: bool) {
        let Computation { isa, program, outputs, .. } = self.computation;
        let width = evaluated.width() - usize::from(program.has_axis()) - usize::from(has_mask);
        let axis = if program.has_axis() { evaluated.column(width) } else { &[] };
        let results = || evaluated.iter().take(width);
        self.result.kept_rows = match has_mask {
            true => count_present(*isa, evaluated.column(evaluated.width() - 1)) as u64,
            false => evaluated.rows() as u64,
        };
        if let Some(needs) = outputs.needs {
            let partial = |values| Partial::from_sums(&Sums::of(*isa, needs, values, axis));
            self.result.partials.reserve_exact(self.layout.columns.len() - self.columns_done);
            self.result.partials.extend(results().map(partial));
        }
        let all_bins = self.layout.bins.iter().enumerate().skip(self.columns_done);
        for (values, (column, bins)) in results().zip(all_bins) {
            self.result.counts.add_column(column * bins.count(), bins, values);
        }
        self.columns_done += width;
    }
}

/// Puts the kept rows into `result`, if the job wants them.
pub(in crate::engine) fn add_rows(
    computation: &Computation,
    file: &FileContext,
    evaluated: &Columns,
    result: &mut BlockResult,
    clock: &mut Clock,
) {
    let Some(form) = computation.outputs.row_form() else { return };
    let kept = kept_rows(evaluated, file.layout.columns.len(), has_mask(computation));
    result.kept_rows = kept.rows() as u64;
    match form {
        RowForm::Values => {
            result.values = match kept {
                Cow::Borrowed(kept) => kept.values().to_vec(),
                Cow::Owned(kept) => kept.into_values(),
            };
        }
        RowForm::Sample => {
            result.values = kept.iter().filter_map(|column| column.first().copied()).collect();
        }
        RowForm::Encoded(encoder) => {
            result.encoded = encoder.encode(&file.source.shown(), &file.layout.names, &kept);
        }
    }
    clock.lap(Stage::Write);
}

/// What the user's own code gets: the kept rows of the expressions' results, and of the axis.
pub(in crate::engine) fn transform_inputs(
    computation: &Computation,
    layout: &Layout,
    evaluated: &Columns,
) -> Columns {
    let width = layout.binding.outputs.len() + usize::from(computation.program.has_axis());
    kept_rows(evaluated, width, computation.program.has_filter()).into_owned()
}

/// The first `width` columns, without the rows that the mask drops.
fn kept_rows(evaluated: &Columns, width: usize, has_mask: bool) -> Cow<'_, Columns> {
    if evaluated.width() == width {
        return Cow::Borrowed(evaluated);
    }
    let values = &evaluated.values()[..width * evaluated.rows()];
    let mut kept = Columns::from_values(width, values.to_vec());
    if has_mask {
        let mask = evaluated.column(evaluated.width() - 1);
        kept.retain_rows(&mask.iter().map(|flag| !flag.is_nan()).collect::<Vec<_>>());
    }
    Cow::Owned(kept)
}
