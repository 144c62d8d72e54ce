//! A worker: reads the files of an assignment, and gives their blocks to its dispatcher.
//!
//! `crew` finds it its next work, and `lending` shares a long text with workers that have none.

mod crew;
mod lending;

use std::io;
use std::ops::Range;
use std::sync::Arc;

use crossbeam_channel::Receiver;

pub(super) use self::crew::Crew;
use self::lending::Lender;
use super::FileResult;
use super::direct::DirectReader;
use super::dispatcher::Dispatcher;
use super::event::{Event, Events, FileStart};
use super::held::HeldBlocks;
use super::opener::Opener;
use super::pass::Pass;
use super::planner::{Assignment, Item, Part, SharedFile};
use super::reorder::Reservation;
use super::tables::FileTables;
use crate::engine::cpu::Parser;
use crate::engine::{FileContext, RowTail};
use crate::expr::Evaluator;
use crate::problem::{Failure, Result};
use crate::source::{Content, ReadMethod, Source, Stop, Text, changed};
use crate::spool::Spool;
use crate::text::{Conversion, Reviewed, TableText, cut_short_warning};
use crate::timeline::{Stage, Thread};

pub(super) struct WorkerFailure {
    /// The number of the earliest assignment that the worker left unfinished.
    pub assignment: u64,
    pub failure: Failure,
}

pub(super) fn run<'a>(
    pass: &'a Pass,
    assignments: &Receiver<Assignment<'a>>,
    crew: Crew<'a>,
    number: usize,
) -> Result<(), WorkerFailure> {
    let mut worker = Worker {
        pass,
        opener: Opener::new(pass),
        direct: DirectReader::new(pass),
        parser: Parser::new(pass.plan.isa),
        evaluator: Evaluator::new(pass.plan.isa),
        dispatcher: Dispatcher::new(pass, pass.timeline.clock(Thread::Worker, number)),
        lender: Lender::new(&crew, &pass.lent[number]),
        crew,
        helped: None,
    };
    let worked = worker.work(assignments, number);
    let assignment = worker.helped.unwrap_or(worker.dispatcher.earliest());
    worked.map_err(|failure| WorkerFailure { assignment, failure })
}

struct Worker<'a> {
    pass: &'a Pass<'a>,
    opener: Opener<'a>,
    direct: DirectReader<'a>,
    parser: Parser,
    /// Takes the whole-file terms.
    evaluator: Evaluator,
    dispatcher: Dispatcher<'a>,
    crew: Crew<'a>,
    lender: Lender<'a>,
    /// The number of the assignment whose blocks it is computing for another worker.
    helped: Option<u64>,
}

/// A buffer for a file's bytes, and one for their text in case the bytes are mapped.
type Buffers = [Vec<u8>; 2];

/// A file, or a part of one, that is being read.
struct Reading<'a> {
    file: FileContext,
    rows: u64,
    /// Whether `rows` counts lines that a device has yet to parse.
    rows_are_estimated: bool,
    /// The parsed blocks, if they cannot be computed yet.
    held: Option<Spool<f64>>,
    reservation: Option<Reservation<'a, Events>>,
    has_failed: bool,
    /// The stored bytes that have not been counted as progress.
    uncounted_bytes: u64,
}

impl<'a> Worker<'a> {
    fn work(&mut self, assignments: &Receiver<Assignment<'a>>, number: usize) -> Result<()> {
        let mut buffers = Buffers::default();
        while let Some(Assignment { items, producer }) = self.next(assignments, number)? {
            self.dispatcher.begin_assignment(producer);
            for item in items {
                self.pass.cancel.check()?;
                match item {
                    Item::Done(result) => self.dispatcher.push(Event::Done(result)),
                    Item::File(source) => self.read_file(source, &mut buffers)?,
                    Item::Part(part) => self.read_part(part, &mut buffers)?,
                }
                self.dispatcher.flush_if_full()?;
            }
            self.dispatcher.end_assignment()?;
        }
        Ok(())
    }

