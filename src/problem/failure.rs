//! Why a job could not run or finish.

use std::io;

use super::{Message, Problem, message};

/// What ends a job. The library's public `Error` is a failure put into words.
#[derive(Debug)]
pub(crate) enum Failure {
    /// An expression is malformed. The message shows it with a caret under the mistake.
    Expression(Message),
    /// The options contradict each other, or select no input.
    Usage(Message),
    Io {
        action: Message,
        cause: io::Error,
    },
    Device(Message),
    Memory(Message),
    State(Message),
    /// A file has this problem, and the job was told to stop at the first that fails.
    Stopped(Box<Problem>),
    /// The caller's own sink returned this error.
    Sink(Box<dyn std::error::Error + Send + Sync>),
    Interrupted,
}

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

/// Refuses a job because of its options.
pub(crate) fn refuse<T>(cause: impl Into<Message>) -> Result<T> {
    Err(Failure::Usage(cause.into()))
}

impl Failure {
    pub fn io(action: impl Into<Message>, cause: io::Error) -> Self {
        Self::Io { action: action.into(), cause }
    }

    pub fn panicked() -> Self {
        Self::io("cannot finish the job", io::Error::other("one of its threads panicked"))
    }

    pub fn to_message(&self) -> Message {
        match self {
            Self::Expression(message)
            | Self::Usage(message)
            | Self::Device(message)
            | Self::Memory(message)
            | Self::State(message) => message.clone(),
            Self::Io { action, cause } => message!("{}: {cause}", *action),
            Self::Stopped(problem) => problem.to_message(),
            Self::Sink(cause) => message!("{cause}"),
            Self::Interrupted => "interrupted".into(),
        }
    }
}
