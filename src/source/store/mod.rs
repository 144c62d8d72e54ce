//! Where inputs are kept. A store stamps its inputs and opens their bytes.
//!
//! `listing` goes through the paths given, and finds each input's store. `folder` is the file
//! system, which `walk` lists and `mapping` maps. `archive` is a zip or a tar. `stream` is a pipe or
//! standard input, or a temporary copy of one.

mod archive;
mod folder;
mod listing;
mod mapping;
mod stream;
mod walk;

use std::io::{self, Read};
use std::sync::{Arc, LazyLock};

use self::archive::PackedMember;
pub(crate) use self::archive::ReadAhead;
pub(super) use self::archive::has_archive_name;
use self::folder::Folder;
use self::listing::Listing;
pub(crate) use self::listing::{SourceSink, walk};
pub(super) use self::stream::copy_of;
use super::fault::ReadFault;
use super::{Condition, Selector, Source, Stamp, Text};
use crate::cancel::Cancel;

pub(super) trait Store: Send + Sync {
    /// Finds out what a listed source is. `None` if it is the job's own output.
    fn examine(&self, source: &Source, _: &Selector) -> Option<Condition> {
        Some(self.stamp(source).map_or(Condition::Stream, Condition::Stored))
    }

    /// The source's stamp as it is now, if it has one.
    fn stamp(&self, source: &Source) -> Option<Stamp>;

    /// Whether its sources can be read from any offset.
    fn can_seek(&self) -> bool {
        false
    }

    /// Itself, if it is a member of a compressed tar, whose bytes another thread may deliver.
    fn as_packed_member(&self) -> Option<&PackedMember> {
        None
    }

    fn open(
        &self,
        source: &Source,
        method: ReadMethod,
        cancel: &Cancel,
    ) -> io::Result<Box<dyn Content>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReadMethod {
    Read,
    /// Map the file if the store can. The bytes are the same either way.
    Map,
}

/// The bytes of an open source.
pub(crate) trait Content {
    /// Call it once. `offset` is zero unless the store can seek.
    fn reader(&self, offset: u64) -> io::Result<Box<dyn Read + '_>>;

    /// Reads all the bytes, which must be as many as `room` holds. It stands in for `reader`.
    fn fill(&self, room: &mut [u8]) -> io::Result<()> {
        let mut reader = self.reader(0)?;
        reader.read_exact(room)?;
        if reader.read(&mut [0])? == 0 { Ok(()) } else { Err(ReadFault::Changed.into()) }
    }

    /// All the bytes, if they are in memory.
    fn mapped(&self) -> Option<&[u8]> {
        None
    }

    /// Whether mapped bytes have been lost to a truncation. It is cheap enough for every block.
    fn is_cut_short(&self) -> bool {
        false
    }

    /// The memory that unpacking it may come to take, once that is more than the usual.
    fn window_bytes(&self) -> u64 {
        0
    }

    /// Fails if what was read may be a mix of two versions of the file, or is not what was packed.
    fn check_unchanged(&self) -> io::Result<()> {
        Ok(())
    }
}

impl dyn Content {
    /// The bytes, good for offsets from `offset` on.
    pub fn bytes<'a>(&'a self, offset: u64, buffer: &'a mut Vec<u8>) -> io::Result<Text<'a>> {
        Ok(match self.mapped() {
            Some(bytes) => Text::Whole(bytes),
            None => Text::streamed(self.reader(offset)?, offset, buffer),
        })
    }
}

pub(super) fn folder() -> Arc<dyn Store> {
    static FOLDER: LazyLock<Arc<Folder>> = LazyLock::new(|| Arc::new(Folder));
    FOLDER.clone()
}
