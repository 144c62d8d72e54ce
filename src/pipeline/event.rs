//! What a worker says of the files that it reads, in the order of their text.

use super::FileResult;
use crate::data::Setting;
use crate::engine::{BlockResult, FileContext, ParseNotes};
use crate::problem::Problem;
use crate::source::Stop;
use crate::text::Findings;

/// The events that travel through the reorder queue together.
pub(super) type Events = Vec<Event>;

/// A file is either one `Done`, or a `Start`, then any others, then an `End`.
pub(super) enum Event {
    /// A file that needed no reading, could not be started, or has been folded already.
    Done(Box<FileResult>),
    Start(FileStart),
    Parsed(ParseNotes),
    Computed(BlockResult),
    /// The file's last line has no line end, and this warns if it seems to be cut short.
    Unended(Option<Box<Problem>>),
    /// The file's text ended early, and so the file has failed.
    Stopped(Stop),
    End,
}

pub(super) struct FileStart {
    pub file: FileContext,
    /// The keys that all of its rows share, if the job has only such.
    pub keys: Vec<f64>,
    /// The lines above its data.
    pub lines_before: u64,
    pub problems: Vec<Problem>,
    pub findings: Option<Box<Findings>>,
    pub settings: Vec<Setting>,
    /// Whether other workers read parts of it too.
    pub is_shared: bool,
}

impl Event {
    /// Roughly the memory that it holds.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Done(result) => result.bytes(),
                Self::Parsed(notes) => size_of_val(&*notes.extents) + notes.lines.bytes(),
                Self::Computed(result) => result.bytes(),
                Self::Start(_) | Self::Unended(_) | Self::Stopped(_) | Self::End => 0,
            }
    }
}
