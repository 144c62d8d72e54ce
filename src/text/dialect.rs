//! Describes how one table is laid out: the syntax of its lines, and its columns.
//!
//! The methods that read a line in a dialect are in `line`, and those that say why a line is no row
//! in `reject`.

use super::number;
use super::options::Arrangement;
use super::syntax::{LineSyntax, Separator};
use crate::data::{Field, FieldKind};
use crate::problem::{Hint, OptionName};

/// Everything needed to read any line of a table without looking at another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Dialect {
    pub syntax: LineSyntax,
    pub fields: Vec<Field>,
    pub(super) arrangement: Arrangement,
    /// Every row starts with a date or a time.
    pub(super) dated: bool,
    /// Some text field holds words rather than dates.
    pub(super) labelled: bool,
    /// The text fields that hold one and the same word throughout the sample. That word may stand
    /// for a missing number, so a number in such a field draws a warning.
    pub(super) watched: Vec<usize>,
    /// A complete row may stop after this many fields.
    pub(super) required: usize,
    /// The line of names, then those of units and the like. They turn up again where files were
    /// joined end to end.
    pub(super) header_lines: Vec<Vec<u8>>,
    width: usize,
}

impl Dialect {
    /// Starts a dialect with no fields.
    pub(super) fn new(syntax: LineSyntax, arrangement: Arrangement) -> Self {
        Self {
            syntax,
            fields: Vec::new(),
            arrangement,
            dated: false,
            labelled: false,
            watched: Vec::new(),
            required: 0,
            header_lines: Vec::new(),
            width: 0,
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

    pub(super) fn is_named(&self) -> bool {
        self.fields.iter().any(|field| field.name.is_some())
    }

    /// Whether rows start with a label, rather than with a number or a date.
    pub(super) fn starts_with_label(&self) -> bool {
        !self.dated && self.fields.first().is_some_and(|field| field.kind == FieldKind::Text)
    }

    /// The fewest fields that a line may have and still be a row.
    pub(super) fn fewest_fields(&self) -> usize {
        let first_number = || self.fields.iter().position(|it| it.kind == FieldKind::Number);
        match self.arrangement {
            Arrangement::Padded => first_number().map_or(0, |field| field + 1),
            Arrangement::Flat | Arrangement::Wrapped(_) => 1,
            Arrangement::Lines => self.required,
        }
    }

    /// Whether a blank line could be a row without a value, as it can in a single column.
    pub(super) fn has_blank_rows(&self) -> bool {
        self.fields.len() == 1 && !self.arrangement.ignores_lines()
    }

    /// Whether a row may depend on lines of an earlier block. One reader must then take all of the
    /// file's blocks, in order.
    pub fn is_serial(&self) -> bool {
        matches!(self.arrangement, Arrangement::Wrapped(_))
            || (self.has_blank_rows() && self.syntax.marks.keeps_empty_rows)
    }

    /// Whether a fast reader may cut lines at the separator alone. It may then take every line
    /// whose numbers are plainly spelt and whose text [is inert](Self::is_inert_text).
    pub fn is_plain(&self) -> bool {
        matches!(self.syntax.separator, Separator::Blank | Separator::Byte(_))
            && !(self.arrangement.ignores_lines() || self.syntax.brackets)
            && self.has_distinct_marks()
    }

    /// Whether its separator, its comments and its numbers have no byte in common, and each block can
    /// be read alone.
    pub(super) fn has_distinct_marks(&self) -> bool {
        let in_number = |byte: u8| {
            byte.is_ascii_digit() || b"+-.".contains(&byte) || byte == self.syntax.decimal
        };
        let delimiters: &[u8] = match &self.syntax.separator {
            Separator::Blank | Separator::Widths(_) => b" ",
            Separator::Mixed => b" ,;",
            Separator::Byte(byte) if byte.is_ascii_alphabetic() => return false,
            Separator::Byte(byte) if b" \"#%!@/".contains(byte) => return false,
            Separator::Byte(byte) => std::slice::from_ref(byte),
        };
        let clashes = |byte| in_number(byte) || delimiters.contains(&byte);
        !(self.fields.is_empty()
            || self.is_serial()
            || delimiters.iter().copied().any(in_number)
            || self.syntax.marks.stated_openers().any(clashes))
    }

    /// Whether this content of a text field has no bearing on how its line is read.
    pub fn is_inert_text(&self, field: &[u8]) -> bool {
        let text = match field {
            [b'"', inner @ .., b'"'] => inner,
            _ => field,
        };
        // 0xC2 leads a no-break space, which is padding, and 0xEF a byte order mark.
        let splits = self.syntax.separator == Separator::Blank;
        let active = |&byte: &u8| byte < b' ' || byte == b'"' || (splits && byte == 0xC2);
        let active_first = |&byte: &u8| {
            matches!(byte, b' ' | 0xC2 | 0xEF) || self.syntax.marks.may_open_comment(byte)
        };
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
            && if self.labelled {
                is_summary_label(text)
            } else {
                !self.syntax.marks.is_missing(text)
            }
    }

    /// A phrase such as "semicolons, decimal comma, 4 fields".
    pub fn describe(&self) -> String {
        if self.fields.is_empty() {
            return "no rows".into();
        }
        let mut parts = vec![self.syntax.separator.describe()];
        let traits = [
            (self.syntax.decimal == b',', "decimal comma"),
            (self.syntax.brackets, "brackets"),
            (self.syntax.line_end == b'\r', "CR line ends"),
        ];
        parts.extend(traits.iter().filter(|(has, _)| *has).map(|(_, name)| name.to_string()));
        let fields = counted(self.fields.len() as u64, "field");
        parts.push(match self.arrangement {
            Arrangement::Lines => fields,
            Arrangement::Padded => format!("up to {fields}"),
            Arrangement::Flat => "flat".into(),
            Arrangement::Wrapped(_) => format!("{fields} wrapped over lines"),
        });
        parts.join(", ")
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
