//! Lists the inputs in order. It makes no system call for each file: that is left to
//! `Selector::examine`, which runs in parallel.

use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::select::{Identity, Selector, identity};
use super::{Origin, Source, natural_key, unreadable};
use crate::problem::{Problem, ProblemKind, Severity};

/// Calls `found` with each input until it breaks. Returns how many belong to other shards.
pub(crate) fn walk(selector: &Selector, found: &mut dyn FnMut(Source) -> ControlFlow<()>) -> u64 {
    let selection = &selector.selection;
    let given = selection.paths.iter().map(|path| (path, false));
    let mut roots = given.chain(selection.listed.iter().map(|path| (path, true))).enumerate();
    let mut walk = Walk { selector, found, ancestors: Vec::new(), other_shards: 0 };
    let _ = roots.try_for_each(|(root, (path, listed))| walk.root(root as u32, path, listed));
    walk.other_shards
}

struct Walk<'a> {
    selector: &'a Selector,
    found: &'a mut dyn FnMut(Source) -> ControlFlow<()>,
    ancestors: Vec<Identity>,
    other_shards: u64,
}

impl Walk<'_> {
    fn root(&mut self, root: u32, path: &Path, listed: bool) -> ControlFlow<()> {
        let depth = path.components().count() as u32;
        let source = |depth, origin| {
            Source::new(path.to_owned(), root, if listed { 0 } else { depth }, true, origin)
        };
        if path == Path::new("-") && !listed {
            return self.offer(source(0, Origin::StandardInput));
        }
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => self.directory(source(depth, Origin::Unknown)),
            Ok(_) => self.file(source(depth - 1, Origin::Unknown)),
            Err(cause) => {
                self.refuse(source(depth.saturating_sub(1), Origin::Unknown), unreadable(&cause))
            }
        }
    }

    fn directory(&mut self, directory: Source) -> ControlFlow<()> {
        let path = &directory.path;
        let (metadata, entries) = match fs::metadata(path)
            .and_then(|found| Ok((found, list(path)?)))
        {
            Ok(listing) => listing,
            Err(cause) => {
                let problem =
                    Problem::error(ProblemKind::UnreadableFolder, format!("cannot list: {cause}"));
                return self.refuse(directory, problem);
            }
        };
        if self.selector.is_own(path, &metadata) {
            return ControlFlow::Continue(());
        }
        let identity = identity(path, &metadata);
        if self.ancestors.contains(&identity) {
            let problem = Problem::warning(
                ProblemKind::Loop,
                "skipped: this link leads back to a folder above it",
            );
            return self.refuse(directory, problem);
        }
        self.ancestors.push(identity);
        for (name, kind) in entries {
            if self.selector.selection.hidden || !name.as_encoded_bytes().starts_with(b".") {
                let mut child = PathBuf::with_capacity(path.as_os_str().len() + 1 + name.len());
                child.extend([path.as_os_str(), &name]);
                self.entry(
                    Source::new(
                        child,
                        directory.root,
                        directory.root_depth,
                        false,
                        Origin::Unknown,
                    ),
                    kind,
                )?;
            }
        }
        self.ancestors.pop();
        ControlFlow::Continue(())
    }

    fn entry(&mut self, source: Source, kind: FileType) -> ControlFlow<()> {
        let is_directory = kind.is_dir() || (kind.is_symlink() && source.path.is_dir());
        if kind.is_symlink() && !self.selector.selection.follow_links {
            if self.selector.excludes(&source) || !(is_directory || self.selector.includes(&source))
            {
                return ControlFlow::Continue(());
            }
            let problem = Problem::warning(
                ProblemKind::Link,
                "skipped: a symbolic link; --follow-links reads it",
            );
            self.refuse(source, problem)
        } else if !is_directory {
            self.file(source)
        } else if self.selector.excludes(&source) {
            ControlFlow::Continue(())
        } else {
            self.directory(source)
        }
    }

    fn file(&mut self, source: Source) -> ControlFlow<()> {
        if self.selector.includes(&source) && !self.selector.excludes(&source) {
            self.offer(source)?;
        }
        ControlFlow::Continue(())
    }

    fn refuse(&mut self, mut source: Source, problem: Problem) -> ControlFlow<()> {
        // Any shard may have files behind a path that cannot be listed, so each must hear of it.
        let concerns_all = problem.severity == Severity::Error;
        source.origin = Origin::Refused(Box::new(problem));
        if concerns_all { (self.found)(source) } else { self.offer(source) }
    }

    fn offer(&mut self, source: Source) -> ControlFlow<()> {
        if self.selector.is_in_shard(&source) {
            return (self.found)(source);
        }
        self.other_shards += 1;
        ControlFlow::Continue(())
    }
}

/// The whole listing, so that one directory at most is open however deep the tree.
fn list(directory: &Path) -> io::Result<impl Iterator<Item = (OsString, FileType)> + use<>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        match entry.file_type() {
            Ok(kind) => {
                let name = entry.file_name();
                entries.push((natural_key(&name), name, kind));
            }
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            Err(cause) => return Err(cause),
        }
    }
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(entries.into_iter().map(|(_, name, kind)| (name, kind)))
}
