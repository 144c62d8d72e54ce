//! Runs a job on Slurm: an array with a task per shard, and a merge that waits for it.
//!
//! `script` writes what the nodes run, `options` decides what `sbatch` is told, and `client` talks
//! to Slurm. The submitter and the nodes share nothing but the work directory:
//!
//! | File | Holds |
//! |---|---|
//! | `shard.sh`, `merge.sh` | the two job scripts |
//! | `shard-I.state`, `shard-I.log` | a shard's results and its messages |
//! | `merge.out`, `merge.log`, `merge.status` | the merge's standard output, messages and exit code |
//! | `slurm.log` | what Slurm itself says, such as that a time limit was reached |
//! | `jobs` | the ids of the latest submission |

mod client;
mod options;
mod script;
mod shell;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io, thread};

use crate::problem::{Failure, Result, message};
pub(crate) use client::JobId;
use client::SlurmClient;
use options::GpuRequests;

const SHARD_SCRIPT: &str = "shard.sh";
const MERGE_SCRIPT: &str = "merge.sh";
const MERGE_OUTPUT: &str = "merge.out";
const MERGE_LOG: &str = "merge.log";
const MERGE_STATUS: &str = "merge.status";
const SLURM_LOG: &str = "slurm.log";
const JOBS: &str = "jobs";

/// A wait polls the queue, with pauses that start at this and grow.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// The controller serves a whole cluster, so a long wait asks it seldom.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// How often in a row `squeue` may fail, as it does while the controller restarts.
const QUEUE_FAILURES: u32 = 10;

/// A job to be split into shards and run on Slurm, in the current directory.
#[derive(Clone, Debug)]
pub(crate) struct Submission {
    /// The floatmill executable, at a path that the nodes see too.
    pub program: PathBuf,
    /// How many shards the job has in all.
    pub shards: u32,
    /// Where states, scripts and logs go. It must be on a shared file system.
    pub work_dir: PathBuf,
    /// Further arguments for `sbatch`.
    pub sbatch_args: Vec<OsString>,
    /// The command, such as `stats`, and its arguments, without output flags.
    pub job_args: Vec<OsString>,
    /// Further flags for every shard.
    pub task_args: Vec<OsString>,
    /// Flags for `floatmill merge`.
    pub merge_args: Vec<OsString>,
}

/// The jobs that Slurm accepted.
#[derive(Clone, Debug)]
pub(crate) struct Submitted {
    /// The array of shards.
    pub array: JobId,
    /// The merge.
    pub merge: JobId,
    /// The shards' messages, as a pattern with `*` for the shard.
    pub shard_logs: PathBuf,
    /// The merge's messages.
    pub merge_log: PathBuf,
    /// The merge's standard output: the result, unless it was given an output file.
    pub merge_output: PathBuf,
    /// Slurm's own messages about both jobs.
    pub slurm_log: PathBuf,
    merge_status: PathBuf,
}

/// How the merge ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct MergeOutcome {
    /// The exit code is 0, 1 or 2.
    pub code: u8,
    /// What it wrote to standard error.
    pub messages: String,
}

/// Where a shard keeps its results.
pub(crate) fn state_path(work_dir: &Path, shard: u32) -> PathBuf {
    work_dir.join(state_name(shard))
}

fn state_name(shard: impl Display) -> String {
    format!("shard-{shard}.state")
}

