//! A worker: reads the files of a task, and takes each block as far as it goes on the host.

use std::mem::{replace, take};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crossbeam_channel::Receiver;

use super::cpu::{Cpu, FileContext, check_memory, digest, kept_rows, store_rows};
use super::event::Event;
use super::merge::FileResult;
use super::outbox::Outbox;
use super::plan::{Item, Part, Task};
use super::work::{Layout, Transform, Work};
use crate::data::Columns;
use crate::expr::Evaluator;
use crate::problem::{Problem, ProblemKind, Result};
use crate::reduce::SeriesStore;
use crate::source::{Io, Opened, Source, Stop, Text};
use crate::spool::Spool;
use crate::text::{Detector, Head};
use crate::timeline::Stage;

pub(super) fn run(work: Arc<Work>, tasks: &Receiver<Task>, number: usize) {
    let mut buffers = [Vec::new(), Vec::new()];
    let mut worker = Worker {
        detector: Detector::new(work.read.clone()),
        layout: None,
        cpu: Cpu::new(work.clone(), work.timeline.clock(format!("worker {number}"))),
        outbox: Outbox::new(work.clone()),
        work,
    };
    while let Some(Task { items, parcels }) = worker.next_task(tasks, number) {
        worker.outbox.begin_task(parcels, items.len());
        for item in items {
            match item {
                _ if worker.is_stopping() => return,
                Item::Settled(result) => worker.outbox.push(Event::Settled(result)),
                Item::File(source) => worker.file(source, &mut buffers),
                Item::Part(part) => worker.part(part, &mut buffers),
            }
            worker.outbox.relieve(&mut worker.cpu);
        }
        worker.outbox.end_task(&mut worker.cpu);
    }
}

struct Worker {
    work: Arc<Work>,
    detector: Detector,
    /// Of the last file. The next is usually alike.
    layout: Option<Arc<Layout>>,
    cpu: Cpu,
    outbox: Outbox,
}

/// A file, or a part of one, that is being read.
struct Reading {
    file: FileContext,
    /// The rows so far.
    rows: u64,
    /// Parsed blocks that cannot be computed yet.
    held: Option<Spool<f64>>,
    is_doomed: bool,
}

impl Worker {
    fn next_task(&mut self, tasks: &Receiver<Task>, number: usize) -> Option<Task> {
        if let Some(offload) = self.work.offload.as_ref().filter(|_| number % 2 == 1) {
            offload.make_way();
        }
        let task = tasks.try_recv().or_else(|_| {
            self.outbox.drain(&mut self.cpu);
            tasks.recv()
        });
        self.cpu.clock.skip();
        task.ok()
    }

    fn is_stopping(&self) -> bool {
        self.work.stopping.load(Ordering::Relaxed)
    }

    fn layout_for(&mut self, head: &Head) -> Result<Arc<Layout>, Stop> {
        match &self.layout {
            Some(layout)
                if Arc::ptr_eq(&layout.dialect, &head.dialect)
                    || layout.dialect == head.dialect =>
            {
                Ok(layout.clone())
            }
            _ => {
                let layout = self.work.layout(head.dialect.clone()).map_err(|message| {
                    Stop::Failed(Problem::error(ProblemKind::Column, message))
                })?;
                Ok(self.layout.insert(Arc::new(layout)).clone())
            }
        }
    }

    fn start(&mut self, file: &FileContext, head: Head) {
        let FileContext { source, layout } = file.clone();
        self.outbox.push(Event::Start {
            source,
            layout,
            lines_before: head.lines_before,
            problems: head.problems,
        });
    }

    fn file(&mut self, source: Arc<Source>, buffers: &mut [Vec<u8>; 2]) {
        if let Err(stop) = self.whole_file(&source, buffers) {
            self.outbox.bytes_read += source.size();
            self.outbox.push(Event::Settled(FileResult::stopped(source, stop).into()));
        }
    }

