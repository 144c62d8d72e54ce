//! Decides where the rows begin.
//!
//! It climbs from the first valid row until it meets a line that is no row, and the rules say what
//! that line is. No valid row is left above the start without a warning, and a line that may be a
//! damaged row becomes an error or draws a warning.

use super::lines::Lines;
use super::missing::declared_mark;
use super::row_count::RowCount;
use super::sample::TableSample;
use super::survey::LineRun;
use super::{Conclusions, DetectResult, Detection};
use crate::data::{Field, FieldKind};
use crate::problem::{OptionName, Problem, ProblemKind, message};
use crate::text::class::Class;
use crate::text::dialect::{Dialect, counted, excerpt};
use crate::text::likeness::Likeness;
use crate::text::line::Line;
use crate::text::names::are_format_codes;
use crate::text::options::ReadOptions;
use crate::text::review::one_column_remedy;
use crate::text::rule::{Rule, RuleSubject, Why};
use crate::text::shape::{ClassedCell, SourceLine};
use crate::text::split::Quoting;
use crate::text::syntax::Separator;

/// Where the table begins, as indices into the lines that are not blank.
pub(super) struct Top {
    pub first_row: usize,
    /// The line that is known to hold the names, although it has numbers.
    pub numeric_names: Option<usize>,
    /// Where the search upward for names starts.
    pub names_below: usize,
    /// A valid row that was passed over, because it numbers the columns above their names.
    pub column_numbers: Option<usize>,
}

/// What a line just above the rows is taken for.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::text) enum Verdict {
    Text,
    /// Reading starts here, and reports what is wrong with the line.
    BadRow,
    /// It has a row's length, so it may be the names.
    NamesOrRow,
    PreambleOrRow,
    /// As `PreambleOrRow`, unless it proves to count the rows.
    RowCount,
}

/// A line that is no valid row and lies just above the rows.
pub(in crate::text) struct LineAbove<'a> {
    line: Likeness<'a>,
    /// What the line before it is, comments aside.
    is_under_names: bool,
    is_under_numbers: bool,
    is_under_setting: bool,
    has_one_row_below: bool,
    /// Whether one of its words stands in place of a number in another row, past the first field.
    has_recurring_word: bool,
    /// Whether the first field has dates or fractions, and so cannot have labels.
    has_no_labels: bool,
}

impl LineAbove<'_> {
    fn doubt(&self) -> Verdict {
        let is_by_line = !self.line.dialect.arrangement.ignores_lines();
        match self.line.has_all_fields && !self.is_under_names && is_by_line {
            true => Verdict::NamesOrRow,
            false => Verdict::PreambleOrRow,
        }
    }
}

type LineAboveRule = Rule<fn(&LineAbove) -> Option<Verdict>>;

