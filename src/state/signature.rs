//! What a state was made for: the settings that decide each file's result, and those that shards
//! must share besides. Structs are taken apart field by field, so a new one cannot be forgotten.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::data::Precision;
use crate::engine::opencl::{self, KernelSource};
use crate::escape::path_text;
use crate::expr::Expressions;
use crate::output::{Destination, Format};
use crate::pipeline::{Engine, OnError, Settings, Transform};
use crate::problem::{Failure, Result, message};
use crate::reduce::spectrum::Window;
use crate::source::{Selection, Shard};
use crate::task::{GroupBy, HistRequest, Plan, StatsRequest};
use crate::text::{ReadOptions, Separator};

/// Raised by any change, between releases, to the result or the problems that some file gets.
const READING_RULES: u32 = 1;

const FOUND_NOTHING: &str = "found nothing";

const GROUPS: [(&str, GroupBy); 3] =
    [("file", GroupBy::File), ("dir", GroupBy::Dir), ("all", GroupBy::All)];

/// A command whose result can be put together from those of single files.
#[derive(Clone, Debug)]
pub(crate) enum Mergeable {
    Stats { request: StatsRequest, wide: bool },
    Hist(HistRequest),
    Map { directory: PathBuf, format: Format },
}

impl Mergeable {
    pub fn stats(request: &StatsRequest, wide: bool) -> Result<Self> {
        if request.by == GroupBy::Row {
            return Err(unmergeable("--by row", "use --by file, dir or all"));
        }
        if request.by != GroupBy::File && !request.percents().is_empty() {
            return Err(unmergeable(
                "a quantile across files",
                "use --by file, or hist with --range",
            ));
        }
        Ok(Self::Stats { request: request.clone(), wide })
    }

    pub fn hist(request: HistRequest) -> Result<Self> {
        match request.range {
            Some(_) => Ok(Self::Hist(request)),
            None => Err(unmergeable("hist without a range", "give --range LOW,HIGH")),
        }
    }

    pub fn map(destination: &Destination, format: Format) -> Result<Self> {
        match destination {
            Destination::Directory(path) => {
                Ok(Self::Map { directory: path.components().collect(), format })
            }
            _ => Err(unmergeable("map to a single output", "write a file each with -o DIR/")),
        }
    }
}

fn unmergeable(what: &str, alternative: &str) -> Failure {
    Failure::Usage(message!(
        "{what} needs all files at once, so it cannot be kept in a state or merged: \
         {alternative}, or run the job whole and without --state"
    ))
}

/// Two JSON objects, whose keys name the settings in messages.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Signature {
    /// A stored result is reused only while all of this is unchanged.
    pub work: Value,
    /// Which files are read and how they are laid out, which changes no file's own result.
    pub scope: Value,
    pub shard: Shard,
}

impl Signature {
    /// Leaves the device open, since only the machine that runs the job can know it.
    pub fn new(plan: &Plan, task: &Mergeable) -> Self {
        let (command, by, wide) = match task {
            Mergeable::Stats { request, wide } => {
                (describe_stats(request), Some(request.by), *wide)
            }
            Mergeable::Hist(HistRequest { bins, range, by }) => {
                let range = range.map(|(low, high)| [exact(low), exact(high)]);
                (json!({ "command": "hist", "--bins": bins, "--range": range }), Some(*by), false)
            }
            Mergeable::Map { directory, format } => {
                let (directory, format) = (path_text(directory), format.extension());
                (json!({ "command": "map", "-o": directory, "--format": format }), None, false)
            }
        };
        let by = GROUPS.iter().find(|(_, group)| Some(*group) == by).map(|(name, _)| name);
        Self {
            work: joined(command, describe_settings(&plan.settings)),
            scope: joined(describe_selection(&plan.selection), json!({"--by": by, "--wide": wide})),
            shard: plan.selection.shard.unwrap_or(Shard { index: 0, count: 1 }),
        }
    }

