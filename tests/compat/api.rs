//! Uses every public item of release 0.1.0, with its types spelled out so that a change to one
//! fails to compile.

use std::cell::Cell;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{fs, io};

use floatmill::{Batch, Engine, Error, GroupBy, Job, Problem, Report, Result, Severity, Summary};

/// Compiles only if the type has all the traits.
macro_rules! implements {
    ($type:ty: $($traits:tt)+) => {
        const _: fn() = || {
            fn require<T: $($traits)+>() {}
            require::<$type>();
        };
    };
}

trait PlainData: Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe {}
impl<T: Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe> PlainData for T {}

implements!(Job: Clone + Debug + Send + Sync + Unpin + 'static);
implements!(Error: std::error::Error + Send + Sync + Unpin + 'static);
implements!(Batch<'static>: PlainData + Copy);
implements!(Summary<'static>: PlainData + Copy);
implements!(Engine: PlainData + Copy + Default + Eq);
implements!(GroupBy: PlainData + Copy + Default + Eq);
implements!(Severity: PlainData + Copy + Eq + Hash);
implements!(Problem: PlainData + Display + Eq);
implements!(Report: PlainData + Default);

const _: fn(Job, u8) -> Job = Job::delimiter;
const _: fn(Job, bool) -> Job = Job::decimal_comma;
const _: fn(Job, bool) -> Job = Job::header;
const _: fn(Job, u64) -> Job = Job::skip_rows;
const _: fn(Job, f64) -> Job = Job::rate;
const _: fn(Job, GroupBy) -> Job = Job::by;
const _: fn(Job, Engine) -> Job = Job::engine;
const _: fn(Job, usize) -> Job = Job::threads;
const _: fn(Job, Arc<AtomicBool>) -> Job = Job::cancel_on;
const _: fn(Result<u8>) -> std::result::Result<u8, Error> = |result| result;
const _: fn(Result<u8, io::Error>) -> io::Result<u8> = |result| result;

/// Has the release's bounds and no others, so a method that asks for more fails to compile.
fn _generic_methods<S: Into<String> + Clone>(
    paths: impl IntoIterator<Item = impl Into<PathBuf>>,
    text: S,
    outputs: impl IntoIterator<Item = impl Into<String>>,
    apply: impl Fn(&[&[f64]], &mut [&mut [f64]]) + Send + Sync + 'static,
    each_summary: impl FnMut(&Summary),
    each_batch: impl FnMut(&Batch),
) -> [Result<Report>; 2] {
    let job: &Job = &Job::new(paths)
        .include(text.clone())
        .exclude(text.clone())
        .missing(text.clone())
        .expr(text.clone())
        .filter(text.clone())
        .param(text.clone(), 1.0_f64)
        .axis(text.clone())
        .kernel(text)
        .transform(outputs, apply);
    // An empty list has no type of its own, so it compiles only while the parameter has one.
    [job.stats(&[], each_summary), job.batches(each_batch)]
}

fn _batch_fields<'a>(batch: Batch<'a>) -> (&'a Path, &'a [&'a str], &'a [&'a [f64]]) {
    let Batch { file, names, columns, .. } = batch;
    (file, names, columns)
}

fn _summary_fields<'a>(summary: Summary<'a>) -> (&'a str, &'a str, &'a [f64]) {
    let Summary { group, column, values, .. } = summary;
    (group, column, values)
}

fn _problem_fields(problem: Problem) -> (Severity, Option<PathBuf>, Option<u64>, String) {
    let Problem { severity, file, line, message, .. } = problem;
    (severity, file, line, message)
}

fn _report_fields(report: Report) -> ([u64; 6], Vec<Problem>) {
    let Report { files_ok, files_failed, files_skipped, bytes, rows_cpu, rows_opencl, .. } = report;
    ([files_ok, files_failed, files_skipped, bytes, rows_cpu, rows_opencl], report.problems)
}

fn _error_payloads(error: Error) -> Option<(String, Option<io::Error>)> {
    match error {
        Error::Expression(text)
        | Error::Usage(text)
        | Error::Device(text)
        | Error::Memory(text)
        | Error::State(text)
        | Error::Stopped(text) => Some((text, None)),
        Error::Io { action, cause, .. } => Some((action, Some(cause))),
        _ => None,
    }
}

const _: [fn(String) -> Error; 6] =
    [Error::Expression, Error::Usage, Error::Device, Error::Memory, Error::State, Error::Stopped];
const _: Error = Error::Interrupted;

#[test]
fn enums_keep_their_variants_and_defaults() {
    assert_eq!([Engine::Auto, Engine::Cpu, Engine::OpenCl].map(|e| e as u8), [0, 1, 2]);
    let groups = [GroupBy::File, GroupBy::Dir, GroupBy::All, GroupBy::Row];
    assert_eq!(groups.map(|by| by as u8), [0, 1, 2, 3]);
    assert_eq!([Severity::Note, Severity::Warning, Severity::Error].map(|s| s as u8), [0, 1, 2]);
    assert_eq!((Engine::default(), GroupBy::default()), (Engine::Auto, GroupBy::File));
}

#[test]
fn a_job_gives_the_summaries_and_report_of_the_release() {
    let folder = tempfile::tempdir().unwrap();
    let (good, bad) = (folder.path().join("a.csv"), folder.path().join("b.csv"));
    fs::write(&good, "7\nt;v\n0;1,5\n1;MM\n2;4,5\n9;9\n").unwrap();
    fs::write(&bad, format!("7\nt;v\n{}1;oops\n2;3\n", "0;1,5\n".repeat(12))).unwrap();
    let job = Job::new([folder.path()])
        .include("*.csv")
        .exclude("c*")
        .delimiter(b';')
        .decimal_comma(true)
        .header(true)
        .skip_rows(1)
        .missing("MM")
        .param("gain", 2.0)
        .expr("scaled = gain * v")
        .filter("t < 5")
        .axis("t * 10")
        .engine(Engine::Cpu)
        .threads(0);

    let mut summaries = Vec::new();
    let keep = |summary: &Summary| {
        let group = PathBuf::from(summary.group);
        summaries.push((group, summary.column.to_owned(), summary.values.to_vec()));
    };
    let report = job.stats(&["missing", "mean", "argmax"], keep).unwrap();
    assert_eq!(summaries, [(good.clone(), "scaled".to_owned(), vec![1.0, 6.0, 20.0])]);
    assert_eq!((report.files_ok, report.files_failed, report.files_skipped), (1, 1, 0));
    let problem = report.problems.iter().find(|p| p.severity == Severity::Error).unwrap();
    assert_eq!((problem.file.as_ref(), problem.line), (Some(&bad), Some(15)));
    assert!(problem.message.contains("oops"), "{problem:?}");
    assert_eq!(problem.to_string(), format!("{}:15: {}", bad.display(), problem.message));

    // The callback runs on the caller's thread, so it need not be `Send`.
    let rows = Rc::new(Cell::new(0));
    let count = |batch: &Batch| {
        assert_eq!((batch.file, batch.names), (good.as_path(), &["scaled"][..]));
        rows.set(rows.get() + batch.columns[0].len());
    };
    job.batches(count).unwrap();
    assert_eq!(rows.get(), 3);
}

#[test]
fn errors_keep_their_variants() {
    let job = Job::new([Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/spectra")]);
    let error = |job: Job, statistic| job.stats(&[statistic], |_| ()).unwrap_err();
    assert!(matches!(error(job.clone().expr("x +"), "mean"), Error::Expression(_)));
    assert!(matches!(error(job.clone(), "nope"), Error::Usage(_)));
    assert!(matches!(error(job.clone().rate(0.0), "centroid"), Error::Usage(_)));
    let cancelled = job.cancel_on(Arc::new(AtomicBool::new(true)));
    assert!(matches!(error(cancelled, "mean"), Error::Interrupted));
}
