//! Decides how the sampled rows write their numbers, and what each column holds.

use super::Conclusions;
use super::sample::{ClassCounts, SampledRow, TableSample};
use crate::data::FieldKind;
use crate::problem::{Message, Problem, ProblemKind, message};
use crate::text::class::{Class, runs_together};
use crate::text::dialect::{Dialect, excerpt, missing_hint};
use crate::text::number::other_mark;
use crate::text::options::ReadOptions;
use crate::text::review::{negative_in_accounts, unread_number};
use crate::text::rule::{Rule, RuleSubject};
use crate::text::shape::ClassedCell;
use crate::text::split::{LineCells, is_bracket, unbracket};
use crate::text::syntax::{LineSyntax, Separator};

/// How many numbers have a point and how many a comma.
#[derive(Default)]
pub(in crate::text) struct MarkVotes {
    /// Those whose mark can only be decimal.
    sure: [usize; 2],
    /// Those like `1,234`, whose mark may separate thousands.
    unsure: [usize; 2],
    is_between_commas: bool,
}

fn majority([points, commas]: [usize; 2]) -> u8 {
    if commas > points { b',' } else { b'.' }
}

type DecimalRule = Rule<fn(&MarkVotes) -> Option<u8>>;

pub(super) const DECIMAL_MARK: &[DecimalRule] = &[
    Rule {
        name: "stray-comma",
        says: "one number like 1,5 does not outvote a column of numbers like 1.234",
        example: ("a;b\n1.234;1\n2.345;2\n1,5;3\n", "fails decimal_comma"),
        apply: |votes| match (votes.sure, votes.unsure) {
            ([0, 1], [points @ (1..), 0]) => Some(majority([points, 1])),
            _ => None,
        },
    },
    Rule {
        name: "sure-marks",
        says: "the decimal mark is that of most numbers which can be read in only one way",
        example: ("a;b\n1.234,5;1.000\n", "a: 1234.5 | b: 1000"),
        apply: |votes| (votes.sure != [0, 0]).then(|| majority(votes.sure)),
    },
    Rule {
        name: "point-between-commas",
        says: "where commas separate the fields and no number shows otherwise, the mark is a point",
        example: ("a,b\n\"1,234\",5\n7,8\n", "a: 1234 7 | b: 5 8"),
        apply: |votes| votes.is_between_commas.then_some(b'.'),
    },
    Rule {
        name: "unsure-marks",
        says: "where no number shows otherwise, 1,234 and 1.234 are fractions",
        example: ("a;b\n1,234;5\n", "a: 1.234 | b: 5"),
        apply: |votes| Some(majority(votes.unsure)),
    },
];

/// One column of the sample.
pub(in crate::text) struct SampledColumn<'s> {
    sample: &'s TableSample<'s, 's>,
    index: usize,
    counts: ClassCounts,
    /// What the column before it holds.
    before: Option<FieldKind>,
}

type KindRule = Rule<fn(&SampledColumn) -> Option<FieldKind>>;

