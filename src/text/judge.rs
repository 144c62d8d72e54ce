//! Decides whether the rejected lines of a file are errors or a footer.
//!
//! That depends on what follows them: text is a footer only if no row comes after it. So each block
//! sums up its own rejected lines in [`BlockNotes`], and a [`Judge`] joins the summaries in order.
//! Joining is associative, which makes the verdict independent of where blocks were cut.

use super::dialect::counted;
use super::limits::FOOTER_LINES;
use super::reject::{Reject, RejectKind};
use crate::problem::{OptionName, Problem, ProblemKind, message};

/// Some rejected lines, of which only the first is kept. Lines count from 0.
#[derive(Clone, Debug, Default, PartialEq)]
struct RejectedLines {
    first: Option<(u64, Reject)>,
    count: u64,
}

impl RejectedLines {
    fn one(line: u64, reject: Reject) -> Self {
        Self { first: Some((line, reject)), count: 1 }
    }

    fn append(&mut self, later: Self, offset: u64) {
        self.count += later.count;
        if self.first.is_none() {
            self.first = later.first.map(|(line, reject)| (line + offset, reject));
        }
    }
}

/// Consecutive lines of text. They are a footer, unless a row or a bad line follows.
#[derive(Clone, Debug, Default, PartialEq)]
struct TextRun {
    lines: RejectedLines,
    /// Those of the lines that resemble a row.
    doubtful: RejectedLines,
    /// The lines such as `ERR,ERR` that equal the line before them.
    repeats: RejectedLines,
    /// The start of the last line.
    last: Option<String>,
}

impl TextRun {
    fn one(line: RejectedLines) -> Self {
        let reject = line.first.as_ref().map(|(_, reject)| reject);
        let is_doubtful = reject.is_some_and(|reject| reject.kind == RejectKind::DoubtfulText);
        Self {
            doubtful: if is_doubtful { line.clone() } else { RejectedLines::default() },
            repeats: RejectedLines::default(),
            last: reject.map(|reject| reject.excerpt.clone()),
            lines: line,
        }
    }

    fn append(&mut self, later: Self, offset: u64) {
        if let Some((line, first)) = &later.lines.first
            && first.kind == RejectKind::Filler
            && self.last.as_ref() == Some(&first.excerpt)
        {
            self.repeats.append(RejectedLines::one(*line, first.clone()), offset);
        }
        self.repeats.append(later.repeats, offset);
        self.last = later.last.or(self.last.take());
        self.lines.append(later.lines, offset);
        self.doubtful.append(later.doubtful, offset);
    }

    fn is_overlong(&self) -> bool {
        self.lines.count > FOOTER_LINES
    }
}

/// The rejected lines in a stretch of a file.
#[derive(Clone, Debug, Default, PartialEq)]
struct RejectSummary {
    /// The text before the first row or bad line, which may continue an earlier run.
    lead: TextRun,
    /// Whether the stretch has a break, which is a row or a bad line.
    has_break: bool,
    bad: RejectedLines,
    /// Whether the first bad line opens a run of text too long for a footer.
    overlong: bool,
    /// The text after the last row or bad line.
    tail: TextRun,
    repeated_headers: RejectedLines,
    doubtful_comments: RejectedLines,
    doubtful_rows: RejectedLines,
}

impl RejectSummary {
    /// The run that a further line of text would join.
    fn open_run(&mut self) -> &mut TextRun {
        if self.has_break { &mut self.tail } else { &mut self.lead }
    }

    /// Records a row or a bad line. The text just before it was no footer, and so is bad too.
    fn end_run(&mut self) {
        self.has_break = true;
        let run = std::mem::take(&mut self.tail);
        self.overlong |= self.bad.count == 0 && run.is_overlong();
        self.bad.append(run.lines, 0);
    }

    fn add(&mut self, line: u64, reject: Reject) {
        let kind = reject.kind;
        let one = RejectedLines::one(line, reject);
        match kind {
            RejectKind::Bad => {
                self.end_run();
                self.bad.append(one, 0);
            }
            RejectKind::Text | RejectKind::DoubtfulText | RejectKind::Filler => {
                self.open_run().append(TextRun::one(one), 0)
            }
            RejectKind::DoubtfulRow => self.doubtful_rows.append(one, 0),
            RejectKind::RepeatedHeader => self.repeated_headers.append(one, 0),
            RejectKind::DoubtfulComment => self.doubtful_comments.append(one, 0),
        }
    }

    fn append(&mut self, later: Self, offset: u64) {
        self.open_run().append(later.lead, offset);
        if later.has_break {
            self.end_run();
            self.overlong |= self.bad.count == 0 && later.overlong;
            self.bad.append(later.bad, offset);
            self.tail.append(later.tail, offset);
        }
        self.repeated_headers.append(later.repeated_headers, offset);
        self.doubtful_comments.append(later.doubtful_comments, offset);
        self.doubtful_rows.append(later.doubtful_rows, offset);
    }

    fn has_bad_line(&self) -> bool {
        self.bad.count > 0
            || (self.has_break && self.lead.lines.count > 0)
            || self.lead.is_overlong()
            || self.tail.is_overlong()
    }
}

/// What reading a block found besides its values.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct BlockNotes {
    pub lines: u64,
    has_rows: bool,
    /// The rows before the latest rejected line, until the block is closed.
    rows_seen: u64,
    rejected: Option<Box<RejectSummary>>,
}

impl BlockNotes {
    /// The notes on a block in which no line was rejected.
    pub fn clean(lines: u64, has_rows: bool) -> Self {
        Self { lines, has_rows, ..Self::default() }
    }

