//! The plain reader, which takes one line at a time in any dialect.
//!
//! It defines what a line means. The faster readers hand it every line that they cannot read, and
//! tests hold them to its bits.

use super::dialect::Dialect;
use super::judge::BlockNotes;
use super::limits::{LINE_BYTES, TOKEN_BYTES};
use super::number;
use super::reject::{LineFault, Reject};
use super::split::{LineCell, LineCells, Quoting, trim_line, unbracket};
use crate::data::{Columns, FieldKind};

/// What one line turned out to be.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Line {
    Row,
    /// A row that deserves a warning.
    DoubtfulRow(Reject),
    /// A blank line, a comment, or a row whose fields are all empty.
    Blank,
    Rejected(Reject),
}

impl Dialect {
    /// Appends a row's values: [`width`](Self::width) of them, or any number when flat. `line`
    /// has no line end, though the CR of a CRLF may remain.
    pub fn read_line(&self, line: &[u8], values: &mut Vec<f64>) -> Line {
        if line.len() > LINE_BYTES {
            return Line::Rejected(self.explain(LineFault::LongLine, &[]));
        }
        let line = trim_line(line);
        if line.is_empty() {
            return Line::Blank;
        }
        let content = line.trim_ascii_start();
        if let Some(comment) = self.marks.comment(content) {
            return self.read_comment(line, comment, values);
        }
        if self.is_empty_row(line) {
            return Line::Blank;
        }
        match self.read_row(line, values) {
            Ok(()) => self.check_watched_fields(line),
            Err(fault) => Line::Rejected(self.explain(fault, line)),
        }
    }

