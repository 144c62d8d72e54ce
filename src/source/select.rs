//! Which of the files found belong to the job.

use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use globset::{GlobBuilder, GlobSet};
use sha2::{Digest, Sha256};

use super::{Origin, Source, Stamp, nanos_since_1970, unreadable};
use crate::escape::path_text;
use crate::problem::{Failure, Problem, ProblemKind, Result, message};

/// Share `index` of `count`, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shard {
    pub index: u32,
    pub count: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    pub paths: Vec<PathBuf>,
    /// From `--files-from`. These keep their whole path as their relative one.
    pub listed: Vec<PathBuf>,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub hidden: bool,
    pub follow_links: bool,
    pub shard: Option<Shard>,
    pub settle: Option<Duration>,
    /// What the job writes, and so never reads.
    pub own: Vec<PathBuf>,
}

/// A selection, ready to be asked.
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
        self.exclude.match_any(source)
    }

    pub(super) fn includes(&self, source: &Source) -> bool {
        self.selection.include.is_empty() || self.include.match_any(source)
    }

    /// The share is stored in state files, so the hash is part of their format.
    pub(super) fn is_in_shard(&self, source: &Source) -> bool {
        self.selection.shard.is_none_or(|Shard { index, count }| {
            let hash = Sha256::digest(source.relative().as_os_str().as_encoded_bytes());
            u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]) % count == index
        })
    }

    /// A write moves both times to the present, so a date in the future does not pass for one.
    fn is_unsettled(&self, stamp: &Stamp) -> bool {
        self.settled_by.is_some_and(|time| stamp.modified.min(stamp.changed) > time)
    }

    /// Finds out what a listed source is. False if it turns out to be the job's own output.
    pub fn examine(&self, source: &mut Source) -> bool {
        if !matches!(source.origin, Origin::Unknown) {
            return true;
        }
        let refused = |problem| Origin::Refused(Box::new(problem));
        source.origin = match fs::metadata(&source.path) {
            Err(cause) => refused(unreadable(&cause)),
            Ok(metadata) if self.is_own(&source.path, &metadata) => return false,
            Ok(metadata) if metadata.is_file() => match Stamp::of(&metadata) {
                stamp if self.is_unsettled(&stamp) => refused(Problem::note(
                    ProblemKind::Unsettled,
                    "left for next time: modified within --settle",
                )),
                stamp => Origin::File(stamp),
            },
            Ok(_) if source.named => Origin::Pipe,
            Ok(_) => refused(Problem::warning(
                ProblemKind::Special,
                "skipped: not a regular file; name it to read it",
            )),
        };
        true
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

    fn match_any(&self, source: &Source) -> bool {
        let by_name = || source.path.file_name().is_some_and(|name| self.names.is_match(name));
        let by_path =
            || self.paths.is_match(source.relative()) || self.paths.is_match(&source.path);
        (!self.names.is_empty() && by_name()) || (!self.paths.is_empty() && by_path())
    }
}

/// A small text file, or standard input for `-`.
pub(crate) fn read_text(path: &Path) -> Result<Vec<u8>> {
    let read = || -> io::Result<Vec<u8>> {
        let raw: Box<dyn Read> = if path == Path::new("-") {
            Box::new(io::stdin())
        } else {
            Box::new(fs::File::open(path)?)
        };
        let mut bytes = Vec::new();
        super::decode::as_utf8(raw, None).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().map_err(|cause| Failure::io(format!("cannot read {}", path_text(path)), cause))
}

/// The paths in a `--files-from` list: one a line, or ended by NULs as `find -print0` writes them.
pub(crate) fn read_list(list: &Path) -> Result<Vec<PathBuf>> {
    let bytes = read_text(list)?;
    let ends: &[u8] = if bytes.contains(&0) { b"\0" } else { b"\r\n" };
    let names =
        bytes.split(|byte| ends.contains(byte)).filter(|name| !name.trim_ascii().is_empty());
    Ok(names.map(path_from_bytes).collect())
}

#[cfg(unix)]
pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}
