//! How one file is laid out.

use crate::columns::Precision;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Separator {
    /// Any run of spaces and tabs.
    Blank,
    /// One byte between fields, which may be padded with spaces.
    Byte(u8),
    /// Fixed widths.
    Widths(Vec<usize>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FieldKind {
    Number,
    /// Labels, dates and metadata: kept in position, left out of results.
    Text,
    /// Nothing, as after a trailing delimiter. Anything in it is an error.
    Empty,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Field {
    pub name: Option<String>,
    pub kind: FieldKind,
}

/// What the user stated about the files. The rest is detected.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ReadOptions {
    /// From `--delimiter` or `--widths`.
    pub separator: Option<Separator>,
    /// `b'.'` or `b','`.
    pub decimal: Option<u8>,
    pub skip_rows: Option<u64>,
    /// Applied by the source, which never hands on these lines.
    pub skip_footer: usize,
    pub header: Option<bool>,
    pub comments: Vec<String>,
    pub missing: Vec<String>,
    pub flat: bool,
    pub precision: Precision,
    /// `--on-error skip-line`.
    pub skip_bad_lines: bool,
}
