//! Reads a block of lines with the plain reader, and notes those that are no rows.

use super::dialect::Dialect;
use super::limits::BLANK_ROWS;
use super::line::{Line, LineReader};
use super::projection::Projection;
use crate::data::{Columns, TextPool};

/// What reading a block found besides its values. It says nothing of what the lines mean, so blocks
/// can be read in any order.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct BlockNotes {
    pub lines: u64,
    /// How many of the lines gave values.
    pub(super) row_lines: u64,
    /// The numbers of a wrapped row that the block ends within.
    pub(super) loose_numbers: usize,
    notes: Vec<LineNote>,
    /// The texts of the noted lines, one after another.
    texts: Vec<u8>,
}

/// A line that is neither a clean row nor blank. Everything counts from the start of the block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct LineNote {
    pub line: u32,
    pub rows_before: u32,
    pub offset: u32,
    /// The bytes of its text, or for empty rows how many follow one another.
    pub length: u32,
    pub kind: Line,
}

impl BlockNotes {
    /// The notes on a block of rows, after which there are at most blank lines.
    pub fn clean(lines: u64, rows: u64) -> Self {
        Self { lines, row_lines: rows, ..Self::default() }
    }

    /// Counts clean rows.
    pub(super) fn add_rows(&mut self, count: u64) {
        self.lines += count;
        self.row_lines += count;
    }

    /// Counts the next line, whose `text` starts at `offset`.
    #[inline]
    pub(super) fn add(&mut self, kind: Line, offset: usize, text: &[u8]) {
        if !matches!(kind, Line::Row | Line::Blank) {
            self.note(kind, offset, text);
        }
        self.lines += 1;
        self.row_lines += u64::from(matches!(kind, Line::Row | Line::DoubtfulRow(_)));
    }

    fn note(&mut self, kind: Line, offset: usize, text: &[u8]) {
        let (line, rows_before) = (self.lines as u32, self.row_lines as u32);
        let note = LineNote { line, rows_before, offset: offset as u32, length: 1, kind };
        match self.notes.last_mut() {
            _ if kind != Line::Empty => {
                self.notes.push(LineNote { length: text.len() as u32, ..note });
                self.texts.extend_from_slice(text);
            }
            Some(last) if (last.kind, last.rows_before) == (kind, rows_before) => last.length += 1,
            _ => self.notes.push(note),
        }
    }

    /// Each note with the text of its line.
    pub(super) fn notes(&self) -> impl Iterator<Item = (LineNote, &[u8])> {
        let mut rest = self.texts.as_slice();
        self.notes.iter().map(move |&note| {
            let length = if note.kind == Line::Empty { 0 } else { note.length as usize };
            (note, rest.split_off(..length).unwrap_or_default())
        })
    }

    /// The memory that it holds beyond itself.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.notes) + self.texts.len()
    }
}

/// What one block leaves to the next, in a dialect that [is serial](Dialect::is_serial).
#[derive(Debug, Default)]
pub(super) struct Carry {
    /// The values of a wrapped row that is not complete, and how many numbers it has had.
    values: Vec<f64>,
    numbers: usize,
    /// The blank lines since the last row. They are missing values if another row follows.
    blank_rows: usize,
}

/// Reads whole lines, of which the last may lack its end. It gives `out` their rows, and adds the
/// texts in those to `texts`.
pub(crate) fn read_plain(
    dialect: &Dialect,
    projection: &Projection,
    block: &[u8],
    out: &mut Columns,
    texts: &mut TextPool,
) -> BlockNotes {
    read_on(LineReader::new(dialect, projection, texts), block, out, &mut Carry::default())
}

/// As [`read_plain`], for a block that follows the one which left `carry`.
pub(super) fn read_on(
    mut reader: LineReader,
    block: &[u8],
    out: &mut Columns,
    carry: &mut Carry,
) -> BlockNotes {
    let (dialect, width) = (reader.dialect, reader.projection.width());
    let line_end = dialect.syntax.line_end;
    let blank = if dialect.has_blank_rows() { Line::Empty } else { Line::Blank };
    let keeps_blanks = dialect.syntax.marks.keeps_empty_rows;
    let (mut notes, mut values) = (BlockNotes::default(), std::mem::take(&mut carry.values));
    reader.numbers = carry.numbers;
    let mut start = 0;
    while start < block.len() {
        let (rest, before) = (&block[start..], values.len());
        let (text, mut kind) = if rest[0] == line_end {
            (&rest[..0], blank)
        } else {
            let text = &rest[..memchr::memchr(line_end, rest).unwrap_or(rest.len())];
            (text, reader.read(text, &mut values))
        };
        match kind {
            // Blank lines past the limit are passed over, and noted as that.
            Line::Empty if keeps_blanks && carry.blank_rows < BLANK_ROWS => {
                carry.blank_rows += 1;
                kind = Line::Blank;
            }
            Line::Row | Line::DoubtfulRow(_) if carry.blank_rows > 0 => {
                let count = std::mem::take(&mut carry.blank_rows) * width;
                values.splice(before..before, std::iter::repeat_n(f64::NAN, count));
            }
            Line::Rejected(_) => carry.blank_rows = 0,
            _ => {}
        }
        notes.add(kind, start, text);
        start += text.len() + 1;
    }

    let mut rows = values.len().checked_div(width).unwrap_or(0);
    if dialect.arrangement.ignores_lines() {
        let length = dialect.fields.len();
        rows = rows.min(reader.numbers / length);
        (carry.numbers, carry.values) = (reader.numbers % length, values.split_off(rows * width));
        notes.loose_numbers = carry.numbers;
    }
    out.reshape(width, rows);
    for column in 0..width {
        for (slot, row) in out.column_mut(column).iter_mut().zip(values.chunks_exact(width)) {
            *slot = row[column];
        }
    }
    notes
}
