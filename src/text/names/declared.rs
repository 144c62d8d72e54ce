//! Reads the names that a format declares: after a keyword, one to a line, or as a plot's legends.
//!
//! Such names may stand anywhere above the rows. They count only if there is one for each field.

use super::{Header, NameLine, NameSearch, split_at};
use crate::text::number::digits;
use crate::text::shape::SourceLine;
use crate::text::split::DELIMITERS;
use crate::text::syntax::Separator;

/// These are followed by `:` or `=`, or are written in capitals.
const KEYWORDS: [&str; 9] = [
    "fields",
    "variables",
    "columns",
    "column names",
    "column labels",
    "colnames",
    "cols",
    "names",
    "labels",
];
/// The words that may stand before the number of a column.
const COLUMN_WORDS: [&str; 6] = ["column", "col", "name", "field", "variable", "var"];
/// A longer text describes its column rather than names it.
const NAME_WORDS: usize = 6;

impl<'a> NameSearch<'_, 'a> {
    fn declared(&self, index: usize, names: Vec<&'a [u8]>) -> Option<Header<'a>> {
        // A stated header is a line of text or the first row, never a comment.
        let is_allowed = || !self.is_stated || self.above[index].comment.is_none();
        (!names.is_empty() && self.counts.contains(&names.len()) && is_allowed()).then(|| Header {
            is_declared: true,
            ..Header::of_line(NameLine { index, names, exact: true })
        })
    }
}

fn strip_word<'a>(text: &'a [u8], word: &str) -> Option<&'a [u8]> {
    let (start, rest) = text.split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word.as_bytes()).then_some(rest)
}

fn words(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// What follows the keyword that a line starts with.
fn keyword_list<'a>(line: &SourceLine<'a>) -> Option<&'a [u8]> {
    match line.text.trim_ascii_start() {
        // The labels of a SPEC scan, and the data section of a well log.
        [b'#', b'L', b' ', rest @ ..] => return Some(rest),
        [b'~', b'A', rest @ ..] => {
            return Some(&rest[rest.iter().position(u8::is_ascii_whitespace)?..]);
        }
        _ => {}
    }
    let text = line.content().trim_ascii();
    let text = text.strip_prefix(b"!").unwrap_or(text).trim_ascii_start();
    if let Some(rest) = text.strip_prefix(b"ITEM: ATOMS ") {
        return Some(rest);
    }
    KEYWORDS.iter().find_map(|keyword| {
        let rest = strip_word(text, keyword)?;
        let is_capitals = !text[..keyword.len()].iter().any(u8::is_ascii_lowercase);
        match rest.trim_ascii_start() {
            [b':' | b'=', list @ ..] => Some(list),
            list => (is_capitals && list.len() < rest.len()).then_some(list),
        }
    })
}

pub(super) fn has_keyword(line: &SourceLine) -> bool {
    keyword_list(line).is_some()
}

/// The ways in which a list of names may be meant, the likeliest first.
fn splits(list: &[u8]) -> impl Iterator<Item = Vec<&[u8]>> {
    let list = super::unenclosed(list.trim_ascii());
    let is_gap = |&at: &usize| list[at..].starts_with(b"  ");
    let between_gaps = move || {
        let ends = (0..list.len()).filter(is_gap).chain([list.len()]);
        let parts = ends.scan(0, |start, end| Some(&list[std::mem::replace(start, end)..end]));
        parts.map(<[u8]>::trim_ascii).filter(|name| !name.is_empty()).collect()
    };
    let quoted = move || list.split(|&byte| byte == b'"').skip(1).step_by(2).collect();
    let delimited = DELIMITERS.into_iter().filter(move |delimiter| list.contains(delimiter));
    (list.starts_with(b"\"").then(quoted).into_iter())
        .chain(delimited.map(move |delimiter| split_at(list, &Separator::Byte(delimiter))))
        .chain([split_at(list, &Separator::Blank), between_gaps()])
}

pub(super) fn after_keyword<'a>(search: &NameSearch<'_, 'a>) -> Option<Header<'a>> {
    search.above.iter().enumerate().rev().find_map(|(index, line)| {
        let list = keyword_list(line)?;
        // Tecplot's names may go on, in quotes, on the lines that follow.
        let below = search.above[index + 1..].iter().map(|line| line.text.trim_ascii());
        let more = below.take_while(|text| matches!(text, [b'"', ..] | [b',', ..]));
        let more = more.flat_map(|text| text.split(|&byte| byte == b'"').skip(1).step_by(2));
        splits(list).find_map(|mut names| {
            names.extend(more.clone());
            // `Columns: 1` counts them.
            let has_number = names.iter().any(|name| search.is_number(name));
            // `~ASCII Log Data` is a title.
            let is_title = line.text.starts_with(b"~")
                && names.iter().any(|name| name.eq_ignore_ascii_case(b"data"));
            search.declared(index, names).filter(|_| !has_number && !is_title)
        })
    })
}

pub(super) fn one_to_a_line<'a>(search: &NameSearch<'_, 'a>) -> Option<Header<'a>> {
    let lists = [numbered_list, typed_list, counted_list, curve_list];
    lists.into_iter().find_map(|list| list(search))
}

