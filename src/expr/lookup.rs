//! Finds the fields that a name, a position or an item of the column list stands for.
//!
//! A file's fields are all that its lines hold, text included, and positions such as `c2` count
//! them from 1. The letters `x`, `y` and `z`, and ranges, take only the numeric ones.

use std::collections::{HashMap, HashSet};

use super::compile::{Expressions, KeySource};
use super::diagnostic::closest;
use super::functions::{BUILT_IN, FunctionSignature};
use super::inputs::ColumnReference;
use super::lexer::is_name;
use super::parser::{self, SyntaxItem};
use crate::data::{Field, FieldKind};
use crate::problem::{Message, OptionName, message};

/// The names of the first three numeric fields.
const LETTERS: [&str; 3] = ["x", "y", "z"];
/// A name in the column list is looked for across this many commas.
const MOST_COMMAS: usize = 16;

/// The keys that are no expressions.
const KEY_WORDS: [&str; 5] = ["file", "dir", "all", "segment", "axis"];

/// How a field was found.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ChosenBy {
    /// There is no column list.
    Default,
    Name,
    /// By `N` or `cN`.
    Position,
    Range,
    /// By `x`, `y` or `z`.
    Letter,
}

/// A field's index, and how it was found.
pub(super) type Chosen = (usize, ChosenBy);

/// A file's fields, indexed for look-up.
pub(super) struct FieldLookup<'a> {
    fields: &'a [Field],
    pub numeric: Vec<usize>,
    /// The fields of each name.
    named: HashMap<&'a str, Vec<usize>>,
    spec: &'a Expressions,
}

impl<'a> FieldLookup<'a> {
    pub fn new(fields: &'a [Field], spec: &'a Expressions) -> Self {
        let mut lookup = Self { fields, numeric: Vec::new(), named: HashMap::new(), spec };
        for (index, field) in fields.iter().enumerate() {
            if field.kind == FieldKind::Number {
                lookup.numeric.push(index);
            }
            if let Some(name) = &field.name {
                lookup.named.entry(name).or_default().push(index);
            }
        }
        lookup
    }

    pub fn column(&self, reference: &ColumnReference) -> Result<Chosen, Message> {
        let name = reference.name();
        let found = match reference {
            ColumnReference::Header(_) => self.by_name(name),
            ColumnReference::Name(_) => self.by_name(name).or_else(|| self.by_place(name)),
        };
        found.unwrap_or_else(|| Err(self.unknown(name, true)))
    }

    /// The fields that `each` stands for.
    pub fn each(&self) -> Result<Vec<Chosen>, Message> {
        let by_default = |field| (field, ChosenBy::Default);
        let mut items = self.spec.columns.as_slice();
        if items.is_empty() && self.spec.all_columns {
            let is_column = |&field: &usize| {
                self.fields[field].kind != FieldKind::Empty || self.fields[field].name.is_some()
            };
            return Ok((0..self.fields.len()).filter(is_column).map(by_default).collect());
        }
        if items.is_empty() && self.numeric.is_empty() {
            return Err("no column holds numbers".into());
        }
        if items.is_empty() {
            return Ok(self.numeric.iter().copied().map(by_default).collect());
        }
        let (mut seen, mut chosen) = (vec![false; self.fields.len()], Vec::new());
        while !items.is_empty() {
            let (item, rest) = items.split_at(self.pieces_of_first(items));
            let found = self
                .item(&item.join(","))
                .map_err(|why| message!("{}: {}", OptionName::Columns, why))?;
            chosen.extend(
                found.into_iter().filter(|&(field, _)| !std::mem::replace(&mut seen[field], true)),
            );
            items = rest;
        }
        Ok(chosen)
    }

    /// How many of `items` make up the first. The list was cut at every comma, even in a name.
    fn pieces_of_first(&self, items: &[String]) -> usize {
        let is_one_name = |&count: &usize| {
            let joined = items[..count].join(",");
            let is_known = self.named.contains_key(joined.trim()) || quoted_name(&joined).is_some();
            is_known && items[..count].iter().any(|piece| self.item(piece).is_err())
        };
        (2..=items.len().min(MOST_COMMAS + 1)).rev().find(is_one_name).unwrap_or(1)
    }

