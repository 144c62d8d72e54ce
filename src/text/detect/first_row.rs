//! Warns of a first row that is valid, but plainly unlike the rest.
//!
//! It may be names that are numbers, a count and a step, or channel codes. It is read as a row all
//! the same, because no valid row is skipped on its looks.

use super::doubts::SampledTable;
use super::lines::{Lines, WINDOW};
use super::row_count::RowCount;
use super::sample::{SampledRow, TableSample};
use super::top::Top;
use super::{Conclusions, DetectResult};
use crate::data::FieldKind;
use crate::problem::{OptionName, ProblemKind, message};
use crate::text::class::Class;
use crate::text::dialect::{Dialect, excerpt};
use crate::text::number::{self, digits, unsigned};
use crate::text::options::ReadOptions;
use crate::text::rule::{Rule, RuleSubject};
use crate::text::shape::ClassedCell;

/// A first row is held against at least the first and at most the second of these many rows.
const FEWEST_ROWS: usize = 4;
const MOST_ROWS: usize = 16;
/// A number this many times the size of others is far from them.
const FAR: f64 = 10.0;

/// How a row writes its numbers. It is cheap enough for the shortcut, which must leave any first
/// row that may stand apart to the rules here.
#[derive(Clone, Copy, Default)]
pub(super) struct RowLooks {
    /// A bit for each of the first columns that has an integer other than zero, or a fraction.
    integers: u64,
    fractions: u64,
    first_length: usize,
}

impl RowLooks {
    /// Later columns are not looked at.
    pub const COLUMNS: usize = u64::BITS as usize;

    pub fn add(&mut self, column: usize, number: &[u8]) {
        let bit = 1_u64.checked_shl(column as u32).unwrap_or(0);
        if number.iter().any(|byte| matches!(byte, b'.' | b',')) {
            self.fractions |= bit;
        } else if number.iter().any(|byte| matches!(byte, b'1'..=b'9')) {
            self.integers |= bit;
        }
        if column == 0 {
            self.first_length = unsigned(number).len();
        }
    }

    pub fn may_stand_apart_from(&self, next: &Self) -> bool {
        self.integers & next.fractions != 0
            || (self.integers & 1 == 1 && self.first_length > next.first_length)
    }
}

/// What a first row may be, with the words that say why.
#[derive(Clone, Copy)]
pub(in crate::text) enum OddRow {
    Names(&'static str),
    Preamble(&'static str),
}

type FirstRowRule = Rule<fn(&SampledTable) -> Option<OddRow>>;

pub(super) const FIRST_ROW: &[FirstRowRule] = &[
    Rule {
        name: "empty-corner",
        says: "a first row that alone has an empty field may be names",
        example: (",220.5\n0.5,1\n", "c1: NaN 0.5 | c2: 220.5 1; warns header"),
        apply: |table| {
            let has_gap = |row| table.numbers(row).any(|entry| entry.class == Class::Empty);
            let is_alone = table.may_be_names()
                && has_gap(&table.rows[0])
                && !table.rows[1..].iter().any(has_gap);
            is_alone.then_some(OddRow::Names("alone has an empty field"))
        },
    },
    Rule {
        name: "numbered-columns",
        says: "a first row that counts the columns, or years, may be names",
        example: ("0,1,2\n.5,.6,.7\n", "c1: 0 0.5 | c2: 1 0.6 | c3: 2 0.7; warns header"),
        apply: |table| {
            (table.may_be_names() && table.counts_columns())
                .then_some(OddRow::Names("counts the columns"))
        },
    },
    Rule {
        name: "axis-row",
        says: "a first row of ordered numbers unlike the rest, such as wavelengths, may be names",
        example: ("400 402\n.1 .2\n.2 .3\n", "c1: 400 0.1 0.2 | c2: 402 0.2 0.3; warns header"),
        apply: |table| {
            (table.may_be_names() && table.is_axis())
                .then_some(OddRow::Names("stands apart from the rest"))
        },
    },
    Rule {
        name: "count-and-step",
        says: "a first row whose integer breaks the order of the first column may be a count",
        example: (
            "90 1\n1 5\n2 6\n3 7\n4 8\n",
            "c1: 90 1 2 3 4 | c2: 1 5 6 7 8; warns skip_rows 1",
        ),
        apply: |table| {
            (table.may_stand_apart() && table.breaks_order())
                .then_some(OddRow::Preamble("breaks the order of the first column"))
        },
    },
    Rule {
        name: "channel-codes",
        says: "a first row of integers above fractions of another size or a fixed form may be codes",
        example: ("71\n.5\n.6\n.4\n.7\n", "c1: 71 0.5 0.6 0.4 0.7; warns skip_rows 1"),
        apply: |table| {
            (table.may_stand_apart() && table.is_codes())
                .then_some(OddRow::Preamble("has integers unlike the fractions below"))
        },
    },
];

pub(super) fn warn<'a>(
    lines: &mut Lines<'a>,
    top: &Top,
    sample: &mut TableSample<'_, 'a>,
    dialect: &Dialect,
    options: &ReadOptions,
    out: &mut Conclusions,
) -> DetectResult<()> {
    let [first, second, ..] = sample.rows_from(top.first_row) else { return Ok(()) };
    if first.index != top.first_row
        || dialect.arrangement.ignores_lines()
        || options.header == Some(false)
    {
        return Ok(());
    }
    let (line, stands_apart) = (first.line, looks(first).may_stand_apart_from(&looks(second)));
    if stands_apart {
        sample.extend(lines, line.start + WINDOW, MOST_ROWS)?;
    }
    let rows = sample.rows_from(top.first_row);
    let table = SampledTable { above: &[], rows, body: None, dialect, options };
    let subject = RuleSubject::Line(line.number);
    let odd = out.findings.why.decide(FIRST_ROW, subject, |rule| rule(&table));
    let warning = |odd| {
        let (text, header, no_header) =
            (excerpt(line.text), OptionName::Header, OptionName::NoHeader);
        match odd {
            OddRow::Names(reason) => table.warning(
                ProblemKind::NamesOrRow,
                message!(
                    "the first row, {text}, {reason} and may be a header; {} reads it as names, {} as data",
                    header,
                    no_header
                ),
            ),
            OddRow::Preamble(reason) => table.warning(
                ProblemKind::PreambleOrRow,
                message!(
                    "the first row, {text}, {reason} and may be no data; {} skips it, {} confirms it",
                    OptionName::SkipRows.with(line.number + 1),
                    no_header
                ),
            ),
        }
    };
    out.problems.extend(odd.map(warning));
    if odd.is_none() && table.may_stand_apart() && out.findings.row_count.is_none() {
        let warning = warning(OddRow::Preamble("holds the number of rows below it"));
        out.findings.row_count = Some(RowCount::read(&line, warning));
    }
    Ok(())
}

fn looks(row: &SampledRow) -> RowLooks {
    let mut looks = RowLooks::default();
    for (column, entry) in row.entries.iter().enumerate().take(RowLooks::COLUMNS) {
        if entry.class.is_number() {
            looks.add(column, entry.text);
        }
    }
    looks
}

impl SampledTable<'_, '_> {
    fn value(&self, entry: ClassedCell) -> Option<f64> {
        let syntax = &self.dialect.syntax;
        let value = number::parse(entry.text, syntax.decimal, false, syntax.precision);
        value.filter(|value| !syntax.missing_numbers().contains(value))
    }

