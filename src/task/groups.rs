//! The groups that files fall into, and the columns that each group has.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use crate::data::{Key, ValueType};
use crate::escape::path_text;
use crate::output::Heading;
use crate::source::Source;
use crate::spec::GroupBy;

/// The first fields of a result: one for each key.
pub(super) fn key_headings(by: GroupBy) -> Vec<Heading> {
    match by {
        GroupBy::File => vec![("file".into(), ValueType::Text)],
        GroupBy::Dir => vec![("dir".into(), ValueType::Text)],
        GroupBy::Row => vec![("row".into(), ValueType::Count)],
        GroupBy::All => Vec::new(),
    }
}

/// The keys that all rows of a file share.
pub(super) fn keys_of(by: GroupBy, source: &Source) -> Vec<Key> {
    let path = match by {
        GroupBy::File => &source.path,
        GroupBy::Dir => {
            let parent = source.path.parent().filter(|parent| !parent.as_os_str().is_empty());
            parent.unwrap_or(Path::new("."))
        }
        GroupBy::Row | GroupBy::All => return Vec::new(),
    };
    vec![Key::Path(path_text(path).into_owned())]
}

/// Numbers each pair of a group and a column that has been met, from 0. A task keeps what it
/// gathers under those numbers, so a group costs nothing for the columns of other groups.
#[derive(Default)]
pub(super) struct Groups {
    /// In the order of their first files: the keys, and the pair's number by column number.
    groups: Vec<(Vec<Key>, BTreeMap<usize, usize>)>,
    places: HashMap<Vec<Key>, usize>,
    pairs: usize,
}

impl Groups {
    /// The number of the pair that each of these columns makes with the group.
    pub fn pairs(&mut self, keys: Vec<Key>, columns: &[usize]) -> Vec<usize> {
        let place = *self.places.entry(keys).or_insert_with_key(|keys| {
            self.groups.push((keys.clone(), BTreeMap::new()));
            self.groups.len() - 1
        });
        let known = &mut self.groups[place].1;
        let number = |&column| {
            *known.entry(column).or_insert_with(|| {
                self.pairs += 1;
                self.pairs - 1
            })
        };
        columns.iter().map(number).collect()
    }

    pub fn pair_count(&self) -> usize {
        self.pairs
    }

    /// Each group's keys, with the number of each of its columns and of their pair.
    pub fn iter(&self) -> impl Iterator<Item = (&[Key], impl Iterator<Item = (usize, usize)>)> {
        self.groups.iter().map(|(keys, columns)| {
            (keys.as_slice(), columns.iter().map(|(&column, &pair)| (column, pair)))
        })
    }
}
