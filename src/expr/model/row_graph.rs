//! Parts what a model computes for each row from what all rows share.

use std::collections::{BTreeSet, HashMap};

use crate::data::Precision;
use crate::expr::graph::{Graph, Id, Node};
use crate::math::Op;

/// A copy of a graph in which what is the same in all rows is given, and so is computed only once.
pub(super) struct RowGraph {
    pub graph: Graph,
    pub roots: Vec<Id>,
    /// The node of the original graph that each given stands for.
    pub shared: Vec<Id>,
}

impl RowGraph {
    pub fn new(original: &Graph, roots: &[Id]) -> Self {
        let (mut graph, mut shared) = (Graph::new(Precision::F64), Vec::new());
        let mut copies = HashMap::new();
        let mut varying = BTreeSet::new();
        let mut copy_of = |id: Id, node: Option<Node>, graph: &mut Graph| {
            *copies.entry(id).or_insert_with(|| match (node, original.node(id)) {
                (Some(node), _) => graph.add(node),
                (None, constant @ Node::Constant(_)) => graph.add(constant.clone()),
                (None, _) => {
                    shared.push(id);
                    graph.add(Node::Given(shared.len() - 1))
                }
            })
        };
        for id in original.within_pass(roots) {
            let node = match original.node(id) {
                Node::Input(column) => Node::Input(*column),
                Node::Apply(op, operands) if operands.iter().any(|id| varying.contains(id)) => {
                    let operands = operands.iter().map(|&id| copy_of(id, None, &mut graph));
                    Node::Apply(*op, operands.collect())
                }
                _ => continue,
            };
            varying.insert(id);
            copy_of(id, Some(node), &mut graph);
        }
        let roots = roots.iter().map(|&id| copy_of(id, None, &mut graph)).collect();
        Self { graph, roots, shared }
    }

    pub fn cost(&self) -> f64 {
        let cost = |id| match self.graph.node(id) {
            Node::Apply(Op::Pow, operands) if self.graph.is_square(operands) => Op::Mul.cost(),
            Node::Apply(op, _) => op.cost(),
            _ => 0.0,
        };
        self.graph.within_pass(&self.roots).into_iter().map(cost).sum()
    }
}
