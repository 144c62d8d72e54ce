//! Turns the bytes of a file into columns of numbers. It does no I/O.
//!
//! A file is read in three steps:
//!
//! - A [`Detector`] works out the file's [`Dialect`] from its head.
//! - Blocks of lines are then read in any order, on any thread. [`read_plain`] defines the result,
//!   and the SIMD [`Reader`] gives the same one faster. Each returns [`BlockNotes`] on the lines
//!   that were no rows.
//! - A [`Judge`] sees those notes in file order, and decides whether the lines were errors, a
//!   footer or the start of another table. A [`TableCutter`] uses one to find all the tables.
//!
//! Whatever takes judgement is decided by a list of named rules, as `rule` describes. The rules ask
//! about features that are worked out in one place each: `split` cuts a line into cells, `class`
//! says what a cell looks like, `shape` what a line looks like, and `likeness` how nearly a line is
//! a row. `names` finds the names above rows, and `tables` where a table ends.
//!
//! `number` converts a cell. A [`Projection`] names the fields that a job uses, and only those are
//! converted. [`Temporals`] says which of them hold times, which `time` reads. [`settings()`] reads
//! the text above the table.

mod block;
mod class;
mod cutter;
mod detect;
mod dialect;
mod extent;
mod fast;
mod integers;
mod likeness;
pub(crate) mod limits;
mod line;
mod marks;
mod names;
mod number;
mod options;
mod projection;
mod reject;
mod review;
mod rule;
#[cfg(test)]
pub(crate) mod samples;
mod settings;
mod shape;
mod split;
mod syntax;
mod tables;
mod temporals;
#[cfg(test)]
mod tests;
pub(crate) mod time;
#[cfg(any(test, fuzzing))]
mod whole;

pub(crate) use block::{BlockNotes, read_plain};
pub(crate) use cutter::{TableCutter, TableText};
pub(crate) use detect::{Detection, Detector, Findings, Head};
pub(crate) use dialect::Dialect;
pub(crate) use extent::{Extent, sentinel_warning};
pub(crate) use fast::{Reader, powers};
pub(crate) use integers::rounded_integer_warning;
pub(crate) use line::Line;
pub(crate) use options::{Arrangement, ReadOptions};
pub(crate) use projection::{Conversion, ProjectedColumn, Projection};
pub(crate) use review::{Judge, Reviewed, cut_short_warning};
pub(crate) use rule::{Reason, RuleSubject};
pub(crate) use settings::settings;
pub(crate) use syntax::Separator;
pub(crate) use temporals::{TIME_SAMPLES, Temporals};
#[cfg(any(test, fuzzing))]
pub(crate) use whole::{cut_whole, read_whole};
