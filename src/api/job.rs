//! The library's front end: a job, and the ways to run it. `job_options` has its setters.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::table::CallerSink;
use super::{Batch, CheckedJob, Delivery, Error, Host, Result, Summary, Table, as_flag, execute};
use crate::engine::Transform;
use crate::output::AtomicFile;
use crate::pipeline::{Report, Run};
use crate::problem::{self, Failure};
use crate::spec::{
    CommandOptions, FilePath, FitOptions, HistOptions, InspectOptions, Io, MapOptions,
    MergeOptions, Spec, SpectrumOptions, StatsOptions,
};
use crate::task::Inspection;

/// What to read and what to compute from it. A job can be run any number of times, and several
/// can run at once.
///
/// Most setters match the command-line flag of their name. [`filter`](Self::filter) is `--where`,
/// [`statistics`](Self::statistics) is `--stats`, [`keys`](Self::keys) is `--by` with any list,
/// and `--profile` and `--quiet` have no setter.
///
/// A command passes over the setters that are for another, such as [`bins`](Self::bins) under
/// [`Command::Stats`]. The rest are checked when the job is run, before any file is read. A bad
/// file is no error: it is left out, and listed in the [`Report`].
///
/// Nothing of a job runs after its call returns or unwinds. It installs no signal handler unless
/// [`io`](Self::io) asks for files to be mapped.
#[derive(Clone)]
#[must_use]
pub struct Job {
    pub(super) spec: Spec,
    pub(super) stats: StatsOptions,
    pub(super) hist: HistOptions,
    pub(super) fit: FitOptions,
    pub(super) map: MapOptions,
    pub(super) inspection: InspectOptions,
    pub(super) closure: Option<Transform>,
    pub(super) cancelled: Arc<AtomicBool>,
}

/// A command whose result is a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Command {
    /// The [`statistics`](Job::statistics) of each group and column.
    Stats,
    /// The values themselves, after a `file` column.
    Map,
    /// A histogram of each column.
    Hist,
    /// One result from the shards of a job. The job's paths are their states.
    Merge,
    /// The mean power spectrum of each group's [segments](Job::segment).
    Spectrum,
    /// The least-squares parameters of a [`model`](Job::model), for each group.
    Fit,
}

