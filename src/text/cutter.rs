//! Cuts a file's text into its tables, so that each can be read as a file of its own.

use std::ops::Range;

use super::detect::Head;
use super::options::{Arrangement, ReadOptions, TablePart};
use super::projection::Projection;
use super::review::{Judge, Reviewed};
use super::tables::{Relation, TableStart, names_of};
use super::{Dialect, Reader};
use crate::data::{Columns, TextPool};

/// One table's text: its titles and settings, its rows, and the footer if it is the last.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TableText {
    pub bytes: Range<u64>,
    part: TablePart,
}

impl TableText {
    /// The options for reading it, given those for the file.
    pub fn options(&self, file: &ReadOptions) -> ReadOptions {
        let skip_rows = file.skip_rows.filter(|_| self.bytes.start == 0);
        ReadOptions { skip_rows, part: self.part.clone(), ..file.clone() }
    }
}

/// Takes all the blocks of a file in order, and then says where its tables are.
pub(crate) struct TableCutter<'a> {
    dialect: &'a Dialect,
    options: &'a ReadOptions,
    projection: Projection,
    judge: Judge,
    declared_marks: Vec<String>,
    length: u64,
    columns: Columns,
}

impl<'a> TableCutter<'a> {
    /// The options with which to detect the file. Tables show in the widths of lines, so lines are
    /// taken for rows here even if they will not be read so.
    pub fn options(file: &ReadOptions) -> ReadOptions {
        let is_by_line = !file.arrangement.ignores_lines();
        let arrangement = if is_by_line { file.arrangement } else { Arrangement::Lines };
        ReadOptions { arrangement, explains: false, ..file.clone() }
    }

    pub fn new(head: &'a Head, options: &'a ReadOptions) -> Self {
        let length = head.data_start as u64;
        let findings = head.findings.as_deref();
        Self {
            dialect: &head.dialect,
            options,
            projection: Projection::all_numbers(&head.dialect),
            judge: Judge::new(head.lines_before, head.findings.clone()).cutting(length),
            declared_marks: findings.map_or(Vec::new(), |findings| findings.declared_marks.clone()),
            length,
            columns: Columns::default(),
        }
    }

    pub fn add_block(&mut self, block: &[u8], reader: &mut Reader) {
        let Self { dialect, options, ref projection, .. } = *self;
        let texts = &mut TextPool::default();
        let notes = reader.read(dialect, projection, block, &mut self.columns, texts);
        // A judge that is cutting fails nothing.
        let _ = self.judge.block(&notes, Reviewed { dialect, projection, options });
        self.judge.advance(block.len());
        self.length += block.len() as u64;
    }

    /// There is always one, though it may have no rows.
    pub fn finish(self) -> Vec<TableText> {
        let starts = self.judge.into_starts();
        let ends = starts.iter().skip(1).map(|start| start.top.offset).chain([self.length]);
        let text = |(index, (start, end)): (usize, (&TableStart, u64))| {
            let has_subtitle = start.relation == Relation::SameSubtitle;
            let part = TablePart {
                lines_before: start.top.line,
                is_followed: index + 1 < starts.len(),
                declared_marks: if index == 0 { Vec::new() } else { self.declared_marks.clone() },
                names: if has_subtitle { names_of(self.dialect) } else { Vec::new() },
            };
            TableText { bytes: start.top.offset..end, part }
        };
        starts.iter().zip(ends).enumerate().map(text).collect()
    }
}
