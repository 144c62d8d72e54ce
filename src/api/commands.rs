//! The commands, for each way in which a front end can take their results.
//!
//! Each opens its outputs first, so that a bad one fails early. It returns the files that it has
//! written, and none if no input succeeded.

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

use super::validate::CheckedJob;
use crate::data::Value;
use crate::engine::{Outputs, RowForm};
use crate::escape::printable;
use crate::output::plot::{MAX_PANELS, chart_svg, histogram_bars, histogram_svg};
use crate::output::{
    ArrayFile, ArrayForm, AtomicFile, Destination, MapWriter, TableEncoding, TableFile, TableSink,
    terminal_width,
};
use crate::pipeline::{FileResult, Rows, Run};
use crate::problem::{OptionName, Result, Wording, message, refuse};
use crate::spec::{Format, OutputOptions};
use crate::spool::Spool;
use crate::task::{
    ColumnStats, Fit, FitRequest, Hist, HistRequest, Inspect, Inspection, Map, SpectrumRequest,
    SpectrumTask, Stats, StatsMatrix, StatsRequest, StatsTable, Task, check_mirrored_names, panels,
};

/// The widest that bars are drawn.
const BARS_WIDTH: usize = 80;

/// The statistics of one column of one group.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Summary<'a> {
    /// The file, the directory or the row's number. Empty for [`GroupBy::All`](crate::GroupBy::All).
    /// Other [keys](crate::Job::keys) are written out, with a comma and a blank between them.
    pub group: &'a str,
    /// The expression's name, else its text, else the header's name, else `cN`.
    pub column: &'a str,
    /// One for each statistic asked for. An undefined one is NaN, and a time is in seconds since 1970.
    pub values: &'a [f64],
}

/// Consecutive rows of one file, as contiguous columns. Missing values are NaN.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Batch<'a> {
    /// The file that the rows are from.
    pub file: &'a Path,
    /// The name of each column.
    pub names: &'a [&'a str],
    /// The columns, all of one length and never empty.
    pub columns: &'a [&'a [f64]],
}

