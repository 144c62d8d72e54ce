//! A glob that names parts of a path, such as `T{T}/{site:text}_{day:%Y%m%d}_*.csv`.
//!
//! It matches the path's last components, whole, and as few of them as it can. Where a name can
//! be split in several ways, the pieces choose from the left: `*`, `**` and text take as little as
//! lets the rest match, and numbers and times take as much. So `*{n}.csv` finds 25 in `run25.csv`,
//! and `{site:text}_{day:%Y%m%d}` finds `north_field` in `north_field_20240105`.
//!
//! A compressed file is read as its content is. So a name that does not match is tried again
//! without `.gz`, `.zst`, `.bz2` or `.xz`.

mod syntax;
#[cfg(test)]
mod tests;

use std::path::{Component, Path};

use self::syntax::PathPiece;
use super::path_from_bytes;
use crate::data::{Scalar, ScalarType, Time};
use crate::escape::path_text;
use crate::problem::{Message, OptionName, message};

const COMPRESSED_ENDINGS: [&str; 4] = [".gz", ".zst", ".bz2", ".xz"];
/// The longest number or time that is looked for, which is also the longest name on most systems.
const VALUE_BYTES: usize = 255;

#[derive(Clone, Debug)]
pub(crate) struct PathPattern {
    text: String,
    pieces: Vec<PathPiece>,
    fields: Vec<(String, ScalarType)>,
}

impl PathPattern {
    pub fn new(pattern: &str) -> Result<Self, Message> {
        Self::parse(pattern)
            .map_err(|cause| message!("in the pattern for {}, {}", OptionName::Fields, cause))
    }

    /// The fields' names and types, in the pattern's order.
    pub fn fields(&self) -> &[(String, ScalarType)] {
        &self.fields
    }

    /// The value of each field. If the path as given is too short, the absolute one is tried.
    pub fn values(&self, path: &Path) -> Result<Vec<Scalar>, Message> {
        let absolute = || self.values_in(&joined(&std::path::absolute(path).ok()?));
        self.values_in(&joined(path)).or_else(absolute).ok_or_else(|| {
            let mut cause =
                message!("the path does not match {}", OptionName::Fields.with(&self.text));
            if let Some((name, _)) = self.fields.iter().find(|(_, it)| *it == ScalarType::Number) {
                cause.push(message!("; {{{name}}} takes a number, and {{{name}:text}} any text"));
            }
            cause
        })
    }

    fn values_in(&self, path: &[u8]) -> Option<Vec<Scalar>> {
        let bare = COMPRESSED_ENDINGS.iter().filter_map(|it| path.strip_suffix(it.as_bytes()));
        [path].into_iter().chain(bare).find_map(|path| PathMatch::new(&self.pieces, path).values())
    }
}

/// The path's names with a slash between them, and before them if it is absolute. It has no `.`
/// or `..`, as those say nothing of a file.
fn joined(path: &Path) -> Vec<u8> {
    let mut text = Vec::with_capacity(path.as_os_str().len());
    for component in path.components() {
        match component {
            Component::Normal(name) => {
                if !text.is_empty() || path.has_root() {
                    text.push(b'/');
                }
                text.extend_from_slice(name.as_encoded_bytes());
            }
            Component::ParentDir => text.truncate(memchr::memrchr(b'/', &text).unwrap_or(0)),
            Component::Prefix(_) | Component::RootDir | Component::CurDir => {}
        }
    }
    text
}

/// A search that tries each piece at each place at most once, and so takes polynomial time.
struct PathMatch<'a> {
    pieces: &'a [PathPiece],
    path: &'a [u8],
    /// For each piece and each start that has been tried, its end if the rest matches too.
    ends: Vec<Option<Option<u32>>>,
}

impl<'a> PathMatch<'a> {
    fn new(pieces: &'a [PathPiece], path: &'a [u8]) -> Self {
        Self { pieces, path, ends: vec![None; pieces.len() * (path.len() + 1)] }
    }

    fn values(mut self) -> Option<Vec<Scalar>> {
        let path = self.path;
        let mut starts = memchr::memrchr_iter(b'/', path).map(|slash| slash + 1).chain([0]);
        let mut start = starts.find(|&start| self.matches(0, start))?;
        let mut values = Vec::new();
        for (index, piece) in self.pieces.iter().enumerate() {
            let end = self.end(index, start)?;
            values.extend(value(piece, &path[start..end]));
            start = end;
        }
        Some(values)
    }

