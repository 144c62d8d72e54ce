//! Fast, exact statistics and conversion for directories of numeric text files.
//!
//! Build a [`Job`], then run a [`Command`] with [`Job::collect`], [`Job::stream`] or
//! [`Job::write`]. [`Job::stats`] and [`Job::batches`] lend their results to a closure instead.
//! Each file's dialect is detected, every number is correctly rounded, and the results are the same
//! bits for any number of threads and on either [`Engine`].
//!
//! ```
//! use floatmill::{GroupBy, Job};
//!
//! # let folder = tempfile::tempdir()?;
//! # let data = folder.path();
//! # std::fs::write(data.join("a.txt"), "1\n2\n")?;
//! # std::fs::write(data.join("b.txt"), "6\n")?;
//! let job = Job::new([data]).expr("x * 2000").by(GroupBy::All);
//! let mut results = Vec::<f64>::new();
//! let report = job.stats(&["count", "mean"], |summary| results.extend(summary.values))?;
//! assert_eq!(results, [3.0, 6000.0]);
//! assert_eq!((report.files_ok, report.files_failed), (2, 0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Features
//!
//! All are on by default. A library needs none of them.
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli` | The `floatmill` command, with both of the others |
//! | `sqlite` | [`Job::state`] and [`Command::Merge`] |
//! | `parquet` | [`Format::Parquet`] |

#![cfg_attr(
    not(feature = "cli"),
    allow(dead_code, unused_imports, reason = "the default build finds what nothing uses")
)]

mod api;
mod budget;
mod cancel;
#[cfg(feature = "cli")]
mod cli;
mod data;
mod engine;
mod escape;
mod expr;
mod fit;
mod helpers;
mod isa;
mod math;
mod output;
mod parallel;
mod pipeline;
mod problem;
#[cfg(feature = "python")]
mod python;
mod reduce;
mod source;
mod spec;
mod spool;
#[cfg(feature = "sqlite")]
mod state;
mod task;
#[cfg(test)]
mod testing;
mod text;
mod timeline;

pub use api::{ArrowArrayStream, Batch, Column, Command, Error, Job, Result, Summary, Table};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as run_command_line;
pub use data::Precision;
pub use pipeline::Report;
pub use problem::{Hint, Problem, Severity};
pub use reduce::spectrum::Window;
pub use spec::{
    Compression, Engine, Format, GroupBy, Io, LogAxes, OnError, Parse, TableChoice, Transfer,
};
pub use task::{FileGroup, Inspection};
pub use text::time::DateOrder;
