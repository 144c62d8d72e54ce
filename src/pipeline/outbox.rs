//! A worker's events on their way to the reorder queue.
//!
//! A file that the worker read by itself is folded here, unless its result is large. That takes
//! work from the merge, and lets the worker take the file's quantiles and spectra. Fits wait
//! until the events are sent, so that those of many files make one batch.

use std::collections::VecDeque;
use std::mem::take;

use super::event::{Event, Events};
use super::fold::FileFold;
use super::pass::Pass;
use super::reorder::{Producer, Reservation};
use super::{FileResult, FitQueue};
use crate::problem::Result;
use crate::reduce::{Measurer, SeriesStore};
use crate::timeline::{Clock, Stage};

pub(super) struct Outbox<'a> {
    pass: &'a Pass<'a>,
    /// One for each assignment that is not finished, the earliest first.
    producers: VecDeque<Producer<'a, Events>>,
    events: Events,
    event_bytes: usize,
    /// `None` where results hold rows or bins, which only the merge has the memory for.
    fold: Option<FileFold<'a>>,
    /// It is held while the groups of the file in `fold` outgrow the worker's share.
    reservation: Option<Reservation<'a, Events>>,
    measurer: Measurer,
    fits: Option<FitQueue<'a>>,
    /// The places among `events` of the files whose groups are in `fits`.
    awaiting_fits: Vec<usize>,
}

impl<'a> Outbox<'a> {
    pub fn new(pass: &'a Pass) -> Self {
        let outputs = &pass.computation.outputs;
        let has_small_results = outputs.rows.is_none() && outputs.bins.is_none();
        Self {
            pass,
            producers: VecDeque::new(),
            events: Vec::new(),
            event_bytes: 0,
            fold: has_small_results.then(|| FileFold::new(pass, pass.plan.budget.worker())),
            reservation: None,
            measurer: pass.computation.measurer(),
            fits: pass.plan.fitter.as_ref().map(|fitter| FitQueue::new(fitter, &pass.cancel)),
            awaiting_fits: Vec::new(),
        }
    }

    pub fn add_producer(&mut self, producer: Producer<'a, Events>) {
        self.producers.push_back(producer);
        self.fits.iter_mut().for_each(|fits| fits.set_busy(true));
    }

    /// The number of the earliest assignment that is not finished.
    pub fn earliest(&self) -> u64 {
        self.producers.front().map_or(u64::MAX, |producer| producer.number)
    }

    /// Waits until the earliest assignment may use this much memory beyond the worker's share.
    pub fn reserve(&self, bytes: usize, clock: &mut Clock) -> Result<Reservation<'a, Events>> {
        let reservation = self.producers[0].reserve(bytes);
        clock.skip();
        reservation
    }

    pub fn push(&mut self, event: Event, clock: &mut Clock) -> Result<()> {
        let starts_own_file = matches!(&event, Event::Start(start) if !start.is_shared);
        let event = match self.fold.as_mut().filter(|fold| starts_own_file || fold.is_open()) {
            None => event,
            Some(fold) => {
                let Some(mut result) = fold.take(event)? else {
                    let budget = self.pass.plan.budget;
                    if fold.group_bytes() > budget.worker() / 2 && self.reservation.is_none() {
                        self.reservation = Some(self.reserve(budget.large_work(), clock)?);
                    }
                    return Ok(());
                };
                let series = fold.rows.series.take().filter(|_| result.is_ok());
                fold.drop_rows();
                match (series, &mut self.fits) {
                    (Some(mut series), Some(fits)) => {
                        clock.lap(Stage::Reduce);
                        let (groups, file) = (result.groups.len(), result.source.shown());
                        let reserve = |bytes| self.producers[0].reserve(bytes);
                        fits.add(&mut series, groups, &file, reserve, clock)?;
                        result.measured = vec![0.0; groups * fits.record_len()];
                        self.awaiting_fits.push(self.events.len());
                    }
                    (Some(series), None) => {
                        result.measured = self.measure(&result, series, clock)?
                    }
                    (None, _) => {}
                }
                self.reservation = None;
                Event::Done(result)
            }
        };
        self.event_bytes += event.bytes();
        self.events.push(event);
        if self.event_bytes >= self.pass.computation.unit_bytes() {
            self.send(false, clock)?;
        }
        Ok(())
    }

    fn measure(
        &mut self,
        result: &FileResult,
        mut series: SeriesStore,
        clock: &mut Clock,
    ) -> Result<Vec<f64>> {
        let (budget, bytes) = (self.pass.plan.budget, self.measurer.bytes_needed(series.longest()));
        let mut reservation = None;
        if bytes > budget.worker().min(budget.total) as u64 {
            budget.require(bytes, &result.source.shown(), "a spectrum")?;
            clock.lap(Stage::Reduce);
            reservation = Some(self.reserve(bytes as usize, clock)?);
        }
        let mut measured = Vec::new();
        for index in 0..result.groups.len() * result.columns.len() {
            self.measurer.measure_stored(&mut series, index, &mut measured)?;
        }
        if reservation.is_some() {
            self.measurer.shrink();
        }
        Ok(measured)
    }

    /// Gives the files that wait for their fits the records of those.
    fn finish_fits(&mut self, clock: &mut Clock) -> Result<()> {
        let Some(fits) = &mut self.fits else { return Ok(()) };
        let mut records = fits.finish(clock)?.into_iter();
        for place in self.awaiting_fits.drain(..) {
            if let Event::Done(result) = &mut self.events[place] {
                result.measured.iter_mut().zip(&mut records).for_each(|(to, found)| *to = found);
            }
        }
        Ok(())
    }

    /// Sends the events so far, which belong to the earliest assignment.
    pub fn send(&mut self, ends_assignment: bool, clock: &mut Clock) -> Result<()> {
        clock.lap(Stage::Reduce);
        self.finish_fits(clock)?;
        let (events, bytes) = (take(&mut self.events), take(&mut self.event_bytes));
        if ends_assignment && let Some(finished) = self.producers.pop_front() {
            finished.finish_with(events, bytes)?;
        } else if !events.is_empty() {
            self.producers[0].send(events, bytes)?;
        }
        self.fits.iter_mut().for_each(|fits| fits.set_busy(!self.producers.is_empty()));
        clock.skip();
        Ok(())
    }
}
