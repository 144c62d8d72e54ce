//! The CPU engine. It computes a block as soon as it is added, while the block is in the cache,
//! so its tickets are always ready. It refuses nothing but text, which the [`Parser`] takes first.
//!
//! `reduce` makes a block's result, with the help of `group` where rows have keys. `segment` does
//! that for segments, and `resample` puts a file on a grid.

mod group;
pub(super) mod reduce;
mod resample;
mod segment;

use std::borrow::Cow;

pub(crate) use self::resample::resample;
use self::segment::SegmentReducer;
use super::computation::Closure;
use super::{
    Block, BlockResult, Computation, Executor, FileContext, Intake, Layout, ParseNotes, Returned,
    Stretch, Ticket, Transform, Values, Wanted,
};
use crate::data::{Columns, TextPool};
use crate::expr::Evaluator;
use crate::isa::Isa;
use crate::problem::{OptionName, Problem, ProblemKind, Result, message};
use crate::text::{Extent, Reader};
use crate::timeline::{Clock, Stage};

/// Parses blocks on the host, into a buffer that it reuses.
pub(crate) struct Parser {
    reader: Reader,
    isa: Isa,
    /// The values of the block last parsed.
    pub columns: Columns,
    /// The texts met since `start_pool`.
    pub texts: TextPool,
}

impl Parser {
    pub fn new(isa: Isa) -> Self {
        Self {
            reader: Reader::new(isa),
            isa,
            columns: Columns::default(),
            texts: TextPool::default(),
        }
    }

    /// Forgets any row that the last file left unfinished.
    pub fn start_file(&mut self) {
        self.reader.start_file();
    }

    /// Forgets all texts but those of the file's constants.
    pub fn start_pool(&mut self, file: &FileContext) {
        self.texts.clone_from(&file.constants.texts);
    }

    pub fn parse(&mut self, layout: &Layout, text: &[u8], clock: &mut Clock) -> ParseNotes {
        let Self { reader, isa, columns, texts } = self;
        let known_texts = texts.iter().count();
        let lines = reader.read(&layout.dialect, &layout.binding.projection, text, columns, texts);
        let extents = Extent::of_each(*isa, columns);
        clock.lap(Stage::Parse);
        let notes = ParseNotes::new(layout, text, columns.rows(), lines, extents);
        let warning = notes.warning.or_else(|| undecoded(texts.iter().skip(known_texts), text));
        ParseNotes { warning, ..notes }
    }

    /// The block last parsed, of a file that has no whole-file terms.
    pub fn values<'a>(&'a self, file: &'a FileContext, first_row: u64) -> Values<'a> {
        let Self { columns, texts, .. } = self;
        Values { columns, first_row, terms: &file.constants.values, texts, wanted: Wanted::All }
    }
}

/// Such a text equals none that can be typed, so a filter on it would keep nothing in silence.
fn undecoded<'a>(mut texts: impl Iterator<Item = &'a str>, block: &[u8]) -> Option<Box<Problem>> {
    let text =
        texts.find(|text| text.contains("\\x")).filter(|_| str::from_utf8(block).is_err())?;
    let encoding = OptionName::Encoding.with("windows-1252");
    let cause =
        message!("text such as '{text}' is not UTF-8; give its encoding, as in {}", encoding);
    Some(Box::new(Problem::warning(ProblemKind::TextEncoding, cause)))
}

pub(crate) struct CpuExecutor<'a> {
    computation: &'a Computation,
    evaluator: Evaluator,
    segments: SegmentReducer<'a>,
    /// The results of the open unit, and the memory that they hold.
    results: Vec<BlockResult>,
    result_bytes: usize,
}

impl<'a> CpuExecutor<'a> {
    pub fn new(computation: &'a Computation) -> Self {
        let evaluator = Evaluator::new(computation.isa);
        let segments = SegmentReducer::new(computation);
        Self { computation, evaluator, segments, results: Vec::new(), result_bytes: 0 }
    }

