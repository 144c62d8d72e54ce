//! The values of `map` as arrays in memory, laid out row by row as `.npy` has them.

use std::cell::Cell;
use std::sync::Arc;

use arrow_array::RecordBatch;

use super::validate::CheckedJob;
use crate::data::{ColumnView, Precision, ScalarType, Value};
use crate::engine::{Outputs, RowForm};
use crate::expr::ResultColumn;
use crate::output::{ArrayForm, AtomicFile, Heading, MapWriter, TableBuilder, TableSink};
use crate::pipeline::{Consumer, FileResult, Rows, Run};
use crate::problem::{OptionName, Problem, ProblemKind, Result, message, refuse};
use crate::task::Map;

pub(crate) struct NumberArray {
    pub values: Floats,
    pub shape: Vec<usize>,
}

/// Numbers in a job's precision.
pub(crate) enum Floats {
    F64(Vec<f64>),
    F32(Vec<f32>),
}

impl Floats {
    fn with_capacity(precision: Precision, capacity: usize) -> Self {
        match precision {
            Precision::F64 => Self::F64(Vec::with_capacity(capacity)),
            Precision::F32 => Self::F32(Vec::with_capacity(capacity)),
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::F64(values) => size_of_val(&**values),
            Self::F32(values) => size_of_val(&**values),
        }
    }

    /// A NaN's sign and payload are arbitrary, and must not reach a result.
    fn extend(&mut self, numbers: impl Iterator<Item = f64>) {
        match self {
            Self::F64(all) => all.extend(numbers.map(|it| if it.is_nan() { f64::NAN } else { it })),
            Self::F32(all) => {
                all.extend(numbers.map(|it| if it.is_nan() { f32::NAN } else { it as f32 }))
            }
        }
    }

    /// Adds the rows of a block, which holds `width` columns one after another.
    fn push_block(&mut self, block: &[f64], width: usize) {
        if width == 1 {
            return self.extend(block.iter().copied());
        }
        let rows = block.len() / width;
        for row in 0..rows {
            self.extend((0..width).map(|column| block[column * rows + row]));
        }
    }
}

impl CheckedJob<'_> {
    /// Gives `each` every good file with its array, of rows by columns. Segments add a first axis.
    pub fn arrays(
        &self,
        run: &mut Run,
        each: &mut dyn FnMut(&FileResult, NumberArray) -> Result<()>,
    ) -> Result<()> {
        let mut previous = Arc::<[ResultColumn]>::default();
        let mut consumer = |result: &mut FileResult, rows: &mut Rows| {
            if !result.is_ok() {
                return Ok(());
            }
            result.problems.extend(reordered(&result.columns, &previous));
            previous = result.columns.clone();
            let (blocks, width) = (rows.take_values(), result.columns.len());
            let mut values = Floats::with_capacity(self.plan.read.precision, blocks.len() as usize);
            let rows = blocks.len() as usize / width.max(1);
            blocks.drain(|block| {
                values.push_block(block, width);
                Ok(())
            })?;
            let shape = match self.plan.segments {
                Some(segments) => vec![rows / segments.length, segments.length, width],
                None => vec![rows, width],
            };
            each(result, NumberArray { values, shape })
        };
        let outputs = Outputs { rows: Some(RowForm::Values), ..Outputs::default() };
        self.feed.read(&self.plan, run, outputs, &mut consumer)
    }

    /// One array of items by rows by columns, where an item is a segment or else a file. `index`
    /// gets the keys of each item. It goes through `map`'s table, which matches the files' columns.
    pub fn stack(&self, run: &mut Run, index: Box<dyn TableSink + '_>) -> Result<NumberArray> {
        let (precision, segments) = (self.plan.read.precision, self.plan.segments);
        let item_rows = Cell::new(segments.map_or(0, |segments| segments.length));
        let form = segments.map_or(ArrayForm::Stacked, |it| ArrayForm::Segments(it.length));
        let mut array =
            NumberArray { values: Floats::with_capacity(precision, 0), shape: vec![0; 3] };
        let sink = StackSink {
            array: &mut array,
            item_rows: &item_rows,
            keys: 1 + self.plan.expressions.keys.len(),
            rows: 0,
            index_sink: Some(index),
            index: None,
        };
        let mut map = Map::new(MapWriter::to_sink(Box::new(sink), precision, form));
        let (outputs, mut knows_length) = (map.outputs(), segments.is_some());
        let mut consumer = |result: &mut FileResult, rows: &mut Rows| {
            if !knows_length {
                item_rows.set(result.rows as usize);
            }
            map.file(result, rows)?;
            knows_length |= result.is_ok();
            Ok(())
        };
        self.feed.read(&self.plan, run, outputs, &mut consumer)?;
        run.finish_results(|| map.finish())?;
        Ok(array)
    }
}

