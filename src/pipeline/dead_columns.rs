//! Spots a channel that gives numbers in one file, and nothing or only a word such as `OVER` in the next.
//!
//! Each file's columns follow from that file alone, where such a column looks like a spacer or a
//! label and is left out. Only a neighbour can show that it was not meant as one.

use std::sync::Arc;

use super::FileResult;
use crate::data::FieldKind;
use crate::engine::Layout;
use crate::escape::escaped_bytes;
use crate::expr::ResultColumn;
use crate::problem::{Message, OptionName, Problem, ProblemKind, message};
use crate::source::Source;
use crate::text::Findings;

/// A field that a job of all numeric columns left out, because it held one word throughout, or nothing.
#[derive(Clone)]
pub(crate) struct LeftOutField {
    /// It counts from 1, as a result's does.
    position: u32,
    name: Option<String>,
    word: String,
}

impl LeftOutField {
    pub(super) fn all_of(layout: &Layout, findings: Option<&Findings>) -> Vec<Self> {
        let projection = &layout.binding.projection;
        let (dialect, fields) = (&layout.dialect, &layout.dialect.fields);
        if !projection.takes_all_numbers || dialect.width() == fields.len() {
            return Vec::new();
        }
        let mut words = findings.map_or(&[][..], Findings::watched_words).iter().peekable();
        let mut left_out = Vec::new();
        for ((index, field), columns) in fields.iter().enumerate().zip(projection.by_field()) {
            let word = words.next_if(|(watched, _)| *watched == index);
            if columns.is_empty() && (word.is_some() || field.kind == FieldKind::Empty) {
                let word = word.map_or(String::new(), |(_, word)| escaped_bytes(word).into());
                left_out.push(Self { position: index as u32 + 1, name: field.name.clone(), word });
            }
        }
        left_out
    }

    fn is(&self, column: &ResultColumn) -> bool {
        column.position == Some(self.position)
            && self.name.as_ref() == column.named.then_some(&column.name)
    }
}

struct FileColumns {
    source: Arc<Source>,
    columns: Arc<[ResultColumn]>,
    left_out: Vec<LeftOutField>,
}

/// Compares each file with the one before it, and warns once.
#[derive(Default)]
pub(super) struct DeadColumns {
    previous: Option<FileColumns>,
    has_warned: bool,
}

impl DeadColumns {
    pub fn review(&mut self, result: &mut FileResult) {
        // Most files share their neighbour's columns and leave none out, and need no closer look.
        let is_alike = self.previous.as_ref().is_some_and(|previous| {
            Arc::ptr_eq(&previous.columns, &result.columns) && result.left_out.is_empty()
        });
        if is_alike || self.has_warned || result.rows == 0 || !result.is_ok() {
            return;
        }
        let (source, columns) = (result.source.clone(), result.columns.clone());
        let left_out = std::mem::take(&mut result.left_out);
        let file = FileColumns { source, columns, left_out };
        if let Some(previous) = &self.previous
            && let Some(warning) = warning(&file, previous).or_else(|| warning(previous, &file))
        {
            result.problems.push(warning);
            self.has_warned = true;
        }
        self.previous = Some(file);
    }
}

fn warning(dead: &FileColumns, live: &FileColumns) -> Option<Problem> {
    let width = |file: &FileColumns| file.columns.len() + file.left_out.len();
    // A field that both files leave out needs no search among the columns.
    let is_shared = |field: &&LeftOutField| {
        live.left_out.binary_search_by_key(&field.position, |it| it.position).is_ok()
    };
    let field = dead.left_out.iter().find(|field| !is_shared(field))?;
    let column =
        live.columns.iter().find(|it| field.is(it)).filter(|_| width(dead) == width(live))?;
    let (found, remedy) = match &*field.word {
        "" => ("nothing".into(), Message::from(OptionName::KeepEmptyColumns)),
        word => (format!("only '{word}'"), OptionName::Missing.with(word).into()),
    };
    let cause = message!(
        "column '{}' holds {found} in {}, where it is left out, but numbers in the file next to \
         that; {} keeps it as missing values",
        column.name,
        dead.source.shown(),
        remedy
    );
    Some(Problem::warning(ProblemKind::TextColumn, cause))
}
