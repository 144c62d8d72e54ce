//! Finds a program's columns in one file, and names its results.

use std::collections::{HashMap, HashSet};

use super::diagnostic::closest;
use super::functions::{BUILT_IN, Signature};
use super::graph::Node;
use super::lexer::is_name;
use super::program::{Label, Program};
use crate::data::{Field, FieldKind};

/// A program's columns in one file. Columns are numbered among the numeric fields, from 0.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Binding {
    /// The column in each input slot.
    pub inputs: Vec<u32>,
    pub outputs: Vec<ResultColumn>,
    /// One for each output, then the axis if any, then if there is a filter the keep mask, which
    /// is 1 for a kept row and NaN for a dropped one.
    pub strips: Vec<Strip>,
}

/// One column of results.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Strip {
    pub formula: u32,
    /// The column that `each` stands for, or that the formula merely copies. Otherwise 0.
    pub each: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ResultColumn {
    pub name: String,
    /// The position, from 1, of the field that it stands for, if it is named after one.
    pub position: Option<u32>,
    /// False when the name is a made-up `cN`.
    pub named: bool,
}

/// How an expression names a column.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reference {
    /// A header name, else `cN`, `x`, `y` or `z`.
    Name(String),
    /// A header name and nothing else.
    Header(String),
}

impl Program {
    /// Matches the program to a file's fields, or says why that file cannot be used. An empty
    /// file has no fields, and suits any program.
    pub fn bind(&self, fields: &[Field]) -> Result<Binding, String> {
        let header = Header::new(fields, &self.names);
        let (inputs, selected) = if fields.is_empty() {
            (vec![0; self.inputs.len()], Vec::new())
        } else {
            let inputs = self.inputs.iter().map(|reference| header.column(reference));
            (inputs.collect::<Result<_, _>>()?, self.select(&header)?)
        };
        let mut strips = Vec::new();
        for (formula, &id) in (0..).zip(&self.formulas) {
            let columns = match self.graph.node(id) {
                Node::Input(slot) => &inputs[*slot..=*slot],
                _ if self.graph.repeats(id) => &selected,
                _ => &[0][..],
            };
            strips.extend(columns.iter().map(|&each| Strip { formula, each }));
        }
        Ok(Binding { inputs, outputs: self.outputs(&header, &selected)?, strips })
    }

    /// The columns that `each` stands for.
    fn select(&self, header: &Header) -> Result<Vec<u32>, String> {
        if !self.labels.iter().any(|label| matches!(label, Label::Each(_))) {
            return Ok(Vec::new());
        }
        if header.numeric.is_empty() {
            return Err("no column holds numbers".to_owned());
        }
        if self.columns.is_empty() {
            return Ok((0..header.numeric.len() as u32).collect());
        }
        let mut seen = vec![false; header.numeric.len()];
        let mut selected = Vec::new();
        for item in &self.columns {
            let columns = header.item(item).map_err(|why| format!("--columns: {why}"))?;
            selected.extend(columns.filter(|&c| !std::mem::replace(&mut seen[c as usize], true)));
        }
        Ok(selected)
    }

    fn outputs(&self, header: &Header, selected: &[u32]) -> Result<Vec<ResultColumn>, String> {
        let columns = if selected.is_empty() { Vec::new() } else { header.outputs() };
        let chosen = || selected.iter().map(|&column| &columns[column as usize]);
        let computed = |name| ResultColumn { name, position: None, named: true };
        let mut outputs = Vec::new();
        for label in &self.labels {
            match label {
                Label::Single(name) => outputs.push(computed(name.clone())),
                Label::Each(None) => outputs.extend(chosen().cloned()),
                Label::Each(Some(prefix)) => {
                    outputs.extend(chosen().map(|of| computed(format!("{prefix}_{}", of.name))));
                }
            }
        }
        let mut taken = HashSet::new();
        if self.labels.len() > 1
            && let Some(ResultColumn { name, .. }) = outputs.iter().find(|o| !taken.insert(&o.name))
        {
            return Err(format!("two results are named `{name}`; write -e 'NAME = ...'"));
        }
        Ok(outputs)
    }
}

/// A file's fields, indexed for look-up.
pub(super) struct Header<'a> {
    fields: &'a [Field],
    /// The field of each column.
    numeric: Vec<usize>,
    /// The fields of each name.
    named: HashMap<&'a str, Vec<usize>>,
    /// The program's own names, to suggest.
    defined: &'a [String],
}

impl<'a> Header<'a> {
    pub fn new(fields: &'a [Field], defined: &'a [String]) -> Self {
        let mut header = Self { fields, numeric: Vec::new(), named: HashMap::new(), defined };
        for (index, field) in fields.iter().enumerate() {
            if field.kind == FieldKind::Number {
                header.numeric.push(index);
            }
            if let Some(name) = &field.name {
                header.named.entry(name).or_default().push(index);
            }
        }
        header
    }

    pub fn column(&self, reference: &Reference) -> Result<u32, String> {
        let (found, name) = match reference {
            Reference::Header(name) => (self.by_name(name), name),
            Reference::Name(name) => (self.by_name(name).or_else(|| self.by_place(name)), name),
        };
        found.unwrap_or_else(|| Err(self.unknown(name, true)))
    }

