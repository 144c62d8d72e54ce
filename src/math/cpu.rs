//! Operations on whole columns, as loops that the compiler vectorises for each instruction set.

use super::Op;
use super::definition::{self, Visitor};
use crate::data::Precision;
use crate::isa::Isa;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Operand<'a> {
    /// At least as long as the output.
    Column(&'a [f64]),
    Constant(f64),
}

impl Operand<'_> {
    #[inline]
    pub fn at(self, row: usize) -> f64 {
        match self {
            Self::Column(values) => values[row],
            Self::Constant(value) => value,
        }
    }
}

/// Sets each `out[row]` to what [`apply_one`] gives for that row of `args`.
pub(crate) fn apply(isa: Isa, op: Op, args: &[Operand], precision: Precision, out: &mut [f64]) {
    if let (Op::Pow, &[base, Operand::Constant(2.0)]) = (op, args) {
        return apply(isa, Op::Mul, &[base, base], precision, out);
    }
    definition::visit(op, Loop { isa, args, out });
    if definition::fallback::<f64>(op).is_some() && any_nan(isa, out) {
        for (row, result) in out.iter_mut().enumerate().filter(|(_, result)| result.is_nan()) {
            let values: [f64; 3] = std::array::from_fn(|i| args.get(i).map_or(0.0, |a| a.at(row)));
            *result = definition::settle(op, &values[..args.len()], *result);
        }
    }
    if precision == Precision::F32 && !op.selects() {
        isa.vectorised(
            #[inline(always)]
            || out.iter_mut().for_each(|result| *result = f64::from(*result as f32)),
        );
    }
}

/// The operation on one row: computed in `f64`, then rounded to `precision`.
pub(crate) fn apply_one(op: Op, args: &[f64], precision: Precision) -> f64 {
    let result = definition::evaluate(op, args);
    match precision {
        Precision::F32 if !op.selects() => f64::from(result as f32),
        _ => result,
    }
}

fn any_nan(isa: Isa, values: &[f64]) -> bool {
    isa.vectorised(
        #[inline(always)]
        || values.iter().fold(false, |any, value| any | value.is_nan()),
    )
}

/// An operand whose kind is known when the loop is compiled.
trait LoopOperand: Copy {
    /// Cuts a column to `rows`. That checks its length once, so that the loop need not.
    fn first(self, rows: usize) -> Self;
    fn at(self, row: usize) -> f64;
}

impl LoopOperand for &[f64] {
    #[inline(always)]
    fn first(self, rows: usize) -> Self {
        &self[..rows]
    }

    #[inline(always)]
    fn at(self, row: usize) -> f64 {
        self[row]
    }
}

impl LoopOperand for f64 {
    #[inline(always)]
    fn first(self, _: usize) -> Self {
        self
    }

    #[inline(always)]
    fn at(self, _: usize) -> f64 {
        self
    }
}

/// Compiles `$body` once for each combination of columns and constants.
macro_rules! for_each_kind {
    ($body:expr;) => { $body };
    ($body:expr; $name:ident $($others:ident)*) => {
        match $name {
            Operand::Column($name) => for_each_kind!($body; $($others)*),
            Operand::Constant($name) => for_each_kind!($body; $($others)*),
        }
    };
}

struct Loop<'a> {
    isa: Isa,
    args: &'a [Operand<'a>],
    out: &'a mut [f64],
}

impl Loop<'_> {
    fn run(
        self,
        a: impl LoopOperand,
        b: impl LoopOperand,
        c: impl LoopOperand,
        f: impl Fn(f64, f64, f64) -> f64,
    ) {
        let out = self.out;
        self.isa.vectorised(
            #[inline(always)]
            move || {
                let rows = out.len();
                let (a, b, c) = (a.first(rows), b.first(rows), c.first(rows));
                // With an iterator here, the last rows keep their bounds checks and stay scalar.
                #[allow(clippy::needless_range_loop)]
                for row in 0..rows {
                    out[row] = f(a.at(row), b.at(row), c.at(row));
                }
            },
        );
    }
}

#[rustfmt::skip]
impl Visitor<f64> for Loop<'_> {
    type Output = ();

    fn unary(self, formula: impl Fn(f64) -> f64) {
        match self.args[0] {
            Operand::Column(a) => self.run(a, 0.0, 0.0, #[inline(always)] |a, _, _| formula(a)),
            Operand::Constant(a) => self.out.fill(formula(a)),
        }
    }

    fn binary(self, formula: impl Fn(f64, f64) -> f64) {
        let (a, b) = (self.args[0], self.args[1]);
        for_each_kind!(self.run(a, b, 0.0, #[inline(always)] |a, b, _| formula(a, b)); a b)
    }

    fn ternary(self, formula: impl Fn(f64, f64, f64) -> f64) {
        let (a, b, c) = (self.args[0], self.args[1], self.args[2]);
        for_each_kind!(self.run(a, b, c, formula); a b c)
    }
}
