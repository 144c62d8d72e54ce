//! Finds the settings above a file's table, such as `Gain: 5`, for the jobs that ask for them.
//!
//! The lines of names and units are set aside first. Every other line loses its comment prefix, and
//! is tried in three forms:
//!
//! 1. `Key,v,unit`, in cells separated by the file's delimiter;
//! 2. `Key: v` or `Key = v`;
//! 3. `Key v`, which is the easiest to mistake for prose, and so has the strictest rules.
//!
//! Two formats have forms of their own, which come first: a well log's `KEY.unit v : description`,
//! and Gamry's `KEY TYPE v description` between tabs.

use super::class::{Class, starts_with_number};
use super::dialect::Dialect;
use super::number::plain_form;
use super::split::{DELIMITERS, LineCells, announced_delimiter, trim_line};
use super::syntax::Separator;
use crate::data::Setting;

/// A longer text is a sentence rather than a key.
const KEY_WORDS: usize = 8;
const KEY_BYTES: usize = 120;
/// Words that are common in sentences and rare in keys. Others, such as "of", are common in both.
const SENTENCE_WORDS: [&str; 12] =
    ["the", "this", "these", "that", "is", "are", "was", "were", "has", "have", "we", "please"];

/// The types of Gamry's settings. Its `NOTES` and `TABLE` only count the lines that follow.
const GAMRY_TYPES: [&str; 11] = [
    "LABEL",
    "QUANT",
    "IQUANT",
    "POTEN",
    "SELECTOR",
    "TOGGLE",
    "PSTAT",
    "ONEPARAM",
    "TWOPARAM",
    "VARIABLEANDUNITS",
    "OUTPUT",
];

/// A key and its value, each with any padding and quotes still on.
type KeyValue<'a> = (&'a [u8], &'a [u8]);

/// The settings in `preamble`, the text before a file's first row, in the order of their lines.
pub(crate) fn settings(preamble: &[u8], dialect: &Dialect) -> Vec<Setting> {
    let lines = || preamble.split(|&byte| byte == dialect.syntax.line_end).map(trim_line);
    let names_at = names_line(lines(), dialect).unwrap_or(usize::MAX);
    let is_header = |index: usize, line: &[u8]| {
        // Below such names come only their units, and the `@` commands of a plotting program.
        (index >= names_at && !line.starts_with(b"@"))
            || dialect.header_lines.iter().any(|header| header == line.trim_ascii())
            || announced_delimiter(line).is_some()
    };
    let others = lines().enumerate().filter(|&(index, line)| !is_header(index, line));
    let mut log = WellLog::default();
    others.filter_map(|(_, line)| log.follow(line).setting(line, dialect)).collect()
}

/// The settings on the lines of `text` that are `wanted`.
pub(super) fn settings_where(
    text: &[u8],
    dialect: &Dialect,
    wanted: impl Fn(&[u8]) -> bool,
) -> impl Iterator<Item = Setting> {
    let mut log = WellLog::default();
    let lines = text.split(|&byte| byte == dialect.syntax.line_end).map(trim_line);
    lines.filter_map(move |line| {
        let log = log.follow(line);
        wanted(line).then(|| log.setting(line, dialect))?
    })
}

/// How far a preamble has come, if it is that of a well log in the LAS format.
#[derive(Clone, Copy, Default)]
struct WellLog {
    /// The letter of the section, from its line such as `~WELL INFORMATION`.
    section: Option<u8>,
    is_version_1: bool,
}

impl WellLog {
    /// Takes the next line.
    fn follow(&mut self, line: &[u8]) -> Self {
        match line.trim_ascii_start() {
            [b'~', letter, ..] if letter.is_ascii_alphabetic() => {
                self.section = Some(letter.to_ascii_uppercase())
            }
            line if self.section == Some(b'V') && line.starts_with(b"VERS") => {
                self.is_version_1 =
                    self.entry(line).is_some_and(|it| it.1.trim_ascii().starts_with(b"1"))
            }
            _ => {}
        }
        *self
    }

