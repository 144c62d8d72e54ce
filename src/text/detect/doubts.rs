//! Warns of tables that could be read in two ways.
//!
//! Nothing here changes how a file is read. Each warning says which reading was chosen, and names
//! the option that confirms it or chooses the other. Every rule is tried, not only the first.

use super::lines::{Lines, WINDOW};
use super::sample::{SampledRow, TableSample};
use super::tecplot::declares_blocks;
use super::top::Top;
use super::{Conclusions, DetectResult};
use crate::data::FieldKind;
use crate::problem::{Message, OptionName, Problem, ProblemKind, Severity, message};
use crate::text::class::Class;
use crate::text::dialect::{Dialect, excerpt, is_summary_label, missing_hint};
use crate::text::likeness::Likeness;
use crate::text::options::{Arrangement, ReadOptions};
use crate::text::rule::{Rule, RuleSubject};
use crate::text::shape::{ClassedCell, LineShape, SourceLine, entries};
use crate::text::syntax::Separator;

/// A table as it will be read.
pub(in crate::text) struct SampledTable<'t, 'a> {
    pub(super) above: &'t [SourceLine<'a>],
    /// The sampled rows from the first one on. There is at least one.
    pub(super) rows: &'t [SampledRow<'a>],
    /// All the text from the first row on, if rows have labels and the file ends within the window.
    pub(super) body: Option<&'a [u8]>,
    pub(super) dialect: &'t Dialect,
    pub(super) options: &'t ReadOptions,
}

type DoubtRule = Rule<fn(&SampledTable) -> Option<Problem>>;

pub(super) const DOUBTS: &[DoubtRule] = &[
    Rule {
        name: "packed-rows",
        says: "a line that declares several y values to each x, as JCAMP's X++(Y..Y) does, is refused",
        example: ("##XYDATA=(X++(Y..Y))\n400 1.5 2.5\n402 3.5 4.5\n", "fails"),
        apply: |table| table.packed_rows(),
    },
    Rule {
        name: "packed-blocks",
        says: "so is one that declares a block of values for each variable, as DATAPACKING=BLOCK does",
        example: ("VARIABLES = x, y\nZONE I=2, DATAPACKING=BLOCK\n0.5 1.5\n7.5 8.5\n", "fails"),
        apply: |table| table.packed_blocks(),
    },
    Rule {
        name: "comma-or-delimiter",
        says: "rows like 2,5 may be one number or two",
        example: ("0,125\n2,5\n", "c1: 0 2 | c2: 125 5; warns decimal_comma"),
        apply: |table| {
            if table.options.decimal.is_some() || table.options.separator.is_some() {
                return None;
            }
            let message = table.comma_is_delimiter_or_not()?;
            Some(table.warning(ProblemKind::DecimalCommaOrDelimiter, message))
        },
    },
    Rule {
        name: "comma-or-thousands",
        says: "numbers that are all like 1,234 may be fractions or thousands",
        example: ("a\tb\n1,234\t5\n", "a: 1.234 | b: 5; warns decimal_comma"),
        apply: |table| {
            if table.options.decimal.is_some() {
                return None;
            }
            let message = table.comma_is_decimal_or_not()?;
            Some(table.warning(ProblemKind::DecimalCommaOrThousands, message))
        },
    },
    Rule {
        name: "blanks-or-thousands",
        says: "numbers like 1 200 between tabs may be one or two, unless the names fit only one reading",
        example: ("1 200\t5\n2 300\t6\n", "c1: 1 2 | c2: 200 300 | c3: 5 6; warns delimiter tab"),
        apply: |table| {
            let message = match table.dialect.syntax.separator {
                _ if table.options.separator.is_some() => None,
                Separator::Blank => table.blanks_may_part_thousands(),
                Separator::Byte(b'\t') => table.thousands_may_be_fields(),
                _ => None,
            };
            Some(table.warning(ProblemKind::BlanksOrThousands, message?))
        },
    },
    Rule {
        name: "indented-lines",
        says: "unnamed lines that start with a tab, among rows that do not, may continue those rows",
        example: ("1\t2\n\t3\n4\t5\n\t6\n", "c1: 1 NaN 4 NaN | c2: 2 3 5 6; warns row_length 3"),
        apply: |table| Some(table.warning(ProblemKind::WrappedRows, table.rows_are_wrapped()?)),
    },
    Rule {
        name: "failed-readings",
        says: "a line such as ERR,ERR that repeats just above the rows may be a failed reading",
        example: ("OVER\nOVER\n1.5\n", "OVER: 1.5; warns missing OVER"),
        apply: |table| table.failed_readings(),
    },
    Rule {
        name: "totals-row",
        says: "last rows labelled Total, Mean, SD or the like, in a table of under 64 KiB, may sum up the rest",
        example: ("n,v\na,1\nb,2\nTotal,3\n", "v: 1 2 3; warns skip_footer 1"),
        apply: |table| table.totals_row(),
    },
];

