//! `floatmill merge`: one result from the states of a job's shards.

use std::path::{Path, PathBuf};

use clap::Args;

use super::commands::{HistOutputs, plot_file, table_writer, write_stats};
use super::flags::{OutputFlags, ReportFlags};
use super::{Exit, print, runner};
use crate::escape::{path_text, printable};
use crate::pipeline::{FileResult, Rows, Run, Settings};
use crate::problem::{Failure, Result, message};
use crate::state::{Mergeable, Shards};
use crate::task::{Hist, StatsRequest, StatsTable};

#[derive(Args)]
pub(super) struct MergeArgs {
    /// The --state file of every shard, in any order
    #[arg(value_name = "STATE", required = true)]
    states: Vec<PathBuf>,
    /// For stats: one row for each file, with a column for each column and statistic
    #[arg(long)]
    wide: bool,
    /// Draw the statistics or the histograms
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    report: ReportFlags,
}

pub(super) fn merge(args: &MergeArgs) -> Result<Exit> {
    args.spare_states()?;
    runner::run(&args.report, |run| {
        let shards = Shards::gather(&args.states, &args.outputs(), run)?;
        match &shards.task {
            Mergeable::Stats { request, wide } => {
                args.stats(run, &shards, request, *wide || args.wide)
            }
            _ if args.wide => Err(Failure::Usage("--wide is for the shards of stats".into())),
            Mergeable::Hist(request) => {
                let mut hist = Hist::new(*request)?;
                let outputs = HistOutputs::open(&args.output, &args.plot)?;
                shards.replay(run, &mut hist)?;
                run.deliver(|| outputs.write(&hist))
            }
            Mergeable::Map { directory, .. } => {
                args.sum_up_map(run, &shards, &printable(&directory.to_string_lossy()))
            }
        }
    })
}

impl MergeArgs {
    fn outputs(&self) -> Vec<&Path> {
        let outputs = [&self.output.output, &self.plot, &self.report.report, &self.report.trace];
        outputs.into_iter().filter_map(Option::as_deref).collect()
    }

    fn spare_states(&self) -> Result<()> {
        let existing = self.outputs().into_iter().filter_map(|path| path.canonicalize().ok());
        let outputs: Vec<_> = existing.collect();
        let is_output = |path: &&PathBuf| path.canonicalize().is_ok_and(|it| outputs.contains(&it));
        self.states.iter().find(is_output).map_or(Ok(()), |state| {
            Err(Failure::Usage(message!("{} is both a state and an output", path_text(state))))
        })
    }

    fn stats(&self, run: &mut Run, shards: &Shards, of: &StatsRequest, wide: bool) -> Result<()> {
        let request = StatsRequest { matches_columns: wide || self.plot.is_some(), ..of.clone() };
        let (writer, plot) = (table_writer(&self.output)?, plot_file(&self.plot)?);
        let table = StatsTable::new(&request, writer, wide, plot)?;
        let memory = Settings::default().memory;
        write_stats(run, &request, table, memory, |run, stats| shards.replay(run, stats))
    }

    fn sum_up_map(&self, run: &mut Run, shards: &Shards, directory: &str) -> Result<()> {
        if self.output.output.is_some() || self.output.format.is_some() || self.plot.is_some() {
            return Err(Failure::Usage(message!(
                "the shards of map have written to {directory} already: drop -o, --format and --plot"
            )));
        }
        shards.replay(run, &mut |_: &mut FileResult, _: &mut Rows| Ok(()))?;
        if self.report.quiet {
            return Ok(());
        }
        let (ok, failed) = (run.report.files_ok, run.report.files_failed);
        print(format!("{directory}: {ok} written, {failed} failed\n").as_bytes())
    }
}
