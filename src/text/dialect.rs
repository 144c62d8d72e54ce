//! Describes how one file is laid out.
//!
//! [`ReadOptions`] holds what the user stated, and a [`Dialect`] adds what detection found. The
//! methods that read a line in a dialect are in `line`, `reject` and `lookalike`.

use super::marks::Marks;
use super::number;
use crate::data::{Field, FieldKind, Precision};
use crate::problem::{Hint, OptionName};

/// What separates the fields of a row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Separator {
    /// Any run of spaces and tabs.
    Blank,
    /// One byte between fields, which may be padded with spaces.
    Byte(u8),
    /// Nothing: each field has a fixed width in bytes.
    Widths(Vec<usize>),
}

/// What the user stated about the files. The rest is detected.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ReadOptions {
    /// The stated delimiter or widths.
    pub separator: Option<Separator>,
    /// The decimal mark, `b'.'` or `b','`.
    pub decimal: Option<u8>,
    pub skip_rows: Option<u64>,
    /// The number of lines to drop from the end. The source drops them before they get here.
    pub skip_footer: usize,
    pub header: Option<bool>,
    pub comments: Vec<String>,
    pub missing: Vec<String>,
    pub flat: bool,
    pub precision: Precision,
    /// Whether a bad line is skipped with a warning, instead of failing its file.
    pub skip_bad_lines: bool,
}

/// Everything needed to read any line of a file without looking at another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Dialect {
    pub separator: Separator,
    /// The decimal mark, `b'.'` or `b','`.
    pub decimal: u8,
    /// The byte that ends a line: `b'\n'`, which covers CRLF, or `b'\r'`.
    pub line_end: u8,
    pub fields: Vec<Field>,
    pub precision: Precision,
    pub(super) marks: Marks,
    /// All numbers are read as one column, however many a line has.
    pub(super) flat: bool,
    /// Brackets around vectors are padding.
    pub(super) brackets: bool,
    /// Digits may be grouped in threes outside quotes too.
    pub(super) thousands: bool,
    /// Every row starts with a date or a time.
    pub(super) dated: bool,
    /// Some text field holds words rather than dates.
    pub(super) labelled: bool,
    /// The text fields that hold one and the same word throughout the sample. That word may stand
    /// for a missing number, so a number in such a field draws a warning.
    pub(super) watched: Vec<usize>,
    /// A row may stop after this many fields.
    pub(super) required: usize,
    /// The lines of names and units. They turn up again where files were joined end to end.
    pub(super) header_lines: Vec<Vec<u8>>,
    width: usize,
    /// The stated missing values that are numbers, kept as bits so that they can be hashed.
    missing_numbers: Vec<u64>,
}

impl Dialect {
    /// Starts a dialect with no fields, from what the options state and the commonest choices.
    pub(super) fn new(options: &ReadOptions, separator: Separator, decimal: u8) -> Self {
        let value = |text: &String| {
            let read = |mark| number::parse(text.trim().as_bytes(), mark, false, options.precision);
            read(b'.').or_else(|| read(decimal)).filter(|value| !value.is_nan())
        };
        Self {
            separator,
            decimal,
            line_end: b'\n',
            fields: Vec::new(),
            precision: options.precision,
            marks: Marks::new(options),
            flat: options.flat,
            brackets: false,
            thousands: options.decimal.is_some(),
            dated: false,
            labelled: false,
            watched: Vec::new(),
            required: 0,
            header_lines: Vec::new(),
            width: 0,
            missing_numbers: options.missing.iter().filter_map(value).map(f64::to_bits).collect(),
        }
    }

    pub(super) fn set_fields(&mut self, kinds: impl IntoIterator<Item = FieldKind>) {
        self.fields = kinds.into_iter().map(|kind| Field { name: None, kind }).collect();
        self.width = self.fields.iter().filter(|field| field.kind == FieldKind::Number).count();
        self.required = self.fields_through(|kind| kind != FieldKind::Empty);
    }

    /// Takes a field that looked numeric for text.
    pub(super) fn make_text(&mut self, field: usize) {
        self.fields[field].kind = FieldKind::Text;
        self.width -= 1;
    }

    /// The number of fields up to and including the last of a wanted kind.
    pub(super) fn fields_through(&self, wanted: impl Fn(FieldKind) -> bool) -> usize {
        self.fields.iter().rposition(|field| wanted(field.kind)).map_or(0, |last| last + 1)
    }

    /// The number of numeric columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// A field's name, or else `cN`.
    pub fn name_of(&self, field: usize) -> String {
        self.fields[field].name.clone().unwrap_or_else(|| format!("c{}", field + 1))
    }

    /// The stated missing values that are numbers, rounded to the precision.
    pub fn missing_numbers(&self) -> &[f64] {
        bytemuck::cast_slice(&self.missing_numbers)
    }

