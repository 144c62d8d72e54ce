//! Folds a file's events, in order, into its result.
//!
//! Only here is a rejected line judged to be a footer, a skipped line or the first error. So until
//! its last block has passed, all that a file has given is provisional.

use std::mem::take;
use std::sync::Arc;

use super::dead_columns::LeftOutField;
use super::event::{Event, FileStart};
use super::pass::Pass;
use super::result::{FileDescription, FileResult, Outcome, Rows};
use super::totals::FileTotals;
use crate::engine::{BlockResult, Layout, ParseNotes, Segments};
use crate::problem::{OptionName, Problem, ProblemKind, Result, Severity, message};
use crate::reduce::{Measure, SeriesStore};
use crate::source::Stop;
use crate::spool::Spool;
use crate::text::{Extent, Judge, ReadOptions, Reviewed, sentinel_warning};

pub(super) struct FileFold<'a> {
    pass: &'a Pass<'a>,
    /// The memory for one file's rows.
    budget: usize,
    /// These are large, and for a small file moving them would cost as much as parsing it.
    open: Option<Box<OpenFile<'a>>>,
    /// The rows of the open file, or of the one that has just been completed.
    pub rows: Rows,
}

struct OpenFile<'a> {
    result: Box<FileResult>,
    layout: Arc<Layout>,
    options: &'a ReadOptions,
    judge: Judge,
    totals: FileTotals<'a>,
    lines: u64,
    has_rows: bool,
    extents: Vec<Extent>,
    warning: Option<Box<Problem>>,
    /// The watched results that have had no value yet. It is `None` before the first block.
    absent: Option<Vec<usize>>,
}

impl<'a> FileFold<'a> {
    pub fn new(pass: &'a Pass, budget: usize) -> Self {
        Self { pass, budget, open: None, rows: Rows::none() }
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// The memory that the groups of the open file hold.
    pub fn group_bytes(&self) -> usize {
        self.open.as_ref().map_or(0, |file| file.totals.bytes(&self.rows))
    }

    /// Frees the rows of the file that has been completed.
    pub fn drop_rows(&mut self) {
        if self.pass.computation.outputs.row_form().is_some() || self.rows.counts.len() > 0 {
            self.rows = Rows::none();
        }
    }

    /// Returns a file once it is complete.
    pub fn take(&mut self, event: Event) -> Result<Option<Box<FileResult>>> {
        match (event, &mut self.open) {
            (Event::Done(result), _) => return Ok(Some(result)),
            (Event::Start(start), _) => self.open = Some(self.start(start)),
            (Event::End, open) => return Ok(open.take().map(|file| file.finish(self.pass))),
            (Event::Unended(warning), Some(file)) => {
                file.judge.lacks_line_end(warning.map(|it| *it))
            }
            (Event::Stopped(stop), Some(file)) => file.stop(stop),
            (Event::Parsed(notes), Some(file)) if file.result.is_ok() => file.judge(notes),
            (Event::Computed(block), Some(file)) if file.result.is_ok() => {
                file.add(block, &mut self.rows)?
            }
            // The rest of a failed file is passed over.
            (Event::Unended(_) | Event::Stopped(_) | Event::Parsed(_) | Event::Computed(_), _) => {}
        }
        Ok(None)
    }

    fn start(&mut self, start: FileStart) -> Box<OpenFile<'a>> {
        let FileStart { file, keys, lines_before, problems, findings, settings, .. } = start;
        let Pass { computation, cancel, read, .. } = self.pass;
        let totals = FileTotals::new(computation, &file, &keys, self.budget);
        let mut result = Box::new(FileResult::new(file.source, Outcome::Ok, problems));
        result.columns = file.layout.columns.clone();
        result.left_out = LeftOutField::all_of(&file.layout, findings.as_deref());
        result.axis_type = file.layout.binding.program.axis_type().unwrap_or_default();
        result.description = computation.outputs.describes.then(|| FileDescription {
            layout: file.layout.clone(),
            lines_before,
            settings,
            reasons: Vec::new(),
        });
        if let Some(error) = result.problems.iter().find(|it| it.severity == Severity::Error) {
            result.fail(error.clone());
        }
        let (outputs, rows) = (&computation.outputs, &mut self.rows);
        if outputs.rows.is_some() {
            let folder = || outputs.spool_folder.clone();
            rows.values = Spool::new(self.budget).cancelled_by(cancel).in_folder(folder());
            rows.values_have_groups = computation.groups_rows();
            rows.encoded = Spool::new(self.budget).cancelled_by(cancel).in_folder(folder());
        }
        if outputs.fits || (!outputs.measures.is_empty() && !computation.measures_segments()) {
            rows.series = Some(SeriesStore::new(self.budget, cancel));
        }
        Box::new(OpenFile {
            result,
            layout: file.layout,
            options: read,
            judge: Judge::new(lines_before, findings),
            totals,
            lines: lines_before,
            has_rows: false,
            extents: Vec::new(),
            warning: None,
            absent: None,
        })
    }
}

