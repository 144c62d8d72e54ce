//! Files that appear whole or not at all.

mod hidden;
#[cfg(test)]
mod tests;

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::{path_text, system};
use crate::problem::{Failure, Result};

pub(super) const BUFFER_BYTES: usize = 64 << 10;
/// The disk is set to work this often, so that little is left for the final sync.
const WRITEBACK_BYTES: usize = 8 << 20;
/// Linux's own limit on a chain of symbolic links.
const MAX_LINKS: usize = 40;

/// A buffered file that takes its name on `commit`. Dropped before that, it changes nothing.
#[derive(Debug)]
pub(crate) struct AtomicFile {
    file: BufWriter<File>,
    /// As the user gave it.
    path: PathBuf,
    /// Where `path` leads.
    target: PathBuf,
    stage: Stage,
    bytes_since_writeback: usize,
}

#[derive(Debug, PartialEq)]
enum Stage {
    Nameless,
    Hidden(PathBuf),
    /// Committed, or a device or pipe, which cannot be replaced.
    InPlace,
}

impl AtomicFile {
    pub fn create(path: &Path) -> Result<Self> {
        let file =
            Self::open(path, system::create_nameless).map_err(|cause| failed(path, cause))?;
        hidden::sweep(&file.target);
        Ok(file)
    }

    /// For one of thousands: litter is removed only where it is in the way.
    pub(super) fn create_in_bulk(path: &Path) -> Result<Self> {
        Self::open(path, system::create_nameless).map_err(|cause| failed(path, cause))
    }

    /// Fails unless files can be made in `folder`.
    pub(super) fn probe(folder: &Path) -> Result<()> {
        let probe = Self::open(&folder.join(".floatmill-probe"), system::create_nameless);
        probe.map(drop).map_err(|cause| failed(folder, cause))
    }

    fn open(path: &Path, create_nameless: fn(&Path) -> Option<File>) -> io::Result<Self> {
        let new = |file, target, stage| Self {
            file: BufWriter::with_capacity(BUFFER_BYTES, file),
            path: path.to_owned(),
            target,
            stage,
            bytes_since_writeback: 0,
        };
        let Some((target, permissions)) = resolve(path)? else {
            return Ok(new(open_in_place(path)?, path.to_owned(), Stage::InPlace));
        };
        let atomic = match create_nameless(folder_of(&target)) {
            Some(file) => new(file, target, Stage::Nameless),
            None => {
                let (file, name) = hidden::create(&target)?;
                new(file, target, Stage::Hidden(name))
            }
        };
        if let Some(permissions) = permissions {
            // File systems without modes refuse, and have none to keep.
            let _ = atomic.file.get_ref().set_permissions(permissions);
        }
        Ok(atomic)
    }

    /// Whether bytes go straight to a device or pipe, where they cannot be revised.
    pub(super) fn is_stream(&self) -> bool {
        self.stage == Stage::InPlace
    }

    /// Writes out `contents`, so that a full disk shows before any other result is replaced.
    pub fn write_whole(&mut self, contents: &[u8]) -> Result<()> {
        self.write_all(contents)
            .and_then(|()| self.flush())
            .map_err(|cause| failed(&self.path, cause))
    }

    /// Makes the contents durable, then gives them the file's name.
    pub fn commit(mut self) -> Result<()> {
        self.publish(true).map_err(|cause| failed(&self.path, cause))
    }

    /// Commits, and leaves durability to a later sync of the whole file system if there is one.
    pub(super) fn commit_in_bulk(mut self) -> Result<()> {
        self.publish(!system::SYNCS_FILE_SYSTEMS).map_err(|cause| failed(&self.path, cause))
    }

    fn publish(&mut self, durably: bool) -> io::Result<()> {
        self.file.flush()?;
        if self.is_stream() {
            return Ok(());
        }
        let file = self.file.get_ref();
        if durably {
            file.sync_all()?;
        }
        if self.stage == Stage::Nameless {
            match system::link(file, &self.target) {
                // Only a rename can replace a file, and only a file with a name can be renamed.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    self.stage = Stage::Hidden(hidden::link(file, &self.target)?);
                }
                linked => linked?,
            }
        }
        if let Stage::Hidden(name) = &self.stage {
            fs::rename(name, &self.target)?;
        }
        self.stage = Stage::InPlace;
        if durably {
            // The result is in place, so a folder that cannot be synced is no failure.
            let _ = File::open(folder_of(&self.target)).and_then(|folder| folder.sync_all());
        }
        Ok(())
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.bytes_since_writeback += written;
        if self.bytes_since_writeback >= WRITEBACK_BYTES {
            self.bytes_since_writeback = 0;
            system::start_writeback(self.file.get_ref());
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

impl Drop for AtomicFile {
    fn drop(&mut self) {
        if let Stage::Hidden(name) = &self.stage {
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

/// Follows links to the regular file that `path` means, and gives its mode if it exists.
/// `None` for anything that must be written in place.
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
    // Reopening would not share the shell's place in a file, and fails for a socket.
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
