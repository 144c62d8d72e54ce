//! The one validation. It refuses a spec, or turns it into a plan and a task with every default
//! filled in. It reads no input, so a slip in a job costs neither time nor a stored result.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::Host;
use super::feed::Feed;
use crate::budget::Budget;
use crate::data::Precision;
use crate::engine::opencl::{Choice, DeviceSettings, KernelSource};
use crate::engine::{Outputs, RowForm, Transform};
use crate::escape::path_text;
use crate::expr::Expressions;
use crate::output::Destination;
use crate::pipeline::{EngineSettings, FileResult, Plan, Rows, Run};
use crate::problem::{Failure, Message, OptionName, Result, message};
use crate::source::{Decoding, Selection, Selector, read_list, read_text};
use crate::spec::{
    CommandOptions, DialectOptions, Engine, FilePath, Format, Io, KernelInput, OutputOptions,
    ParamValue, Parse, Spec,
};
use crate::task::{HistRequest, StatsRequest, Task};
use crate::text::limits::LINE_BYTES;
use crate::text::{ReadOptions, Separator};

pub(crate) const MOST_THREADS: usize = 1024;
const MOST_BATCH_BYTES: usize = 64 << 20;
const MOST_WORK_GROUP: usize = 1 << 16;

/// Where the front end wants the results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Delivery {
    /// Where the spec's output options say.
    Written,
    /// In its own hands.
    Returned,
}

pub(crate) struct CheckedJob<'a> {
    pub(super) spec: &'a Spec,
    pub(super) host: &'a Host,
    pub plan: Plan,
    pub(super) task: Task,
    pub(super) feed: Feed,
    /// `None` if the results are returned.
    pub(super) output: Option<(Destination, Format)>,
}

impl<'a> CheckedJob<'a> {
    pub fn new(spec: &'a Spec, host: &'a Host, delivery: Delivery, run: &mut Run) -> Result<Self> {
        if spec.command.plot().is_some_and(|plot| !is_svg(plot)) {
            return refuse(message!("{} writes SVG: end the name in .svg", OptionName::Plot));
        }
        let plan = plan(spec, host, run)?;
        let (task, shards) = match &spec.command {
            CommandOptions::Merge(options) => {
                let (task, shards) = Feed::shards(spec, options, run)?;
                (task, Some(shards))
            }
            command => (task(command, spec.compute.precision)?, None),
        };
        let for_people = if matches!(task, Task::Map { .. }) { Format::Csv } else { Format::Table };
        let output = match delivery {
            Delivery::Written => {
                Some(destination(&spec.output, host.has_terminal.then_some(for_people))?)
            }
            Delivery::Returned => None,
        };
        if let Task::Map { stack: true } = task
            && !matches!(output, Some((Destination::File(_) | Destination::Stdout, Format::Npy)))
        {
            let (stack, file) = (OptionName::Stack, OptionName::Output.with("FILE.npy"));
            return refuse(message!("{} makes one array, so it needs {}", stack, file));
        }
        let feed = shards.map_or_else(|| Feed::files(spec, &plan, &task, output.as_ref()), Ok)?;
        Ok(Self { spec, host, plan, task, feed, output })
    }
}

pub(super) fn refuse<T>(cause: impl Into<Message>) -> Result<T> {
    Err(Failure::Usage(cause.into()))
}

/// A name with no extension passes, so that a plot can go to a device or a pipe.
pub(crate) fn is_svg(path: &Path) -> bool {
    path.extension().is_none_or(|extension| extension.eq_ignore_ascii_case("svg"))
}

pub(super) fn task(command: &CommandOptions, precision: Precision) -> Result<Task> {
    Ok(match command {
        CommandOptions::Stats(options) => Task::Stats(StatsRequest::new(options)?),
        CommandOptions::Hist(options) => Task::Hist(HistRequest::new(options, precision)?),
        CommandOptions::Map(options) => Task::Map { stack: options.stack },
        CommandOptions::Inspect => Task::Inspect,
        CommandOptions::Merge(_) => return refuse("a merge is not a job that shards can do"),
    })
}

/// Everything that the job writes.
pub(super) fn outputs(spec: &Spec) -> Vec<&Path> {
    let Spec { output, report, schedule, .. } = spec;
    let outputs = [&output.output, &report.report, &report.trace, &schedule.state];
    outputs.into_iter().flatten().chain(spec.command.plot()).map(|path| &**path).collect()
}

