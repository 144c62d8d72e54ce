//! Decides what the rejected lines of a file were. That depends on what follows them, so each
//! block sums its own up, and the summaries are joined in order. Joining is associative, which
//! makes the verdict independent of where blocks were cut.

use super::dialect::counted;
use super::limits::FOOTER_LINES;
use super::reject::{Reject, Standing};
use crate::problem::{OptionName, Problem, ProblemKind, message};

/// Some rejected lines, of which only the first is kept. Lines count from 0.
#[derive(Clone, Debug, Default, PartialEq)]
struct Tally {
    first: Option<(u64, Reject)>,
    count: u64,
}

impl Tally {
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

/// Consecutive lines of text: a footer, unless a row or a bad line follows.
#[derive(Clone, Debug, Default, PartialEq)]
struct TextRun {
    lines: Tally,
    doubtful: Tally,
    /// The fillers that equal the line before them.
    repeats: Tally,
    /// The start of the last line.
    last: Option<String>,
}

impl TextRun {
    fn one(line: Tally) -> Self {
        let reject = line.first.as_ref().map(|(_, reject)| reject);
        let is_doubtful = reject.is_some_and(|reject| reject.standing == Standing::DoubtfulText);
        Self {
            doubtful: if is_doubtful { line.clone() } else { Tally::default() },
            repeats: Tally::default(),
            last: reject.map(|reject| reject.excerpt.clone()),
            lines: line,
        }
    }

    fn append(&mut self, later: Self, offset: u64) {
        if let Some((line, first)) = &later.lines.first
            && first.standing == Standing::Filler
            && self.last.as_ref() == Some(&first.excerpt)
        {
            self.repeats.append(Tally::one(*line, first.clone()), offset);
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
struct Summary {
    /// The text before the first row or bad line, which may continue an earlier run.
    lead: TextRun,
    /// Whether there is a row or a bad line.
    interrupted: bool,
    bad: Tally,
    /// Whether the first bad line opens a run of text too long for a footer.
    overlong: bool,
    /// The text after the last row or bad line.
    tail: TextRun,
    repeated_headers: Tally,
    doubtful_comments: Tally,
    doubtful_rows: Tally,
}

impl Summary {
    fn open_run(&mut self) -> &mut TextRun {
        if self.interrupted { &mut self.tail } else { &mut self.lead }
    }

    /// Meets a row or a bad line, so the text just before it was no footer.
    fn interrupt(&mut self) {
        self.interrupted = true;
        let run = std::mem::take(&mut self.tail);
        self.overlong |= self.bad.count == 0 && run.is_overlong();
        self.bad.append(run.lines, 0);
    }

    fn add(&mut self, line: u64, reject: Reject) {
        let standing = reject.standing;
        let one = Tally::one(line, reject);
        match standing {
            Standing::Bad => {
                self.interrupt();
                self.bad.append(one, 0);
            }
            Standing::Text | Standing::DoubtfulText | Standing::Filler => {
                self.open_run().append(TextRun::one(one), 0)
            }
            Standing::DoubtfulRow => self.doubtful_rows.append(one, 0),
            Standing::RepeatedHeader => self.repeated_headers.append(one, 0),
            Standing::DoubtfulComment => self.doubtful_comments.append(one, 0),
        }
    }

    fn append(&mut self, later: Self, offset: u64) {
        self.open_run().append(later.lead, offset);
        if later.interrupted {
            self.interrupt();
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
            || (self.interrupted && self.lead.lines.count > 0)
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
    rejected: Option<Box<Summary>>,
}

impl BlockNotes {
    /// For a block in which no line was rejected.
    pub fn clean(lines: u64, has_rows: bool) -> Self {
        Self { lines, has_rows, ..Self::default() }
    }

    /// Records a rejected line. Lines count from 0 and must come in order.
    pub fn reject(&mut self, line_in_block: u64, rows_before: u64, reject: Reject) {
        let summary = self.rejected.get_or_insert_default();
        if rows_before > self.rows_seen {
            summary.interrupt();
        }
        self.rows_seen = rows_before;
        summary.add(line_in_block, reject);
    }

    pub fn close(&mut self, lines: u64, rows: u64) {
        if let Some(summary) = &mut self.rejected
            && rows > self.rows_seen
        {
            summary.interrupt();
        }
        (self.lines, self.has_rows, self.rows_seen) = (lines, rows > 0, 0);
    }

    /// Whether the file fails whatever its other blocks hold.
    pub fn dooms_file(&self, skip_bad_lines: bool) -> bool {
        !skip_bad_lines && self.rejected.as_ref().is_some_and(|summary| summary.has_bad_line())
    }
}

/// Sees the blocks of one file in order.
#[derive(Debug)]
pub(crate) struct Judge {
    lines: u64,
    skip_bad_lines: bool,
    rejected: Option<Box<Summary>>,
}

impl Judge {
    pub fn new(lines_before: u64, skip_bad_lines: bool) -> Self {
        Self { lines: lines_before, skip_bad_lines, rejected: None }
    }

    /// Fails with the file's first error, as soon as that is certain.
    pub fn block(&mut self, notes: BlockNotes) -> Result<(), Problem> {
        let offset = self.lines;
        self.lines += notes.lines;
        if let Some(later) = notes.rejected {
            let start = || Box::new(Summary { interrupted: true, ..Summary::default() });
            self.rejected.get_or_insert_with(start).append(*later, offset);
        } else if let (Some(summary), true) = (&mut self.rejected, notes.has_rows) {
            summary.interrupt();
        }
        let Some(summary) = self.rejected.as_mut().filter(|summary| summary.has_bad_line()) else {
            return Ok(());
        };
        if self.skip_bad_lines {
            return Ok(());
        }
        summary.interrupt();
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
            summary.interrupt();
        }
        let mut problems = Vec::new();
        let mut remark_on = |tally: &Tally, make: fn(String, &Reject) -> Problem| {
            if let Some((line, first)) = &tally.first {
                problems.push(make(counted(tally.count, "line"), first).at(line + 1));
            }
        };
        remark_on(&summary.bad, |lines, first| {
            Problem::warning(
                ProblemKind::SkippedLines,
                message!("skipped {lines} that could not be read, first: {}", first.message),
            )
        });
        remark_on(&summary.doubtful_comments, |lines, first| {
            let text = message!(
                "{lines} read as comments could be rows, first {}; {}",
                first.excerpt,
                first.message
            );
            Problem::warning(ProblemKind::CommentOrRow, text)
        });
        remark_on(&summary.doubtful_rows, |lines, first| {
            Problem::warning(ProblemKind::TextColumn, message!("in {lines}, {}", first.message))
        });
        remark_on(&summary.repeated_headers, |lines, _| {
            Problem::note(
                ProblemKind::RepeatedHeader,
                format!("skipped {lines} repeating the header"),
            )
        });
        remark_on(&summary.tail.lines, |lines, first| {
            Problem::note(
                ProblemKind::Footer,
                format!("skipped a footer of {lines}, from {}", first.excerpt),
            )
        });
        remark_on(&summary.tail.doubtful, |_, first| {
            let text = message!(
                "{} was skipped as a footer but may be a damaged row; {} confirms a footer",
                first.excerpt,
                OptionName::SkipFooter.with("N")
            );
            Problem::warning(ProblemKind::FooterOrRow, text)
        });
        remark_on(&summary.tail.repeats, |_, first| {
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
    } else if reject.standing == Standing::Bad {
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
