//! A job's expressions, checked and cut into passes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::bind::Reference;
use super::diagnostic::Fault;
use super::functions::{BUILT_IN, Term};
use super::graph::{Graph, Id, Node};
use super::limits::{MAX_LENGTH, MAX_SIZE};
use super::lower::{Lowering, Scope};
use super::parser::{self, Tree};
use super::plan::{Layout, Place, Plan};
use super::series::Series;
use crate::data::Precision;
use crate::math::Op;
use crate::problem::{Failure, Result, message};

/// What the user asked to compute.
#[derive(Clone, Debug, Default)]
pub(crate) struct Expressions {
    /// Each is `[NAME =] EXPR`. None at all means every numeric column.
    pub expressions: Vec<String>,
    /// The items of `--columns`: a header name, `cN`, `N`, `x`, `y`, `z`, or a range such as `2-5`.
    pub columns: Vec<String>,
    pub filter: Option<String>,
    /// Given only when a statistic needs it.
    pub axis: Option<String>,
    pub params: Vec<(String, f64)>,
    pub precision: Precision,
}

/// How an expression's results are named.
#[derive(Debug)]
pub(super) enum Label {
    Single(String),
    /// After each column, behind the expression's name if it has one.
    Each(Option<String>),
}

/// A pass that ends in whole-file terms.
#[derive(Debug)]
pub(super) struct Pass {
    pub plan: Plan,
    /// For each root of the plan, the terms taken of it and where they are kept.
    pub terms: Vec<Vec<(Term, Place)>>,
}

/// Checked expressions, for any file and either engine.
#[derive(Debug)]
pub(crate) struct Program {
    pub(super) graph: Graph,
    /// One for each label, then the axis and the keep mask if any. All are NaN on dropped rows.
    pub(super) formulas: Vec<Id>,
    pub(super) labels: Vec<Label>,
    pub(super) filter: Option<Id>,
    /// What each input slot asks of a file.
    pub(super) inputs: Vec<Reference>,
    pub(super) columns: Vec<String>,
    /// The names of parameters and results, to suggest for a mistyped one.
    pub(super) names: Vec<String>,
    pub(super) terms: Layout,
    pub(super) early_passes: Vec<Pass>,
    /// Computes the formulas.
    pub(super) last_pass: Plan,
    has_axis: bool,
    uses_row: bool,
    is_identity: bool,
    cost: f64,
}

