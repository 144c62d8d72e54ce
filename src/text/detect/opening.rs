//! The shortcut for the commonest files, whose rows are plain numbers from the first line on, or
//! under the same header as the file before.
//!
//! It looks at a few rows and allocates nothing, which matters when there are many small files.
//! Whenever it gives an answer, the full detection gives the same one.

use super::first_row::RowLooks;
use crate::text::class::is_spaced_number;
use crate::text::dialect::Dialect;
use crate::text::syntax::Separator;

/// This many rows of one form at the very top of a file fix its dialect, if the first has a decimal
/// point.
pub(super) const OPENING_ROWS: usize = 4;

/// Longer rows are left to the full detection, which enforces the limits.
const ROW_BYTES: usize = 1 << 20;

/// The form that the first rows of a plain file share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Opening {
    /// A space stands for blanks, and for rows of one number.
    delimiter: u8,
    pub fields: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NoOpening {
    /// The rows are plain as far as the head goes.
    SoFar,
    AtAll,
}

impl Opening {
    /// The form of the first `rows` rows, or of all that there are if `head` is the `whole` file.
    pub fn of(head: &[u8], whole: bool, rows: usize) -> Result<Self, NoOpening> {
        let text = &head[..head.len().min(ROW_BYTES)];
        let mut scan = Scan { text, at: 0, has_point: false, looks: Some(RowLooks::default()) };
        let found = scan.rows(rows, whole && head.len() <= ROW_BYTES);
        let is_cut = !whole && scan.at == head.len() && scan.has_point;
        found.ok_or(if is_cut { NoOpening::SoFar } else { NoOpening::AtAll })
    }

    /// Whether any rows of this form would give `dialect`, under the header that it came from.
    pub fn settles(self, dialect: &Dialect) -> bool {
        let names = dialect.fields.iter().filter(|field| field.name.is_some()).count();
        dialect.syntax.separator == self.separator()
            && [dialect.fields.len(), dialect.width()] == [self.fields; 2]
            && (names == 0 || names == self.fields)
    }

    pub fn separator(self) -> Separator {
        if self.delimiter == b' ' { Separator::Blank } else { Separator::Byte(self.delimiter) }
    }
}

struct Scan<'a> {
    text: &'a [u8],
    at: usize,
    has_point: bool,
    /// How the row is written, while that is still of interest.
    looks: Option<RowLooks>,
}

impl Scan<'_> {
    fn rows(&mut self, rows: usize, ends_file: bool) -> Option<Opening> {
        let first = self.row(ends_file).filter(|_| self.has_point)?;
        // The full detection notes that such rows may be one column.
        if is_spaced_number(&self.text[..self.at]) {
            return None;
        }
        let first_looks = self.looks.replace(RowLooks::default())?;
        for _ in 1..rows {
            if ends_file && self.at == self.text.len() {
                break;
            }
            self.row(ends_file).filter(|row| *row == first)?;
            if self.looks.take().is_some_and(|second| first_looks.may_stand_apart_from(&second)) {
                return None;
            }
        }
        Some(first)
    }

    fn row(&mut self, ends_file: bool) -> Option<Opening> {
        let mut row = Opening { delimiter: b' ', fields: 0 };
        loop {
            self.run(|byte| byte == b' ');
            let start = self.at;
            if !self.number() {
                return None;
            }
            if let Some(looks) = self.looks.as_mut().filter(|_| row.fields < RowLooks::COLUMNS) {
                looks.add(row.fields, &self.text[start..self.at]);
            }
            row.fields += 1;
            let padding = self.run(|byte| byte == b' ');
            let (delimiter, length) = match self.text[self.at..] {
                [] => return ends_file.then_some(row),
                [b'\n', ..] => (b'\n', 1),
                [b'\r', b'\n', ..] => (b'\n', 2),
                [byte @ (b',' | b';' | b'\t'), ..] => (byte, 1),
                _ if padding > 0 => (b' ', 0),
                _ => return None,
            };
            self.at += length;
            match delimiter {
                b'\n' => return Some(row),
                _ if row.fields == 1 || delimiter == row.delimiter => row.delimiter = delimiter,
                _ => return None,
            }
        }
    }

    /// Passes over a plain number, and says whether there was one.
    fn number(&mut self) -> bool {
        self.eat(b'-', b'+');
        let mut digits = self.digits();
        if self.eat(b'.', b'.') {
            self.has_point = true;
            digits += self.digits();
        }
        if digits > 0 && self.eat(b'e', b'E') {
            self.eat(b'-', b'+');
            digits = self.digits();
        }
        digits > 0
    }

    /// It takes eight at a time, since a branch for each would be mispredicted.
    fn digits(&mut self) -> usize {
        let start = self.at;
        while let Some(&bytes) = self.text[self.at..].first_chunk() {
            // A digit becomes 0 to 9, and adding to anything more sets its top bit.
            let word = u64::from_le_bytes(bytes) ^ u64::from_ne_bytes([b'0'; 8]);
            let others = (word | word.wrapping_add(u64::from_ne_bytes([0x80 - 10; 8])))
                & u64::from_ne_bytes([0x80; 8]);
            self.at += others.trailing_zeros() as usize / 8;
            if others != 0 {
                return self.at - start;
            }
        }
        self.run(|byte| byte.is_ascii_digit());
        self.at - start
    }

    fn eat(&mut self, one: u8, other: u8) -> bool {
        let found = self.text.get(self.at).is_some_and(|&byte| (byte == one) | (byte == other));
        self.at += usize::from(found);
        found
    }

    fn run(&mut self, wanted: impl Fn(u8) -> bool) -> usize {
        let length = self.text[self.at..].iter().take_while(|&&byte| wanted(byte)).count();
        self.at += length;
        length
    }
}
