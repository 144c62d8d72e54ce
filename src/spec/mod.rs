//! The job spec: every option, declared once, as the user gave it.
//!
//! A front end only fills a [`Spec`]. A field's name is the option's name, its comment is the
//! option's help, and with the `cli` feature its attribute makes the flag. Nothing here is checked;
//! `api::validate` does that for all front ends alike.
//!
//! The group that holds an option says what it can change, and a state's signature is derived
//! from that. The command's own options, `dialect` and `compute` change a file's result. `input`
//! changes which files are read. The other groups change no result.

mod choices;
mod commands;
mod format;
mod options;
#[cfg(feature = "cli")]
pub(crate) mod parse;
mod values;

use serde::{Deserialize, Serialize};

pub use self::choices::{Engine, GroupBy, Io, LogAxes, OnError, Parse, TableChoice, Transfer};
pub(crate) use self::commands::{
    CommandOptions, FitOptions, HistOptions, InspectOptions, MapOptions, MergeOptions,
    SpectrumOptions, StatsOptions,
};
pub use self::format::{Compression, Format};
pub(crate) use self::options::{
    ComputeOptions, DialectOptions, EngineOptions, InputOptions, OutputOptions, ReportOptions,
    ResourceOptions, ScheduleOptions,
};
pub(crate) use self::values::{FilePath, KernelInput, Param, ParamValue, Shard};

/// All that a user can say about a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Spec {
    pub command: CommandOptions,
    pub input: InputOptions,
    pub dialect: DialectOptions,
    pub compute: ComputeOptions,
    pub engine: EngineOptions,
    pub resources: ResourceOptions,
    pub schedule: ScheduleOptions,
    pub output: OutputOptions,
    pub report: ReportOptions,
}

impl Spec {
    /// The spec of `inspect`, which computes nothing and so has no use for a device.
    pub fn inspection(
        options: InspectOptions,
        input: InputOptions,
        dialect: DialectOptions,
        resources: ResourceOptions,
        report: ReportOptions,
    ) -> Self {
        let engine = EngineOptions { engine: Engine::Cpu, ..EngineOptions::default() };
        Self {
            command: CommandOptions::Inspect(options),
            input,
            dialect,
            resources,
            report,
            engine,
            ..Self::default()
        }
    }
}