pub(super) const ABOVE_THE_ROWS: &[LineAboveRule] = &[
    Rule {
        name: "split-label",
        says: "a line that would be a row but for a separator in its label is skipped with a warning",
        example: ("New York 1 2\nOslo 3 4\nRome 5 6\n", "c2: 3 5 | c3: 4 6; warns skip_rows 1"),
        apply: |LineAbove { line, .. }| {
            (line.words > 0 && line.has_split_label()).then_some(Verdict::PreambleOrRow)
        },
    },
    Rule {
        name: "text-above",
        says: "the rows start below a setting, or a line with no numbers in a row's places",
        example: ("Gain: 5\n1 2\n3 4\n", "c1: 1 3 | c2: 2 4"),
        apply: |LineAbove { line, .. }| {
            let is_setting =
                line.shape.is_setting || declared_mark(line.text, line.dialect).is_some();
            (line.numbers + line.damaged == 0 || is_setting).then_some(Verdict::Text)
        },
    },
    Rule {
        name: "format-codes",
        says: "codes such as 15s or F8.3 under the names are no row",
        example: ("gauge\tflow\n10s\t6n\n7\t2.5\n", "gauge: 7 | flow: 2.5"),
        apply: |above| {
            let cells = above.line.cells.iter().map(|cell| cell.text);
            (above.is_under_names && are_format_codes(cells)).then_some(Verdict::Text)
        },
    },
    Rule {
        name: "row-count",
        says: "a short line of integers is skipped, with a warning unless one of them counts the rows",
        example: ("2\n1.5 2\n3.5 4\n", "c1: 1.5 3.5 | c2: 2 4"),
        apply: |above| {
            let Likeness { shape, dialect, .. } = above.line;
            let is_short = shape.filled <= 3 && shape.filled < dialect.required;
            let is_whole = above.line.filled().all(|cell| cell.class == Class::Whole);
            let stands_alone = !(above.is_under_names || above.is_under_numbers);
            let is_count =
                !above.has_one_row_below || above.line.filled().any(|it| it.text == b"1");
            (is_short
                && is_whole
                && stands_alone
                && is_count
                && !dialect.arrangement.ignores_lines())
            .then_some(Verdict::RowCount)
        },
    },
    Rule {
        name: "damaged-first-row",
        says: "numbers under the names, under other numbers or in a row's length are a bad row",
        example: ("a,b\n1,2x\n3,4\n", "fails missing 2x"),
        apply: |above| {
            let LineAbove { line, is_under_names, .. } = above;
            let is_among_rows = *is_under_names
                || line.has_all_fields
                || above.has_one_row_below
                || above.is_under_numbers;
            let is_labelled_setting =
                line.shape.word_first && !line.has_all_fields && !is_under_names;
            let is_bad = line.joined
                || (*is_under_names && !line.has_unit)
                || (line.numbers > 0 && is_among_rows && !is_labelled_setting);
            (line.is_numeric() && is_bad).then_some(Verdict::BadRow)
        },
    },
    Rule {
        name: "stray-numbers",
        says: "any other line of numbers is names or preamble, with a warning",
        example: ("0.5\n3 4\n6 7\n", "c1: 3 6 | c2: 4 7; warns skip_rows 1"),
        apply: |above| above.line.is_numeric().then(|| above.doubt()),
    },
    Rule {
        name: "recurring-word",
        says: "a row's numbers with a word that stands among the numbers of other rows too are a bad row",
        example: ("1 MM\nMM 2\n3 MM\n4 5\n", "fails missing MM"),
        apply: |above| {
            (above.line.has_all_fields && above.has_recurring_word).then_some(Verdict::BadRow)
        },
    },
    Rule {
        name: "title",
        says: "words and numbers that do not line up with the fields, or stand among settings, are text",
        example: ("Points,9\nRate,5\n0.1,0.2\n0.3,0.4\n", "c1: 0.1 0.3 | c2: 0.2 0.4"),
        apply: |above| {
            let LineAbove { line, .. } = above;
            let lines_up = line.has_all_fields || line.numbers == line.dialect.width();
            let is_keyed = line.dialect.arrangement.ignores_lines()
                || !line.has_all_fields
                || (above.is_under_setting && above.has_no_labels);
            (line.numbers == 0 || !lines_up || (line.shape.word_first && is_keyed))
                .then_some(Verdict::Text)
        },
    },
    Rule {
        name: "word-in-first-row",
        says: "a line under the names that starts with a number is a bad row",
        example: ("a,b\n1,oops\n3,4\n", "fails missing oops"),
        apply: |above| {
            (above.is_under_names && !above.line.shape.word_first).then_some(Verdict::BadRow)
        },
    },
    Rule {
        name: "names-with-numbers",
        says: "any other mix of words and numbers is names or preamble, with a warning",
        example: ("nm,400\n2,3\n3,4\n", "nm: 2 3 | 400: 3 4; warns header"),
        apply: |above| Some(above.doubt()),
    },
];

