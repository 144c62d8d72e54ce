//! Finds a program's columns in one file, and names its results.
//!
//! A file's fields are all that its lines hold, text included, and positions such as `c2` count
//! them. Its columns are the numeric fields alone, as the parser delivers them.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::diagnostic::closest;
use super::functions::{BUILT_IN, FunctionSignature};
use super::graph::Node;
use super::lexer::is_name;
use super::program::{Label, Program, name_taken_twice};
use crate::data::{Field, FieldKind};
use crate::problem::{Message, OptionName, message};

/// A program's columns in one file. Columns are numbered among the numeric fields, from 0.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Binding {
    /// The column in each input slot.
    pub inputs: Vec<u32>,
    pub outputs: Vec<ResultColumn>,
    /// There is a strip for each output, then one for the axis if there is one. A filter adds the
    /// keep mask, which is 1 for a kept row and NaN for a dropped one.
    pub strips: Vec<Strip>,
    /// How many values the whole-file terms of the file have.
    pub term_count: usize,
}

/// How one column of results is computed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Strip {
    pub formula: u32,
    /// The column that `each` stands for, or that the formula merely copies. Otherwise 0.
    pub each: u32,
    /// The index of this column among those that `each` stands for. It picks the terms of `each`.
    pub member: u32,
}

/// What a column of results is called, and what matches it with those of other files.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ResultColumn {
    pub name: String,
    /// The position, from 1, of the field that it stands for, if it is named after one.
    pub position: Option<u32>,
    /// False when the name is a made-up `cN`.
    pub named: bool,
    /// If the column list chose its column by place rather than by name, this is the expression
    /// for that place, such as `c2` or `y`.
    pub chosen_as: Option<String>,
}

/// How an expression names a column.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum ColumnReference {
    /// A bare name. It is a header name if the file has one such, and else `cN`, `x`, `y` or `z`.
    Name(String),
    /// The argument of `col`, which can only be a header name.
    Header(String),
}

/// How an item of the column list found its columns.
#[derive(Clone, Copy)]
enum ChosenBy {
    /// By a header name. Without a list, every column counts as chosen so.
    Name,
    /// By `N`, `cN` or a range.
    Position,
    /// By `x`, `y` or `z`.
    Letter,
}

/// The names of the first three columns.
const LETTERS: [&str; 3] = ["x", "y", "z"];

impl Program {
    /// Matches the program to a file's fields, or says why that file cannot be used. An empty
    /// file has no fields, and suits any program.
    pub fn bind(&self, fields: &[Field]) -> Result<Binding, Message> {
        let header = FieldLookup::new(fields, &self.names);
        let (inputs, chosen) = if fields.is_empty() {
            (vec![0; self.inputs.len()], Vec::new())
        } else {
            let inputs = self.inputs.iter().map(|reference| header.column(reference));
            (inputs.collect::<Result<_, _>>()?, self.select(&header)?)
        };
        let selected: Vec<u32> = chosen.iter().map(|&(column, _)| column).collect();
        let mut strips = Vec::new();
        for (formula, &id) in (0..).zip(&self.formulas) {
            let columns = match self.graph.node(id) {
                Node::Input(slot) => &inputs[*slot..=*slot],
                _ if self.graph.repeats(id) => &selected,
                _ => &[0][..],
            };
            strips.extend((0..).zip(columns).map(|(member, &each)| Strip {
                formula,
                each,
                member,
            }));
        }
        let outputs = self.outputs(&header, &chosen)?;
        Ok(Binding { inputs, outputs, strips, term_count: self.terms.len(selected.len()) })
    }

    /// The columns that `each` stands for.
    fn select(&self, header: &FieldLookup) -> Result<Vec<(u32, ChosenBy)>, Message> {
        if !self.labels.iter().any(|label| matches!(label, Label::Each(_))) {
            return Ok(Vec::new());
        }
        if header.numeric.is_empty() {
            return Err("no column holds numbers".into());
        }
        if self.columns.is_empty() {
            return Ok((0..header.numeric.len() as u32)
                .map(|column| (column, ChosenBy::Name))
                .collect());
        }
        let mut seen = vec![false; header.numeric.len()];
        let mut selected = Vec::new();
        for item in &self.columns {
            let (columns, by) =
                header.item(item).map_err(|why| message!("{}: {}", OptionName::Columns, why))?;
            let unseen =
                columns.filter(|&column| !std::mem::replace(&mut seen[column as usize], true));
            selected.extend(unseen.map(|column| (column, by)));
        }
        Ok(selected)
    }

