//! Decides where the rows begin.
//!
//! It climbs from the first valid row until it meets a line that is no row. No valid row is ever
//! left above the start, and a line that may be a damaged row becomes an error or draws a warning.

use super::lines::{Lines, SourceLine};
use super::sample::TableSample;
use super::shape::{LineShape, entries};
use super::survey::LineRun;
use super::{DetectResult, Detection};
use crate::data::FieldKind;
use crate::problem::{OptionName, Problem, ProblemKind, message};
use crate::text::class::{Class, runs_together};
use crate::text::dialect::{Dialect, ReadOptions, Separator, counted, excerpt};
use crate::text::line::Line;
use crate::text::reject::LineFault;
use crate::text::split::Quoting;

/// Where the table begins, as indices into the lines that are not blank.
pub(super) struct Top {
    pub first_row: usize,
    /// The line that is known to hold the names, although it has numbers.
    pub numeric_names: Option<usize>,
    /// Where the search upward for names starts.
    pub names_below: usize,
}

/// How a line compares with a row. Only fields where rows have numbers, or nothing, are counted.
struct Likeness {
    shape: LineShape,
    numbers: usize,
    damaged: usize,
    words: usize,
    /// Some cell is several numbers with nothing between them.
    joined: bool,
    /// Some damaged number may be a unit, such as `1/s`.
    has_unit: bool,
    has_all_fields: bool,
}

impl Likeness {
    fn of(line: &SourceLine, dialect: &Dialect) -> Self {
        let fields = || entries(line.text, &dialect.separator, &dialect.marks);
        let shape = LineShape::of(fields(), &dialect.separator);
        let has_all_fields = dialect.flat
            || (shape.fields >= dialect.required && shape.filled <= dialect.fields.len());
        let mut likeness = Self {
            shape,
            numbers: 0,
            damaged: 0,
            words: 0,
            joined: false,
            has_unit: false,
            has_all_fields,
        };
        for (index, entry) in fields().enumerate() {
            let kind = dialect.fields.get(index).map(|field| field.kind);
            let is_date = index == 0 && dialect.dated;
            match entry.class {
                Class::Word if kind != Some(FieldKind::Text) || is_date => likeness.words += 1,
                _ if kind != Some(FieldKind::Number) && !dialect.flat => {}
                // `12.34.56` is a time, or two numbers.
                Class::Stamp if !runs_together(entry.text) => likeness.words += 1,
                Class::Damaged | Class::Stamp => {
                    likeness.damaged += 1;
                    likeness.has_unit |= entry.text.iter().any(|byte| b"/^[".contains(byte));
                    likeness.joined |= entry.text.contains(&b'.') && runs_together(entry.text);
                }
                class => likeness.numbers += usize::from(class.is_number()),
            }
        }
        likeness
    }

    fn is_names(&self) -> bool {
        self.has_all_fields && self.words > 0 && self.numbers == 0
    }

    fn is_numeric(&self) -> bool {
        self.words == 0 && self.numbers + self.damaged > 0 && !self.shape.is_setting
    }
}

/// What a line just above the rows is taken for.
enum Verdict {
    Text,
    /// Reading starts here, and reports what is wrong with the line.
    BadRow,
    /// It has a row's length, so it may be the names.
    NamesOrRow,
    PreambleOrRow,
}

pub(super) fn find(
    lines: &Lines,
    table: &LineRun,
    sample: &TableSample,
    dialect: &Dialect,
    options: &ReadOptions,
    problems: &mut Vec<Problem>,
) -> DetectResult<Top> {
    let seen = lines.seen();
    let mut first_row = first_valid_row(seen, table, dialect).unwrap_or(table.first);
    let mut verdict = Verdict::Text;
    let mut above = None;
    for index in (0..first_row).rev() {
        match dialect.read_line(seen[index].text, &mut Vec::new()) {
            Line::Blank => continue,
            Line::Rejected(_) if seen[index].comment.is_none() => {
                verdict = judge_line(seen, index, table, sample, dialect);
                let is_doubtful = matches!(verdict, Verdict::NamesOrRow | Verdict::PreambleOrRow);
                let is_bad_row = match options.header {
                    Some(true) => false,
                    Some(false) if is_doubtful => true,
                    _ => matches!(verdict, Verdict::BadRow),
                };
                if !is_bad_row {
                    above = Some(index);
                    break;
                }
            }
            _ => {}
        }
        first_row = index;
    }
    refuse_broken_quotes(&seen[..=first_row], dialect)?;

    let mut top = Top { first_row, numeric_names: None, names_below: first_row };
    if let Some(index) = above {
        let (line, text) = (seen[index].number + 1, excerpt(seen[index].text));
        match verdict {
            Verdict::Text => {}
            Verdict::NamesOrRow | Verdict::BadRow => {
                top.numeric_names = Some(index);
                if options.header.is_none() {
                    let message = message!(
                        "{text} is read as the names of the columns but may be a damaged row; \
                         {} confirms names, {} makes it a row",
                        OptionName::Header,
                        OptionName::NoHeader
                    );
                    problems.push(Problem::warning(ProblemKind::NamesOrRow, message).at(line));
                }
            }
            Verdict::PreambleOrRow => {
                top.names_below = index;
                let message = message!(
                    "{text} is skipped but may be a damaged row of this table of {}; \
                     {} confirms that it is none",
                    counted(dialect.required as u64, "field"),
                    OptionName::SkipRows.with(line)
                );
                problems.push(Problem::warning(ProblemKind::PreambleOrRow, message).at(line));
            }
        }
    }
    Ok(top)
}

