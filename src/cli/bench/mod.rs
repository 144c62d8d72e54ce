//! `floatmill bench`: experiments that show where the time goes, and when a device pays.
//!
//! Each experiment is a function from a [`Lab`] to rows of figures and a conclusion. It fails
//! if any run gives a wrong answer, and leaves out, with the reason, what the machine cannot do.

pub(super) mod command;
mod data;
mod export;
mod figures;
mod fit;
mod lab;
mod marshal;
mod parsing;
mod precision;
mod raw;
mod startup;
mod table;

use std::fmt::Display;
use std::path::PathBuf;

use self::figures::Experiment;
use self::lab::Lab;
use crate::cancel::Cancel;
use crate::engine::opencl::{Choice, DeviceInfo};
use crate::problem::Result;
use crate::source::Selection;

pub(crate) struct BenchOptions {
    /// If it has no paths, data is generated.
    pub selection: Selection,
    pub quick: bool,
    pub device: Choice,
    pub threads: usize,
    /// The command-line program, for what can be measured only on a whole process.
    pub program: PathBuf,
    /// The environment as it was before OpenCL was loaded. The Khronos loader cuts `OCL_ICD_FILENAMES` short in
    /// place, and a process that inherited that would see only the first platform.
    pub environment: Vec<(std::ffi::OsString, std::ffi::OsString)>,
    pub cancel: Cancel,
}

pub(crate) struct BenchResults {
    device: Option<&'static DeviceInfo>,
    threads: usize,
    /// What was read, in words.
    data: String,
    experiments: Vec<Experiment>,
}

impl BenchResults {
    /// Each part that could not run, with the reason.
    pub fn left_out(&self) -> impl Iterator<Item = String> {
        self.experiments.iter().flat_map(|experiment| {
            experiment.left_out.iter().map(|part| format!("{}: left out {part}", experiment.name))
        })
    }
}

/// News of a run that is under way.
pub(crate) enum BenchNews<'a> {
    /// The name of an experiment.
    Starting(&'a str),
    /// The next part of the table that the results display as.
    Found(&'a dyn Display),
}

pub(crate) fn run(
    options: BenchOptions,
    mut tell: impl FnMut(BenchNews) -> Result<()>,
) -> Result<BenchResults> {
    let lab = Lab::new(options)?;
    let data = lab.data.description.clone();
    let mut results =
        BenchResults { device: lab.device, threads: lab.threads(), data, experiments: Vec::new() };
    tell(BenchNews::Found(&results))?;
    let mut conduct = |name, body: &mut dyn FnMut(&mut Experiment) -> Result<()>| {
        tell(BenchNews::Starting(name))?;
        let mut experiment = Experiment { name, ..Experiment::default() };
        body(&mut experiment)?;
        tell(BenchNews::Found(&experiment)).map(|()| results.experiments.push(experiment))
    };
    let mut start_up = 0.0;
    conduct("start-up", &mut |out| startup::run(&lab, out).map(|seconds| start_up = seconds))?;
    conduct("transfer", &mut |out| raw::transfer(&lab, out))?;
    conduct("marshal", &mut |out| marshal::run(&lab, start_up, out))?;
    conduct("parsing", &mut |out| parsing::run(&lab, out))?;
    conduct("work-group", &mut |out| raw::work_group(&lab, out))?;
    conduct("precision", &mut |out| precision::run(&lab, out))?;
    conduct("fit", &mut |out| fit::run(&lab, out))?;
    Ok(results)
}
