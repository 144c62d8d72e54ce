//! What the user stated about the files. The rest is detected.

use super::syntax::Separator;
use crate::data::Precision;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ReadOptions {
    /// The stated delimiter or widths.
    pub separator: Option<Separator>,
    /// The decimal mark, `b'.'` or `b','`.
    pub decimal: Option<u8>,
    pub skip_rows: Option<u64>,
    /// The number of lines to drop from the end. The source drops them before they get here.
    pub skip_footer: usize,
    pub header: Option<bool>,
    pub comments: Vec<String>,
    pub missing: Vec<String>,
    /// Whether a missing mark that a file declares is read as a value like any other.
    pub ignores_declared_marks: bool,
    pub keeps_empty_columns: bool,
    pub arrangement: Arrangement,
    pub precision: Precision,
    /// Whether a bad line is skipped with a warning, instead of failing its file.
    pub skip_bad_lines: bool,
    /// Whether to record the rule behind each decision.
    pub explains: bool,
    /// Where the text stands in its file, if it is one table of several.
    pub part: TablePart,
}

/// How lines make rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Arrangement {
    /// Each line is a row, and has all the fields.
    #[default]
    Lines,
    /// Each line is a row, and a short one ends in missing values.
    Padded,
    /// All numbers are one column, however many a line has.
    Flat,
    /// All numbers are taken in order, so many to a row.
    Wrapped(usize),
}

impl Arrangement {
    /// Whether a line may have any count of numbers, and nothing else.
    pub(super) fn ignores_lines(self) -> bool {
        self.row_length().is_some()
    }

    /// How many numbers make a row, where lines do not decide that.
    pub(super) fn row_length(self) -> Option<usize> {
        match self {
            Self::Lines | Self::Padded => None,
            Self::Flat => Some(1),
            Self::Wrapped(length) => Some(length),
        }
    }
}

/// What a table that is read as a file of its own needs to know of the rest. The default stands
/// for a whole file.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TablePart {
    /// The lines of the file that come before the text.
    pub lines_before: u64,
    /// Whether another table follows, so that dropping the file's footer would not help.
    pub is_followed: bool,
    /// The missing marks that the file declares at its top. They hold unless the table has its own.
    pub declared_marks: Vec<String>,
    /// The names above the file's first table, if this one has only a subtitle under them.
    pub names: Vec<Option<String>>,
}
