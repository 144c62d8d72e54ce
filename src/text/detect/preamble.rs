//! Notes the text above the table, and warns if rows seem to be part of it.

use super::Conclusions;
use super::header::NamesSource;
use super::lines::Lines;
use super::top::Top;
use crate::problem::{OptionName, Problem, ProblemKind, Severity, message};
use crate::text::dialect::{Dialect, counted, excerpt};
use crate::text::number::digits;
use crate::text::rule::{Rule, RuleSubject, Why};
use crate::text::shape::{LineShape, SourceLine};
use crate::text::tables::{LinePlace, TableFinder, TableStart};

/// The lines that are skipped.
pub(in crate::text) struct Preamble<'a> {
    /// The lines of text but the names, each with its shape.
    texts: Vec<(&'a SourceLine<'a>, LineShape)>,
    tables: &'a [TableStart],
    column_numbers: Option<&'a SourceLine<'a>>,
    /// The line of the table's names, or else of its first row, and how many rows have been seen.
    table_line: u64,
    rows_seen: usize,
    /// The lines above the first row, if the file has one.
    lines_above: Option<u64>,
    has_declared_names: bool,
}

impl Preamble<'_> {
    /// Whether the file opens with the number of lines above its rows, as a NASA Ames file does.
    fn is_counted(&self) -> bool {
        let (first, _) = self.texts[0];
        let text = first.text.trim_ascii_start();
        let count = str::from_utf8(&text[..digits(text).0]).ok().and_then(|it| it.parse().ok());
        let is_row = self.tables.first().is_some_and(|table| table.line == 0);
        first.number == 0 && !is_row && count.is_some() && count == self.lines_above
    }

    /// A problem of this `severity` that says how to read the earlier tables, if there are any.
    fn report_tables(&self, severity: Severity) -> Option<Problem> {
        let (first, count) = (self.tables.first()?, self.tables.len());
        let message = message!(
            "the skipped preamble holds {}; {} confirms the one at line {}, {} reads the first",
            if count == 1 { "another table".into() } else { counted(count as u64, "other table") },
            OptionName::Table.with(count + 1),
            self.table_line + 1,
            OptionName::Table.with(1)
        );
        Some(Problem::new(severity, ProblemKind::TableInPreamble, message).at(first.line + 1))
    }

    /// The first line of a run of labelled rows that is longer than the table seems to be.
    fn long_run(&self) -> Option<(u64, usize)> {
        let is_row = |shape: &LineShape| {
            !shape.is_setting && shape.placeholders == 0 && shape.numbers > shape.words
        };
        let mut runs = self.texts.chunk_by(|(_, a), (_, b)| {
            is_row(a) && is_row(b) && a.filled == b.filled && a.numbers == b.numbers
        });
        runs.find(|run| run.len() > self.rows_seen.max(2)).map(|run| (run[0].0.number, run.len()))
    }
}

type PreambleRule = Rule<fn(&Preamble) -> Option<Problem>>;

