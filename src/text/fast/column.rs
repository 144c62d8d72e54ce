//! Converts the tokens of one field of a block, and notes the lines that the plain reader must see.

use super::grid::Tokens;
#[cfg(target_arch = "x86_64")]
use super::{convert, twice, x86};
use crate::data::{FieldKind, Precision, TextPool};
use crate::isa::{Isa, Tier};
use crate::text::projection::{Conversion, ProjectedColumn};
use crate::text::split::lone_cell;
use crate::text::{Dialect, Separator, time};

/// A longer token goes to the plain reader, which enforces the limit on its length.
const LONGEST_TOKEN: usize = 64;

pub(super) struct ColumnConverter {
    isa: Isa,
    /// Rows of the current column that the vector code declined.
    pub declined: Vec<u32>,
    /// Lines for the plain reader, in any order and perhaps repeated.
    pub odd_lines: Vec<u32>,
}

impl ColumnConverter {
    pub fn new(isa: Isa) -> Self {
        Self { isa, declined: Vec::new(), odd_lines: Vec::new() }
    }

    /// Fills a column. If the `first` column is missing the line may be blank, and so is odd.
    pub fn column(
        &mut self,
        dialect: &Dialect,
        ProjectedColumn { field, conversion }: &ProjectedColumn,
        tokens: &Tokens,
        first: bool,
        values: &mut [f64],
        texts: &mut TextPool,
    ) {
        self.declined.clear();
        match conversion {
            Conversion::Number => return self.numbers(dialect, tokens, first, values),
            Conversion::Temporal(temporal)
                if !dialect.syntax.marks.may_override(|text| temporal.parse(text).is_some()) =>
            {
                time::convert(
                    self.isa,
                    temporal,
                    |row| tokens.text(row),
                    values,
                    &mut self.declined,
                );
            }
            _ => self.declined.extend(0..values.len() as u32),
        }
        // Labels mostly come in runs.
        let mut latest = None;
        for &row in &self.declined {
            let token = tokens.text(row as usize);
            if latest.is_none_or(|(latest, _)| latest != token) {
                let cell = Some(lone_cell(token)).filter(|cell| {
                    fits(dialect, FieldKind::Text, token) && !(first && cell.text.is_empty())
                });
                let value =
                    cell.and_then(|cell| dialect.convert(conversion, *field, cell, texts).ok());
                latest = Some((token, value));
            }
            match latest {
                Some((_, Some(value))) => values[row as usize] = value,
                _ => self.odd_lines.push(row),
            }
        }
    }

    pub fn numbers(&mut self, dialect: &Dialect, tokens: &Tokens, first: bool, values: &mut [f64]) {
        self.declined.clear();
        convert(self.isa, tokens, dialect.syntax.decimal, values, &mut self.declined);
        for &row in &self.declined {
            match read_token(dialect, tokens.text(row as usize), first) {
                Some(value) => values[row as usize] = value,
                None => self.odd_lines.push(row),
            }
        }
        finish_column(dialect, values, &mut self.odd_lines);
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
        b"" if dialect.syntax.separator == Separator::Blank => None,
        b"" | b"NaN" | b"nan" | b"NA" => (!first).then_some(f64::NAN),
        [.., last] if token.len() > LONGEST_TOKEN || last.is_ascii_alphabetic() => None,
        _ if dialect.syntax.decimal == b'.' => fast_float2::parse(token).ok(),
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
pub(super) fn fits(dialect: &Dialect, kind: FieldKind, token: &[u8]) -> bool {
    let blank = dialect.syntax.separator == Separator::Blank;
    match kind {
        // Cut at one kind of blank, a field may hide the other kind, or be the gap between two.
        _ if blank && (token.is_empty() || token.iter().any(u8::is_ascii_whitespace)) => false,
        FieldKind::Empty => token.is_empty(),
        _ => dialect.is_inert_text(token.trim_ascii()),
    }
}

/// Rounds to single precision if asked, and replaces the numbers that stand for missing.
fn finish_column(dialect: &Dialect, values: &mut [f64], odd_lines: &mut Vec<u32>) {
    if dialect.syntax.precision == Precision::F32 {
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
    for &missing in dialect.syntax.missing_numbers() {
        for value in values.iter_mut() {
            *value = if *value == missing { f64::NAN } else { *value };
        }
    }
}
