//! The flags that commands share, and the settings that they stand for.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use super::values::{self, choice};
use crate::data::Precision;
use crate::engine::opencl::{Choice, KernelSource, Transfer};
use crate::escape::path_text;
use crate::output::{Destination, Format};
use crate::pipeline::{Engine, OnError, Parse, Transform};
use crate::problem::{Failure, Result, message};
use crate::source::{Io, Shard, read_list, read_text};
use crate::state::{Mergeable, Reader, Resumable};
use crate::task::{Plan, read_numbers};
use crate::text::Separator;
use crate::text::limits::LINE_BYTES;

pub(super) const MOST_THREADS: usize = 1024;

#[derive(Args)]
pub(super) struct JobFlags {
    #[command(flatten)]
    work: WorkFlags,
    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    pub report: ReportFlags,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    pub engine: EngineFlags,
    #[command(flatten)]
    schedule: ScheduleFlags,
}

#[derive(Args)]
pub(super) struct ReadFlags {
    /// Files, directories (read recursively), or - for standard input
    #[arg(value_name = "PATH", required_unless_present = "files_from", help_heading = "Input")]
    paths: Vec<PathBuf>,
    /// Read only files that match; repeatable
    #[arg(long, value_name = "GLOB", help_heading = "Input")]
    include: Vec<String>,
    /// Leave out files and directories that match; repeatable
    #[arg(long, value_name = "GLOB", help_heading = "Input")]
    exclude: Vec<String>,
    /// Read the paths listed in a file, one a line or ended by NULs; - for standard input
    #[arg(long, value_name = "FILE", help_heading = "Input", hide_short_help = true)]
    files_from: Option<PathBuf>,
    /// Also read files and directories whose names start with a dot
    #[arg(long, help_heading = "Input", hide_short_help = true)]
    hidden: bool,
    /// Follow symbolic links met in directories
    #[arg(long, help_heading = "Input", hide_short_help = true)]
    follow_links: bool,
    /// What a bad line does: fail its file, get dropped with a warning, or end the job
    #[arg(long, value_name = "MODE", default_value = "skip-file", help_heading = "Input", value_parser = choice(&[
        ("skip-file", OnError::SkipFile), ("skip-line", OnError::SkipLine), ("stop", OnError::Stop),
    ]))]
    on_error: OnError,
    #[command(flatten)]
    dialect: DialectFlags,
    #[command(flatten)]
    resources: ResourceFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Dialect (each overrides detection)")]
struct DialectFlags {
    /// What stands between fields
    #[arg(long, value_name = "C|tab|blank", value_parser = values::delimiter, hide_short_help = true)]
    delimiter: Option<Separator>,
    /// Numbers are written 1,5
    #[arg(long, conflicts_with = "decimal_point", hide_short_help = true)]
    decimal_comma: bool,
    /// Numbers are written 1.5
    #[arg(long, hide_short_help = true)]
    decimal_point: bool,
    /// Pass over this many lines at the start
    #[arg(long, value_name = "N", hide_short_help = true)]
    skip_rows: Option<u64>,
    /// Pass over this many lines at the end
    #[arg(long, value_name = "N", hide_short_help = true)]
    skip_footer: Option<usize>,
    /// The first row holds names, even if they are numbers
    #[arg(long, conflicts_with = "no_header", hide_short_help = true)]
    header: bool,
    /// No row holds names
    #[arg(long, hide_short_help = true)]
    no_header: bool,
    /// What starts a comment; repeatable
    #[arg(long, value_name = "PREFIX", allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new(), hide_short_help = true)]
    comment: Vec<String>,
    /// Text, or a number, that stands for a missing value; repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Vec<String>,
    /// Fields have these fixed widths
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', conflicts_with = "delimiter", value_parser = values::count_up_to(LINE_BYTES), hide_short_help = true)]
    widths: Vec<usize>,
    /// Read all numbers as one column
    #[arg(long, hide_short_help = true)]
    flat: bool,
    /// The encoding of files that have no byte order mark
    #[arg(long, value_name = "NAME", value_parser = values::encoding, hide_short_help = true)]
    encoding: Option<&'static encoding_rs::Encoding>,
}

