//! Lays summaries out as a table, long or wide, and as a chart.

use super::matching::grown;
use super::{GroupBy, StatsRequest, Summary};
use crate::output::{AtomicFile, Cell, Curve, Kind, Panel, TableWriter, chart_svg};
use crate::problem::{Failure, Result, message};
use crate::reduce::{Measure, Merged, Statistic};

/// All summaries, for the layouts that cannot start before the last is known.
#[derive(Default)]
struct Matrix {
    groups: Vec<String>,
    /// By column number: the name, and the values of each group in turn. Groups that lack the
    /// column have NaN, and those at the end may have nothing.
    columns: Vec<(String, Vec<f64>)>,
}

pub(crate) struct StatsTable<'a> {
    request: &'a StatsRequest,
    writer: TableWriter,
    wide: bool,
    plot: Option<AtomicFile>,
    has_header: bool,
    matrix: Matrix,
}

fn kind(statistic: &Statistic) -> Kind {
    if matches!(statistic.measure, Measure::Count | Measure::Missing) {
        Kind::Count
    } else {
        Kind::Number
    }
}

fn cell<'a>(statistic: &Statistic, value: f64) -> Cell<'a> {
    match kind(statistic) {
        Kind::Count if value.is_nan() => Cell::Empty,
        Kind::Count => Cell::Count(value as u64),
        _ => Cell::Number(value),
    }
}

fn group_cell(by: GroupBy, group: &str) -> Option<Cell<'_>> {
    match by {
        GroupBy::All => None,
        GroupBy::Row => group.parse().ok().map(Cell::Count),
        _ => Some(Cell::Text(group)),
    }
}

impl<'a> StatsTable<'a> {
    /// The request must have `matches_columns` if there is a plot or the table is wide.
    pub fn new(
        request: &'a StatsRequest,
        writer: TableWriter,
        wide: bool,
        plot: Option<AtomicFile>,
    ) -> Result<Self> {
        if plot.is_some() && request.by == GroupBy::All {
            return Err(Failure::Usage(
                "--by all leaves one point, so there is nothing to plot; use --by file, dir or row"
                    .into(),
            ));
        }
        let names: Vec<_> = request.statistics.iter().map(|statistic| &statistic.name).collect();
        if let Some((_, name)) =
            names.iter().enumerate().find(|(index, name)| names[..*index].contains(name))
        {
            return Err(Failure::Usage(message!("statistic '{name}' is asked for twice")));
        }
        Ok(Self { request, writer, wide, plot, has_header: false, matrix: Matrix::default() })
    }

    pub fn add(&mut self, summary: &Summary) -> Result<()> {
        if self.wide || self.plot.is_some() {
            self.matrix.add(summary);
        }
        if self.wide {
            return Ok(());
        }
        self.long_header()?;
        let mut cells = Vec::with_capacity(summary.values.len() + 2);
        cells.extend(
            group_cell(self.request.by, summary.group)
                .into_iter()
                .chain([Cell::Text(summary.column)]),
        );
        cells.extend(
            self.request
                .statistics
                .iter()
                .zip(summary.values)
                .map(|(statistic, &value)| cell(statistic, value)),
        );
        self.writer.row(&cells)
    }

    fn header(&mut self, rest: impl Iterator<Item = (String, Kind)>) -> Result<()> {
        let kind = if self.request.by == GroupBy::Row { Kind::Count } else { Kind::Text };
        let group = self.request.by.heading().map(|heading| (heading.to_owned(), kind));
        self.has_header = true;
        self.writer.header(&group.into_iter().chain(rest).collect::<Vec<_>>())
    }

    /// Written with the first row, so that a job with no result prints nothing.
    fn long_header(&mut self) -> Result<()> {
        if self.has_header {
            return Ok(());
        }
        let statistics = self
            .request
            .statistics
            .iter()
            .map(|statistic| (statistic.name.clone(), kind(statistic)));
        self.header([("column".to_owned(), Kind::Text)].into_iter().chain(statistics))
    }

