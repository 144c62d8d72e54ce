//! The manual page and the completion scripts, which are made from the flags.

use std::io::{self, Write};

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::args::Cli;
use super::{Exit, print};

pub(super) fn completions(shell: clap_complete::Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "floatmill", &mut script);
    print(&script)?;
    Ok(Exit::Done)
}

pub(super) fn man_page() -> Result<Exit> {
    let mut page = Vec::new();
    render(&mut page).context("cannot make the manual page")?;
    print(&page)?;
    Ok(Exit::Done)
}

/// Renders one page, with a part for each command.
fn render(out: &mut Vec<u8>) -> io::Result<()> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let page = clap_mangen::Man::new(cli.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    for command in cli.get_subcommands() {
        let (page, mut part) = (clap_mangen::Man::new(command.clone()), Vec::new());
        page.render_synopsis_section(&mut part)?;
        page.render_description_section(&mut part)?;
        page.render_options_section(&mut part)?;
        writeln!(out, ".SH \"FLOATMILL {}\"", command.get_name().to_uppercase())?;
        out.write_all(String::from_utf8_lossy(&part).replace("\n.SH ", "\n.SS ").as_bytes())?;
    }
    page.render_extra_section(out)
}
