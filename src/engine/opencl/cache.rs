//! Keeps built programs on disk, since a build takes seconds.
//!
//! The cache only ever saves time: whatever goes wrong with it, the program is built again.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::output::write_atomically;

/// Every new expression makes another program, so the oldest entries are removed beyond this many.
const MOST_ENTRIES: usize = 256;
const EXTENSION: &str = "clbin";

pub(crate) fn default_directory() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let shared = || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    variable("FLOATMILL_CACHE_DIR").or_else(|| Some(shared()?.join("floatmill")))
}

/// One program's file. It holds a checksum, a line that describes the program, and its binary.
pub(super) struct CacheEntry {
    path: PathBuf,
    key: String,
}

impl CacheEntry {
    /// `parts` is everything that the binary depends on.
    pub fn new(directory: &Path, parts: &[&str]) -> Self {
        let key: String =
            Sha256::digest(parts.join("\0")).iter().map(|byte| format!("{byte:02x}")).collect();
        Self { path: directory.join(format!("{key}.{EXTENSION}")), key }
    }

    /// Returns the description and the binary if their checksum holds. A driver may crash on a
    /// damaged binary.
    pub fn load(&self) -> Option<(String, Vec<u8>)> {
        let stored = fs::read(&self.path).ok()?;
        let (checksum, contents) = stored.split_first_chunk::<32>()?;
        if *checksum != self.checksum(contents) {
            return None;
        }
        let line_end = memchr::memchr(b'\n', contents)?;
        Some((
            str::from_utf8(&contents[..line_end]).ok()?.to_owned(),
            contents[line_end + 1..].to_vec(),
        ))
    }

    /// Returns `None` if any step failed, which a caller may ignore.
    pub fn store(&self, line: &str, binary: &[u8]) -> Option<()> {
        let directory = self.path.parent()?;
        fs::create_dir_all(directory).ok()?;
        let contents = [line.as_bytes(), b"\n", binary].concat();
        write_atomically(&self.path, &[&self.checksum(&contents), contents.as_slice()].concat())
            .ok()?;
        prune(directory)
    }

    fn checksum(&self, contents: &[u8]) -> [u8; 32] {
        Sha256::new().chain_update(&self.key).chain_update(contents).finalize().into()
    }
}

/// Removes the oldest entries while there are too many.
fn prune(directory: &Path) -> Option<()> {
    let paths = fs::read_dir(directory).ok()?.flatten().map(|entry| entry.path());
    let mut ours: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|found| found == EXTENSION)).collect();
    let excess = ours.len().checked_sub(MOST_ENTRIES)?;
    ours.sort_by_cached_key(|path| fs::metadata(path).and_then(|found| found.modified()).ok());
    ours[..excess].iter().try_for_each(fs::remove_file).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_comes_back_only_whole_and_under_its_own_key() {
        let directory = tempfile::tempdir().unwrap();
        let (entry, other) =
            (CacheEntry::new(directory.path(), &["a"]), CacheEntry::new(directory.path(), &["b"]));
        entry.store("note", b"\x01\n\x02");
        assert_eq!(entry.load(), Some(("note".into(), b"\x01\n\x02".to_vec())));
        fs::copy(&entry.path, &other.path).unwrap();
        assert_eq!(other.load(), None);
        let stored = fs::read(&entry.path).unwrap();
        fs::write(&entry.path, &stored[..stored.len() - 1]).unwrap();
        assert_eq!(entry.load(), None);
    }
}
