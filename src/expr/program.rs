//! Compiles a job's expressions into a `Program`, which holds all that no file can change.
//!
//! A whole-file term such as `mean(x)` is known only after a pass over the file. So a program has
//! an early pass for each depth of such terms, and a last pass that computes the results.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::OnceLock;

use super::bind::{Binding, ColumnReference, Strip};
use super::diagnostic::Mistake;
use super::functions::{BUILT_IN, Term};
use super::graph::{Graph, Id, Node};
use super::limits::{MAX_LENGTH, MAX_SIZE};
use super::lower::{Lowering, Scope};
use super::parser::{self, SyntaxTree};
use super::plan::{PassPlan, TermPlace, TermPlaces};
use super::series::Series;
use crate::data::Precision;
use crate::math::Op;
use crate::problem::{Failure, Message, OptionName, Result, message};

/// How many formulas a part of the last pass computes, beside the axis and the keep mask.
pub(super) const FORMULAS_IN_PART: usize = 4;

/// What the user asked to compute.
#[derive(Clone, Debug, Default)]
pub(crate) struct Expressions {
    /// Each is `[NAME =] EXPR`. An empty list stands for every numeric column.
    pub expressions: Vec<String>,
    /// The columns that `each` stands for. An item is a header name, `cN`, `N`, `x`, `y`, `z`, or
    /// a range such as `2-5`.
    pub columns: Vec<String>,
    pub filter: Option<String>,
    /// The axis is given only when a statistic needs it.
    pub axis: Option<String>,
    pub params: Vec<(String, f64)>,
    pub precision: Precision,
}

/// How an expression's results are named.
#[derive(Debug)]
pub(super) enum Label {
    Single(String),
    /// Each result is named after its column, with the expression's name as a prefix if it has one.
    Each(Option<String>),
}

/// A pass that ends in whole-file terms.
#[derive(Debug)]
pub(super) struct TermPass {
    pub plan: PassPlan,
    /// For each root of the plan, the terms taken of it and where they are kept.
    pub terms: Vec<Vec<(Term, TermPlace)>>,
}

/// Checked expressions, for any file and either engine.
#[derive(Debug)]
pub(crate) struct Program {
    pub(super) graph: Graph,
    /// The nodes that the last pass computes: one for each label, then the axis and the keep mask
    /// if the program has them. All are NaN on dropped rows.
    pub(super) formulas: Vec<Id>,
    pub(super) labels: Vec<Label>,
    pub(super) filter: Option<Id>,
    /// The column that each input slot stands for.
    pub(super) inputs: Vec<ColumnReference>,
    pub(super) columns: Vec<String>,
    /// The names of parameters and results, to suggest for a mistyped one.
    pub(super) names: Vec<String>,
    pub(super) terms: TermPlaces,
    pub(super) early_passes: Vec<TermPass>,
    /// This plan computes the formulas.
    pub(super) last_pass: PassPlan,
    /// The last pass again, as plans of a few formulas each. Few jobs need them.
    parts: OnceLock<Vec<PassPlan>>,
    has_axis: bool,
    uses_row: bool,
    is_identity: bool,
    cost: f64,
    last_pass_cost: f64,
}

impl Program {
    /// Checks all that can be checked without a file.
    pub fn compile(spec: &Expressions) -> Result<Self> {
        check_length(spec)?;
        let mut texts: Vec<&str> = spec.expressions.iter().map(String::as_str).collect();
        if texts.is_empty() {
            texts.push("each");
        }
        let results = texts
            .into_iter()
            .map(|text| ParsedExpression::new(OptionName::Expr, text, parser::definition));
        let results = results.collect::<Result<Vec<_>>>()?;

        let mut lowering = Lowering::new(spec.precision);
        let mut scope = parameters(spec, &mut lowering.graph)?;
        if let Some(text) = &spec.filter {
            // The condition needs its own version of the results: one that sees every row.
            let mut unfiltered = scope.clone();
            define(&results, &mut lowering, &mut unfiltered)?;
            scope.keep = Some(shared(OptionName::Where, text, &mut lowering, &unfiltered)?);
        }
        let mut values = define(&results, &mut lowering, &mut scope)?;
        let labels = labels(&results, &values, &lowering.graph, spec)?;
        if let Some(text) = &spec.axis {
            values.push(shared(OptionName::Axis, text, &mut lowering, &scope)?);
        }

        let Lowering { mut graph, inputs, .. } = lowering;
        values.extend(scope.keep.map(|_| graph.constant(1.0)));
        let formulas: Vec<Id> = values.iter().map(|&id| graph.masked(id, scope.keep)).collect();
        check_size(&graph, &formulas)?;

        let live = graph.across_passes(&formulas);
        let terms = TermPlaces::new(&graph, &live);
        // The last pass only reads its terms, which costs nothing.
        let in_last_pass = graph
            .within_pass(&formulas)
            .into_iter()
            .filter(|&id| !matches!(graph.node(id), Node::Whole(..)));
        let is_column = |&id: &Id| matches!(graph.node(id), Node::Input(_) | Node::Each);
        let names: BTreeSet<&str> = scope.names.into_keys().collect();
        Ok(Self {
            early_passes: early_passes(&graph, &live, &terms),
            last_pass: PassPlan::new(&graph, &formulas, &terms),
            parts: OnceLock::new(),
            has_axis: spec.axis.is_some(),
            uses_row: live.iter().any(|&id| *graph.node(id) == Node::Row),
            is_identity: spec.axis.is_none() && formulas.iter().all(is_column),
            cost: live.iter().map(|&id| cost(&graph, id)).sum(),
            last_pass_cost: in_last_pass.map(|id| cost(&graph, id)).sum(),
            names: names.into_iter().map(str::to_owned).collect(),
            columns: spec.columns.clone(),
            filter: scope.keep,
            graph,
            formulas,
            labels,
            inputs,
            terms,
        })
    }