fn reviewed<'a>(layout: &'a Layout, options: &'a ReadOptions) -> Reviewed<'a> {
    Reviewed { dialect: &layout.dialect, projection: &layout.binding.projection, options }
}

/// Whether the job's results depend on where a row stands among the others.
fn minds_position(Pass { computation, .. }: &Pass) -> bool {
    let is_spectral = |measure: &Measure| matches!(measure, Measure::Spectral(_));
    computation.program().uses_row()
        || computation.program().has_series()
        || computation.segments.is_some()
        || computation.outputs.lines_up_rows
        || computation.outputs.measures.iter().any(is_spectral)
}

impl OpenFile<'_> {
    fn judge(&mut self, notes: ParseNotes) {
        self.lines += notes.lines.lines;
        self.has_rows |= notes.rows > 0;
        self.warning = self.warning.take().or(notes.warning);
        if self.extents.is_empty() {
            self.extents = notes.extents;
        } else {
            self.extents
                .iter_mut()
                .zip(&notes.extents)
                .for_each(|(ours, theirs)| ours.merge(theirs));
        }
        if let Err(problem) = self.judge.block(&notes.lines, reviewed(&self.layout, self.options)) {
            self.result.fail(problem);
        }
    }

    fn add(&mut self, mut block: BlockResult, rows: &mut Rows) -> Result<()> {
        self.result.rows += block.kept_rows;
        match &mut self.absent {
            Some(absent) => absent.retain(|result| block.absent.binary_search(result).is_ok()),
            none => *none = Some(take(&mut block.absent)),
        }
        if !block.encoded.is_empty() {
            rows.encoded.push(take(&mut block.encoded))?;
        }
        self.totals.add(block, rows)
    }

    fn stop(&mut self, stop: Stop) {
        if self.result.is_ok()
            && let Err(earlier) = self.judge.check(reviewed(&self.layout, self.options), false)
        {
            self.result.fail(earlier);
        }
        match stop {
            Stop::FailedAtNextLine(problem) => self.result.fail(problem.at(self.lines + 1)),
            // What a changed or damaged file seemed to say about its lines is beside the point.
            Stop::Failed(problem)
                if matches!(problem.kind, ProblemKind::Changed | ProblemKind::FailedCheck) =>
            {
                self.result.outcome = Outcome::Ok;
                self.result.fail(problem);
            }
            Stop::Failed(problem) => self.result.fail(problem),
            Stop::NotData(what) => self.result.fail(Problem::error(ProblemKind::NotData, what)),
        }
    }

    fn finish(mut self: Box<Self>, pass: &Pass) -> Box<FileResult> {
        if self.result.is_ok() {
            let warnings = self.warnings(pass);
            match self.judge.finish(reviewed(&self.layout, self.options), minds_position(pass)) {
                Ok(problems) => self.result.problems.extend(problems.into_iter().chain(warnings)),
                Err(problem) => self.result.fail(problem),
            }
        }
        let labels = self.layout.labels.len();
        self.result.absent.extend(self.absent.iter().flatten().map(|result| labels + result));
        if let Some(description) = &mut self.result.description {
            description.reasons = self.judge.reasons().to_vec();
        }
        self.totals.finish(&mut self.result);
        self.result
    }

    /// What the file's values, and what became of them, give reason to say.
    fn warnings(&mut self, pass: &Pass) -> Vec<Problem> {
        let Layout { dialect, binding, .. } = &*self.layout;
        let mut warnings = Vec::new();
        warnings.extend(sentinel_warning(dialect, &binding.projection, &self.extents));
        warnings.extend(self.warning.take().map(|problem| *problem));
        let absent = self.absent.iter().flatten().find(|&&result| binding.is_computed(result));
        if let Some(&result) = absent.filter(|_| self.result.rows > 0) {
            let cause = message!("`{}` is missing in every row", binding.outputs[result].name);
            warnings.push(Problem::warning(ProblemKind::AllMissing, cause));
        }
        if self.has_rows && pass.plan.grid.is_some() && self.absent.is_none() {
            let grid = OptionName::Grid;
            let cause = message!("no point of {} lies within its axis, so it adds nothing", grid);
            warnings.push(Problem::warning(ProblemKind::Axis, cause));
        } else if let Some(segments) = pass.plan.segments
            && self.has_rows
            && self.result.rows == 0
        {
            let what = match segments {
                Segments::WHOLE_FILE => message!("a spectrum"),
                _ => OptionName::Segment.with(segments.length).into(),
            };
            let cause = message!("has too few kept rows for {}, so it adds nothing", what);
            warnings.push(Problem::warning(ProblemKind::NoSegment, cause));
        }
        warnings
    }
}