    fn outputs(
        &self,
        header: &FieldLookup,
        selected: &[(u32, ChosenBy)],
    ) -> Result<Vec<ResultColumn>, Message> {
        let columns = if selected.is_empty() { Vec::new() } else { header.outputs() };
        let chosen = || {
            selected.iter().map(|&(column, by)| ResultColumn {
                chosen_as: header.place_name(column as usize, by),
                ..columns[column as usize].clone()
            })
        };
        let computed =
            |name, chosen_as| ResultColumn { name, position: None, named: true, chosen_as };
        let mut outputs = Vec::new();
        for label in &self.labels {
            match label {
                Label::Single(name) => outputs.push(computed(name.clone(), None)),
                Label::Each(None) => outputs.extend(chosen()),
                Label::Each(Some(prefix)) => {
                    outputs.extend(
                        chosen().map(|of| computed(format!("{prefix}_{}", of.name), of.chosen_as)),
                    );
                }
            }
        }
        let mut taken = HashSet::new();
        if self.labels.len() > 1
            && let Some(ResultColumn { name, .. }) = outputs.iter().find(|o| !taken.insert(&o.name))
        {
            return Err(name_taken_twice(name));
        }
        Ok(outputs)
    }
}

/// A file's fields, indexed for look-up.
pub(super) struct FieldLookup<'a> {
    fields: &'a [Field],
    /// The field of each column.
    numeric: Vec<usize>,
    /// The fields of each name.
    named: HashMap<&'a str, Vec<usize>>,
    /// The names of the program's parameters and results, to suggest for a mistyped one.
    defined: &'a [String],
}

impl<'a> FieldLookup<'a> {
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

    pub fn column(&self, reference: &ColumnReference) -> Result<u32, Message> {
        let (found, name) = match reference {
            ColumnReference::Header(name) => (self.by_name(name), name),
            ColumnReference::Name(name) => {
                (self.by_name(name).or_else(|| self.by_place(name)), name)
            }
        };
        found.unwrap_or_else(|| Err(self.unknown(name, true)))
    }

    /// The columns of one item of the column list.
    fn item(&self, item: &str) -> Result<(Range<u32>, ChosenBy), Message> {
        let trimmed = item.trim();
        let position = |text: &str| digits(text.strip_prefix('c').unwrap_or(text));
        let only = |column: u32, by| Ok((column..column + 1, by));
        if let Some(column) = self.by_name(item).or_else(|| self.by_name(trimmed)) {
            return only(column?, ChosenBy::Name);
        }
        if let Some(column) = self.by_letter(trimmed) {
            return only(column?, ChosenBy::Letter);
        }
        if let Some(position) = position(trimmed) {
            return only(self.by_position(position, trimmed)?, ChosenBy::Position);
        }
        let ends = trimmed.split_once('-').and_then(|(a, b)| Some((position(a)?, position(b)?)));
        let (first, last) = ends.ok_or_else(|| self.unknown(trimmed, false))?;
        if first > last {
            return Err(message!("the range `{trimmed}` runs backwards"));
        }
        let (first, last) = (self.field(first, trimmed)?, self.field(last, trimmed)?);
        let before = |end| self.numeric.partition_point(|&field| field < end) as u32;
        let columns = before(first)..before(last + 1);
        if columns.is_empty() {
            return Err(message!("no column in `{trimmed}` holds numbers"));
        }
        Ok((columns, ChosenBy::Position))
    }

    /// The expression for the place by which a column was chosen.
    fn place_name(&self, column: usize, by: ChosenBy) -> Option<String> {
        match by {
            ChosenBy::Name => None,
            ChosenBy::Position => Some(format!("c{}", self.numeric[column] + 1)),
            ChosenBy::Letter => Some(LETTERS[column].to_owned()),
        }
    }

