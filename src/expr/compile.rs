//! Compiles a job's expressions: its results, its condition, its axis and its keys.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;

use super::diagnostic::{Mistake, TextRange};
use super::functions::BUILT_IN;
use super::graph::{Graph, Id, Node};
use super::inputs::{Given, InputSlot, InputTypes};
use super::limits::{MAX_LENGTH, MAX_SIZE};
use super::lower::{Lowering, Scope};
use super::parser::{self, SyntaxTree};
use super::plan::PassPlan;
use super::program::{Label, Program};
use super::series::Series;
use super::typing::Typed;
use crate::data::{Precision, ScalarType};
use crate::math::Op;
use crate::problem::{Failure, Message, OptionName, Result, message, refuse};
use crate::reduce::Sampling;

/// What the user asked to compute.
#[derive(Clone, Debug, Default)]
pub(crate) struct Expressions {
    /// Each is `[NAME =] EXPR`. An empty list stands for every numeric column.
    pub expressions: Vec<String>,
    /// In a fit, how many of those only define names. The others are the columns of its model.
    pub definitions: Option<usize>,
    /// The columns that `each` stands for. An item is a header name, `col("NAME")`, `cN`, `N`, `x`,
    /// `y`, `z`, or a range such as `2-5`.
    pub columns: Vec<String>,
    /// Whether `each` stands for times and text too, where `columns` is empty.
    pub all_columns: bool,
    pub filter: Option<String>,
    /// It is `row` where none is named.
    pub axis: Option<String>,
    /// Whether the results carry the axis, as some statistics need.
    pub carries_axis: bool,
    /// Whether a column that is the axis is left out of the default ones, as a key is.
    pub hides_axis: bool,
    /// Whether files are resampled along the axis before all else.
    pub resamples: bool,
    pub keys: Vec<KeySource>,
    /// Whether the keys are written beside each row, rather than making groups.
    pub keys_label_rows: bool,
    pub params: Vec<(String, f64)>,
    /// The name and the type of each field of a file's path.
    pub path_fields: Vec<(String, ScalarType)>,
    pub sampling: Sampling,
    pub precision: Precision,
}

/// Where a key's values come from.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum KeySource {
    /// The number of a row among the kept ones.
    Row,
    /// The engine fills this one in, when it cuts the rows into segments.
    Segment,
    Axis,
    PathField(usize),
    /// It is `[NAME =] EXPR`.
    Expression(String),
}

impl Expressions {
    /// What a key is called in results.
    pub fn key_name<'a>(&'a self, key: &'a KeySource) -> &'a str {
        match key {
            KeySource::Row => "row",
            KeySource::Segment => "segment",
            KeySource::Axis => "axis",
            KeySource::PathField(index) => &self.path_fields[*index].0,
            KeySource::Expression(text) => parser::result_name(text),
        }
    }

    /// The text of everything that is an expression.
    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        let keys = self.keys.iter().filter_map(|key| match key {
            KeySource::Expression(text) => Some(text),
            _ => None,
        });
        self.expressions
            .iter()
            .chain(&self.filter)
            .chain(&self.axis)
            .chain(keys)
            .map(String::as_str)
    }

    /// Checks all that can be checked with these types, or with none before a file is known.
    pub(super) fn compile(&self, types: Option<&InputTypes>) -> Result<Program> {
        if self.texts().map(str::len).sum::<usize>() > MAX_LENGTH {
            let message =
                format!("the expressions are past the length limit of {MAX_LENGTH} bytes");
            return Err(Failure::Expression(message.into()));
        }
        let every_column = self.expressions.is_empty().then_some("each");
        let texts = self.expressions.iter().map(String::as_str).chain(every_column);
        let results = texts.enumerate().map(|(index, text)| {
            let is_of_model = self.definitions.is_some_and(|count| index >= count);
            let origin = if is_of_model { OptionName::Model } else { OptionName::Expr };
            ParsedExpression::new(origin, text, parser::definition)
        });
        let compilation = Compilation {
            spec: self,
            results: &results.collect::<Result<Vec<_>>>()?,
            axis: &ParsedExpression::new(
                OptionName::Axis,
                self.axis.as_deref().unwrap_or("row"),
                parser::expression,
            )?,
            lowering: Lowering::new(self.precision, self.sampling.rate, types),
            is_for_file: types.is_some(),
        };
        compilation.run()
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

    fn span(&self) -> TextRange {
        0..self.text.len()
    }
}

