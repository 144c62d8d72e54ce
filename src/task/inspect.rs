//! Groups files by how they are read, so that the odd ones stand out.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::data::{Field, Setting};
use crate::engine::{Outputs, RowForm};
use crate::pipeline::{Consumer, FileResult, Outcome, Rows};
use crate::problem::{Message, OptionName, Problem, ProblemKind, Result, Wording, message};
use crate::text::time::Temporal;
use crate::text::{Reason, Temporals};

/// How many of a group's files are named.
const EXAMPLES: usize = 5;
/// How many different texts of a setting are kept, and of how many settings beyond the first file's.
const SETTING_TEXTS: usize = 3;
const MOST_SETTINGS: usize = 500;

/// How a job's files are read. It displays as `floatmill inspect` prints it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inspection {
    /// The files that are read alike, the largest group first.
    pub groups: Vec<FileGroup>,
}

/// Files with the same dialect, the same fields and the same kinds of problem.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileGroup {
    /// How many files there are.
    pub files: u64,
    /// The first few of them.
    pub examples: Vec<PathBuf>,
    /// How they are read, in words, or else that they are not.
    pub description: String,
    /// The fewest and the most rows that a file has. `None` if the files cannot be read.
    pub rows: Option<RangeInclusive<u64>>,
    /// The problems of the first file.
    pub problems: Vec<Problem>,
    pub(crate) fields: Vec<Field>,
    /// The first value of each numeric field of the first file.
    pub(crate) first_row: Vec<f64>,
    /// How each field of times or clock readings is written, by its index.
    pub(crate) times: Vec<(usize, String)>,
    /// The rules that decided how the first file is read, if the job asks for them.
    pub(crate) reasons: Vec<Reason>,
    settings: Vec<Setting>,
    /// What all its files say, by the name of the setting.
    pub(crate) all_settings: IndexMap<String, SettingTexts, RandomState>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct SettingTexts {
    /// How many files have the setting, and the number among its group of the last that does.
    pub files: u64,
    last_file: u64,
    /// The first few different texts, and whether there are more.
    pub texts: Vec<String>,
    pub has_more: bool,
}

impl FileGroup {
    /// The name of each field, numeric or not, where it has one.
    pub fn names(&self) -> impl Iterator<Item = Option<&str>> {
        self.fields.iter().map(|field| field.name.as_deref())
    }

    /// The name and the text of each setting above the first file's table, such as `Rate: 100`.
    pub fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.settings.iter().map(|setting| (setting.name.as_str(), setting.text.as_str()))
    }

    /// The name of each rule that decided how the files are read, under
    /// [`Job::why`](crate::Job::why).
    pub fn rules(&self) -> impl Iterator<Item = &str> {
        self.reasons.iter().map(|reason| reason.rule)
    }

    /// Adds the settings of its latest file. Of two with one name the first counts, as in a job.
    fn add_settings(&mut self, settings: &[Setting]) {
        for Setting { name, text } in settings {
            if !self.all_settings.contains_key(name)
                && (self.files == 1 || self.all_settings.len() < MOST_SETTINGS)
            {
                self.all_settings.insert(name.clone(), SettingTexts::default());
            }
            let Some(seen) =
                self.all_settings.get_mut(name).filter(|seen| seen.last_file < self.files)
            else {
                continue;
            };
            (seen.files, seen.last_file) = (seen.files + 1, self.files);
            if !seen.texts.contains(text) {
                seen.has_more = seen.texts.len() == SETTING_TEXTS;
                seen.texts.extend((!seen.has_more).then(|| text.clone()));
            }
        }
    }
}

/// What the files of a group have in common.
#[derive(PartialEq, Eq, Hash)]
struct GroupTraits {
    description: String,
    problems: Vec<ProblemKind>,
    fields: Vec<Field>,
    times: Vec<(usize, Message)>,
    rules: Vec<&'static str>,
}

