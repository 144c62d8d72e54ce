//! The operations that an expression can apply to a row.

/// Conditions are 1, 0 or NaN, and any number but 0 is true. Missing is NaN, which every
/// operation carries except `IsNan`, the branch that `If` does not take, and an `And` or `Or`
/// that its other side settles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Op {
    Neg,
    Add,
    Sub,
    Mul,
    Div,
    /// Takes the divisor's sign, as in NumPy.
    Rem,
    Pow,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
    And,
    Or,
    Not,
    If,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    /// Halves go to the even neighbour, as in NumPy.
    Round,
    Min,
    Max,
    Clamp,
    IsNan,
    Exp,
    Log,
    Log2,
    Log10,
    Sin,
    Cos,
    Tan,
    Atan2,
    Tanh,
    Hypot,
}