/// Adds a warning for each choice that was in doubt and that no option settled.
pub(super) fn warn(
    lines: &Lines,
    top: &Top,
    sample: &TableSample,
    dialect: &Dialect,
    options: &ReadOptions,
    out: &mut Conclusions,
) -> DetectResult<()> {
    let rows = sample.rows_from(top.first_row);
    let Some(first) = rows.first() else { return Ok(()) };
    let body = match dialect.starts_with_label() && options.skip_footer == 0 {
        true => Some(lines.window(first.line.start, WINDOW)?).filter(|body| body.len() < WINDOW),
        false => None,
    };
    let table =
        SampledTable { above: &lines.seen()[..top.first_row], rows, body, dialect, options };
    for rule in DOUBTS {
        if let Some(problem) = (rule.apply)(&table) {
            out.findings.why.record(rule, RuleSubject::File);
            out.problems.push(problem);
        }
    }
    Ok(())
}

impl<'a> SampledTable<'_, 'a> {
    pub(super) fn warning(&self, kind: ProblemKind, message: Message) -> Problem {
        Problem::warning(kind, message).at(self.rows[0].line.number + 1)
    }

    /// The entries of a row in the numeric columns.
    pub(super) fn numbers<'r>(
        &self,
        row: &SampledRow<'r>,
    ) -> impl Iterator<Item = ClassedCell<'r>> {
        let Dialect { fields, arrangement, .. } = self.dialect;
        let is_numeric = move |column: usize| {
            arrangement.ignores_lines()
                || fields.get(column).is_some_and(|field| field.kind == FieldKind::Number)
        };
        row.entries.iter().enumerate().filter(move |it| is_numeric(it.0)).map(|(_, entry)| *entry)
    }

    /// The x of every value but a line's first is left to be worked out, so no reading of the lines
    /// as they stand is the table.
    fn packed_rows(&self) -> Option<Problem> {
        let declares = |line: &&SourceLine| {
            line.text.starts_with(b"##") && memchr::memmem::find(line.text, b"++(").is_some()
        };
        let line = self.above.iter().rfind(declares)?;
        if self.dialect.fields.len() == 2 && self.dialect.width() == 2 {
            return None;
        }
        let layout = "each line has one x and then the y values of several points. They are not \
                      unpacked, so export the data as pairs of x and y";
        Some(self.refuse_packing(line, layout))
    }

    fn packed_blocks(&self) -> Option<Problem> {
        let line =
            self.above.iter().rfind(|it| it.comment.is_none() && declares_blocks(it.text))?;
        let layout = "all values of one variable come before those of the next. They are not \
                      unpacked, so export the data with a line for each point";
        Some(self.refuse_packing(line, layout))
    }

    /// It is only a warning if the user has said how to read the lines.
    fn refuse_packing(&self, line: &SourceLine, layout: &str) -> Problem {
        let is_meant =
            self.options.separator.is_some() || self.options.arrangement != Arrangement::Lines;
        let message = format!("{} declares packed rows: {layout}", excerpt(line.text));
        let severity = if is_meant { Severity::Warning } else { Severity::Error };
        Problem::new(severity, ProblemKind::PackedRows, message).at(line.number + 1)
    }

    fn comma_is_delimiter_or_not(&self) -> Option<Message> {
        let has_comma = |row: &&SampledRow| row.line.text.contains(&b',');
        let example = self.rows.iter().find(has_comma)?;
        let text = example.line.text;
        match self.dialect.syntax.separator {
            Separator::Byte(b',') if !self.dialect.is_named() => {
                let is_one_number = |row: &SampledRow| {
                    let class = Class::of(row.line.text.trim_ascii(), &self.dialect.syntax.marks);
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
                let is_proven = self.dialect.is_named() && self.rows.iter().any(is_proof);
                if is_proven || !example.entry(0).class.is_number() {
                    return None;
                }
                let confirmation = if self.dialect.syntax.decimal == b',' {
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
        match self.dialect.syntax.separator {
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

    fn shape(&self, line: &[u8], separator: &Separator) -> LineShape {
        LineShape::of(entries(line, separator, &self.dialect.syntax.marks), separator)
    }

    /// Whether `separator` gives the line above the rows a name for each field of the first.
    fn is_named_under(&self, separator: &Separator) -> bool {
        let fields = |line| self.shape(line, separator).filled;
        self.above.last().is_some_and(|it| fields(it.content()) == fields(self.rows[0].line.text))
    }

    /// Doubts a table between blanks whose rows a delimiter would cut into numbers like `1 200`.
    fn blanks_may_part_thousands(&self) -> Option<Message> {
        let Self { rows, dialect, .. } = *self;
        let first = rows[0].line.text;
        let (delimiter, name) = match memchr::memchr(b'\t', first) {
            Some(_) => (b'\t', "tab"),
            None if !first.contains(&b',') => return None,
            None if self.above.last().is_some_and(|line| line.text.contains(&b',')) => (b',', ","),
            // A single column of decimal commas has no tab either.
            None => (b'\t', "tab"),
        };
        let (separator, marks) = (Separator::Byte(delimiter), &dialect.syntax.marks);
        let cells = |row: &SampledRow<'a>| entries(row.line.text, &separator, marks);
        let example = cells(&rows[0]).find(ClassedCell::may_be_several)?;
        let fields = cells(&rows[0]).count();
        let fits = |row: &SampledRow<'a>| {
            cells(row).count() == fields && cells(row).all(|cell| cell.class != Class::Damaged)
        };
        let is_named = fields > 1 && self.is_named_under(&separator);
        // Any line is a name for one column, as `Power (W)` is.
        let is_open = is_named || (delimiter == b'\t' && (fields == 1 || !dialect.is_named()));
        (is_open && rows.iter().all(fits)).then(|| {
            message!(
                "{} is read as several numbers but may be one; {} reads it as one, {} confirms several",
                excerpt(example.text),
                OptionName::Delimiter.with(name),
                OptionName::Delimiter.with("blank")
            )
        })
    }

    /// Doubts numbers like `1 200` between tabs, where blanks split all rows alike too. Decimal
    /// commas leave no doubt, since they go with such thousands.
    fn thousands_may_be_fields(&self) -> Option<Message> {
        let Self { rows, dialect, .. } = *self;
        let example = self.numbers(&rows[0]).find(ClassedCell::may_be_several)?;
        let fields = |row: &SampledRow| self.shape(row.line.text, &Separator::Blank).fields;
        let first = fields(&rows[0]);
        let is_open = dialect.syntax.decimal == b'.'
            && (!dialect.is_named() || self.is_named_under(&Separator::Blank));
        (is_open && rows.iter().all(|row| fields(row) == first)).then(|| {
            message!(
                "{} is read as one number but may be several; {} confirms one, {} reads several",
                excerpt(example.text),
                OptionName::Delimiter.with("tab"),
                OptionName::Delimiter.with("blank")
            )
        })
    }

    fn rows_are_wrapped(&self) -> Option<Message> {
        let Self { rows, dialect, options, .. } = *self;
        let is_indented = |row: &SampledRow| row.line.text.starts_with(b"\t");
        let indented = rows.iter().filter(|row| is_indented(row)).count();
        let is_wrapped = dialect.syntax.separator == Separator::Byte(b'\t')
            && dialect.fields[0].kind == FieldKind::Number
            && indented > 1
            && 2 * indented >= rows.len();
        if !is_wrapped || options.separator.is_some() || dialect.is_named() {
            return None;
        }
        let length = |record: &[SampledRow]| {
            record.iter().flat_map(|row| &row.entries).filter(|it| it.class.is_value()).count()
        };
        // The sample may end within its last record.
        let lengths: Vec<_> = rows.chunk_by(|_, next| is_indented(next)).map(length).collect();
        let (tab, flat) = (OptionName::Delimiter.with("tab"), OptionName::Flat);
        let mut message = message!(
            "lines that start with a tab are read as rows without a first value, but may continue \
             the row above; "
        );
        if lengths[..lengths.len() - 1].iter().all(|&length| length == lengths[0]) {
            message.push(message!("{} joins them, ", OptionName::RowLength.with(lengths[0])));
        }
        message.push(message!("{} confirms rows, {} reads all numbers as one column", tab, flat));
        Some(message)
    }

    /// No header has the same line twice, but an instrument that is not ready repeats itself.
    fn failed_readings(&self) -> Option<Problem> {
        let mut above = self.above.iter().rev().filter(|line| line.comment.is_none());
        let (lower, upper) = (above.next()?, above.next()?);
        if upper.text != lower.text {
            return None;
        }
        let filler = Likeness::of(lower.text, self.dialect).filler()?;
        let message = message!(
            "{} repeats above the rows and is skipped, but may be a failed reading; \
             {} reads it as missing, {} confirms that it is none",
            excerpt(filler),
            missing_hint(filler),
            OptionName::SkipRows.with(lower.number + 1)
        );
        Some(Problem::warning(ProblemKind::PreambleOrRow, message).at(upper.number + 1))
    }

    /// Among labelled rows a total is a valid row, so it is read.
    fn totals_row(&self) -> Option<Problem> {
        let (syntax, body) = (&self.dialect.syntax, self.body?);
        let ends = |text: &[u8]| memchr::memchr_iter(syntax.line_end, text).count() as u64;
        let (mut start, mut top) = (body.len(), None);
        let (mut count, mut is_certain) = (0, false);
        for line in body.split_inclusive(|&byte| byte == syntax.line_end).rev() {
            start -= line.len();
            let mut cells = syntax.cells(line.trim_ascii_end()).map(|cell| cell.text);
            let Some(label) = cells.find(|text| !text.is_empty()) else { continue };
            if !is_summary_label(label) && !is_statistic_label(label) {
                // `SD` or `Max` alone is as likely to be a state or a person.
                let (start, label) = top.filter(|_| is_certain || count > 1)?;
                let (rows, them) = if count > 1 {
                    (format!("the last {count} rows, from {}, are", excerpt(label)), "them")
                } else {
                    (format!("the last row, {}, is", excerpt(label)), "it")
                };
                let lines = ends(&body[start..]) + u64::from(body.last() != Some(&syntax.line_end));
                let message = message!(
                    "{rows} read as data but may sum up the others; {} drops {them}",
                    OptionName::SkipFooter.with(lines)
                );
                let line = self.rows[0].line.number + 1 + ends(&body[..start]);
                return Some(Problem::warning(ProblemKind::TotalsRow, message).at(line));
            }
            (top, count) = (Some((start, label)), count + 1);
            is_certain |= is_summary_label(label);
        }
        None
    }
}

/// Whether a label names a statistic that is given along with a total or a mean.
fn is_statistic_label(text: &[u8]) -> bool {
    const LABELS: &str = "sd std stdev stddev standarddeviation se sem stderr standarderror var \
                          variance cv rsd median min minimum max maximum range count n";
    let letters =
        || text.iter().filter(|byte| !b" ._:%".contains(byte)).map(u8::to_ascii_lowercase);
    LABELS.split(' ').any(|label| letters().eq(label.bytes()))
}
