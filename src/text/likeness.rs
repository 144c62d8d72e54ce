//! Measures how much a line resembles a row of a table.
//!
//! This is the one answer to "is this nearly a row?". The rules for the lines above the rows, and
//! those for the lines among and below them, all ask a [`Likeness`].

use super::class::{Class, runs_together, starts_with_number};
use super::dialect::{Dialect, is_summary_label};
use super::marks::is_cell_error;
use super::shape::{ClassedCell, LineShape};
use super::split::{LineCells, is_bracket};
use super::syntax::Separator;
use crate::data::FieldKind;

/// A line's cells, held against the fields of a dialect.
pub(super) struct Likeness<'a> {
    pub dialect: &'a Dialect,
    pub text: &'a [u8],
    pub cells: Vec<ClassedCell<'a>>,
    pub shape: LineShape,
    /// These three count only where rows have numbers, or nothing.
    pub numbers: usize,
    pub damaged: usize,
    pub words: usize,
    /// Some cell is several numbers with nothing between them.
    pub joined: bool,
    /// Some damaged number may be a unit, such as `1/s`.
    pub has_unit: bool,
    pub has_all_fields: bool,
}

impl<'a> Likeness<'a> {
    pub fn of(text: &'a [u8], dialect: &'a Dialect) -> Self {
        // Cells far past the last field say nothing more, and a line may have millions.
        let most = 2 * dialect.fields.len() + 64;
        let cells: Vec<_> = dialect.syntax.entries(text).take(most).collect();
        let shape = LineShape::of(cells.iter().copied(), &dialect.syntax.separator);
        let is_loose = dialect.arrangement.ignores_lines();
        let (mut numbers, mut damaged, mut words) = (0, 0, 0);
        let (mut joined, mut has_unit) = (false, false);
        for (index, cell) in cells.iter().enumerate() {
            let kind = dialect.fields.get(index).map(|field| field.kind);
            let is_date = index == 0 && dialect.dated;
            match cell.class {
                Class::Word if kind != Some(FieldKind::Text) || is_date => words += 1,
                _ if kind != Some(FieldKind::Number) && !is_loose => {}
                // `12.34.56` is a time, or two numbers.
                Class::Stamp if !runs_together(cell.text) => words += 1,
                Class::Damaged | Class::Stamp => {
                    damaged += 1;
                    has_unit |= cell.text.iter().any(|byte| b"/^[".contains(byte));
                    joined |= cell.text.contains(&b'.') && runs_together(cell.text);
                }
                class => numbers += usize::from(class.is_number()),
            }
        }
        let has_all_fields =
            is_loose || (shape.fields >= dialect.required && shape.filled <= dialect.fields.len());
        Self {
            dialect,
            text,
            cells,
            shape,
            numbers,
            damaged,
            words,
            joined,
            has_unit,
            has_all_fields,
        }
    }

