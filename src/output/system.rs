//! The system calls behind atomic files that the standard library lacks.
#![allow(unsafe_code)]

pub(super) use platform::*;

#[cfg(target_os = "linux")]
mod platform {
    use std::ffi::CString;
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::Path;
    use std::sync::LazyLock;

    /// Whether `sync_file_system` can stand in for a sync of each file.
    pub const SYNCS_FILE_SYSTEMS: bool = true;

    /// A file in `folder` that vanishes with the process unless it is given to `link`.
    pub fn create_nameless(folder: &Path) -> Option<File> {
        static CAN_LINK: LazyLock<bool> = LazyLock::new(|| Path::new("/proc/self/fd").exists());
        let open = || File::options().write(true).custom_flags(libc::O_TMPFILE).open(folder).ok();
        CAN_LINK.then(open)?
    }

    /// Names a nameless file. Fails if the name is taken.
    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        let from = CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
        let to = CString::new(name.as_os_str().as_bytes())?;
        let here = libc::AT_FDCWD;
        // SAFETY: both strings end in NUL and outlive the call.
        check(unsafe {
            libc::linkat(here, from.as_ptr(), here, to.as_ptr(), libc::AT_SYMLINK_FOLLOW)
        })
    }

    /// Starts writing the file's dirty pages. Only a hint: the final sync reports any failure.
    pub fn start_writeback(file: &File) {
        // SAFETY: the descriptor is open, and the call takes no pointer.
        unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
    }

    pub fn sync_file_system(folder: &Path) -> io::Result<()> {
        let folder = File::open(folder)?;
        // SAFETY: the descriptor is open, and the call takes no pointer.
        check(unsafe { libc::syncfs(folder.as_raw_fd()) })
    }

    fn check(status: libc::c_int) -> io::Result<()> {
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub const SYNCS_FILE_SYSTEMS: bool = false;

    pub fn create_nameless(_folder: &Path) -> Option<File> {
        None
    }

    pub fn link(_file: &File, _name: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn start_writeback(_file: &File) {}

    pub fn sync_file_system(_folder: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