    fn write_wide(&mut self, matrix: &Matrix) -> Result<()> {
        let statistics = &self.request.statistics;
        let features = || {
            matrix.columns.iter().flat_map(|column| {
                statistics.iter().enumerate().map(move |statistic| (column, statistic))
            })
        };
        self.header(features().map(|((column, _), (_, statistic))| {
            (format!("{column}_{}", statistic.name), kind(statistic))
        }))?;
        for (row, group) in matrix.groups.iter().enumerate() {
            let values = features().map(|((_, values), (index, statistic))| {
                cell(
                    statistic,
                    values.get(row * statistics.len() + index).copied().unwrap_or(f64::NAN),
                )
            });
            self.writer.row(
                &group_cell(self.request.by, group).into_iter().chain(values).collect::<Vec<_>>(),
            )?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        let matrix = std::mem::take(&mut self.matrix);
        if self.wide { self.write_wide(&matrix) } else { self.long_header() }?;
        if let Some(plot) = &mut self.plot {
            plot.write_whole(chart_svg(&matrix.panels(self.request)).as_bytes())?;
        }
        self.writer.finish()?;
        self.plot.map_or(Ok(()), AtomicFile::commit)
    }
}

impl Matrix {
    fn add(&mut self, summary: &Summary) {
        if summary.starts_group {
            self.groups.push(summary.group.to_owned());
        }
        if let Some(number) = summary.column_number {
            let (name, values) = grown(&mut self.columns, number);
            if name.is_empty() {
                summary.column.clone_into(name);
            }
            values.resize((self.groups.len() - 1) * summary.values.len(), f64::NAN);
            values.extend_from_slice(summary.values);
        }
    }

    /// A panel for each column and statistic. Counts are drawn only if there is nothing else,
    /// and by row the mean takes the sd, or else the extremes, as its band.
    fn panels(&self, request: &StatsRequest) -> Vec<Panel> {
        let statistics = &request.statistics;
        let find = |merged| {
            statistics.iter().position(|statistic| statistic.measure == Measure::Merged(merged))
        };
        let by_row = request.by == GroupBy::Row;
        let mean = find(Merged::Mean).filter(|_| by_row);
        let (sd, extremes) =
            (mean.and(find(Merged::Sd)), mean.and(find(Merged::Min).zip(find(Merged::Max))));
        let in_band = |index| {
            Some(index) == sd || extremes.is_some_and(|(min, max)| index == min || index == max)
        };
        let is_number = |index: &usize| matches!(kind(&statistics[*index]), Kind::Number);
        let only_counts = !(0..statistics.len()).any(|index| is_number(&index));
        let drawn = (0..statistics.len())
            .filter(|index| (only_counts || is_number(index)) && !in_band(*index));
        let mut panels = Vec::new();
        for ((column, values), index) in
            self.columns.iter().flat_map(|column| drawn.clone().map(move |index| (column, index)))
        {
            let curve = |index: usize| values.iter().skip(index).step_by(statistics.len()).copied();
            let shifted = |sd, sign: f64| {
                curve(index).zip(curve(sd)).map(|(mean, sd)| mean + sign * sd).collect()
            };
            let (label, band) = match (Some(index) == mean, sd, extremes) {
                (true, Some(sd), _) => {
                    ("mean ± sd".into(), Some((shifted(sd, -1.0), shifted(sd, 1.0))))
                }
                (true, _, Some((min, max))) => {
                    ("mean, min to max".into(), Some((curve(min).collect(), curve(max).collect())))
                }
                _ => (statistics[index].name.clone(), None),
            };
            let y: Vec<f64> = curve(index).collect();
            panels.push(Panel {
                title: format!("{column}: {label}"),
                x_label: request.by.heading().unwrap_or_default().into(),
                y_label: statistics[index].name.clone(),
                tick_names: if by_row { Vec::new() } else { self.groups.clone() },
                series: vec![Curve { label, x: (0..y.len()).map(|x| x as f64).collect(), y, band }],
                ..Panel::default()
            });
        }
        panels
    }
}
