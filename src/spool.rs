//! Chunks kept for later: in memory up to a budget, then in a nameless temporary file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::mem::replace;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::Pod;

use crate::cancel::Cancel;
use crate::escape::path_text;
use crate::problem::{Failure, OptionName, Result, message};

/// While a spool is drained, its room on disk is given back in steps of this size.
const RELEASE_BYTES: u64 = 4 << 20;

#[derive(Debug)]
pub(crate) struct Spool<T> {
    budget: usize,
    held: Vec<Vec<T>>,
    held_bytes: usize,
    /// The chunks that came after the budget ran out, and the length of each.
    spilled: Option<(SpillFile, Vec<usize>)>,
    /// Where to spill, if not in the system's temporary folder.
    folder: Option<PathBuf>,
    len: u64,
    cancel: Option<Cancel>,
}

impl<T: Pod> Spool<T> {
    /// A spool that holds at most `budget` bytes in memory.
    pub fn new(budget: usize) -> Self {
        let (held, spilled, folder, cancel) = Default::default();
        Self { budget, held, held_bytes: 0, spilled, folder, len: 0, cancel }
    }

    /// Makes a replay end early once `cancel` is set.
    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }

    pub fn in_folder(self, folder: Option<PathBuf>) -> Self {
        Self { folder, ..self }
    }

    pub fn cancel(&self) -> Cancel {
        self.cancel.clone().unwrap_or_default()
    }

    /// The number of items in all chunks.
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn push(&mut self, chunk: Vec<T>) -> Result<()> {
        self.len += chunk.len() as u64;
        let bytes = chunk.capacity() * size_of::<T>();
        if self.spilled.is_none() && self.held_bytes + bytes <= self.budget {
            self.held_bytes += bytes;
            self.held.push(chunk);
            return Ok(());
        }
        let (file, lengths) = match &mut self.spilled {
            Some(spilled) => spilled,
            none => none.insert((SpillFile::new(self.folder.as_deref())?, Vec::new())),
        };
        lengths.push(chunk.len());
        file.append(bytemuck::cast_slice(&chunk))
    }

    /// All the chunks as one.
    pub fn joined(&mut self) -> Result<Vec<T>> {
        let mut all = Vec::with_capacity(self.len as usize);
        self.replay(|chunk| {
            all.extend_from_slice(chunk);
            Ok(())
        })?;
        Ok(all)
    }

    /// Visits every chunk, in the order pushed. It may be called again.
    pub fn replay(&mut self, mut visit: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        let (cancel, mut offset) = (self.cancel(), 0);
        let mut visit = |chunk: &[T]| cancel.check().and_then(|()| visit(chunk));
        self.held.iter().try_for_each(|chunk| visit(chunk))?;
        let Some((file, lengths)) = &mut self.spilled else { return Ok(()) };
        lengths.iter().try_for_each(|&length| visit(&file.read_chunk(&mut offset, length)?))
    }

    /// Visits every chunk, the latest first.
    pub fn replay_backwards(&mut self, mut visit: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        let cancel = self.cancel();
        if let Some((file, lengths)) = &mut self.spilled {
            let (mut chunk, mut offset) = (Vec::new(), file.len());
            for &length in lengths.iter().rev() {
                chunk.resize(length, T::zeroed());
                offset -= size_of_val(chunk.as_slice()) as u64;
                file.read_at(offset, bytemuck::cast_slice_mut(&mut chunk))?;
                cancel.check().and_then(|()| visit(&chunk))?;
            }
        }
        self.held.iter().rev().try_for_each(|chunk| cancel.check().and_then(|()| visit(chunk)))
    }

    /// Visits every chunk for the last time.
    pub fn drain(self, mut visit: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        self.hand_over(|chunk| visit(&chunk))
    }

    /// Gives every chunk away. The temporary file shrinks as it is read, so that copying it to the
    /// same disk takes no more room.
    pub fn hand_over(self, mut take: impl FnMut(Vec<T>) -> Result<()>) -> Result<()> {
        let cancel = self.cancel();
        let mut take = |chunk| cancel.check().and_then(|()| take(chunk));
        self.held.into_iter().try_for_each(&mut take)?;
        let Some((mut file, lengths)) = self.spilled else { return Ok(()) };
        let (mut offset, mut released) = (0, 0);
        for length in lengths {
            let chunk = file.read_chunk(&mut offset, length)?;
            if offset - released >= RELEASE_BYTES {
                file.release(replace(&mut released, offset)..offset);
            }
            take(chunk)?;
        }
        Ok(())
    }
}

