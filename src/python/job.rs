//! A job's options, and the ways in which Python takes its results.
//!
//! Each way returns its result with a [`JobEnding`], and leaves it to Python to raise or to warn.

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use numpy::{IntoPyArray, PyArrayMethods};
use pyo3::prelude::*;

use super::allocator;
use super::background::{Background, Mailbox};
use super::ending::{GroupFields, JobEnding, ProblemFields, panic_error};
use super::keywords::{self, KeywordValue, as_keyword};
use super::table::NativeTable;
use crate::api::{CheckedJob, Delivery, Floats, Host, NumberArray, execute};
use crate::output::AtomicFile;
use crate::pipeline::{LONE_FILE_BYTES, Observer, Run};
use crate::problem::{Failure, Result, Severity};
use crate::spec::{CommandOptions, Engine, EngineOptions, FilePath, Spec};

/// A command with its options. It can be run on any paths, any number of times.
#[pyclass(frozen, name = "Job", module = "floatmill._native")]
pub(super) struct NativeJob {
    spec: Spec,
    wants_profile: bool,
}

/// The files that a command has written, which `execute` publishes.
type Files = Result<Vec<AtomicFile>>;
type Tick<'a, 'py> = &'a Bound<'py, PyAny>;

#[pymethods]
impl NativeJob {
    #[new]
    fn new(command: &str, keywords: Vec<(String, KeywordValue)>) -> PyResult<Self> {
        let job = keywords::parse(command, keywords)?;
        Ok(Self { spec: job.spec, wants_profile: job.console.profile })
    }

    /// Writes the result where the options say.
    fn write(&self, paths: Vec<OsString>, tick: Tick) -> PyResult<JobEnding> {
        let ended = self.on(paths).wait(Delivery::Written, tick, |job, run, ()| job.write(run));
        ended.map(|((), ending)| ending)
    }

    fn table(&self, paths: Vec<OsString>, tick: Tick) -> PyResult<(NativeTable, JobEnding)> {
        let is_map = matches!(self.spec.command, CommandOptions::Map(_));
        self.on(paths).wait(Delivery::Returned, tick, move |job, run, table: &mut NativeTable| {
            table.wants_label_views = is_map;
            job.tables(run, Box::new(table))
        })
    }

    /// Gives the text that the command prints, and the groups of files.
    fn inspect(
        &self,
        paths: Vec<OsString>,
        tick: Tick,
    ) -> PyResult<((String, Vec<GroupFields>), JobEnding)> {
        self.on(paths).wait(Delivery::Returned, tick, |job, run, found| {
            let inspection = job.inspect(run)?;
            let groups = inspection.groups.iter().map(GroupFields::new).collect();
            *found = (inspection.to_string(), groups);
            Ok(Vec::new())
        })
    }

    fn stack(
        &self,
        paths: Vec<OsString>,
        tick: Tick,
    ) -> PyResult<((Option<NumberArray>, NativeTable), JobEnding)> {
        self.on(paths).wait(Delivery::Stack, tick, |job, run, (array, index): &mut (_, _)| {
            *array = Some(job.stack(run, Box::new(index))?);
            Ok(Vec::new())
        })
    }

    /// The array of a path that must hold one file.
    fn array(&self, path: OsString, tick: Tick) -> PyResult<(Option<NumberArray>, JobEnding)> {
        let found = PathBuf::from(&path).metadata();
        let mut job = self.on(vec![path]);
        let adds_rows = job.spec.compute.grid.is_some() || job.spec.compute.segment.is_some();
        if adds_rows || !found.is_ok_and(|it| it.is_file() && it.len() <= LONE_FILE_BYTES) {
            return job.wait(Delivery::Arrays, tick, only_array);
        }
        // This is over before anyone could interrupt it, and a thread would double its time.
        // So would the system calls that count cores, look for a GPU and find the standard streams.
        job.spec.resources.threads.get_or_insert(1);
        if job.spec.engine == EngineOptions::default() && job.spec.compute.kernel.is_none() {
            job.spec.engine.engine = Engine::Cpu;
        }
        let host = Host { has_lone_file: true, ..job.host(Arc::default()) };
        let run = || job.run(Delivery::Arrays, &host, None, only_array);
        tick.py().detach(|| catch_unwind(AssertUnwindSafe(run))).map_err(panic_error)
    }

