//! Runs a job on Slurm: an array with a task per shard, and a merge that waits for it.
//!
//! `script` writes what the nodes run, `options` decides what `sbatch` is told, and `client` talks
//! to Slurm. The submitter and the nodes share nothing but the `work_dir`.

mod client;
mod options;
mod script;
mod shell;
#[cfg(test)]
mod tests;
mod work_dir;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, thread};

pub(crate) use self::client::JobId;
use self::client::SlurmClient;
use self::options::GpuRequests;
use self::work_dir::{
    JOBS, MERGE_LOG, MERGE_OUTPUT, MERGE_SCRIPT, MERGE_STATUS, SHARD_SCRIPT, SLURM_LOG, cannot,
    ensure_idle, lock, log_name, write,
};
pub(crate) use self::work_dir::{refuse_foreign_files, state_path};
use crate::problem::{Failure, Result, message};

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
