//! Users' text and paths, made fit to show.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::Path;

/// `text` with every character that could move the cursor or reorder a line escaped.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        match character {
            _ if !is_unprintable(character) => shown.push(character),
            '\t' | '\n' | '\r' => shown.extend(character.escape_default()),
            '\0'..='\x7f' => push_byte(&mut shown, character as u8),
            _ => shown.extend(character.escape_unicode()),
        }
    }
    Cow::Owned(shown)
}

fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            // Direction marks, line separators, embeddings, overrides and isolates.
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
        )
}

/// A path as text, with bytes that are not UTF-8 as `\xNN`. Distinct paths stay distinct.
pub(crate) fn path_text(path: &Path) -> Cow<'_, str> {
    match path.to_str().filter(|text| !text.contains('\\')) {
        Some(text) => Cow::Borrowed(text),
        None => Cow::Owned(escape_invalid(path.as_os_str().as_encoded_bytes())),
    }
}

/// A cell as text. If it is not UTF-8, it is escaped as a path is.
pub(crate) fn escaped_bytes(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| Cow::Owned(escape_invalid(bytes)), Cow::Borrowed)
}

fn escape_invalid(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for (at, character) in chunk.valid().char_indices() {
            if cfg!(unix) && looks_escaped(&chunk.valid().as_bytes()[at..]) {
                push_byte(&mut text, b'\\');
            } else {
                text.push(character);
            }
        }
        chunk.invalid().iter().for_each(|&byte| push_byte(&mut text, byte));
    }
    text
}

fn looks_escaped(text: &[u8]) -> bool {
    matches!(text, [b'\\', b'x', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit())
}

fn push_byte(text: &mut String, byte: u8) {
    let _ = write!(text, "\\x{byte:02x}");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_only_what_a_terminal_would_act_on() {
        assert_eq!(printable("温度 µ \"a\\b\""), "温度 µ \"a\\b\"");
        assert_eq!(printable("a\n\x1b[2J\u{9b}\u{202e}"), r"a\n\x1b[2J\u{9b}\u{202e}");
    }

    #[cfg(unix)]
    #[test]
    fn distinct_paths_stay_distinct() {
        use std::os::unix::ffi::OsStrExt;
        let text =
            |bytes: &[u8]| path_text(std::ffi::OsStr::from_bytes(bytes).as_ref()).into_owned();
        assert_eq!(text(b"caf\xe9/\xc3\xa9"), r"caf\xe9/é");
        assert_eq!(text(br"caf\xe9"), r"caf\x5cxe9");
        assert_eq!(text(br"a\b"), r"a\b");
    }
}
