//! Writes arbitrary bytes as words of a POSIX shell script.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// One word that `sh` expands to exactly `text`.
///
/// Control characters and bytes that are not UTF-8 are spelled in octal. That keeps the script
/// safe to print, and `sbatch` refuses one that holds a CR LF pair. Line feeds stay as they are,
/// because a command substitution would drop them.
pub(super) fn quote(text: impl AsRef<OsStr>) -> String {
    let bytes = text.as_ref().as_bytes();
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+=/.,:@".contains(byte);
    let needs_quotes = bytes.is_empty() || !bytes.iter().all(is_plain);
    let mut word = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\'' => word.push_str(r"'\''"),
                _ if character.is_control() && character != '\n' => {
                    push_octal(&mut word, character.encode_utf8(&mut [0; 4]).as_bytes());
                }
                _ => word.push(character),
            }
        }
        push_octal(&mut word, chunk.invalid());
    }
    if needs_quotes { format!("'{word}'") } else { word }
}

/// The words of `args`, quoted and separated by blanks.
pub(super) fn join(args: &[OsString]) -> String {
    args.iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// Leaves the single quotes for a `printf` of `bytes`, and opens them again.
fn push_octal(word: &mut String, bytes: &[u8]) {
    if !bytes.is_empty() {
        let escapes: String = bytes.iter().map(|byte| format!("\\{byte:03o}")).collect();
        word.push_str(&format!(r#"'"$(printf '{escapes}')"'"#));
    }
}
