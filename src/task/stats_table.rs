//! Lays statistics out as a table: long, with a row for each column, or wide.

use super::{ColumnStats, StatsMatrix, StatsRequest};
use crate::data::{Precision, Scalar, ScalarType, TextPool, Value, ValueType};
use crate::output::{AtomicFile, TableBuilder, TableSink, check_names};
use crate::problem::{Failure, Result, message};
use crate::reduce::Statistic;
use crate::spool::Spool;

pub(crate) struct StatsTable<'a> {
    request: &'a StatsRequest,
    /// It goes to the table once the types of the fields are known.
    sink: Option<Box<dyn TableSink + 'a>>,
    form: TableForm<'a>,
    /// No statistic is text, so this stays empty.
    texts: TextPool,
}

enum TableForm<'a> {
    /// A long table whose files have had no rows yet, with the types of its keys and their rows.
    Untyped(Vec<ScalarType>, Vec<Vec<Scalar>>),
    Long(TableBuilder<'a>),
    /// Its columns are not known until the last file has come.
    Wide(Box<StatsMatrix>),
}

impl<'a> StatsTable<'a> {
    /// The rows of a wide table wait in `spool`.
    pub fn new(
        request: &'a StatsRequest,
        sink: Box<dyn TableSink + 'a>,
        spool: Spool<f64>,
    ) -> Result<Self> {
        for statistics in [&request.statistics, &request.across] {
            for (index, Statistic { name, .. }) in statistics.iter().enumerate() {
                if statistics[..index].iter().any(|earlier| earlier.name == *name) {
                    return Err(Failure::Usage(message!("statistic '{name}' is asked for twice")));
                }
            }
        }
        let form = if request.wide {
            TableForm::Wide(Box::new(StatsMatrix::new(request, spool)))
        } else {
            let fields = request.fields();
            check_names(
                request.keys.names().chain(["column"]).chain(fields.iter().map(|it| &*it.name)),
            )?;
            TableForm::Untyped(request.keys.types(&[]), Vec::new())
        };
        Ok(Self { request, sink: Some(sink), form, texts: TextPool::default() })
    }

    pub fn add(&mut self, stats: &ColumnStats) -> Result<()> {
        if stats.is_typed {
            self.open_long(Some(stats))?;
        }
        let values =
            stats.values.iter().zip(stats.types).map(|(&value, &it)| self.texts.value(value, it));
        let row = stats.keys.iter().copied().chain([Value::Text(stats.column)]).chain(values);
        match &mut self.form {
            TableForm::Untyped(key_types, rows) => {
                key_types.copy_from_slice(stats.key_types);
                rows.push(row.map(Scalar::from).collect());
                Ok(())
            }
            TableForm::Long(table) => table.row(row),
            TableForm::Wide(matrix) => matrix.add(stats),
        }
    }

    /// Starts a long table that has not been, with the types of `first` or else those of numbers.
    fn open_long(&mut self, first: Option<&ColumnStats>) -> Result<()> {
        let TableForm::Untyped(key_types, rows) = &self.form else { return Ok(()) };
        let request = self.request;
        let mut headings = request.keys.headings(first.map_or(key_types, |first| first.key_types));
        headings.push(("column".into(), ValueType::Text));
        for (index, field) in request.fields().into_iter().enumerate() {
            let of_numbers = || {
                request
                    .field_type(&field, ScalarType::Number, ScalarType::Number)
                    .unwrap_or_default()
            };
            let scalar_type = first.map_or_else(of_numbers, |first| first.types[index]);
            headings.push((field.name, scalar_type.value_type(Precision::F64)));
        }
        let mut table =
            TableBuilder::new(&headings, self.sink.take().expect("a table is opened once"))?;
        rows.iter().try_for_each(|row| table.row(row.iter().map(Scalar::value)))?;
        self.form = TableForm::Long(table);
        Ok(())
    }

    /// Hands on the rows so far, if the table is one that streams.
    pub fn flush(&mut self) -> Result<()> {
        self.open_long(None)?;
        if let TableForm::Long(table) = &mut self.form { table.flush() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<Option<AtomicFile>> {
        self.open_long(None)?;
        let (mut matrix, sink) = match (self.form, self.sink) {
            (TableForm::Wide(matrix), Some(sink)) => (matrix, sink),
            (TableForm::Long(table), _) => return table.finish(),
            _ => unreachable!("a long table has been opened, and a wide one has not"),
        };
        let (fields, columns) = (self.request.fields(), std::mem::take(&mut matrix.columns));
        // A column of a file that failed late has a number, but no statistics.
        let columns: Vec<_> =
            columns.into_iter().enumerate().filter(|(_, (_, types))| !types.is_empty()).collect();
        let mut headings = self.request.keys.headings(&matrix.key_types);
        for (_, (name, types)) in &columns {
            let names = fields.iter().map(|field| format!("{name}_{}", field.name));
            headings.extend(names.zip(types.iter().map(|it| it.value_type(Precision::F64))));
        }
        let mut table = TableBuilder::new(&headings, sink)?;
        matrix.for_each(|group| {
            let cells = columns.iter().flat_map(|(number, (_, types))| {
                let (values, texts) = (group.values(*number), &self.texts);
                types.iter().enumerate().map(move |(field, &it)| {
                    values.map_or(Value::Missing, |values| texts.value(values[field], it))
                })
            });
            table.row(group.keys.iter().copied().chain(cells))
        })?;
        table.finish()
    }
}
