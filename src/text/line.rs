//! The plain reader, which takes one line at a time in any dialect.
//!
//! It defines what a line means. The faster readers hand it every line that they cannot read, and
//! tests hold them to its bits. `block` runs it over many lines.

use super::class::starts_with_number;
use super::dialect::Dialect;
use super::likeness::Likeness;
use super::limits::{LINE_BYTES, TOKEN_BYTES};
use super::marks::is_cell_error;
use super::number;
use super::projection::Projection;
use super::reject::{LineFault, Reject};
use super::split::{LineCell, Quoting, trim_line, unbracket};
use super::syntax::LineSyntax;
use crate::data::{FieldKind, TextPool};

/// What one line turned out to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Line<R = Reject> {
    Row,
    /// A row that deserves a warning.
    DoubtfulRow(R),
    Blank,
    /// A row with nothing in it, which is passed over: all its fields are empty, or it is a blank
    /// line in a single column.
    Empty,
    Comment,
    Rejected(R),
}

/// Reads the lines of one file into the columns that a job uses.
pub(super) struct LineReader<'a> {
    pub dialect: &'a Dialect,
    pub projection: &'a Projection,
    pub texts: &'a mut TextPool,
    /// Where rows are wrapped, how many numbers have been read since the start of a row.
    pub numbers: usize,
}

impl Dialect {
    /// Appends all the numbers of a row, as [`LineReader::read`] does.
    pub fn read_line(&self, line: &[u8], values: &mut Vec<f64>) -> Line {
        let (projection, texts) = (&Projection::all_numbers(self), &mut TextPool::default());
        LineReader::new(self, projection, texts).read(line, values)
    }

    /// Makes a valid row doubtful if it has a number in a watched text field, where it is left out.
    fn check_watched_fields<'l>(&self, line: &'l [u8]) -> Line<LineFault<'l>> {
        let Some(&last) = self.watched.last() else { return Line::Row };
        let mut cells = self.syntax.cells(line).enumerate().take(last + 1);
        cells
            .find(|(index, cell)| self.watches(*index) && number::plain_form(cell.text).is_some())
            .map_or(Line::Row, |(index, cell)| {
                Line::DoubtfulRow(LineFault::NumberInText(index, cell.text))
            })
    }

    fn is_empty(&self, line: &[u8]) -> bool {
        // In a single column, only quotes can tell an empty field from a blank line.
        let is_quoted_gap = self.has_blank_rows() && line == b"\"\"";
        !is_quoted_gap
            && !line.first().is_some_and(u8::is_ascii_digit)
            && self.syntax.cells(line).all(|cell| cell.text.is_empty())
    }

    /// Whether a line is a row rather than a title or a total, though a field that the job does not
    /// use holds no number. `fault` is that field.
    fn is_row_despite(&self, fault: usize, line: &[u8]) -> bool {
        let mut cells = self.syntax.cells(line).map(|cell| cell.text);
        let first = cells.next().unwrap_or_default();
        if !self.syntax.separator.is_blank() {
            return !self.is_header(line)
                && (fault > 0 || starts_with_number(first) || is_cell_error(first));
        }
        // Between blanks, `100 rows written` has the fields of a row.
        let is_word = |cell: &&[u8]| cell.first().is_some_and(u8::is_ascii_alphabetic);
        let is_sentence = fault == 1 && cells.take(2).filter(is_word).count() == 2;
        starts_with_number(first) && !is_sentence
    }
}

impl<'a> LineReader<'a> {
    pub fn new(dialect: &'a Dialect, projection: &'a Projection, texts: &'a mut TextPool) -> Self {
        Self { dialect, projection, texts, numbers: 0 }
    }

    /// Appends a row's values: one for each column, or any number where lines are not rows. `line`
    /// has no line end, though the CR of a CRLF may remain.
    pub fn read(&mut self, line: &[u8], values: &mut Vec<f64>) -> Line {
        match self.examine(line, values) {
            Line::Row => Line::Row,
            Line::DoubtfulRow(_) => Line::DoubtfulRow(Reject::DOUBTFUL_ROW),
            Line::Blank => Line::Blank,
            Line::Empty => Line::Empty,
            Line::Comment => Line::Comment,
            Line::Rejected(fault) => {
                Line::Rejected(Reject::of(fault, trim_line(line), self.dialect))
            }
        }
    }

