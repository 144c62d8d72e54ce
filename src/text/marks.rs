//! The texts that open a comment or stand for a missing value.

use super::number;
use super::options::ReadOptions;

const COMMENT_PREFIXES: [&[u8]; 5] = [b"#", b"%", b"!", b"@", b"//"];
const MISSING_WORDS: [&str; 8] = ["NA", "N/A", "#N/A", "#NA", "<NA>", "null", "None", "NaT"];
/// What spreadsheets write in a cell that failed. A row that starts with one is no comment.
const CELL_ERRORS: [&str; 8] =
    ["#N/A", "#NA", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"];

/// The comment prefixes and missing values that the user stated. The methods add the built-in ones.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Marks {
    comments: Vec<String>,
    missing: Vec<String>,
    /// Whether the empty text was stated as missing, which makes an empty row one of missing values.
    pub keeps_empty_rows: bool,
}

impl Marks {
    pub fn new(options: &ReadOptions) -> Self {
        let trimmed = |texts: &[String]| -> Vec<String> {
            texts
                .iter()
                .map(|text| text.trim().to_owned())
                .filter(|text| !text.is_empty())
                .collect()
        };
        let mut missing = trimmed(&options.missing);
        missing.retain(|text| number::plain_form(text.as_bytes()).is_none());
        let keeps_empty_rows = options.missing.iter().any(|text| text.trim().is_empty());
        Self { comments: trimmed(&options.comments), missing, keeps_empty_rows }
    }

    pub fn is_missing(&self, text: &[u8]) -> bool {
        MISSING_WORDS.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
            || self.is_stated_missing(text)
    }

    pub fn is_stated_missing(&self, text: &[u8]) -> bool {
        self.missing.iter().any(|word| text == word.as_bytes())
    }

    pub fn has_stated_comments(&self) -> bool {
        !self.comments.is_empty()
    }

    /// Whether a text that passes `is_valid` may still open a comment or stand for a missing value.
    pub fn may_override(&self, is_valid: impl Fn(&[u8]) -> bool) -> bool {
        self.has_stated_comments() || self.states_missing(is_valid)
    }

    /// Whether some text that the user stated to be missing passes `test`.
    pub fn states_missing(&self, test: impl Fn(&[u8]) -> bool) -> bool {
        self.missing.iter().any(|text| test(text.as_bytes()))
    }

    /// The first byte of each stated comment prefix.
    pub fn stated_openers(&self) -> impl Iterator<Item = u8> {
        self.comments.iter().map(|prefix| prefix.as_bytes()[0])
    }

    pub fn may_open_comment(&self, byte: u8) -> bool {
        matches!(byte, b'#' | b'%' | b'!' | b'@' | b'/')
            || self.stated_openers().any(|first| first == byte)
    }

    pub fn opens_stated_comment(&self, text: &[u8]) -> bool {
        self.comments.iter().any(|prefix| text.starts_with(prefix.as_bytes()))
    }

    /// What follows the prefix, if `text` starts with a comment.
    pub fn comment<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        if !self.may_open_comment(*text.first()?) {
            return None;
        }
        let stated = self.comments.iter().map(String::as_bytes);
        let rest = stated.chain(COMMENT_PREFIXES).find_map(|prefix| text.strip_prefix(prefix))?;
        let starts_with_cell = |cell: &str| {
            let after = text.strip_prefix(cell.as_bytes());
            after
                .is_some_and(|after| after.first().is_none_or(|byte| !byte.is_ascii_alphanumeric()))
        };
        let mut cells = CELL_ERRORS.into_iter().chain(self.missing.iter().map(String::as_str));
        (!cells.any(starts_with_cell)).then_some(rest)
    }

    /// The offsets in `text` of the comment prefixes that follow a blank.
    pub fn comments_after_blanks(&self, text: &[u8]) -> impl Iterator<Item = usize> {
        (1..text.len()).filter(move |&at| {
            matches!(text[at - 1], b' ' | b'\t') && self.comment(&text[at..]).is_some()
        })
    }
}

pub(super) fn is_cell_error(text: &[u8]) -> bool {
    CELL_ERRORS.iter().any(|error| text.starts_with(error.as_bytes()))
}
