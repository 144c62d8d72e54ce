//! From a block's evaluated columns to what the job wants of them.
//!
//! Evaluated columns are the results, then the axis and the keys if the job carries those, then the
//! mask if it has a filter. The mask is NaN on the rows that were dropped. Rows that a transform has
//! seen were all kept, and have no mask.

use std::borrow::Cow;

use super::group::GroupTotals;
use crate::data::{Columns, ScalarType, TextPool};
use crate::engine::{BlockResult, Computation, FileContext, Layout, RowForm, Wanted};
use crate::reduce::{Counts, Partial, PartialList, count_present, suits_tiles};
use crate::timeline::{Clock, Stage};

pub(in crate::engine) fn block_result(
    computation: &Computation,
    file: &FileContext,
    evaluated: &Columns,
    texts: &TextPool,
    wanted: Wanted,
    clock: &mut Clock,
) -> BlockResult {
    let layout = &file.layout;
    if computation.groups_rows() {
        let mut totals = GroupTotals::new(computation, layout, texts);
        let kept = kept_rows(computation, evaluated);
        totals.add(&without_mask(layout, &kept), None);
        clock.lap(Stage::Reduce);
        return BlockResult { absent: absent_results(layout, evaluated), ..totals.finish() };
    }
    let mut result = BlockResult::default();
    if wanted == Wanted::Rows {
        result.absent = absent_results(layout, evaluated);
    } else {
        let mut totals = Totals::new(computation, layout, evaluated.rows());
        totals.add(evaluated);
        result = totals.result;
        clock.lap(Stage::Reduce);
    }
    add_kept_rows(computation, file, evaluated, texts, &mut result, clock);
    result
}

fn has_mask(computation: &Computation) -> bool {
    computation.program().has_filter() && computation.transform.is_none()
}

fn is_absent(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_nan())
}

/// The watched results that have no value in these rows.
pub(in crate::engine) fn absent_results(layout: &Layout, evaluated: &Columns) -> Vec<usize> {
    layout.watched.iter().copied().filter(|&result| is_absent(evaluated.column(result))).collect()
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
        let counts = Counts::new(layout.bin_count(), rows * layout.results);
        let partials = PartialList::new(computation.outputs.needs.unwrap_or_default());
        let result = BlockResult { counts, partials, ..BlockResult::default() };
        Self { computation, layout, columns_done: 0, result }
    }

    /// Takes the next result columns, with the carried ones and the mask after them.
    pub fn add(&mut self, evaluated: &Columns) {
        let (Computation { isa, outputs, .. }, has_mask) =
            (self.computation, has_mask(self.computation));
        let program = &self.layout.binding.program;
        let width = evaluated.width() - program.carried() - usize::from(has_mask);
        let axis = program.axis_type().map_or(&[][..], |_| evaluated.column(width));
        self.result.kept_rows = match has_mask {
            true => count_present(*isa, evaluated.column(evaluated.width() - 1)) as u64,
            false => evaluated.rows() as u64,
        };
        let (rows, partials) = (evaluated.rows(), &mut self.result.partials);
        match outputs.needs {
            Some(needs) if !needs.axis() && suits_tiles(width, rows) => {
                partials.push_short_series(*isa, needs, &evaluated.values()[..width * rows], rows)
            }
            Some(needs) => {
                let axis_type = program.axis_type().unwrap_or_default();
                for values in evaluated.iter().take(width) {
                    partials.push(&Partial::against(*isa, needs, values, axis, axis_type));
                }
            }
            None => {}
        }
        let (first, Layout { bins, watched, .. }) = (self.columns_done, self.layout);
        for (column, bins) in bins.iter().enumerate().skip(first).take(width) {
            let values = evaluated.column(column - first);
            self.result.counts.add_column(column * bins.count(), bins, values);
        }
        let watched = &watched[watched.partition_point(|&column| column < first)..];
        let watched = watched.iter().take_while(|&&column| column < first + width);
        self.result
            .absent
            .extend(watched.filter(|&column| is_absent(evaluated.column(column - first))));
        self.columns_done += width;
    }
}

