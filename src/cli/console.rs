//! Everything that is written to standard error.

use std::collections::HashMap;
use std::io::{IsTerminal, Write};
use std::time::Duration;

use indicatif::ProgressStyle;

use crate::Error;
use crate::escape::{path_text, printable};
use crate::pipeline::{Observer, Progress};
use crate::problem::{Problem, Severity};

/// A job shorter than this shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(300);
/// The most lines that the errors of one kind get, beside one that counts the rest.
const ERRORS_APART: usize = 10;

/// If standard error is closed, there is nowhere left to say so.
pub(super) fn print(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub(super) fn error(error: &anyhow::Error) {
    let message = format!("{error:#}");
    let lines: Vec<_> = match error.downcast_ref() {
        // A caret diagram and a compiler's log keep their lines.
        Some(Error::Expression(_) | Error::Device(_)) => {
            message.lines().map(|line| printable(&line.replace('\t', " ")).into_owned()).collect()
        }
        _ => vec![printable(&message).into_owned()],
    };
    print(&format!("error: {}\n", lines.join("\n")));
}

/// Off a terminal notes are left out, so that a clean scheduled run is silent.
pub(super) fn problems<'a>(problems: impl Iterator<Item = &'a Problem>, quiet: bool) {
    let least = match (quiet, std::io::stderr().is_terminal()) {
        (true, _) => Severity::Error,
        (false, false) => Severity::Warning,
        (false, true) => Severity::Note,
    };
    print(&summarise(problems.filter(|problem| problem.severity >= least)));
}

/// Gives each kind of problem a few lines, however many files have it. Errors come last, where
/// they are seen.
fn summarise<'a>(problems: impl Iterator<Item = &'a Problem>) -> String {
    let mut kinds = grouped(problems, |problem| (problem.severity, problem.kind));
    kinds.sort_by_key(|kind| kind[0].severity);
    let lines = kinds.iter().flat_map(|kind| {
        let lines = match kind[0] {
            Problem { file: None, .. } => kind.iter().map(|problem| problem.to_string()).collect(),
            Problem { severity: Severity::Error, .. } => error_lines(kind),
            Problem { file, .. } if kind.iter().all(|problem| problem.file == *file) => {
                kind.iter().take(ERRORS_APART).map(|problem| problem.to_string()).collect()
            }
            _ => vec![one_line(kind)],
        };
        lines.into_iter().map(|line| format!("{}: {line}\n", <&str>::from(kind[0].severity)))
    });
    lines.collect()
}

/// The problems that have the same key, in the order of the first of each.
fn grouped<'a, K: Eq + std::hash::Hash>(
    problems: impl Iterator<Item = &'a Problem>,
    key: impl Fn(&'a Problem) -> K,
) -> Vec<Vec<&'a Problem>> {
    let (mut groups, mut places) = (Vec::<Vec<_>>::new(), HashMap::new());
    for problem in problems {
        let place = *places.entry(key(problem)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(problem);
    }
    groups
}

/// A few files with the same error get a line each, and many share one.
fn error_lines(errors: &[&Problem]) -> Vec<String> {
    let alike = grouped(errors.iter().copied(), |error| (error.line, &error.cause));
    let sharing = alike
        .iter()
        .flat_map(|same| same.chunks(if same.len() > ERRORS_APART { same.len() } else { 1 }));
    let shown: Vec<_> = sharing.take(ERRORS_APART).collect();
    let mut lines: Vec<_> = shown.iter().map(|same| one_line(same)).collect();
    match errors.len() - shown.iter().map(|same| same.len()).sum::<usize>() {
        0 => {}
        1 => lines.push("1 more file has an error of this kind, which --report lists".into()),
        more => {
            lines.push(format!("{more} more files have errors of this kind, which --report lists"))
        }
    }
    lines
}

/// The first of some like problems, and how many files have them.
fn one_line(problems: &[&Problem]) -> String {
    let files = grouped(problems.iter().copied(), |problem| &problem.file);
    let problems: Vec<_> = files.iter().map(|of_file| of_file[0]).collect();
    let [first, second, rest @ ..] = &problems[..] else { return problems[0].to_string() };
    let second = second.file.as_deref().map(path_text).unwrap_or_default();
    let others = if rest.is_empty() { "" } else { " and others, which --report lists" };
    format!("{first} ({} files: also {}{others})", problems.len(), printable(&second))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::as_flag;
    use crate::problem::ProblemKind;

    fn on_files(count: u64, problem: impl Fn(u64) -> Problem) -> impl Iterator<Item = Problem> {
        (0..count)
            .map(move |file| problem(file).in_file(format!("f{file}").as_ref()).worded(as_flag))
    }

    #[test]
    fn one_warning_on_many_files_is_one_line_and_a_few_errors_are_each_named() {
        let errors = on_files(2, |_| Problem::error(ProblemKind::BadLine, "bad").at(3));
        let warnings = on_files(500, |_| Problem::warning(ProblemKind::Footer, "odd\x1b"));
        let text = summarise(errors.chain(warnings).collect::<Vec<_>>().iter());
        let lines: Vec<_> = text.lines().collect();
        assert!(lines[0].starts_with("warning: f0: odd") && lines[0].contains("500 files"));
        assert!(!text.contains('\x1b'));
        assert_eq!(lines[1..], ["error: f0:3: bad", "error: f1:3: bad"]);
    }

    #[test]
    fn a_file_with_two_warnings_of_one_kind_counts_once() {
        let twice = |files| {
            let warn = |text| on_files(files, move |_| Problem::warning(ProblemKind::Footer, text));
            summarise(warn("odd").chain(warn("odder")).collect::<Vec<_>>().iter())
        };
        assert_eq!(twice(1), "warning: f0: odd\nwarning: f0: odder\n");
        assert_eq!(twice(2), "warning: f0: odd (2 files: also f1)\n");
    }

    #[test]
    fn many_errors_that_all_differ_get_a_few_lines_and_hide_no_other_kind() {
        let bad_lines = on_files(1000, |file| Problem::error(ProblemKind::BadLine, "bad").at(file));
        let unreadable = on_files(1, |_| Problem::error(ProblemKind::Unreadable, "gone"));
        let text = summarise(bad_lines.chain(unreadable).collect::<Vec<_>>().iter());
        let lines: Vec<_> = text.lines().collect();
        assert_eq!((lines.len(), lines[9], lines[11]), (12, "error: f9:9: bad", "error: f0: gone"));
        assert!(lines[10].starts_with("error: 990 more files"));
    }
}
