//! Finds the rows in which a model would read a missing value.

use std::collections::HashMap;

use crate::expr::graph::{Graph, Id, Node};
use crate::math::Op;

/// A node that is 1 where `root` needs a column that is missing, and else 0. Where the data alone
/// choose a branch of `if`, the other is not needed: `if(x > 0, a * log(x), b)` keeps every row.
pub(super) fn flag(graph: &mut Graph, root: Id) -> Id {
    let (mut flags, never) = (HashMap::new(), graph.constant(0.0));
    for id in graph.within_pass(&[root]) {
        let flag = match graph.node(id).clone() {
            Node::Input(_) => graph.apply(Op::IsNan, &[id]),
            Node::Apply(op, operands) => {
                let mut inner: Vec<Id> = operands.iter().map(|operand| flags[operand]).collect();
                if op == Op::If
                    && matches!(graph.node(operands[0]), Node::Input(_) | Node::Constant(_))
                {
                    inner = vec![inner[0], graph.apply(Op::If, &[operands[0], inner[1], inner[2]])];
                }
                inner.retain(|&flag| flag != never);
                inner.dedup();
                inner.into_iter().reduce(|a, b| graph.apply(Op::Or, &[a, b])).unwrap_or(never)
            }
            _ => never,
        };
        flags.insert(id, flag);
    }
    flags[&root]
}