    /// Computes a block outside any unit.
    pub fn compute(
        &mut self,
        file: &FileContext,
        values: Values,
        clock: &mut Clock,
    ) -> BlockResult {
        let Self { computation, evaluator, .. } = self;
        let (layout, binding) = (&file.layout, &file.layout.binding);
        let Values { columns, first_row, terms, texts, wanted } = values;
        let wants_rows = wanted != Wanted::Totals && computation.outputs.row_form().is_some();
        if !wants_rows
            && !computation.groups_rows()
            && computation.rows_at_once(layout, columns.rows()).is_some()
        {
            let mut totals = reduce::Totals::new(computation, layout, columns.rows());
            evaluator.block_in_parts(binding, columns, first_row, terms, &mut |_, part| {
                clock.lap(Stage::Compute);
                totals.add(part);
                clock.lap(Stage::Reduce);
            });
            // Where the rows are asked for apart, they are counted there.
            let kept_rows = if wanted == Wanted::All { totals.result.kept_rows } else { 0 };
            return BlockResult { kept_rows, ..totals.result };
        }
        let computation = *computation;
        reduce::block_result(
            computation,
            file,
            &self.evaluate(file, values, clock),
            texts,
            wanted,
            clock,
        )
    }

    /// The expressions' results for a block, or what the user's closure makes of them.
    pub fn evaluate<'s>(
        &'s mut self,
        file: &FileContext,
        values: Values<'s>,
        clock: &mut Clock,
    ) -> Cow<'s, Columns> {
        let (layout, Values { columns, first_row, terms, .. }) = (&file.layout, values);
        let results = self.evaluator.block(&layout.binding, columns, first_row, terms);
        let results = match &self.computation.transform {
            Some(Transform::Closure { apply, .. }) => {
                Cow::Owned(transform(layout, &reduce::transform_inputs(layout, results), apply))
            }
            _ => Cow::Borrowed(results),
        };
        clock.lap(Stage::Compute);
        results
    }

    /// Computes segments outside any unit.
    pub fn reduce(
        &mut self,
        file: &FileContext,
        stretch: &Stretch,
        clock: &mut Clock,
    ) -> BlockResult {
        self.segments.reduce(file, stretch, clock)
    }

    fn take(&mut self, result: BlockResult, rows: usize) -> Intake {
        self.result_bytes += result.bytes();
        self.results.push(result);
        Intake::Taken { rows: rows as u64 }
    }
}

/// Hands rows to the user's closure. The carried columns stay as the last ones.
fn transform(layout: &Layout, rows: &Columns, apply: &Closure) -> Columns {
    let (inputs, outputs, count) = (layout.binding.outputs.len(), layout.results, rows.rows());
    let mut values = vec![f64::NAN; outputs * count];
    if count > 0 {
        let columns: Vec<_> = rows.iter().take(inputs).collect();
        apply(&columns, &mut values.chunks_mut(count).collect::<Vec<_>>());
    }
    values.extend_from_slice(&rows.values()[inputs * count..]);
    Columns::from_values(outputs + rows.width() - inputs, values)
}

impl<'a> Executor<'a> for CpuExecutor<'a> {
    fn add(&mut self, file: &FileContext, block: Block, clock: &mut Clock) -> Result<Intake> {
        Ok(match block {
            Block::Text { .. } => Intake::Refused,
            Block::Values(values) => {
                let result = self.compute(file, values, clock);
                // Rows that come again in slices are counted there.
                self.take(
                    result,
                    if values.wanted == Wanted::Totals { 0 } else { values.columns.rows() },
                )
            }
            Block::Segments(stretch) => {
                let result = self.reduce(file, &stretch, clock);
                self.take(result, stretch.block_rows)
            }
            Block::EndOfFile => {
                self.evaluator.end_file();
                Intake::Absorbed
            }
        })
    }

    fn is_full(&self) -> bool {
        self.result_bytes >= self.computation.unit_bytes()
    }

    fn submit(&mut self, _: &mut Clock) -> Result<Option<Box<dyn Ticket + 'a>>> {
        if self.results.is_empty() {
            return Ok(None);
        }
        let room = Vec::with_capacity(self.results.len());
        self.result_bytes = 0;
        Ok(Some(Box::new(CpuTicket(std::mem::replace(&mut self.results, room).into_iter()))))
    }
}

struct CpuTicket(std::vec::IntoIter<BlockResult>);

impl Ticket for CpuTicket {
    fn is_ready(&self) -> bool {
        true
    }

    fn next(&mut self, _: u64, _: &mut Clock) -> Result<Returned<'_>> {
        Ok(Returned::Done(None, self.0.next().expect("each block that was taken has a result")))
    }
}
