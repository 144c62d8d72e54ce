//! A `Program`: a job's checked expressions, cut into passes over a file.
//!
//! A whole-file term such as `mean(x)` is known only after a pass over the file. So a program has
//! an early pass for each depth of such terms, and a last pass that computes the results.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use super::graph::{Graph, Id, Node, TermArgument};
use super::inputs::{Given, InputSlot};
use super::lower::Lowering;
use super::plan::{ListPlace, PassPlan, TermPlace, TermPlaces};
use super::series::Series;
use crate::data::ScalarType;
use crate::math::Op;
use crate::reduce::{Measure, Sampling};

/// How many formulas a part of the last pass computes, beside the carried ones and the keep mask.
pub(super) const FORMULAS_IN_PART: usize = 4;

/// One expression's results.
#[derive(Debug)]
pub(super) struct Label {
    /// If it uses `each`, its results are named after their columns, with this as a prefix.
    pub name: Option<String>,
    pub value: Id,
    pub scalar_type: ScalarType,
}

/// A pass that ends in whole-file terms.
#[derive(Debug)]
pub(super) struct TermPass {
    pub plan: PassPlan,
    pub arguments: Vec<PassArgument>,
}

#[derive(Debug)]
pub(super) struct PassArgument {
    pub of: TermArgument,
    /// Where its nodes are among the results of the pass.
    pub places: Vec<ListPlace>,
    /// The terms taken of it, and where they are kept.
    pub terms: Vec<(Measure, TermPlace)>,
}

impl PassArgument {
    pub fn repeats(&self) -> bool {
        self.places[0].repeats
    }
}

/// Checked expressions, for either engine and for the files whose columns have certain types.
#[derive(Debug)]
pub(crate) struct Program {
    pub(super) graph: Graph,
    /// The nodes that the last pass computes: one for each label, then those that are carried along
    /// with the results, then the keep mask. All are NaN on dropped rows.
    pub(super) formulas: Vec<Id>,
    pub(super) labels: Vec<Label>,
    pub(super) filter: Option<Id>,
    /// What fills each input slot. It is `None` for a slot that nothing reads.
    pub(super) inputs: Vec<Option<InputSlot>>,
    pub(super) givens: Vec<Given>,
    pub(super) terms: TermPlaces,
    pub(super) sampling: Sampling,
    pub(super) early_passes: Vec<TermPass>,
    /// This plan computes the formulas.
    pub(super) last_pass: PassPlan,
    /// The last pass again, as plans of a few formulas each. Few jobs need them.
    parts: OnceLock<Vec<PassPlan>>,
    /// The type of the axis, if that is carried. It is the first that is.
    pub(super) axis_type: Option<ScalarType>,
    /// Each key's node and type. The keys are carried, unless `file_keys` computes them.
    pub(super) keys: Vec<(Id, ScalarType)>,
    /// A node whose column is left out of the default ones, beside those of the keys.
    pub(super) hidden: Option<Id>,
    pub(super) file_keys: Option<PassPlan>,
    /// In a job that resamples, the program whose one result is the axis as it was read.
    pub(super) raw_axis: Option<Arc<Program>>,
    pub(super) is_provisional: bool,
    /// Whether the last pass handles times.
    pub(super) has_times: bool,
    uses_row: bool,
    is_identity: bool,
    cost: f64,
    last_pass_cost: f64,
}

impl Program {
    /// A program that computes `formulas`, and has no axis or keys yet.
    pub(super) fn new(
        lowering: &Lowering,
        labels: Vec<Label>,
        formulas: Vec<Id>,
        sampling: Sampling,
    ) -> Self {
        let graph = lowering.graph.clone();
        let live = graph.across_passes(&formulas);
        let terms = TermPlaces::new(&graph, &live, lowering.givens.len());
        let mut inputs = vec![None; lowering.inputs.len()];
        for &id in &live {
            if let Node::Input(slot) = *graph.node(id) {
                inputs[slot] = Some(lowering.inputs[slot].clone());
            }
        }
        // The last pass only reads its terms, which costs nothing.
        let in_last_pass = graph
            .within_pass(&formulas)
            .into_iter()
            .filter(|&id| !matches!(graph.node(id), Node::Whole(..)));
        let is_column = |&id: &Id| matches!(graph.node(id), Node::Input(_) | Node::Each);
        Self {
            early_passes: early_passes(&graph, &live, &terms),
            last_pass: PassPlan::new(&graph, &formulas, &terms),
            parts: OnceLock::new(),
            givens: lowering.givens.iter().cloned().collect(),
            filter: None,
            axis_type: None,
            keys: Vec::new(),
            hidden: None,
            file_keys: None,
            raw_axis: None,
            is_provisional: lowering.is_provisional,
            has_times: !live.is_disjoint(&lowering.times),
            uses_row: live.iter().any(|&id| *graph.node(id) == Node::Row),
            is_identity: formulas.iter().all(is_column),
            cost: live.iter().map(|&id| cost(&graph, id)).sum(),
            last_pass_cost: in_last_pass.map(|id| cost(&graph, id)).sum(),
            graph,
            formulas,
            labels,
            inputs,
            terms,
            sampling,
        }
    }

