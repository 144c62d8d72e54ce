//! The values themselves, written as each file is found good.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use super::Plan;
use super::matching::ColumnIndex;
use crate::escape::path_text;
use crate::output::{FileRows, Format, MapWriter, mirrored_path};
use crate::pipeline::{
    Consumer, Engine, FileResult, Goal, Inputs, OnError, RowForm, Rows, Run, Settings,
};
use crate::problem::{Failure, Problem, ProblemKind, Result, message};
use crate::source::{Selector, Source, walk};
use crate::timeline::{Detail, Timeline};

pub(crate) struct Map {
    pub writer: MapWriter,
    /// Only where files share a table, to warn of columns matched by position.
    index: Option<ColumnIndex>,
}

impl Map {
    pub fn new(writer: MapWriter, is_one_table: bool) -> Self {
        Self { writer, index: is_one_table.then(ColumnIndex::default) }
    }

    pub fn goal(&self) -> Goal {
        Goal { rows: Some(RowForm::Encoded(self.writer.encoder())), ..Goal::default() }
    }
}

/// Refuses inputs whose outputs in a directory would collide, before any output is replaced.
/// Only several roots can do that, and only files that are data, so just the suspects are read.
pub(crate) fn check_mirrored_names(plan: &Plan, directory: &Path, format: Format) -> Result<()> {
    if plan.selection.paths.len() + plan.selection.listed.len() < 2 {
        return Ok(());
    }
    let selector = Selector::new(plan.selection.clone())?;
    let name_of = |source: &Source| mirrored_path(directory, source.relative(), format);
    let mut by_name = BTreeMap::<_, Vec<Source>>::new();
    walk(&selector, &mut |source| {
        by_name.entry(name_of(&source)).or_default().push(source);
        ControlFlow::Continue(())
    });
    let suspects = by_name.into_values().filter(|sources| sources.len() > 1).flatten();
    let files = suspects.filter_map(|mut source| {
        (selector.examine(&mut source) && source.stamp().is_some()).then(|| Arc::new(source))
    });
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
    let mut settings =
        Settings { transform: None, on_error: OnError::SkipLine, ..plan.settings.clone() };
    (settings.engine, settings.spec) = Default::default();
    settings.engine.engine = Engine::Cpu;
    let mut observer = ();
    let mut run = Run::new(Timeline::new(Detail::Off), &mut observer, Arc::default());
    run.pass(&settings, Goal::default(), Inputs::Again(files.collect()), &mut compare)
}

impl Consumer for Map {
    fn file(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()> {
        let source = &result.source;
        if !result.is_ok() {
            return Ok(());
        }
        if result.cached {
            return self.writer.claim(source.relative());
        }
        if let Some((ours, theirs)) =
            self.index.as_ref().and_then(|index| index.displaced(&result.columns))
        {
            let message = format!(
                "has other columns than the output: its '{ours}' stands where earlier files have '{theirs}'; \
                 choose by order with -e x -e y, or write .npz or -o DIR/"
            );
            result.fail(Problem::error(ProblemKind::OtherColumns, message));
            return Ok(());
        }
        let names: Vec<String> = result.columns.iter().map(|column| column.name.clone()).collect();
        let file = FileRows {
            shown: &source.shown(),
            relative: source.relative(),
            names: &names,
            rows: result.rows,
            chunks: &mut rows.encoded,
        };
        match (self.writer.add(file)?, &mut self.index) {
            (Some(misfit), _) => result.fail(misfit),
            (None, Some(index)) => _ = index.numbers(&result.columns, &mut result.problems),
            (None, None) => {}
        }
        Ok(())
    }
}
