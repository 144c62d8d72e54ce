//! The bounds that keep the reader's time and memory linear. All lie far above real use.

use crate::problem::{OptionName, Problem, ProblemKind, message};

/// The longest line.
pub(crate) const LINE_BYTES: usize = 16 << 20;
/// The longest number. The exact decimal expansion of a double has up to 1,077 characters.
pub(crate) const TOKEN_BYTES: usize = 4096;
/// The most fields in a row.
pub(crate) const COLUMNS: usize = 1_000_000;
/// How far a table is looked for, besides room for a line of names and one of units.
pub(crate) const PREAMBLE_BYTES: usize = 4 << 20;
/// The most text that the skipped rows may hold, since a file's head is kept in memory.
pub(crate) const SKIPPED_BYTES: usize = 256 << 20;
/// The most lines of text after the last row, blank lines and comments aside.
pub(crate) const FOOTER_LINES: u64 = 1000;
/// The most blank lines in a row that are read as missing values.
pub(super) const BLANK_ROWS: usize = 100_000;

pub(crate) fn line_too_long() -> Problem {
    let mebibytes = LINE_BYTES >> 20;
    Problem::error(
        ProblemKind::Limit,
        format!("the line is longer than the line length limit of {mebibytes} MiB"),
    )
}

pub(super) fn too_many_columns() -> Problem {
    let cause = message!(
        "the row has more fields than the limit of {COLUMNS} columns; \
         {} reads all numbers as one column",
        OptionName::Flat
    );
    Problem::error(ProblemKind::Limit, cause)
}

pub(super) fn too_much_skipped() -> Problem {
    let mebibytes = SKIPPED_BYTES >> 20;
    Problem::error(
        ProblemKind::Limit,
        message!("{} passes over more than its limit of {mebibytes} MiB", OptionName::SkipRows),
    )
}
