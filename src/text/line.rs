//! The plain reader, which takes one line at a time in any dialect.
//!
//! It defines what a line means. The faster readers hand it every line that they cannot read, and
//! tests hold them to its bits.

use super::class::starts_with_number;
use super::dialect::{Dialect, Separator};
use super::judge::BlockNotes;
use super::limits::{LINE_BYTES, TOKEN_BYTES};
use super::marks::is_cell_error;
use super::number;
use super::projection::Projection;
use super::reject::{LineFault, Reject};
use super::split::{LineCell, LineCells, Quoting, trim_line, unbracket};
use crate::data::{Columns, FieldKind, TextPool};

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

/// Reads the lines of one file into the columns that a job uses.
pub(super) struct LineReader<'a> {
    pub dialect: &'a Dialect,
    pub projection: &'a Projection,
    pub texts: &'a mut TextPool,
}

impl Dialect {
    /// Appends all the numbers of a row, as [`LineReader::read`] does.
    pub fn read_line(&self, line: &[u8], values: &mut Vec<f64>) -> Line {
        let (projection, texts) = (&Projection::all_numbers(self), &mut TextPool::default());
        LineReader { dialect: self, projection, texts }.read(line, values)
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

    /// Whether a line is a row rather than a title or a total, though a field that the job does not
    /// use holds no number. `fault` is that field.
    fn is_row_despite(&self, fault: usize, line: &[u8]) -> bool {
        let mut cells = self.cells(line).map(|cell| cell.text);
        let first = cells.next().unwrap_or_default();
        if self.separator != Separator::Blank {
            return fault > 0 || starts_with_number(first) || is_cell_error(first);
        }
        // Between blanks, `100 rows written` has the fields of a row.
        let is_word = |cell: &&[u8]| cell.first().is_some_and(u8::is_ascii_alphabetic);
        let is_sentence = fault == 1 && cells.take(2).filter(is_word).count() == 2;
        starts_with_number(first) && !is_sentence
    }
}

impl<'a> LineReader<'a> {
    /// Appends a row's values: one for each column, or any number when the dialect is flat. `line`
    /// has no line end, though the CR of a CRLF may remain.
    pub fn read(&mut self, line: &[u8], values: &mut Vec<f64>) -> Line {
        let dialect = self.dialect;
        if line.len() > LINE_BYTES {
            return Line::Rejected(dialect.explain(LineFault::LongLine, &[]));
        }
        let line = trim_line(line);
        if line.is_empty() {
            return Line::Blank;
        }
        let content = line.trim_ascii_start();
        if let Some(comment) = dialect.marks.comment(content) {
            return self.read_comment(line, comment, values);
        }
        if dialect.is_empty_row(line) {
            return Line::Blank;
        }
        match self.read_row(line, values) {
            Ok(()) if self.projection.takes_all_numbers => dialect.check_watched_fields(line),
            Ok(()) => Line::Row,
            Err(fault) => Line::Rejected(dialect.explain(fault, line)),
        }
    }

    /// Reads a line that starts like a comment. Where rows start with a label, a line such as `#12`
    /// or `@home` may be a row instead.
    fn read_comment(&mut self, line: &[u8], comment: &[u8], values: &mut Vec<f64>) -> Line {
        let dialect = self.dialect;
        if let Some(hashes) = dialect.overflowed_cell(line) {
            return Line::Rejected(dialect.explain(LineFault::Overflowed(hashes), line));
        }
        let starts_with_label = !dialect.dated
            && dialect.fields.first().is_some_and(|field| field.kind == FieldKind::Text);
        // All its numbers count here, so that what is a comment does not depend on the job.
        let has_row_of_numbers = || {
            let (projection, texts) = (&Projection::all_numbers(dialect), &mut TextPool::default());
            LineReader { dialect, projection, texts }.read_row(line, &mut Vec::new()).is_ok()
        };
        if !starts_with_label
            || comment.first().is_none_or(u8::is_ascii_whitespace)
            || dialect.marks.opens_stated_comment(line.trim_ascii_start())
            || !has_row_of_numbers()
        {
            return Line::Blank;
        }
        let read = match dialect.marks.has_stated_comments() {
            true => self.read_row(line, values),
            false => Err(LineFault::CommentOrRow),
        };
        read.map_or_else(|fault| Line::Rejected(dialect.explain(fault, line)), |()| Line::Row)
    }

