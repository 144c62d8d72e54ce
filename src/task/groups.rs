//! The groups that the rows of all files fall into, and the columns that each group has.

use std::collections::{BTreeMap, HashMap};

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::keys::{KeyKind, Keys};
use crate::budget::Budget;
use crate::data::{ScalarType, Value};
use crate::pipeline::FileResult;
use crate::problem::Result;
use crate::reduce::{GroupIndex, GroupList};
use crate::source::natural_key;

/// Roughly what a map spends on an entry.
const BYTES_AN_ENTRY: usize = 48;

/// Numbers each pair of a group and a column that has been met, from 0. A task keeps what it
/// gathers under those numbers, so a group costs nothing for the columns of other groups.
pub(super) struct Groups {
    keys: Keys,
    /// A file or a folder is held as its number, so that those sort in the order of the job.
    index: GroupIndex,
    files: Vec<String>,
    dirs: IndexSet<String, RandomState>,
    /// The lists of columns that files have had, and the place of a column in a list, by both.
    column_lists: IndexSet<Box<[usize]>, RandomState>,
    places: HashMap<(usize, usize), usize>,
    firsts: Vec<FirstPairs>,
    /// The pairs of the columns that a group got from later files, by group and column.
    later_pairs: BTreeMap<(usize, usize), usize>,
    pairs: usize,
    files_added: usize,
    latest: Vec<usize>,
}

/// The columns of a group's first file, whose pairs are numbered in a row.
#[derive(Clone, Copy)]
struct FirstPairs {
    column_list: usize,
    start: usize,
}

impl Groups {
    pub fn new(keys: &Keys) -> Self {
        let (index, files, dirs, column_lists, places, firsts, later_pairs) = Default::default();
        Self {
            keys: keys.clone(),
            index,
            files,
            dirs,
            column_lists,
            places,
            firsts,
            later_pairs,
            pairs: 0,
            files_added: 0,
            latest: Vec::new(),
        }
    }

    /// The pair of each of a file's groups and columns, group by group. `columns` has the number of
    /// each column. The file's keys must be of the types that earlier files had.
    pub fn pairs(&mut self, result: &FileResult, columns: &[usize]) -> Vec<usize> {
        // A key that has had no value yet may still change its type.
        if self.firsts.is_empty() || !result.groups.types.is_empty() {
            let mut types = self.keys.types(&result.groups.types);
            let paths = types
                .iter_mut()
                .zip(&self.keys.0)
                .filter(|(_, key)| !matches!(key.kind, KeyKind::Value(_)));
            paths.for_each(|(scalar_type, _)| *scalar_type = ScalarType::Count);
            self.index.list.types = types;
        }
        let (file, dir) =
            (self.files.len(), self.dirs.insert_full(self.keys.dir(&result.source).into_owned()).0);
        self.files.extend(self.keys.has_file().then(|| result.source.shown().into_owned()));
        self.files_added += 1;
        let paths = [file, dir].map(|number| Value::Count(number as u64));
        let column_list = self
            .column_lists
            .get_index_of(columns)
            .unwrap_or_else(|| self.column_lists.insert_full(columns.into()).0);
        let mut pairs = Vec::with_capacity(result.groups.len() * columns.len());
        let keys = |own| self.keys.values(paths, &result.groups, own);
        self.latest = self.index.numbers(result.groups.len(), keys);
        for own in 0..result.groups.len() {
            let group = self.latest[own];
            if group == self.firsts.len() {
                self.firsts.push(FirstPairs { column_list, start: self.pairs });
                self.pairs += columns.len();
            }
            let first = self.firsts[group];
            match first.column_list == column_list {
                true => pairs.extend(first.start..first.start + columns.len()),
                false => pairs.extend(columns.iter().map(|&column| self.pair(group, column))),
            }
        }
        pairs
    }

    fn pair(&mut self, group: usize, column: usize) -> usize {
        let FirstPairs { column_list, start } = self.firsts[group];
        let list = &self.column_lists[column_list];
        // Few lists ever meet another in one group, so only those are indexed.
        if list.first().is_some_and(|&first| !self.places.contains_key(&(column_list, first))) {
            self.places.extend(
                list.iter().enumerate().map(|(place, &column)| ((column_list, column), place)),
            );
        }
        let place = self.places.get(&(column_list, column));
        place.map(|place| start + place).unwrap_or_else(|| {
            *self.later_pairs.entry((group, column)).or_insert_with(|| {
                self.pairs += 1;
                self.pairs - 1
            })
        })
    }

