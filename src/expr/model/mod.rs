//! The model of a fit: its residual and the residual's slopes, as functions of the parameters.
//!
//! `split` takes out the parts of the model that no parameter changes. They become the job's
//! ordinary results, so they are computed once, and may use all that the language has. What is left
//! reads those *columns*, `slopes` differentiates it, and `missing` says which rows it cannot use.
//! The `starts` are a program of their own, which takes a group for a file. `row_graph` sets aside
//! what all rows share, and `opencl` writes the model for a device.

mod missing;
mod opencl;
mod row_graph;
mod slopes;
mod split;
mod starts;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Range;

use self::row_graph::RowGraph;
use self::split::Splitter;
use self::starts::Starts;
use super::compile::Expressions;
use super::evaluator::{Evaluator, PlanInputs};
use super::graph::{Graph, Id, Node};
use super::inputs::{ColumnReference, Given, InputSlot, ReadAs};
use super::limits::MAX_LENGTH;
use super::lower::{Lowering, Scope};
use super::parser::{self, SyntaxTree};
use super::plan::{PassPlan, TermPlaces};
use super::series::SeriesProgress;
use crate::data::{Columns, Precision, ScalarType};
use crate::math::Op;
use crate::problem::{Failure, OptionName, Result, message, refuse};

/// A fit as the user wrote it.
#[derive(Clone, Copy, Default)]
pub(crate) struct ModelText<'a> {
    /// It is `EXPR ~ EXPR`.
    pub model: &'a str,
    /// Each is `NAME = EXPR`.
    pub starts: &'a [String],
    pub sigma: Option<&'a str>,
    /// Whether a plot needs a column for its horizontal axis, even one that the fit does not read.
    pub is_drawn: bool,
}

pub(crate) struct Model {
    /// The expression of each column. The first is the observed value.
    columns: Vec<String>,
    /// How many of the first columns the residual reads. The others are for the starts and the plot.
    pub columns_read: usize,
    pub sigma_column: Option<usize>,
    /// The column that a plot has on its horizontal axis.
    pub abscissa: Option<usize>,
    pub parameters: usize,
    starts: Starts,
    /// Its givens are the parameters, and its input slots are the columns.
    graph: Graph,
    /// The residual's slope along each parameter, and then the residual.
    roots: Vec<Id>,
    /// Computes, from the parameters, what is the same in all rows.
    shared: PassPlan,
    /// These compute the roots and the right side, from what `shared` gave.
    rowwise: PassPlan,
    curve: PassPlan,
    /// Computes whether a row is to be left out.
    missing: PassPlan,
    slots: Vec<u32>,
    /// Roughly the nanoseconds that the roots take for one row on one core.
    pub cost: f64,
}

/// The names of the parameters, in order.
pub(crate) fn parameter_names(starts: &[String]) -> Result<Vec<String>> {
    let name = |text: &String| match parse(OptionName::Start, text, parser::definition)?.name {
        Some(name) => Ok(name.to_owned()),
        None => Err(Failure::Usage(message!(
            "{} has no name; write {}",
            OptionName::Start.with(text),
            OptionName::Start.with("NAME=EXPR")
        ))),
    };
    starts.iter().map(name).collect()
}

fn parse<'a>(
    origin: OptionName,
    text: &'a str,
    parse: fn(&str) -> Result<SyntaxTree, super::diagnostic::Mistake>,
) -> Result<SyntaxTree<'a>> {
    parse(text).map_err(|mistake| mistake.render(origin, text))
}

