//! The keys of groups, which are numbered in the order in which they are met.
//!
//! A group has a cell for each thing that the job groups by, packed as a block's columns are. So
//! the one group of a job with no keys has no cells.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use serde::{Deserialize, Serialize};

use crate::data::{ScalarType, TextPool, Value};

/// So many groups are looked up together.
const GROUPS_A_BATCH: usize = 256;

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

    #[inline]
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

    /// The number of each of so many groups, by its `keys`. Those that are new are added.
    pub fn numbers<'a, K: IntoIterator<Item = Value<'a>>>(
        &mut self,
        count: usize,
        keys: impl Fn(usize) -> K,
    ) -> Vec<usize> {
        let (mut numbers, mut cells) = (Vec::with_capacity(count), Vec::new());
        let width = self.list.types.len();
        for start in (0..count).step_by(GROUPS_A_BATCH) {
            let batch = GROUPS_A_BATCH.min(count - start);
            cells.clear();
            let values = (start..start + batch).flat_map(&keys);
            cells.extend(values.map(|key| canonical(self.list.texts.pack_value(key))));
            let own = |group: usize| &cells[group * width..][..width];
            // In a large index each search waits for memory. A loop that does nothing else lets
            // those waits overlap.
            numbers.extend((0..batch).map(|group| self.find(own(group)).unwrap_or(usize::MAX)));
            for (group, number) in numbers[start..].iter_mut().enumerate() {
                if *number == usize::MAX {
                    *number = self.number_of_cells(own(group).iter().copied());
                }
            }
        }
        numbers
    }

    #[inline(always)]
    fn find(&self, cells: &[f64]) -> Option<usize> {
        let is_it = |&group: &u32| are_same(self.list.cells(group as usize), cells);
        self.numbers.find(hash(&self.hasher, cells), is_it).map(|&group| group as usize)
    }

    /// The number of the group with these keys, which are packed already.
    pub fn number_of_cells(&mut self, cells: impl IntoIterator<Item = f64>) -> usize {
        let Self { list, numbers, hasher } = self;
        let new = list.len();
        list.cells.extend(cells.into_iter().map(canonical));
        let hash_of = |&group: &u32| hash(hasher, list.cells(group as usize));
        if numbers.len() == numbers.capacity() && new > GROUPS_A_BATCH {
            // The table would grow by looking the keys up in its own, scattered order.
            *numbers = HashTable::with_capacity(2 * new);
            (0..new as u32)
                .for_each(|group| _ = numbers.insert_unique(hash_of(&group), group, hash_of));
        }
        let is_it = |&group: &u32| are_same(list.cells(group as usize), list.cells(new));
        match numbers.entry(hash_of(&(new as u32)), is_it, hash_of) {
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

#[inline(always)]
fn hash(hasher: &RandomState, cells: &[f64]) -> u64 {
    let mut hasher = hasher.build_hasher();
    cells.iter().for_each(|cell| hasher.write_u64(cell.to_bits()));
    hasher.finish()
}

/// There are too few cells to be worth the call that comparing slices makes.
#[inline(always)]
fn are_same(cells: &[f64], others: &[f64]) -> bool {
    cells.iter().zip(others).all(|(cell, other)| cell.to_bits() == other.to_bits())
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
        let numbers = index.numbers(5, |at| [Value::Number(keys[at].0), Value::Text(keys[at].1)]);
        assert_eq!(numbers, [0, 1, 0, 2, 1]);
        assert!(index.list.values(1).eq([Value::Missing, Value::Text("a")]));

        let mut keyless = GroupIndex::default();
        assert_eq!((keyless.numbers(2, |_| []), keyless.list.len()), (vec![0, 0], 1));
    }

    #[test]
    fn groups_are_numbered_as_they_are_met_while_the_index_grows() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut index, mut plain) = (
            GroupIndex::new(vec![ScalarType::Count]),
            indexmap::IndexSet::<_, RandomState>::default(),
        );
        for _ in 0..10 {
            let keys: Vec<_> = (0..rng.usize(..1500)).map(|_| rng.u64(..5000)).collect();
            let expected: Vec<_> = keys.iter().map(|&key| plain.insert_full(key).0).collect();
            assert_eq!(index.numbers(keys.len(), |at| [Value::Count(keys[at])]), expected);
        }
    }
}
