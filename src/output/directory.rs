//! A folder of outputs that mirrors the folders of the inputs, with one output for each input.

use std::fs::{self, Metadata};
use std::path::{Component, Path, PathBuf};

use super::atomic::{AtomicFile, PublishQueue, failed};
use crate::problem::Result;
use crate::spec::Format;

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

/// Writes many files below one folder, each whole or not at all.
///
/// Finished files take their names some time after `add`, in batches, once their close and their
/// sync have been checked. If a check fails, the files that they would have replaced stay.
pub(crate) struct OutputFolder {
    root: PathBuf,
    /// The folder of the latest file, which is known to exist. Files come folder by folder.
    latest_folder: PathBuf,
    queue: PublishQueue,
}

impl OutputFolder {
    /// Creates the folder if need be, and fails unless files can be made in it.
    pub fn create(root: &Path) -> Result<Self> {
        fs::create_dir_all(root).map_err(|cause| failed(root, cause))?;
        AtomicFile::probe(root)?;
        let queue = PublishQueue::new(root);
        Ok(Self { root: root.to_owned(), latest_folder: root.to_owned(), queue })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Starts a file at `path`, which begins with the root, and creates the folders above it.
    pub fn create_file(&mut self, path: &Path) -> Result<AtomicFile> {
        if let Some(folder) = path.parent().filter(|&folder| folder != self.latest_folder) {
            fs::create_dir_all(folder).map_err(|cause| failed(folder, cause))?;
            folder.clone_into(&mut self.latest_folder);
        }
        AtomicFile::create_without_sweep(path)
    }

    /// Takes a finished file. The size and modification time returned are those that it will have
    /// under its name. An error may concern an earlier file, and names the one that it concerns.
    pub fn add(&mut self, file: AtomicFile) -> Result<Metadata> {
        self.queue.add(file)
    }

    /// Gives every file that has been added its name, durably.
    pub fn publish_all(&mut self) -> Result<()> {
        self.queue.publish_all()
    }
}

impl Drop for OutputFolder {
    /// A job that ends early keeps the files that it finished, if they pass their checks. It has
    /// an error of its own to report, so one from here is ignored.
    fn drop(&mut self) {
        let _ = self.publish_all();
    }
}
