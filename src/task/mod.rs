//! What each command makes of the files' results.

mod by_row;
mod hist;
mod inspect;
mod map;
mod matching;
mod stats;
mod stats_table;

use std::path::Path;

pub(crate) use self::hist::{Hist, HistRequest};
pub(crate) use self::inspect::Inspection;
pub(crate) use self::map::{Map, check_mirrored_names};
pub use self::stats::{GroupBy, Summary};
pub(crate) use self::stats::{Stats, StatsRequest};
pub(crate) use self::stats_table::StatsTable;
use crate::escape::path_text;
use crate::pipeline::{Consumer, Engine, FileResult, Goal, Inputs, RowForm, Rows, Run, Settings};
use crate::problem::{Failure, Result, message};
use crate::source::{Selection, Selector, Source};
use crate::timeline::{Detail, Timeline};

/// Which files to read, and how.
#[derive(Clone, Default)]
pub(crate) struct Plan {
    pub selection: Selection,
    pub settings: Settings,
}

impl Plan {
    /// Gives every selected file's result to `consumer`.
    pub fn read(&self, run: &mut Run, goal: Goal, consumer: &mut dyn Consumer) -> Result<()> {
        let selector = Selector::new(self.selection.clone())?;
        self.read_inputs(
            run,
            goal,
            Inputs::Walk { selector, recall: None, keep_pipes: false },
            consumer,
        )
    }

    pub fn read_inputs(
        &self,
        run: &mut Run,
        goal: Goal,
        inputs: Inputs,
        consumer: &mut dyn Consumer,
    ) -> Result<()> {
        run.pass(&self.settings, goal, inputs, consumer)?;
        self.require_match(run)
    }

    /// Fails if the pass just made met no file that could be data.
    pub fn require_match(&self, run: &Run) -> Result<()> {
        if run.report.files_matched > 0 {
            return Ok(());
        }
        let Selection { include, exclude, .. } = &self.selection;
        let hint = if include.is_empty() && exclude.is_empty() {
            ""
        } else {
            "; check --include and --exclude"
        };
        Err(Failure::Usage(message!(
            "no file of numbers matches the paths given, leaving aside what the job itself writes{hint}"
        )))
    }
}

/// Every number in a file, in the order written.
pub(crate) fn read_numbers(path: &Path) -> Result<Vec<f64>> {
    let mut plan = Plan::default();
    plan.selection.paths = vec![path.to_owned()];
    (plan.settings.read.flat, plan.settings.engine.engine, plan.settings.threads) =
        (true, Engine::Cpu, 1);
    let (mut numbers, mut observer) = (Vec::new(), ());
    let mut collect = |result: &mut FileResult, rows: &mut Rows| match result.failure() {
        Some(problem) => Err(Failure::Usage(problem.clone().in_file(path).to_message())),
        None => rows.values.joined().map(|values| numbers.extend(values)),
    };
    let mut run = Run::new(Timeline::new(Detail::Off), &mut observer, Default::default());
    plan.read(&mut run, Goal { rows: Some(RowForm::Values), ..Goal::default() }, &mut collect)?;
    if numbers.is_empty() {
        Err(Failure::Usage(message!("{} holds no numbers", path_text(path))))
    } else {
        Ok(numbers)
    }
}

impl GroupBy {
    /// The heading of the column that names a group.
    fn heading(self) -> Option<&'static str> {
        match self {
            Self::File => Some("file"),
            Self::Dir => Some("dir"),
            Self::Row => Some("row"),
            Self::All => None,
        }
    }

    fn group_of(self, source: &Source) -> String {
        let parent = source.path.parent().filter(|parent| *parent != Path::new(""));
        match self {
            Self::File => source.shown().into_owned(),
            Self::Dir => path_text(parent.unwrap_or(Path::new("."))).into_owned(),
            Self::Row | Self::All => String::new(),
        }
    }
}