/// A column counts as numeric unless it is clearly text, since text in it is then an error that the
/// user sees.
pub(super) const COLUMN_KIND: &[KindRule] = &[
    Rule {
        name: "empty-column",
        says: "a column with nothing in it is left out, unless it has a name or is a lone gap between numbers",
        example: ("1.5,2,\n3.5,4,\n", "c1: 1.5 3.5 | c2: 2 4"),
        apply: |column| (column.counts.filled() == 0).then_some(FieldKind::Empty),
    },
    Rule {
        name: "settings-beside",
        says: "values beside their keys in the first rows, with nothing below, are settings",
        example: ("Length,3,,0.0,1\nRate,0.5,,0.5,2\n,,,1.0,3\n", "c4: 0 0.5 1 | c5: 1 2 3"),
        apply: |column| column.holds_settings().then_some(FieldKind::Text),
    },
    Rule {
        name: "numbers",
        says: "a column of numbers and missing values is numeric",
        example: ("a,b\n1,NA\n2,3\n", "a: 1 2 | b: NaN 3"),
        apply: |column| (column.counts.texts() == 0).then_some(FieldKind::Number),
    },
    Rule {
        name: "run-together",
        says: "a column in which numbers touch their neighbours is numeric, and that is an error",
        example: ("1 1.5-2.5\n2 3.5-4.5\n", "fails widths 1,4,4"),
        apply: |SampledColumn { sample, index, counts, .. }| {
            let is_joined = |entry: &ClassedCell| {
                entry.class == Class::Damaged
                    && entry.text.contains(&b'.')
                    && runs_together(entry.text)
            };
            let joined = sample.column(*index).filter(is_joined).count();
            (sample.table.separator.is_blank() && 2 * joined > counts.texts())
                .then_some(FieldKind::Number)
        },
    },
    Rule {
        name: "text",
        says: "a column with no numbers holds text, dates or times",
        example: ("day,v\n2024-01-02,1.5\n", "v: 1.5"),
        apply: |column| (column.counts.numbers == 0).then_some(FieldKind::Text),
    },
    Rule {
        name: "labels-among-numbers",
        says: "a column with more text than integers, or with three different words, holds labels",
        example: ("id,v\nA1,1\n2,2\nB,3\n", "v: 1 2 3; warns missing A1"),
        apply: |&SampledColumn { sample, index, counts, .. }| {
            let outnumbered =
                counts.fractions == 0 && counts.texts() - counts.placeholders > counts.numbers;
            let in_margins = index == 0 && has_words_at_ends_only(sample, Class::is_number);
            let is_wordy = 10 * counts.words >= counts.numbers && sample.has_words(index, 3);
            (outnumbered || (is_wordy && !in_margins)).then_some(FieldKind::Text)
        },
    },
    Rule {
        name: "odd-word",
        says: "a column of numbers with the odd word in it is numeric, and the word is an error",
        example: ("t,v\n1,2.5\n2,off\n3,4.5\n", "fails missing off"),
        apply: |_| Some(FieldKind::Number),
    },
];

/// The dialect that the sample shows. Its fields have no names yet.
pub(super) fn dialect(
    sample: &mut TableSample,
    options: &ReadOptions,
    out: &mut Conclusions,
) -> Dialect {
    let mut dialect = Dialect::new(syntax(sample, options, out), options.arrangement);
    if let Some(length) = options.arrangement.row_length() {
        dialect.set_fields(vec![FieldKind::Number; length]);
        return dialect;
    }
    let (sample, mut kinds) = (&*sample, Vec::with_capacity(sample.counts.len()));
    for (index, &counts) in sample.counts.iter().enumerate() {
        let column = SampledColumn { sample, index, counts, before: kinds.last().copied() };
        let why = &mut out.findings.why;
        kinds.extend(why.decide(COLUMN_KIND, RuleSubject::Field(index), |rule| rule(&column)));
    }
    if !kinds.contains(&FieldKind::Number) {
        // There would be nothing to read, so let the text among the numbers be an error.
        for (kind, counts) in kinds.iter_mut().zip(&sample.counts) {
            if counts.numbers + counts.missing + counts.damaged > 0 {
                *kind = FieldKind::Number;
            }
        }
    }
    report_text_columns(sample, &kinds, &dialect.syntax, &mut out.problems);
    let first = sample.counts[0];
    dialect.dated = kinds[0] == FieldKind::Text
        && first.stamps >= first.texts().div_ceil(2).max(1)
        && has_words_at_ends_only(sample, |class| class == Class::Stamp);
    let mut later = kinds.iter().zip(&sample.counts).skip(1);
    dialect.labelled = later.any(|(&kind, counts)| kind == FieldKind::Text && counts.words > 0);
    dialect.set_fields(kinds);
    dialect
}

/// Notes the columns that hold settings, and warns of the first other one whose numbers are lost.
fn report_text_columns(
    sample: &TableSample,
    kinds: &[FieldKind],
    syntax: &LineSyntax,
    problems: &mut Vec<Problem>,
) {
    let mut has_warned = false;
    for (index, &counts) in
        sample.counts.iter().enumerate().filter(|it| kinds[it.0] == FieldKind::Text)
    {
        let column =
            SampledColumn { sample, index, counts, before: kinds[..index].last().copied() };
        if column.holds_settings() {
            let message = format!(
                "fields {index} and {} hold settings beside the first rows, and are left out",
                index + 1
            );
            problems.push(Problem::note(ProblemKind::Metadata, message));
        } else if !has_warned && let Some(warning) = column.lost_numbers(syntax) {
            problems.push(warning);
            has_warned = true;
        }
    }
}