/// An array has no names, so nothing else would show that a file has its columns in another order.
fn reordered(columns: &[ResultColumn], previous: &[ResultColumn]) -> Option<Problem> {
    let (ours, theirs) = columns.iter().zip(previous).find(|(a, b)| a.name != b.name)?;
    let has_moved = ours.named && previous.iter().any(|column| column.name == ours.name);
    let cause = message!(
        "has '{}' where the file before has '{}', and each array keeps its file's order; {} with \
         their names puts the columns in one order",
        ours.name,
        theirs.name,
        OptionName::Columns
    );
    has_moved.then(|| Problem::warning(ProblemKind::OtherColumns, cause))
}

/// Parts a table into the numbers of its rows and the keys of each item's first row.
struct StackSink<'a> {
    array: &'a mut NumberArray,
    item_rows: &'a Cell<usize>,
    /// How many of the table's first columns are keys.
    keys: usize,
    rows: usize,
    /// The sink goes to the builder when the first batch shows the columns.
    index_sink: Option<Box<dyn TableSink + 'a>>,
    index: Option<TableBuilder<'a>>,
}

impl TableSink for StackSink<'_> {
    fn streams(&self) -> bool {
        true
    }

    fn wants_label_views(&self) -> bool {
        true
    }

    fn write(&mut self, headings: &[Heading], batch: RecordBatch) -> Result<()> {
        let (keys, results) = headings.split_at(self.keys.min(headings.len()));
        if let Some(sink) = self.index_sink.take() {
            require_numbers(results)?;
            self.index = Some(TableBuilder::new(keys, sink)?);
        }
        let index = self.index.as_mut().expect("the index has been opened");
        let columns: Vec<_> = batch.columns().iter().map(|it| ColumnView::new(it)).collect();
        let ((keys, results), item_rows) = (columns.split_at(keys.len()), self.item_rows.get());
        for row in 0..batch.num_rows() {
            if (self.rows + row).is_multiple_of(item_rows) {
                index.row(keys.iter().map(|key| key.value(row)))?;
            }
            self.array.values.extend(results.iter().map(|column| match column.value(row) {
                Value::Count(count) => count as f64,
                value => value.number().unwrap_or(f64::NAN),
            }));
        }
        self.rows += batch.num_rows();
        self.array.shape = vec![self.rows / item_rows.max(1), item_rows, results.len()];
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Option<AtomicFile>> {
        self.index.map_or(Ok(None), TableBuilder::finish)
    }
}

fn require_numbers(results: &[Heading]) -> Result<()> {
    let is_other = |(_, value_type): &&Heading| {
        !matches!(value_type.scalar_type(), ScalarType::Number | ScalarType::Count)
    };
    match results.iter().find(is_other) {
        Some((name, _)) => refuse(message!(
            "`{name}` is no number, and an array holds only numbers: leave it out of {} and {}",
            OptionName::Columns,
            OptionName::Expr
        )),
        None => Ok(()),
    }
}