    /// Records a rejected line. Lines count from 0 and must come in order.
    pub fn reject(&mut self, line_in_block: u64, rows_before: u64, reject: Reject) {
        let summary = self.rejected.get_or_insert_default();
        if rows_before > self.rows_seen {
            summary.end_run();
        }
        self.rows_seen = rows_before;
        summary.add(line_in_block, reject);
    }

    /// Records the totals of the block, once all its lines are read.
    pub fn close(&mut self, lines: u64, rows: u64) {
        if let Some(summary) = &mut self.rejected
            && rows > self.rows_seen
        {
            summary.end_run();
        }
        self.lines = lines;
        self.has_rows = rows > 0;
        self.rows_seen = 0;
    }

    /// Whether the file fails whatever its other blocks hold.
    pub fn dooms_file(&self, skip_bad_lines: bool) -> bool {
        !skip_bad_lines && self.rejected.as_ref().is_some_and(|summary| summary.has_bad_line())
    }
}

/// Joins the notes on the blocks of one file, in order, into its error or its warnings.
#[derive(Debug)]
pub(crate) struct Judge {
    lines: u64,
    skip_bad_lines: bool,
    rejected: Option<Box<RejectSummary>>,
}

impl Judge {
    pub fn new(lines_before: u64, skip_bad_lines: bool) -> Self {
        Self { lines: lines_before, skip_bad_lines, rejected: None }
    }

    /// Takes the next block's notes, and fails with the file's first error as soon as that is
    /// certain.
    pub fn block(&mut self, notes: BlockNotes) -> Result<(), Problem> {
        let offset = self.lines;
        self.lines += notes.lines;
        if let Some(later) = notes.rejected {
            let start = || Box::new(RejectSummary { has_break: true, ..RejectSummary::default() });
            self.rejected.get_or_insert_with(start).append(*later, offset);
        } else if notes.has_rows
            && let Some(summary) = &mut self.rejected
        {
            summary.end_run();
        }
        let Some(summary) = self.rejected.as_mut().filter(|summary| summary.has_bad_line()) else {
            return Ok(());
        };
        if self.skip_bad_lines {
            return Ok(());
        }
        summary.end_run();
        summary
            .bad
            .first
            .as_ref()
            .map_or(Ok(()), |(line, reject)| Err(error(line + 1, reject, summary.overlong)))
    }

    /// The notes and warnings on a file whose blocks have all passed.
    pub fn finish(mut self) -> Result<Vec<Problem>, Problem> {
        self.block(BlockNotes::default())?;
        let Some(mut summary) = self.rejected else { return Ok(Vec::new()) };
        if summary.tail.is_overlong() {
            summary.end_run();
        }
        let mut problems = Vec::new();
        let mut report = |rejected: &RejectedLines, make: fn(String, &Reject) -> Problem| {
            if let Some((line, first)) = &rejected.first {
                problems.push(make(counted(rejected.count, "line"), first).at(line + 1));
            }
        };
        report(&summary.bad, |lines, first| {
            Problem::warning(
                ProblemKind::SkippedLines,
                message!("skipped {lines} that could not be read, first: {}", first.message),
            )
        });
        report(&summary.doubtful_comments, |lines, first| {
            let text = message!(
                "{lines} read as comments could be rows, first {}; {}",
                first.excerpt,
                first.message
            );
            Problem::warning(ProblemKind::CommentOrRow, text)
        });
        report(&summary.doubtful_rows, |lines, first| {
            Problem::warning(ProblemKind::TextColumn, message!("in {lines}, {}", first.message))
        });
        report(&summary.repeated_headers, |lines, _| {
            Problem::note(
                ProblemKind::RepeatedHeader,
                format!("skipped {lines} repeating the header"),
            )
        });
        report(&summary.tail.lines, |lines, first| {
            Problem::note(
                ProblemKind::Footer,
                format!("skipped a footer of {lines}, from {}", first.excerpt),
            )
        });
        report(&summary.tail.doubtful, |_, first| {
            let text = message!(
                "{} was skipped as a footer but may be a damaged row; {} confirms a footer",
                first.excerpt,
                OptionName::SkipFooter.with("N")
            );
            Problem::warning(ProblemKind::FooterOrRow, text)
        });
        report(&summary.tail.repeats, |_, first| {
            let text = message!(
                "{} repeats in the skipped footer and may be a failed reading; \
                 {} reads it as missing, {} confirms a footer",
                first.excerpt,
                OptionName::Missing.with("TEXT"),
                OptionName::SkipFooter.with("N")
            );
            Problem::warning(ProblemKind::FooterOrRow, text)
        });
        Ok(problems)
    }
}

fn error(line: u64, reject: &Reject, overlong: bool) -> Problem {
    let skip_line = OptionName::OnError.with("skip-line");
    let skip_footer = OptionName::SkipFooter.with("N");
    let message = if overlong {
        message!(
            "the text from {} on passes the footer limit of {FOOTER_LINES} lines; \
             {} drops the last N lines",
            reject.excerpt,
            skip_footer
        )
    } else if reject.kind == RejectKind::Bad {
        message!("{} ({} drops such lines)", reject.message, skip_line)
    } else {
        message!(
            "{} ({} drops such lines, {} the last N, {} starts below this one)",
            reject.message,
            skip_line,
            skip_footer,
            OptionName::SkipRows.with(line)
        )
    };
    Problem::error(ProblemKind::BadLine, message).at(line)
}