    pub(super) fn cells<'a>(&self, line: &'a [u8]) -> LineCells<'a, '_> {
        LineCells::new(line, &self.separator, self.brackets)
    }

    /// Makes a valid row doubtful if it has a number in a watched text field, where it is left out.
    fn check_watched_fields(&self, line: &[u8]) -> Line {
        let Some(&last) = self.watched.last() else { return Line::Row };
        let mut cells = self.cells(line).enumerate().take(last + 1);
        cells
            .find(|(index, cell)| self.watches(*index) && number::plain_form(cell.text).is_some())
            .map_or(Line::Row, |(index, cell)| {
                Line::DoubtfulRow(self.explain(LineFault::NumberInText(index, cell.text), line))
            })
    }

    fn is_empty_row(&self, line: &[u8]) -> bool {
        // In a single column, only quotes can tell an empty field from a blank line.
        let is_quoted_gap = self.fields.len() == 1 && !self.flat && line == b"\"\"";
        !is_quoted_gap
            && !line.first().is_some_and(u8::is_ascii_digit)
            && self.cells(line).all(|cell| cell.text.is_empty())
    }

    /// Reads a line that starts like a comment. Where rows start with a label, a line such as `#12`
    /// or `@home` may be a row instead.
    fn read_comment(&self, line: &[u8], comment: &[u8], values: &mut Vec<f64>) -> Line {
        if let Some(hashes) = self.overflowed_cell(line) {
            return Line::Rejected(self.explain(LineFault::Overflowed(hashes), line));
        }
        let starts_with_label =
            !self.dated && self.fields.first().is_some_and(|field| field.kind == FieldKind::Text);
        let before = values.len();
        if !starts_with_label
            || comment.first().is_none_or(u8::is_ascii_whitespace)
            || self.marks.opens_stated_comment(line.trim_ascii_start())
            || self.read_row(line, values).is_err()
        {
            return Line::Blank;
        }
        if self.marks.has_stated_comments() {
            return Line::Row;
        }
        values.truncate(before);
        Line::Rejected(self.explain(LineFault::CommentOrRow, line))
    }

    /// Reads a row and the comment that may follow it. It appends nothing if the row has a fault.
    fn read_row<'a>(&self, line: &'a [u8], values: &mut Vec<f64>) -> Result<(), LineFault<'a>> {
        let before = values.len();
        let mut attempt = |line| {
            let read = if self.flat {
                self.read_flat(line, values)
            } else {
                self.read_fields(line, values)
            };
            read.inspect_err(|_| values.truncate(before))
        };
        attempt(line).or_else(|fault| {
            let Some(last) = self.cells(line).nth(self.required.saturating_sub(1)) else {
                return Err(fault);
            };
            match self.marks.comments_after_blanks(&line[last.tail..]).next() {
                Some(comment) => attempt(&line[..last.tail + comment]),
                None => Err(fault),
            }
        })
    }

    fn read_fields<'a>(&self, line: &'a [u8], values: &mut Vec<f64>) -> Result<(), LineFault<'a>> {
        let mut count = 0;
        for (index, cell) in self.cells(line).enumerate() {
            count += 1;
            match self.fields.get(index).map(|field| field.kind) {
                _ if cell.quoting == Quoting::Unclosed => return Err(LineFault::OpenQuote(index)),
                Some(FieldKind::Number) => values.push(self.value(index, cell)?),
                Some(FieldKind::Text) if index == 0 && self.displaces_date(cell.text) => {
                    return Err(LineFault::NoDate(cell.text));
                }
                Some(FieldKind::Text) => {}
                _ if cell.text.is_empty() => {}
                Some(FieldKind::Empty) => return Err(LineFault::NotEmpty(index, cell.text)),
                None => return Err(LineFault::FieldCount),
            }
        }
        if count < self.required { Err(LineFault::FieldCount) } else { Ok(()) }
    }

    /// Reads any number of values. Empty fields are missing values, except at the end of the line.
    fn read_flat<'a>(&self, line: &'a [u8], values: &mut Vec<f64>) -> Result<(), LineFault<'a>> {
        let mut filled = values.len();
        for (index, cell) in self.cells(line).enumerate() {
            values.push(self.value(index, cell)?);
            if !cell.text.is_empty() {
                filled = values.len();
            }
        }
        values.truncate(filled);
        Ok(())
    }

    fn value<'a>(&self, index: usize, cell: LineCell<'a>) -> Result<f64, LineFault<'a>> {
        let text = if self.brackets { unbracket(cell.text) } else { cell.text };
        if text.len() > TOKEN_BYTES {
            return Err(LineFault::LongToken(index, text));
        }
        let grouped = self.thousands || (cell.is_quoted() && self.decimal == b'.');
        match number::parse(text, self.decimal, grouped, self.precision) {
            _ if self.marks.is_stated_missing(cell.text) => Ok(f64::NAN),
            Some(value) if self.missing_numbers().contains(&value) => Ok(f64::NAN),
            Some(value) => Ok(value),
            None if text.is_empty() || self.marks.is_missing(text) => Ok(f64::NAN),
            None => Err(LineFault::NotNumber(index, cell.text)),
        }
    }
}

/// Reads whole lines, of which the last may lack its end, and gives `out` their rows.
pub(crate) fn read_plain(dialect: &Dialect, block: &[u8], out: &mut Columns) -> BlockNotes {
    let width = dialect.width();
    let rows_in = |values: &[f64]| values.len().checked_div(width).unwrap_or(0);
    let mut notes = BlockNotes::default();
    let mut values = Vec::new();
    let mut lines = 0;
    let mut rest = block;
    while !rest.is_empty() {
        if rest[0] == dialect.line_end {
            lines += 1;
            rest = &rest[1..];
            continue;
        }
        let end = memchr::memchr(dialect.line_end, rest).unwrap_or(rest.len());
        if let Line::Rejected(reject) | Line::DoubtfulRow(reject) =
            dialect.read_line(&rest[..end], &mut values)
        {
            notes.reject(lines, rows_in(&values) as u64, reject);
        }
        lines += 1;
        rest = rest.get(end + 1..).unwrap_or_default();
    }
    out.reshape(width, rows_in(&values));
    for column in 0..width {
        for (slot, row) in out.column_mut(column).iter_mut().zip(values.chunks_exact(width)) {
            *slot = row[column];
        }
    }
    notes.close(lines, out.rows() as u64);
    notes
}
