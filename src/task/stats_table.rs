//! Lays statistics out as a table: long, with a row for each column, or wide.

use super::groups::key_headings;
use super::{ColumnStats, StatsMatrix, StatsRequest};
use crate::cancel::Cancel;
use crate::data::{Key, Value, ValueType};
use crate::output::{AtomicFile, Heading, TableBuilder, TableSink};
use crate::problem::{Failure, Result, message};
use crate::reduce::{Measure, Statistic};

pub(crate) struct StatsTable<'a> {
    request: &'a StatsRequest,
    form: TableForm<'a>,
}

enum TableForm<'a> {
    Long(TableBuilder<'a>),
    /// Its columns are not known until the last file has come.
    Wide(StatsMatrix, Box<dyn TableSink + 'a>),
}

pub(super) fn value_type(statistic: &Statistic) -> ValueType {
    match statistic.measure {
        Measure::Count | Measure::Missing => ValueType::Count,
        _ => ValueType::FLOAT,
    }
}

/// The cells of one column's statistics. Without `values` they are all missing.
fn cells<'a>(statistics: &[Statistic], values: Option<&[f64]>) -> impl Iterator<Item = Value<'a>> {
    statistics.iter().enumerate().map(move |(index, statistic)| match values {
        None => Value::Missing,
        Some(values) if value_type(statistic) == ValueType::Count => {
            Value::Count(values[index] as u64)
        }
        Some(values) => Value::Number(values[index]),
    })
}

impl<'a> StatsTable<'a> {
    pub fn new(request: &'a StatsRequest, sink: Box<dyn TableSink + 'a>) -> Result<Self> {
        let statistics = &request.statistics;
        for (index, Statistic { name, .. }) in statistics.iter().enumerate() {
            if statistics[..index].iter().any(|earlier| earlier.name == *name) {
                return Err(Failure::Usage(message!("statistic '{name}' is asked for twice")));
            }
        }
        if request.wide {
            return Ok(Self { request, form: TableForm::Wide(StatsMatrix::default(), sink) });
        }
        let mut headings = key_headings(request.by);
        headings.push(("column".into(), ValueType::Text));
        headings.extend(statistics.iter().map(|it| (it.name.clone(), value_type(it))));
        Ok(Self { request, form: TableForm::Long(TableBuilder::new(&headings, sink)?) })
    }

    pub fn add(&mut self, stats: &ColumnStats) -> Result<()> {
        match &mut self.form {
            TableForm::Long(table) => {
                let labels = stats.keys.iter().map(Key::value).chain([Value::Text(stats.column)]);
                table.row(labels.chain(cells(&self.request.statistics, Some(stats.values))))
            }
            TableForm::Wide(matrix, _) => {
                matrix.add(stats);
                Ok(())
            }
        }
    }

    /// Hands on the rows so far, if the table is one that streams.
    pub fn flush(&mut self) -> Result<()> {
        match &mut self.form {
            TableForm::Long(table) => table.flush(),
            TableForm::Wide(..) => Ok(()),
        }
    }

    pub fn finish(self, cancel: &Cancel) -> Result<Option<AtomicFile>> {
        let (matrix, sink) = match self.form {
            TableForm::Long(table) => return table.finish(),
            TableForm::Wide(matrix, sink) => (matrix, sink),
        };
        let statistics = &self.request.statistics;
        let mut headings = key_headings(self.request.by);
        for column in matrix.names() {
            let heading =
                |it: &Statistic| -> Heading { (format!("{column}_{}", it.name), value_type(it)) };
            headings.extend(statistics.iter().map(heading));
        }
        let mut table = TableBuilder::new(&headings, sink)?;
        for (group, keys) in matrix.keys().enumerate() {
            cancel.check()?;
            let columns = 0..matrix.names().len();
            let values = columns.flat_map(|column| cells(statistics, matrix.values(group, column)));
            table.row(keys.iter().map(Key::value).chain(values))?;
        }
        table.finish()
    }
}
