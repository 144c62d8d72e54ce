//! What there is to say about one file.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Level {
    Note,
    Warning,
    /// The file adds nothing to any result.
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Remark {
    pub level: Level,
    /// Notes and warnings of one kind on many files are shown as one line with a count.
    pub kind: Cow<'static, str>,
    /// The physical line, from 1.
    pub line: Option<u64>,
    /// The cause and the flag that helps, without the file's name. Control bytes are escaped
    /// where it is printed.
    pub message: String,
}

impl Remark {
    pub fn note(kind: &'static str, message: impl Into<String>) -> Self {
        Self::new(Level::Note, kind, message.into())
    }

    pub fn warning(kind: &'static str, message: impl Into<String>) -> Self {
        Self::new(Level::Warning, kind, message.into())
    }

    pub fn error(kind: &'static str, message: impl Into<String>) -> Self {
        Self::new(Level::Error, kind, message.into())
    }

    pub fn at(self, line: u64) -> Self {
        Self { line: Some(line), ..self }
    }

    fn new(level: Level, kind: &'static str, message: String) -> Self {
        Self { level, kind: kind.into(), line: None, message }
    }
}
