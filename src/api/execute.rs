//! What surrounds every command: its report, its trace, and the publishing of its outputs.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::validate::{CheckedJob, Delivery, check_outputs_differ};
use super::{Profile, report_files};
use crate::cancel::Cancel;
use crate::engine::Transform;
use crate::output::{AtomicFile, PreparedFile};
use crate::pipeline::{Observer, Report, Run};
use crate::problem::{Failure, Result, Wording};
use crate::spec::Spec;
use crate::timeline::{Detail, Stage, Thread, Timeline};

/// What a front end adds to the spec: the things that cannot be written down.
pub(crate) struct Host {
    pub wording: Wording,
    pub cancelled: Arc<AtomicBool>,
    pub closure: Option<Transform>,
    /// Whether results that go to standard output are read by a person.
    pub has_terminal: bool,
    /// Whether stages are timed even without a report.
    pub wants_profile: bool,
    /// Whether the process ends with the job, which then need not wait for a device's driver.
    pub exits_after_job: bool,
    /// Whether the job's only path is known to be a small file, and only its rows are wanted.
    pub has_lone_file: bool,
}

impl Host {
    /// The host for a program that has other things to do.
    pub fn library(wording: Wording) -> Self {
        Self {
            wording,
            cancelled: Arc::default(),
            closure: None,
            has_terminal: false,
            wants_profile: false,
            exits_after_job: false,
            has_lone_file: false,
        }
    }
}

/// How a job ended. The report and the profile are there even if it failed.
pub(crate) struct Execution {
    pub outcome: Result<()>,
    pub report: Report,
    pub profile: Profile,
}

/// Checks the spec and runs `command`, which returns the files that it has written. They replace
/// earlier ones only if the report and the trace could be written too.
pub(crate) fn execute(
    spec: &Spec,
    host: &Host,
    delivery: Delivery,
    observer: Option<&mut dyn Observer>,
    command: impl FnOnce(&CheckedJob, &mut Run) -> Result<Vec<AtomicFile>>,
) -> Execution {
    let detail = match (&spec.report.trace, host.wants_profile || spec.report.report.is_some()) {
        (Some(_), _) => Detail::Spans,
        (None, true) => Detail::Totals,
        (None, false) => Detail::Off,
    };
    let mut run =
        Run::new(Timeline::new(detail), Cancel::new(host.cancelled.clone()), host.wording);
    run.observer = observer.map(|observer| observer as &mut dyn Observer);
    let outcome =
        check_outputs_differ(spec).and_then(|()| ReportFiles::open(spec)).and_then(|reports| {
            let job = CheckedJob::new(spec, host, delivery, &mut run);
            let results =
                job.and_then(|job| command(&job, &mut run)).and_then(|files| prepare(files, &run));
            publish(results, reports, spec, &run)
        });
    Execution { outcome, profile: Profile::new(&run.timeline, &run.report), report: run.report }
}

fn prepare(files: Vec<AtomicFile>, run: &Run) -> Result<Vec<PreparedFile>> {
    let mut clock = run.timeline.clock(Thread::Merge, "syncing");
    let prepared = files.into_iter().map(AtomicFile::prepare).collect();
    clock.lap(Stage::Write);
    prepared
}

/// The results are ready to take their names, and do so last.
fn publish(
    results: Result<Vec<PreparedFile>>,
    reports: ReportFiles,
    spec: &Spec,
    run: &Run,
) -> Result<()> {
    let results = match results {
        Ok(results) => results,
        Err(failure) => {
            // The job's own failure is the one to tell of.
            let _ = reports.save(run, Some(&failure));
            return Err(failure);
        }
    };
    let published = reports
        .save(run, None)
        .and_then(|()| results.into_iter().try_for_each(PreparedFile::publish));
    if let (Err(failure), Some(path)) = (&published, &spec.report.report) {
        let _ = report_failure(path, run, failure);
    }
    published
}

/// Replaces a report that says all went well, or that was never written.
fn report_failure(path: &Path, run: &Run, failure: &Failure) -> Result<()> {
    ReportFiles { report: Some(AtomicFile::create(path)?), trace: None }.save(run, Some(failure))
}

/// The report and the trace. They are opened first, so that a bad path fails before any work.
struct ReportFiles {
    report: Option<AtomicFile>,
    trace: Option<AtomicFile>,
}

impl ReportFiles {
    fn open(spec: &Spec) -> Result<Self> {
        Ok(Self {
            report: spec.report.report.as_deref().map(AtomicFile::create).transpose()?,
            trace: spec.report.trace.as_deref().map(AtomicFile::create).transpose()?,
        })
    }

    fn save(self, run: &Run, failure: Option<&Failure>) -> Result<()> {
        let profile = Profile::new(&run.timeline, &run.report);
        let error = failure.map(|failure| failure.to_message().worded(run.wording));
        let save = |file: Option<AtomicFile>, text: &dyn Fn() -> String| {
            let Some(mut file) = file else { return Ok(()) };
            file.write_whole(text().as_bytes()).and_then(|()| file.commit())
        };
        let reported =
            save(self.report, &|| report_files::summary(&run.report, &profile, error.as_deref()));
        reported.and(save(self.trace, &|| report_files::trace(&profile)))
    }
}