    fn by_name(&self, name: &str) -> Option<Result<u32, Message>> {
        let fields = self.named.get(name)?;
        let mut numeric = fields.iter().filter(|&&f| self.fields[f].kind == FieldKind::Number);
        Some(match (numeric.next(), numeric.next()) {
            (Some(first), Some(second)) => Err(message!(
                "more than one column is named `{name}`; choose by position, as in c{} or c{}",
                first + 1,
                second + 1
            )),
            (only, _) => self.numbers_in(*only.unwrap_or(&fields[0]), name),
        })
    }

    /// Resolves `cN`, `x`, `y` and `z`.
    fn by_place(&self, name: &str) -> Option<Result<u32, Message>> {
        match name.strip_prefix('c').and_then(digits) {
            Some(position) => Some(self.by_position(position, name)),
            None => self.by_letter(name),
        }
    }

    fn by_letter(&self, name: &str) -> Option<Result<u32, Message>> {
        let column = LETTERS.iter().position(|&letter| letter == name)?;
        let count = self.numeric.len();
        Some(if column < count {
            Ok(column as u32)
        } else {
            Err(message!("`{name}` is numeric column {}, but the file has {count}", column + 1))
        })
    }

    fn by_position(&self, position: usize, typed: &str) -> Result<u32, Message> {
        self.numbers_in(self.field(position, typed)?, typed)
    }

    fn field(&self, position: usize, typed: &str) -> Result<usize, Message> {
        match self.fields.len() {
            _ if position == 0 => Err(message!("no column `{typed}`: positions start at 1")),
            last if position > last => Err(message!("no column `{typed}`: the last is c{last}")),
            _ => Ok(position - 1),
        }
    }

    fn numbers_in(&self, field: usize, typed: &str) -> Result<u32, Message> {
        match self.numeric.binary_search(&field) {
            Ok(column) => Ok(column as u32),
            Err(_) if self.fields[field].kind == FieldKind::Empty => {
                Err(message!("column `{typed}` is empty"))
            }
            Err(_) => Err(message!("column `{typed}` holds text, not numbers")),
        }
    }

    /// Says that no column has the name `typed`, and what may have been meant.
    fn unknown(&self, typed: &str, in_expression: bool) -> Message {
        const LISTED: usize = 8;
        let names = || self.fields.iter().filter_map(|field| field.name.as_deref());
        let own = self.defined.iter().map(String::as_str).chain(BUILT_IN).filter(|_| in_expression);
        let help = match closest(typed, names().chain(own)) {
            Some(name) if in_expression && self.named.contains_key(name) => {
                message!("did you mean `{}`?", as_expression(name))
            }
            Some(name) if name != typed => message!("did you mean `{name}`?"),
            Some(_) => message!(
                "a name is used without col(), and a result's only after its {}",
                OptionName::Expr.briefly()
            ),
            None if self.named.is_empty() => {
                message!("the file has no header, so its columns are c1 to c{}", self.fields.len())
            }
            None => {
                let listed: Vec<_> = names().take(LISTED).map(|name| format!("`{name}`")).collect();
                let more = if names().nth(LISTED).is_some() { ", ..." } else { "" };
                message!("the header has {}{more}", listed.join(", "))
            }
        };
        match FunctionSignature::find(typed).filter(|_| in_expression) {
            Some(function) => {
                message!("no column `{typed}` (to call {}); {}", function.usage, help)
            }
            None => message!("no column `{typed}`; {}", help),
        }
    }

    /// Every column as an output, all with different names.
    fn outputs(&self) -> Vec<ResultColumn> {
        let mut taken = HashSet::new();
        let output = |&field: &usize| {
            let position = field as u32 + 1;
            let given = self.fields[field].name.as_deref();
            let mut name = given.map_or_else(|| format!("c{position}"), str::to_owned);
            // A made-up name must also differ from the header names still to come.
            let is_in_header = |name: &str| given != Some(name) && self.named.contains_key(name);
            while is_in_header(&name) || !taken.insert(name.clone()) {
                name = format!("{name}_c{position}");
            }
            ResultColumn { name, position: Some(position), named: given.is_some(), chosen_as: None }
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