/// Puts the kept rows into `result`, if the job wants them.
pub(in crate::engine) fn add_kept_rows(
    computation: &Computation,
    file: &FileContext,
    evaluated: &Columns,
    texts: &TextPool,
    result: &mut BlockResult,
    clock: &mut Clock,
) {
    if computation.outputs.row_form().is_some() {
        let kept = kept_rows(computation, evaluated);
        add_rows(computation, file, &without_mask(&file.layout, &kept), texts, result);
        clock.lap(Stage::Write);
    }
}

/// Puts rows into `result`. They have the results and the carried columns.
pub(super) fn add_rows(
    computation: &Computation,
    file: &FileContext,
    rows: &[&[f64]],
    texts: &TextPool,
    result: &mut BlockResult,
) {
    let layout = &file.layout;
    let keys = &rows[rows.len() - layout.binding.program.row_keys()..];
    let labels = layout.labels.iter().map(|&key| keys[key]);
    let columns: Vec<_> = labels.chain(rows[..layout.results].iter().copied()).collect();
    result.kept_rows = rows.first().map_or(0, |column| column.len() as u64);
    match computation.outputs.row_form() {
        Some(RowForm::Values) => result.values = chunk_of(layout, &columns, texts),
        Some(RowForm::Sample) => {
            result.values = columns.iter().filter_map(|column| column.first().copied()).collect()
        }
        Some(RowForm::Encoded(encoder)) => {
            result.encoded = encoder.encode(&file.source.shown(), &layout.headings, &columns, texts)
        }
        None => {}
    }
}

/// The columns' values, and then the texts that they use if some column holds text.
fn chunk_of(layout: &Layout, columns: &[&[f64]], texts: &TextPool) -> Vec<f64> {
    let mut chunk = columns.concat();
    let is_text = |index: &usize| layout.columns[*index].scalar_type == ScalarType::Text;
    let text_columns: Vec<_> = (0..columns.len()).filter(is_text).collect();
    if !chunk.is_empty() && !text_columns.is_empty() {
        let (mut used, rows) = (TextPool::default(), columns[0].len());
        text_columns
            .into_iter()
            .for_each(|index| used.adopt(&mut chunk[index * rows..][..rows], texts));
        used.append_to(&mut chunk);
    }
    chunk
}

/// What the user's own code gets: the kept rows of the expressions' results, and of the carried
/// columns.
pub(in crate::engine) fn transform_inputs(layout: &Layout, evaluated: &Columns) -> Columns {
    match layout.binding.program.has_filter() {
        true => apply_mask(evaluated),
        false => evaluated.clone(),
    }
}

/// The rows that the mask keeps. If that is all of them, the mask may still be there.
pub(in crate::engine) fn kept_rows<'c>(
    computation: &Computation,
    evaluated: &'c Columns,
) -> Cow<'c, Columns> {
    let drops_rows = || {
        count_present(computation.isa, evaluated.column(evaluated.width() - 1)) < evaluated.rows()
    };
    if has_mask(computation) && drops_rows() {
        Cow::Owned(apply_mask(evaluated))
    } else {
        Cow::Borrowed(evaluated)
    }
}

/// The results and the carried columns.
pub(in crate::engine) fn without_mask<'c>(layout: &Layout, kept: &'c Columns) -> Vec<&'c [f64]> {
    kept.iter().take(layout.results + layout.binding.program.carried()).collect()
}

fn apply_mask(evaluated: &Columns) -> Columns {
    let (values, mask) = evaluated.values().split_at(evaluated.values().len() - evaluated.rows());
    let mut kept = Columns::from_values(evaluated.width() - 1, values.to_vec());
    kept.retain_rows(&mask.iter().map(|flag| !flag.is_nan()).collect::<Vec<_>>());
    kept
}
