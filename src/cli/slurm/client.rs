//! Runs `sbatch`, `squeue` and `scancel`, and reads their answers.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::process::Command;
use std::{env, fmt};

use crate::problem::{Failure, Result};

/// Variables that `sbatch` must not see. The first three act like options that floatmill reserves.
/// The others describe the job that the submitter itself runs in, and a task would inherit them.
const NOT_FOR_SBATCH: [&str; 7] = [
    "SBATCH_ARRAY_INX",
    "SBATCH_ERROR",
    "SBATCH_WAIT",
    "SLURM_CPUS_ON_NODE",
    "SLURM_CPUS_PER_TASK",
    "SLURM_GPUS_ON_NODE",
    "SLURM_JOB_GPUS",
];

/// A job that Slurm accepted. It displays as its number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct JobId {
    number: String,
    /// The cluster is known only when the job went to a cluster chosen with `--clusters`.
    cluster: Option<String>,
}

impl JobId {
    /// Reads `NUMBER` or `NUMBER;CLUSTER`, as `sbatch --parsable` prints them.
    pub(super) fn parse(line: &str) -> Option<Self> {
        let mut parts = line.trim().splitn(2, ';').map(str::to_owned);
        let number = parts.next().filter(|number| number.parse::<u64>().is_ok())?;
        Some(Self { number, cluster: parts.next() })
    }

    /// The line that `parse` reads back.
    pub(super) fn to_record(&self) -> String {
        match &self.cluster {
            Some(cluster) => format!("{self};{cluster}"),
            None => self.to_string(),
        }
    }

    /// Stands for the array in a description of what would be submitted.
    pub(super) fn placeholder() -> Self {
        Self { number: "ARRAY_JOB_ID".into(), cluster: None }
    }

    pub(super) fn cluster_option(&self) -> Option<String> {
        self.cluster.as_ref().map(|cluster| format!("--clusters={cluster}"))
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.number)
    }
}

/// Runs Slurm's commands. Tests make one that runs mocks.
pub(super) struct SlurmClient {
    /// Makes the command of the given name.
    pub(super) command: Box<dyn Fn(&str) -> Command>,
}

impl SlurmClient {
    /// Uses the commands on the `PATH`.
    pub(super) fn system() -> Self {
        Self { command: Box::new(|name| Command::new(name)) }
    }

    /// Queues a job. `what` names it in an error.
    pub(super) fn submit(&self, what: &str, args: &[OsString]) -> Result<JobId> {
        let mut sbatch = (self.command)("sbatch");
        for name in NOT_FOR_SBATCH {
            sbatch.env_remove(name);
        }
        // Some sites wrap sbatch in a script that prints more than the id.
        let job = run(sbatch.args(args)).and_then(|answer| {
            let job = answer.lines().rev().find_map(JobId::parse);
            job.ok_or_else(|| io::Error::other(format!("no job id in its answer {answer:?}")))
        });
        job.map_err(|cause| Failure::io(format!("sbatch could not submit {what}"), cause))
    }

    /// Those of `jobs` that are still queued, running or being cleaned up.
    pub(super) fn active(&self, jobs: &[JobId]) -> Result<Vec<JobId>> {
        let mut active = Vec::new();
        for job in jobs {
            let mut squeue = self.unfiltered("squeue", "SQUEUE_");
            squeue.args(["--noheader", "--format=%F"]).arg(format!("--jobs={job}"));
            match run(squeue.args(job.cluster_option())) {
                Ok(listed) if listed.lines().any(|line| line.trim() == job.number) => {
                    active.push(job.clone());
                }
                Ok(_) => {}
                // The controller forgets a job some minutes after its end.
                Err(cause) if cause.to_string().contains("Invalid job id") => {}
                Err(cause) => {
                    return Err(Failure::io(format!("squeue could not look up job {job}"), cause));
                }
            }
        }
        Ok(active)
    }

    pub(super) fn cancel(&self, job: &JobId) -> Result<()> {
        run(self.unfiltered("scancel", "SCANCEL_").args(job.cluster_option()).arg(&job.number))
            .map(drop)
            .map_err(|cause| Failure::io(format!("scancel could not cancel job {job}"), cause))
    }

    /// A command without the user's default filters, such as `SQUEUE_STATES`, which hide jobs.
    fn unfiltered(&self, name: &str, prefix: &str) -> Command {
        let mut command = (self.command)(name);
        for (variable, _) in env::vars_os() {
            if variable.as_encoded_bytes().starts_with(prefix.as_bytes()) {
                command.env_remove(variable);
            }
        }
        command
    }
}

/// Returns the command's standard output. If it fails, the error is its standard error on one line.
fn run(command: &mut Command) -> io::Result<String> {
    let output = command.output().map_err(|error| match error.kind() {
        ErrorKind::NotFound => io::Error::new(
            ErrorKind::NotFound,
            "it is not on the PATH; submit from a login node of the cluster",
        ),
        _ => error,
    })?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    Err(io::Error::other(match String::from_utf8_lossy(&output.stderr).trim() {
        "" => output.status.to_string(),
        errors => {
            let lines = errors.lines().map(str::trim).filter(|line| !line.is_empty());
            lines.collect::<Vec<_>>().join("; ")
        }
    }))
}
