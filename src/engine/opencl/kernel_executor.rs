//! The executor for a user's kernel. The host evaluates the expressions, the device runs the
//! kernel over the kept rows, and the host reduces what comes back.

use std::mem::take;

use super::pool::{DevicePool, PendingRequest};
use super::request::Request;
use crate::data::{Columns, TextPool};
use crate::engine::cpu::reduce::{block_result, transform_inputs};
use crate::engine::{
    Block, Computation, Executor, FileContext, Intake, Returned, Ticket, Values, Wanted,
};
use crate::expr::Evaluator;
use crate::problem::{Failure, Result};
use crate::timeline::{Clock, Stage};

/// A file's rows are held three times: block by block, joined, and in the slot.
pub(crate) const COPIES_OF_A_FILE: u64 = 3;

pub(crate) struct KernelExecutor<'a> {
    computation: &'a Computation,
    pool: &'a DevicePool,
    most_bytes: usize,
    evaluator: Evaluator,
    /// For a kernel that takes whole files, the current file's rows so far, and their size.
    file_parts: Vec<Columns>,
    file_bytes: usize,
    /// The pool of the latest rows, which a file that is held shares among its blocks.
    texts: TextPool,
    /// The open unit: runs of rows of one file each, and their size.
    pieces: Vec<Columns>,
    owners: Vec<PieceOwner>,
    piece_bytes: usize,
}

/// What the host keeps of a piece while the device has it.
struct PieceOwner {
    file: FileContext,
    /// The axis and the keys, one after another, and the texts among those.
    carried: Vec<f64>,
    texts: TextPool,
}

impl<'a> KernelExecutor<'a> {
    /// A unit holds up to `most_bytes` of values, or one larger file.
    pub fn new(computation: &'a Computation, pool: &'a DevicePool, most_bytes: usize) -> Self {
        Self {
            computation,
            pool,
            most_bytes,
            evaluator: Evaluator::new(computation.isa),
            file_parts: Vec::new(),
            file_bytes: 0,
            texts: TextPool::default(),
            pieces: Vec::new(),
            owners: Vec::new(),
            piece_bytes: 0,
        }
    }

    fn has_room(&self, bytes: usize) -> bool {
        self.pieces.is_empty() || self.piece_bytes + bytes <= self.most_bytes
    }

    fn add_values(
        &mut self,
        file: &FileContext,
        values: Values,
        clock: &mut Clock,
    ) -> Result<Intake> {
        let (computation, binding) = (self.computation, &file.layout.binding);
        let Values { columns, first_row, terms, texts, .. } = values;
        if !self.has_room(columns.rows() * binding.strips.len() * size_of::<f64>()) {
            return Ok(Intake::NoRoom);
        }
        let evaluated = self.evaluator.block(binding, columns, first_row, terms);
        let piece = transform_inputs(&file.layout, evaluated);
        if self.file_parts.is_empty() {
            self.texts.clone_from(texts);
        }
        clock.lap(Stage::Compute);
        if !computation.kernel_takes_whole_files() {
            return Ok(self.add_piece(file, piece));
        }
        self.file_bytes += size_of_val(piece.values());
        self.file_parts.push(piece);
        let bytes = COPIES_OF_A_FILE * self.file_bytes as u64;
        computation.budget.require(bytes, &file.source.shown(), "this kernel")?;
        Ok(Intake::Absorbed)
    }

    fn end_file(&mut self, file: &FileContext) -> Intake {
        if !self.has_room(self.file_bytes) {
            return Intake::NoRoom;
        }
        self.evaluator.end_file();
        self.file_bytes = 0;
        let whole_file = Columns::join(&take(&mut self.file_parts));
        self.add_piece(file, whole_file)
    }

    fn add_piece(&mut self, file: &FileContext, piece: Columns) -> Intake {
        let rows = piece.rows() as u64;
        if rows == 0 {
            return Intake::Absorbed;
        }
        let carried = piece.values()[file.layout.binding.outputs.len() * piece.rows()..].to_vec();
        self.owners.push(PieceOwner { file: file.clone(), carried, texts: take(&mut self.texts) });
        self.piece_bytes += size_of_val(piece.values());
        self.pieces.push(piece);
        Intake::Taken { rows }
    }
}

impl<'a> Executor<'a> for KernelExecutor<'a> {
    fn add(&mut self, file: &FileContext, block: Block, clock: &mut Clock) -> Result<Intake> {
        match block {
            Block::Text { .. } | Block::Segments(_) => Ok(Intake::Refused),
            Block::Values(values) => self.add_values(file, values, clock),
            Block::EndOfFile => Ok(self.end_file(file)),
        }
    }

    fn is_full(&self) -> bool {
        self.piece_bytes >= self.most_bytes
    }

    fn submit(&mut self, clock: &mut Clock) -> Result<Option<Box<dyn Ticket + 'a>>> {
        if self.pieces.is_empty() {
            return Ok(None);
        }
        self.piece_bytes = 0;
        let batch =
            self.pool.kernel_batch(&take(&mut self.pieces), clock).map_err(Failure::Device)?;
        let submitted = self.pool.submit(Request::User(batch));
        clock.lap(Stage::Marshal);
        let owners = take(&mut self.owners);
        Ok(Some(Box::new(KernelTicket {
            computation: self.computation,
            submitted,
            owners,
            done: 0,
        })))
    }
}

struct KernelTicket<'a> {
    computation: &'a Computation,
    submitted: PendingRequest<'a>,
    owners: Vec<PieceOwner>,
    done: usize,
}

impl Ticket for KernelTicket<'_> {
    fn is_ready(&self) -> bool {
        self.submitted.is_ready()
    }

    fn next(&mut self, _: u64, clock: &mut Clock) -> Result<Returned<'_>> {
        let reply = self.submitted.wait(clock)?;
        // No other engine can run the kernel.
        reply.outcome.clone().map_err(Failure::Device)?;
        let Request::User(batch) = &reply.request else {
            unreachable!("a request comes back as it went")
        };
        let PieceOwner { file, carried, texts } = &self.owners[self.done];
        let columns: Vec<&[f64]> = batch.outputs(self.done).chain([carried.as_slice()]).collect();
        let width = file.layout.results + file.layout.binding.program.carried();
        let evaluated = Columns::from_values(width, columns.concat());
        self.done += 1;
        Ok(Returned::Done(
            None,
            block_result(self.computation, file, &evaluated, texts, Wanted::All, clock),
        ))
    }
}
