//! What workers tell the merge.

use std::sync::Arc;

use super::merge::FileResult;
use super::work::Layout;
use crate::problem::{Failure, Problem};
use crate::reduce::Partial;
use crate::source::{Source, Stop};
use crate::text::{BlockNotes, Extent};

pub(super) struct Parcel {
    pub events: Vec<Event>,
    /// Of its task.
    pub is_last: bool,
}

pub(super) enum Event {
    /// A file that needed no reading, or could not be started.
    Settled(Box<FileResult>),
    Start {
        source: Arc<Source>,
        layout: Arc<Layout>,
        lines_before: u64,
        problems: Vec<Problem>,
    },
    /// A block may be parsed and computed in one event or in two.
    Block(Option<Parsed>, Option<Digest>),
    /// The goal's whole-file measures, column by column.
    Measured(Vec<f64>),
    /// The file has failed. `End` still follows.
    Stopped(Stop),
    End,
    Fatal(Failure),
}

pub(super) struct Parsed {
    pub notes: BlockNotes,
    pub extents: Vec<Extent>,
}

/// What the goal asks of one block.
#[derive(Default)]
pub(super) struct Digest {
    pub kept_rows: u64,
    pub partials: Vec<Partial>,
    /// Each column's bins in turn.
    pub counts: Vec<u64>,
    pub values: Vec<f64>,
    pub encoded: Vec<u8>,
}

impl Event {
    /// Roughly the memory that it holds.
    pub fn weight(&self) -> usize {
        let Self::Block(_, Some(digest)) = self else { return size_of::<Self>() };
        let numbers = digest.counts.len() + digest.values.len();
        size_of::<Self>()
            + size_of_val(digest.partials.as_slice())
            + 8 * numbers
            + digest.encoded.len()
    }
}