    /// Adds the device, if the results depend on it.
    pub fn on_this_machine(mut self, settings: &Settings) -> Result<Self> {
        if runs_inexactly_on_a_device(settings) {
            let needs_f64 =
                settings.read.precision == Precision::F64 && settings.transform.is_none();
            let device = opencl::identify(&settings.engine.device.choice, needs_f64);
            self.work["device"] = device.map_err(Failure::Device)?.into();
        }
        Ok(self)
    }

    /// Whether the latest run ended because its paths held no data.
    pub fn found_nothing(&self) -> bool {
        self.scope[FOUND_NOTHING] == true
    }

    pub fn set_found_nothing(&mut self, found_nothing: bool) {
        self.scope[FOUND_NOTHING] = found_nothing.into();
    }

    /// The settings that keep the results of `other` from being reused.
    pub fn work_differences(&self, other: &Self) -> Vec<String> {
        differences(&self.work, &other.work)
    }

    /// The settings that keep `other` from being a shard of the same job.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let mut names = self.work_differences(other);
        names.extend(differences(&self.scope, &other.scope));
        names.extend((self.shard.count != other.shard.count).then(|| "number of shards".into()));
        names
    }

    /// As much of the task as a merge needs. `None` if this version does not know it.
    pub fn task(&self) -> Option<Mergeable> {
        let Self { work, scope, .. } = self;
        let by = || GROUPS.iter().find(|(name, _)| scope["--by"] == *name).map(|(_, by)| *by);
        match work["command"].as_str()? {
            "stats" => {
                let names = work["--stats"].as_array()?.iter().map(Value::as_str);
                let request = StatsRequest::new(&names.collect::<Option<Vec<_>>>()?, by()?).ok()?;
                Mergeable::stats(&request, scope["--wide"].as_bool()?).ok()
            }
            "hist" => {
                let edge = |index: usize| work["--range"][index].as_str()?.parse().ok();
                let bins = work["--bins"].as_u64()?.try_into().ok()?;
                Some(Mergeable::Hist(HistRequest { bins, range: edge(0).zip(edge(1)), by: by()? }))
            }
            "map" => Some(Mergeable::Map {
                directory: work["-o"].as_str()?.into(),
                format: Format::from_name(work["--format"].as_str()?)?,
            }),
            _ => None,
        }
    }
}

/// A signature holds the kernel's own text, but not that of a file which it includes.
pub(super) fn refuse_includes(settings: &Settings) -> Result<()> {
    match &settings.transform {
        Some(Transform::Kernel(kernel)) if has_include(&kernel.text) => {
            Err(Failure::Usage(message!(
                "{} has an #include, and a state would not notice a change to the included file: \
             paste its text into the kernel, or run the job whole and without --state",
                kernel.file_name
            )))
        }
        _ => Ok(()),
    }
}

/// A directive may be continued over lines, and have comments around its `#`.
fn has_include(source: &str) -> bool {
    let source = source.replace('\r', "\n").replace("\\\n\n", "").replace("\\\n", "");
    source.lines().any(|line| {
        line.match_indices("include").any(|(at, _)| {
            let Some((before, between)) = line[..at].rsplit_once('#') else { return false };
            [before, between].map(str::trim).iter().all(|gap| gap.is_empty() || gap.ends_with("*/"))
        })
    })
}

fn runs_inexactly_on_a_device(settings: &Settings) -> bool {
    settings.is_inexact() && settings.chosen_engine() == Engine::OpenCl
}

fn describe_stats(request: &StatsRequest) -> Value {
    let StatsRequest { statistics, rate, window, by: _, matches_columns: _ } = request;
    let names: Vec<_> = statistics.iter().map(|statistic| &statistic.name).collect();
    let window = match window {
        Window::None => "none",
        Window::Hann => "hann",
        Window::Hamming => "hamming",
        Window::Blackman => "blackman",
    };
    json!({ "command": "stats", "--stats": names, "--rate": exact(*rate), "--window": window })
}

