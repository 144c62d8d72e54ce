//! All of a job's values as one acyclic graph, in which equal subexpressions are one node.
//!
//! Each node knows whether it depends on `each`, and how many passes over a file must precede it.

use std::collections::{BTreeSet, HashMap};

use super::series::Series;
use super::times::TimeOp;
use crate::data::Precision;
use crate::math::{self, Op};
use crate::reduce::Measure;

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
    /// The file's constant at this index.
    Given(usize),
    Apply(Op, Vec<Id>),
    Time(TimeOp, Vec<Id>),
    /// A series over the rows where `keep` is true, or over all rows if there is no `keep`.
    Series {
        series: Series,
        value: Id,
        keep: Option<Id>,
    },
    /// A whole-file term, which is known once an earlier pass has seen all of its argument.
    Whole(Measure, TermArgument),
}

/// What a whole-file term is taken of. Its nodes are NaN on dropped rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum TermArgument {
    /// The values that are present.
    Values(Id),
    /// The values that are present, and the axis at each.
    Points { values: Id, axis: Id, is_time: bool },
    /// The values of the kept rows, missing or not, and a node that is present on those rows.
    Signal { values: Id, kept: Id },
}

impl TermArgument {
    pub fn nodes(self) -> Vec<Id> {
        match self {
            Self::Values(values) => vec![values],
            Self::Points { values, axis: other, .. } | Self::Signal { values, kept: other } => {
                vec![values, other]
            }
        }
    }
}

impl Node {
    /// The nodes that this one reads on the same row.
    pub fn operands(&self) -> Vec<Id> {
        match self {
            Self::Apply(_, operands) | Self::Time(_, operands) => operands.clone(),
            Self::Series { value, keep, .. } => [*value].into_iter().chain(*keep).collect(),
            _ => Vec::new(),
        }
    }

    fn dependencies(&self) -> Vec<Id> {
        match self {
            Self::Whole(_, argument) => argument.nodes(),
            _ => self.operands(),
        }
    }
}

#[derive(Clone, Debug)]
struct GraphEntry {
    node: Node,
    repeats: bool,
    pass: usize,
}

#[derive(Clone, Debug)]
pub struct Graph {
    pub precision: Precision,
    entries: Vec<GraphEntry>,
    ids: HashMap<Node, Id>,
}

impl Graph {
    pub fn new(precision: Precision) -> Self {
        Self { precision, entries: Vec::new(), ids: HashMap::new() }
    }

    pub fn size(&self) -> usize {
        self.entries.len()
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

    /// Whether a power with these operands is a square, which takes only a multiplication.
    pub fn is_square(&self, operands: &[Id]) -> bool {
        self.as_constant(operands[1]) == Some(2.0)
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
        self.exact_constant(rounded(value, self.precision))
    }

    /// A constant that is not rounded to the precision, as a packed time must not be.
    pub fn exact_constant(&mut self, value: f64) -> Id {
        self.add(Node::Constant(value.to_bits()))
    }

    /// Adds an operation, or its result if all operands are constants. Nothing is reordered, since
    /// that would change bits.
    pub fn apply(&mut self, op: Op, operands: &[Id]) -> Id {
        let constants: Option<Vec<f64>> = operands.iter().map(|&id| self.as_constant(id)).collect();
        match constants {
            Some(values) => self.exact_constant(math::apply_one(op, &values, self.precision)),
            None => self.add(Node::Apply(op, operands.to_vec())),
        }
    }

    /// As `apply`, for an operation on times.
    pub fn apply_to_times(&mut self, op: TimeOp, operands: &[Id]) -> Id {
        let mut values = [0.0; 3];
        for (value, &id) in values.iter_mut().zip(operands) {
            let Some(constant) = self.as_constant(id) else {
                return self.add(Node::Time(op, operands.to_vec()));
            };
            *value = constant;
        }
        self.exact_constant(op.apply_one(values, self.precision))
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
