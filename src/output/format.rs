//! The output formats and the places that they can be written to.

use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    /// Aligned and rounded, for people.
    Table,
    Csv,
    Tsv,
    JsonLines,
    Npy,
    Npz,
    Parquet,
    Arrow,
}

impl Format {
    pub fn from_name(name: &str) -> Option<Self> {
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

    pub fn from_path(path: &Path) -> Option<Self> {
        Self::from_name(path.extension()?.to_str()?)
    }

    pub fn extension(self) -> &'static str {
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

    pub fn is_text(self) -> bool {
        matches!(self, Self::Table | Self::Csv | Self::Tsv | Self::JsonLines)
    }

    /// Whether the format holds bare arrays, with no names or text.
    pub fn is_array(self) -> bool {
        matches!(self, Self::Npy | Self::Npz)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Destination {
    Stdout,
    File(PathBuf),
    /// A file for each input, in a tree that mirrors theirs.
    Directory(PathBuf),
}
