//! The CPU engine. It computes a block as soon as it is added, while the block is in the cache,
//! so its tickets are always ready. It refuses nothing but text, which the [`Parser`] takes first.

mod measure;
pub(super) mod reduce;

pub(crate) use self::measure::Measurer;
use super::computation::Closure;
use super::{
    Block, BlockResult, Computation, Executor, FileContext, Intake, Layout, ParseNotes, Returned,
    Ticket, Transform, Values, Wanted,
};
use crate::data::Columns;
use crate::expr::Evaluator;
use crate::isa::Isa;
use crate::problem::Result;
use crate::text::{Extent, Reader};
use crate::timeline::{Clock, Stage};

/// Parses blocks on the host, into a buffer that it reuses.
pub(crate) struct Parser {
    reader: Reader,
    isa: Isa,
    /// The values of the block last parsed.
    pub columns: Columns,
}

impl Parser {
    pub fn new(isa: Isa) -> Self {
        Self { reader: Reader::new(isa), isa, columns: Columns::default() }
    }

    pub fn parse(&mut self, layout: &Layout, text: &[u8], clock: &mut Clock) -> ParseNotes {
        let lines = self.reader.read(&layout.dialect, text, &mut self.columns);
        let extents = self.columns.iter().map(|column| Extent::of(self.isa, column)).collect();
        clock.lap(Stage::Parse);
        ParseNotes { rows: self.columns.rows() as u64, lines, extents }
    }
}

pub(crate) struct CpuExecutor<'a> {
    computation: &'a Computation,
    evaluator: Evaluator,
    /// The results of the open unit, and the memory that they hold.
    results: Vec<BlockResult>,
    result_bytes: usize,
}

impl<'a> CpuExecutor<'a> {
    pub fn new(computation: &'a Computation) -> Self {
        let evaluator = Evaluator::new(computation.isa);
        Self { computation, evaluator, results: Vec::new(), result_bytes: 0 }
    }

    /// Computes a block outside any unit.
    pub fn compute(
        &mut self,
        file: &FileContext,
        values: Values,
        clock: &mut Clock,
    ) -> BlockResult {
        let Self { computation, evaluator, .. } = self;
        let (program, binding) = (&computation.program, &file.layout.binding);
        let Values { columns, first_row, terms, wanted } = values;
        let wants_rows = wanted != Wanted::Totals && computation.outputs.row_form().is_some();
        if !wants_rows && computation.rows_at_once(&file.layout, columns.rows()).is_some() {
            let mut totals = reduce::Totals::new(computation, &file.layout, columns.rows());
            evaluator.block_in_parts(
                program,
                binding,
                columns,
                first_row,
                terms,
                &mut |_, part| {
                    clock.lap(Stage::Compute);
                    totals.add(part, program.has_filter());
                    clock.lap(Stage::Reduce);
                },
            );
            // Where the rows are asked for apart, they are counted there.
            let kept_rows = if wanted == Wanted::All { totals.result.kept_rows } else { 0 };
            return BlockResult { kept_rows, ..totals.result };
        }
        let results = evaluator.block(program, binding, columns, first_row, terms);
        let transformed;
        let results = match &computation.transform {
            Some(Transform::Closure { apply, .. }) => {
                let inputs = reduce::transform_inputs(computation, &file.layout, results);
                transformed = transform(&file.layout, &inputs, apply);
                &transformed
            }
            _ => results,
        };
        clock.lap(Stage::Compute);
        reduce::block_result(computation, file, results, wanted, clock)
    }
}

/// Hands rows to the user's closure. The axis, if there is one, stays as the last column.
fn transform(layout: &Layout, rows: &Columns, apply: &Closure) -> Columns {
    let (inputs, outputs, count) =
        (layout.binding.outputs.len(), layout.columns.len(), rows.rows());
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
                self.result_bytes += result.bytes();
                self.results.push(result);
                // Rows that come again in slices are counted there.
                let rows = if values.wanted == Wanted::Totals { 0 } else { values.columns.rows() };
                Intake::Taken { rows: rows as u64 }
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