    /// The columns of one item of `--columns`.
    fn item(&self, item: &str) -> Result<std::ops::Range<u32>, String> {
        let trimmed = item.trim();
        let position = |text: &str| digits(text.strip_prefix('c').unwrap_or(text));
        let single = (self.by_name(item).or_else(|| self.by_name(trimmed)))
            .or_else(|| self.by_place(trimmed))
            .or_else(|| Some(self.by_position(digits(trimmed)?, trimmed)));
        if let Some(column) = single {
            return column.map(|column| column..column + 1);
        }
        let ends = trimmed.split_once('-').and_then(|(a, b)| Some((position(a)?, position(b)?)));
        let (first, last) = ends.ok_or_else(|| self.unknown(trimmed, false))?;
        if first > last {
            return Err(format!("the range `{trimmed}` runs backwards"));
        }
        let (first, last) = (self.field(first, trimmed)?, self.field(last, trimmed)?);
        let before = |end| self.numeric.partition_point(|&field| field < end) as u32;
        let columns = before(first)..before(last + 1);
        if columns.is_empty() {
            return Err(format!("no column in `{trimmed}` holds numbers"));
        }
        Ok(columns)
    }

    fn by_name(&self, name: &str) -> Option<Result<u32, String>> {
        let fields = self.named.get(name)?;
        let mut numeric = fields.iter().filter(|&&f| self.fields[f].kind == FieldKind::Number);
        Some(match (numeric.next(), numeric.next()) {
            (Some(first), Some(second)) => Err(format!(
                "more than one column is named `{name}`; choose by position, as in c{} or c{}",
                first + 1,
                second + 1
            )),
            (only, _) => self.numbers_in(*only.unwrap_or(&fields[0]), name),
        })
    }

    /// Resolves `cN`, `x`, `y` and `z`.
    fn by_place(&self, name: &str) -> Option<Result<u32, String>> {
        if let Some(position) = name.strip_prefix('c').and_then(digits) {
            return Some(self.by_position(position, name));
        }
        let column = ["x", "y", "z"].iter().position(|&letter| letter == name)?;
        let count = self.numeric.len();
        Some(if column < count {
            Ok(column as u32)
        } else {
            Err(format!("`{name}` is numeric column {}, but the file has {count}", column + 1))
        })
    }

    fn by_position(&self, position: usize, typed: &str) -> Result<u32, String> {
        self.numbers_in(self.field(position, typed)?, typed)
    }

    fn field(&self, position: usize, typed: &str) -> Result<usize, String> {
        match self.fields.len() {
            _ if position == 0 => Err(format!("no column `{typed}`: positions start at 1")),
            last if position > last => Err(format!("no column `{typed}`: the last is c{last}")),
            _ => Ok(position - 1),
        }
    }

    fn numbers_in(&self, field: usize, typed: &str) -> Result<u32, String> {
        match self.numeric.binary_search(&field) {
            Ok(column) => Ok(column as u32),
            Err(_) if self.fields[field].kind == FieldKind::Empty => {
                Err(format!("column `{typed}` is empty"))
            }
            Err(_) => Err(format!("column `{typed}` holds text, not numbers")),
        }
    }

    fn unknown(&self, typed: &str, in_expression: bool) -> String {
        const LISTED: usize = 8;
        let names = || self.fields.iter().filter_map(|field| field.name.as_deref());
        let own = self.defined.iter().map(String::as_str).chain(BUILT_IN).filter(|_| in_expression);
        let help = match closest(typed, names().chain(own)) {
            Some(name) if in_expression && self.named.contains_key(name) => {
                format!("did you mean `{}`?", as_expression(name))
            }
            Some(name) if name != typed => format!("did you mean `{name}`?"),
            Some(_) => "a name is used without col(), and a result's only after its -e".to_owned(),
            None if self.named.is_empty() => {
                format!("the file has no header, so its columns are c1 to c{}", self.fields.len())
            }
            None => {
                let listed: Vec<_> = names().take(LISTED).map(|name| format!("`{name}`")).collect();
                let more = if names().nth(LISTED).is_some() { ", ..." } else { "" };
                format!("the header has {}{more}", listed.join(", "))
            }
        };
        match Signature::find(typed).filter(|_| in_expression) {
            Some(function) => format!("no column `{typed}` (to call {}); {help}", function.usage),
            None => format!("no column `{typed}`; {help}"),
        }
    }

    /// Every column as an output, all with different names.
    fn outputs(&self) -> Vec<ResultColumn> {
        let mut taken = HashSet::new();
        let output = |&field: &usize| {
            let position = field as u32 + 1;
            let given = self.fields[field].name.as_deref();
            let mut name = given.map_or_else(|| format!("c{position}"), str::to_owned);
            // A made-up name also gives way to a real one further right.
            let is_stolen = |name: &str| given != Some(name) && self.named.contains_key(name);
            while is_stolen(&name) || !taken.insert(name.clone()) {
                name = format!("{name}_c{position}");
            }
            ResultColumn { name, position: Some(position), named: given.is_some() }
        };
        self.numeric.iter().map(output).collect()
    }
}

fn digits(text: &str) -> Option<usize> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

/// How a header name is written in an expression.
fn as_expression(name: &str) -> String {
    if is_name(name) && !BUILT_IN.contains(&name) {
        name.to_owned()
    } else if name.contains('"') {
        format!("col('{name}')")
    } else {
        format!("col(\"{name}\")")
    }
}
