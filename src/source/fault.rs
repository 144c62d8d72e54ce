//! Why a read failed, where that is not the system's doing. A fault travels through any readers
//! above it inside an `io::Error`, and then becomes a problem.

use std::io;

use crate::problem::{OptionName, Problem, ProblemKind, message};

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum ReadFault {
    #[error("the file changed while it was being read")]
    Changed,
    #[error("damaged: {0}")]
    Damaged(String),
    /// Damage that a check of the whole file is sure to find, however far it had been parsed.
    #[error("damaged: {0}")]
    FailedCheck(String),
    #[error("the footer passes the limit of {} MiB", .limit >> 20)]
    FooterTooLong { limit: usize },
    /// It is in a format that is not read, which this describes.
    #[error("{0}")]
    OtherFormat(&'static str),
    #[error("its {codec} window takes {} MiB", .bytes.div_ceil(1 << 20))]
    Window { codec: &'static str, bytes: u64 },
}

impl ReadFault {
    pub fn damaged(how: impl Into<String>) -> io::Error {
        Self::Damaged(how.into()).into()
    }

    pub fn ends_early() -> io::Error {
        Self::damaged("it ends early")
    }

    pub fn of(cause: &io::Error) -> Option<&Self> {
        cause.get_ref()?.downcast_ref()
    }
}

impl From<ReadFault> for io::Error {
    fn from(fault: ReadFault) -> Self {
        Self::other(fault)
    }
}

/// The same error again, for a second reader to be told of.
pub(super) fn duplicate(cause: &io::Error) -> io::Error {
    let plain = || io::Error::new(cause.kind(), cause.to_string());
    ReadFault::of(cause).map_or_else(plain, |fault| fault.clone().into())
}

/// The error of a read that was given up because the job has been cancelled.
pub(super) fn job_has_ended() -> io::Error {
    io::Error::other("the job has ended")
}

pub(crate) fn changed() -> Problem {
    let cause =
        message!("{}; {} leaves such files for next time", ReadFault::Changed, OptionName::Settle);
    Problem::error(ProblemKind::Changed, cause)
}

pub(crate) fn unreadable(cause: &io::Error) -> Problem {
    let (kind, cause) = match ReadFault::of(cause) {
        Some(ReadFault::Changed) => return changed(),
        Some(ReadFault::FailedCheck(_)) => {
            (ProblemKind::FailedCheck, message!("cannot read: {cause}"))
        }
        Some(ReadFault::FooterTooLong { limit }) => {
            let (option, limit) = (OptionName::SkipFooter, limit >> 20);
            let cause =
                message!("cannot read: the lines for {} pass the limit of {limit} MiB", option);
            (ProblemKind::Limit, cause)
        }
        Some(fault @ ReadFault::Window { bytes, .. }) => {
            let enough = OptionName::Memory.with(format!("{}M", bytes.div_ceil(1 << 20)));
            (ProblemKind::Limit, message!("cannot read: {fault}, which needs {}", enough))
        }
        Some(ReadFault::Damaged(_) | ReadFault::OtherFormat(_)) | None => {
            (ProblemKind::Unreadable, message!("cannot read: {cause}"))
        }
    };
    Problem::error(kind, cause)
}
