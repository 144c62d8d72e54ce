//! Warns of tables that could be read in two ways.
//!
//! Nothing here changes how a file is read. Each warning says which reading was chosen, and names
//! the option that confirms it or chooses the other.

use super::DetectResult;
use super::lines::{Lines, WINDOW};
use super::sample::{SampledRow, TableSample};
use super::shape::{ClassedCell, LineShape, entries};
use super::top::Top;
use crate::data::FieldKind;
use crate::problem::{Message, OptionName, Problem, ProblemKind, message};
use crate::text::class::Class;
use crate::text::dialect::{
    Dialect, ReadOptions, Separator, counted, excerpt, is_summary_label, missing_hint,
};
use crate::text::number::{self, unsigned};

/// Notes the text above the rows, and warns if another table seems to be part of it.
pub(super) fn note_preamble(
    lines: &Lines,
    top: &Top,
    names: Option<usize>,
    dialect: &Dialect,
    problems: &mut Vec<Problem>,
) {
    let above = lines.seen().iter().enumerate().take(top.first_row);
    let skipped = above.filter(|(index, line)| line.comment.is_none() && Some(*index) != names);
    let shapes = skipped.map(|(_, line)| {
        (
            line,
            LineShape::of(entries(line.text, &dialect.separator, lines.marks), &dialect.separator),
        )
    });
    let shapes: Vec<_> = shapes.filter(|(_, shape)| shape.filled > 0).collect();
    let Some((first, _)) = shapes.first() else { return };
    let message = format!(
        "skipped a preamble of {}, from {}",
        counted(shapes.len() as u64, "line"),
        excerpt(first.text)
    );
    problems.push(Problem::note(ProblemKind::Preamble, message).at(first.number + 1));

    let is_row = |shape: &LineShape| !shape.is_setting && shape.numbers > shape.words;
    let mut runs = shapes.chunk_by(|(_, a), (_, b)| {
        is_row(a) && is_row(b) && a.filled == b.filled && a.numbers == b.numbers
    });
    let is_table = |run: &&[(_, LineShape)]| match run {
        [(_, shape), _, ..] if shape.words == 0 => run.len() * shape.numbers >= 4,
        _ => run.len() > lines.seen().len().saturating_sub(top.first_row).max(2),
    };
    if let Some(table) = runs.find(is_table) {
        let start = lines.seen().get(names.unwrap_or(top.first_row)).map_or(0, |line| line.number);
        let message = message!(
            "the skipped preamble holds {} that may be another table; \
             {} confirms that the data is below",
            counted(table.len() as u64, "line"),
            OptionName::SkipRows.with(start)
        );
        problems.push(
            Problem::warning(ProblemKind::TableInPreamble, message).at(table[0].0.number + 1),
        );
    }
}

/// Adds a warning for each choice that was in doubt and that no option settled.
pub(super) fn warn(
    lines: &Lines,
    top: &Top,
    sample: &TableSample,
    dialect: &Dialect,
    options: &ReadOptions,
    problems: &mut Vec<Problem>,
) -> DetectResult<()> {
    let rows = sample.rows_from(top.first_row);
    let Some(first) = rows.first() else { return Ok(()) };
    let table = SampledTable {
        rows,
        dialect,
        named: dialect.fields.iter().any(|field| field.name.is_some()),
    };
    let mut add = |kind, message: Option<Message>| {
        problems.extend(
            message.map(|message| Problem::warning(kind, message).at(first.line.number + 1)),
        );
    };
    if options.decimal.is_none() {
        if options.separator.is_none() {
            add(ProblemKind::DecimalCommaOrDelimiter, table.comma_is_delimiter_or_not());
        }
        add(ProblemKind::DecimalCommaOrThousands, table.comma_is_decimal_or_not());
    }
    if options.header.is_none() && !table.named && !dialect.flat && first.index == top.first_row {
        add(ProblemKind::NamesOrRow, table.first_row_is_names());
    }
    if options.separator.is_none() && !table.named {
        add(ProblemKind::WrappedRows, table.rows_are_wrapped());
    }
    problems.extend(failed_readings(lines, top, dialect));
    if dialect.fields[0].kind == FieldKind::Text && !dialect.dated && options.skip_footer == 0 {
        problems.extend(totals_row(lines, first, dialect)?);
    }
    Ok(())
}

/// The sampled rows from the first one on. Each check gives a message if it finds a doubt.
struct SampledTable<'t, 'a> {
    rows: &'t [SampledRow<'a>],
    dialect: &'t Dialect,
    named: bool,
}