/// The first line that reads as a row. Above the run it must hold a number, since a title padded
/// with delimiters looks like a row of missing values. The climb in [`find`] picks up such rows.
fn first_valid_row(seen: &[SourceLine], table: &LineRun, dialect: &Dialect) -> Option<usize> {
    let mut values = Vec::new();
    (0..=table.last).find(|&index| {
        values.clear();
        let line = &seen[index];
        if line.comment.is_some() || dialect.read_line(line.text, &mut values) != Line::Row {
            return false;
        }
        let shape = LineShape::of(
            entries(line.text, &dialect.separator, &dialect.marks),
            &dialect.separator,
        );
        let is_padded_setting =
            shape.word_first && (shape.is_setting || shape.values < dialect.width());
        if index < table.first { shape.numbers > 0 && !is_padded_setting } else { shape.values > 0 }
    })
}

/// Judges a line that is no valid row and lies just above the rows.
fn judge_line(
    seen: &[SourceLine],
    index: usize,
    table: &LineRun,
    sample: &TableSample,
    dialect: &Dialect,
) -> Verdict {
    let line = Likeness::of(&seen[index], dialect);
    if line.words > 0 && dialect.has_split_label(seen[index].text) {
        return Verdict::PreambleOrRow;
    }
    if line.numbers + line.damaged == 0 || line.shape.is_setting {
        return Verdict::Text;
    }
    let previous = seen[..index]
        .iter()
        .rfind(|line| line.comment.is_none())
        .map(|line| Likeness::of(line, dialect));
    let follows = |wanted: fn(&Likeness) -> bool| previous.as_ref().is_some_and(wanted);
    let under_names = follows(Likeness::is_names);
    let doubt = if line.has_all_fields && !under_names && !dialect.flat {
        Verdict::NamesOrRow
    } else {
        Verdict::PreambleOrRow
    };
    if line.is_numeric() {
        let among_rows =
            under_names || line.has_all_fields || table.rows < 2 || follows(Likeness::is_numeric);
        let is_labelled_setting = line.shape.word_first && !line.has_all_fields && !under_names;
        let is_bad = line.joined
            || (under_names && !line.has_unit)
            || (line.numbers > 0 && among_rows && !is_labelled_setting);
        return if is_bad { Verdict::BadRow } else { doubt };
    }
    if line.numbers == 0 || !(line.has_all_fields || line.numbers == dialect.width()) {
        return Verdict::Text;
    }
    if !line.shape.word_first {
        return if under_names { Verdict::BadRow } else { doubt };
    }
    // Labels are never fractions, so words above those are the keys of settings.
    let among_settings =
        follows(|previous| previous.shape.word_first && previous.shape.numbers > 0);
    let is_title = dialect.flat || !line.has_all_fields;
    if is_title || (among_settings && (dialect.dated || sample.has_fractions(0))) {
        Verdict::Text
    } else {
        doubt
    }
}

/// Fails if the first row or the names are the second half of a quoted text with a line break in
/// it.
fn refuse_broken_quotes(lines: &[SourceLine], dialect: &Dialect) -> DetectResult<()> {
    let is_unbalanced = |line: &&SourceLine| {
        line.comment.is_none() && memchr::memchr_iter(b'"', line.text).count() % 2 == 1
    };
    if matches!(dialect.separator, Separator::Byte(_))
        && let Some(closing) = lines.iter().rev().take(2).find(is_unbalanced)
        && let Some(opening) =
            lines.iter().rfind(|line| line.number < closing.number && is_unbalanced(line))
        && let Some(field) =
            dialect.cells(opening.text).position(|cell| cell.quoting == Quoting::Unclosed)
    {
        let cause = dialect.explain(LineFault::OpenQuote(field), opening.text).message;
        let skip_rows = OptionName::SkipRows.with(closing.number + 1);
        let message = message!("{}; {} starts below it", cause, skip_rows);
        return Err(Detection::Failed(
            Problem::error(ProblemKind::BadLine, message).at(opening.number + 1),
        ));
    }
    Ok(())
}
