//! Where results go: one file per format, behind two writers.
//!
//! [`TableWriter`] takes rows of cells. [`MapWriter`] takes blocks of values that workers have
//! already turned into bytes with a [`RowEncoder`]. Both write to a `Sink`, which for a file is
//! an [`AtomicFile`].

mod aligned;
mod arrow;
mod atomic;
mod batch;
mod csv;
mod directory;
mod encode;
mod fit;
mod format;
mod jsonl;
mod lines;
mod map;
mod npy;
mod npz;
mod parquet;
mod plot;
mod sink;
mod system;
mod table;
#[cfg(test)]
mod tests;

use crate::escape::{path_text, printable};
pub(crate) use atomic::{AtomicFile, write_atomically};
pub(crate) use directory::mirrored_path;
pub(crate) use encode::RowEncoder;
pub(crate) use format::{Destination, Format};
pub(crate) use map::{FileRows, MapWriter};
pub(crate) use plot::{Curve, Histogram, Panel, chart_svg, histogram_bars, histogram_svg};
pub(crate) use table::{Cell, Kind, TableWriter};