#[derive(Args)]
#[command(next_help_heading = "Resources")]
struct ResourceFlags {
    /// Worker threads [default: one for each core]
    #[arg(short = 'j', long, value_name = "N", value_parser = values::count_up_to(MOST_THREADS))]
    threads: Option<usize>,
    /// The most text that a worker or a device takes at a time [default: 8M]
    #[arg(long, value_name = "BYTES", value_parser = values::batch_bytes, hide_short_help = true)]
    batch_size: Option<usize>,
    /// How files are read
    #[arg(long, default_value = "auto", hide_short_help = true, value_parser = choice(&[("auto", Io::Auto), ("read", Io::Read), ("mmap", Io::Mmap)]))]
    io: Io,
    /// Memory for work on whole files; past it, values go to temporary files [default: 1G]
    #[arg(long, value_name = "BYTES", value_parser = values::bytes, hide_short_help = true)]
    memory: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Work")]
struct WorkFlags {
    /// A result column, such as 'x * 2000', 'each / 10' or 'power = volts * amps'; repeatable
    #[arg(short, long, value_name = "[NAME =] EXPR", allow_hyphen_values = true)]
    expr: Vec<String>,
    /// The columns to use, by name or position, with commas between
    #[arg(short, long, value_name = "LIST", value_delimiter = ',')]
    columns: Vec<String>,
    /// Keep only the rows where this holds
    #[arg(long = "where", value_name = "COND", allow_hyphen_values = true)]
    filter: Vec<String>,
    /// A value for expressions or the kernel; NAME=@FILE gives the kernel an array; repeatable
    #[arg(long, value_name = "NAME=VALUE", hide_short_help = true)]
    param: Vec<String>,
    /// Pass the columns through this OpenCL kernel
    #[arg(long, value_name = "FILE.cl", hide_short_help = true)]
    kernel: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Engine")]
pub(super) struct EngineFlags {
    /// Where to compute; auto adds a GPU when the job is long enough to repay it
    #[arg(long, default_value = "auto", value_parser = choice(&[("auto", Engine::Auto), ("cpu", Engine::Cpu), ("opencl", Engine::OpenCl)]))]
    engine: Engine,
    /// Which of `floatmill devices` to use [default: the first]
    #[arg(long, value_name = "INDEX|NAME|all", hide_short_help = true)]
    device: Option<String>,
    /// Where text is parsed when a device computes
    #[arg(long, default_value = "auto", hide_short_help = true, value_parser = choice(&[("auto", Parse::Auto), ("host", Parse::Host), ("device", Parse::Device)]))]
    parse: Parse,
    /// How data reaches the device
    #[arg(long, default_value = "auto", hide_short_help = true, value_parser = choice(&Transfer::NAMED))]
    transfer: Transfer,
    /// The type that numbers are parsed to and computed in
    #[arg(long, default_value = "f64", hide_short_help = true, value_parser = choice(&[("f64", Precision::F64), ("f32", Precision::F32)]))]
    pub precision: Precision,
    /// Let the device use its own, less exact functions
    #[arg(long, hide_short_help = true)]
    fast_math: bool,
    /// Work-items in a group [default: from the device]
    #[arg(long, value_name = "N", value_parser = values::count_up_to(1 << 16), hide_short_help = true)]
    work_group: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Schedules")]
struct ScheduleFlags {
    /// Keep each file's result here, so that the next run reads only new and changed files
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Leave files modified within this time, such as 30s, for the next run
    #[arg(long, value_name = "DURATION", value_parser = values::duration, hide_short_help = true)]
    settle: Option<Duration>,
    /// Take only share I of N of the files, with I from 0
    #[arg(long, value_name = "I/N", value_parser = values::shard, hide_short_help = true)]
    shard: Option<Shard>,
    /// How `submit` tells its shards what the rest of the job writes
    #[arg(long, value_name = "PATH", hide = true)]
    not_input: Vec<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputFlags {
    /// Write here, in the format that the extension names; for map, DIR/ gets a file for each input
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// table, csv, tsv, jsonl, parquet or arrow; for map also npy or npz
    #[arg(long, value_parser = values::format)]
    pub format: Option<Format>,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(super) struct ReportFlags {
    /// Write counts, times and every problem as JSON
    #[arg(long, value_name = "FILE.json", hide_short_help = true)]
    pub report: Option<PathBuf>,
    /// Say where the time went
    #[arg(long, hide_short_help = true)]
    pub profile: bool,
    /// Write a timeline that Perfetto opens
    #[arg(long, value_name = "FILE.json", hide_short_help = true)]
    pub trace: Option<PathBuf>,
    /// Print errors only
    #[arg(short, long)]
    pub quiet: bool,
}

impl OutputFlags {
    /// `on_terminal` is the format for a terminal; a pipe gets CSV.
    pub fn resolve(&self, on_terminal: Format) -> Result<(Destination, Format)> {
        let is_terminal = std::io::stdout().is_terminal();
        let Some(path) = self.output.clone().filter(|path| path != Path::new("-")) else {
            return match self.format.unwrap_or(if is_terminal { on_terminal } else { Format::Csv })
            {
                format if is_terminal && !format.is_text() => Err(Failure::Usage(message!(
                    "{} is not text: write it to a file with -o",
                    format.extension()
                ))),
                format => Ok((Destination::Stdout, format)),
            };
        };
        if path.to_string_lossy().ends_with(std::path::is_separator) || path.is_dir() {
            return Ok((Destination::Directory(path), self.format.unwrap_or(Format::Npy)));
        }
        match self.format.or(Format::from_path(&path)) {
            Some(format) => Ok((Destination::File(path), format)),
            None if path.starts_with("/dev")
                || path.extension().is_some_and(|extension| extension == "txt") =>
            {
                Ok((Destination::File(path), Format::Csv))
            }
            None => Err(Failure::Usage(message!(
                "cannot tell the format of {}: end it in .csv, .tsv, .jsonl, .parquet, .arrow, .npy or .npz, \
                 or in / for a directory, or give --format",
                path_text(&path)
            ))),
        }
    }
}

impl ReadFlags {
    /// `outputs` is everything that the command writes.
    pub fn plan<'a>(&self, outputs: impl IntoIterator<Item = &'a Option<PathBuf>>) -> Result<Plan> {
        let Self { dialect, resources, .. } = self;
        let is_input = |path: &&PathBuf| *path == Path::new("-");
        if self.paths.iter().chain(&self.files_from).filter(is_input).count() > 1 {
            return Err(Failure::Usage("standard input can be read only once".into()));
        }
        if dialect.decimal_comma && dialect.delimiter == Some(Separator::Byte(b',')) {
            return Err(Failure::Usage(
                "the comma cannot be both --delimiter and --decimal-comma".into(),
            ));
        }
        let mut plan = Plan::default();
        let Plan { selection, settings, .. } = &mut plan;
        selection.paths.clone_from(&self.paths);
        selection.listed =
            self.files_from.as_deref().map(read_list).transpose()?.unwrap_or_default();
        (selection.include, selection.exclude) = (self.include.clone(), self.exclude.clone());
        (selection.hidden, selection.follow_links) = (self.hidden, self.follow_links);
        selection.own = outputs.into_iter().flatten().cloned().collect();
        let own = &selection.own;
        if let Some((_, path)) = own
            .iter()
            .enumerate()
            .find(|(index, path)| own[..*index].contains(path) && !path.starts_with("/dev"))
        {
            return Err(Failure::Usage(message!("{} is named for two outputs", path_text(path))));
        }
        // The shell may have pointed these into a directory that is being read.
        selection.own.extend(["/dev/stdout", "/dev/stderr"].map(PathBuf::from));

        let read = &mut settings.read;
        read.separator = if dialect.widths.is_empty() {
            dialect.delimiter.clone()
        } else {
            Some(Separator::Widths(dialect.widths.clone()))
        };
        read.decimal =
            dialect.decimal_comma.then_some(b',').or(dialect.decimal_point.then_some(b'.'));
        (read.skip_rows, read.skip_footer) = (dialect.skip_rows, dialect.skip_footer.unwrap_or(0));
        read.header = (dialect.header || dialect.no_header).then_some(dialect.header);
        (read.comments, read.missing, read.flat) =
            (dialect.comment.clone(), dialect.missing.clone(), dialect.flat);
        (settings.encoding, settings.on_error, settings.io) =
            (dialect.encoding, self.on_error, resources.io);
        settings.threads = resources.threads.unwrap_or(settings.threads);
        settings.batch_bytes = resources.batch_size.unwrap_or(settings.batch_bytes);
        settings.memory = resources.memory.unwrap_or(settings.memory);
        Ok(plan)
    }
}

impl JobFlags {
    /// `task` is asked for only if there is a state, as it fails for jobs that cannot have one.
    pub fn reader<'a>(
        &'a self,
        plan: &'a Plan,
        task: impl FnOnce() -> Result<Mergeable>,
    ) -> Result<Reader<'a>> {
        Ok(match &self.schedule.state {
            Some(state) => Reader::Resuming(Resumable::new(plan, task()?)?, state),
            None => Reader::Fresh(plan),
        })
    }

