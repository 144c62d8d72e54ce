//! Decides which columns of different files are the same column.
//!
//! Names are matched first. A column that is left matches by its position, if it or its match has
//! no name. Two columns of one file never match the same one.

use std::collections::{HashMap, HashSet};
use std::mem::replace;
use std::sync::Arc;

use crate::expr::ResultColumn;
use crate::problem::{OptionName, Problem, ProblemKind, message};

/// Numbers the columns of all files, in the order in which they are met.
#[derive(Clone, Default)]
pub(super) struct ColumnIndex {
    columns: Vec<ResultColumn>,
    by_name: HashMap<String, usize>,
    /// The first column met at each position, and those that were met there without a name.
    first_at: HashMap<u32, usize>,
    unnamed_at: HashMap<u32, Vec<usize>>,
    /// The first column that a place such as `c2` has chosen, for each place among the results.
    chosen: HashMap<(usize, String), usize>,
    /// The last file's columns and their numbers. The next is usually alike.
    last: (Arc<[ResultColumn]>, Vec<usize>),
    has_warned_of_headers: bool,
    has_warned_of_split: bool,
}

impl ColumnIndex {
    pub fn columns(&self) -> &[ResultColumn] {
        &self.columns
    }

    pub fn name(&self, number: usize) -> &str {
        &self.columns[number].name
    }

