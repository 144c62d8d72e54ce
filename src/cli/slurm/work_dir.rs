//! The work directory: its files, what else it may hold, and who may use it.
//!
//! | File | Holds |
//! |---|---|
//! | `shard.sh`, `merge.sh` | the two job scripts |
//! | `shard-I.state`, `shard-I.log` | a shard's results and its messages |
//! | `merge.out`, `merge.log`, `merge.status` | the merge's standard output, messages and exit code |
//! | `slurm.log` | what Slurm itself says, such as that a time limit was reached |
//! | `jobs` | the ids of the latest submission |

use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::client::{JobId, SlurmClient};
use crate::problem::{Failure, Result, message};

pub(super) const SHARD_SCRIPT: &str = "shard.sh";
pub(super) const MERGE_SCRIPT: &str = "merge.sh";
pub(super) const MERGE_OUTPUT: &str = "merge.out";
pub(super) const MERGE_LOG: &str = "merge.log";
pub(super) const MERGE_STATUS: &str = "merge.status";
pub(super) const SLURM_LOG: &str = "slurm.log";
pub(super) const JOBS: &str = "jobs";

/// Where a shard keeps its results.
pub(crate) fn state_path(work_dir: &Path, shard: u32) -> PathBuf {
    work_dir.join(state_name(shard))
}

pub(super) fn state_name(shard: impl Display) -> String {
    format!("shard-{shard}.state")
}

pub(super) fn log_name(shard: impl Display) -> String {
    format!("shard-{shard}.log")
}

/// Refuses a work directory that holds data, because the shards leave all of it unread. It may hold
/// what the job would not read anyway: its `outputs`, and hidden files unless it `reads_hidden`.
/// `roots` are the paths that the job was given or that its list names.
pub(crate) fn refuse_foreign_files(
    work_dir: &Path,
    roots: &[PathBuf],
    outputs: &[PathBuf],
    reads_hidden: bool,
) -> Result<()> {
    let place = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    let outputs: Vec<_> = outputs.iter().filter_map(|path| place(path)).collect();
    let is_output = |path: &Path| place(path).is_some_and(|place| outputs.contains(&place));
    let refuse = |fault: String| {
        let name = work_dir.display();
        Err(Failure::Usage(message!("--work-dir {name} {fault}: give it a directory of its own")))
    };
    if is_output(work_dir) {
        return refuse("is also the job's output".into());
    }
    let entries = match fs::read_dir(work_dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        entries => entries.map_err(cannot("list", work_dir))?,
    };
    for entry in entries {
        let entry = entry.map_err(cannot("list", work_dir))?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_hidden = name.starts_with('.') && !reads_hidden;
        if !(is_work_file(&name) || is_hidden || is_output(&entry.path())) {
            return refuse(format!("holds {name}, which submit did not put there"));
        }
    }
    let work_place = place(work_dir);
    if roots.iter().any(|root| root.is_dir() && place(root) == work_place) {
        return refuse("is also the job's input".into());
    }
    Ok(())
}

fn is_work_file(name: &str) -> bool {
    let shard: String = name.chars().filter(char::is_ascii_digit).collect();
    let of_shard = [state_name(&shard), state_name(&shard) + "-journal", log_name(&shard)];
    let shared =
        [SHARD_SCRIPT, MERGE_SCRIPT, MERGE_OUTPUT, MERGE_LOG, MERGE_STATUS, SLURM_LOG, JOBS];
    shared.contains(&name) || of_shard.iter().any(|known| known == name)
}

/// Fails while jobs submitted from `work_dir` are queued or running, and so may write its states.
pub(super) fn ensure_idle(client: &SlurmClient, work_dir: &Path) -> Result<()> {
    let path = work_dir.join(JOBS);
    let record = match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        record => record.map_err(cannot("read", &path))?,
    };
    let earlier: Vec<JobId> = record.lines().filter_map(JobId::parse).collect();
    let active: Vec<String> = client.active(&earlier)?.iter().map(JobId::to_string).collect();
    if active.is_empty() {
        return Ok(());
    }
    Err(Failure::State(message!(
        "{}: its earlier jobs are still queued or running; wait for them, or end them with `scancel {}`",
        work_dir.display(),
        active.join(" "),
    )))
}

/// Keeps a second submitter out between the check of the queue and the recording of new jobs.
pub(super) fn lock(work: &Path) -> Result<File> {
    let path = work.join(JOBS);
    let file = File::options().create(true).append(true).open(&path);
    let file = file.map_err(cannot("write", &path))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(Failure::State(message!(
            "{}: another `floatmill submit` is using this work directory",
            work.display()
        ))),
        // Cluster file systems are often mounted without locks. The check of the queue still
        // keeps out all but a simultaneous submitter.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

pub(super) fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).map_err(cannot("write", path))
}

pub(super) fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |cause| Failure::io(format!("cannot {verb} {}", path.display()), cause)
}
