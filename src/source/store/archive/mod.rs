//! Zip and tar archives, read as folders. Nothing is unpacked to disk.
//!
//! `zip` and `tar` list an archive, and make each member a store of one source. Any worker can open
//! a `zip_member` or a plain `tar_member`. A compressed tar, which is `packed`, can only be read
//! from its start, so one thread decompresses it for the workers by `delivery`. `member` turns the
//! names in an archive into paths, `inside` finds those that a path such as `a.zip/day1` leads
//! to, and `file` is the archive's own file.

mod delivery;
mod file;
mod inside;
mod member;
mod packed;
mod tar;
mod tar_member;
mod zip;
mod zip_member;

use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

pub(crate) use self::delivery::ReadAhead;
use self::file::ArchiveFile;
pub(super) use self::inside::{ArchiveIndexes, list_inside};
use self::member::{Member, MemberFolder};
pub(super) use self::packed::{PackedMember, ParkedTar};
use super::Listing;
use crate::problem::{OptionName, Problem, ProblemKind, message};
use crate::source::codec::{Codec, Decompressed, WindowLimit, codec_of};
use crate::source::format::{first_bytes, is_tar, is_zip, other_format_inside, zip_document};
use crate::source::{Condition, Source, Stamp, TarPlace, unreadable};

const TAR_ENDINGS: [&str; 11] = [
    ".tar",
    ".tar.gz",
    ".tgz",
    ".tar.zst",
    ".tar.zstd",
    ".tzst",
    ".tar.bz2",
    ".tbz2",
    ".tbz",
    ".tar.xz",
    ".txz",
];

#[derive(Clone, Copy)]
enum ArchiveKind {
    Zip,
    Tar(Option<&'static dyn Codec>),
}

pub(crate) fn has_archive_name(path: &Path) -> bool {
    has_ending(path, ".zip") || has_tar_name(path)
}

fn has_tar_name(path: &Path) -> bool {
    TAR_ENDINGS.iter().any(|ending| has_ending(path, ending))
}

fn has_ending(path: &Path, ending: &str) -> bool {
    let path = path.as_os_str().as_encoded_bytes();
    path[path.len().saturating_sub(ending.len())..].eq_ignore_ascii_case(ending.as_bytes())
}

/// All that the directory or the headers of an archive tell.
struct ArchiveContents {
    /// In the order in which they are read.
    members: Vec<Member>,
    /// Whether members were left out because later ones have their names.
    has_dropped_repeats: bool,
    /// What ended the listing early.
    fault: Option<io::Error>,
}

impl ArchiveContents {
    fn read(file: &Arc<ArchiveFile>, kind: ArchiveKind, listing: &Listing) -> io::Result<Self> {
        match kind {
            ArchiveKind::Zip => zip::contents(file, listing.selector.selection.window_limit),
            ArchiveKind::Tar(codec) => tar::contents(file, codec, listing),
        }
    }
}

/// Lists the members of a file that may be an archive, or else the file itself.
pub(super) fn list(source: Source, listing: &mut Listing) -> ControlFlow<()> {
    let selector = listing.selector;
    if selector.excludes(&source) {
        return ControlFlow::Continue(());
    }
    let Some(file) = ArchiveFile::look_up(&source.path, selector) else {
        return listing.file(source);
    };
    let may_open = source.named || selector.selection.archives;
    let kind = match kind_of(&file, selector.selection.window_limit) {
        Ok(Some(kind)) => kind,
        Err(cause) if may_open && has_archive_name(&file.path) => {
            return listing.refuse(source, unlistable(&cause));
        }
        // A glob that is meant for its members must not hide that it has none.
        Ok(None)
            if may_open
                && is_empty_archive(&source.path, &file.stamp)
                && !selector.includes(&source) =>
        {
            return listing.refuse(source, empty_archive());
        }
        Ok(None) | Err(_) => return listing.file(source),
    };
    if !may_open {
        if !selector.includes(&source) {
            return ControlFlow::Continue(());
        }
        let cause = message!("skipped: an archive; {} reads it", OptionName::Archives);
        return listing.refuse(source, Problem::warning(ProblemKind::Archive, cause));
    }
    if let Condition::Refused(unsettled) = selector.condition_of(file.stamp) {
        return listing.postpone(source, *unsettled);
    }
    // As with a folder, an archive that is an argument is no part of its members' relative paths.
    let is_argument = source.named && (source.root as usize) < selector.selection.paths.len();
    let (root, root_depth) = (source.root, source.root_depth + u32::from(is_argument));
    let folder = MemberFolder { path: &file.path, root, root_depth, is_member_named: false };
    let listed = match kind {
        ArchiveKind::Tar(Some(codec)) => tar::list_packed(&folder, &file, codec, listing),
        _ => ArchiveContents::read(&file, kind, listing)
            .map(|it| listing.add_all(&folder, &file, it)),
    };
    listed.unwrap_or_else(|cause| listing.end_at_fault(source, cause, &file))
}

impl Listing<'_> {
    fn add_all(
        &mut self,
        folder: &MemberFolder,
        file: &ArchiveFile,
        ArchiveContents { members, has_dropped_repeats, fault }: ArchiveContents,
    ) -> ControlFlow<()> {
        let itself = || Source::new(file.path.clone(), folder.root, 0, false);
        if has_dropped_repeats {
            let cause = "several members have one name, and only the last of them is read";
            self.refuse(itself(), Problem::warning(ProblemKind::RepeatedMember, cause))?;
        }
        members.into_iter().try_for_each(|member| self.add_member(folder, member))?;
        match fault {
            Some(cause) => self.end_at_fault(itself(), cause, file),
            None => ControlFlow::Continue(()),
        }
    }

