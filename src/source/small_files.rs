//! Reads the small files that options name, such as a kernel or a list of paths.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::decode::as_utf8;
use crate::escape::path_text;
use crate::problem::{Failure, Result};

/// A small text file, or standard input for `-`.
pub(crate) fn read_text(path: &Path) -> Result<Vec<u8>> {
    let read = || -> io::Result<Vec<u8>> {
        let raw: Box<dyn Read> = if path == Path::new("-") {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path)?)
        };
        let mut bytes = Vec::new();
        as_utf8(raw, None).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().map_err(|cause| Failure::io(format!("cannot read {}", path_text(path)), cause))
}

/// The paths in a list of inputs: one a line, or ended by NULs as `find -print0` writes them.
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
