//! What can be told of one token without the rest of its line.

use crate::data::FieldKind;
use crate::text::split::ends_in_nan;
use crate::text::{Dialect, Separator, number};

/// A longer token goes to the plain reader, which enforces the limit on its length.
const LONGEST_TOKEN: usize = 64;

/// Reads one ordinary number, a gap, or a word for a missing or an infinite value.
#[inline]
pub(super) fn read(dialect: &Dialect, token: &[u8]) -> Option<f64> {
    let syntax = &dialect.syntax;
    let value = match token {
        b"" => return (!syntax.separator.is_blank()).then_some(f64::NAN),
        // The plain reader takes this bracket for padding.
        [.., b')'] if syntax.brackets && !ends_in_nan(token) => return None,
        [.., last] if token.len() > LONGEST_TOKEN || last.is_ascii_alphabetic() => None,
        _ if syntax.decimal == b'.' => fast_float2::parse(token).ok(),
        _ if token.contains(&b'.') => None,
        _ => {
            let mut pointed = [0; LONGEST_TOKEN];
            for (to, &byte) in pointed.iter_mut().zip(token) {
                *to = if byte == b',' { b'.' } else { byte };
            }
            fast_float2::parse(&pointed[..token.len()]).ok()
        }
    };
    value.or_else(|| read_word(dialect, token))
}

fn read_word(dialect: &Dialect, word: &[u8]) -> Option<f64> {
    let marks = &dialect.syntax.marks;
    if word.len() > LONGEST_TOKEN || marks.may_open_comment(word[0]) {
        return None;
    }
    let value = match word {
        b"NaN" | b"nan" | b"NA" => f64::NAN,
        b"inf" | b"Inf" => f64::INFINITY,
        b"-inf" | b"-Inf" => f64::NEG_INFINITY,
        _ if !word.iter().all(|byte| byte.is_ascii_graphic() && *byte != b'"') => return None,
        _ => number::non_finite(word).or_else(|| marks.is_missing(word).then_some(f64::NAN))?,
    };
    (value.is_nan() || !marks.is_stated_missing(word)).then_some(value)
}

/// Whether it has quotes, or thousands marks that count.
pub(super) fn is_dressed(dialect: &Dialect, token: &[u8]) -> bool {
    let syntax = &dialect.syntax;
    token.starts_with(b"\"")
        || syntax.thousands && number::is_grouped(token, number::other_mark(syntax.decimal))
}

/// Appends a token without its quotes and thousands marks, if it has any.
#[inline]
pub(super) fn undress(dialect: &Dialect, token: &[u8], bare: &mut Vec<u8>) -> bool {
    let syntax = &dialect.syntax;
    let (text, is_quoted) = match token {
        [b'"', text @ .., b'"'] => (text, true),
        _ => (token, false),
    };
    let may_group = syntax.thousands || is_quoted && syntax.decimal == b'.';
    if may_group && !syntax.marks.is_stated_missing(text) && ungroup(text, syntax.decimal, bare) {
        return true;
    }
    if is_quoted {
        bare.extend_from_slice(text);
    }
    is_quoted
}

