//! What each command makes of the files' results.
//!
//! A task says which `Outputs` it wants of the pipeline, and consumes them file by file. `keys` are
//! what it groups by. `matching` and `groups` decide which files' columns belong together, and
//! `types` whether they can.

mod by_row;
mod emitter;
mod fit;
mod group_spool;
mod groups;
mod hist;
mod inspect;
mod keys;
mod map;
mod matching;
mod mirror;
mod pool;
mod spectrum;
mod stats;
mod stats_chart;
mod stats_matrix;
mod stats_request;
mod stats_table;
mod types;

pub(crate) use self::emitter::ColumnStats;
pub(crate) use self::fit::{Fit, FitRequest};
pub(crate) use self::hist::{Hist, HistRequest};
pub(crate) use self::inspect::Inspect;
pub use self::inspect::{FileGroup, Inspection};
pub(crate) use self::map::{Map, row_labels};
pub(crate) use self::mirror::check_mirrored_names;
pub(crate) use self::spectrum::{SpectrumRequest, SpectrumTask};
pub(crate) use self::stats::Stats;
pub(crate) use self::stats_chart::panels;
pub(crate) use self::stats_matrix::StatsMatrix;
pub(crate) use self::stats_request::StatsRequest;
pub(crate) use self::stats_table::StatsTable;
use crate::expr::KeySource;
use crate::output::ArrayForm;

/// A command, with its own options checked.
#[derive(Clone)]
pub(crate) enum Task {
    Stats(StatsRequest),
    Spectrum(SpectrumRequest),
    Hist(HistRequest),
    Fit(FitRequest),
    Map(ArrayForm),
    Inspect,
}

impl Task {
    /// The keys that the engine is to compute for its groups.
    pub fn key_sources(&self) -> Vec<KeySource> {
        match self {
            Self::Stats(request) => request.key_sources(),
            Self::Spectrum(request) => request.keys.sources(),
            Self::Hist(request) => request.keys.sources(),
            Self::Fit(request) => request.keys.sources(),
            Self::Map(_) | Self::Inspect => Vec::new(),
        }
    }
}