    /// As [`Self::read`], but says what is wrong with a line rather than what it could be.
    pub fn examine<'l>(&mut self, line: &'l [u8], values: &mut Vec<f64>) -> Line<LineFault<'l>>
    where
        'a: 'l,
    {
        let dialect = self.dialect;
        if line.len() > LINE_BYTES {
            return Line::Rejected(LineFault::LongLine);
        }
        let line = trim_line(line);
        if let Some(comment) = dialect.syntax.marks.comment(line.trim_ascii_start()) {
            return self.read_comment(line, comment, values);
        }
        if dialect.is_empty(line) {
            return self.read_empty(line, values);
        }
        match self.read_row(line, values) {
            Ok(()) if self.projection.takes_all_numbers => dialect.check_watched_fields(line),
            Ok(()) => Line::Row,
            Err(fault) => Line::Rejected(fault),
        }
    }

    fn read_empty<R>(&self, line: &[u8], values: &mut Vec<f64>) -> Line<R> {
        let Dialect { syntax, arrangement, .. } = self.dialect;
        if self.dialect.has_blank_rows() {
            Line::Empty
        } else if line.is_empty()
            || arrangement.ignores_lines()
            || syntax.cells(line).nth(1).is_none()
        {
            Line::Blank
        } else if syntax.marks.keeps_empty_rows {
            values.resize(values.len() + self.projection.width(), f64::NAN);
            Line::Row
        } else {
            Line::Empty
        }
    }

    /// Reads a line that starts like a comment. Where rows start with a label, a line such as `#12`
    /// or `@home` may be a row instead.
    fn read_comment<'l>(
        &mut self,
        line: &'l [u8],
        comment: &[u8],
        values: &mut Vec<f64>,
    ) -> Line<LineFault<'l>>
    where
        'a: 'l,
    {
        let (dialect, marks) = (self.dialect, &self.dialect.syntax.marks);
        if comment.starts_with(b"##")
            && let Some(hashes) = Likeness::of(line, dialect).overflowed_cell()
        {
            return Line::Rejected(LineFault::Overflowed(hashes));
        }
        // All its numbers count here, so that what is a comment does not depend on the job.
        let has_row_of_numbers = || {
            let (projection, texts) = (&Projection::all_numbers(dialect), &mut TextPool::default());
            LineReader::new(dialect, projection, texts).read_row(line, &mut Vec::new()).is_ok()
        };
        if !dialect.starts_with_label()
            || comment.first().is_none_or(u8::is_ascii_whitespace)
            || marks.opens_stated_comment(line.trim_ascii_start())
            || !has_row_of_numbers()
        {
            return Line::Comment;
        }
        let read = match marks.has_stated_comments() {
            true => self.read_row(line, values),
            false => Err(LineFault::CommentOrRow),
        };
        read.map_or_else(Line::Rejected, |()| Line::Row)
    }

    /// Reads a row and the comment that may follow it. It appends nothing if the row has a fault.
    fn read_row<'l>(&mut self, line: &'l [u8], values: &mut Vec<f64>) -> Result<(), LineFault<'l>>
    where
        'a: 'l,
    {
        let (dialect, before) = (self.dialect, values.len());
        let mut attempt = |line| {
            let read = match dialect.arrangement.row_length() {
                None => self.read_fields(line, values),
                Some(length) => self.read_numbers(line, length, values),
            };
            read.inspect_err(|_| values.truncate(before))
        };
        attempt(line).or_else(|fault| {
            let mut cells = dialect.syntax.cells(line);
            let Some(last) = cells.nth(dialect.fewest_fields().saturating_sub(1)) else {
                return Err(fault);
            };
            match dialect.syntax.marks.comments_after_blanks(&line[last.tail..]).next() {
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
        let cells = dialect.syntax.cells(line).enumerate();
        for ((index, cell), columns) in cells.zip(projection.by_field()) {
            count += 1;
            let is_checked = columns.iter().any(|column| column.conversion.checks_number());
            let unused_fault = match dialect.fields.get(index).map(|field| field.kind) {
                _ if cell.quoting == Quoting::Unclosed => return Err(LineFault::OpenQuote(index)),
                Some(FieldKind::Number) if is_checked => None,
                Some(FieldKind::Number) => dialect.syntax.number(index, cell).err(),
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
        // A row may lack the text fields at its end, or any fields if it is to be padded.
        values.resize(row_end, f64::NAN);
        if count < dialect.fewest_fields() { Err(LineFault::FieldCount) } else { Ok(()) }
    }

    /// Reads any count of numbers, which go to the `length` fields of a row in turn. Empty fields
    /// are missing values, except at the end of the line.
    fn read_numbers<'l>(
        &mut self,
        line: &'l [u8],
        length: usize,
        values: &mut Vec<f64>,
    ) -> Result<(), LineFault<'l>>
    where
        'a: 'l,
    {
        let Self { dialect, projection, .. } = *self;
        let mut filled = (values.len(), self.numbers);
        for (index, cell) in dialect.syntax.cells(line).enumerate() {
            let field = (self.numbers + index) % length;
            let start = projection.columns.partition_point(|column| column.field < field);
            let columns = projection.columns[start..].iter().take_while(|it| it.field == field);
            let is_checked = columns.clone().any(|column| column.conversion.checks_number());
            // Numbers that run together would shift every later field of a wrapped row.
            if !is_checked && (length > 1 || !starts_with_number(cell.text)) {
                dialect.syntax.number(index, cell)?;
            }
            for column in columns {
                values.push(dialect.convert(&column.conversion, index, cell, self.texts)?);
            }
            if !cell.text.is_empty() {
                filled = (values.len(), self.numbers + index + 1);
            }
        }
        values.truncate(filled.0);
        self.numbers = filled.1;
        Ok(())
    }
}

impl LineSyntax {
    /// The number in the cell of field `index`, or NaN if it is missing.
    pub(super) fn number<'a>(
        &self,
        index: usize,
        cell: LineCell<'a>,
    ) -> Result<f64, LineFault<'a>> {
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
