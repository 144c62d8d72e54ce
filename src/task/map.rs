//! The values themselves, written as each file is found good.

use super::matching::ColumnIndex;
use crate::error::Result;
use crate::output::{FileRows, MapWriter};
use crate::pipeline::{Consumer, FileResult, Goal, RowForm, Rows};

pub(crate) struct Map {
    pub writer: MapWriter,
    /// Only where files share a table, to warn of columns matched by position.
    index: Option<ColumnIndex>,
}

impl Map {
    pub fn new(writer: MapWriter, is_one_table: bool) -> Self {
        Self { writer, index: is_one_table.then(ColumnIndex::default) }
    }

    pub fn goal(&self) -> Goal {
        Goal { rows: Some(RowForm::Encoded(self.writer.encoder())), ..Goal::default() }
    }
}

impl Consumer for Map {
    fn file(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()> {
        let source = &result.source;
        if !result.is_ok() {
            return Ok(());
        }
        if result.cached {
            return self.writer.claim(source.relative());
        }
        let names: Vec<String> = result.columns.iter().map(|column| column.name.clone()).collect();
        let file = FileRows {
            shown: &source.shown(),
            relative: source.relative(),
            names: &names,
            rows: result.rows,
            chunks: &mut rows.encoded,
        };
        match (self.writer.add(file)?, &mut self.index) {
            (Some(misfit), _) => result.fail(misfit),
            (None, Some(index)) => _ = index.numbers(&result.columns, &mut result.remarks),
            (None, None) => {}
        }
        Ok(())
    }
}
