//! Histograms of each column. Without a range, a first pass over the files finds one.

use std::sync::Arc;

use super::matching::{ColumnIndex, Groups, grown};
use super::{GroupBy, Plan};
use crate::output::{Cell, Histogram, Kind, TableWriter};
use crate::pipeline::{Consumer, FileResult, Goal, Inputs, Report, Rows, Run};
use crate::problem::{Failure, ProblemKind, Result, message};
use crate::reduce::{Bins, Needs, Partial};
use crate::source::Selector;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct HistRequest {
    pub bins: usize,
    pub range: Option<(f64, f64)>,
    /// Not `Row`. Groups share their edges.
    pub by: GroupBy,
}

pub(crate) struct Hist {
    request: HistRequest,
    index: ColumnIndex,
    /// By column number. The last serves every further column.
    bins: Vec<Bins>,
    /// Counts by column number.
    groups: Groups<Vec<Vec<u64>>>,
}

impl HistRequest {
    fn bins(&self, (low, high): (f64, f64), what: &str) -> Result<Bins> {
        let bins = Bins::new(self.bins, low, high);
        bins.ok_or_else(|| Failure::Usage(message!("{what} runs from {low:?} to {high:?}, which cannot be cut into {} bins; give a finite, wider --range", self.bins)))
    }
}

impl Hist {
    pub fn new(request: HistRequest) -> Result<Self> {
        // NumPy's range for no data.
        let bins = vec![request.bins(request.range.unwrap_or((0.0, 1.0)), "--range")?];
        Ok(Self { request, index: ColumnIndex::default(), bins, groups: Groups::new() })
    }

    pub fn goal(&self) -> Goal {
        let (index, bins) = (self.index.clone(), self.bins.clone());
        Goal {
            bins: Some(Arc::new(move |column| {
                bins[index.find(column).unwrap_or(bins.len() - 1)].clone()
            })),
            ..Goal::default()
        }
    }

    /// For a request with no range: finds each column's, and then counts.
    pub fn read_twice(&mut self, plan: &Plan, run: &mut Run) -> Result<()> {
        let (mut ranges, mut sources, mut index) =
            (Vec::<Partial>::new(), Vec::new(), ColumnIndex::default());
        let mut survey = |result: &mut FileResult, _: &mut Rows| {
            if result.is_ok() {
                for (&number, partial) in index
                    .numbers(&result.columns, &mut result.problems)
                    .iter()
                    .zip(&result.partials)
                {
                    grown(&mut ranges, number).merge(partial);
                }
                // The second pass makes these problems again, all but the index's own.
                result.problems.retain(|problem| problem.kind == ProblemKind::MixedHeaders);
                sources.push(result.source.clone());
            }
            Ok(())
        };
        let inputs = Inputs::Walk {
            selector: Selector::new(plan.selection.clone())?,
            recall: None,
            keep_pipes: true,
        };
        plan.read_inputs(
            run,
            Goal { needs: Some(Needs::default()), ..Goal::default() },
            inputs,
            &mut survey,
        )?;
        for (number, range) in ranges.iter().enumerate() {
            let range = if range.count() == 0 { (0.0, 1.0) } else { (range.min(), range.max()) };
            self.bins.insert(
                number,
                self.request.bins(range, &format!("column '{}'", index.name(number)))?,
            );
        }
        self.index = index;
        let first = std::mem::take(&mut run.report);
        run.report = Report {
            files_ok: 0,
            bytes: 0,
            rows_cpu: 0,
            rows_opencl: 0,
            rows_parsed_on_device: 0,
            ..first
        };
        plan.read_inputs(run, self.goal(), Inputs::Again(sources), self)
    }

    fn each(&self) -> impl Iterator<Item = (&str, &str, Vec<f64>, &[u64])> {
        self.groups.all.iter().flat_map(move |(group, columns)| {
            columns.iter().enumerate().filter(|(_, counts)| !counts.is_empty()).map(
                move |(number, counts)| {
                    (
                        group.as_str(),
                        self.index.name(number),
                        self.bins[number.min(self.bins.len() - 1)].edges().collect(),
                        counts.as_slice(),
                    )
                },
            )
        })
    }

    /// Draws the histograms with `histogram_svg` or the like.
    pub fn draw(&self, draw: impl FnOnce(&[Histogram]) -> String) -> String {
        let title = |(group, column, _, _): (&str, &str, _, _)| {
            if group.is_empty() { column.to_owned() } else { format!("{group}: {column}") }
        };
        let titles: Vec<String> = self.each().map(title).collect();
        draw(
            &self
                .each()
                .zip(&titles)
                .map(|((_, _, edges, counts), title)| Histogram {
                    title,
                    edges: edges.leak(),
                    counts,
                })
                .collect::<Vec<_>>(),
        )
    }

    pub fn write(&self, mut writer: TableWriter) -> Result<()> {
        let heading = self.request.by.heading();
        let fixed = [
            ("column", Kind::Text),
            ("low", Kind::Number),
            ("high", Kind::Number),
            ("count", Kind::Count),
        ];
        let header = heading.map(|heading| (heading, Kind::Text)).into_iter().chain(fixed);
        writer.header(&header.map(|(name, kind)| (name.to_owned(), kind)).collect::<Vec<_>>())?;
        for (group, column, edges, counts) in self.each() {
            for (bin, &count) in edges.windows(2).zip(counts) {
                let cells = [
                    Cell::Text(group),
                    Cell::Text(column),
                    Cell::Number(bin[0]),
                    Cell::Number(bin[1]),
                    Cell::Count(count),
                ];
                writer.row(&cells[usize::from(heading.is_none())..])?;
            }
        }
        writer.finish()
    }
}

impl Consumer for Hist {
    fn file(&mut self, result: &mut FileResult, _: &mut Rows) -> Result<()> {
        if result.is_ok() {
            let group = self.groups.get(self.request.by.group_of(&result.source));
            let numbers = self.index.numbers(&result.columns, &mut result.problems);
            for (&number, counts) in numbers.iter().zip(result.counts.chunks(self.request.bins)) {
                let totals = grown(group, number);
                totals.resize(counts.len(), 0);
                totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
            }
        }
        Ok(())
    }
}
