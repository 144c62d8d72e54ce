//! Builds a table from whole blocks of values. It only decides where each batch ends, and leaves the
//! copying to whichever thread encodes that batch.

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use super::table::{BATCH_TEXT_BYTES, BatchShape, UnbuiltBatch};
use super::{AtomicFile, Heading, TableSink};
use crate::data::{ColumnBuilder, ScalarType, TextPool};
use crate::problem::Result;

/// What the blocks of one file have in common.
pub(super) struct BlockSource {
    /// It fills a first column of text.
    pub label: Option<String>,
    /// For each other column of the table, which of the block's it is.
    pub order: Vec<usize>,
}

struct TableBlock {
    source: Arc<BlockSource>,
    /// Column by column.
    values: Vec<f64>,
    texts: TextPool,
    rows: usize,
}

impl TableBlock {
    /// Its columns in the table's order, with their types.
    fn columns(&self, shape: &BatchShape) -> impl Iterator<Item = (&[f64], ScalarType)> {
        let headings = &shape.headings[usize::from(self.source.label.is_some())..];
        self.source.order.iter().zip(headings).map(|(column, (_, value_type))| {
            (&self.values[column * self.rows..][..self.rows], value_type.scalar_type())
        })
    }

    fn copy_to(&self, mut builders: &mut [ColumnBuilder], rows: Range<usize>, shape: &BatchShape) {
        if let Some(label) = &self.source.label {
            builders[0].push_repeated(label, rows.len());
            builders = &mut builders[1..];
        }
        for (builder, (cells, scalar_type)) in builders.iter_mut().zip(self.columns(shape)) {
            let cells = &cells[rows.clone()];
            match scalar_type {
                ScalarType::Number => builder.push_numbers(cells),
                ScalarType::Time(_) => builder.push_times(cells),
                _ => cells.iter().for_each(|&it| builder.push(self.texts.value(it, scalar_type))),
            }
        }
    }
}

pub(super) struct BlockTable<'a> {
    sink: Box<dyn TableSink + 'a>,
    shape: Arc<BatchShape>,
    /// The rows of the next batch.
    pieces: Vec<(Arc<TableBlock>, Range<usize>)>,
    rows: usize,
    text_bytes: usize,
    has_written: bool,
}

impl<'a> BlockTable<'a> {
    pub fn new(headings: &[Heading], sink: Box<dyn TableSink + 'a>) -> Result<Self> {
        let shape = Arc::new(BatchShape::new(headings, &*sink)?);
        Ok(Self { sink, shape, pieces: Vec::new(), rows: 0, text_bytes: 0, has_written: false })
    }

    /// The columns, once their types can no longer change.
    pub fn fixed_headings(&self) -> Option<&[Heading]> {
        (self.has_written && !self.sink.takes_new_types()).then_some(&self.shape.headings)
    }

    /// Changes the types of columns that have had no value. A missing cell is the same in all types.
    pub fn retype(&mut self, headings: &[Heading]) -> Result<()> {
        self.shape = Arc::new(BatchShape::new(headings, &*self.sink)?);
        Ok(())
    }

    /// Takes equally long columns, one after another, whose texts are in `texts`.
    pub fn add(
        &mut self,
        source: &Arc<BlockSource>,
        values: Vec<f64>,
        texts: TextPool,
    ) -> Result<()> {
        let rows = values.len() / source.order.len();
        let (block, mut done) =
            (Arc::new(TableBlock { source: source.clone(), values, texts, rows }), 0);
        while done < rows {
            let taken = self.take_rows(&block, done);
            self.pieces.push((block.clone(), done..done + taken));
            done += taken;
            if self.shape.is_full(self.rows, self.text_bytes) {
                self.write_batch()?;
            }
        }
        Ok(())
    }

