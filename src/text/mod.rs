//! Turns the bytes of a file into columns of numbers. It does no I/O.
//!
//! A file is read in three steps:
//!
//! - A [`Detector`] works out the file's [`Dialect`] from its head.
//! - Blocks of lines are then read in any order, on any thread. [`read_plain`] defines the result,
//!   and the SIMD [`Reader`] gives the same one faster. Each returns [`BlockNotes`] on the lines
//!   that were no rows.
//! - A [`Judge`] sees those notes in file order, and decides whether the lines were errors or a
//!   footer.
//!
//! All three share `split`, which cuts a line into cells, `number`, which converts a cell, and
//! `class`, which says what a cell looks like. A [`Projection`] names the fields that a job uses,
//! and only those are converted. [`Temporals`] says which of them hold times, which `time` reads.
//! [`settings()`] reads the text above the table.

mod class;
mod detect;
mod dialect;
mod extent;
mod fast;
mod integers;
mod judge;
pub(crate) mod limits;
mod line;
mod lookalike;
mod marks;
mod number;
mod projection;
mod reject;
#[cfg(test)]
pub(crate) mod samples;
mod settings;
mod split;
mod temporals;
#[cfg(test)]
mod tests;
pub(crate) mod time;
#[cfg(any(test, fuzzing))]
mod whole;

pub(crate) use detect::{Detection, Detector, Head};
pub(crate) use dialect::{Dialect, ReadOptions, Separator};
pub(crate) use extent::{Extent, sentinel_warning};
pub(crate) use fast::{Reader, powers};
pub(crate) use integers::rounded_integer_warning;
pub(crate) use judge::{BlockNotes, Judge};
pub(crate) use line::{Line, read_plain};
pub(crate) use projection::{Conversion, ProjectedColumn, Projection};
pub(crate) use settings::settings;
pub(crate) use temporals::{TIME_SAMPLES, Temporals};
#[cfg(any(test, fuzzing))]
pub(crate) use whole::read_whole;
