//! Lists a tar, plain or compressed. Its members come in the archive's own order.

use std::cell::Cell;
use std::collections::HashSet;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use tar::{Archive, Entry, EntryType};

use super::ArchiveContents;
use super::file::ArchiveFile;
use super::member::{Member, MemberAction, MemberFolder, MemberLocation, MemberName};
use super::packed::{PackedMember, PackedTar};
use super::tar_member::TarMember;
use crate::cancel::Cancel;
use crate::escape::path_text;
use crate::problem::ProblemKind;
use crate::source::codec::Codec;
use crate::source::fault::{ReadFault, job_has_ended};
use crate::source::store::Listing;
use crate::source::{Source, TarPlace};

const BLOCK_BYTES: usize = 512;
/// Long names and attributes are read into memory, and must not be able to fill it.
const MOST_HEADER_BYTES: usize = 4 << 20;

/// Reads all the headers, since a member that was added later replaces one of its name.
pub(super) fn contents(
    file: &Arc<ArchiveFile>,
    codec: Option<&'static dyn Codec>,
    listing: &Listing,
) -> io::Result<ArchiveContents> {
    let packed = codec.map(|codec| packed_tar(file, codec, listing));
    let locate = |bytes| match &packed {
        Some(tar) => MemberLocation::Packed(tar.clone(), bytes),
        None => MemberLocation::Tar(TarMember { file: file.clone(), bytes }),
    };
    let (mut members, cancel) = (Vec::new(), listing.cancel);
    let keep = |member, _: &mut dyn Read| {
        members.push(member);
        Ok(ControlFlow::Continue(()))
    };
    let fault = match &packed {
        Some(tar) => {
            scan(file, tar.unpack(cancel)?, cancel, locate, keep).err().map(doubt_earlier_members)
        }
        None => scan(file, file.headers()?, cancel, locate, keep).err(),
    };
    let mut later_names = HashSet::new();
    for member in members.iter_mut().rev() {
        if !later_names.insert(member.name.clone()) {
            let cause = "a later member has the same name, and replaces it";
            member.action = MemberAction::Skip(ProblemKind::RepeatedMember, cause.into());
        }
    }
    Ok(ArchiveContents { members, has_dropped_repeats: false, fault })
}

fn packed_tar(
    file: &Arc<ArchiveFile>,
    codec: &'static dyn Codec,
    listing: &Listing,
) -> Arc<PackedTar> {
    let (limit, parked) = (listing.selector.selection.window_limit, listing.parked.clone());
    Arc::new(PackedTar { file: file.clone(), codec, limit, parked })
}

/// Offers each member of a compressed tar as the decompression comes to it.
pub(super) fn list_packed(
    folder: &MemberFolder,
    file: &Arc<ArchiveFile>,
    codec: &'static dyn Codec,
    listing: &mut Listing,
) -> io::Result<ControlFlow<()>> {
    let (tar, cancel) = (packed_tar(file, codec, listing), listing.cancel);
    let mut names = HashSet::new();
    let offer = |mut member: Member<Range<u64>>, content: &mut dyn Read| {
        if !names.insert(member.name.clone()) {
            let cause = "an earlier member has the same name, and has been read in its place; \
                         decompress the tar to have the later one read";
            member.action = MemberAction::Fail(cause.into());
        }
        let (source, bytes) = match listing.select_member(folder, member) {
            ControlFlow::Continue(Some(member)) => member,
            dealt_with => return Ok(dealt_with.map_continue(drop)),
        };
        let member = Arc::new(PackedMember::new(tar.clone(), bytes));
        let source = Source { store: member.clone(), ..source };
        let Listing { sink, ahead: Some(ahead), .. } = listing else {
            return Ok(listing.sink.add(source));
        };
        let sender = member.expect_delivery();
        if sink.add(source).is_break() {
            return Ok(ControlFlow::Break(()));
        }
        ahead.deliver(sender, content, &mut || sink.flush())
    };
    scan(file, tar.unpack(cancel)?, cancel, |bytes| bytes, offer).map_err(doubt_earlier_members)
}

/// A tar has no checksums of its members, and that of its compression comes only at the end.
fn doubt_earlier_members(cause: io::Error) -> io::Error {
    match ReadFault::of(&cause) {
        Some(ReadFault::Damaged(how)) => {
            ReadFault::damaged(format!("{how}; any members read from it are unchecked"))
        }
        _ => cause,
    }
}

