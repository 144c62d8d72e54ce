//! The arguments of `sbatch`. Where an option is repeated the last one wins, so the order is:
//! defaults, the user's, and what must not be overridden.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use super::{JobId, MERGE_SCRIPT, SHARD_SCRIPT, SLURM_LOG, Submission};
use crate::problem::{Failure, Result, message};

/// Options that would break the submission: long name, short name, and the reason.
const RESERVED: [(&str, Option<&str>, &str); 7] = [
    ("--array", Some("-a"), "--shards sets the array"),
    ("--output", Some("-o"), "logs go to the work directory"),
    ("--error", Some("-e"), "logs go to the work directory"),
    ("--wait", Some("-W"), "use floatmill's own --wait"),
    ("--quiet", Some("-Q"), "it hides the job's id"),
    ("--test-only", None, "use --dry-run"),
    ("--wrap", None, "floatmill writes the job's script"),
];

/// Options that ask for GPUs, or that Slurm accepts only beside such a request. All take a value.
const GPU_OPTIONS: [&str; 12] = [
    "-G",
    "--gpus",
    "--gpus-per-node",
    "--gpus-per-socket",
    "--gpus-per-task",
    "--gpu-bind",
    "--gpu-freq",
    "--cpus-per-gpu",
    "--mem-per-gpu",
    "--ntasks-per-gpu",
    "--gres",
    "--gres-flags",
];

/// What becomes of the user's GPU requests in the merge, which computes nothing on a device.
#[derive(Clone, Copy)]
pub(super) enum Gpus {
    Dropped,
    Kept,
}

/// Refuses the user's options that floatmill must set itself.
pub(super) fn check(sbatch_args: &[OsString]) -> Result<()> {
    for arg in sbatch_args {
        let name = option_name(arg);
        for (long, short, reason) in RESERVED {
            if name == long || short == Some(&name) {
                return Err(Failure::Usage(message!("--sbatch cannot pass {name}: {reason}")));
            }
        }
    }
    Ok(())
}

/// The arguments that submit the shards.
pub(super) fn array(job: &Submission, work: &Path) -> Vec<OsString> {
    let mut args = vec!["--job-name=floatmill".into()];
    args.extend_from_slice(&job.sbatch_args);
    args.push(format!("--array=0-{}", job.shards - 1).into());
    args.extend(ending(work, SHARD_SCRIPT));
    args
}

/// The arguments that submit the merge, to run once every task of `array` has ended, well or not.
pub(super) fn merge(job: &Submission, work: &Path, array: &JobId, gpus: Gpus) -> Vec<OsString> {
    let mut args = vec!["--job-name=floatmill-merge".into()];
    args.extend(match gpus {
        Gpus::Dropped => without_gpus(&job.sbatch_args),
        Gpus::Kept => job.sbatch_args.clone(),
    });
    args.push(format!("--dependency=afterany:{array}").into());
    args.extend(array.cluster_option().map(OsString::from));
    args.extend(ending(work, MERGE_SCRIPT));
    args
}

fn ending(work: &Path, script: &str) -> [OsString; 5] {
    let mut output = OsString::from("--output=");
    output.push(literal_pattern(&work.join(SLURM_LOG)));
    // Without --ignore-pbs, a line of an argument that starts with `#PBS` is read as options.
    let [parsable, plain, append] =
        ["--parsable", "--ignore-pbs", "--open-mode=append"].map(OsString::from);
    [parsable, plain, append, output, work.join(script).into()]
}

/// The file name pattern that means exactly `path`.
///
/// Slurm expands `%j` and the like, and `%%` is a percent sign. But one backslash anywhere turns
/// all of that off, `%%` included, and then it is backslashes that must be doubled.
pub(super) fn literal_pattern(path: &Path) -> OsString {
    let bytes = path.as_os_str().as_bytes();
    let special = if bytes.contains(&b'\\') { b'\\' } else { b'%' };
    let doubled = |&byte: &u8| std::iter::repeat_n(byte, if byte == special { 2 } else { 1 });
    OsString::from_vec(bytes.iter().flat_map(doubled).collect())
}

pub(super) fn without_gpus(sbatch_args: &[OsString]) -> Vec<OsString> {
    let mut kept = Vec::new();
    let mut args = sbatch_args.iter();
    while let Some(arg) = args.next() {
        let name = option_name(arg);
        if !GPU_OPTIONS.contains(&name.as_str()) {
            kept.push(arg.clone());
        } else if *arg == *name {
            // The value is the next argument.
            args.next();
        }
    }
    kept
}

/// `--gres` for `--gres=gpu:1`, and `-G` for `-G1`.
fn option_name(arg: &OsStr) -> String {
    let arg = arg.to_string_lossy();
    if arg.starts_with("--") {
        arg.chars().take_while(|&character| character != '=').collect()
    } else {
        arg.chars().take(2).collect()
    }
}
