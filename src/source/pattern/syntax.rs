//! Cuts the text of a path pattern into its pieces.

use std::ops::RangeInclusive;

use super::PathPattern;
use crate::data::ScalarType;
use crate::problem::{Message, message};
use crate::text::time::Temporal;

/// The longest pattern, which bounds the depth of a search.
const PATTERN_BYTES: usize = 1024;

#[derive(Clone, Debug)]
pub(super) enum PathPiece {
    Literal(String),
    /// `[a-z]`, or `?` as any character that is not in an empty list.
    Character {
        ranges: Vec<RangeInclusive<char>>,
        negated: bool,
    },
    /// `*`
    Anything,
    /// `**/`
    Folders,
    Number,
    Text,
    Time(Temporal),
}

impl PathPattern {
    pub(super) fn parse(pattern: &str) -> Result<Self, Message> {
        if pattern.len() > PATTERN_BYTES {
            return Err(message!("the length is over the limit of {PATTERN_BYTES} bytes"));
        }
        let mut parsed = Self { text: pattern.to_owned(), pieces: Vec::new(), fields: Vec::new() };
        let mut rest = pattern;
        while !rest.is_empty() {
            rest = parsed.add_piece(rest)?;
        }
        if parsed.fields.is_empty() {
            return Err("no field is named; write {T} for a number, {site:text} for text, \
                        or {day:%Y%m%d} for a time"
                .into());
        }
        // A pattern that ends with a folder means the files in it.
        if pattern.ends_with('/') {
            parsed.pieces.push(PathPiece::Anything);
        }
        Ok(parsed)
    }

    /// Adds the piece that `text` starts with, and gives what follows it.
    fn add_piece<'a>(&mut self, text: &'a str) -> Result<&'a str, Message> {
        let starts_name = match self.pieces.last() {
            None | Some(PathPiece::Folders) => true,
            Some(last) => matches!(last, PathPiece::Literal(text) if text.ends_with('/')),
        };
        let (piece, rest) = match text.as_bytes() {
            [b'.', b'/', ..] if starts_name => return Ok(&text[2..]),
            [b'/', ..] if starts_name && !self.pieces.is_empty() => return Ok(&text[1..]),
            [b'*', b'*'] if starts_name => (PathPiece::Folders, "*"),
            [b'*', b'*', b'/', ..] if starts_name => (PathPiece::Folders, &text[3..]),
            [b'*', ..] => (PathPiece::Anything, text.trim_start_matches('*')),
            [b'?', ..] => (PathPiece::Character { ranges: Vec::new(), negated: true }, &text[1..]),
            [b'[', ..] => character_class(&text[1..])?,
            [b'{', b'{', ..] | [b'}', b'}', ..] => {
                (PathPiece::Literal(text[..1].into()), &text[2..])
            }
            [b'}', ..] => return Err("a } closes nothing; write }} for the brace itself".into()),
            [b'{', ..] => {
                let closed = text[1..].split_once('}').filter(|(field, _)| !field.contains('{'));
                let (field, rest) =
                    closed.ok_or("a { is not closed; write {{ for the brace itself")?;
                (self.add_field(field)?, rest)
            }
            _ => {
                let end = match text.find(['/', '*', '?', '[', '{', '}']) {
                    Some(slash) if text[slash..].starts_with('/') => slash + 1,
                    special => special.unwrap_or(text.len()),
                };
                (PathPiece::Literal(text[..end].into()), &text[end..])
            }
        };
        self.pieces.push(piece);
        Ok(rest)
    }

    /// Adds the field that is written between braces, and gives the piece that matches it.
    fn add_field(&mut self, field: &str) -> Result<PathPiece, Message> {
        let (name, kind) = field.split_once(':').map_or((field, None), |it| (it.0, Some(it.1)));
        let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        if name.is_empty() {
            return Err("a field has no name; write * for a part that is not wanted".into());
        } else if !is_plain || name.starts_with(char::is_numeric) {
            return Err(message!(
                "'{name}' cannot name a field; a name has letters, digits and _, \
                 and does not start with a digit"
            ));
        } else if self.fields.iter().any(|(other, _)| other == name) {
            return Err(message!("two fields are named '{name}'"));
        }
        let (scalar_type, piece) = match kind {
            None => (ScalarType::Number, PathPiece::Number),
            Some("text") => (ScalarType::Text, PathPiece::Text),
            Some(pattern) if pattern.contains('%') => {
                let temporal = Temporal::of_pattern(pattern)?;
                (temporal.scalar_type(), PathPiece::Time(temporal))
            }
            Some(other) => {
                return Err(message!(
                    "'{other}' is no kind of field; write {{{name}}} for a number, \
                     {{{name}:text}} for text, or {{{name}:%Y%m%d}} for a time"
                ));
            }
        };
        self.fields.push((name.to_owned(), scalar_type));
        Ok(piece)
    }
}

/// The class that `text` starts with, after its `[`, and what follows it.
fn character_class(text: &str) -> Result<(PathPiece, &str), Message> {
    let (negated, text) = text.strip_prefix(['!', '^']).map_or((false, text), |rest| (true, rest));
    // A `]` that comes first is a member.
    let close = text.match_indices(']').map(|(at, _)| at).find(|&at| at > 0);
    let close = close.ok_or("a [ is not closed; write [[] for the bracket itself")?;
    let members: Vec<char> = text[..close].chars().collect();
    let (mut members, mut ranges) = (&members[..], Vec::new());
    while let [first, '-', last, rest @ ..] | [first @ last, rest @ ..] = members {
        if first > last {
            return Err(message!("the range {first}-{last} runs backwards"));
        }
        ranges.push(*first..=*last);
        members = rest;
    }
    Ok((PathPiece::Character { ranges, negated }, &text[close + 1..]))
}
