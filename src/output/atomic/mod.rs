//! Files that appear whole or not at all.
//!
//! An [`AtomicFile`] is written beside its target: without any name where the system allows that,
//! and otherwise under a hidden one (see `hidden`). `prepare` makes sure that the contents are on
//! the disk, and [`PreparedFile::publish`] then gives them the target's name in one step. A job with
//! several outputs prepares them all before it publishes the first, so a full disk replaces none.
//! `queue` does the same for the many files of a folder, with one sync for a number of them.
//!
//! A device or a pipe cannot be replaced, so it is written in place.

mod hidden;
mod queue;
#[cfg(test)]
mod tests;

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

pub(super) use self::queue::PublishQueue;
use super::system;
use crate::escape::path_text;
use crate::problem::{Failure, Result};

pub(super) const BUFFER_BYTES: usize = 64 << 10;
/// Writing to the disk is started after this many bytes, so that little is left for the final sync.
const WRITEBACK_BYTES: u64 = 8 << 20;
/// This is Linux's own limit on a chain of symbolic links.
const MAX_LINKS: usize = 40;

/// The calls whose outcome depends on the file system. Tests put failing ones in their place.
#[derive(Clone, Copy, Debug)]
struct FileCalls {
    create_nameless: fn(&Path) -> Option<File>,
    check_close: fn(&File) -> io::Result<()>,
    sync: fn(&File) -> io::Result<()>,
}

const SYSTEM_CALLS: FileCalls = FileCalls {
    create_nameless: system::create_nameless,
    check_close: system::check_close,
    sync: File::sync_all,
};

/// A buffered file that takes its name on `commit`. Dropped before that, it changes nothing.
#[derive(Debug)]
pub(crate) struct AtomicFile {
    name: PendingName,
    file: BufWriter<File>,
    calls: FileCalls,
    bytes_since_writeback: u64,
}

/// A file that has been flushed and whose close has been checked. It may not be on the disk yet.
#[derive(Debug)]
struct WrittenFile {
    name: PendingName,
    file: File,
    calls: FileCalls,
}

/// A file that is on the disk and lacks only its name. Dropped, it changes nothing.
#[derive(Debug)]
#[must_use = "the file takes its name only when it is published"]
pub(crate) struct PreparedFile(WrittenFile);

/// The name that a file is to take, and the one that it has meanwhile.
///
/// Dropping it removes a hidden name. That must happen while the file is open and locked, or the
/// name could be another run's by then, so this comes before the file among a struct's fields.
#[derive(Debug)]
struct PendingName {
    /// The path as the user gave it, for messages.
    path: PathBuf,
    /// Where `path` leads once its symbolic links are followed.
    target: PathBuf,
    state: NameState,
}

#[derive(Debug, PartialEq)]
enum NameState {
    Nameless,
    Hidden(PathBuf),
    /// The file has been published, or it is a device or a pipe.
    InPlace,
}

impl AtomicFile {
    /// Starts a file, and removes any hidden ones that killed runs left for the same target.
    pub fn create(path: &Path) -> Result<Self> {
        let file = Self::create_without_sweep(path)?;
        hidden::sweep(&file.name.target);
        Ok(file)
    }

    /// Starts a file, and removes an abandoned hidden one only if that is in the way. The search
    /// for the others takes too many system calls to repeat for each file of a folder.
    pub(super) fn create_without_sweep(path: &Path) -> Result<Self> {
        Self::open(path, SYSTEM_CALLS).map_err(|cause| failed(path, cause))
    }

    /// Fails unless files can be made in `folder`.
    pub(super) fn probe(folder: &Path) -> Result<()> {
        let probe = Self::open(&folder.join(".floatmill-probe"), SYSTEM_CALLS);
        probe.map(drop).map_err(|cause| failed(folder, cause))
    }

    fn open(path: &Path, calls: FileCalls) -> io::Result<Self> {
        let new = |file, target, state| Self {
            name: PendingName { path: path.to_owned(), target, state },
            file: BufWriter::with_capacity(BUFFER_BYTES, file),
            calls,
            bytes_since_writeback: 0,
        };
        let Some((target, permissions)) = resolve(path)? else {
            return Ok(new(open_in_place(path)?, path.to_owned(), NameState::InPlace));
        };
        let atomic = match (calls.create_nameless)(folder_of(&target)) {
            Some(file) => new(file, target, NameState::Nameless),
            None => {
                let (file, name) = hidden::create(&target)?;
                new(file, target, NameState::Hidden(name))
            }
        };
        if let Some(permissions) = permissions {
            // A file system without modes refuses this, but then there is no mode to keep.
            let _ = atomic.file.get_ref().set_permissions(permissions);
        }
        Ok(atomic)
    }

    /// Whether bytes go straight to a device or pipe, where they cannot be revised.
    pub(super) fn is_stream(&self) -> bool {
        self.name.state == NameState::InPlace
    }

    /// The folder that the file will be in, or `None` for a device or a pipe.
    pub fn folder(&self) -> Option<&Path> {
        (!self.is_stream()).then(|| folder_of(&self.name.target))
    }

