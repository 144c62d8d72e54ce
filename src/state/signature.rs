//! What a state was made for, derived from the spec.
//!
//! Whole groups of options go in as serde writes them, so a new option cannot be forgotten. Only
//! the options that name files are replaced, by hashes of what the files hold.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::data::Precision;
use crate::engine::{Transform, opencl};
use crate::escape::path_text;
use crate::pipeline::Plan;
use crate::problem::{Failure, Message, OptionName, Result, message};
use crate::spec::{CommandOptions, ComputeOptions, Engine, Format, Shard, Spec, TableChoice};

/// It is raised by any change, between releases, to the result or the problems that some file gets.
const READING_RULES: u32 = 2;

const VERSION: &str = "floatmill version";
const COMMAND: &str = "command";
const FOUND_NOTHING: &str = "found nothing";

/// The options of a command that lay its result out, and change no file's own. The keys
/// that the engine computes do change it, and are listed apart.
const LAYOUT_OPTIONS: [OptionName; 3] = [OptionName::By, OptionName::Across, OptionName::Wide];

/// The options of the work that a merge needs, to name and check the fields of its result.
const MERGED_OPTIONS: [OptionName; 5] = [
    OptionName::Precision,
    OptionName::Rate,
    OptionName::Fields,
    OptionName::Segment,
    OptionName::Axis,
];

type Options = Map<String, Value>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Signature {
    /// A stored result is reused only while all of this is unchanged.
    pub(super) work: Options,
    /// Which files are read and how they are laid out. Shards must share this too.
    pub(super) scope: Options,
    pub(super) shard: Shard,
}

/// Where `map` writes a file for each input.
#[derive(Clone, Debug)]
pub(crate) struct MirrorFolder {
    pub path: PathBuf,
    pub format: Format,
}

/// As much of a job as the merge of its shards needs.
pub(crate) struct StoredJob {
    pub command: CommandOptions,
    pub compute: ComputeOptions,
    pub output: Option<String>,
}

impl Signature {
    /// Leaves the device open, since only the machine that runs the job can know it.
    pub fn new(spec: &Spec, plan: &Plan, folder: Option<&MirrorFolder>) -> Result<Self> {
        let mut work = options(&spec.command);
        work.retain(|name, _| {
            ![OptionName::Plot, OptionName::Log].map(key).contains(&name.as_str())
        });
        let mut scope = options(&spec.input);
        scope.remove("paths");
        scope
            .extend(LAYOUT_OPTIONS.into_iter().filter_map(|option| work.remove_entry(key(option))));
        scope.extend(options(&json!({
            "list of paths": paths_digest(&plan.selection.paths),
            key(OptionName::FilesFrom): paths_digest(&plan.selection.listed),
            key(OptionName::Settle): spec.schedule.settle,
        })));
        work.extend(options(&spec.dialect));
        work.extend(options(&spec.compute));
        if let Some(file) = work.get_mut(key(OptionName::ParamsFrom)) {
            let params = plan.expressions.params.iter();
            *file = digest(params.map(|(name, value)| format!("{name}={value:e}"))).into();
        }
        work.extend(kernel_digests(plan)?);
        let engine = plan.is_inexact().then(|| plan.settled_engine());
        work.extend(options(&json!({
            VERSION: env!("CARGO_PKG_VERSION"),
            "reading rules": READING_RULES,
            "keys": plan.expressions.keys,
            key(OptionName::Engine): engine,
            key(OptionName::WorkGroup): spec.engine.work_group.filter(|_| depends_on_device(plan)),
            key(OptionName::Device): null,
        })));
        if let Some(MirrorFolder { path, format }) = folder {
            let path: PathBuf = path.components().collect();
            work.insert(key(OptionName::Output).into(), path_text(&path).into());
            work.insert(key(OptionName::Format).into(), format.extension().into());
            if let Some(compression) = spec.output.compression {
                work.insert(key(OptionName::Compression).into(), json!(compression));
            }
        }
        Ok(Self { work, scope, shard: spec.schedule.shard.unwrap_or(Shard { index: 0, count: 1 }) })
    }

    /// Adds the device, if the results depend on it.
    pub(super) fn on_this_machine(mut self, plan: &Plan) -> Result<Self> {
        if depends_on_device(plan) {
            let needs_f64 = plan.read.precision == Precision::F64 && !plan.has_kernel();
            let device = opencl::identify(&plan.engine.device.choice, needs_f64);
            self.work
                .insert(key(OptionName::Device).into(), device.map_err(Failure::Device)?.into());
        }
        Ok(self)
    }

