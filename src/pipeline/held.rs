//! Computes a file whose blocks were held until all of them had been parsed.

use super::dispatcher::Dispatcher;
use super::event::Event;
use super::pass::Pass;
use super::relay::Relay;
use crate::data::{Columns, TextPool};
use crate::engine::cpu::resample;
use crate::engine::opencl::COPIES_OF_A_FILE;
use crate::engine::{FileContext, RowTail, Segments, Values, Wanted};
use crate::expr::Evaluator;
use crate::problem::{Failure, OptionName, Problem, ProblemKind, Result, message};
use crate::source::Stop;
use crate::spool::Spool;
use crate::timeline::Stage;

/// A file's parsed blocks, and the texts that they share.
pub(super) struct HeldBlocks<'a> {
    pub file: &'a FileContext,
    pub blocks: Spool<f64>,
    pub texts: &'a TextPool,
}

impl HeldBlocks<'_> {
    /// Resamples the file if the job does, takes its terms, and then computes its rows.
    pub fn compute_file(
        mut self,
        pass: &Pass,
        evaluator: &mut Evaluator,
        dispatcher: &mut Dispatcher,
    ) -> Result<()> {
        let (file, binding, share) =
            (self.file, &self.file.layout.binding, pass.plan.budget.worker() / 2);
        if let Some(step) = pass.plan.grid {
            match resample(evaluator, file, step, self.blocks, share)? {
                Ok(resampled) => self.blocks = resampled,
                Err(cause) => {
                    dispatcher.push(Event::Stopped(Stop::Failed(Problem::error(
                        ProblemKind::Axis,
                        cause,
                    ))));
                    return Ok(());
                }
            }
        }
        let bytes = self.unspoolable_bytes(pass, self.blocks.len() / binding.width() as u64)?;
        let reservation = (bytes > share).then(|| dispatcher.reserve(bytes)).transpose()?;
        let terms = evaluator.terms(binding, &file.constants.values, &mut self.blocks, share)?;
        evaluator.end_file();
        dispatcher.clock.lap(Stage::Compute);
        let texts = self.texts;
        self.compute(dispatcher, 0, &terms)?;
        dispatcher.end_file(file, texts)?;
        // What was reserved for a kernel is in use until the device has run it.
        reservation.map_or(Ok(()), |_reservation| dispatcher.flush_and_drain())
    }

    /// Computes a part of a file, which follows so many of its rows. Where those are cut into
    /// segments, it first hands on its last rows, so that the next part need not wait for its work.
    pub fn compute_part(
        mut self,
        pass: &Pass,
        evaluator: &mut Evaluator,
        dispatcher: &mut Dispatcher,
        first_row: u64,
        tails: Option<Relay<RowTail>>,
    ) -> Result<()> {
        let (file, mut reservation) = (self.file, None);
        if let Some((tails, Segments { length, .. })) = tails.zip(pass.computation.segments) {
            let own = self.tail(pass, evaluator, first_row, length)?;
            dispatcher.clock.lap(Stage::Compute);
            let before = tails.receive(dispatcher)?;
            tails.send(before.then(own, length));
            dispatcher.resume_segments(before);
            let bytes = self.unspoolable_bytes(pass, length as u64)?;
            reservation = (bytes > pass.plan.budget.worker() / 2)
                .then(|| dispatcher.reserve(bytes))
                .transpose()?;
        }
        self.compute(dispatcher, first_row, &file.constants.values)?;
        reservation.map_or(Ok(()), |_reservation| dispatcher.flush_and_drain())
    }

    /// What later segments need of these blocks.
    fn tail(
        &mut self,
        pass: &Pass,
        evaluator: &mut Evaluator,
        mut first_row: u64,
        length: usize,
    ) -> Result<RowTail> {
        let (FileContext { layout, constants, .. }, mut tail) = (self.file, RowTail::default());
        let mut columns = Columns::default();
        self.blocks.replay(|values| {
            columns.copy_from(layout.binding.width(), values);
            let evaluated =
                evaluator.block(&layout.binding, &columns, first_row, &constants.values);
            tail.pass(&pass.computation, layout, evaluated, length);
            first_row += columns.rows() as u64;
            Ok(())
        })?;
        Ok(tail)
    }

    /// What the file's windows, its segment and a kernel's copies of it take. Windows and segments
    /// past the limit are refused.
    fn unspoolable_bytes(&self, pass: &Pass, rows: u64) -> Result<usize> {
        let (computation, total) = (&pass.computation, pass.plan.budget.total as u64);
        let binding = &self.file.layout.binding;
        let row_bytes = (binding.strips.len() * size_of::<f64>()) as u64;
        let segment = computation.segment_bytes(&self.file.layout, rows);
        let (windows, allowed) = (binding.window_bytes(rows).saturating_add(segment), total / 2);
        if windows > allowed {
            return Err(Failure::Memory(message!(
                "the lags, rolling windows, segments and spectra of one file need {windows} bytes, and \
                 {allowed} are allowed; raise {}, or use shorter windows or fewer columns",
                OptionName::Memory
            )));
        }
        let copies = if computation.kernel_takes_whole_files() { COPIES_OF_A_FILE } else { 0 };
        Ok(total.min(windows + copies * rows * row_bytes) as usize)
    }

    /// Computes the blocks, which follow so many of the file's rows.
    fn compute(self, dispatcher: &mut Dispatcher, mut first_row: u64, terms: &[f64]) -> Result<()> {
        let (Self { file, blocks, texts }, mut columns) = (self, Columns::default());
        blocks.drain(|values| {
            columns.copy_from(file.layout.binding.width(), values);
            dispatcher.add_values(
                file,
                Values { columns: &columns, first_row, terms, texts, wanted: Wanted::All },
            )?;
            first_row += columns.rows() as u64;
            dispatcher.flush_if_full()
        })
    }
}
