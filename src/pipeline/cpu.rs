//! The CPU engine: parses a block, evaluates it, and makes of it what the goal asks for.

use std::sync::{Arc, PoisonError};

use super::event::{Digest, Parsed};
use super::work::{Layout, RowForm, WholeFile, Work};
use crate::data::Columns;
use crate::engine::opencl::DeviceResults;
use crate::expr::Evaluator;
use crate::problem::{Failure, Result, message};
use crate::reduce::quantile::quantiles;
use crate::reduce::spectrum::{Spectra, bytes_needed};
use crate::reduce::{Measure, Partial, SeriesStore, Spectral, Sums, count_present};
use crate::source::Source;
use crate::spool::Spool;
use crate::text::{Extent, Reader};
use crate::timeline::{Clock, Stage};

/// The file that a block belongs to.
#[derive(Clone)]
pub(super) struct FileContext {
    pub source: Arc<Source>,
    pub layout: Arc<Layout>,
}

pub(super) struct Cpu {
    pub work: Arc<Work>,
    reader: Reader,
    /// The block last parsed.
    pub parsed: Columns,
    pub evaluator: Evaluator,
    spectra: Spectra,
    pub clock: Clock,
    /// Not yet added to the tally.
    pub rows_computed: u64,
}

impl Cpu {
    pub fn new(work: Arc<Work>, clock: Clock) -> Self {
        let isa = work.settings.isa;
        Self {
            work,
            reader: Reader::new(isa),
            parsed: Columns::default(),
            evaluator: Evaluator::new(isa),
            spectra: Spectra::default(),
            clock,
            rows_computed: 0,
        }
    }

    pub fn parse(&mut self, layout: &Layout, text: &[u8]) -> Parsed {
        let notes = self.reader.read(&layout.dialect, text, &mut self.parsed);
        let extents =
            self.parsed.iter().map(|column| Extent::of(self.work.settings.isa, column)).collect();
        self.clock.lap(Stage::Parse);
        Parsed { notes, extents }
    }

    /// Evaluates and digests the block last parsed.
    pub fn compute(&mut self, file: &FileContext, first_row: u64) -> Digest {
        if self.parsed.rows() == 0 {
            return Digest::default();
        }
        self.rows_computed += self.parsed.rows() as u64;
        let results =
            self.evaluator.block(&self.work.program, &file.layout.binding, &self.parsed, first_row);
        self.clock.lap(Stage::Compute);
        digest(&self.work, file, results, &mut self.clock)
    }

    pub fn measure(
        &mut self,
        wanted: &WholeFile,
        file: &FileContext,
        store: &mut SeriesStore,
    ) -> Result<Vec<f64>> {
        let percent = |measure: &Measure| {
            if let Measure::Quantile(percent) = measure { Some(*percent) } else { None }
        };
        let percents: Vec<f64> = wanted.measures.iter().filter_map(percent).collect();
        let wants_spectrum = percents.len() < wanted.measures.len();
        let _turn = wants_spectrum
            .then(|| take_turn(&self.work, file, bytes_needed(store.longest()), "a spectrum"))
            .transpose()?;
        let mut measured = Vec::new();
        store.for_each(file.layout.columns.len(), |series: &mut Spool<f64>, budget| {
            let mut found = if percents.is_empty() {
                Vec::new()
            } else {
                quantiles(series, &percents, budget)?
            }
            .into_iter();
            let values = if wants_spectrum { series.joined()? } else { Vec::new() };
            let spectrum = self.spectra.analyse(&values, wanted.rate, wanted.window);
            measured.extend(wanted.measures.iter().map(|measure| match *measure {
                Measure::Spectral(Spectral::PeakFrequency) => spectrum.peak_freq(),
                Measure::Spectral(Spectral::Centroid) => spectrum.centroid(),
                Measure::Spectral(Spectral::Band(low, high)) => spectrum.band(low, high),
                _ => found.next().unwrap_or(f64::NAN),
            }));
            Ok(())
        })?;
        self.clock.lap(Stage::Reduce);
        Ok(measured)
    }
}

/// Refuses work that needs more than all the memory, whatever the number of workers. Work that
/// needs more than a worker's share waits until it is the only such.
pub(super) fn take_turn<'a>(
    work: &'a Work,
    file: &FileContext,
    bytes: u64,
    what: &str,
) -> Result<Option<std::sync::MutexGuard<'a, ()>>> {
    check_memory(work, file, bytes, what)?;
    Ok((bytes > work.worker_budget() as u64)
        .then(|| work.large_file_turn.lock().unwrap_or_else(PoisonError::into_inner)))
}

