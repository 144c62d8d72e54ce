//! The SIMD reader. It finds all of a block's fields, then converts a column at a time.
//!
//! `grid` finds the fields and `convert` turns them into numbers. Both are written once, over the
//! traits of `vector`, which `x86` implements for AVX2 and AVX-512.
//!
//! This reader has no rules of its own. A token that the vector code declines goes to fast-float2,
//! and a line with anything else in it goes to `Dialect::read_line`, so the result is
//! `read_plain`'s.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod convert;
mod grid;
pub(crate) mod powers;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod twice;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

use self::grid::{Grid, Tokens};
use super::{BlockNotes, Dialect, Line, Separator, read_plain};
use crate::data::{Columns, FieldKind, Precision};
use crate::isa::{Isa, Tier};

/// A longer token goes to the plain reader, which enforces the limit on its length.
const LONGEST_TOKEN: usize = 64;

/// Reads blocks on one thread, reusing its buffers.
pub(crate) struct Reader {
    isa: Isa,
    grid: Grid,
    /// Rows of the current column that the vector code declined.
    declined: Vec<u32>,
    /// Lines for the plain reader, in any order and perhaps repeated.
    odd_lines: Vec<u32>,
}

impl Reader {
    pub fn new(isa: Isa) -> Self {
        Self { isa, grid: Grid::default(), declined: Vec::new(), odd_lines: Vec::new() }
    }

    /// Reads whole lines into `out`, a column for each number field.
    pub fn read(&mut self, dialect: &Dialect, text: &[u8], out: &mut Columns) -> BlockNotes {
        if text.is_empty()
            || dialect.width() == 0
            || !dialect.is_plain()
            || !self.find_grid(dialect, text)
            // Lines this short are largely empty, and the plain reader passes those faster.
            || self.grid.lines() > text.len().div_ceil(2)
        {
            return read_plain(dialect, text, out);
        }
        self.read_grid(dialect, text, out)
    }

    /// Converts the fields that `find_grid` found in `text`.
    fn read_grid(&mut self, dialect: &Dialect, text: &[u8], out: &mut Columns) -> BlockNotes {
        out.reshape(dialect.width(), self.grid.lines());
        self.odd_lines.clear();
        let mut column = 0;
        for (index, field) in dialect.fields.iter().enumerate() {
            let tokens = self.grid.tokens(text, index);
            if field.kind == FieldKind::Number {
                let values = out.column_mut(column);
                self.declined.clear();
                convert(self.isa, &tokens, dialect.decimal, values, &mut self.declined);
                for &row in &self.declined {
                    match read_token(dialect, tokens.text(row as usize), column == 0) {
                        Some(value) => values[row as usize] = value,
                        None => self.odd_lines.push(row),
                    }
                }
                finish_column(dialect, values, &mut self.odd_lines);
                column += 1;
            } else {
                let is_odd = |&row: &u32| !fits(dialect, field.kind, tokens.text(row as usize));
                self.odd_lines.extend((0..tokens.rows() as u32).filter(is_odd));
            }
        }
        if self.odd_lines.is_empty() {
            return BlockNotes::clean(out.rows() as u64, true);
        }
        self.read_odd_lines(dialect, text, out)
    }

    fn find_grid(&mut self, dialect: &Dialect, text: &[u8]) -> bool {
        let grid = &mut self.grid;
        match self.isa.tier() {
            Tier::Portable => grid.find::<vector::PortableChunk>(dialect, text),
            #[cfg(target_arch = "x86_64")]
            Tier::Avx2 => self.isa.vectorised(
                #[inline(always)]
                || grid.find::<x86::Avx2Chunk>(dialect, text),
            ),
            #[cfg(target_arch = "x86_64")]
            Tier::Avx512 => self.isa.vectorised(
                #[inline(always)]
                || grid.find::<x86::Avx512>(dialect, text),
            ),
        }
    }

