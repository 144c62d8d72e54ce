//! The values of the options that are more than a word or a number.

use std::ffi::OsString;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Share `index` of `count`, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shard {
    pub index: u32,
    pub count: u32,
}

/// A named value for the expressions or for a kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Param {
    pub name: String,
    pub value: ParamValue,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ParamValue {
    Number(#[serde(with = "as_text")] f64),
    /// A file of numbers, which a kernel takes as an array.
    File(FilePath),
}

/// A user's OpenCL kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum KernelInput {
    File(FilePath),
    Source(String),
}

/// A path that can be serialised even if it is not UTF-8, which serde refuses of a `PathBuf`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "SerialPath", into = "SerialPath")]
pub(crate) struct FilePath(pub PathBuf);

impl Deref for FilePath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum SerialPath {
    Text(String),
    Bytes(OsString),
}

impl From<FilePath> for SerialPath {
    fn from(path: FilePath) -> Self {
        path.0.into_os_string().into_string().map_or_else(Self::Bytes, Self::Text)
    }
}

impl From<SerialPath> for FilePath {
    fn from(path: SerialPath) -> Self {
        match path {
            SerialPath::Text(text) => Self(text.into()),
            SerialPath::Bytes(bytes) => Self(bytes.into()),
        }
    }
}

/// Serialises a float as text, since JSON has no infinities and no NaN.
mod as_text {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(number: &f64, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(&format_args!("{number:e}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
        String::deserialize(input)?.parse().map_err(D::Error::custom)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use super::*;
    use crate::spec::{CommandOptions, HistOptions, Spec};

    #[test]
    fn a_spec_survives_json_with_every_bit_and_byte() {
        let hist = HistOptions { range: Some((0.1 + 0.2, 2e-308)), ..HistOptions::default() };
        let mut spec = Spec { command: CommandOptions::Hist(hist), ..Spec::default() };
        let latin1 = OsString::from_vec(b"caf\xe9".to_vec());
        spec.input.paths = vec![FilePath("data".into()), FilePath(latin1.into())];
        let value = ParamValue::Number(f64::NEG_INFINITY);
        spec.compute.param = vec![Param { name: "least".into(), value }];
        let json = serde_json::to_string(&spec).unwrap();
        assert_eq!(serde_json::from_str::<Spec>(&json).unwrap(), spec);
    }
}
