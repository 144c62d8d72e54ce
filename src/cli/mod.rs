//! The command line: flags in; messages, progress and an exit code out. Only the Python front
//! end imports it, to read keywords by the same rules and to be the command in a wheel.

pub(crate) mod args;
mod bench;
mod commands;
mod console;
pub(crate) mod devices;
mod manual;
mod profile;
mod signals;
#[cfg(unix)]
mod slurm;
#[cfg(unix)]
mod submit;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::FromArgMatches;

use self::args::{Cli, Subcommand};
use crate::Error;
use crate::output::Destination;
use crate::problem::{self, Failure};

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
    main_of(std::env::current_exe, std::env::args_os())
}

/// Runs a command line, and ends the process. `program` finds the file that runs this command again.
pub(crate) fn main_of(
    program: impl FnOnce() -> io::Result<PathBuf>,
    line: impl IntoIterator<Item = OsString>,
) -> ! {
    let matches = args::parser().get_matches_from(line);
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let code = match run(cli.command, || program().context("cannot find the floatmill executable"))
    {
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

fn run(command: Subcommand, program: impl FnOnce() -> Result<PathBuf>) -> Result<Exit> {
    match command {
        Subcommand::Inspect(args) => commands::inspect(args.into_job()),
        Subcommand::Devices(output) => devices::list(&output),
        Subcommand::Bench(args) => bench::command::run(args, program()?),
        #[cfg(unix)]
        Subcommand::Submit(args) => submit::submit(args, program()?),
        Subcommand::Completions { shell } => manual::completions(shell),
        Subcommand::Man => manual::man_page(),
        job => commands::write(job.into_job().expect("the other commands are jobs")),
    }
}

fn print(bytes: &[u8]) -> problem::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes)
        .and_then(|()| out.flush())
        .map_err(|cause| Destination::Stdout.failed(cause))
}
