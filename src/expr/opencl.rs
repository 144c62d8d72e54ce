//! Writes a program as one fused OpenCL C function, which `kernels/evaluate.cl` calls. Its formulas are
//! those of the last pass, and then the arguments of the whole-file terms if a device can take those.
//!
//! Only numbers come from the user's text, so no name can change the meaning of the source.

use std::collections::BTreeSet;

use super::binding::{Binding, Strip};
use super::graph::{Id, Node, TermArgument};
use super::plan::TermPlace;
use super::program::{PassArgument, Program};
use crate::data::Precision;
use crate::math::{self, Arithmetic, Op};
use crate::reduce::{Measure, Needs, Partial};

const SIGNATURE: &str = "real evaluate(uint formula, __global const real *block, uint rows,
              __global const uint *inputs, uint each, uint i, real row,
              __global const uint *terms, uint member)";

/// The values of one argument of whole-file terms, and what is taken of them.
pub(crate) struct TermSeries {
    pub strip: Strip,
    /// Each with its place among the file's terms.
    measures: Vec<(usize, Measure)>,
}

impl TermSeries {
    /// The place and the value of each term, given the series' partial.
    pub fn terms(&self, partial: &Partial) -> impl Iterator<Item = (usize, f64)> {
        let of = |measure: Measure| measure.of(partial, partial.count(), &mut std::iter::empty());
        self.measures.iter().map(move |&(place, measure)| (place, of(measure)))
    }
}

impl PassArgument {
    /// Its node, if all of its terms come from sums without an axis.
    fn summed_node(&self) -> Option<Id> {
        let measures = || self.terms.iter().map(|&(measure, _)| measure);
        let TermArgument::Values(node) = self.of else { return None };
        (!measures().any(Measure::needs_every_value) && !Needs::of(measures()).axis())
            .then_some(node)
    }
}

impl Binding {
    /// The series of each early pass, or nothing unless a device can sum them all.
    pub fn device_terms(&self) -> Vec<Vec<TermSeries>> {
        let (program, mut formulas) = (&self.program, self.program.formulas.len() as u32..);
        let mut series_of = |argument: &PassArgument| {
            let formula = formulas.next().unwrap_or_default();
            let alone = [Strip { formula, each: 0, member: 0 }];
            let strips = if argument.repeats() { self.each_strips() } else { &alone };
            let series = strips.iter().map(|&strip| {
                let placed =
                    |&(measure, at): &(_, TermPlace)| (at.index(strip.member as usize), measure);
                let measures = argument.terms.iter().map(placed).collect();
                TermSeries { strip: Strip { formula, ..strip }, measures }
            });
            series.collect::<Vec<_>>()
        };
        let passes = program.early_passes.iter().filter(|_| program.terms_suit_device());
        passes.map(|pass| pass.arguments.iter().flat_map(&mut series_of).collect()).collect()
    }
}

impl Program {
    fn arguments(&self) -> impl Iterator<Item = &PassArgument> {
        self.early_passes.iter().flat_map(|pass| &pass.arguments)
    }

    /// Whether it has whole-file terms, and a device can take them all.
    pub fn terms_suit_device(&self) -> bool {
        !self.early_passes.is_empty()
            && self.suits_device()
            && self.raw_axis.is_none()
            && self.graph.precision == Precision::F64
            && self.early_passes.iter().all(|pass| pass.plan.series.is_empty())
            && self.arguments().all(|argument| argument.summed_node().is_some())
    }

    /// The operations that the program uses, then `evaluate`, which computes a formula for row `i`
    /// of a block and gives NaN if the filter drops it. Column `c` is at `block[c * rows]`, input
    /// slot `s` is column `inputs[s]`, and `each` is a column. `terms` lists the file's constants
    /// and whole-file terms, and `member` is that of the strip. The program must suit a device.
    pub fn opencl_source(&self, arithmetic: Arithmetic) -> String {
        let arguments = self.arguments().filter(|_| self.terms_suit_device());
        let mut formulas = self.formulas.clone();
        formulas.extend(arguments.filter_map(PassArgument::summed_node));
        let nodes = self.graph.within_pass(&formulas);
        let ops = nodes.iter().filter_map(|&id| match self.graph.node(id) {
            Node::Apply(op, _) => Some(*op),
            _ => None,
        });
        let mut source = math::opencl_functions(&ops.collect::<BTreeSet<_>>(), arithmetic);
        source += &format!("\n{SIGNATURE} {{\n");
        let condition = self.graph.within_pass(self.filter.as_slice());
        source.extend(condition.iter().map(|&id| self.declaration(id, "    ")));
        source += "    switch (formula) {\n";
        for (formula, &root) in formulas.iter().enumerate() {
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
            Node::Apply(op, operands) => call(*op, operands),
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

/// An operation on the variables that hold these nodes.
pub(super) fn call(op: Op, operands: &[Id]) -> String {
    let operands: Vec<_> = operands.iter().map(|id| format!("v{id}")).collect();
    format!("{}({})", op.opencl_name(), operands.join(", "))
}
