//! Lays statistics out as a table: long, with a row for each column, or wide.

use super::{ColumnStats, StatsMatrix, StatsRequest};
use crate::data::{Precision, Scalar, ScalarType, TextPool, Value, ValueType};
use crate::output::{AtomicFile, TableBuilder, TableSink, check_names};
use crate::problem::{Result, message, refuse};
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
    Untyped(UntypedRows),
    Long(TableBuilder<'a>),
    /// Its columns are not known until the last file has come.
    Wide(Box<StatsMatrix>),
}

/// The rows of a long table whose types are not all known yet, and the best guesses at those.
struct UntypedRows {
    key_types: Vec<ScalarType>,
    field_types: Vec<ScalarType>,
    rows: Vec<Vec<Scalar>>,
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
                    return refuse(message!("statistic '{name}' is asked for twice"));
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
            let of_numbers =
                |field| request.field_type(field, ScalarType::Number, ScalarType::Number);
            TableForm::Untyped(UntypedRows {
                key_types: request.keys.types(&[]),
                field_types: fields.iter().map(|it| of_numbers(it).unwrap_or_default()).collect(),
                rows: Vec::new(),
            })
        };
        Ok(Self { request, sink: Some(sink), form, texts: TextPool::default() })
    }

    pub fn add(&mut self, stats: &ColumnStats) -> Result<()> {
        let values =
            stats.values.iter().zip(stats.types).map(|(&value, &it)| self.texts.value(value, it));
        let row = stats.keys.iter().copied().chain([Value::Text(stats.column)]).chain(values);
        match &mut self.form {
            TableForm::Untyped(UntypedRows { key_types, field_types, rows }) => {
                key_types.copy_from_slice(stats.key_types);
                if stats.is_typed {
                    field_types.copy_from_slice(stats.types);
                }
                rows.push(row.map(Scalar::from).collect());
                if stats.is_typed && stats.knows_keys { self.open_long() } else { Ok(()) }
            }
            TableForm::Long(table) => table.row(row),
            TableForm::Wide(matrix) => matrix.add(stats),
        }
    }

    /// Starts a long table that has not been.
    fn open_long(&mut self) -> Result<()> {
        let TableForm::Untyped(UntypedRows { key_types, field_types, rows }) = &self.form else {
            return Ok(());
        };
        let mut headings = self.request.keys.headings(key_types);
        headings.push(("column".into(), ValueType::Text));
        let fields = self.request.fields().into_iter().zip(field_types);
        headings.extend(fields.map(|(field, it)| (field.name, it.value_type(Precision::F64))));
        let mut table =
            TableBuilder::new(&headings, self.sink.take().expect("a table is opened once"))?;
        rows.iter().try_for_each(|row| table.row(row.iter().map(Scalar::value)))?;
        self.form = TableForm::Long(table);
        Ok(())
    }

    /// Hands on the rows so far, if the table is one that streams.
    pub fn flush(&mut self) -> Result<()> {
        self.open_long()?;
        if let TableForm::Long(table) = &mut self.form { table.flush() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<Option<AtomicFile>> {
        self.open_long()?;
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