    /// An error means that the file was never started.
    fn whole_file(
        &mut self,
        source: &Arc<Source>,
        [buffer, spare]: &mut [Vec<u8>; 2],
    ) -> Result<(), Stop> {
        if source.stamp().is_none() {
            self.outbox.drain(&mut self.cpu);
        }
        let opened = Opened::new(source, self.work.settings.io == Io::Mmap)?;
        let mut text = opened.bytes(0, buffer)?.decoded(&self.work.decoding, spare)?;
        self.cpu.clock.lap(Stage::Read);
        let head = text
            .head(&mut self.detector)
            .or_else(|stop| opened.check_unchanged().map_err(Stop::from).and(Err(stop)))?;
        let file = FileContext { source: source.clone(), layout: self.layout_for(&head)? };
        let data = head.data_start as u64..u64::MAX;
        self.start(&file, head);
        self.cpu.clock.lap(Stage::Parse);
        let held = self.work.by_whole_files.then(|| Spool::new(self.work.worker_budget() / 2));
        let mut reading = Reading { file, rows: 0, held, is_doomed: false };
        // Progress counts bytes as they are stored, which for a compressed file is fewer.
        let allowance = source.stamp().map_or(u64::MAX, |stamp| stamp.size);
        let counted = self.blocks(&mut reading, &mut text, &opened, data, allowance);
        self.outbox.bytes_read += source.size().saturating_sub(counted);
        drop(text);
        drop(opened);
        self.cpu.clock.lap(Stage::Read);
        if !reading.is_doomed
            && let Some(mut held) = reading.held.take()
            && let Err(error) = self.compute_file(&reading.file, &mut held)
        {
            self.outbox.push(Event::Fatal(error));
        }
        self.outbox.push(Event::End);
        Ok(())
    }

    fn part(
        &mut self,
        Part { file: shared, bytes, rows_before, rows_after }: Part,
        buffers: &mut [Vec<u8>; 2],
    ) {
        let source = &shared.source;
        let head = shared.head.get_or_init(|| {
            let opened = Opened::new(source, false).ok()?;
            let mut text = opened.bytes(0, &mut buffers[0]).ok()?;
            text.is_direct(&self.work.decoding).ok()?.then(|| text.head(&mut self.detector).ok())?
        });
        let Some((head, layout)) =
            head.as_ref().and_then(|head| Some((head, self.layout_for(head).ok()?)))
        else {
            // Compressed or faulty: the first part takes it whole.
            return if bytes.start == 0 {
                self.file(source.clone(), buffers)
            };
        };
        let held = rows_before.as_ref().map(|_| Spool::new(usize::MAX));
        let mut reading = Reading {
            file: FileContext { source: source.clone(), layout },
            rows: 0,
            held,
            is_doomed: false,
        };
        if bytes.start == 0 {
            self.start(&reading.file, head.clone());
        }
        let mut counted = 0;
        let mut read = || {
            let opened = Opened::new(source, self.work.settings.io.maps(source.size()))?;
            let data_start = head.data_start as u64;
            let mut text = opened.bytes(
                if bytes.start > data_start { bytes.start - 1 } else { data_start },
                &mut buffers[0],
            )?;
            let start = if bytes.start > data_start {
                text.first_line_in(bytes.clone(), head.dialect.line_end)?
            } else {
                data_start
            };
            counted = self.blocks(
                &mut reading,
                &mut text,
                &opened,
                start..bytes.end,
                bytes.end - bytes.start,
            );
            Ok(())
        };
        if !source.is_abandoned()
            && let Err::<_, std::io::Error>(cause) = read()
        {
            self.outbox.push(Event::Stopped(cause.into()));
        }
        self.cpu.clock.lap(Stage::Read);
        self.outbox.bytes_read += bytes.end - bytes.start - counted;
        // A count that never comes means that the file has failed, and any will do.
        let first_row = rows_before.map_or(0, |count| {
            self.outbox.drain(&mut self.cpu);
            count.recv().unwrap_or(0)
        });
        self.cpu.clock.skip();
        if let Some(next) = rows_after {
            let _ = next.send(first_row + reading.rows);
        }
        if let Some(mut held) = reading.held.take()
            && let Err(error) = self.compute_held(&reading.file, &mut held, first_row)
        {
            self.outbox.push(Event::Fatal(error));
        }
        if bytes.end == source.size() {
            self.outbox.push(Event::End);
        }
    }

