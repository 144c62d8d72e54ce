//! Cuts a file's kept rows into segments, which may overlap.
//!
//! The rows that a segment may still need wait in one buffer. Statistics are taken of each segment
//! where it lies there, so overlapping ones are copied only if the job wants their rows.

use super::group::GroupTotals;
use super::reduce::{absent_results, add_rows, kept_rows, without_mask};
use crate::data::{Columns, TextPool};
use crate::engine::{BlockResult, Computation, FileContext};
use crate::reduce::Measurer;
use crate::timeline::{Clock, Stage};

/// Full runs of `length` rows, which start every `step` rows. Neither is zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Segments {
    pub length: usize,
    pub step: usize,
}

impl Segments {
    /// The most segments that one row is in.
    pub fn overlap(self) -> usize {
        self.length.div_ceil(self.step)
    }
}

pub(super) struct Segmenter<'a> {
    computation: &'a Computation,
    segments: Segments,
    measurer: Option<Measurer>,
    /// The results and the carried columns, from kept row `first_waiting` on.
    waiting: Vec<Vec<f64>>,
    first_waiting: usize,
    /// The kept row at which the next segment starts.
    next: usize,
}

impl<'a> Segmenter<'a> {
    pub fn new(computation: &'a Computation, segments: Segments) -> Self {
        let measurer = computation.measures_segments().then(|| computation.measurer());
        Self { computation, segments, measurer, waiting: Vec::new(), first_waiting: 0, next: 0 }
    }

    /// Takes a file's next evaluated rows, and gives the result of the segments that they complete.
    pub fn add(
        &mut self,
        file: &FileContext,
        evaluated: &Columns,
        first_row: u64,
        texts: &TextPool,
        clock: &mut Clock,
    ) -> BlockResult {
        let (computation, layout) = (self.computation, &file.layout);
        if first_row == 0 {
            self.end_file();
        }
        let kept = kept_rows(computation, evaluated);
        let columns = without_mask(layout, &kept);
        self.waiting.resize(columns.len(), Vec::new());
        self.waiting
            .iter_mut()
            .zip(columns)
            .for_each(|(waiting, more)| waiting.extend_from_slice(more));

        let mut result = BlockResult::default();
        if computation.groups_rows() {
            let (mut totals, mut measurer) =
                (GroupTotals::new(computation, layout, texts), self.measurer.take());
            self.cut(|segment| totals.add(segment, measurer.as_mut()));
            (result, self.measurer) = (totals.finish(), measurer);
            clock.lap(Stage::Reduce);
        } else {
            let mut rows = vec![Vec::new(); self.waiting.len()];
            self.cut(|segment| {
                rows.iter_mut().zip(segment).for_each(|(rows, more)| rows.extend_from_slice(more))
            });
            add_rows(
                computation,
                file,
                &rows.iter().map(Vec::as_slice).collect::<Vec<_>>(),
                texts,
                &mut result,
            );
            clock.lap(Stage::Write);
        }
        BlockResult { absent: absent_results(layout, evaluated), ..result }
    }

    /// Visits the segments that are complete, and lets go of the rows that no other needs.
    fn cut(&mut self, mut visit: impl FnMut(&[&[f64]])) {
        let Segments { length, step } = self.segments;
        let end = self.first_waiting + self.waiting.first().map_or(0, Vec::len);
        let first_key = self.waiting.len() - self.computation.program().row_keys();
        let mut numbers = Vec::new();
        while self.next.saturating_add(length) <= end {
            let start = self.next - self.first_waiting;
            let mut segment: Vec<_> =
                self.waiting.iter().map(|column| &column[start..][..length]).collect();
            if let Some(key) = self.computation.segment_key() {
                numbers.clear();
                numbers.resize(length, self.next as f64);
                segment[first_key + key] = &numbers;
            }
            visit(&segment);
            self.next = self.next.saturating_add(step);
        }
        let passed = self.next.min(end) - self.first_waiting;
        self.waiting.iter_mut().for_each(|column| drop(column.drain(..passed)));
        self.first_waiting += passed;
    }

    pub fn end_file(&mut self) {
        (self.waiting, self.first_waiting, self.next) = (Vec::new(), 0, 0);
    }
}
