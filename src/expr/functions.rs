//! The functions and built-in names of the language.
//!
//! The parser, the suggestions and the random expressions of the tests all read one table,
//! `FUNCTIONS`, so a new function is added there. Every statistic is a function too.

use super::diagnostic::closest;
use super::times::TimeOp;
use crate::math::Op;
use crate::reduce::{Measure, Merged, Needs, Statistic};

/// Names that mean the same in every file.
pub const BUILT_IN: [&str; 5] = ["row", "each", "pi", "nan", "inf"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Rowwise(Op),
    /// `min` or `max`. With one argument it is the term, and with more it folds the operation.
    Extreme(Measure, Op),
    /// A statistic that gives one value for a whole file.
    Whole(Measure),
    /// The statistic whose frequencies are arguments.
    Band,
    /// With a second argument, it rounds down to a multiple of that.
    Floor,
    /// A part of a time, such as its year.
    TimePart(TimeOp),
    Date,
    Epoch,
    Number,
    Text,
    Diff,
    Cumsum,
    Lag,
    RollingMean,
    RollingSd,
}

impl Function {
    pub fn uses_axis(self) -> bool {
        matches!(self, Self::Whole(measure) if Needs::of([measure]).axis())
    }
}

/// Each function as messages show it, which also gives its name and its number of arguments.
const FUNCTIONS: &[(&str, Function)] = &[
    ("if(condition, a, b)", Function::Rowwise(Op::If)),
    ("abs(x)", Function::Rowwise(Op::Abs)),
    ("sqrt(x)", Function::Rowwise(Op::Sqrt)),
    ("floor(x[, step])", Function::Floor),
    ("ceil(x)", Function::Rowwise(Op::Ceil)),
    ("round(x)", Function::Rowwise(Op::Round)),
    ("clamp(x, low, high)", Function::Rowwise(Op::Clamp)),
    ("isnan(x)", Function::Rowwise(Op::IsNan)),
    ("exp(x)", Function::Rowwise(Op::Exp)),
    ("log(x)", Function::Rowwise(Op::Log)),
    ("log2(x)", Function::Rowwise(Op::Log2)),
    ("log10(x)", Function::Rowwise(Op::Log10)),
    ("pow(x, power)", Function::Rowwise(Op::Pow)),
    ("sin(x)", Function::Rowwise(Op::Sin)),
    ("cos(x)", Function::Rowwise(Op::Cos)),
    ("tan(x)", Function::Rowwise(Op::Tan)),
    ("atan2(y, x)", Function::Rowwise(Op::Atan2)),
    ("tanh(x)", Function::Rowwise(Op::Tanh)),
    ("hypot(x, y)", Function::Rowwise(Op::Hypot)),
    ("erf(x)", Function::Rowwise(Op::Erf)),
    ("atan(x)", Function::Rowwise(Op::Atan)),
    ("asin(x)", Function::Rowwise(Op::Asin)),
    ("acos(x)", Function::Rowwise(Op::Acos)),
    ("sinh(x)", Function::Rowwise(Op::Sinh)),
    ("cosh(x)", Function::Rowwise(Op::Cosh)),
    ("expm1(x)", Function::Rowwise(Op::Expm1)),
    ("log1p(x)", Function::Rowwise(Op::Log1p)),
    ("min(x, ...)", Function::Extreme(Measure::Merged(Merged::Min), Op::Min)),
    ("max(x, ...)", Function::Extreme(Measure::Merged(Merged::Max), Op::Max)),
    ("band(x, low, high)", Function::Band),
    ("year(time)", Function::TimePart(TimeOp::Year)),
    ("month(time)", Function::TimePart(TimeOp::Month)),
    ("day(time)", Function::TimePart(TimeOp::Day)),
    ("hour(time)", Function::TimePart(TimeOp::Hour)),
    ("minute(time)", Function::TimePart(TimeOp::Minute)),
    ("weekday(time)", Function::TimePart(TimeOp::Weekday)),
    ("date(year, month, day)", Function::Date),
    ("time(count, \"s\")", Function::Epoch),
    ("number(text)", Function::Number),
    ("text(column)", Function::Text),
    ("diff(x)", Function::Diff),
    ("cumsum(x)", Function::Cumsum),
    ("lag(x, n)", Function::Lag),
    ("rolling_mean(x, n)", Function::RollingMean),
    ("rolling_sd(x, n)", Function::RollingSd),
];

/// Other languages' names for some of the functions, each with ours.
const FOREIGN: &[(&str, &str)] = &[
    ("ln", "log"),
    ("arcsin", "asin"),
    ("arccos", "acos"),
    ("arctan", "atan"),
    ("arctan2", "atan2"),
    ("std", "sd"),
    ("stdev", "sd"),
    ("stddev", "sd"),
    ("avg", "mean"),
    ("average", "mean"),
    ("where", "if"),
    ("ifelse", "if"),
    ("clip", "clamp"),
    ("shift", "lag"),
    ("minimum", "min"),
    ("maximum", "max"),
];

#[derive(Clone, Debug)]
pub struct FunctionSignature {
    pub usage: String,
    pub function: Function,
}

impl FunctionSignature {
    fn listed() -> impl Iterator<Item = Self> {
        FUNCTIONS.iter().map(|&(usage, function)| Self { usage: usage.to_owned(), function })
    }

    fn of_statistic(Statistic { name, measure }: Statistic) -> Self {
        Self { usage: format!("{name}(x)"), function: Function::Whole(measure) }
    }

    /// All but the percentiles, whose names are without number.
    pub fn all() -> impl Iterator<Item = Self> {
        let is_listed =
            |statistic: &Statistic| Self::listed().any(|it| it.name() == statistic.name);
        let statistics = Statistic::named().filter(move |statistic| !is_listed(statistic));
        Self::listed().chain(statistics.map(Self::of_statistic))
    }

    pub fn find(name: &str) -> Option<Self> {
        let is_it =
            |usage: &str| usage.strip_prefix(name).is_some_and(|rest| rest.starts_with('('));
        match FUNCTIONS.iter().find(|(usage, _)| is_it(usage)) {
            Some(&(usage, function)) => Some(Self { usage: usage.to_owned(), function }),
            None => Statistic::parse(name).ok().map(Self::of_statistic),
        }
    }

    pub fn name(&self) -> &str {
        self.usage.split('(').next().unwrap_or_default()
    }

    /// The fewest and the most arguments.
    pub fn arity(&self) -> (usize, usize) {
        let listed = self.usage.split(',').count();
        match self.usage.contains("...") {
            true => (1, usize::MAX),
            false => (listed - self.usage.matches('[').count(), listed),
        }
    }
}

/// The function that an unknown name may stand for, with any prefix such as `np.` left off.
pub fn suggest(typed: &str) -> Option<String> {
    let typed = typed.rsplit('.').next().unwrap_or(typed);
    let foreign = FOREIGN.iter().find(|(theirs, _)| theirs.eq_ignore_ascii_case(typed));
    let signatures: Vec<_> = FunctionSignature::all().collect();
    let ours = signatures.iter().map(FunctionSignature::name).chain(["col", "meta"]);
    foreign.map(|&(_, ours)| ours).or_else(|| closest(typed, ours)).map(str::to_owned)
}
