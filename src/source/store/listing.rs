//! Goes through the paths given, in order, and passes on the inputs that belong to the job.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use super::archive::{self, ArchiveIndexes, ParkedTar, ReadAhead};
use super::stream::Pipe;
use super::walk::tree;
use crate::cancel::Cancel;
use crate::problem::{Problem, Severity};
use crate::source::{Selector, Source};

/// Takes the inputs of a job, until it breaks.
pub(crate) trait SourceSink<S = Source> {
    fn add(&mut self, source: S) -> ControlFlow<()>;

    /// Hands on any that it has been gathering, since the listing may now wait for them to be read.
    fn flush(&mut self) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

impl<F: FnMut(Source) -> ControlFlow<()>> SourceSink for F {
    fn add(&mut self, source: Source) -> ControlFlow<()> {
        self(source)
    }
}

/// Gives `sink` each input, and returns how many belong to other shards.
///
/// With `ahead`, the members of a compressed tar are delivered as they are met, and other threads
/// must open each or pass it over. Without it, opening one decompresses the tar as far as that.
pub(crate) fn walk(
    selector: &Selector,
    cancel: &Cancel,
    ahead: Option<ReadAhead>,
    sink: &mut dyn SourceSink,
) -> u64 {
    let selection = &selector.selection;
    let given = selection.paths.iter().map(|path| (path, false));
    let mut roots = given.chain(selection.listed.iter().map(|path| (path, true))).enumerate();
    let (parked, indexes) = Default::default();
    let mut listing = Listing { selector, cancel, sink, ahead, parked, indexes, other_shards: 0 };
    let _ = roots.try_for_each(|(root, (path, listed))| listing.root(root as u32, path, listed));
    listing.other_shards
}

pub(super) struct Listing<'a> {
    pub selector: &'a Selector,
    pub cancel: &'a Cancel,
    pub sink: &'a mut dyn SourceSink,
    pub ahead: Option<ReadAhead>,
    pub parked: ParkedTar,
    pub indexes: ArchiveIndexes,
    other_shards: u64,
}

impl Listing<'_> {
    /// Chooses the store for a path that the user gave. A path from a list keeps its whole name
    /// as its relative one.
    fn root(&mut self, root: u32, path: &Path, is_listed: bool) -> ControlFlow<()> {
        let components = path.components().count() as u32;
        let source =
            |depth| Source::new(path.to_owned(), root, if is_listed { 0 } else { depth }, true);
        let pipe = |depth, pipe: Pipe| Source { store: Arc::new(pipe), ..source(depth) };
        if path == Path::new("-") && !is_listed {
            return self.offer(pipe(0, Pipe::StandardInput));
        }
        let parent = components.saturating_sub(1);
        match path.metadata() {
            Ok(found) if found.is_dir() => tree(source(components), self),
            Ok(found) if found.is_file() => self.file_or_archive(source(parent)),
            Ok(_) => self.file(pipe(parent, Pipe::Named)),
            Err(cause) => archive::list_inside(source(parent), &cause, self),
        }
    }

    /// Archives are picked out by name, since looking into each of many small files would slow
    /// them all. A job's only path is looked into whatever its name.
    pub fn file_or_archive(&mut self, source: Source) -> ControlFlow<()> {
        let selection = &self.selector.selection;
        let is_only_path = source.named && selection.paths.len() + selection.listed.len() == 1;
        if is_only_path || archive::has_archive_name(&source.path) {
            archive::list(source, self)
        } else {
            self.file(source)
        }
    }

    pub fn file(&mut self, source: Source) -> ControlFlow<()> {
        if self.selector.includes(&source) && !self.selector.excludes(&source) {
            self.offer(source)?;
        }
        ControlFlow::Continue(())
    }

    pub fn refuse(&mut self, mut source: Source, problem: Problem) -> ControlFlow<()> {
        // Any shard may have files behind a path that cannot be listed, so each must hear of it.
        let concerns_all = problem.severity == Severity::Error;
        source.refuse(problem);
        if concerns_all { self.sink.add(source) } else { self.offer(source) }
    }

    fn offer(&mut self, source: Source) -> ControlFlow<()> {
        if self.is_for_this_shard(&source) {
            self.sink.add(source)?;
        }
        ControlFlow::Continue(())
    }

    /// Counts the source if it is not.
    pub fn is_for_this_shard(&mut self, source: &Source) -> bool {
        let is_ours = self.selector.is_in_shard(source);
        self.other_shards += u64::from(!is_ours);
        is_ours
    }
}
