//! Which files a job reads, in what order, and their bytes cut into blocks at line ends.

mod blocks;
mod decode;
mod mapping;
mod open;
mod order;
mod select;
mod walk;

use crate::escape::path_text;
use crate::problem::{Problem, ProblemKind};
use std::borrow::Cow;
use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

pub(crate) use self::blocks::{CACHE_LINE, SPAN, Stop, Text};
pub(crate) use self::decode::Decoding;
pub(crate) use self::open::{Io, Opened, changed};
pub(crate) use self::order::natural_key;
pub(crate) use self::select::{Selection, Selector, Shard, path_from_bytes, read_list, read_text};
pub(crate) use self::walk::walk;

/// One input.
#[derive(Debug)]
pub(crate) struct Source {
    /// The path given, joined with the rest.
    pub path: PathBuf,
    /// Which of the paths given this came from.
    pub root: u32,
    /// How many of the path's components are not part of `relative`.
    pub root_depth: u32,
    /// Given by the user rather than met on a walk.
    pub named: bool,
    pub origin: Origin,
    abandoned: AtomicBool,
}

#[derive(Debug)]
pub(crate) enum Origin {
    /// Listed, but not looked at yet.
    Unknown,
    File(Stamp),
    /// A FIFO or a device.
    Pipe,
    StandardInput,
    /// A copy of a pipe, for a job that reads its input twice.
    Spooled(File),
    /// Not to be read. An error fails the input, and anything less skips it.
    Refused(Box<Problem>),
}

impl Source {
    pub fn new(path: PathBuf, root: u32, root_depth: u32, named: bool, origin: Origin) -> Self {
        Self { path, root, root_depth, named, origin, abandoned: AtomicBool::new(false) }
    }

    /// The path below the directory given, or the bare name of a file given as an argument.
    pub fn relative(&self) -> &Path {
        let mut components = self.path.components();
        components.by_ref().take(self.root_depth as usize).for_each(drop);
        components.as_path()
    }

    pub fn shown(&self) -> Cow<'_, str> {
        path_text(&self.path)
    }

    pub fn stamp(&self) -> Option<&Stamp> {
        match &self.origin {
            Origin::File(stamp) => Some(stamp),
            _ => None,
        }
    }

    /// Zero where it is not known.
    pub fn size(&self) -> u64 {
        self.stamp().map_or(0, |stamp| stamp.size)
    }

    /// Since it was listed.
    pub fn has_changed(&self) -> bool {
        let now = || std::fs::metadata(&self.path).ok().map(|metadata| Stamp::of(&metadata));
        self.stamp().is_some_and(|&listed| now() != Some(listed))
    }

    /// Tells the workers that the file has failed, so that the rest need not be read.
    pub fn abandon(&self) {
        self.abandoned.store(true, Ordering::Relaxed);
    }

    pub fn is_abandoned(&self) -> bool {
        self.abandoned.load(Ordering::Relaxed)
    }
}

/// What changes when a file does. Times are nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub size: u64,
    pub modified: i64,
    /// When the inode last changed, which no program can set back.
    pub changed: i64,
    pub inode: u64,
}

impl Stamp {
    #[cfg(unix)]
    pub fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let nanos = |seconds: i64, rest| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
        Self {
            size: metadata.len(),
            modified: nanos(metadata.mtime(), metadata.mtime_nsec()),
            changed: nanos(metadata.ctime(), metadata.ctime_nsec()),
            inode: metadata.ino(),
        }
    }

    #[cfg(not(unix))]
    pub fn of(metadata: &Metadata) -> Self {
        let modified = metadata.modified().map_or(0, nanos_since_1970);
        Self { size: metadata.len(), modified, changed: modified, inode: 0 }
    }
}

pub(crate) fn nanos_since_1970(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}

pub(crate) fn unreadable(cause: &std::io::Error) -> Problem {
    match cause.get_ref() {
        Some(inner) if inner.is::<open::Changed>() => {
            Problem::error(ProblemKind::Changed, cause.to_string())
        }
        _ => Problem::error(ProblemKind::Unreadable, format!("cannot read: {cause}")),
    }
}
