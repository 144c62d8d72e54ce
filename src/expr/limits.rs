//! Bounds on a job's expressions, which keep stack, time and memory in check.

/// The most bytes of text in all expressions together.
pub const MAX_LENGTH: usize = 1_000_000;

/// How deeply parentheses, calls and signs may nest. A chain such as a long sum does not nest.
pub const MAX_DEPTH: usize = 256;

/// The most distinct operations and operands, counted again for each result that needs them.
pub const MAX_SIZE: usize = 200_000;

/// How deeply whole-file terms may nest. Each level costs a pass over the file.
pub const MAX_TERM_DEPTH: usize = 32;
