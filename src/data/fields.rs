//! What a file says about its table: the fields of its rows, and the settings written above them.

/// What a field holds, which decides whether it becomes a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FieldKind {
    Number,
    /// Labels, times and settings. The field is left out of results, unless the job names it.
    Text,
    /// Nothing, as after a trailing delimiter. Anything that turns up in it is an error.
    Empty,
}

/// One position in the rows of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Field {
    /// The name that the file's header gives it, if any.
    pub name: Option<String>,
    pub kind: FieldKind,
}

/// A named value above a file's table, such as `Gain: 5`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Setting {
    pub name: String,
    /// The value as it is written, without its quotes. It is empty if the file leaves it blank.
    pub text: String,
}
