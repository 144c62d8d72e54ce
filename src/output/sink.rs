//! The byte stream under every format.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Seek, SeekFrom, Stdout, Write};

use super::atomic::{self, AtomicFile, BUFFER_BYTES};
use super::format::Destination;
use crate::problem::{Failure, Result, message};

pub(super) enum Sink {
    Stdout(BufWriter<Stdout>),
    File(AtomicFile),
    /// A nameless file that stands in for a pipe until the contents are final.
    Spooled(BufWriter<File>, Box<Sink>),
    /// What is left in a library's writer once the real sink is taken back.
    Closed,
}

impl Sink {
    pub fn create(destination: &Destination) -> Result<Self> {
        match destination {
            Destination::Stdout => {
                Ok(Self::Stdout(BufWriter::with_capacity(BUFFER_BYTES, io::stdout())))
            }
            Destination::File(path) => AtomicFile::create(path).map(Self::File),
            Destination::Directory(path) => Err(Failure::Usage(message!(
                "{} is a directory, but this result is one table; give -o a file name",
                super::path_text(path)
            ))),
        }
    }

    /// The same sink, for a format that goes back to fill in sizes.
    pub fn seekable(self) -> io::Result<Self> {
        match &self {
            Self::File(file) if !file.is_stream() => Ok(self),
            _ => {
                let spool = tempfile::tempfile().map_err(spool_failed)?;
                Ok(Self::Spooled(BufWriter::with_capacity(BUFFER_BYTES, spool), Box::new(self)))
            }
        }
    }

    pub fn commit(self, destination: &Destination) -> Result<()> {
        self.finish(destination)?.map_or(Ok(()), AtomicFile::commit)
    }

    /// Writes out what is held back, and returns the file if there is one to publish.
    pub fn finish(self, destination: &Destination) -> Result<Option<AtomicFile>> {
        match self {
            Self::Stdout(mut stdout) => stdout.flush().map(|()| None).map_err(failed(destination)),
            Self::File(file) => Ok(Some(file)),
            Self::Closed => unreachable!("a closed sink stays with its writer"),
            Self::Spooled(mut spool, mut sink) => {
                spool.rewind().map_err(spool_failed).map_err(failed(destination))?;
                let mut spool = io::BufReader::with_capacity(BUFFER_BYTES, spool.get_ref());
                io::copy(&mut spool, &mut sink).map_err(failed(destination))?;
                sink.finish(destination)
            }
        }
    }
}

impl Write for Sink {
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

impl Seek for Sink {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match self {
            Self::Stdout(_) | Self::Closed => Err(ErrorKind::NotSeekable.into()),
            Self::File(file) => file.seek(to),
            Self::Spooled(spool, _) => spool.seek(to).map_err(spool_failed),
        }
    }
}

/// Names the destination in a failure to write to it.
pub(super) fn failed(destination: &Destination) -> impl Fn(io::Error) -> Failure {
    move |cause| match destination {
        Destination::Stdout => Failure::io("cannot write to standard output", cause),
        Destination::File(path) | Destination::Directory(path) => atomic::failed(path, cause),
    }
}

/// Says that it was the temporary folder that failed, not the destination.
pub(super) fn spool_failed(cause: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    let message = format!("cannot spool to {} (set TMPDIR): {cause}", folder.display());
    io::Error::new(cause.kind(), message)
}
