//! Cuts a line into cells at its separator, and takes off their padding and quotes.
//!
//! A cell is the text that one line has in one field. Cells borrow from the line, so nothing is
//! copied.

use super::number::digits;
use super::syntax::Separator;

/// The delimiters that are detected, starting with the one that least often has another meaning.
pub(super) const DELIMITERS: [u8; 4] = [b';', b'\t', b'|', b','];

const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The text of one field in one line, without its padding and quotes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LineCell<'a> {
    pub text: &'a [u8],
    pub quoting: Quoting,
    /// The offset in the line from which a comment could follow this field's content.
    pub tail: usize,
}

impl LineCell<'_> {
    pub fn is_quoted(&self) -> bool {
        self.quoting == Quoting::Closed
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Quoting {
    #[default]
    Bare,
    /// Quotes enclosed the whole cell.
    Closed,
    /// A quote opens the cell, and the line ends before it is closed.
    Unclosed,
}

/// Removes the bytes around a line that are no part of it: the rest of a two-byte line end, the
/// Ctrl-Z that ends a DOS file, and the byte order mark of a file that was appended to another.
pub(super) fn trim_line(mut line: &[u8]) -> &[u8] {
    while let [rest @ .., b'\r' | b'\n' | 0x1A] | [b'\r' | b'\n' | 0x0C, rest @ ..] = line {
        line = rest;
    }
    line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line)
}

/// The delimiter that a line such as `sep=;` announces to a spreadsheet.
pub(super) fn announced_delimiter(line: &[u8]) -> Option<u8> {
    match *line {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter]
        | [b'"', b's', b'e', b'p', b'=', delimiter, b'"']
            if !delimiter.is_ascii_alphanumeric() =>
        {
            Some(delimiter)
        }
        _ => None,
    }
}

/// A field without the brackets that open or close a vector at it. A lone number in parentheses
/// keeps them, because in accounts it is negative.
pub(super) fn unbracket(text: &[u8]) -> &[u8] {
    if matches!(text, [b'(', .., b')']) && !ends_in_nan(text) {
        return text;
    }
    let mut text = text;
    loop {
        text = match text {
            [b'(' | b'[' | b'{', rest @ ..] => rest.trim_ascii(),
            [rest @ .., b')' | b']' | b'}'] if !ends_in_nan(text) => rest.trim_ascii(),
            _ => return text,
        };
    }
}

/// Whether `text` ends like `nan(ind)`, whose last bracket closes no vector.
pub(super) fn ends_in_nan(text: &[u8]) -> bool {
    let Some(open) = text.strip_suffix(b")") else { return false };
    let payload = open.iter().rev().take_while(|&&it| it.is_ascii_alphanumeric() || it == b'_');
    let before = &open[..open.len() - payload.count()];
    before.last_chunk::<4>().is_some_and(|word| word.eq_ignore_ascii_case(b"nan("))
}

pub(super) fn is_bracket(byte: &u8) -> bool {
    matches!(byte, b'(' | b')' | b'[' | b']' | b'{' | b'}')
}

fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

fn trim(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [b' ' | b'\t', rest @ ..] | [rest @ .., b' ' | b'\t'] => rest,
            [0xC2, 0xA0, rest @ ..] | [rest @ .., 0xC2, 0xA0] => rest,
            _ => return text,
        };
    }
}

/// An iterator over the cells of a line.
#[derive(Clone)]
pub(super) struct LineCells<'a, 's> {
    line: &'a [u8],
    separator: &'s Separator,
    /// Whether a bracket between blanks is passed over.
    brackets: bool,
    at: usize,
    index: usize,
}

impl<'a, 's> LineCells<'a, 's> {
    pub fn new(line: &'a [u8], separator: &'s Separator, brackets: bool) -> Self {
        Self { line, separator, brackets, at: 0, index: 0 }
    }

