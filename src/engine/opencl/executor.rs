//! The executor for the built-in kernels. A unit is one batch, packed into one slot.

use std::mem::take;
use std::ops::Range;

use super::batch::{GivenBlock, TextShape};
use super::pool::{DevicePool, PendingRequest};
use super::request::Request;
use super::{DeviceBatch, DeviceResults, Recipe};
use crate::data::Columns;
use crate::engine::cpu::reduce::{self, absent_results, add_kept_rows};
use crate::engine::{
    Block, BlockResult, Computation, Executor, FileContext, Intake, Layout, ParseNotes, Returned,
    Ticket, Values, Wanted,
};
use crate::problem::Result;
use crate::reduce::{Counts, Partial, PartialList};
use crate::text::BlockNotes;
use crate::timeline::{Clock, Stage};

/// The device returns every bin of every block. Past this many, listing hits on the CPU is cheaper.
const MOST_BINS_A_BLOCK: usize = 1 << 18;

pub(crate) struct DeviceExecutor<'a> {
    computation: &'a Computation,
    pool: &'a DevicePool,
    recipe: Recipe,
    batch: Option<Box<DeviceBatch>>,
    /// The file of each of the batch's blocks.
    files: Vec<FileContext>,
}

impl<'a> DeviceExecutor<'a> {
    pub fn new(computation: &'a Computation, pool: &'a DevicePool, recipe: Recipe) -> Self {
        Self { computation, pool, recipe, batch: None, files: Vec::new() }
    }

    /// The batch for so many bytes, or the answer to give instead.
    fn batch_for(&mut self, bytes: usize, clock: &mut Clock) -> Result<&mut DeviceBatch, Intake> {
        // One that is empty would never be submitted to make room.
        self.batch.take_if(|batch| self.files.is_empty() && !batch.has_room(bytes));
        if self.batch.is_none() {
            // If no slot can be had, the pool keeps the failure for the pipeline to act on.
            self.batch = Some(self.pool.batch(self.recipe, bytes, clock).or(Err(Intake::Refused))?);
        }
        self.batch.as_deref_mut().filter(|batch| batch.has_room(bytes)).ok_or(Intake::NoRoom)
    }

    fn check(&self, layout: &Layout, rows: usize) -> Result<(), Intake> {
        let takes = layout.device_can_compute
            && DeviceBatch::takes(&self.recipe, layout, rows)
            && layout.bin_count() <= MOST_BINS_A_BLOCK;
        if takes { Ok(()) } else { Err(Intake::Refused) }
    }

    fn pack(
        &mut self,
        file: &FileContext,
        block: Block,
        clock: &mut Clock,
    ) -> Result<usize, Intake> {
        let (layout, line_end) = (&file.layout, file.layout.dialect.syntax.line_end);
        let rows = match block {
            Block::Text { text, first_row } if layout.device_can_parse => {
                let shape = TextShape::of(text, line_end).ok_or(Intake::Refused)?;
                self.check(layout, shape.likely_rows())?;
                self.batch_for(text.len(), clock)?.add_text(file, text, shape, first_row);
                match self.computation.program().uses_row() {
                    true => shape.rows_in(text, line_end),
                    false => shape.likely_rows(),
                }
            }
            Block::Values(Values { columns, first_row, terms, wanted: Wanted::All, .. }) => {
                self.check(layout, columns.rows())?;
                let batch = self.batch_for(size_of_val(columns.values()), clock)?;
                batch.add_values(layout, columns, first_row, terms);
                columns.rows()
            }
            _ => return Err(Intake::Refused),
        };
        self.files.push(file.clone());
        clock.lap(Stage::Marshal);
        Ok(rows)
    }
}

