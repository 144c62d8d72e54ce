//! Stamps the members of any tar, and reads those of a plain one.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use super::file::ArchiveFile;
use crate::cancel::Cancel;
use crate::source::fault::ReadFault;
use crate::source::store::{Content, ReadMethod, Store};
use crate::source::{Source, Stamp};

/// A tar says nothing of a member that proves its content. So the stamp is the archive's, with the
/// member's size and place, and any change to the archive has all its members read again.
pub(super) fn member_stamp(file: &ArchiveFile, bytes: &Range<u64>) -> Stamp {
    let inode = file.stamp.inode ^ bytes.start.reverse_bits();
    Stamp { size: bytes.end - bytes.start, inode, ..file.stamp }
}

/// A member of a plain tar, which is a stretch of its file.
#[derive(Clone)]
pub(super) struct TarMember {
    pub file: Arc<ArchiveFile>,
    pub bytes: Range<u64>,
}

impl Store for TarMember {
    fn stamp(&self, _: &Source) -> Option<Stamp> {
        Some(member_stamp(&self.file, &self.bytes))
    }

    fn can_seek(&self) -> bool {
        true
    }

    fn open(&self, _: &Source, _: ReadMethod, _: &Cancel) -> io::Result<Box<dyn Content>> {
        if self.bytes.end > self.file.stamp.size {
            return Err(ReadFault::ends_early());
        }
        Ok(Box::new(OpenTarMember { file: self.file.open_at(0)?, member: self.clone() }))
    }
}

struct OpenTarMember {
    file: File,
    member: TarMember,
}

impl Content for OpenTarMember {
    fn reader(&self, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        let (mut file, Range { start, end }) = (&self.file, self.member.bytes.clone());
        file.seek(SeekFrom::Start(start + offset))?;
        Ok(Box::new(file.take(end - start - offset)))
    }

    fn check_unchanged(&self) -> io::Result<()> {
        let is_same = Stamp::of(&self.file.metadata()?).is_version(&self.member.file.stamp);
        if is_same { Ok(()) } else { Err(ReadFault::Changed.into()) }
    }
}
