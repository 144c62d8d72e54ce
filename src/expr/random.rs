//! Seeded expressions for property tests.

use fastrand::Rng;

use super::functions::{Function, FunctionSignature};
use super::parser::SyntaxItem;
use super::twin::is_numeric;

const OPERATORS: [&str; 20] = [
    "+", "-", "*", "/", "+", "-", "*", "/", "+", "*", "%", "^", "<", "<=", ">", ">=", "==", "!=",
    "and", "or",
];

/// A valid row-wise expression over `row` and the columns `c1` to `cN`.
pub fn random_expression(rng: &mut Rng, columns: usize) -> String {
    let names: Vec<_> = (1..=columns).map(|position| format!("c{position}")).collect();
    Generator { rng, names: &names, whole_file: false }.expression(4)
}

pub(super) struct Generator<'a> {
    pub rng: &'a mut Rng,
    pub names: &'a [String],
    /// Whether to use whole-file terms and series.
    pub whole_file: bool,
}

impl Generator<'_> {
    pub fn expression(&mut self, depth: usize) -> String {
        match self.rng.u8(..10) {
            _ if depth == 0 => self.leaf(),
            0 => self.leaf(),
            1 => format!("({}{})", self.pick(&["-", "-", "not "]), self.expression(depth - 1)),
            2..=5 => {
                let operator = self.pick(&OPERATORS);
                // An equality with a constant NaN is refused, so these compare data.
                if operator == "==" || operator == "!=" {
                    let value = self.expression(depth - 1);
                    return format!("(floor({value} + row) {operator} row)");
                }
                format!(
                    "({} {operator} {})",
                    self.expression(depth - 1),
                    self.expression(depth - 1)
                )
            }
            _ => self.call(depth - 1),
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn leaf(&mut self) -> String {
        if !self.names.is_empty() && self.rng.u8(..3) > 0 {
            return self.names[self.rng.usize(..self.names.len())].clone();
        }
        self.pick(&["row", "pi", "0", "1", "2", "3", "0.5", "0.1", "2000", "1e-3"]).to_owned()
    }

    fn call(&mut self, depth: usize) -> String {
        let allowed = FunctionSignature::all().filter(|signature| match signature.function {
            Function::Rowwise(_) | Function::Extreme(..) | Function::Floor => true,
            function => self.whole_file && is_numeric(&SyntaxItem::Call(function, 1)),
        });
        let mut allowed: Vec<_> = allowed.collect();
        let signature = allowed.swap_remove(self.rng.usize(..allowed.len()));
        let (fewest, most) = signature.arity();
        let is_extreme = matches!(signature.function, Function::Extreme(..));
        let count =
            self.rng.usize(if is_extreme && !self.whole_file { 2 } else { fewest }..=most.min(3));
        let mut arguments: Vec<_> = (0..count).map(|_| self.expression(depth)).collect();
        let constants: &[&[&str]] = match signature.function {
            Function::Floor => &[&["0.1", "3", "0.25", "1e-30", "(row + 1)"]],
            Function::Band => &[&["0", "0.1"], &["0.2", "9"]],
            _ if signature.usage.ends_with(" n)") => &[&["1", "2", "3", "7", "20"]],
            _ => &[],
        };
        for (argument, choices) in arguments[1..].iter_mut().zip(constants) {
            self.pick(choices).clone_into(argument);
        }
        format!("{}({})", signature.name(), arguments.join(", "))
    }
}
