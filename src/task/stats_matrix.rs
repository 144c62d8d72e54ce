//! The statistics of all groups, for a wide table or a chart. Neither can start before the last
//! group is known.

use super::group_spool::{GroupSpool, SpooledGroup};
use super::{ColumnStats, StatsRequest};
use crate::data::ScalarType;
use crate::problem::Result;
use crate::spool::Spool;

pub(crate) struct StatsMatrix {
    pub(super) key_types: Vec<ScalarType>,
    /// Each column's name, by its number, and the types of its fields.
    pub(super) columns: Vec<(String, Vec<ScalarType>)>,
    groups: GroupSpool,
}

impl StatsMatrix {
    pub fn new(request: &StatsRequest, groups: Spool<f64>) -> Self {
        Self {
            key_types: request.keys.types(&[]),
            columns: Vec::new(),
            groups: GroupSpool::new(groups),
        }
    }

    pub fn add(&mut self, stats: &ColumnStats) -> Result<()> {
        if stats.starts_group {
            self.key_types.copy_from_slice(stats.key_types);
            self.groups.start_group(stats.keys.iter().copied(), stats.values.len())?;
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
        self.groups.add_column(column, stats.values.iter().copied());
        Ok(())
    }

    /// Visits the groups in order.
    pub(super) fn for_each(
        &mut self,
        visit: impl FnMut(&SpooledGroup) -> Result<()>,
    ) -> Result<()> {
        self.groups.for_each(&self.key_types, visit)
    }
}
