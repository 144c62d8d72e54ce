//! The system calls behind atomic files that the standard library lacks.
//!
//! Linux has them all. Elsewhere each one does nothing or declines, and its caller takes a slower
//! way that needs only the standard library.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;

pub(super) use platform::*;

/// Returns the error that closing `file` would give, which dropping a `File` ignores. NFS and FUSE
/// may report a full disk or quota only there.
///
/// They report it at the close of any descriptor, so a duplicate is closed, and the file stays open
/// to keep its lock and to be linked.
#[cfg(unix)]
pub(super) fn check_close(file: &File) -> io::Result<()> {
    use std::os::fd::IntoRawFd;
    let duplicate = file.try_clone()?.into_raw_fd();
    // SAFETY: nothing else knows the duplicate, and it is not used again.
    Ok(unsafe { rustix::io::try_close(duplicate) }?)
}

#[cfg(not(unix))]
pub(super) fn check_close(_file: &File) -> io::Result<()> {
    Ok(())
}

/// How many files the process may have open, if there is a limit.
pub(super) fn descriptor_limit() -> Option<u64> {
    #[cfg(unix)]
    return rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    #[cfg(not(unix))]
    None
}

#[cfg(target_os = "linux")]
mod platform {
    use std::fs::{self, File, Metadata};
    use std::io;
    use std::num::NonZeroU64;
    use std::ops::Range;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;
    use std::sync::LazyLock;

    use rustix::fs::{Advice, AtFlags, CWD, Mode, OFlags};

    /// Creates a file in `folder` that vanishes with the process unless it is given to `link`.
    pub fn create_nameless(folder: &Path) -> Option<File> {
        static CAN_LINK: LazyLock<bool> = LazyLock::new(|| Path::new("/proc/self/fd").exists());
        if !*CAN_LINK {
            return None;
        }
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok().map(File::from)
    }

    /// Gives a nameless file a name. It fails if the name is taken.
    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        let descriptor = format!("/proc/self/fd/{}", file.as_raw_fd());
        Ok(rustix::fs::linkat(CWD, descriptor, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    /// Starts writing a range of the file to the disk, without waiting. The final sync reports any
    /// failure.
    ///
    /// This advice makes Linux write the range's dirty pages and evict its clean ones. So the range
    /// should be one that was just written, which then stays in the page cache.
    pub fn start_writeback(file: &File, range: Range<u64>) {
        let length = NonZeroU64::new(range.end - range.start);
        let _ = rustix::fs::fadvise(file, range.start, length, Advice::DontNeed);
    }

    /// A whole file system, which one `syncfs` and one flush of the disk make durable.
    pub struct FileSystem {
        /// `syncfs` reports the errors that have occurred since this was opened.
        folder: File,
        device: u64,
        /// Whether a `syncfs` that succeeds proves that every file was written.
        reports_errors: bool,
    }

    impl FileSystem {
        pub fn of(folder: &Path) -> Option<Self> {
            // These are ext4, XFS, Btrfs and tmpfs. FUSE, for one, ignores `syncfs`.
            const LOCAL_TYPES: [u32; 4] = [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994];
            let folder = File::open(folder).ok()?;
            let is_local =
                LOCAL_TYPES.contains(&(rustix::fs::fstatfs(&folder).ok()?.f_type as u32));
            // Older kernels return success whatever became of the data.
            let is_recent = kernel_version().is_some_and(|version| version >= (5, 8));
            let device = folder.metadata().ok()?.dev();
            Some(Self { folder, device, reports_errors: is_local && is_recent })
        }

        pub fn holds(&self, file: &Metadata) -> bool {
            file.dev() == self.device
        }

        /// Writes out every file, and returns whether that is proved to have worked. If it is not,
        /// each file needs a sync of its own, which has little left to do.
        pub fn sync(&mut self) -> bool {
            // An error is reported once and does not say whose it is. It may belong to a file that
            // is still being written, so no later success proves anything either.
            self.reports_errors &= rustix::fs::syncfs(&self.folder).is_ok();
            self.reports_errors
        }
    }

    fn kernel_version() -> Option<(u32, u32)> {
        let release = fs::read_to_string("/proc/sys/kernel/osrelease").ok()?;
        let mut numbers = release.split(|letter: char| !letter.is_ascii_digit());
        Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::fs::{File, Metadata};
    use std::io;
    use std::ops::Range;
    use std::path::Path;

    pub fn create_nameless(_folder: &Path) -> Option<File> {
        None
    }

    pub fn link(_file: &File, _name: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn start_writeback(_file: &File, _range: Range<u64>) {}

    pub enum FileSystem {}

    impl FileSystem {
        pub fn of(_folder: &Path) -> Option<Self> {
            None
        }

        pub fn holds(&self, _file: &Metadata) -> bool {
            match *self {}
        }

        pub fn sync(&mut self) -> bool {
            match *self {}
        }
    }
}
