//! What the members of zips and tars share: their paths, which of them belong to the job, and what
//! is said of those that are not read.

use std::io;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::has_archive_name;
use super::packed::{PackedMember, PackedTar};
use super::tar_member::TarMember;
use super::zip_member::ZipMember;
use crate::cancel::Cancel;
use crate::problem::{Problem, ProblemKind};
use crate::source::store::{Content, Listing, ReadMethod, Store};
use crate::source::{Source, Stamp, TarPlace, path_from_bytes};

/// The longest path that Linux takes. A longer name is cut, and its member fails.
const MOST_NAME_BYTES: usize = 4096;

/// A file in an archive, as its header or the directory tells of it.
#[derive(Clone)]
pub(super) struct Member<T = MemberLocation> {
    pub name: MemberName,
    pub tar_place: Option<TarPlace>,
    pub action: MemberAction<T>,
}

/// Where a member's bytes are.
#[derive(Clone)]
pub(super) enum MemberLocation {
    Zip(ZipMember),
    Tar(TarMember),
    Packed(Arc<PackedTar>, Range<u64>),
}

/// The folder whose members are being listed: an archive, or a folder inside one.
pub(super) struct MemberFolder<'a> {
    pub path: &'a Path,
    pub root: u32,
    pub root_depth: u32,
    /// Whether the user gave the member's own path.
    pub is_member_named: bool,
}

/// What is to be done with a member.
#[derive(Clone)]
pub(super) enum MemberAction<T> {
    Read(T),
    Skip(ProblemKind, String),
    Fail(String),
}

impl<T> MemberAction<T> {
    pub fn symbolic_link() -> Self {
        let cause = "a symbolic link, which is not followed inside an archive";
        Self::Skip(ProblemKind::Link, cause.into())
    }

    pub fn special() -> Self {
        Self::Skip(ProblemKind::Special, "not a regular file".into())
    }
}

/// A member's name, made into a relative path that stays below the archive.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct MemberName {
    bytes: Vec<u8>,
    is_cut: bool,
}

impl MemberName {
    /// Drops a leading slash, and writes `__` for `..`, as the key of an array does.
    pub fn new(stored: &[u8]) -> Self {
        let is_separator = |&byte: &u8| byte.is_ascii() && std::path::is_separator(byte.into());
        let parts = stored[..stored.len().min(MOST_NAME_BYTES)].split(is_separator);
        let parts = parts.filter(|part| !matches!(*part, b"" | b"."));
        let parts: Vec<_> = parts.map(|part| if part == b".." { b"__" } else { part }).collect();
        let mut bytes = if parts.is_empty() { b"_".to_vec() } else { parts.join(&b'/') };
        bytes.iter_mut().filter(|byte| **byte == 0).for_each(|byte| *byte = b'_');
        Self { bytes, is_cut: stored.len() > MOST_NAME_BYTES }
    }

    pub fn path(&self) -> PathBuf {
        path_from_bytes(&self.bytes)
    }

    /// The name without its first folders.
    pub fn below(&self, depth: usize) -> Self {
        let rest = self.bytes.splitn(depth + 1, |&byte| byte == b'/').last().unwrap_or_default();
        Self { bytes: rest.to_vec(), is_cut: self.is_cut }
    }

    fn is_hidden(&self) -> bool {
        self.bytes.split(|&byte| byte == b'/').any(|part| part.starts_with(b"."))
    }
}

impl Listing<'_> {
    /// Passes on a member of an archive that has already been listed.
    pub(super) fn add_member(&mut self, folder: &MemberFolder, member: Member) -> ControlFlow<()> {
        let Some((source, location)) = self.select_member(folder, member)? else {
            return ControlFlow::Continue(());
        };
        let store: Arc<dyn Store> = match location {
            MemberLocation::Zip(member) => Arc::new(member),
            MemberLocation::Tar(member) => Arc::new(member),
            MemberLocation::Packed(tar, bytes) => Arc::new(PackedMember::new(tar, bytes)),
        };
        let source = Source { store, ..source };
        match &mut self.ahead {
            Some(ahead) => ahead.add_listed(source, self.sink),
            None => self.sink.add(source),
        }
    }

    /// Deals with a member that is not to be read. Any other comes back with its source, which
    /// has yet to be given its store and to be added.
    pub(super) fn select_member<T>(
        &mut self,
        folder: &MemberFolder,
        Member { name, tar_place, mut action }: Member<T>,
    ) -> ControlFlow<(), Option<(Source, T)>> {
        let (selector, named) = (self.selector, folder.is_member_named);
        // Unlike `join`, this takes no name for a drive.
        let mut path = folder.path.as_os_str().to_owned();
        path.extend([std::path::MAIN_SEPARATOR_STR.as_ref(), name.path().as_os_str()]);
        let mut source = Source::new(path.into(), folder.root, folder.root_depth, named);
        source.tar_place = tar_place;
        let is_selected = (selector.selection.hidden || named || !name.is_hidden())
            && selector.includes(&source)
            && !selector.excludes_below(folder.path, &source);
        if !is_selected || !self.is_for_this_shard(&source) {
            return ControlFlow::Continue(None);
        }
        if name.is_cut {
            action = MemberAction::Fail(format!("its name passes {MOST_NAME_BYTES} bytes"));
        } else if has_archive_name(&source.path) && !matches!(action, MemberAction::Skip(..)) {
            let cause = "an archive inside an archive; unpack the outer one";
            action = MemberAction::Skip(ProblemKind::NestedArchive, cause.into());
        }
        match action {
            MemberAction::Read(found) => return ControlFlow::Continue(Some((source, found))),
            // What a walk skips is an error if it was asked for, unless another takes its place.
            MemberAction::Skip(kind, cause) if !named || kind == ProblemKind::RepeatedMember => {
                source.refuse(Problem::warning(kind, format!("skipped: {cause}")));
            }
            MemberAction::Skip(_, cause) | MemberAction::Fail(cause) => {
                source.store = Arc::new(FailedMember(cause));
            }
        }
        self.sink.add(source).map_continue(|()| None)
    }
}

/// A member that is known to be unreadable. It fails when it is opened, as a file would.
struct FailedMember(String);

impl Store for FailedMember {
    /// No state trusts a stamp without a size.
    fn stamp(&self, _: &Source) -> Option<Stamp> {
        Some(Stamp::default())
    }

    fn open(&self, _: &Source, _: ReadMethod, _: &Cancel) -> io::Result<Box<dyn Content>> {
        Err(io::Error::other(self.0.clone()))
    }
}

#[cfg(test)]
mod tests {
    use std::path::{Component, Path};

    use super::*;

    #[test]
    fn a_name_stays_below_its_archive() {
        let path = |name: &str| MemberName::new(name.as_bytes()).path();
        assert_eq!(path("/a//./b/../c\0"), Path::new("a/b/__/c_"));
        assert_eq!(path("./"), Path::new("_"));
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let name: String =
                (0..rng.usize(..9)).map(|_| ['.', '/', 'a'][rng.usize(..3)]).collect();
            let path = path(&name);
            assert!(path.components().all(|part| matches!(part, Component::Normal(_))), "{name}");
            assert!(path.file_name().is_some(), "{name}");
        }
    }
}