/// A nameless file for what does not fit in memory. Its failures say where it is.
#[derive(Debug)]
pub(crate) struct SpillFile {
    file: File,
    /// `None` for the system's temporary folder.
    folder: Option<PathBuf>,
    len: u64,
}

impl SpillFile {
    pub fn new(folder: Option<&Path>) -> Result<Self> {
        let file = folder.map_or_else(tempfile::tempfile, tempfile::tempfile_in);
        let file = file.map_err(|cause| cannot_spool(folder, cause))?;
        Ok(Self { file, folder: folder.map(Path::to_owned), len: 0 })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.at(self.len, |file| file.write_all(bytes))?;
        self.len += bytes.len() as u64;
        Ok(())
    }

    pub fn read_at(&mut self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.at(offset, |file| file.read_exact(bytes))
    }

    /// Reads so many items at `offset`, and moves that past them.
    fn read_chunk<T: Pod>(&mut self, offset: &mut u64, length: usize) -> Result<Vec<T>> {
        let mut chunk = bytemuck::zeroed_vec(length);
        self.read_at(*offset, bytemuck::cast_slice_mut(&mut chunk))?;
        *offset += size_of_val(chunk.as_slice()) as u64;
        Ok(chunk)
    }

    fn at(&mut self, offset: u64, access: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
        let accessed = self.file.seek(SeekFrom::Start(offset)).and_then(|_| access(&mut self.file));
        accessed.map_err(|cause| cannot_spool(self.folder.as_deref(), cause))
    }

    /// Gives back the room of bytes that will not be read again, where the file system can.
    #[cfg(target_os = "linux")]
    fn release(&self, bytes: Range<u64>) {
        use rustix::fs::{FallocateFlags, fallocate};
        let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        let _ = fallocate(&self.file, hole, bytes.start, bytes.end - bytes.start);
    }

    #[cfg(not(target_os = "linux"))]
    fn release(&self, _: Range<u64>) {}
}

fn cannot_spool(folder: Option<&Path>, cause: io::Error) -> Failure {
    let action = match folder {
        Some(folder) => message!("cannot write in {}", path_text(folder)),
        None => message!(
            "cannot spool to {} (set TMPDIR, or raise {})",
            path_text(&std::env::temp_dir()),
            OptionName::Memory
        ),
    };
    Failure::io(action, cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replays_the_same_chunks_at_any_budget() {
        let chunks = [vec![1u32, 2, 3], vec![], vec![4], vec![5, 6]];
        for budget in [0, 12, 16, 1000] {
            let mut spool = Spool::new(budget);
            for (pushed, chunk) in chunks.iter().enumerate() {
                spool.push(chunk.clone()).unwrap();
                let mut seen = Vec::new();
                spool
                    .replay(|chunk| {
                        seen.push(chunk.to_vec());
                        Ok(())
                    })
                    .unwrap();
                assert_eq!(seen, chunks[..=pushed]);
                let backwards = spool.replay_backwards(|chunk| {
                    assert_eq!(seen.pop().unwrap(), chunk);
                    Ok(())
                });
                assert!(backwards.is_ok() && seen.is_empty());
            }
            assert_eq!(spool.len(), 6);
        }
    }

    #[test]
    fn a_cancelled_replay_ends_at_the_next_chunk() {
        let cancel = Cancel::default();
        let mut spool = Spool::new(4).cancelled_by(&cancel);
        (0..5u32).for_each(|value| spool.push(vec![value]).unwrap());
        let mut seen = 0;
        let outcome = spool.replay(|_| {
            seen += 1;
            cancel.stop();
            Ok(())
        });
        assert!(matches!((outcome, seen), (Err(Failure::Interrupted), 1)));
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn draining_gives_the_room_on_disk_back() {
        use std::os::unix::fs::MetadataExt;
        let mut spool = Spool::new(0);
        (0..16u8).for_each(|value| spool.push(vec![value; 1 << 20]).unwrap());
        let file = spool.spilled.as_ref().unwrap().0.file.try_clone().unwrap();
        let mut firsts = Vec::new();
        let drained = spool.drain(|chunk| {
            firsts.push(chunk[0]);
            Ok(())
        });
        assert!(drained.is_ok() && firsts.into_iter().eq(0..16));
        assert!(file.metadata().unwrap().blocks() * 512 < RELEASE_BYTES);
    }
}
