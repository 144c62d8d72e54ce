//! What a program takes from a file: columns, and constants such as its settings.

use std::collections::BTreeMap;

use super::diagnostic::closest;
use super::graph::rounded;
use crate::data::{Precision, Scalar, ScalarType, Setting, TextPool};
use crate::problem::{Problem, ProblemKind};
use crate::text::Dialect;

/// How an expression names a column.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ColumnReference {
    /// A bare name. It is a header name if the file has one such, and else `cN`, `x`, `y` or `z`.
    Name(String),
    /// The argument of `col`, which can only be a header name.
    Header(String),
}

impl ColumnReference {
    pub fn name(&self) -> &str {
        let (Self::Name(name) | Self::Header(name)) = self;
        name
    }
}

/// What a column's cells are read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ReadAs {
    /// Whatever the file has there: numbers, times or text.
    Found,
    Text,
    LeadingNumber,
    /// Counts of units of so many nanoseconds since 1970.
    Epoch(i64),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum InputSlot {
    Column(ColumnReference, ReadAs),
    /// The points that the file was resampled to.
    Grid,
}

/// The types that a file gives to the columns that a job names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct InputTypes {
    pub columns: BTreeMap<ColumnReference, ScalarType>,
    pub each: ScalarType,
}

impl InputTypes {
    pub fn are_numbers(&self) -> bool {
        self.columns.values().chain([&self.each]).all(|&it| it == ScalarType::Number)
    }
}

/// A value that is the same in all rows of a file, and is known before they are read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Given {
    /// Text in an expression. Its number in a column depends on the file's other texts.
    Literal(String),
    Setting(String),
    /// The field of the path at this index.
    PathField(usize),
    /// The number that another's text starts with.
    NumberIn(Box<Self>),
}

/// The values of a program's givens in one file.
#[derive(Debug, Default)]
pub(crate) struct FileConstants {
    /// They are the first of the file's terms.
    pub values: Vec<f64>,
    /// The pool of every block of the file starts as a copy of this.
    pub texts: TextPool,
}

/// All that is known of a file before its rows are read.
pub(crate) struct FileFacts<'a> {
    pub dialect: &'a Dialect,
    pub settings: &'a [Setting],
    pub path_fields: &'a [Scalar],
}

impl FileConstants {
    pub(super) fn new(
        givens: &[Given],
        file: &FileFacts,
        precision: Precision,
    ) -> Result<Self, Problem> {
        let mut constants = Self::default();
        for given in givens {
            constants.values.push(match given.value(file)? {
                Scalar::Number(number) => rounded(number, precision),
                other => constants.texts.pack_value(other.value()),
            });
        }
        Ok(constants)
    }
}

impl Given {
    fn value(&self, file: &FileFacts) -> Result<Scalar, Problem> {
        Ok(match self {
            Self::Literal(text) => Scalar::Text(text.clone()),
            Self::Setting(name) => match file.settings.iter().find(|it| it.name == *name) {
                Some(setting) if setting.text.is_empty() => Scalar::Missing,
                Some(setting) => Scalar::Text(setting.text.clone()),
                None => return Err(no_setting(name, file.settings)),
            },
            Self::PathField(index) => file.path_fields[*index].clone(),
            Self::NumberIn(text) => match text.value(file)? {
                Scalar::Text(text) => Scalar::Number(file.dialect.leading_number(text.as_bytes())),
                _ => Scalar::Missing,
            },
        })
    }
}

fn no_setting(name: &str, settings: &[Setting]) -> Problem {
    let help = match closest(name, settings.iter().map(|setting| setting.name.as_str())) {
        Some(known) => format!("did you mean `{known}`?"),
        None if settings.is_empty() => "the file has none above its table".to_owned(),
        None => "`inspect` lists those that the file has".to_owned(),
    };
    Problem::error(ProblemKind::Setting, format!("no setting `{name}`; {help}"))
}