pub(super) fn find(
    lines: &Lines,
    table: &LineRun,
    sample: &TableSample,
    dialect: &Dialect,
    options: &ReadOptions,
    out: &mut Conclusions,
) -> DetectResult<Top> {
    let seen = lines.seen();
    let why = &mut out.findings.why;
    let (first_valid, column_numbers) = first_valid_row(seen, table, dialect);
    let (first_row, stop) = climb(&seen[..first_valid], table, sample, dialect, options, why);
    refuse_broken_quotes(&seen[..=first_row], dialect)?;

    let mut top = Top { first_row, numeric_names: None, names_below: first_row, column_numbers };
    let Some((index, verdict)) = stop.filter(|it| it.1 != Verdict::Text) else { return Ok(top) };
    let (line, text) = (seen[index].number + 1, excerpt(seen[index].text));
    if let Verdict::NamesOrRow | Verdict::BadRow = verdict {
        top.numeric_names = Some(index);
        let message = message!(
            "{text} is read as the names of the columns but may be a damaged row; {} confirms \
             names, {} makes it a row",
            OptionName::Header,
            OptionName::NoHeader
        );
        let warning = Problem::warning(ProblemKind::NamesOrRow, message).at(line);
        out.problems.extend(options.header.is_none().then_some(warning));
        return Ok(top);
    }
    top.names_below = index;
    let fields = counted(dialect.required as u64, "field");
    let mut message =
        message!("{text} is skipped but may be a damaged row of this table of {fields}; ");
    let rows_are_spaced = out.findings.may_be_one_column;
    if let Some(remedy) = one_column_remedy(seen[index].text, dialect, options, rows_are_spaced) {
        message.push(message!("{}; ", remedy));
    }
    message.push(message!("{} confirms that it is none", OptionName::SkipRows.with(line)));
    let warning = Problem::warning(ProblemKind::PreambleOrRow, message).at(line);
    match verdict {
        Verdict::RowCount => {
            out.findings.row_count = Some(RowCount::skipped(&seen[index], warning))
        }
        _ => out.problems.push(warning),
    }
    Ok(top)
}

/// Climbs through the lines above the first valid row. It gives the index at which reading starts,
/// and the line that stopped it with what that is taken for.
fn climb(
    seen: &[SourceLine],
    table: &LineRun,
    sample: &TableSample,
    dialect: &Dialect,
    options: &ReadOptions,
    why: &mut Why,
) -> (usize, Option<(usize, Verdict)>) {
    let mut first_row = seen.len();
    for (index, line) in seen.iter().enumerate().rev() {
        match dialect.read_line(line.text, &mut Vec::new()) {
            Line::Blank | Line::Empty | Line::Comment => continue,
            Line::Rejected(_) if line.comment.is_none() => {
                let above = features(&seen[..=index], table, sample, dialect);
                let subject = RuleSubject::Line(line.number);
                let verdict = why.decide(ABOVE_THE_ROWS, subject, |rule| rule(&above));
                let is_bad_row = match options.header {
                    Some(true) => false,
                    Some(false) => !matches!(verdict, Some(Verdict::Text | Verdict::RowCount)),
                    None => verdict == Some(Verdict::BadRow),
                };
                if !is_bad_row {
                    return (first_row, verdict.map(|verdict| (index, verdict)));
                }
            }
            _ => {}
        }
        first_row = index;
    }
    (first_row, None)
}

