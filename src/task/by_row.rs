//! Statistics across files, for each row and column: the mean curve and its spread.
//!
//! Files and columns may differ widely in length, so each loop over rows drops those that have
//! ended. The time then follows the number of values, and not the longest file times the files.

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use super::StatsRequest;
use super::emitter::{Emitter, StatsColumn, push_measures};
use crate::budget::Budget;
use crate::cancel::Cancel;
use crate::data::Value;
use crate::isa::Isa;
use crate::parallel;
use crate::pipeline::FileResult;
use crate::problem::{Failure, OptionName, Problem, ProblemKind, Result, message};
use crate::reduce::quantile::quantiles_in_place;
use crate::reduce::{Measure, Needs, Partial, PartialList, TILE_WIDTH, TileRow};
use crate::spool::Spool;

/// This many files are summed together and then merged, which is far cheaper than a merge a value.
const FILES_A_ROUND: usize = 32;
/// A thread takes so many rows of a column at a time.
const ROWS_A_STRETCH: usize = 1024;

pub(super) struct ByRow {
    measures: Vec<Measure>,
    needs: Needs,
    percents: Vec<f64>,
    budget: Budget,
    cancel: Cancel,
    columns: Vec<RowWiseColumn>,
    bytes: usize,
    axis: AxisCheck,
}

/// Rows are lined up by their number, which misleads if the files differ on the axis there.
enum AxisCheck {
    NoAxis,
    /// The axis of the files so far, as far as the longest reaches.
    Same(Vec<f64>),
    Warned,
}

#[derive(Default)]
struct RowWiseColumn {
    stretches: Vec<RowStretch>,
    /// The files that have not been merged, after the others if quantiles need those.
    files: Vec<HeldColumn>,
    first_unmerged: usize,
    rows: usize,
}

/// What is known of some consecutive rows of a column.
struct RowStretch {
    /// How many files reach each row, and their partial and quantiles.
    files: Vec<u64>,
    partials: PartialList,
    quantiles: Vec<f64>,
}

/// A file's values, in the blocks that they came in.
struct HeldFile {
    blocks: Vec<Vec<f64>>,
    /// The row that each block starts at, and then the number of rows.
    starts: Vec<usize>,
}

struct HeldColumn {
    file: Arc<HeldFile>,
    column: usize,
}

impl HeldFile {
    fn bytes(&self) -> usize {
        self.blocks.iter().map(|block| size_of_val(&**block)).sum()
    }

    fn rows(&self) -> usize {
        self.starts[self.blocks.len()]
    }

    /// Fills `values` with a column's values from `row` on.
    fn copy(&self, column: usize, mut row: usize, mut values: &mut [f64]) {
        let mut block = self.starts.partition_point(|&start| start <= row) - 1;
        while !values.is_empty() {
            let (start, end) = (self.starts[block], self.starts[block + 1]);
            let piece;
            (piece, values) = values.split_at_mut(values.len().min(end - row));
            let own = &self.blocks[block][column * (end - start) + row - start..];
            piece.copy_from_slice(&own[..piece.len()]);
            (row, block) = (end, block + 1);
        }
    }
}

impl ByRow {
    pub fn new(request: &StatsRequest, budget: Budget, cancel: &Cancel) -> Self {
        let (needs, percents, cancel) = (request.needs(), request.percents(), cancel.clone());
        let axis =
            if request.axis.is_some() { AxisCheck::Same(Vec::new()) } else { AxisCheck::NoAxis };
        Self {
            measures: request.measures().collect(),
            needs,
            percents,
            budget,
            cancel,
            columns: Vec::new(),
            bytes: 0,
            axis,
        }
    }

