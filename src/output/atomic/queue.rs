//! Syncs and names many files together.
//!
//! No file may take its name before it is known to be on the disk, but a flush of the disk for each
//! small file would take longer than the rest of the job. So finished files wait here, still open
//! and unnamed, until one sync of their file system can cover a number of them.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{AtomicFile, NameState, WrittenFile, folder_of, sync_folder};
use crate::output::system::{self, FileSystem};
use crate::problem::Result;

/// Longer queues measure no faster.
const MOST_FILES: u64 = 256;
/// The queue takes at most one descriptor in this many, since the job's inputs need them too.
const DESCRIPTOR_SHARE: u64 = 8;
/// An old file and its replacement both take room on the disk while the replacement waits.
const MOST_BYTES: u64 = 64 << 20;
/// A killed run loses the files that wait. Their age is looked at whenever another is added.
const LONGEST_WAIT: Duration = Duration::from_millis(500);

pub(in crate::output) struct PublishQueue {
    /// `None` where files can only be synced one by one.
    pub(super) file_system: Option<FileSystem>,
    pub(super) most_files: usize,
    pub(super) longest_wait: Duration,
    waiting: Vec<(WrittenFile, Metadata)>,
    waiting_since: Instant,
    /// The folders whose new names may not have reached the disk.
    unsynced_folders: BTreeSet<PathBuf>,
}

impl PublishQueue {
    /// Makes a queue for files below `root`, none of which has been written yet.
    pub fn new(root: &Path) -> Self {
        let share = system::descriptor_limit().map_or(MOST_FILES, |all| all / DESCRIPTOR_SHARE);
        Self {
            file_system: FileSystem::of(root),
            most_files: share.clamp(1, MOST_FILES) as usize,
            longest_wait: LONGEST_WAIT,
            waiting: Vec::new(),
            waiting_since: Instant::now(),
            unsynced_folders: BTreeSet::new(),
        }
    }

    /// Finishes a file and queues it. A full queue is published.
    pub fn add(&mut self, file: AtomicFile) -> Result<Metadata> {
        let file = file.finish_writing()?;
        let metadata = file.file.metadata().map_err(|cause| file.name.failed(cause))?;
        if file.name.state == NameState::InPlace {
            return Ok(metadata);
        }
        if self.waiting.is_empty() {
            self.waiting_since = Instant::now();
        }
        self.waiting.push((file, metadata.clone()));
        if self.is_full() {
            self.publish_waiting()?;
        }
        Ok(metadata)
    }

    /// Publishes the files that wait, and makes the names of all published files durable.
    pub fn publish_all(&mut self) -> Result<()> {
        self.publish_waiting()?;
        let folders = std::mem::take(&mut self.unsynced_folders);
        if folders.is_empty() {
            return Ok(());
        }
        let synced = self.sync_file_system();
        for folder in folders {
            if !synced.is_some_and(|all| folder.metadata().is_ok_and(|found| all.holds(&found))) {
                sync_folder(&folder);
            }
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.waiting.len() >= self.most_files
            || self.waiting.iter().map(|(_, metadata)| metadata.len()).sum::<u64>() >= MOST_BYTES
            || self.waiting_since.elapsed() >= self.longest_wait
    }

    /// After an error the queue is empty, and the files that had no name yet are gone.
    fn publish_waiting(&mut self) -> Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        if waiting.is_empty() {
            return Ok(());
        }
        let synced = self.sync_file_system();
        for (file, metadata) in &waiting {
            // A link or a mount below the root can put a file on another file system.
            if !synced.is_some_and(|all| all.holds(metadata)) {
                file.sync()?;
            }
        }
        for (mut file, _) in waiting {
            file.take_name().map_err(|cause| file.name.failed(cause))?;
            self.unsynced_folders.insert(folder_of(&file.name.target).to_owned());
        }
        Ok(())
    }

    /// Returns the file system if all of its files are now known to be on the disk.
    fn sync_file_system(&mut self) -> Option<&FileSystem> {
        let file_system = self.file_system.as_mut()?;
        file_system.sync().then_some(file_system)
    }
}
