//! Keywords in and out: fills a spec from them, and writes hints as them.
//!
//! A keyword's value goes through the parser of its flag. So an option that is added to the spec is
//! a keyword at once, and `memory="2G"` is read as the command line reads it.

use std::error::Error;
use std::ffi::OsString;
use std::num::ParseIntError;
use std::sync::LazyLock;

use clap::error::{ContextKind, ContextValue};
use clap::{Arg, ArgAction, Command};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::cli::args::{CliJob, parser};
use crate::problem::{Hint, OptionName};
use crate::spec::Io;

static PARSER: LazyLock<Command> = LazyLock::new(parser);

/// Switches whose `False` asks for the opposite, since without either the file decides.
const OPPOSITES: [[&str; 2]; 2] = [["header", "no_header"], ["decimal_comma", "decimal_point"]];
/// A keyword that is at least this like an unknown one is suggested.
const LEAST_LIKENESS: f64 = 0.8;
/// Keywords of pandas, Polars and NumPy that are spelt unlike ours, and what to say of each.
const FOREIGN_KEYWORDS: [(&[&str], &str); 7] = [
    (&["sep", "separator"], "did you mean `delimiter`?"),
    (&["decimal"], "did you mean decimal_comma=True?"),
    (&["usecols"], "did you mean `columns`? Its positions start at 1"),
    (&["na_values", "null_values", "missing_values"], "did you mean `missing`?"),
    (&["groupby", "group_by"], "did you mean `by`?"),
    (&["nrows", "n_rows", "max_rows"], "where=\"row < N\" keeps the first N rows"),
    (&["dtype"], "numbers are float64, or float32 with precision=\"f32\""),
];

/// What Python gives for a keyword. It has made text of every item but a switch.
#[derive(FromPyObject)]
pub(super) enum KeywordValue {
    Switch(bool),
    Items(Vec<OsString>),
    /// The type of something that no keyword takes.
    Other(Py<PyType>),
}

/// The job that a command's keywords describe, with no paths yet.
pub(super) fn parse(name: &str, keywords: Vec<(String, KeywordValue)>) -> PyResult<CliJob> {
    let command = PARSER.find_subcommand(name).expect("Python names a command");
    let chooses_io = keywords.iter().any(|(keyword, _)| keyword == "io");
    let mut line = ["floatmill", name, "PATH"].map(OsString::from).to_vec();
    for (keyword, value) in keywords {
        line.extend(flags(command, &keyword, value)?);
    }
    let mut job = CliJob::parse(PARSER.clone(), line).map_err(|error| bad_value(&error))?;
    job.spec.input.paths.clear();
    if !chooses_io {
        // Mapping a file installs a handler for SIGBUS, which is not a library's to do unasked.
        job.spec.resources.io = Io::Read;
    }
    Ok(job)
}

fn options(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|option| !option.is_positional() && !option.is_hide_set())
}

fn is_switch(option: &Arg) -> bool {
    matches!(option.get_action(), ArgAction::SetTrue)
}

fn flags(command: &Command, keyword: &str, value: KeywordValue) -> PyResult<Vec<OsString>> {
    let option = options(command).find(|option| option.get_id() == keyword);
    let option = option.ok_or_else(|| unknown(command, keyword))?;
    let flag = |keyword: &str| OsString::from(format!("--{}", keyword.replace('_', "-")));
    let with = |item: OsString| [flag(keyword), item].join("=".as_ref());
    match (value, is_switch(option)) {
        (KeywordValue::Switch(true), true) => Ok(vec![flag(keyword)]),
        (KeywordValue::Switch(false), true) => {
            let opposite = OPPOSITES.iter().find(|[switch, _]| *switch == keyword);
            Ok(opposite.map(|[_, opposite]| flag(opposite)).into_iter().collect())
        }
        (_, true) => Err(PyTypeError::new_err(format!("`{keyword}` takes True or False"))),
        (KeywordValue::Switch(_), false) => {
            Err(PyTypeError::new_err(format!("`{keyword}` takes a value, and not True or False")))
        }
        (KeywordValue::Other(found), false) => Python::attach(|py| {
            let found = found.bind(py).name()?;
            let cause = format!("`{keyword}` takes text, numbers or paths, and not {found}");
            Err(PyTypeError::new_err(cause))
        }),
        (KeywordValue::Items(items), false) => match option.get_action() {
            ArgAction::Append => Ok(items.into_iter().map(with).collect()),
            _ if items.len() == 1 || ["by", "range"].contains(&keyword) => {
                Ok(vec![with(items.join(",".as_ref()))])
            }
            _ => Err(PyTypeError::new_err(format!("`{keyword}` takes one value, and not a list"))),
        },
    }
}

fn unknown(command: &Command, keyword: &str) -> PyErr {
    let known = options(command).map(|option| option.get_id().as_str());
    let likenesses = known.map(|known| (strsim::jaro_winkler(known, keyword), known));
    let nearest = likenesses.filter(|it| it.0 >= LEAST_LIKENESS).max_by(|a, b| a.0.total_cmp(&b.0));
    let foreign = FOREIGN_KEYWORDS.iter().find(|(names, _)| names.contains(&keyword));
    let advice = match (foreign, nearest) {
        (Some((_, advice)), _) => format!("; {advice}"),
        (None, Some((_, known))) => format!("; did you mean `{known}`?"),
        (None, None) => String::new(),
    };
    PyTypeError::new_err(format!("unexpected keyword argument `{keyword}`{advice}"))
}

/// Says again, with a keyword, what the parser said of a flag.
fn bad_value(error: &clap::Error) -> PyErr {
    let context = |kind| error.get(kind).map(ContextValue::to_string).filter(|it| !it.is_empty());
    let usage = context(ContextKind::InvalidArg).unwrap_or_default();
    let keyword = usage.trim_start_matches('-').split(' ').next().unwrap_or("").replace('-', "_");
    let Some(value) = context(ContextKind::InvalidValue) else {
        return PyValueError::new_err(format!("`{keyword}` needs a value"));
    };
    let choices = context(ContextKind::ValidValue).map(|all| format!("expected one of {all}"));
    let cause = error.source().map(|cause| match cause.is::<ParseIntError>() {
        true => "expected a whole number that is not negative or huge".to_owned(),
        false => cause.to_string(),
    });
    let cause = choices.or(cause).unwrap_or_default();
    PyValueError::new_err(format!("{keyword}={} is invalid: {cause}", quoted(&value)))
}

/// The hint as it would be typed in a call.
pub(super) fn as_keyword(hint: &Hint) -> String {
    let keyword = hint.option();
    let is_whole = |value: &str| value.parse().is_ok_and(|it: u64| it.to_string() == value);
    let literal = |value: &str| {
        let is_number = (is_whole(value) || value == "N") && hint.option != OptionName::Missing;
        if is_number { value.to_owned() } else { quoted(value) }
    };
    match &hint.values().map(literal).collect::<Vec<_>>()[..] {
        [value] => format!("{keyword}={value}"),
        values @ [_, ..] => format!("{keyword}=[{}]", values.join(", ")),
        [] => {
            let mut all = PARSER.get_subcommands().flat_map(options);
            match all.any(|option| option.get_id() == keyword && is_switch(option)) {
                true => format!("{keyword}=True"),
                false => format!("`{keyword}`"),
            }
        }
    }
}

/// Python reads a string of JSON as the same text.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