    /// Counts a block's rows from `first` on into the batch, until that is full. Returns how many.
    fn take_rows(&mut self, block: &TableBlock, first: usize) -> usize {
        let label_bytes = block.source.label.as_ref().map_or(0, String::len);
        let is_text = |(cells, scalar_type)| (scalar_type == ScalarType::Text).then_some(cells);
        let texts: Vec<&[f64]> = block.columns(&self.shape).filter_map(is_text).collect();
        let (most, mut taken) = ((block.rows - first).min(self.shape.most_rows - self.rows), 0);
        if texts.is_empty() {
            taken = most.min((BATCH_TEXT_BYTES - self.text_bytes).div_ceil(label_bytes.max(1)));
            self.text_bytes += taken * label_bytes;
        }
        while taken < most && self.text_bytes < BATCH_TEXT_BYTES {
            let text =
                |cells: &&[f64]| block.texts.value(cells[first + taken], ScalarType::Text).text();
            self.text_bytes +=
                label_bytes + texts.iter().filter_map(text).map(str::len).sum::<usize>();
            taken += 1;
        }
        self.rows += taken;
        taken
    }

    fn write_batch(&mut self) -> Result<()> {
        let (shape, pieces, rows) =
            (self.shape.clone(), take(&mut self.pieces), take(&mut self.rows));
        (self.text_bytes, self.has_written) = (0, true);
        let work = Box::new(move || {
            let mut builders = shape.builders(rows);
            pieces.into_iter().for_each(|(block, rows)| block.copy_to(&mut builders, rows, &shape));
            shape.batch(&mut builders, rows)
        });
        let batch = UnbuiltBatch { schema: self.shape.schema.clone(), rows, work };
        self.sink.write_unbuilt(&self.shape.headings, batch)
    }

    pub fn finish(mut self) -> Result<Option<AtomicFile>> {
        if self.rows > 0 || !self.has_written {
            self.write_batch()?;
        }
        self.sink.finish()
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::RecordBatch;

    use super::*;
    use crate::data::{Value, ValueType};
    use crate::output::TableBuilder;

    impl TableSink for &mut Vec<RecordBatch> {
        fn streams(&self) -> bool {
            false
        }

        fn write(&mut self, _: &[Heading], batch: RecordBatch) -> Result<()> {
            self.push(batch);
            Ok(())
        }

        fn finish(self: Box<Self>) -> Result<Option<AtomicFile>> {
            Ok(None)
        }
    }

    #[test]
    fn a_stored_batch_holds_eight_mebibytes_of_numbers() {
        let headings: Vec<_> = (0..64).map(|at| (format!("c{at}"), ValueType::FLOAT)).collect();
        let (mut batches, source) =
            (Vec::new(), BlockSource { label: None, order: (0..64).collect() });
        let mut table = BlockTable::new(&headings, Box::new(&mut batches)).unwrap();
        table.add(&source.into(), vec![0.0; 64 * 20_000], TextPool::default()).unwrap();
        table.finish().unwrap();
        assert_eq!(Vec::from_iter(batches.iter().map(RecordBatch::num_rows)), [16_384, 3616]);
    }

    #[test]
    fn blocks_give_the_batches_that_their_rows_give() {
        let (mut rng, label, long) =
            (fastrand::Rng::with_seed(1), "f".repeat(9000), "t".repeat(7001));
        for last in [ValueType::FLOAT, ValueType::Text] {
            let headings = [("file", ValueType::Text), ("a", ValueType::FLOAT), ("b", last)];
            let headings = headings.map(|(name, value_type)| (name.to_owned(), value_type));
            let (mut of_blocks, mut of_rows) = (Vec::new(), Vec::new());
            let mut blocks = BlockTable::new(&headings, Box::new(&mut of_blocks)).unwrap();
            let mut rows = TableBuilder::new(&headings, Box::new(&mut of_rows)).unwrap();
            let source = Arc::new(BlockSource { label: Some(label.clone()), order: vec![1, 0] });
            for _ in 0..8 {
                let mut texts = TextPool::default();
                let cells = [texts.pack("a"), texts.pack(&long), f64::NAN];
                let count = rng.usize(300..700);
                let values: Vec<_> = (0..2 * count).map(|_| rng.choice(cells).unwrap()).collect();
                for (&b, &a) in values.iter().zip(&values[count..]) {
                    rows.row([
                        Value::Text(&label),
                        Value::Number(a),
                        texts.value(b, last.scalar_type()),
                    ])
                    .unwrap();
                }
                blocks.add(&source, values, texts).unwrap();
            }
            blocks.finish().and(rows.finish()).unwrap();
            assert!(of_blocks.len() > 1 && of_blocks == of_rows);
        }
    }
}