impl Job {
    /// A job over files and directories, in the order given. `-` is standard input.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let mut spec = Spec::default();
        spec.input.paths = paths.into_iter().map(|path| FilePath(path.into())).collect();
        spec.resources.io = Io::Read;
        let (stats, hist, fit, map, inspection, closure, cancelled) = Default::default();
        Self { spec, stats, hist, fit, map, inspection, closure, cancelled }
    }

    /// Runs a command, and returns its whole result. If no file succeeded, that has no columns.
    ///
    /// ```
    /// use floatmill::{Column, Command, Job};
    ///
    /// let job = Job::new(["testdata/bearing"]).columns(["horizontal"]).bins(4);
    /// let (table, report) = job.collect(Command::Hist)?;
    /// assert_eq!(table.names(), ["column", "low", "high", "count"]);
    /// assert!(matches!(table.column("count"), Some(Column::Count(counts)) if counts.len() == 4));
    /// assert_eq!(report.files_failed, 0);
    /// # Ok::<(), floatmill::Error>(())
    /// ```
    pub fn collect(&self, command: Command) -> Result<(Table, Report)> {
        let mut batches = Vec::new();
        let take = |batch| {
            batches.push(batch);
            Ok(())
        };
        let sink = Box::new(CallerSink { take, streams: false });
        let report =
            self.run(&self.spec_of(command), Delivery::Returned, |job, run| job.tables(run, sink))?;
        Ok((Table::new(batches), report))
    }

    /// Runs a command, and gives its result to `sink` in order, some rows at a time. An error from
    /// the sink ends the job, and comes back as [`Error::Sink`].
    pub fn stream<E>(
        &self,
        command: Command,
        mut sink: impl FnMut(Table) -> Result<(), E>,
    ) -> Result<Report>
    where
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        let take =
            |batch| sink(Table::new(vec![batch])).map_err(|cause| Failure::Sink(cause.into()));
        let sink = Box::new(CallerSink { take, streams: true });
        self.run(&self.spec_of(command), Delivery::Returned, |job, run| job.tables(run, sink))
    }

    /// Runs a command, and writes its result as `-o` does: to a file, whole or not at all, or for
    /// [`Command::Map`] to a directory. `-` is standard output.
    pub fn write(&self, command: Command, path: impl Into<PathBuf>) -> Result<Report> {
        let mut spec = self.spec_of(command);
        spec.output.output = Some(FilePath(path.into()));
        self.run(&spec, Delivery::Written, |job, run| job.write(run))
    }

    /// Computes statistics, named as for `--stats`, and calls `each` with every group and
    /// column in order. Files' own summaries come as soon as they are known.
    pub fn stats(&self, statistics: &[&str], mut each: impl FnMut(&Summary)) -> Result<Report> {
        let spec = self.clone().statistics(statistics.iter().copied()).spec_of(Command::Stats);
        self.run(&spec, Delivery::Returned, |job, run| job.summaries(run, &mut each))
    }

    /// Calls `each` with the result columns of every good file, in order, a batch at a time.
    /// Unlike [`Command::Map`], it lets each file have columns of its own.
    pub fn batches(&self, mut each: impl FnMut(&Batch)) -> Result<Report> {
        let spec =
            Spec { command: CommandOptions::Map(MapOptions::default()), ..self.spec.clone() };
        self.run(&spec, Delivery::Returned, |job, run| job.batches(run, &mut each))
    }

    /// Finds out how the files are read. It computes nothing, and keeps no state.
    pub fn inspect(&self) -> Result<(Inspection, Report)> {
        let Spec { input, dialect, resources, report, .. } = self.spec.clone();
        let mut inspection = Inspection { groups: Vec::new() };
        let job = Self { closure: None, ..self.clone() };
        let report = job.run(
            &Spec::inspection(self.inspection.clone(), input, dialect, resources, report),
            Delivery::Returned,
            |job, run| {
                inspection = job.inspect(run)?;
                Ok(Vec::new())
            },
        )?;
        Ok((inspection, report))
    }

    pub(super) fn spec_of(&self, command: Command) -> Spec {
        let command = match command {
            Command::Stats => CommandOptions::Stats(self.stats.clone()),
            Command::Spectrum => CommandOptions::Spectrum(SpectrumOptions {
                by: self.stats.by.clone(),
                plot: self.stats.plot.clone(),
                log: self.stats.log,
            }),
            Command::Map => CommandOptions::Map(self.map.clone()),
            Command::Hist => CommandOptions::Hist(self.hist.clone()),
            Command::Fit => CommandOptions::Fit(self.fit.clone()),
            Command::Merge => CommandOptions::Merge(MergeOptions {
                wide: self.stats.wide,
                plot: self.stats.plot.clone(),
                log: self.stats.log,
            }),
        };
        Spec { command, ..self.spec.clone() }
    }

    fn run(
        &self,
        spec: &Spec,
        delivery: Delivery,
        command: impl FnOnce(&CheckedJob, &mut Run) -> problem::Result<Vec<AtomicFile>>,
    ) -> Result<Report> {
        let (closure, cancelled) = (self.closure.clone(), self.cancelled.clone());
        let host = Host { closure, cancelled, ..Host::library(as_flag) };
        let execution = execute(spec, &host, delivery, None, command);
        execution.outcome.map(|()| execution.report).map_err(Error::from_failure)
    }
}

impl std::fmt::Debug for Job {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let paths: Vec<_> = self.spec.input.paths.iter().map(|path| &path.0).collect();
        out.debug_struct("Job")
            .field("paths", &paths)
            .field("expressions", &self.spec.compute.expr)
            .finish_non_exhaustive()
    }
}