impl GroupTraits {
    fn of(result: &FileResult) -> Self {
        let table = result.description.as_ref().filter(|_| result.is_ok());
        let description = match (result.outcome, table) {
            (_, Some(table)) if table.lines_before == 0 => table.layout.dialect.describe(),
            (_, Some(table)) => {
                format!(
                    "{}, data from line {}",
                    table.layout.dialect.describe(),
                    table.lines_before + 1
                )
            }
            (Outcome::Skipped | Outcome::Postponed, _) => "skipped".into(),
            _ => "cannot be read".into(),
        };
        Self {
            description,
            rules: reasons(result).iter().map(|reason| reason.rule).collect(),
            problems: result.problems.iter().map(|problem| problem.kind).collect(),
            fields: table.map_or(Vec::new(), |table| table.layout.dialect.fields.clone()),
            times: table.map_or(Vec::new(), |table| describe_times(&table.layout.temporals)),
        }
    }
}

/// The rules explain a file that has failed, too.
fn reasons(result: &FileResult) -> &[Reason] {
    result.description.as_ref().map_or(&[], |table| &table.reasons)
}

fn settings(result: &FileResult) -> &[Setting] {
    result.description.as_ref().filter(|_| result.is_ok()).map_or(&[], |table| &table.settings)
}

fn describe_times(temporals: &Temporals) -> Vec<(usize, Message)> {
    let describe = |(field, temporal): &(usize, Result<Temporal, Message>)| match temporal {
        Ok(temporal) => (*field, temporal.describe().into()),
        Err(_) => (*field, message!("dates whose order needs {}", OptionName::DateOrder)),
    };
    temporals.iter().map(describe).collect()
}

pub(crate) struct Inspect {
    groups: Vec<FileGroup>,
    places: HashMap<GroupTraits, usize>,
    wording: Wording,
}

impl Inspect {
    pub fn new(wording: Wording) -> Self {
        Self { groups: Vec::new(), places: HashMap::new(), wording }
    }

    pub fn outputs(&self) -> Outputs {
        Outputs { rows: Some(RowForm::Sample), describes: true, ..Outputs::default() }
    }

    pub fn finish(mut self) -> Inspection {
        self.groups.sort_by_key(|group| Reverse(group.files));
        Inspection { groups: self.groups }
    }

    /// The group that a file starts, before the file is counted in it.
    fn empty_group(
        &self,
        traits: &GroupTraits,
        result: &FileResult,
        rows: &mut Rows,
    ) -> Result<FileGroup> {
        let worded = |it: &Problem| it.clone().in_file(&result.source.path).worded(self.wording);
        let mut first_row = rows.values.joined()?;
        first_row.truncate(result.columns.len());
        Ok(FileGroup {
            files: 0,
            examples: Vec::new(),
            description: traits.description.clone(),
            rows: None,
            problems: result.problems.iter().map(worded).collect(),
            fields: traits.fields.clone(),
            first_row,
            times: traits
                .times
                .iter()
                .map(|(field, how)| (*field, how.worded(self.wording)))
                .collect(),
            reasons: reasons(result).to_vec(),
            all_settings: IndexMap::default(),
            settings: settings(result).to_vec(),
        })
    }
}

impl Consumer for Inspect {
    fn file(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()> {
        let traits = GroupTraits::of(result);
        let place = self.places.get(&traits).copied().unwrap_or(self.groups.len());
        if place == self.groups.len() {
            self.groups.push(self.empty_group(&traits, result, rows)?);
            self.places.insert(traits, place);
        }
        let group = &mut self.groups[place];
        group.files += 1;
        group.add_settings(settings(result));
        if group.examples.len() < EXAMPLES {
            group.examples.push(result.source.path.clone());
        }
        if result.is_ok() {
            let (least, most) = group.rows.take().map_or((u64::MAX, 0), RangeInclusive::into_inner);
            group.rows = Some(least.min(result.rows)..=most.max(result.rows));
        }
        Ok(())
    }
}