    /// The known column that each of a file's columns is, if any.
    pub fn find(&self, columns: &[ResultColumn]) -> Vec<Option<usize>> {
        let mut taken = HashSet::new();
        let by_name = |column: &ResultColumn| self.by_name.get(&column.name).copied();
        let named = columns.iter().map(|column| by_name(column).filter(|_| column.named));
        let mut found: Vec<_> = named.map(|number| number.filter(|&it| taken.insert(it))).collect();
        for (column, found) in columns.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
            let position = column.position.unwrap_or(0);
            let first = self.first_at.get(&position).into_iter();
            let in_place =
                first.chain(self.unnamed_at.get(&position).into_iter().flatten()).copied();
            let mut candidates = in_place
                .filter(|&number| !column.named || !self.columns[number].named)
                .chain(by_name(column));
            *found = candidates.find(|&number| taken.insert(number));
        }
        found
    }

    /// The number of each of a file's columns. A doubtful match adds a warning to `problems`.
    pub fn numbers(
        &mut self,
        columns: &Arc<[ResultColumn]>,
        problems: &mut Vec<Problem>,
    ) -> &[usize] {
        if !self.is_like_last(columns) {
            let mut new = self.columns.len()..;
            let found = self.find(columns).into_iter();
            let numbers = found.filter_map(|found| found.or_else(|| new.next())).collect();
            self.learn(columns, numbers, problems);
        } else if !Arc::ptr_eq(&self.last.0, columns) {
            // The next files are likely from the same worker, and then need no comparing.
            self.last.0 = columns.clone();
        }
        self.last_numbers()
    }

    pub fn is_like_last(&self, columns: &Arc<[ResultColumn]>) -> bool {
        Arc::ptr_eq(&self.last.0, columns) || self.last.0 == *columns
    }

    pub fn last_numbers(&self) -> &[usize] {
        &self.last.1
    }

    /// Records that a file's columns have these numbers. New ones must come in order.
    pub fn learn(
        &mut self,
        columns: &Arc<[ResultColumn]>,
        numbers: Vec<usize>,
        problems: &mut Vec<Problem>,
    ) {
        for (result, (column, &number)) in columns.iter().zip(&numbers).enumerate() {
            if number == self.columns.len() {
                self.columns.push(column.clone());
                if let Some(position) = column.position.filter(|_| !column.named) {
                    self.unnamed_at.entry(position).or_default().push(number);
                }
            }
            problems.extend(self.header_warning(column, number));
            problems.extend(self.split_warning(result, column, number));
            if column.named && !self.columns[number].named {
                self.columns[number].clone_from(column);
            }
            self.by_name.entry(column.name.clone()).or_insert(number);
            if let Some(position) = column.position {
                self.first_at.entry(position).or_insert(number);
            }
        }
        self.last = (columns.clone(), numbers);
    }

    fn header_warning(&mut self, column: &ResultColumn, number: usize) -> Option<Problem> {
        let known = &self.columns[number];
        if known.named == column.named || replace(&mut self.has_warned_of_headers, true) {
            return None;
        }
        let cause = message!(
            "some files have a header and some have none, so column '{}' was matched with '{}' by \
             position; {} or {} reads them alike",
            column.name,
            known.name,
            OptionName::NoHeader,
            OptionName::SkipRows
        );
        Some(Problem::warning(ProblemKind::MixedHeaders, cause))
    }

    /// Whoever chooses a column by its place expects one result for it, whatever its names.
    fn split_warning(
        &mut self,
        result: usize,
        column: &ResultColumn,
        number: usize,
    ) -> Option<Problem> {
        let place = column.chosen_as.as_ref()?;
        let first = *self.chosen.entry((result, place.clone())).or_insert(number);
        if first == number || replace(&mut self.has_warned_of_split, true) {
            return None;
        }
        let cause = message!(
            "column {place} is '{}' here but '{}' in an earlier file, and columns are matched by \
             name; {} in place of {} matches them by position",
            column.name,
            self.columns[first].name,
            OptionName::Expr.with(format!("NAME={place}")),
            OptionName::Columns
        );
        Some(Problem::warning(ProblemKind::SplitByName, cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A name such as `c2` stands for a column that has none.
    fn columns(names: &str) -> Arc<[ResultColumn]> {
        let column = |(position, name): (u32, &str)| ResultColumn {
            position: Some(position),
            named: name != format!("c{position}"),
            ..ResultColumn::computed(name.to_owned(), Default::default())
        };
        (1..).zip(names.split(',')).map(column).collect()
    }

    #[test]
    fn names_match_in_any_order_and_positions_with_one_warning() {
        let (mut index, mut problems) = (ColumnIndex::default(), Vec::new());
        assert_eq!(index.numbers(&columns("c1,c2"), &mut problems), [0, 1]);
        assert!(problems.is_empty());
        assert_eq!(index.numbers(&columns("t,v"), &mut problems), [0, 1]);
        assert_eq!(index.numbers(&columns("v,w,t"), &mut problems), [1, 2, 0]);
        assert_eq!(index.numbers(&columns("c1,c2"), &mut problems), [0, 1]);
        assert_eq!((index.name(0), problems.len()), ("t", 1));
    }

    #[test]
    fn a_column_with_no_name_does_not_take_the_match_of_a_named_one() {
        let (mut index, mut problems) = (ColumnIndex::default(), Vec::new());
        for _ in 0..2 {
            assert_eq!(index.numbers(&columns("a,b"), &mut problems), [0, 1]);
            assert_eq!(index.numbers(&columns("c1,a,b"), &mut problems), [2, 0, 1]);
        }
        assert!(problems.is_empty());
    }

    #[test]
    fn any_headers_match_one_to_one_and_the_same_way_a_second_time() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut header = || {
                let mut names = ["p", "q", "r", "s"].map(String::from);
                rng.shuffle(&mut names);
                let count = rng.usize(1..=4);
                let names = (1..)
                    .zip(names)
                    .map(|(at, name)| if rng.bool() { name } else { format!("c{at}") });
                columns(&names.take(count).collect::<Vec<_>>().join(","))
            };
            let files = [(); 5].map(|()| header());
            let mut index = ColumnIndex::default();
            let numbers =
                files.each_ref().map(|file| index.numbers(file, &mut Vec::new()).to_vec());
            for (file, numbers) in files.iter().zip(numbers) {
                assert_eq!(numbers.iter().collect::<HashSet<_>>().len(), file.len());
                let again: Vec<_> = index.find(file).into_iter().flatten().collect();
                assert_eq!(again, numbers, "{files:?}");
            }
        }
    }
}
