//! Fast, exact statistics and conversion for directories of numeric text files.

mod columns;

mod error;

mod expr;

mod isa;

mod math;

mod output;

mod reduce;

mod remark;

#[cfg(unix)]
mod slurm;

mod spool;

mod text;
