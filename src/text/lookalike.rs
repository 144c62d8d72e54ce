//! Recognises damaged rows that look like text, and text that looks like a row.
//!
//! Detection asks these questions of the lines above the table, and `reject` of those within and
//! below it.

use super::class::{Class, starts_with_number};
use super::dialect::{Dialect, Separator};
use super::split::LineCells;
use crate::data::FieldKind;

impl Dialect {
    /// The texts in a line's numeric fields, if it has as many fields as a row.
    fn numeric_cells<'a>(&self, line: &'a [u8]) -> Option<impl Iterator<Item = &'a [u8]>> {
        let count = self.cells(line).take(self.fields.len() + 1).count();
        let cells = self.cells(line).zip(&self.fields);
        let numeric = cells.filter(|(_, field)| field.kind == FieldKind::Number);
        (self.required..=self.fields.len())
            .contains(&count)
            .then(|| numeric.map(|(cell, _)| cell.text))
    }

    /// The one text that stands in place of all of a row's numbers, as in `ERR,ERR`.
    pub(super) fn filler<'a>(&self, line: &'a [u8]) -> Option<&'a [u8]> {
        let mut cells = self.numeric_cells(line)?;
        let first = cells.next()?;
        let is_text = matches!(Class::of(first, &self.marks), Class::Word | Class::Placeholder);
        (is_text && cells.all(|text| text == first)).then_some(first)
    }

    /// The `########` that a spreadsheet wrote for a row's first cell. It makes the row look like a
    /// comment.
    pub(super) fn overflowed_cell<'a>(&self, line: &'a [u8]) -> Option<&'a [u8]> {
        let is_hashes = |text: &[u8]| text.len() >= 3 && text.iter().all(|&byte| byte == b'#');
        let first = self.cells(line).next().filter(|cell| is_hashes(cell.text))?.text;
        let is_value = |text: &[u8]| Class::of(text, &self.marks).is_value();
        let fits = |text: &[u8]| text.is_empty() || is_value(text) || is_hashes(text);
        let is_row = self.numeric_cells(line)?.all(fits)
            && self.numeric_cells(line)?.any(is_value)
            && !self.marks.opens_stated_comment(first);
        is_row.then_some(first)
    }

    /// Whether a line would be a row if its label had no separator in it, as `New York 1 2` has.
    pub(super) fn has_split_label(&self, line: &[u8]) -> bool {
        if self.dated || self.fields.first().is_none_or(|field| field.kind != FieldKind::Text) {
            return false;
        }
        let extra = self.cells(line).count().saturating_sub(self.fields.len());
        let fits =
            |text, kind| kind != FieldKind::Number || Class::of(text, &self.marks).is_value();
        let mut aligned = self.cells(line).skip(extra).zip(&self.fields);
        extra > 0
            && !self.cells(line).any(|cell| matches!(cell.text, [.., b':' | b'=']))
            && aligned.all(|(cell, field)| fits(cell.text, field.kind))
    }

    /// Counts the words in a line that starts like `99.8% CPU use`, with a word where a row has its
    /// second number. Any other line gives 0.
    pub(super) fn words_after_number(&self, line: &[u8]) -> usize {
        let text = match self.separator {
            Separator::Blank if self.fields.iter().any(|field| field.kind == FieldKind::Text) => {
                return 0;
            }
            Separator::Blank => line,
            _ if self.cells(line).count() >= self.required => return 0,
            _ => self.cells(line).next().unwrap_or_default().text,
        };
        let mut parts = LineCells::new(text, &Separator::Blank, false).map(|cell| cell.text);
        let is_word = |part: &&[u8]| Class::of(part, &self.marks) == Class::Word;
        if parts.next().is_some_and(starts_with_number)
            && parts.next().as_ref().is_some_and(is_word)
        {
            1 + parts.filter(is_word).count()
        } else {
            0
        }
    }
}
