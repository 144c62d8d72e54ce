//! Words what a [`Judge`] has found.

use super::gap::NotedLine;
use super::{Judge, Reviewed, TABLES_SHOWN, advice};
use crate::problem::{Message, OptionName, Problem, ProblemKind, message};
use crate::text::detect::Findings;
use crate::text::dialect::{counted, excerpt, missing_hint};
use crate::text::likeness::Likeness;

impl Judge {
    pub(super) fn several_tables(&self, is_at_end: bool) -> Problem {
        let Findings { earlier_tables, own_table, .. } = &self.findings;
        let own = earlier_tables.len() + 1;
        let count = own as u64 + self.tables.count;
        let tables = earlier_tables.iter().chain([own_table]).chain(&self.tables.starts);
        let mut lines: Vec<_> =
            tables.take(TABLES_SHOWN).map(|it| (it.line + 1).to_string()).collect();
        let last = if count > lines.len() as u64 { None } else { lines.pop() };
        let message = message!(
            "{}{count} tables, at lines {} and {}, differ in their columns; {} reads the one at \
             line {}, {} the last, and {} each as a file of its own",
            if is_at_end { "" } else { "at least " },
            lines.join(", "),
            last.as_deref().unwrap_or("later"),
            OptionName::Table.with(own),
            own_table.line + 1,
            OptionName::Table.with("last"),
            OptionName::Table.with("all")
        );
        let line = self.tables.unlike.map_or(0, |(table, _)| table.line);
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
        problems.extend(self.findings.row_count.take().and_then(|count| count.verdict(self.rows)));
        if self.tables.finder.is_some()
            || self.doubtful_rows.count + self.doubtful_comments.count > 0
        {
            self.report_lines(file, &mut problems);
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

    /// Reports on the lines among the rows.
    fn report_lines(&mut self, file: Reviewed, problems: &mut Vec<Problem>) {
        let lines = |count| counted(count, "line");
        self.bad.append(self.gap.errors_at_end().clone());
        problems.extend(self.bad.report(|count, first| {
            let cause = advice::cause_and_remedy(first.text, file, &[]);
            let message =
                message!("skipped {} that could not be read, first: {}", lines(count), cause);
            Problem::warning(ProblemKind::SkippedLines, message)
        }));
        problems.extend(self.doubtful_comments.report(|count, first| {
            let cause = advice::cause_and_remedy(first.text, file, &[]);
            let (lines, first) = (lines(count), excerpt(first.text));
            let message =
                message!("{lines} read as comments could be rows, first {first}: {}", cause);
            Problem::warning(ProblemKind::CommentOrRow, message)
        }));
        problems.extend(self.doubtful_rows.report(|count, first| {
            let cause = advice::cause_and_remedy(first.text, file, &self.findings.watched_words);
            Problem::warning(ProblemKind::TextColumn, message!("in {}, {}", lines(count), cause))
        }));
        let each = OptionName::Table.with("all");
        problems.extend(self.doubtful_titles.report(|_, first| {
            let first = excerpt(first.text);
            let message = format!("{first} was passed over as a title but may be a damaged row");
            Problem::warning(ProblemKind::TitleOrRow, message)
        }));
        let alike = self.tables.unlike.map_or(self.tables.count, |(_, before)| before);
        if alike > 0 {
            let message = message!(
                "{} tables with the same names are read as one; {} reads each as a file of its own",
                alike + 1,
                each
            );
            let line = self.tables.starts[0].line + 1;
            problems.push(Problem::note(ProblemKind::RepeatedHeader, message).at(line));
        } else {
            problems.extend(self.repeated_headers.report(|count, _| {
                let message = format!("skipped {} repeating the header", lines(count));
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