impl CheckedJob<'_> {
    /// Writes the results where the spec says.
    pub fn write(&self, run: &mut Run) -> Result<Vec<AtomicFile>> {
        let (destination, format) = self.output.as_ref().expect("the job was checked for writing");
        let compression = self.spec.output.compression.unwrap_or_default();
        let encoding = TableEncoding { compression, threads: self.plan.budget.encoders() };
        match &self.task {
            Task::Map(form) if self.feed.written_folder().is_none() => {
                let writer = MapWriter::create(
                    destination,
                    *format,
                    self.plan.read.precision,
                    *form,
                    encoding,
                )?;
                if let Destination::Directory(folder) = destination {
                    check_mirrored_names(&self.plan, folder, *format, run)?;
                }
                self.map(run, writer)
            }
            Task::Hist(request)
                if self.host.has_terminal && self.spec.output == OutputOptions::default() =>
            {
                self.hist(run, request, None)
            }
            Task::Map(_) => self.count_mapped_shards(run),
            Task::Spectrum(request) if *format == Format::Npy => {
                let file = ArrayFile::create(destination)?;
                self.spectra(run, request, true, |spectra| spectra.write_array(file))
            }
            _ => {
                let file = TableFile::create(destination, *format)?;
                self.tables(run, Box::new(file.encoded(encoding)))
            }
        }
    }

    /// Opens the outputs and drops them, which leaves nothing behind but finds a bad one.
    pub fn try_outputs(&self) -> Result<()> {
        self.spec.report.report.as_deref().map(AtomicFile::create).transpose()?;
        self.plot_file()?;
        let Some((destination, format)) = &self.output else { return Ok(()) };
        let table = || TableFile::create(destination, *format).map(Box::new);
        match &self.task {
            Task::Stats(request) => StatsTable::new(request, table()?, Spool::new(0)).map(drop),
            Task::Spectrum(_) if *format == Format::Npy => ArrayFile::create(destination).map(drop),
            Task::Hist(_) | Task::Spectrum(_) | Task::Fit(_) => table().map(drop),
            Task::Map(_) | Task::Inspect => Ok(()),
        }
    }

    /// Gives the results to `sink`, as one table.
    pub fn tables(&self, run: &mut Run, sink: Box<dyn TableSink + '_>) -> Result<Vec<AtomicFile>> {
        match &self.task {
            Task::Stats(request) => {
                let mut table = StatsTable::new(request, sink, self.spool(run))?;
                // The rows of the files before a failure have been promised as they came.
                let plot = self.stats(run, request, &mut |stats| table.add(stats));
                let plot = plot.inspect_err(|_| drop(table.flush()))?;
                Ok(plot.into_iter().chain(run.finish_results(|| table.finish())?).collect())
            }
            Task::Hist(request) => self.hist(run, request, Some(sink)),
            Task::Fit(request) => self.fit(run, request, sink),
            Task::Spectrum(request) => {
                self.spectra(run, request, false, |spectra| spectra.write_table(sink))
            }
            Task::Map(_) if self.feed.written_folder().is_some() => self.count_mapped_shards(run),
            Task::Map(_) => {
                self.map(run, MapWriter::to_sink(sink, self.plan.read.precision, ArrayForm::Rows))
            }
            Task::Inspect => unreachable!("an inspection is no table"),
        }
    }

    /// Gives the statistics of each column of each group to `each`, as soon as they are known.
    pub fn summaries(
        &self,
        run: &mut Run,
        each: &mut dyn FnMut(&Summary),
    ) -> Result<Vec<AtomicFile>> {
        let Task::Stats(request) = &self.task else { unreachable!("the spec is of stats") };
        let mut values = Vec::new();
        let plot = self.stats(run, request, &mut |stats| {
            let group = match stats.keys {
                [Value::Text(path)] => Cow::Borrowed(*path),
                keys => {
                    Cow::Owned(keys.iter().map(Value::to_string).collect::<Vec<_>>().join(", "))
                }
            };
            values.clear();
            values.extend(stats.numbers());
            each(&Summary { group: &group, column: stats.column, values: &values });
            Ok(())
        })?;
        Ok(plot.into_iter().collect())
    }

    /// Gives the rows of every good file to `each`, whatever columns the file has.
    pub fn batches(&self, run: &mut Run, each: &mut dyn FnMut(&Batch)) -> Result<Vec<AtomicFile>> {
        let mut consumer = |result: &mut FileResult, rows: &mut Rows| {
            if !result.is_ok() {
                return Ok(());
            }
            let names: Vec<&str> =
                result.columns.iter().map(|column| column.name.as_str()).collect();
            rows.take_values().drain(|chunk| {
                let columns: Vec<&[f64]> = chunk.chunks(chunk.len() / names.len()).collect();
                each(&Batch { file: &result.source.path, names: &names, columns: &columns });
                Ok(())
            })
        };
        let outputs = Outputs { rows: Some(RowForm::Values), ..Outputs::default() };
        // A batch has no place for the keys that label rows.
        let mut plan = self.plan.clone();
        plan.expressions.keys.clear();
        self.feed.read(&plan, run, outputs, &mut consumer).map(|()| Vec::new())
    }

    pub fn inspect(&self, run: &mut Run) -> Result<Inspection> {
        let mut inspect = Inspect::new(run.wording);
        self.plan.read(run, inspect.outputs(), &mut inspect)?;
        run.end_progress();
        Ok(inspect.finish())
    }

    /// The folder that the shards of a `map` have written to, if this is their merge.
    pub fn written_folder(&self) -> Option<&str> {
        self.feed.written_folder()
    }

    /// Where the statistics of all groups can wait.
    fn spool(&self, run: &Run) -> Spool<f64> {
        Spool::new(self.plan.budget.queue()).cancelled_by(&run.cancel)
    }

    fn plot_file(&self) -> Result<Option<AtomicFile>> {
        self.spec.command.plot().map(|path| AtomicFile::create(path)).transpose()
    }

    /// Returns the plot, if there is one.
    fn stats(
        &self,
        run: &mut Run,
        request: &StatsRequest,
        each: &mut dyn FnMut(&ColumnStats) -> Result<()>,
    ) -> Result<Option<AtomicFile>> {
        let mut plot =
            self.plot_file()?.map(|file| (file, StatsMatrix::new(request, self.spool(run))));
        let mut sink = |stats: &ColumnStats| {
            plot.iter_mut().try_for_each(|(_, matrix)| matrix.add(stats))?;
            each(stats)
        };
        let mut stats = Stats::new(request, self.plan.budget, &run.cancel, &mut sink);
        self.feed.read(&self.plan, run, request.outputs(), &mut stats)?;
        run.finish_results(|| stats.finish())?;
        run.finish_results(|| {
            let Some((mut file, mut matrix)) = plot else { return Ok(None) };
            let (panels, total) = panels(request, &mut matrix)?;
            let svg = chart_svg(&panels, caption(total, self.host.wording).as_deref());
            file.write_whole(svg.as_bytes()).map(|()| Some(file))
        })
    }

    /// Without a sink, it draws bars on the terminal.
    fn hist(
        &self,
        run: &mut Run,
        request: &HistRequest,
        sink: Option<Box<dyn TableSink + '_>>,
    ) -> Result<Vec<AtomicFile>> {
        let (mut plot, cancel) = (self.plot_file()?, run.cancel.clone());
        let mut hist = Hist::new(request.clone(), self.plan.budget, &cancel);
        match request.has_range {
            true => self.feed.read(&self.plan, run, hist.outputs(), &mut hist)?,
            false => hist.read_twice(&self.plan, run)?,
        }
        run.finish_results(|| {
            if let Some(plot) = &mut plot {
                let (panels, total) = hist.panels()?;
                let svg = histogram_svg(&panels, caption(total, self.host.wording).as_deref());
                plot.write_whole(svg.as_bytes())?;
            }
            let table = match sink {
                Some(sink) => hist.write(sink, &cancel)?,
                None => print_bars(&mut hist).map(|()| None)?,
            };
            Ok(plot.into_iter().chain(table).collect())
        })
    }

    fn fit(
        &self,
        run: &mut Run,
        request: &FitRequest,
        sink: Box<dyn TableSink + '_>,
    ) -> Result<Vec<AtomicFile>> {
        let (plot, mut fit) = (self.plot_file()?, Fit::new(request, &self.plan, sink, run)?);
        let table =
            fit.run(run, |plan, run, outputs, fit| self.feed.read(plan, run, outputs, fit))?;
        let aside = run.aside();
        let plot = run.finish_results(|| {
            let Some(mut file) = plot else { return Ok(None) };
            file.write_whole(fit.plot(&aside)?.as_bytes()).map(|()| Some(file))
        })?;
        Ok(plot.into_iter().chain(table).collect())
    }

    fn spectra(
        &self,
        run: &mut Run,
        request: &SpectrumRequest,
        is_array: bool,
        write: impl FnOnce(&mut SpectrumTask) -> Result<Option<AtomicFile>>,
    ) -> Result<Vec<AtomicFile>> {
        let mut plot = self.plot_file()?;
        let mut spectra = SpectrumTask::new(request, is_array, self.plan.budget, &run.cancel);
        self.feed.read(&self.plan, run, request.outputs(), &mut spectra)?;
        run.finish_results(|| {
            spectra.finish()?;
            if let Some(plot) = &mut plot {
                plot.write_whole(
                    spectra.plot(|panels| caption(panels, self.host.wording))?.as_bytes(),
                )?;
            }
            Ok(plot.into_iter().chain(write(&mut spectra)?).collect())
        })
    }

    fn map(&self, run: &mut Run, writer: MapWriter) -> Result<Vec<AtomicFile>> {
        let mut map = Map::new(writer);
        self.feed.read(&self.plan, run, map.outputs(), &mut map)?;
        Ok(run.finish_results(|| map.finish())?.into_iter().collect())
    }

    /// The shards of a `map` have done the writing, and leave only their files to be counted.
    fn count_mapped_shards(&self, run: &mut Run) -> Result<Vec<AtomicFile>> {
        if self.spec.output != OutputOptions::default() || self.spec.command.plot().is_some() {
            return refuse(message!(
                "the shards of map have written to {} already: drop {}, {} and {}",
                printable(self.feed.written_folder().unwrap_or_default()),
                OptionName::Output.with("FILE"),
                OptionName::Format,
                OptionName::Plot
            ));
        }
        let mut count_only = |_: &mut FileResult, _: &mut Rows| Ok(());
        self.feed.read(&self.plan, run, Outputs::default(), &mut count_only).map(|()| Vec::new())
    }
}

/// What a plot says of the panels that it has no room for.
fn caption(panels: usize, wording: Wording) -> Option<String> {
    let caption = message!(
        "{} of {panels} panels left out. Choose others with {}, {} or {}.",
        panels.saturating_sub(MAX_PANELS),
        OptionName::Columns,
        OptionName::Expr.briefly(),
        OptionName::Stats.briefly()
    );
    (panels > MAX_PANELS).then(|| caption.worded(wording))
}

fn print_bars(hist: &mut Hist) -> Result<()> {
    let (mut out, mut gap) = (std::io::stdout().lock(), "");
    let width = terminal_width().map_or(BARS_WIDTH, |width| width.min(BARS_WIDTH));
    hist.draw(usize::MAX, |histogram| {
        let gap = std::mem::replace(&mut gap, "\n");
        let bars = histogram_bars(&histogram, width);
        write!(out, "{gap}{bars}").map_err(|cause| Destination::Stdout.failed(cause))
    })
}
