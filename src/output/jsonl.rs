//! JSON Lines: an object for each row.

pub(super) const END: &[u8] = b"}\n";

pub(super) fn push_text(line: &mut Vec<u8>, text: &str) {
    serde_json::to_writer(line, text).expect("a vector takes any string");
}

/// What goes before the value of the field at `index`.
pub(super) fn key(index: usize, name: &str) -> Vec<u8> {
    let mut key = vec![if index == 0 { b'{' } else { b',' }];
    push_text(&mut key, name);
    key.push(b':');
    key
}

/// Gives other keys to encoded rows. Each starts with `fixed` bytes that stay, and then holds
/// only numbers, under the keys `from`.
pub(super) fn rekey(rows: &[u8], fixed: usize, from: &[Vec<u8>], to: &[Vec<u8>]) -> Vec<u8> {
    let mut rekeyed = Vec::with_capacity(rows.len());
    for row in rows.split_inclusive(|&byte| byte == b'\n') {
        let (start, mut rest) = row.split_at(fixed);
        rekeyed.extend_from_slice(start);
        for (from, to) in from.iter().zip(to) {
            rest = &rest[from.len()..];
            let (value, after) = rest.split_at(memchr::memchr2(b',', b'}', rest).unwrap_or(0));
            rekeyed.extend_from_slice(to);
            rekeyed.extend_from_slice(value);
            rest = after;
        }
        rekeyed.extend_from_slice(rest);
    }
    rekeyed
}
