//! The plain twin of the evaluator: it walks each syntax tree, one row at a time, with no
//! sharing, folding, registers, tiles, chunks or running state.

use std::collections::HashMap;

use super::bind::{ColumnReference, FieldLookup};
use super::functions::{Function, Term};
use super::graph::{holds, rounded};
use super::lower::number;
use super::parser::{self, SyntaxItem, SyntaxTree};
use super::passes::RUN;
use super::series::{Deviations, WindowSums};
use super::{Evaluator, Expressions, Program};
use crate::data::{Columns, Field, FieldKind, Precision};
use crate::isa::Isa;
use crate::math::{self, Arithmetic, Op};
use crate::problem::Result;
use crate::reduce::quantile::quantiles_in_place;
use crate::reduce::{Needs, Partial, Wide};
use crate::spool::Spool;

/// Takes any text through every stage, and panics if the evaluator and its twin differ. Lines
/// are expressions, except that one starting with `?` is the filter and with `@` is the axis.
pub fn exercise(text: &str) {
    let mut spec = Expressions { params: vec![("k".to_owned(), 3.0)], ..Expressions::default() };
    for line in text.split('\n') {
        match line.split_at_checked(1) {
            Some(("?", filter)) => spec.filter = Some(filter.to_owned()),
            Some(("@", axis)) => spec.axis = Some(axis.to_owned()),
            _ => spec.expressions.push(line.to_owned()),
        }
    }
    let fields = [Some("t"), None, Some("Time (s)")]
        .map(|name| Field { name: name.map(str::to_owned), kind: FieldKind::Number });
    let values = [0.0, 1.0, -2.5, f64::NAN, 1e300, 7.0, -0.0, f64::INFINITY, 0.1, 3.0, 5e-324];
    let input = Columns::from_values(3, values.into_iter().cycle().take(27).collect());
    let Ok(program) = Program::compile(&spec) else { return };
    if !program.has_series() {
        program.opencl_source(Arithmetic { precision: spec.precision, fast_math: false });
    }
    if program.bind(&fields).is_ok() {
        let chunked = evaluate(Isa::best(), &program, &fields, &input, || 4, usize::MAX).unwrap();
        assert_eq!(bits(&chunked), bits(&expected(&spec, &fields, &input)), "{text}");
    }
}

/// Runs the real evaluator on chunks of the lengths that `cut` gives, and joins its results.
pub fn evaluate(
    isa: Isa,
    program: &Program,
    fields: &[Field],
    input: &Columns,
    mut cut: impl FnMut() -> usize,
    budget: usize,
) -> Result<Vec<Vec<f64>>> {
    let binding = program.bind(fields).unwrap();
    let mut file = spool_of(&[]);
    let mut blocks = Vec::new();
    let mut start = 0;
    while start < input.rows() {
        let end = input.rows().min(start + cut());
        let values: Vec<f64> =
            input.iter().flat_map(|column| &column[start..end]).copied().collect();
        file.push(values.clone())?;
        blocks.push((start as u64, Columns::from_values(input.width(), values)));
        start = end;
    }
    let mut evaluator = Evaluator::new(isa);
    let terms = evaluator.terms(program, &binding, &mut file, input.width(), budget)?;
    let mut strips = vec![Vec::new(); binding.strips.len()];
    for (first_row, block) in &blocks {
        let results = evaluator.block(program, &binding, block, *first_row, &terms);
        assert_eq!(results.width(), strips.len());
        strips.iter_mut().zip(results.iter()).for_each(|(strip, values)| strip.extend(values));
    }
    Ok(strips)
}

/// A spool in memory that holds these chunks.
pub fn spool_of(chunks: &[&[f64]]) -> Spool<f64> {
    let mut spool = Spool::new(usize::MAX);
    chunks.iter().for_each(|chunk| spool.push(chunk.to_vec()).unwrap());
    spool
}

