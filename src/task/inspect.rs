//! Groups files by how they are read, so that the odd ones stand out.

use std::cmp::Reverse;
use std::fmt::{self, Write};

use super::matching::Groups;
use crate::data::FieldKind;
use crate::escape::printable;
use crate::pipeline::{Consumer, FileResult, Goal, Outcome, RowForm, Rows};
use crate::problem::Result;
use crate::text::Dialect;

/// How many of a group's files are named, and how many of its columns shown.
const FILES_SHOWN: usize = 5;
const COLUMNS_SHOWN: usize = 24;
/// A group is odd when the largest has this many times its files.
const ODD_RATIO: u64 = 5;

#[derive(Default)]
struct Group {
    files: u64,
    names: Vec<String>,
    rows: Option<(u64, u64)>,
    /// How its first file is read.
    heading: String,
    details: String,
}

pub(crate) struct Inspection {
    groups: Groups<Group>,
}

impl Inspection {
    pub fn new() -> Self {
        Self { groups: Groups::new() }
    }

    pub fn goal(&self) -> Goal {
        Goal { rows: Some(RowForm::Sample), ..Goal::default() }
    }
}

impl Consumer for Inspection {
    fn file(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()> {
        let reading = result.reading.as_ref().filter(|_| result.is_ok());
        let heading = match (result.outcome, reading) {
            (_, Some((dialect, 0))) => dialect.describe(),
            (_, Some((dialect, lines))) => {
                format!("{}, data from line {}", dialect.describe(), lines + 1)
            }
            (Outcome::Skipped | Outcome::Postponed, _) => "skipped".into(),
            _ => "cannot be read".into(),
        };
        let kinds: Vec<_> = result.problems.iter().map(|problem| &problem.kind).collect();
        let key = format!("{heading} {kinds:?} {:?}", reading.map(|(dialect, _)| &dialect.fields));
        let group = self.groups.get(key);
        if group.files == 0 {
            group.heading = heading;
            if let Some((dialect, _)) = reading {
                let samples = rows.values.joined()?;
                group.details = columns(dialect, &samples);
            }
            for problem in &result.problems {
                let _ = writeln!(
                    group.details,
                    "  {}",
                    problem.clone().in_file(&result.source.path).worded(crate::api::as_flag)
                );
            }
        }
        group.files += 1;
        if group.names.len() < FILES_SHOWN {
            group.names.push(printable(&result.source.shown()).into_owned());
        }
        if result.is_ok() {
            let (least, most) = group.rows.unwrap_or((u64::MAX, 0));
            group.rows = Some((least.min(result.rows), most.max(result.rows)));
        }
        Ok(())
    }
}

/// A line for each field: its position, its name, and its first value or why it has none.
fn columns(dialect: &Dialect, first_row: &[f64]) -> String {
    let (mut text, mut values) = (String::new(), first_row.iter());
    let shown = &dialect.fields[..dialect.fields.len().min(COLUMNS_SHOWN)];
    let names: Vec<_> =
        shown.iter().map(|field| printable(field.name.as_deref().unwrap_or_default())).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    for (index, (field, name)) in shown.iter().zip(&names).enumerate() {
        let content = match field.kind {
            FieldKind::Text => "text, left out".into(),
            FieldKind::Empty => "empty".into(),
            FieldKind::Number => match values.next() {
                Some(value) if value.is_nan() => "numbers, first missing".into(),
                Some(value) => format!("numbers, first {value:?}"),
                None => "numbers".into(),
            },
        };
        let _ = writeln!(text, "  c{:<3} {name:width$}  {content}", index + 1);
    }
    if dialect.fields.len() > shown.len() {
        let _ = writeln!(text, "  and {} more fields", dialect.fields.len() - shown.len());
    }
    text
}

impl fmt::Display for Inspection {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut groups: Vec<&Group> = self.groups.all.iter().map(|(_, group)| group).collect();
        groups.sort_by_key(|group| Reverse(group.files));
        for (index, group) in groups.iter().enumerate() {
            let odd = if group.files * ODD_RATIO <= groups[0].files { "ODD " } else { "" };
            let files = if group.files == 1 { "file" } else { "files" };
            let rows = match group.rows {
                Some((least, most)) if least == most => format!("; rows: {least}"),
                Some((least, most)) => format!("; rows: {least} to {most}"),
                None => String::new(),
            };
            let more = match group.files - group.names.len() as u64 {
                0 => String::new(),
                more => format!(" and {more} more"),
            };
            writeln!(
                out,
                "{}{odd}{} {files}: {}{rows}",
                if index > 0 { "\n" } else { "" },
                group.files,
                printable(&group.heading)
            )?;
            write!(out, "  {}{more}\n{}", group.names.join(", "), group.details)?;
        }
        Ok(())
    }
}
