//! Reads one member of a zip, and holds it to the size and checksum in the directory. It is decoded
//! by our own codecs, so that the limit on windows holds here too.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufReader, Read, Take};
use std::sync::Arc;

use flate2::Crc;

use super::file::ArchiveFile;
use crate::cancel::Cancel;
use crate::source::codec::{Codec, Decompressed, WindowLimit};
use crate::source::fault::{ReadFault, duplicate};
use crate::source::store::{Content, ReadMethod, Store};
use crate::source::{Source, Stamp};

const LOCAL_HEADER_BYTES: usize = 30;
/// A member up to this size that fails is still read to its end, to see whether it is damaged.
const MOST_CHECKED_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub(super) struct ZipMember {
    pub file: Arc<ArchiveFile>,
    pub header_start: u64,
    /// The bytes from its header to the next one. Members that overlapped could make a small
    /// archive take any time to read.
    pub room: u64,
    pub packed_size: u64,
    pub size: u64,
    pub checksum: u32,
    /// `None` if it is stored as it is.
    pub codec: Option<&'static dyn Codec>,
    pub limit: WindowLimit,
}

impl ZipMember {
    fn bytes(&self) -> io::Result<MemberBytes> {
        let misplaced = || ReadFault::damaged("it is not where the archive's directory says");
        if self.header_start > self.file.stamp.size {
            return Err(misplaced());
        }
        let mut stored = BufReader::new(self.file.open_at(self.header_start)?.take(self.room));
        let mut header = [0; LOCAL_HEADER_BYTES];
        match stored.read_exact(&mut header) {
            Err(cause) if cause.kind() != io::ErrorKind::UnexpectedEof => return Err(cause),
            Ok(()) if header.starts_with(b"PK\x03\x04") => {}
            _ => return Err(misplaced()),
        }
        let length = |at: usize| u64::from(u16::from_le_bytes([header[at], header[at + 1]]));
        let name_and_extras = length(26) + length(28);
        io::copy(&mut stored.by_ref().take(name_and_extras), &mut io::sink())?;
        let packed = stored.take(self.packed_size);
        Ok(match self.codec {
            None => MemberBytes::Stored(packed),
            Some(codec) => {
                let bytes = Decompressed::new(codec, packed, self.limit).of_size(self.size);
                MemberBytes::Compressed(Box::new(bytes.by_frames(None)))
            }
        })
    }
}

type PackedBytes = Take<BufReader<Take<File>>>;

enum MemberBytes {
    Stored(PackedBytes),
    Compressed(Box<Decompressed<PackedBytes>>),
}

impl Store for ZipMember {
    /// It holds nothing of the archive's own, so a member is still known when that has grown.
    fn stamp(&self, _: &Source) -> Option<Stamp> {
        Some(Stamp { size: self.size, inode: self.checksum.into(), ..Stamp::default() })
    }

    fn open(&self, _: &Source, _: ReadMethod, _: &Cancel) -> io::Result<Box<dyn Content>> {
        let bytes = self.bytes().map_err(|cause| self.file.blame(cause))?;
        let reading = MemberReading { bytes, left: self.size, sum: Crc::new(), failure: None };
        Ok(Box::new(OpenZipMember { member: self.clone(), reading: reading.into() }))
    }
}

struct OpenZipMember {
    member: ZipMember,
    reading: RefCell<MemberReading>,
}

struct MemberReading {
    bytes: MemberBytes,
    left: u64,
    sum: Crc,
    /// A decoder that has failed is not asked again.
    failure: Option<io::Error>,
}

impl MemberReading {
    /// Takes as many bytes as the directory says and no more, and checks them with the last.
    fn read(&mut self, buffer: &mut [u8], checksum: u32) -> io::Result<usize> {
        let wanted = self.left.min(buffer.len() as u64) as usize;
        let count = match &mut self.bytes {
            MemberBytes::Stored(bytes) => bytes.read(&mut buffer[..wanted])?,
            MemberBytes::Compressed(bytes) => bytes.read(&mut buffer[..wanted])?,
        };
        self.sum.update(&buffer[..count]);
        self.left -= count as u64;
        if count == 0 && wanted > 0 {
            Err(ReadFault::ends_early())
        } else if self.left == 0 && self.sum.sum() != checksum {
            Err(ReadFault::damaged("it fails its checksum"))
        } else {
            Ok(count)
        }
    }
}

impl Read for &OpenZipMember {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (member, mut reading) = (&self.member, self.reading.borrow_mut());
        if let Some(failure) = &reading.failure {
            return Err(duplicate(failure));
        }
        let read = reading.read(buffer, member.checksum);
        read.map_err(|cause| duplicate(reading.failure.insert(member.file.blame(cause))))
    }
}

impl Content for OpenZipMember {
    fn reader(&self, _: u64) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(self))
    }

    fn window_bytes(&self) -> u64 {
        match &self.reading.borrow().bytes {
            MemberBytes::Stored(_) => 0,
            MemberBytes::Compressed(bytes) => bytes.window_bytes(),
        }
    }

    /// Damage shows as binary data or as a bad line long before the checksum is reached.
    fn check_unchanged(&self) -> io::Result<()> {
        if self.member.size > MOST_CHECKED_BYTES {
            return Ok(());
        }
        let Err(cause) = io::copy(&mut &*self, &mut io::sink()) else { return Ok(()) };
        match ReadFault::of(&cause) {
            Some(ReadFault::Damaged(how)) => Err(ReadFault::FailedCheck(how.clone()).into()),
            _ => Err(cause),
        }
    }
}