    /// Reads the blocks that start in `range`. Returns the bytes counted, at most `allowance`.
    fn blocks(
        &mut self,
        reading: &mut Reading,
        text: &mut Text,
        opened: &Opened,
        range: Range<u64>,
        allowance: u64,
    ) -> u64 {
        let (mut start, mut counted, mut stop) = (range.start, 0, None);
        while start < range.end && !reading.is_doomed {
            let block = match text.block(start, reading.file.layout.dialect.line_end) {
                Ok([]) => break,
                Ok(block) => block,
                Err(fault) => {
                    stop = Some(fault);
                    break;
                }
            };
            self.cpu.clock.lap(Stage::Read);
            start += block.len() as u64;
            let count = (block.len() as u64).min(allowance - counted);
            (counted, self.outbox.bytes_read) = (counted + count, self.outbox.bytes_read + count);
            if let Err(error) = self.block(reading, block) {
                self.outbox.push(Event::Fatal(error));
                reading.is_doomed = true;
            }
            reading.is_doomed |= self.is_stopping() || reading.file.source.is_abandoned();
            self.outbox.relieve(&mut self.cpu);
        }
        if let Some(stop) = opened.check_unchanged().err().map(Stop::from).or(stop) {
            reading.is_doomed = true;
            self.outbox.push(Event::Stopped(stop));
        }
        counted
    }

    fn block(&mut self, reading: &mut Reading, text: &[u8]) -> Result<()> {
        let file = &reading.file;
        if self.outbox.add_text(file, text, &mut self.cpu) {
            return Ok(());
        }
        let parsed = self.cpu.parse(&file.layout, text);
        let (first_row, rows) = (reading.rows, self.cpu.parsed.rows());
        reading.rows += rows as u64;
        reading.is_doomed |= parsed.notes.dooms_file(self.work.read.skip_bad_lines);
        if reading.held.is_none() && self.work.settings.transform.is_none() {
            self.outbox.add_parsed(file, Some(parsed), first_row, &mut self.cpu);
            return Ok(());
        }
        self.outbox.push(Event::Block(Some(parsed), None));
        match &mut reading.held {
            _ if rows == 0 => {}
            Some(held) => held.push(self.cpu.parsed.values().to_vec())?,
            None => self.compute_parsed(file, first_row),
        }
        Ok(())
    }

    /// Computes the block last parsed, which has rows.
    fn compute_parsed(&mut self, file: &FileContext, first_row: u64) {
        if self.work.settings.transform.is_none() {
            return self.outbox.add_parsed(file, None, first_row, &mut self.cpu);
        }
        let results = self.cpu.evaluator.block(
            &self.work.program,
            &file.layout.binding,
            &self.cpu.parsed,
            first_row,
        );
        let piece = transform_input(&self.work, file, results);
        self.cpu.clock.lap(Stage::Compute);
        self.transform(file, piece);
    }

    fn compute_held(
        &mut self,
        file: &FileContext,
        held: &mut Spool<f64>,
        mut first_row: u64,
    ) -> Result<()> {
        held.replay(|values| {
            self.cpu.parsed = Columns::from_values(file.layout.dialect.width(), values.to_vec());
            let rows = self.cpu.parsed.rows() as u64;
            self.compute_parsed(file, first_row);
            first_row += rows;
            self.outbox.relieve(&mut self.cpu);
            Ok(())
        })
    }

