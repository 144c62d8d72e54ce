//! Which files a job reads, in what order, and their text cut into blocks at line ends.
//!
//! A `store` lists inputs and opens their bytes, and `select` says which of them belong to the
//! job. A `codec` and the rest of `decode` turn the bytes into text, which `blocks` cuts up.
//! `format` names the files that are not text, `stamp` shows that one has changed, and `fault` says
//! why a read failed.

mod blocks;
mod codec;
mod decode;
mod fault;
mod footer;
mod format;
mod order;
mod pattern;
#[cfg(test)]
pub(crate) mod samples;
mod select;
mod small_files;
mod stamp;
mod store;

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use self::blocks::{CACHE_LINE, KeptBlocks, SPAN, Stop, Text};
pub(crate) use self::codec::{FrameBoard, FrameTask, WindowLimit};
pub(crate) use self::decode::Decoding;
pub(crate) use self::fault::{changed, unreadable};
pub(crate) use self::order::{TarPlace, natural_key, walk_order};
pub(crate) use self::pattern::PathPattern;
pub(crate) use self::select::{Selection, Selector};
pub(crate) use self::small_files::{path_from_bytes, read_list, read_text};
pub(crate) use self::stamp::{Stamp, nanos_since_1970};
use self::store::Store;
pub(crate) use self::store::{Content, ReadAhead, ReadMethod, SourceSink, walk};
use crate::cancel::Cancel;
use crate::escape::path_text;
use crate::problem::Problem;

/// One input.
pub(crate) struct Source {
    /// The path given, joined with the rest.
    pub path: PathBuf,
    /// Which of the paths given this came from.
    pub root: u32,
    /// How many of the path's components are not part of `relative`.
    pub root_depth: u32,
    /// Whether the user gave this path, or it was met in a folder.
    pub named: bool,
    pub tar_place: Option<TarPlace>,
    /// The file that this is one table of, if it is not a whole file.
    pub file: Option<Arc<Source>>,
    pub condition: Condition,
    store: Arc<dyn Store>,
    abandoned: AtomicBool,
}

/// What is known of a source before it is opened.
#[derive(Debug)]
pub(crate) enum Condition {
    /// It has been listed, but not looked up yet.
    Unexamined,
    /// It can be read again, and the stamp shows whether it has changed.
    Stored(Stamp),
    /// It has no known length, and cannot be recognised by a later run.
    Stream,
    /// It is not to be read. An error fails the input, and anything less skips it.
    Refused(Box<Problem>),
}

impl Source {
    /// A file on disk that has not been looked up.
    pub fn new(path: PathBuf, root: u32, root_depth: u32, named: bool) -> Self {
        let (condition, store) = (Condition::Unexamined, store::folder());
        let abandoned = AtomicBool::new(false);
        Self {
            path,
            root,
            root_depth,
            named,
            tar_place: None,
            file: None,
            condition,
            store,
            abandoned,
        }
    }

    /// One table of `file`, as an input of its own called `PATH#N`. The last has another stamp than
    /// the rest, by which a state can tell that it knows them all.
    pub fn of_table(file: &Arc<Self>, number: usize, is_last: bool) -> Self {
        let mut path = file.path.clone().into_os_string();
        path.push(format!("#{number}"));
        let marked = |stamp: &Stamp| Stamp { inode: stamp.inode ^ u64::from(is_last), ..*stamp };
        Self {
            file: Some(file.clone()),
            tar_place: file.tar_place,
            condition: file.stamp().map(marked).map_or(Condition::Stream, Condition::Stored),
            ..Self::new(path.into(), file.root, file.root_depth, file.named)
        }
    }

    /// The path below the directory given, or the bare name of a file given as an argument.
    pub fn relative(&self) -> &Path {
        below(&self.path, self.root_depth)
    }

    pub fn shown(&self) -> Cow<'_, str> {
        path_text(&self.path)
    }

    pub fn stamp(&self) -> Option<&Stamp> {
        match &self.condition {
            Condition::Stored(stamp) => Some(stamp),
            _ => None,
        }
    }

    pub fn is_stream(&self) -> bool {
        matches!(self.condition, Condition::Stream)
    }

    /// The size as stored, or zero where it is not known.
    pub fn size(&self) -> u64 {
        self.stamp().map_or(0, |stamp| stamp.size)
    }

    /// Whether it has changed since it was examined.
    pub fn has_changed(&self) -> bool {
        self.stamp().is_some_and(|&listed| self.store.stamp(self) != Some(listed))
    }

    /// A read that has to wait, as on a pipe, gives up once `cancel` is set.
    pub fn open(&self, method: ReadMethod, cancel: &Cancel) -> io::Result<Box<dyn Content>> {
        self.store.open(self, method, cancel)
    }

    /// Whether it can be opened more than once, and read from any offset.
    pub fn can_seek(&self) -> bool {
        self.store.can_seek()
    }

    /// Whether several workers can each read a part of its text. This looks at its first bytes.
    pub fn can_split(&self, decoding: &Decoding, cancel: &Cancel) -> bool {
        let first_bytes = || {
            let content = self.open(ReadMethod::Read, cancel)?;
            format::first_bytes(content.reader(0)?)
        };
        self.store.can_seek() && first_bytes().is_ok_and(|start| decoding.can_split(&start))
    }

    /// Copies a stream to a temporary file, so that it can be read more than once.
    pub fn keep_stream(&mut self, cancel: &Cancel) {
        if self.is_stream() {
            match store::copy_of(self, cancel) {
                Ok(copy) => self.store = copy,
                Err(cause) => self.refuse(unreadable(&cause)),
            }
        }
    }

    fn refuse(&mut self, problem: Problem) {
        self.condition = Condition::Refused(Box::new(problem));
    }

    /// Tells the workers that the file has failed, so that the rest need not be read.
    pub fn abandon(&self) {
        self.abandoned.store(true, Ordering::Relaxed);
    }

    pub fn is_abandoned(&self) -> bool {
        self.abandoned.load(Ordering::Relaxed)
    }
}

/// A path without its first components.
fn below(path: &Path, depth: u32) -> &Path {
    let mut components = path.components();
    components.by_ref().take(depth as usize).for_each(drop);
    components.as_path()
}