    /// Writes and flushes `contents`. An error names the file.
    pub fn write_whole(&mut self, contents: &[u8]) -> Result<()> {
        self.write_all(contents)
            .and_then(|()| self.flush())
            .map_err(|cause| self.name.failed(cause))
    }

    /// Does everything that can fail for lack of space or quota, and leaves the target as it is.
    pub fn prepare(self) -> Result<PreparedFile> {
        let mut written = self.finish_writing()?;
        if written.name.state != NameState::InPlace {
            written.sync()?;
        }
        if written.name.state == NameState::Nameless {
            written.take_hidden_name().map_err(|cause| written.name.failed(cause))?;
        }
        Ok(PreparedFile(written))
    }

    /// Makes the contents durable, then gives them the file's name.
    pub fn commit(self) -> Result<()> {
        self.prepare()?.publish()
    }

    fn finish_writing(mut self) -> Result<WrittenFile> {
        // A stream is checked too, since standard output may be a file on NFS.
        let checked =
            self.file.flush().and_then(|()| (self.calls.check_close)(self.file.get_ref()));
        checked.map_err(|cause| self.name.failed(cause))?;
        Ok(WrittenFile { name: self.name, file: self.file.into_parts().0, calls: self.calls })
    }

    fn start_writeback(&mut self) {
        let recent_bytes = std::mem::take(&mut self.bytes_since_writeback);
        let mut file = self.file.get_ref();
        if !self.is_stream()
            && let Ok(end) = file.stream_position()
        {
            system::start_writeback(file, end.saturating_sub(recent_bytes)..end);
        }
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.bytes_since_writeback += written as u64;
        if self.bytes_since_writeback >= WRITEBACK_BYTES {
            self.start_writeback();
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for AtomicFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

impl WrittenFile {
    fn sync(&self) -> Result<()> {
        (self.calls.sync)(&self.file).map_err(|cause| self.name.failed(cause))
    }

    fn take_hidden_name(&mut self) -> io::Result<()> {
        self.name.state = NameState::Hidden(hidden::link(&self.file, &self.name.target)?);
        Ok(())
    }

    /// Gives the file its target's name. It must have been synced.
    fn take_name(&mut self) -> io::Result<()> {
        if self.name.state == NameState::Nameless {
            match system::link(&self.file, &self.name.target) {
                // Only a rename can replace a file, and only a file with a name can be renamed.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    self.take_hidden_name()?
                }
                linked => linked?,
            }
        }
        if let NameState::Hidden(name) = &self.name.state {
            fs::rename(name, &self.name.target)?;
        }
        self.name.state = NameState::InPlace;
        Ok(())
    }
}

impl PreparedFile {
    /// Gives the file its name, in place of any file that had it.
    pub fn publish(self) -> Result<()> {
        let Self(mut file) = self;
        if file.name.state != NameState::InPlace {
            file.take_name().map_err(|cause| file.name.failed(cause))?;
            sync_folder(folder_of(&file.name.target));
        }
        Ok(())
    }
}

impl PendingName {
    fn failed(&self, cause: io::Error) -> Failure {
        failed(&self.path, cause)
    }
}

impl Drop for PendingName {
    fn drop(&mut self) {
        if let NameState::Hidden(name) = &self.state {
            let _ = fs::remove_file(name);
        }
    }
}

pub(crate) fn write_atomically(path: &Path, contents: &[u8]) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write_whole(contents)?;
    file.commit()
}

pub(super) fn failed(path: &Path, cause: io::Error) -> Failure {
    Failure::io(format!("cannot write {}", path_text(path)), cause)
}

/// Makes a folder's new names durable. The results are in place by now, so a folder that cannot be
/// synced is no failure.
fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

/// Follows links to the regular file that `path` means, and gives its mode if it exists.
/// Returns `None` for anything that must be written in place.
fn resolve(path: &Path) -> io::Result<Option<(PathBuf, Option<Permissions>)>> {
    let mut target = path.to_owned();
    for _ in 0..MAX_LINKS {
        let found = match fs::symlink_metadata(&target) {
            Err(error) if error.kind() == ErrorKind::NotFound && target.file_name().is_some() => {
                return Ok(Some((target, None)));
            }
            found => found?,
        };
        if found.is_file() {
            return Ok(Some((target, Some(found.permissions()))));
        }
        // The links in /proc stand for open descriptors, whose owners expect the bytes.
        if !found.is_symlink() || folder_of(&target).canonicalize()?.starts_with("/proc") {
            break;
        }
        target = folder_of(&target).join(fs::read_link(&target)?);
    }
    Ok(None)
}

fn open_in_place(path: &Path) -> io::Result<File> {
    // Opening these by name would not share the shell's position in a file, and fails for a socket.
    #[cfg(unix)]
    {
        use std::os::fd::AsFd;
        if path == Path::new("/dev/stdout") {
            return Ok(io::stdout().as_fd().try_clone_to_owned()?.into());
        }
        if path == Path::new("/dev/stderr") {
            return Ok(io::stderr().as_fd().try_clone_to_owned()?.into());
        }
    }
    File::options().append(true).open(path)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