    /// Whether a fast reader may cut lines at the separator alone. It may then take every line
    /// whose numbers are plainly spelt and whose text [is inert](Self::is_inert_text).
    pub fn is_plain(&self) -> bool {
        let in_number =
            |byte: u8| byte.is_ascii_digit() || b"+-.".contains(&byte) || byte == self.decimal;
        let delimiter = match self.separator {
            Separator::Blank => b' ',
            Separator::Byte(byte) if in_number(byte) || byte.is_ascii_alphabetic() => return false,
            Separator::Byte(byte) if b" \"#%!@/".contains(&byte) => return false,
            Separator::Byte(byte) => byte,
            Separator::Widths(_) => return false,
        };
        let clashes = self.marks.stated_openers().any(|byte| in_number(byte) || byte == delimiter);
        !self.fields.is_empty() && !self.flat && !self.brackets && !clashes
    }

    /// Whether this content of a text field has no bearing on how its line is read.
    pub fn is_inert_text(&self, field: &[u8]) -> bool {
        let text = match field {
            [b'"', inner @ .., b'"'] => inner,
            _ => field,
        };
        // 0xC2 leads a no-break space, which is padding, and 0xEF a byte order mark.
        let splits = self.separator == Separator::Blank;
        let active = |&byte: &u8| byte < b' ' || byte == b'"' || (splits && byte == 0xC2);
        let active_first =
            |&byte: &u8| matches!(byte, b' ' | 0xC2 | 0xEF) || self.marks.may_open_comment(byte);
        let watches = !self.watched.is_empty();
        let hides_content = (self.dated || watches) && text.ends_with("\u{a0}".as_bytes());
        !(text.iter().any(active)
            || text.first().is_some_and(active_first)
            || hides_content
            || (watches && number::plain_form(text.trim_ascii()).is_some())
            || self.displaces_date(text))
    }

    /// Whether a number in this text field draws a warning, and so is not inert.
    pub fn watches(&self, field: usize) -> bool {
        self.watched.binary_search(&field).is_ok()
    }

    /// Whether `text`, where a row has its date, shows the line to be a title or a summary.
    pub(super) fn displaces_date(&self, text: &[u8]) -> bool {
        let text = text.trim_ascii();
        // Where rows hold labels too, only a word such as "total" counts. Any other word must stay
        // inert, or the labels would send every line to the plain reader.
        self.dated
            && text.first().is_some_and(u8::is_ascii_alphabetic)
            && if self.labelled { is_summary_label(text) } else { !self.marks.is_missing(text) }
    }

    /// A phrase such as "semicolons, decimal comma, 4 fields".
    pub fn describe(&self) -> String {
        if self.fields.is_empty() {
            return "no rows".into();
        }
        let mut parts = vec![self.separator.describe()];
        let traits = [
            (self.decimal == b',', "decimal comma"),
            (self.brackets, "brackets"),
            (self.line_end == b'\r', "CR line ends"),
        ];
        parts.extend(traits.iter().filter(|(has, _)| *has).map(|(_, name)| name.to_string()));
        parts.push(if self.flat {
            "flat".into()
        } else {
            counted(self.fields.len() as u64, "field")
        });
        parts.join(", ")
    }
}

impl Separator {
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Blank => "blanks".into(),
            Self::Byte(b'\t') => "tabs".into(),
            Self::Byte(b',') => "commas".into(),
            Self::Byte(b';') => "semicolons".into(),
            Self::Byte(byte) => format!("'{}'", byte.escape_ascii()),
            Self::Widths(_) => "fixed widths".into(),
        }
    }
}

/// Whether a row with this label is likely to sum up the others.
pub(super) fn is_summary_label(text: &[u8]) -> bool {
    const LABELS: [&str; 9] =
        ["total", "totals", "grand total", "subtotal", "sum", "summe", "mean", "average", "avg"];
    let text = text.strip_suffix(b":").unwrap_or(text);
    LABELS.iter().any(|label| text.eq_ignore_ascii_case(label.as_bytes()))
}

/// A count with its noun, such as "1 line" or "2 lines".
pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The most bytes of a user's text that a message shows.
const SHOWN: usize = 48;

/// The hint to read `text` as a missing value. A text that cannot be shown exactly gets a
/// placeholder, because a shortened one would not match when it is typed.
pub(super) fn missing_hint(text: &[u8]) -> Hint {
    let exact = str::from_utf8(text).ok().filter(|text| text.len() <= SHOWN);
    OptionName::Missing.with(exact.unwrap_or("TEXT"))
}

/// The start of a user's text, in quotes, for a message.
pub(super) fn excerpt(text: &[u8]) -> String {
    let text = text.trim_ascii();
    let start = String::from_utf8_lossy(&text[..text.len().min(SHOWN)]);
    if text.len() > SHOWN {
        format!("'{}...'", start.trim_end_matches(char::REPLACEMENT_CHARACTER))
    } else {
        format!("'{start}'")
    }
}