pub(super) fn check_memory(work: &Work, file: &FileContext, bytes: u64, what: &str) -> Result<()> {
    if bytes <= work.settings.memory as u64 {
        return Ok(());
    }
    let (name, mebibytes) = (file.source.shown(), bytes.div_ceil(1 << 20));
    let name = crate::escape::printable(&name);
    Err(Failure::Memory(message!(
        "{name}: {what} needs the whole file, in {mebibytes} MiB or more; raise --memory"
    )))
}

/// `results` has a column for each of the layout's, then the axis and the mask where they exist.
/// Rows that a transform has seen are all kept, and have no mask.
pub(super) fn digest(
    work: &Work,
    file: &FileContext,
    results: &Columns,
    clock: &mut Clock,
) -> Digest {
    let (isa, width) = (work.settings.isa, file.layout.columns.len());
    let axis = if work.program.has_axis() { results.column(width) } else { &[] };
    let mask = mask(work, file, results);
    let mut digest = Digest {
        kept_rows: mask.map_or(results.rows(), |mask| count_present(isa, mask)) as u64,
        ..Digest::default()
    };
    if let Some(needs) = work.goal.needs {
        digest.partials = results
            .iter()
            .take(width)
            .map(|values| Partial::from_sums(&Sums::of(isa, needs, values, axis)))
            .collect();
    }
    for (values, bins) in results.iter().zip(&file.layout.bins) {
        let start = digest.counts.len();
        digest.counts.resize(start + bins.count(), 0);
        bins.tally(values, &mut digest.counts[start..]);
    }
    clock.lap(Stage::Reduce);
    add_rows(work, file, results, &mut digest, clock);
    digest
}

/// The same, from what a device has summed.
pub(super) fn digest_from_device(
    work: &Work,
    file: &FileContext,
    results: &DeviceResults,
    clock: &mut Clock,
) -> Digest {
    let mut partials: Vec<Partial> = results.sums.iter().map(Partial::from_sums).collect();
    let mask = partials.last().filter(|_| work.program.has_filter());
    let kept_rows = mask.map_or(results.rows as u64, Partial::count);
    partials.truncate(file.layout.columns.len());
    let counts = results.counts.iter().copied().map(u64::from).collect();
    let mut digest = Digest { kept_rows, partials, counts, ..Digest::default() };
    clock.lap(Stage::Reduce);
    if work.goal.rows.is_some() {
        let outputs =
            Columns::from_values(file.layout.binding.strips.len(), results.outputs.to_vec());
        add_rows(work, file, &outputs, &mut digest, clock);
    }
    digest
}

fn mask<'a>(work: &Work, file: &FileContext, results: &'a Columns) -> Option<&'a [f64]> {
    let at = file.layout.columns.len() + usize::from(work.program.has_axis());
    (results.width() > at).then(|| results.column(at))
}

/// The first `width` columns, without the rows that `mask` drops.
pub(super) fn kept_rows(results: &Columns, width: usize, mask: Option<&[f64]>) -> Columns {
    let mut kept = Columns::from_values(width, results.values()[..width * results.rows()].to_vec());
    if let Some(mask) = mask {
        kept.retain_rows(&mask.iter().map(|flag| !flag.is_nan()).collect::<Vec<_>>());
    }
    kept
}

/// Adds a block's kept rows to the store, a series for each column.
pub(super) fn store_rows(
    work: &Work,
    file: &FileContext,
    results: &Columns,
    store: &mut SeriesStore,
) -> Result<()> {
    let width = file.layout.columns.len();
    let kept = mask(work, file, results).map(|mask| kept_rows(results, width, Some(mask)));
    kept.as_ref()
        .unwrap_or(results)
        .iter()
        .take(width)
        .enumerate()
        .try_for_each(|(column, values)| store.push(column, values))
}

fn add_rows(
    work: &Work,
    file: &FileContext,
    results: &Columns,
    digest: &mut Digest,
    clock: &mut Clock,
) {
    let Some(form) = work.goal.rows else { return };
    let width = file.layout.columns.len();
    let copy =
        (results.width() > width).then(|| kept_rows(results, width, mask(work, file, results)));
    let kept = copy.as_ref().unwrap_or(results);
    digest.kept_rows = kept.rows() as u64;
    match form {
        RowForm::Values => digest.values = kept.values().to_vec(),
        RowForm::Sample => {
            digest.values = kept.iter().filter_map(|column| column.first().copied()).collect()
        }
        RowForm::Encoded(encoder) => {
            digest.encoded = encoder.encode(&file.source.shown(), &file.layout.names, kept)
        }
    }
    clock.lap(Stage::Write);
}
