//! The executor for spectra. The host parses, evaluates and cuts, and the device transforms.
//!
//! A stretch's rows are uploaded once however much its segments overlap, and only sums come back.

use std::mem::take;
use std::ops::Range;

use super::SpectrumRecipe;
use super::pool::{DevicePool, PendingRequest};
use super::request::Request;
use super::spectrum::SpectrumBatch;
use crate::engine::cutter::StoredStretch;
use crate::engine::spectra::SegmentRuns;
use crate::engine::{Block, Computation, Executor, FileContext, Intake, Returned, Stretch, Ticket};
use crate::problem::Result;
use crate::reduce::SpectrumSums;
use crate::timeline::{Clock, Stage};

/// A unit is full once its sums take this much, or once it has this many values to transform.
const MOST_SUM_BYTES: usize = 8 << 20;
const MOST_TRANSFORMED: usize = 1 << 27;

pub(crate) struct SpectrumExecutor<'a> {
    computation: &'a Computation,
    pool: &'a DevicePool,
    recipe: &'a SpectrumRecipe,
    batch: Option<SpectrumBatch>,
    stretches: Vec<PackedStretch>,
}

/// What the host keeps of a stretch while the device has it.
struct PackedStretch {
    file: FileContext,
    /// Where its results are in the batch, one column after another, and where its sums are.
    values: Range<usize>,
    sums: Range<usize>,
    runs: SegmentRuns,
    /// All but its results.
    rest: StoredStretch,
}

impl<'a> SpectrumExecutor<'a> {
    pub fn new(
        computation: &'a Computation,
        pool: &'a DevicePool,
        recipe: &'a SpectrumRecipe,
    ) -> Self {
        Self { computation, pool, recipe, batch: None, stretches: Vec::new() }
    }

    fn pack(&mut self, file: &FileContext, stretch: &Stretch, clock: &mut Clock) -> Intake {
        let rows_of = |column| stretch.rows(column, 0, stretch.count);
        let (results, rows) = (file.layout.results, rows_of(0).len());
        if u32::try_from(results * rows).is_err() {
            return Intake::Refused;
        }
        if self.batch.is_none() {
            // If no slot can be had, the pool keeps the failure for the pipeline to act on.
            let Ok(slot) = self.pool.slot(results * rows * size_of::<f64>(), clock) else {
                return Intake::Refused;
            };
            self.batch = Some(SpectrumBatch { slot, len: 0, runs: Vec::new(), sums: Vec::new() });
        }
        let Some(batch) = self.batch.as_mut().filter(|batch| batch.has_room(results * rows)) else {
            return Intake::NoRoom;
        };
        let (start, first_sum) = (batch.len, batch.runs.len());
        (0..results).for_each(|column| batch.push(rows_of(column)));
        let runs = SegmentRuns::new(self.computation, &file.layout, stretch);
        batch.runs.extend(runs.series().map(|(column, run)| {
            [start + column * rows + run.start * stretch.segments.step, run.len()]
                .map(|it| it as u32)
        }));
        self.stretches.push(PackedStretch {
            file: file.clone(),
            values: start..batch.len,
            sums: first_sum..batch.runs.len(),
            runs,
            rest: stretch.stored(results),
        });
        clock.lap(Stage::Marshal);
        Intake::Taken { rows: stretch.block_rows as u64 }
    }
}

impl<'a> Executor<'a> for SpectrumExecutor<'a> {
    fn add(&mut self, file: &FileContext, block: Block, clock: &mut Clock) -> Result<Intake> {
        Ok(if let Block::Segments(stretch) = block {
            self.pack(file, &stretch, clock)
        } else {
            Intake::Refused
        })
    }

    fn is_full(&self) -> bool {
        let length = self.recipe.segments.length;
        self.batch.as_ref().is_some_and(|SpectrumBatch { runs, .. }| {
            let segments: usize = runs.iter().map(|&[_, count]| count as usize).sum();
            runs.len() * SpectrumSums::stride(length) * size_of::<f64>() >= MOST_SUM_BYTES
                || segments * length >= MOST_TRANSFORMED
        })
    }

    fn submit(&mut self, clock: &mut Clock) -> Result<Option<Box<dyn Ticket + 'a>>> {
        let Some(batch) = self.batch.take() else { return Ok(None) };
        let submitted = self.pool.submit(Request::Spectrum(batch));
        clock.lap(Stage::Marshal);
        let stretches = take(&mut self.stretches).into_iter();
        Ok(Some(Box::new(SpectrumTicket {
            recipe: self.recipe,
            submitted,
            stretches,
            undone: None,
        })))
    }
}

struct SpectrumTicket<'a> {
    recipe: &'a SpectrumRecipe,
    submitted: PendingRequest<'a>,
    stretches: std::vec::IntoIter<PackedStretch>,
    /// The stretch last handed back.
    undone: Option<(FileContext, StoredStretch)>,
}

impl Ticket for SpectrumTicket<'_> {
    fn is_ready(&self) -> bool {
        self.submitted.is_ready()
    }

    fn next(&mut self, _: u64, clock: &mut Clock) -> Result<Returned<'_>> {
        let reply = self.submitted.wait(clock)?;
        let Request::Spectrum(batch) = &reply.request else {
            unreachable!("a request comes back as it went")
        };
        let PackedStretch { file, values, sums, runs, mut rest } =
            self.stretches.next().expect("each stretch that was taken was packed");
        if reply.outcome.is_err() {
            let columns =
                batch.values()[values.clone()].chunks((values.len() / file.layout.results).max(1));
            rest.columns
                .iter_mut()
                .zip(columns)
                .for_each(|(column, values)| values.clone_into(column));
            let (file, stretch) = self.undone.insert((file, rest));
            return Ok(Returned::Undone(file, Block::Segments(stretch.get())));
        }
        let stride = SpectrumSums::stride(self.recipe.segments.length);
        let mut finished = Vec::with_capacity(sums.len() * stride);
        for sum in batch.sums[sums.start * stride..sums.end * stride].chunks(stride) {
            self.recipe.plan.finish(sum, &mut finished);
        }
        clock.lap(Stage::Reduce);
        Ok(Returned::Done(None, runs.into_result(finished)))
    }
}
