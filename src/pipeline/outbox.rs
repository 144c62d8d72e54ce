//! A worker's events on their way to the merge, in order, some of them by way of a device.
//!
//! Events gather in a segment. A segment with a batch keeps blank events where the batch's
//! results belong, and waits in a queue for the device's reply. A worker must `drain` before it
//! blocks on anything but this queue, since the merge may be waiting for what is in it.

use std::collections::VecDeque;
use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};

use super::cpu::{Cpu, FileContext, digest, digest_from_device, store_rows};
use super::event::{Event, Parcel, Parsed};
use super::offload::{Offload, Route};
use super::work::Work;
use crate::data::Columns;
use crate::engine::opencl::{DeviceBatch, KernelBatch, Placed, Reply, Request, TextShape};
use crate::problem::{Failure, Result};
use crate::reduce::SeriesStore;
use crate::text::BlockNotes;
use crate::timeline::Stage;

/// A parcel is sent when it holds this much, or when its task ends.
const PARCEL_BYTES: usize = 4 << 20;

/// What a blank event is waiting for.
enum Awaited {
    Text {
        placed: Placed,
        text: Range<usize>,
        lines: u64,
    },
    Values(Placed),
    /// A user's kernel's results for some rows, whose axis values these are.
    Piece {
        axis: Vec<f64>,
    },
}

struct Blank {
    event: usize,
    file: FileContext,
    awaited: Awaited,
}

struct Segment {
    events: Vec<Event>,
    blanks: Vec<Blank>,
    ticket: Option<Receiver<Reply>>,
    parcels: Sender<Parcel>,
    is_last: bool,
}

pub(super) struct Outbox {
    work: Arc<Work>,
    /// Of the current task.
    parcels: Option<Sender<Parcel>>,
    route: Route,
    events: Vec<Event>,
    weight: usize,
    blanks: Vec<Blank>,
    batch: Option<Box<DeviceBatch>>,
    pieces: Vec<Columns>,
    piece_bytes: usize,
    queue: VecDeque<Segment>,
    /// Finished events of the oldest task in the queue, and their weight.
    parcel: (Vec<Event>, usize),
    pub bytes_read: u64,
}

impl Outbox {
    pub fn new(work: Arc<Work>) -> Self {
        Self {
            work,
            parcels: None,
            route: Route::Cpu,
            events: Vec::new(),
            weight: 0,
            blanks: Vec::new(),
            batch: None,
            pieces: Vec::new(),
            piece_bytes: 0,
            queue: VecDeque::new(),
            parcel: (Vec::new(), 0),
            bytes_read: 0,
        }
    }

    pub fn begin_task(&mut self, parcels: Sender<Parcel>, items: usize) {
        self.parcels = Some(parcels);
        self.events.reserve(3 * items);
        self.choose_route();
    }

    pub fn end_task(&mut self, cpu: &mut Cpu) {
        self.close_segment(true, cpu);
        self.parcels = None;
    }

    fn choose_route(&mut self) {
        self.route = self
            .work
            .offload
            .as_ref()
            .map_or(Route::Cpu, |offload| offload.route(self.in_flight()));
    }

    fn in_flight(&self) -> usize {
        self.queue.iter().filter(|segment| segment.ticket.is_some()).count()
    }

    pub fn push(&mut self, event: Event) {
        self.weight += event.weight();
        self.events.push(event);
    }

    /// Sends on what has gathered, if that is much. Call it only between blocks.
    pub fn relieve(&mut self, cpu: &mut Cpu) {
        let much_read = self.bytes_read > 2 * self.work.settings.batch_bytes as u64;
        if much_read
            || self.weight >= PARCEL_BYTES
            || self.batch.as_ref().is_some_and(|batch| batch.is_heavy())
        {
            self.close_segment(false, cpu);
        }
    }

    /// The batch, with room for `bytes`. `None` if the device cannot be used just now.
    fn room(&mut self, bytes: usize, cpu: &mut Cpu) -> Option<&mut DeviceBatch> {
        if self.batch.as_ref().is_some_and(|batch| !batch.has_room(bytes)) {
            self.close_segment(false, cpu);
        }
        if self.batch.is_none() && self.route != Route::Cpu {
            let offload = self.work.offload.as_ref()?;
            self.batch = offload.stage.batch(offload.recipe, bytes, &mut cpu.clock).ok();
        }
        self.batch.as_deref_mut()
    }

    fn leave_blank(&mut self, file: &FileContext, parsed: Option<Parsed>, awaited: Awaited) {
        self.blanks.push(Blank { event: self.events.len(), file: file.clone(), awaited });
        self.push(Event::Block(parsed, None));
    }