fn syntax(sample: &mut TableSample, options: &ReadOptions, out: &mut Conclusions) -> LineSyntax {
    let separator = sample.table.separator.clone();
    let is_between_commas = separator == Separator::Byte(b',');
    let mut votes = MarkVotes { is_between_commas, ..MarkVotes::default() };
    let (mut is_grouped, mut has_brackets) = ([false; 2], false);
    sample.find_spaced_labels();
    for ClassedCell { text, class, quoted, .. } in sample.entries() {
        match class {
            Class::Fraction(mark) => votes.sure[usize::from(mark == b',')] += 1,
            // It has both marks, so it is no stray.
            Class::Grouped(mark) => votes.sure[usize::from(mark == b',')] += 2,
            Class::Either(mark) => votes.unsure[usize::from(mark == b',')] += 1,
            _ => {}
        }
        // Quotes are enough to allow commas between thousands.
        is_grouped[0] |= class == Class::Grouped(b'.') && !quoted;
        is_grouped[1] |= class == Class::Grouped(b',');
        has_brackets |= class.is_value() && unbracket(text).len() < text.len();
    }
    let why = &mut out.findings.why;
    let voted = || why.decide(DECIMAL_MARK, RuleSubject::File, |rule| rule(&votes));
    let decimal = options.decimal.or_else(voted).unwrap_or(b'.');
    sample.set_decimal(decimal);

    let has_lone_bracket = |row: &SampledRow| {
        let mut cells = LineCells::new(row.line.text, &separator, false).take(row.entries.len());
        separator.is_blank()
            && memchr::memchr3(b'(', b'[', b'{', row.line.text).is_some()
            && cells.any(|cell| cell.text.iter().all(is_bracket))
    };
    let brackets = has_brackets || sample.rows.iter().any(has_lone_bracket);
    let mut syntax = LineSyntax::new(options, separator, decimal);
    syntax.thousands |=
        is_grouped[usize::from(decimal == b',')] || sample.entries().any(|entry| entry.spaced);
    syntax.brackets = brackets;
    syntax
}

/// Whether the first column's words are all above or below its `body`, as titles and totals are.
fn has_words_at_ends_only(sample: &TableSample, body: impl Fn(Class) -> bool) -> bool {
    let classes = sample.column(0).map(|entry| entry.class).skip_while(|&class| !body(class));
    !classes.skip_while(|&class| class != Class::Word).any(&body)
}

impl SampledColumn<'_> {
    /// Whether it has the values of named settings beside the first rows, and nothing below.
    fn holds_settings(&self) -> bool {
        let Self { sample, index, .. } = *self;
        let has_key = |row: &SampledRow| row.entry(index - 1).class != Class::Empty;
        self.before == Some(FieldKind::Text)
            && sample.table.heading <= index
            && sample.rows[0].entry(index - 1).class == Class::Word
            && sample.rows.last().is_some_and(|row| !has_key(row))
            && sample.has_words(index - 1, 2)
            && sample.rows.iter().all(|row| has_key(row) || row.entry(index).class == Class::Empty)
    }

    /// A warning if this text column holds anything like numbers.
    fn lost_numbers(&self, syntax: &LineSyntax) -> Option<Problem> {
        let Self { sample, index, counts, .. } = *self;
        let find = |wanted: &dyn Fn(ClassedCell) -> bool| {
            sample.rows.iter().find(|row| wanted(row.entry(index)))
        };
        let field = index + 1;
        // Among many different labels, such as the words of a language, a few are numbers.
        if (1..=counts.words / 10).contains(&counts.numbers) && sample.has_words(index, 16) {
            return None;
        }
        let (row, message) = if counts.numbers > 0 {
            let row = find(&|entry| entry.class != Class::Empty && !entry.class.is_value())?;
            let text = row.entry(index).text;
            let remedy = unread_number(text).unwrap_or_else(|| {
                message!("{} reads that text as a missing value", missing_hint(text))
            });
            let message = message!(
                "field {field} mixes numbers with text such as {}, and is left out; {}",
                excerpt(text),
                remedy
            );
            (row, message)
        } else {
            let is_quantity = |entry: ClassedCell| {
                entry.class == Class::Damaged && (counts.texts() < 3 || !is_code(entry.text))
            };
            let quantities = sample.column(index).filter(|&entry| is_quantity(entry)).count();
            let row = find(&is_quantity)
                .filter(|_| 2 * quantities >= counts.texts() - counts.placeholders)?;
            let text = row.entry(index).text;
            let remedy = Some(syntax.remedy(text, row.line.text)).filter(|remedy| {
                // A text such as `12 345` is here only because the rest of its column is labels.
                let has_blank = text.contains(&b' ') && Class::of_spaced(text).is_none();
                let has_mark = has_blank || text.contains(&other_mark(syntax.decimal));
                // A column of missing values would be of no use.
                has_mark
                    && remedy.hints().next().is_some()
                    && remedy.hints().all(|hint| hint.option() != "missing")
            });
            // `number` would lose the sign of `3.5-`.
            let negative = str::from_utf8(text).ok().and_then(negative_in_accounts);
            let remedy = remedy.or_else(|| negative.and_then(|_| unread_number(text)));
            let remedy = remedy.unwrap_or_else(|| {
                Message::from(format!("number(c{field}) is the number that it starts with"))
            });
            let message = message!(
                "field {field} is left out as text: {} is nearly a number, but not one; {}",
                excerpt(text),
                remedy
            );
            (row, message)
        };
        Some(Problem::warning(ProblemKind::TextColumn, message).at(row.line.number + 1))
    }
}