    /// The fields of one item of the column list.
    fn item(&self, item: &str) -> Result<Vec<Chosen>, Message> {
        let trimmed = item.trim();
        let position = |text: &str| digits(text.strip_prefix('c').unwrap_or(text));
        let single = (self.by_name(item).or_else(|| self.by_name(trimmed)))
            .or_else(|| self.by_letter(trimmed))
            .or_else(|| Some(self.by_position(position(trimmed)?, trimmed)))
            .or_else(|| Some(self.column(&ColumnReference::Header(quoted_name(item)?.to_owned()))));
        if let Some(single) = single {
            return single.map(|chosen| vec![chosen]);
        }
        let ends = trimmed.split_once('-').and_then(|(a, b)| Some((position(a)?, position(b)?)));
        let (first, last) = ends.ok_or_else(|| self.unknown(trimmed, false))?;
        if first > last {
            return Err(message!("the range `{trimmed}` runs backwards"));
        }
        let (first, last) =
            (self.by_position(first, trimmed)?.0, self.by_position(last, trimmed)?.0);
        let before = |end| self.numeric.partition_point(|&field| field < end);
        match &self.numeric[before(first)..before(last + 1)] {
            [] => Err(message!("no column in `{trimmed}` holds numbers")),
            fields => Ok(fields.iter().map(|&field| (field, ChosenBy::Range)).collect()),
        }
    }

    /// The expression for the place by which a field was chosen.
    pub fn place_name(&self, (field, by): Chosen) -> Option<String> {
        match by {
            ChosenBy::Default | ChosenBy::Name => None,
            ChosenBy::Position | ChosenBy::Range => Some(format!("c{}", field + 1)),
            ChosenBy::Letter => {
                Some(LETTERS[self.numeric.partition_point(|&it| it < field)].to_owned())
            }
        }
    }

    /// A numeric field hides others of its name.
    fn by_name(&self, name: &str) -> Option<Result<Chosen, Message>> {
        let mut fields = self.named.get(name)?.clone();
        if fields.iter().any(|&field| self.fields[field].kind == FieldKind::Number) {
            fields.retain(|&field| self.fields[field].kind == FieldKind::Number);
        }
        Some(match fields[..] {
            [first, second, ..] => Err(message!(
                "more than one column is named `{name}`; choose by position, as in c{} or c{}",
                first + 1,
                second + 1
            )),
            _ => Ok((fields[0], ChosenBy::Name)),
        })
    }

    /// Resolves `cN`, `x`, `y` and `z`.
    fn by_place(&self, name: &str) -> Option<Result<Chosen, Message>> {
        match name.strip_prefix('c').and_then(digits) {
            Some(position) => Some(self.by_position(position, name)),
            None => self.by_letter(name),
        }
    }

    fn by_letter(&self, name: &str) -> Option<Result<Chosen, Message>> {
        let column = LETTERS.iter().position(|&letter| letter == name)?;
        let count = self.numeric.len();
        Some(match self.numeric.get(column) {
            Some(&field) => Ok((field, ChosenBy::Letter)),
            None => {
                Err(message!("`{name}` is numeric column {}, but the file has {count}", column + 1))
            }
        })
    }

    fn by_position(&self, position: usize, typed: &str) -> Result<Chosen, Message> {
        match self.fields.len() {
            _ if position == 0 => Err(message!("no column `{typed}`: positions start at 1")),
            last if position > last => Err(message!("no column `{typed}`: the last is c{last}")),
            _ => Ok((position - 1, ChosenBy::Position)),
        }
    }

    fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.fields.iter().filter_map(|field| field.name.as_deref())
    }

    fn is_key(&self, typed: &str) -> bool {
        self.spec.keys.contains(&KeySource::Expression(typed.to_owned()))
    }

    /// The name, of a column or of anything else that could stand there, that `typed` may mean.
    fn nearest(&self, typed: &str, in_expression: bool) -> Option<&'a str> {
        // A name such as `Amp-hr` reads as arithmetic on its parts.
        let is_typed_whole = |name: &&str| {
            in_expression
                && name.contains(typed)
                && !is_name(name)
                && self.spec.texts().any(|text| text.contains(name))
        };
        let whole = self.names().filter(is_typed_whole).max_by_key(|name| name.len());
        let Expressions { params, path_fields, expressions, .. } = self.spec;
        let defined = expressions.iter().filter_map(|text| parser::definition(text).ok()?.name);
        let given = params.iter().map(|it| &*it.0).chain(path_fields.iter().map(|it| &*it.0));
        let own = given.chain(defined).chain(BUILT_IN).filter(|_| in_expression);
        let key_words = KEY_WORDS.into_iter().filter(|_| self.is_key(typed));
        whole.or_else(|| closest(typed, self.names().chain(own).chain(key_words)))
    }

    /// Says that no column has the name `typed`, and what may have been meant.
    fn unknown(&self, typed: &str, in_expression: bool) -> Message {
        const LISTED: usize = 8;
        let is_key = self.is_key(typed);
        let is_compared = |text: &str| {
            text.split("==")
                .flat_map(|it| it.split("!="))
                .skip(1)
                .any(|it| it.trim_start().starts_with(typed))
        };
        let mut help = match self.nearest(typed, in_expression) {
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
                let listed: Vec<_> =
                    self.names().take(LISTED).map(|name| format!("`{name}`")).collect();
                let more = if self.names().nth(LISTED).is_some() { ", ..." } else { "" };
                message!("the header has {}{more}", listed.join(", "))
            }
        };
        if in_expression && self.spec.texts().any(is_compared) {
            help = message!("text needs quotes, as in \"{typed}\"; {}", help);
        } else if is_key {
            help.push(message!(" (a setting above the table is meta(\"{typed}\"))"));
        } else if self.spec.definitions.is_some() {
            help.push(message!(
                " (a parameter needs {})",
                OptionName::Start.with(format!("{typed}=1"))
            ));
        }
        match FunctionSignature::find(typed).filter(|_| in_expression) {
            Some(function) => {
                message!("no column `{typed}` (to call {}); {}", function.usage, help)
            }
            None => message!("no column `{typed}`; {}", help),
        }
    }

    /// A name for every field, all different. Numeric fields get theirs first.
    pub fn distinct_names(&self) -> Vec<String> {
        let (mut taken, mut names) = (HashSet::new(), vec![String::new(); self.fields.len()]);
        let others =
            (0..self.fields.len()).filter(|&field| self.fields[field].kind != FieldKind::Number);
        for field in self.numeric.iter().copied().chain(others) {
            let (position, given) = (field + 1, self.fields[field].name.as_deref());
            let mut name = given.map_or_else(|| format!("c{position}"), str::to_owned);
            // A made-up name must also differ from the header names still to come.
            let is_in_header = |name: &str| given != Some(name) && self.named.contains_key(name);
            while is_in_header(&name) || !taken.insert(name.clone()) {
                name = format!("{name}_c{position}");
            }
            names[field] = name;
        }
        names
    }
}

/// The name in `col("NAME")`.
fn quoted_name(item: &str) -> Option<&str> {
    let tree =
        parser::expression(Some(item.trim()).filter(|item| item.starts_with("col"))?).ok()?;
    if let [(SyntaxItem::Header(name), _)] = tree.items[..] { Some(name) } else { None }
}

fn digits(text: &str) -> Option<usize> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

/// How a header name is written in an expression.
pub(super) fn as_expression(name: &str) -> String {
    if is_name(name) && !BUILT_IN.contains(&name) {
        name.to_owned()
    } else if name.contains('"') {
        format!("col('{name}')")
    } else {
        format!("col(\"{name}\")")
    }
}