    /// Takes a file's values, which follow its axis if the job names one. `numbers` says which
    /// column each of the file's is.
    pub fn add(
        &mut self,
        result: &mut FileResult,
        numbers: &[usize],
        chunks: Spool<f64>,
    ) -> Result<()> {
        let (rows, has_axis) = (result.rows as usize, !matches!(self.axis, AxisCheck::NoAxis));
        let width = numbers.len() + usize::from(has_axis);
        self.make_room(numbers, rows, width)?;
        let mut file = HeldFile { blocks: Vec::new(), starts: vec![0] };
        chunks.hand_over(|block| {
            file.starts.push(file.rows() + block.len() / width);
            file.blocks.push(block);
            Ok(())
        })?;
        if has_axis {
            let mut axis = vec![0.0; file.rows()];
            file.copy(0, 0, &mut axis);
            result.problems.extend(self.axis.compare(&axis));
        }
        let file = Arc::new(file);
        for (&number, column) in numbers.iter().zip(usize::from(has_axis)..) {
            self.columns[number].files.push(HeldColumn { file: file.clone(), column });
        }
        drop(file);
        let is_due = |&number: &usize| self.columns[number].unmerged().len() == FILES_A_ROUND;
        self.merge(numbers.iter().copied().filter(is_due).collect())
    }

    /// Merges the files that wait in these columns, and frees them unless quantiles need them.
    fn merge(&mut self, numbers: Vec<usize>) -> Result<()> {
        let mut due: Vec<_> = numbers.iter().map(|&it| take(&mut self.columns[it])).collect();
        let (needs, isa) = (self.needs, Isa::best());
        self.for_each_stretch(&mut due, |stretch, files, rows| {
            let mut partials = PartialList::new(needs);
            for_each_tile(files, rows, |tile, count| {
                let reaching = &mut stretch.files[partials.len()..][..count];
                reaching.iter_mut().for_each(|files| *files += tile.len() as u64);
                partials.push_tile(isa, needs, tile, count);
            });
            stretch.partials.merge_into(isa, 0.., partials);
        })?;
        for (number, mut column) in numbers.into_iter().zip(due) {
            if self.percents.is_empty() {
                let freed = column.files.drain(..).filter_map(|held| Arc::into_inner(held.file));
                self.bytes -= freed.map(|file| file.bytes()).sum::<usize>();
            }
            column.first_unmerged = column.files.len();
            self.columns[number] = column;
        }
        Ok(())
    }

    /// Shares out the stretches that some unmerged file reaches. `work` also gets those files, and
    /// the stretch's rows.
    fn for_each_stretch(
        &self,
        columns: &mut [RowWiseColumn],
        work: impl Fn(&mut RowStretch, Vec<&HeldColumn>, Range<usize>) + Sync,
    ) -> Result<()> {
        let held = columns.iter().flat_map(RowWiseColumn::unmerged);
        let values = held.map(|held| held.file.rows() as u64).sum();
        let stretches = columns.iter_mut().flat_map(|column| {
            let mut files: Vec<_> = column.files[column.first_unmerged..].iter().collect();
            let starts = (0..).step_by(ROWS_A_STRETCH);
            column.stretches.iter_mut().zip(starts).map_while(move |(stretch, start)| {
                files.retain(|held| start < held.file.rows());
                (!files.is_empty()).then(|| (stretch, files.clone(), start))
            })
        });
        let threads = parallel::threads_for(values, self.budget.threads);
        let done = parallel::map(threads, stretches, |(stretch, files, start)| {
            self.cancel.check().map(|()| work(stretch, files, start..start + ROWS_A_STRETCH))
        });
        done.map(drop)
    }

    /// Counts what a file of so many rows will take, and refuses it if that is too much.
    fn make_room(&mut self, numbers: &[usize], rows: usize, width: usize) -> Result<()> {
        let columns = numbers.iter().map(|number| number + 1).fold(self.columns.len(), usize::max);
        self.columns.resize_with(columns, RowWiseColumn::default);
        let new_rows = numbers.iter().map(|&number| rows.saturating_sub(self.columns[number].rows));
        let words_a_row = 1 + Partial::words_needed(self.needs) + self.percents.len();
        self.bytes += (rows * width + new_rows.sum::<usize>() * words_a_row) * size_of::<f64>();
        if self.bytes <= self.budget.total {
            numbers.iter().for_each(|&number| self.columns[number].grow(rows, self.needs));
            return Ok(());
        }
        Err(Failure::Memory(message!(
            "{} needs {} MiB or more for these files; raise {}, or narrow the job with {} or {}",
            OptionName::By.with("row"),
            self.bytes.div_ceil(1 << 20),
            OptionName::Memory,
            OptionName::Columns,
            OptionName::Where
        )))
    }

