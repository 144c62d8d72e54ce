//! The commands that run a job, with a progress bar, messages and an exit code around them.

use std::io::IsTerminal;

use anyhow::Result;

use super::args::{CliJob, ConsoleFlags};
use super::console::{self, ProgressBar};
use super::{Exit, print, signals};
use crate::api::{CheckedJob, Delivery, Execution, Host, as_flag, execute};
use crate::escape::printable;
use crate::output::AtomicFile;
use crate::pipeline::Run;
use crate::problem::{self, Failure, Problem};

/// Under a lower limit than this, what the allocator keeps would take a job past the limit.
const TIGHT_MEMORY_BYTES: usize = 32 << 20;

pub(super) fn write(job: CliJob) -> Result<Exit> {
    run(&job, Delivery::Written, |checked, run| {
        let files = checked.write(run)?;
        if let Some(folder) = checked.written_folder().filter(|_| !job.console.quiet) {
            let (folder, ok, failed) =
                (printable(folder), run.report.files_ok, run.report.files_failed);
            print(format!("{folder}: {ok} written, {failed} failed\n").as_bytes())?;
        }
        Ok(files)
    })
}

pub(super) fn inspect(job: CliJob) -> Result<Exit> {
    run(&job, Delivery::Returned, |checked, run| {
        print(checked.inspect(run)?.to_string().as_bytes()).map(|()| Vec::new())
    })
}

fn run(
    job: &CliJob,
    delivery: Delivery,
    command: impl FnOnce(&CheckedJob, &mut Run) -> problem::Result<Vec<AtomicFile>>,
) -> Result<Exit> {
    let ConsoleFlags { profile: wants_profile, quiet } = job.console;
    tune_allocator(job.spec.resources.memory);
    let host = Host {
        wording: as_flag,
        cancelled: signals::cancel_on_signals()?,
        closure: None,
        has_terminal: std::io::stdout().is_terminal(),
        wants_profile,
        exits_after_job: true,
        has_lone_file: false,
    };
    let mut bar = ProgressBar::new(quiet);
    let Execution { outcome, report, profile } =
        execute(&job.spec, &host, delivery, Some(&mut bar), command);
    drop(bar);

    // The problem that stopped the job is printed last, as the job's own error.
    let stopped_job = |problem: &Problem| match &outcome {
        Err(Failure::Stopped(first)) => first.file == problem.file && first.cause == problem.cause,
        _ => false,
    };
    console::problems(report.problems.iter().filter(|problem| !stopped_job(problem)), quiet);
    outcome?;
    if wants_profile {
        console::print(&profile.to_string());
    }
    Ok(if report.files_failed > 0 { Exit::SomeFilesFailed } else { Exit::Done })
}

/// The allocator keeps freed pages for a second, which saves faulting them in again. Blocks of
/// values come and go in several sizes, and leave some megabytes of such pages. So under a tight
/// limit it gives them back at once.
fn tune_allocator(memory: Option<usize>) {
    if memory.is_some_and(|bytes| bytes < TIGHT_MEMORY_BYTES) {
        mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    }
}
