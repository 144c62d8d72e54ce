//! What each operation computes. Both engines take it from here.

use super::Op;
use super::basic::{self, condition};
use super::exponential;
use super::lanes::Real;
use super::trig::{self, Angle};

/// Receives an operation's formula, to run it or to write it out. The formula is passed by type, so
/// that it is inlined.
pub(super) trait Visitor<T> {
    type Output;

    fn unary(self, formula: impl Fn(T) -> T) -> Self::Output;
    fn binary(self, formula: impl Fn(T, T) -> T) -> Self::Output;
    fn ternary(self, formula: impl Fn(T, T, T) -> T) -> Self::Output;
}

/// Gives `visitor` the branch-free formula of `op`. A formula that has a [`fallback`] may decline a
/// row by giving NaN.
pub(super) fn visit<T: Real, V: Visitor<T>>(op: Op, visitor: V) -> V::Output {
    #[rustfmt::skip]
    macro_rules! formula {
        (|$a:ident| $body:expr) => { visitor.unary(#[inline(always)] |$a: T| $body) };
        (|$a:ident, $b:ident| $body:expr) => {
            visitor.binary(#[inline(always)] |$a: T, $b: T| $body)
        };
        (|$a:ident, $b:ident, $c:ident| $body:expr) => {
            visitor.ternary(#[inline(always)] |$a: T, $b: T, $c: T| $body)
        };
    }
    match op {
        Op::Neg => formula!(|a| -a),
        Op::Add => formula!(|a, b| a + b),
        Op::Sub => formula!(|a, b| a - b),
        Op::Mul => formula!(|a, b| a * b),
        Op::Div => formula!(|a, b| a / b),
        Op::Rem => formula!(|a, b| basic::common_remainder(a, b)),
        Op::Pow => formula!(|a, b| exponential::pow(a, b)),
        Op::Less => formula!(|a, b| condition(a.less(b), a, b)),
        Op::LessEqual => formula!(|a, b| condition(a.at_most(b), a, b)),
        Op::Greater => formula!(|a, b| condition(b.less(a), a, b)),
        Op::GreaterEqual => formula!(|a, b| condition(b.at_most(a), a, b)),
        Op::Equal => formula!(|a, b| condition(a.equals(b), a, b)),
        Op::NotEqual => formula!(|a, b| condition(!a.equals(b), a, b)),
        Op::And => formula!(|a, b| basic::and(a, b)),
        Op::Or => formula!(|a, b| basic::or(a, b)),
        Op::Not => formula!(|a| condition(a.equals(0.0), a, a)),
        Op::If => formula!(|a, b, c| basic::choose(a, b, c)),
        Op::Abs => formula!(|a| a.abs()),
        Op::Sqrt => formula!(|a| a.sqrt()),
        Op::Floor => formula!(|a| a.floor()),
        Op::Ceil => formula!(|a| -(-a).floor()),
        Op::Round => formula!(|a| a.rint()),
        Op::Min => formula!(|a, b| basic::min(a, b)),
        Op::Max => formula!(|a, b| basic::max(a, b)),
        Op::Clamp => formula!(|a, low, high| basic::min(basic::max(a, low), high)),
        Op::IsNan => formula!(|a| T::select(a.is_nan(), 1.0, 0.0)),
        Op::Exp => formula!(|a| exponential::exp(a)),
        Op::Log => formula!(|a| exponential::log(a)),
        Op::Log2 => formula!(|a| exponential::log2(a)),
        Op::Log10 => formula!(|a| exponential::log10(a)),
        Op::Sin => formula!(|a| Angle::common(a).sin()),
        Op::Cos => formula!(|a| Angle::common(a).cos()),
        Op::Tan => formula!(|a| Angle::common(a).tan()),
        Op::Atan2 => formula!(|y, x| trig::atan2(y, x)),
        Op::Tanh => formula!(|a| exponential::tanh(a)),
        Op::Hypot => formula!(|a, b| trig::hypot(a, b)),
        Op::Erf => formula!(|a| exponential::erf(a)),
        Op::Atan => formula!(|a| trig::atan2(a, T::from(1.0))),
        Op::Asin => formula!(|a| trig::asin(a)),
        Op::Acos => formula!(|a| trig::acos(a)),
        Op::Sinh => formula!(|a| exponential::sinh(a)),
        Op::Cosh => formula!(|a| exponential::cosh(a)),
        Op::Expm1 => formula!(|a| exponential::expm1(a)),
        Op::Log1p => formula!(|a| exponential::log1p(a)),
    }
}

/// The slow formula for the rows that the branch-free one declines.
pub(super) fn fallback<T: Real>(op: Op) -> Option<fn(&[T]) -> T> {
    match op {
        Op::Rem => Some(|args| basic::remainder(args[0], args[1])),
        Op::Sin => Some(|args| Angle::huge(args[0]).sin()),
        Op::Cos => Some(|args| Angle::huge(args[0]).cos()),
        Op::Tan => Some(|args| Angle::huge(args[0]).tan()),
        _ => None,
    }
}

/// Computes the whole operation on one row, with its fallback where that is needed.
pub(super) fn evaluate<T: Real>(op: Op, args: &[T]) -> T {
    settle(op, args, visit(op, OneRow(args)))
}

/// Gives `common`, the result of the branch-free formula, or runs the fallback if that declined.
pub(super) fn settle<T: Real>(op: Op, args: &[T], common: T) -> T {
    let Some(slow) = fallback(op) else { return common };
    let declined = args.iter().fold(common.is_nan(), |declined, arg| declined & !arg.is_nan());
    common.replace_if(declined, || slow(args))
}

/// Applies a formula to the arguments of one row.
struct OneRow<'a, T>(&'a [T]);

impl<T: Real> Visitor<T> for OneRow<'_, T> {
    type Output = T;

    fn unary(self, formula: impl Fn(T) -> T) -> T {
        formula(self.0[0])
    }

    fn binary(self, formula: impl Fn(T, T) -> T) -> T {
        formula(self.0[0], self.0[1])
    }

    fn ternary(self, formula: impl Fn(T, T, T) -> T) -> T {
        formula(self.0[0], self.0[1], self.0[2])
    }
}
