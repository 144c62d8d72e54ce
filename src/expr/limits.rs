//! Bounds on a job's expressions, which keep stack, time and memory in check.

/// Bytes of text in all expressions together.
pub const MAX_LENGTH: usize = 1_000_000;

/// Parentheses, calls, signs and operands inside one another. A chain such as a long sum is flat.
pub const MAX_DEPTH: usize = 256;

/// Distinct operations and operands, counted again for each result that needs them.
pub const MAX_SIZE: usize = 200_000;

/// Whole-file terms that depend on one another in a row. Each costs a pass over the file.
pub const MAX_TERM_DEPTH: usize = 32;
