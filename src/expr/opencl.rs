//! Writes a program's last pass as one fused OpenCL C function, which `kernels/evaluate.cl` calls.
//!
//! Only numbers come from the user's text, so no name can change the meaning of the source.

use std::collections::BTreeSet;

use super::graph::{Id, Node};
use super::plan::TermPlace;
use super::program::Program;
use crate::math::{self, Arithmetic};

const SIGNATURE: &str = "real evaluate(uint formula, __global const real *block, uint rows,
              __global const uint *inputs, uint each, uint i, real row,
              __global const uint *terms, uint member)";

impl Program {
    /// The operations that the program uses, then `evaluate`, which computes a formula for row `i`
    /// of a block and gives NaN if the filter drops it. Column `c` is at `block[c * rows]`, input
    /// slot `s` is column `inputs[s]`, and `each` is a column. `terms` lists the file's constants
    /// and whole-file terms, and `member` is that of the strip. The program must suit a device.
    pub fn opencl_source(&self, arithmetic: Arithmetic) -> String {
        let nodes = self.graph.within_pass(&self.formulas);
        let ops = nodes.iter().filter_map(|&id| match self.graph.node(id) {
            Node::Apply(op, _) => Some(*op),
            _ => None,
        });
        let mut source = math::opencl_functions(&ops.collect::<BTreeSet<_>>(), arithmetic);
        source += &format!("\n{SIGNATURE} {{\n");
        let condition = self.graph.within_pass(self.filter.as_slice());
        source.extend(condition.iter().map(|&id| self.declaration(id, "    ")));
        source += "    switch (formula) {\n";
        for (formula, &root) in self.formulas.iter().enumerate() {
            source += &format!("    case {formula}: {{\n");
            let own = &self.graph.within_pass(&[root]) - &condition;
            source.extend(own.iter().map(|&id| self.declaration(id, "        ")));
            source += &format!("        return v{root};\n    }}\n");
        }
        let missing = math::opencl_literal(f64::NAN, self.graph.precision);
        source + &format!("    }}\n    return {missing};\n}}\n")
    }

    fn declaration(&self, id: Id, indent: &str) -> String {
        let value = match self.graph.node(id) {
            Node::Constant(bits) => {
                math::opencl_literal(f64::from_bits(*bits), self.graph.precision)
            }
            Node::Input(slot) => format!("block[inputs[{slot}] * rows + i]"),
            Node::Each => "block[each * rows + i]".to_owned(),
            Node::Row => "row".to_owned(),
            Node::Apply(op, operands) => {
                let operands: Vec<_> = operands.iter().map(|id| format!("v{id}")).collect();
                format!("{}({})", op.opencl_name(), operands.join(", "))
            }
            Node::Given(index) => format!("listed_real(terms, {index})"),
            Node::Whole(..) => {
                let TermPlace { first, stride } = self.terms.of(id);
                format!("listed_real(terms, {first} + member * {stride})")
            }
            Node::Series { .. } | Node::Time(..) => {
                panic!("series and times are computed on the host")
            }
        };
        format!("{indent}const real v{id} = {value};\n")
    }
}
