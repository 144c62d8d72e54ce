//! Takes a unit's results back from the engines, and puts them in order among its events.
//!
//! This is the one place where the CPU covers for a device: it does whatever comes back undone.

use super::event::Event;
use super::outbox::Outbox;
use super::pass::Pass;
use crate::data::Columns;
use crate::engine::cpu::{CpuExecutor, Parser};
use crate::engine::{Block, FileContext, Returned, Ticket, Values, Wanted};
use crate::expr::Evaluator;
use crate::problem::Result;
use crate::spool::Spool;
use crate::timeline::Clock;

/// An event, or the gap for a block that an engine has taken.
pub(super) enum Pending {
    Event(Event),
    Block { side: Side, rows: u64 },
}

/// Which of a worker's two executors is meant.
#[derive(Clone, Copy)]
pub(super) enum Side {
    Cpu,
    Device,
}

/// A run of events, and the tickets for the blocks among them.
pub(super) struct Unit<'a> {
    pub pending: Vec<Pending>,
    pub cpu: Option<Box<dyn Ticket + 'a>>,
    pub device: Option<Box<dyn Ticket + 'a>>,
    pub ends_assignment: bool,
}

impl Unit<'_> {
    pub fn is_ready(&self) -> bool {
        self.cpu.iter().chain(&self.device).all(|ticket| ticket.is_ready())
    }
}

pub(super) struct Collector<'a> {
    pass: &'a Pass<'a>,
    /// The worker's own parser and executor may be in the middle of a later block.
    parser: Parser,
    cpu: CpuExecutor<'a>,
    /// The blocks so far of a file whose terms the device was to take.
    held: Option<(FileContext, Spool<f64>)>,
    /// The rows parsed since the latest file began.
    pub rows_of_file: u64,
    pub outbox: Outbox<'a>,
}

/// The rows of one unit, by where they were handled.
#[derive(Default)]
struct RowCounts {
    cpu: u64,
    device: u64,
    parsed_on_device: u64,
}

impl<'a> Collector<'a> {
    pub fn new(pass: &'a Pass) -> Self {
        let (parser, cpu) = (Parser::new(pass.plan.isa), CpuExecutor::new(&pass.computation));
        Self { pass, parser, cpu, held: None, rows_of_file: 0, outbox: Outbox::new(pass) }
    }

    pub fn collect(&mut self, unit: Unit, clock: &mut Clock) -> Result<()> {
        let Unit { pending, mut cpu, mut device, ends_assignment } = unit;
        let mut counts = RowCounts::default();
        for pending in pending {
            let (ticket, rows, count) = match pending {
                Pending::Event(event) => {
                    self.redo_held(clock)?;
                    self.push(event, clock)?;
                    continue;
                }
                Pending::Block { side: Side::Cpu, rows } => (&mut cpu, rows, &mut counts.cpu),
                Pending::Block { side: Side::Device, rows } => {
                    (&mut device, rows, &mut counts.device)
                }
            };
            let ticket = ticket.as_mut().expect("an engine that took a block gave a ticket");
            match ticket.next(self.rows_of_file, clock)? {
                Returned::Done(notes, result) => {
                    // Only an engine that parsed a block knows its rows.
                    let rows = notes.as_ref().map_or(rows, |notes| notes.rows);
                    *count += rows;
                    if let Some(notes) = notes {
                        counts.parsed_on_device += rows;
                        self.push(Event::Parsed(notes), clock)?;
                    }
                    self.push(Event::Computed(result), clock)?;
                }
                Returned::Undone(file, block) => counts.cpu += self.redo(file, block, clock)?,
            }
        }
        // The slot can be filled again while this thread waits for room in the queue.
        drop(device);
        let counters = &self.pass.counters;
        counters.rows_cpu.add(counts.cpu);
        counters.rows_opencl.add(counts.device);
        counters.rows_parsed_on_device.add(counts.parsed_on_device);
        self.outbox.send(ends_assignment, clock)
    }

    fn push(&mut self, event: Event, clock: &mut Clock) -> Result<()> {
        match &event {
            Event::Start(_) => self.rows_of_file = 0,
            Event::Parsed(notes) => self.rows_of_file += notes.rows,
            _ => {}
        }
        self.outbox.push(event, clock)
    }

    /// Does a block on the CPU. Returns how many rows it has.
    fn redo(&mut self, file: &FileContext, block: Block, clock: &mut Clock) -> Result<u64> {
        self.pass.offload.as_ref().map_or(Ok(()), |offload| offload.check())?;
        let values = match block {
            Block::Text { text, first_row } => {
                self.parser.start_pool(file);
                let notes = self.parser.parse(&file.layout, text, clock);
                self.push(Event::Parsed(notes), clock)?;
                if !file.layout.device_terms.is_empty() {
                    return self.hold(file);
                }
                self.parser.values(file, first_row)
            }
            Block::Values(values) => values,
            Block::Segments(stretch) => {
                let result = self.cpu.reduce(file, &stretch, clock);
                return self
                    .push(Event::Computed(result), clock)
                    .map(|()| stretch.block_rows as u64);
            }
            Block::EndOfFile => return Ok(0),
        };
        let rows = values.columns.rows() as u64;
        if rows > 0 {
            let result = self.cpu.compute(file, values, clock);
            self.push(Event::Computed(result), clock)?;
        }
        Ok(rows)
    }

    /// Keeps the block last parsed until the rest of its file has come. Returns how many rows it has.
    fn hold(&mut self, file: &FileContext) -> Result<u64> {
        let spool =
            || Spool::new(self.pass.plan.budget.worker() / 2).cancelled_by(&self.pass.cancel);
        let (_, blocks) = self.held.get_or_insert_with(|| (file.clone(), spool()));
        let columns = &self.parser.columns;
        if columns.rows() > 0 {
            blocks.push(columns.values().to_vec())?;
        }
        Ok(columns.rows() as u64)
    }

    /// Takes the terms of the file that is held, if one is, and computes its blocks.
    fn redo_held(&mut self, clock: &mut Clock) -> Result<()> {
        let Some((file, mut blocks)) = self.held.take() else { return Ok(()) };
        let (FileContext { layout, constants, .. }, plan) = (&file, self.pass.plan);
        let share = plan.budget.worker() / 2;
        let terms = &Evaluator::new(plan.isa).terms(
            &layout.binding,
            &constants.values,
            &mut blocks,
            share,
        )?;
        let mut first_row = 0;
        blocks.hand_over(|values| {
            let (columns, texts) =
                (&Columns::from_values(layout.binding.width(), values), &constants.texts);
            let values = Values { columns, first_row, terms, texts, wanted: Wanted::All };
            first_row += self.redo(&file, Block::Values(values), clock)?;
            Ok(())
        })
    }
}
