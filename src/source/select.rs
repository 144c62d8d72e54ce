//! Which of the files found belong to the job.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use globset::{GlobBuilder, GlobSet};
use sha2::{Digest, Sha256};

use super::store::has_archive_name;
use super::{Condition, Source, Stamp, WindowLimit, below, nanos_since_1970};
use crate::escape::path_text;
use crate::problem::{Failure, OptionName, Problem, ProblemKind, Result, message};
use crate::spec::Shard;

#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    pub paths: Vec<PathBuf>,
    /// The paths from a list, which keep their whole path as their relative one.
    pub listed: Vec<PathBuf>,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub hidden: bool,
    pub follow_links: bool,
    pub archives: bool,
    /// Listing a compressed tar decompresses it.
    pub window_limit: WindowLimit,
    pub shard: Option<Shard>,
    pub settle: Option<Duration>,
    /// What the job writes, and so never reads.
    pub own: Vec<PathBuf>,
}

/// A selection with its patterns compiled and its own files looked up.
pub(crate) struct Selector {
    pub(super) selection: Selection,
    include: Globs,
    exclude: Globs,
    own: Vec<Identity>,
    /// Files modified later than this are still being written.
    settled_by: Option<i64>,
}

impl Selector {
    /// An output directory must exist by now, to be recognised.
    pub fn new(selection: Selection) -> Result<Self> {
        let existing =
            selection.own.iter().filter_map(|path| Some((path, fs::metadata(path).ok()?)));
        let stored = existing.filter(|(_, metadata)| metadata.is_file() || metadata.is_dir());
        let own = stored.map(|(path, metadata)| identity(path, &metadata)).collect();
        let now = nanos_since_1970(SystemTime::now());
        let selector = Self {
            include: Globs::new(&selection.include)?,
            exclude: Globs::new(&selection.exclude)?,
            own,
            settled_by: selection.settle.map(|age| now - age.as_nanos().min(now as u128) as i64),
            selection,
        };
        if selector.selection.own.iter().any(|path| path.is_dir()) {
            let is_output = |path: &&PathBuf| {
                fs::metadata(path)
                    .is_ok_and(|found| found.is_dir() && selector.is_own(path, &found))
            };
            if let Some(path) = selector.selection.paths.iter().find(is_output) {
                let path = path_text(path);
                return Err(Failure::Usage(message!(
                    "{path} is both input and output: write to another directory"
                )));
            }
        }
        Ok(selector)
    }

    pub(super) fn is_own(&self, path: &Path, metadata: &Metadata) -> bool {
        !self.own.is_empty() && self.own.contains(&identity(path, metadata))
    }

    pub(super) fn excludes(&self, source: &Source) -> bool {
        self.exclude.match_any(&source.path, source.root_depth)
    }

    /// Whether a member of an archive is excluded, or any folder between the two is.
    pub(super) fn excludes_below(&self, archive: &Path, member: &Source) -> bool {
        let mut paths = member.path.ancestors().take_while(|&above| above != archive);
        !self.selection.exclude.is_empty()
            && paths.any(|path| self.exclude.match_any(path, member.root_depth))
    }

    pub(super) fn includes(&self, source: &Source) -> bool {
        self.selection.include.is_empty() || self.include.match_any(&source.path, source.root_depth)
    }

    /// The share is stored in state files, so the hash is part of their format.
    pub(super) fn is_in_shard(&self, source: &Source) -> bool {
        self.selection.shard.is_none_or(|Shard { index, count }| {
            let hash = Sha256::digest(source.relative().as_os_str().as_encoded_bytes());
            u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]) % count == index
        })
    }

    /// Holds back a file that may still be being written. A write moves both of its times to the
    /// present, so a date in the future does not pass for one.
    pub(super) fn condition_of(&self, stamp: Stamp) -> Condition {
        if self.settled_by.is_none_or(|time| stamp.modified.min(stamp.changed) <= time) {
            return Condition::Stored(stamp);
        }
        let cause = message!("left for next time: modified within {}", OptionName::Settle);
        Condition::Refused(Box::new(Problem::note(ProblemKind::Unsettled, cause)))
    }

    /// The only path as a walk would list it if it is a file, unless a walk has more to decide.
    pub fn only_file(&self) -> Option<Source> {
        let Selection { paths, listed, .. } = &self.selection;
        let ([path], []) = (&paths[..], &listed[..]) else { return None };
        let parent_depth = path.components().count().saturating_sub(1) as u32;
        let source = Source::new(path.clone(), 0, parent_depth, true);
        let is_chosen =
            self.includes(&source) && !self.excludes(&source) && self.is_in_shard(&source);
        (is_chosen && path != Path::new("-") && !has_archive_name(path)).then_some(source)
    }

    /// Looks a listed source up. `None` if it turns out to be the job's own output.
    pub fn examine(&self, mut source: Source) -> Option<Source> {
        if matches!(source.condition, Condition::Unexamined) {
            source.condition = source.store.examine(&source, self)?;
        }
        Some(source)
    }
}

#[cfg(unix)]
pub(super) type Identity = (u64, u64);
#[cfg(not(unix))]
pub(super) type Identity = PathBuf;

#[cfg(unix)]
pub(super) fn identity(_: &Path, metadata: &Metadata) -> Identity {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

#[cfg(not(unix))]
pub(super) fn identity(path: &Path, _: &Metadata) -> Identity {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// A pattern with no slash matches a name. One with a slash matches the relative or the whole path.
struct Globs {
    names: GlobSet,
    paths: GlobSet,
}

impl Globs {
    fn new(patterns: &[String]) -> Result<Self> {
        let set = |with_slash: bool| {
            let patterns = patterns.iter().map(|pattern| pattern.trim_end_matches('/'));
            let chosen = patterns.filter(|pattern| pattern.contains('/') == with_slash);
            let globs =
                chosen.map(|pattern| GlobBuilder::new(pattern).literal_separator(true).build());
            globs
                .collect::<Result<Vec<_>, _>>()
                .and_then(GlobSet::new)
                .map_err(|fault| Failure::Usage(fault.to_string().into()))
        };
        Ok(Self { names: set(false)?, paths: set(true)? })
    }

    fn match_any(&self, path: &Path, root_depth: u32) -> bool {
        let by_name = || path.file_name().is_some_and(|name| self.names.is_match(name));
        let by_path = || self.paths.is_match(below(path, root_depth)) || self.paths.is_match(path);
        (!self.names.is_empty() && by_name()) || (!self.paths.is_empty() && by_path())
    }
}
