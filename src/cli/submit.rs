//! `floatmill submit`: checks a job here, then has Slurm run its shards and their merge.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::RangedU64ValueParser;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, FromArgMatches};

use super::args::{self, Cli, Subcommand};
use super::slurm::{self, Submission, Submitted};
use super::{Exit, console, print};
use crate::api::{CheckedJob, Delivery, Host, as_flag, check_outputs_differ};
use crate::cancel::Cancel;
use crate::escape::{path_text, printable};
use crate::pipeline::Run;
use crate::problem::Failure;
use crate::source::Selection;
use crate::spec::{CommandOptions, FilePath};
use crate::state::{mark_unfinished, refuse_stream};
use crate::timeline::Timeline;

const NOT_A_JOB: &str = "only stats, hist, fit and map can be submitted";

/// The merge names every state on one command line, which the kernel limits.
const MOST_SHARDS: u64 = 10_000;

/// The job's flags that cannot be submitted, and why.
const REFUSED: [(&str, &str); 3] = [
    ("state", "each shard keeps its own in --work-dir"),
    ("shard", "--shards splits the job"),
    ("trace", "all shards would write the one file; --profile goes to their logs"),
];

#[derive(Args)]
pub(super) struct SubmitArgs {
    /// How many array tasks share the files
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<u32>::new().range(1..=MOST_SHARDS))]
    shards: u32,
    /// Where states, scripts and logs go, on a file system that the nodes share
    #[arg(long, value_name = "DIR")]
    work_dir: PathBuf,
    /// An argument for sbatch, as in --sbatch=--time=30; repeatable
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    sbatch: Vec<OsString>,
    /// Wait for the merge, print its output and exit with its code
    #[arg(long)]
    wait: bool,
    /// Print the scripts and the sbatch commands, and submit nothing
    #[arg(long)]
    dry_run: bool,
    /// stats, hist, spectrum, fit or map, and its arguments
    #[arg(value_name = "JOB", last = true, required = true)]
    job: Vec<OsString>,
}

pub(super) fn submit(args: SubmitArgs, program: PathBuf) -> Result<Exit> {
    let (mut cli, shards) = (args::parser(), args.shards);
    let line = [OsString::from("floatmill")].into_iter().chain(args.job);
    let matches = cli.try_get_matches_from_mut(line).unwrap_or_else(|error| error.exit());
    let (name, given) = matches.subcommand().context(NOT_A_JOB)?;
    let flags = cli.find_subcommand(name).context(NOT_A_JOB)?.get_arguments();
    let mut submission = Submission {
        program,
        shards,
        sbatch_args: args.sbatch,
        job_args: vec![name.into()],
        task_args: vec![flag("not-input", args.work_dir.as_os_str())],
        merge_args: Vec::new(),
        work_dir: args.work_dir,
    };
    share_out(flags, given, name == "map", &mut submission)?;
    let job = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let work_dir = &submission.work_dir;
    let Selection { paths, listed, own, hidden, .. } = check(job.command, work_dir)?;
    slurm::refuse_foreign_files(work_dir, &[paths, listed].concat(), &own, hidden)?;
    if args.dry_run {
        print(submission.describe()?.as_bytes())?;
        return Ok(Exit::Done);
    }
    // Otherwise a task that dies before it opens its state would pass for done, with old results.
    let reopen = |shard| mark_unfinished(&slurm::state_path(work_dir, shard));
    let submitted = submission.submit(|| (0..shards).try_for_each(reopen))?;
    let jobs = describe_jobs(shards, &submitted);
    if !args.wait {
        print(jobs.as_bytes())?;
        return Ok(Exit::Done);
    }
    // A job may never start, and then its id is all there is to go by.
    console::print(&jobs);
    wait(&submitted)
}

fn flag(name: &str, value: &OsStr) -> OsString {
    let mut flag = OsString::from(format!("--{name}="));
    flag.push(value);
    flag
}

