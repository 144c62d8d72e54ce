//! `floatmill bench`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::Args;

use super::flags::{MOST_THREADS, OutputFlags};
use super::{Exit, commands, console, print, runner, values};
use crate::bench::{self, Options, Results, Step};
use crate::engine::opencl::Choice;
use crate::escape::{path_text, printable};
use crate::output::{AtomicFile, Format, TableWriter};
use crate::pipeline::Settings;
use crate::problem::{Failure, Result, message};
use crate::source::Selection;

#[derive(Args)]
pub(super) struct BenchArgs {
    /// Measure on a sample of these files and directories [default: generated data]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take seconds rather than about a minute, with less data and fewer cases
    #[arg(long)]
    quick: bool,
    /// Which of `floatmill devices` to measure [default: the first]
    #[arg(long, value_name = "INDEX|NAME")]
    device: Option<String>,
    /// Worker threads [default: one for each core]
    #[arg(short = 'j', long, value_name = "N", value_parser = values::count_up_to(MOST_THREADS))]
    threads: Option<usize>,
    /// Write here, in the format that the extension names
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// table, json (one document), or a row for each figure as csv, tsv, jsonl, parquet or arrow [default: table]
    #[arg(long, value_parser = style)]
    format: Option<Style>,
    /// Draw the results
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Table,
    Json,
    Rows(Format),
}

fn style(name: &str) -> Result<Style, String> {
    match name.to_ascii_lowercase().as_str() {
        "table" | "txt" => Ok(Style::Table),
        "json" => Ok(Style::Json),
        name => Format::from_name(name)
            .filter(|format| !format.is_array())
            .map(Style::Rows)
            .ok_or_else(|| "expected table, json, csv, tsv, jsonl, parquet or arrow".into()),
    }
}

enum Output {
    /// The table on standard output, each experiment as soon as it is done.
    Live,
    /// With no file, standard output.
    Text(fn(&Results) -> String, Option<AtomicFile>),
    Rows(TableWriter),
}

impl Output {
    fn open(path: Option<&Path>, format: Option<Style>) -> Result<Self> {
        let path = path.filter(|path| *path != Path::new("-"));
        let by_extension = |path: &Path| match path.extension() {
            None => Ok(Style::Table),
            Some(extension) => style(&extension.to_string_lossy()).map_err(|expected| {
                Failure::Usage(message!(
                    "cannot tell the format of {}: {expected}, as its extension or --format",
                    path_text(path)
                ))
            }),
        };
        let file = || path.map(AtomicFile::create).transpose();
        Ok(match format.map(Ok).or(path.map(by_extension)).unwrap_or(Ok(Style::Table))? {
            Style::Table if path.is_none() => Self::Live,
            Style::Table => Self::Text(Results::to_string, file()?),
            Style::Json => Self::Text(Results::json, file()?),
            Style::Rows(format) => {
                let flags = OutputFlags { output: path.map(Path::to_owned), format: Some(format) };

                Self::Rows(commands::table_writer(&flags)?)
            }
        })
    }

    fn follow(&self, step: Step) -> Result<()> {
        match (self, step) {
            (Self::Live, Step::Found(part)) => print(part.to_string().as_bytes())?,
            (Self::Text(..) | Self::Rows(_), Step::Starting(name))
                if std::io::stderr().is_terminal() =>
            {
                console::print(&format!("note: measuring {name}\n"));
            }
            _ => {}
        }
        Ok(())
    }

    fn write(self, results: &Results) -> Result<()> {
        match self {
            Self::Live => Ok(()),
            Self::Text(render, None) => print(render(results).as_bytes()),
            Self::Text(render, Some(file)) => save(file, &render(results)),
            Self::Rows(writer) => {
                // Rows have no place for these.
                results
                    .left_out()
                    .for_each(|part| console::print(&format!("warning: {}\n", printable(&part))));
                results.write_rows(writer)
            }
        }
    }
}

fn save(mut file: AtomicFile, text: &str) -> Result<()> {
    file.write_whole(text.as_bytes()).and_then(|()| file.commit())
}

pub(super) fn run(args: BenchArgs) -> Result<Exit> {
    if let Some(path) = args.plot.as_ref().filter(|_| args.plot == args.output) {
        return Err(Failure::Usage(message!("{} is named for two outputs", path_text(path))));
    }
    let output = Output::open(args.output.as_deref(), args.format)?;
    let plot = commands::plot_file(&args.plot)?;
    let own = args.output.into_iter().chain(args.plot).collect();
    let options = Options {
        selection: Selection { paths: args.paths, own, ..Selection::default() },
        quick: args.quick,
        device: args.device.as_deref().map(Choice::parse).unwrap_or_default(),
        threads: args.threads.unwrap_or(Settings::default().threads),
        environment: std::env::vars_os().collect(),
        program: std::env::current_exe()
            .map_err(|cause| Failure::io("cannot find this program", cause))?,
        cancelled: runner::cancel_on_signals()?,
    };
    let results = bench::run(options, |step| output.follow(step))?;
    plot.map_or(Ok(()), |file| save(file, &results.svg()))?;
    output.write(&results).map(|()| Exit::Done)
}
