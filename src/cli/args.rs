//! The commands, and which groups of the spec's options each takes.

use clap::{Args, CommandFactory, Parser};

use super::bench::command::BenchArgs;
use crate::spec::{
    CommandOptions, ComputeOptions, DialectOptions, EngineOptions, FilePath, FitOptions,
    HistOptions, InputOptions, InspectOptions, MapOptions, MergeOptions, OutputOptions,
    ReportOptions, ResourceOptions, ScheduleOptions, Spec, SpectrumOptions, StatsOptions,
};

/// The flags that `-h` shows for a job. `--help` shows all.
const EVERYDAY_FLAGS: [&str; 31] = [
    "model",
    "start",
    "sigma",
    "bound",
    "stats",
    "by",
    "across",
    "wide",
    "plot",
    "stack",
    "all_columns",
    "bins",
    "range",
    "expr",
    "columns",
    "where",
    "fields",
    "axis",
    "grid",
    "segment",
    "output",
    "format",
    "quiet",
    "include",
    "exclude",
    "skip_rows",
    "on_error",
    "missing",
    "threads",
    "engine",
    "state",
];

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
  floatmill stats loggers/ --by 'dir,day = floor(Date + Time, 1d)' -s mean --plot daily.svg
  floatmill stats runs/ --fields 'T{T}_*.dat' --by T -s mean --across mean,sem
  floatmill stats spectra/ --axis x --grid 2 --by axis -s mean,sd --plot mean.svg";

const MAP_EXAMPLES: &str = "\
Examples:
  floatmill map data/ -e 'each * 2000' -o all.npy
  floatmill map data/ -e '(x - mean(x)) / sd(x)' -o scaled.npz
  floatmill map pairs/ --kernel add.cl -o sums/";

const SPECTRUM_EXAMPLES: &str = "\
Examples:
  floatmill spectrum bearing/ --rate 25600 --segment 4096 --step 1024 --plot psd.svg
  floatmill spectrum runs/ --axis time --segment 1024 --by dir -o means.parquet
  floatmill spectrum runs/ --segment 256 --step 64 --by file,segment -o spectrograms.npy";

const FIT_EXAMPLES: &str = "\
Examples:
  floatmill fit decays/ -m 'y ~ a * exp(-x / tau) + c' --start 'a = max(y)' --start tau=1 --start c=0
  floatmill fit runs/ -m 'volts ~ r * amps' --start r=1 --bound r=0: --sigma error --by dir --plot fits.svg";

const MERGE_EXAMPLES: &str = "\
Example:
  floatmill stats data/ --shard 0/2 --state 0.state -o /dev/null
  floatmill stats data/ --shard 1/2 --state 1.state -o /dev/null
  floatmill merge 0.state 1.state -o out.csv";

/// Fast, exact statistics and conversion for directories of numeric text files
#[derive(Parser)]
#[command(name = "floatmill", version, after_help = EXAMPLES, max_term_width = 110, args_override_self = true)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Subcommand,
}

#[derive(clap::Subcommand)]
pub(super) enum Subcommand {
    /// Statistics for each column, by file or by any other keys
    #[command(after_help = STATS_EXAMPLES)]
    Stats(JobArgs<StatsOptions>),
    /// The values themselves, converted or transformed
    #[command(after_help = MAP_EXAMPLES)]
    Map(JobArgs<MapOptions>),
    /// A histogram of each column
    #[command(
        after_help = "Example:\n  floatmill hist data/ -e x --bins 40 --range=-1,1 --plot x.svg"
    )]
    Hist(JobArgs<HistOptions>),
    /// Power spectra by Welch's method, their means, and spectrograms
    #[command(after_help = SPECTRUM_EXAMPLES)]
    Spectrum(JobArgs<SpectrumOptions>),
    /// The least-squares parameters of a model, for each file or any other group
    #[command(after_help = FIT_EXAMPLES)]
    Fit(JobArgs<FitOptions>),
    /// How the files will be read, grouped by dialect, and which are odd
    Inspect(InspectArgs),
    /// Every OpenCL device, or what to install
    Devices(OutputOptions),
    /// Where the time goes on this machine, and when the GPU pays
    Bench(BenchArgs),
    /// One result from the shards of a job
    #[command(after_help = MERGE_EXAMPLES)]
    Merge(MergeArgs),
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

impl Subcommand {
    /// `None` for a command that reads no files of numbers and no states.
    pub fn into_job(self) -> Option<CliJob> {
        Some(match self {
            Self::Stats(args) => args.into_job(CommandOptions::Stats),
            Self::Spectrum(args) => args.into_job(CommandOptions::Spectrum),
            Self::Map(args) => args.into_job(CommandOptions::Map),
            Self::Hist(args) => args.into_job(CommandOptions::Hist),
            Self::Fit(args) => args.into_job(CommandOptions::Fit),
            Self::Merge(args) => args.into_job(),
            Self::Inspect(args) => args.into_job(),
            _ => return None,
        })
    }
}

