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
