//! Words what a [`Judge`] has found.

use super::cause::{cause_and_remedy, why_skipped};
use super::gap::NotedLine;
use super::{Judge, Reviewed, TABLES_SHOWN};
use crate::problem::{Message, OptionName, Problem, ProblemKind, message};
use crate::text::detect::Findings;
use crate::text::dialect::{counted, excerpt, missing_hint};
use crate::text::likeness::Likeness;
use crate::text::tables::{Relation, TableFinder, TableStart};

/// No more rows than this, set off below a table, are likely to be its totals.
const MOST_TOTALS: u64 = 4;

impl Judge {
    pub(super) fn several_tables(&self, is_at_end: bool) -> Problem {
        let Findings { earlier_tables, own_table, .. } = &self.findings;
        let own = earlier_tables.len() + 1;
        let count = own as u64 + self.tables.count;
        let tables = earlier_tables.iter().chain([own_table]).chain(&self.tables.starts);
        let mut lines: Vec<_> =
            tables.take(TABLES_SHOWN).map(|it| (it.line + 1).to_string()).collect();
        let last = if count > lines.len() as u64 { None } else { lines.pop() };
        let (TableStart { line, relation, .. }, _) = self.tables.unlike.unwrap_or_default();
        let difference = match relation {
            Relation::OtherUnits => "units",
            Relation::OtherMarks => "missing values",
            _ => "columns",
        };
        let largest = self.tables.finder.as_deref().map(TableFinder::largest).unwrap_or_default();
        let message = message!(
            "{}{count} tables, at lines {} and {}, differ in their {difference}; {} reads the one \
             at line {}, {} the last, and {} each as a file of its own",
            if is_at_end { "" } else { "at least " },
            lines.join(", "),
            last.as_deref().unwrap_or("later"),
            OptionName::Table.with(own as u64 + largest.index),
            largest.line + 1,
            OptionName::Table.with("last"),
            OptionName::Table.with("all")
        );
        Problem::error(ProblemKind::Tables, message).at(line + 1)
    }

    /// The notes and warnings on a file whose blocks have all passed. Empty rows draw a warning if
    /// the job `minds_position`, so that a missing row would shift the rest.
    pub fn finish(
        &mut self,
        file: Reviewed,
        minds_position: bool,
    ) -> Result<Vec<Problem>, Problem> {
        self.end_tables();
        self.check(file, true)?;
        if self.loose_numbers > 0 {
            let message = message!(
                "the numbers end after {} of the {} that a row has; {} reads them as one column",
                self.loose_numbers,
                file.dialect.fields.len(),
                OptionName::Flat
            );
            return Err(Problem::error(ProblemKind::BadLine, message).at(self.next.line));
        }
        let mut problems = Vec::new();
        if !self.bad.first().is_some_and(|line| self.ends_counted_block(line)) {
            problems.extend(self.findings.row_count.take().and_then(|it| it.verdict(self.rows)));
        }
        problems.extend(self.elements_among_nodes(file));
        problems.extend(self.totals_below_empty_row(file));
        if self.tables.finder.is_some()
            || self.doubtful_rows.count + self.doubtful_comments.count > 0
        {
            self.report_lines(file, &mut problems);
            self.report_joined_tables(&mut problems);
            self.report_footer(file, &mut problems);
        }
        let cut_short = self.cut_short.take().filter(|_| self.gap.is_empty());
        problems.extend(cut_short.map(|warning| warning.at(self.next.line)));
        // A blank line after every row is only spacing.
        let is_spacing = self.rows > 2
            && [self.empty_rows.count, self.gaps_with_empty_rows] == [self.rows - 1; 2];
        if (minds_position && !is_spacing) || file.dialect.syntax.marks.keeps_empty_rows {
            problems.extend(self.empty_rows.report(|count, _| {
                let message = message!(
                    "passed over {} between the rows, which moves the later ones up; {} reads each \
                     as a row of missing values",
                    counted(count, "empty row"),
                    OptionName::Missing.with("")
                );
                Problem::warning(ProblemKind::EmptyRows, message)
            }));
        }
        Ok(problems)
    }

    /// A mesh's elements are read as rows if they have as many nodes as a node has values.
    fn elements_among_nodes(&self, file: Reviewed) -> Option<Problem> {
        let mesh = self.findings.mesh.filter(|mesh| self.rows > mesh.nodes)?;
        if file.dialect.arrangement.ignores_lines() {
            return None;
        }
        let mut message = message!(
            "the zone has {}, and the lines that list its {} are read as rows too",
            counted(mesh.nodes, "node"),
            counted(mesh.elements, "element")
        );
        if self.rows - mesh.nodes == mesh.elements
            && let Some(hint) = self.skip_footer(self.next.line - mesh.elements, file)
        {
            message.push(message!("; {} drops them", hint));
        }
        Some(Problem::warning(ProblemKind::FooterOrRow, message).at(mesh.line + 1))
    }

