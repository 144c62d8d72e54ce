//! What goes wrong, as values that a front end puts into words.
//!
//! A [`Problem`] concerns one file and leaves the job running. A [`Failure`] ends the job. Both
//! carry a [`Message`], in which the options that help are still values.

mod failure;
mod kind;
mod message;

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(crate) use self::failure::{Failure, Result, refuse};
pub(crate) use self::kind::ProblemKind;
pub use self::message::Hint;
pub(crate) use self::message::{Draft, Message, OptionName, Wording, message};
use crate::escape::{path_text, printable};

/// How much a [`Problem`] matters.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// Something ordinary was done, such as skipping a preamble.
    Note,
    /// The result may not be what was meant.
    Warning,
    /// The file was left out whole.
    Error,
}

/// Something to say about a file, or about the job. It displays as `file:line: message`, with
/// control characters escaped.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// How much it matters.
    pub severity: Severity,
    /// The file concerned, if any.
    pub file: Option<PathBuf>,
    /// The line concerned, from 1.
    pub line: Option<u64>,
    /// The cause and, where there is one, the command-line flag that helps.
    pub message: String,
    pub(crate) kind: ProblemKind,
    /// `message` is empty until `worded` makes it from this.
    pub(crate) cause: Message,
}

impl Problem {
    /// A short name for the kind of problem, such as `bad line`. Use it to count like problems.
    pub fn kind(&self) -> &'static str {
        self.kind.into()
    }

    /// The options that the message mentions, the most helpful first.
    pub fn hints(&self) -> impl Iterator<Item = &Hint> {
        self.cause.hints()
    }

    pub(crate) fn new(severity: Severity, kind: ProblemKind, cause: impl Into<Message>) -> Self {
        Self { severity, file: None, line: None, message: String::new(), kind, cause: cause.into() }
    }

    pub(crate) fn note(kind: ProblemKind, cause: impl Into<Message>) -> Self {
        Self::new(Severity::Note, kind, cause)
    }

    pub(crate) fn warning(kind: ProblemKind, cause: impl Into<Message>) -> Self {
        Self::new(Severity::Warning, kind, cause)
    }

    pub(crate) fn error(kind: ProblemKind, cause: impl Into<Message>) -> Self {
        Self::new(Severity::Error, kind, cause)
    }

    pub(crate) fn at(self, line: u64) -> Self {
        Self { line: Some(line), ..self }
    }

    pub(crate) fn in_file(self, file: &Path) -> Self {
        Self { file: Some(file.to_owned()), ..self }
    }

    pub(crate) fn worded(self, wording: Wording) -> Self {
        Self { message: self.cause.worded(wording), ..self }
    }

    /// The place and the cause as one message, for a problem that ends the job.
    pub(crate) fn to_message(&self) -> Message {
        message!("{}{}", self.place(), self.cause)
    }

    fn place(&self) -> String {
        let Some(file) = &self.file else { return String::new() };
        let line = self.line.map_or(String::new(), |line| format!(":{line}"));
        format!("{}{line}: ", printable(&path_text(file)))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", self.place(), printable(&self.message))
    }
}
