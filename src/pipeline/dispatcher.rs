//! Gives a worker's blocks to the engines, and keeps their units in order until they come back.
//!
//! A worker does not wait for a device after each unit, but goes on to its next assignment. So it
//! must `drain` before it waits for anything else: the merge may be waiting for those units.

use std::collections::VecDeque;
use std::mem::take;
use std::ops::Range;

use super::collector::{Collector, Pending, Side, Unit};
use super::event::{Event, Events, FileStart};
use super::offload::Offload;
use super::pass::Pass;
use super::reorder::{Producer, Reservation};
use crate::data::TextPool;
use crate::engine::cpu::CpuExecutor;
use crate::engine::policy::Route;
use crate::engine::{Block, Cutter, Executor, FileContext, Intake, RowTail, Values, Wanted};
use crate::problem::Result;
use crate::timeline::Clock;

pub(super) struct Dispatcher<'a> {
    pass: &'a Pass<'a>,
    cpu: CpuExecutor<'a>,
    device: Option<Box<dyn Executor<'a> + 'a>>,
    route: Route,
    /// It is the worker's own, since one file's segments may go to both engines.
    cutter: Option<Cutter<'a>>,
    /// The events of the open unit, with gaps for its blocks, and the memory that they hold.
    pending: Vec<Pending>,
    pending_bytes: usize,
    submitted: VecDeque<Unit<'a>>,
    collector: Collector<'a>,
    /// The stored bytes read since the last unit was submitted.
    pub bytes_read: u64,
    pub clock: Clock,
}

impl<'a> Dispatcher<'a> {
    pub fn new(pass: &'a Pass, clock: Clock) -> Self {
        let Pass { computation, offload, .. } = pass;
        Self {
            pass,
            cpu: CpuExecutor::new(computation),
            device: offload.as_ref().map(|offload| offload.executor(computation)),
            route: Route::Cpu,
            cutter: computation.segments.map(|segments| Cutter::new(computation, segments)),
            pending: Vec::new(),
            pending_bytes: 0,
            submitted: VecDeque::new(),
            collector: Collector::new(pass),
            bytes_read: 0,
            clock,
        }
    }

    pub fn begin_assignment(&mut self, producer: Producer<'a, Events>) {
        self.collector.outbox.add_producer(producer);
        self.choose_route();
    }

    pub fn end_assignment(&mut self) -> Result<()> {
        self.submit(true)
    }

    /// The number of the earliest assignment that is not finished.
    pub fn earliest(&self) -> u64 {
        self.collector.outbox.earliest()
    }

    pub fn push(&mut self, event: Event) {
        self.pending_bytes += event.bytes();
        self.pending.push(Pending::Event(event));
    }

    /// Gives the device a block to parse, if that is the route. Returns the rows that the block
    /// seems to have, or `None` if the host must parse it.
    pub fn offer_text(
        &mut self,
        file: &FileContext,
        text: &[u8],
        first_row: u64,
    ) -> Result<Option<u64>> {
        if self.route != Route::Text {
            return Ok(None);
        }
        Ok(match self.offer(Side::Device, file, Block::Text { text, first_row })? {
            Intake::Taken { rows } => Some(rows),
            _ => None,
        })
    }

    /// Memory of the device that a whole file can be read into, if that is the route.
    pub fn room(&mut self, bytes: usize) -> Result<Option<&mut [u8]>> {
        if self.device_room(bytes).is_err_and(|answer| answer == Intake::NoRoom) {
            self.submit(false)?;
        }
        Ok(self.device_room(bytes).ok())
    }

    fn device_room(&mut self, bytes: usize) -> Result<&mut [u8], Intake> {
        let device = self.device.as_mut().filter(|_| self.route == Route::Text);
        device.ok_or(Intake::Refused)?.room(bytes, &mut self.clock)
    }

    /// Starts the file that was read into the `room` and adds its blocks, if the device takes them.
    pub fn add_room(&mut self, start: FileStart, blocks: &[Range<usize>]) -> bool {
        if !self.device.as_mut().is_some_and(|device| device.add_room(&start.file, blocks)) {
            return false;
        }
        self.push(Event::Start(start));
        self.pending.extend(blocks.iter().map(|_| Pending::Block { side: Side::Device, rows: 0 }));
        true
    }

    pub fn add_values(&mut self, file: &FileContext, mut values: Values) -> Result<()> {
        let Values { columns, first_row, .. } = values;
        let (computation, rows) = (&self.pass.computation, columns.rows());
        let has_result_a_row =
            computation.outputs.row_form().is_some() || computation.groups_rows();
        let rows_at_once =
            computation.rows_at_once(&file.layout, rows).filter(|_| has_result_a_row);
        let Some(rows_at_once) = rows_at_once else { return self.add_rows(file, values) };
        // The bits of a sum depend on its block, so only the rows themselves can go in slices.
        // Those of groups are the same slices in every run.
        if computation.outputs.has_totals() && !computation.groups_rows() {
            self.add(file, Block::Values(Values { wanted: Wanted::Totals, ..values }))?;
            values.wanted = Wanted::Rows;
        }
        for start in (0..rows).step_by(rows_at_once) {
            let columns = &columns.slice(start..rows.min(start + rows_at_once));
            let first_row = first_row + start as u64;
            self.add_rows(file, Values { columns, first_row, ..values })?;
            self.flush_if_full()?;
        }
        Ok(())
    }