impl Model {
    /// Makes the model's columns the results of `job`, whose own expressions only define names.
    pub fn new(text: ModelText, job: &mut Expressions) -> Result<Self> {
        let own = text.starts.iter().map(String::as_str).chain([text.model]).chain(text.sigma);
        if own.chain(job.texts()).map(str::len).sum::<usize>() > MAX_LENGTH {
            return refuse(message!("the model is past the length limit of {MAX_LENGTH} bytes"));
        }
        let names = parameter_names(text.starts)?;
        let (left, right) = split::sides(text.model)?;
        let mut splitter = Splitter::new(job, &names);
        let (definitions, fitted) = splitter.definitions()?;
        splitter.column(OptionName::Model, left)?;
        let sigma = text.sigma.map(|sigma| splitter.column(OptionName::Sigma, sigma));
        let sigma_column = sigma.transpose()?;
        let formulas = fitted.into_iter().map(|text| (OptionName::Expr, text));
        let formulas = formulas.chain([(OptionName::Model, right)]);
        let formulas = formulas.map(|(origin, text)| splitter.rewrite(origin, text));
        let formulas = formulas.collect::<Result<Vec<_>>>()?;
        let (columns_read, abscissa) = (splitter.columns.len(), splitter.abscissa(text.is_drawn));
        let starts = Starts::new(text.starts, job, &mut splitter)?;
        let columns = splitter.columns.into_iter().collect::<Vec<_>>();

        let (mut graph, curve) = lower(&formulas, &names, columns_read, job)?;
        let observed = graph.add(Node::Input(0));
        let mut residual = graph.apply(Op::Sub, &[curve, observed]);
        if let Some(column) = sigma_column {
            let (one, sigma) = (graph.constant(1.0), graph.add(Node::Input(column)));
            let weight = graph.apply(Op::Div, &[one, sigma]);
            residual = graph.apply(Op::Mul, &[residual, weight]);
        }
        let mut roots = slopes::of(&mut graph, residual, &names)?;
        roots.push(residual);
        let missing = missing::flag(&mut graph, residual);

        job.definitions = Some(definitions.len());
        job.expressions = definitions.into_iter().chain(columns.iter().cloned()).collect();
        let by_row = RowGraph::new(&graph, &[&roots[..], &[curve]].concat());
        Ok(Self {
            shared: plan(&graph, &by_row.shared),
            rowwise: plan(&by_row.graph, &by_row.roots[..roots.len()]),
            curve: plan(&by_row.graph, &by_row.roots[roots.len()..]),
            missing: plan(&graph, &[missing]),
            cost: by_row.cost(),
            slots: (0..columns_read as u32).collect(),
            parameters: names.len(),
            columns,
            columns_read,
            sigma_column,
            abscissa,
            starts,
            graph,
            roots,
        })
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn column_name(&self, column: usize) -> &str {
        &self.columns[column]
    }

    fn inputs<'a>(&'a self, terms: &'a [f64]) -> PlanInputs<'a> {
        PlanInputs {
            values: &[],
            stride: 0,
            rows: 1,
            first_row: 0,
            slots: &self.slots,
            each: &[],
            terms,
            precision: Precision::F64,
        }
    }
}

/// The graph of the formulas, which `split` has rewritten, and the node of the last.
fn lower(
    formulas: &[String],
    names: &[String],
    columns: usize,
    job: &Expressions,
) -> Result<(Graph, Id)> {
    let mut lowering = Lowering::new(Precision::F64, job.sampling.rate, None);
    for column in 0..columns {
        let reference = ColumnReference::Header(column.to_string());
        lowering.input(InputSlot::Column(reference, ReadAs::Found));
    }
    let mut scope = Scope::default();
    for (name, value) in &job.params {
        scope.names.insert(name, lowering.constant(*value));
    }
    // To the language a parameter is like a path's field: a number that is given from outside.
    for (index, name) in names.iter().enumerate() {
        scope.names.insert(name, lowering.given(Given::PathField(index), ScalarType::Number));
    }
    let mut curve = 0;
    for text in formulas {
        let tree = parse(OptionName::Model, text, parser::definition)?;
        let value = lowering.define(&tree, &mut scope, false);
        curve = value.map_err(|mistake| mistake.in_brief(OptionName::Model))?.id;
    }
    Ok((lowering.graph, curve))
}

fn plan(graph: &Graph, roots: &[Id]) -> PassPlan {
    PassPlan::new(graph, roots, &TermPlaces::new(graph, &BTreeSet::new(), 0))
}

/// The rows of one group, column after column.
#[derive(Clone, Copy)]
pub(crate) struct GroupRows<'a> {
    pub values: &'a [f64],
    pub rows: usize,
}

impl<'a> GroupRows<'a> {
    pub fn column(self, column: usize) -> &'a [f64] {
        &self.values[column * self.rows..][..self.rows]
    }
}

impl Evaluator {
    /// What all rows share at these values of the parameters.
    pub fn shared_terms(&mut self, model: &Model, parameters: &[f64]) -> &[f64] {
        let inputs = model.inputs(parameters);
        self.workspace.run(&model.shared, &inputs, &mut SeriesProgress::default()).values()
    }

    /// The slopes and the residual of some rows. A slope is NaN where its formula has no value.
    pub fn residuals(
        &mut self,
        model: &Model,
        terms: &[f64],
        group: GroupRows,
        rows: Range<usize>,
    ) -> &Columns {
        let (values, stride) = (&group.values[rows.start..], group.rows);
        let inputs = PlanInputs { values, stride, rows: rows.len(), ..model.inputs(terms) };
        self.workspace.run(&model.rowwise, &inputs, &mut SeriesProgress::default())
    }

    /// Whether each row has all the values that the model reads in it.
    pub fn whole_rows(&mut self, model: &Model, group: GroupRows) -> Vec<bool> {
        let GroupRows { values, rows } = group;
        let inputs = PlanInputs { values, stride: rows, rows, ..model.inputs(&[]) };
        let missing = self.workspace.run(&model.missing, &inputs, &mut SeriesProgress::default());
        missing.values().iter().map(|&flag| flag == 0.0).collect()
    }

    /// The right side of the model, for every row.
    pub fn curve(&mut self, model: &Model, parameters: &[f64], group: GroupRows) -> Vec<f64> {
        let terms = self.shared_terms(model, parameters).to_vec();
        let GroupRows { values, rows } = group;
        let inputs = PlanInputs { values, stride: rows, rows, ..model.inputs(&terms) };
        self.workspace.run(&model.curve, &inputs, &mut SeriesProgress::default()).values().to_vec()
    }
}
