//! From a stretch of segments to what the job wants of them: spectra, statistics or rows.

use super::group::GroupTotals;
use super::reduce::add_rows;
use crate::engine::spectra::SegmentRuns;
use crate::engine::{BlockResult, Computation, FileContext, Stretch};
use crate::reduce::{Measurer, Welch};
use crate::timeline::{Clock, Stage};

/// It keeps the plans of transforms from one stretch to the next.
pub(super) struct SegmentReducer<'a> {
    computation: &'a Computation,
    measurer: Option<Measurer>,
    welch: Welch,
}

impl<'a> SegmentReducer<'a> {
    pub fn new(computation: &'a Computation) -> Self {
        Self {
            computation,
            measurer: computation.measures_segments().then(|| computation.measurer()),
            welch: Welch::new(computation.isa, computation.compiler.spec.sampling.window),
        }
    }

    pub fn reduce(
        &mut self,
        file: &FileContext,
        stretch: &Stretch,
        clock: &mut Clock,
    ) -> BlockResult {
        let (computation, layout) = (self.computation, &file.layout);
        let mut result = BlockResult::default();
        if computation.outputs.spectra {
            let (runs, mut sums) = (SegmentRuns::new(computation, layout, stretch), Vec::new());
            for (column, run) in runs.series() {
                let (values, segments) =
                    (stretch.rows(column, run.start, run.len()), stretch.segments);
                self.welch.sum(values, segments.length, segments.step, &mut sums);
            }
            result = runs.into_result(sums);
            clock.lap(Stage::Compute);
        } else if computation.groups_rows() {
            let mut totals = GroupTotals::new(computation, layout, stretch.texts);
            for_each(computation, stretch, |segment| totals.add(segment, self.measurer.as_mut()));
            result = totals.finish();
            clock.lap(Stage::Reduce);
        } else {
            let mut rows = vec![Vec::new(); stretch.columns.len()];
            for_each(computation, stretch, |segment| {
                rows.iter_mut().zip(segment).for_each(|(rows, more)| rows.extend_from_slice(more))
            });
            let rows: Vec<_> = rows.iter().map(Vec::as_slice).collect();
            add_rows(computation, file, &rows, stretch.texts, &mut result);
            clock.lap(Stage::Write);
        }
        BlockResult { absent: stretch.absent.to_vec(), ..result }
    }
}

/// Visits the columns of each segment, with its number filled in if that is a key.
fn for_each(computation: &Computation, stretch: &Stretch, mut visit: impl FnMut(&[&[f64]])) {
    let first_key = stretch.columns.len() - computation.program().row_keys();
    let mut numbers = Vec::new();
    for index in 0..stretch.count {
        let mut segment: Vec<_> =
            (0..stretch.columns.len()).map(|column| stretch.rows(column, index, 1)).collect();
        if let Some(key) = computation.segment_key() {
            numbers.clear();
            numbers.resize(stretch.segments.length, stretch.number(index));
            segment[first_key + key] = &numbers;
        }
        visit(&segment);
    }
}