/// Reads `name 0 = depth: Depth [m]`, `Column 2: flux`, and `3 MAG_AUTO   Magnitude` in a comment.
fn numbered_name<'a>(line: &SourceLine<'a>) -> Option<(usize, &'a [u8])> {
    let text = line.content().trim_ascii();
    let after_word = COLUMN_WORDS.iter().find_map(|word| strip_word(text, word));
    let text = after_word.or(line.comment.map(|_| text))?;
    let text = &text[text.iter().take_while(|byte| b" ._#[(".contains(byte)).count()..];
    let (length @ 1..=4, rest) = digits(text) else { return None };
    let number = str::from_utf8(&text[..length]).ok()?.parse().ok()?;
    let marks = rest.iter().take_while(|byte| b" \t.:=-])".contains(byte)).count();
    let rest = &rest[marks..];
    let ends_name = |&at: &usize| {
        matches!(rest[at..], [b':' | b'\t', ..] | [b' ', b' ', ..] | [b' ', b'-', b' ', ..])
    };
    let name = rest[..(0..rest.len()).find(ends_name).unwrap_or(rest.len())].trim_ascii();
    // Without a word such as "column", only one word tells a name from a numbered remark.
    let is_name = match after_word {
        Some(_) => words(name).count() <= NAME_WORDS,
        None => {
            let word = words(name).next()?;
            let is_symbol = word.iter().all(|byte| !byte.is_ascii_lowercase()) && word.len() > 1;
            if is_symbol && word[0].is_ascii_alphabetic() && marks > 0 {
                return Some((number, word));
            }
            word.len() == name.len()
        }
    };
    (is_name && marks > 0 && name.first().is_some_and(|byte| !byte.is_ascii_digit()))
        .then_some((number, name))
}

fn numbered_list<'a>(search: &NameSearch<'_, 'a>) -> Option<Header<'a>> {
    let (mut found, mut names, mut start) = (None, Vec::new(), (0, 0));
    for (index, line) in search.above.iter().enumerate() {
        let Some((number, name)) = numbered_name(line) else { continue };
        if !names.is_empty() && number == start.1 + names.len() {
            names.push(name);
        } else if number <= 1 {
            found = search.declared(start.0, std::mem::take(&mut names)).or(found);
            (names, start) = (vec![name], (index, number));
        }
    }
    search.declared(start.0, names).or(found).filter(|header| header.line.names.len() > 1)
}

/// Reads PLY's `property float x`, and ARFF's `@attribute x numeric`.
fn typed_list<'a>(search: &NameSearch<'_, 'a>) -> Option<Header<'a>> {
    let name = |line: &SourceLine<'a>| match line.text.strip_prefix(b"property ") {
        Some(rest) => words(rest).next_back(),
        None => {
            let name =
                *split_at(strip_word(line.text, "@attribute")?, &Separator::Blank).first()?;
            Some(name.strip_prefix(b"'").and_then(|it| it.strip_suffix(b"'")).unwrap_or(name))
        }
    };
    let mut index = 0;
    search.above.chunk_by(|a, b| name(a).is_some() && name(b).is_some()).find_map(|lines| {
        index += lines.len();
        search.declared(index - lines.len(), lines.iter().map(name).collect::<Option<_>>()?)
    })
}

/// Reads GSLIB's header: the number of columns, and then a line for each, down to the rows.
pub(super) fn counted_list<'a>(search: &NameSearch<'_, 'a>) -> Option<Header<'a>> {
    let count = Some(*search.counts.start()).filter(|&count| count > 1)?;
    let (announcement, lines) =
        search.above[search.above.len().checked_sub(count + 1)?..].split_first()?;
    let is_announced = str::from_utf8(words(announcement.text).next()?).ok()?.parse() == Ok(count);
    let name = |line: &SourceLine<'a>| {
        let name = line.text.trim_ascii();
        (is_announced && line.comment.is_none() && name[0].is_ascii_alphabetic()).then_some(name)
    };
    search.declared(search.above.len() - count, lines.iter().map(name).collect::<Option<_>>()?)
}

fn curve_list<'a>(search: &NameSearch<'_, 'a>) -> Option<Header<'a>> {
    let (index, names) = log_curves(search.above)?;
    search.declared(index, names)
}

/// The curves of a well log, from lines such as `DEPT.M : depth` in its section `~C`, and the index
/// of the line that opens that section.
pub(in crate::text) fn log_curves<'a>(lines: &[SourceLine<'a>]) -> Option<(usize, Vec<&'a [u8]>)> {
    let section =
        |line: &SourceLine| Some(*line.text.trim_ascii_start().strip_prefix(b"~")?.first()?);
    let index = lines.iter().position(|line| section(line) == Some(b'C'))?;
    let curves = lines[index + 1..].iter().take_while(|line| section(line).is_none());
    let name =
        |line: &SourceLine<'a>| Some(line.text[..memchr::memchr(b'.', line.text)?].trim_ascii());
    Some((index, curves.filter(|line| line.comment.is_none()).filter_map(name).collect()))
}

/// Reads the commands of the plotting program Grace, which GROMACS writes.
pub(super) fn legends<'a>(search: &NameSearch<'_, 'a>) -> Option<Header<'a>> {
    let (mut x_label, mut y_label, mut legends, mut first) = (None, None, Vec::new(), None);
    for (index, line) in search.above.iter().enumerate() {
        let Some(command) = line.text.strip_prefix(b"@") else { continue };
        let Some(quote) = memchr::memchr(b'"', command) else { continue };
        let text = command[quote + 1..].trim_ascii_end();
        let text = text.strip_suffix(b"\"").unwrap_or(text).trim_ascii();
        match words(&command[..quote]).collect::<Vec<_>>()[..] {
            [b"xaxis", b"label"] => x_label = Some(text),
            [b"yaxis", b"label"] => y_label = Some(text),
            [[b's' | b'S', b'0'..=b'9', ..], b"legend"] | [b"legend", b"string", _] => {
                legends.push(text)
            }
            _ => continue,
        }
        first.get_or_insert(index);
    }
    if legends.is_empty() {
        legends.push(y_label?);
    }
    legends.insert(0, x_label.unwrap_or_default());
    search.declared(first?, legends)
}
