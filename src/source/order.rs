//! The order of a job's files. It is natural order, with `r2` before `r10` and ties by bytes, except
//! that a tar keeps its own.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::path::Path;

/// Where a member stands in a tar, whose order cannot be told from the names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TarPlace {
    /// How many components of the member's path are the archive's own.
    pub depth: u32,
    pub number: u32,
}

impl TarPlace {
    /// After every member, where a fault that ends the listing is told of.
    pub(super) fn last(archive: &Path) -> Self {
        Self { depth: archive.components().count() as u32, number: u32::MAX }
    }
}

/// Bytes that sort the paths below one root as the walk meets them.
pub(crate) fn walk_order(path: &Path, tar_place: Option<TarPlace>) -> Vec<u8> {
    let depth = tar_place.map_or(usize::MAX, |place| place.depth as usize);
    let number = tar_place.map(|place| place.number.to_be_bytes().to_vec());
    path.iter().take(depth).map(natural_key).chain(number).collect::<Vec<_>>().join(&0)
}

/// Bytes that sort as the file name should.
pub(crate) fn natural_key(name: &OsStr) -> Vec<u8> {
    let mut key = Vec::with_capacity(2 * name.len() + 8);
    push_key(&mut key, name);
    key
}

fn push_key(key: &mut Vec<u8>, name: &OsStr) {
    let name = name.as_encoded_bytes();
    for run in name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            let zeros = run.iter().take_while(|&&digit| digit == b'0').count();
            // Among other bytes a number sorts as a digit does; among numbers, by length first.
            key.extend([b'0', u8::try_from(run.len() - zeros).unwrap_or(u8::MAX)]);
            key.extend_from_slice(&run[zeros..]);
        } else {
            key.extend_from_slice(run);
        }
    }
    key.push(0);
    key.extend_from_slice(name);
}

/// Gives names in natural order, once all have been pushed. It sorts only as far as it has been asked,
/// so that the first files of a large folder are being read while the rest are sorted.
pub(super) struct NaturalOrder<T> {
    /// The next is the last, once it has been sorted.
    entries: Vec<NamedEntry<T>>,
    keys: Vec<u8>,
    /// Each of these is the start of entries that all come before those below them.
    parts: Vec<usize>,
    /// The entries from here on are sorted.
    sorted_from: usize,
}

struct NamedEntry<T> {
    key: Range<usize>,
    name: OsString,
    value: T,
}

impl<T> Default for NaturalOrder<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), keys: Vec::new(), parts: Vec::new(), sorted_from: 0 }
    }
}

impl<T> NaturalOrder<T> {
    pub fn push(&mut self, name: OsString, value: T) {
        let start = self.keys.len();
        push_key(&mut self.keys, &name);
        self.entries.push(NamedEntry { key: start..self.keys.len(), name, value });
        self.sorted_from = self.entries.len();
    }
}

impl<T> Iterator for NaturalOrder<T> {
    type Item = (OsString, T);

    fn next(&mut self) -> Option<Self::Item> {
        const FIRST_PART: usize = 2048;
        let Self { entries, keys, parts, sorted_from } = self;
        if *sorted_from == entries.len() {
            let key = |entry: &NamedEntry<T>| &keys[entry.key.clone()];
            let falling = |a: &NamedEntry<T>, b: &NamedEntry<T>| key(b).cmp(key(a));
            if parts.is_empty() {
                parts.push(0);
                while let Some(&start) = parts.last().filter(|&it| entries.len() - it > FIRST_PART)
                {
                    // Reading a quarter of the files takes as long as sorting the others.
                    let later = (entries.len() - start) / 4 * 3;
                    entries[start..].select_nth_unstable_by(later, falling);
                    parts.push(start + later);
                }
            }
            let start = parts.pop()?;
            entries[start..].sort_unstable_by(falling);
            *sorted_from = start;
        }
        entries.pop().map(|entry| (entry.name, entry.value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_sort_by_value_and_ties_by_bytes() {
        let sorted = [
            "9", "10", "R3", "r", "r.txt", "r0", "r02", "r2", "r2a", "r10", "r10.2", "r10.10", "ra",
        ];
        let mut names = sorted;
        fastrand::Rng::with_seed(1).shuffle(&mut names);
        names.sort_by_key(|name| natural_key(name.as_ref()));
        assert_eq!(names, sorted);
    }

    #[test]
    fn sorting_as_names_are_taken_gives_the_order_of_their_keys() {
        let mut rng = fastrand::Rng::with_seed(1);
        for count in [0, 1, 2048, 2049, 20_000] {
            let name = |_| OsString::from(format!("r{}.{}", rng.u32(..3000), rng.lowercase()));
            let mut names: Vec<_> = (0..count).map(name).collect();
            let mut order = NaturalOrder::default();
            names.iter().for_each(|name| order.push(name.clone(), ()));
            names.sort_by_cached_key(|name| natural_key(name));
            assert!(order.map(|(name, ())| name).eq(names));
        }
    }
}