fn describe_settings(settings: &Settings) -> Value {
    let Settings {
        read,
        encoding,
        spec,
        transform,
        on_error,
        engine,
        threads: _,
        batch_bytes: _,
        io: _,
        memory: _,
        isa: _,
    } = settings;
    let Expressions { expressions, columns, filter, axis, params, precision: _ } = spec;
    let params: Vec<_> = params.iter().map(|(name, value)| (name, exact(*value))).collect();
    let kernel = match transform {
        Some(Transform::Kernel(kernel)) => Some(kernel),
        Some(Transform::Closure { .. }) | None => None,
    };
    let on_error = match on_error {
        OnError::SkipFile => "skip-file",
        OnError::SkipLine => "skip-line",
        OnError::Stop => "stop",
    };
    let on_device = runs_inexactly_on_a_device(settings);
    let described = json!({
        "floatmill version": env!("CARGO_PKG_VERSION"),
        "reading rules": READING_RULES,
        "--expr": expressions,
        "--columns": columns,
        "--where": filter,
        "--axis": axis,
        "--param": params,
        "--kernel": kernel.map(|kernel| digest([kernel.text.as_bytes()])),
        "--param file": kernel.map(describe_arrays),
        "--encoding": encoding.map(|encoding| encoding.name()),
        "--on-error": on_error,
        "--fast-math": engine.fast_math,
        "--engine": settings.is_inexact().then_some(if on_device { "opencl" } else { "cpu" }),
        "--work-group": engine.device.work_group.filter(|_| on_device),
        "device": null,
    });
    joined(described, describe_reading(read))
}

fn describe_arrays(kernel: &KernelSource) -> Vec<(&str, String)> {
    let hash = |values: &[f64]| digest(values.iter().map(|value| value.to_le_bytes()));
    kernel.arrays.iter().map(|(name, values)| (name.as_str(), hash(values))).collect()
}

fn describe_reading(read: &ReadOptions) -> Value {
    let ReadOptions {
        separator,
        decimal,
        skip_rows,
        skip_footer,
        header,
        comments,
        missing,
        flat,
        precision,
        skip_bad_lines: _,
    } = read;
    let (delimiter, widths) = match separator {
        Some(Separator::Blank) => (Some("blank".to_owned()), None),
        Some(Separator::Byte(byte)) => (Some(char::from(*byte).to_string()), None),
        Some(Separator::Widths(widths)) => (None, Some(widths)),
        None => (None, None),
    };
    json!({
        "--delimiter": delimiter,
        "--widths": widths,
        "decimal mark": decimal.map(char::from),
        "--skip-rows": skip_rows,
        "--skip-footer": skip_footer,
        "--header": header,
        "--comment": comments,
        "--missing": missing,
        "--flat": flat,
        "--precision": if *precision == Precision::F32 { "f32" } else { "f64" },
    })
}

fn describe_selection(selection: &Selection) -> Value {
    let Selection {
        paths,
        listed,
        include,
        exclude,
        hidden,
        follow_links,
        settle,
        shard: _,
        own: _,
    } = selection;
    // As a folder's files are shown: `data` and `data/` are one, but `./data` is another.
    let hash = |paths: &[PathBuf]| {
        digest(paths.iter().map(|path| Path::join(path, "").into_os_string().into_encoded_bytes()))
    };
    json!({
        "list of paths": hash(paths),
        "--files-from": hash(listed),
        "--include": include,
        "--exclude": exclude,
        "--hidden": hidden,
        "--follow-links": follow_links,
        "--settle": settle.map(|age| exact(age.as_secs_f64())),
    })
}

/// As text, since JSON has no infinities and its readers may round.
fn exact(number: f64) -> String {
    format!("{number:e}")
}

fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.as_ref().len() as u64).to_le_bytes());
        hash.update(part);
    }
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn joined(first: Value, second: Value) -> Value {
    entries(&first).chain(entries(&second)).map(|(key, value)| (key, value.clone())).collect()
}

fn differences(ours: &Value, theirs: &Value) -> Vec<String> {
    if ours["command"] != theirs["command"] {
        return vec!["command".into()];
    }
    let only_theirs = entries(theirs).filter(|(key, _)| ours.get(key).is_none());
    let keys = entries(ours).chain(only_theirs).map(|(key, _)| key);
    keys.filter(|key| ours.get(key) != theirs.get(key)).cloned().collect()
}
