//! From expression text to a checked program that both engines run.
//!
//! `lexer` and `parser` check the text, and `lower` joins all of a job's expressions into one
//! `graph`. A `Program` cuts the graph into passes, each a `plan` of steps over registers. `bind`
//! finds the program's columns in one file. Then an `Evaluator` runs the plans on the CPU, or
//! `opencl` writes the graph out as source for a device.

mod bind;
mod diagnostic;
mod evaluator;
mod functions;
mod graph;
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
