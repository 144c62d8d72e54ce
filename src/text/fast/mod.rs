//! The SIMD reader. It finds all of a block's fields, then `column` converts one at a time.
//!
//! `grid` finds the fields, after `blanking` has taken off any decoration, and `convert` turns them
//! into numbers. They are written once, over the traits of `vector`, which `x86` implements for AVX2
//! and AVX-512, and `neon` for ARM.
//!
//! This reader has no rules of its own. What the vector code declines goes to `token`, and a line with
//! anything else in it goes to the `LineReader`, so the result is `read_plain`'s.
#![allow(unsafe_code)]
#![cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(unused))]

mod blanking;
mod column;
mod convert;
mod grid;
#[cfg(target_arch = "aarch64")]
mod neon;
pub(crate) mod powers;
mod scan;
#[cfg(test)]
mod tests;
mod token;
mod tokens;
mod twice;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::cell::LazyCell;
use std::mem::take;

use self::blanking::Blanking;
use self::column::ColumnConverter;
use self::grid::{Grid, has_quotes};
use self::tokens::Tokens;
use self::twice::Twice;
use self::vector::ByteChunk;
use super::block::{Carry, read_on};
use super::class::starts_with_number;
use super::line::LineReader;
use super::projection::{Conversion, ProjectedColumn, Projection};
use super::syntax::Separator;
use super::{BlockNotes, Dialect, Line, read_plain};
use crate::data::{Columns, FieldKind, TextPool};
use crate::isa::{Isa, Tier};

/// A block of fewer lines than this, and than fields, is converted along its rows.
const FEW_LINES: usize = 256;

/// Reads blocks on one thread, reusing its buffers.
pub(crate) struct Reader {
    isa: Isa,
    blanking: Blanking,
    /// The copy of the block that the grid is of, if anything was blanked.
    blanked: Vec<u8>,
    grid: Grid,
    converter: ColumnConverter,
    /// The numbers of a field that must be checked, though the job does not use them.
    unused: Vec<f64>,
    /// The rows of a field of text that a look at the first byte does not settle.
    unsure: Vec<u32>,
    carry: Carry,
}

impl Reader {
    pub fn new(isa: Isa) -> Self {
        let converter = ColumnConverter::new(isa);
        let (blanking, blanked, grid, unused, unsure, carry) = Default::default();
        Self { isa, blanking, blanked, grid, converter, unused, unsure, carry }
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
            || !dialect.has_distinct_marks()
            || !self.find_grid(dialect, projection, text)
            // Lines this short are largely empty, and the plain reader passes those faster.
            || self.grid.lines() > text.len().div_ceil(2)
        {
            return read_plain(dialect, projection, text, out, texts);
        }
        self.read_grid(LineReader::new(dialect, projection, texts), text, out)
    }

    fn find_grid(&mut self, dialect: &Dialect, projection: &Projection, text: &[u8]) -> bool {
        let Some(blanking) = Blanking::of(dialect, projection, text) else { return false };
        self.blanking = blanking;
        match self.isa.tier() {
            Tier::Portable => self.find_with::<vector::PortableChunk>(dialect, text),
            #[cfg(target_arch = "x86_64")]
            Tier::Avx2 => self.isa.vectorised(
                #[inline(always)]
                || self.find_with::<x86::Avx2Chunk>(dialect, text),
            ),
            #[cfg(target_arch = "x86_64")]
            Tier::Avx512 => self.isa.vectorised(
                #[inline(always)]
                || self.find_with::<x86::Avx512>(dialect, text),
            ),
            #[cfg(target_arch = "aarch64")]
            Tier::Neon => self.find_with::<neon::NeonChunk>(dialect, text),
        }
    }

    #[inline(always)]
    fn find_with<C: ByteChunk>(&mut self, dialect: &Dialect, text: &[u8]) -> bool {
        let mut text = text;
        if self.blanking != Blanking::default() {
            self.blanking.apply::<C>(dialect, text, &mut self.blanked);
            text = &self.blanked;
        }
        self.grid.find::<C>(dialect, text)
    }

