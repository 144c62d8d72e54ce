//! The command line: flags in; messages, progress and an exit code out. Nothing imports it.

mod args;
mod bench;
mod commands;
mod console;
mod devices;
mod manual;
mod profile;
mod signals;
#[cfg(unix)]
mod slurm;
#[cfg(unix)]
mod submit;

use std::io::{self, Write};

use anyhow::Result;
use clap::FromArgMatches;

use self::args::{Cli, Subcommand};
use crate::Error;
use crate::output::Destination;
use crate::problem::{self, Failure};
use crate::spec::CommandOptions;

/// How a command ended, short of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done = 0,
    SomeFilesFailed = 1,
    CouldNotRun = 2,
}

impl From<Failure> for anyhow::Error {
    fn from(failure: Failure) -> Self {
        Error::from_failure(failure).into()
    }
}

/// Runs the command that the process's arguments name, and ends the process.
pub fn main() -> ! {
    let cli =
        Cli::from_arg_matches(&args::parser().get_matches()).unwrap_or_else(|error| error.exit());
    let code = match run(cli.command) {
        Ok(exit) => exit as i32,
        Err(error) => match error.downcast_ref() {
            Some(Error::Io { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe => 0,
            Some(Error::Interrupted) => signals::interrupted_code(),
            _ => {
                console::error(&error);
                Exit::CouldNotRun as i32
            }
        },
    };
    let _ = io::stdout().flush();
    // Exit handlers would race with an OpenCL driver that is still starting, and take their time.
    signal_hook::low_level::exit(code)
}

fn run(command: Subcommand) -> Result<Exit> {
    match command {
        Subcommand::Stats(args) => commands::write(args.into_job(CommandOptions::Stats)),
        Subcommand::Spectrum(args) => commands::write(args.into_job(CommandOptions::Spectrum)),
        Subcommand::Map(args) => commands::write(args.into_job(CommandOptions::Map)),
        Subcommand::Hist(args) => commands::write(args.into_job(CommandOptions::Hist)),
        Subcommand::Fit(args) => commands::write(args.into_job(CommandOptions::Fit)),
        Subcommand::Merge(args) => commands::write(args.into_job()),
        Subcommand::Inspect(args) => commands::inspect(args.into_job()),
        Subcommand::Devices(output) => devices::list(&output),
        Subcommand::Bench(args) => bench::command::run(args),
        #[cfg(unix)]
        Subcommand::Submit(args) => submit::submit(args),
        Subcommand::Completions { shell } => manual::completions(shell),
        Subcommand::Man => manual::man_page(),
    }
}

fn print(bytes: &[u8]) -> problem::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes)
        .and_then(|()| out.flush())
        .map_err(|cause| Destination::Stdout.failed(cause))
}