impl<'a> Executor<'a> for DeviceExecutor<'a> {
    fn add(&mut self, file: &FileContext, block: Block, clock: &mut Clock) -> Result<Intake> {
        Ok(match self.pack(file, block, clock) {
            Ok(rows) => Intake::Taken { rows: rows as u64 },
            Err(answer) => answer,
        })
    }

    fn room(&mut self, bytes: usize, clock: &mut Clock) -> Result<&mut [u8], Intake> {
        self.batch_for(bytes, clock).map(|batch| batch.room(bytes))
    }

    fn add_room(&mut self, file: &FileContext, blocks: &[Range<usize>]) -> bool {
        let is_taken = file.layout.device_can_parse
            && self.check(&file.layout, 1).is_ok()
            && self.batch.as_mut().is_some_and(|batch| batch.add_room(file, blocks));
        self.files.extend(blocks.iter().filter(|_| is_taken).map(|_| file.clone()));
        is_taken
    }

    fn is_full(&self) -> bool {
        self.batch.as_ref().is_some_and(|batch| batch.is_heavy())
    }

    fn submit(&mut self, clock: &mut Clock) -> Result<Option<Box<dyn Ticket + 'a>>> {
        // A batch whose room was never filled stays open.
        let Some(batch) = self.batch.take_if(|_| !self.files.is_empty()) else { return Ok(None) };
        let submitted = self.pool.submit(Request::Builtin(batch));
        clock.lap(Stage::Marshal);
        Ok(Some(Box::new(DeviceTicket {
            computation: self.computation,
            submitted,
            files: take(&mut self.files),
            done: 0,
            undone: Columns::default(),
        })))
    }
}

struct DeviceTicket<'a> {
    computation: &'a Computation,
    submitted: PendingRequest<'a>,
    files: Vec<FileContext>,
    done: usize,
    /// The values of the block last handed back.
    undone: Columns,
}

impl Ticket for DeviceTicket<'_> {
    fn is_ready(&self) -> bool {
        self.submitted.is_ready()
    }

    fn next(&mut self, rows_before: u64, clock: &mut Clock) -> Result<Returned<'_>> {
        let Request::Builtin(batch) = &self.submitted.wait(clock)?.request else {
            unreachable!("a request comes back as it went")
        };
        let (block, file) = (self.done, &self.files[self.done]);
        self.done += 1;
        let is_misnumbered = |results: &DeviceResults| {
            self.computation.program().uses_row()
                && results.text.is_some()
                && results.first_row != rows_before
        };
        if let Some(results) = batch.results(block).filter(|it| !is_misnumbered(it)) {
            let result = block_result(self.computation, file, &results, clock);
            let notes = results.text.map(|(text, lines)| {
                let lines = BlockNotes::clean(lines as u64, results.rows as u64);
                ParseNotes::new(&file.layout, text, results.rows, lines, results.extents)
            });
            return Ok(Returned::Done(notes, result));
        }
        let block = match batch.given(block) {
            GivenBlock::Text(text) => Block::Text { text, first_row: rows_before },
            GivenBlock::Values { columns, first_row, terms } => {
                self.undone = columns;
                let (columns, texts) = (&self.undone, &file.constants.texts);
                Block::Values(Values { columns, first_row, terms, texts, wanted: Wanted::All })
            }
        };
        Ok(Returned::Undone(file, block))
    }
}

/// The device has sums for every strip, the axis and the mask included. Rows that have keys come
/// back whole, and the host groups them.
fn block_result(
    computation: &Computation,
    file: &FileContext,
    results: &DeviceResults,
    clock: &mut Clock,
) -> BlockResult {
    let (layout, texts) = (&file.layout, &file.constants.texts);
    let evaluated = || Columns::from_values(layout.binding.strips.len(), results.outputs.to_vec());
    if computation.groups_rows() {
        return reduce::block_result(computation, file, &evaluated(), texts, Wanted::All, clock);
    }
    let sums: Vec<Partial> = results.sums.iter().map(Partial::from_sums).collect();
    let mask = sums.last().filter(|_| computation.program().has_filter());
    let mut result = BlockResult {
        kept_rows: mask.map_or(results.rows as u64, Partial::count),
        counts: Counts::Dense(results.counts.iter().copied().map(u64::from).collect()),
        ..BlockResult::default()
    };
    if let Some(needs) = computation.outputs.needs {
        result.partials = PartialList::new(needs);
        sums[..layout.results].iter().for_each(|partial| result.partials.push(partial));
    }
    clock.lap(Stage::Reduce);
    if computation.outputs.row_form().is_some() {
        let evaluated = evaluated();
        result.absent = absent_results(layout, &evaluated);
        add_kept_rows(computation, file, &evaluated, texts, &mut result, clock);
    } else {
        result.absent =
            layout.watched.iter().copied().filter(|&strip| sums[strip].count() == 0).collect();
    }
    result
}
