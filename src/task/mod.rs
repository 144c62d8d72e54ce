//! What each command makes of the files' results.
//!
//! A task says which `Outputs` it wants of the pipeline, and consumes them file by file. `matching`
//! and `groups` decide which files' columns belong together.

mod by_row;
mod groups;
mod hist;
mod inspect;
mod map;
mod matching;
mod stats;
mod stats_matrix;
mod stats_request;
mod stats_table;

pub(crate) use self::hist::{Hist, HistRequest};
pub(crate) use self::inspect::Inspect;
pub use self::inspect::{FileGroup, Inspection};
pub(crate) use self::map::{Map, check_mirrored_names};
pub(crate) use self::stats::{ColumnStats, Stats};
pub(crate) use self::stats_matrix::StatsMatrix;
pub(crate) use self::stats_request::StatsRequest;
pub(crate) use self::stats_table::StatsTable;

/// A command, with its own options checked.
#[derive(Clone, Debug)]
pub(crate) enum Task {
    Stats(StatsRequest),
    Hist(HistRequest),
    Map { stack: bool },
    Inspect,
}
