//! Turns the spec's options for reading and computing into a plan, or refuses them.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::Host;
use super::param_files::{read_fitted, read_numbers};
use super::validate::outputs;
use crate::budget::Budget;
use crate::data::{Decimal, Precision};
use crate::engine::opencl::{Choice, DeviceSettings, KernelSource};
use crate::engine::{Segments, Transform};
use crate::escape::path_text;
use crate::expr::Expressions;
use crate::pipeline::{EngineSettings, Plan, Run};
use crate::problem::{Failure, OptionName, Result, message, refuse};
use crate::reduce::Sampling;
use crate::reduce::spectrum::Window;
use crate::source::{
    Decoding, PathPattern, Selection, Selector, WindowLimit, read_list, read_text,
};
use crate::spec::{
    CommandOptions, ComputeOptions, DialectOptions, Engine, FilePath, KernelInput, ParamValue,
    Parse, Spec, TableChoice,
};
use crate::text::limits::{COLUMNS, LINE_BYTES};
use crate::text::time::{TimeOptions, check_pattern};
use crate::text::{Arrangement, ReadOptions, Separator};

pub(crate) const MOST_THREADS: usize = 1024;
const MOST_BATCH_BYTES: usize = 64 << 20;
const MOST_SEGMENT_ROWS: usize = u32::MAX as usize;
const MOST_WORK_GROUP: usize = 1 << 16;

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

pub(super) fn not_both(first: (OptionName, bool), second: (OptionName, bool)) -> Result<()> {
    if first.1 && second.1 {
        return refuse(message!("{} cannot be used with {}", first.0, second.0));
    }
    Ok(())
}

pub(super) fn plan(spec: &Spec, host: &Host, run: &Run) -> Result<Plan> {
    let resources = &spec.resources;
    let threads = within(OptionName::Threads, resources.threads, 1..=MOST_THREADS)?;
    let default = threads.map_or_else(Plan::default, Plan::with_threads);
    let memory = within(OptionName::Memory, resources.memory, 1..=usize::MAX)?;
    if resources.batch_size.is_some_and(|bytes| !(1..=MOST_BATCH_BYTES).contains(&bytes)) {
        let most = MOST_BATCH_BYTES >> 20;
        return refuse(message!("{} must be from 1 byte to {most}M", OptionName::BatchSize));
    }
    let path_pattern =
        spec.compute.fields.as_deref().map(PathPattern::new).transpose().map_err(Failure::Usage)?;
    let budget = Budget { total: memory.unwrap_or(default.budget.total), ..default.budget };
    let plan = Plan {
        selection: selection(spec, host, budget)?,
        decoding: decoding(&spec.dialect, budget)?,
        read: ReadOptions {
            explains: matches!(&spec.command, CommandOptions::Inspect(options) if options.why),
            ..read_options(&spec.dialect, spec.compute.precision)?
        },
        table: match spec.dialect.table {
            Some(TableChoice::Number(0)) => {
                return refuse(message!("{} counts from 1", OptionName::Table));
            }
            choice => choice,
        },
        times: time_options(&spec.dialect)?,
        expressions: expressions(spec, path_pattern.as_ref(), run)?,
        path_pattern,
        grid: grid(&spec.compute)?,
        segments: segments(&spec.compute)?,
        transform: transform(spec, host, run)?,
        may_skip_threads: host.has_lone_file,
        on_error: spec.dialect.on_error,
        engine: engine_settings(spec, host)?,
        budget,
        batch_bytes: resources.batch_size.unwrap_or(default.batch_bytes),
        io: resources.io,
        ..default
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
    not_both(
        (OptionName::Kernel, plan.has_kernel()),
        (OptionName::Segment, plan.segments.is_some()),
    )?;
    Selector::new(plan.selection.clone())?;
    Ok(plan)
}

fn selection(spec: &Spec, host: &Host, budget: Budget) -> Result<Selection> {
    let Spec { input, schedule, compute, .. } = spec;
    let is_standard_input = |path: &&FilePath| ***path == *Path::new("-");
    if input.paths.iter().chain(&input.files_from).filter(is_standard_input).count() > 1 {
        return refuse("standard input can be read only once");
    }
    if schedule.shard.is_some_and(|shard| shard.index >= shard.count) {
        return refuse(message!("{} needs I from 0 to N - 1", OptionName::Shard.with("I/N")));
    }
    let mut own: Vec<PathBuf> = outputs(spec).into_iter().map(Path::to_owned).collect();
    if !host.has_lone_file {
        // The shell may have pointed these into a directory that is being read.
        own.extend(["/dev/stdout", "/dev/stderr"].map(PathBuf::from));
    }
    own.extend(schedule.not_input.iter().map(|path| path.0.clone()));
    own.extend(compute.params_from.iter().map(|path| path.0.clone()));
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
        archives: input.archives,
        window_limit: WindowLimit::within(budget),
        shard: schedule.shard,
        settle: schedule.settle,
        own,
    })
}

