//! Resolves the names of syntax trees and adds them to the graph.

use std::collections::HashMap;

use super::bind::Reference;
use super::diagnostic::{Fault, Span};
use super::functions::{Function, Term};
use super::graph::{Graph, Id, Node};
use super::limits::MAX_TERM_DEPTH;
use super::parser::{Item, Tree};
use super::series::Series;
use crate::data::Precision;
use crate::math::Op;

/// What names mean, and which rows whole-file terms and series see.
#[derive(Clone, Default)]
pub struct Scope<'a> {
    /// Parameters, then results as they are defined.
    pub names: HashMap<&'a str, Id>,
    pub keep: Option<Id>,
}

pub struct Lowering {
    pub graph: Graph,
    /// What each input slot asks of a file.
    pub inputs: Vec<Reference>,
    slots: HashMap<Reference, usize>,
}

impl Lowering {
    pub fn new(precision: Precision) -> Self {
        Self { graph: Graph::new(precision), inputs: Vec::new(), slots: HashMap::new() }
    }

    /// Adds a result, whose name then joins the scope.
    pub fn define<'a>(&mut self, tree: &Tree<'a>, scope: &mut Scope<'a>) -> Result<Id, Fault> {
        let id = self.lower(tree, scope, true)?;
        scope.names.extend(tree.name.map(|name| (name, id)));
        Ok(id)
    }

    /// Adds an expression that all columns share, and which therefore cannot use `each`.
    pub fn shared(&mut self, tree: &Tree, scope: &Scope) -> Result<Id, Fault> {
        self.lower(tree, scope, false)
    }

    fn lower(&mut self, tree: &Tree, scope: &Scope, may_repeat: bool) -> Result<Id, Fault> {
        let mut stack = Vec::new();
        for (item, span) in &tree.items {
            let id = match *item {
                Item::Number(text) => self.graph.constant(number(text, self.graph.precision)),
                Item::Header(name) => self.input(Reference::Header(name.to_owned())),
                Item::Name(name) => self.name(name, scope),
                Item::Call(function, count) => {
                    let arguments = stack.split_off(stack.len() - count);
                    self.call(function, &arguments, scope.keep, span)?
                }
            };
            if !may_repeat && self.graph.repeats(id) {
                let message = "`each`, and names made from it, can be used only in -e";
                return Err(Fault::new(span.clone(), message).help("name one column here"));
            }
            stack.push(id);
        }
        Ok(stack[0])
    }

    fn name(&mut self, name: &str, scope: &Scope) -> Id {
        match name {
            "row" => self.graph.add(Node::Row),
            "each" => self.graph.add(Node::Each),
            "pi" => self.graph.constant(std::f64::consts::PI),
            "nan" => self.graph.constant(f64::NAN),
            "inf" => self.graph.constant(f64::INFINITY),
            _ => match scope.names.get(name) {
                Some(&id) => id,
                None => self.input(Reference::Name(name.to_owned())),
            },
        }
    }

    fn input(&mut self, reference: Reference) -> Id {
        let slot = *self.slots.entry(reference).or_insert_with_key(|reference| {
            self.inputs.push(reference.clone());
            self.inputs.len() - 1
        });
        self.graph.add(Node::Input(slot))
    }

    fn call(
        &mut self,
        function: Function,
        arguments: &[Id],
        keep: Option<Id>,
        span: &Span,
    ) -> Result<Id, Fault> {
        let value = arguments[0];
        let series = |series| Node::Series { series, value, keep };
        let rows = |least| self.row_count(arguments[1], least, span);
        let node = match function {
            Function::Rowwise(op) => return self.rowwise(op, arguments, span),
            Function::Extreme(_, op) if arguments.len() > 1 => {
                let rest = arguments[1..].iter();
                return Ok(rest.fold(value, |left, &right| self.graph.apply(op, &[left, right])));
            }
            Function::Extreme(term, _) | Function::Whole(term) => {
                return self.whole(term, value, keep, span);
            }
            Function::Diff => {
                let previous = self.graph.add(series(Series::Lag(1)));
                Node::Apply(Op::Sub, vec![value, previous])
            }
            Function::Cumsum => series(Series::Cumsum),
            Function::Lag => series(Series::Lag(rows(0)?)),
            Function::RollingMean => series(Series::RollingMean(rows(1)?)),
            Function::RollingSd => series(Series::RollingSd(rows(1)?)),
        };
        Ok(self.graph.add(node))
    }

    fn rowwise(&mut self, op: Op, operands: &[Id], span: &Span) -> Result<Id, Fault> {
        let is_nan = |&id: &Id| self.graph.as_constant(id).is_some_and(f64::is_nan);
        if matches!(op, Op::Equal | Op::NotEqual) && operands.iter().any(is_nan) {
            let fault = Fault::new(span.clone(), "a comparison with nan is never true or false");
            return Err(fault.help("write isnan(x) or not isnan(x)"));
        }
        Ok(self.graph.apply(op, operands))
    }

    fn whole(&mut self, term: Term, value: Id, keep: Option<Id>, span: &Span) -> Result<Id, Fault> {
        let kept = self.graph.masked(value, keep);
        if self.graph.pass(kept) >= MAX_TERM_DEPTH {
            let message = format!("whole-file terms nest past the limit of {MAX_TERM_DEPTH}");
            return Err(Fault::new(span.clone(), message));
        }
        Ok(self.graph.add(Node::Whole(term, kept)))
    }

    fn row_count(&self, id: Id, least: usize, span: &Span) -> Result<usize, Fault> {
        let fault = Fault::new(span.clone(), format!("n must be a whole number, {least} or more"));
        match self.graph.as_constant(id) {
            Some(n) if n >= least as f64 && n.fract() == 0.0 => Ok(n as usize),
            Some(n) => Err(fault.help(format!("here it is {n:?}"))),
            None => Err(fault.help("it may use numbers and --param, but not the data")),
        }
    }
}

/// The value of a number that the lexer accepted.
pub fn number(text: &str, precision: Precision) -> f64 {
    let value = match precision {
        Precision::F64 => text.parse(),
        Precision::F32 => text.parse::<f32>().map(f64::from),
    };
    value.expect("the lexer checks numbers")
}
