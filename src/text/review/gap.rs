//! The rejected lines since the last row, sorted by what they would be in each event.
//!
//! If a row follows, they are errors. If the names follow, most are titles. If the file ends, those
//! after the last bad row are a footer.

use crate::problem::Problem;
use crate::text::dialect::Dialect;
use crate::text::likeness::Likeness;
use crate::text::limits::FOOTER_LINES;
use crate::text::reject::RejectKind;
use crate::text::split::trim_line;

/// A rejected line. Lines count from 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct NotedLine<'a> {
    pub number: u64,
    pub rows_before: u64,
    pub kind: RejectKind,
    pub text: &'a [u8],
}

impl NotedLine<'_> {
    /// Whether it is like `Run 2`, which has the form of a row only by chance.
    pub fn is_numbered_title(&self) -> bool {
        let text = trim_line(self.text).trim_ascii();
        let word = text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let has_fraction = text.windows(2).any(|it| it[0] == b'.' && it[1].is_ascii_digit());
        word > 2 && !has_fraction
    }
}

/// Some lines, of which only the first is kept.
#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    first: Option<Box<(NotedLine<'static>, Vec<u8>)>>,
    pub count: u64,
}

impl Tally {
    pub fn add(&mut self, line: NotedLine) {
        self.count += 1;
        let NotedLine { number, rows_before, kind, text } = line;
        let kept = || (NotedLine { number, rows_before, kind, text: b"" }, text.to_vec());
        self.first.get_or_insert_with(|| Box::new(kept()));
    }

    /// Adds `count` empty lines, from the line `number` on.
    pub fn add_empty(&mut self, number: u64, count: u64) {
        if count > 0 {
            self.add(NotedLine { number, rows_before: 0, kind: RejectKind::Text, text: b"" });
            self.count += count - 1;
        }
    }

    pub fn append(&mut self, later: Self) {
        self.count += later.count;
        self.first = self.first.take().or(later.first);
    }

    pub fn first(&self) -> Option<NotedLine<'_>> {
        self.first.as_deref().map(|(line, text)| NotedLine { text, ..*line })
    }

    /// A problem at the first line, if there is one, made from it and from the count.
    pub fn report(&self, make: impl FnOnce(u64, NotedLine) -> Problem) -> Option<Problem> {
        self.first().map(|line| {
            make(self.count, NotedLine { text: trim_line(line.text), ..line }).at(line.number + 1)
        })
    }
}

#[derive(Debug, Default)]
pub(super) struct Gap {
    /// The lines up to the last bad row, and the text after it.
    errors: Tally,
    text: Tally,
    /// The bad rows that could not be titles.
    pub damaged: Tally,
    /// The lines that resemble a row, and that no plain text comes before.
    pub doubtful: Tally,
    /// The lines such as `ERR,ERR` that equal the line before them.
    pub repeats: Tally,
    pub empty_rows: Tally,
    pub last_line: u64,
    /// The last line, if it was a filler.
    last_filler: Vec<u8>,
    has_text: bool,
    has_plain_text: bool,
}

impl Gap {
    pub fn is_empty(&self) -> bool {
        self.errors.count + self.text.count + self.empty_rows.count == 0
    }

    pub fn add(&mut self, line: NotedLine, dialect: &Dialect) {
        self.last_line = line.number;
        let text = trim_line(line.text);
        if line.kind == RejectKind::Filler && self.last_filler == text {
            self.repeats.add(line);
        }
        self.last_filler.clear();
        match line.kind {
            RejectKind::Bad => {
                let is_like_row = || {
                    let line = Likeness::of(text, dialect);
                    line.has_all_fields && line.words < line.numbers + line.damaged
                };
                if !self.has_text || is_like_row() {
                    self.damaged.add(line);
                }
            }
            RejectKind::DoubtfulText if !self.has_plain_text => self.doubtful.add(line),
            RejectKind::Filler => self.last_filler.extend_from_slice(text),
            _ => self.has_plain_text = true,
        }
        self.has_text |= line.kind != RejectKind::Bad;
        self.text.add(line);
        if line.kind == RejectKind::Bad || self.is_overlong() {
            self.errors.append(std::mem::take(&mut self.text));
        }
    }

    /// Whether it is too long to be a footer.
    pub fn is_overlong(&self) -> bool {
        self.errors.count + self.text.count > FOOTER_LINES
    }

    /// The lines that are errors if a row follows.
    pub fn into_errors(mut self) -> Tally {
        self.errors.append(self.text);
        self.errors
    }

    /// The lines that are errors if the file ends here.
    pub fn errors_at_end(&self) -> &Tally {
        &self.errors
    }

    /// The lines that are the footer if the file ends here.
    pub fn footer(&self) -> &Tally {
        &self.text
    }
}
