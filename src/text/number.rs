//! Converts the many spellings of a number, such as `1,5`, `1.5D+02` and `1.#INF`.
//!
//! Each is first rewritten to the spelling that fast-float2 reads, so every value is rounded only
//! once.

use std::borrow::Cow;

use crate::data::Precision;

/// The decimal mark that a number is written with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Whole,
    Marked(u8),
}

/// The value of `token`, or `None` if it is no number. With `grouped`, a blank or the mark that is
/// not `decimal` may separate its thousands.
pub(super) fn parse(token: &[u8], decimal: u8, grouped: bool, precision: Precision) -> Option<f64> {
    if decimal == b'.'
        && let Some(value) = convert(token, precision)
    {
        return Some(value);
    }
    let token = to_ascii(token)?;
    let mut marks = [other_mark(decimal), b' '].into_iter().filter(|_| grouped);
    let ungrouped = marks.find_map(|mark| ungroup(&token, mark));
    let digits = ungrouped.as_deref().unwrap_or(&token);
    match plain_form(digits) {
        Some(Form::Marked(mark)) if mark != decimal => None,
        Some(_) => convert(&respell(digits), precision),
        None => non_finite(&token),
    }
}

pub(super) fn other_mark(decimal: u8) -> u8 {
    if decimal == b'.' { b',' } else { b'.' }
}

fn convert(token: &[u8], precision: Precision) -> Option<f64> {
    let value = match precision {
        Precision::F64 => fast_float2::parse::<f64, _>(token).ok()?,
        Precision::F32 => fast_float2::parse::<f32, _>(token).ok()?.into(),
    };
    Some(if value.is_nan() { f64::NAN } else { value })
}

pub(super) fn unsigned(token: &[u8]) -> &[u8] {
    match token {
        [b'+' | b'-', rest @ ..] => rest,
        _ => token,
    }
}

/// How many digits `text` starts with, and what follows them.
pub(super) fn digits(text: &[u8]) -> (usize, &[u8]) {
    let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (count, &text[count..])
}

/// The form of `[+-]digits[mark digits][exponent]`, or `None` for anything else.
pub(super) fn plain_form(token: &[u8]) -> Option<Form> {
    let (whole, rest) = digits(unsigned(token));
    let (form, (fraction, rest)) = match rest {
        [mark @ (b'.' | b','), rest @ ..] => (Form::Marked(*mark), digits(rest)),
        _ => (Form::Whole, (0, rest)),
    };
    let valid = match rest {
        [] => true,
        [b'e' | b'E' | b'd' | b'D', exponent @ ..] => {
            matches!(digits(unsigned(exponent)), (1.., []))
        }
        // Fortran drops the letter to make room for a third digit. It writes at most one digit
        // before the point, and no double has an exponent past 324.
        [b'+' | b'-', exponent @ ..] => {
            form != Form::Whole
                && whole <= 1
                && matches!(digits(exponent), (3, []))
                && (&b"100"[..]..=b"324").contains(&exponent)
        }
        _ => false,
    };
    (valid && whole + fraction > 0).then_some(form)
}

/// Rewrites a token that has a [`plain_form`] with a decimal point and an `e` for its exponent.
fn respell(token: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(token.len() + 1);
    for &byte in token {
        match byte {
            b',' => text.push(b'.'),
            b'd' | b'D' | b'E' => text.push(b'e'),
            b'+' | b'-' if text.last().is_some_and(|&last| last != b'e') => {
                text.extend([b'e', byte])
            }
            _ => text.push(byte),
        }
    }
    text
}

/// `token` without `mark`, if that separates the digits before the fraction into threes.
pub(super) fn ungroup(token: &[u8], mark: u8) -> Option<Vec<u8>> {
    is_grouped(token, mark).then(|| token.iter().copied().filter(|&byte| byte != mark).collect())
}

pub(super) fn is_grouped(token: &[u8], mark: u8) -> bool {
    let body = unsigned(token);
    let (leading, mut rest) = digits(body);
    if !(1..=3).contains(&leading) || body[0] == b'0' || rest.first() != Some(&mark) {
        return false;
    }
    while let Some(group) = rest.strip_prefix(&[mark]) {
        let (3, after) = digits(group) else { return false };
        rest = after;
    }
    match rest {
        [] => true,
        [b'.' | b',', fraction @ ..] => digits(fraction).1.is_empty(),
        _ => false,
    }
}

/// Replaces typeset characters: a true minus, an infinity sign, no-break spaces as padding or
/// between thousands, and apostrophes between thousands. Gives `None` if other bytes beyond ASCII remain.
pub(super) fn to_ascii(token: &[u8]) -> Option<Cow<'_, [u8]>> {
    if token.is_ascii() {
        return Some(ungroup(token, b'\'').map_or(Cow::Borrowed(token), Cow::Owned));
    }
    let mut text = Vec::with_capacity(token.len());
    let mut rest = token;
    while !rest.is_empty() {
        let (length, ascii): (usize, &[u8]) = match rest {
            [0xE2, 0x88, 0x92, ..] | [0xE2, 0x80, 0x93, ..] => (3, b"-"),
            [0xE2, 0x88, 0x9E, ..] => (3, b"inf"),
            [0xE2, 0x80, 0xAF | 0x89, ..] => (3, b" "),
            [0xE2, 0x80, 0x99, ..] => (3, b"'"),
            [0xC2, 0xA0, ..] => (2, b" "),
            [0xA0, ..] => (1, b" "),
            [0..0x80, ..] => (1, &rest[..1]),
            _ => return None,
        };
        text.extend_from_slice(ascii);
        rest = &rest[length..];
    }
    let text = text.trim_ascii();
    let ungrouped = ungroup(text, b' ').or_else(|| ungroup(text, b'\''));
    Some(Cow::Owned(ungrouped.unwrap_or_else(|| text.to_vec())))
}

/// Reads NaN and infinity as C runtimes print them.
pub(super) fn non_finite(token: &[u8]) -> Option<f64> {
    let body = unsigned(token);
    let word = match body {
        // Microsoft's older runtime pads `1.#INF` with zeros, and adds an exponent for `%e`.
        [b'1', b'.' | b',', b'#', rest @ ..] => {
            let letters = rest.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
            let padding = rest[letters..].iter().all(|byte| b"0e+".contains(byte));
            match &rest[..letters] {
                b"INF" if padding => b"inf",
                b"IND" | b"QNAN" | b"SNAN" if padding => b"nan",
                _ => return None,
            }
        }
        [b'n' | b'N', _, _, b'(', .., b')'] => &body[..3],
        _ => body,
    };
    let is_any =
        |words: &[&str]| words.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes()));
    if is_any(&["inf", "infinity"]) {
        Some(if token[0] == b'-' { f64::NEG_INFINITY } else { f64::INFINITY })
    } else {
        is_any(&["nan", "nanq", "nans", "qnan", "snan"]).then_some(f64::NAN)
    }
}