    fn may_be_names(&self) -> bool {
        self.options.header.is_none() && !self.dialect.is_named()
    }

    /// Whether the first row is written unlike the second, and the user did not point at it.
    fn may_stand_apart(&self) -> bool {
        let first = &self.rows[0];
        self.rows.len() > FEWEST_ROWS
            && self.options.skip_rows.is_none_or(|rows| rows == 0 || rows != first.line.number)
            && looks(first).may_stand_apart_from(&looks(&self.rows[1]))
    }

    /// Whether the first column rises or falls from the second row on, and the first row's integer
    /// lies far on the wrong side.
    fn breaks_order(&self) -> bool {
        let column = self.rows.iter().take(MOST_ROWS).map(|row| self.value(row.entry(0)));
        let Some(values) = column.collect::<Option<Vec<_>>>() else { return false };
        let (first, rest) = (values[0], &values[1..]);
        let direction = (rest[1] - rest[0]).signum();
        let mut steps = rest.windows(2).map(|pair| (pair[1] - pair[0]) * direction);
        let jump = (first - rest[0]) * direction;
        self.rows[0].entry(0).class == Class::Whole
            && steps.all(|step| step > 0.0 && jump > FAR * step)
    }

    /// Whether the first row is all integers, and each that stands above fractions is unlike them.
    fn is_codes(&self) -> bool {
        let (first, rest) = (&self.rows[0], &self.rows[1..self.rows.len().min(MOST_ROWS)]);
        let decimals = |entry: ClassedCell| {
            digits(digits(unsigned(entry.text)).1.get(1..).unwrap_or_default()).0
        };
        let is_unlike = |column: usize| {
            let below = || rest.iter().map(move |row| row.entry(column));
            if !below().all(|entry| entry.class.is_number() && entry.class != Class::Whole) {
                return None;
            }
            let code = self.value(first.entry(column))?.abs();
            let largest =
                below().filter_map(|it| self.value(it)).fold(0.0, |a: f64, b| a.max(b.abs()));
            // Only a fixed form keeps the zeros at the end of a fraction.
            let is_fixed = below().all(|entry| decimals(entry) == decimals(rest[0].entry(column)))
                && below().any(|entry| decimals(entry) > 1 && entry.text.ends_with(b"0"));
            (code > 0.0).then_some(code > FAR * largest || is_fixed)
        };
        let mut verdicts = (0..first.entries.len()).filter_map(is_unlike).peekable();
        self.numbers(first).all(|entry| entry.class == Class::Whole)
            && verdicts.peek().is_some()
            && verdicts.all(|is_unlike| is_unlike)
    }

    /// Whether a row is `0,1,2` above fractions, or consecutive years above other numbers.
    fn counts_columns(&self) -> bool {
        let (first, rest) = (&self.rows[0], &self.rows[1..]);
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
    fn is_axis(&self) -> bool {
        /// So many numbers are seldom in order by chance.
        const LONG: usize = 8;
        let (first, rest) = (&self.rows[0], &self.rows[1..]);
        let Dialect { dated, ref fields, .. } = *self.dialect;
        let labelled = fields[0].kind == FieldKind::Text;
        if dated
            || rest.len() < 2
            || !(labelled || self.numbers(first).all(|entry| entry.class == Class::Whole))
        {
            return false;
        }
        let values = |row: &SampledRow| -> Vec<f64> {
            self.numbers(row).filter_map(|entry| self.value(entry)).collect()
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
}
