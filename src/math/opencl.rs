//! Writes operations as OpenCL C.
//!
//! The types here implement the traits of `lanes` with names of variables instead of values.
//! Running a formula on them writes one statement for each of its steps.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use super::constants::TWO_OVER_PI;
use super::fourier::steps::{self, Complex};
use super::lanes::{Bits, Real};
use super::{Arithmetic, Op, basic, definition, exponential};
use crate::data::Precision;

/// Defines each of `ops` under its [`Op::opencl_name`], on the type `real`. The source before it
/// must define that type and, for equal bits, turn `FP_CONTRACT` off.
pub(crate) fn opencl_functions(ops: &BTreeSet<Op>, arithmetic: Arithmetic) -> String {
    let mut source = String::new();
    if is_repeatable(arithmetic) && [Op::Sin, Op::Cos, Op::Tan].iter().any(|op| ops.contains(op)) {
        let words = TWO_OVER_PI.map(|word| format!("{word:#x}UL")).join(", ");
        source += &format!("__constant ulong op_two_over_pi[] = {{{words}}};\n");
    }
    source.extend(ops.iter().map(|&op| function(op, arithmetic)));
    source
}

/// Defines the steps of the Fourier transform, on the types `real` and `real2` of doubles.
pub(crate) fn opencl_fourier_steps() -> String {
    fn function(signature: &str, body: impl FnOnce()) -> String {
        FUNCTION.set(FunctionText::default());
        body();
        format!("{signature} {{\n{}}}\n", FUNCTION.take().text)
    }
    let real = |name: &str| Number::new(name.to_owned());
    let complex = |name: &str| ["x", "y"].map(|part| real(&format!("{name}.{part}")));
    let pair = |[re, im]: Complex<Number>| format!("(real2)({re}, {im})");
    let give = |result: String| write_line(format!("return {result};"));
    let mut source = function("real tapered(real a, real b, real c, real d)", || {
        give(steps::sample(real("a"), real("b"), real("c"), real("d")).to_string())
    });
    source += &function("real2 turn(real2 a, real2 b)", || {
        give(pair(steps::turn(complex("a"), complex("b"))))
    });
    source += &function("real power(real2 a, real2 b, real2 c)", || {
        give(steps::power(complex("a"), complex("b"), complex("c")).to_string())
    });
    for radix in [2, 4, 8] {
        source += &function(&format!("void butterfly_{radix}(real2 *x)"), || {
            let mut points: Vec<_> = (0..radix).map(|at| complex(&format!("x[{at}]"))).collect();
            steps::butterfly(&mut points);
            (0..)
                .zip(points)
                .for_each(|(at, point)| write_line(format!("x[{at}] = {};", pair(point))));
        });
    }
    source
}

/// An expression for exactly `value`, rounded to `precision`.
pub(crate) fn opencl_literal(value: f64, precision: Precision) -> String {
    // Bit patterns cover infinities and NaN, and owe nothing to the compiler's decimal parser.
    let value = if value.is_nan() { f64::NAN } else { value };
    match precision {
        Precision::F64 => format!("as_double({:#018x}UL)", value.to_bits()),
        Precision::F32 => format!("as_float({:#010x}U)", (value as f32).to_bits()),
    }
}

fn is_repeatable(arithmetic: Arithmetic) -> bool {
    arithmetic.precision == Precision::F64 && !arithmetic.fast_math
}

fn function(op: Op, arithmetic: Arithmetic) -> String {
    let arity = op.arity();
    FUNCTION.set(FunctionText {
        precision: arithmetic.precision,
        variables: arity,
        text: String::new(),
    });
    let args: Vec<Number> = (0..arity).map(Number).collect();
    let result = if is_repeatable(arithmetic) {
        definition::evaluate(op, &args)
    } else {
        with_built_ins(op, &args, arithmetic)
    };
    let parameters: Vec<String> = args.iter().map(|arg| format!("real {arg}")).collect();
    let (name, body) = (op.opencl_name(), FUNCTION.take().text);
    format!("real {name}({}) {{\n{body}    return {result};\n}}\n", parameters.join(", "))
}

/// Uses the device's own functions, but keeps the rules for missing values.
fn with_built_ins(op: Op, args: &[Number], arithmetic: Arithmetic) -> Number {
    let name = op.opencl_name().trim_start_matches("op_");
    let (a, b) = (args[0], args[args.len() - 1]);
    let is_native = arithmetic.fast_math && arithmetic.precision == Precision::F32;
    let built_in = || Number::new(format!("{name}({a})")).unless_missing(a, a);
    match op {
        Op::Exp | Op::Log | Op::Log2 | Op::Log10 | Op::Sin | Op::Cos | Op::Tan => {
            let prefix = if is_native { "native_" } else { "" };
            Number::new(format!("{prefix}{name}({a})")).unless_missing(a, a)
        }
        Op::Tanh | Op::Sinh | Op::Cosh | Op::Atan | Op::Asin | Op::Acos | Op::Erf => built_in(),
        Op::Expm1 | Op::Log1p => built_in(),
        Op::Atan2 | Op::Hypot => Number::new(format!("{name}({a}, {b})")).unless_missing(a, b),
        Op::Pow => exponential::pow_with_exact_cases(a, b, Number::new(format!("pow({a}, {b})"))),
        Op::Rem => basic::remainder(a, b),
        _ => definition::evaluate(op, args),
    }
}

