//! Files on disk: read or mapped, and watched for changes meanwhile.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};

use super::mapping::Mapping;
use super::{Content, ReadMethod, Store};
use crate::cancel::Cancel;
use crate::problem::{Problem, ProblemKind};
use crate::source::fault::ReadFault;
use crate::source::{Condition, SPAN, Selector, Source, Stamp, unreadable};

pub(super) struct Folder;

impl Store for Folder {
    fn examine(&self, source: &Source, selector: &Selector) -> Option<Condition> {
        let refused = |problem| Condition::Refused(Box::new(problem));
        Some(match fs::metadata(&source.path) {
            Err(cause) => refused(unreadable(&cause)),
            Ok(metadata) if selector.is_own(&source.path, &metadata) => return None,
            Ok(metadata) if metadata.is_file() => selector.condition_of(Stamp::of(&metadata)),
            Ok(_) => refused(Problem::warning(
                ProblemKind::Special,
                "skipped: not a regular file; name it to read it",
            )),
        })
    }

    fn stamp(&self, source: &Source) -> Option<Stamp> {
        fs::metadata(&source.path).ok().map(|metadata| Stamp::of(&metadata))
    }

    fn can_seek(&self) -> bool {
        true
    }

    fn open(
        &self,
        source: &Source,
        method: ReadMethod,
        _: &Cancel,
    ) -> io::Result<Box<dyn Content>> {
        let file = File::open(&source.path)?;
        let stamp = source.stamp().copied().filter(Stamp::tells_of_content);
        // Some file systems cannot map, and reading gives the same bytes.
        let mapping = match (method, stamp) {
            (ReadMethod::Map, Some(stamp)) => Mapping::new(&file, stamp.size),
            _ => None,
        };
        Ok(Box::new(DiskFile { file, mapping, stamp }))
    }
}

struct DiskFile {
    file: File,
    mapping: Option<Mapping>,
    /// What the file was when it was examined, if that tells its size.
    stamp: Option<Stamp>,
}

impl Content for DiskFile {
    fn reader(&self, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        let mut file = &self.file;
        if offset > 0 {
            file.seek(SeekFrom::Start(offset))?;
        }
        Ok(match self.stamp {
            Some(stamp) => Box::new(SizedReader { file, left: Some(stamp.size - offset) }),
            None => Box::new(file),
        })
    }

    fn mapped(&self) -> Option<&[u8]> {
        self.mapping.as_ref().map(Mapping::bytes)
    }

    fn is_cut_short(&self) -> bool {
        self.mapping.as_ref().is_some_and(Mapping::lost_pages)
    }

    fn check_unchanged(&self) -> io::Result<()> {
        let Some(before) = self.stamp else { return Ok(()) };
        // A small file is taken in one read, which cannot mix two versions.
        if before.size <= SPAN as u64 && self.mapping.is_none() {
            return Ok(());
        }
        let is_same = Stamp::of(&self.file.metadata()?).is_version(&before) && !self.is_cut_short();
        if is_same { Ok(()) } else { Err(ReadFault::Changed.into()) }
    }
}

/// Reads a file of known size. Knowing it saves the read that would only find the end.
struct SizedReader<'a> {
    file: &'a File,
    /// `None` once the end has been seen.
    left: Option<u64>,
}

impl Read for SizedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(left) = self.left.filter(|_| !buffer.is_empty()) else { return Ok(0) };
        let count = self.file.read(buffer)?;
        self.left = match left.checked_sub(count as u64) {
            Some(0) if count < buffer.len() => None,
            Some(left) if count > 0 => Some(left),
            _ => return Err(ReadFault::Changed.into()),
        };
        Ok(count)
    }
}