    /// Gives the device a block to parse. False if it has to be parsed here.
    pub fn add_text(&mut self, file: &FileContext, text: &[u8], cpu: &mut Cpu) -> bool {
        let mut add = || {
            (self.route == Route::Text && file.layout.device_can_parse).then_some(())?;
            let (contents, recipe) = (file.layout.contents(), self.work.offload.as_ref()?.recipe);
            let shape = TextShape::of(text, contents.dialect.line_end)?;
            DeviceBatch::takes(&recipe, contents, shape.rows).then_some(())?;
            let (placed, text) = self.room(text.len(), cpu)?.add_text(contents, text, shape);
            self.leave_blank(file, None, Awaited::Text { placed, text, lines: shape.lines as u64 });
            cpu.clock.lap(Stage::Marshal);
            Some(())
        };
        add().is_some()
    }

    /// Computes the block last parsed, on the device if that is the route.
    pub fn add_parsed(
        &mut self,
        file: &FileContext,
        parsed: Option<Parsed>,
        first_row: u64,
        cpu: &mut Cpu,
    ) {
        let contents = file.layout.contents();
        let takes =
            |offload: &Offload| DeviceBatch::takes(&offload.recipe, contents, cpu.parsed.rows());
        if self.route != Route::Cpu && self.work.offload.as_ref().is_some_and(takes) {
            // Making room may redo an earlier batch, with the same buffer.
            let values = take(&mut cpu.parsed);
            let placed = self
                .room(size_of_val(values.values()), cpu)
                .map(|batch| batch.add_values(contents, &values, first_row));
            cpu.parsed = values;
            if let Some(placed) = placed {
                cpu.clock.lap(Stage::Marshal);
                return self.leave_blank(file, parsed, Awaited::Values(placed));
            }
        }
        let digest = cpu.compute(file, first_row);
        self.push(Event::Block(parsed, Some(digest)));
    }

    /// Gives rows to the user's kernel. The axis, if there is one, is their last column.
    pub fn add_piece(&mut self, file: &FileContext, piece: Columns, cpu: &mut Cpu) {
        let bytes = size_of_val(piece.values());
        if self.piece_bytes + bytes > self.work.settings.batch_bytes {
            self.close_segment(false, cpu);
        }
        let axis = if self.work.program.has_axis() {
            piece.column(piece.width() - 1).to_vec()
        } else {
            Vec::new()
        };
        self.leave_blank(file, None, Awaited::Piece { axis });
        // A second blank, for the whole-file measures.
        self.push(Event::Block(None, None));
        self.pieces.push(piece);
        self.piece_bytes += bytes;
    }

    fn close_segment(&mut self, is_last: bool, cpu: &mut Cpu) {
        let Some(parcels) = self.parcels.clone() else { return };
        let ticket = self.submit(cpu).unwrap_or_else(|error| {
            self.events.insert(0, Event::Fatal(error));
            None
        });
        self.queue.push_back(Segment {
            events: take(&mut self.events),
            blanks: take(&mut self.blanks),
            ticket,
            parcels,
            is_last,
        });
        (self.weight, self.piece_bytes) = (0, 0);
        self.work.tally.bytes_read.add(take(&mut self.bytes_read));
        let most = self.work.offload.as_ref().map_or(0, Offload::most_in_flight);
        while let Some(oldest) = self.queue.front() {
            let is_ready = oldest.ticket.as_ref().is_none_or(|ticket| !ticket.is_empty());
            if !is_ready && self.in_flight() < most && self.queue.len() <= 2 * most {
                break;
            }
            self.deliver(cpu);
        }
        self.choose_route();
    }

    fn submit(&mut self, cpu: &mut Cpu) -> Result<Option<Receiver<Reply>>> {
        let Some(Offload { stage, .. }) = &self.work.offload else { return Ok(None) };
        let request = match self.batch.take() {
            Some(batch) => Request::Builtin(batch),
            None if self.pieces.is_empty() => return Ok(None),
            None => Request::User(
                stage
                    .kernel_batch(&take(&mut self.pieces), &mut cpu.clock)
                    .map_err(Failure::Device)?,
            ),
        };
        cpu.clock.lap(Stage::Marshal);
        Ok(Some(stage.submit(request)))
    }

    /// Delivers every closed segment, however long that takes.
    pub fn drain(&mut self, cpu: &mut Cpu) {
        while !self.queue.is_empty() {
            self.deliver(cpu);
        }
    }