impl CliJob {
    /// Reads a command line that must be a job. `parser` is that of the whole command line.
    #[cfg(feature = "python")]
    pub fn parse(
        parser: clap::Command,
        line: Vec<std::ffi::OsString>,
    ) -> clap::error::Result<Self> {
        let matches = parser.try_get_matches_from(line)?;
        let cli = <Cli as clap::FromArgMatches>::from_arg_matches(&matches)?;
        Ok(cli.command.into_job().expect("the line names a job"))
    }
}

/// The parser of the whole command line.
pub(crate) fn parser() -> clap::Command {
    let shorten = |flag: clap::Arg| {
        let is_everyday = EVERYDAY_FLAGS.contains(&flag.get_id().as_str()) || flag.is_positional();
        flag.hide_short_help(!is_everyday)
    };
    let jobs = ["stats", "map", "hist", "fit", "inspect", "merge"];
    let cli = Cli::command().mut_subcommand("spectrum", |job| {
        let show = |job: clap::Command, flag| job.mut_arg(flag, |flag| flag.hide_short_help(false));
        ["rate", "window", "step"].into_iter().fold(job.mut_args(shorten), show)
    });
    jobs.into_iter().fold(cli, |cli, job| cli.mut_subcommand(job, |job| job.mut_args(shorten)))
}

/// A job as the command line gives it.
pub(crate) struct CliJob {
    pub spec: Spec,
    pub console: ConsoleFlags,
}

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Output")]
pub(crate) struct ConsoleFlags {
    /// Say where the time went
    #[arg(long)]
    pub profile: bool,
    /// Print errors only
    #[arg(short, long)]
    pub quiet: bool,
}

#[derive(Args)]
pub(super) struct JobArgs<Own: Args> {
    #[command(flatten)]
    own: Own,
    #[command(flatten)]
    compute: ComputeOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    reading: ReadingArgs,
    #[command(flatten)]
    engine: EngineOptions,
    #[command(flatten)]
    schedule: ScheduleOptions,
}

impl<Own: Args> JobArgs<Own> {
    pub fn into_job(self, command: fn(Own) -> CommandOptions) -> CliJob {
        let Self { own, compute, output, reading, engine, schedule } = self;
        let CliJob { spec, console } = reading.into_job(InspectOptions::default());
        CliJob {
            spec: Spec { command: command(own), compute, output, engine, schedule, ..spec },
            console,
        }
    }
}

#[derive(Args)]
pub(super) struct InspectArgs {
    #[command(flatten)]
    own: InspectOptions,
    #[command(flatten)]
    reading: ReadingArgs,
}

impl InspectArgs {
    pub fn into_job(self) -> CliJob {
        self.reading.into_job(self.own)
    }
}

#[derive(Args)]
struct ReadingArgs {
    #[command(flatten)]
    input: InputOptions,
    #[command(flatten)]
    dialect: DialectOptions,
    #[command(flatten)]
    resources: ResourceOptions,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    console: ConsoleFlags,
}

impl ReadingArgs {
    fn into_job(self, own: InspectOptions) -> CliJob {
        let Self { input, dialect, resources, report, console } = self;
        CliJob { spec: Spec::inspection(own, input, dialect, resources, report), console }
    }
}

#[derive(Args)]
pub(super) struct MergeArgs {
    /// The --state file of every shard, in any order
    #[arg(value_name = "STATE", required = true)]
    states: Vec<FilePath>,
    #[command(flatten)]
    own: MergeOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    console: ConsoleFlags,
}

impl MergeArgs {
    pub fn into_job(self) -> CliJob {
        let Self { states, own, output, report, console } = self;
        let input = InputOptions { paths: states, ..InputOptions::default() };
        let command = CommandOptions::Merge(own);
        CliJob { spec: Spec { command, input, output, report, ..Spec::default() }, console }
    }
}

#[cfg(test)]
mod tests {
    use clap::FromArgMatches;
    use strum::IntoEnumIterator;

    use super::*;
    use crate::api::as_flag;
    use crate::problem::{Message, OptionName};

    #[test]
    fn the_flags_are_consistent() {
        parser().debug_assert();
    }

    #[test]
    fn every_option_that_a_message_can_name_is_a_flag() {
        let cli = parser();
        let flags = cli.get_subcommands().flat_map(|command| command.get_arguments());
        let flags: Vec<_> =
            flags.filter_map(|flag| Some(format!("--{}", flag.get_long()?))).collect();
        for option in OptionName::iter() {
            assert!(flags.contains(&Message::from(option).worded(as_flag)), "{option:?}");
        }
    }

    #[test]
    fn flags_that_are_not_given_leave_the_defaults_of_the_spec() {
        let spec = |command| {
            let matches = parser().get_matches_from(["floatmill", command, "data"]);
            match Cli::from_arg_matches(&matches).unwrap().command {
                Subcommand::Stats(args) => args.into_job(CommandOptions::Stats).spec,
                Subcommand::Hist(args) => args.into_job(CommandOptions::Hist).spec,
                _ => unreachable!(),
            }
        };
        let mut expected =
            Spec { command: CommandOptions::Stats(StatsOptions::default()), ..Spec::default() };
        expected.input.paths.push(FilePath("data".into()));
        assert_eq!(spec("stats"), expected);
        assert_eq!(
            spec("hist"),
            Spec { command: CommandOptions::Hist(HistOptions::default()), ..expected }
        );
    }
}
