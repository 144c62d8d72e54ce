//! Checks that the files which `map` writes into a directory all get different names.

use crate::engine::Outputs;
use crate::escape::path_text;
use crate::output::mirrored_path;
use crate::pipeline::{EngineSettings, FileResult, Inputs, Plan, Rows, Run};
use crate::problem::{Failure, Result, message};
use crate::source::{Selector, Source, walk};
use crate::spec::{Engine, Format, OnError};
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

/// Refuses inputs whose outputs in a directory would collide, before any output is replaced.
/// Only several roots can do that, and only files that are data, so just the suspects are read.
pub(crate) fn check_mirrored_names(
    plan: &Plan,
    directory: &Path,
    format: Format,
    run: &Run,
) -> Result<()> {
    if plan.selection.paths.len() + plan.selection.listed.len() < 2 {
        return Ok(());
    }
    let selector = Selector::new(plan.selection.clone())?;
    let name_of = |source: &Source| mirrored_path(directory, source.relative(), format);
    let mut by_name = BTreeMap::<_, Vec<Source>>::new();
    walk(&selector, &run.cancel, None, &mut |source: Source| {
        by_name.entry(name_of(&source)).or_default().push(source);
        ControlFlow::Continue(())
    });
    let suspects = by_name.into_values().filter(|sources| sources.len() > 1).flatten();
    let files =
        suspects.filter_map(|source| selector.examine(source)).filter(|it| it.stamp().is_some());
    let mut last: Option<Arc<Source>> = None;
    let mut compare = |result: &mut FileResult, _: &mut Rows| {
        let earlier = result.is_ok().then(|| last.replace(result.source.clone())).flatten();
        match earlier.filter(|earlier| name_of(earlier) == name_of(&result.source)) {
            Some(earlier) => Err(Failure::Usage(message!(
                "{} and {} would both be written to {}; give their common parent instead",
                earlier.shown(),
                result.source.shown(),
                path_text(&name_of(&earlier))
            ))),
            None => Ok(()),
        }
    };
    let plain = Plan {
        expressions: Default::default(),
        path_pattern: None,
        grid: None,
        segments: None,
        transform: None,
        on_error: OnError::SkipLine,
        engine: EngineSettings { engine: Engine::Cpu, ..EngineSettings::default() },
        ..plan.clone()
    };
    let inputs = Inputs::Again(files.map(Arc::new).collect());
    plain.pass(&mut run.aside(), Outputs::default(), inputs, &mut compare)
}
