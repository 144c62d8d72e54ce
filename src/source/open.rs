//! Gets at a source's bytes, by reading or by mapping, and notices when they change meanwhile.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use super::mapping::Mapping;
use super::{Origin, SPAN, Source, Stamp, Text};

/// Under `Io::Auto`, files from this size on are mapped. docs/performance.md has the measurement.
const MAP_FROM: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Io {
    #[default]
    Auto,
    Read,
    Mmap,
}

impl Io {
    pub fn maps(self, size: u64) -> bool {
        size > 0 && (self == Self::Mmap || (self == Self::Auto && size >= MAP_FROM))
    }
}

pub(crate) struct Opened {
    /// `None` for standard input.
    file: Option<File>,
    mapping: Option<Mapping>,
    /// What the file was when it was listed. Files that claim to be empty may not be, as in /proc.
    stamp: Option<Stamp>,
}

impl Opened {
    /// A mapping counts as the process's memory, so `map` only a file that is read in parts.
    pub fn new(source: &Source, map: bool) -> io::Result<Self> {
        let file = match &source.origin {
            Origin::StandardInput => None,
            Origin::Spooled(copy) => {
                let mut copy = copy.try_clone()?;
                copy.rewind()?;
                Some(copy)
            }
            _ => Some(File::open(&source.path)?),
        };
        let stamp = source.stamp().copied().filter(|stamp| stamp.size > 0);
        // Some file systems cannot map, and reading gives the same bytes.
        let mapping = file
            .as_ref()
            .zip(stamp)
            .filter(|_| map)
            .and_then(|(file, stamp)| Mapping::new(file, stamp.size));
        Ok(Self { file, mapping, stamp })
    }

    /// The bytes, good for offsets from `offset` on. Call it once.
    pub fn bytes<'a>(&'a self, offset: u64, buffer: &'a mut Vec<u8>) -> io::Result<Text<'a>> {
        if let Some(mapping) = &self.mapping {
            return Ok(Text::Whole(mapping.bytes()));
        }
        Ok(Text::streamed(self.reader(offset)?, offset, buffer))
    }

    pub fn reader(&self, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        let Some(mut file) = self.file.as_ref() else { return Ok(Box::new(io::stdin())) };
        if offset > 0 {
            file.seek(SeekFrom::Start(offset))?;
        }
        Ok(match self.stamp {
            Some(stamp) => Box::new(Measured { file, left: Some(stamp.size - offset) }),
            None => Box::new(file),
        })
    }

    /// Fails if what was read may be a mix of two versions. One read of a small file is not.
    pub fn check_unchanged(&self) -> io::Result<()> {
        let (Some(file), Some(listed)) = (&self.file, self.stamp) else { return Ok(()) };
        if listed.size <= SPAN as u64 && self.mapping.is_none() {
            return Ok(());
        }
        let now = Stamp::of(&file.metadata()?);
        let same =
            (now.size, now.modified, now.inode) == (listed.size, listed.modified, listed.inode);
        if same && !self.mapping.as_ref().is_some_and(Mapping::lost_pages) {
            Ok(())
        } else {
            Err(changed())
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the file changed while it was being read; --settle leaves such files for next time")]
pub(super) struct Changed;

pub(crate) fn changed() -> io::Error {
    io::Error::other(Changed)
}

/// A file of known size. Knowing it saves the read that would only find the end.
struct Measured<'a> {
    file: &'a File,
    /// `None` once the end has been seen.
    left: Option<u64>,
}

impl Read for Measured<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(left) = self.left.filter(|_| !buffer.is_empty()) else { return Ok(0) };
        let count = self.file.read(buffer)?;
        self.left = match left.checked_sub(count as u64) {
            Some(0) if count < buffer.len() => None,
            Some(left) if count > 0 => Some(left),
            _ => return Err(changed()),
        };
        Ok(count)
    }
}