    /// Reads `KEY.unit value : description`.
    fn entry<'a>(&self, line: &'a [u8]) -> Option<KeyValue<'a>> {
        let (key, rest) = line.split_at(memchr::memchr(b'.', line)?);
        let rest = &rest[rest.iter().position(|byte| b" \t:".contains(byte))?..];
        // Version 1 has the two the other way round for the well, but for its depths and its mark.
        let is_swapped = self.is_version_1
            && self.section == Some(b'W')
            && ![&b"STRT"[..], b"STOP", b"STEP", b"NULL"].contains(&key.trim_ascii());
        Some(match is_swapped {
            true => (key, &rest[memchr::memchr(b':', rest)? + 1..]),
            // A value may be a time, so the last colon ends it.
            false => (key, &rest[..memchr::memrchr(b':', rest).unwrap_or(rest.len())]),
        })
    }

    fn setting(&self, line: &[u8], dialect: &Dialect) -> Option<Setting> {
        let (key, value) = match self.section {
            None => key_and_value(without_prefix(line, dialect), dialect),
            // The other sections list the curves, or are free text.
            Some(b'V' | b'W' | b'P') => self.entry(line),
            Some(_) => None,
        }?;
        let key = unquoted(key);
        is_key(key, dialect).then(|| Setting { name: text(key), text: text(unquoted(value)) })
    }
}

/// The index of the line that named the fields, where the dialect does not keep it among its
/// header lines: in a comment, or in a file without rows.
fn names_line<'a>(lines: impl Iterator<Item = &'a [u8]>, dialect: &Dialect) -> Option<usize> {
    let names: Vec<_> = dialect.fields.iter().filter_map(|field| field.name.as_deref()).collect();
    if names.is_empty() || !dialect.header_lines.is_empty() {
        return None;
    }
    let splits_into_names = |line: &[u8], separator: &Separator| {
        let mut cells = LineCells::new(line, separator, false).filter(|cell| !cell.text.is_empty());
        // A name that repeats was given a suffix, so only its start is in the line.
        let is_next =
            |name: &&str| cells.next().is_some_and(|cell| name.starts_with(&text(cell.text)));
        names.iter().all(is_next) && cells.next().is_none()
    };
    let mut separators = vec![dialect.syntax.separator.clone(), Separator::Blank];
    separators.extend(DELIMITERS.map(Separator::Byte));
    let is_names = |line| separators.iter().any(|separator| splits_into_names(line, separator));
    let lines = lines.map(|line| without_prefix(line, dialect)).enumerate();
    lines.filter(|&(_, line)| is_names(line)).last().map(|(index, _)| index)
}

/// A line without its comment prefix, however often that is repeated. Some instruments start each
/// line of their header with `*`, which is dropped too.
fn without_prefix<'a>(line: &'a [u8], dialect: &Dialect) -> &'a [u8] {
    let mut line = line.trim_ascii_start();
    while let Some(rest) = dialect.syntax.marks.comment(line).or(line.strip_prefix(b"*")) {
        line = rest;
    }
    line.trim_ascii()
}

fn key_and_value<'a>(line: &'a [u8], dialect: &Dialect) -> Option<KeyValue<'a>> {
    let mut cells = line.split(|&byte| byte == b'\t');
    if let (Some(key), Some(kind), Some(value)) = (cells.next(), cells.next(), cells.next())
        && GAMRY_TYPES.iter().any(|known| known.as_bytes() == kind)
    {
        return Some((key, value));
    }
    match delimiter(line, dialect) {
        Some(delimiter) => in_cells(line, delimiter),
        None => around_sign(line).or_else(|| around_blank(line)),
    }
}

/// The file's delimiter. A table of one column does not show which that is, so the line decides.
fn delimiter(line: &[u8], dialect: &Dialect) -> Option<u8> {
    match dialect.syntax.separator {
        Separator::Byte(delimiter) => Some(delimiter),
        _ if dialect.fields.len() == 1 => DELIMITERS
            .into_iter()
            .find(|byte| *byte != dialect.syntax.decimal && line.contains(byte)),
        _ => None,
    }
}

/// Reads `Key,v,unit`, and the other forms where a delimiter pads them or is part of their value.
fn in_cells(line: &[u8], delimiter: u8) -> Option<KeyValue<'_>> {
    let separator = Separator::Byte(delimiter);
    // Several tabs in a row only align the values.
    let mut cells = LineCells::new(line, &separator, false)
        .filter(|cell| delimiter != b'\t' || !cell.text.is_empty());
    let first = cells.next()?;
    let (key, second) = (first.text, cells.next().map(|cell| cell.text));
    let value = second.unwrap_or_default();
    let has_more = cells.clone().any(|cell| !cell.text.is_empty());
    let end = line.iter().rposition(|&byte| byte != delimiter && byte != b' ')?;
    let whole = if first.is_quoted() { key } else { &line[..=end] };

    if let Some((name, rest)) = around_sign(key) {
        return if rest.is_empty() { Some((name, value)) } else { around_sign(whole) };
    }
    if matches!(value, [b':' | b'=', ..]) {
        return around_sign(whole);
    }
    if value.is_empty() && !has_more {
        // `Note,` is a setting left blank, but a title is padded to the width of the table.
        let is_blank_setting = second.is_some() && cells.next().is_none();
        return if is_blank_setting { Some((key, value)) } else { around_blank(key) };
    }
    let is_row = cells.skip(1).any(|cell| !cell.text.is_empty());
    // In `Run 7, bench 2` the comma is punctuation.
    let is_phrase = line[key.len()..].starts_with(b", ")
        && (words(key).any(|word| plain_form(word).is_some()) || is_sentence(line));
    (!is_row && !is_phrase).then_some((key, value))
}

