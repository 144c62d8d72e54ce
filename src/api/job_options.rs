//! A job's setters. Each fills in the spec, and checks nothing.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::Job;
use crate::data::Precision;
use crate::engine::Transform;
use crate::reduce::spectrum::Window;
use crate::spec::{
    Compression, Engine, FilePath, Format, GroupBy, Io, KernelInput, LogAxes, OnError, Param,
    ParamValue, Parse, Shard, TableChoice, Transfer,
};
use crate::text::time::DateOrder;

/// Which files are read.
impl Job {
    /// Reads only files that match this glob, or another given here.
    pub fn include(mut self, glob: impl Into<String>) -> Self {
        self.spec.input.include.push(glob.into());
        self
    }

    /// Leaves out files and directories that match this glob.
    pub fn exclude(mut self, glob: impl Into<String>) -> Self {
        self.spec.input.exclude.push(glob.into());
        self
    }

    /// Also reads the paths listed in this file, one a line or ended by NULs.
    pub fn files_from(mut self, list: impl Into<PathBuf>) -> Self {
        self.spec.input.files_from = Some(FilePath(list.into()));
        self
    }

    /// Sets whether files and directories whose names start with a dot are read.
    pub fn hidden(mut self, reads_hidden: bool) -> Self {
        self.spec.input.hidden = reads_hidden;
        self
    }

    /// Sets whether symbolic links met in directories are followed.
    pub fn follow_links(mut self, follows: bool) -> Self {
        self.spec.input.follow_links = follows;
        self
    }

    /// Sets whether zip and tar archives met in directories are read. One given as a path always is.
    pub fn archives(mut self, reads_archives: bool) -> Self {
        self.spec.input.archives = reads_archives;
        self
    }
}

/// How they are read.
impl Job {
    /// States the byte between fields, instead of having it detected. A space is any run of blanks.
    pub fn delimiter(mut self, delimiter: u8) -> Self {
        self.spec.dialect.delimiter = Some(delimiter.into());
        self
    }

    /// States whether the decimal mark is a comma or a point.
    pub fn decimal_comma(mut self, is_comma: bool) -> Self {
        self.spec.dialect.decimal_comma = is_comma;
        self.spec.dialect.decimal_point = !is_comma;
        self
    }

    /// States whether the files have a row of names.
    pub fn header(mut self, has_header: bool) -> Self {
        self.spec.dialect.header = has_header;
        self.spec.dialect.no_header = !has_header;
        self
    }

    /// Passes over this many lines at the start of each file.
    pub fn skip_rows(mut self, lines: u64) -> Self {
        self.spec.dialect.skip_rows = Some(lines);
        self
    }

    /// Passes over this many lines at the end of each file.
    pub fn skip_footer(mut self, lines: usize) -> Self {
        self.spec.dialect.skip_footer = Some(lines);
        self
    }

    /// Adds a prefix that starts a comment.
    pub fn comment(mut self, prefix: impl Into<String>) -> Self {
        self.spec.dialect.comment.push(prefix.into());
        self
    }

    /// Reads this text, or this number however it is written, as missing. The empty text makes
    /// empty rows rows of missing values.
    pub fn missing(mut self, text: impl Into<String>) -> Self {
        self.spec.dialect.missing.push(text.into());
        self
    }

    /// Sets whether a missing value that a file declares, as by `NODATA_value`, is honoured. It is
    /// by default.
    pub fn auto_missing(mut self, is_honoured: bool) -> Self {
        self.spec.dialect.no_auto_missing = !is_honoured;
        self
    }

    /// Sets whether a column with no name and nothing in it is read as missing values. By default
    /// most such columns are left out.
    pub fn keep_empty_columns(mut self, is_kept: bool) -> Self {
        self.spec.dialect.keep_empty_columns = is_kept;
        self
    }

    /// States that fields have these fixed widths.
    pub fn widths(mut self, widths: impl IntoIterator<Item = usize>) -> Self {
        self.spec.dialect.widths = widths.into_iter().collect();
        self
    }

    /// Sets whether all numbers are read as one column.
    pub fn flat(mut self, is_flat: bool) -> Self {
        self.spec.dialect.flat = is_flat;
        self
    }

