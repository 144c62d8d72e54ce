//! Writes a model's residual and slopes as one OpenCL C function.

use std::collections::BTreeSet;

use super::Model;
use crate::data::Precision;
use crate::expr::graph::Node;
use crate::expr::opencl::call;
use crate::math::{self, Arithmetic, Op};

const SIGNATURE: &str = "void evaluate_row(__global const real *columns, ulong rows, ulong row,
                  __local const real *parameters, __local real *out, uint stride)";

impl Model {
    /// The operations that it uses, then `evaluate_row`, which writes the slopes and the residual
    /// `stride` values apart. Only numbers come from the user's text.
    pub fn opencl_source(&self) -> String {
        let (mut ops, mut body) = (BTreeSet::new(), String::new());
        for id in self.graph.within_pass(&self.roots) {
            let value = match self.graph.node(id) {
                Node::Constant(bits) => math::opencl_literal(f64::from_bits(*bits), Precision::F64),
                Node::Input(column) => format!("columns[{column} * rows + row]"),
                Node::Given(parameter) => format!("parameters[{parameter}]"),
                Node::Apply(Op::Pow, operands) if self.graph.is_square(operands) => {
                    format!("v{0} * v{0}", operands[0])
                }
                Node::Apply(op, operands) => {
                    ops.insert(*op);
                    call(*op, operands)
                }
                other => unreachable!("a model has no {other:?}"),
            };
            body += &format!("    const real v{id} = {value};\n");
            // A value that is stored at once frees its register.
            for (index, _) in self.roots.iter().enumerate().filter(|(_, root)| **root == id) {
                let value = match index < self.parameters {
                    true => format!("isnan(v{id}) ? 0.0 : v{id}"),
                    false => format!("v{id}"),
                };
                body += &format!("    out[{index} * stride] = {value};\n");
            }
        }
        let functions = math::opencl_functions(&ops, Arithmetic::default());
        format!("{functions}\n{SIGNATURE} {{\n{body}}}\n")
    }
}