    /// Reads a row and the comment that may follow it. It appends nothing if the row has a fault.
    fn read_row<'l>(&mut self, line: &'l [u8], values: &mut Vec<f64>) -> Result<(), LineFault<'l>>
    where
        'a: 'l,
    {
        let (dialect, before) = (self.dialect, values.len());
        let mut attempt = |line| {
            let read = match dialect.flat {
                true => self.read_flat(line, values),
                false => self.read_fields(line, values),
            };
            read.inspect_err(|_| values.truncate(before))
        };
        attempt(line).or_else(|fault| {
            let Some(last) = dialect.cells(line).nth(dialect.required.saturating_sub(1)) else {
                return Err(fault);
            };
            match dialect.marks.comments_after_blanks(&line[last.tail..]).next() {
                Some(comment) => attempt(&line[..last.tail + comment]),
                None => Err(fault),
            }
        })
    }

    fn read_fields<'l>(
        &mut self,
        line: &'l [u8],
        values: &mut Vec<f64>,
    ) -> Result<(), LineFault<'l>>
    where
        'a: 'l,
    {
        let Self { dialect, projection, .. } = *self;
        let (mut count, row_end) = (0, values.len() + projection.width());
        for ((index, cell), columns) in dialect.cells(line).enumerate().zip(projection.by_field()) {
            count += 1;
            let is_checked = columns.iter().any(|column| column.conversion.checks_number());
            let unused_fault = match dialect.fields.get(index).map(|field| field.kind) {
                _ if cell.quoting == Quoting::Unclosed => return Err(LineFault::OpenQuote(index)),
                Some(FieldKind::Number) if is_checked => None,
                Some(FieldKind::Number) => cell_number(dialect, index, cell).err(),
                Some(FieldKind::Text) if index == 0 && dialect.displaces_date(cell.text) => {
                    return Err(LineFault::NoDate(cell.text));
                }
                Some(FieldKind::Text) => None,
                _ if cell.text.is_empty() => None,
                Some(FieldKind::Empty) => Some(LineFault::NotEmpty(index, cell.text)),
                None => return Err(LineFault::FieldCount),
            };
            if let Some(fault) = unused_fault
                && (projection.takes_all_numbers || !dialect.is_row_despite(index, line))
            {
                return Err(fault);
            }
            for column in columns {
                values.push(dialect.convert(&column.conversion, index, cell, self.texts)?);
            }
        }
        // A row may lack the text fields at its end.
        values.resize(row_end, f64::NAN);
        if count < dialect.required { Err(LineFault::FieldCount) } else { Ok(()) }
    }

    /// Reads any number of values. Empty fields are missing values, except at the end of the line.
    fn read_flat<'l>(&mut self, line: &'l [u8], values: &mut Vec<f64>) -> Result<(), LineFault<'l>>
    where
        'a: 'l,
    {
        let Self { dialect, projection, .. } = *self;
        let is_checked = projection.has(|conversion| conversion.checks_number());
        let mut filled = values.len();
        for (index, cell) in dialect.cells(line).enumerate() {
            if !is_checked && !starts_with_number(cell.text) {
                cell_number(dialect, index, cell)?;
            }
            for column in &projection.columns {
                values.push(dialect.convert(&column.conversion, index, cell, self.texts)?);
            }
            if !cell.text.is_empty() {
                filled = values.len();
            }
        }
        values.truncate(filled);
        Ok(())
    }
}

/// The number in the cell of field `index`, or NaN if it is missing.
pub(super) fn cell_number<'a>(
    dialect: &Dialect,
    index: usize,
    cell: LineCell<'a>,
) -> Result<f64, LineFault<'a>> {
    let text = if dialect.brackets { unbracket(cell.text) } else { cell.text };
    if text.len() > TOKEN_BYTES {
        return Err(LineFault::LongToken(index, text));
    }
    let grouped = dialect.thousands || (cell.is_quoted() && dialect.decimal == b'.');
    match number::parse(text, dialect.decimal, grouped, dialect.precision) {
        _ if dialect.marks.is_stated_missing(cell.text) => Ok(f64::NAN),
        Some(value) if dialect.missing_numbers().contains(&value) => Ok(f64::NAN),
        Some(value) => Ok(value),
        None if text.is_empty() || dialect.marks.is_missing(text) => Ok(f64::NAN),
        None => Err(LineFault::NotNumber(index, cell.text)),
    }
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
    let (width, mut reader) = (projection.width(), LineReader { dialect, projection, texts });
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
            reader.read(&rest[..end], &mut values)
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