fn decoding(dialect: &DialectOptions, budget: Budget) -> Result<Decoding> {
    let known = |name: &String| {
        encoding_rs::Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(|| {
            Failure::Usage(message!(
                "{} is unknown: give a name such as latin1, windows-1252, shift_jis, utf-16le or utf-16be",
                OptionName::Encoding.with(name)
            ))
        })
    };
    let encoding = dialect.encoding.as_ref().map(known).transpose()?;
    let window_limit = WindowLimit::within(budget);
    Ok(Decoding { encoding, skip_footer: dialect.skip_footer.unwrap_or(0), window_limit })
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
        decimal: decimal_comma.then_some(b',').or(decimal_point.then_some(b'.')),
        skip_rows: dialect.skip_rows,
        skip_footer: dialect.skip_footer.unwrap_or(0),
        header: (header || no_header).then_some(header),
        comments: dialect.comment.clone(),
        missing: dialect.missing.clone(),
        ignores_declared_marks: dialect.no_auto_missing,
        keeps_empty_columns: dialect.keep_empty_columns,
        arrangement: arrangement(dialect)?,
        precision,
        ..ReadOptions::default()
    })
}

fn arrangement(
    &DialectOptions { flat, pad, row_length, .. }: &DialectOptions,
) -> Result<Arrangement> {
    let wraps = (OptionName::RowLength, row_length.is_some());
    not_both((OptionName::Flat, flat), (OptionName::Pad, pad))?;
    not_both((OptionName::Flat, flat), wraps)?;
    not_both((OptionName::Pad, pad), wraps)?;
    Ok(match within(OptionName::RowLength, row_length, 1..=COLUMNS)? {
        Some(length) => Arrangement::Wrapped(length),
        None if flat => Arrangement::Flat,
        None if pad => Arrangement::Padded,
        None => Arrangement::Lines,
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

fn time_options(dialect: &DialectOptions) -> Result<TimeOptions> {
    dialect
        .time_format
        .iter()
        .try_for_each(|pattern| check_pattern(pattern))
        .map_err(Failure::Usage)?;
    Ok(TimeOptions { order: dialect.date_order, patterns: dialect.time_format.clone() })
}

fn grid(compute: &ComputeOptions) -> Result<Option<Decimal>> {
    let Some(step) = compute.grid else { return Ok(None) };
    match Decimal::of(step, Precision::F64).filter(|_| step > 0.0) {
        None => refuse(message!("{} must be a positive step", OptionName::Grid)),
        Some(_) if compute.axis.is_none() => refuse(message!(
            "{} needs {}, along which it lies",
            OptionName::Grid,
            OptionName::Axis.with("COLUMN")
        )),
        step => Ok(step),
    }
}

fn segments(compute: &ComputeOptions) -> Result<Option<Segments>> {
    let step = within(OptionName::Step, compute.step, 1..=MOST_SEGMENT_ROWS)?;
    match within(OptionName::Segment, compute.segment, 1..=MOST_SEGMENT_ROWS)? {
        None if step.is_some() => {
            refuse(message!("{} needs {}", OptionName::Step, OptionName::Segment.with("N")))
        }
        length => Ok(length.map(|length| Segments { length, step: step.unwrap_or(length) })),
    }
}

fn expressions(spec: &Spec, path_pattern: Option<&PathPattern>, run: &Run) -> Result<Expressions> {
    let compute = &spec.compute;
    if !(compute.rate > 0.0 && compute.rate.is_finite()) {
        return refuse(message!(
            "{} must be a positive number of samples a second",
            OptionName::Rate
        ));
    }
    let all_columns = matches!(&spec.command, CommandOptions::Map(options) if options.all_columns);
    not_both(
        (OptionName::AllColumns, all_columns),
        (OptionName::Columns, !compute.columns.is_empty()),
    )?;
    if compute.r#where.len() > 1 {
        return refuse(message!(
            "{} is given twice: join the conditions with `and`",
            OptionName::Where
        ));
    }
    let is_spectrum = matches!(spec.command, CommandOptions::Spectrum(_));
    let usual_window = if is_spectrum { Window::Hann } else { Window::None };
    Ok(Expressions {
        expressions: compute.expr.clone(),
        columns: compute.columns.clone(),
        filter: compute.r#where.first().cloned(),
        axis: compute.axis.clone(),
        all_columns,
        params: params(compute, run)?,
        path_fields: path_pattern.map_or(Vec::new(), |pattern| pattern.fields().to_vec()),
        sampling: Sampling { rate: compute.rate, window: compute.window.unwrap_or(usual_window) },
        hides_axis: is_spectrum,
        precision: compute.precision,
        ..Expressions::default()
    })
}

/// The numbers that expressions can name. One that is given overrides one that a fit found.
fn params(compute: &ComputeOptions, run: &Run) -> Result<Vec<(String, f64)>> {
    let fitted = compute.params_from.as_deref().map(|path| read_fitted(path, run));
    let mut params = fitted.transpose()?.unwrap_or_default();
    params.retain(|(name, _)| compute.param.iter().all(|param| param.name != *name));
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
    Ok(params)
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
