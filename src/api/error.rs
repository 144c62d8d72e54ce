//! Why a job could not run or finish. One bad file is a `Problem`, not an error.

use std::io;

use super::as_flag;
use crate::problem::Failure;

/// Why a job could not run or finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An expression is malformed. The text shows it with a caret under the fault.
    #[error("{0}")]
    Expression(String),
    /// The job's settings contradict each other, or select no input.
    #[error("{0}")]
    Usage(String),
    /// An output, a temporary file or a list of inputs could not be used.
    #[error("{action}: {cause}")]
    #[non_exhaustive]
    Io {
        /// What was being done, with the path concerned.
        action: String,
        /// What the operating system answered.
        cause: io::Error,
    },
    /// The OpenCL device that the job requires is missing or failed.
    #[error("{0}")]
    Device(String),
    /// The job needs more memory than it was allowed.
    #[error("{0}")]
    Memory(String),
    /// A state file is in use, damaged or made for something else.
    #[error("{0}")]
    State(String),
    /// A file failed, and the job was told to stop at the first that does.
    #[error("{0}")]
    Stopped(String),
    /// The sink that was given the results returned this error.
    #[error(transparent)]
    Sink(Box<dyn std::error::Error + Send + Sync>),
    /// The job was cancelled.
    #[error("interrupted")]
    Interrupted,
}

/// The result of anything that can end a job.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn from_failure(failure: Failure) -> Self {
        match failure {
            Failure::Expression(message) => Self::Expression(message.worded(as_flag)),
            Failure::Usage(message) => Self::Usage(message.worded(as_flag)),
            Failure::Io { action, cause } => Self::Io { action: action.worded(as_flag), cause },
            Failure::Device(message) => Self::Device(message.worded(as_flag)),
            Failure::Memory(message) => Self::Memory(message.worded(as_flag)),
            Failure::State(message) => Self::State(message.worded(as_flag)),
            Failure::Stopped(problem) => Self::Stopped(problem.worded(as_flag).to_string()),
            Failure::Sink(cause) => Self::Sink(cause),
            Failure::Interrupted => Self::Interrupted,
        }
    }
}
