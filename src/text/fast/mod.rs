//! The SIMD reader. It finds all of a block's fields, then `column` converts one at a time.
//!
//! `grid` finds the fields and `convert` turns them into numbers. Both are written once, over the
//! traits of `vector`, which `x86` implements for AVX2 and AVX-512.
//!
//! This reader has no rules of its own. A token that the vector code declines goes to fast-float2,
//! and a line with anything else in it goes to the `LineReader`, so the result is
//! `read_plain`'s.
#![allow(unsafe_code)]

mod column;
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

use std::cell::LazyCell;

use self::column::{ColumnConverter, fits};
use self::grid::Grid;
use super::block::{Carry, read_on};
use super::line::LineReader;
use super::projection::{ProjectedColumn, Projection};
use super::{BlockNotes, Dialect, Line, Separator, read_plain};
use crate::data::{Columns, FieldKind, TextPool};
use crate::isa::{Isa, Tier};

/// Reads blocks on one thread, reusing its buffers.
pub(crate) struct Reader {
    isa: Isa,
    grid: Grid,
    converter: ColumnConverter,
    /// The numbers of a field that must be checked, though the job does not use them.
    unused: Vec<f64>,
    carry: Carry,
}

impl Reader {
    pub fn new(isa: Isa) -> Self {
        let converter = ColumnConverter::new(isa);
        Self { isa, grid: Grid::default(), converter, unused: Vec::new(), carry: Carry::default() }
    }

    /// Forgets what the last block left unfinished. A file in a serial dialect needs this first.
    pub fn start_file(&mut self) {
        self.carry = Carry::default();
    }

    /// Reads whole lines, as `read_plain` does.
    pub fn read(
        &mut self,
        dialect: &Dialect,
        projection: &Projection,
        text: &[u8],
        out: &mut Columns,
        texts: &mut TextPool,
    ) -> BlockNotes {
        if dialect.is_serial() {
            let reader = LineReader::new(dialect, projection, texts);
            return read_on(reader, text, out, &mut self.carry);
        }
        if text.is_empty()
            || projection.width() == 0
            || !dialect.is_plain()
            || !self.find_grid(dialect, text)
            // Lines this short are largely empty, and the plain reader passes those faster.
            || self.grid.lines() > text.len().div_ceil(2)
        {
            return read_plain(dialect, projection, text, out, texts);
        }
        self.read_grid(LineReader::new(dialect, projection, texts), text, out)
    }

    /// Converts the fields that `find_grid` found in `text`.
    fn read_grid(&mut self, reader: LineReader, text: &[u8], out: &mut Columns) -> BlockNotes {
        let LineReader { dialect, projection, .. } = reader;
        let Self { grid, converter, unused, .. } = self;
        out.reshape(projection.width(), grid.lines());
        converter.odd_lines.clear();
        // Between delimiters, only a quote or the first field can change how a line is read.
        let may_pass_over = LazyCell::new(|| {
            dialect.syntax.separator != Separator::Blank && memchr::memchr(b'"', text).is_none()
        });
        let mut done = 0;
        for ((index, field), columns) in
            dialect.fields.iter().enumerate().zip(projection.by_field())
        {
            let tokens = grid.tokens(text, index);
            for column in columns {
                let values = out.column_mut(done);
                converter.column(dialect, column, &tokens, done == 0, values, reader.texts);
                done += 1;
            }
            let is_numeric = field.kind == FieldKind::Number;
            let is_checked =
                |column: &ProjectedColumn| !is_numeric || column.conversion.checks_number();
            let may_hide_number = projection.takes_all_numbers
                && (field.kind != FieldKind::Text || dialect.watches(index));
            if columns.iter().any(is_checked) || (index > 0 && !may_hide_number && *may_pass_over) {
                continue;
            }
            if is_numeric {
                unused.resize(grid.lines(), 0.0);
                converter.numbers(dialect, &tokens, false, unused);
            } else {
                let is_odd = |&row: &u32| !fits(dialect, field.kind, tokens.text(row as usize));
                converter.odd_lines.extend((0..tokens.rows() as u32).filter(is_odd));
            }
        }
        if converter.odd_lines.is_empty() {
            return BlockNotes::clean(out.rows() as u64, out.rows() as u64);
        }
        self.read_odd_lines(reader, text, out)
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
    fn read_odd_lines(
        &mut self,
        mut reader: LineReader,
        text: &[u8],
        out: &mut Columns,
    ) -> BlockNotes {
        let (dialect, odd_lines) = (reader.dialect, &mut self.converter.odd_lines);
        odd_lines.sort_unstable();
        odd_lines.dedup();
        let first_fields = self.grid.tokens(text, 0);
        let (mut notes, mut values) = (BlockNotes::default(), Vec::new());
        let mut keep = vec![true; out.rows()];
        let mut read_to = 0;
        for row in odd_lines.iter().map(|&row| row as usize) {
            let (before, after) = text.split_at(first_fields.span(row).end);
            let start = memchr::memrchr(dialect.syntax.line_end, before).map_or(0, |end| end + 1);
            let end = before.len()
                + memchr::memchr(dialect.syntax.line_end, after).unwrap_or(after.len());
            // A mapped file that was cut short has lost the line ends that the grid found, and each
            // row would be read as the whole block.
            if start < std::mem::replace(&mut read_to, end) {
                return read_plain(dialect, reader.projection, text, out, reader.texts);
            }
            values.clear();
            let line = reader.read(&text[start..end], &mut values);
            notes.add_rows(row as u64 - notes.lines);
            notes.add(line, start, &text[start..end]);
            keep[row] = matches!(line, Line::Row | Line::DoubtfulRow(_));
            for (column, &value) in values.iter().enumerate() {
                out.column_mut(column)[row] = value;
            }
        }
        notes.add_rows(keep.len() as u64 - notes.lines);
        if notes.row_lines < notes.lines {
            out.retain_rows(&keep);
        }
        notes
    }
}