/// This comes before any output is opened, since even a report of the mistake could destroy a file.
pub(crate) fn check_outputs_differ(spec: &Spec) -> Result<()> {
    let outputs = outputs(spec);
    for (index, path) in outputs.iter().enumerate() {
        if outputs[..index].contains(path) && !path.starts_with("/dev") {
            return refuse(message!("{} is named for two outputs", path_text(path)));
        }
    }
    if let CommandOptions::Merge(_) = spec.command {
        let existing: Vec<_> = outputs.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let is_output =
            |path: &&FilePath| path.canonicalize().is_ok_and(|it| existing.contains(&it));
        if let Some(state) = spec.input.paths.iter().find(is_output) {
            return refuse(message!("{} is both a state and an output", path_text(state)));
        }
    }
    Ok(())
}

/// Where results go, and in what format. `on_terminal` is the default if standard output is one.
pub(crate) fn destination(
    options: &OutputOptions,
    on_terminal: Option<Format>,
) -> Result<(Destination, Format)> {
    let (destination, implied) = match options
        .output
        .as_deref()
        .filter(|path| *path != Path::new("-"))
    {
        None => (Destination::Stdout, on_terminal.unwrap_or(Format::Csv)),
        Some(path)
            if path.to_string_lossy().ends_with(std::path::is_separator) || path.is_dir() =>
        {
            (Destination::Directory(path.to_owned()), Format::Npy)
        }
        Some(path) => {
            let is_plain =
                path.starts_with("/dev") || path.extension().is_some_and(|it| it == "txt");
            let known =
                options.format.or(Format::from_path(path)).or(is_plain.then_some(Format::Csv));
            let Some(format) = known else {
                return refuse(message!(
                    "cannot tell the format of {}: end it in .csv, .tsv, .jsonl, .parquet, .arrow, \
                     .npy or .npz, or in / for a directory, or give {}",
                    path_text(path),
                    OptionName::Format
                ));
            };
            (Destination::File(path.to_owned()), format)
        }
    };
    let format = options.format.unwrap_or(implied);
    if destination == Destination::Stdout && on_terminal.is_some() && !format.is_text() {
        let (format, file) = (format.extension(), OptionName::Output.with("FILE"));
        return refuse(message!("{format} is not text: write it to a file with {}", file));
    }
    if format == Format::Parquet && !cfg!(feature = "parquet") {
        return refuse("this build of floatmill leaves out Parquet: turn on its `parquet` feature");
    }
    Ok((destination, format))
}

fn within(
    option: OptionName,
    value: Option<usize>,
    range: RangeInclusive<usize>,
) -> Result<Option<usize>> {
    match value {
        Some(value) if !range.contains(&value) => {
            refuse(message!("{} must be from {} to {}", option, range.start(), range.end()))
        }
        _ => Ok(value),
    }
}

fn not_both(first: (OptionName, bool), second: (OptionName, bool)) -> Result<()> {
    if first.1 && second.1 {
        return refuse(message!("{} cannot be used with {}", first.0, second.0));
    }
    Ok(())
}

fn plan(spec: &Spec, host: &Host, run: &Run) -> Result<Plan> {
    let (default, resources) = (Plan::default(), &spec.resources);
    let threads = within(OptionName::Threads, resources.threads, 1..=MOST_THREADS)?;
    let memory = within(OptionName::Memory, resources.memory, 1..=usize::MAX)?;
    if resources.batch_size.is_some_and(|bytes| !(1..=MOST_BATCH_BYTES).contains(&bytes)) {
        let most = MOST_BATCH_BYTES >> 20;
        return refuse(message!("{} must be from 1 byte to {most}M", OptionName::BatchSize));
    }
    let plan = Plan {
        selection: selection(spec)?,
        decoding: decoding(&spec.dialect)?,
        read: read_options(&spec.dialect, spec.compute.precision)?,
        expressions: expressions(spec)?,
        transform: transform(spec, host, run)?,
        on_error: spec.dialect.on_error,
        engine: engine_settings(spec, host)?,
        budget: Budget {
            total: memory.unwrap_or(default.budget.total),
            threads: threads.unwrap_or(default.budget.threads),
        },
        batch_bytes: resources.batch_size.unwrap_or(default.batch_bytes),
        io: resources.io,
        isa: default.isa,
    };
    if plan.is_inexact() && plan.engine.device.choice == Choice::All {
        return refuse(message!(
            "{}, {} and {} run on one device: drop {}",
            OptionName::Precision.with("f32"),
            OptionName::FastMath,
            OptionName::Kernel,
            OptionName::Device.with("all")
        ));
    }
    if plan.has_kernel() && plan.engine.engine == Engine::Cpu {
        let (kernel, cpu) = (OptionName::Kernel, OptionName::Engine.with("cpu"));
        return refuse(message!("{} needs OpenCL: drop {}", kernel, cpu));
    }
    plan.program(false)?;
    Selector::new(plan.selection.clone())?;
    Ok(plan)
}

