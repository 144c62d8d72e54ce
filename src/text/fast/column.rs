//! Converts the tokens of one field of a block, and notes the lines that the plain reader must see.

use super::tokens::Tokens;
use super::{convert_tokens, token};
use crate::data::{Columns, FieldKind, Precision, TextPool};
use crate::isa::Isa;
use crate::reduce::count_present;
use crate::text::projection::{Conversion, ProjectedColumn};
use crate::text::split::lone_cell;
use crate::text::{Dialect, time};

/// Marks a declined token among those that were converted along their rows. No number has these bits.
const DECLINED: u64 = u64::MAX;
/// So many bytes before the first token let a vector load reach it.
const MARGIN: usize = 32;
/// How many columns of a wide block are filled in one sweep over its lines.
const PICKED_TOGETHER: usize = 32;

pub(super) struct ColumnConverter {
    isa: Isa,
    /// Rows of the current column that the vector code declined.
    pub declined: Vec<u32>,
    /// Lines for the plain reader, in any order and perhaps repeated.
    pub odd_lines: Vec<u32>,
    /// Lines that start with a gap, and so may be blank or a comment.
    pub gap_lines: Vec<u32>,
    /// Every field of every line, if the block was converted along its rows.
    along_rows: Vec<f64>,
    bare: BareTokens,
}

/// Tokens that have been copied without their quotes and thousands marks.
#[derive(Default)]
struct BareTokens {
    text: Vec<u8>,
    ends: Vec<u32>,
    /// The row that each came from, and its value.
    rows: Vec<u32>,
    values: Vec<f64>,
}

impl ColumnConverter {
    pub fn new(isa: Isa) -> Self {
        let (declined, odd_lines, gap_lines, along_rows, bare) = Default::default();
        Self { isa, declined, odd_lines, gap_lines, along_rows, bare }
    }

    /// Starts a block. If it is given `all_tokens`, it converts them now, for `numbers` to pick from:
    /// the columns of a wide block are too short to fill a vector.
    pub fn start(&mut self, dialect: &Dialect, all_tokens: Option<Tokens>) {
        let Self { isa, declined, odd_lines, gap_lines, along_rows, .. } = self;
        declined.clear();
        odd_lines.clear();
        gap_lines.clear();
        along_rows.resize(all_tokens.map_or(0, |tokens| tokens.rows()), 0.0);
        if let Some(tokens) = all_tokens {
            convert_tokens(*isa, &tokens, dialect.syntax.decimal, along_rows, declined);
            finish_column(dialect, along_rows, odd_lines);
            odd_lines.iter_mut().for_each(|at| *at /= dialect.fields.len() as u32);
            declined.iter().for_each(|&at| along_rows[at as usize] = f64::from_bits(DECLINED));
        }
    }

    /// Fills a column. A line may be blank or a comment by what it has in the `first`.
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
            Conversion::Number => return self.numbers(dialect, *field, tokens, first, values),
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
                    token::fits(dialect, FieldKind::Text, token) && !(first && cell.text.is_empty())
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

    pub fn numbers(
        &mut self,
        dialect: &Dialect,
        field: usize,
        tokens: &Tokens,
        first: bool,
        values: &mut [f64],
    ) {
        self.declined.clear();
        if !self.along_rows.is_empty() {
            self.pick(dialect, field, values);
            let rows =
                (0..values.len() as u32).filter(|&row| values[row as usize].to_bits() == DECLINED);
            self.declined.extend(rows);
        } else if [0, values.len() - 1]
            .iter()
            .all(|&row| token::is_dressed(dialect, tokens.text(row)))
        {
            self.declined.extend(0..values.len() as u32);
        } else {
            let mut tokens = *tokens;
            tokens.may_be_gaps = !dialect.syntax.separator.is_blank();
            convert_tokens(self.isa, &tokens, dialect.syntax.decimal, values, &mut self.declined);
            if first && tokens.may_be_gaps && !tokens.are_adjacent() {
                self.list_gaps(values);
            }
        }
        if !self.declined.is_empty() {
            self.settle_declined(dialect, tokens, first, values);
        }
        finish_column(dialect, values, &mut self.odd_lines);
    }

