//! The plain twin of the evaluator: it walks each syntax tree, one row at a time, with no
//! sharing, folding, registers, tiles, chunks or running state. It knows only numbers; `times` has
//! a twin of its own.

use std::collections::HashMap;
use std::ops::Range;

use super::functions::Function;
use super::graph::{holds, rounded};
use super::inputs::ColumnReference;
use super::lookup::FieldLookup;
use super::lower::number;
use super::parser::{self, SyntaxItem, SyntaxTree};
use super::passes::RUN;
use super::series::{Deviations, WindowSums};
use super::{Binding, Compiler, Evaluator, Expressions};
use crate::data::{Columns, Decimal, Field, FieldKind, Precision, ScalarType};
use crate::isa::Isa;
use crate::math::{self, Arithmetic, Op};
use crate::problem::Result;
use crate::reduce::{Measure, Measurer, Merged, Needs, Partial, Spectral, Wide};
use crate::spool::Spool;
use crate::text::Temporals;

/// Takes any text through every stage, and panics if the evaluator and its twin differ. Lines
/// are expressions, except that one starting with `?` is the filter and with `@` is the axis.
pub fn exercise(text: &str) {
    let mut spec = Expressions { params: vec![("k".to_owned(), 3.0)], ..Expressions::default() };
    for line in text.split('\n') {
        match line.split_at_checked(1) {
            Some(("?", filter)) => spec.filter = Some(filter.to_owned()),
            Some(("@", axis)) => (spec.axis, spec.carries_axis) = (Some(axis.to_owned()), true),
            _ => spec.expressions.push(line.to_owned()),
        }
    }
    let fields = [Some("t"), None, Some("Time (s)")]
        .map(|name| Field { name: name.map(str::to_owned), kind: FieldKind::Number });
    let values = [0.0, 1.0, -2.5, f64::NAN, 1e300, 7.0, -0.0, f64::INFINITY, 0.1, 3.0, 5e-324];
    let input = Columns::from_values(3, values.into_iter().cycle().take(27).collect());
    let Ok(compiler) = Compiler::new(spec.clone()) else { return };
    if compiler.generic.suits_device() {
        compiler.generic.opencl_source(Arithmetic { precision: spec.precision, fast_math: false });
    }
    let Ok(binding) = compiler.bind(&fields, &Temporals::default()) else { return };
    let chunked = evaluate(Isa::best(), &binding, &input, || 4, usize::MAX).unwrap();
    let has_numbers_only = |text| {
        parser::definition(text)
            .is_ok_and(|tree| tree.items.iter().all(|(item, _)| is_numeric(item)))
    };
    if spec.texts().all(has_numbers_only) {
        assert_eq!(bits(&chunked), bits(&expected(&spec, &fields, &input)), "{text}");
    }
}

/// Whether the twin knows it.
pub fn is_numeric(item: &SyntaxItem) -> bool {
    match item {
        SyntaxItem::Call(function, _) => !matches!(
            function,
            Function::TimePart(_)
                | Function::Date
                | Function::Epoch
                | Function::Number
                | Function::Text
        ),
        item => !matches!(item, SyntaxItem::Text(_) | SyntaxItem::Setting(_)),
    }
}

/// Some rows of the columns that a binding uses. `input` has a column for every field.
pub fn projected(binding: &Binding, input: &Columns, rows: Range<usize>) -> Columns {
    let columns =
        binding.projection.columns.iter().flat_map(|it| &input.column(it.field)[rows.clone()]);
    Columns::from_values(binding.width(), columns.copied().collect())
}