    /// Gives an engine the rows, or the segments that they complete.
    fn add_rows(&mut self, file: &FileContext, values: Values) -> Result<()> {
        let Some(mut cutter) = self.cutter.take() else {
            return self.add(file, Block::Values(values));
        };
        let stretch = cutter.add(
            &file.layout,
            &self.cpu.evaluate(file, values, &mut self.clock),
            values.texts,
        );
        let added = self.add(file, Block::Segments(stretch));
        self.cutter = Some(cutter);
        added
    }

    /// Says which rows come before the next, in a job that cuts them into segments.
    pub fn resume_segments(&mut self, tail: RowTail) {
        if let Some(cutter) = &mut self.cutter {
            cutter.tail = tail;
        }
    }

    /// Ends a file that was held, and whose blocks shared these texts.
    pub fn end_file(&mut self, file: &FileContext, texts: &TextPool) -> Result<()> {
        let cutter = self.cutter.take();
        let whole = cutter.as_ref().and_then(|cutter| cutter.whole_file(&file.layout, texts));
        let added = whole.map_or(Ok(()), |stretch| self.add(file, Block::Segments(stretch)));
        self.cutter = cutter;
        self.resume_segments(RowTail::default());
        added.and_then(|()| self.add(file, Block::EndOfFile))
    }

    /// The CPU takes whatever the device is not offered or refuses.
    fn add(&mut self, file: &FileContext, block: Block) -> Result<()> {
        if self.route == Route::Cpu || self.offer(Side::Device, file, block)? == Intake::Refused {
            self.offer(Side::Cpu, file, block)?;
        }
        Ok(())
    }

    fn offer(&mut self, side: Side, file: &FileContext, block: Block) -> Result<Intake> {
        let intake = match (side, &mut self.device) {
            (Side::Cpu, _) => self.cpu.add(file, block, &mut self.clock)?,
            (Side::Device, Some(device)) => device.add(file, block, &mut self.clock)?,
            (Side::Device, None) => Intake::Refused,
        };
        match intake {
            Intake::Taken { rows } => self.pending.push(Pending::Block { side, rows }),
            Intake::NoRoom => {
                self.submit(false)?;
                if self.route == Route::Cpu {
                    return Ok(Intake::Refused);
                }
                return self.offer(side, file, block);
            }
            Intake::Absorbed | Intake::Refused => {}
        }
        Ok(intake)
    }

    pub fn flush_if_full(&mut self) -> Result<()> {
        let is_full = self.cpu.is_full()
            || self.device.as_ref().is_some_and(|device| device.is_full())
            || self.pending_bytes >= self.pass.computation.unit_bytes()
            // A long file must still show progress, and have its faults judged.
            || self.bytes_read > 2 * self.pass.plan.batch_bytes as u64;
        if is_full {
            return self.submit(false);
        }
        // A slot that is given back early saves pinning another.
        while self.submitted.front().is_some_and(Unit::is_ready) {
            self.collect_oldest()?;
        }
        Ok(())
    }

    /// Submits the open unit. Then collects the units that are ready, and waits for the oldest
    /// while too many are out.
    fn submit(&mut self, ends_assignment: bool) -> Result<()> {
        let device = self.device.as_mut().map(|device| device.submit(&mut self.clock));
        let room = Vec::with_capacity(self.pending.len());
        self.submitted.push_back(Unit {
            pending: std::mem::replace(&mut self.pending, room),
            cpu: self.cpu.submit(&mut self.clock)?,
            device: device.transpose()?.flatten(),
            ends_assignment,
        });
        self.pending_bytes = 0;
        self.pass.counters.bytes_read.add(take(&mut self.bytes_read));
        let most = self.pass.offload.as_ref().map_or(0, Offload::most_in_flight);
        loop {
            let must_wait = self.in_flight() >= most || self.submitted.len() > 2 * most;
            if !self.submitted.front().is_some_and(|oldest| must_wait || oldest.is_ready()) {
                break;
            }
            self.collect_oldest()?;
        }
        self.choose_route();
        Ok(())
    }

    fn in_flight(&self) -> usize {
        self.submitted.iter().filter(|unit| unit.device.is_some()).count()
    }

    fn choose_route(&mut self) {
        let offload = self.pass.offload.as_ref();
        self.route = offload.map_or(Route::Cpu, |offload| offload.route(self.in_flight()));
    }

    /// Collects every unit that has been submitted, however long that takes.
    pub fn drain(&mut self) -> Result<()> {
        while !self.submitted.is_empty() {
            self.collect_oldest()?;
        }
        Ok(())
    }

    fn collect_oldest(&mut self) -> Result<()> {
        let oldest = self.submitted.pop_front();
        oldest.map_or(Ok(()), |unit| self.collector.collect(unit, &mut self.clock))
    }

    pub fn flush_and_drain(&mut self) -> Result<()> {
        self.submit(false)?;
        self.drain()
    }

    /// The rows of the current file so far, once all its blocks have been parsed.
    pub fn rows_of_file(&mut self) -> Result<u64> {
        self.flush_and_drain().map(|()| self.collector.rows_of_file)
    }

    /// Waits until the worker may use this much memory beyond its own share.
    pub fn reserve(&mut self, bytes: usize) -> Result<Reservation<'a, Events>> {
        self.drain()?;
        self.collector.outbox.reserve(bytes, &mut self.clock)
    }
}
