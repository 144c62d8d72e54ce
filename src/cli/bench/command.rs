//! `floatmill bench`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clap::Args;
use clap::builder::RangedU64ValueParser;

use super::export::COLUMNS;
use super::{BenchNews, BenchOptions, BenchResults};
use crate::api::{MOST_THREADS, is_svg};
use crate::cancel::Cancel;
use crate::cli::{Exit, console, devices, print, signals};
use crate::engine::opencl::Choice;
use crate::escape::{path_text, printable};
use crate::output::{AtomicFile, TableBuilder};
use crate::pipeline::Plan;
use crate::problem;
use crate::source::Selection;
use crate::spec::{FilePath, Format, OutputOptions};

#[derive(Args)]
pub(in crate::cli) struct BenchArgs {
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
    #[arg(short = 'j', long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_THREADS as u64))]
    threads: Option<usize>,
    /// Write here, in the format that the extension names
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// table, json (one document), or a row for each figure as csv, tsv, jsonl, parquet or arrow [default: table]
    #[arg(long, value_parser = parse_format)]
    format: Option<BenchFormat>,
    /// Draw the results
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum BenchFormat {
    Table,
    Json,
    Rows(Format),
}

fn parse_format(name: &str) -> Result<BenchFormat, String> {
    match name.to_ascii_lowercase().as_str() {
        "table" | "txt" => Ok(BenchFormat::Table),
        "json" => Ok(BenchFormat::Json),
        name => Format::from_name(name)
            .filter(|format| !format.is_array())
            .map(BenchFormat::Rows)
            .ok_or_else(|| "expected table, json, csv, tsv, jsonl, parquet or arrow".into()),
    }
}

enum BenchOutput {
    /// The table on standard output, each experiment as soon as it is done.
    Live,
    /// The whole text at the end, in a file or else on standard output.
    Text(fn(&BenchResults) -> String, Option<AtomicFile>),
    Rows(Box<TableBuilder<'static>>),
}

impl BenchOutput {
    fn open(path: Option<&Path>, format: Option<BenchFormat>) -> Result<Self> {
        let path = path.filter(|path| *path != Path::new("-"));
        let by_extension = |path: &Path| match path.extension() {
            None => Ok(BenchFormat::Table),
            Some(extension) => parse_format(&extension.to_string_lossy()).map_err(|expected| {
                anyhow!(
                    "cannot tell the format of {}: {expected}, as its extension or --format",
                    path_text(path)
                )
            }),
        };
        let file = || path.map(AtomicFile::create).transpose();
        Ok(match format.map(Ok).or(path.map(by_extension)).unwrap_or(Ok(BenchFormat::Table))? {
            BenchFormat::Table if path.is_none() => Self::Live,
            BenchFormat::Table => Self::Text(BenchResults::to_string, file()?),
            BenchFormat::Json => Self::Text(BenchResults::json, file()?),
            BenchFormat::Rows(format) => {
                let output = path.map(|path| FilePath(path.to_owned()));
                Self::Rows(Box::new(devices::table(
                    &OutputOptions { output, format: Some(format), compression: None },
                    &COLUMNS,
                )?))
            }
        })
    }

    fn follow(&self, step: BenchNews) -> problem::Result<()> {
        match (self, step) {
            (Self::Live, BenchNews::Found(part)) => print(part.to_string().as_bytes())?,
            (Self::Text(..) | Self::Rows(_), BenchNews::Starting(name))
                if std::io::stderr().is_terminal() =>
            {
                console::print(&format!("note: measuring {name}\n"));
            }
            _ => {}
        }
        Ok(())
    }

    fn write(self, results: &BenchResults) -> problem::Result<()> {
        match self {
            Self::Live => Ok(()),
            Self::Text(render, None) => print(render(results).as_bytes()),
            Self::Text(render, Some(file)) => save(file, &render(results)),
            Self::Rows(writer) => {
                // Rows have no place for these.
                results
                    .left_out()
                    .for_each(|part| console::print(&format!("warning: {}\n", printable(&part))));
                results.write_rows(*writer)
            }
        }
    }
}

fn save(mut file: AtomicFile, text: &str) -> problem::Result<()> {
    file.write_whole(text.as_bytes()).and_then(|()| file.commit())
}

pub(in crate::cli) fn run(args: BenchArgs, program: PathBuf) -> Result<Exit> {
    if let Some(path) = args.plot.as_ref().filter(|_| args.plot == args.output) {
        bail!("{} is named for two outputs", path_text(path));
    }
    let output = BenchOutput::open(args.output.as_deref(), args.format)?;
    if args.plot.as_deref().is_some_and(|path| !is_svg(path)) {
        bail!("--plot writes SVG: end the name in .svg");
    }
    let plot = args.plot.as_deref().map(AtomicFile::create).transpose()?;
    let own = args.output.into_iter().chain(args.plot).collect();
    let options = BenchOptions {
        selection: Selection { paths: args.paths, own, ..Selection::default() },
        quick: args.quick,
        device: args.device.as_deref().map(Choice::parse).unwrap_or_default(),
        threads: args.threads.unwrap_or(Plan::default().budget.threads),
        environment: std::env::vars_os().collect(),
        program,
        cancel: Cancel::new(signals::cancel_on_signals()?),
    };
    let results = super::run(options, |step| output.follow(step))?;
    plot.map_or(Ok(()), |file| save(file, &results.svg()))?;
    output.write(&results)?;
    Ok(Exit::Done)
}
