//! Exact derivatives, which are added to the graph that they are taken of.
//!
//! Slopes are carried forward from each parameter, so a branch that `if` does not take cannot spoil
//! them. Equal nodes are one, so what the parameters have in common is still computed once.

use std::collections::HashMap;
use std::f64::consts::{FRAC_2_SQRT_PI, LOG2_E, LOG10_E};

use crate::expr::graph::{Graph, Id, Node};
use crate::expr::limits::MAX_SIZE;
use crate::math::Op;
use crate::problem::{OptionName, Result, message, refuse};

/// The slope of `root` along each parameter. The graph's givens are the parameters.
pub(super) fn of(graph: &mut Graph, root: Id, names: &[String]) -> Result<Vec<Id>> {
    let nodes = graph.within_pass(&[root]);
    let mut chain = ChainRule { one: graph.constant(1.0), graph, varies: Vec::new() };
    let mut roots = Vec::new();
    for (parameter, name) in names.iter().enumerate() {
        let mut slopes = HashMap::new();
        for &id in &nodes {
            let slope = match chain.graph.node(id).clone() {
                Node::Given(index) if index == parameter => Some(chain.slope_of_value(chain.one)),
                Node::Apply(op, operands) if operands.iter().any(|id| slopes.contains_key(id)) => {
                    let inner: Vec<_> = operands.iter().map(|id| slopes.get(id).copied()).collect();
                    chain.slope(id, op, &operands, &inner)
                }
                _ => None,
            };
            slopes.extend(slope.map(|slope| (id, slope)));
        }
        let Some(&slope) = slopes.get(&root) else {
            return refuse(message!(
                "the model has no slope along `{name}`, so no fit can find it; use it in the model, \
                 outside conditions and rounding, or fix it with {}",
                OptionName::Param.with(format!("{name}=VALUE"))
            ));
        };
        roots.push(chain.value(Some(slope)));
        if chain.graph.size() > MAX_SIZE {
            return refuse(message!(
                "the model and its slopes are past the limit of {MAX_SIZE} terms"
            ));
        }
    }
    Ok(roots)
}

/// A product of nodes. The factors that all rows share are kept apart, so that they cost each row one
/// multiplication together. A slope that is zero is `None`.
#[derive(Clone, Copy)]
struct Slope {
    shared: Id,
    /// The latest factors come first and are multiplied first. Parameters then have those products
    /// in common, and the slope of `1 / (1 + exp(z))` is damped before `exp(z)` makes it overflow.
    own: [Id; 4],
}

struct ChainRule<'a> {
    graph: &'a mut Graph,
    one: Id,
    /// Whether each of the first nodes differs from row to row.
    varies: Vec<bool>,
}

