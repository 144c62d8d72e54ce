//! The files of a merge itself. Its shards cannot know of them, and so may take them for data.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

pub(super) struct OwnFiles {
    places: HashSet<PathBuf>,
    /// Spares the system calls for nearly every input.
    names: HashSet<OsString>,
}

impl OwnFiles {
    pub fn new(states: &[PathBuf], outputs: &[&Path]) -> Self {
        let given = || states.iter().map(PathBuf::as_path).chain(outputs.iter().copied());
        let journals = states.iter().filter_map(|state| {
            let mut name = place(state)?.into_os_string();
            name.push("-journal");
            Some(PathBuf::from(name))
        });
        let places: HashSet<_> = given().filter_map(place).chain(journals).collect();
        let real_names = places.iter().filter_map(|path| path.file_name());
        let names = given().filter_map(Path::file_name).chain(real_names).map(Into::into).collect();
        Self { places, names }
    }

    pub fn contains(&self, path: &Path) -> bool {
        path.file_name().is_some_and(|name| self.names.contains(name))
            && place(path).is_some_and(|place| self.places.contains(&place))
    }
}

/// The one name of a file, which may have been deleted since a shard met it.
fn place(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().or_else(|| {
        Some(path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?))
    })
}
