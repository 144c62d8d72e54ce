//! What surrounds every job: signals, the progress bar, messages, the report and the exit code.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::console::{self, ProgressBar};
use super::flags::ReportFlags;
use super::profile::Profile;
use super::{Exit, report};
use crate::output::AtomicFile;
use crate::pipeline::Run;
use crate::problem::{Failure, Result};
use crate::timeline::{Detail, Timeline};

static LAST_SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// As a shell reports a process that a signal ended.
pub(super) fn interrupted_code() -> i32 {
    128 + LAST_SIGNAL.load(Ordering::Relaxed) as i32
}

/// The first signal sets the flag, so that the job can save its state. A second ends the process.
pub(super) fn cancel_on_signals() -> Result<Arc<AtomicBool>> {
    let cancelled = Arc::new(AtomicBool::new(false));
    let register = || {
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_shutdown(signal, 128 + signal, cancelled.clone())?;
            flag::register_usize(signal, LAST_SIGNAL.clone(), signal as usize)?;
            flag::register(signal, cancelled.clone())?;
        }
        // Handled, the limit on a file's size is a failed write rather than a core dump.
        #[cfg(unix)]
        flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
        Ok(())
    };
    register().map_err(|cause| Failure::io("cannot handle signals", cause))?;
    Ok(cancelled)
}

pub(super) fn run(flags: &ReportFlags, job: impl FnOnce(&mut Run) -> Result<()>) -> Result<Exit> {
    let report_file = flags.report.as_deref().map(AtomicFile::create).transpose()?;
    let trace_file = flags.trace.as_deref().map(AtomicFile::create).transpose()?;
    let detail = match (&trace_file, flags.profile || report_file.is_some()) {
        (Some(_), _) => Detail::Spans,
        (None, true) => Detail::Totals,
        (None, false) => Detail::Off,
    };
    let mut bar = ProgressBar::new(flags.quiet);
    let mut run = Run::new(Timeline::new(detail), &mut bar, cancel_on_signals()?);
    let outcome = job(&mut run);
    let Run { report, timeline, .. } = run;
    drop(bar);

    // The error that stopped the job is its last problem, and is printed as the job's.
    let stopped = usize::from(matches!(outcome, Err(Failure::Stopped(_))));
    console::problems(&report.problems[..report.problems.len() - stopped], flags.quiet);
    let profile = Profile::new(&timeline, &report);
    if flags.profile && outcome.is_ok() {
        console::print(&profile.to_string());
    }
    let save = |file: Option<AtomicFile>, text: &dyn Fn() -> String| {
        file.map_or(Ok(()), |mut file| {
            file.write_whole(text().as_bytes()).and_then(|()| file.commit())
        })
    };
    let saved = save(report_file, &|| report::summary(&report, &profile, outcome.as_ref().err()))
        .and(save(trace_file, &|| report::trace(&profile)));
    outcome.and(saved)?;
    Ok(if report.files_failed > 0 { Exit::SomeFilesFailed } else { Exit::Done })
}