    /// Computes a file that needs to be seen whole.
    fn compute_file(&mut self, file: &FileContext, held: &mut Spool<f64>) -> Result<()> {
        let work = self.work.clone();
        let budget = work.worker_budget() / 2;
        let mut store = work.goal.whole_file.as_ref().map(|_| SeriesStore::new(budget));
        let (mut pieces, mut piece_bytes) = (Vec::new(), 0);
        let is_kernel = matches!(work.settings.transform, Some(Transform::Kernel(_)));
        let joins_pieces = is_kernel
            && (store.is_some() || work.kernel().is_some_and(|kernel| kernel.whole_files));
        let mut evaluator = replace(&mut self.cpu.evaluator, Evaluator::new(work.settings.isa));
        let mut emit = |results: &Columns| {
            self.cpu.clock.lap(Stage::Compute);
            let transformed = match work
                .settings
                .transform
                .as_ref()
                .map(|_| transform_input(&work, file, results))
            {
                Some(piece) if joins_pieces => {
                    piece_bytes += size_of_val(piece.values()) as u64;
                    pieces.push(piece);
                    // The pieces, the joined piece and the slot each hold the rows.
                    return check_memory(&work, file, 3 * piece_bytes, "this kernel");
                }
                Some(piece) => self.transform(file, piece),
                None => {
                    self.digest(file, results);
                    None
                }
            };
            self.outbox.relieve(&mut self.cpu);
            store.as_mut().map_or(Ok(()), |store| {
                store_rows(&work, file, transformed.as_ref().unwrap_or(results), store)
            })
        };
        if held.len() > 0 {
            evaluator.file(
                &work.program,
                &file.layout.binding,
                held,
                file.layout.dialect.width(),
                work.settings.memory / 2,
                &mut emit,
            )?;
        }
        self.cpu.evaluator = evaluator;
        if pieces.iter().any(|piece| piece.rows() > 0) {
            self.outbox.add_piece(file, Columns::join(&take(&mut pieces)), &mut self.cpu);
        } else if let Some((wanted, store)) = work.goal.whole_file.as_ref().zip(store.as_mut()) {
            let measured = self.cpu.measure(wanted, file, store)?;
            self.outbox.push(Event::Measured(measured));
        }
        Ok(())
    }

    fn digest(&mut self, file: &FileContext, results: &Columns) {
        self.cpu.rows_computed += results.rows() as u64;
        let digest = digest(&self.work, file, results, &mut self.cpu.clock);
        self.outbox.push(Event::Block(None, Some(digest)));
    }

    /// Hands rows to the user's code. Returns the results if they are there at once.
    fn transform(&mut self, file: &FileContext, piece: Columns) -> Option<Columns> {
        let (inputs, outputs, rows) =
            (file.layout.binding.outputs.len(), file.layout.columns.len(), piece.rows());
        let Some(Transform::Closure { apply, .. }) = &self.work.settings.transform else {
            if rows > 0 {
                self.outbox.add_piece(file, piece, &mut self.cpu);
            }
            return None;
        };
        let mut values = vec![f64::NAN; outputs * rows];
        if rows > 0 {
            apply(
                &piece.iter().take(inputs).collect::<Vec<_>>(),
                &mut values.chunks_mut(rows).collect::<Vec<_>>(),
            );
        }
        values.extend_from_slice(&piece.values()[inputs * rows..]);
        let results = Columns::from_values(outputs + piece.width() - inputs, values);
        self.cpu.clock.lap(Stage::Compute);
        self.digest(file, &results);
        Some(results)
    }
}

/// The kept rows of the expressions' results and of the axis.
fn transform_input(work: &Work, file: &FileContext, results: &Columns) -> Columns {
    let width = file.layout.binding.outputs.len() + usize::from(work.program.has_axis());
    kept_rows(results, width, work.program.has_filter().then(|| results.column(width)))
}
