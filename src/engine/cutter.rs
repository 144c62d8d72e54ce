//! Cuts a file's kept rows into segments, which may overlap.
//!
//! The rows that a segment may still need wait in one buffer. An engine gets the segments that each
//! block completes as one [`Stretch`] of that buffer, so an overlap costs no copy.

use super::cpu::reduce::{absent_results, kept_rows, without_mask};
use super::{Computation, Layout};
use crate::data::{Columns, ScalarType, TextPool, Time};
use crate::reduce::Spacing;

/// Full runs of `length` rows, which start every `step` rows. Neither is zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Segments {
    pub length: usize,
    pub step: usize,
}

impl Segments {
    /// Each file is one segment, however long.
    pub const WHOLE_FILE: Self = Self { length: usize::MAX, step: usize::MAX };

    /// The most segments that one row is in.
    pub fn overlap(self) -> usize {
        self.length.div_ceil(self.step)
    }

    /// The row at which the first segment starts that so many rows do not complete.
    fn next_start(self, rows: usize) -> usize {
        (rows + 1).saturating_sub(self.length).next_multiple_of(self.step)
    }
}

/// Consecutive segments of a file. There may be none.
#[derive(Clone, Copy)]
pub(crate) struct Stretch<'a> {
    /// The results and the carried columns. The first segment starts at `offset` in them.
    pub columns: &'a [Vec<f64>],
    pub offset: usize,
    /// The number of the first segment, and how many there are.
    pub first: usize,
    pub count: usize,
    pub segments: Segments,
    pub texts: &'a TextPool,
    /// These three are of the block that completed the segments.
    pub block_rows: usize,
    pub absent: &'a [usize],
    pub spacing: Spacing,
}

impl<'a> Stretch<'a> {
    /// The rows of one column that `count` segments cover, from the one at `index` on.
    pub fn rows(&self, column: usize, index: usize, count: usize) -> &'a [f64] {
        let Segments { length, step } = self.segments;
        let rows = count.checked_sub(1).map(|later| later * step + length);
        rows.map_or(&[], |rows| &self.columns[column][self.offset + index * step..][..rows])
    }

    /// The number of the segment at `index`.
    pub fn number(&self, index: usize) -> f64 {
        (self.first + index * self.segments.step) as f64
    }

    /// A copy in which the columns before `first_column` are empty.
    pub fn stored(&self, first_column: usize) -> StoredStretch {
        let Self { first, count, segments, block_rows, spacing, .. } = *self;
        let column = |column| if column < first_column { &[] } else { self.rows(column, 0, count) };
        let columns = (0..self.columns.len()).map(|index| column(index).to_vec()).collect();
        let (texts, absent) = (self.texts.clone(), self.absent.to_vec());
        StoredStretch { columns, first, count, segments, texts, block_rows, absent, spacing }
    }
}

/// A stretch that outlasts its block.
pub(crate) struct StoredStretch {
    pub columns: Vec<Vec<f64>>,
    first: usize,
    count: usize,
    segments: Segments,
    texts: TextPool,
    block_rows: usize,
    absent: Vec<usize>,
    spacing: Spacing,
}

impl StoredStretch {
    pub fn get(&self) -> Stretch<'_> {
        let Self {
            ref columns,
            first,
            count,
            segments,
            ref texts,
            block_rows,
            ref absent,
            spacing,
        } = *self;
        Stretch { columns, offset: 0, first, count, segments, texts, block_rows, absent, spacing }
    }
}

/// What later segments need of a file's kept rows so far.
#[derive(Clone, Default)]
pub(crate) struct RowTail {
    /// The latest rows.
    columns: Vec<Vec<f64>>,
    /// How many rows have been kept, and the first one's value of the axis.
    rows: usize,
    origin: Option<f64>,
}

impl RowTail {
    /// The number of the first row that it holds.
    fn start(&self) -> usize {
        self.rows - self.columns.first().map_or(0, Vec::len)
    }

    fn drop_before(&mut self, row: usize) {
        let passed = row.saturating_sub(self.start());
        self.columns.iter_mut().for_each(|column| drop(column.drain(..passed)));
    }

