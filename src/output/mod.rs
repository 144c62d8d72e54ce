//! Where results go.
//!
//! A `table` is built as Arrow record batches and handed to a [`TableSink`]. The sink for a file is
//! `table_file`, which has a module for each format. `map` writes the rows of file after file; for
//! text and NumPy formats the workers have already turned those into bytes with a [`RowEncoder`].
//! All of them write to a `stream`, which for a file is `atomic`.

mod aligned;
mod arrow;
mod atomic;
mod block_table;
mod csv;
mod decimal;
mod directory;
mod encode;
mod encoders;
mod fitted;
mod jsonl;
mod lines;
mod map;
mod npy;
mod npz;
#[cfg(feature = "parquet")]
mod parquet;
pub(crate) mod plot;
mod shorten;
mod stream;
mod system;
mod table;
mod table_file;
#[cfg(test)]
mod tests;

pub(crate) use self::atomic::{AtomicFile, PreparedFile, write_atomically};
pub(crate) use self::directory::mirrored_path;
pub(crate) use self::encode::RowEncoder;
pub(crate) use self::map::{FileRows, MapWriter, Written};
pub(crate) use self::npy::{ArrayFile, ArrayForm};
pub(crate) use self::stream::{Destination, terminal_width};
pub(crate) use self::table::{Heading, TableBuilder, TableSink, check_names};
pub(crate) use self::table_file::{TableEncoding, TableFile};