    /// Converts the fields that `find_grid` found in `text`.
    fn read_grid(&mut self, reader: LineReader, text: &[u8], out: &mut Columns) -> BlockNotes {
        let LineReader { dialect, projection, .. } = reader;
        let blanked = take(&mut self.blanked);
        let gridded = if self.blanking == Blanking::default() { text } else { &blanked };
        let notes = if dialect.arrangement.ignores_lines() {
            let notes = self.convert_flat(dialect, projection, gridded, out);
            notes.unwrap_or_else(|| read_plain(dialect, projection, text, out, reader.texts))
        } else {
            self.convert_fields(dialect, projection, gridded, out, reader.texts);
            match self.converter.odd_lines.is_empty() {
                true => BlockNotes::clean(out.rows() as u64, out.rows() as u64),
                false => self.read_odd_lines(reader, text, out),
            }
        };
        self.blanked = blanked;
        notes
    }

    /// Converts every token into one column, or gives up if a line needs the plain reader.
    fn convert_flat(
        &mut self,
        dialect: &Dialect,
        projection: &Projection,
        text: &[u8],
        out: &mut Columns,
    ) -> Option<BlockNotes> {
        let Self { grid, converter, .. } = self;
        let [ProjectedColumn { conversion: Conversion::Number, .. }] = projection.columns[..]
        else {
            return None;
        };
        let tokens = grid.all_tokens(text).filter(|_| !has_quotes(text))?;
        out.reshape(1, tokens.rows());
        converter.start(dialect, None);
        converter.numbers(dialect, 0, &tokens, false, out.column_mut(0));
        let notes = BlockNotes::clean(grid.lines() as u64, grid.filled_lines as u64);
        converter.odd_lines.is_empty().then_some(notes)
    }

    /// Fills the columns, and lists the lines that the plain reader must see.
    fn convert_fields(
        &mut self,
        dialect: &Dialect,
        projection: &Projection,
        text: &[u8],
        out: &mut Columns,
        texts: &mut TextPool,
    ) {
        let Self { blanking, grid, converter, unused, unsure, .. } = self;
        let (lines, fields) = (grid.lines(), dialect.fields.len());
        out.reshape(projection.width(), lines);
        let is_wide = lines < fields.min(FEW_LINES) && 2 * projection.width() > fields;
        converter.start(dialect, grid.all_tokens(text).filter(|_| is_wide));
        if converter.went_along_rows() && projection.is_every_field_as_number(fields) {
            for field in converter.pick_all(out) {
                let tokens = grid.tokens(text, field);
                converter.numbers(dialect, field, &tokens, field == 0, out.column_mut(field));
            }
            return self.list_odd_starts(dialect, text, out, false);
        }
        let blank = dialect.syntax.separator.is_blank();
        let is_sure = LazyCell::new(|| {
            grid.is_sure(text) && !blanking.vectors && (!blank || grid.has_whole_words(text))
        });
        let (mut done, mut needs_number_first, mut may_hide_header) = (0, false, false);
        for ((index, field), columns) in
            dialect.fields.iter().enumerate().zip(projection.by_field())
        {
            if let [ProjectedColumn { conversion: Conversion::Number, .. }] = columns
                && converter.went_along_rows()
                && converter.pick(dialect, index, out.column_mut(done))
            {
                done += 1;
                continue;
            }
            let tokens = grid.tokens(text, index);
            for column in columns {
                let first = index == 0 || done == 0;
                converter.column(dialect, column, &tokens, first, out.column_mut(done), texts);
                done += 1;
            }
            let is_numeric = field.kind == FieldKind::Number;
            if columns.iter().any(|column| !is_numeric || column.conversion.checks_number()) {
                continue;
            }
            let may_hide_number = projection.takes_all_numbers
                && (field.kind != FieldKind::Text || dialect.watches(index));
            let is_idle = index > 0 && !may_hide_number && *is_sure;
            let odd_lines = &mut converter.odd_lines;
            match field.kind {
                // Between delimiters, only the first field can change how a line is read.
                _ if is_idle && !blank => may_hide_header |= is_numeric,
                // Between blanks, a word in the second field may start a sentence.
                FieldKind::Number
                    if is_idle && index > 1 && dialect.fields[0].kind == FieldKind::Number =>
                {
                    needs_number_first = true;
                    list_unless(&tokens, odd_lines, |it| {
                        it.first().is_some_and(u8::is_ascii_graphic)
                    });
                }
                FieldKind::Number => {
                    unused.resize(lines, 0.0);
                    converter.numbers(dialect, index, &tokens, index == 0, unused);
                }
                kind => {
                    let starts_well = token::fitting_starts(dialect, index);
                    let is_quick = kind == FieldKind::Text && *is_sure;
                    unsure.clear();
                    list_unless(&tokens, unsure, |it| is_quick && starts_well(it));
                    let fits = |row: u32| token::fits(dialect, kind, tokens.text(row as usize));
                    odd_lines.extend(unsure.iter().filter(|&&row| !fits(row)));
                }
            }
        }
        if needs_number_first {
            list_unless(&grid.tokens(text, 0), &mut converter.odd_lines, starts_with_number);
        }
        self.list_odd_starts(dialect, text, out, may_hide_header);
    }