    fn push(&mut self, computation: &Computation, layout: &Layout, evaluated: &Columns) {
        let kept = kept_rows(computation, evaluated);
        let columns = without_mask(layout, &kept);
        self.origin = self.origin.or_else(|| columns.get(layout.results)?.first().copied());
        self.columns.resize(columns.len(), Vec::new());
        self.columns.iter_mut().zip(columns).for_each(|(ours, more)| ours.extend_from_slice(more));
        self.rows += kept.rows();
    }

    /// Takes a block's evaluated rows, and keeps enough to complete any segment of this `length`.
    pub fn pass(
        &mut self,
        computation: &Computation,
        layout: &Layout,
        evaluated: &Columns,
        length: usize,
    ) {
        self.push(computation, layout, evaluated);
        self.drop_before(self.rows.saturating_sub(length));
    }

    /// The tail of these rows and then those of `later`. Both have passed them with this `length`.
    pub fn then(&self, mut later: Self, length: usize) -> Self {
        later.columns.resize(later.columns.len().max(self.columns.len()), Vec::new());
        for (ours, theirs) in self.columns.iter().zip(&mut later.columns) {
            theirs.splice(
                ..0,
                ours[ours.len().saturating_sub(length - theirs.len())..].iter().copied(),
            );
        }
        Self {
            columns: later.columns,
            rows: self.rows + later.rows,
            origin: self.origin.or(later.origin),
        }
    }
}

pub(crate) struct Cutter<'a> {
    computation: &'a Computation,
    segments: Segments,
    /// The rows before the next block. It is for the caller to set this at the start of a file.
    pub tail: RowTail,
    absent: Vec<usize>,
}

impl<'a> Cutter<'a> {
    pub fn new(computation: &'a Computation, segments: Segments) -> Self {
        Self { computation, segments, tail: RowTail::default(), absent: Vec::new() }
    }

    /// Takes a file's next evaluated rows, and gives the segments that they complete.
    pub fn add<'s>(
        &'s mut self,
        layout: &Layout,
        evaluated: &Columns,
        texts: &'s TextPool,
    ) -> Stretch<'s> {
        let (segments, last) = (self.segments, self.tail.rows.saturating_sub(1));
        let first = segments.next_start(self.tail.rows);
        // The spacing of the axis needs the last row, even if no segment does.
        self.tail.drop_before(first.min(last));
        self.tail.push(self.computation, layout, evaluated);
        self.absent = absent_results(layout, evaluated);
        Stretch {
            columns: &self.tail.columns,
            offset: first - self.tail.start(),
            first,
            count: (segments.next_start(self.tail.rows) - first) / segments.step,
            segments,
            texts,
            block_rows: evaluated.rows(),
            absent: &self.absent,
            spacing: self.spacing(layout, last),
        }
    }

    /// All of a file's rows as one segment, if the job wants that and they are enough for one.
    pub fn whole_file<'s>(
        &'s self,
        layout: &'s Layout,
        texts: &'s TextPool,
    ) -> Option<Stretch<'s>> {
        let length = self.tail.rows;
        (self.segments == Segments::WHOLE_FILE && length > 1).then(|| Stretch {
            columns: &self.tail.columns,
            offset: 0,
            first: 0,
            count: 1,
            segments: Segments { length, step: length },
            texts,
            block_rows: 0,
            absent: &layout.watched,
            spacing: Spacing::default(),
        })
    }

    /// The spacing of the axis from row `first` on, if a spectrum takes its rate from that.
    fn spacing(&self, layout: &Layout, first: usize) -> Spacing {
        let axis_type =
            layout.binding.program.axis_type().filter(|_| self.computation.outputs.spectra);
        let Some((axis_type, origin)) = axis_type.zip(self.tail.origin) else {
            return Spacing::default();
        };
        let axis = self.tail.columns[layout.results][first - self.tail.start()..].iter();
        let ScalarType::Time(_) = axis_type else {
            return Spacing::of(first, axis.map(|value| value - origin));
        };
        let times = axis.map(|&time| Time::unpack(time).zip(Time::unpack(origin)));
        Spacing::of(
            first,
            times.map(|it| it.map_or(f64::NAN, |(time, origin)| time.seconds_since(origin))),
        )
    }
}
