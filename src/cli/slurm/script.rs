//! Writes the two shell scripts that the nodes run: one for every shard, and one for the merge.

use std::ffi::OsString;
use std::path::Path;

use super::Submission;
use super::shell::{join, quote};
use super::work_dir::{MERGE_LOG, MERGE_OUTPUT, MERGE_STATUS, log_name, state_name};

/// Flags that choose the engine or need a device, and so would contradict `--engine cpu`.
const ENGINE_FLAGS: [&str; 6] =
    ["--engine", "--device", "--kernel", "--parse", "--transfer", "--work-group"];

/// Flags whose value may itself look like a flag, as in `-e -jerk`.
const FREE_TEXT_FLAGS: [&str; 7] =
    ["-e", "--expr", "--where", "--by", "--axis", "--missing", "--comment"];

/// The script of one array task. Its own flags come first, as the job's may end in `-- PATH...`.
pub(super) fn shard(job: &Submission, here: &Path, work: &Path) -> String {
    let (command, job_args) = job.job_args.split_at(1);
    let args = [&job.task_args, job_args].concat();
    let flags = flags(&args);
    let threads = if flags.contains(&"--threads") {
        ""
    } else {
        "set -- \"$@\" --threads \"${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}\"\n"
    };
    let engine = if flags.iter().any(|flag| ENGINE_FLAGS.contains(flag)) {
        ""
    } else {
        "    set -- \"$@\" --engine cpu\n"
    };
    format!(
        r#"{preamble}shard=$SLURM_ARRAY_TASK_ID
exec >"$work/{log}" 2>&1
set -- --state "$work/{state}" --shard "$shard/{shards}"
{threads}# Slurm names the GPUs that it grants, but not every cluster hides the others.
if [ -z "${{SLURM_JOB_GPUS-}}${{SLURM_GPUS_ON_NODE-}}" ]; then
    export CUDA_VISIBLE_DEVICES=-1 ROCR_VISIBLE_DEVICES=-1 GPU_DEVICE_ORDINAL=-1 ZE_AFFINITY_MASK=-1
{engine}fi
{program} {command} "$@" {args}
status=$?
# 1 means that some files were bad. The shard is complete, and the merge reports them.
[ $status -ne 1 ] || status=0
exit $status
"#,
        preamble = preamble(here, work),
        log = log_name("$shard"),
        state = state_name("$shard"),
        shards = job.shards,
        program = quote(&job.program),
        command = join(command),
        args = join(&args),
    )
}

/// The script of the merge. It leaves its exit code in a file, for clusters without accounting.
pub(super) fn merge(job: &Submission, here: &Path, work: &Path) -> String {
    let states: String =
        (0..job.shards).map(|shard| format!("    \"$work/{}\" \\\n", state_name(shard))).collect();
    format!(
        r#"{preamble}exec >"$work/{MERGE_OUTPUT}" 2>"$work/{MERGE_LOG}"
{program} merge \
{states}    {args}
status=$?
echo $status >"$work/{MERGE_STATUS}"
exit $status
"#,
        preamble = preamble(here, work),
        program = quote(&job.program),
        args = join(&job.merge_args),
    )
}

/// The start of both scripts. Slurm falls back on /tmp when a node lacks the current directory, so
/// the script changes to it itself, and fails if it cannot.
fn preamble(here: &Path, work: &Path) -> String {
    format!(
        "#!/bin/sh
# When the job is cancelled, stay until floatmill has saved its progress.
trap : TERM
cd {} || exit 2
work={}
",
        quote(here),
        quote(work),
    )
}

/// The names of the flags among floatmill's `args`, with `-j` as `--threads`.
fn flags(args: &[OsString]) -> Vec<&str> {
    let mut names = Vec::new();
    let mut args = args.iter().map(|arg| arg.to_str().unwrap_or_default());
    while let Some(arg) = args.next() {
        match arg {
            "--" => break,
            _ if FREE_TEXT_FLAGS.contains(&arg) => drop(args.next()),
            _ if arg.starts_with("-j") || arg.starts_with("-qj") => names.push("--threads"),
            _ if arg.starts_with("--") => names.extend(arg.split('=').next()),
            _ => {}
        }
    }
    names
}
