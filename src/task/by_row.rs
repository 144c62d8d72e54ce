//! Statistics across files, for each row and column: the mean curve and its spread.
//!
//! Files and columns may differ widely in length, so each loop over rows drops those that have
//! ended. The time then follows the number of values, and not the longest file times the files.

use super::StatsRequest;
use super::emitter::{Emitter, StatsColumn};
use crate::budget::Budget;
use crate::cancel::Cancel;
use crate::data::Value;
use crate::isa::Isa;
use crate::pipeline::FileResult;
use crate::problem::{Failure, OptionName, Problem, ProblemKind, Result, message};
use crate::reduce::quantile::quantiles_in_place;
use crate::reduce::{Measure, Needs, Partial};
use crate::spool::Spool;

/// This many files are summed together and then merged, which is far cheaper than a merge a value.
const FILES_A_ROUND: usize = 32;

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
    /// For each row, how many files reach it, and their partial.
    merged: Vec<(u64, Partial)>,
    /// The values of the files that have not been merged, after the others if quantiles need those.
    files: Vec<Vec<f64>>,
    first_unmerged: usize,
    rows: usize,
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
        self.make_room(numbers, rows)?;
        let width = numbers.len() + usize::from(has_axis);
        let mut values: Vec<Vec<f64>> = (0..width).map(|_| Vec::with_capacity(rows)).collect();
        chunks.drain(|chunk| {
            for (all, more) in values.iter_mut().zip(chunk.chunks(chunk.len() / width)) {
                all.extend_from_slice(more);
            }
            Ok(())
        })?;
        if has_axis {
            result.problems.extend(self.axis.compare(&values.remove(0)));
        }
        for (&number, values) in numbers.iter().zip(values) {
            let column = &mut self.columns[number];
            column.files.push(values);
            if column.files.len() - column.first_unmerged == FILES_A_ROUND {
                column.merge(self.needs, &self.cancel)?;
                if self.percents.is_empty() {
                    self.bytes -=
                        column.files.drain(..).map(|file| size_of_val(&*file)).sum::<usize>();
                    column.first_unmerged = 0;
                }
            }
        }
        Ok(())
    }

    /// Counts what a file of so many rows will take, and refuses it if that is too much.
    fn make_room(&mut self, numbers: &[usize], rows: usize) -> Result<()> {
        let width = numbers.iter().map(|number| number + 1).fold(self.columns.len(), usize::max);
        self.columns.resize_with(width, RowWiseColumn::default);
        for &number in numbers {
            let column = &mut self.columns[number];
            let new_rows = rows.saturating_sub(column.rows);
            self.bytes += rows * size_of::<f64>() + new_rows * size_of::<(u64, Partial)>();
            column.rows += new_rows;
        }
        if self.bytes <= self.budget.total {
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
        for column in &mut self.columns {
            column.merge(self.needs, &self.cancel)?;
        }
        let mut reaching: Vec<_> = self.columns.into_iter().enumerate().collect();
        let (mut values, mut measured) = (Vec::new(), Vec::new());
        for row in 0.. {
            self.cancel.check()?;
            reaching.retain(|(_, column)| row < column.rows);
            if reaching.is_empty() {
                break;
            }
            let keys = [Value::Count(row as u64)];
            for (number, column) in &mut reaching {
                if !self.percents.is_empty() {
                    take_row(&mut column.files, row, &mut values);
                    measured = quantiles_in_place(&mut values, &self.percents);
                }
                let (rows, partial) = &column.merged[row];
                let mut measured = measured.iter().copied();
                let values = self.measures.iter().map(|it| it.of(partial, *rows, &mut measured));
                emitter.column(&keys, column_of(*number), values)?;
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

/// Sets `values` to one row of the files, and drops the files that have ended before it.
fn take_row(files: &mut Vec<impl AsRef<[f64]>>, row: usize, values: &mut Vec<f64>) {
    files.retain(|file| row < file.as_ref().len());
    values.clear();
    values.extend(files.iter().map(|file| file.as_ref()[row]));
}

impl RowWiseColumn {
    fn merge(&mut self, needs: Needs, cancel: &Cancel) -> Result<()> {
        let (isa, mut values) = (Isa::best(), Vec::new());
        let mut round: Vec<_> = self.files[self.first_unmerged..].iter().collect();
        self.merged.resize(self.rows, Default::default());
        for (row, (files, partial)) in self.merged.iter_mut().enumerate() {
            cancel.check()?;
            take_row(&mut round, row, &mut values);
            if values.is_empty() {
                break;
            }
            *files += values.len() as u64;
            partial.merge(&Partial::of(isa, needs, &values));
        }
        self.first_unmerged = self.files.len();
        Ok(())
    }
}
