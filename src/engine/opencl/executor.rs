//! The executor for the built-in kernels. A unit is one batch, packed into one slot.

use std::mem::take;
use std::ops::Range;

use super::pool::{DevicePool, PendingRequest, Request};
use super::{DeviceBatch, DeviceResults, Placed, Recipe, TextShape};
use crate::data::Columns;
use crate::engine::cpu::reduce::{self, absent_results, add_kept_rows};
use crate::engine::{
    Block, BlockResult, Computation, Executor, FileContext, Intake, ParseNotes, Returned, Ticket,
    Values, Wanted,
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
    blocks: Vec<PackedBlock>,
}

/// Where a block is in its batch.
struct PackedBlock {
    file: FileContext,
    placed: Placed,
    /// `None` for a block that the host parsed.
    text: Option<PackedText>,
}

struct PackedText {
    bytes: Range<usize>,
    lines: u64,
    first_row: u64,
}

impl<'a> DeviceExecutor<'a> {
    pub fn new(computation: &'a Computation, pool: &'a DevicePool, recipe: Recipe) -> Self {
        Self { computation, pool, recipe, batch: None, blocks: Vec::new() }
    }

    /// The batch for a block of this size, or the answer to give instead.
    fn batch_for(
        &mut self,
        file: &FileContext,
        rows: usize,
        bytes: usize,
        clock: &mut Clock,
    ) -> Result<&mut DeviceBatch, Intake> {
        let layout = &file.layout;
        if !layout.device_can_compute
            || !DeviceBatch::takes(&self.recipe, layout.contents(), rows)
            || layout.bin_count() > MOST_BINS_A_BLOCK
        {
            return Err(Intake::Refused);
        }
        if self.batch.is_none() {
            // If no slot can be had, the pool keeps the failure for the pipeline to act on.
            self.batch = Some(self.pool.batch(self.recipe, bytes, clock).or(Err(Intake::Refused))?);
        }
        self.batch.as_deref_mut().filter(|batch| batch.has_room(bytes)).ok_or(Intake::NoRoom)
    }

    fn pack(
        &mut self,
        file: &FileContext,
        block: Block,
        clock: &mut Clock,
    ) -> Result<usize, Intake> {
        let contents = file.layout.contents();
        let (placed, text, rows) = match block {
            Block::Text { text, first_row } if file.layout.device_can_parse => {
                let shape =
                    TextShape::of(text, contents.dialect.syntax.line_end).ok_or(Intake::Refused)?;
                let batch = self.batch_for(file, shape.rows, text.len(), clock)?;
                let (placed, bytes) =
                    batch.add_text(contents, text, shape, first_row, &file.constants.values);
                (
                    placed,
                    Some(PackedText { bytes, lines: shape.lines as u64, first_row }),
                    shape.rows,
                )
            }
            Block::Values(Values { columns, first_row, terms, wanted: Wanted::All, .. }) => {
                let bytes = size_of_val(columns.values());
                let batch = self.batch_for(file, columns.rows(), bytes, clock)?;
                (batch.add_values(contents, columns, first_row, terms), None, columns.rows())
            }
            _ => return Err(Intake::Refused),
        };
        self.blocks.push(PackedBlock { file: file.clone(), placed, text });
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

    fn is_full(&self) -> bool {
        self.batch.as_ref().is_some_and(|batch| batch.is_heavy())
    }

    fn submit(&mut self, clock: &mut Clock) -> Result<Option<Box<dyn Ticket + 'a>>> {
        let Some(batch) = self.batch.take() else { return Ok(None) };
        let submitted = self.pool.submit(Request::Builtin(batch));
        clock.lap(Stage::Marshal);
        Ok(Some(Box::new(DeviceTicket {
            computation: self.computation,
            submitted,
            blocks: take(&mut self.blocks),
            done: 0,
            undone: Default::default(),
        })))
    }
}

struct DeviceTicket<'a> {
    computation: &'a Computation,
    submitted: PendingRequest<'a>,
    blocks: Vec<PackedBlock>,
    done: usize,
    /// The values and terms of the block last handed back.
    undone: (Columns, Vec<f64>),
}

impl Ticket for DeviceTicket<'_> {
    fn is_ready(&self) -> bool {
        self.submitted.is_ready()
    }

    fn next(&mut self, rows_before: u64, clock: &mut Clock) -> Result<Returned<'_>> {
        let reply = self.submitted.wait(clock)?;
        let Request::Builtin(batch) = &reply.request else {
            unreachable!("a request comes back as it went")
        };
        let PackedBlock { file, placed, text } = &self.blocks[self.done];
        self.done += 1;
        let is_misnumbered = self.computation.program().uses_row()
            && text.as_ref().is_some_and(|text| text.first_row != rows_before);
        let results = (reply.outcome.is_ok() && !is_misnumbered).then(|| batch.results(placed));
        if let Some(results) = results.flatten() {
            let result = block_result(self.computation, file, &results, clock);
            let notes = text.as_ref().map(|text| {
                let (bytes, lines) = (
                    &batch.bytes()[text.bytes.clone()],
                    BlockNotes::clean(text.lines, results.rows as u64),
                );
                ParseNotes::new(&file.layout, bytes, results.rows, lines, results.extents)
            });
            return Ok(Returned::Done(notes, result));
        }
        let block = match text {
            Some(text) => {
                Block::Text { text: &batch.bytes()[text.bytes.clone()], first_row: rows_before }
            }
            None => {
                let (columns, first_row, terms) = batch.values(placed, file.layout.binding.width());
                self.undone = (columns, terms);
                let (columns, terms) = &self.undone;
                Block::Values(Values {
                    columns,
                    first_row,
                    terms,
                    texts: &file.constants.texts,
                    wanted: Wanted::All,
                })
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
