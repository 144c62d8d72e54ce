//! The functions and built-in names of the language.
//!
//! The parser, the suggestions and the random expressions of the tests all read one table,
//! `FUNCTIONS`, so a new function is added there.

use super::diagnostic::closest;
use crate::math::Op;

/// Names that mean the same in every file.
pub const BUILT_IN: [&str; 5] = ["row", "each", "pi", "nan", "inf"];

/// A statistic that gives one number for a whole file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Mean,
    Sd,
    Sum,
    Median,
    First,
    Last,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Rowwise(Op),
    /// `min` or `max`. With one argument it is the term, and with more it folds the operation.
    Extreme(Term, Op),
    Whole(Term),
    Diff,
    Cumsum,
    Lag,
    RollingMean,
    RollingSd,
}

/// Each function as messages show it, which also gives its name and its number of arguments.
const FUNCTIONS: &[(&str, Function)] = &[
    ("if(condition, a, b)", Function::Rowwise(Op::If)),
    ("abs(x)", Function::Rowwise(Op::Abs)),
    ("sqrt(x)", Function::Rowwise(Op::Sqrt)),
    ("floor(x)", Function::Rowwise(Op::Floor)),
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
    ("min(x, ...)", Function::Extreme(Term::Min, Op::Min)),
    ("max(x, ...)", Function::Extreme(Term::Max, Op::Max)),
    ("mean(x)", Function::Whole(Term::Mean)),
    ("sd(x)", Function::Whole(Term::Sd)),
    ("sum(x)", Function::Whole(Term::Sum)),
    ("median(x)", Function::Whole(Term::Median)),
    ("first(x)", Function::Whole(Term::First)),
    ("last(x)", Function::Whole(Term::Last)),
    ("diff(x)", Function::Diff),
    ("cumsum(x)", Function::Cumsum),
    ("lag(x, n)", Function::Lag),
    ("rolling_mean(x, n)", Function::RollingMean),
    ("rolling_sd(x, n)", Function::RollingSd),
];

/// Other languages' names for some of the functions, each with ours.
const FOREIGN: &[(&str, &str)] = &[
    ("ln", "log"),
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

#[derive(Clone, Copy, Debug)]
pub struct FunctionSignature {
    pub usage: &'static str,
    pub function: Function,
}

impl FunctionSignature {
    pub fn all() -> impl Iterator<Item = Self> {
        FUNCTIONS.iter().map(|&(usage, function)| Self { usage, function })
    }

    pub fn find(name: &str) -> Option<Self> {
        Self::all().find(|signature| signature.name() == name)
    }

    pub fn name(self) -> &'static str {
        self.usage.split('(').next().unwrap_or_default()
    }

    /// The number of arguments, or `None` if the function takes any number from one up.
    pub fn arity(self) -> Option<usize> {
        (!self.usage.contains("...")).then(|| self.usage.split(',').count())
    }
}

/// The function that an unknown name may stand for, with any prefix such as `np.` left off.
pub fn suggest(typed: &str) -> Option<&'static str> {
    let typed = typed.rsplit('.').next().unwrap_or(typed);
    let foreign = FOREIGN.iter().find(|(theirs, _)| theirs.eq_ignore_ascii_case(typed));
    let ours = FunctionSignature::all().map(FunctionSignature::name).chain(["col"]);
    foreign.map(|&(_, ours)| ours).or_else(|| closest(typed, ours))
}
