//! Natural order: `r2` before `r10`, and ties by bytes.

use std::ffi::OsStr;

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
