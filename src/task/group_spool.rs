//! The values of groups that must wait until all columns are known.

use std::mem::take;

use crate::data::{ScalarType, TextPool, Value};
use crate::problem::Result;
use crate::spool::Spool;

const VALUES_A_CHUNK: usize = 1 << 14;

/// A group holds only the columns that it has, since each file may have names of its own.
pub(super) struct GroupSpool {
    texts: TextPool,
    /// A group is its number of columns, the values that each has, its keys, and then each column's
    /// number and values.
    groups: Spool<f64>,
    chunk: Vec<f64>,
    /// Where in `chunk` the latest group starts.
    latest: usize,
}

pub(super) struct SpooledGroup<'a> {
    pub keys: Vec<Value<'a>>,
    /// How many values each column has.
    pub len: usize,
    /// The numbers of the columns that it has, in order, each with its values.
    columns: Vec<(usize, &'a [f64])>,
}

impl SpooledGroup<'_> {
    /// `None` if the group lacks the column.
    pub fn values(&self, column: usize) -> Option<&[f64]> {
        let place = self.columns.binary_search_by_key(&column, |&(number, _)| number).ok()?;
        Some(self.columns[place].1)
    }
}

impl GroupSpool {
    pub fn new(groups: Spool<f64>) -> Self {
        Self { texts: TextPool::default(), groups, chunk: Vec::new(), latest: 0 }
    }

    /// Each of the group's columns will have `len` values.
    pub fn start_group<'v>(
        &mut self,
        keys: impl IntoIterator<Item = Value<'v>>,
        len: usize,
    ) -> Result<()> {
        if self.chunk.len() >= VALUES_A_CHUNK {
            self.groups.push(take(&mut self.chunk))?;
        }
        self.latest = self.chunk.len();
        self.chunk.extend([0.0, len as f64]);
        self.chunk.extend(keys.into_iter().map(|key| self.texts.pack_value(key)));
        Ok(())
    }

    pub fn add_column(&mut self, number: usize, values: impl IntoIterator<Item = f64>) {
        self.chunk[self.latest] += 1.0;
        self.chunk.push(number as f64);
        self.chunk.extend(values);
    }

    /// Visits the groups in order.
    pub fn for_each(
        &mut self,
        key_types: &[ScalarType],
        mut visit: impl FnMut(&SpooledGroup) -> Result<()>,
    ) -> Result<()> {
        self.groups.push(take(&mut self.chunk))?;
        self.groups.replay(|mut rest| {
            let mut group = SpooledGroup { keys: Vec::new(), len: 0, columns: Vec::new() };
            while let [count, len, after @ ..] = rest {
                let (len, (keys, after)) = (*len as usize, after.split_at(key_types.len()));
                let (columns, after) = after.split_at(*count as usize * (1 + len));
                group.len = len;
                group.columns.clear();
                group.columns.extend(columns.chunks(1 + len).map(|it| (it[0] as usize, &it[1..])));
                group.columns.sort_unstable_by_key(|&(number, _)| number);
                group.keys.clear();
                group.keys.extend(
                    keys.iter().zip(key_types).map(|(&key, &it)| self.texts.value(key, it)),
                );
                visit(&group)?;
                rest = after;
            }
            Ok(())
        })
    }
}
