//! From expression text to a checked program that both engines run.
//!
//! Once for a job, `lexer` and `parser` check the text, `lower` joins all expressions into one
//! `graph`, and `program` cuts that into passes, each a `plan` of steps over registers.
//!
//! For each file, `bind` finds the program's columns. If the program has whole-file terms such as
//! `mean(x)`, the early `passes` find their values. The last pass then computes the results block
//! by block, in an `Evaluator` on the CPU or in the source that `opencl` writes for a device.
//! Series such as `lag` carry state from row to row, so they run only on the CPU.

mod bind;
mod diagnostic;
mod evaluator;
mod functions;
mod graph;
mod groups;
mod lexer;
mod limits;
mod lower;
mod opencl;
mod parser;
mod passes;
mod plan;
mod program;
#[cfg(test)]
mod random;
mod series;
#[cfg(test)]
mod tests;
#[cfg(any(test, fuzzing))]
mod twin;

pub(crate) use bind::{Binding, ResultColumn};
pub(crate) use evaluator::Evaluator;
pub(crate) use program::{Expressions, Program};
#[cfg(test)]
pub(crate) use random::random_expression;
#[cfg(any(test, fuzzing))]
pub use twin::exercise;