/// Whether a text with digits is an identifier, such as `10-20`, `2024Q1`, `#12` or `10.0.0.1`.
fn is_code(text: &[u8]) -> bool {
    let points = text.iter().filter(|&&byte| byte == b'.').count();
    let plain = text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_/:#".contains(byte));
    let letter = text.iter().position(u8::is_ascii_alphabetic);
    let has_unit = letter.is_some_and(|at| text[at..].iter().all(u8::is_ascii_alphabetic));
    points == 3 || (plain && !has_unit)
}

/// Revisits the text columns and the empty ones, once the first row and the names are known.
pub(super) fn review(
    sample: &TableSample,
    first_row: usize,
    dialect: &mut Dialect,
    options: &ReadOptions,
    out: &mut Conclusions,
) {
    let (rows, is_named) = (sample.rows_from(first_row), dialect.is_named());
    let mut fields = std::mem::take(&mut dialect.fields);
    for column in 0..fields.len() {
        let has_name = fields[column].name.is_some();
        let is_number = |at: Option<usize>| {
            at.and_then(|at| fields.get(at)).is_some_and(|field| field.kind == FieldKind::Number)
        };
        let holds_missing_values = match fields[column].kind {
            FieldKind::Number => continue,
            FieldKind::Empty => {
                let is_gap = is_number(column.checked_sub(1)) && is_number(Some(column + 1));
                // Tabs also line columns up, with any number of them between two.
                let is_aligned = dialect.syntax.separator == Separator::Byte(b'\t');
                has_name || options.keeps_empty_columns || (is_gap && !is_named && !is_aligned)
            }
            FieldKind::Text => {
                let entries = rows.iter().map(|row| row.entry(column));
                let mut texts =
                    entries.filter(|it| !matches!(it.class, Class::Empty | Class::Missing));
                let first = texts.next();
                if let Some(ClassedCell { class: Class::Word | Class::Placeholder, text, .. }) =
                    first
                    && texts.all(|entry| entry.text == text)
                {
                    dialect.watched.push(column);
                    out.findings.watched_words.push((column, text.to_vec()));
                }
                // Its only text was its name.
                first.is_none() && has_name && !rows.is_empty()
            }
        };
        if holds_missing_values {
            fields[column].kind = FieldKind::Number;
        }
    }
    dialect.set_fields(fields.iter().map(|field| field.kind));
    dialect.fields = fields;
    // Named text columns at the end are optional if some rows lack them. The last row does not
    // count, since its writer may have been stopped.
    let shortest = sample.rows.iter().rev().skip(1).map(|row| row.entries.len()).min();
    if let Some(shortest) = shortest.filter(|_| is_named && !dialect.syntax.separator.is_blank()) {
        let numeric = dialect.fields_through(|kind| kind == FieldKind::Number);
        dialect.required = shortest.clamp(numeric, dialect.required);
    }
}