    /// Takes a field's numbers from a block that was converted along its rows, and says whether they
    /// are final.
    #[inline(always)]
    pub fn pick(&self, dialect: &Dialect, field: usize, values: &mut [f64]) -> bool {
        let (fields, mut has_declined) = (dialect.fields.len(), false);
        for (line, value) in values.iter_mut().enumerate() {
            *value = self.along_rows[line * fields + field];
            has_declined |= value.to_bits() == DECLINED;
        }
        !has_declined
    }

    /// Does `pick` for every field, and gives those whose numbers are not final.
    pub fn pick_all(&self, out: &mut Columns) -> Vec<usize> {
        let (fields, lines) = (out.width(), out.rows());
        // A few columns at a time, so that the cache holds all that is being written.
        let strips = out.values_mut().chunks_mut(PICKED_TOGETHER * lines);
        for (strip, first) in strips.zip((0..).step_by(PICKED_TOGETHER)) {
            for line in 0..lines {
                let values =
                    &self.along_rows[line * fields..][first..fields.min(first + PICKED_TOGETHER)];
                for (column, &value) in values.iter().enumerate() {
                    strip[column * lines + line] = value;
                }
            }
        }
        let mut unsettled = Vec::from_iter(self.declined.iter().map(|&at| at as usize % fields));
        unsettled.sort_unstable();
        unsettled.dedup();
        unsettled
    }

    /// Whether `pick` can be used.
    pub fn went_along_rows(&self) -> bool {
        !self.along_rows.is_empty()
    }

    /// Lists the rows to which the vector code gave NaN. A declined row may be among them by chance.
    fn list_gaps(&mut self, values: &[f64]) {
        if count_present(self.isa, values) == values.len() {
            return;
        }
        let mut end = self.gap_lines.len();
        self.gap_lines.resize(end + values.len(), 0);
        // Gaps come at random, so a branch would often be mispredicted.
        for (row, value) in (0..).zip(values) {
            self.gap_lines[end] = row;
            end += usize::from(value.is_nan());
        }
        self.gap_lines.truncate(end);
    }

    /// Tokens that are numbers but for their dress go to the vector code again. The others are read
    /// one by one.
    fn settle_declined(
        &mut self,
        dialect: &Dialect,
        tokens: &Tokens,
        first: bool,
        values: &mut [f64],
    ) {
        let Self { isa, declined, odd_lines, gap_lines, bare, .. } = self;
        let mut read = |row: u32, text: &[u8], values: &mut [f64]| {
            if first && text.is_empty() {
                gap_lines.push(row);
            }
            match token::read(dialect, text) {
                Some(value) => values[row as usize] = value,
                None => odd_lines.push(row),
            }
        };
        bare.text.resize(MARGIN, 0);
        bare.ends.clear();
        bare.ends.push(MARGIN as u32);
        bare.rows.clear();
        for &row in declined.iter() {
            let text = tokens.text(row as usize);
            if token::undress(dialect, text, &mut bare.text) {
                bare.ends.push(bare.text.len() as u32);
                bare.rows.push(row);
            } else {
                read(row, text, values);
            }
        }
        if bare.rows.is_empty() {
            return;
        }
        let tokens = Tokens::new(&bare.text, &bare.ends, 1, bare.rows.len(), [0, 0]);
        bare.values.resize(bare.rows.len(), 0.0);
        declined.clear();
        convert_tokens(*isa, &tokens, dialect.syntax.decimal, &mut bare.values, declined);
        bare.rows.iter().zip(&bare.values).for_each(|(&row, &value)| values[row as usize] = value);
        for index in declined.iter().map(|&index| index as usize) {
            read(bare.rows[index], tokens.text(index), values);
        }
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
