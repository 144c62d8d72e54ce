//! Hands on the statistics of each group and column, with their types.

use super::StatsRequest;
use super::stats_request::StatField;
use crate::data::{ScalarType, Time, Value};
use crate::problem::Result;
use crate::reduce::{Measure, Partial};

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

/// Appends the measures of a series of so many rows. `measured` has those that no partial can give.
pub(super) fn push_measures(
    values: &mut Vec<f64>,
    measures: impl Iterator<Item = Measure>,
    (partial, rows): (&Partial, u64),
    measured: &[f64],
) {
    let mut measured = measured.iter().copied();
    values.extend(measures.map(|measure| measure.of(partial, rows, &mut measured)));
}

pub(super) struct Emitter<'a> {
    request: &'a StatsRequest,
    fields: Vec<StatField>,
    pub key_types: Vec<ScalarType>,
    pub knows_keys: bool,
    pub axis_type: ScalarType,
    /// The types of a column and of the axis, for which the next two were worked out.
    typed_for: Option<(ScalarType, ScalarType)>,
    types: Vec<ScalarType>,
    meaningless_fields: Vec<usize>,
    group_is_empty: bool,
    sink: &'a mut dyn FnMut(&ColumnStats) -> Result<()>,
}

impl<'a> Emitter<'a> {
    pub fn new(
        request: &'a StatsRequest,
        sink: &'a mut dyn FnMut(&ColumnStats) -> Result<()>,
    ) -> Self {
        let (fields, key_types) = (request.fields(), request.keys.types(&[]));
        let (knows_keys, axis_type, types, meaningless_fields) = Default::default();
        Self {
            request,
            fields,
            key_types,
            knows_keys,
            axis_type,
            typed_for: None,
            types,
            meaningless_fields,
            group_is_empty: true,
            sink,
        }
    }

    /// `values` has one for each field, and is emptied for the next column.
    pub fn column(
        &mut self,
        keys: &[Value],
        column: StatsColumn,
        values: &mut Vec<f64>,
    ) -> Result<()> {
        self.emit(keys, column.name, Some(column.number), column.scalar_type, values)
    }

    pub fn end_group(&mut self, keys: &[Value]) -> Result<()> {
        if self.group_is_empty {
            let of_nothing = |field: &StatField| {
                let measure = self.request.measure_of(field);
                measure.of(&Default::default(), 0, &mut std::iter::empty())
            };
            let mut values: Vec<_> = self.fields.iter().map(of_nothing).collect();
            self.emit(keys, "", None, None, &mut values)?;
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
        values: &mut Vec<f64>,
    ) -> Result<()> {
        self.find_types(column_type.unwrap_or_default());
        self.meaningless_fields.iter().for_each(|&field| values[field] = f64::NAN);
        (self.sink)(&ColumnStats {
            keys,
            key_types: &self.key_types,
            starts_group: std::mem::take(&mut self.group_is_empty),
            column,
            column_number,
            values,
            types: &self.types,
            knows_keys: self.knows_keys,
            is_typed: column_type.is_some(),
        })?;
        values.clear();
        Ok(())
    }

    fn find_types(&mut self, column: ScalarType) {
        let typed_for = (column, self.axis_type);
        if self.typed_for.replace(typed_for) == Some(typed_for) {
            return;
        }
        let type_of = |field| self.request.field_type(field, column, self.axis_type);
        let types: Vec<_> = self.fields.iter().map(type_of).collect();
        self.meaningless_fields = (0..types.len()).filter(|&it| types[it].is_none()).collect();
        self.types = types.into_iter().map(Option::unwrap_or_default).collect();
    }
}