pub(super) const PREAMBLE: &[PreambleRule] = &[
    Rule {
        name: "counted-preamble",
        says: "if the file opens with the number of lines above its rows, tables among them get a note",
        example: (
            "5 1001\nScales\n1 1\n-9 -9\nx y z\n5 6 7\n8 9 1\n2 3 4\n",
            "x: 5 8 2 | y: 6 9 3 | z: 7 1 4",
        ),
        apply: |preamble| preamble.report_tables(Severity::Note).filter(|_| preamble.is_counted()),
    },
    Rule {
        name: "above-declared-names",
        says: "so do tables without names, above one whose names the format declares",
        example: (
            "BOX IN NM\n0 9\n0 8\nFIELDS x y z\n5 6 7\n8 9 1\n2 3 4\n",
            "x: 5 8 2 | y: 6 9 3 | z: 7 1 4",
        ),
        apply: |preamble| {
            let are_settings =
                preamble.has_declared_names && !preamble.tables.iter().any(|table| table.is_named);
            preamble.report_tables(Severity::Note).filter(|_| are_settings)
        },
    },
    Rule {
        name: "table-in-preamble",
        says: "any other earlier table that is taken for preamble draws a warning, unless it is a few labels",
        example: (
            "1 2\n3 4\nNext\n5 6 7\n8 9 1\n2 3 4\n",
            "c1: 5 8 2 | c2: 6 9 3 | c3: 7 1 4; warns table 2",
        ),
        apply: |preamble| {
            let is_data = preamble.tables.iter().any(|table| !table.is_labelled)
                || preamble.long_run().is_some();
            preamble.report_tables(if is_data { Severity::Warning } else { Severity::Note })
        },
    },
    Rule {
        name: "rows-in-preamble",
        says: "labelled lines of numbers that outnumber the rows below them draw a warning",
        example: ("p 1 2\np 3 4\np 5 6\nEnd of p\n7.5\n8.5\n", "c1: 7.5 8.5; warns skip_rows 4"),
        apply: |preamble| {
            let (line, count) = preamble.long_run()?;
            let message = message!(
                "the skipped preamble holds {} that may be rows; {} confirms that the data is below",
                counted(count as u64, "line"),
                OptionName::SkipRows.with(preamble.table_line)
            );
            Some(Problem::warning(ProblemKind::TableInPreamble, message).at(line + 1))
        },
    },
    Rule {
        name: "column-numbers",
        says: "a row that numbers the columns above their names is skipped, with a warning",
        example: ("1 2\nrun age\n5 0.5\n6 1.5\n", "run: 5 6 | age: 0.5 1.5; warns skip_rows 1"),
        apply: |preamble| {
            let line = preamble.column_numbers?;
            let message = message!(
                "{} is taken for the numbers of the columns and skipped; {} confirms that",
                excerpt(line.text),
                OptionName::SkipRows.with(line.number + 1)
            );
            Some(Problem::warning(ProblemKind::PreambleOrRow, message).at(line.number + 1))
        },
    },
];

/// Reviews the lines above the first row.
pub(super) fn review(
    lines: &Lines,
    top: &Top,
    source: Option<NamesSource>,
    dialect: &Dialect,
    out: &mut Conclusions,
) {
    let (seen, findings) = (lines.seen(), &mut out.findings);
    let names = source.map(|source| source.index);
    let table_line = seen.get(names.unwrap_or(top.first_row)).map_or(0, |line| line.number);
    findings.own_table.line = table_line;
    let above = seen.iter().enumerate().take(top.first_row);
    let skipped = above.filter(|(index, line)| line.comment.is_none() && Some(*index) != names);
    let texts = skipped.map(|(_, line)| (line, dialect.syntax.shape(line.text)));
    let texts: Vec<_> = texts.filter(|(_, shape)| shape.filled > 0).collect();
    let Some((first, _)) = texts.first() else { return };
    let (count, first_text) = (counted(texts.len() as u64, "line"), excerpt(first.text));
    let message = format!("skipped a preamble of {count}, from {first_text}");
    out.problems.push(Problem::note(ProblemKind::Preamble, message).at(first.number + 1));

    let may_have_rows = texts.windows(2).any(|pair| pair.iter().all(|(_, it)| it.numbers > 0));
    if may_have_rows && let Some(first_row) = seen.get(top.first_row) {
        let place = |line: &SourceLine| LinePlace { offset: line.start as u64, line: line.number };
        let (mut finder, why) = (TableFinder::default(), &mut Why::default());
        let show = |line: &SourceLine| finder.line(place(line), line.text, dialect, why);
        findings.earlier_tables = seen[..top.first_row].iter().filter_map(show).collect();
        if let Some(first) = findings.earlier_tables.first_mut() {
            first.top = LinePlace::default();
            findings.own_table.top = finder.end_of_table().unwrap_or(place(first_row));
        }
    }
    let preamble = Preamble {
        texts,
        tables: &findings.earlier_tables,
        column_numbers: top.column_numbers.map(|index| &seen[index]),
        table_line,
        rows_seen: seen.len().saturating_sub(top.first_row),
        lines_above: seen.get(top.first_row).map(|line| line.number),
        has_declared_names: source.is_some_and(|source| source.is_declared),
    };
    out.problems.extend(findings.why.decide(PREAMBLE, RuleSubject::File, |rule| rule(&preamble)));
}
