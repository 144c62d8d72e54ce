//! The hidden names that a file has on its way to its real one.
//!
//! Each target has the same short list of them in every run, so a later run finds what a killed
//! one left. A writer locks its file for as long as it lives: an unlocked one is abandoned.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::output::system;

/// How many writers one target may have at a time.
const MOST_WRITERS: usize = 64;

/// Creates a locked, empty file under a hidden name beside `target`.
pub(super) fn create(target: &Path) -> io::Result<(File, PathBuf)> {
    take_name(target, |name| {
        let file = File::create_new(name)?;
        // Until it is locked, another run may take the file for an abandoned one.
        let contested = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        if contested || !is_named(&file, name) {
            Err(ErrorKind::AlreadyExists.into())
        } else {
            Ok(file)
        }
    })
}

/// Locks a nameless file and gives it a hidden name beside `target`.
pub(super) fn link(file: &File, target: &Path) -> io::Result<PathBuf> {
    // Where locks do not work, no other run can lock the file and remove it either.
    let _ = file.try_lock();
    take_name(target, |name| system::link(file, name)).map(|((), name)| name)
}

/// Removes whatever killed runs left beside `target`.
pub(super) fn sweep(target: &Path) {
    for name in names(target) {
        remove_if_abandoned(&name);
    }
}

/// Calls `take` with each hidden name in turn, until one is free or can be freed.
fn take_name<T>(target: &Path, take: impl Fn(&Path) -> io::Result<T>) -> io::Result<(T, PathBuf)> {
    for name in names(target) {
        let taken = take(&name).or_else(|error| {
            let freed = error.kind() == ErrorKind::AlreadyExists && remove_if_abandoned(&name);
            if freed { take(&name) } else { Err(error) }
        });
        match taken {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            taken => return taken.map(|value| (value, name)),
        }
    }
    Err(io::Error::other(format!("{MOST_WRITERS} other runs are writing it")))
}

/// The hidden names of `target`. They are made from a hash, because the target's own name may
/// already be as long as a name can be.
pub(super) fn names(target: &Path) -> impl Iterator<Item = PathBuf> {
    let digest = Sha256::digest(target.file_name().unwrap_or_default().as_encoded_bytes());
    let hash = digest.iter().take(8).fold(0, |hash, &byte| hash << 8 | u64::from(byte));
    (0..MOST_WRITERS)
        .map(move |index| target.with_file_name(format!(".floatmill-{hash:016x}-{index}.tmp")))
}

fn remove_if_abandoned(name: &Path) -> bool {
    if !fs::symlink_metadata(name).is_ok_and(|found| found.is_file()) {
        return false;
    }
    // NFS locks only files that are open for writing, which a read-only output cannot be.
    let opened = File::options().write(true).open(name).or_else(|_| File::open(name));
    opened.is_ok_and(|file| {
        file.try_lock().is_ok() && is_named(&file, name) && fs::remove_file(name).is_ok()
    })
}

/// Whether `name` still leads to the open `file`.
#[cfg(unix)]
fn is_named(file: &File, name: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    match (file.metadata(), fs::symlink_metadata(name)) {
        (Ok(open), Ok(named)) => (open.dev(), open.ino()) == (named.dev(), named.ino()),
        _ => false,
    }
}

#[cfg(not(unix))]
fn is_named(_file: &File, name: &Path) -> bool {
    name.exists()
}
