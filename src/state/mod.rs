//! State files: each input's result, kept so that a later run or a merge need not read it again.
//!
//! `signature` says what a state was made for, `record` turns a file's result into a row, and
//! `store` is the SQLite file. A run asks `index` what is known, and hands new rows to `saver`;
//! `resume` joins the two to the pipeline. `merge` replays the rows of several shards in file order,
//! leaving out those that `own` finds to be the merge's own files. `format1` reads the states of
//! release 0.1, and docs/state-format.md describes what is stored.

mod format1;
mod index;
mod merge;
mod own;
mod record;
mod resume;
mod saver;
mod signature;
mod store;

pub(crate) use self::merge::Shards;
pub(crate) use self::resume::{Resumable, mark_unfinished, refuse_stream};
pub(crate) use self::signature::{MirrorFolder, Signature};
