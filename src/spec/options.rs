//! The options that commands share.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[cfg(feature = "cli")]
use super::parse;
use super::{
    Compression, Engine, FilePath, Format, Io, KernelInput, OnError, Param, Parse, Shard,
    TableChoice, Transfer,
};
use crate::data::Precision;
use crate::reduce::Sampling;
use crate::reduce::spectrum::Window;
use crate::text::time::DateOrder;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Input"))]
pub(crate) struct InputOptions {
    /// Files, directories (read recursively), or - for standard input
    #[cfg_attr(feature = "cli", arg(value_name = "PATH", required_unless_present = "files_from"))]
    pub paths: Vec<FilePath>,
    /// Read only files that match; repeatable
    #[cfg_attr(feature = "cli", arg(long, value_name = "GLOB"))]
    pub include: Vec<String>,
    /// Leave out files and directories that match; repeatable
    #[cfg_attr(feature = "cli", arg(long, value_name = "GLOB"))]
    pub exclude: Vec<String>,
    /// Read the paths listed in a file, one a line or ended by NULs; - for standard input
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub files_from: Option<FilePath>,
    /// Also read files and directories whose names start with a dot
    #[cfg_attr(feature = "cli", arg(long))]
    pub hidden: bool,
    /// Follow symbolic links met in directories
    #[cfg_attr(feature = "cli", arg(long))]
    pub follow_links: bool,
    /// Also read inside zip and tar archives met in directories
    #[cfg_attr(feature = "cli", arg(long))]
    pub archives: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(
    feature = "cli",
    derive(clap::Args),
    command(next_help_heading = "Reading (each overrides detection)")
)]
pub(crate) struct DialectOptions {
    /// What stands between fields
    #[cfg_attr(feature = "cli", arg(long, value_name = "C|tab|blank", value_parser = parse::delimiter))]
    pub delimiter: Option<char>,
    /// Numbers are written 1,5
    #[cfg_attr(feature = "cli", arg(long))]
    pub decimal_comma: bool,
    /// Numbers are written 1.5
    #[cfg_attr(feature = "cli", arg(long))]
    pub decimal_point: bool,
    /// Pass over this many lines at the start
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub skip_rows: Option<u64>,
    /// Pass over this many lines at the end
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub skip_footer: Option<usize>,
    /// The first row holds names, even if they are numbers
    #[cfg_attr(feature = "cli", arg(long))]
    pub header: bool,
    /// No row holds names
    #[cfg_attr(feature = "cli", arg(long))]
    pub no_header: bool,
    /// What starts a comment; repeatable
    #[cfg_attr(feature = "cli", arg(long, value_name = "PREFIX", allow_hyphen_values = true))]
    pub comment: Vec<String>,
    /// Text, or a number, that stands for a missing value; '' keeps empty rows; repeatable
    #[cfg_attr(feature = "cli", arg(long, value_name = "TEXT", allow_hyphen_values = true))]
    pub missing: Vec<String>,
    /// Read a missing value that a file declares, as by NODATA_value, as a number
    #[cfg_attr(feature = "cli", arg(long))]
    pub no_auto_missing: bool,
    /// Read a column with no name and nothing in it as missing values
    #[cfg_attr(feature = "cli", arg(long))]
    pub keep_empty_columns: bool,
    /// Fields have these fixed widths
    #[cfg_attr(feature = "cli", arg(long, value_name = "N,N,...", value_delimiter = ','))]
    pub widths: Vec<usize>,
    /// Read all numbers as one column
    #[cfg_attr(feature = "cli", arg(long))]
    pub flat: bool,
    /// Short rows end in missing values
    #[cfg_attr(feature = "cli", arg(long))]
    pub pad: bool,
    /// Read all numbers in order, N to a row, for records that are wrapped over lines
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub row_length: Option<usize>,
    /// Which table to read of a file that has several, from 1; all makes each a file, PATH#N
    #[cfg_attr(feature = "cli", arg(long, value_name = "N|last|all", value_parser = parse::table))]
    pub table: Option<TableChoice>,
    /// The encoding of files that have no byte order mark
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub encoding: Option<String>,
    /// The order in dates such as 01/02/2024, where the file does not show it
    #[cfg_attr(feature = "cli", arg(long, value_name = "ORDER", value_enum))]
    pub date_order: Option<DateOrder>,
    /// How times are written, as a strftime pattern such as '%Y%m%d:%H%M'; repeatable
    #[cfg_attr(feature = "cli", arg(long, value_name = "PATTERN"))]
    pub time_format: Vec<String>,
    /// What a bad line does: fail its file, get dropped with a warning, or end the job
    #[cfg_attr(feature = "cli", arg(long, value_name = "MODE", value_enum, default_value_t))]
    pub on_error: OnError,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Work"))]
pub(crate) struct ComputeOptions {
    /// A result column, such as 'x * 2000', 'each / 10' or 'power = volts * amps'; repeatable
    #[cfg_attr(
        feature = "cli",
        arg(short, long, value_name = "[NAME =] EXPR", allow_hyphen_values = true)
    )]
    pub expr: Vec<String>,
    /// The columns to use, by name or position, with commas between
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "LIST", value_delimiter = ','))]
    pub columns: Vec<String>,
    /// Keep only the rows where this holds
    #[cfg_attr(feature = "cli", arg(long, value_name = "COND", allow_hyphen_values = true))]
    pub r#where: Vec<String>,
    /// Name parts of each path, as in 'T{T}/{site:text}_{day:%Y%m%d}_*.csv'
    #[cfg_attr(feature = "cli", arg(long, value_name = "PATTERN"))]
    pub fields: Option<String>,
    /// What slope, integral, argmax and their like measure against, and the grid lies along
    /// [default: row]
    #[cfg_attr(feature = "cli", arg(long, value_name = "EXPR", allow_hyphen_values = true))]
    pub axis: Option<String>,
    /// Resample each file onto the multiples of this step along the axis, such as 0.1 or 10s
    #[cfg_attr(feature = "cli", arg(long, value_name = "STEP", value_parser = parse::step))]
    pub grid: Option<f64>,
    /// Cut each file's kept rows into runs of N rows
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub segment: Option<usize>,
    /// Start a segment every M rows [default: N]
    #[cfg_attr(feature = "cli", arg(long, value_name = "M"))]
    pub step: Option<usize>,
    /// Samples a second, for spectra
    #[cfg_attr(feature = "cli", arg(long, value_name = "HZ", default_value_t = Sampling::default().rate))]
    pub rate: f64,
    /// The window for spectra [default: hann for the spectrum command, and else none]
    #[cfg_attr(feature = "cli", arg(long, value_enum))]
    pub window: Option<Window>,
    /// A value for expressions or the kernel; NAME=@FILE gives the kernel an array; repeatable
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME=VALUE", value_parser = parse::param))]
    pub param: Vec<Param>,
    /// Take values for expressions from the one row of a fit's results
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE.csv"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params_from: Option<FilePath>,
    /// Pass the columns through this OpenCL kernel
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE.cl", value_parser = parse::kernel()))]
    pub kernel: Option<KernelInput>,
    /// The type that numbers are parsed to and computed in
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub precision: Precision,
    /// Let the device use its own, less exact functions
    #[cfg_attr(feature = "cli", arg(long))]
    pub fast_math: bool,
}

