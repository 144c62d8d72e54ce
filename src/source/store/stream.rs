//! Pipes, devices and standard input. A writer may keep one silent for ever, so a read waits in
//! short spells and gives up when the job is cancelled. Otherwise its thread could not be joined.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::sync::Arc;

use super::{Content, ReadMethod, Store};
use crate::cancel::Cancel;
use crate::source::fault::job_has_ended;
use crate::source::{Source, Stamp};

/// A store of one stream.
pub(super) enum Pipe {
    StandardInput,
    /// A FIFO or a device, at the source's path.
    Named,
    /// A temporary file that holds all that a stream gave.
    Copied(File),
}

impl Store for Pipe {
    fn stamp(&self, _: &Source) -> Option<Stamp> {
        None
    }

    fn open(
        &self,
        source: &Source,
        _: ReadMethod,
        cancel: &Cancel,
    ) -> io::Result<Box<dyn Content>> {
        let file = match self {
            Self::StandardInput => None,
            Self::Named => Some(waiting::open(&source.path)?),
            Self::Copied(copy) => {
                let mut copy = copy.try_clone()?;
                copy.rewind()?;
                Some(copy)
            }
        };
        Ok(Box::new(OpenPipe { file, cancel: cancel.clone() }))
    }
}

/// Reads a stream to its end, and gives a store from which it can be read again.
pub(in crate::source) fn copy_of(source: &Source, cancel: &Cancel) -> io::Result<Arc<dyn Store>> {
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut source.open(ReadMethod::Read, cancel)?.reader(0)?, &mut copy)?;
    Ok(Arc::new(Pipe::Copied(copy)))
}

struct OpenPipe {
    /// `None` for standard input.
    file: Option<File>,
    cancel: Cancel,
}

impl Content for OpenPipe {
    fn reader(&self, _: u64) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(self))
    }
}

impl Read for &OpenPipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.cancel.is_set() {
            let read = match self.file.as_ref() {
                Some(mut file) if waiting::has_input(file)? => file.read(buffer),
                None if waiting::has_input(io::stdin())? => io::stdin().read(buffer),
                _ => continue,
            };
            if !matches!(&read, Err(cause) if cause.kind() == io::ErrorKind::WouldBlock) {
                return read;
            }
        }
        Err(job_has_ended())
    }
}

#[cfg(unix)]
mod waiting {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsFd;
    use std::path::Path;

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::fs::{Mode, OFlags};
    use rustix::io::Errno;

    const SPELL: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };

    /// A plain open of a FIFO would wait for its writer.
    pub fn open(path: &Path) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
    }

    /// Waits a short while for bytes or for the end of the stream.
    pub fn has_input(stream: impl AsFd) -> io::Result<bool> {
        match poll(&mut [PollFd::new(&stream, PollFlags::IN)], Some(&SPELL)) {
            Err(Errno::INTR) => Ok(false),
            ready => Ok(ready? > 0),
        }
    }
}

#[cfg(not(unix))]
mod waiting {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn open(path: &Path) -> io::Result<File> {
        File::open(path)
    }

    pub fn has_input<T>(_: T) -> io::Result<bool> {
        Ok(true)
    }
}
