//! Works out, from the start of a file, all that its blocks are read and computed by.

use std::sync::Arc;

use super::event::FileStart;
use super::pass::Pass;
use crate::data::{Field, FieldKind, Setting};
use crate::engine::{FileContext, Layout};
use crate::expr::{Evaluator, FileFacts};
use crate::problem::{Problem, ProblemKind};
use crate::source::{Source, Stop, Text};
use crate::text::{Detector, Dialect, Head, TIME_SAMPLES, TableText, Temporals, settings};

/// What the start of a file says about the rest.
#[derive(Clone)]
pub(super) struct FileHead {
    pub head: Head,
    /// These two have only what the job asks about.
    settings: Vec<Setting>,
    temporals: Temporals,
}

pub(super) struct Opener<'a> {
    pass: &'a Pass<'a>,
    detector: Detector,
    /// Computes the keys that all of a file's rows share.
    evaluator: Evaluator,
    /// The last file's dialect and the text fields to examine in it, and its layout. The next file
    /// usually shares them.
    text_fields: Option<(Arc<Dialect>, Vec<usize>)>,
    layout: Option<Arc<Layout>>,
}

fn is_same(a: &Arc<Dialect>, b: &Arc<Dialect>) -> bool {
    Arc::ptr_eq(a, b) || a == b
}

impl<'a> Opener<'a> {
    pub fn new(pass: &'a Pass) -> Self {
        let (detector, evaluator) =
            (Detector::new(pass.read.clone()), Evaluator::new(pass.plan.isa));
        Self { pass, detector, evaluator, text_fields: None, layout: None }
    }

    /// `table` says where the text stands in its file, if it is one table of several.
    pub fn detect(&mut self, text: &mut Text, table: Option<&TableText>) -> Result<FileHead, Stop> {
        let computation = &self.pass.computation;
        let mut head = match table {
            Some(table) => text.head(&mut Detector::new(table.options(&self.pass.read).into()))?,
            None => text.head(&mut self.detector)?,
        };
        let settings = match computation.outputs.describes || computation.program().uses_settings()
        {
            true => settings(text.preamble(&head)?, &head.dialect),
            false => Vec::new(),
        };
        let temporals = self.find_times(text, &mut head)?;
        Ok(FileHead { head, settings, temporals })
    }

    /// Finds which of the job's fields hold times, from as much of the file as that takes.
    fn find_times(&mut self, text: &mut Text, head: &mut Head) -> Result<Temporals, Stop> {
        let options = &self.pass.plan.times;
        let fields = self.text_fields(&head.dialect);
        if fields.is_empty() && options.patterns.is_empty() {
            return Ok(Temporals::default());
        }
        let mut found = (head.dialect.clone(), Temporals::default());
        for length in TIME_SAMPLES {
            let (rows, is_all) = text.first_rows(head, length)?;
            let mut dialect = head.dialect.clone();
            let (temporals, wants_more) = Temporals::find(&mut dialect, rows, fields, options);
            found = (dialect, temporals);
            if is_all || !wants_more {
                break;
            }
        }
        head.dialect = found.0;
        Ok(found.1)
    }

    fn text_fields(&mut self, dialect: &Arc<Dialect>) -> &[usize] {
        if dialect.width() == dialect.fields.len() {
            return &[];
        }
        self.text_fields.take_if(|(last, _)| !is_same(last, dialect));
        let computation = &self.pass.computation;
        let is_text =
            |(index, field): (usize, &Field)| (field.kind == FieldKind::Text).then_some(index);
        let fields = || match computation.outputs.describes {
            true => dialect.fields.iter().enumerate().filter_map(is_text).collect(),
            false => computation.compiler.text_fields(&dialect.fields),
        };
        &self.text_fields.get_or_insert_with(|| (dialect.clone(), fields())).1
    }

    /// The file's first event. It fails if the file lacks something that the job names.
    pub fn start(&mut self, source: &Arc<Source>, head: FileHead) -> Result<FileStart, Stop> {
        let FileHead {
            head: Head { dialect, lines_before, mut problems, findings, .. },
            settings,
            temporals,
        } = head;
        let failed = |kind| move |cause| Stop::Failed(Problem::error(kind, cause));
        let path = &source.file.as_ref().unwrap_or(source).path;
        let path_fields = self.pass.plan.path_pattern.as_ref().map(|pattern| pattern.values(path));
        let path_fields =
            &path_fields.transpose().map_err(failed(ProblemKind::Path))?.unwrap_or_default();
        self.layout
            .take_if(|last| !is_same(&last.dialect, &dialect) || last.temporals != temporals);
        let layout = match &self.layout {
            Some(layout) => layout.clone(),
            None => {
                let layout = Layout::new(&self.pass.computation, dialect, temporals);
                self.layout.insert(Arc::new(layout.map_err(failed(ProblemKind::Column))?)).clone()
            }
        };
        let binding = &layout.binding;
        let facts = FileFacts { dialect: &layout.dialect, settings: &settings, path_fields };
        let constants = Arc::new(binding.constants(&facts).map_err(Stop::Failed)?);
        let keys = self.evaluator.file_keys(binding, &constants.values).to_vec();
        if !binding.minds_text_fields {
            problems.retain(|problem| problem.kind != ProblemKind::TextColumn);
        }
        problems.extend(source.empty_archive_warning());
        let file = FileContext { source: source.clone(), layout, constants };
        Ok(FileStart { file, keys, lines_before, problems, findings, settings, is_shared: false })
    }
}
