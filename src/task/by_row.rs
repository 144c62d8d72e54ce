//! Statistics across files, for each row and column: the mean curve and its spread.
//!
//! Files and columns may differ widely in length, so each loop over rows drops those that have
//! ended. The time then follows the number of values, and not the longest file times the files.

use super::StatsRequest;
use super::matching::ColumnIndex;
use super::stats::{Emitter, Gathered};
use crate::budget::Budget;
use crate::cancel::Cancel;
use crate::data::Key;
use crate::isa::Isa;
use crate::problem::{Failure, OptionName, Result, message};
use crate::reduce::quantile::quantiles_in_place;
use crate::reduce::{Needs, Partial};
use crate::spool::Spool;

/// This many files are summed together and then merged, which is far cheaper than a merge a value.
const FILES_A_ROUND: usize = 32;

pub(super) struct ByRow {
    needs: Needs,
    percents: Vec<f64>,
    budget: Budget,
    cancel: Cancel,
    columns: Vec<RowWiseColumn>,
    bytes: usize,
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
        Self { needs, percents, budget, cancel, columns: Vec::new(), bytes: 0 }
    }

    /// Takes a file's values. `numbers` says which column each of the file's is.
    pub fn add(&mut self, numbers: &[usize], rows: usize, chunks: Spool<f64>) -> Result<()> {
        self.make_room(numbers, rows)?;
        let mut values: Vec<Vec<f64>> = numbers.iter().map(|_| Vec::with_capacity(rows)).collect();
        chunks.drain(|chunk| {
            for (all, more) in values.iter_mut().zip(chunk.chunks(chunk.len() / numbers.len())) {
                all.extend_from_slice(more);
            }
            Ok(())
        })?;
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

    pub fn finish(mut self, index: &ColumnIndex, emitter: &mut Emitter) -> Result<()> {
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
            let keys = [Key::Row(row as u64)];
            for (number, column) in &mut reaching {
                if !self.percents.is_empty() {
                    take_row(&mut column.files, row, &mut values);
                    measured = quantiles_in_place(&mut values, &self.percents);
                }
                let (rows, partial) = &column.merged[row];
                let (column, column_number) = (index.name(*number), *number);
                let gathered =
                    Gathered { column, column_number, rows: *rows, partial, measured: &measured };
                emitter.column(&keys, &gathered)?;
            }
            emitter.end_group(&keys)?;
        }
        Ok(())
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
