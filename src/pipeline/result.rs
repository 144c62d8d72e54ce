//! What the pipeline gives its consumer for each file.

use std::sync::Arc;

use strum::{EnumString, IntoStaticStr};

use super::dead_columns::LeftOutField;
use crate::data::{ScalarType, Setting};
use crate::engine::Layout;
use crate::expr::ResultColumn;
use crate::problem::{Problem, ProblemKind, Result, Severity, message};
use crate::reduce::{Counts, GroupList, PartialList, SeriesStore, SharedRun, SpectrumSums};
use crate::source::{Source, Stamp, Stop};
use crate::spool::Spool;
use crate::text::Reason;

/// What became of a file. States store these by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Outcome {
    Ok,
    Failed,
    /// It failed before it was known to be a file: a missing path, or a folder or an archive that
    /// cannot be listed.
    Unreachable,
    /// It is not data.
    Skipped,
    /// It is still being written.
    Postponed,
}

#[derive(Clone)]
pub(crate) struct FileResult {
    pub source: Arc<Source>,
    pub outcome: Outcome,
    pub problems: Vec<Problem>,
    /// Whether it was taken from a state rather than read.
    pub cached: bool,
    pub columns: Arc<[ResultColumn]>,
    /// How many rows the filter kept.
    pub rows: u64,
    /// Those of the columns that the job watches and that have no value.
    pub absent: Vec<usize>,
    /// The fields that were left out as spacers or labels, to compare with the next file's columns.
    pub left_out: Vec<LeftOutField>,
    /// If the job takes totals, the groups that the rows fall into. They have all of the job's keys
    /// but the file and its folder.
    pub groups: GroupList,
    pub axis_type: ScalarType,
    /// These four run through the columns of one group after another.
    pub partials: PartialList,
    pub measured: Vec<f64>,
    pub counts: Counts,
    pub spectra: Option<Arc<SpectrumSums>>,
    /// How the file was read, if it was and the job asks.
    pub description: Option<FileDescription>,
    /// The stamp of the file that the consumer wrote for this one, if it did.
    pub output: Option<Stamp>,
}

#[derive(Clone)]
pub(crate) struct FileDescription {
    pub layout: Arc<Layout>,
    /// The lines above its data.
    pub lines_before: u64,
    /// Empty unless the job asks for them.
    pub settings: Vec<Setting>,
    /// The rules that decided how it is read, if the job asks for them too.
    pub reasons: Vec<Reason>,
}

/// The parts of a file's result that may be too large for memory.
pub(crate) struct Rows {
    /// A chunk for each block, column by column.
    pub values: Spool<f64>,
    /// Whether each chunk has one more column, with the number of each row's group.
    pub values_have_groups: bool,
    pub encoded: Spool<u8>,
    /// Pairs of a bin and a count, to add to the result's own counts.
    pub counts: Spool<[u64; 2]>,
    /// A series for each group and column, from which the measures are taken.
    pub(super) series: Option<SeriesStore>,
}

impl Rows {
    pub fn take_values(&mut self) -> Spool<f64> {
        std::mem::replace(&mut self.values, Spool::new(0))
    }

    /// Takes the values of `width` columns, and visits each run of them that is of one group and one
    /// column, with the numbers of those.
    pub fn drain_by_group(
        &mut self,
        width: usize,
        mut visit: impl FnMut(usize, usize, &SharedRun) -> Result<()>,
    ) -> Result<()> {
        let has_groups = self.values_have_groups;
        self.take_values().hand_over(|chunk| {
            let (rows, chunk) = (chunk.len() / (width + usize::from(has_groups)), Arc::new(chunk));
            let mut run = SharedRun { chunk: chunk.clone(), range: 0..0 };
            let groups = &chunk[width * rows..];
            let mut start = 0;
            while start < rows {
                let group = groups.get(start).map_or(0, |&group| group as usize);
                let end =
                    (start..groups.len()).find(|&row| groups[row] != groups[start]).unwrap_or(rows);
                for column in 0..width {
                    run.range = column * rows + start..column * rows + end;
                    visit(group, column, &run)?;
                }
                start = end;
            }
            Ok(())
        })
    }

    pub fn none() -> Self {
        Self {
            values: Spool::new(0),
            values_have_groups: false,
            encoded: Spool::new(0),
            counts: Spool::new(0),
            series: None,
        }
    }
}

impl FileResult {
    pub fn new(source: Arc<Source>, outcome: Outcome, problems: Vec<Problem>) -> Self {
        Self {
            source,
            outcome,
            problems,
            cached: false,
            columns: Arc::default(),
            rows: 0,
            absent: Vec::new(),
            left_out: Vec::new(),
            groups: GroupList::default(),
            axis_type: ScalarType::Number,
            partials: PartialList::default(),
            measured: Vec::new(),
            counts: Counts::default(),
            spectra: None,
            description: None,
            output: None,
        }
    }

    /// The result of a file whose text ended before its first block.
    pub(super) fn stopped(source: Arc<Source>, stop: Stop) -> Self {
        let (outcome, problem) = match stop {
            Stop::NotData(what) if !source.named => (
                Outcome::Skipped,
                Problem::warning(ProblemKind::NotData, message!("skipped: {}", what)),
            ),
            Stop::NotData(what) => (Outcome::Failed, Problem::error(ProblemKind::NotData, what)),
            Stop::Failed(problem) | Stop::FailedAtNextLine(problem) => (Outcome::Failed, problem),
        };
        Self::new(source, outcome, vec![problem])
    }

    /// The measures of one group and column. `pair` counts as the partials do.
    pub fn measured_of(&self, pair: usize) -> &[f64] {
        let count = self.measured.len() / self.partials.len();
        &self.measured[pair * count..][..count]
    }

    /// Roughly the memory that it holds.
    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.groups.bytes()
            + self.partials.bytes()
            + size_of_val(&*self.measured)
            + self.spectra.as_ref().map_or(0, |spectra| size_of_val(&*spectra.values))
    }

    pub fn is_ok(&self) -> bool {
        self.outcome == Outcome::Ok
    }

    /// Fails the file. Its first error is the only problem that a failed file keeps.
    pub fn fail(&mut self, problem: Problem) {
        if self.is_ok() {
            self.source.abandon();
            self.outcome = Outcome::Failed;
            self.problems = vec![problem];
        }
    }

    pub fn failure(&self) -> Option<&Problem> {
        self.problems.iter().find(|problem| problem.severity == Severity::Error)
    }
}
