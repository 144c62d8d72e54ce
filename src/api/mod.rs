//! The one road from a spec to its results, and the library's public types.
//!
//! Every front end fills a `Spec` and calls [`execute`], which opens the report, has `validate`
//! and `planning` check the spec, runs one of `commands`, and publishes the outputs together.
//! [`Job`] is the front end for Rust.

#[cfg(feature = "python")]
mod arrays;
mod commands;
mod error;
mod execute;
mod feed;
mod inspection;
mod job;
mod job_options;
mod param_files;
mod planning;
mod profile;
mod report_files;
mod table;
mod validate;
mod wording;

#[cfg(feature = "python")]
pub(crate) use self::arrays::{Floats, NumberArray};
pub use self::commands::{Batch, Summary};
pub use self::error::{Error, Result};
pub(crate) use self::execute::{Execution, Host, execute};
pub use self::job::{Command, Job};
pub(crate) use self::planning::MOST_THREADS;
pub(crate) use self::profile::Profile;
pub(crate) use self::table::CallerSink;
pub use self::table::{ArrowArrayStream, Column, Table};
pub(crate) use self::validate::{CheckedJob, Delivery, check_outputs_differ, destination, is_svg};
pub(crate) use self::wording::as_flag;