    /// Tells of what has kept the rest of an archive from being listed.
    fn end_at_fault(
        &mut self,
        mut source: Source,
        cause: io::Error,
        file: &ArchiveFile,
    ) -> ControlFlow<()> {
        if self.cancel.is_set() {
            return ControlFlow::Break(());
        }
        source.tar_place = Some(TarPlace::last(&file.path));
        self.refuse(source, unlistable(&file.blame(cause)))
    }

    /// Every shard must hear of an archive that waits, or it would forget the members it knows.
    fn postpone(&mut self, mut source: Source, unsettled: Problem) -> ControlFlow<()> {
        source.refuse(unsettled);
        self.sink.add(source)
    }
}

impl Source {
    /// A file of no bytes is read as an empty table. Under an archive's name, it is most likely a
    /// download that failed.
    pub(crate) fn empty_archive_warning(&self) -> Option<Problem> {
        is_empty_archive(&self.path, self.stamp()?).then(empty_archive)
    }
}

fn is_empty_archive(path: &Path, stamp: &Stamp) -> bool {
    stamp.size == 0 && has_archive_name(path)
}

fn empty_archive() -> Problem {
    let cause = "an archive of no bytes; did its download or copy fail?";
    Problem::warning(ProblemKind::EmptyArchive, cause)
}

fn unlistable(cause: &io::Error) -> Problem {
    Problem { kind: ProblemKind::UnreadableArchive, ..unreadable(cause) }
}

/// Goes by the file's content. Its name only decides where that is in doubt.
fn kind_of(file: &ArchiveFile, limit: WindowLimit) -> io::Result<Option<ArchiveKind>> {
    let start = first_bytes(file.open_at(0)?)?;
    let is_named_zip = has_ending(&file.path, ".zip");
    if is_zip(&start) {
        return Ok((is_named_zip || zip_document(&start).is_none()).then_some(ArchiveKind::Zip));
    }
    // A download that reserved its room and then failed has left zeros.
    if is_named_zip && !start.is_empty() && start.iter().all(|&byte| byte == 0) {
        return Ok(Some(ArchiveKind::Zip));
    }
    let codec = codec_of(&start);
    let start = match codec {
        Some(codec) => first_bytes(Decompressed::new(codec, file.open_at(0)?, limit)),
        None => Ok(start),
    };
    // A tar with no members is all zeros, and one whose first header is corrupt still has some.
    let may_be_tar = |start: &[u8]| start.contains(&0) && other_format_inside(start).is_none();
    let holds_tar = match start {
        Ok(start) => is_tar(&start) || (has_tar_name(&file.path) && may_be_tar(&start)),
        Err(_) => has_tar_name(&file.path),
    };
    if holds_tar {
        return Ok(Some(ArchiveKind::Tar(codec)));
    }
    Ok((is_named_zip && zip::has_end_record(file)?).then_some(ArchiveKind::Zip))
}
