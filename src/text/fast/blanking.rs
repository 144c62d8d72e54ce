//! Copies a block with spaces in place of what is only decoration: the brackets of vectors, comments
//! after rows, and doubled CRs. The copy has a regular grid, at the same offsets.
//!
//! Whatever is in doubt stays. Its token then fails, and the plain reader gets the original line.

use super::grid::has_quotes;
use super::scan::for_each_chunk;
use super::vector::ByteChunk;
use crate::data::FieldKind;
use crate::text::projection::{Conversion, Projection};
use crate::text::{Dialect, Separator};

/// Nothing is looked for further than this from a line's end or a bracket.
const REACH: usize = 200;

/// What is to be blanked in a block.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Blanking {
    /// The brackets, and the commas of a mixed separator.
    pub vectors: bool,
    comments: bool,
    returns: bool,
}

impl Blanking {
    /// It judges by the first line and the last. `None` if vectors cannot be blanked, but need to be.
    pub fn of(dialect: &Dialect, projection: &Projection, text: &[u8]) -> Option<Self> {
        let (syntax, marks) = (&dialect.syntax, &dialect.syntax.marks);
        let vectors = syntax.brackets || syntax.separator == Separator::Mixed;
        if vectors
            && (!syntax.separator.is_blank()
                || dialect.fields.iter().any(|field| field.kind == FieldKind::Text)
                || projection.has(|it| *it != Conversion::Number)
                || has_quotes(text))
        {
            return None;
        }
        if matches!(syntax.separator, Separator::Widths(_)) {
            return Some(Self::default());
        }
        let whole = text.strip_suffix(&[syntax.line_end]).unwrap_or(text);
        let first = &whole[..memchr::memchr(syntax.line_end, whole).unwrap_or(whole.len())];
        let last = &whole[memchr::memrchr(syntax.line_end, whole).unwrap_or(0)..];
        let has_comment = |line: &[u8]| {
            marks.comments_after_blanks(&line[line.len().saturating_sub(REACH)..]).next().is_some()
        };
        // A last field that may hold text would take a comment for part of itself.
        let ends_in_number = || {
            let mut of_last =
                projection.columns.iter().filter(|it| it.field + 1 == dialect.fields.len());
            dialect.fields.last().is_some_and(|field| field.kind == FieldKind::Number)
                && of_last.all(|column| column.conversion.checks_number())
                && !marks.states_missing(|text| text.iter().any(u8::is_ascii_whitespace))
                && !dialect.arrangement.ignores_lines()
        };
        let comments = (has_comment(first) || has_comment(last)) && ends_in_number();
        Some(Self { vectors, comments, returns: first.ends_with(b"\r\r") })
    }

    #[inline(always)]
    pub fn apply<C: ByteChunk>(self, dialect: &Dialect, text: &[u8], copy: &mut Vec<u8>) {
        let (syntax, mut wanted) = (&dialect.syntax, Vec::<u8>::new());
        let is_mixed = syntax.separator == Separator::Mixed;
        wanted.extend(b"([{)]}".iter().filter(|_| syntax.brackets));
        wanted.extend(b",;".iter().filter(|_| is_mixed));
        wanted.extend(self.returns.then_some(b'\r'));
        wanted
            .extend((0..=u8::MAX).filter(|&it| self.comments && syntax.marks.may_open_comment(it)));
        let parts = |byte: &u8| {
            matches!(byte, b' ' | b'\t')
                || *byte == syntax.line_end
                || is_mixed && matches!(byte, b',' | b';')
        };
        text.clone_into(copy);
        // The latest opening bracket, until a blank is known to follow it.
        let mut opened = None;
        for_each_chunk::<C>(
            text,
            b' ',
            #[inline(always)]
            |chunk, base| {
                let mut found = 0;
                for &byte in &wanted {
                    found |= chunk.equal(byte);
                }
                while found != 0 {
                    let at = (base + found.trailing_zeros()) as usize;
                    found &= found - 1;
                    let is_decoration = match copy[at] {
                        b'\r' => copy[at..].starts_with(b"\r\r\n"),
                        b',' | b';' if is_mixed => true,
                        b'(' | b'[' | b'{' if syntax.brackets => {
                            opened = Some(at);
                            copy[..at].last().is_none_or(parts)
                        }
                        b')' | b']' | b'}' if syntax.brackets => {
                            // In accounts, a lone number in parentheses is negative.
                            opened.take_if(|open| text[*open..at].iter().take(REACH).any(parts));
                            let mut later = copy[at..].iter().take(REACH);
                            let next = later.find(|byte| !matches!(byte, b')' | b']' | b'}'));
                            opened.is_none() && next.is_some_and(|it| parts(it) || *it == b'\r')
                        }
                        _ => {
                            blank_comment(dialect, copy, at);
                            false
                        }
                    };
                    if is_decoration {
                        copy[at] = b' ';
                    }
                }
            },
        );
    }
}

/// Blanks the rest of the line, if a comment starts at `at` after a digit and some blanks.
fn blank_comment(dialect: &Dialect, text: &mut [u8], at: usize) {
    if dialect.syntax.marks.comment(&text[at..]).is_none() {
        return;
    }
    let blanks = text[..at].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    if blanks > 0 && text[..at - blanks].last().is_some_and(u8::is_ascii_digit) {
        let length = memchr::memchr(dialect.syntax.line_end, &text[at..]);
        let end = length.map_or(text.len(), |length| at + length);
        text[at - blanks..end].fill(b' ');
    }
}