impl Program {
    /// Checks all that can be checked without a file.
    pub fn compile(spec: &Expressions) -> Result<Self> {
        check_length(spec)?;
        let mut texts: Vec<&str> = spec.expressions.iter().map(String::as_str).collect();
        if texts.is_empty() {
            texts.push("each");
        }
        let results = texts.into_iter().map(|text| Parsed::new("--expr", text, parser::definition));
        let results = results.collect::<Result<Vec<_>>>()?;

        let mut lowering = Lowering::new(spec.precision);
        let mut scope = parameters(spec, &mut lowering.graph)?;
        if let Some(text) = &spec.filter {
            // The condition needs its own version of the results: one that sees every row.
            let mut unfiltered = scope.clone();
            define(&results, &mut lowering, &mut unfiltered)?;
            scope.keep = Some(shared("--where", text, &mut lowering, &unfiltered)?);
        }
        let mut values = define(&results, &mut lowering, &mut scope)?;
        let labels = labels(&results, &values, &lowering.graph, spec)?;
        if let Some(text) = &spec.axis {
            values.push(shared("--axis", text, &mut lowering, &scope)?);
        }

        let Lowering { mut graph, inputs, .. } = lowering;
        values.extend(scope.keep.map(|_| graph.constant(1.0)));
        let formulas: Vec<Id> = values.iter().map(|&id| graph.masked(id, scope.keep)).collect();
        check_size(&graph, &formulas)?;

        let live = graph.across_passes(&formulas);
        let (terms, places) = place_terms(&graph, &live);
        let is_column = |&id: &Id| matches!(graph.node(id), Node::Input(_) | Node::Each);
        let names: BTreeSet<&str> = scope.names.into_keys().collect();
        Ok(Self {
            early_passes: early_passes(&graph, &live, &places),
            last_pass: Plan::new(&graph, &formulas, &places),
            has_axis: spec.axis.is_some(),
            uses_row: live.iter().any(|&id| *graph.node(id) == Node::Row),
            is_identity: spec.axis.is_none() && formulas.iter().all(is_column),
            cost: live.iter().map(|&id| cost(&graph, id)).sum(),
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

    /// Whether there is a whole-file term or a series function.
    pub fn needs_whole_file(&self) -> bool {
        !self.early_passes.is_empty() || !self.last_pass.series.is_empty()
    }

    /// Whether the results are just columns, with no filter or axis. Each strip's `each` is then
    /// its column.
    pub fn is_identity(&self) -> bool {
        self.is_identity
    }

    /// Rough nanoseconds a row on one core, with `each` counted as one column.
    pub fn cost(&self) -> f64 {
        self.cost
    }
}

/// A tree, with what is needed to show a fault in it.
struct Parsed<'a> {
    flag: &'static str,
    text: &'a str,
    tree: Tree<'a>,
}

impl<'a> Parsed<'a> {
    fn new(
        flag: &'static str,
        text: &'a str,
        parse: fn(&str) -> Result<Tree, Fault>,
    ) -> Result<Self> {
        Ok(Self { flag, text, tree: parse(text).map_err(|fault| fault.render(flag, text))? })
    }

    fn explain<T>(&self, result: Result<T, Fault>) -> Result<T> {
        result.map_err(|fault| fault.render(self.flag, self.text))
    }
}

fn define<'a>(
    results: &[Parsed<'a>],
    lowering: &mut Lowering,
    scope: &mut Scope<'a>,
) -> Result<Vec<Id>> {
    results.iter().map(|result| result.explain(lowering.define(&result.tree, scope))).collect()
}

fn shared(flag: &'static str, text: &str, lowering: &mut Lowering, scope: &Scope) -> Result<Id> {
    let parsed = Parsed::new(flag, text, parser::expression)?;
    parsed.explain(lowering.shared(&parsed.tree, scope))
}

fn parameters<'a>(spec: &'a Expressions, graph: &mut Graph) -> Result<Scope<'a>> {
    let mut scope = Scope::default();
    for (name, value) in &spec.params {
        if BUILT_IN.contains(&name.as_str()) {
            return Err(Failure::Usage(message!("--param cannot set `{name}`, which is built in")));
        }
        if scope.names.insert(name, graph.constant(*value)).is_some() {
            return Err(Failure::Usage(message!("--param sets `{name}` twice")));
        }
    }
    Ok(scope)
}

fn labels(
    results: &[Parsed],
    values: &[Id],
    graph: &Graph,
    spec: &Expressions,
) -> Result<Vec<Label>> {
    let mut taken = HashSet::new();
    let mut labels = Vec::new();
    for (result, &id) in results.iter().zip(values) {
        let (given, repeats) = (result.tree.name, graph.repeats(id));
        let name = given.or((!repeats).then(|| result.text.trim()));
        if !taken.insert(name) {
            return Err(Failure::Usage(match name {
                Some(name) => message!("two results are named `{name}`; write -e 'NAME = ...'"),
                None => "two expressions with `each` would both be named after the columns; \
                         name them, as in -e 'squared = each ^ 2'"
                    .into(),
            }));
        }
        labels.push(match name.map(str::to_owned) {
            Some(name) if !repeats => Label::Single(name),
            prefix => Label::Each(prefix),
        });
    }
    if !spec.columns.is_empty() && !values.iter().any(|&id| graph.repeats(id)) {
        let message = "--columns chooses what `each` stands for, but no -e uses `each`; \
                       write `each` for the chosen columns, or leave --columns out";
        return Err(Failure::Usage(message.into()));
    }
    Ok(labels)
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

fn place_terms(graph: &Graph, live: &BTreeSet<Id>) -> (Layout, HashMap<Id, Place>) {
    let mut layout = Layout::default();
    let terms = live.iter().filter(|&&id| matches!(graph.node(id), Node::Whole(..)));
    let places = terms.map(|&id| (id, layout.push(graph.repeats(id)))).collect();
    (layout, places)
}

/// Takes every term in the first pass that can compute its argument.
fn early_passes(graph: &Graph, live: &BTreeSet<Id>, places: &HashMap<Id, Place>) -> Vec<Pass> {
    let mut passes: BTreeMap<usize, BTreeMap<Id, Vec<(Term, Place)>>> = BTreeMap::new();
    for id in live {
        if let Node::Whole(term, argument) = *graph.node(*id) {
            let arguments = passes.entry(graph.pass(argument)).or_default();
            arguments.entry(argument).or_default().push((term, places[id]));
        }
    }
    let pass = |arguments: BTreeMap<_, _>| {
        let (roots, terms): (Vec<Id>, _) = arguments.into_iter().unzip();
        Pass { plan: Plan::new(graph, &roots, places), terms }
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