impl SampledTable<'_, '_> {
    /// The entries of a row in the numeric columns.
    fn numbers<'a>(&self, row: &SampledRow<'a>) -> impl Iterator<Item = ClassedCell<'a>> {
        let is_numeric = |column: usize| {
            self.dialect.flat
                || self
                    .dialect
                    .fields
                    .get(column)
                    .is_some_and(|field| field.kind == FieldKind::Number)
        };
        row.entries
            .iter()
            .enumerate()
            .filter(move |(column, _)| is_numeric(*column))
            .map(|(_, entry)| *entry)
    }

    fn comma_is_delimiter_or_not(&self) -> Option<Message> {
        let has_comma = |row: &&SampledRow| row.line.text.contains(&b',');
        let example = self.rows.iter().find(has_comma)?;
        let text = example.line.text;
        match self.dialect.separator {
            Separator::Byte(b',') if !self.named => {
                let is_one_number = |row: &SampledRow| {
                    let class = Class::of(row.line.text.trim_ascii(), &self.dialect.marks);
                    matches!(class, Class::Whole | Class::Fraction(b',') | Class::Either(b','))
                };
                self.rows.iter().all(is_one_number).then(|| {
                    message!(
                        "{} is read as two integers but may be one number; \
                         {} reads it as one, {} as two",
                        excerpt(text),
                        OptionName::DecimalComma,
                        OptionName::Delimiter.with(",")
                    )
                })
            }
            Separator::Blank
                if self.rows.iter().all(|row| row.entries.len() == 1)
                    && !example.entry(0).quoted =>
            {
                // Under one name, a lone integer or a part such as `05` or `-0` rules out two
                // columns.
                let is_proof = |row: &SampledRow| {
                    let text = row.entry(0).text;
                    let fraction = text.splitn(2, |&byte| byte == b',').nth(1);
                    text.starts_with(b"-0,")
                        || matches!(fraction, None | Some([b'0', b'0'..=b'9', ..]))
                };
                let is_proven = self.named && self.rows.iter().any(is_proof);
                if is_proven || !example.entry(0).class.is_number() {
                    return None;
                }
                let confirmation = if self.dialect.decimal == b',' {
                    OptionName::DecimalComma
                } else {
                    OptionName::DecimalPoint
                };
                Some(message!(
                    "{} is read as one number but may be two; {} confirms one, {} reads two",
                    excerpt(text),
                    confirmation,
                    OptionName::Delimiter.with(",")
                ))
            }
            _ => None,
        }
    }

    /// Doubts whether the comma in `1,234` is decimal. Semicolons between the fields imply that it
    /// is, and elsewhere another number has to show it.
    fn comma_is_decimal_or_not(&self) -> Option<Message> {
        let numbers = || self.rows.iter().flat_map(|row| self.numbers(row));
        let example = numbers().find(|entry| entry.class == Class::Either(b','))?;
        let text = excerpt(example.text);
        if numbers().any(|entry| {
            matches!(entry.class, Class::Fraction(_) | Class::Grouped(_) | Class::Either(b'.'))
        }) {
            return None;
        }
        match self.dialect.separator {
            Separator::Byte(b';') => None,
            Separator::Byte(b',') => {
                let column = self.rows.iter().find_map(|row| {
                    row.entries.iter().position(|entry| entry.class == example.class)
                })?;
                (!self.rows.iter().any(|row| row.entry(column).class == Class::Whole)).then(|| {
                    message!(
                        "the comma in {text} is read as parting thousands; \
                         {} confirms that, {} reads a fraction",
                        OptionName::DecimalPoint,
                        OptionName::DecimalComma
                    )
                })
            }
            _ => Some(message!(
                "{text} is read as a fraction; {} confirms that, {} reads thousands",
                OptionName::DecimalComma,
                OptionName::DecimalPoint
            )),
        }
    }

    fn first_row_is_names(&self) -> Option<Message> {
        let [first, rest @ ..] = self.rows else { return None };
        let has_gap = |row: &SampledRow| self.numbers(row).any(|entry| entry.class == Class::Empty);
        let reason = if rest.is_empty() {
            return None;
        } else if has_gap(first) && !rest.iter().any(has_gap) {
            "alone has an empty field"
        } else if self.counts_columns(first, rest) {
            "counts the columns"
        } else if self.is_axis(first, rest) {
            "stands apart from the rest"
        } else {
            return None;
        };
        Some(message!(
            "the first row, {}, {reason} and may be a header; {} reads it as names, {} as data",
            excerpt(first.line.text),
            OptionName::Header,
            OptionName::NoHeader
        ))
    }

    /// Whether a row is `0,1,2` above fractions, or consecutive years above other numbers.
    fn counts_columns(&self, first: &SampledRow, rest: &[SampledRow]) -> bool {
        let integer =
            |entry: ClassedCell| str::from_utf8(unsigned(entry.text)).ok()?.parse::<u32>().ok();
        let Some(start) = self.numbers(first).next().and_then(integer) else { return false };
        let counts = self
            .numbers(first)
            .zip(u64::from(start)..)
            .all(|(entry, next)| integer(entry).map(u64::from) == Some(next));
        let is_year = |value: u32| (1800..2200).contains(&value);
        let mut below = rest.iter().flat_map(|row| self.numbers(row));
        counts
            && match self.dialect.width() {
                2.. if is_year(start) => !below.any(|entry| integer(entry).is_some_and(is_year)),
                width => {
                    width >= 3 + start.min(1) as usize
                        && start <= 1
                        && below.all(|entry| integer(entry).is_none())
                }
            }
    }

    /// Whether a row is like wavelengths above spectra: in order, and unlike the rows below.
    fn is_axis(&self, first: &SampledRow, rest: &[SampledRow]) -> bool {
        /// So many numbers are seldom in order by chance.
        const LONG: usize = 8;
        const FAR: f64 = 10.0;
        let Dialect { decimal, precision, dated, ref fields, .. } = *self.dialect;
        let labelled = fields[0].kind == FieldKind::Text;
        if dated
            || rest.len() < 2
            || !(labelled || self.numbers(first).all(|entry| entry.class == Class::Whole))
        {
            return false;
        }
        let values = |row: &SampledRow| -> Vec<f64> {
            self.numbers(row)
                .filter_map(|entry| number::parse(entry.text, decimal, false, precision))
                .collect()
        };
        let is_ordered =
            |row: &[f64]| row.is_sorted_by(|a, b| a < b) || row.is_sorted_by(|a, b| a > b);
        let has_digit = |row: &SampledRow| row.entry(0).text.iter().any(u8::is_ascii_digit);
        let odd_label = labelled && !has_digit(first) && rest.iter().all(has_digit);
        let axis = values(first);
        if axis.len() < self.dialect.width().max(2 - usize::from(odd_label)) || !is_ordered(&axis) {
            return false;
        }
        let below: Vec<_> = rest.iter().map(values).collect();
        let largest = below.iter().flatten().fold(0.0, |most: f64, value| most.max(value.abs()));
        let margin = if odd_label && axis.len() > 1 { 2.0 } else { FAR };
        (largest > 0.0 && axis.iter().all(|value| value.abs() > margin * largest))
            || (axis.len() >= LONG && !below.iter().any(|row| is_ordered(row)))
    }

    fn rows_are_wrapped(&self) -> Option<Message> {
        let indented = self.rows.iter().filter(|row| row.line.text.starts_with(b"\t")).count();
        let is_wrapped = self.dialect.separator == Separator::Byte(b'\t')
            && self.dialect.fields[0].kind == FieldKind::Number
            && indented > 1
            && 2 * indented >= self.rows.len();
        is_wrapped.then(|| {
            message!(
                "lines that start with a tab are read as rows without a first value, but may \
                 continue the row above; {} confirms rows, {} reads all numbers as one column",
                OptionName::Delimiter.with("tab"),
                OptionName::Flat
            )
        })
    }
}