/// Visits all but the folders, each with its content. Tars that were joined end to end are one.
/// `locate` is given where a file's bytes are in the uncompressed archive.
fn scan<T>(
    file: &ArchiveFile,
    stored: impl Read + Seek,
    cancel: &Cancel,
    locate: impl Fn(Range<u64>) -> T,
    mut visit: impl FnMut(Member<T>, &mut dyn Read) -> io::Result<ControlFlow<()>>,
) -> io::Result<ControlFlow<()>> {
    let (header_room, is_at_end_mark) = (&Cell::new(None), &Cell::new(false));
    let mut tar = Archive::new(TarInput { stored, header_room, is_at_end_mark, cancel });
    tar.set_ignore_zeros(true);
    let mut entries = tar.entries_with_seek()?;
    for number in 0..u32::MAX {
        header_room.set(Some(MOST_HEADER_BYTES));
        let Some(mut entry) = entries.next().transpose().map_err(header_fault)? else { break };
        let name = MemberName::new(&entry.path_bytes());
        let Some(action) = judge(&mut entry, &name, &locate).map_err(header_fault)? else {
            continue;
        };
        header_room.set(None);
        let tar_place = Some(TarPlace { number, ..TarPlace::last(&file.path) });
        if visit(Member { name, tar_place, action }, &mut entry)?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
    }
    match is_at_end_mark.get() {
        true => Ok(ControlFlow::Continue(())),
        false => Err(ReadFault::ends_early()),
    }
}

/// `None` for what stands for no file.
fn judge<T>(
    entry: &mut Entry<impl Read>,
    name: &MemberName,
    locate: impl Fn(Range<u64>) -> T,
) -> io::Result<Option<MemberAction<T>>> {
    let sparse = || MemberAction::Skip(ProblemKind::Special, "a sparse file".into());
    Ok(Some(match entry.header().entry_type() {
        EntryType::Regular if entry.path_bytes().ends_with(b"/") => return Ok(None),
        EntryType::Regular | EntryType::Continuous => {
            let mut attributes = entry.pax_extensions()?.into_iter().flatten().flatten();
            if attributes.any(|attribute| attribute.key_bytes().starts_with(b"GNU.sparse.")) {
                return Ok(Some(sparse()));
            }
            let start = entry.raw_file_position();
            MemberAction::Read(locate(start..start.saturating_add(entry.size())))
        }
        EntryType::Directory | EntryType::XGlobalHeader => return Ok(None),
        EntryType::Link => {
            let target = MemberName::new(&entry.link_name_bytes().unwrap_or_default());
            // That is how a file is stored the second time that it is given.
            if target == *name {
                return Ok(None);
            }
            let cause = format!("a hard link to {}", path_text(&target.path()));
            MemberAction::Skip(ProblemKind::Link, cause)
        }
        EntryType::Symlink => MemberAction::symbolic_link(),
        EntryType::GNUSparse => sparse(),
        // GNU tar's folder with a list of its contents, and its label for a volume.
        other if b"DV".contains(&other.as_byte()) => return Ok(None),
        _ => MemberAction::special(),
    }))
}

/// The library's own errors quote the bytes that it took for a header.
fn header_fault(cause: io::Error) -> io::Error {
    if cause.raw_os_error().is_some() || ReadFault::of(&cause).is_some() {
        return cause;
    }
    ReadFault::damaged("a header is corrupt, which hides the members after it")
}

/// Watches what the library reads while it looks for the next member.
struct TarInput<'a, R> {
    stored: R,
    /// How much more it may read. `None` while a member's content is being read.
    header_room: &'a Cell<Option<usize>>,
    /// Whether the last block was one of the zeros that end a tar.
    is_at_end_mark: &'a Cell<bool>,
    cancel: &'a Cancel,
}

impl<R: Read> Read for TarInput<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(room) = self.header_room.get() else { return self.stored.read(buffer) };
        if self.cancel.is_set() {
            return Err(job_has_ended());
        }
        let is_header = buffer.len() == BLOCK_BYTES;
        let count =
            io::copy(&mut self.stored.by_ref().take(buffer.len() as u64), &mut &mut *buffer)?;
        let count = count as usize;
        if is_header && buffer[..count].iter().all(|&byte| byte == 0) {
            self.is_at_end_mark.set(self.is_at_end_mark.get() || count > 0);
            // The padding need not fill its last block.
            return Ok(if count == BLOCK_BYTES { count } else { 0 });
        }
        if count < buffer.len() {
            return Err(ReadFault::ends_early());
        }
        self.is_at_end_mark.set(false);
        self.header_room.set(Some(room.checked_sub(count).ok_or(io::ErrorKind::InvalidData)?));
        Ok(count)
    }
}

impl<R: Seek> Seek for TarInput<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.stored.seek(to)
    }
}