    fn reading(&mut self, file: &FileContext, stored_bytes: u64, is_held: bool) -> Reading<'a> {
        self.parser.start_file();
        self.dispatcher.resume_segments(RowTail::default());
        if is_held {
            self.parser.start_pool(file);
        }
        let spool =
            || Spool::new(self.pass.plan.budget.worker() / 2).cancelled_by(&self.pass.cancel);
        Reading {
            file: file.clone(),
            rows: 0,
            rows_are_estimated: false,
            held: is_held.then(spool),
            reservation: None,
            has_failed: false,
            uncounted_bytes: stored_bytes,
        }
    }

    fn read_file(&mut self, source: Arc<Source>, [buffer, spare]: &mut Buffers) -> Result<()> {
        let Pass { plan, cancel, .. } = self.pass;
        if self.direct.read(&source, &mut self.opener, &mut self.dispatcher)? {
            return Ok(());
        }
        if source.is_stream() {
            // It may keep this thread waiting, while the merge waits for earlier results.
            self.dispatcher.drain()?;
        }
        let content = match source.open(plan.read_method(source.size(), false), cancel) {
            Ok(content) => content,
            Err(cause) => return self.fail_file(source, cause.into()),
        };
        let bytes = content.bytes(0, buffer);
        let text = bytes.and_then(|it| it.decoded(&plan.decoding, &self.crew.frames, spare));
        self.dispatcher.clock.lap(Stage::Read);
        let Some(choice) = plan.table else {
            let stored_bytes = if source.is_stream() { u64::MAX } else { source.size() };
            let reading = self.read_text(source, text, &*content, None, stored_bytes)?;
            drop(content);
            return reading.map_or(Ok(()), |reading| self.end_file(reading));
        };

        let (pass, mut window, mut turn) = (self.pass, (0, None), Ok(()));
        let found = text.map_err(Stop::from).and_then(|mut text| {
            let tables = FileTables::find(pass, &source, &mut text, |text| {
                let bytes = text.window_bytes() + content.window_bytes();
                turn = cancel.check().and_then(|()| self.take_turn(&mut window, bytes));
                turn.is_ok()
            })?;
            content.check_unchanged()?;
            Ok((tables.chosen(choice, &source)?, tables))
        });
        drop(window);
        turn?;
        self.dispatcher.clock.lap(Stage::Parse);
        match found {
            Ok((chosen, mut tables)) => {
                self.dispatcher.bytes_read += source.size();
                let mut chosen = chosen.into_iter();
                chosen.try_for_each(|table| self.read_table(table, &mut tables, &*content, buffer))
            }
            Err(stop) => {
                self.fail_file(source, content.check_unchanged().err().map_or(stop, Stop::from))
            }
        }
    }

    /// Reads one of the tables that were found in `content`.
    fn read_table(
        &mut self,
        (source, table): (Arc<Source>, TableText),
        tables: &mut FileTables,
        content: &(dyn Content + 'static),
        buffer: &mut Vec<u8>,
    ) -> Result<()> {
        if self.pass.tables_again.as_ref().is_some_and(|paths| !paths.contains(&source.path)) {
            return Ok(());
        }
        let file = source.file.as_ref().unwrap_or(&source);
        let reopened = (!tables.has_copy()).then(|| file.open(ReadMethod::Read, &self.pass.cancel));
        let reopened = match reopened.transpose() {
            Ok(reopened) => reopened,
            Err(cause) => return self.fail_file(source, cause.into()),
        };
        let content = reopened.as_deref().unwrap_or(content);
        let text = tables.text(&table, content, buffer);
        if let Some(reading) = self.read_text(source, text, content, Some(&table), 0)? {
            self.end_file(reading)?;
        }
        self.dispatcher.flush_if_full()
    }

    /// Reads all of a text that stands for `stored_bytes`. It gives `None` if the file has failed
    /// before its first block.
    fn read_text(
        &mut self,
        source: Arc<Source>,
        text: io::Result<Text>,
        content: &(dyn Content + 'static),
        table: Option<&TableText>,
        stored_bytes: u64,
    ) -> Result<Option<Reading<'a>>> {
        let opened = text.map_err(Stop::from).and_then(|mut text| {
            let head = self.opener.detect(&mut text, table)?;
            Ok((text, head.head.data_start as u64, self.opener.start(&source, head)?))
        });
        self.dispatcher.clock.lap(Stage::Parse);
        let (mut text, data_start, start) = match opened {
            Ok(opened) => opened,
            Err(stop) => {
                let stop = content.check_unchanged().err().map_or(stop, Stop::from);
                self.dispatcher.bytes_read += stored_bytes.min(source.size());
                self.dispatcher.push(Event::Done(FileResult::stopped(source, stop).into()));
                return Ok(None);
            }
        };
        let Pass { computation, plan, .. } = self.pass;
        // Only a file's length says what a long segment of it takes.
        let has_long_segments = computation.segment_bytes(&start.file.layout, u64::MAX)
            > plan.budget.worker() as u64 / 2;
        // Rows that wait for their segment need the texts of earlier blocks.
        let cuts_text = computation.segments.is_some()
            && start.file.layout.binding.projection.has(|it| *it == Conversion::Text);
        let is_held = computation.holds_whole_files() || has_long_segments || cuts_text;
        let mut reading = self.reading(&start.file, stored_bytes, is_held);
        self.dispatcher.push(Event::Start(start));
        self.read_blocks(&mut reading, &mut text, content, data_start..u64::MAX)?;
        if !source.is_stream() {
            self.dispatcher.bytes_read += reading.uncounted_bytes;
        }
        Ok(Some(reading))
    }

    /// Computes any blocks that were held, now that the file has been read.
    fn end_file(&mut self, reading: Reading) -> Result<()> {
        self.dispatcher.clock.lap(Stage::Read);
        if let Some(blocks) = reading.held.filter(|held| held.len() > 0 && !reading.has_failed) {
            let held = HeldBlocks { file: &reading.file, blocks, texts: &self.parser.texts };
            held.compute_file(self.pass, &mut self.evaluator, &mut self.dispatcher)?;
        }
        self.dispatcher.push(Event::End);
        Ok(())
    }

    fn fail_file(&mut self, source: Arc<Source>, stop: Stop) -> Result<()> {
        self.dispatcher.bytes_read += source.size();
        self.dispatcher.push(Event::Done(FileResult::stopped(source, stop).into()));
        Ok(())
    }

    fn read_part(&mut self, part: Part, buffers: &mut Buffers) -> Result<()> {
        let Part { file: shared, bytes, row_counts, tails } = part;
        let source = &shared.source;
        let Some((start, data_start)) = self.shared_table(&shared, &mut buffers[0]) else {
            // The first part reads it all, and so meets any fault and reports it.
            return if bytes.start == 0 { self.read_file(source.clone(), buffers) } else { Ok(()) };
        };
        let file = start.file.clone();
        let is_held = tails.is_some() || row_counts.as_ref().is_some_and(|relay| !relay.is_first());
        let mut reading = self.reading(&file, bytes.end - bytes.start, is_held);
        if bytes.start == 0 {
            self.dispatcher.push(Event::Start(FileStart { is_shared: true, ..start }));
        }
        if !source.is_abandoned() || bytes.start == 0 {
            self.read_range(&mut reading, data_start, bytes.clone(), &mut buffers[0])?;
        }
        self.dispatcher.clock.lap(Stage::Read);
        self.dispatcher.bytes_read += reading.uncounted_bytes;

        let mut first_row = 0;
        if let Some(relay) = row_counts {
            first_row = relay.receive(&mut self.dispatcher)?;
            self.settle_rows(&mut reading)?;
            relay.send(first_row + reading.rows);
        }
        if let Some(blocks) = reading.held {
            let held = HeldBlocks { file: &file, blocks, texts: &self.parser.texts };
            held.compute_part(
                self.pass,
                &mut self.evaluator,
                &mut self.dispatcher,
                first_row,
                tails,
            )?;
        }
        if bytes.end == source.size() {
            self.dispatcher.push(Event::End);
        }
        Ok(())
    }

    /// The first event of a file that is read in parts and the offset of its data, unless it has a
    /// fault there or one reader must take all of it.
    fn shared_table(
        &mut self,
        shared: &SharedFile,
        buffer: &mut Vec<u8>,
    ) -> Option<(FileStart, u64)> {
        let head = shared.head.get_or_init(|| {
            let content = shared.source.open(ReadMethod::Read, &self.pass.cancel).ok()?;
            let head = self.opener.detect(&mut content.bytes(0, buffer).ok()?, None).ok()?;
            (!head.head.dialect.is_serial()).then_some(head)
        });
        let head = head.as_ref()?;
        Some((self.opener.start(&shared.source, head.clone()).ok()?, head.head.data_start as u64))
    }

    /// Reads the lines that start in `bytes`.
    fn read_range(
        &mut self,
        reading: &mut Reading<'a>,
        data_start: u64,
        bytes: Range<u64>,
        buffer: &mut Vec<u8>,
    ) -> Result<()> {
        let file = reading.file.clone();
        let method = self.pass.plan.read_method(file.source.size(), true);
        let content = match file.source.open(method, &self.pass.cancel) {
            Ok(content) => content,
            Err(cause) => return self.stop(reading, cause.into()),
        };
        let first_line = |buffer| {
            content.check_unchanged()?;
            if bytes.start <= data_start {
                return Ok((content.bytes(data_start, buffer)?, data_start));
            }
            let mut text = content.bytes(bytes.start - 1, buffer)?;
            let start = text.first_line_in(bytes.clone(), file.layout.dialect.syntax.line_end)?;
            io::Result::Ok((text, start))
        };
        match first_line(buffer) {
            Ok((mut text, start)) => {
                self.read_blocks(reading, &mut text, &*content, start..bytes.end)
            }
            Err(cause) => self.stop(reading, cause.into()),
        }
    }

    fn stop(&mut self, reading: &mut Reading<'a>, stop: Stop) -> Result<()> {
        reading.has_failed = true;
        self.dispatcher.push(Event::Stopped(stop));
        Ok(())
    }

    /// Reads the blocks that start in `range`.
    fn read_blocks(
        &mut self,
        reading: &mut Reading<'a>,
        text: &mut Text,
        content: &(dyn Content + 'static),
        range: Range<u64>,
    ) -> Result<()> {
        let (mut start, mut stop) = (range.start, None);
        let mut window = (0, None);
        // The other workers have parts of their own, if this is one.
        let may_lend = range.end == u64::MAX && text.can_keep() && self.has_lone_blocks(reading);
        // Where the run that is being kept for a helper is to end.
        let mut run_end = None;
        while start < range.end && !reading.has_failed && stop.is_none() {
            self.pass.cancel.check()?;
            self.take_turn(&mut window, text.window_bytes() + content.window_bytes())?;
            if may_lend && run_end.is_none() {
                run_end = self.begin_run(reading, start)?;
            }
            match text.block(start, reading.file.layout.dialect.syntax.line_end) {
                Ok([]) => break,
                // Lost pages read as zeros, which would be parsed as one enormous line.
                Ok(_) if content.is_cut_short() => stop = Some(Stop::Failed(changed())),
                Ok(block) => {
                    self.dispatcher.clock.lap(Stage::Read);
                    let place = start..start + block.len() as u64;
                    start = place.end;
                    // Progress counts bytes as they are stored, which for a compressed file is fewer.
                    let counted = reading.uncounted_bytes.min(block.len() as u64);
                    reading.uncounted_bytes -= counted;
                    self.dispatcher.bytes_read += counted;
                    match run_end {
                        Some(_) => text.keep(place),
                        None => self.read_block(reading, block)?,
                    }
                    reading.has_failed |= reading.file.source.is_abandoned();
                }
                Err(fault) => stop = Some(fault),
            }
            if run_end.take_if(|end| start >= *end).is_some() {
                self.lend_run(reading, text)?;
            }
        }
        self.end_lending(reading, text)?;
        match content.check_unchanged().err().map(Stop::from).or(stop) {
            Some(stop) => self.stop(reading, stop),
            None => Ok(()),
        }
    }

    fn read_block(&mut self, reading: &mut Reading<'a>, text: &[u8]) -> Result<()> {
        self.compute_block(reading, text)?;
        self.check_line_end(&reading.file, text);
        self.dispatcher.flush_if_full()
    }

    fn compute_block(&mut self, reading: &mut Reading<'a>, text: &[u8]) -> Result<()> {
        if reading.held.is_none()
            && let Some(rows) = self.dispatcher.offer_text(&reading.file, text, reading.rows)?
        {
            reading.rows += rows;
            reading.rows_are_estimated = self.pass.computation.program().uses_row();
            return Ok(());
        }
        self.settle_rows(reading)?;
        if reading.held.is_none() {
            self.parser.start_pool(&reading.file);
        }
        let notes = self.parser.parse(&reading.file.layout, text, &mut self.dispatcher.clock);
        let (first_row, columns) = (reading.rows, &self.parser.columns);
        reading.rows += notes.rows;
        self.dispatcher.push(Event::Parsed(notes));
        match &mut reading.held {
            _ if columns.rows() == 0 => Ok(()),
            Some(held) => {
                held.push(columns.values().to_vec())?;
                self.make_room_for_texts(reading)
            }
            None => self
                .dispatcher
                .add_values(&reading.file, self.parser.values(&reading.file, first_row)),
        }
    }

    /// Workers take turns at long windows of compression, before they have filled them.
    fn take_turn(
        &mut self,
        held: &mut (u64, Option<Reservation<'a, Events>>),
        bytes: u64,
    ) -> Result<()> {
        if bytes > held.0 {
            drop(held.1.take());
            *held = (bytes, Some(self.dispatcher.reserve(bytes as usize)?));
        }
        Ok(())
    }

    /// Only a file's last block can lack its line end.
    fn check_line_end(&mut self, file: &FileContext, block: &[u8]) {
        let (dialect, projection) = (&*file.layout.dialect, &file.layout.binding.projection);
        if block.last() != Some(&dialect.syntax.line_end) {
            let file = Reviewed { dialect, projection, options: &self.pass.read };
            self.dispatcher.push(Event::Unended(cut_short_warning(block, file).map(Box::new)));
        }
    }

    /// Waits for the device to say how many of the lines that it was given are rows.
    fn settle_rows(&mut self, reading: &mut Reading<'a>) -> Result<()> {
        if std::mem::take(&mut reading.rows_are_estimated) {
            reading.rows = self.dispatcher.rows_of_file()?;
        }
        Ok(())
    }

    /// The texts of a file that is held cannot be spooled. Once they outgrow the worker's share, it
    /// waits for its turn at the memory for large work.
    fn make_room_for_texts(&mut self, reading: &mut Reading<'a>) -> Result<()> {
        let (budget, bytes) = (self.pass.plan.budget, self.parser.texts.bytes());
        if bytes > budget.worker() / 2 {
            budget.require(2 * bytes as u64, &reading.file.source.shown(), "this job's text")?;
            if reading.reservation.is_none() {
                reading.reservation = Some(self.dispatcher.reserve(budget.large_work())?);
            }
        }
        Ok(())
    }
}