/// Warns of a line such as `ERR,ERR` that repeats just above the rows. No header has the same line
/// twice, but an instrument that is not ready repeats itself.
fn failed_readings(lines: &Lines, top: &Top, dialect: &Dialect) -> Option<Problem> {
    let mut above =
        lines.seen()[..top.first_row].iter().rev().filter(|line| line.comment.is_none());
    let (lower, upper) = (above.next()?, above.next()?);
    let filler = dialect.filler(lower.text).filter(|_| upper.text == lower.text)?;
    let message = message!(
        "{} repeats above the rows and is skipped, but may be a failed reading; \
         {} reads it as missing, {} confirms that it is none",
        excerpt(filler),
        missing_hint(filler),
        OptionName::SkipRows.with(lower.number + 1)
    );
    Some(Problem::warning(ProblemKind::PreambleOrRow, message).at(upper.number + 1))
}

/// Warns of a last row that is labelled as a total. Among labelled rows it is a valid row, so it is
/// read. It is found only in a file that ends within the window.
fn totals_row(
    lines: &Lines,
    first: &SampledRow,
    dialect: &Dialect,
) -> DetectResult<Option<Problem>> {
    let window = lines.window(first.line.start, WINDOW)?;
    let body = window.trim_ascii_end();
    let Some(end) = memchr::memrchr(dialect.line_end, body).filter(|_| window.len() < WINDOW)
    else {
        return Ok(None);
    };
    let label = dialect.cells(&body[end + 1..]).next().unwrap_or_default().text;
    Ok(is_summary_label(label).then(|| {
        let line =
            first.line.number + 1 + memchr::memchr_iter(dialect.line_end, body).count() as u64;
        let message = message!(
            "the last row, {}, is read as data but may sum up the others; {} drops it",
            excerpt(label),
            OptionName::SkipFooter.with(1)
        );
        Problem::warning(ProblemKind::TotalsRow, message).at(line)
    }))
}
