//! The values of the options that take one of a few words.

use serde::{Deserialize, Serialize};

/// The commonest ways to group rows. [`Job::keys`](crate::Job::keys) has all others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum GroupBy {
    /// Each file by itself.
    #[default]
    File,
    /// The files that share an immediate parent.
    Dir,
    /// All files together.
    All,
    /// The first row of every file, then the second, and so on.
    Row,
}

impl GroupBy {
    /// The list of keys that it stands for.
    pub(crate) fn keys(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Dir => "dir",
            Self::All => "all",
            Self::Row => "row",
        }
    }
}

/// The axes of a plot that are logarithmic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LogAxes {
    /// The horizontal one.
    X,
    /// The vertical one.
    Y,
    /// Both.
    Xy,
}

impl LogAxes {
    pub(crate) fn has_x(self) -> bool {
        self != Self::Y
    }

    pub(crate) fn has_y(self) -> bool {
        self != Self::X
    }
}

/// Where a job computes. The results are the same bits either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Engine {
    /// The CPU, joined by a GPU when the job is long enough to repay starting it.
    #[default]
    Auto,
    /// The CPU alone. OpenCL is never loaded.
    Cpu,
    /// The best OpenCL device. The job fails if there is none.
    #[cfg_attr(feature = "cli", value(name = "opencl"))]
    #[serde(rename = "opencl")]
    OpenCl,
}

/// What a line that cannot be read does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OnError {
    /// It fails its file, which then adds nothing to any result.
    #[default]
    SkipFile,
    /// It is dropped, and counted in a warning.
    SkipLine,
    /// It ends the job, as does any other failed file.
    Stop,
}

/// Where text is parsed when a device computes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Parse {
    /// On a GPU once it is ready, and otherwise on the host.
    #[default]
    Auto,
    /// On the host, so that the device gets floats.
    Host,
    /// On the device, which the job then requires.
    Device,
}

/// How data reaches a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Transfer {
    /// In place if the device shares the host's memory, and otherwise from pinned memory.
    #[default]
    Auto,
    /// By copy from page-locked buffers.
    Pinned,
    /// By copy from ordinary memory.
    Pageable,
    /// By handing the driver the host's own pages.
    ZeroCopy,
    /// Through shared virtual memory.
    Svm,
}

/// How files are read. Mapping one installs a handler for SIGBUS, in case the file shrinks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Io {
    /// Large files are mapped, and the others are read.
    #[default]
    Auto,
    /// Every file is read into a buffer.
    Read,
    /// Every file that can be is mapped.
    Mmap,
}

/// Which table to read of a file that has several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TableChoice {
    /// The table of this number, from 1. A file that has fewer fails.
    Number(usize),
    /// The last table.
    Last,
    /// Every table, each as a file of its own called `PATH#1`, `PATH#2` and so on.
    All,
}