/// For comparing results: every NaN is `None`.
pub fn bits(strips: &[impl AsRef<[f64]>]) -> Vec<Vec<Option<u64>>> {
    let bits = |value: &f64| (!value.is_nan()).then(|| value.to_bits());
    strips.iter().map(|strip| strip.as_ref().iter().map(bits).collect()).collect()
}

/// The strips of a valid `spec` that has expressions and no `columns`.
pub fn expected(spec: &Expressions, fields: &[Field], input: &Columns) -> Vec<Vec<f64>> {
    let header = FieldLookup::new(fields, &[]);
    let every_column = spec.expressions.is_empty().then_some("each");
    let texts = spec.expressions.iter().map(String::as_str).chain(every_column);
    let trees: Vec<_> = texts.map(|text| parser::definition(text).unwrap()).collect();
    let walk_all = |each, kept: &[bool]| {
        let (names, kept) = (HashMap::new(), kept.to_vec());
        let mut walker = Walker { spec, header: &header, input, each, kept, names };
        let results: Vec<_> = trees.iter().map(|tree| walker.walk(tree)).collect();
        (walker, results)
    };
    let mut kept = vec![true; input.rows()];
    if let Some(filter) = &spec.filter {
        let condition = walk_all(0, &kept).0.walk(&parser::expression(filter).unwrap());
        kept = condition.rows.into_iter().map(holds).collect();
    }
    let mut walks: Vec<_> = (0..input.width()).map(|each| walk_all(each, &kept)).collect();
    let mut strips = Vec::new();
    for tree in 0..trees.len() {
        let count = if walks[0].1[tree].uses_each { input.width() } else { 1 };
        strips.extend(walks[..count].iter().map(|(_, results)| results[tree].rows.clone()));
    }
    if let Some(axis) = &spec.axis {
        strips.push(walks[0].0.walk(&parser::expression(axis).unwrap()).rows);
    }
    strips.extend(spec.filter.as_ref().map(|_| vec![1.0; input.rows()]));
    for strip in &mut strips {
        strip.iter_mut().zip(&kept).filter(|(_, kept)| !**kept).for_each(|(v, _)| *v = f64::NAN);
    }
    strips
}

#[derive(Clone)]
struct TwinValue {
    rows: Vec<f64>,
    uses_each: bool,
}

struct Walker<'a> {
    spec: &'a Expressions,
    header: &'a FieldLookup<'a>,
    input: &'a Columns,
    each: usize,
    kept: Vec<bool>,
    names: HashMap<String, TwinValue>,
}

