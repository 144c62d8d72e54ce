//! What the members of zips and tars share: their paths, which of them belong to the job, and what
//! is said of those that are not read.

use std::io;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use super::has_archive_name;
use crate::cancel::Cancel;
use crate::problem::{Problem, ProblemKind};
use crate::source::store::{Content, Listing, ReadMethod, Store};
use crate::source::{Source, Stamp, TarPlace, path_from_bytes};

/// The longest path that Linux takes. A longer name is cut, and its member fails.
const MOST_NAME_BYTES: usize = 4096;

/// What is to be done with a member.
pub(super) enum MemberAction<T> {
    Read(T),
    Skip(ProblemKind, String),
    Fail(String),
}

impl<T> MemberAction<T> {
    pub fn symbolic_link() -> Self {
        let cause = "skipped: a symbolic link, which is not followed inside an archive";
        Self::Skip(ProblemKind::Link, cause.into())
    }

    pub fn special() -> Self {
        Self::Skip(ProblemKind::Special, "skipped: not a regular file".into())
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

    fn is_hidden(&self) -> bool {
        self.bytes.split(|&byte| byte == b'/').any(|part| part.starts_with(b"."))
    }
}

impl Listing<'_> {
    /// Deals with a member that is not to be read. Any other comes back with its source, which
    /// has yet to be given its store and to be added.
    pub(super) fn member<T>(
        &mut self,
        archive: &Source,
        name: &MemberName,
        tar_place: Option<TarPlace>,
        action: MemberAction<T>,
    ) -> ControlFlow<(), Option<(Source, T)>> {
        let selector = self.selector;
        // Unlike `join`, this takes no name for a drive.
        let mut path = archive.path.clone().into_os_string();
        path.extend([std::path::MAIN_SEPARATOR_STR.as_ref(), name.path().as_os_str()]);
        let mut source = Source::new(path.into(), archive.root, archive.root_depth, false);
        source.tar_place = tar_place;
        let is_selected = (selector.selection.hidden || !name.is_hidden())
            && selector.includes(&source)
            && !selector.excludes_below(&archive.path, &source);
        if !is_selected || !self.is_for_this_shard(&source) {
            return ControlFlow::Continue(None);
        }
        let fail = |source, cause| Source { store: Arc::new(FailedMember(cause)), ..source };
        let refused = match action {
            _ if name.is_cut => fail(source, format!("its name passes {MOST_NAME_BYTES} bytes")),
            MemberAction::Skip(kind, cause) => {
                source.refuse(Problem::warning(kind, cause));
                source
            }
            _ if has_archive_name(&source.path) => {
                let cause = "skipped: an archive inside an archive; unpack the outer one";
                source.refuse(Problem::warning(ProblemKind::NestedArchive, cause));
                source
            }
            MemberAction::Fail(cause) => fail(source, cause),
            MemberAction::Read(found) => return ControlFlow::Continue(Some((source, found))),
        };
        self.sink.add(refused).map_continue(|()| None)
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
