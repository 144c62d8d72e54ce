//! `-o DIR/`: a tree of outputs that mirrors the tree of inputs.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::atomic::{AtomicFile, failed};
use super::format::Format;
use super::sink::Sink;
use super::system;
use crate::problem::Result;

/// Where the output of the input at `relative` goes. It is always inside `directory`.
pub(crate) fn mirrored_path(directory: &Path, relative: &Path, format: Format) -> PathBuf {
    let inside = relative.components().filter(|part| matches!(part, Component::Normal(_)));
    let mut name = inside.collect::<PathBuf>().into_os_string();
    if name.is_empty() || name == "-" {
        name = "stdin".into();
    }
    name.push(".");
    name.push(format.extension());
    directory.join(name)
}

/// Makes the outputs that have been written to `directory` durable.
pub(crate) fn sync_directory(directory: &Path) -> Result<()> {
    if system::SYNCS_FILE_SYSTEMS {
        system::sync_file_system(directory).map_err(|cause| failed(directory, cause))?;
    }
    Ok(())
}

pub(super) struct Tree {
    root: PathBuf,
    /// The last folder written to. Files come folder by folder.
    folder: PathBuf,
    unsynced: bool,
}

impl Tree {
    pub fn create(root: &Path) -> Result<Self> {
        fs::create_dir_all(root).map_err(|cause| failed(root, cause))?;
        AtomicFile::probe(root)?;
        Ok(Self { root: root.to_owned(), folder: root.to_owned(), unsynced: false })
    }

    pub fn path(&self, relative: &Path, format: Format) -> PathBuf {
        mirrored_path(&self.root, relative, format)
    }

    pub fn create_file(&mut self, path: &Path) -> Result<Sink> {
        if let Some(folder) = path.parent().filter(|&folder| folder != self.folder) {
            fs::create_dir_all(folder).map_err(|cause| failed(folder, cause))?;
            folder.clone_into(&mut self.folder);
        }
        self.unsynced = system::SYNCS_FILE_SYSTEMS;
        AtomicFile::create_in_bulk(path).map(Sink::Bulk)
    }

    pub fn sync(&mut self) -> Result<()> {
        if self.unsynced {
            sync_directory(&self.root)?;
            self.unsynced = false;
        }
        Ok(())
    }
}
