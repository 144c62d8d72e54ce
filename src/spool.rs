//! Chunks kept for later: in memory up to a budget, then in a nameless temporary file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use crate::problem::{Failure, Result};
use bytemuck::Pod;

#[derive(Debug)]
pub(crate) struct Spool<T> {
    budget: usize,
    held: Vec<Vec<T>>,
    held_bytes: usize,
    /// Chunks that came after the budget ran out, and the length of each.
    spilled: Option<(File, Vec<usize>)>,
    len: u64,
}

impl<T: Pod> Spool<T> {
    /// A spool that holds at most `budget` bytes in memory.
    pub fn new(budget: usize) -> Self {
        Self { budget, held: Vec::new(), held_bytes: 0, spilled: None, len: 0 }
    }

    /// The number of items in all chunks.
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn push(&mut self, chunk: Vec<T>) -> Result<()> {
        self.len += chunk.len() as u64;
        let bytes = size_of_val(chunk.as_slice());
        if self.spilled.is_none() && self.held_bytes + bytes <= self.budget {
            self.held_bytes += bytes;
            self.held.push(chunk);
            return Ok(());
        }
        let (file, lengths) = match &mut self.spilled {
            Some(spilled) => spilled,
            none => none.insert((tempfile::tempfile().map_err(failed)?, Vec::new())),
        };
        lengths.push(chunk.len());
        file.seek(SeekFrom::End(0)).map_err(failed)?;
        file.write_all(bytemuck::cast_slice(&chunk)).map_err(failed)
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

    /// Visits every chunk, in the order pushed. May be called again.
    pub fn replay(&mut self, mut visit: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        self.held.iter().try_for_each(|chunk| visit(chunk))?;
        if let Some((file, lengths)) = &mut self.spilled {
            file.rewind().map_err(failed)?;
            let mut chunk = Vec::new();
            for &length in lengths.iter() {
                chunk.resize(length, T::zeroed());
                file.read_exact(bytemuck::cast_slice_mut(&mut chunk)).map_err(failed)?;
                visit(&chunk)?;
            }
        }
        Ok(())
    }
}

fn failed(cause: io::Error) -> Failure {
    let folder = std::env::temp_dir();
    let action = format!("cannot spool to {} (set TMPDIR, or raise --memory)", folder.display());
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
            }
            assert_eq!(spool.len(), 6);
        }
    }
}
