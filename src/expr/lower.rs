//! Adds syntax trees to the graph, and resolves their names on the way.
//!
//! A name is built in, a parameter, a field of the path, an earlier result or else a column.
//! Columns differ from file to file, so each gets a numbered input slot, which `bind` fills later.
//! `calls` adds the functions, and `typing` checks what they are given.

use std::collections::{BTreeSet, HashMap};

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::diagnostic::Mistake;
use super::graph::{Graph, Id, Node};
use super::inputs::{ColumnReference, Given, InputSlot, InputTypes, ReadAs};
use super::parser::{SyntaxItem, SyntaxTree};
use super::typing::Typed;
use crate::data::{Precision, ScalarType, number_or_duration};
use crate::problem::{OptionName, message};

/// What names mean, and which rows whole-file terms and series see.
#[derive(Clone, Default)]
pub struct Scope<'a> {
    /// The parameters, the path's fields, and the results defined so far, which hide the others.
    pub names: HashMap<&'a str, Typed>,
    /// The condition that a row must meet, if there is one.
    pub keep: Option<Id>,
    /// The axis, once some term needs it.
    pub axis: Option<Typed>,
}

/// A graph that is being built.
pub struct Lowering<'a> {
    pub graph: Graph,
    pub inputs: IndexSet<InputSlot, RandomState>,
    pub givens: IndexSet<Given, RandomState>,
    /// The nodes whose values are times.
    pub times: BTreeSet<Id>,
    /// `None` until a file is known.
    types: Option<&'a InputTypes>,
    /// Whether the graph is right only for files in which some column is no number.
    pub is_provisional: bool,
    /// The samples a second, which bound the frequencies of a band.
    pub(super) rate: f64,
    /// In a job that resamples, the axis as it was read and the grid that stands in for it.
    pub resampled: Option<(Id, Typed)>,
}

impl<'t> Lowering<'t> {
    pub fn new(precision: Precision, rate: f64, types: Option<&'t InputTypes>) -> Self {
        let (inputs, givens, times) = Default::default();
        Self {
            graph: Graph::new(precision),
            inputs,
            givens,
            times,
            types,
            is_provisional: false,
            rate,
            resampled: None,
        }
    }

    /// Adds a tree, whose name then joins the scope. Unless it `may_repeat`, all columns share it,
    /// and so it cannot use `each`.
    pub fn define<'a>(
        &mut self,
        tree: &SyntaxTree<'a>,
        scope: &mut Scope<'a>,
        may_repeat: bool,
    ) -> Result<Typed, Mistake> {
        let mut stack = Vec::new();
        for (item, span) in &tree.items {
            let value = match *item {
                SyntaxItem::Number(text) => self.constant(number(text, self.graph.precision)),
                SyntaxItem::Header(name) => self.column(ColumnReference::Header(name.to_owned())),
                SyntaxItem::Setting(name) => {
                    self.given(Given::Setting(name.to_owned()), ScalarType::Text)
                }
                SyntaxItem::Text(text) => {
                    self.given(Given::Literal(text.to_owned()), ScalarType::Text)
                }
                SyntaxItem::Name(name) => self.name(name, scope),
                SyntaxItem::Call(function, count) => {
                    let arguments = stack.split_off(stack.len() - count);
                    self.call(function, &arguments, scope, span)?
                }
            };
            if !may_repeat && self.graph.repeats(value.id) {
                let message = message!(
                    "`each`, and names made from it, can be used only in {}",
                    OptionName::Expr.briefly()
                );
                return Err(Mistake::new(span.clone(), message).help("name one column here"));
            }
            self.times.extend(value.is_time().then_some(value.id));
            stack.push(
                self.resampled.filter(|&(raw, _)| raw == value.id).map_or(value, |(_, grid)| grid),
            );
        }
        if let (None, [(SyntaxItem::Text(_), span)]) = (tree.name, tree.items.as_slice()) {
            self.coerce(stack[0], ScalarType::Number, span)?;
        }
        scope.names.extend(tree.name.map(|name| (name, stack[0])));
        Ok(stack[0])
    }

    fn name(&mut self, name: &str, scope: &Scope) -> Typed {
        match name {
            "row" => Typed::number(self.graph.add(Node::Row)),
            "each" => Typed::found(self.graph.add(Node::Each), self.types.map(|types| types.each)),
            "pi" => self.constant(std::f64::consts::PI),
            "nan" => self.constant(f64::NAN),
            "inf" => self.constant(f64::INFINITY),
            _ => match scope.names.get(name) {
                Some(&value) => value,
                None => self.column(ColumnReference::Name(name.to_owned())),
            },
        }
    }

    pub fn constant(&mut self, value: f64) -> Typed {
        Typed::number(self.graph.constant(value))
    }

    pub fn given(&mut self, given: Given, scalar_type: ScalarType) -> Typed {
        let index = self.givens.insert_full(given).0;
        let value = Typed::new(self.graph.add(Node::Given(index)), scalar_type);
        self.times.extend(value.is_time().then_some(value.id));
        value
    }

    pub fn input(&mut self, slot: InputSlot) -> Id {
        let index = self.inputs.insert_full(slot).0;
        self.graph.add(Node::Input(index))
    }

    fn column(&mut self, reference: ColumnReference) -> Typed {
        let found = self.types.and_then(|types| types.columns.get(&reference).copied());
        Typed::found(self.input(InputSlot::Column(reference, ReadAs::Found)), found)
    }

    /// The column that a value merely is, if any.
    pub(super) fn as_column(&self, value: Typed) -> Option<&ColumnReference> {
        let Node::Input(slot) = *self.graph.node(value.id) else { return None };
        let InputSlot::Column(reference, ReadAs::Found) = &self.inputs[slot] else { return None };
        Some(reference)
    }

    pub(super) fn as_given(&self, value: Typed) -> Option<&Given> {
        let Node::Given(index) = *self.graph.node(value.id) else { return None };
        Some(&self.givens[index])
    }

    pub(super) fn as_literal(&self, value: Typed) -> Option<&str> {
        if let Given::Literal(text) = self.as_given(value)? { Some(text) } else { None }
    }

    /// The same column read in another way, if the value is merely a column.
    pub(super) fn reread(
        &mut self,
        value: Typed,
        read_as: ReadAs,
        scalar_type: ScalarType,
    ) -> Option<Typed> {
        let slot = InputSlot::Column(self.as_column(value)?.clone(), read_as);
        Some(Typed::new(self.input(slot), scalar_type))
    }
}

/// The value of a number or a duration that the lexer accepted.
pub fn number(text: &str, precision: Precision) -> f64 {
    let single = text.parse::<f32>().ok().filter(|_| precision == Precision::F32);
    single.map(f64::from).or_else(|| number_or_duration(text)).expect("the lexer checks numbers")
}
