//! Lays spectra out as a table, or as an array.

use super::SpectrumTask;
use super::request::FREQUENCY;
use crate::data::{Value, ValueType};
use crate::output::{ArrayFile, AtomicFile, TableBuilder, TableSink};
use crate::problem::Result;

impl SpectrumTask<'_> {
    /// The table has a row for each group and frequency.
    pub fn write_table(&mut self, sink: Box<dyn TableSink + '_>) -> Result<Option<AtomicFile>> {
        let (mut headings, columns) = (self.request.keys.headings(&self.key_types), self.columns());
        let names = [FREQUENCY].into_iter().chain(columns.iter().map(|(_, name)| name.as_str()));
        headings.extend(names.map(|name| (name.to_owned(), ValueType::FLOAT)));
        let mut table = TableBuilder::new(&headings, sink)?;
        self.for_each(|keys, width, group| {
            let columns: Vec<_> = columns.iter().map(|&(number, _)| group.values(number)).collect();
            (0..group.len).try_for_each(|bin| {
                let densities = columns.iter().map(|column| column.map_or(f64::NAN, |it| it[bin]));
                let numbers = [bin as f64 * width].into_iter().chain(densities).map(Value::Number);
                table.row(keys.iter().copied().chain(numbers))
            })
        })?;
        table.finish()
    }

    /// The array has the shape (groups, frequencies, columns).
    pub fn write_array(&mut self, mut file: ArrayFile) -> Result<Option<AtomicFile>> {
        let (columns, mut groups) = (self.columns(), 0);
        self.for_each(|_, _, _| {
            groups += 1;
            Ok(())
        })?;
        let bins = self.first_frequencies.map_or(0, |frequencies| frequencies.bins());
        file.start(&[groups, bins as u64, columns.len() as u64])?;
        let mut values = Vec::new();
        self.for_each(|_, _, group| {
            values.clear();
            values.resize(bins * columns.len(), f64::NAN);
            for (place, &(number, _)) in columns.iter().enumerate() {
                let cells = values[place..].iter_mut().step_by(columns.len());
                cells
                    .zip(group.values(number).unwrap_or_default())
                    .for_each(|(cell, value)| *cell = *value);
            }
            file.write(&values)
        })?;
        file.finish()
    }
}
