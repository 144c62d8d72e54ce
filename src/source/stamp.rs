//! Tells one version of a file from another, without reading it.

use std::fs::Metadata;
use std::time::{SystemTime, UNIX_EPOCH};

/// What changes when a file does. Times are nanoseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub size: u64,
    pub modified: i64,
    /// When the inode last changed, which no program can set back.
    pub changed: i64,
    /// A member of an archive has no inode, and keeps here whatever else tells it apart.
    pub inode: u64,
}

impl Stamp {
    /// A file that reports no size may still have content, which can change with no sign in its
    /// stamp. Those in /proc do.
    pub fn tells_of_content(&self) -> bool {
        self.size > 0
    }

    /// Whether both are of one version of a file. A new link or mode moves only the time of change.
    pub(super) fn is_version(&self, other: &Self) -> bool {
        (self.size, self.modified, self.inode) == (other.size, other.modified, other.inode)
    }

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