    pub fn uses_row(&self) -> bool {
        self.uses_row
    }

    pub fn has_filter(&self) -> bool {
        self.filter.is_some()
    }

    pub fn has_axis(&self) -> bool {
        self.has_axis
    }

    /// Whether there is a whole-file term, which early passes must find.
    pub fn has_terms(&self) -> bool {
        !self.early_passes.is_empty()
    }

    /// Whether the last pass has a series function. It must then run on the CPU, on rows in order.
    pub fn has_series(&self) -> bool {
        !self.last_pass.series.is_empty()
    }

    /// Whether there is a whole-file term or a series function.
    pub fn needs_whole_file(&self) -> bool {
        self.has_terms() || self.has_series()
    }

    /// Whether the results are just columns, with no filter or axis. Each strip's `each` is then
    /// its column.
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

    /// The least memory that lags and rolling windows need in a file of `rows` rows. Passes run one
    /// after another, and an early one can take the columns of `each` one at a time.
    pub fn window_bytes(&self, binding: &Binding, rows: u64) -> u64 {
        let columns = self.each_strips(binding).len();
        let early =
            self.early_passes.iter().map(|pass| pass.plan.window_bytes(columns.min(1), rows));
        early.fold(self.last_pass.window_bytes(columns, rows), u64::max)
    }

    /// The memory that the windows of `Evaluator::block_in_parts` need. It can be more than the
    /// last pass needs in one piece, since parts that use one series each keep a window for it.
    pub fn window_bytes_in_parts(&self, binding: &Binding, rows: u64) -> u64 {
        let columns = self.each_strips(binding).len();
        self.parts()
            .iter()
            .map(|plan| plan.window_bytes(columns, rows))
            .fold(0, u64::saturating_add)
    }

    /// A strip for every column that `each` stands for.
    pub(super) fn each_strips<'a>(&self, binding: &'a Binding) -> &'a [Strip] {
        let columns = self.last_pass.results.columns(binding.strips.len());
        match self.last_pass.roots.iter().find(|place| place.repeats) {
            Some(place) => &binding.strips[place.index(0, columns)..][..columns],
            None => &[],
        }
    }

    /// Plans that together compute the outputs. Each also computes the axis and the keep mask.
    pub(super) fn parts(&self) -> &[PassPlan] {
        self.parts.get_or_init(|| {
            let (outputs, axis_and_mask) = self.formulas.split_at(self.labels.len());
            let plan =
                |part| PassPlan::new(&self.graph, &[part, axis_and_mask].concat(), &self.terms);
            outputs.chunks(FORMULAS_IN_PART).map(plan).collect()
        })
    }
}

/// A tree, with what is needed to show a mistake in it.
struct ParsedExpression<'a> {
    origin: OptionName,
    text: &'a str,
    tree: SyntaxTree<'a>,
}

impl<'a> ParsedExpression<'a> {
    fn new(
        origin: OptionName,
        text: &'a str,
        parse: fn(&str) -> Result<SyntaxTree, Mistake>,
    ) -> Result<Self> {
        Ok(Self {
            origin,
            text,
            tree: parse(text).map_err(|mistake| mistake.render(origin, text))?,
        })
    }

    fn explain<T>(&self, result: Result<T, Mistake>) -> Result<T> {
        result.map_err(|mistake| mistake.render(self.origin, self.text))
    }
}

fn define<'a>(
    results: &[ParsedExpression<'a>],
    lowering: &mut Lowering,
    scope: &mut Scope<'a>,
) -> Result<Vec<Id>> {
    results.iter().map(|result| result.explain(lowering.define(&result.tree, scope))).collect()
}

fn shared(origin: OptionName, text: &str, lowering: &mut Lowering, scope: &Scope) -> Result<Id> {
    let parsed = ParsedExpression::new(origin, text, parser::expression)?;
    parsed.explain(lowering.shared(&parsed.tree, scope))
}