    pub fn plan(&self, plot: &Option<PathBuf>) -> Result<Plan> {
        let mut plan = self.read.plan([
            &self.output.output,
            &self.report.report,
            &self.report.trace,
            &self.schedule.state,
            plot,
        ])?;
        plan.selection.own.extend_from_slice(&self.schedule.not_input);
        (plan.selection.settle, plan.selection.shard) = (self.schedule.settle, self.schedule.shard);
        self.engine.apply(&mut plan)?;
        self.work.apply(&mut plan)?;
        Ok(plan)
    }
}

impl EngineFlags {
    fn apply(&self, plan: &mut Plan) -> Result<()> {
        if self.engine == Engine::Cpu && self.parse == Parse::Device {
            return Err(Failure::Usage("--parse device needs a device: drop --engine cpu".into()));
        }
        plan.settings.read.precision = self.precision;
        let engine = &mut plan.settings.engine;
        (engine.engine, engine.parse, engine.fast_math) = (self.engine, self.parse, self.fast_math);
        engine.device.choice = self.device.as_deref().map(Choice::parse).unwrap_or_default();
        (engine.device.transfer, engine.device.work_group, engine.device.leak) =
            (self.transfer, self.work_group, true);
        Ok(())
    }
}

impl WorkFlags {
    fn apply(&self, plan: &mut Plan) -> Result<()> {
        let spec = &mut plan.settings.spec;
        (spec.expressions, spec.columns) = (self.expr.clone(), self.columns.clone());
        spec.filter = match self.filter.as_slice() {
            [] | [_] => self.filter.first().cloned(),
            _ => {
                return Err(Failure::Usage(
                    "--where is given twice: join the conditions with `and`".into(),
                ));
            }
        };
        let mut arrays = Vec::new();
        for param in &self.param {
            let malformed = || {
                Failure::Usage(message!(
                    "--param '{param}': expected NAME=NUMBER, or NAME=@FILE with --kernel"
                ))
            };
            let (name, value) = param.split_once('=').ok_or_else(malformed)?;
            let (name, value) = (name.trim().to_owned(), value.trim());
            match value.strip_prefix('@').filter(|_| self.kernel.is_some()) {
                Some(file) => {
                    arrays.push((name, read_numbers(Path::new(file))?));
                    plan.selection.own.push(file.into());
                }
                None => spec.params.push((name, value.parse().map_err(|_| malformed())?)),
            }
        }
        if let Some(path) = &self.kernel {
            let text = String::from_utf8_lossy(&read_text(path)?).into_owned();
            plan.settings.transform = Some(Transform::Kernel(KernelSource {
                file_name: path_text(path).into(),
                text,
                arrays,
            }));
            plan.selection.own.push(path.clone());
        }
        Ok(())
    }
}
