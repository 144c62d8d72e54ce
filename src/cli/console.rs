//! Everything that is written to standard error.

use std::collections::HashMap;
use std::io::{IsTerminal, Write};
use std::time::Duration;

use indicatif::ProgressStyle;

use crate::escape::{path_text, printable};
use crate::pipeline::{Observer, Progress};
use crate::problem::{Failure, Problem, Severity};

/// A job shorter than this shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(300);
/// Up to this many files with the same error get a line each.
const ERRORS_APART: usize = 10;

/// There is nowhere left to report that standard error is closed.
pub(super) fn print(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub(super) fn error(error: &Failure) {
    let message = error.to_message().worded(crate::api::as_flag);
    let lines: Vec<_> = match error {
        // A caret diagram and a compiler's log keep their lines.
        Failure::Expression(_) | Failure::Device(_) => {
            message.lines().map(|line| printable(&line.replace('\t', " ")).into_owned()).collect()
        }
        _ => vec![printable(&message).into_owned()],
    };
    print(&format!("error: {}\n", lines.join("\n")));
}

pub(super) fn label(severity: Severity) -> &'static str {
    match severity {
        Severity::Note => "note",
        Severity::Warning => "warning",
        Severity::Error => "error",
    }
}

/// Off a terminal notes are left out, so that a clean scheduled run is silent.
pub(super) fn problems(problems: &[Problem], quiet: bool) {
    let shows = |problem: &&Problem| match problem.severity {
        Severity::Error => true,
        Severity::Warning => !quiet,
        Severity::Note => !quiet && std::io::stderr().is_terminal(),
    };
    print(&summarise(problems.iter().filter(shows)));
}

/// The same problem on many files is one line with a count. Errors come last, where they are seen.
fn summarise<'a>(problems: impl Iterator<Item = &'a Problem>) -> String {
    let (mut groups, mut numbers) = (Vec::<Vec<&Problem>>::new(), HashMap::new());
    for problem in problems {
        let wording =
            (problem.severity == Severity::Error).then_some((problem.line, &problem.message));
        let number =
            *numbers.entry((problem.severity, &problem.kind, wording)).or_insert(groups.len());
        groups.resize_with(groups.len().max(number + 1), Vec::new);
        groups[number].push(problem);
    }
    groups.sort_by_key(|group| group[0].severity as u8);
    let mut text = String::new();
    for group in groups {
        let label = label(group[0].severity);
        let is_error = group[0].severity == Severity::Error;
        if group.len() == 1 || (is_error && group.len() <= ERRORS_APART) || group[0].file.is_none()
        {
            text.extend(group.iter().map(|problem| format!("{label}: {problem}\n")));
            continue;
        }
        let next = group[1].file.as_deref().map(path_text).unwrap_or_default();
        let others = if group.len() == 2 { "" } else { " and others, which --report lists" };
        text += &format!(
            "{label}: {} ({} files: also {}{others})\n",
            group[0],
            group.len(),
            printable(&next)
        );
    }
    text
}

pub(super) struct ProgressBar {
    is_wanted: bool,
    bar: Option<indicatif::ProgressBar>,
}

impl ProgressBar {
    pub fn new(quiet: bool) -> Self {
        Self { is_wanted: !quiet && std::io::stderr().is_terminal(), bar: None }
    }
}

impl Observer for ProgressBar {
    fn progress(&mut self, progress: &Progress) {
        if self.is_wanted && progress.elapsed >= BAR_DELAY {
            let bar = self.bar.get_or_insert_with(|| {
                let style = ProgressStyle::with_template(
                    "{wide_bar} {decimal_bytes}/{decimal_total_bytes}  {msg}",
                );
                indicatif::ProgressBar::no_length()
                    .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            });
            bar.set_length(progress.bytes_expected);
            bar.set_position(progress.bytes_done);
            bar.set_message(format!(
                "{}/{} files  {:.0} s left",
                progress.files_done,
                progress.files_found,
                progress.seconds_left().ceil()
            ));
        }
    }

    fn will_write(&mut self) {
        self.is_wanted = false;
        self.bar.take().inspect(|bar| bar.finish_and_clear());
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        self.will_write();
    }
}
