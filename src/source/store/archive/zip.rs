//! Lists a zip. Its directory is read once, and tells each member where its bytes are.

use std::io::{self, Read};
use std::sync::Arc;

use zip::read::ZipFileEntry;
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::ArchiveContents;
use super::file::ArchiveFile;
use super::member::{Member, MemberAction, MemberLocation, MemberName};
use super::zip_member::ZipMember;
use crate::source::codec::{Bzip2, Codec, Deflate, WindowLimit, Xz, ZipLzma, Zstd};
use crate::source::fault::ReadFault;
use crate::source::walk_order;

/// The record that ends a zip, with the longest comment that it can have.
const MOST_END_BYTES: u64 = 22 + 0xffff;

const CODECS: [(CompressionMethod, &dyn Codec); 6] = [
    (CompressionMethod::DEFLATE, &Deflate),
    (CompressionMethod::BZIP2, &Bzip2),
    (CompressionMethod::LZMA, &ZipLzma),
    (CompressionMethod::XZ, &Xz),
    (CompressionMethod::ZSTD, &Zstd),
    (CompressionMethod::ZSTD_DEPRECATED, &Zstd),
];

/// Whether a file that does not start as a zip ends as one, as one that unpacks itself does.
pub(super) fn has_end_record(file: &ArchiveFile) -> io::Result<bool> {
    let mut end = Vec::new();
    let from = file.stamp.size.saturating_sub(MOST_END_BYTES);
    file.open_at(from)?.take(MOST_END_BYTES).read_to_end(&mut end)?;
    Ok(memchr::memmem::rfind(&end, b"PK\x05\x06").is_some())
}

/// The members come in the order in which a walk would meet them, were they unpacked.
pub(super) fn contents(file: &Arc<ArchiveFile>, limit: WindowLimit) -> io::Result<ArchiveContents> {
    let (mut members, has_repeats) = read_directory(file, limit)?;
    // Of members with one name the last counts, since that is how a zip is updated.
    let count = members.len();
    members.reverse();
    members.sort_by_cached_key(|member| walk_order(&member.name.path(), None));
    members.dedup_by(|a, b| a.name == b.name);
    Ok(ArchiveContents {
        has_dropped_repeats: has_repeats || members.len() < count,
        members,
        fault: None,
    })
}

/// All but the folders, in the order of their bytes, and whether some were left out as repeats.
fn read_directory(file: &Arc<ArchiveFile>, limit: WindowLimit) -> io::Result<(Vec<Member>, bool)> {
    let archive = ZipArchive::new(file.headers()?).map_err(directory_fault)?;
    let directory = archive.metadata();
    // Some programs write more members than a plain zip can count, and let the count wrap around.
    let mut next = [0; 4];
    if archive.into_inner().read_exact(&mut next).is_ok() && next == *b"PK\x01\x02" {
        return Err(ReadFault::damaged("its directory holds more members than it counts"));
    }
    let entries = (0..directory.len()).map(|index| directory.entry(index));
    let mut entries = entries.collect::<Result<Vec<_>, _>>().map_err(directory_fault)?;
    entries.sort_by_key(ZipFileEntry::header_start);
    let mut members = Vec::with_capacity(entries.len());
    for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| !entry.is_dir()) {
        let end = entries.get(index + 1).map_or(file.stamp.size, ZipFileEntry::header_start);
        // A name that is not UTF-8 is taken as code page 437. Some Windows tools write backslashes.
        let name = entry.name().map_err(directory_fault)?.replace('\\', "/");
        let member = |codec| ZipMember {
            file: file.clone(),
            header_start: entry.header_start(),
            room: end.saturating_sub(entry.header_start()),
            packed_size: entry.compressed_size(),
            size: entry.size(),
            checksum: entry.crc32(),
            codec,
            limit,
        };
        let name = MemberName::new(name.as_bytes());
        members.extend(judge(entry, member).map(|action| Member { name, tar_place: None, action }));
    }
    Ok((members, directory.has_duplicate_names()))
}

/// `None` for a folder.
fn judge(
    entry: &ZipFileEntry,
    member: impl FnOnce(Option<&'static dyn Codec>) -> ZipMember,
) -> Option<MemberAction<MemberLocation>> {
    let method = entry.compression();
    let codec = CODECS.iter().find(|(known, _)| *known == method).map(|&(_, codec)| codec);
    let unread =
        |name: &str| MemberAction::Fail(format!("it is compressed with {name}; unpack it"));
    // What `zip` took from a pipe is marked as one, and has content all the same.
    Some(match entry.unix_mode().map_or(0, |mode| mode >> 12) {
        0o04 if entry.size() == 0 => return None,
        0o12 => MemberAction::symbolic_link(),
        0o01 | 0o02 | 0o06 | 0o14 if entry.size() == 0 => MemberAction::special(),
        _ if entry.encrypted() => MemberAction::Fail("it is encrypted; unpack it".into()),
        _ if codec.is_some() || method == CompressionMethod::STORE => {
            MemberAction::Read(MemberLocation::Zip(member(codec)))
        }
        _ if method == CompressionMethod::DEFLATE64 => unread("Deflate64"),
        _ if method == CompressionMethod::PPMD => unread("PPMd"),
        _ => unread("a method that is not read"),
    })
}

fn directory_fault(fault: ZipError) -> io::Error {
    match fault {
        ZipError::Io(cause) if cause.raw_os_error().is_some() => cause,
        _ => ReadFault::damaged(
            "the directory at its end is missing or corrupt; is it cut short, or split in parts?",
        ),
    }
}
