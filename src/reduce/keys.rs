//! The keys of groups, which are numbered in the order in which they are met.
//!
//! A group has a cell for each thing that the job groups by, packed as a block's columns are. So
//! the one group of a job with no keys has no cells.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use serde::{Deserialize, Serialize};

use crate::data::{ScalarType, TextPool, Value};

/// A list of groups, each with its keys and its number of rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct GroupList {
    /// The type of each key.
    pub types: Vec<ScalarType>,
    cells: Vec<f64>,
    pub texts: TextPool,
    pub rows: Vec<u64>,
}

impl GroupList {
    pub fn new(types: Vec<ScalarType>) -> Self {
        Self { types, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether its lists agree with each other, as they may not in a damaged state.
    pub fn is_consistent(&self) -> bool {
        self.cells.len() == self.len() * self.types.len()
    }

    pub fn cells(&self, group: usize) -> &[f64] {
        &self.cells[group * self.types.len()..][..self.types.len()]
    }

    pub fn value(&self, group: usize, key: usize) -> Value<'_> {
        self.texts.value(self.cells(group)[key], self.types[key])
    }

    /// A group's keys.
    pub fn values(&self, group: usize) -> impl Iterator<Item = Value<'_>> {
        (0..self.types.len()).map(move |key| self.value(group, key))
    }

    /// Adds a group, whether or not there is one with these keys.
    pub fn push<'a>(&mut self, keys: impl IntoIterator<Item = Value<'a>>, rows: u64) {
        self.cells.extend(keys.into_iter().map(|key| self.texts.pack_value(key)));
        self.rows.push(rows);
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.cells.as_slice()) + size_of_val(self.rows.as_slice()) + self.texts.bytes()
    }
}

/// A list of groups with different keys, in which a group can be looked up.
#[derive(Default)]
pub(crate) struct GroupIndex {
    pub list: GroupList,
    numbers: HashTable<u32>,
    hasher: RandomState,
}

impl GroupIndex {
    pub fn new(types: Vec<ScalarType>) -> Self {
        Self { list: GroupList::new(types), ..Self::default() }
    }

    /// The number of the group with these keys, which is added if it is new.
    pub fn number<'a>(&mut self, keys: impl IntoIterator<Item = Value<'a>>) -> usize {
        let GroupList { cells, texts, .. } = &mut self.list;
        cells.extend(keys.into_iter().map(|key| canonical(texts.pack_value(key))));
        self.number_of_last()
    }

    /// As `number`, for keys that are packed already.
    pub fn number_of_cells(&mut self, cells: impl IntoIterator<Item = f64>) -> usize {
        self.list.cells.extend(cells.into_iter().map(canonical));
        self.number_of_last()
    }

    /// Looks up the cells that were just added, and takes them off again if their group is known.
    fn number_of_last(&mut self) -> usize {
        let Self { list, numbers, hasher } = self;
        let new = list.len();
        let bits = |group: usize| bytemuck::cast_slice::<_, u64>(list.cells(group));
        let hash = |group: usize| hasher.hash_one(bits(group));
        let is_it = |&group: &u32| bits(group as usize) == bits(new);
        match numbers.entry(hash(new), is_it, |&group| hash(group as usize)) {
            Entry::Occupied(known) => {
                list.cells.truncate(new * list.types.len());
                *known.get() as usize
            }
            Entry::Vacant(place) => {
                place.insert(new as u32);
                list.rows.push(0);
                new
            }
        }
    }

    pub fn clear(&mut self) {
        self.list.cells.clear();
        self.list.rows.clear();
        self.numbers.clear();
    }

    pub fn bytes(&self) -> usize {
        self.list.bytes() + self.numbers.allocation_size()
    }
}

/// Both zeros are one key, and so are all NaNs. In the total order of floats, that NaN is last.
fn canonical(cell: f64) -> f64 {
    if cell.is_nan() { f64::NAN.abs() } else { cell + 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_keys_are_one_group() {
        let mut index = GroupIndex::new(vec![ScalarType::Number, ScalarType::Text]);
        let keys = [(0.0, "a"), (f64::NAN, "a"), (-0.0, "a"), (0.0, "b"), (-f64::NAN, "a")];
        let numbers =
            keys.map(|(number, text)| index.number([Value::Number(number), Value::Text(text)]));
        assert_eq!(numbers, [0, 1, 0, 2, 1]);
        assert!(index.list.values(1).eq([Value::Missing, Value::Text("a")]));

        let mut keyless = GroupIndex::default();
        assert_eq!([keyless.number([]), keyless.number([]), keyless.list.len()], [0, 0, 1]);
    }
}
