//! Fast, exact statistics and conversion for directories of numeric text files.
//!
//! Build a [`Job`], then stream its statistics with [`Job::stats`] or its parsed columns with
//! [`Job::batches`]. Each file's dialect is detected, every number is correctly rounded, and
//! the results are the same bits for any number of threads and on either [`Engine`].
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

mod api;
mod bench;
mod cli;
mod data;
mod engine;
mod escape;
mod expr;
mod isa;
mod job;
mod math;
mod output;
mod pipeline;
mod problem;
mod reduce;
#[cfg(unix)]
mod slurm;
mod source;
mod spool;
mod state;
mod task;
#[cfg(test)]
mod testing;
mod text;
mod timeline;

pub use api::{Error, Result};
#[doc(hidden)]
pub use cli::main as run_command_line;
pub use job::{Batch, Job};
pub use pipeline::{Engine, Report};
pub use problem::{Hint, Problem, Severity};
pub use task::{GroupBy, Summary};
