//! Where a command gets its files' results from: the files, a state, or the states of shards.

use crate::engine::Outputs;
use crate::output::Destination;
use crate::pipeline::{Consumer, Plan, Run};
use crate::problem::{Result, refuse};
use crate::spec::{Format, MergeOptions, Spec};
use crate::task::Task;

pub(super) enum Feed {
    Files,
    /// The files, but for those that the state knows.
    #[cfg(feature = "sqlite")]
    Resumed(Box<crate::state::Resumable>),
    #[cfg(feature = "sqlite")]
    Shards(Box<crate::state::Shards>),
}

impl Feed {
    /// Gives every file's result to `consumer`, in order.
    pub fn read(
        &self,
        plan: &Plan,
        run: &mut Run,
        outputs: Outputs,
        consumer: &mut dyn Consumer,
    ) -> Result<()> {
        match self {
            Self::Files => plan.read(run, outputs, consumer),
            #[cfg(feature = "sqlite")]
            Self::Resumed(job) => job.read(plan, run, outputs, consumer),
            #[cfg(feature = "sqlite")]
            Self::Shards(shards) => shards.replay(run, consumer),
        }
    }

    /// The folder that the shards of a `map` have written to, if this is their merge.
    pub fn written_folder(&self) -> Option<&str> {
        match self {
            #[cfg(feature = "sqlite")]
            Self::Shards(shards) => shards.job.output.as_deref(),
            _ => None,
        }
    }
}

#[cfg(not(feature = "sqlite"))]
impl Feed {
    const LEFT_OUT: &str = "this build of floatmill keeps no states: turn on its `sqlite` feature";

    pub fn files(
        spec: &Spec,
        _: &Plan,
        _: &Task,
        _: Option<&(Destination, Format)>,
    ) -> Result<Self> {
        if spec.schedule.state.is_some() { refuse(Self::LEFT_OUT) } else { Ok(Self::Files) }
    }

    pub fn shards(_: &Spec, _: &MergeOptions, _: &mut Run) -> Result<(Task, Self)> {
        refuse(Self::LEFT_OUT)
    }
}

#[cfg(feature = "sqlite")]
mod stored {
    use std::path::Path;

    use super::*;
    use crate::api::validate::{outputs, task};
    use crate::engine::Transform;
    use crate::expr::KeySource;
    use crate::problem::{Message, OptionName, message};
    use crate::spec::CommandOptions;
    use crate::state::{MirrorFolder, Resumable, Shards, Signature, refuse_stream};

    impl Feed {
        /// Refuses a state for a job whose result cannot be put together from those of its files.
        pub fn files(
            spec: &Spec,
            plan: &Plan,
            task: &Task,
            output: Option<&(Destination, Format)>,
        ) -> Result<Self> {
            let Some(state) = &spec.schedule.state else { return Ok(Self::Files) };
            if let Some(input) = plan.selection.paths.iter().find(|path| *path == Path::new("-")) {
                return Err(refuse_stream(input));
            }
            if let Some(Transform::Closure { .. }) = plan.transform {
                return refuse(
                    "a state would not notice a change to a transform: run the job without one",
                );
            }
            let folder = match output {
                Some((Destination::Directory(path), format)) => {
                    Some(MirrorFolder { path: path.clone(), format: *format })
                }
                _ => None,
            };
            if let Some((what, alternative)) = obstacle(task, plan, folder.is_some()) {
                return refuse(message!(
                    "{} needs all files at once, so it cannot be kept in a state or merged: \
                     {}, or run the job whole and without {}",
                    what,
                    alternative,
                    OptionName::State
                ));
            }
            let signature = Signature::new(spec, plan, folder.as_ref())?;
            Ok(Self::Resumed(Box::new(Resumable { state: state.0.clone(), signature, folder })))
        }

        /// Opens the states that the spec names, and finds the task that they were made for.
        pub fn shards(spec: &Spec, options: &MergeOptions, run: &mut Run) -> Result<(Task, Self)> {
            let states: Vec<_> = spec.input.paths.iter().map(|path| path.0.clone()).collect();
            if states.is_empty() {
                return refuse("a merge needs the state of every shard");
            }
            let shards = Shards::gather(&states, &outputs(spec), run)?;
            let mut command = shards.job.command.clone();
            match &mut command {
                CommandOptions::Stats(stats) => {
                    stats.wide |= options.wide;
                    stats.plot.clone_from(&options.plot);
                    stats.log = options.log;
                }
                _ if options.wide => {
                    return refuse(message!("{} is for the shards of stats", OptionName::Wide));
                }
                CommandOptions::Fit(_) if options.plot.is_some() => {
                    return refuse(message!(
                        "the shards of fit keep no rows to draw: drop {}, and plot a few files by themselves",
                        OptionName::Plot
                    ));
                }
                CommandOptions::Spectrum(spectrum) => spectrum.log = options.log,
                CommandOptions::Hist(hist) => hist.log = options.log,
                _ => {}
            }
            Ok((task(&command, &shards.job.compute)?, Self::Shards(Box::new(shards))))
        }
    }

    /// What needs all files at once, and what could be done instead.
    fn obstacle(task: &Task, plan: &Plan, writes_folder: bool) -> Option<(Message, Message)> {
        let by_file = OptionName::By.with("file");
        let has_key = |key| plan.expressions.keys.contains(&key);
        Some(match task {
            Task::Stats(stats) if stats.lines_up_rows => {
                (OptionName::By.with("row").into(), message!("use {}, dir or all", by_file))
            }
            // A state would hold a partial for every row, and be larger than the data.
            _ if has_key(KeySource::Row) || (has_key(KeySource::Axis) && plan.grid.is_none()) => (
                "a group for every row".into(),
                message!("give {} with the key `axis`", OptionName::Grid.with("STEP")),
            ),
            Task::Stats(stats) if !stats.is_within_files() && !stats.percents().is_empty() => {
                let alternative = message!("use {}, or hist with {}", by_file, OptionName::Range);
                ("a quantile across files".into(), alternative)
            }
            Task::Fit(fit) if !fit.is_within_files() => (
                "a fit across files".into(),
                message!("put `file` among the keys, as in {}", by_file),
            ),
            Task::Hist(hist) if !hist.has_range => (
                "hist without a range".into(),
                message!("give {}", OptionName::Range.with("LOW,HIGH")),
            ),
            Task::Map(_) if !writes_folder => {
                let alternative =
                    message!("write a file each with {}", OptionName::Output.with("DIR/"));
                ("map to a single output".into(), alternative)
            }
            _ => return None,
        })
    }
}
