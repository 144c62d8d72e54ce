//! The statistics of all groups, for a wide table or a chart. Neither can start before the last
//! group is known, so they wait in a spool.

use std::mem::take;

use super::{ColumnStats, StatsRequest};
use crate::data::{ScalarType, TextPool, Value};
use crate::problem::Result;
use crate::spool::Spool;

const VALUES_A_CHUNK: usize = 1 << 14;

/// A group holds only the columns that it has, since each file may have names of its own.
pub(crate) struct StatsMatrix {
    fields: usize,
    pub(super) key_types: Vec<ScalarType>,
    /// Each column's name, by its number, and the types of its fields.
    pub(super) columns: Vec<(String, Vec<ScalarType>)>,
    texts: TextPool,
    /// A group is its number of columns, its keys, and then each column's number and values.
    groups: Spool<f64>,
    chunk: Vec<f64>,
    /// Where in `chunk` the latest group starts.
    latest: usize,
}

/// One group of a matrix.
pub(super) struct MatrixGroup<'a> {
    pub keys: Vec<Value<'a>>,
    /// The numbers of the columns that it has, in order, each with its values.
    columns: Vec<(usize, &'a [f64])>,
}

impl MatrixGroup<'_> {
    /// `None` if the group lacks the column.
    pub fn values(&self, column: usize) -> Option<&[f64]> {
        let place = self.columns.binary_search_by_key(&column, |&(number, _)| number).ok()?;
        Some(self.columns[place].1)
    }
}

impl StatsMatrix {
    pub fn new(request: &StatsRequest, groups: Spool<f64>) -> Self {
        let (columns, texts, chunk) = Default::default();
        Self {
            fields: request.fields().len(),
            key_types: request.keys.types(&[]),
            columns,
            texts,
            groups,
            chunk,
            latest: 0,
        }
    }

    pub fn add(&mut self, stats: &ColumnStats) -> Result<()> {
        if stats.starts_group {
            if self.chunk.len() >= VALUES_A_CHUNK {
                self.groups.push(take(&mut self.chunk))?;
            }
            self.key_types.copy_from_slice(stats.key_types);
            self.latest = self.chunk.len();
            self.chunk.push(0.0);
            self.chunk.extend(stats.keys.iter().map(|&key| self.texts.pack_value(key)));
        }
        let Some(column) = stats.column_number else { return Ok(()) };
        self.columns.resize(self.columns.len().max(column + 1), Default::default());
        let (name, types) = &mut self.columns[column];
        if name.is_empty() {
            stats.column.clone_into(name);
        }
        if stats.is_typed || types.is_empty() {
            stats.types.clone_into(types);
        }
        self.chunk[self.latest] += 1.0;
        self.chunk.push(column as f64);
        self.chunk.extend_from_slice(stats.values);
        Ok(())
    }

    /// Visits the groups in order.
    pub(super) fn for_each(
        &mut self,
        mut visit: impl FnMut(&MatrixGroup) -> Result<()>,
    ) -> Result<()> {
        self.groups.push(take(&mut self.chunk))?;
        self.groups.replay(|mut rest| {
            while let Some((&count, after)) = rest.split_first() {
                let (keys, after) = after.split_at(self.key_types.len());
                let (columns, after) = after.split_at(count as usize * (1 + self.fields));
                let mut columns: Vec<_> =
                    columns.chunks(1 + self.fields).map(|it| (it[0] as usize, &it[1..])).collect();
                columns.sort_unstable_by_key(|&(number, _)| number);
                let keys = keys
                    .iter()
                    .zip(&self.key_types)
                    .map(|(&key, &it)| self.texts.value(key, it))
                    .collect();
                visit(&MatrixGroup { keys, columns })?;
                rest = after;
            }
            Ok(())
        })
    }
}
