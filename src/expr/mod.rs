//! From expression text to a checked program that both engines run.
//!
//! Once for a job, `lexer` and `parser` check the text, `compile` has `lower` join all expressions
//! into one `graph`, and `program` cuts that into passes, each a `plan` of steps over registers.
//! The `compiler` does so again for each new way in which files mix numbers, times and text.
//!
//! For each file, `bind` finds the program's columns. If the program has whole-file terms such as
//! `mean(x)`, the early `passes` find their values. The last pass then computes the results block
//! by block, in an `Evaluator` on the CPU or in the source that `opencl` writes for a device.
//! Series such as `lag` carry state from row to row, so they run only on the CPU, as `times` do.
//! A fit's `model` is cut in two: what such a program computes, and what the parameters change.

mod bind;
mod binding;
mod calls;
mod column_groups;
mod compile;
mod compiler;
mod diagnostic;
mod evaluator;
mod functions;
mod graph;
mod inputs;
mod lexer;
mod limits;
mod lookup;
mod lower;
mod model;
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
mod times;
#[cfg(any(test, fuzzing))]
mod twin;
mod typing;

pub(crate) use binding::{Binding, ResultColumn, Strip};
pub(crate) use compile::{Expressions, KeySource};
pub(crate) use compiler::Compiler;
pub(crate) use evaluator::Evaluator;
pub(crate) use inputs::{FileConstants, FileFacts};
pub(crate) use lexer::split_list;
pub(crate) use model::{GroupRows, Model, ModelText, parameter_names};
pub(crate) use opencl::TermSeries;
pub(crate) use parser::result_name;
pub(crate) use passes::RUN;
pub(crate) use program::Program;
#[cfg(test)]
pub(crate) use random::random_expression;
pub(crate) use times::step_nanos;
#[cfg(any(test, fuzzing))]
pub use twin::exercise;