/// Runs the real evaluator on chunks of the lengths that `cut` gives, and joins its results.
pub fn evaluate(
    isa: Isa,
    binding: &Binding,
    input: &Columns,
    mut cut: impl FnMut() -> usize,
    budget: usize,
) -> Result<Vec<Vec<f64>>> {
    let mut file = spool_of(&[]);
    let mut blocks = Vec::new();
    let mut start = 0;
    while start < input.rows() {
        let end = input.rows().min(start + cut());
        let block = projected(binding, input, start..end);
        file.push(block.values().to_vec())?;
        blocks.push((start as u64, block));
        start = end;
    }
    let mut evaluator = Evaluator::new(isa);
    let terms = evaluator.terms(binding, &[], &mut file, budget)?;
    let mut strips = vec![Vec::new(); binding.strips.len()];
    for (first_row, block) in &blocks {
        let results = evaluator.block(binding, block, *first_row, &terms);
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
    let lookup = FieldLookup::new(fields, spec);
    let every_column = spec.expressions.is_empty().then_some("each");
    let texts = spec.expressions.iter().map(String::as_str).chain(every_column);
    let trees: Vec<_> = texts.map(|text| parser::definition(text).unwrap()).collect();
    let walk_all = |each, kept: &[bool]| {
        let (names, kept) = (HashMap::new(), kept.to_vec());
        let mut walker = Walker { spec, lookup: &lookup, input, each, kept, names };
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
    strips.extend(spec.carries_axis.then(|| walks[0].0.axis()));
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
    /// Whether it is known before any file is.
    is_constant: bool,
}

struct Walker<'a> {
    spec: &'a Expressions,
    lookup: &'a FieldLookup<'a>,
    input: &'a Columns,
    each: usize,
    kept: Vec<bool>,
    names: HashMap<String, TwinValue>,
}

impl Walker<'_> {
    fn axis(&mut self) -> Vec<f64> {
        self.walk(&parser::expression(self.spec.axis.as_deref().unwrap_or("row")).unwrap()).rows
    }

    fn walk(&mut self, tree: &SyntaxTree) -> TwinValue {
        let axis = if tree.uses_axis() { self.axis() } else { self.constant(0.0) };
        let mut stack: Vec<TwinValue> = Vec::new();
        for &(item, _) in &tree.items {
            let is_constant =
                matches!(item, SyntaxItem::Number(_) | SyntaxItem::Name("pi" | "nan" | "inf"))
                    || self
                        .spec
                        .params
                        .iter()
                        .any(|(param, _)| matches!(item, SyntaxItem::Name(name) if name == param));
            let single = |rows| TwinValue { rows, uses_each: false, is_constant };
            let value = match item {
                SyntaxItem::Number(text) => {
                    single(self.constant(number(text, self.spec.precision)))
                }
                SyntaxItem::Header(name) => {
                    single(self.column(ColumnReference::Header(name.to_owned())))
                }
                SyntaxItem::Text(_) | SyntaxItem::Setting(_) => {
                    panic!("the twin knows only numbers")
                }
                SyntaxItem::Name("each") => TwinValue {
                    rows: self.input.column(self.each).to_vec(),
                    uses_each: true,
                    is_constant,
                },
                SyntaxItem::Name(name) => {
                    self.names.get(name).cloned().unwrap_or_else(|| single(self.name(name)))
                }
                SyntaxItem::Call(function, count) => {
                    let arguments = stack.split_off(stack.len() - count);
                    let uses_each = arguments.iter().any(|argument| argument.uses_each);
                    let is_rowwise = matches!(function, Function::Rowwise(_) | Function::Floor)
                        || (matches!(function, Function::Extreme(..)) && count > 1);
                    let is_constant =
                        is_rowwise && arguments.iter().all(|argument| argument.is_constant);
                    TwinValue {
                        rows: self.call(function, &arguments, &axis),
                        uses_each,
                        is_constant,
                    }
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
        self.input.column(self.lookup.column(&reference).unwrap().0).to_vec()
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

    fn call(&self, function: Function, arguments: &[TwinValue], axis: &[f64]) -> Vec<f64> {
        let precision = self.spec.precision;
        let at = |row: usize| arguments.iter().map(move |argument| argument.rows[row]);
        let only_kept = |rows: &[f64]| -> Vec<f64> {
            rows.iter()
                .zip(&self.kept)
                .filter(|(_, kept)| **kept)
                .map(|(value, _)| *value)
                .collect()
        };
        let kept = only_kept(&arguments[0].rows);
        let whole = |measure| self.constant(whole(measure, &kept, &only_kept(axis), self.spec));
        let mut seen = 0;
        match function {
            Function::Rowwise(op) => {
                self.by_row(|row| math::apply_one(op, &at(row).collect::<Vec<_>>(), precision))
            }
            Function::Extreme(_, op) if arguments.len() > 1 => self.by_row(|row| {
                at(row).reduce(|a, b| math::apply_one(op, &[a, b], precision)).unwrap()
            }),
            Function::Extreme(measure, _) | Function::Whole(measure) => whole(measure),
            Function::Band => {
                let hertz = |end: usize| {
                    arguments[end]
                        .rows
                        .first()
                        .map_or(0.0, |&it| Decimal::of(it, precision).unwrap().times(1))
                };
                whole(Measure::Spectral(Spectral::Band(hertz(1), hertz(2))))
            }
            Function::Floor => self.by_row(|row| match at(row).nth(1) {
                Some(step) => {
                    floor(arguments[0].rows[row], step, arguments[1].is_constant, precision)
                }
                None => arguments[0].rows[row].floor(),
            }),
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

fn whole(measure: Measure, values: &[f64], axis: &[f64], spec: &Expressions) -> f64 {
    let points = values.iter().zip(axis).filter(|(value, _)| !value.is_nan());
    let (present, axis): (Vec<f64>, Vec<f64>) = points.unzip();
    let mut partial = Partial::default();
    for (run, axis) in present.chunks(RUN).zip(axis.chunks(RUN)) {
        partial.merge(&Partial::against(
            Isa::available()[0],
            Needs::of([measure]),
            run,
            axis,
            ScalarType::Number,
        ));
    }
    let mut measured = Vec::new();
    Measurer::new([measure], spec.sampling).measure(values, &mut measured);
    match measure {
        Measure::Merged(Merged::First) => present.first().copied().unwrap_or(f64::NAN),
        Measure::Merged(Merged::Last) => present.last().copied().unwrap_or(f64::NAN),
        Measure::Merged(Merged::Min) => {
            present.into_iter().min_by(f64::total_cmp).unwrap_or(f64::NAN)
        }
        Measure::Merged(Merged::Max) => {
            present.into_iter().max_by(f64::total_cmp).unwrap_or(f64::NAN)
        }
        _ => measure.of(&partial, values.len() as u64, &mut measured.into_iter()),
    }
}

/// The multiples of a constant step are those of its decimal.
fn floor(value: f64, step: f64, is_constant: bool, precision: Precision) -> f64 {
    let fraction =
        Decimal::of(step, precision).and_then(Decimal::as_fraction).filter(|_| is_constant);
    let (above, below) = fraction.unwrap_or((step, 1.0));
    let round = |value| rounded(value, precision);
    let multiple = |count: f64| round(round(count * round(above)) / round(below));
    let count = round(value / step).floor();
    let is = |op, count| math::apply_one(op, &[multiple(count), value], precision);
    multiple(round(round(count - is(Op::Greater, count)) + is(Op::LessEqual, round(count + 1.0))))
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

/// Sums the window afresh, outwards from its row whose number is a multiple of `n`.
fn rolling<S: WindowSums>(values: &[f64], n: usize) -> f64 {
    let Some(start) = values.len().checked_sub(n) else { return f64::NAN };
    let (tail, head) = values[start..].split_at(start.next_multiple_of(n) - start);
    sums::<S>(tail.iter().rev(), head[0]).join(sums(head.iter(), head[0])).result(n as f64)
}

fn sums<'a, S: WindowSums>(values: impl Iterator<Item = &'a f64>, origin: f64) -> S {
    values.fold(S::default(), |sums, &value| sums.join(S::of(value, origin)))
}
