//! Zip and tar archives, read as folders. Nothing is unpacked to disk.
//!
//! `zip` and `tar` list an archive, and make each member a store of one source. Any worker can open
//! a `zip_member` or a plain `tar_member`. A compressed tar, which is `packed`, can only be read
//! from its start, so one thread decompresses it for the workers by `delivery`. `member` turns the
//! names in an archive into paths, and `file` is the archive's own file.

mod delivery;
mod file;
mod member;
mod packed;
mod tar;
mod tar_member;
mod zip;
mod zip_member;

use std::fs::{self, Metadata};
use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

pub(crate) use self::delivery::ReadAhead;
use self::file::ArchiveFile;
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

pub(super) fn has_archive_name(path: &Path) -> bool {
    has_ending(path, ".zip") || has_tar_name(path)
}

fn has_tar_name(path: &Path) -> bool {
    TAR_ENDINGS.iter().any(|ending| has_ending(path, ending))
}

fn has_ending(path: &Path, ending: &str) -> bool {
    let path = path.as_os_str().as_encoded_bytes();
    path[path.len().saturating_sub(ending.len())..].eq_ignore_ascii_case(ending.as_bytes())
}

/// Lists the members of a file that may be an archive, or else the file itself.
pub(super) fn list(mut source: Source, listing: &mut Listing) -> ControlFlow<()> {
    let selector = listing.selector;
    if selector.excludes(&source) {
        return ControlFlow::Continue(());
    }
    let is_readable = |found: &Metadata| found.is_file() && !selector.is_own(&source.path, found);
    let Some(metadata) = fs::metadata(&source.path).ok().filter(is_readable) else {
        return listing.file(source);
    };
    let file = Arc::new(ArchiveFile { path: source.path.clone(), stamp: Stamp::of(&metadata) });
    let may_open = source.named || selector.selection.archives;
    let kind = match kind_of(&file, selector.selection.window_limit) {
        Ok(Some(kind)) => kind,
        Err(cause) if may_open && has_archive_name(&file.path) => {
            return listing.refuse(source, unlistable(&cause));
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
        // Every shard must hear of it, or it would forget the members that it knows.
        source.refuse(*unsettled);
        return listing.sink.add(source);
    }
    // As with a folder, an archive that is an argument is no part of its members' relative paths.
    let mut archive = Source::new(source.path.clone(), source.root, source.root_depth, false);
    if source.named && (source.root as usize) < selector.selection.paths.len() {
        archive.root_depth += 1;
    }
    let listed = match kind {
        ArchiveKind::Zip => zip::list(&archive, &file, listing),
        ArchiveKind::Tar(codec) => tar::list(&archive, &file, codec, listing),
    };
    match listed {
        Ok(flow) => flow,
        Err(_) if listing.cancel.is_set() => ControlFlow::Break(()),
        Err(cause) => {
            source.tar_place = Some(TarPlace::last(&source.path));
            listing.refuse(source, unlistable(&file.blame(cause)))
        }
    }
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

/// The problem of a path that cannot be looked up, if that is because it leads into an archive.
pub(super) fn leads_inside(path: &Path, cause: &io::Error) -> Option<Problem> {
    let is_inside = cause.kind() == io::ErrorKind::NotADirectory
        && path.ancestors().skip(1).any(|above| has_archive_name(above) && above.is_file());
    is_inside.then(|| {
        let cause = message!(
            "inside an archive: name the archive itself, and choose members with {}",
            OptionName::Include
        );
        Problem::error(ProblemKind::Unreadable, cause)
    })
}