    fn deliver(&mut self, cpu: &mut Cpu) {
        let Some(Segment { mut events, blanks, ticket, parcels, is_last }) = self.queue.pop_front()
        else {
            return;
        };
        if let Some((ticket, offload)) = ticket.zip(self.work.offload.as_ref())
            && let Err(error) = collect(offload, &ticket, blanks, &mut events, cpu)
        {
            events = vec![Event::Fatal(error)];
        }
        self.work.tally.rows_cpu.add(take(&mut cpu.rows_computed));
        let (parcel, weight) = &mut self.parcel;
        *weight += events.iter().map(Event::weight).sum::<usize>();
        let is_urgent = events.iter().any(|event| matches!(event, Event::Fatal(_)));
        if parcel.is_empty() {
            *parcel = events
        } else {
            parcel.append(&mut events)
        }
        if is_last || is_urgent || *weight >= PARCEL_BYTES {
            // Nobody listens once the job has failed.
            let _ = parcels.send(Parcel { events: take(&mut self.parcel).0, is_last });
        }
        cpu.clock.skip();
    }
}

/// Waits for the device, and fills in the blanks.
fn collect(
    offload: &Offload,
    ticket: &Receiver<Reply>,
    blanks: Vec<Blank>,
    events: &mut [Event],
    cpu: &mut Cpu,
) -> Result<()> {
    let Reply { request, outcome } =
        offload.stage.await_reply(ticket).ok_or_else(super::lost_thread)?;
    cpu.clock.skip();
    match (&request, outcome) {
        (_, Err(fault)) if offload.required => return Err(Failure::Device(fault)),
        (Request::Builtin(batch), outcome) => {
            fill_blocks(batch, outcome.is_ok(), blanks, events, cpu)
        }
        (Request::User(batch), _) => fill_pieces(batch, blanks, events, cpu)?,
    }
    offload.stage.recycle(request);
    Ok(())
}

/// The CPU does whatever the device declined, or all of it if the device failed.
fn fill_blocks(
    batch: &DeviceBatch,
    succeeded: bool,
    blanks: Vec<Blank>,
    events: &mut [Event],
    cpu: &mut Cpu,
) {
    let (mut rows_computed, mut rows_parsed) = (0, 0);
    for Blank { event, file, awaited } in blanks {
        let (Event::Block(parsed, digest), Awaited::Text { placed, .. } | Awaited::Values(placed)) =
            (&mut events[event], &awaited)
        else {
            unreachable!("a batch of blocks leaves blanks for blocks");
        };
        if let Some(results) = succeeded.then(|| batch.results(placed)).flatten() {
            rows_computed += results.rows as u64;
            *digest = Some(digest_from_device(&cpu.work, &file, &results, &mut cpu.clock));
            if let Awaited::Text { lines, .. } = awaited {
                rows_parsed += results.rows as u64;
                *parsed = Some(Parsed {
                    notes: BlockNotes::clean(lines, true),
                    extents: results.extents,
                });
            }
            continue;
        }
        let mut first_row = 0;
        match &awaited {
            Awaited::Text { text, .. } => {
                *parsed = Some(cpu.parse(&file.layout, &batch.bytes()[text.clone()]))
            }
            _ => (cpu.parsed, first_row) = batch.values(placed, file.layout.dialect.width()),
        }
        *digest = Some(cpu.compute(&file, first_row));
    }
    cpu.work.tally.rows_opencl.add(rows_computed);
    cpu.work.tally.rows_parsed_on_device.add(rows_parsed);
}

fn fill_pieces(
    batch: &KernelBatch,
    blanks: Vec<Blank>,
    events: &mut [Event],
    cpu: &mut Cpu,
) -> Result<()> {
    let work = cpu.work.clone();
    for (piece, Blank { event, file, awaited }) in blanks.into_iter().enumerate() {
        let Awaited::Piece { axis } = awaited else {
            unreachable!("a kernel's batch holds pieces")
        };
        let width = file.layout.columns.len() + usize::from(work.program.has_axis());
        let results = Columns::from_values(
            width,
            batch.outputs(piece).chain([axis.as_slice()]).collect::<Vec<_>>().concat(),
        );
        work.tally.rows_opencl.add(results.rows() as u64);
        events[event] = Event::Block(None, Some(digest(&work, &file, &results, &mut cpu.clock)));
        if let Some(wanted) = &work.goal.whole_file {
            let mut store = SeriesStore::new(work.worker_budget());
            store_rows(&work, &file, &results, &mut store)?;
            events[event + 1] = Event::Measured(cpu.measure(wanted, &file, &mut store)?);
        }
    }
    Ok(())
}
