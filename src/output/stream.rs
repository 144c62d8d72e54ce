//! The byte stream under every format.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Seek, SeekFrom, Stdout, Write};
use std::path::{Path, PathBuf};

use super::atomic::{self, AtomicFile, BUFFER_BYTES};
use crate::escape::path_text;
use crate::problem::{Failure, Result, message};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Destination {
    Stdout,
    File(PathBuf),
    /// A file for each input, in a tree that mirrors theirs.
    Directory(PathBuf),
}

impl Destination {
    /// Names the destination in a failure to write to it.
    pub fn failed(&self, cause: io::Error) -> Failure {
        match self {
            Self::Stdout => Failure::io("cannot write to standard output", cause),
            Self::File(path) | Self::Directory(path) => atomic::failed(path, cause),
        }
    }
}

pub(super) enum OutputStream {
    Stdout(BufWriter<Stdout>),
    File(AtomicFile),
    /// A nameless file that stands in for a pipe until the contents are final.
    Spooled(BufWriter<File>, Box<Self>),
    /// What is left in a library's writer once the real stream is taken back.
    Closed,
}

impl OutputStream {
    pub fn create(destination: &Destination) -> Result<Self> {
        match destination {
            Destination::Stdout => {
                Ok(Self::Stdout(BufWriter::with_capacity(BUFFER_BYTES, io::stdout())))
            }
            Destination::File(path) => AtomicFile::create(path).map(Self::File),
            Destination::Directory(path) => Err(Failure::Usage(message!(
                "{} is a directory, but this result is one table: name a file",
                path_text(path)
            ))),
        }
    }

    /// The folder that the bytes are going to, if they go to a file.
    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::File(file) => file.folder(),
            _ => None,
        }
    }

    /// The width of the terminal that the bytes are going to, if they go to one.
    pub fn terminal_width(&self) -> Option<usize> {
        match self {
            Self::Stdout(_) => terminal_width(),
            _ => None,
        }
    }

    /// The same stream, for a format that goes back to fill in sizes.
    pub fn seekable(self) -> io::Result<Self> {
        if self.folder().is_some() {
            return Ok(self);
        }
        let spool = tempfile::tempfile().map_err(spool_failed)?;
        Ok(Self::Spooled(BufWriter::with_capacity(BUFFER_BYTES, spool), Box::new(self)))
    }

    /// Writes out what is held back, and returns the file if there is one to publish.
    pub fn finish(self) -> io::Result<Option<AtomicFile>> {
        match self {
            Self::Stdout(mut stdout) => stdout.flush().map(|()| None),
            Self::File(file) => Ok(Some(file)),
            Self::Closed => unreachable!("a closed stream stays with its writer"),
            Self::Spooled(mut spool, mut stream) => {
                spool.rewind().map_err(spool_failed)?;
                io::copy(
                    &mut io::BufReader::with_capacity(BUFFER_BYTES, spool.get_ref()),
                    &mut stream,
                )?;
                stream.finish()
            }
        }
    }
}

impl Write for OutputStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Stdout(stdout) => stdout.write(bytes),
            Self::File(file) => file.write(bytes),
            Self::Spooled(spool, _) => spool.write(bytes).map_err(spool_failed),
            Self::Closed => Err(ErrorKind::NotConnected.into()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Stdout(stdout) => stdout.flush(),
            Self::File(file) => file.flush(),
            Self::Spooled(spool, _) => spool.flush().map_err(spool_failed),
            Self::Closed => Ok(()),
        }
    }
}

impl Seek for OutputStream {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match self {
            Self::Stdout(_) | Self::Closed => Err(ErrorKind::NotSeekable.into()),
            Self::File(file) => file.seek(to),
            Self::Spooled(spool, _) => spool.seek(to).map_err(spool_failed),
        }
    }
}

/// The characters in a line of standard output, if that is a terminal. `COLUMNS` overrides what
/// the terminal says.
pub(crate) fn terminal_width() -> Option<usize> {
    if !io::stdout().is_terminal() {
        return None;
    }
    let stated = std::env::var("COLUMNS").ok().and_then(|columns| columns.trim().parse().ok());
    let measured = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0);
    stated.filter(|&columns| columns > 0).or_else(measured).map(usize::from)
}

/// Says that it was the temporary folder that failed, not the destination.
pub(super) fn spool_failed(cause: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    let message = format!("cannot spool to {} (set TMPDIR): {cause}", path_text(&folder));
    io::Error::new(cause.kind(), message)
}
