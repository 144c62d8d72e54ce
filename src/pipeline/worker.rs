//! A worker: reads the files of an assignment, and gives their blocks to its dispatcher.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use crossbeam_channel::Receiver;

use super::FileResult;
use super::dispatcher::Dispatcher;
use super::event::{Event, FileStart};
use super::pass::Pass;
use super::planner::{Assignment, FileHead, Item, Part, SharedFile};
use crate::engine::cpu::Parser;
use crate::engine::opencl::COPIES_OF_A_FILE;
use crate::engine::{FileContext, Layout};
use crate::expr::Evaluator;
use crate::problem::{Failure, OptionName, Problem, ProblemKind, Result, message};
use crate::source::{Content, ReadMethod, Source, Stop, Text, changed};
use crate::spool::Spool;
use crate::text::{Detector, Head, settings};
use crate::timeline::{Stage, Thread};

pub(super) struct WorkerFailure {
    /// The number of the earliest assignment that the worker left unfinished.
    pub assignment: u64,
    pub failure: Failure,
}

pub(super) fn run<'a>(
    pass: &'a Pass,
    assignments: &Receiver<Assignment<'a>>,
    number: usize,
) -> Result<(), WorkerFailure> {
    let mut worker = Worker {
        pass,
        detector: Detector::new(pass.read.clone()),
        layout: None,
        parser: Parser::new(pass.plan.isa),
        evaluator: Evaluator::new(pass.plan.isa),
        dispatcher: Dispatcher::new(pass, pass.timeline.clock(Thread::Worker, number)),
    };
    let worked = worker.work(assignments, number);
    worked.map_err(|failure| WorkerFailure { assignment: worker.dispatcher.earliest(), failure })
}

struct Worker<'a> {
    pass: &'a Pass<'a>,
    detector: Detector,
    /// The layout of the last file, which the next one usually shares.
    layout: Option<Arc<Layout>>,
    parser: Parser,
    /// Takes the whole-file terms.
    evaluator: Evaluator,
    dispatcher: Dispatcher<'a>,
}

/// A buffer for a file's bytes, and one for their text in case the bytes are mapped.
type Buffers = [Vec<u8>; 2];

/// A file, or a part of one, that is being read.
struct Reading {
    file: FileContext,
    rows: u64,
    /// Whether `rows` counts lines that a device has yet to parse.
    rows_are_estimated: bool,
    /// The parsed blocks, if they cannot be computed yet.
    held: Option<Spool<f64>>,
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

