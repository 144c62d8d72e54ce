//! An archive's own file. It is opened anew for each member that is read, so a job holds no more
//! descriptors for a thousand archives than for one.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::source::fault::ReadFault;
use crate::source::{Selector, Stamp};

pub(super) struct ArchiveFile {
    pub path: PathBuf,
    /// What it was when it was listed.
    pub stamp: Stamp,
}

impl ArchiveFile {
    /// `None` unless it is a regular file that the job may read.
    pub fn look_up(path: &Path, selector: &Selector) -> Option<Arc<Self>> {
        let found = fs::metadata(path).ok()?;
        (found.is_file() && !selector.is_own(path, &found))
            .then(|| Arc::new(Self { path: path.to_owned(), stamp: Stamp::of(&found) }))
    }

    pub fn open_at(&self, offset: u64) -> io::Result<File> {
        let mut file = File::open(&self.path)?;
        if offset > 0 {
            file.seek(SeekFrom::Start(offset))?;
        }
        Ok(file)
    }

    pub fn has_changed(&self) -> bool {
        !fs::metadata(&self.path).is_ok_and(|now| Stamp::of(&now).is_version(&self.stamp))
    }

    /// What looks like damage in an archive that is being written is not that.
    pub fn blame(&self, cause: io::Error) -> io::Error {
        let is_damage = matches!(ReadFault::of(&cause), Some(ReadFault::Damaged(_)));
        if is_damage && self.has_changed() { ReadFault::Changed.into() } else { cause }
    }

    pub fn headers(&self) -> io::Result<HeaderReader> {
        Ok(HeaderReader { file: BufReader::new(self.open_at(0)?), position: 0 })
    }
}

/// A buffered file that keeps its buffer over a short seek. Listing seeks to every header.
pub(super) struct HeaderReader {
    file: BufReader<File>,
    position: u64,
}

impl Read for HeaderReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|&count| self.position += count as u64)
    }
}

impl Seek for HeaderReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let step = match to {
            SeekFrom::Start(position) => position.wrapping_sub(self.position) as i64,
            SeekFrom::Current(step) => step,
            SeekFrom::End(_) => return self.file.seek(to).inspect(|&at| self.position = at),
        };
        self.file.seek_relative(step)?;
        self.position = self.position.wrapping_add_signed(step);
        Ok(self.position)
    }
}
