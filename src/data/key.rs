//! The keys that tell one group from another.

use std::fmt;

use super::Value;

/// One key of a group. A group has a key for each thing that the job groups by, so the group of
/// all files has none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    /// A file or a folder, as its path is shown.
    Path(String),
    /// The number of a row among those kept, from 0.
    Row(u64),
}

impl Key {
    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Path(path) => Value::Text(path),
            Self::Row(row) => Value::Count(*row),
        }
    }

    /// A group's keys as one text, for a title or a label.
    pub fn label(keys: &[Self]) -> String {
        keys.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Path(path) => out.write_str(path),
            Self::Row(row) => row.fmt(out),
        }
    }
}