    /// A spreadsheet's totals often have no label, and only a row of empty fields sets them off.
    fn totals_below_empty_row(&self, file: Reviewed) -> Option<Problem> {
        let (empty, below) = (self.empty_rows.first()?, self.rows - self.rows_above_empty);
        let is_set_off = self.gaps_with_empty_rows == 1
            && below <= MOST_TOTALS
            && self.rows_above_empty > 2 * below
            && !file.dialect.has_blank_rows()
            // Labels say what their rows are.
            && !file.dialect.starts_with_label();
        let hint = self.skip_footer(empty.number, file).filter(|_| is_set_off)?;
        let message = message!(
            "what follows this empty row is read as data but may sum up the rows above; {} drops \
             it, {} confirms rows",
            hint,
            OptionName::Missing.with("")
        );
        Some(Problem::warning(ProblemKind::TotalsRow, message).at(empty.number + 1))
    }

    /// Reports on the lines among the rows.
    fn report_lines(&mut self, file: Reviewed, problems: &mut Vec<Problem>) {
        let lines = |count| counted(count, "line");
        self.bad.append(self.gap.errors_at_end().clone());
        problems.extend(self.bad.report(|count, first| {
            let cause = why_skipped(first, file);
            let message =
                message!("skipped {} that could not be read, first: {}", lines(count), cause);
            Problem::warning(ProblemKind::SkippedLines, message)
        }));
        problems.extend(self.doubtful_comments.report(|count, first| {
            let cause = cause_and_remedy(first.text, file, &[]);
            let (lines, first) = (lines(count), excerpt(first.text));
            let message =
                message!("{lines} read as comments could be rows, first {first}: {}", cause);
            Problem::warning(ProblemKind::CommentOrRow, message)
        }));
        problems.extend(self.doubtful_rows.report(|count, first| {
            let cause = cause_and_remedy(first.text, file, &self.findings.watched_words);
            Problem::warning(ProblemKind::TextColumn, message!("in {}, {}", lines(count), cause))
        }));
        problems.extend(self.doubtful_titles.report(|_, first| {
            let first = excerpt(first.text);
            let message = format!("{first} was passed over as a title but may be a damaged row");
            Problem::warning(ProblemKind::TitleOrRow, message)
        }));
    }

    /// Reports on the tables that were read as one.
    fn report_joined_tables(&self, problems: &mut Vec<Problem>) {
        let each = OptionName::Table.with("all");
        let alike = self.tables.unlike.map_or(self.tables.count, |(_, before)| before);
        if let Some(line) = self.tables.renamed {
            let message = message!(
                "this comment may name other columns, but the rows below it are read with those \
                 above; {} reads each table as a file of its own",
                each
            );
            problems.push(Problem::warning(ProblemKind::Tables, message).at(line + 1));
        } else if alike > 0 {
            let message = message!(
                "{} tables with the same names are read as one; {} reads each as a file of its own",
                alike + 1,
                each
            );
            let line = self.tables.starts[0].line + 1;
            problems.push(Problem::note(ProblemKind::RepeatedHeader, message).at(line));
        } else {
            problems.extend(self.repeated_headers.report(|count, _| {
                let message = format!("skipped {} repeating the header", counted(count, "line"));
                Problem::note(ProblemKind::RepeatedHeader, message)
            }));
        }
    }

    /// Reports on the text after the last row.
    fn report_footer(&self, file: Reviewed, problems: &mut Vec<Problem>) {
        let footer = self.gap.footer();
        let Some(start) = footer.first() else { return };
        problems.extend(footer.report(|count, first| {
            let mut message = message!(
                "skipped a footer of {}, from {}",
                counted(count, "line"),
                excerpt(first.text)
            );
            if let Some((table, before)) = self.tables.unlike {
                let number = self.findings.earlier_tables.len() as u64 + before + 2;
                let hint = OptionName::Table.with(number);
                message.push(message!("; {} reads the table at line {}", hint, table.line + 1));
            }
            Problem::note(ProblemKind::Footer, message)
        }));
        let confirmation = self
            .skip_footer(start.number, file)
            .map_or_else(Message::default, |hint| message!("; {} confirms a footer", hint));
        let is_in_footer = |line: NotedLine| line.number >= start.number;
        if self.gap.doubtful.first().is_some_and(is_in_footer) && self.gap.repeats.count == 0 {
            problems.extend(self.gap.doubtful.report(|_, first| {
                let first = excerpt(first.text);
                let message = message!(
                    "{first} was skipped as a footer but may be a damaged row{}",
                    confirmation
                );
                Problem::warning(ProblemKind::FooterOrRow, message)
            }));
        }
        problems.extend(self.gap.repeats.report(|_, first| {
            let filler = Likeness::of(first.text, file.dialect).filler().unwrap_or(first.text);
            let message = message!(
                "{} repeats in the skipped footer and may be a failed reading; {} reads it as \
                 missing{}",
                excerpt(first.text),
                missing_hint(filler),
                confirmation
            );
            Problem::warning(ProblemKind::FooterOrRow, message)
        }));
    }
}