    /// Gives the odd lines to the plain reader, and patches or drops their rows.
    fn read_odd_lines(&mut self, dialect: &Dialect, text: &[u8], out: &mut Columns) -> BlockNotes {
        self.odd_lines.sort_unstable();
        self.odd_lines.dedup();
        let first_fields = self.grid.tokens(text, 0);
        let (mut notes, mut values) = (BlockNotes::default(), Vec::new());
        let (mut keep, mut dropped) = (vec![true; out.rows()], 0);
        let mut read_to = 0;
        for row in self.odd_lines.iter().map(|&row| row as usize) {
            let (before, after) = text.split_at(first_fields.span(row).end);
            let start = memchr::memrchr(dialect.line_end, before).map_or(0, |end| end + 1);
            let end = before.len() + memchr::memchr(dialect.line_end, after).unwrap_or(after.len());
            // A mapped file that was cut short has lost the line ends that the grid found, and each
            // row would be read as the whole block.
            if start < std::mem::replace(&mut read_to, end) {
                return read_plain(dialect, text, out);
            }
            values.clear();
            match dialect.read_line(&text[start..end], &mut values) {
                line @ (Line::Row | Line::DoubtfulRow(_)) => {
                    if let Line::DoubtfulRow(doubt) = line {
                        notes.reject(row as u64, row as u64 - dropped, doubt);
                    }
                    for (column, &value) in values.iter().enumerate() {
                        out.column_mut(column)[row] = value;
                    }
                    continue;
                }
                Line::Blank => {}
                Line::Rejected(reject) => notes.reject(row as u64, row as u64 - dropped, reject),
            }
            keep[row] = false;
            dropped += 1;
        }
        if dropped > 0 {
            out.retain_rows(&keep);
        }
        notes.close(keep.len() as u64, out.rows() as u64);
        notes
    }
}

#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn convert(isa: Isa, tokens: &Tokens, point: u8, values: &mut [f64], declined: &mut Vec<u32>) {
    let bits: &mut [u64] = bytemuck::cast_slice_mut(values);
    match isa.tier() {
        Tier::Portable => declined.extend(0..bits.len() as u32),
        #[cfg(target_arch = "x86_64")]
        Tier::Avx2 => isa.vectorised(
            #[inline(always)]
            || {
                convert::column::<x86::Avx2, twice::Twice<x86::Avx2>>(
                    *tokens, point, bits, declined,
                )
            },
        ),
        #[cfg(target_arch = "x86_64")]
        Tier::Avx512 => isa.vectorised(
            #[inline(always)]
            || convert::column::<x86::Avx512, x86::Avx512>(*tokens, point, bits, declined),
        ),
    }
}

/// Reads one ordinary number, or a usual spelling of a missing one. It declines a missing first
/// number, because the line may then be blank, which is for the plain reader to say.
fn read_token(dialect: &Dialect, token: &[u8], first: bool) -> Option<f64> {
    match token {
        b"" if dialect.separator == Separator::Blank => None,
        b"" | b"NaN" | b"nan" | b"NA" => (!first).then_some(f64::NAN),
        [.., last] if token.len() > LONGEST_TOKEN || last.is_ascii_alphabetic() => None,
        _ if dialect.decimal == b'.' => fast_float2::parse(token).ok(),
        _ => {
            let mut pointed = [0; LONGEST_TOKEN];
            for (to, &byte) in pointed.iter_mut().zip(token) {
                *to = match byte {
                    b',' => b'.',
                    b'.' => return None,
                    other => other,
                };
            }
            fast_float2::parse(&pointed[..token.len()]).ok()
        }
    }
}

/// Whether a token in a field that holds no numbers leaves its line an ordinary row.
fn fits(dialect: &Dialect, kind: FieldKind, token: &[u8]) -> bool {
    let blank = dialect.separator == Separator::Blank;
    match kind {
        // Cut at one kind of blank, a field may hide the other kind, or be the gap between two.
        _ if blank && (token.is_empty() || token.iter().any(u8::is_ascii_whitespace)) => false,
        FieldKind::Empty => token.is_empty(),
        _ => dialect.is_inert_text(token.trim_ascii()),
    }
}

/// Rounds to single precision if asked, and replaces the numbers that stand for missing.
fn finish_column(dialect: &Dialect, values: &mut [f64], odd_lines: &mut Vec<u32>) {
    if dialect.precision == Precision::F32 {
        // Rounding twice goes wrong only from a double that lies halfway between two floats.
        const DROPPED_BITS: u64 = (1 << 29) - 1;
        for (row, value) in values.iter_mut().enumerate() {
            let subnormal = *value != 0.0 && value.abs() < f32::MIN_POSITIVE.into();
            if value.to_bits() & DROPPED_BITS == 1 << 28 || subnormal {
                odd_lines.push(row as u32);
            }
            *value = (*value as f32).into();
        }
    }
    for &missing in dialect.missing_numbers() {
        for value in values.iter_mut() {
            *value = if *value == missing { f64::NAN } else { *value };
        }
    }
}