impl ChainRule<'_> {
    /// The slope of the node `id`, given those of its operands.
    fn slope(&mut self, id: Id, op: Op, operands: &[Id], inner: &[Option<Slope>]) -> Option<Slope> {
        if op == Op::If {
            return self.choose(operands[0], inner[1], inner[2]);
        }
        if op.selects() {
            let (&last, others) = inner.split_last()?;
            return operands.iter().zip(others).rev().fold(
                last,
                |otherwise, (&operand, &slope)| {
                    let is_chosen = self.graph.apply(Op::Equal, &[id, operand]);
                    self.choose(is_chosen, slope, otherwise)
                },
            );
        }
        let mut sum = None;
        for (index, &slope) in inner.iter().enumerate() {
            let Some(slope) = slope else { continue };
            let factors = self.factors(id, op, operands, index)?;
            let term = factors.into_iter().fold(slope, |slope, factor| self.scaled(slope, factor));
            sum = Some(sum.map_or(term, |sum| self.sum(sum, term)));
        }
        sum
    }

    /// The factors of the derivative of `id` by its operand at `index`. `None` if it is zero.
    fn factors(&mut self, id: Id, op: Op, operands: &[Id], index: usize) -> Option<Vec<Id>> {
        let (graph, one) = (&mut *self.graph, self.one);
        let [zero, minus, half, log2_e, log10_e, erf_slope] =
            [0.0, -1.0, 0.5, LOG2_E, LOG10_E, FRAC_2_SQRT_PI].map(|value| graph.constant(value));
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let is_square = graph.as_constant(b) == Some(2.0);
        // Writes a formula in prefix form, as in `node!(Div one (Add one a))`.
        macro_rules! node {
            ($name:ident) => { $name };
            (($($call:tt)*)) => { node!($($call)*) };
            ($op:ident $($operand:tt)+) => {{
                let operands = [$(node!($operand)),+];
                graph.apply(Op::$op, &operands)
            }};
        }
        Some(match (op, index) {
            (Op::Add, _) | (Op::Sub | Op::Rem, 0) => vec![],
            (Op::Neg | Op::Sub, _) => vec![minus],
            (Op::Mul, _) => vec![operands[1 - index]],
            (Op::Div, 0) => vec![node!(Div one b)],
            (Op::Div, _) => vec![minus, node!(Div one b), id],
            (Op::Rem, _) => vec![minus, node!(Round(Div (Sub a id) b))],
            (Op::Pow, 0) if is_square => vec![b, a],
            (Op::Pow, 0) => vec![b, node!(Pow a (Sub b one))],
            // A power of zero stays zero, though its logarithm is infinite.
            (Op::Pow, _) => vec![node!(If (Equal id zero) zero (Mul id (Log a)))],
            (Op::Abs, _) => vec![node!(If (Less a zero) minus one)],
            (Op::Sqrt, _) => vec![node!(Div half id)],
            (Op::Exp, _) => vec![id],
            (Op::Expm1, _) => vec![node!(Exp a)],
            (Op::Log, _) => vec![node!(Div one a)],
            (Op::Log2, _) => vec![node!(Div log2_e a)],
            (Op::Log10, _) => vec![node!(Div log10_e a)],
            (Op::Log1p, _) => vec![node!(Div one (Add one a))],
            (Op::Sin, _) => vec![node!(Cos a)],
            (Op::Cos, _) => vec![minus, node!(Sin a)],
            (Op::Tan, _) => vec![node!(Add one (Mul id id))],
            (Op::Asin, _) => vec![node!(Div one (Sqrt (Mul (Sub one a) (Add one a))))],
            (Op::Acos, _) => vec![node!(Div minus (Sqrt (Mul (Sub one a) (Add one a))))],
            (Op::Atan, _) => vec![node!(Div one (Add one (Mul a a)))],
            (Op::Atan2, 0) => vec![b, node!(Div one (Add (Mul a a) (Mul b b)))],
            (Op::Atan2, _) => vec![minus, a, node!(Div one (Add (Mul a a) (Mul b b)))],
            (Op::Sinh, _) => vec![node!(Cosh a)],
            (Op::Cosh, _) => vec![node!(Sinh a)],
            (Op::Tanh, _) => vec![node!(Sub one (Mul id id))],
            (Op::Hypot, _) => vec![operands[index], node!(Div one id)],
            (Op::Erf, _) => vec![erf_slope, node!(Exp(Neg(Mul a a)))],
            (Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual, _)
            | (Op::Equal | Op::NotEqual | Op::And | Op::Or | Op::Not | Op::IsNan, _)
            | (Op::Floor | Op::Ceil | Op::Round, _) => return None,
            (Op::If | Op::Min | Op::Max | Op::Clamp, _) => unreachable!("these choose a slope"),
        })
    }

    fn choose(&mut self, condition: Id, yes: Option<Slope>, no: Option<Slope>) -> Option<Slope> {
        yes.or(no)?;
        let operands = [condition, self.value(yes), self.value(no)];
        let chosen = self.graph.apply(Op::If, &operands);
        Some(self.slope_of_value(chosen))
    }

    fn sum(&mut self, a: Slope, b: Slope) -> Slope {
        let operands = [self.value(Some(a)), self.value(Some(b))];
        let sum = self.graph.apply(Op::Add, &operands);
        self.slope_of_value(sum)
    }

    fn slope_of_value(&mut self, value: Id) -> Slope {
        self.scaled(Slope { shared: self.one, own: [self.one; 4] }, value)
    }

    fn value(&mut self, slope: Option<Slope>) -> Id {
        match slope {
            Some(Slope { shared, own }) => {
                own.into_iter().chain([shared]).fold(self.one, |all, more| self.product(all, more))
            }
            None => self.graph.constant(0.0),
        }
    }

    fn scaled(&mut self, slope: Slope, factor: Id) -> Slope {
        if !self.varies(factor) {
            return Slope { shared: self.product(slope.shared, factor), ..slope };
        }
        let [a, b, c, d] = slope.own;
        Slope { own: [factor, a, b, self.product(c, d)], ..slope }
    }

    fn product(&mut self, a: Id, b: Id) -> Id {
        match (a == self.one, b == self.one) {
            (true, _) => b,
            (_, true) => a,
            _ => self.graph.apply(Op::Mul, &[a, b]),
        }
    }

    fn varies(&mut self, id: Id) -> bool {
        for next in self.varies.len()..=id {
            let node = self.graph.node(next);
            let inherits = node.operands().into_iter().any(|operand| self.varies[operand]);
            self.varies.push(inherits || matches!(node, Node::Input(_)));
        }
        self.varies[id]
    }
}
