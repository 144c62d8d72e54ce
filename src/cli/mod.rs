//! The command line: flags in; messages, progress and an exit code out. Nothing imports it.

mod args;
mod bench;
mod commands;
mod console;
mod devices;
mod flags;
mod merge;
mod profile;
mod report;
mod runner;
#[cfg(unix)]
mod submit;
mod values;

use std::io::{self, Write};

use clap::{CommandFactory, Parser};

use self::args::{Cli, Command};
use crate::problem::{Failure, Result};

/// How a command ended, short of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done = 0,
    SomeFilesFailed = 1,
    CouldNotRun = 2,
}

/// Runs the command that the process's arguments name, and ends the process.
pub fn main() -> ! {
    let outcome = match Cli::parse().command {
        Command::Stats(args) => commands::stats(args),
        Command::Map(args) => commands::map(args),
        Command::Hist(args) => commands::hist(args),
        Command::Inspect(args) => commands::inspect(args),
        Command::Devices(args) => devices::list(&args),
        Command::Bench(args) => bench::run(args),
        Command::Merge(args) => merge::merge(&args),
        #[cfg(unix)]
        Command::Submit(args) => submit::submit(args),
        Command::Completions { shell } => generated(|out| {
            clap_complete::generate(shell, &mut Cli::command(), "floatmill", out);
            Ok(())
        }),
        Command::Man => generated(manual),
    };
    let code = match outcome {
        Ok(exit) => exit as i32,
        Err(Failure::Io { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe => 0,
        Err(Failure::Interrupted) => runner::interrupted_code(),
        Err(error) => {
            console::error(&error);
            Exit::CouldNotRun as i32
        }
    };
    let _ = io::stdout().flush();
    // Exit handlers would race with an OpenCL driver that is still starting, and take their time.
    signal_hook::low_level::exit(code)
}

fn print(bytes: &[u8]) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes)
        .and_then(|()| out.flush())
        .map_err(|cause| Failure::io("cannot write to standard output", cause))
}

fn generated(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Result<Exit> {
    let mut text = Vec::new();
    write(&mut text).map_err(|cause| Failure::io("cannot generate the text", cause))?;
    print(&text).map(|()| Exit::Done)
}

/// One page, with a part for each command.
fn manual(out: &mut Vec<u8>) -> io::Result<()> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let page = clap_mangen::Man::new(cli.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    for command in cli.get_subcommands() {
        // The page would leave out the text of flags that `-h` hides.
        let command = command.clone().mut_args(|flag| flag.hide_short_help(false));
        let (page, mut part) = (clap_mangen::Man::new(command.clone()), Vec::new());
        page.render_synopsis_section(&mut part)?;
        page.render_description_section(&mut part)?;
        page.render_options_section(&mut part)?;
        writeln!(out, ".SH \"FLOATMILL {}\"", command.get_name().to_uppercase())?;
        out.write_all(String::from_utf8_lossy(&part).replace("\n.SH ", "\n.SS ").as_bytes())?;
    }
    page.render_extra_section(out)
}
