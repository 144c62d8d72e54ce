//! Hands on the statistics of each group and column, with their types.

use super::StatsRequest;
use super::stats_request::StatField;
use crate::data::{ScalarType, Time, Value};
use crate::problem::Result;

/// The statistics of one column of one group.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ColumnStats<'a> {
    pub keys: &'a [Value<'a>],
    pub key_types: &'a [ScalarType],
    pub starts_group: bool,
    pub column: &'a str,
    /// It is the same for matching columns of different groups, if the request matches columns. A
    /// group with no columns keeps one row, which has `None`.
    pub column_number: Option<usize>,
    /// One for each field, packed as a block's cells are. An undefined one is NaN.
    pub values: &'a [f64],
    pub types: &'a [ScalarType],
    /// Whether rows have shown the types, which are otherwise a guess.
    pub is_typed: bool,
    /// False while some key has had no value, and so may turn out to be of another type.
    pub knows_keys: bool,
}

impl ColumnStats<'_> {
    /// The values as plain numbers, in which a time is its seconds since 1970.
    pub fn numbers(&self) -> impl Iterator<Item = f64> {
        self.values.iter().zip(self.types).map(|(&value, scalar_type)| match scalar_type {
            ScalarType::Time(_) => Time::unpack(value).map_or(f64::NAN, Time::seconds_since_1970),
            _ => value,
        })
    }
}

/// Which column some statistics are of.
#[derive(Clone, Copy)]
pub(super) struct StatsColumn<'a> {
    pub name: &'a str,
    pub number: usize,
    /// `None` if no row has shown it.
    pub scalar_type: Option<ScalarType>,
}

pub(super) struct Emitter<'a> {
    request: &'a StatsRequest,
    fields: Vec<StatField>,
    pub key_types: Vec<ScalarType>,
    pub knows_keys: bool,
    pub axis_type: ScalarType,
    values: Vec<f64>,
    types: Vec<ScalarType>,
    group_is_empty: bool,
    sink: &'a mut dyn FnMut(&ColumnStats) -> Result<()>,
}

impl<'a> Emitter<'a> {
    pub fn new(
        request: &'a StatsRequest,
        sink: &'a mut dyn FnMut(&ColumnStats) -> Result<()>,
    ) -> Self {
        let (fields, key_types) = (request.fields(), request.keys.types(&[]));
        let (knows_keys, axis_type, values, types) = Default::default();
        Self {
            request,
            fields,
            key_types,
            knows_keys,
            axis_type,
            values,
            types,
            group_is_empty: true,
            sink,
        }
    }

    /// `values` has one for each field.
    pub fn column(
        &mut self,
        keys: &[Value],
        column: StatsColumn,
        values: impl Iterator<Item = f64>,
    ) -> Result<()> {
        self.emit(keys, column.name, Some(column.number), column.scalar_type, values)
    }

    pub fn end_group(&mut self, keys: &[Value]) -> Result<()> {
        if self.group_is_empty {
            let of_nothing = |field: &StatField| {
                let measure = self.request.measure_of(field);
                measure.of(&Default::default(), 0, &mut std::iter::empty())
            };
            let values: Vec<_> = self.fields.iter().map(of_nothing).collect();
            self.emit(keys, "", None, None, values.into_iter())?;
        }
        self.group_is_empty = true;
        Ok(())
    }

    fn emit(
        &mut self,
        keys: &[Value],
        column: &str,
        column_number: Option<usize>,
        column_type: Option<ScalarType>,
        values: impl Iterator<Item = f64>,
    ) -> Result<()> {
        self.values.clear();
        self.types.clear();
        for (field, value) in self.fields.iter().zip(values) {
            let field_type =
                self.request.field_type(field, column_type.unwrap_or_default(), self.axis_type);
            self.values.push(if field_type.is_some() { value } else { f64::NAN });
            self.types.push(field_type.unwrap_or_default());
        }
        (self.sink)(&ColumnStats {
            keys,
            key_types: &self.key_types,
            starts_group: std::mem::take(&mut self.group_is_empty),
            column,
            column_number,
            values: &self.values,
            types: &self.types,
            knows_keys: self.knows_keys,
            is_typed: column_type.is_some(),
        })
    }
}
