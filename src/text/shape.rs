//! Describes what one line looks like when it is split at a candidate separator.
//!
//! [`entries`] classifies the line's cells, and a [`LineShape`] counts them, so that lines can be
//! compared.

use super::class::Class;
use super::marks::Marks;
use super::number::{Form, plain_form};
use super::split::{LineCell, LineCells};
use super::syntax::Separator;

/// A line that is not blank.
#[derive(Clone, Copy, Debug)]
pub(super) struct SourceLine<'a> {
    pub text: &'a [u8],
    /// What follows the prefix, if the line is a comment.
    pub comment: Option<&'a [u8]>,
    pub start: usize,
    /// The number of the line in the file, from 0, with blank lines counted.
    pub number: u64,
}

impl<'a> SourceLine<'a> {
    /// Its text without a comment prefix, however often that is repeated.
    pub fn content(&self) -> &'a [u8] {
        let Some(comment) = self.comment else { return self.text };
        let prefix = self.text.trim_ascii_start()[0];
        &comment[comment.iter().take_while(|&&byte| byte == prefix).count()..]
    }
}

/// A cell and its class.
#[derive(Clone, Copy, Debug)]
pub(super) struct ClassedCell<'a> {
    pub text: &'a [u8],
    pub quoted: bool,
    pub class: Class,
    /// Whether it is a number with spaces between its thousands, such as `1 200,50`.
    pub spaced: bool,
}

impl ClassedCell<'_> {
    pub const EMPTY: Self = Self { text: b"", quoted: false, class: Class::Empty, spaced: false };

    /// Whether its spaces could also be blanks between fields.
    pub fn may_be_several(&self) -> bool {
        self.spaced && !self.quoted
    }

    /// Reclassifies a number that has the other decimal mark as damaged.
    pub fn with_decimal(self, decimal: Option<u8>) -> Self {
        match (self.class, decimal) {
            (Class::Fraction(mark) | Class::Grouped(mark), Some(decimal)) if mark != decimal => {
                Self { class: Class::Damaged, ..self }
            }
            _ => self,
        }
    }
}

/// The fields of a line, up to what seems to be a comment after them.
pub(super) fn entries<'a>(
    line: &'a [u8],
    separator: &Separator,
    marks: &Marks,
) -> impl Iterator<Item = ClassedCell<'a>> {
    let cells = LineCells::new(before_comment(line, separator, marks), separator, true);
    // A space inside a fixed width is more likely to show that the widths are wrong.
    let may_be_spaced = !matches!(separator, Separator::Widths(_));
    cells.map(move |cell| {
        let (text, class) = (cell.text, Class::of(cell.text, marks));
        let spaced = (class == Class::Damaged && may_be_spaced).then(|| Class::of_spaced(text));
        let (class, spaced) = spaced.flatten().map_or((class, false), |class| (class, true));
        ClassedCell { text, quoted: cell.is_quoted(), class, spaced }
    })
}

/// The line without its trailing comment. Until the number of fields is known, a comment can be
/// recognised only where it follows a number.
fn before_comment<'a>(line: &'a [u8], separator: &Separator, marks: &Marks) -> &'a [u8] {
    let built_in =
        || memchr::memchr3(b'#', b'%', b'!', line).or_else(|| memchr::memchr2(b'@', b'/', line));
    if !marks.has_stated_comments() && built_in().is_none() {
        return line;
    }
    let Some(at) = marks.comments_after_blanks(line).next() else { return line };
    let (before, comment) = line.split_at(at);
    let mut cells = LineCells::new(before, separator, true);
    let is_value = |cell: &LineCell| Class::of(cell.text, marks).is_value();
    let is_comment = match separator {
        Separator::Byte(delimiter) => {
            let rest = marks.comment(comment).unwrap_or_default();
            // `50 %` is a quantity, and `#ff0000` among other fields a label.
            let is_unit = rest.trim_ascii_start().first().is_none_or(|byte| byte == delimiter);
            let is_label = !rest.starts_with(b" ") && rest.contains(delimiter);
            let last = cells.filter(|cell| !cell.text.is_empty()).last();
            let opens_field =
                before.trim_ascii_end().ends_with(&[*delimiter]) || before.ends_with(&[*delimiter]);
            let is_field = is_unit || (opens_field && is_label);
            !is_field && last.is_some_and(|cell| is_value(&cell))
        }
        _ => {
            let opens_quote = |cell: LineCell| cell.text.starts_with(b"\"") && !cell.is_quoted();
            !cells.clone().any(opens_quote) && cells.any(|cell| is_value(&cell))
        }
    };
    if is_comment { before.trim_ascii_end() } else { line }
}