    pub fn finish<'c>(
        mut self,
        column_of: &dyn Fn(usize) -> StatsColumn<'c>,
        emitter: &mut Emitter,
    ) -> Result<()> {
        self.merge((0..self.columns.len()).collect())?;
        let (mut columns, percents) = (take(&mut self.columns), &self.percents);
        // Only quantiles have left any files, and they need all of them.
        columns.iter_mut().for_each(|column| column.first_unmerged = 0);
        self.for_each_stretch(&mut columns, |stretch, files, rows| {
            let mut values = Vec::new();
            for_each_tile(files, rows, |tile, count| {
                for row in 0..count {
                    values.clear();
                    values.extend(tile.iter().map(|file| file[row]));
                    stretch.quantiles.extend(quantiles_in_place(&mut values, percents));
                }
            });
        })?;
        let mut reaching: Vec<_> = columns.iter().enumerate().collect();
        let mut values = Vec::new();
        for row in 0.. {
            self.cancel.check()?;
            reaching.retain(|(_, column)| row < column.rows);
            if reaching.is_empty() {
                break;
            }
            let keys = [Value::Count(row as u64)];
            for (number, column) in &reaching {
                let (stretch, row) =
                    (&column.stretches[row / ROWS_A_STRETCH], row % ROWS_A_STRETCH);
                let series = (&stretch.partials.get(row), stretch.files[row]);
                let measured = &stretch.quantiles[row * percents.len()..];
                push_measures(&mut values, self.measures.iter().copied(), series, measured);
                emitter.column(&keys, column_of(*number), &mut values)?;
            }
            emitter.end_group(&keys)?;
        }
        Ok(())
    }
}

impl AxisCheck {
    fn compare(&mut self, axis: &[f64]) -> Option<Problem> {
        let Self::Same(known) = self else { return None };
        let differs = |(a, b): (&f64, &f64)| a != b && !(a.is_nan() && b.is_nan());
        let Some(row) = axis.iter().zip(&*known).position(differs) else {
            known.extend(axis.iter().skip(known.len()));
            return None;
        };
        *self = Self::Warned;
        let cause = message!(
            "its axis differs from that of earlier files at row {row}, so unlike points are pooled; {} with {} lines files up",
            OptionName::Grid.with("STEP"),
            OptionName::By.with("axis")
        );
        Some(Problem::warning(ProblemKind::Axis, cause))
    }
}

impl RowWiseColumn {
    fn unmerged(&self) -> &[HeldColumn] {
        &self.files[self.first_unmerged..]
    }

    /// Makes it reach at least so many rows.
    fn grow(&mut self, rows: usize, needs: Needs) {
        while self.rows < rows {
            if self.rows.is_multiple_of(ROWS_A_STRETCH) {
                let partials = PartialList::new(needs);
                self.stretches.push(RowStretch {
                    files: Vec::new(),
                    partials,
                    quantiles: Vec::new(),
                });
            }
            let start = self.rows - self.rows % ROWS_A_STRETCH;
            self.rows = rows.min(start + ROWS_A_STRETCH);
            let stretch = &mut self.stretches[start / ROWS_A_STRETCH];
            stretch.files.resize(self.rows - start, 0);
            stretch.partials.grow(self.rows - start);
        }
    }
}

/// Visits the `rows` that some file reaches, a tile at a time, and says how many each tile has. A row
/// is one series, of the files that reach it.
fn for_each_tile(
    mut files: Vec<&HeldColumn>,
    mut rows: Range<usize>,
    mut visit: impl FnMut(&[TileRow], usize),
) {
    let mut tile = Vec::new();
    loop {
        files.retain(|held| rows.start < held.file.rows());
        let shortest = files.iter().map(|held| held.file.rows()).min();
        let Some(end) = shortest.filter(|_| !rows.is_empty()) else { return };
        let count = TILE_WIDTH.min(end.min(rows.end) - rows.start);
        tile.resize(files.len(), [0.0; TILE_WIDTH]);
        for (values, held) in tile.iter_mut().zip(&files) {
            held.file.copy(held.column, rows.start, &mut values[..count]);
        }
        visit(&tile, count);
        rows.start += count;
    }
}