    /// Lists the lines that pass for rows, but by their start may be a header, a comment or blank.
    fn list_odd_starts(
        &mut self,
        dialect: &Dialect,
        text: &[u8],
        out: &Columns,
        may_hide_header: bool,
    ) {
        let ColumnConverter { odd_lines, gap_lines, .. } = &mut self.converter;
        let (first_fields, rows) = (self.grid.tokens(text, 0), 0..out.rows() as u32);
        let line_from = |row: u32| {
            let rest = &text[first_fields.span(row as usize).start..];
            let is_padding = |it: &&u8| it.is_ascii_whitespace() && **it != dialect.syntax.line_end;
            &rest[rest.iter().take_while(is_padding).count()..]
        };
        // A header that comes again may have words only where nothing was looked at.
        for header in dialect.header_lines.iter().filter(|_| may_hide_header) {
            let is_header =
                |line: &[u8]| line.first() == header.first() && line.starts_with(header);
            odd_lines.extend(rows.clone().filter(|&row| is_header(line_from(row))));
        }
        // A tab is padding too, so a comment may follow a first field that was not converted.
        if dialect.syntax.separator == Separator::Byte(b'\t')
            && dialect.fields[0].kind != FieldKind::Number
        {
            list_unless(&first_fields, gap_lines, |field| !field.trim_ascii().is_empty());
        }
        let may_be_comment = |row: u32| {
            line_from(row).first().is_none_or(|&it| dialect.syntax.marks.may_open_comment(it))
        };
        odd_lines.extend(gap_lines.iter().filter(|&&row| {
            out.iter().all(|column| column[row as usize].is_nan()) || may_be_comment(row)
        }));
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

/// Adds the rows whose tokens fail a test.
#[inline(always)]
fn list_unless(tokens: &Tokens, rows: &mut Vec<u32>, passes: impl Fn(&[u8]) -> bool) {
    let tokens = *tokens;
    for row in 0..tokens.rows() {
        if !passes(tokens.text(row)) {
            rows.push(row as u32);
        }
    }
}

/// Converts what the vector code can, and adds the other rows to `declined`.
fn convert_tokens(
    isa: Isa,
    tokens: &Tokens,
    point: u8,
    values: &mut [f64],
    declined: &mut Vec<u32>,
) {
    let bits: &mut [u64] = bytemuck::cast_slice_mut(values);
    match isa.tier() {
        Tier::Portable => declined.extend(0..bits.len() as u32),
        #[cfg(target_arch = "x86_64")]
        Tier::Avx2 => isa.vectorised(
            #[inline(always)]
            || convert::column::<x86::Avx2, Twice<x86::Avx2>>(*tokens, point, bits, declined),
        ),
        #[cfg(target_arch = "x86_64")]
        Tier::Avx512 => isa.vectorised(
            #[inline(always)]
            || convert::column::<x86::Avx512, x86::Avx512>(*tokens, point, bits, declined),
        ),
        #[cfg(target_arch = "aarch64")]
        Tier::Neon => convert::column::<Twice<neon::Neon>, Twice<Twice<neon::Neon>>>(
            *tokens, point, bits, declined,
        ),
    }
}