    /// Sets whether short rows end in missing values.
    pub fn pad(mut self, pads: bool) -> Self {
        self.spec.dialect.pad = pads;
        self
    }

    /// Reads all numbers in order, so many to a row, for records that are wrapped over lines.
    pub fn row_length(mut self, numbers: usize) -> Self {
        self.spec.dialect.row_length = Some(numbers);
        self
    }

    /// Chooses which table to read of a file that has several.
    pub fn table(mut self, choice: TableChoice) -> Self {
        self.spec.dialect.table = Some(choice);
        self
    }

    /// Sets whether an [inspection](Self::inspect) names the rule behind each decision.
    pub fn why(mut self, explains: bool) -> Self {
        self.inspection.why = explains;
        self
    }

    /// States the encoding of files that have no byte order mark, such as `latin1`.
    pub fn encoding(mut self, name: impl Into<String>) -> Self {
        self.spec.dialect.encoding = Some(name.into());
        self
    }

    /// States the order in dates such as `01/02/2024`, for files that do not show it.
    pub fn date_order(mut self, order: DateOrder) -> Self {
        self.spec.dialect.date_order = Some(order);
        self
    }

    /// Adds a way in which times are written, as a strftime pattern such as `%Y%m%d:%H%M`.
    pub fn time_format(mut self, pattern: impl Into<String>) -> Self {
        self.spec.dialect.time_format.push(pattern.into());
        self
    }

    /// Sets what a line that cannot be read does.
    pub fn on_error(mut self, on_error: OnError) -> Self {
        self.spec.dialect.on_error = on_error;
        self
    }
}

/// What is computed.
impl Job {
    /// Adds a result column, such as `x * 2000` or `power = volts * amps`. Without any, the
    /// results are the numeric columns.
    pub fn expr(mut self, expression: impl Into<String>) -> Self {
        self.spec.compute.expr.push(expression.into());
        self
    }

    /// Adds to the columns to use. Each is a name, a position or a range such as `2-5`.
    pub fn columns(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.spec.compute.columns.extend(columns.into_iter().map(Into::into));
        self
    }

    /// Keeps only the rows where the condition holds, as `--where` does.
    pub fn filter(mut self, condition: impl Into<String>) -> Self {
        self.spec.compute.r#where = vec![condition.into()];
        self
    }

    /// Names parts of each file's path, by a pattern such as `T{T}/{site:text}_*.csv`.
    pub fn fields(mut self, pattern: impl Into<String>) -> Self {
        self.spec.compute.fields = Some(pattern.into());
        self
    }

    /// Sets what `argmin`, `integral`, `slope` and their like measure against, and what a
    /// [`grid`](Self::grid) lies along.
    pub fn axis(mut self, expression: impl Into<String>) -> Self {
        self.spec.compute.axis = Some(expression.into());
        self
    }

    /// Resamples each file onto the multiples of this step along the axis. For times it is in seconds.
    pub fn grid(mut self, step: f64) -> Self {
        self.spec.compute.grid = Some(step);
        self
    }

    /// Cuts each file's kept rows into runs of this many.
    pub fn segment(mut self, rows: usize) -> Self {
        self.spec.compute.segment = Some(rows);
        self
    }

    /// Starts a segment every so many rows. The default is its length.
    pub fn step(mut self, rows: usize) -> Self {
        self.spec.compute.step = Some(rows);
        self
    }

    /// Sets the samples a second, for spectral statistics.
    pub fn rate(mut self, hertz: f64) -> Self {
        self.spec.compute.rate = hertz;
        self
    }

    /// Sets the window for spectra. The default is Hann's for [`Command::Spectrum`](crate::Command::Spectrum), and
    /// otherwise none.
    pub fn window(mut self, window: Window) -> Self {
        self.spec.compute.window = Some(window);
        self
    }

    /// Gives a name in the expressions, or an argument of the kernel, a value.
    pub fn param(mut self, name: impl Into<String>, value: f64) -> Self {
        self.spec.compute.param.push(Param { name: name.into(), value: ParamValue::Number(value) });
        self
    }

