//! Paths that lead into an archive, to a member or to a folder: `a.zip/day1/r0.txt`, `a.zip/day1`.
//!
//! A list may name thousands of members of one archive, so its contents are read into an index,
//! which serves the paths that follow.

use std::collections::HashMap;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::file::ArchiveFile;
use super::member::{Member, MemberFolder, MemberName};
use super::{ArchiveContents, ArchiveKind, kind_of};
use crate::problem::{Problem, ProblemKind};
use crate::source::fault::duplicate;
use crate::source::store::Listing;
use crate::source::{Condition, Source, unreadable};

/// Lists what a path leads to inside an archive. `cause` is why it could not be looked up on disk,
/// which is told if it leads into none.
pub(in crate::source) fn list_inside(
    given: Source,
    cause: &io::Error,
    listing: &mut Listing,
) -> ControlFlow<()> {
    let Some((file, kind, inner)) = archive_above(&given.path, listing) else {
        return listing.refuse(given, unreadable(cause));
    };
    if let Condition::Refused(unsettled) = listing.selector.condition_of(file.stamp) {
        return listing.postpone(given, *unsettled);
    }
    let is_first_path = !listing.indexes.all.contains_key(&file.path);
    let index = index_of(&file, kind, listing);
    let (members, contents) = (index.members_at(&inner), &index.contents);
    let fault = contents.fault.as_ref().map(duplicate);
    if members.is_empty() {
        let absent = "cannot read: the archive has no such member";
        return match fault {
            Some(fault) => listing.end_at_fault(given, fault, &file),
            None => listing.refuse(given, Problem::error(ProblemKind::Unreadable, absent)),
        };
    }
    // A member is listed from the folder that holds it, and so keeps its name as its relative path.
    let is_member_named = members.iter().any(|member| member.name.path() == inner);
    let depth = inner.components().count() - usize::from(is_member_named);
    let path: PathBuf = file.path.iter().chain(inner.iter().take(depth)).collect();
    let is_argument = (given.root as usize) < listing.selector.selection.paths.len();
    let root_depth = if is_argument { path.components().count() as u32 } else { 0 };
    let folder = MemberFolder { path: &path, root: given.root, root_depth, is_member_named };
    let below = |member: &Member| Member { name: member.name.below(depth), ..member.clone() };
    // What concerns the whole archive is told once.
    let chosen = ArchiveContents {
        members: members.into_iter().map(below).collect(),
        has_dropped_repeats: contents.has_dropped_repeats && is_first_path,
        fault: fault.filter(|_| is_first_path),
    };
    listing.add_all(&folder, &file, chosen)
}

/// The archive that a path passes through, and the rest of the path.
fn archive_above(
    path: &Path,
    listing: &Listing,
) -> Option<(Arc<ArchiveFile>, ArchiveKind, PathBuf)> {
    // Without the slash at its end, `a.zip/` is its own archive.
    let path = path.components().as_path();
    let above = path.ancestors().find(|above| above.exists())?;
    let file = ArchiveFile::look_up(above, listing.selector)?;
    let kind = match listing.indexes.get(above) {
        Some(index) => index.kind,
        None => kind_of(&file, listing.selector.selection.window_limit).ok()??,
    };
    let rest = path.strip_prefix(above).ok()?.as_os_str().as_encoded_bytes();
    let inner = if rest.is_empty() { PathBuf::new() } else { MemberName::new(rest).path() };
    Some((file, kind, inner))
}

/// The archives that paths have led into. Only the latest index is kept, so a list that goes
/// through many archives takes little memory. One that is needed again is then kept for good, so
/// a list that goes back and forth takes linear time.
#[derive(Default)]
pub(in crate::source) struct ArchiveIndexes {
    all: HashMap<PathBuf, Option<Rc<ArchiveIndex>>>,
    latest: Option<(PathBuf, Rc<ArchiveIndex>)>,
}

impl ArchiveIndexes {
    fn get(&self, archive: &Path) -> Option<&Rc<ArchiveIndex>> {
        match &self.latest {
            Some((path, index)) if path == archive => Some(index),
            _ => self.all.get(archive)?.as_ref(),
        }
    }

    fn insert(&mut self, archive: &Path, index: &Rc<ArchiveIndex>) {
        let is_needed_again = self.all.contains_key(archive);
        self.all.insert(archive.to_owned(), is_needed_again.then(|| index.clone()));
        self.latest = Some((archive.to_owned(), index.clone()));
    }
}

fn index_of(file: &Arc<ArchiveFile>, kind: ArchiveKind, listing: &mut Listing) -> Rc<ArchiveIndex> {
    if let Some(index) = listing.indexes.get(&file.path) {
        return index.clone();
    }
    let contents = ArchiveContents::read(file, kind, listing).unwrap_or_else(|cause| {
        ArchiveContents { members: Vec::new(), has_dropped_repeats: false, fault: Some(cause) }
    });
    let mut by_name: Vec<_> = contents.members.iter().map(|it| it.name.path()).zip(0..).collect();
    by_name.sort_unstable();
    let index = Rc::new(ArchiveIndex { kind, contents, by_name });
    listing.indexes.insert(&file.path, &index);
    index
}

struct ArchiveIndex {
    kind: ArchiveKind,
    contents: ArchiveContents,
    /// Each member's name and number. Paths sort by component, so a folder's members are adjacent.
    by_name: Vec<(PathBuf, usize)>,
}

impl ArchiveIndex {
    /// The members that have this name, or else those below it, in the order in which they are read.
    fn members_at(&self, inner: &Path) -> Vec<&Member> {
        let rest = &self.by_name[self.by_name.partition_point(|(name, _)| **name < *inner)..];
        let is_file = rest.first().is_some_and(|(name, _)| name == inner);
        let is_wanted = |name: &Path| if is_file { name == inner } else { name.starts_with(inner) };
        let found = rest.iter().take_while(|(name, _)| is_wanted(name));
        let mut numbers: Vec<_> = found.map(|&(_, number)| number).collect();
        numbers.sort_unstable();
        numbers.into_iter().map(|number| &self.contents.members[number]).collect()
    }
}