    pub fn uses_row(&self) -> bool {
        self.uses_row
    }

    pub fn uses_settings(&self) -> bool {
        self.givens.iter().any(|given| matches!(given, Given::Setting(_)))
    }

    pub fn has_filter(&self) -> bool {
        self.filter.is_some()
    }

    /// The type of the axis, if the results carry it.
    pub fn axis_type(&self) -> Option<ScalarType> {
        self.axis_type
    }

    pub fn key_types(&self) -> Vec<ScalarType> {
        self.keys.iter().map(|&(_, scalar_type)| scalar_type).collect()
    }

    /// How many keys the results carry, after the axis. It is none if all of a file's rows share
    /// their keys.
    pub fn row_keys(&self) -> usize {
        if self.file_keys.is_some() { 0 } else { self.keys.len() }
    }

    /// How many columns go along with the results: the axis and the keys.
    pub fn carried(&self) -> usize {
        usize::from(self.axis_type.is_some()) + self.row_keys()
    }

    /// Whether the last pass has a series function. It must then see a file's rows in order.
    pub fn has_series(&self) -> bool {
        !self.last_pass.series.is_empty()
    }

    /// Whether a device can run the last pass.
    pub fn suits_device(&self) -> bool {
        !self.has_series() && !self.has_times && !self.is_provisional
    }

    /// Whether there is a whole-file term, a series function or a grid.
    pub fn needs_whole_file(&self) -> bool {
        !self.early_passes.is_empty() || self.has_series() || self.raw_axis.is_some()
    }

    /// Whether the formulas are just columns. Each strip's `each` is then its column.
    pub fn is_identity(&self) -> bool {
        self.is_identity
    }

    /// Roughly the nanoseconds that a row takes on one core, with `each` counted as one column.
    pub fn cost(&self) -> f64 {
        self.cost
    }

    /// The share of `cost` that falls in the last pass, which is all that a device can take over.
    pub fn last_pass_cost(&self) -> f64 {
        self.last_pass_cost
    }

    /// Plans that together compute the outputs. Each also computes the formulas after those.
    pub(super) fn parts(&self) -> &[PassPlan] {
        self.parts.get_or_init(|| {
            let (outputs, others) = self.formulas.split_at(self.labels.len());
            let plan = |part| PassPlan::new(&self.graph, &[part, others].concat(), &self.terms);
            outputs.chunks(FORMULAS_IN_PART).map(plan).collect()
        })
    }
}

/// Takes every term in the first pass that can compute its argument.
fn early_passes(graph: &Graph, live: &BTreeSet<Id>, places: &TermPlaces) -> Vec<TermPass> {
    let mut passes: BTreeMap<usize, BTreeMap<TermArgument, Vec<_>>> = BTreeMap::new();
    for &id in live {
        if let Node::Whole(measure, argument) = *graph.node(id) {
            let arguments = passes.entry(graph.pass(id)).or_default();
            arguments.entry(argument).or_default().push((measure, places.of(id)));
        }
    }
    let pass = |arguments: BTreeMap<TermArgument, _>| {
        let roots: Vec<Id> = arguments.keys().flat_map(|argument| argument.nodes()).collect();
        let plan = PassPlan::new(graph, &roots, places);
        let mut roots = plan.roots.iter().copied();
        let argument = |(of, terms): (TermArgument, _)| PassArgument {
            of,
            places: roots.by_ref().take(of.nodes().len()).collect(),
            terms,
        };
        TermPass { arguments: arguments.into_iter().map(argument).collect(), plan }
    };
    passes.into_values().map(pass).collect()
}

/// An estimate in nanoseconds, good enough to tell light arithmetic from heavy.
fn cost(graph: &Graph, id: Id) -> f64 {
    match graph.node(id) {
        Node::Apply(Op::Pow, operands) if graph.is_square(operands) => 0.2,
        Node::Constant(_) | Node::Input(_) | Node::Each | Node::Given(_) => 0.0,
        Node::Apply(op, _) => op.cost(),
        Node::Row => 0.2,
        Node::Series { series: Series::RollingSd(_), .. } => 80.0,
        Node::Series { series: Series::RollingMean(_), .. } => 30.0,
        Node::Series { .. } => 10.0,
        Node::Whole(measure, _) if measure.needs_every_value() => 10.0,
        Node::Whole(..) | Node::Time(..) => 2.0,
    }
}