    /// Gives names in the expressions the values that a fit found. The file is its result, as CSV or
    /// TSV with one row.
    pub fn params_from(mut self, result: impl Into<PathBuf>) -> Self {
        self.spec.compute.params_from = Some(FilePath(result.into()));
        self
    }

    /// Gives an array argument of the kernel the numbers in a file.
    pub fn param_file(mut self, name: impl Into<String>, numbers: impl Into<PathBuf>) -> Self {
        let value = ParamValue::File(FilePath(numbers.into()));
        self.spec.compute.param.push(Param { name: name.into(), value });
        self
    }

    /// Replaces the result columns with what `apply` makes of them.
    ///
    /// It is called on the worker threads, in no order, with some rows of one file: first the
    /// columns, then as many rows of NaN for each of `outputs`. It replaces any
    /// [`kernel`](Self::kernel).
    pub fn transform(
        mut self,
        outputs: impl IntoIterator<Item = impl Into<String>>,
        apply: impl Fn(&[&[f64]], &mut [&mut [f64]]) + Send + Sync + 'static,
    ) -> Self {
        let outputs = outputs.into_iter().map(Into::into).collect();
        self.closure = Some(Transform::Closure { outputs, apply: Arc::new(apply) });
        self.spec.compute.kernel = None;
        self
    }

    /// Replaces the result columns with what this OpenCL C kernel makes of them. It replaces
    /// any [`transform`](Self::transform).
    ///
    /// The source is trusted as the program's own code is: nothing checks its array indices.
    pub fn kernel(mut self, source: impl Into<String>) -> Self {
        self.spec.compute.kernel = Some(KernelInput::Source(source.into()));
        self.closure = None;
        self
    }

    /// Sets the type that numbers are parsed to and computed in.
    pub fn precision(mut self, precision: Precision) -> Self {
        self.spec.compute.precision = precision;
        self
    }

    /// Sets whether a device may use its own, less exact functions.
    pub fn fast_math(mut self, is_fast: bool) -> Self {
        self.spec.compute.fast_math = is_fast;
        self
    }
}

/// The options of single commands.
impl Job {
    /// Sets the statistics of [`Command::Stats`](crate::Command::Stats), as `--stats` does.
    pub fn statistics(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.stats.stats = names.into_iter().map(Into::into).collect();
        self
    }

    /// Sets what statistics, histograms and fits are gathered from. The default is each file for
    /// statistics and fits, and all files for histograms.
    pub fn by(self, by: GroupBy) -> Self {
        self.keys([by.keys()])
    }

    /// Groups statistics, histograms and fits by any keys, as `--by` does. Each is `file`, `dir`,
    /// `row`, `segment`, `axis`, or an expression such as `day = floor(Time, 1d)`.
    pub fn keys(mut self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.stats.by = Some(keys.into_iter().map(Into::into).collect::<Vec<_>>().join(","));
        self.hist.by.clone_from(&self.stats.by);
        self.fit.by.clone_from(&self.stats.by);
        self
    }

    /// Takes the statistics of each file within a group, and then these of the results.
    pub fn across(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.stats.across = names.into_iter().map(Into::into).collect();
        self
    }

    /// Sets whether a table of statistics has one row for each group, with a column for each
    /// column and statistic.
    pub fn wide(mut self, is_wide: bool) -> Self {
        self.stats.wide = is_wide;
        self
    }

    /// Sets how many equal bins a histogram has.
    pub fn bins(mut self, bins: usize) -> Self {
        self.hist.bins = bins;
        self
    }

    /// Sets the outer edges of the histograms. Without it, a first pass finds each column's.
    pub fn range(mut self, low: f64, high: f64) -> Self {
        self.hist.range = Some((low, high));
        self
    }

    /// Sets whether files of equal length get a first axis in one `.npy`.
    pub fn stack(mut self, stacks: bool) -> Self {
        self.map.stack = stacks;
        self
    }

    /// Sets whether [`Command::Map`](crate::Command::Map) writes the columns of times and text too.
    pub fn all_columns(mut self, writes_all: bool) -> Self {
        self.map.all_columns = writes_all;
        self
    }