/// Appends a number without its thousands marks, if `number::is_grouped` would find that it has any.
/// It works on all the bytes at once, since a branch for each would be mispredicted.
#[inline]
fn ungroup(text: &[u8], decimal: u8, bare: &mut Vec<u8>) -> bool {
    const ONES: u128 = u128::MAX / 0xff;
    const LOW_BITS: u128 = 0x7f * ONES;
    /// The marks in a whole part of 16 bytes.
    const EVERY_FOURTH: u128 = 0x80 * (u128::MAX / 0xffff_ffff);
    let signs = usize::from(matches!(text.first(), Some(b'+' | b'-')));
    let (body, mark) = (&text[signs..], number::other_mark(decimal));
    let Some(word) = little_endian(body) else {
        let is_grouped = number::is_grouped(text, mark);
        bare.extend(text.iter().filter(|&&byte| is_grouped && byte != mark));
        return is_grouped;
    };
    // This sets the top bit of each byte that is not from `byte` to `byte + most`. That holds for
    // one byte, and for the ten digits.
    let differing = |byte: u8, most: u8| {
        let bits = word ^ (ONES * u128::from(byte));
        (((bits & LOW_BITS) + ONES * u128::from(0x7f - most)) | bits) & !LOW_BITS
    };
    let marks = !differing(mark, 0) & !LOW_BITS;
    let point = differing(b'0', 9) & !marks & u128::MAX >> (128 - 8 * body.len());
    let whole = body.len().min(point.trailing_zeros() as usize / 8);
    if marks == 0
        || body[0] == b'0'
        || whole.is_multiple_of(4)
        || marks != EVERY_FOURTH >> (128 - 8 * whole)
        || point != 0 && !(point.is_power_of_two() && body[whole] == decimal)
    {
        return false;
    }
    // Each copy has a fixed length, and the next overwrites what it took too much.
    let (mut from, start, leading) = ([0; 32], bare.len(), whole % 4);
    from[..16].copy_from_slice(&word.to_le_bytes());
    bare.extend_from_slice(&[text[0]; 32]);
    let to = &mut bare[start + signs..][..31];
    to[..4].copy_from_slice(&from[..4]);
    for group in 0..3 {
        to[leading + 3 * group..][..4].copy_from_slice(&from[leading + 1 + 4 * group..][..4]);
    }
    to[whole - whole / 4..][..16].copy_from_slice(&from[whole..][..16]);
    bare.truncate(start + text.len() - whole / 4);
    true
}

/// From 4 to 16 bytes as one number. Two loads that overlap need no loop.
#[inline(always)]
fn little_endian(bytes: &[u8]) -> Option<u128> {
    let (first, last, width) = match bytes.len() {
        4..8 => {
            let load = |&four| u128::from(u32::from_le_bytes(four));
            (load(bytes.first_chunk()?), load(bytes.last_chunk()?), 4)
        }
        8..=16 => {
            let load = |&eight| u128::from(u64::from_le_bytes(eight));
            (load(bytes.first_chunk()?), load(bytes.last_chunk()?), 8)
        }
        _ => return None,
    };
    Some(first | last << (8 * (bytes.len() - width)))
}

/// Whether a token in a field that holds no numbers leaves its line an ordinary row.
pub(super) fn fits(dialect: &Dialect, kind: FieldKind, token: &[u8]) -> bool {
    let blank = dialect.syntax.separator == Separator::Blank;
    match kind {
        // Cut at one kind of blank, a field may hide the other kind, or be the gap between two.
        _ if blank && (token.is_empty() || token.iter().any(u8::is_ascii_whitespace)) => false,
        FieldKind::Empty => token.is_empty(),
        // A stray CR is part of a text, except at the end of a line.
        _ if token.iter().any(|&byte| byte < b' ' && byte != b'\t') => false,
        _ => dialect.is_inert_text(token.trim_ascii()),
    }
}

/// Tells by its first byte that a text fits a field, where the line is known to be cut rightly.
pub(super) fn fitting_starts(dialect: &Dialect, field: usize) -> impl Fn(&[u8]) -> bool + use<> {
    let takes_digit = !dialect.watches(field);
    let takes_letter = field > 0 || !(dialect.dated || dialect.syntax.marks.has_stated_comments());
    move |token| match token {
        [b'"', first, ..] | [first, ..] => {
            takes_digit & first.is_ascii_digit() | takes_letter & first.is_ascii_alphabetic()
        }
        [] => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_find_the_groups_that_the_plain_reader_finds() {
        let (mut rng, mut grouped) = (fastrand::Rng::with_seed(1), 0);
        let pieces = [
            "1", "0", "23", "456", ",789", ",000", ",123,456", ".123", "µ", ",", ".", "-", "+", "e",
        ];
        for _ in 0..100_000 {
            let text: String = (0..rng.usize(..8)).map(|_| rng.choice(pieces).unwrap()).collect();
            let (decimal, mut bare) = (rng.choice(*b".,").unwrap(), b"x".to_vec());
            let mark = number::other_mark(decimal);
            let is_grouped = number::is_grouped(text.as_bytes(), mark);
            assert_eq!(ungroup(text.as_bytes(), decimal, &mut bare), is_grouped, "{text}");
            let digits = text.bytes().filter(|&byte| is_grouped && byte != mark);
            assert_eq!(bare[1..], digits.collect::<Vec<_>>(), "{text}");
            grouped += usize::from(is_grouped);
        }
        assert!(grouped > 300, "{grouped}");
    }
}