fn log_name(shard: impl Display) -> String {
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
fn ensure_idle(client: &SlurmClient, work_dir: &Path) -> Result<()> {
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

impl Submission {
    /// The scripts and `sbatch` commands that `submit` would use. Writes nothing.
    pub fn describe(&self) -> Result<String> {
        let (here, work) = self.prepare()?;
        let part = |name: &str, script: String, args: Vec<OsString>| {
            let path = shell::quote(work.join(name));
            format!("# {path}\n{script}\n# submitted with\nsbatch {}\n", shell::join(&args))
        };
        let array =
            part(SHARD_SCRIPT, script::shard(self, &here, &work), options::array(self, &work));
        let args = options::merge(self, &work, &JobId::placeholder(), GpuRequests::Dropped);
        Ok(array + "\n" + &part(MERGE_SCRIPT, script::merge(self, &here, &work), args))
    }

    /// Queues the shards and the merge. `first` runs before that, once it is certain that no earlier
    /// job uses the states.
    pub fn submit(&self, first: impl FnOnce() -> Result<()>) -> Result<Submitted> {
        self.submit_with(&SlurmClient::system(), first)
    }

    fn submit_with(
        &self,
        client: &SlurmClient,
        first: impl FnOnce() -> Result<()>,
    ) -> Result<Submitted> {
        let (here, work) = self.prepare()?;
        fs::create_dir_all(&work).map_err(cannot("create", &work))?;
        let _only_submitter = lock(&work)?;
        ensure_idle(client, &self.work_dir)?;
        first()?;

        write(&work.join(SHARD_SCRIPT), &script::shard(self, &here, &work))?;
        write(&work.join(MERGE_SCRIPT), &script::merge(self, &here, &work))?;
        // These are emptied and not removed, because NFS looks at a file again when it is opened,
        // but remembers that one was absent.
        for stale in [MERGE_OUTPUT, MERGE_LOG, MERGE_STATUS] {
            write(&work.join(stale), "")?;
        }

        let mut queued = Vec::new();
        match self.queue(client, &work, &mut queued) {
            Ok((array, merge)) => Ok(Submitted {
                array,
                merge,
                shard_logs: self.work_dir.join(log_name('*')),
                merge_log: self.work_dir.join(MERGE_LOG),
                merge_output: self.work_dir.join(MERGE_OUTPUT),
                slurm_log: self.work_dir.join(SLURM_LOG),
                merge_status: self.work_dir.join(MERGE_STATUS),
            }),
            Err(error) => Err(match queued.iter().try_for_each(|job| client.cancel(job)) {
                Ok(()) => error,
                Err(stuck) => {
                    Failure::State(message!("{}; and {}", error.to_message(), stuck.to_message()))
                }
            }),
        }
    }

    /// Submits the array and the merge, and lists in `queued` what a failure must take back.
    fn queue(
        &self,
        client: &SlurmClient,
        work: &Path,
        queued: &mut Vec<JobId>,
    ) -> Result<(JobId, JobId)> {
        let mut record = |job: JobId| {
            queued.push(job.clone());
            let lines: String = queued.iter().map(|job| job.to_record() + "\n").collect();
            write(&work.join(JOBS), &lines).map(|()| job)
        };
        let array = record(client.submit("the shards", &options::array(self, work))?)?;
        let [without_gpus, with_gpus] = [GpuRequests::Dropped, GpuRequests::Kept]
            .map(|gpus| options::merge(self, work, &array, gpus));
        let merge = match client.submit("the merge", &without_gpus) {
            // Some partitions admit only jobs that ask for a GPU.
            Err(_) if without_gpus != with_gpus => client.submit("the merge", &with_gpus),
            merge => merge,
        };
        Ok((array, record(merge?)?))
    }

    /// Checks the submission, and returns the current and the work directory as absolute paths.
    fn prepare(&self) -> Result<(PathBuf, PathBuf)> {
        options::check(&self.sbatch_args)?;
        let here = env::current_dir().map_err(cannot("find", Path::new(".")))?;
        let work = here.join(&self.work_dir).components().collect();
        Ok((here, work))
    }
}

impl Submitted {
    /// Blocks until the merge has left the queue. It needs no accounting database.
    pub fn wait(&self) -> Result<MergeOutcome> {
        self.wait_with(&SlurmClient::system())
    }

    fn wait_with(&self, client: &SlurmClient) -> Result<MergeOutcome> {
        let (mut pause, mut failures) = (FIRST_PAUSE, 0);
        loop {
            match client.active(std::slice::from_ref(&self.merge)) {
                Ok(active) if active.is_empty() => return self.outcome(),
                Ok(_) => failures = 0,
                Err(error) if failures == QUEUE_FAILURES => return Err(error),
                Err(_) => failures += 1,
            }
            thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause + pause / 4);
        }
    }

    fn outcome(&self) -> Result<MergeOutcome> {
        let read = |path: &Path| {
            let bytes = fs::read(path).map_err(cannot("read", path))?;
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        match read(&self.merge_status)?.trim().parse() {
            Ok(code @ 0..=2) => Ok(MergeOutcome { code, messages: read(&self.merge_log)? }),
            _ => Err(Failure::State(message!(
                "the merge (job {}) was cancelled, was killed or could not start; see {} and {}, \
                 then submit again",
                self.merge,
                self.slurm_log.display(),
                self.merge_log.display(),
            ))),
        }
    }
}

/// Keeps a second submitter out between the check of the queue and the recording of new jobs.
fn lock(work: &Path) -> Result<File> {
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

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).map_err(cannot("write", path))
}

fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |cause| Failure::io(format!("cannot {verb} {}", path.display()), cause)
}