/// How many cells of each class a line has, and where.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LineShape {
    pub fields: usize,
    /// The number of fields up to the last that is not empty.
    pub filled: usize,
    /// The number of fields up to the last value.
    pub extent: usize,
    /// The count of numbers and missing values together.
    pub values: usize,
    pub numbers: usize,
    pub fractions: usize,
    /// The numbers such as `1 200`, which blanks would split into several.
    pub spaced: usize,
    /// Some such number is unlikely to be several, like `1 200,5` and `1 050.5`.
    pub is_surely_spaced: bool,
    pub stamps: usize,
    pub words: usize,
    pub placeholders: usize,
    pub has_point: bool,
    pub word_first: bool,
    /// A key comes before the first value, as in `Gain: 5` or `gain = 5`.
    pub is_setting: bool,
    /// Some field suggests that another separator is the right one.
    pub is_impure: bool,
    /// Some field is the end of one number and the start of the next.
    pub straddles: bool,
}

impl LineShape {
    pub fn of<'a>(entries: impl Iterator<Item = ClassedCell<'a>>, separator: &Separator) -> Self {
        let mut shape = Self::default();
        for cell in entries {
            let ClassedCell { text, quoted, class, .. } = cell;
            shape.fields += 1;
            if class == Class::Empty {
                continue;
            }
            shape.word_first |= shape.filled == 0 && class == Class::Word;
            shape.filled = shape.fields;
            if cell.may_be_several() {
                shape.add_spaced(cell, separator);
            }
            match class {
                Class::Damaged => {
                    shape.is_impure = true;
                    shape.straddles |= text.iter().any(u8::is_ascii_whitespace)
                        && text.last().is_some_and(u8::is_ascii_digit);
                }
                Class::Stamp => shape.stamps += 1,
                Class::Word | Class::Placeholder => {
                    shape.words += usize::from(class == Class::Word);
                    shape.placeholders += usize::from(class == Class::Placeholder);
                    shape.is_setting |= shape.values == 0 && matches!(text, [.., b':' | b'=']);
                    shape.is_impure |= !quoted && hides_fields(text, separator);
                }
                _ => {
                    shape.extent = shape.fields;
                    shape.values += 1;
                    shape.numbers += usize::from(class.is_number());
                    shape.fractions += usize::from(class.is_number() && class != Class::Whole);
                    shape.has_point |= matches!(class, Class::Fraction(b'.') | Class::Either(b'.'));
                }
            }
        }
        shape
    }

    fn add_spaced(&mut self, cell: ClassedCell, separator: &Separator) {
        self.spaced += 1;
        match cell.class {
            Class::Fraction(mark) => {
                self.is_surely_spaced |= mark == b',' || cell.text.windows(2).any(|it| it == b" 0");
            }
            // Commas cut `0,5 200,5` into such a cell.
            _ if *separator == Separator::Byte(b',') => {
                (self.is_impure, self.straddles) = (true, true);
            }
            _ => {}
        }
    }

    /// Whether two lines can be rows of one table. Delimited rows may differ in what trails.
    pub fn matches(&self, other: &Self, separator: &Separator) -> bool {
        self.fields == other.fields
            || (!separator.is_blank()
                && (self.filled == other.filled || self.extent == other.extent))
    }

    /// Whether the line has values, and no text of any kind.
    pub fn is_bare(&self) -> bool {
        self.values > 0 && self.words == 0 && self.stamps == 0 && !self.is_impure
    }
}

/// Whether a cell of text looks like several fields that another separator would split.
fn hides_fields(text: &[u8], separator: &Separator) -> bool {
    let stronger: &[u8] = match separator {
        Separator::Blank => b",;|",
        Separator::Byte(b',') => b";\t|",
        _ => b"",
    };
    // `Sample 7` is a label, but `north 1.5` and `north 1 2` are likely to be several fields.
    let mut words = text.rsplit(|&byte| byte == b' ').filter(|word| !word.is_empty());
    let ends_in_numbers = match words.next().and_then(plain_form) {
        Some(Form::Whole) => words.next().is_some_and(|word| plain_form(word).is_some()),
        form => form.is_some(),
    };
    ends_in_numbers || text.iter().any(|byte| stronger.contains(byte))
}
