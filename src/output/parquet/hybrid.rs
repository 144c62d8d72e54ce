//! Parquet's encoding of small integers, as runs that are either one value repeated or bit-packed.
//!
//! A run starts with a varint: twice its length if it repeats, or twice its groups of eight, plus one.

/// So many values fill the longest packed run whose header is one byte.
const STRETCH: usize = 63 * 8;

/// Appends values that have at most `width` bits, from 1 to 16.
pub(super) fn push_values(out: &mut Vec<u8>, values: &[u16], width: usize) {
    for stretch in values.chunks(STRETCH) {
        match stretch.iter().all(|&value| value == stretch[0]) {
            true => push_repeated(out, stretch[0], stretch.len(), width),
            false => push_packed(out, stretch, width),
        }
    }
}

pub(super) fn push_repeated(out: &mut Vec<u8>, value: u16, count: usize, width: usize) {
    let mut header = count << 1;
    while header >= 0x80 {
        out.push(header as u8 | 0x80);
        header >>= 7;
    }
    out.push(header as u8);
    out.extend(&value.to_le_bytes()[..width.div_ceil(8)]);
}

/// A short last group is filled with zeros, so only the last run of a page may have one.
fn push_packed(out: &mut Vec<u8>, values: &[u16], width: usize) {
    out.push((values.len().div_ceil(8) << 1 | 1) as u8);
    let (groups, rest) = values.as_chunks::<8>();
    let last = (!rest.is_empty()).then(|| std::array::from_fn(|at| *rest.get(at).unwrap_or(&0)));
    for group in groups.iter().chain(&last) {
        let pack = |half: &[u16]| half.iter().rfold(0, |bits, &it| bits << width | u64::from(it));
        let bits = u128::from(pack(&group[..4])) | u128::from(pack(&group[4..])) << (4 * width);
        // A copy of fixed length needs no call, so it takes all the bytes and drops the spare ones.
        let end = out.len() + width;
        out.extend_from_slice(&bits.to_le_bytes());
        out.truncate(end);
    }
}
