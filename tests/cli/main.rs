//! Drives the real binary as a user would, through a shell.
//!
//! `FLOATMILL_BIN` names another binary to test. Files of the repository are found from the
//! current directory. Tests that need a device have `opencl` in their name.
#![cfg(unix)]

mod archive_faults;
mod archive_keys;
mod archive_paths;
mod archive_states;
mod archives;
mod cache;
mod decoding;
mod docs;
mod engines;
mod failures;
mod fits;
mod groups;
mod growth;
mod kernels;
mod keyed;
mod library;
mod limits;
mod matching;
mod output;
mod packing;
mod repeatable;
mod reports;
mod sources;
mod spectra;
mod support;
mod tables;
mod values;