struct Compilation<'a> {
    spec: &'a Expressions,
    results: &'a [ParsedExpression<'a>],
    axis: &'a ParsedExpression<'a>,
    lowering: Lowering<'a>,
    is_for_file: bool,
}

impl<'a> Compilation<'a> {
    fn run(mut self) -> Result<Program> {
        let spec = self.spec;
        let mut scope = self.parameters()?;
        let raw_axis = spec.resamples.then(|| self.resample(&scope)).transpose()?;
        scope.keep = spec.filter.as_ref().map(|text| self.condition(text, &scope)).transpose()?;
        let hidden = spec.definitions.unwrap_or(0);
        let values = self.define_results(&mut scope)?.split_off(hidden);
        let labels = self.labels(&self.results[hidden..], &values)?;
        // A named axis is checked even where nothing uses it.
        let axis = self.axis(&scope)?;
        let keys = spec.keys.iter().map(|key| self.key(key, axis, &mut scope));
        let keys = keys.collect::<Result<Vec<_>>>()?;

        let graph = &mut self.lowering.graph;
        let key_ids: Vec<Id> = keys.iter().map(|key| key.id).collect();
        let are_file_keys = !spec.keys_label_rows
            && !spec.keys.contains(&KeySource::Segment)
            && is_constant_in_file(graph, &key_ids);
        let mut ids: Vec<Id> = values.iter().map(|value| value.id).collect();
        ids.extend(spec.carries_axis.then_some(axis.id));
        ids.extend(key_ids.iter().filter(|_| !are_file_keys));
        ids.extend(scope.keep.map(|_| graph.constant(1.0)));
        let formulas: Vec<Id> = ids.into_iter().map(|id| graph.masked(id, scope.keep)).collect();
        check_size(graph, &formulas)?;

        let mut program = Program::new(&self.lowering, labels, formulas, spec.sampling);
        program.filter = scope.keep;
        program.axis_type = spec.carries_axis.then_some(axis.scalar_type);
        program.hidden = spec.hides_axis.then_some(axis.id);
        program.keys = keys.iter().map(|key| (key.id, key.scalar_type)).collect();
        program.file_keys = (are_file_keys && !keys.is_empty())
            .then(|| PassPlan::new(&program.graph, &key_ids, &program.terms));
        program.raw_axis = raw_axis.map(|Typed { id, scalar_type, .. }| {
            let label = Label { name: Some("axis".into()), value: id, scalar_type };
            Arc::new(Program::new(&self.lowering, vec![label], vec![id], spec.sampling))
        });
        Ok(program)
    }

    fn explain<T>(&self, parsed: &ParsedExpression, result: Result<T, Mistake>) -> Result<T> {
        result.map_err(|mistake| match self.is_for_file {
            true => mistake.in_brief(parsed.origin),
            false => mistake.render(parsed.origin, parsed.text),
        })
    }