    fn between_blanks(&mut self) -> Option<LineCell<'a>> {
        loop {
            while let length @ 1.. = self.blank_at(self.at) {
                self.at += length;
            }
            let start = self.at;
            // A quote mark that nothing closes is a letter of its label, as in `"We`.
            let is_quote = *self.line.get(start)? == b'"';
            let closing = is_quote.then(|| closing_quote(&self.line[start..])).flatten();
            let from = closing.map_or(start, |end| start + end + 1);
            self.at = (from..self.line.len())
                .find(|&at| self.blank_at(at) > 0)
                .unwrap_or(self.line.len());
            let text = &self.line[start..self.at];
            if !(self.brackets && text.iter().all(is_bracket)) {
                let bare = LineCell { text, tail: from, quoting: Quoting::Bare };
                return Some(if closing.is_some() { cell(text, from) } else { bare });
            }
        }
    }

    /// The length of the blank at an offset, or 0. A no-break space is a blank, unless it separates
    /// thousands.
    #[inline]
    fn blank_at(&self, at: usize) -> usize {
        match self.line.get(at) {
            Some(b' ' | b'\t') => 1,
            Some(b',' | b';') if matches!(self.separator, Separator::Mixed) => 1,
            Some(0xC2) if self.line[at..].starts_with(NO_BREAK_SPACE) => {
                let after_digit = self.line[..at].last().is_some_and(u8::is_ascii_digit);
                if after_digit && digits(&self.line[at + 2..]).0 == 3 { 0 } else { 2 }
            }
            _ => 0,
        }
    }

    fn delimited(&mut self, delimiter: u8) -> Option<LineCell<'a>> {
        let start = self.at;
        let rest = self.line.get(start..)?;
        let padding = rest.iter().take_while(|&&byte| is_blank(byte) && byte != delimiter).count();
        let from = match rest.get(padding) {
            Some(b'"') => self.after_quotes(start + padding),
            _ => start,
        };
        let length = self.line[from..].iter().position(|&byte| byte == delimiter);
        let end = length.map_or(self.line.len(), |length| from + length);
        self.at = end + 1;
        Some(cell(trim(&self.line[start..end]), from))
    }

    /// Fields that a short line lacks are empty. What follows the last width is one more field.
    fn of_width(&mut self, widths: &[usize]) -> Option<LineCell<'a>> {
        let start = self.at;
        self.at = match widths.get(self.index) {
            Some(&width) => start.saturating_add(width).min(self.line.len()),
            None if start < self.line.len() => self.line.len(),
            None => return None,
        };
        self.index += 1;
        Some(LineCell {
            text: trim(&self.line[start..self.at]),
            tail: start,
            ..LineCell::default()
        })
    }

    /// The offset past the quoted text that opens at `start`.
    fn after_quotes(&self, start: usize) -> usize {
        closing_quote(&self.line[start..]).map_or(self.line.len(), |end| start + end + 1)
    }
}

impl<'a> Iterator for LineCells<'a, '_> {
    type Item = LineCell<'a>;

    fn next(&mut self) -> Option<LineCell<'a>> {
        match self.separator {
            Separator::Blank | Separator::Mixed => self.between_blanks(),
            Separator::Byte(delimiter) => self.delimited(*delimiter),
            Separator::Widths(widths) => self.of_width(widths),
        }
    }
}

/// Where the quote at the start of `text` closes. A doubled quote stands for itself.
fn closing_quote(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr::memchr(b'"', &text[at..])?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

/// The cell of a field whose edges are known already.
pub(super) fn lone_cell(text: &[u8]) -> LineCell<'_> {
    cell(trim(text), 0)
}

fn cell(text: &[u8], tail: usize) -> LineCell<'_> {
    let bare = LineCell { text, tail, ..LineCell::default() };
    if text.first() != Some(&b'"') {
        return bare;
    }
    match closing_quote(text) {
        Some(end) if end + 1 == text.len() => {
            LineCell { text: trim(&text[1..end]), quoting: Quoting::Closed, ..bare }
        }
        Some(_) => bare,
        None => LineCell { quoting: Quoting::Unclosed, ..bare },
    }
}
