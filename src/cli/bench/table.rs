//! The results for people: a small table for each experiment, and its conclusion.

use std::fmt;

use super::BenchResults;
use super::figures::{Experiment, Figure, FigureRow, Spread, size};
use crate::escape::printable;

const LINE_WIDTH: usize = 100;
/// The figures that are shown with their spread. The others are parts of these, or follow from them.
const MAIN_FIGURES: [&str; 2] = ["device", "job"];

impl fmt::Display for BenchResults {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.device {
            Some(info) => writeln!(
                out,
                "Device:  {}",
                printable(&format!("{} ({}, driver {})", info.name, info.platform, info.driver))
            ),
            None => writeln!(out, "Device:  none; `floatmill devices` says what to install"),
        }?;
        writeln!(out, "Threads: {}\nData:    {}", self.threads, self.data)?;
        writeln!(
            out,
            "Figures are medians ± half the spread between the quartiles. Every run's result is checked."
        )?;
        self.experiments.iter().try_for_each(|experiment| experiment.fmt(out))
    }
}

impl fmt::Display for Experiment {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "\n{}: {}", self.name, self.subject)?;
        let mut names = Vec::new();
        for figure in self.rows.iter().flat_map(|row| &row.figures) {
            if !names.contains(&figure.name) {
                names.push(figure.name);
            }
        }
        if !self.rows.is_empty() {
            let header = ["case", "size"].iter().chain(&names).map(|name| name.to_string());
            let lines = self.rows.iter().map(|row| cells(row, &names));
            write_aligned(out, &[header.collect()].into_iter().chain(lines).collect::<Vec<_>>())?;
        }
        let left_out = self.left_out.iter().map(|part| format!("Left out: {part}."));
        self.conclusion
            .iter()
            .cloned()
            .chain(left_out)
            .try_for_each(|text| write_wrapped(out, &text))
    }
}

fn cells(row: &FigureRow, names: &[&str]) -> Vec<String> {
    let cell = |name: &&str| {
        let Some(Figure { unit, spread, .. }) = row.figure(name) else { return "-".into() };
        let Spread { median, low, high, runs } = *spread;
        let shown = unit.show(median);
        if *name != row.figures[0].name && !MAIN_FIGURES.contains(name) {
            shown
        } else if runs == 1 {
            format!("{shown} once")
        } else {
            format!("{shown} {:>4}", format!("±{:.0}%", 50.0 * (high - low) / median))
        }
    };
    [row.case.clone(), size(row.bytes as f64)].into_iter().chain(names.iter().map(cell)).collect()
}

/// The first column to the left, the others to the right.
fn write_aligned(out: &mut fmt::Formatter, lines: &[Vec<String>]) -> fmt::Result {
    let width =
        |column: usize| lines.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0);
    for cells in lines {
        write!(out, "  {:<1$}", cells[0], width(0))?;
        for (column, cell) in cells.iter().enumerate().skip(1) {
            write!(out, "  {cell:>0$}", width(column))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn write_wrapped(out: &mut fmt::Formatter, text: &str) -> fmt::Result {
    let mut line = String::from(" ");
    for word in printable(text).split(' ') {
        if line.chars().count() + word.chars().count() >= LINE_WIDTH {
            writeln!(out, "{}", std::mem::replace(&mut line, " ".into()))?;
        }
        line.extend([" ", word]);
    }
    writeln!(out, "{line}")
}