    /// Whether the latest run ended because its paths held no data.
    pub(super) fn found_nothing(&self) -> bool {
        self.scope.get(FOUND_NOTHING) == Some(&Value::Bool(true))
    }

    /// Whether each table is stored as a file of its own.
    pub(super) fn stores_tables(&self) -> bool {
        self.work.get(key(OptionName::Table)) == Some(&json!(TableChoice::All))
    }

    pub(super) fn set_found_nothing(&mut self, found_nothing: bool) {
        self.scope.insert(FOUND_NOTHING.into(), found_nothing.into());
    }

    /// Other versions and other commands have other options, which it would not help to list.
    fn other_kind(&self, other: &Self) -> Option<&'static str> {
        [VERSION, COMMAND].into_iter().find(|key| self.work.get(*key) != other.work.get(*key))
    }

    /// What keeps the results of `other` from being reused.
    pub(super) fn work_differences(&self, other: &Self) -> Vec<Message> {
        match self.other_kind(other) {
            Some(key) => vec![key.into()],
            None => differences(&self.work, &other.work),
        }
    }

    /// What keeps `other` from being a shard of the same job.
    pub(super) fn differences(&self, other: &Self) -> Vec<Message> {
        let mut names = self.work_differences(other);
        if self.other_kind(other).is_none() {
            names.extend(differences(&self.scope, &other.scope));
        }
        names.extend((self.shard.count != other.shard.count).then(|| "number of shards".into()));
        names
    }

    /// `None` if this version does not know the job.
    pub(super) fn job(&self) -> Option<StoredJob> {
        let all = self.work.clone().into_iter().chain(self.scope.clone());
        let all = Value::Object(all.filter(|(_, value)| !value.is_null()).collect());
        let merged = MERGED_OPTIONS
            .map(key)
            .into_iter()
            .filter_map(|key| Some((key.to_owned(), all.get(key)?.clone())));
        Some(StoredJob {
            compute: serde_json::from_value(merged.collect()).ok()?,
            output: all[key(OptionName::Output)].as_str().map(str::to_owned),
            command: serde_json::from_value(all).ok()?,
        })
    }
}

fn key(option: OptionName) -> &'static str {
    option.into()
}

fn options(group: &impl Serialize) -> Options {
    match serde_json::to_value(group) {
        Ok(Value::Object(options)) => options,
        _ => unreachable!("a group of options is an object"),
    }
}

fn depends_on_device(plan: &Plan) -> bool {
    plan.is_inexact() && plan.settled_engine() == Engine::OpenCl
}

/// Stands the text of the kernel, and the numbers of its arrays, in for the names of their files.
fn kernel_digests(plan: &Plan) -> Result<Options> {
    let Some(Transform::Kernel(kernel)) = &plan.transform else { return Ok(Options::new()) };
    if has_include(&kernel.text) {
        return Err(Failure::Usage(message!(
            "{} has an #include, and a state would not notice a change to the included file: \
             paste its text into the kernel, or run the job whole and without {}",
            kernel.file_name,
            OptionName::State
        )));
    }
    let numbers =
        plan.expressions.params.iter().map(|(name, value)| (name, std::slice::from_ref(value)));
    let arrays = kernel.arrays.iter().map(|(name, values)| (name, values.as_slice()));
    let hash = |values: &[f64]| digest(values.iter().map(|value| value.to_le_bytes()));
    let params: Vec<_> = numbers.chain(arrays).map(|(name, values)| (name, hash(values))).collect();
    Ok(options(&json!({
        key(OptionName::Kernel): digest([kernel.text.as_bytes()]),
        key(OptionName::Param): params,
    })))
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

/// Paths count as a folder's files are shown: `data` and `data/` are one, but `./data` is another.
fn paths_digest(paths: &[PathBuf]) -> String {
    digest(paths.iter().map(|path| Path::join(path, "").into_os_string().into_encoded_bytes()))
}

fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.as_ref().len() as u64).to_le_bytes());
        hash.update(part);
    }
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn differences(ours: &Options, theirs: &Options) -> Vec<Message> {
    let keys = ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key)));
    let named = |key: &String| key.parse::<OptionName>().map_or(key.as_str().into(), Message::from);
    keys.filter(|key| ours.get(*key) != theirs.get(*key)).map(named).collect()
}