/// The function being written.
#[derive(Default)]
struct FunctionText {
    precision: Precision,
    variables: usize,
    text: String,
}

thread_local! {
    /// Operators and `From` take no context, so symbols find the function here.
    static FUNCTION: RefCell<FunctionText> = RefCell::default();
}

fn write_line(line: String) {
    FUNCTION.with_borrow_mut(|body| body.text += &format!("    {line}\n"));
}

/// A variable of an OpenCL type, with its binary operators.
macro_rules! symbol {
    ($symbol:ident, $c_type:literal, $($operator:ident $method:ident $text:literal),*) => {
        #[derive(Clone, Copy)]
        struct $symbol(usize);

        impl $symbol {
            fn new(expression: String) -> Self {
                let symbol = FUNCTION.with_borrow_mut(|body| {
                    body.variables += 1;
                    Self(body.variables - 1)
                });
                write_line(format!("{} {symbol} = {expression};", $c_type));
                symbol
            }
        }

        impl Display for $symbol {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                write!(formatter, "v{}", self.0)
            }
        }

        $(impl<Other: Into<Self>> $operator<Other> for $symbol {
            type Output = Self;

            fn $method(self, other: Other) -> Self {
                Self::new(format!("{self} {} {}", $text, other.into()))
            }
        })*
    };
}

symbol!(Number, "real", Add add "+", Sub sub "-", Mul mul "*", Div div "/");
symbol!(
    Word, "ulong",
    BitAnd bitand "&", BitOr bitor "|", BitXor bitxor "^", Shl shl "<<", Shr shr ">>"
);
symbol!(Flag, "bool", BitAnd bitand "&&", BitOr bitor "||", BitXor bitxor "!=");

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        Self::new(opencl_literal(value, FUNCTION.with_borrow(|body| body.precision)))
    }
}

impl From<u64> for Word {
    fn from(value: u64) -> Self {
        Self::new(format!("{value:#x}UL"))
    }
}

impl Neg for Number {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(format!("-{self}"))
    }
}

impl Not for Flag {
    type Output = Self;

    fn not(self) -> Self {
        Self::new(format!("!{self}"))
    }
}

impl Real for Number {
    type Mask = Flag;
    type Bits = Word;

    fn fma(self, factor: impl Into<Self>, addend: impl Into<Self>) -> Self {
        Self::new(format!("fma({self}, {}, {})", factor.into(), addend.into()))
    }

    fn sqrt(self) -> Self {
        Self::new(format!("sqrt({self})"))
    }

    fn abs(self) -> Self {
        Self::new(format!("fabs({self})"))
    }

    fn floor(self) -> Self {
        Self::new(format!("floor({self})"))
    }

    fn rint(self) -> Self {
        Self::new(format!("rint({self})"))
    }

    fn copysign(self, sign: Self) -> Self {
        Self::new(format!("copysign({self}, {sign})"))
    }

    fn fmod(self, divisor: Self) -> Self {
        Self::new(format!("fmod({self}, {divisor})"))
    }

    fn less(self, other: impl Into<Self>) -> Flag {
        Flag::new(format!("{self} < {}", other.into()))
    }

    fn at_most(self, other: impl Into<Self>) -> Flag {
        Flag::new(format!("{self} <= {}", other.into()))
    }

    fn equals(self, other: impl Into<Self>) -> Flag {
        Flag::new(format!("{self} == {}", other.into()))
    }

    fn is_nan(self) -> Flag {
        Flag::new(format!("isnan({self})"))
    }

    fn select(mask: Flag, yes: impl Into<Self>, no: impl Into<Self>) -> Self {
        Self::new(format!("{mask} ? {} : {}", yes.into(), no.into()))
    }

    fn replace_if(self, mask: Flag, replacement: impl FnOnce() -> Self) -> Self {
        let result = Self::new(self.to_string());
        write_line(format!("if ({mask}) {{"));
        write_line(format!("{result} = {}; }}", replacement()));
        result
    }

    fn to_bits(self) -> Word {
        Word::new(format!("as_ulong({self})"))
    }

    fn from_bits(bits: Word) -> Self {
        Self::new(format!("as_double({bits})"))
    }

    fn is_zero(bits: Word) -> Flag {
        Flag::new(format!("{bits} == 0"))
    }
}

impl Bits for Word {
    fn wrapping_add(self, other: impl Into<Self>) -> Self {
        Self::new(format!("{self} + {}", other.into()))
    }

    fn wrapping_mul(self, other: Self) -> Self {
        Self::new(format!("{self} * {other}"))
    }

    fn mul_high(self, other: Self) -> Self {
        Self::new(format!("mul_hi({self}, {other})"))
    }

    fn carry(self, other: Self) -> Self {
        Self::new(format!("{self} + {other} < {self}"))
    }

    fn word_of_two_over_pi(self) -> Self {
        Self::new(format!("op_two_over_pi[{self}]"))
    }
}
