//! The commands that read files. Each opens its outputs first, so that a bad one fails early,
//! and replaces them only if some file succeeded.

use std::io::IsTerminal;
use std::path::PathBuf;

use super::args::{HistArgs, InspectArgs, MapArgs, StatsArgs};
use super::flags::OutputFlags;
use super::{Exit, print, runner};
use crate::data::Precision;
use crate::escape::path_text;
use crate::output::{
    AtomicFile, Destination, Format, MapWriter, TableWriter, histogram_bars, histogram_svg,
};
use crate::pipeline::{Consumer, Engine, Run};
use crate::problem::{Failure, Result, message};
use crate::state::Mergeable;
use crate::task::{
    Hist, HistRequest, Inspection, Map, Plan, Stats, StatsRequest, StatsTable, Summary,
    check_mirrored_names,
};

const BARS_WIDTH: usize = 80;

pub(super) fn table_writer(output: &OutputFlags) -> Result<TableWriter> {
    let (destination, format) = output.resolve(Format::Table)?;
    if let Destination::Directory(path) = &destination {
        return Err(Failure::Usage(message!(
            "{} is a directory, but this result is one table: name a file",
            path_text(path)
        )));
    }
    TableWriter::create(&destination, format)
}

pub(super) fn plot_file(path: &Option<PathBuf>) -> Result<Option<AtomicFile>> {
    if path
        .as_ref()
        .and_then(|path| path.extension())
        .is_some_and(|extension| !extension.eq_ignore_ascii_case("svg"))
    {
        return Err(Failure::Usage("--plot writes SVG: end the name in .svg".into()));
    }
    path.as_deref().map(AtomicFile::create).transpose()
}

impl StatsArgs {
    pub fn plan(&self) -> Result<(Plan, StatsRequest)> {
        let mut plan = self.job.plan(&self.plot)?;
        plan.settings.spec.axis.clone_from(&self.axis);
        let request = StatsRequest {
            window: self.window,
            matches_columns: self.wide || self.plot.is_some(),
            ..StatsRequest::new(&self.stats, self.by)?.at_rate(self.rate)?
        };
        Ok((plan, request))
    }

    pub fn table<'a>(&self, request: &'a StatsRequest) -> Result<StatsTable<'a>> {
        StatsTable::new(request, table_writer(&self.job.output)?, self.wide, plot_file(&self.plot)?)
    }
}

pub(super) fn stats(args: StatsArgs) -> Result<Exit> {
    let (plan, request) = args.plan()?;
    let reader = args.job.reader(&plan, || Mergeable::stats(&request, args.wide))?;
    let table = args.table(&request)?;
    runner::run(&args.job.report, |run| {
        write_stats(run, &request, table, plan.settings.memory, |run, stats| {
            reader.read(run, request.goal(), stats)
        })
    })
}

/// `feed` gives the files' results to its consumer.
pub(super) fn write_stats(
    run: &mut Run,
    request: &StatsRequest,
    mut table: StatsTable,
    memory: usize,
    feed: impl FnOnce(&mut Run, &mut dyn Consumer) -> Result<()>,
) -> Result<()> {
    let mut sink = |summary: &Summary| table.add(summary);
    let mut stats = Stats::new(request, memory, &mut sink);
    feed(run, &mut stats)?;
    run.deliver(|| stats.finish())?;
    run.deliver(|| table.finish())
}

pub(super) fn map(args: MapArgs) -> Result<Exit> {
    let plan = args.job.plan(&None)?;
    // Checked before a directory is made for the outputs.
    plan.settings.program(false)?;
    let (destination, format) = args.job.output.resolve(Format::Csv)?;
    let reader = args.job.reader(&plan, || Mergeable::map(&destination, format))?;
    let is_one_table = format != Format::Npz && !matches!(destination, Destination::Directory(_));
    let mut map = Map::new(
        MapWriter::create(&destination, format, plan.settings.read.precision, args.stack)?,
        is_one_table,
    );
    if let Destination::Directory(directory) = &destination {
        check_mirrored_names(&plan, directory, format)?;
    }
    runner::run(&args.job.report, |run| {
        reader.read(run, map.goal(), &mut map)?;
        run.deliver(|| map.writer.finish())
    })
}

impl HistArgs {
    pub fn request(&self) -> HistRequest {
        // The ends are rounded as the values are, so that a value written like an end lies on it.
        let rounded = |end: f64| {
            if self.job.engine.precision == Precision::F32 { f64::from(end as f32) } else { end }
        };
        let range = self.range.map(|(low, high)| (rounded(low), rounded(high)));
        HistRequest { bins: self.bins, range, by: self.by }
    }
}

pub(super) fn hist(args: HistArgs) -> Result<Exit> {
    let plan = args.job.plan(&args.plot)?;
    let mut hist = Hist::new(args.request())?;
    let reader = args.job.reader(&plan, || Mergeable::hist(args.request()))?;
    let outputs = HistOutputs::open(&args.job.output, &args.plot)?;
    runner::run(&args.job.report, |run| {
        if args.range.is_some() {
            reader.read(run, hist.goal(), &mut hist)
        } else {
            hist.read_twice(&plan, run)
        }?;
        run.deliver(|| outputs.write(&hist))
    })
}

pub(super) struct HistOutputs {
    /// `None` for bars on the terminal.
    table: Option<TableWriter>,
    plot: Option<AtomicFile>,
}

impl HistOutputs {
    pub fn open(output: &OutputFlags, plot: &Option<PathBuf>) -> Result<Self> {
        let shows_bars =
            output.output.is_none() && output.format.is_none() && std::io::stdout().is_terminal();
        Ok(Self {
            table: (!shows_bars).then(|| table_writer(output)).transpose()?,
            plot: plot_file(plot)?,
        })
    }

    pub fn write(mut self, hist: &Hist) -> Result<()> {
        if let Some(plot) = &mut self.plot {
            plot.write_whole(hist.draw(histogram_svg).as_bytes())?;
        }
        match self.table {
            Some(writer) => hist.write(writer)?,
            None => print(hist.draw(|all| histogram_bars(all, BARS_WIDTH)).as_bytes())?,
        }
        self.plot.map_or(Ok(()), AtomicFile::commit)
    }
}

pub(super) fn inspect(args: InspectArgs) -> Result<Exit> {
    let mut plan = args.read.plan([&args.report.report, &args.report.trace])?;
    plan.settings.engine.engine = Engine::Cpu;
    runner::run(&args.report, |run| {
        let mut inspection = Inspection::new();
        plan.read(run, inspection.goal(), &mut inspection)?;
        print(inspection.to_string().as_bytes())
    })
}
