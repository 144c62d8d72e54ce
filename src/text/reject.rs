//! Says what a line that is no row could be instead.
//!
//! The plain reader finds a [`LineFault`], and the rules here give the line a [`RejectKind`]. What
//! it finally is depends on the lines around it, which is for `review` to say.

use super::class::Class;
use super::dialect::Dialect;
use super::likeness::Likeness;
use super::line::Line;
use super::rule::Rule;
use super::time::Temporal;
use crate::data::FieldKind;

/// With this many words, a line that starts with a number is more likely a sentence than a row.
const SENTENCE_WORDS: usize = 3;

/// The first thing wrong with a line. Fields count from 0.
#[derive(Clone, Copy, Debug)]
pub(super) enum LineFault<'a> {
    NotNumber(usize, &'a [u8]),
    NotTime(usize, &'a [u8], &'a Temporal),
    NotEpoch(usize, &'a [u8]),
    /// Something in a field that was empty where the dialect was detected.
    NotEmpty(usize, &'a [u8]),
    /// A word in the first field, where the rows have a date or a time.
    NoDate(&'a [u8]),
    FieldCount,
    OpenQuote(usize),
    LongToken(usize, &'a [u8]),
    LongLine,
    /// A line that starts like a comment, but would be a valid row too.
    CommentOrRow,
    /// A line that would be a row if its first field were not a run of `#`.
    Overflowed(&'a [u8]),
    /// A number in a watched text field. The line is a row all the same.
    NumberInText(usize, &'a [u8]),
}

/// What a rejected line can turn out to be, depending on the lines around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RejectKind {
    /// A bad row, unless it belongs to another table or to the titles between two.
    Bad,
    /// Text, which is a footer if nothing but text follows it.
    Text,
    /// Text that resembles a row enough to draw a warning if it comes directly after the rows.
    DoubtfulText,
    /// Text such as `ERR,ERR` in place of every number. If it repeats, it may be a failed reading.
    Filler,
    /// A valid row, of which a number is left out.
    DoubtfulRow,
    /// A repeat of the line of names or units.
    RepeatedHeader,
    /// A comment that would be a valid row too.
    DoubtfulComment,
}

type RejectRule = Rule<fn(LineFault, &Likeness) -> Option<RejectKind>>;

pub(super) const REJECTED_LINE: &[RejectRule] = &[
    Rule {
        name: "comment-or-row",
        says: "a comment that would be a row too is a comment, with a warning",
        example: ("id,v\na,3\n#2,4\n", "v: 3; warns comment //"),
        apply: |fault, _| {
            let is_comment = matches!(fault, LineFault::CommentOrRow | LineFault::Overflowed(_));
            is_comment.then_some(RejectKind::DoubtfulComment)
        },
    },
    Rule {
        name: "repeated-header",
        says: "a line equal to the names or their units is passed over",
        example: ("a b\n1 2\na b\n3 4\n", "a: 1 3 | b: 2 4"),
        apply: |_, line| line.dialect.is_header(line.text).then_some(RejectKind::RepeatedHeader),
    },
    Rule {
        name: "broken-line",
        says: "a line that is too long, leaves a quote open or has a bad time is a bad row",
        example: ("a,b\n1,x\n2,y\n3,\"z\n", "fails skip_footer 1"),
        apply: |fault, line| match fault {
            LineFault::LongLine | LineFault::OpenQuote(_) => Some(RejectKind::Bad),
            // The line is a row to any job that leaves its times alone.
            LineFault::NotTime(..) => {
                let read = line.dialect.read_line(line.text, &mut Vec::new());
                (read == Line::Row).then_some(RejectKind::Bad)
            }
            _ => None,
        },
    },
    Rule {
        name: "sentence-after-number",
        says: "a number and then three or more words is text that resembles a row",
        example: ("1 2\n3 4\n97% of one core\n", "c1: 1 3 | c2: 2 4; warns skip_footer 1"),
        apply: |_, line| {
            (line.words_after_number() >= SENTENCE_WORDS).then_some(RejectKind::DoubtfulText)
        },
    },
    Rule {
        name: "starts-with-value",
        says: "any other line that starts with a value is a bad row",
        example: ("1 2\n3 n.d.\n5 6\n", "fails missing n.d."),
        apply: |_, line| line.starts_with_value().then_some(RejectKind::Bad),
    },
    Rule {
        name: "credit",
        says: "words whose only figures are years are text",
        example: ("id,v\na,1.5\nb,2.5\nThe Met Office, 1998-2024\n", "v: 1.5 2.5"),
        apply: |_, line| line.is_credit().then_some(RejectKind::Text),
    },
    Rule {
        name: "damaged-after-label",
        says: "a label and then a damaged number is a bad row, where rows have labels",
        example: ("id,v\na,1\nb,2\nc,3x\n", "fails missing 3x"),
        apply: |fault, Likeness { dialect, .. }| {
            let LineFault::NotNumber(1.., text) = fault else { return None };
            let is_word =
                matches!(Class::of(text, &dialect.syntax.marks), Class::Word | Class::Stamp);
            (dialect.fields[0].kind != FieldKind::Number && !is_word).then_some(RejectKind::Bad)
        },
    },
    Rule {
        name: "resembles-row",
        says: "text with numbers in a row's places draws a warning if it follows the rows directly",
        example: ("1\n2\nx3.5\n", "c1: 1 2; warns skip_footer 1"),
        apply: |_, line| {
            (line.resembles_row() || line.has_split_label()).then_some(RejectKind::DoubtfulText)
        },
    },
    Rule {
        name: "filler",
        says: "one word in place of every number draws a warning if the line repeats",
        example: ("t,v\n1,2.5\nERR,ERR\nERR,ERR\n", "t: 1 | v: 2.5; warns missing ERR"),
        apply: |_, line| line.filler().map(|_| RejectKind::Filler),
    },
    Rule {
        name: "footer",
        says: "any other text is a footer if no row follows it",
        example: ("1 2\n3 4\nEnd of the run\n", "c1: 1 3 | c2: 2 4"),
        apply: |_, _| Some(RejectKind::Text),
    },
];

/// What a line that is no clean row could be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reject {
    pub(super) kind: RejectKind,
    /// The place in [`REJECTED_LINE`] of the rule that says so.
    pub(super) rule: Option<u8>,
}

impl Reject {
    pub(super) const DOUBTFUL_ROW: Self = Self { kind: RejectKind::DoubtfulRow, rule: None };

    #[cold]
    pub(super) fn of(fault: LineFault, line: &[u8], dialect: &Dialect) -> Self {
        let line = Likeness::of(line, dialect);
        let mut answers = (0..).zip(REJECTED_LINE).filter_map(|(index, rule)| {
            Some(Self { kind: (rule.apply)(fault, &line)?, rule: Some(index) })
        });
        answers.next().expect("the last rule takes any line")
    }
}

impl Dialect {
    pub(super) fn is_header(&self, line: &[u8]) -> bool {
        self.header_lines.iter().any(|header| header == line.trim_ascii())
    }
}