/// Writes out the parsed arguments again, each for the shards or for the merge. Going by the
/// parser's own view spares knowing which of `-qo x`, `-e -o` and `-- -o` holds a flag.
fn share_out<'a>(
    arguments: impl Iterator<Item = &'a Arg>,
    given: &ArgMatches,
    is_map: bool,
    job: &mut Submission,
) -> Result<()> {
    let mut paths = vec![OsString::from("--")];
    for argument in arguments {
        let id = argument.get_id().as_str();
        if given.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        }
        let values: Vec<_> = given.get_raw(id).into_iter().flatten().collect();
        let Some(name) = argument.get_long() else {
            values.iter().try_for_each(|path| require_stored(path.as_ref()))?;
            paths.extend(values.into_iter().map(OsString::from));
            continue;
        };
        if let Some((_, reason)) = REFUSED.iter().find(|(refused, _)| *refused == name) {
            bail!("a submitted job cannot have --{name}: {reason}");
        }
        let words: Vec<_> = match argument.get_action().takes_values() {
            true => values.iter().map(|value| flag(name, value)).collect(),
            false => vec![format!("--{name}").into()],
        };
        match name {
            "output" | "format" | "compression" if is_map => job.job_args.extend(words),
            "format" | "compression" | "wide" | "log" | "quiet" => job.merge_args.extend(words),
            "output" | "plot" | "report" => {
                job.task_args.extend(values.iter().map(|path| flag("not-input", path)));
                job.merge_args.extend(words);
            }
            "files-from" | "kernel" | "params-from" => {
                values.iter().try_for_each(|path| require_stored(path.as_ref()))?;
                job.job_args.extend(words);
            }
            _ => job.job_args.extend(words),
        }
    }
    if !is_map {
        job.task_args.push("--output=/dev/null".into());
    }
    job.job_args.extend(paths);
    Ok(())
}

/// A node cannot read this process's pipes, and a mistyped path should not wait in the queue.
fn require_stored(path: &Path) -> Result<()> {
    if path == Path::new("-") {
        return Err(refuse_stream(path).into());
    }
    let found = path.metadata().with_context(|| format!("cannot read {}", path_text(path)))?;
    if found.is_file() || found.is_dir() { Ok(()) } else { Err(refuse_stream(path).into()) }
}

/// Checks the job as its shards and its merge will, to find now what would otherwise fail after a
/// wait in the queue. Returns the files that it selects.
fn check(command: Subcommand, work_dir: &Path) -> Result<Selection> {
    let mut spec = command.into_job().context(NOT_A_JOB)?.spec;
    if matches!(spec.command, CommandOptions::Inspect(_) | CommandOptions::Merge(_)) {
        bail!(NOT_A_JOB);
    }
    if matches!(&spec.command, CommandOptions::Map(map) if map.stack) {
        bail!("--stack makes one array, which shards cannot share");
    }
    if matches!(&spec.command, CommandOptions::Fit(fit) if fit.plot.is_some()) {
        bail!("the shards of fit keep no rows to draw: drop --plot");
    }
    let host = Host::library(as_flag);
    let mut run = Run::new(Timeline::off(), Cancel::default(), as_flag);
    check_outputs_differ(&spec)?;
    let selection = CheckedJob::new(&spec, &host, Delivery::Written, &mut run)?.plan.selection;
    spec.schedule.state = Some(FilePath(slurm::state_path(work_dir, 0)));
    spec.schedule.not_input.push(FilePath(work_dir.to_owned()));
    CheckedJob::new(&spec, &host, Delivery::Written, &mut run)?.try_outputs()?;
    Ok(selection)
}

fn shown(path: &Path) -> String {
    printable(&path_text(path)).into_owned()
}

fn describe_jobs(shards: u32, submitted: &Submitted) -> String {
    let Submitted { array, merge, shard_logs, merge_log, merge_output, .. } = submitted;
    format!(
        "job {array}: {shards} shards, messages in {}\n\
         job {merge}: the merge, messages in {}, standard output in {}\n",
        shown(shard_logs),
        shown(merge_log),
        shown(merge_output),
    )
}

fn wait(submitted: &Submitted) -> Result<Exit> {
    let finished = submitted.wait()?;
    console::print(&finished.messages);
    let output = &submitted.merge_output;
    File::open(output)
        .and_then(|mut file| io::copy(&mut file, &mut io::stdout()))
        .and_then(|_| io::stdout().flush())
        .map_err(|cause| Failure::io(format!("cannot print {}", path_text(output)), cause))?;
    match finished.code {
        0 => Ok(Exit::Done),
        1 => Ok(Exit::SomeFilesFailed),
        _ => bail!(
            "the job gave no result; see {} and {}",
            path_text(&submitted.shard_logs),
            path_text(&submitted.slurm_log),
        ),
    }
}
