//! The commands, and the flags that belong to one of them.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::bench::BenchArgs;
use super::flags::{JobFlags, OutputFlags, ReadFlags, ReportFlags};
use super::values;
use crate::reduce::spectrum::Window;
use crate::reduce::{DEFAULT_STATISTICS, MOST_BINS};
use crate::task::GroupBy;

const EXAMPLES: &str = "\
Examples:
  floatmill stats data/ -e 'x * 2000'
  floatmill map data/ -e '(x - mean(x)) / sd(x)' -o scaled.npz
  floatmill inspect data/

Exit codes: 0 all done; 1 some files failed and the result holds the others; 2 the job could not run.";

const STATS_EXAMPLES: &str = "\
Examples:
  floatmill stats data/ -e 'x * 2000'
  floatmill stats runs/ --include '*.csv' -e 'power = volts * amps' --where 't > 5' -s mean,rms,p99
  floatmill stats spectra/ --by row -s mean,sd --plot mean.svg";

const MAP_EXAMPLES: &str = "\
Examples:
  floatmill map data/ -e 'each * 2000' -o all.npy
  floatmill map data/ -e '(x - mean(x)) / sd(x)' -o scaled.npz
  floatmill map pairs/ --kernel add.cl -o sums/";

const MERGE_EXAMPLES: &str = "\
Example:
  floatmill stats data/ --shard 0/2 --state 0.state -o /dev/null
  floatmill stats data/ --shard 1/2 --state 1.state -o /dev/null
  floatmill merge 0.state 1.state -o out.csv";

const GROUPS: [(&str, GroupBy); 4] =
    [("file", GroupBy::File), ("dir", GroupBy::Dir), ("all", GroupBy::All), ("row", GroupBy::Row)];

/// Fast, exact statistics and conversion for directories of numeric text files
#[derive(Parser)]
#[command(name = "floatmill", version, after_help = EXAMPLES, max_term_width = 110, args_override_self = true)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Statistics for each file and column
    #[command(after_help = STATS_EXAMPLES)]
    Stats(StatsArgs),
    /// The values themselves, converted or transformed
    #[command(after_help = MAP_EXAMPLES)]
    Map(MapArgs),
    /// A histogram of each column
    #[command(
        after_help = "Example:\n  floatmill hist data/ -e x --bins 40 --range=-1,1 --plot x.svg"
    )]
    Hist(HistArgs),
    /// How the files will be read, grouped by dialect, and which are odd
    Inspect(InspectArgs),
    /// Every OpenCL device, or what to install
    Devices(OutputFlags),
    /// Where the time goes on this machine, and when the GPU pays
    Bench(BenchArgs),
    /// One result from the shards of a job
    #[command(after_help = MERGE_EXAMPLES)]
    Merge(super::merge::MergeArgs),
    /// Run a job as a Slurm array
    #[cfg(unix)]
    #[command(
        after_help = "Example:\n  floatmill submit --shards 16 --work-dir work/ --sbatch=--time=30 -- stats data/ -o out.csv"
    )]
    Submit(super::submit::SubmitArgs),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

#[derive(Args)]
pub(super) struct StatsArgs {
    /// Statistics, with commas between; --help lists them
    ///
    /// count missing sum mean sd var min max rms ptp crest skew kurtosis first last median pNN
    ///
    /// Against --axis: argmin argmax integral slope intercept corr
    ///
    /// Of the spectrum: peak_freq centroid band:LO-HI
    #[arg(short, long, value_name = "LIST", value_delimiter = ',', default_values = DEFAULT_STATISTICS)]
    pub stats: Vec<String>,
    /// What a row of the result covers
    #[arg(long, default_value = "file", value_parser = values::choice(&GROUPS))]
    pub by: GroupBy,
    /// One row for each file, with a column for each column and statistic
    #[arg(long)]
    pub wide: bool,
    /// Draw the statistics over files, or the mean curve and its band for --by row
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,
    /// What argmin, argmax, integral and the fit measure against [default: row]
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true, hide_short_help = true)]
    pub axis: Option<String>,
    /// Samples a second, for spectral statistics
    #[arg(long, value_name = "HZ", default_value = "1", hide_short_help = true)]
    pub rate: f64,
    /// The window for spectral statistics
    #[arg(long, default_value = "none", hide_short_help = true, value_parser = values::choice(&[
        ("none", Window::None), ("hann", Window::Hann), ("hamming", Window::Hamming), ("blackman", Window::Blackman),
    ]))]
    pub window: Window,
    #[command(flatten)]
    pub job: JobFlags,
}

#[derive(Args)]
pub(super) struct MapArgs {
    /// Give files of equal length a first axis in one .npy
    #[arg(long)]
    pub stack: bool,
    #[command(flatten)]
    pub job: JobFlags,
}

#[derive(Args)]
pub(super) struct HistArgs {
    /// How many equal bins
    #[arg(long, value_name = "N", default_value = "10", value_parser = values::count_up_to(MOST_BINS))]
    pub bins: usize,
    /// The outer edges [default: each column's extremes, which takes a second pass]
    #[arg(long, value_name = "LOW,HIGH", allow_hyphen_values = true, value_parser = values::range)]
    pub range: Option<(f64, f64)>,
    /// What one histogram covers
    #[arg(long, default_value = "all", value_parser = values::choice(&GROUPS[..3]))]
    pub by: GroupBy,
    /// Draw the histograms
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub job: JobFlags,
}

#[derive(Args)]
pub(super) struct InspectArgs {
    #[command(flatten)]
    pub read: ReadFlags,
    #[command(flatten)]
    pub report: ReportFlags,
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_flags_are_consistent() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
    }
}
