//! The Python front end: the module `floatmill._native`, which `python/floatmill/` wraps.
//!
//! `keywords` fills a spec and words hints. A `job` runs that spec in the `background`, so that
//! Python's thread stays free to notice Ctrl-C, and ends with an `ending`. Results reach Python as
//! a `table` or as NumPy arrays. The threads of a job never touch the interpreter.

mod background;
mod ending;
mod job;
mod keywords;
mod table;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

/// The command's allocator, for the reason that `main.rs` gives. It serves only this module.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        job::{ArrayStream, NativeJob},
        run_command, sort_key,
        table::{NativeTable, devices},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// Is the `floatmill` command, and ends the process. The line starts with the script's own path.
#[pyfunction]
fn run_command(line: Vec<OsString>) {
    let script = PathBuf::from(line.first().cloned().unwrap_or_default());
    crate::cli::main_of(|| std::path::absolute(script), line)
}

/// Bytes that sort paths as a walk meets them.
#[pyfunction]
fn sort_key(path: PathBuf) -> Vec<u8> {
    crate::source::walk_order(&path, None)
}