    fn parameters(&mut self) -> Result<Scope<'a>> {
        let mut values = Vec::new();
        for (name, value) in &self.spec.params {
            values.push((OptionName::Param, name, self.lowering.constant(*value)));
        }
        for (index, (name, scalar_type)) in self.spec.path_fields.iter().enumerate() {
            values.push((
                OptionName::Fields,
                name,
                self.lowering.given(Given::PathField(index), *scalar_type),
            ));
        }
        let mut scope = Scope::default();
        for (option, name, value) in values {
            if BUILT_IN.contains(&name.as_str()) {
                return refuse(message!("{} cannot set `{name}`, which is built in", option));
            }
            if scope.names.insert(name, value).is_some() {
                return refuse(match option {
                    OptionName::Param => message!("{} sets `{name}` twice", option),
                    _ => message!("{} and {} both set `{name}`", OptionName::Param, option),
                });
            }
        }
        Ok(scope)
    }

    /// Adds an expression. Only a result may use `each`.
    fn define(&mut self, parsed: &ParsedExpression<'a>, scope: &mut Scope<'a>) -> Result<Typed> {
        if parsed.tree.uses_axis() {
            scope.axis = Some(self.axis(scope)?);
        }
        let value = self.lowering.define(&parsed.tree, scope, parsed.origin == OptionName::Expr);
        self.explain(parsed, value)
    }

    fn define_results(&mut self, scope: &mut Scope<'a>) -> Result<Vec<Typed>> {
        self.results.iter().map(|result| self.define(result, scope)).collect()
    }

    /// The axis, which may use the results that are in scope.
    fn axis(&mut self, scope: &Scope<'a>) -> Result<Typed> {
        if let Some((_, grid)) = self.lowering.resampled {
            return Ok(grid);
        }
        let axis = self.lowering.define(
            &self.axis.tree,
            &mut Scope { axis: None, ..scope.clone() },
            false,
        );
        let axis = axis.and_then(|axis| self.lowering.ordered(axis, &self.axis.span()));
        self.explain(self.axis, axis)
    }

    /// Makes the grid stand for the axis from here on. Gives the axis as it was read.
    fn resample(&mut self, scope: &Scope<'a>) -> Result<Typed> {
        let mut as_read = scope.clone();
        self.define_results(&mut as_read)?;
        let raw = self.axis(&as_read)?;
        let grid = Typed { id: self.lowering.input(InputSlot::Grid), ..raw };
        self.lowering.times.extend(grid.is_time().then_some(grid.id));
        self.lowering.resampled = Some((raw.id, grid));
        Ok(raw)
    }

    fn condition(&mut self, text: &'a str, scope: &Scope<'a>) -> Result<Id> {
        // The condition needs its own version of the results: one that sees every row.
        let mut unfiltered = scope.clone();
        self.define_results(&mut unfiltered)?;
        let parsed = ParsedExpression::new(OptionName::Where, text, parser::expression)?;
        let condition = self.define(&parsed, &mut unfiltered)?;
        let condition = self.lowering.coerce(condition, ScalarType::Number, &parsed.span());
        Ok(self.explain(&parsed, condition)?.id)
    }

    fn key(&mut self, key: &'a KeySource, axis: Typed, scope: &mut Scope<'a>) -> Result<Typed> {
        let graph = &mut self.lowering.graph;
        let count = match (key, scope.keep) {
            (KeySource::Axis, _) => return Ok(axis),
            (&KeySource::PathField(index), _) => {
                return Ok(self
                    .lowering
                    .given(Given::PathField(index), self.spec.path_fields[index].1));
            }
            (KeySource::Expression(text), _) => {
                return self.define(
                    &ParsedExpression::new(OptionName::By, text, parser::definition)?,
                    scope,
                );
            }
            (KeySource::Segment, _) => graph.constant(0.0),
            (KeySource::Row, None) => graph.add(Node::Row),
            (KeySource::Row, keep) => {
                let one = graph.constant(1.0);
                let so_far = graph.add(Node::Series { series: Series::Cumsum, value: one, keep });
                graph.apply(Op::Sub, &[so_far, one])
            }
        };
        Ok(Typed::new(count, ScalarType::Count))
    }

    fn labels(&self, results: &[ParsedExpression], values: &[Typed]) -> Result<Vec<Label>> {
        let graph = &self.lowering.graph;
        let mut taken = HashSet::new();
        let mut labels = Vec::new();
        for (result, &Typed { id, scalar_type, .. }) in results.iter().zip(values) {
            let name = result.tree.name.or((!graph.repeats(id)).then(|| result.text.trim()));
            if !taken.insert(name) {
                return refuse(match name {
                    Some(name) => name_taken_twice(name),
                    None => message!(
                        "two expressions with `each` would both be named after the columns; \
                         name them, as in {}",
                        OptionName::Expr.with("squared = each ^ 2")
                    ),
                });
            }
            labels.push(Label { name: name.map(str::to_owned), value: id, scalar_type });
        }
        let chooser =
            if self.spec.all_columns { OptionName::AllColumns } else { OptionName::Columns };
        let chooses = self.spec.all_columns || !self.spec.columns.is_empty();
        if chooses && !values.iter().any(|value| graph.repeats(value.id)) {
            return refuse(message!(
                "{} chooses what `each` stands for, but no {} uses `each`; \
                 write `each` for the chosen columns, or leave {} out",
                chooser,
                OptionName::Expr.briefly(),
                chooser
            ));
        }
        Ok(labels)
    }
}

/// Whether these nodes can be computed before any of a file's rows is read.
fn is_constant_in_file(graph: &Graph, nodes: &[Id]) -> bool {
    graph.within_pass(nodes).into_iter().all(|id| {
        matches!(
            graph.node(id),
            Node::Constant(_) | Node::Given(_) | Node::Apply(..) | Node::Time(..)
        )
    })
}

pub(super) fn name_taken_twice(name: &str) -> Message {
    message!("two results are named `{name}`; write {}", OptionName::Expr.with("NAME = ..."))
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