    fn next(
        &mut self,
        assignments: &Receiver<Assignment<'a>>,
        number: usize,
    ) -> Result<Option<Assignment<'a>>> {
        if let Some(offload) = self.pass.offload.as_ref().filter(|_| number % 2 == 1) {
            offload.yield_to_start_up();
        }
        if let Ok(assignment) = assignments.try_recv() {
            self.dispatcher.clock.skip();
            return Ok(Some(assignment));
        }
        self.dispatcher.drain()?;
        let assignment = assignments.recv().ok();
        self.dispatcher.clock.skip();
        Ok(assignment)
    }

    fn layout_for(&mut self, head: &Head) -> Result<Arc<Layout>, Stop> {
        let dialect = &head.dialect;
        let fits =
            |last: &&Arc<Layout>| Arc::ptr_eq(&last.dialect, dialect) || last.dialect == *dialect;
        if let Some(layout) = self.layout.as_ref().filter(fits) {
            return Ok(layout.clone());
        }
        match self.pass.computation.layout(dialect.clone()) {
            Ok(layout) => Ok(self.layout.insert(Arc::new(layout)).clone()),
            Err(cause) => Err(Stop::Failed(Problem::error(ProblemKind::Column, cause))),
        }
    }

    fn reading(&self, file: &FileContext, stored_bytes: u64, is_held: bool) -> Reading {
        let spool =
            || Spool::new(self.pass.plan.budget.worker() / 2).cancelled_by(&self.pass.cancel);
        Reading {
            file: file.clone(),
            rows: 0,
            rows_are_estimated: false,
            held: is_held.then(spool),
            has_failed: false,
            uncounted_bytes: stored_bytes,
        }
    }

    fn read_file(&mut self, source: Arc<Source>, [buffer, spare]: &mut Buffers) -> Result<()> {
        let Pass { plan, computation, cancel, .. } = self.pass;
        if source.is_stream() {
            // It may keep this thread waiting, while the merge waits for earlier results.
            self.dispatcher.drain()?;
        }
        let content = match source.open(plan.read_method(source.size(), false), cancel) {
            Ok(content) => content,
            Err(cause) => return self.fail_file(source, cause.into()),
        };
        let (mut text, start, data_start) = match self.open_table(&source, &*content, buffer, spare)
        {
            Ok(opened) => opened,
            Err(stop) => {
                let stop = content.check_unchanged().err().map_or(stop, Stop::from);
                return self.fail_file(source, stop);
            }
        };
        let stored_bytes = if source.is_stream() { u64::MAX } else { source.size() };
        let mut reading = self.reading(&start.file, stored_bytes, computation.holds_whole_files());
        self.dispatcher.push(Event::Start(start));
        self.read_blocks(&mut reading, &mut text, &*content, data_start..u64::MAX)?;
        drop(text);
        drop(content);
        if !source.is_stream() {
            self.dispatcher.bytes_read += reading.uncounted_bytes;
        }
        self.dispatcher.clock.lap(Stage::Read);
        if let Some(held) = reading.held.take().filter(|held| held.len() > 0 && !reading.has_failed)
        {
            self.compute_whole_file(&reading, held)?;
        }
        self.dispatcher.push(Event::End);
        Ok(())
    }

    /// Finds a file's table. Gives its text, its first event and the offset of its data.
    fn open_table<'t>(
        &mut self,
        source: &Arc<Source>,
        content: &'t (dyn Content + 'static),
        buffer: &'t mut Vec<u8>,
        spare: &'t mut Vec<u8>,
    ) -> Result<(Text<'t>, FileStart, u64), Stop> {
        let mut text = content.bytes(0, buffer)?.decoded(&self.pass.plan.decoding, spare)?;
        self.dispatcher.clock.lap(Stage::Read);
        let FileHead { head, settings } = self.detect(&mut text)?;
        let file = FileContext { source: source.clone(), layout: self.layout_for(&head)? };
        self.dispatcher.clock.lap(Stage::Parse);
        let Head { data_start, lines_before, problems, .. } = head;
        Ok((
            text,
            FileStart { file, lines_before, problems, settings, is_shared: false },
            data_start as u64,
        ))
    }

    /// Finds the dialect, and the settings above the table if the job asks for them.
    fn detect(&mut self, text: &mut Text) -> Result<FileHead, Stop> {
        let head = text.head(&mut self.detector)?;
        let settings = match self.pass.computation.outputs.settings {
            true => settings(text.preamble(&head)?, &head.dialect),
            false => Vec::new(),
        };
        Ok(FileHead { head, settings })
    }

    fn fail_file(&mut self, source: Arc<Source>, stop: Stop) -> Result<()> {
        self.dispatcher.bytes_read += source.size();
        self.dispatcher.push(Event::Done(FileResult::stopped(source, stop).into()));
        Ok(())
    }

    fn read_part(&mut self, part: Part, buffers: &mut Buffers) -> Result<()> {
        let Part { file: shared, bytes, rows_before, rows_after } = part;
        let source = &shared.source;
        let Some((head, layout)) = self.shared_table(&shared, &mut buffers[0]) else {
            // The first part meets the same fault, and reports it.
            return if bytes.start == 0 { self.read_file(source.clone(), buffers) } else { Ok(()) };
        };
        let file = FileContext { source: source.clone(), layout };
        let mut reading = self.reading(&file, bytes.end - bytes.start, rows_before.is_some());
        if !source.is_abandoned() || bytes.start == 0 {
            self.read_range(&mut reading, head, bytes.clone(), &mut buffers[0])?;
        }
        self.dispatcher.clock.lap(Stage::Read);
        self.dispatcher.bytes_read += reading.uncounted_bytes;

        let mut first_row = 0;
        if let Some(count) = rows_before {
            self.dispatcher.drain()?;
            // A count that never comes means that the file or the job has failed, and any will do.
            first_row = count.recv().unwrap_or(0);
            self.dispatcher.clock.skip();
        }
        if let Some(next) = rows_after {
            self.settle_rows(&mut reading)?;
            let _ = next.send(first_row + reading.rows);
        }
        if let Some(held) = reading.held.take() {
            self.compute_held(&file, held, first_row, &[])?;
        }
        if bytes.end == source.size() {
            self.dispatcher.push(Event::End);
        }
        Ok(())
    }

    /// The head and the layout of a file that is read in parts, unless it has a fault there.
    fn shared_table<'s>(
        &mut self,
        shared: &'s SharedFile,
        buffer: &mut Vec<u8>,
    ) -> Option<(&'s FileHead, Arc<Layout>)> {
        let head = shared.head.get_or_init(|| {
            let content = shared.source.open(ReadMethod::Read, &self.pass.cancel).ok()?;
            self.detect(&mut content.bytes(0, buffer).ok()?).ok()
        });
        let head = head.as_ref()?;
        Some((head, self.layout_for(&head.head).ok()?))
    }

    /// Reads the lines that start in `bytes`. The first part also starts the file.
    fn read_range(
        &mut self,
        reading: &mut Reading,
        FileHead { head, settings }: &FileHead,
        bytes: Range<u64>,
        buffer: &mut Vec<u8>,
    ) -> Result<()> {
        let (file, data_start) = (reading.file.clone(), head.data_start as u64);
        if bytes.start == 0 {
            self.dispatcher.push(Event::Start(FileStart {
                file: file.clone(),
                lines_before: head.lines_before,
                problems: head.problems.clone(),
                settings: settings.clone(),
                is_shared: true,
            }));
        }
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
            let start = text.first_line_in(bytes.clone(), head.dialect.line_end)?;
            io::Result::Ok((text, start))
        };
        match first_line(buffer) {
            Ok((mut text, start)) => {
                self.read_blocks(reading, &mut text, &*content, start..bytes.end)
            }
            Err(cause) => self.stop(reading, cause.into()),
        }
    }

    fn stop(&mut self, reading: &mut Reading, stop: Stop) -> Result<()> {
        reading.has_failed = true;
        self.dispatcher.push(Event::Stopped(stop));
        Ok(())
    }

    /// Reads the blocks that start in `range`.
    fn read_blocks(
        &mut self,
        reading: &mut Reading,
        text: &mut Text,
        content: &(dyn Content + 'static),
        range: Range<u64>,
    ) -> Result<()> {
        let (mut start, mut stop) = (range.start, None);
        while start < range.end && !reading.has_failed && stop.is_none() {
            self.pass.cancel.check()?;
            match text.block(start, reading.file.layout.dialect.line_end) {
                Ok([]) => break,
                // Lost pages read as zeros, which would be parsed as one enormous line.
                Ok(_) if content.is_cut_short() => stop = Some(Stop::Failed(changed())),
                Ok(block) => {
                    self.dispatcher.clock.lap(Stage::Read);
                    start += block.len() as u64;
                    // Progress counts bytes as they are stored, which for a compressed file is fewer.
                    let counted = reading.uncounted_bytes.min(block.len() as u64);
                    reading.uncounted_bytes -= counted;
                    self.dispatcher.bytes_read += counted;
                    self.read_block(reading, block)?;
                    reading.has_failed |= reading.file.source.is_abandoned();
                    self.dispatcher.flush_if_full()?;
                }
                Err(fault) => stop = Some(fault),
            }
        }
        match content.check_unchanged().err().map(Stop::from).or(stop) {
            Some(stop) => self.stop(reading, stop),
            None => Ok(()),
        }
    }

    fn read_block(&mut self, reading: &mut Reading, text: &[u8]) -> Result<()> {
        if reading.held.is_none()
            && let Some(rows) = self.dispatcher.offer_text(&reading.file, text, reading.rows)?
        {
            reading.rows += rows;
            reading.rows_are_estimated = self.pass.computation.program.uses_row();
            return Ok(());
        }
        self.settle_rows(reading)?;
        let notes = self.parser.parse(&reading.file.layout, text, &mut self.dispatcher.clock);
        let (first_row, columns) = (reading.rows, &self.parser.columns);
        reading.rows += notes.rows;
        reading.has_failed |= notes.lines.dooms_file(self.pass.read.skip_bad_lines);
        self.dispatcher.push(Event::Parsed(notes));
        match &mut reading.held {
            _ if columns.rows() == 0 => Ok(()),
            Some(held) => held.push(columns.values().to_vec()),
            None => self.dispatcher.add_values(&reading.file, columns, first_row, &[]),
        }
    }

    /// Waits for the device to say how many of the lines that it was given are rows.
    fn settle_rows(&mut self, reading: &mut Reading) -> Result<()> {
        if std::mem::take(&mut reading.rows_are_estimated) {
            reading.rows = self.dispatcher.rows_of_file()?;
        }
        Ok(())
    }

    /// Takes a file's terms, and then computes its rows.
    fn compute_whole_file(&mut self, reading: &Reading, mut held: Spool<f64>) -> Result<()> {
        let Pass { computation, plan, .. } = self.pass;
        let Reading { file, rows, .. } = reading;
        let (program, layout, share) =
            (&computation.program, &file.layout, plan.budget.worker() / 2);
        let bytes = self.unspoolable_bytes(layout, *rows)?;
        let reservation = (bytes > share).then(|| self.dispatcher.reserve(bytes)).transpose()?;
        let width = layout.dialect.width();
        let terms = self.evaluator.terms(program, &layout.binding, &mut held, width, share)?;
        self.evaluator.end_file();
        self.dispatcher.clock.lap(Stage::Compute);
        self.compute_held(file, held, 0, &terms)?;
        self.dispatcher.end_file(file)?;
        // What was reserved for a kernel is in use until the device has run it.
        reservation.map_or(Ok(()), |_reservation| self.dispatcher.flush_and_drain())
    }

    /// What a file's windows and a kernel's copies of it take. Windows past the limit are refused.
    fn unspoolable_bytes(&self, layout: &Layout, rows: u64) -> Result<usize> {
        let (computation, total) = (&self.pass.computation, self.pass.plan.budget.total as u64);
        let (windows, allowed) =
            (computation.program.window_bytes(&layout.binding, rows), total / 2);
        if windows > allowed {
            return Err(Failure::Memory(message!(
                "the lags and rolling windows of one file need {windows} bytes, and {allowed} are \
                 allowed; raise {}, or use shorter windows or fewer columns",
                OptionName::Memory
            )));
        }
        let copies = if computation.kernel_takes_whole_files() { COPIES_OF_A_FILE } else { 0 };
        let copy_bytes = rows * (layout.binding.strips.len() * size_of::<f64>()) as u64;
        Ok(total.min(windows + copies * copy_bytes) as usize)
    }

    fn compute_held(
        &mut self,
        file: &FileContext,
        held: Spool<f64>,
        mut first_row: u64,
        terms: &[f64],
    ) -> Result<()> {
        let columns = &mut self.parser.columns;
        held.drain(|values| {
            columns.copy_from(file.layout.dialect.width(), values);
            self.dispatcher.add_values(file, columns, first_row, terms)?;
            first_row += columns.rows() as u64;
            self.dispatcher.flush_if_full()
        })
    }
}