    /// The cells that are not empty.
    pub fn filled(&self) -> impl Iterator<Item = &ClassedCell<'a>> + Clone {
        self.cells.iter().filter(|cell| cell.class != Class::Empty)
    }

    pub fn is_names(&self) -> bool {
        self.has_all_fields && self.words > 0 && self.numbers == 0
    }

    /// Whether it has numbers, whole or damaged, and no words in their places.
    pub fn is_numeric(&self) -> bool {
        self.words == 0 && self.numbers + self.damaged > 0 && !self.shape.is_setting
    }

    /// Whether a line that starts with text may be a damaged row.
    pub fn resembles_row(&self) -> bool {
        let first = self.cells.first().map_or(&[][..], |cell| cell.text);
        if is_summary_label(first) || matches!(first, [.., b':' | b'=']) {
            return false;
        }
        let Self { dialect, words, has_all_fields, .. } = *self;
        let numbers = self.shape.numbers + self.damaged;
        let is_delimited = !dialect.syntax.separator.is_blank();
        (numbers > 0 && (words == 0 || (has_all_fields && words <= numbers)))
            || (dialect.starts_with_label() && is_delimited && has_all_fields)
    }

    pub fn starts_with_value(&self) -> bool {
        let Some(first) = self.filled().next() else { return false };
        // NULs are what a crash leaves in place of the rows before this one.
        let lead = first.text.iter().take_while(|&byte| is_bracket(byte) || *byte == 0).count();
        // `(1 2 3)` is a row, but `(3 rows)` is not.
        let is_enclosed = lead > 0 || self.text.trim_ascii_start().first().is_some_and(is_bracket);
        let rest = &first.text[lead..];
        let is_number = starts_with_number(rest) && (lead == 0 || !rest.contains(&b' '));
        is_cell_error(first.text)
            || ((is_number || first.class.is_value()) && (!is_enclosed || self.shape.words == 0))
    }

    /// The cells in the numeric fields, if the line has as many fields as a row.
    fn numeric_cells(&self) -> Option<impl Iterator<Item = &ClassedCell<'a>> + Clone> {
        let Dialect { fields, required, .. } = self.dialect;
        let numeric = self.cells.iter().zip(fields).filter(|(_, it)| it.kind == FieldKind::Number);
        (*required..=fields.len()).contains(&self.cells.len()).then(|| numeric.map(|(it, _)| it))
    }

    /// The one text that stands in place of all of a row's numbers, as in `ERR,ERR`.
    pub fn filler(&self) -> Option<&'a [u8]> {
        let mut cells = self.numeric_cells()?;
        let first = cells.next()?;
        let is_text = matches!(first.class, Class::Word | Class::Placeholder);
        (is_text && cells.all(|cell| cell.text == first.text)).then_some(first.text)
    }

    /// The `########` that a spreadsheet wrote for a row's first cell. It makes the row look like a
    /// comment.
    pub fn overflowed_cell(&self) -> Option<&'a [u8]> {
        let is_hashes = |text: &[u8]| text.len() >= 3 && text.iter().all(|&byte| byte == b'#');
        let first = self.cells.first().filter(|cell| is_hashes(cell.text))?.text;
        let fits = |cell: &ClassedCell| {
            cell.class == Class::Empty || cell.class.is_value() || is_hashes(cell.text)
        };
        let is_row = self.numeric_cells()?.all(fits)
            && self.numeric_cells()?.any(|cell| cell.class.is_value())
            && !self.dialect.syntax.marks.opens_stated_comment(first);
        is_row.then_some(first)
    }

    /// Whether it would be a row if its label had no separator in it, as `New York 1 2` has.
    pub fn has_split_label(&self) -> bool {
        let fields = &self.dialect.fields;
        let extra = self.cells.len().saturating_sub(fields.len());
        let mut aligned = self.cells[extra..].iter().zip(fields);
        self.dialect.starts_with_label()
            && extra > 0
            && !self.cells.iter().any(|cell| matches!(cell.text, [.., b':' | b'=']))
            && aligned.all(|(cell, field)| field.kind != FieldKind::Number || cell.class.is_value())
    }

    /// Counts the words in a line that starts like `99.8% CPU use`, with a word where a row has its
    /// second number. Any other line gives 0.
    pub fn words_after_number(&self) -> usize {
        let Dialect { syntax, fields, required, .. } = self.dialect;
        let text = match syntax.separator.is_blank() {
            true if fields.iter().any(|field| field.kind == FieldKind::Text) => return 0,
            true => self.text,
            false if self.cells.len() >= *required => return 0,
            false => self.cells.first().map_or(&[][..], |cell| cell.text),
        };
        let mut parts = LineCells::new(text, &Separator::Blank, false).map(|cell| cell.text);
        let is_word = |part: &&[u8]| Class::of(part, &syntax.marks) == Class::Word;
        if parts.next().is_some_and(starts_with_number)
            && parts.next().as_ref().is_some_and(is_word)
        {
            1 + parts.filter(is_word).count()
        } else {
            0
        }
    }

    /// Whether it is several words, and its only figures are years, as in a copyright line.
    pub fn is_credit(&self) -> bool {
        let is_year = |run: &[u8]| matches!(run, [b'1', b'9', _, _] | [b'2', b'0', _, _]);
        let runs = |wanted: fn(&u8) -> bool| {
            self.text.split(move |byte| !wanted(byte)).filter(|run| !run.is_empty())
        };
        let has_blanks = self.cells.first().is_some_and(|cell| cell.text.contains(&b' '));
        self.shape.word_first
            && (has_blanks || self.words > 0)
            && (runs(u8::is_ascii_alphabetic).count() >= 2 || self.text.starts_with(b"Copyright"))
            && runs(u8::is_ascii_digit).next().is_some()
            && runs(u8::is_ascii_digit).all(is_year)
            && !self.has_split_label()
    }
}
