//! Adds syntax trees to the graph, and resolves their names on the way.
//!
//! A name is built in, a parameter, an earlier result or else a column. Columns differ from file
//! to file, so each gets a numbered input slot, which `bind` fills later.

use std::collections::HashMap;

use super::bind::ColumnReference;
use super::diagnostic::{Mistake, TextRange};
use super::functions::{Function, Term};
use super::graph::{Graph, Id, Node};
use super::limits::MAX_TERM_DEPTH;
use super::parser::{SyntaxItem, SyntaxTree};
use super::series::Series;
use crate::data::Precision;
use crate::math::Op;
use crate::problem::{OptionName, message};

/// What names mean, and which rows whole-file terms and series see.
#[derive(Clone, Default)]
pub struct Scope<'a> {
    /// The parameters, and the results defined so far. A result hides a parameter of its name.
    pub names: HashMap<&'a str, Id>,
    /// The condition that a row must meet, if there is one.
    pub keep: Option<Id>,
}

/// A graph that is being built.
pub struct Lowering {
    pub graph: Graph,
    /// The column that each input slot stands for.
    pub inputs: Vec<ColumnReference>,
    slots: HashMap<ColumnReference, usize>,
}

impl Lowering {
    pub fn new(precision: Precision) -> Self {
        Self { graph: Graph::new(precision), inputs: Vec::new(), slots: HashMap::new() }
    }

    /// Adds a result, whose name then joins the scope.
    pub fn define<'a>(
        &mut self,
        tree: &SyntaxTree<'a>,
        scope: &mut Scope<'a>,
    ) -> Result<Id, Mistake> {
        let id = self.lower(tree, scope, true)?;
        scope.names.extend(tree.name.map(|name| (name, id)));
        Ok(id)
    }

    /// Adds an expression that all columns share, and which therefore cannot use `each`.
    pub fn shared(&mut self, tree: &SyntaxTree, scope: &Scope) -> Result<Id, Mistake> {
        self.lower(tree, scope, false)
    }

    fn lower(&mut self, tree: &SyntaxTree, scope: &Scope, may_repeat: bool) -> Result<Id, Mistake> {
        let mut stack = Vec::new();
        for (item, span) in &tree.items {
            let id = match *item {
                SyntaxItem::Number(text) => self.graph.constant(number(text, self.graph.precision)),
                SyntaxItem::Header(name) => self.input(ColumnReference::Header(name.to_owned())),
                SyntaxItem::Name(name) => self.name(name, scope),
                SyntaxItem::Call(function, count) => {
                    let arguments = stack.split_off(stack.len() - count);
                    self.call(function, &arguments, scope.keep, span)?
                }
            };
            if !may_repeat && self.graph.repeats(id) {
                let message = message!(
                    "`each`, and names made from it, can be used only in {}",
                    OptionName::Expr.briefly()
                );
                return Err(Mistake::new(span.clone(), message).help("name one column here"));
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
                None => self.input(ColumnReference::Name(name.to_owned())),
            },
        }
    }

    fn input(&mut self, reference: ColumnReference) -> Id {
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
        span: &TextRange,
    ) -> Result<Id, Mistake> {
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

    fn rowwise(&mut self, op: Op, operands: &[Id], span: &TextRange) -> Result<Id, Mistake> {
        let is_nan = |&id: &Id| self.graph.as_constant(id).is_some_and(f64::is_nan);
        if matches!(op, Op::Equal | Op::NotEqual) && operands.iter().any(is_nan) {
            let mistake =
                Mistake::new(span.clone(), "a comparison with nan is never true or false");
            return Err(mistake.help("write isnan(x) or not isnan(x)"));
        }
        Ok(self.graph.apply(op, operands))
    }

    fn whole(
        &mut self,
        term: Term,
        value: Id,
        keep: Option<Id>,
        span: &TextRange,
    ) -> Result<Id, Mistake> {
        let kept = self.graph.masked(value, keep);
        if self.graph.pass(kept) >= MAX_TERM_DEPTH {
            let message = format!("whole-file terms nest past the limit of {MAX_TERM_DEPTH}");
            return Err(Mistake::new(span.clone(), message));
        }
        Ok(self.graph.add(Node::Whole(term, kept)))
    }

    fn row_count(&self, id: Id, least: usize, span: &TextRange) -> Result<usize, Mistake> {
        let mistake =
            Mistake::new(span.clone(), format!("n must be a whole number, {least} or more"));
        match self.graph.as_constant(id) {
            Some(n) if n >= least as f64 && n.fract() == 0.0 => Ok(n as usize),
            Some(n) => Err(mistake.help(format!("here it is {n:?}"))),
            None => Err(mistake
                .help(message!("it may use numbers and {}, but not the data", OptionName::Param))),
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
