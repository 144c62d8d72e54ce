//! From bytes to columns, with no I/O.
//!
//! A [`Detector`] fixes a file's [`Dialect`] from its head. Blocks of lines are then read in any
//! order, and a [`Judge`] sees their notes in file order and rules on the lines they rejected.

mod class;
mod detect;
mod dialect;
mod extent;
mod fast;
mod judge;
pub(crate) mod limits;
mod line;
mod lookalike;
mod marks;
mod number;
mod reject;
#[cfg(test)]
pub(crate) mod samples;
mod settings;
mod split;
#[cfg(test)]
mod tests;
#[cfg(any(test, fuzzing))]
mod whole;

pub(crate) use detect::{Detection, Detector, Head};
pub(crate) use dialect::{Dialect, ReadOptions, Separator};
pub(crate) use extent::{Extent, sentinel_warning};
pub(crate) use fast::{Reader, powers};
pub(crate) use judge::{BlockNotes, Judge};
pub(crate) use line::{Line, read_plain};
pub(crate) use settings::settings;
#[cfg(any(test, fuzzing))]
pub(crate) use whole::read_whole;
