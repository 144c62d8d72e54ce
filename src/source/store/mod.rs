//! Where inputs are kept. A store lists its inputs, stamps them and opens their bytes.
//!
//! `folder` is the file system, which `walk` lists and `mapping` maps. `stream` is a pipe or
//! standard input, or a temporary copy of one.

mod folder;
mod mapping;
mod stream;
mod walk;

use std::fmt::Debug;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use self::folder::Folder;
use self::stream::Pipe;
pub(super) use self::stream::copy_of;
use super::{Condition, Selector, Source, Stamp, Text, unreadable};
use crate::cancel::Cancel;
use crate::problem::{Problem, Severity};

pub(super) trait Store: Debug + Send + Sync {
    /// Offers `listing` each input that `root` holds, in order.
    fn list(&self, root: Source, listing: &mut Listing) -> ControlFlow<()>;

    /// Finds out what a listed source is. `None` if it is the job's own output.
    fn examine(&self, source: &Source, selector: &Selector) -> Option<Condition>;

    /// The source's stamp as it is now, if it has one.
    fn stamp(&self, source: &Source) -> Option<Stamp>;

    /// Whether its sources can be read from any offset.
    fn can_seek(&self) -> bool;

    fn open(
        &self,
        source: &Source,
        method: ReadMethod,
        cancel: &Cancel,
    ) -> io::Result<Box<dyn Content>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReadMethod {
    Read,
    /// Map the file if the store can. The bytes are the same either way.
    Map,
}

/// The bytes of an open source.
pub(crate) trait Content {
    /// Call it once. `offset` is zero unless the store can seek.
    fn reader(&self, offset: u64) -> io::Result<Box<dyn Read + '_>>;

    /// All the bytes, if they are in memory.
    fn mapped(&self) -> Option<&[u8]> {
        None
    }

    /// Whether mapped bytes have been lost to a truncation. It is cheap enough for every block.
    fn is_cut_short(&self) -> bool {
        false
    }

    /// Fails if what was read may be a mix of two versions of the file.
    fn check_unchanged(&self) -> io::Result<()> {
        Ok(())
    }
}

impl dyn Content {
    /// The bytes, good for offsets from `offset` on.
    pub fn bytes<'a>(&'a self, offset: u64, buffer: &'a mut Vec<u8>) -> io::Result<Text<'a>> {
        Ok(match self.mapped() {
            Some(bytes) => Text::Whole(bytes),
            None => Text::streamed(self.reader(offset)?, offset, buffer),
        })
    }
}

pub(super) fn folder() -> Arc<dyn Store> {
    static FOLDER: LazyLock<Arc<Folder>> = LazyLock::new(|| Arc::new(Folder));
    FOLDER.clone()
}

/// Calls `found` with each input until it breaks. Returns how many belong to other shards.
pub(crate) fn walk(selector: &Selector, found: &mut dyn FnMut(Source) -> ControlFlow<()>) -> u64 {
    let selection = &selector.selection;
    let given = selection.paths.iter().map(|path| (path, false));
    let mut roots = given.chain(selection.listed.iter().map(|path| (path, true))).enumerate();
    let mut listing = Listing { selector, found, other_shards: 0 };
    let _ = roots.try_for_each(|(root, (path, listed))| listing.root(root as u32, path, listed));
    listing.other_shards
}

/// Takes the inputs that the stores list, and passes on those that belong to the job.
pub(super) struct Listing<'a> {
    selector: &'a Selector,
    found: &'a mut dyn FnMut(Source) -> ControlFlow<()>,
    other_shards: u64,
}

impl Listing<'_> {
    /// Chooses the store for a path that the user gave. A path from a list keeps its whole name
    /// as its relative one.
    fn root(&mut self, root: u32, path: &Path, is_listed: bool) -> ControlFlow<()> {
        let components = path.components().count() as u32;
        let source = |depth, store| Source {
            store,
            ..Source::new(path.to_owned(), root, if is_listed { 0 } else { depth }, true)
        };
        if path == Path::new("-") && !is_listed {
            return self.offer(source(0, Arc::new(Pipe::StandardInput)));
        }
        let parent = components.saturating_sub(1);
        let root = match path.metadata() {
            Ok(found) if found.is_dir() => source(components, folder()),
            Ok(found) if found.is_file() => return self.file(source(parent, folder())),
            Ok(_) => source(parent, Arc::new(Pipe::Named)),
            Err(cause) => return self.refuse(source(parent, folder()), unreadable(&cause)),
        };
        root.store.clone().list(root, self)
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
        source.refuse(problem);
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