impl Walker<'_> {
    fn walk(&mut self, tree: &SyntaxTree) -> TwinValue {
        let mut stack: Vec<TwinValue> = Vec::new();
        for &(item, _) in &tree.items {
            let single = |rows| TwinValue { rows, uses_each: false };
            let value = match item {
                SyntaxItem::Number(text) => {
                    single(self.constant(number(text, self.spec.precision)))
                }
                SyntaxItem::Header(name) => {
                    single(self.column(ColumnReference::Header(name.to_owned())))
                }
                SyntaxItem::Name("each") => {
                    TwinValue { rows: self.input.column(self.each).to_vec(), uses_each: true }
                }
                SyntaxItem::Name(name) => {
                    self.names.get(name).cloned().unwrap_or_else(|| single(self.name(name)))
                }
                SyntaxItem::Call(function, count) => {
                    let arguments = stack.split_off(stack.len() - count);
                    let uses_each = arguments.iter().any(|argument| argument.uses_each);
                    TwinValue { rows: self.call(function, &arguments), uses_each }
                }
            };
            stack.push(value);
        }
        self.names.extend(tree.name.map(|name| (name.to_owned(), stack[0].clone())));
        stack.remove(0)
    }

    fn by_row(&self, mut value: impl FnMut(usize) -> f64) -> Vec<f64> {
        (0..self.input.rows()).map(|row| rounded(value(row), self.spec.precision)).collect()
    }

    fn constant(&self, value: f64) -> Vec<f64> {
        self.by_row(|_| value)
    }

    fn column(&self, reference: ColumnReference) -> Vec<f64> {
        self.input.column(self.header.column(&reference).unwrap() as usize).to_vec()
    }

    fn name(&self, name: &str) -> Vec<f64> {
        match (name, self.spec.params.iter().find(|param| param.0 == name)) {
            ("row", _) => self.by_row(|row| row as f64),
            ("pi", _) => self.constant(std::f64::consts::PI),
            ("nan", _) => self.constant(f64::NAN),
            ("inf", _) => self.constant(f64::INFINITY),
            (_, Some(&(_, value))) => self.constant(value),
            (_, None) => self.column(ColumnReference::Name(name.to_owned())),
        }
    }

    fn call(&self, function: Function, arguments: &[TwinValue]) -> Vec<f64> {
        let precision = self.spec.precision;
        let at = |row: usize| arguments.iter().map(move |argument| argument.rows[row]);
        let kept = arguments[0].rows.iter().zip(&self.kept).filter(|(_, kept)| **kept);
        let kept: Vec<f64> = kept.map(|(value, _)| *value).collect();
        let mut seen = 0;
        match function {
            Function::Rowwise(op) => {
                self.by_row(|row| math::apply_one(op, &at(row).collect::<Vec<_>>(), precision))
            }
            Function::Extreme(_, op) if arguments.len() > 1 => self.by_row(|row| {
                at(row).reduce(|a, b| math::apply_one(op, &[a, b], precision)).unwrap()
            }),
            Function::Extreme(term, _) | Function::Whole(term) => self.constant(whole(term, kept)),
            _ => self.by_row(|row| {
                if !self.kept[row] {
                    return f64::NAN;
                }
                seen += 1;
                series(function, &kept[..seen], at(row).nth(1).unwrap_or(0.0) as usize, precision)
            }),
        }
    }
}

fn whole(term: Term, mut values: Vec<f64>) -> f64 {
    values.retain(|value| !value.is_nan());
    let mut partial = Partial::default();
    for run in values.chunks(RUN) {
        partial.merge(&Partial::of(Isa::available()[0], Needs::SPREAD, run));
    }
    match term {
        Term::Mean => partial.mean(),
        Term::Sd => partial.sd(),
        Term::Sum => partial.sum(),
        Term::First => values.first().copied().unwrap_or(f64::NAN),
        Term::Last => values.last().copied().unwrap_or(f64::NAN),
        Term::Min => values.into_iter().min_by(f64::total_cmp).unwrap_or(f64::NAN),
        Term::Max => values.into_iter().max_by(f64::total_cmp).unwrap_or(f64::NAN),
        Term::Median => quantiles_in_place(&mut values, &[50.0])[0],
    }
}

/// The result at the last of `values`.
fn series(function: Function, values: &[f64], n: usize, precision: Precision) -> f64 {
    let back = |n| values.iter().rev().nth(n).copied().unwrap_or(f64::NAN);
    match function {
        Function::Lag => back(n),
        Function::Diff => math::apply_one(Op::Sub, &[back(0), back(1)], precision),
        Function::RollingMean => rolling::<Wide>(values, n),
        Function::RollingSd => rolling::<Deviations>(values, n),
        _ if back(0).is_nan() => f64::NAN,
        _ => sums::<Wide>(values.iter().filter(|value| !value.is_nan()), 0.0).value(),
    }
}

/// WindowSums the window afresh, outwards from its row whose number is a multiple of `n`.
fn rolling<S: WindowSums>(values: &[f64], n: usize) -> f64 {
    let Some(start) = values.len().checked_sub(n) else { return f64::NAN };
    let (tail, head) = values[start..].split_at(start.next_multiple_of(n) - start);
    sums::<S>(tail.iter().rev(), head[0]).join(sums(head.iter(), head[0])).result(n as f64)
}

fn sums<'a, S: WindowSums>(values: impl Iterator<Item = &'a f64>, origin: f64) -> S {
    values.fold(S::default(), |sums, &value| sums.join(S::of(value, origin)))
}
