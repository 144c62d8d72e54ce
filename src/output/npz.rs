//! NumPy's `.npz`: an uncompressed zip64 archive with an `.npy` for each file.

use std::io::{self, Seek, SeekFrom, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use super::npy;
use super::stream::OutputStream;
use crate::data::Precision;

/// The name of a file's array: its path, changed so that unzipping stays in one folder.
pub(super) fn key(shown: &str) -> String {
    let parts = shown.split(std::path::is_separator).filter(|part| !matches!(*part, "" | "."));
    let parts: Vec<_> = parts.map(|part| if part == ".." { "__" } else { part }).collect();
    parts.join("/").replace(|character: char| character == '\\' || character.is_control(), "_")
}

pub(super) struct NpzWriter {
    /// Declared first, so that it is dropped before the archive.
    _abandon: AbandonOnDrop,
    archive: ZipWriter<Abandonable>,
    precision: Precision,
}

impl NpzWriter {
    pub fn new(stream: OutputStream, precision: Precision) -> io::Result<Self> {
        let abandoned = Arc::new(AtomicBool::new(false));
        let _abandon = AbandonOnDrop(abandoned.clone());
        let stream = Abandonable { stream: stream.seekable()?, abandoned, position: 0, length: 0 };
        Ok(Self { _abandon, archive: ZipWriter::new(stream), precision })
    }

    /// Starts a file's array, and gives the place to write its rows.
    pub fn start_file(
        &mut self,
        shown: &str,
        shape: &[u64],
    ) -> io::Result<&mut (impl Write + use<>)> {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .last_modified_time(DateTime::default())
            .large_file(true);
        self.archive.start_file(key(shown) + ".npy", options).map_err(io_error)?;
        self.archive.write_all(&npy::header(self.precision, shape))?;
        Ok(&mut self.archive)
    }

    pub fn finish(self) -> io::Result<OutputStream> {
        Ok(self.archive.finish().map_err(io_error)?.stream)
    }
}

fn io_error(error: ZipError) -> io::Error {
    match error {
        ZipError::Io(cause) => cause,
        other => io::Error::other(other),
    }
}

/// A dropped `ZipWriter` completes its archive, and prints to standard error if it cannot. So
/// after a failure, or once the archive is given up, this stream only pretends to write.
struct Abandonable {
    stream: OutputStream,
    abandoned: Arc<AtomicBool>,
    position: u64,
    length: u64,
}

impl Abandonable {
    fn attempt(
        &mut self,
        action: impl FnOnce(&mut OutputStream) -> io::Result<()>,
    ) -> io::Result<()> {
        if self.abandoned.load(Relaxed) {
            return Ok(());
        }
        action(&mut self.stream).inspect_err(|_| self.abandoned.store(true, Relaxed))
    }
}

impl Write for Abandonable {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|stream| stream.write_all(bytes))?;
        self.position += bytes.len() as u64;
        self.length = self.length.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(OutputStream::flush)
    }
}

impl Seek for Abandonable {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
            SeekFrom::End(offset) => self.length.saturating_add_signed(offset),
        };
        if position != self.position {
            self.attempt(|stream| stream.seek(SeekFrom::Start(position)).map(drop))?;
            self.position = position;
        }
        Ok(position)
    }
}

struct AbandonOnDrop(Arc<AtomicBool>);

impl Drop for AbandonOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}
