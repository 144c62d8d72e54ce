//! The library's front door.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::engine::opencl::KernelSource;
use crate::pipeline::{Engine, FileResult, Goal, Report, RowForm, Rows, Run, Transform};
use crate::problem::{Failure, Result};
use crate::task::{GroupBy, Plan, Stats, StatsRequest, Summary};
use crate::text::Separator;
use crate::timeline::{Detail, Timeline};

/// What to read and what to compute from it. A job can be run any number of times.
///
/// Each method matches the command-line flag of its name. Settings are checked when the job is
/// run, before any file is read. A bad file is no error: it is left out, and listed in the
/// [`Report`].
#[derive(Clone)]
#[must_use]
pub struct Job {
    plan: Plan,
    by: GroupBy,
    rate: f64,
    cancelled: Arc<AtomicBool>,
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

impl Job {
    /// A job over files and directories, in the order given. `-` is standard input.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let mut plan = Plan::default();
        plan.selection.paths = paths.into_iter().map(Into::into).collect();
        Self { plan, by: GroupBy::File, rate: 1.0, cancelled: Arc::default() }
    }

    /// Reads only files that match this glob, or another given here.
    pub fn include(mut self, glob: impl Into<String>) -> Self {
        self.plan.selection.include.push(glob.into());
        self
    }

    /// Leaves out files and directories that match this glob.
    pub fn exclude(mut self, glob: impl Into<String>) -> Self {
        self.plan.selection.exclude.push(glob.into());
        self
    }

    /// States the byte between fields, instead of having it detected.
    pub fn delimiter(mut self, delimiter: u8) -> Self {
        self.plan.settings.read.separator =
            Some(if delimiter == b' ' { Separator::Blank } else { Separator::Byte(delimiter) });
        self
    }

    /// States whether the decimal mark is a comma or a point.
    pub fn decimal_comma(mut self, is_comma: bool) -> Self {
        self.plan.settings.read.decimal = Some(if is_comma { b',' } else { b'.' });
        self
    }

    /// States whether the files have a row of names.
    pub fn header(mut self, has_header: bool) -> Self {
        self.plan.settings.read.header = Some(has_header);
        self
    }

    /// Passes over this many lines at the start of each file.
    pub fn skip_rows(mut self, lines: u64) -> Self {
        self.plan.settings.read.skip_rows = Some(lines);
        self
    }

    /// Reads this text, or this number however it is written, as missing.
    pub fn missing(mut self, text: impl Into<String>) -> Self {
        self.plan.settings.read.missing.push(text.into());
        self
    }

    /// Adds a result column, such as `x * 2000` or `power = volts * amps`. Without any, the
    /// results are the numeric columns.
    pub fn expr(mut self, expression: impl Into<String>) -> Self {
        self.plan.settings.spec.expressions.push(expression.into());
        self
    }

    /// Keeps only the rows where the condition holds, as `--where` does.
    pub fn filter(mut self, condition: impl Into<String>) -> Self {
        self.plan.settings.spec.filter = Some(condition.into());
        self
    }

    /// Gives a name in the expressions a value.
    pub fn param(mut self, name: impl Into<String>, value: f64) -> Self {
        self.plan.settings.spec.params.push((name.into(), value));
        self
    }

    /// Sets what `argmin`, `integral`, `slope` and their like measure against.
    pub fn axis(mut self, expression: impl Into<String>) -> Self {
        self.plan.settings.spec.axis = Some(expression.into());
        self
    }

    /// Sets the samples a second, for spectral statistics.
    pub fn rate(mut self, hertz: f64) -> Self {
        self.rate = hertz;
        self
    }

    /// Sets what statistics are gathered from.
    pub fn by(mut self, by: GroupBy) -> Self {
        self.by = by;
        self
    }

