//! Lists a tree of folders in natural order. It makes no system call for each file: that is left
//! to `Store::examine`, which runs in parallel.

use std::fs::{self, FileType};
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::Listing;
use crate::problem::{OptionName, Problem, ProblemKind, message};
use crate::source::Source;
use crate::source::order::NaturalOrder;
use crate::source::select::{Identity, identity};

pub(super) fn tree(root: Source, listing: &mut Listing) -> ControlFlow<()> {
    Walk { listing, ancestors: Vec::new() }.folder(root)
}

struct Walk<'a, 'b> {
    listing: &'a mut Listing<'b>,
    /// The folders above the current one, by which a loop of links is known.
    ancestors: Vec<Identity>,
}

impl Walk<'_, '_> {
    fn folder(&mut self, folder: Source) -> ControlFlow<()> {
        let (path, selector) = (&folder.path, self.listing.selector);
        let listed = fs::metadata(path).and_then(|metadata| Ok((metadata, sorted_entries(path)?)));
        let (metadata, entries) = match listed {
            Ok(listed) => listed,
            Err(cause) => {
                let cause = format!("cannot list: {cause}");
                let problem = Problem::error(ProblemKind::UnreadableFolder, cause);
                return self.listing.refuse(folder, problem);
            }
        };
        if selector.is_own(path, &metadata) {
            return ControlFlow::Continue(());
        }
        let identity = identity(path, &metadata);
        if self.ancestors.contains(&identity) {
            let cause = "skipped: this link leads back to a folder above it";
            return self.listing.refuse(folder, Problem::warning(ProblemKind::Loop, cause));
        }
        self.ancestors.push(identity);
        for (name, kind) in entries {
            if selector.selection.hidden || !name.as_encoded_bytes().starts_with(b".") {
                let mut child = PathBuf::with_capacity(path.as_os_str().len() + 1 + name.len());
                child.extend([path.as_os_str(), &name]);
                self.entry(Source::new(child, folder.root, folder.root_depth, false), kind)?;
            }
        }
        self.ancestors.pop();
        ControlFlow::Continue(())
    }

    fn entry(&mut self, source: Source, kind: FileType) -> ControlFlow<()> {
        let selector = self.listing.selector;
        let is_folder = kind.is_dir() || (kind.is_symlink() && source.path.is_dir());
        if kind.is_symlink() && !selector.selection.follow_links {
            if selector.excludes(&source) || !(is_folder || selector.includes(&source)) {
                return ControlFlow::Continue(());
            }
            let cause = message!("skipped: a symbolic link; {} reads it", OptionName::FollowLinks);
            self.listing.refuse(source, Problem::warning(ProblemKind::Link, cause))
        } else if !is_folder {
            self.listing.file_or_archive(source)
        } else if selector.excludes(&source) {
            ControlFlow::Continue(())
        } else {
            self.folder(source)
        }
    }
}

/// Reads the whole listing, so that one folder at most is open however deep the tree.
fn sorted_entries(folder: &Path) -> io::Result<NaturalOrder<FileType>> {
    let mut entries = NaturalOrder::default();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        match entry.file_type() {
            Ok(kind) => entries.push(entry.file_name(), kind),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(entries)
}