    /// Starts reading an array for each file.
    fn arrays(&self, paths: Vec<OsString>) -> PyResult<ArrayStream> {
        let job = self.on(paths);
        let work = move |mut mailbox: &Mailbox<FileArray>| {
            let (host, outlet) = (job.host(mailbox.cancelled.clone()), mailbox);
            let send_all = |job: &CheckedJob, run: &mut Run, _: &mut ()| {
                job.arrays(run, &mut |result, array| {
                    let (path, bytes) = (&result.source.path, array.values.bytes());
                    let warnings = result.problems.iter().filter(|it| it.severity > Severity::Note);
                    let warnings = warnings.map(|it| ProblemFields::new(&it.clone().in_file(path)));
                    outlet.send((path.into(), array, warnings.collect()), bytes)
                })?;
                Ok(Vec::new())
            };
            job.run(Delivery::Arrays, &host, Some(&mut mailbox), send_all).1
        };
        Background::start(work).map(ArrayStream)
    }
}

impl NativeJob {
    fn on(&self, paths: Vec<OsString>) -> Self {
        let mut spec = self.spec.clone();
        spec.input.paths = paths.into_iter().map(|path| FilePath(path.into())).collect();
        Self { spec, ..*self }
    }

    fn host(&self, cancelled: Arc<AtomicBool>) -> Host {
        Host { cancelled, wants_profile: self.wants_profile, ..Host::library(as_keyword) }
    }

    /// Runs `command` on this thread. It fills in the result.
    fn run<T: Default>(
        &self,
        delivery: Delivery,
        host: &Host,
        observer: Option<&mut dyn Observer>,
        command: impl FnOnce(&CheckedJob, &mut Run, &mut T) -> Files,
    ) -> (T, JobEnding) {
        allocator::before_job();
        let mut result = T::default();
        let execution = execute(&self.spec, host, delivery, observer, |job, run| {
            command(job, run, &mut result)
        });
        allocator::after_job(execution.report.bytes);
        (result, JobEnding::new(execution, self.wants_profile))
    }

    /// Runs `command` in the background. Its threads are joined even if the wait is interrupted.
    fn wait<T: Default + Send + 'static>(
        self,
        delivery: Delivery,
        tick: Tick,
        command: impl FnOnce(&CheckedJob, &mut Run, &mut T) -> Files + Send + 'static,
    ) -> PyResult<(T, JobEnding)> {
        let mut background = Background::start(move |mut mailbox: &Mailbox<()>| {
            self.run(delivery, &self.host(mailbox.cancelled.clone()), Some(&mut mailbox), command)
        })?;
        let waited = background.receive(tick);
        let ended = tick.py().detach(|| background.stop());
        waited?;
        ended.expect("the job was started here").map_err(panic_error)
    }
}

fn only_array(job: &CheckedJob, run: &mut Run, only: &mut Option<NumberArray>) -> Files {
    job.arrays(run, &mut |_, array| match only.replace(array) {
        None => Ok(()),
        Some(_) => Err(Failure::Usage(
            "loadtxt reads one file, and this is several: use arrays, stack or read".into(),
        )),
    })?;
    Ok(Vec::new())
}

/// A file's path, its array and its warnings.
type FileArray = (OsString, NumberArray, Vec<ProblemFields>);

/// A running job that sends an array for each file.
#[pyclass(module = "floatmill._native")]
pub(super) struct ArrayStream(Background<FileArray, JobEnding>);

#[pymethods]
impl ArrayStream {
    /// The next files, or none once there are no more.
    fn receive(&mut self, tick: Tick) -> PyResult<Vec<FileArray>> {
        self.0.receive(tick)
    }

    /// Ends the job and joins its threads. Only the first call gives its ending.
    fn stop(&mut self, py: Python) -> PyResult<Option<JobEnding>> {
        py.detach(|| self.0.stop()).transpose().map_err(panic_error)
    }
}

/// NumPy takes the buffer over, without a copy.
impl<'py> IntoPyObject<'py> for NumberArray {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(match self.values {
            Floats::F64(values) => values.into_pyarray(py).reshape(self.shape)?.into_any(),
            Floats::F32(values) => values.into_pyarray(py).reshape(self.shape)?.into_any(),
        })
    }
}