fn selection(spec: &Spec) -> Result<Selection> {
    let Spec { input, schedule, compute, .. } = spec;
    let is_standard_input = |path: &&FilePath| ***path == *Path::new("-");
    if input.paths.iter().chain(&input.files_from).filter(is_standard_input).count() > 1 {
        return refuse("standard input can be read only once");
    }
    if schedule.shard.is_some_and(|shard| shard.index >= shard.count) {
        return refuse(message!("{} needs I from 0 to N - 1", OptionName::Shard.with("I/N")));
    }
    let mut own: Vec<PathBuf> = outputs(spec).into_iter().map(Path::to_owned).collect();
    // The shell may have pointed these into a directory that is being read.
    own.extend(["/dev/stdout", "/dev/stderr"].map(PathBuf::from));
    own.extend(schedule.not_input.iter().map(|path| path.0.clone()));
    if let Some(KernelInput::File(path)) = &compute.kernel {
        own.push(path.0.clone());
    }
    for param in &compute.param {
        if let ParamValue::File(path) = &param.value {
            own.push(path.0.clone());
        }
    }
    Ok(Selection {
        paths: input.paths.iter().map(|path| path.0.clone()).collect(),
        listed: input.files_from.as_deref().map(read_list).transpose()?.unwrap_or_default(),
        include: input.include.clone(),
        exclude: input.exclude.clone(),
        hidden: input.hidden,
        follow_links: input.follow_links,
        shard: schedule.shard,
        settle: schedule.settle,
        own,
    })
}

fn decoding(dialect: &DialectOptions) -> Result<Decoding> {
    let known = |name: &String| {
        encoding_rs::Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(|| {
            Failure::Usage(message!(
                "{} is unknown: give a name such as latin1, windows-1252, shift_jis, utf-16le or utf-16be",
                OptionName::Encoding.with(name)
            ))
        })
    };
    let encoding = dialect.encoding.as_ref().map(known).transpose()?;
    Ok(Decoding { encoding, skip_footer: dialect.skip_footer.unwrap_or(0) })
}

fn read_options(dialect: &DialectOptions, precision: Precision) -> Result<ReadOptions> {
    let DialectOptions { decimal_comma, decimal_point, header, no_header, .. } = *dialect;
    not_both((OptionName::DecimalComma, decimal_comma), (OptionName::DecimalPoint, decimal_point))?;
    not_both((OptionName::Header, header), (OptionName::NoHeader, no_header))?;
    if decimal_comma && dialect.delimiter == Some(',') {
        let (delimiter, decimal) = (OptionName::Delimiter, OptionName::DecimalComma);
        return refuse(message!("the comma cannot be both {} and {}", delimiter, decimal));
    }
    if dialect.comment.iter().any(String::is_empty) {
        return refuse(message!("{} needs the text that starts a comment", OptionName::Comment));
    }
    Ok(ReadOptions {
        separator: separator(dialect)?,
        decimal: (decimal_comma || decimal_point).then_some(if decimal_comma {
            b','
        } else {
            b'.'
        }),
        skip_rows: dialect.skip_rows,
        skip_footer: dialect.skip_footer.unwrap_or(0),
        header: (header || no_header).then_some(header),
        comments: dialect.comment.clone(),
        missing: dialect.missing.clone(),
        flat: dialect.flat,
        precision,
        skip_bad_lines: false,
    })
}

