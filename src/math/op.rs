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
    /// The remainder takes the divisor's sign, as in NumPy.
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
    Erf,
    Atan,
    Asin,
    Acos,
    Sinh,
    Cosh,
    Expm1,
    Log1p,
}

impl Op {
    #[rustfmt::skip]
    #[cfg(test)]
    pub const ALL: [Self; 44] = [
        Self::Neg, Self::Add, Self::Sub, Self::Mul, Self::Div, Self::Rem,
        Self::Pow, Self::Less, Self::LessEqual, Self::Greater, Self::GreaterEqual, Self::Equal,
        Self::NotEqual, Self::And, Self::Or, Self::Not, Self::If, Self::Abs,
        Self::Sqrt, Self::Floor, Self::Ceil, Self::Round, Self::Min, Self::Max,
        Self::Clamp, Self::IsNan, Self::Exp, Self::Log, Self::Log2, Self::Log10,
        Self::Sin, Self::Cos, Self::Tan, Self::Atan2, Self::Tanh, Self::Hypot,
        Self::Erf, Self::Atan, Self::Asin, Self::Acos, Self::Sinh, Self::Cosh,
        Self::Expm1, Self::Log1p,
    ];

    pub fn arity(self) -> usize {
        use Op::*;
        match self {
            Neg | Not | Abs | Sqrt | Floor | Ceil | Round | IsNan => 1,
            Exp | Log | Log2 | Log10 | Sin | Cos | Tan | Tanh => 1,
            Erf | Atan | Asin | Acos | Sinh | Cosh | Expm1 | Log1p => 1,
            Add | Sub | Mul | Div | Rem | Pow | Min | Max | Atan2 | Hypot => 2,
            Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual | And | Or => 2,
            If | Clamp => 3,
        }
    }

    /// Whether its result is one of its operands, and so needs no rounding. Such an operation also
    /// serves for packed times.
    pub fn selects(self) -> bool {
        matches!(self, Self::If | Self::Min | Self::Max | Self::Clamp)
    }

    /// Roughly the nanoseconds that it takes for one row on one core.
    pub fn cost(self) -> f64 {
        use Op::*;
        match self {
            Pow => 12.0,
            Tan | Atan2 | Atan | Asin | Acos | Sinh | Cosh | Erf => 5.0,
            Sin | Cos | Tanh | Exp | Expm1 | Log | Log2 | Log10 | Log1p => 2.8,
            Rem | Hypot => 1.2,
            Div | Sqrt => 0.6,
            _ => 0.2,
        }
    }

    /// The function that `opencl_functions` defines for it.
    pub fn opencl_name(self) -> &'static str {
        match self {
            Self::Neg => "op_neg",
            Self::Add => "op_add",
            Self::Sub => "op_sub",
            Self::Mul => "op_mul",
            Self::Div => "op_div",
            Self::Rem => "op_rem",
            Self::Pow => "op_pow",
            Self::Less => "op_less",
            Self::LessEqual => "op_less_equal",
            Self::Greater => "op_greater",
            Self::GreaterEqual => "op_greater_equal",
            Self::Equal => "op_equal",
            Self::NotEqual => "op_not_equal",
            Self::And => "op_and",
            Self::Or => "op_or",
            Self::Not => "op_not",
            Self::If => "op_if",
            Self::Abs => "op_abs",
            Self::Sqrt => "op_sqrt",
            Self::Floor => "op_floor",
            Self::Ceil => "op_ceil",
            Self::Round => "op_round",
            Self::Min => "op_min",
            Self::Max => "op_max",
            Self::Clamp => "op_clamp",
            Self::IsNan => "op_is_nan",
            Self::Exp => "op_exp",
            Self::Log => "op_log",
            Self::Log2 => "op_log2",
            Self::Log10 => "op_log10",
            Self::Sin => "op_sin",
            Self::Cos => "op_cos",
            Self::Tan => "op_tan",
            Self::Atan2 => "op_atan2",
            Self::Tanh => "op_tanh",
            Self::Hypot => "op_hypot",
            Self::Erf => "op_erf",
            Self::Atan => "op_atan",
            Self::Asin => "op_asin",
            Self::Acos => "op_acos",
            Self::Sinh => "op_sinh",
            Self::Cosh => "op_cosh",
            Self::Expm1 => "op_expm1",
            Self::Log1p => "op_log1p",
        }
    }
}
