//! Builds the arguments of `sbatch` for the shards and for the merge.
//!
//! Where an option is repeated the last one wins. So the defaults come first, then the user's
//! options, and then those that must not be overridden.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use super::work_dir::{MERGE_SCRIPT, SHARD_SCRIPT, SLURM_LOG};
use super::{JobId, Submission};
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
const GPU_OPTIONS: [&str; 10] = [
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
];

/// Options whose value is a list of resources, of which some may be GPUs.
const RESOURCE_LISTS: [&str; 2] = ["--gres", "--tres-per-task"];

/// The resources that are a GPU or a share of one.
const GPU_RESOURCES: [&str; 3] = ["gpu", "mps", "shard"];

/// What becomes of the user's GPU requests in the merge, which computes nothing on a device.
#[derive(Clone, Copy)]
pub(super) enum GpuRequests {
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
pub(super) fn merge(
    job: &Submission,
    work: &Path,
    array: &JobId,
    gpus: GpuRequests,
) -> Vec<OsString> {
    let mut args = vec!["--job-name=floatmill-merge".into()];
    args.extend(match gpus {
        GpuRequests::Dropped => without_gpus(&job.sbatch_args),
        GpuRequests::Kept => job.sbatch_args.clone(),
    });
    args.push(format!("--dependency=afterany:{array}").into());
    args.extend(array.cluster_option().map(OsString::from));
    args.extend(ending(work, MERGE_SCRIPT));
    args
}

/// The arguments that end both jobs' commands.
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

/// The user's options without their requests for GPUs. Other resources, such as local disk, stay.
pub(super) fn without_gpus(sbatch_args: &[OsString]) -> Vec<OsString> {
    let mut kept = Vec::new();
    let mut gres_flags = Vec::new();
    let mut has_resources = false;
    let mut args = sbatch_args.iter();
    while let Some(arg) = args.next() {
        let name = option_name(arg);
        // The value follows the name in the same argument, or else it is the next argument.
        let mut take_value = || match &arg.to_string_lossy()[name.len()..] {
            "" => args.next().map(|value| value.to_string_lossy().into_owned()).unwrap_or_default(),
            attached => attached.trim_start_matches('=').to_owned(),
        };
        if GPU_OPTIONS.contains(&name.as_str()) {
            take_value();
        } else if RESOURCE_LISTS.contains(&name.as_str()) {
            let list = take_value();
            let others: Vec<_> = list.split(',').filter(|entry| !is_gpu(entry)).collect();
            if !others.is_empty() {
                kept.push(format!("{name}={}", others.join(",")).into());
                has_resources = true;
            }
        } else if name == "--gres-flags" {
            gres_flags.push(format!("{name}={}", take_value()).into());
        } else {
            kept.push(arg.clone());
        }
    }
    // These flags say how to bind the resources, so they go when the last resource does.
    if has_resources {
        kept.extend(gres_flags);
    }
    kept
}

/// Whether an entry of a resource list, such as `gpu:a100:2` or `gres/gpu=1`, asks for a GPU.
fn is_gpu(entry: &str) -> bool {
    let resource = entry.split([':', '/', '=']).find(|&word| word != "gres");
    resource.is_some_and(|resource| GPU_RESOURCES.contains(&resource))
}

/// The option that an argument gives: `--gres` for `--gres=gpu:1`, and `-G` for `-G1`.
fn option_name(arg: &OsStr) -> String {
    let arg = arg.to_string_lossy();
    if arg.starts_with("--") {
        arg.chars().take_while(|&character| character != '=').collect()
    } else {
        arg.chars().take(2).collect()
    }
}
