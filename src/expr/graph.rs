//! All of a job's values as one acyclic graph, in which equal subexpressions are one node.
//!
//! Each node knows whether it depends on `each`, and how many passes over a file must precede it.

use std::collections::{BTreeSet, HashMap};

use super::functions::Term;
use super::series::Series;
use crate::data::Precision;
use crate::math::{self, Op};

/// A node's place in the graph. Operands come before their users.
pub type Id = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The bits of an `f64`.
    Constant(u64),
    /// The column that a file's binding puts in this slot.
    Input(usize),
    Each,
    Row,
    Apply(Op, Vec<Id>),
    /// A series over the rows where `keep` is true, or over all rows if there is no `keep`.
    Series {
        series: Series,
        value: Id,
        keep: Option<Id>,
    },
    /// A whole-file term, which is known once an earlier pass has seen all of its argument.
    Whole(Term, Id),
}

impl Node {
    /// The nodes that this one reads on the same row.
    pub fn operands(&self) -> Vec<Id> {
        match self {
            Self::Apply(_, operands) => operands.clone(),
            Self::Series { value, keep, .. } => [*value].into_iter().chain(*keep).collect(),
            _ => Vec::new(),
        }
    }

    fn dependencies(&self) -> Vec<Id> {
        match self {
            Self::Whole(_, argument) => vec![*argument],
            _ => self.operands(),
        }
    }
}

#[derive(Debug)]
struct GraphEntry {
    node: Node,
    repeats: bool,
    pass: usize,
}

#[derive(Debug)]
pub struct Graph {
    pub precision: Precision,
    entries: Vec<GraphEntry>,
    ids: HashMap<Node, Id>,
}

impl Graph {
    pub fn new(precision: Precision) -> Self {
        Self { precision, entries: Vec::new(), ids: HashMap::new() }
    }

    pub fn node(&self, id: Id) -> &Node {
        &self.entries[id].node
    }

    /// Whether the node depends on `each`, and so is computed once for every column.
    pub fn repeats(&self, id: Id) -> bool {
        self.entries[id].repeats
    }

    /// How many passes over a file must end before the node can be computed.
    pub fn pass(&self, id: Id) -> usize {
        self.entries[id].pass
    }

    pub fn as_constant(&self, id: Id) -> Option<f64> {
        match self.node(id) {
            Node::Constant(bits) => Some(f64::from_bits(*bits)),
            _ => None,
        }
    }

    pub fn add(&mut self, node: Node) -> Id {
        if let Some(&id) = self.ids.get(&node) {
            return id;
        }
        let dependencies = node.dependencies();
        let repeats = node == Node::Each || dependencies.iter().any(|&id| self.repeats(id));
        let latest = dependencies.iter().map(|&id| self.pass(id)).max().unwrap_or(0);
        let pass = latest + usize::from(matches!(node, Node::Whole(..)));
        self.ids.insert(node.clone(), self.entries.len());
        self.entries.push(GraphEntry { node, repeats, pass });
        self.entries.len() - 1
    }

    pub fn constant(&mut self, value: f64) -> Id {
        self.add(Node::Constant(rounded(value, self.precision).to_bits()))
    }

    /// Adds an operation, or its result if all operands are constants. Nothing is reordered, since
    /// that would change bits.
    pub fn apply(&mut self, op: Op, operands: &[Id]) -> Id {
        let constants: Option<Vec<f64>> = operands.iter().map(|&id| self.as_constant(id)).collect();
        match constants {
            Some(values) => self.constant(math::apply_one(op, &values, self.precision)),
            None => self.add(Node::Apply(op, operands.to_vec())),
        }
    }

    /// `value` where `keep` is true or absent, else NaN.
    pub fn masked(&mut self, value: Id, keep: Option<Id>) -> Id {
        let Some(keep) = keep else { return value };
        let missing = self.constant(f64::NAN);
        self.apply(Op::If, &[keep, value, missing])
    }

    /// The nodes that one pass needs to compute `roots`.
    pub fn within_pass(&self, roots: &[Id]) -> BTreeSet<Id> {
        self.reach(roots, Node::operands)
    }

    /// The nodes that `roots` need, in any pass.
    pub fn across_passes(&self, roots: &[Id]) -> BTreeSet<Id> {
        self.reach(roots, Node::dependencies)
    }

    fn reach(&self, roots: &[Id], edges: fn(&Node) -> Vec<Id>) -> BTreeSet<Id> {
        let mut reached = BTreeSet::new();
        let mut pending = roots.to_vec();
        while let Some(id) = pending.pop() {
            if reached.insert(id) {
                pending.extend(edges(self.node(id)));
            }
        }
        reached
    }
}

pub fn rounded(value: f64, precision: Precision) -> f64 {
    match precision {
        Precision::F64 => value,
        Precision::F32 => f64::from(value as f32),
    }
}

/// Whether a condition holds. A missing one does not.
pub fn holds(condition: f64) -> bool {
    condition != 0.0 && !condition.is_nan()
}
