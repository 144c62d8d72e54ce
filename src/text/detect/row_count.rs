//! Holds a line that may count the rows against the number that the file turns out to have.

use crate::problem::Problem;
use crate::text::shape::SourceLine;

/// A line whose integers may count the rows.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::text) struct RowCount {
    integers: Vec<u64>,
    /// Whether the line is itself read as a row.
    is_row: bool,
    /// The warning if it was treated wrongly.
    warning: Problem,
}

impl RowCount {
    fn of(line: &SourceLine, is_row: bool, warning: Problem) -> Self {
        let words = line.text.split(|byte| byte.is_ascii_whitespace() || b",;|".contains(byte));
        let integers = words.filter_map(|word| str::from_utf8(word).ok()?.parse().ok());
        Self { integers: integers.take(3).collect(), is_row, warning }
    }

    pub(super) fn skipped(line: &SourceLine, warning: Problem) -> Self {
        Self::of(line, false, warning)
    }

    pub(super) fn read(line: &SourceLine, warning: Problem) -> Self {
        Self::of(line, true, warning)
    }

    /// Whether the line is no row, and counts so many.
    pub fn heads(&self, rows: u64) -> bool {
        !self.is_row && self.integers.contains(&rows)
    }

    /// The warning, if the file's `rows` call for it.
    pub fn verdict(self, rows: u64) -> Option<Problem> {
        let counts_rows = self.integers.contains(&rows.saturating_sub(self.is_row.into()));
        (counts_rows == self.is_row).then_some(self.warning)
    }
}
