//! The lines between two runs of rows, and what they say about the rows below them.

use std::ops::RangeInclusive;

use super::names_of;
use crate::text::class::Class;
use crate::text::detect::{declared_mark, declares_blocks};
use crate::text::dialect::Dialect;
use crate::text::names::{NAMES, NameSearch, UnitLine, are_names, subtitle_key, unique_names};
use crate::text::options::Arrangement;
use crate::text::rule::first_answer;
use crate::text::shape::SourceLine;

/// The names of a table are sought among at least so many lines above it, or so many bytes.
const TITLE_LINES: usize = 1024;
const TITLE_BYTES: usize = 4 << 20;

/// The names among the lines above some rows.
pub(super) struct TitleNames {
    pub line: u64,
    pub names: Vec<Option<String>>,
    /// Whether they are a header, rather than words that happen to fit the columns.
    pub is_header: bool,
    /// Whether they are a comment that is spaced or spelt as names are.
    pub is_likely_comment: bool,
    pub units: Vec<UnitLine>,
}

#[derive(Debug, Default)]
pub(super) struct Titles {
    /// The number and the text of each line.
    lines: Vec<(u64, Vec<u8>)>,
    bytes: usize,
    /// Whether a blank line stands among them, or among the rows directly before them.
    pub has_blank_line: bool,
}

impl Titles {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn push(&mut self, number: u64, text: &[u8]) {
        if self.lines.len() >= 2 * TITLE_LINES || self.bytes > 2 * TITLE_BYTES {
            self.lines.drain(..self.lines.len().div_ceil(2));
            self.bytes = self.lines.iter().map(|(_, text)| text.len()).sum();
        }
        self.bytes += text.len();
        self.lines.push((number, text.to_vec()));
    }

    /// The lines that are no comments.
    fn texts(&self, dialect: &Dialect) -> impl Iterator<Item = &[u8]> {
        let lines = self.lines.iter().map(|(_, text)| text.trim_ascii_start());
        lines.filter(|text| dialect.syntax.marks.comment(text).is_none())
    }

    /// The key of the first line of text, if that is a subtitle.
    pub fn subtitle(&self, dialect: &Dialect) -> Option<&[u8]> {
        subtitle_key(self.texts(dialect).next()?)
    }

    pub fn declare_blocks(&self, dialect: &Dialect) -> bool {
        self.texts(dialect).any(declares_blocks)
    }

    /// If they declare missing marks, those of them that the dialect lacks.
    pub fn other_marks(&self, dialect: &Dialect) -> Option<Vec<String>> {
        let marks = self.lines.iter().filter_map(|(_, text)| declared_mark(text, dialect));
        let mut marks = marks.peekable();
        marks.peek()?;
        Some(marks.filter(|mark| !dialect.syntax.is_missing_mark(mark)).collect())
    }

    pub fn names(&self, counts: &RangeInclusive<usize>, dialect: &Dialect) -> Option<TitleNames> {
        let syntax = &dialect.syntax;
        let above = self.lines.iter().map(|(number, text)| {
            let comment = syntax.marks.comment(text.trim_ascii_start());
            SourceLine { text, comment, start: 0, number: *number }
        });
        let above: Vec<_> = above.collect();
        // Names that were lined up with the fields are known again only by their text.
        let is_own = |line: &SourceLine| {
            dialect.header_lines.first().is_some_and(|names| names == line.text.trim_ascii())
        };
        let is_unit_or_remark =
            |line: &&SourceLine| dialect.is_header(line.text) || line.comment.is_some();
        if let Some(below) = above.iter().rev().take_while(is_unit_or_remark).position(is_own) {
            let index = above.len() - below - 1;
            let has_comments = above.iter().any(|line| line.comment.is_some());
            let search = || NameSearch::new(syntax, &above, counts.clone(), &[], false);
            return Some(TitleNames {
                line: above[index].number,
                names: names_of(dialect),
                is_header: true,
                is_likely_comment: false,
                units: if has_comments { search().units(index, &[]) } else { Vec::new() },
            });
        }
        let search = |counts| {
            let search = NameSearch::new(syntax, &above, counts, &[], false);
            let (_, header) = first_answer(NAMES, |rule| rule(&search))?;
            let units = search.units(header.line.index, &header.annotations);
            (header.line.exact && !search.is_sentence(&header.line.names))
                .then_some((header, units))
        };
        // Padded rows do not show their width, so a table of fewer columns has only its names.
        let fewer = (2..*counts.start()).rev().take(64);
        let fewer = fewer.filter(|_| dialect.arrangement == Arrangement::Padded);
        let (header, units) =
            search(counts.clone()).or_else(|| fewer.map(|it| it..=it).find_map(search))?;

        let (line, names) = (&above[header.line.index], &header.line.names);
        let is_word =
            |name: &&[u8]| matches!(Class::of(name, &syntax.marks), Class::Word | Class::Empty);
        // One word, or one word over and over, is a failed reading.
        let is_header = line.comment.is_none()
            && 2 * names.iter().filter(|name| is_word(name)).count() > names.len()
            && names.iter().any(|name| !name.is_empty() && *name != names[0]);
        let is_set_off = self.has_blank_line || are_names(names, line.content(), &syntax.separator);
        Some(TitleNames {
            line: line.number,
            names: unique_names(names),
            is_header: is_header || header.is_declared,
            is_likely_comment: line.comment.is_some()
                && !header.is_declared
                && (is_set_off || !units.is_empty()),
            units,
        })
    }
}