    /// Makes these axes of the plot logarithmic.
    pub fn log(mut self, axes: LogAxes) -> Self {
        (self.stats.log, self.hist.log) = (Some(axes), Some(axes));
        self.fit.log = Some(axes);
        self
    }

    /// Also draws the statistics, the histograms or the fits, in this SVG file.
    pub fn plot(mut self, svg: impl Into<PathBuf>) -> Self {
        self.stats.plot = Some(FilePath(svg.into()));
        self.hist.plot.clone_from(&self.stats.plot);
        self.fit.plot.clone_from(&self.stats.plot);
        self
    }
}

/// What [`Command::Fit`](crate::Command::Fit) fits.
impl Job {
    /// Sets what was measured and its formula, with `~` between them.
    ///
    /// ```
    /// use floatmill::{Column, Command, Job};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let data = folder.path();
    /// # std::fs::write(data.join("a.txt"), "0 8\n1 4\n2 2\n3 1\n")?;
    /// let job = Job::new([data]).model("y ~ a * 0.5 ^ (x / half)");
    /// let (table, _) = job.start("a", "max(y)").start("half", "3").collect(Command::Fit)?;
    /// let Some(Column::Number(half)) = table.column("half") else { panic!() };
    /// assert!((half[0] - 1.0).abs() < 1e-12);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.fit.model = Some(model.into());
        self
    }

    /// Adds a parameter, with an expression for its first guess, such as `1` or `max(y)`.
    pub fn start(mut self, name: &str, guess: &str) -> Self {
        self.fit.start.push(format!("{name} = {guess}"));
        self
    }

    /// Sets an expression for each row's uncertainty, by which its residual is divided.
    pub fn sigma(mut self, sigma: impl Into<String>) -> Self {
        self.fit.sigma = Some(sigma.into());
        self
    }

    /// Confines a parameter. Either end may be infinite.
    pub fn bound(mut self, name: &str, low: f64, high: f64) -> Self {
        self.fit.bound.push(format!("{name}={low:?}:{high:?}"));
        self
    }

    /// Sets the most steps that one fit may try.
    pub fn max_iterations(mut self, steps: usize) -> Self {
        self.fit.max_iterations = steps;
        self
    }
}

/// Where it is computed.
impl Job {
    /// Sets where the job computes.
    pub fn engine(mut self, engine: Engine) -> Self {
        self.spec.engine.engine = engine;
        self
    }

    /// Chooses an OpenCL device by its index or by part of its name, or `all` of them.
    pub fn device(mut self, device: impl Into<String>) -> Self {
        self.spec.engine.device = Some(device.into());
        self
    }

    /// Sets where text is parsed when a device computes.
    pub fn parse(mut self, parse: Parse) -> Self {
        self.spec.engine.parse = parse;
        self
    }

    /// Sets how data reaches a device.
    pub fn transfer(mut self, transfer: Transfer) -> Self {
        self.spec.engine.transfer = transfer;
        self
    }

    /// Sets the work-items in a group.
    pub fn work_group(mut self, items: usize) -> Self {
        self.spec.engine.work_group = Some(items);
        self
    }

    /// Sets the number of worker threads, at least 1. The default is one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.spec.resources.threads = Some(threads.max(1));
        self
    }

    /// Sets the most text that a worker or a device takes at a time.
    pub fn batch_size(mut self, bytes: usize) -> Self {
        self.spec.resources.batch_size = Some(bytes);
        self
    }

    /// Sets how files are read. Unlike the command line's, the default is [`Io::Read`].
    pub fn io(mut self, io: Io) -> Self {
        self.spec.resources.io = io;
        self
    }

    /// Sets the memory for the whole job. Past it, values go to temporary files.
    pub fn memory(mut self, bytes: usize) -> Self {
        self.spec.resources.memory = Some(bytes);
        self
    }

    /// Makes a run end with [`Error::Interrupted`](crate::Error::Interrupted) soon after the flag
    /// is set.
    pub fn cancel_on(mut self, flag: Arc<AtomicBool>) -> Self {
        self.cancelled = flag;
        self
    }
}

