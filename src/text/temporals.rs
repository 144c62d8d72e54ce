//! Finds out which of a file's fields hold times or clock readings, and how those are written.
//!
//! It looks only at the fields that a job asks about, so other jobs pay nothing for times.

use std::sync::Arc;

use super::dialect::Dialect;
use super::number::non_finite;
use super::split::trim_line;
use super::time::{self, Temporal, TimeOptions};
use crate::data::FieldKind;
use crate::problem::Message;

/// The lengths of sample to try. The first nearly always settles a field.
pub(crate) const TIME_SAMPLES: [usize; 2] = [64 << 10, 1 << 20];

/// The fields that hold times or clock readings, in order. A field whose dates could be read in
/// several ways has the message that says so.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Temporals(Vec<(usize, Result<Temporal, Message>)>);

impl Temporals {
    pub fn of(&self, field: usize) -> Option<&Result<Temporal, Message>> {
        let place = self.0.binary_search_by_key(&field, |(field, _)| *field).ok()?;
        Some(&self.0[place].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = &(usize, Result<Temporal, Message>)> {
        self.0.iter()
    }

    /// Examines `fields`, which are text fields in order, in the whole lines of `rows`. Where the
    /// user stated patterns, numeric fields are held to those too, and one that matches becomes a
    /// text field of `dialect`. Also says whether more rows could change the answer.
    pub fn find(
        dialect: &mut Arc<Dialect>,
        rows: &[u8],
        fields: &[usize],
        options: &TimeOptions,
    ) -> (Self, bool) {
        let original = dialect.clone();
        let mut sample =
            RowSample { dialect: &original, rest: rows, rows: Vec::new(), has_ended: false };
        let mut found = Vec::new();
        for &field in fields {
            let temporal = time::detect(sample.column(field), options).transpose();
            found.extend(temporal.map(|temporal| (field, temporal)));
        }
        if !options.patterns.is_empty() && !original.arrangement.ignores_lines() {
            let numeric = |field: &usize| original.fields[*field].kind == FieldKind::Number;
            for field in (0..original.fields.len()).filter(numeric) {
                if let Some(temporal) = time::by_pattern(sample.column(field), options) {
                    Arc::make_mut(dialect).make_text(field);
                    found.push((field, Ok(temporal)));
                }
            }
            found.sort_by_key(|(field, _)| *field);
        }
        (Self(found), sample.has_ended)
    }
}

/// Cuts lines into cells as they are needed, and only once for all fields.
struct RowSample<'a> {
    dialect: &'a Dialect,
    rest: &'a [u8],
    rows: Vec<Vec<&'a [u8]>>,
    /// Whether some field has asked for more rows than there are.
    has_ended: bool,
}

impl<'a> RowSample<'a> {
    fn row(&mut self, index: usize) -> Option<&[&'a [u8]]> {
        while self.rows.len() <= index && !self.rest.is_empty() {
            let end = memchr::memchr(self.dialect.syntax.line_end, self.rest);
            let line =
                trim_line(self.rest.split_off(..end.map_or(self.rest.len(), |end| end + 1))?);
            if self.dialect.syntax.marks.comment(line.trim_ascii_start()).is_none() {
                self.rows.push(self.dialect.syntax.cells(line).map(|cell| cell.text).collect());
            }
        }
        self.has_ended |= self.rows.len() <= index;
        self.rows.get(index).map(Vec::as_slice)
    }

    /// The cells of one field that are not missing.
    fn column(&mut self, field: usize) -> impl Iterator<Item = &'a [u8]> {
        let marks = &self.dialect.syntax.marks;
        let cells = (0..).map_while(move |index| Some(self.row(index)?.get(field).copied()));
        cells.flatten().filter(move |cell| {
            !cell.is_empty() && !marks.is_missing(cell) && non_finite(cell).is_none()
        })
    }
}