fn separator(
    DialectOptions { delimiter, widths, .. }: &DialectOptions,
) -> Result<Option<Separator>> {
    not_both(
        (OptionName::Widths, !widths.is_empty()),
        (OptionName::Delimiter, delimiter.is_some()),
    )?;
    for &width in widths {
        within(OptionName::Widths, Some(width), 1..=LINE_BYTES)?;
    }
    match *delimiter {
        None if widths.is_empty() => Ok(None),
        None => Ok(Some(Separator::Widths(widths.clone()))),
        Some(' ') => Ok(Some(Separator::Blank)),
        Some('0'..='9' | '\r' | '\n' | '"' | '\0' | '\u{80}'..) => refuse(message!(
            "{} must be tab, blank, or one ASCII character that is no digit or quote",
            OptionName::Delimiter
        )),
        Some(delimiter) => Ok(Some(Separator::Byte(delimiter as u8))),
    }
}

fn expressions(spec: &Spec) -> Result<Expressions> {
    let compute = &spec.compute;
    if compute.r#where.len() > 1 {
        return refuse(message!(
            "{} is given twice: join the conditions with `and`",
            OptionName::Where
        ));
    }
    let mut params = Vec::new();
    for param in &compute.param {
        match param.value {
            ParamValue::Number(value) => params.push((param.name.clone(), value)),
            ParamValue::File(_) if compute.kernel.is_some() => {}
            ParamValue::File(_) => {
                let array = OptionName::Param.with(format!("{}=@FILE", param.name));
                return refuse(message!(
                    "{} gives an array, which only {} takes",
                    array,
                    OptionName::Kernel
                ));
            }
        }
    }
    Ok(Expressions {
        expressions: compute.expr.clone(),
        columns: compute.columns.clone(),
        filter: compute.r#where.first().cloned(),
        axis: if let CommandOptions::Stats(stats) = &spec.command {
            stats.axis.clone()
        } else {
            None
        },
        params,
        precision: compute.precision,
    })
}

fn transform(spec: &Spec, host: &Host, run: &Run) -> Result<Option<Transform>> {
    let (file_name, text) = match (&host.closure, &spec.compute.kernel) {
        (Some(Transform::Closure { outputs, .. }), _) if outputs.is_empty() => {
            return refuse("a transform needs at least one output");
        }
        (closure, None) => return Ok(closure.clone()),
        (_, Some(KernelInput::Source(text))) => ("kernel".into(), text.clone()),
        (_, Some(KernelInput::File(path))) => {
            (path_text(path).into(), String::from_utf8_lossy(&read_text(path)?).into_owned())
        }
    };
    let mut arrays = Vec::new();
    for param in &spec.compute.param {
        if let ParamValue::File(path) = &param.value {
            arrays.push((param.name.clone(), read_numbers(path, run)?));
        }
    }
    Ok(Some(Transform::Kernel(KernelSource { file_name, text, arrays })))
}

/// Every number in a file, in the order written.
fn read_numbers(path: &Path, run: &Run) -> Result<Vec<f64>> {
    let mut plan = Plan::default();
    plan.selection.paths = vec![path.to_owned()];
    plan.read.flat = true;
    plan.engine.engine = Engine::Cpu;
    plan.budget.threads = 1;
    plan.io = Io::Read;
    let mut numbers = Vec::new();
    let mut collect = |result: &mut FileResult, rows: &mut Rows| match result.failure() {
        Some(problem) => refuse(problem.clone().in_file(path).to_message()),
        None => rows.values.joined().map(|values| numbers.extend(values)),
    };
    let outputs = Outputs { rows: Some(RowForm::Values), ..Outputs::default() };
    plan.read(&mut run.aside(), outputs, &mut collect)?;
    if numbers.is_empty() {
        return refuse(message!("{} holds no numbers", path_text(path)));
    }
    Ok(numbers)
}

fn engine_settings(spec: &Spec, host: &Host) -> Result<EngineSettings> {
    let options = &spec.engine;
    if options.engine == Engine::Cpu && options.parse == Parse::Device {
        let (parse, cpu) = (OptionName::Parse.with("device"), OptionName::Engine.with("cpu"));
        return refuse(message!("{} needs a device: drop {}", parse, cpu));
    }
    Ok(EngineSettings {
        engine: options.engine,
        parse: options.parse,
        fast_math: spec.compute.fast_math,
        device: DeviceSettings {
            choice: options.device.as_deref().map(Choice::parse).unwrap_or_default(),
            transfer: options.transfer,
            work_group: within(OptionName::WorkGroup, options.work_group, 1..=MOST_WORK_GROUP)?,
            exits_after_job: host.exits_after_job,
            ..DeviceSettings::default()
        },
        ..EngineSettings::default()
    })
}