/// What is kept and written.
impl Job {
    /// Keeps each file's result here, so that the next run reads only new and changed files. It
    /// needs the crate's `sqlite` feature.
    pub fn state(mut self, file: impl Into<PathBuf>) -> Self {
        self.spec.schedule.state = Some(FilePath(file.into()));
        self
    }

    /// Leaves files that were modified within this time for the next run.
    pub fn settle(mut self, age: Duration) -> Self {
        self.spec.schedule.settle = Some(age);
        self
    }

    /// Takes only share `index` of `count` of the files, with `index` from 0.
    pub fn shard(mut self, index: u32, count: u32) -> Self {
        self.spec.schedule.shard = Some(Shard { index, count });
        self
    }

    /// Sets the format that [`write`](Self::write) uses, whatever the file's extension.
    pub fn format(mut self, format: Format) -> Self {
        self.spec.output.format = Some(format);
        self
    }

    /// Sets how [`write`](Self::write) compresses Parquet.
    pub fn compression(mut self, compression: Compression) -> Self {
        self.spec.output.compression = Some(compression);
        self
    }

    /// Also writes the counts, the times and every problem to this JSON file.
    pub fn report(mut self, json: impl Into<PathBuf>) -> Self {
        self.spec.report.report = Some(FilePath(json.into()));
        self
    }

    /// Also writes a timeline that Perfetto opens to this JSON file.
    pub fn trace(mut self, json: impl Into<PathBuf>) -> Self {
        self.spec.report.trace = Some(FilePath(json.into()));
        self
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::Command;

    /// Every option of every command, by its name.
    fn options(job: &Job) -> Vec<(String, Value)> {
        let specs = [Command::Stats, Command::Map, Command::Hist, Command::Spectrum, Command::Fit]
            .map(|it| json!(job.spec_of(it)));
        let groups = specs.iter().flat_map(|spec| spec.as_object().unwrap().values());
        groups.flat_map(|group| group.as_object().unwrap().clone()).collect()
    }

    #[test]
    fn every_option_of_the_spec_has_a_setter() {
        let plain = Job::new(["a"]);
        let mut job = Job::new(["b"]).include("a").exclude("a").files_from("a").hidden(true);
        job = job.archives(true).keep_empty_columns(true);
        job = job.follow_links(true).delimiter(b';').decimal_comma(true).header(true).skip_rows(1);
        job = job.skip_footer(1).comment("a").missing("a").widths([1]).flat(true).encoding("a");
        job = job.on_error(OnError::Stop).expr("a").columns(["a"]).filter("a").param("a", 1.0);
        job = job.kernel("a").precision(Precision::F32).fast_math(true).statistics(["a"]);
        job = job.by(GroupBy::Dir).wide(true).axis("a").rate(2.0).window(Window::Hann).bins(1);
        job = job.range(0.0, 1.0).stack(true).plot("a").engine(Engine::Cpu).device("a");
        job = job.parse(Parse::Host).transfer(Transfer::Svm).work_group(1).threads(1).batch_size(1);
        job = job.io(Io::Mmap).memory(1).state("a").settle(Duration::ZERO).shard(0, 1);
        job = job
            .format(Format::Csv)
            .compression(Compression::Zstd)
            .report("a")
            .trace("a")
            .date_order(DateOrder::Dmy);
        job = job.time_format("a").fields("a").grid(1.0).segment(1).step(1).across(["a"]);
        job = job.all_columns(true).log(LogAxes::X).auto_missing(false).pad(true).row_length(1);
        job = job.table(TableChoice::Last).model("a").start("a", "1").sigma("a");
        job = job.bound("a", 0.0, 1.0).max_iterations(1).params_from("a");
        let jobs = [job, plain.clone().decimal_comma(false).header(false)].map(|job| options(&job));
        let unset = options(&plain).into_iter();
        let unset = unset.filter(|option| jobs.iter().all(|job| job.contains(option)));
        let mut unset: Vec<_> = unset.map(|(name, _)| name).collect();
        unset.sort();
        unset.dedup();
        // The command and the output are arguments of `write`. The other is for `submit` alone.
        assert_eq!(unset, ["command", "not_input", "output"]);
    }
}
