//! Statistics across files, for each row and column: the mean curve and its spread.

use super::StatsRequest;
use super::matching::{ColumnIndex, grown};
use super::stats::{Cell, Emitter};
use crate::isa::Isa;
use crate::pipeline::Rows;
use crate::problem::{Failure, Result, message};
use crate::reduce::quantile::quantiles_in_place;
use crate::reduce::{Needs, Partial};

/// This many files are summed together and then merged, which is far cheaper than a merge a value.
const FILES_A_ROUND: usize = 32;

#[derive(Default)]
struct Column {
    /// For each row, the files that reach it and their partial.
    merged: Vec<(u64, Partial)>,
    /// Files' values: those not merged yet, after all the others if quantiles need them.
    files: Vec<Vec<f64>>,
    first_unmerged: usize,
    rows: usize,
}

pub(super) struct ByRow {
    needs: Needs,
    percents: Vec<f64>,
    memory: usize,
    columns: Vec<Column>,
    bytes: usize,
}

impl ByRow {
    pub fn new(request: &StatsRequest, memory: usize) -> Self {
        Self {
            needs: request.needs(),
            percents: request.percents(),
            memory,
            columns: Vec::new(),
            bytes: 0,
        }
    }

    /// `numbers` says which column each of the file's is.
    pub fn add(&mut self, numbers: &[usize], count: u64, rows: &mut Rows) -> Result<()> {
        let count = count as usize;
        for &number in numbers {
            let column = grown(&mut self.columns, number);
            self.bytes +=
                8 * count + count.saturating_sub(column.rows) * size_of::<(u64, Partial)>();
            column.rows = column.rows.max(count);
        }
        if self.bytes > self.memory {
            let mebibytes = self.bytes.div_ceil(1 << 20);
            return Err(Failure::Memory(message!(
                "--by row needs {mebibytes} MiB or more for these files; raise --memory, or narrow the job with --columns or --where"
            )));
        }
        let mut values: Vec<Vec<f64>> = numbers.iter().map(|_| Vec::with_capacity(count)).collect();
        rows.values.replay(|chunk| {
            values
                .iter_mut()
                .zip(chunk.chunks(chunk.len() / numbers.len()))
                .for_each(|(all, more)| all.extend_from_slice(more));
            Ok(())
        })?;
        for (&number, values) in numbers.iter().zip(values) {
            let column = &mut self.columns[number];
            column.files.push(values);
            if column.files.len() - column.first_unmerged == FILES_A_ROUND {
                column.merge(self.needs);
                if self.percents.is_empty() {
                    self.bytes -= column.files.drain(..).map(|file| 8 * file.len()).sum::<usize>();
                    column.first_unmerged = 0;
                }
            }
        }
        Ok(())
    }

    pub fn finish(mut self, index: &ColumnIndex, emitter: &mut Emitter) -> Result<()> {
        self.columns.iter_mut().for_each(|column| column.merge(self.needs));
        let mut values = Vec::new();
        for row in 0..self.columns.iter().map(|column| column.rows).max().unwrap_or(0) {
            let reaching =
                || self.columns.iter().enumerate().filter(|(_, column)| row < column.rows);
            let mut quantiles = |column: &Column| {
                quantiles_in_place(across(&column.files, row, &mut values), &self.percents)
            };
            let measured: Vec<_> = reaching()
                .map(
                    |(_, column)| {
                        if self.percents.is_empty() { Vec::new() } else { quantiles(column) }
                    },
                )
                .collect();
            let cells = reaching().zip(&measured).map(|((number, column), measured)| {
                let (rows, partial) = &column.merged[row];
                Cell {
                    column: index.name(number),
                    column_number: Some(number),
                    rows: *rows,
                    partial,
                    measured,
                }
            });
            emitter.group(&row.to_string(), cells)?;
        }
        Ok(())
    }
}

/// One row's value in each file that has it.
fn across<'a>(files: &[Vec<f64>], row: usize, values: &'a mut Vec<f64>) -> &'a mut Vec<f64> {
    values.clear();
    values.extend(files.iter().filter_map(|file| file.get(row)));
    values
}

impl Column {
    fn merge(&mut self, needs: Needs) {
        let (isa, mut values) = (Isa::best(), Vec::new());
        self.merged.resize(self.rows, Default::default());
        for (row, (files, partial)) in self.merged.iter_mut().enumerate() {
            let values = across(&self.files[self.first_unmerged..], row, &mut values);
            *files += values.len() as u64;
            partial.merge(&Partial::of(isa, needs, values));
        }
        self.first_unmerged = self.files.len();
    }
}
