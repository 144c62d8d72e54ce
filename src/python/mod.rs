//! The Python front end: the module `floatmill._native`, which `python/floatmill/` wraps.
//!
//! `keywords` fills a spec and words hints. A `job` runs that spec in the `background`, so that
//! Python's thread stays free to notice Ctrl-C, and ends with an `ending`. Results reach Python as
//! a `table` or as NumPy arrays. The threads of a job never touch the interpreter.

mod allocator;
mod background;
mod ending;
mod job;
mod keywords;
mod table;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<job::NativeJob>()?;
    module.add_class::<job::ArrayStream>()?;
    module.add_class::<table::NativeTable>()?;
    module.add_function(wrap_pyfunction!(table::devices, module)?)?;
    module.add_function(wrap_pyfunction!(run_command, module)?)?;
    module.add_function(wrap_pyfunction!(sort_key, module)?)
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