/// Reads `Key: v` and `Key = v`, at the first sign that is not in brackets, a time or an address.
fn around_sign(line: &[u8]) -> Option<KeyValue<'_>> {
    let mut depth = 0_usize;
    for (at, byte) in line.iter().enumerate().take(KEY_BYTES) {
        let (before, after) = (&line[..at], &line[at + 1..]);
        match byte {
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth = depth.saturating_sub(1),
            b':' if is_in_time(before, after) || matches!(after, [b'/', b'/', ..]) => {}
            b':' | b'=' if depth == 0 => return Some((before, after)),
            _ => {}
        }
    }
    None
}

/// Whether a colon between these texts is part of a time such as `12:30`.
fn is_in_time(before: &[u8], after: &[u8]) -> bool {
    let word = before.rsplit(u8::is_ascii_whitespace).next().unwrap_or_default();
    [word.first(), word.last(), after.first()]
        .iter()
        .all(|byte| byte.is_some_and(u8::is_ascii_digit))
}

/// Reads `Key v`. With more than two words, something must show where the value starts: quotes, a
/// wide gap, or a number with at most a unit after it.
fn around_blank(line: &[u8]) -> Option<KeyValue<'_>> {
    let starts: Vec<_> = (1..line.len().min(KEY_BYTES))
        .filter(|&at| line[at - 1].is_ascii_whitespace() && !line[at].is_ascii_whitespace())
        .collect();
    let is_after_gap = |at: &&usize| line[..**at].ends_with(b"  ") || line[**at - 1] == b'\t';
    let is_quoted = |at: &&usize| matches!(line[**at..], [b'"', .., b'"']);
    let is_number = |at: &&usize| starts_with_number(&line[**at..]);
    if let Some(&at) = starts.iter().find(is_quoted) {
        return Some(line.split_at(at));
    }
    let gaps: Vec<_> = starts.iter().filter(is_after_gap).collect();
    let at = match (&gaps[..], &starts[..]) {
        _ if is_sentence(line) => return None,
        // A second gap may come before a unit, but a third shows a row of some table.
        (&[&at] | &[&at, _], _) | ([], &[at]) => at,
        ([], _) => *starts.iter().find(is_number).filter(|&&at| words(&line[at..]).count() <= 2)?,
        _ => return None,
    };
    Some(line.split_at(at))
}

/// Whether `key` could name a setting, rather than start a row, a rule, markup or a sentence.
fn is_key(key: &[u8], dialect: &Dialect) -> bool {
    let Some(first) = words(key).next() else { return false };
    let starts_like_name = !first[0].is_ascii_punctuation() || b"$_".contains(&first[0]);
    let starts_like_row =
        starts_with_number(first) && Class::of(first, &dialect.syntax.marks) != Class::Word;
    let count = |bracket: u8| key.iter().filter(|&&byte| byte == bracket).count();
    starts_like_name
        && !starts_like_row
        && count(b'(') <= count(b')')
        && key.len() <= KEY_BYTES
        && words(key).count() <= KEY_WORDS
        && !has_sentence_word(key)
}

fn is_sentence(line: &[u8]) -> bool {
    let has_full_stop = matches!(line, [.., b'a'..=b'z', b'.' | b'!' | b'?']);
    has_full_stop || has_sentence_word(line)
}

/// One or two words are no sentence, so `Is` may be a current and `WE area` that of an electrode.
fn has_sentence_word(text: &[u8]) -> bool {
    let is_listed = |word: &[u8]| {
        SENTENCE_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
    };
    words(text).nth(2).is_some() && words(text).any(is_listed)
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// `text` without its padding, and without the quotes that enclose all of it.
fn unquoted(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii();
    match text {
        [b'\'', inner @ .., b'\''] if !inner.contains(&b'\'') => inner,
        [b'"', ..] => {
            let mut cells = LineCells::new(text, &Separator::Blank, false);
            cells.next().filter(|_| cells.next().is_none()).map_or(text, |cell| cell.text)
        }
        _ => text,
    }
}

/// Decodes as the names of fields are decoded: a doubled quote stands for one.
fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace("\"\"", "\"")
}