/// The features of the last of `lines`.
fn features<'a>(
    lines: &[SourceLine<'a>],
    table: &LineRun,
    sample: &TableSample,
    dialect: &'a Dialect,
) -> LineAbove<'a> {
    let line = Likeness::of(lines[lines.len() - 1].text, dialect);
    // The line before matters only to a line that has numbers.
    let before = lines.iter().rev().skip(1).find(|line| line.comment.is_none());
    let before = before.filter(|_| line.numbers + line.damaged > 0);
    let before = before.map(|line| Likeness::of(line.text, dialect));
    let follows = |wanted: fn(&Likeness) -> bool| before.as_ref().is_some_and(wanted);
    let is_mark = |cell: &ClassedCell, field: &Field| {
        cell.class == Class::Word && field.kind == FieldKind::Number
    };
    let recurs = |word: &[u8]| {
        let others = sample.rows.iter().filter(|row| row.index != lines.len() - 1).take(16);
        let mut cells = others.flat_map(|row| row.entries.iter().zip(&dialect.fields).skip(1));
        cells.any(|(cell, field)| is_mark(cell, field) && cell.text == word)
    };
    let word = line.cells.iter().zip(&dialect.fields).find(|(cell, field)| is_mark(cell, field));
    LineAbove {
        has_recurring_word: line.numbers > 0 && word.is_some_and(|(cell, _)| recurs(cell.text)),
        line,
        is_under_names: follows(|line| line.is_names()),
        is_under_numbers: follows(|line| line.is_numeric()),
        is_under_setting: follows(|line| line.shape.word_first && line.shape.numbers > 0),
        has_one_row_below: table.rows < 2,
        has_no_labels: dialect.dated || sample.counts[0].fractions > 0,
    }
}

/// The first line that reads as a row, and one before it that only numbers the columns.
///
/// Above the run a row must hold a number, since a title padded with delimiters looks like a row of
/// missing values. The [`climb`] picks up such rows.
fn first_valid_row(
    seen: &[SourceLine],
    table: &LineRun,
    dialect: &Dialect,
) -> (usize, Option<usize>) {
    let (mut values, mut column_numbers) = (Vec::new(), None);
    let mut lines = seen[..=table.last].iter().enumerate().filter(|(_, it)| it.comment.is_none());
    while let Some((index, line)) = lines.next() {
        let shape = dialect.syntax.shape(line.text);
        let is_padded_setting =
            shape.word_first && (shape.is_setting || shape.values < dialect.width());
        let may_be_row = if index < table.first {
            shape.numbers > 0 && !is_padded_setting
        } else {
            shape.values > 0
        };
        values.clear();
        if !may_be_row || dialect.read_line(line.text, &mut values) != Line::Row {
            continue;
        }
        let counts_up = matches!(values[..], [0.0 | 1.0, _, ..])
            && values.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
        let is_names = |(_, other): (usize, &SourceLine)| {
            let other = Likeness::of(other.text, dialect);
            other.is_names() && other.filler().is_none()
        };
        // Under names of its own it is a row, and the names below repeat them.
        let mut above =
            seen[..index].iter().enumerate().rev().filter(|(_, it)| it.comment.is_none());
        let is_numbering = counts_up
            && index < table.first
            && lines.clone().next().is_some_and(is_names)
            && !above.next().is_some_and(is_names);
        if !is_numbering {
            return (index, column_numbers);
        }
        column_numbers = Some(index);
    }
    (table.first, column_numbers)
}

/// Fails if the first row or the names are the second half of a quoted text with a line break in
/// it.
fn refuse_broken_quotes(lines: &[SourceLine], dialect: &Dialect) -> DetectResult<()> {
    let is_unbalanced = |line: &&SourceLine| {
        line.comment.is_none() && memchr::memchr_iter(b'"', line.text).count() % 2 == 1
    };
    if matches!(dialect.syntax.separator, Separator::Byte(_))
        && let Some(closing) = lines.iter().rev().take(2).find(is_unbalanced)
        && let Some(opening) =
            lines.iter().rfind(|line| line.number < closing.number && is_unbalanced(line))
        && let Some(field) =
            dialect.syntax.cells(opening.text).position(|cell| cell.quoting == Quoting::Unclosed)
    {
        let skip_rows = OptionName::SkipRows.with(closing.number + 1);
        let message = message!("{}; {} starts below it", dialect.open_quote(field), skip_rows);
        return Err(Detection::Failed(
            Problem::error(ProblemKind::BadLine, message).at(opening.number + 1),
        ));
    }
    Ok(())
}