    /// The number of each group of the file that was last given.
    pub fn latest(&self) -> &[usize] {
        &self.latest
    }

    pub fn pair_count(&self) -> usize {
        self.pairs
    }

    /// Refuses the job if its groups, with the `bytes` that the task holds for them, are too many.
    /// Groups of whole files are never refused, since they are no more than the files.
    pub fn require(&self, bytes: usize, budget: Budget) -> Result<()> {
        if self.firsts.len() <= self.files_added {
            return Ok(());
        }
        budget.require_for_groups(self.bytes() + bytes, self.firsts.len())
    }

    pub fn bytes(&self) -> usize {
        self.index.bytes() + size_of_val(&*self.firsts) + BYTES_AN_ENTRY * self.later_pairs.len()
    }

    pub fn key_types(&self) -> Vec<ScalarType> {
        let types = self.keys.0.iter().zip(&self.index.list.types);
        let computed =
            types.filter(|(key, _)| matches!(key.kind, KeyKind::Value(_))).map(|(_, &it)| it);
        self.keys.types(&computed.collect::<Vec<_>>())
    }

    /// Each group's keys, with the number of each of its columns and of their pair, all in order.
    pub fn iter(&self) -> impl Iterator<Item = (Vec<Value<'_>>, Vec<(usize, usize)>)> {
        let order = sorted(&self.index.list);
        // Sorted groups lie scattered. A loop that only fetches them lets the waits for memory overlap.
        let cells = Vec::from_iter(order.iter().flat_map(|&it| self.index.list.cells(it)).copied());
        let firsts = Vec::from_iter(order.iter().map(|&group| self.firsts[group]));
        order.into_iter().zip(firsts).enumerate().map(move |(rank, (group, first))| {
            let GroupList { types, texts, .. } = &self.index.list;
            let values = cells[rank * types.len()..]
                .iter()
                .zip(types)
                .map(|(&cell, &it)| texts.value(cell, it));
            let keys =
                self.keys.0.iter().zip(values).map(|(key, value)| match (&key.kind, value) {
                    (KeyKind::File, Value::Count(file)) => Value::Text(&self.files[file as usize]),
                    (KeyKind::Dir, Value::Count(dir)) => Value::Text(&self.dirs[dir as usize]),
                    _ => value,
                });
            let FirstPairs { column_list, start } = first;
            let later = self
                .later_pairs
                .range((group, 0)..(group + 1, 0))
                .map(|(&(_, column), &pair)| (column, pair));
            let mut columns: Vec<_> =
                self.column_lists[column_list].iter().copied().zip(start..).chain(later).collect();
            columns.sort_unstable();
            (keys.collect(), columns)
        })
    }
}

/// The numbers of the groups, sorted by their keys from the left. Numbers and times ascend, text is
/// in natural order, and a missing key comes last.
pub(super) fn sorted(groups: &GroupList) -> Vec<usize> {
    if groups.len() < 2 {
        return (0..groups.len()).collect();
    }
    let mut texts: Vec<_> = groups.texts.iter().enumerate().collect();
    texts.sort_by_cached_key(|(_, text)| natural_key(text.as_ref()));
    let mut ranks = vec![0.0; texts.len()];
    texts.iter().enumerate().for_each(|(rank, &(number, _))| ranks[number] = rank as f64);
    let place = |group: usize, key: usize| match groups.cells(group)[key] {
        cell if groups.types[key] == ScalarType::Text && !cell.is_nan() => ranks[cell as usize],
        cell => cell,
    };
    // A key is sorted beside its group's number, since looking it up there would miss the cache.
    let mut order: Vec<(f64, usize)> = (0..groups.len()).map(|group| (0.0, group)).collect();
    let mut ties = vec![(0, 0..order.len())];
    while let Some((key, range)) = ties.pop() {
        if key == groups.types.len() {
            continue;
        }
        let (mut start, tied) = (range.start, &mut order[range]);
        tied.iter_mut().for_each(|(cell, group)| *cell = place(*group, key));
        tied.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        for run in tied.chunk_by(|a, b| a.0.to_bits() == b.0.to_bits()) {
            ties.extend((run.len() > 1).then_some((key + 1, start..start + run.len())));
            start += run.len();
        }
    }
    order.into_iter().map(|(_, group)| group).collect()
}