    /// Whether the pieces from `index` on match all of the path from `start` on.
    fn matches(&mut self, index: usize, start: usize) -> bool {
        if index == self.pieces.len() {
            return start == self.path.len();
        }
        self.end(index, start).is_some()
    }

    fn end(&mut self, index: usize, start: usize) -> Option<usize> {
        let slot = index * (self.path.len() + 1) + start;
        let end = self.ends[slot].unwrap_or_else(|| Some(self.choose_end(index, start)? as u32));
        self.ends[slot] = Some(end);
        end.map(|end| end as usize)
    }

    fn choose_end(&mut self, index: usize, start: usize) -> Option<usize> {
        let (pieces, rest) = (self.pieces, &self.path[start..]);
        let piece = &pieces[index];
        let name = || &rest[..memchr::memchr(b'/', rest).unwrap_or(rest.len())];
        let mut leaves_a_match = |length: &usize| self.matches(index + 1, start + length);
        let has_value = |length: &usize| value(piece, &rest[..*length]).is_some();
        let length = match piece {
            PathPiece::Literal(text) => {
                rest.starts_with(text.as_bytes()).then_some(text.len()).filter(leaves_a_match)
            }
            PathPiece::Character { ranges, negated } => {
                let (character, length) = characters(name()).next()?;
                let is_listed = ranges.iter().any(|range| range.contains(&character));
                (is_listed != *negated).then_some(length).filter(leaves_a_match)
            }
            PathPiece::Anything => {
                [0].into_iter().chain(character_ends(name())).find(leaves_a_match)
            }
            PathPiece::Text => character_ends(name()).find(leaves_a_match),
            PathPiece::Folders => {
                let folder_ends = memchr::memchr_iter(b'/', rest).map(|slash| slash + 1);
                [0].into_iter().chain(folder_ends).find(leaves_a_match)
            }
            PathPiece::Number => {
                // The dot in `run.5` is no decimal point, unless the pattern says where `run` ends.
                let follows_wildcard =
                    index > 0 && matches!(pieces[index - 1], PathPiece::Anything | PathPiece::Text);
                if follows_wildcard && rest.starts_with(b".") {
                    return None;
                }
                let could_belong = |byte: &&u8| b"0123456789+-.eE".contains(byte);
                let most = rest.iter().take(VALUE_BYTES).take_while(could_belong).count();
                (1..=most).rfind(|length| leaves_a_match(length) && has_value(length))
            }
            // A time may span folders, as `%Y/%m/%d` does.
            PathPiece::Time(_) => (1..=rest.len().min(VALUE_BYTES))
                .rfind(|length| leaves_a_match(length) && has_value(length)),
        };
        Some(start + length?)
    }
}

/// What `piece` makes of `text`, if it is a field that can take it.
fn value(piece: &PathPiece, text: &[u8]) -> Option<Scalar> {
    match piece {
        PathPiece::Text => Some(Scalar::Text(path_text(&path_from_bytes(text)).into_owned())),
        PathPiece::Number if text.last()?.is_ascii_digit() => {
            let number = fast_float2::parse::<f64, _>(text).ok()?;
            number.is_finite().then_some(Scalar::Number(number))
        }
        PathPiece::Time(temporal) => {
            let value = temporal.parse(text)?;
            Some(match temporal.scalar_type() {
                ScalarType::Time(kind) => Scalar::Time(Time::unpack(value)?, kind),
                _ => Scalar::Number(value),
            })
        }
        _ => None,
    }
}

/// Each character and its length. A byte that is not UTF-8 counts as one.
fn characters(text: &[u8]) -> impl Iterator<Item = (char, usize)> {
    text.utf8_chunks().flat_map(|chunk| {
        let invalid = chunk.invalid().iter().map(|_| (char::REPLACEMENT_CHARACTER, 1));
        chunk.valid().chars().map(|character| (character, character.len_utf8())).chain(invalid)
    })
}

fn character_ends(text: &[u8]) -> impl Iterator<Item = usize> {
    characters(text).scan(0, |end, (_, length)| {
        *end += length;
        Some(*end)
    })
}
