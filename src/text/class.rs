//! Classifies a cell by its looks, before it is known how the file writes its numbers.
//!
//! Detection counts these classes to find the table, and a rejected line is explained by them.

use super::marks::{Marks, is_cell_error};
use super::number::{self, Form, digits, unsigned};
use super::split::unbracket;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Empty,
    /// NaN, `NA` and the like.
    Missing,
    /// A number without a decimal mark, or an infinity.
    Whole,
    /// A number with a decimal mark.
    Fraction(u8),
    /// A number such as `1,234` or `1.234`, whose mark may be decimal or may separate thousands.
    Either(u8),
    /// A number that certainly has a thousands separator. It holds the decimal mark that this
    /// implies.
    Grouped(u8),
    /// A date or a time.
    Stamp,
    /// Nearly a number: `4x`, `50%`, `1.5-2.5`.
    Damaged,
    /// `-`, `?`, `*****`, `#DIV/0!`: something that may stand in for a number.
    Placeholder,
    Word,
}

impl Class {
    /// Classifies a cell. Brackets around it are ignored if that leaves a number.
    pub fn of(text: &[u8], marks: &Marks) -> Self {
        if text.is_empty() {
            return Self::Empty;
        }
        if marks.is_stated_missing(text) {
            return Self::Missing;
        }
        if let Some(class) = plain_class(text) {
            return class;
        }
        let bare = unbracket(text);
        if let Some(class) = number_class(bare) {
            class
        } else if marks.is_missing(bare) {
            Self::Missing
        } else if is_stamp(bare) {
            Self::Stamp
        } else if is_nearly_number(text) {
            Self::Damaged
        } else if is_cell_error(text) || text.iter().all(u8::is_ascii_punctuation) {
            Self::Placeholder
        } else {
            Self::Word
        }
    }

    /// The class of a number such as `1 200,50`, whose thousands are parted by spaces.
    pub fn of_spaced(text: &[u8]) -> Option<Self> {
        plain_class(&number::ungroup(text, b' ')?)
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Whole | Self::Fraction(_) | Self::Either(_) | Self::Grouped(_))
    }

    /// Whether the cell is a number or a mark for a missing one.
    pub fn is_value(self) -> bool {
        self.is_number() || self == Self::Missing
    }
}

#[inline]
fn plain_class(text: &[u8]) -> Option<Class> {
    match number::plain_form(text)? {
        Form::Whole => Some(Class::Whole),
        // `1, 2` and `,5` are lists far more often than they are decimal commas.
        Form::Marked(b',') if text.ends_with(b",") || text.starts_with(b",") => None,
        Form::Marked(mark) if text.len() <= 8 && number::is_grouped(text, mark) => {
            Some(Class::Either(mark))
        }
        Form::Marked(mark) => Some(Class::Fraction(mark)),
    }
}

/// Whether all of a line is one number whose thousands are parted by spaces.
pub(super) fn is_spaced_number(line: &[u8]) -> bool {
    Class::of_spaced(line.trim_ascii()).is_some()
}

fn number_class(text: &[u8]) -> Option<Class> {
    plain_class(text).or_else(|| {
        let text = number::to_ascii(text)?;
        let grouping = [b',', b'.'].into_iter().find(|&mark| number::is_grouped(&text, mark));
        let special = |value: f64| if value.is_nan() { Class::Missing } else { Class::Whole };
        plain_class(&text)
            .or(grouping.map(|mark| Class::Grouped(number::other_mark(mark))))
            .or_else(|| number::non_finite(&text).map(special))
    })
}

/// Whether `text` is a date, a time, or both.
fn is_stamp(text: &[u8]) -> bool {
    if !text.first().is_some_and(u8::is_ascii_digit) {
        return false;
    }
    let mut parts = text.split(|&byte| byte == b' ').filter(|part| !part.is_empty());
    // After the first part may come `PM`, `UTC` or `+0100`.
    let zone = |part: &[u8]| {
        part.iter().all(u8::is_ascii_alphabetic) || (part[0] == b'+' && part.len() >= 5)
    };
    parts.next().is_some_and(is_date_or_time)
        && parts.all(|part| is_date_or_time(part) || zone(part))
}

fn is_date_or_time(text: &[u8]) -> bool {
    let (first, rest) = digits(text);
    let [mark, rest @ ..] = rest else { return false };
    let month = rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let (second, rest) = if month == 3 { (2, &rest[3..]) } else { digits(rest) };
    let third = rest.strip_prefix(&[*mark]).map(digits);
    let time_follows =
        |rest: &[u8]| matches!(rest, [] | [b'T' | b'_' | b'-' | b':' | b'.' | b'Z', ..]);
    match (first, mark, second, third) {
        (1.., b':', 1..=2, _) => {
            !rest.iter().any(|byte| b";|\t".contains(byte)) && commas(rest) <= 1
        }
        (4, b'-' | b'/', 2, None) => rest.is_empty(),
        (1..=2, b'/', 1..=2, None) => false,
        (4, b'-' | b'/' | b'.', 1..=3, Some((1..=2, rest)))
        | (1..=2, b'-' | b'/' | b'.', 1..=2, Some((4, rest)))
        | (1..=2, b'-' | b'/', 1..=2, Some((2, rest)))
        | (1..=2, b'.', 2, Some((2, rest))) => time_follows(rest) && commas(rest) <= 1,
        (8, b'T' | b'_' | b':', 4 | 6, _) => true,
        _ => false,
    }
}

fn commas(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte == b',').count()
}

/// Whether `text` starts with a digit, after a sign and a decimal mark if it has them.
pub(super) fn starts_with_number(text: &[u8]) -> bool {
    let text = text.strip_prefix("\u{2212}".as_bytes()).unwrap_or(unsigned(text));
    matches!(text, [b'0'..=b'9', ..] | [b'.' | b',', b'0'..=b'9', ..])
}

/// Whether `text` is digits with a few stray characters. `x1`, `CH2` and `2theta` are words.
fn is_nearly_number(text: &[u8]) -> bool {
    let is_exponent = |at: usize| {
        let after_digit = at > 0 && matches!(text[at - 1], b'0'..=b'9' | b'.');
        after_digit && b"eEdD".contains(&text[at]) && starts_with_number(&text[at + 1..])
    };
    let is_letter =
        |&at: &usize| (text[at].is_ascii_alphabetic() || text[at] >= 0xC0) && !is_exponent(at);
    let letters = (0..text.len()).filter(is_letter).take(4).count();
    if letters > 3 || !text.iter().any(u8::is_ascii_digit) {
        return false;
    }
    let has_fraction = text.windows(2).any(|pair| pair[0] == b'.' && pair[1].is_ascii_digit());
    starts_with_number(text)
        || letters == 0
        || (letters == 1 && (has_fraction || !text.is_ascii() && !text[0].is_ascii_alphabetic()))
}

/// Whether `text` is several fixed-width numbers with nothing between them.
pub(super) fn runs_together(text: &[u8]) -> bool {
    let numeric = text.iter().all(|byte| byte.is_ascii_digit() || b"+-.eEdD*".contains(byte));
    let inner_sign =
        text.windows(2).any(|pair| pair[0].is_ascii_digit() && b"+-*".contains(&pair[1]));
    let points = text.iter().filter(|&&byte| byte == b'.').count();
    numeric && (inner_sign || points > 1)
}