    /// Replaces the result columns with what `apply` makes of them.
    ///
    /// It is called on the worker threads, in no order, with some rows of one file: first the
    /// columns, then as many rows of NaN for each of `outputs`. It replaces any [`kernel`](Self::kernel).
    pub fn transform(
        mut self,
        outputs: impl IntoIterator<Item = impl Into<String>>,
        apply: impl Fn(&[&[f64]], &mut [&mut [f64]]) + Send + Sync + 'static,
    ) -> Self {
        let outputs = outputs.into_iter().map(Into::into).collect();
        self.plan.settings.transform = Some(Transform::Closure { outputs, apply: Arc::new(apply) });
        self
    }

    /// Replaces the result columns with what this OpenCL C kernel makes of them. It replaces
    /// any [`transform`](Self::transform).
    ///
    /// The source is trusted as the program's own code is: nothing checks its array indices.
    pub fn kernel(mut self, source: impl Into<String>) -> Self {
        let kernel =
            KernelSource { file_name: "kernel".into(), text: source.into(), arrays: Vec::new() };
        self.plan.settings.transform = Some(Transform::Kernel(kernel));
        self
    }

    /// Sets where the job computes.
    pub fn engine(mut self, engine: Engine) -> Self {
        self.plan.settings.engine.engine = engine;
        self
    }

    /// Sets the number of worker threads, at least 1. The default is one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.plan.settings.threads = threads.max(1);
        self
    }

    /// Makes a run end with [`Failure::Interrupted`] soon after the flag is set.
    pub fn cancel_on(mut self, flag: Arc<AtomicBool>) -> Self {
        self.cancelled = flag;
        self
    }

    /// Computes statistics, named as for `--stats`, and calls `each` with every group and
    /// column in order. Files' own summaries come as soon as they are known.
    pub fn stats(
        &self,
        statistics: &[&str],
        mut each: impl FnMut(&Summary),
    ) -> crate::Result<Report> {
        let request = StatsRequest::new(statistics, self.by)
            .and_then(|r| r.at_rate(self.rate))
            .map_err(crate::Error::from_failure)?;
        let mut sink = |summary: &Summary| {
            each(summary);
            Ok(())
        };
        self.run(|run| {
            let mut stats = Stats::new(&request, self.plan.settings.memory, &mut sink);
            self.plan.read(run, request.goal(), &mut stats)?;
            stats.finish()
        })
        .map_err(crate::Error::from_failure)
    }

    /// Calls `each` with the result columns of every good file, in order, a batch at a time.
    pub fn batches(&self, mut each: impl FnMut(&Batch)) -> crate::Result<Report> {
        let mut consumer = |result: &mut FileResult, rows: &mut Rows| {
            if !result.is_ok() {
                return Ok(());
            }
            let names: Vec<&str> =
                result.columns.iter().map(|column| column.name.as_str()).collect();
            rows.values.replay(|chunk| {
                let columns: Vec<&[f64]> = chunk.chunks(chunk.len() / names.len()).collect();
                each(&Batch { file: &result.source.path, names: &names, columns: &columns });
                Ok(())
            })
        };
        self.run(|run| {
            self.plan.read(
                run,
                Goal { rows: Some(RowForm::Values), ..Goal::default() },
                &mut consumer,
            )
        })
        .map_err(crate::Error::from_failure)
    }

    fn run(&self, work: impl FnOnce(&mut Run) -> Result<()>) -> Result<Report> {
        if matches!(&self.plan.settings.transform, Some(Transform::Closure { outputs, .. }) if outputs.is_empty())
        {
            return Err(Failure::Usage("a transform needs at least one output".into()));
        }
        let mut observer = ();
        let mut run = Run::new(Timeline::new(Detail::Off), &mut observer, self.cancelled.clone());
        work(&mut run).map(|()| run.report)
    }
}

impl std::fmt::Debug for Job {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Plan { selection, settings, .. } = &self.plan;
        out.debug_struct("Job")
            .field("paths", &selection.paths)
            .field("expressions", &settings.spec.expressions)
            .finish_non_exhaustive()
    }
}
