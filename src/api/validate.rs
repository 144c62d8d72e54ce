//! The one validation. It refuses a spec, or turns it into a plan and a task with every default
//! filled in. It reads no input, so a slip in a job costs neither time nor a stored result.

use std::path::Path;

use super::Host;
use super::feed::Feed;
use super::planning::{not_both, plan};
use crate::engine::Segments;
use crate::escape::path_text;
use crate::expr::KeySource;
use crate::output::{ArrayForm, Destination};
use crate::pipeline::{Plan, Run};
use crate::problem::{OptionName, Result, message, refuse};
use crate::spec::{CommandOptions, ComputeOptions, FilePath, Format, OutputOptions, Spec};
use crate::task::{FitRequest, HistRequest, SpectrumRequest, StatsRequest, Task, row_labels};

/// Where the front end wants the results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Delivery {
    /// Where the spec's output options say.
    Written,
    /// In its own hands.
    Returned,
    /// In its own hands, as an array of numbers for each file.
    Arrays,
    /// In its own hands, as one array of all files or segments, with the keys of each.
    Stack,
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
        if spec.command.log().is_some() && spec.command.plot().is_none() {
            return refuse(message!(
                "{} is for a plot: add {}",
                OptionName::Log,
                OptionName::Plot.with("FILE.svg")
            ));
        }
        let mut plan = plan(spec, host, run)?;
        let (mut task, shards) = match &spec.command {
            CommandOptions::Merge(options) => {
                let (task, shards) = Feed::shards(spec, options, run)?;
                (task, Some(shards))
            }
            command => (task(command, &spec.compute)?, None),
        };
        let for_people = if matches!(task, Task::Map(_)) { Format::Csv } else { Format::Table };
        let output = match delivery {
            Delivery::Written => {
                Some(destination(&spec.output, host.has_terminal.then_some(for_people))?)
            }
            Delivery::Returned | Delivery::Arrays | Delivery::Stack => None,
        };
        if let Task::Map(ArrayForm::Stacked) = task
            && !matches!(output, Some((Destination::File(_) | Destination::Stdout, Format::Npy)))
        {
            let (stack, file) = (OptionName::Stack, OptionName::Output.with("FILE.npy"));
            return refuse(message!("{} makes one array, so it needs {}", stack, file));
        }
        if let Task::Spectrum(_) = task {
            plan.segments.get_or_insert(Segments::WHOLE_FILE);
        }
        if shards.is_none() {
            add_keys(&mut plan, &task, delivery, output.as_ref());
            if let Task::Fit(request) = &mut task {
                request.prepare(&mut plan)?;
            }
            plan.compiler(false)?;
        }
        let feed = shards.map_or_else(|| Feed::files(spec, &plan, &task, output.as_ref()), Ok)?;
        Ok(Self { spec, host, plan, task, feed, output })
    }
}

/// Has the engine compute the keys of the task's groups, or those that label its rows.
fn add_keys(
    plan: &mut Plan,
    task: &Task,
    delivery: Delivery,
    output: Option<&(Destination, Format)>,
) {
    plan.expressions.keys_label_rows = match task {
        Task::Stats(request) => request.lines_up_rows,
        Task::Map(_) => true,
        Task::Spectrum(_) | Task::Hist(_) | Task::Fit(_) | Task::Inspect => false,
    };
    plan.expressions.keys = match (task, output) {
        (Task::Map(_), Some((_, format))) if format.is_array() => Vec::new(),
        (Task::Map(_), _) if delivery == Delivery::Arrays => Vec::new(),
        // An item of a stack has many rows, so no one point of a grid labels it.
        (Task::Map(_), _) if delivery == Delivery::Stack => {
            row_labels(plan, true).into_iter().filter(|key| *key != KeySource::Axis).collect()
        }
        (Task::Map(_), _) => {
            row_labels(plan, !matches!(output, Some((Destination::Directory(_), _))))
        }
        _ => task.key_sources(),
    };
}

/// A name with no extension passes, so that a plot can go to a device or a pipe.
pub(crate) fn is_svg(path: &Path) -> bool {
    path.extension().is_none_or(|extension| extension.eq_ignore_ascii_case("svg"))
}

pub(super) fn task(command: &CommandOptions, compute: &ComputeOptions) -> Result<Task> {
    Ok(match command {
        CommandOptions::Stats(options) => Task::Stats(StatsRequest::new(options, compute)?),
        CommandOptions::Spectrum(options) => {
            Task::Spectrum(SpectrumRequest::new(options, compute)?)
        }
        CommandOptions::Hist(options) => Task::Hist(HistRequest::new(options, compute)?),
        CommandOptions::Fit(options) => Task::Fit(FitRequest::new(options, compute)?),
        CommandOptions::Map(options) => {
            not_both(
                (OptionName::Stack, options.stack),
                (OptionName::Segment, compute.segment.is_some()),
            )?;
            let unsegmented = if options.stack { ArrayForm::Stacked } else { ArrayForm::Rows };
            Task::Map(compute.segment.map_or(unsegmented, ArrayForm::Segments))
        }
        CommandOptions::Inspect(_) => Task::Inspect,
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
    let path = options.output.as_deref().filter(|path| *path != Path::new("-"));
    let (destination, implied) = match path {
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
    if options.compression.is_some() && format != Format::Parquet {
        let format = format.extension();
        return refuse(message!(
            "{} is for Parquet, and this output is {format}",
            OptionName::Compression
        ));
    }
    Ok((destination, format))
}
