//! The order of a job's files. It is natural order, with `r2` before `r10` and ties by bytes, except
//! that a tar keeps its own.

use std::ffi::OsStr;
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
    let name = name.as_encoded_bytes();
    let mut key = Vec::with_capacity(2 * name.len() + 8);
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
    key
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
}
