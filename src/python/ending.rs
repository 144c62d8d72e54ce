//! How a job ended, as plain values that Python makes its own classes from.

use std::any::Any;
use std::ffi::OsString;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use super::keywords::as_keyword;
use crate::api::Execution;
use crate::problem::{Failure, Problem};
use crate::task::FileGroup;

/// The fields of `floatmill.Problem`, in order.
#[derive(IntoPyObject)]
pub(super) struct ProblemFields(
    &'static str,
    &'static str,
    Option<OsString>,
    Option<u64>,
    String,
    Vec<(&'static str, Option<String>)>,
    String,
);

impl ProblemFields {
    pub fn new(problem: &Problem) -> Self {
        let problem = problem.clone().worded(as_keyword);
        let hints = problem.hints().map(|hint| (hint.option(), hint.value().map(str::to_owned)));
        Self(
            problem.severity.into(),
            problem.kind(),
            problem.file.clone().map(OsString::from),
            problem.line,
            problem.message.clone(),
            hints.collect(),
            problem.to_string(),
        )
    }
}

/// The fields of `floatmill.FileGroup`, in order.
#[derive(IntoPyObject)]
pub(super) struct GroupFields(
    u64,
    Vec<OsString>,
    String,
    Option<(u64, u64)>,
    Vec<Option<String>>,
    Vec<(String, String)>,
    Vec<ProblemFields>,
);

impl GroupFields {
    pub fn new(group: &FileGroup) -> Self {
        Self(
            group.files,
            group.examples.iter().map(OsString::from).collect(),
            group.description.clone(),
            group.rows.clone().map(|rows| rows.into_inner()),
            group.names().map(|name| name.map(str::to_owned)).collect(),
            group.settings().map(|(name, text)| (name.to_owned(), text.to_owned())).collect(),
            group.problems.iter().map(ProblemFields::new).collect(),
        )
    }
}

/// The report's counts, devices and problems, then the kind and the text of any failure, and the
/// profile if it was asked for.
#[derive(IntoPyObject)]
pub(super) struct JobEnding(
    [u64; 7],
    Vec<String>,
    Vec<ProblemFields>,
    Option<(&'static str, String)>,
    Option<String>,
);

impl JobEnding {
    pub fn new(Execution { outcome, report, profile }: Execution, wants_profile: bool) -> Self {
        let counts = [
            report.files_ok,
            report.files_failed,
            report.files_skipped,
            report.files_cached,
            report.bytes,
            report.rows_cpu,
            report.rows_opencl,
        ];
        let problems = report.problems.iter().map(ProblemFields::new).collect();
        let failure = outcome.err().as_ref().map(worded);
        Self(counts, report.devices, problems, failure, wants_profile.then(|| profile.to_string()))
    }
}

/// A failure's kind and its text.
pub(super) fn worded(failure: &Failure) -> (&'static str, String) {
    let kind = match failure {
        Failure::Expression(_) => "expression",
        Failure::Usage(_) => "usage",
        Failure::Io { .. } | Failure::Sink(_) => "io",
        Failure::Device(_) => "device",
        Failure::Memory(_) => "memory",
        Failure::State(_) => "state",
        Failure::Stopped(_) => "files",
        Failure::Interrupted => "interrupted",
    };
    (kind, failure.to_message().worded(as_keyword))
}

/// PyO3's own exception for a panic passes `except Exception`, and cannot be pickled.
pub(super) fn panic_error(payload: Box<dyn Any + Send>) -> PyErr {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a thread panicked");
    PyRuntimeError::new_err(format!("this is a bug in floatmill: {text}"))
}
