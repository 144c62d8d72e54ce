//! The engines, which take blocks of a file to their results.
//!
//! A worker has an [`Executor`] for each engine. It adds blocks to the executor's open unit, submits
//! the unit, and later reads the results from the [`Ticket`], in the order in which the blocks were
//! added. A unit may hold a few blocks of a large file, or many whole files.
//!
//! An engine only computes. It may refuse a block, or hand one back undone, and the pipeline then
//! turns to the CPU. `computation` says what is to be computed, `outputs` what is wanted of it, and
//! `layout` how that applies to one file. `policy` chooses the engine. Where rows are cut into segments,
//! the `cutter` does that before an engine gets them.

mod computation;
pub(crate) mod cpu;
mod cutter;
mod layout;
pub(crate) mod opencl;
mod outputs;
pub(crate) mod policy;
mod spectra;

use std::ops::Range;

pub(crate) use self::computation::{Computation, Transform};
pub(crate) use self::cutter::{Cutter, RowTail, Segments, Stretch};
pub(crate) use self::layout::{FileContext, Layout};
pub(crate) use self::outputs::{Accepts, Outputs, RowForm};
pub(crate) use self::spectra::BlockSpectra;
use crate::data::{Columns, TextPool};
use crate::problem::{Problem, Result};
use crate::reduce::{Counts, GroupList, PartialList};
use crate::text::{BlockNotes, Extent, rounded_integer_warning};
use crate::timeline::Clock;

/// One worker's way to an engine.
pub(crate) trait Executor<'a> {
    fn add(&mut self, file: &FileContext, block: Block, clock: &mut Clock) -> Result<Intake>;

    /// Memory in the open unit that a whole file can be read into, or the answer to give instead.
    fn room(&mut self, _bytes: usize, _: &mut Clock) -> Result<&mut [u8], Intake> {
        Err(Intake::Refused)
    }

    /// Adds the file that was read into the `room`, by the places of its blocks there. If it says that
    /// it did, the ticket will have a result for each.
    fn add_room(&mut self, _: &FileContext, _blocks: &[Range<usize>]) -> bool {
        false
    }

    /// Whether the open unit is large enough to be submitted.
    fn is_full(&self) -> bool;

    /// Starts the open unit, and opens another. `None` if it was empty.
    fn submit(&mut self, clock: &mut Clock) -> Result<Option<Box<dyn Ticket + 'a>>>;
}

/// A claim on the results of a unit.
pub(crate) trait Ticket {
    fn is_ready(&self) -> bool;

    /// Waits for the next block that was taken. `rows_before` counts the rows of its file that
    /// have come back so far, by which an engine finds out that it was told a wrong first row.
    fn next(&mut self, rows_before: u64, clock: &mut Clock) -> Result<Returned<'_>>;
}

/// What a worker gives an engine.
#[derive(Clone, Copy)]
pub(crate) enum Block<'a> {
    /// Whole lines. `first_row` may rest on a count of earlier lines that turn out not to be rows.
    Text {
        text: &'a [u8],
        first_row: u64,
    },
    Values(Values<'a>),
    /// Evaluated rows, in a job that cuts them into segments.
    Segments(Stretch<'a>),
    /// A file that was held whole has no more blocks.
    EndOfFile,
}

/// Parsed rows, of which there is at least one.
#[derive(Clone, Copy)]
pub(crate) struct Values<'a> {
    pub columns: &'a Columns,
    /// How many of the file's rows come before these.
    pub first_row: u64,
    /// The file's constants and whole-file terms.
    pub terms: &'a [f64],
    /// The texts that its columns and constants stand for.
    pub texts: &'a TextPool,
    pub wanted: Wanted,
}

/// Which of the job's outputs a block is for. Only a block with too many results to hold at once
/// is given for one part at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wanted {
    All,
    /// Partials and histogram counts.
    Totals,
    Rows,
}

/// An executor's answer to a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intake {
    /// The ticket will have a result for the block, which seems to have so many rows.
    Taken {
        rows: u64,
    },
    /// The block has no result of its own. Its rows, if any, go with the end of the file.
    Absorbed,
    /// The unit must be submitted first.
    NoRoom,
    Refused,
}

pub(crate) enum Returned<'a> {
    /// The notes are there if the engine parsed the block.
    Done(Option<ParseNotes>, BlockResult),
    /// The engine declined the block, or failed.
    Undone(&'a FileContext, Block<'a>),
}

/// What parsing learnt of a block, beside its values.
pub(crate) struct ParseNotes {
    pub rows: u64,
    pub lines: BlockNotes,
    pub extents: Vec<Extent>,
    /// The first doubt about the values, such as that integers were too long for a float.
    pub warning: Option<Box<Problem>>,
}

impl ParseNotes {
    pub fn new(
        layout: &Layout,
        text: &[u8],
        rows: usize,
        lines: BlockNotes,
        extents: Vec<Extent>,
    ) -> Self {
        let Layout { dialect, binding, exact_columns, .. } = layout;
        let column = |&at: &usize| Some((binding.projection.columns.get(at)?, &extents[at]));
        let columns = exact_columns.iter().filter_map(column);
        let warning = rounded_integer_warning(dialect, columns, text).map(Box::new);
        Self { rows: rows as u64, lines, extents, warning }
    }
}

/// One block's share of the job's outputs. Those that the job does not ask for are empty.
#[derive(Default)]
pub(crate) struct BlockResult {
    pub kept_rows: u64,
    /// The sets of rows that the totals are of, if the job groups rows. Sets from different segments
    /// may have the same keys.
    pub groups: Option<Box<GroupList>>,
    /// Partials, counts and measures run through the columns of one group after another.
    pub partials: PartialList,
    pub counts: Counts,
    pub measured: Vec<f64>,
    pub spectra: Option<Box<BlockSpectra>>,
    /// Those of the layout's watched results that have no value here.
    pub absent: Vec<usize>,
    /// The kept rows, column by column, and in the order of their groups.
    pub values: Vec<f64>,
    /// The kept rows in an output format.
    pub encoded: Vec<u8>,
}

impl BlockResult {
    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.groups.as_ref().map_or(0, |groups| groups.bytes())
            + self.partials.bytes()
            + size_of_val(self.measured.as_slice())
            + self.spectra.as_ref().map_or(0, |spectra| size_of_val(&*spectra.sums.values))
            + self.counts.bytes()
            + size_of_val(self.values.as_slice())
            + self.encoded.len()
    }
}