impl Default for ComputeOptions {
    fn default() -> Self {
        let (rate, window) = (Sampling::default().rate, None);
        let (expr, columns, r#where, param, precision) = Default::default();
        let (fields, axis, grid, segment, step, kernel) = Default::default();
        Self {
            expr,
            columns,
            r#where,
            fields,
            axis,
            grid,
            segment,
            step,
            rate,
            window,
            param,
            params_from: None,
            kernel,
            precision,
            fast_math: false,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Engine"))]
pub(crate) struct EngineOptions {
    /// Where to compute; auto adds a GPU when the job is long enough to repay it
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub engine: Engine,
    /// Which of `floatmill devices` to use [default: the first]
    #[cfg_attr(feature = "cli", arg(long, value_name = "INDEX|NAME|all"))]
    pub device: Option<String>,
    /// Where text is parsed when a device computes
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub parse: Parse,
    /// How data reaches the device
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub transfer: Transfer,
    /// Work-items in a group [default: from the device]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub work_group: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Resources"))]
pub(crate) struct ResourceOptions {
    /// Worker threads [default: one for each core]
    #[cfg_attr(feature = "cli", arg(short = 'j', long, value_name = "N"))]
    pub threads: Option<usize>,
    /// The most text that a worker or a device takes at a time [default: 8M]
    #[cfg_attr(feature = "cli", arg(long, value_name = "BYTES", value_parser = parse::bytes))]
    pub batch_size: Option<usize>,
    /// How files are read
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub io: Io,
    /// Memory for the whole job; past it, values go to temporary files [default: 1G]
    #[cfg_attr(feature = "cli", arg(long, value_name = "BYTES", value_parser = parse::bytes))]
    pub memory: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Schedules"))]
pub(crate) struct ScheduleOptions {
    /// Keep each file's result here, so that the next run reads only new and changed files
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub state: Option<FilePath>,
    /// Leave files modified within this time, such as 30s, for the next run
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION", value_parser = parse::duration))]
    pub settle: Option<Duration>,
    /// Take only share I of N of the files, with I from 0
    #[cfg_attr(feature = "cli", arg(long, value_name = "I/N", value_parser = parse::shard))]
    pub shard: Option<Shard>,
    /// What other parts of a submitted job write, and so is not to be read
    #[cfg_attr(feature = "cli", arg(long, value_name = "PATH", hide = true))]
    pub not_input: Vec<FilePath>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Output"))]
pub(crate) struct OutputOptions {
    /// Write here, in the format that the extension names; for map, DIR/ gets a file for each input
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "FILE"))]
    pub output: Option<FilePath>,
    /// table, csv, tsv, jsonl, parquet or arrow; for map also npy or npz
    #[cfg_attr(feature = "cli", arg(long, value_parser = parse::format))]
    pub format: Option<Format>,
    /// How Parquet is compressed [default: snappy]
    #[cfg_attr(
        feature = "cli",
        arg(long, value_enum, hide_possible_values = true, value_name = "none|snappy|zstd")
    )]
    pub compression: Option<Compression>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Output"))]
pub(crate) struct ReportOptions {
    /// Write counts, times and every problem as JSON
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE.json"))]
    pub report: Option<FilePath>,
    /// Write a timeline that Perfetto opens
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE.json"))]
    pub trace: Option<FilePath>,
}
