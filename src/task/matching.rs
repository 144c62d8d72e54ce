//! Matches columns and groups across files.

use std::collections::HashMap;
use std::sync::Arc;

use crate::expr::ResultColumn;
use crate::problem::{Problem, ProblemKind};

/// Numbers the columns of all files: by name, else by position.
#[derive(Clone, Default)]
pub(super) struct ColumnIndex {
    columns: Vec<ResultColumn>,
    by_name: HashMap<String, usize>,
    by_position: HashMap<u32, usize>,
    /// The last file's columns and their numbers. The next is usually alike.
    last: (Arc<[ResultColumn]>, Vec<usize>),
    has_warned: bool,
}

impl ColumnIndex {
    pub fn name(&self, number: usize) -> &str {
        &self.columns[number].name
    }

    pub fn find(&self, column: &ResultColumn) -> Option<usize> {
        let same_place = column.position.and_then(|position| self.by_position.get(&position));
        let by_place = same_place.filter(|&&number| !column.named || !self.columns[number].named);
        self.by_name
            .get(&column.name)
            .filter(|_| column.named || by_place.is_none())
            .or(by_place)
            .copied()
    }

    /// A column that is matched by position with one in another place among the results, and
    /// that one's name. Such a file cannot go into the same array.
    pub fn displaced<'a>(&'a self, columns: &'a [ResultColumn]) -> Option<(&'a str, &'a str)> {
        columns.iter().enumerate().find_map(|(place, column)| {
            let known = &self.columns[self.find(column).filter(|&number| number != place)?];
            (!column.named || !known.named).then_some((column.name.as_str(), known.name.as_str()))
        })
    }

    /// The number of each of a file's columns. Warns once, in `problems`, of a doubtful match.
    pub fn numbers(
        &mut self,
        columns: &Arc<[ResultColumn]>,
        problems: &mut Vec<Problem>,
    ) -> &[usize] {
        if !Arc::ptr_eq(&self.last.0, columns) && self.last.0 != *columns {
            self.last = (
                columns.clone(),
                columns.iter().map(|column| self.number(column, problems)).collect(),
            );
        }
        &self.last.1
    }

    fn number(&mut self, column: &ResultColumn, problems: &mut Vec<Problem>) -> usize {
        let number = self.find(column).unwrap_or_else(|| {
            self.columns.push(column.clone());
            self.columns.len() - 1
        });
        let known = &mut self.columns[number];
        if known.named != column.named && !std::mem::replace(&mut self.has_warned, true) {
            let (ours, theirs) = (&column.name, &known.name);
            let message = format!(
                "some files have a header and some have none, so column '{ours}' was matched with \
                 '{theirs}' by position; --no-header or --skip-rows reads them alike"
            );
            problems.push(Problem::warning(ProblemKind::MixedHeaders, message));
        }
        if column.named && !known.named {
            known.clone_from(column);
        }
        self.by_name.entry(column.name.clone()).or_insert(number);
        column.position.map(|position| self.by_position.entry(position).or_insert(number));
        number
    }
}

/// A value for each group, in the order of their first files.
pub(super) struct Groups<T> {
    pub all: Vec<(String, T)>,
    numbers: HashMap<String, usize>,
}

impl<T: Default> Groups<T> {
    pub fn new() -> Self {
        Self { all: Vec::new(), numbers: HashMap::new() }
    }

    pub fn get(&mut self, name: String) -> &mut T {
        let number = *self.numbers.entry(name).or_insert_with_key(|name| {
            self.all.push((name.clone(), T::default()));
            self.all.len() - 1
        });
        &mut self.all[number].1
    }
}

/// The item at `index`, after making the list that long.
pub(super) fn grown<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    if list.len() <= index {
        list.resize_with(index + 1, T::default);
    }
    &mut list[index]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn columns(names: &[&str]) -> Arc<[ResultColumn]> {
        let column = |(position, name): (u32, &&str)| ResultColumn {
            name: name.to_string(),
            position: Some(position),
            named: !name.starts_with('c'),
        };
        (1..).zip(names).map(column).collect()
    }

    #[test]
    fn names_match_in_any_order_and_positions_with_one_warning() {
        let (mut index, mut problems) = (ColumnIndex::default(), Vec::new());
        assert_eq!(index.numbers(&columns(&["c1", "c2"]), &mut problems), [0, 1]);
        assert!(problems.is_empty());
        assert_eq!(index.numbers(&columns(&["t", "v"]), &mut problems), [0, 1]);
        assert_eq!(index.numbers(&columns(&["v", "w", "t"]), &mut problems), [1, 2, 0]);
        assert_eq!(index.numbers(&columns(&["c1", "c2"]), &mut problems), [0, 1]);
        assert_eq!((index.name(0), problems.len()), ("t", 1));
    }
}
