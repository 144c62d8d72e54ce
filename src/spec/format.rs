//! The output formats.

use std::path::Path;

use serde::{Deserialize, Serialize};

/// The format of a result file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// Aligned and rounded, for people.
    Table,
    /// Values between commas.
    Csv,
    /// Values between tabs.
    Tsv,
    /// A JSON object on each line.
    #[serde(rename = "jsonl")]
    JsonLines,
    /// One NumPy array.
    Npy,
    /// A NumPy archive with an array for each file.
    Npz,
    /// Parquet, which needs the crate's `parquet` feature.
    Parquet,
    /// The Arrow IPC file format.
    Arrow,
}

impl Format {
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Some(match name.to_ascii_lowercase().as_str() {
            "table" => Self::Table,
            "csv" => Self::Csv,
            "tsv" => Self::Tsv,
            "jsonl" | "json" | "ndjson" => Self::JsonLines,
            "npy" => Self::Npy,
            "npz" => Self::Npz,
            "parquet" => Self::Parquet,
            "arrow" | "feather" | "ipc" => Self::Arrow,
            _ => return None,
        })
    }

    pub(crate) fn from_path(path: &Path) -> Option<Self> {
        Self::from_name(path.extension()?.to_str()?)
    }

    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::Csv => "csv",
            Self::Tsv => "tsv",
            Self::JsonLines => "jsonl",
            Self::Npy => "npy",
            Self::Npz => "npz",
            Self::Parquet => "parquet",
            Self::Arrow => "arrow",
        }
    }

    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::Table | Self::Csv | Self::Tsv | Self::JsonLines)
    }

    /// Whether the format holds bare arrays, with no names or text.
    pub(crate) fn is_array(self) -> bool {
        matches!(self, Self::Npy | Self::Npz)
    }
}

/// How the pages of a Parquet file are compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Compression {
    /// Not at all.
    None,
    /// Quickly.
    #[default]
    Snappy,
    /// More tightly.
    Zstd,
}
