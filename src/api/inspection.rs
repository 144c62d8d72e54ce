//! An inspection as text.

use std::fmt;

use crate::data::FieldKind;
use crate::escape::{path_text, printable};
use crate::task::{FileGroup, Inspection};
use crate::text::{Reason, RuleSubject};

const FIELDS_SHOWN: usize = 24;
const SETTING_LETTERS: usize = 40;
/// A group is odd when the largest has this many times its files.
const ODD_RATIO: u64 = 5;

impl fmt::Display for Inspection {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (index, group) in self.groups.iter().enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            if group.files * ODD_RATIO <= self.groups[0].files {
                write!(out, "ODD ")?;
            }
            write_files(group, out)?;
            write_fields(group, out)?;
            write_settings(group, out)?;
            write_reasons(group, out)?;
            group.problems.iter().try_for_each(|problem| writeln!(out, "  {problem}"))?;
        }
        Ok(())
    }
}

fn write_files(group: &FileGroup, out: &mut fmt::Formatter) -> fmt::Result {
    let files = if group.files == 1 { "file" } else { "files" };
    write!(out, "{} {files}: {}", group.files, printable(&group.description))?;
    match &group.rows {
        Some(rows) if rows.start() == rows.end() => write!(out, "; rows: {}", rows.start())?,
        Some(rows) => write!(out, "; rows: {} to {}", rows.start(), rows.end())?,
        None => {}
    }
    let names: Vec<_> = group.examples.iter().map(|path| path_text(path)).collect();
    write!(out, "\n  {}", printable(&names.join(", ")))?;
    match group.files - names.len() as u64 {
        0 => writeln!(out),
        more => writeln!(out, " and {more} more"),
    }
}

/// Writes a line for each field: its position, its name, and its first value or why it has none.
fn write_fields(group: &FileGroup, out: &mut fmt::Formatter) -> fmt::Result {
    let names = group.names().take(FIELDS_SHOWN).map(|name| printable(name.unwrap_or_default()));
    let names: Vec<_> = names.collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    let mut values = group.first_row.iter();
    for (position, (field, name)) in (1..).zip(group.fields.iter().zip(&names)) {
        write!(out, "  c{position:<3} {name:width$}  ")?;
        match field.kind {
            FieldKind::Text => {
                match group.times.iter().find(|&&(field, _)| field + 1 == position) {
                    Some((_, how)) => writeln!(out, "{}; left out unless named", printable(how)),
                    None => writeln!(out, "text, left out"),
                }
            }
            FieldKind::Empty => writeln!(out, "empty"),
            FieldKind::Number => match values.next() {
                Some(value) if value.is_nan() => writeln!(out, "numbers, first missing"),
                Some(value) => writeln!(out, "numbers, first {value:?}"),
                None => writeln!(out, "numbers"),
            },
        }?;
    }
    match group.fields.len() - names.len() {
        0 => Ok(()),
        more => writeln!(out, "  and {more} more fields"),
    }
}

/// Writes a line for each setting, with the first texts that the group's files give it.
fn write_settings(group: &FileGroup, out: &mut fmt::Formatter) -> fmt::Result {
    for (name, seen) in &group.all_settings {
        let shown = |text: &String| match text.char_indices().nth(SETTING_LETTERS) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text.clone(),
        };
        let texts: Vec<_> =
            seen.texts.iter().map(shown).chain(seen.has_more.then(|| "...".into())).collect();
        let quote = if name.contains('"') { '\'' } else { '"' };
        write!(
            out,
            "  meta({quote}{}{quote})  {}",
            printable(name),
            printable(&texts.join(" | "))
        )?;
        match seen.files {
            files if files < group.files => writeln!(out, "  (in {files} of the files)"),
            _ => writeln!(out),
        }?;
    }
    Ok(())
}

/// Writes a line for each rule that decided something about the group's first file.
fn write_reasons(group: &FileGroup, out: &mut fmt::Formatter) -> fmt::Result {
    group.reasons.iter().try_for_each(|Reason { rule, says, subject }| match subject {
        RuleSubject::File => writeln!(out, "  rule {rule}: {says}"),
        RuleSubject::Line(line) => writeln!(out, "  rule {rule}, at line {}: {says}", line + 1),
        RuleSubject::Field(field) => writeln!(out, "  rule {rule}, at c{}: {says}", field + 1),
    })
}