fn parameters<'a>(spec: &'a Expressions, graph: &mut Graph) -> Result<Scope<'a>> {
    let mut scope = Scope::default();
    for (name, value) in &spec.params {
        if BUILT_IN.contains(&name.as_str()) {
            return Err(Failure::Usage(message!(
                "{} cannot set `{name}`, which is built in",
                OptionName::Param
            )));
        }
        if scope.names.insert(name, graph.constant(*value)).is_some() {
            return Err(Failure::Usage(message!("{} sets `{name}` twice", OptionName::Param)));
        }
    }
    Ok(scope)
}

fn labels(
    results: &[ParsedExpression],
    values: &[Id],
    graph: &Graph,
    spec: &Expressions,
) -> Result<Vec<Label>> {
    let mut taken = HashSet::new();
    let mut labels = Vec::new();
    for (result, &id) in results.iter().zip(values) {
        let repeats = graph.repeats(id);
        let name = result.tree.name.or((!repeats).then(|| result.text.trim()));
        if !taken.insert(name) {
            return Err(Failure::Usage(match name {
                Some(name) => name_taken_twice(name),
                None => message!(
                    "two expressions with `each` would both be named after the columns; \
                     name them, as in {}",
                    OptionName::Expr.with("squared = each ^ 2")
                ),
            }));
        }
        labels.push(match name.map(str::to_owned) {
            Some(name) if !repeats => Label::Single(name),
            prefix => Label::Each(prefix),
        });
    }
    if !spec.columns.is_empty() && !values.iter().any(|&id| graph.repeats(id)) {
        return Err(Failure::Usage(message!(
            "{} chooses what `each` stands for, but no {} uses `each`; \
             write `each` for the chosen columns, or leave {} out",
            OptionName::Columns,
            OptionName::Expr.briefly(),
            OptionName::Columns
        )));
    }
    Ok(labels)
}

pub(super) fn name_taken_twice(name: &str) -> Message {
    message!("two results are named `{name}`; write {}", OptionName::Expr.with("NAME = ..."))
}

fn check_length(spec: &Expressions) -> Result<()> {
    let texts = spec.expressions.iter().chain(&spec.filter).chain(&spec.axis);
    if texts.map(String::len).sum::<usize>() > MAX_LENGTH {
        let message = format!("the expressions are past the length limit of {MAX_LENGTH} bytes");
        return Err(Failure::Expression(message.into()));
    }
    Ok(())
}

/// A device computes each formula on its own, so what they share counts every time.
fn check_size(graph: &Graph, formulas: &[Id]) -> Result<()> {
    let mut size = 0;
    for &formula in formulas {
        size += graph.across_passes(&[formula]).len();
        if size > MAX_SIZE {
            let message = format!("the expressions are past the size limit of {MAX_SIZE} terms");
            return Err(Failure::Expression(message.into()));
        }
    }
    Ok(())
}

/// Takes every term in the first pass that can compute its argument.
fn early_passes(graph: &Graph, live: &BTreeSet<Id>, places: &TermPlaces) -> Vec<TermPass> {
    let mut passes: BTreeMap<usize, BTreeMap<Id, Vec<(Term, TermPlace)>>> = BTreeMap::new();
    for id in live {
        if let Node::Whole(term, argument) = *graph.node(*id) {
            let arguments = passes.entry(graph.pass(argument)).or_default();
            arguments.entry(argument).or_default().push((term, places.of(*id)));
        }
    }
    let pass = |arguments: BTreeMap<_, _>| {
        let (roots, terms): (Vec<Id>, _) = arguments.into_iter().unzip();
        TermPass { plan: PassPlan::new(graph, &roots, places), terms }
    };
    passes.into_values().map(pass).collect()
}

/// An estimate in nanoseconds, good enough to tell light arithmetic from heavy.
fn cost(graph: &Graph, id: Id) -> f64 {
    match graph.node(id) {
        Node::Apply(Op::Pow, operands) if graph.as_constant(operands[1]) == Some(2.0) => 0.2,
        Node::Constant(_) | Node::Input(_) | Node::Each => 0.0,
        Node::Apply(Op::Pow, _) => 12.0,
        Node::Apply(Op::Tan | Op::Atan2, _) => 5.0,
        Node::Apply(Op::Sin | Op::Cos | Op::Tanh, _) => 2.8,
        Node::Apply(Op::Exp | Op::Log | Op::Log2 | Op::Log10, _) => 2.8,
        Node::Apply(Op::Rem | Op::Hypot, _) => 1.2,
        Node::Apply(Op::Div | Op::Sqrt, _) => 0.6,
        Node::Apply(..) | Node::Row => 0.2,
        Node::Series { series: Series::RollingSd(_), .. } => 80.0,
        Node::Series { series: Series::RollingMean(_), .. } => 30.0,
        Node::Series { .. } | Node::Whole(Term::Median, _) => 10.0,
        Node::Whole(..) => 2.0,
    }
}
