//! Statistics for each file or group, and each column.

use super::by_row::ByRow;
use super::matching::{ColumnIndex, Groups, grown};
use crate::pipeline::{Consumer, FileResult, Goal, RowForm, Rows, WholeFile};
use crate::problem::{Failure, Result, message};
use crate::reduce::quantile::quantiles;
use crate::reduce::spectrum::Window;
use crate::reduce::{Measure, Needs, Partial, SeriesStore, Spectral, Statistic};

/// What the values of a statistic are gathered from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum GroupBy {
    /// Each file by itself.
    #[default]
    File,
    /// The files that share an immediate parent.
    Dir,
    /// All files together.
    All,
    /// The first row of every file, then the second, and so on.
    Row,
}

/// The statistics of one column of one group.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Summary<'a> {
    /// The file, the directory or the row's number. Empty for [`GroupBy::All`].
    pub group: &'a str,
    /// The expression's name, else its text, else the header's name, else `cN`.
    pub column: &'a str,
    /// One for each statistic asked for. An undefined one is NaN.
    pub values: &'a [f64],
    /// The same for matching columns of different groups, if the request has `matches_columns`.
    /// `None` for a group with no columns.
    pub(crate) column_number: Option<usize>,
    pub(crate) starts_group: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StatsRequest {
    pub statistics: Vec<Statistic>,
    pub by: GroupBy,
    /// Samples a second.
    pub rate: f64,
    pub window: Window,
    /// Files' columns will stand side by side, so they are matched even by file.
    pub matches_columns: bool,
}

impl StatsRequest {
    pub fn new(names: &[impl AsRef<str>], by: GroupBy) -> Result<Self> {
        let statistics: Vec<_> =
            names.iter().map(|name| Statistic::parse(name.as_ref())).collect::<Result<_>>()?;
        let request =
            Self { statistics, by, rate: 1.0, window: Window::None, matches_columns: false };
        let is_spectral = |measure| matches!(measure, Measure::Spectral(_));
        if by != GroupBy::File && request.measures().any(is_spectral) {
            return Err(Failure::Usage("a spectrum is of one file: use --by file".into()));
        }
        if by == GroupBy::Row && request.needs().axis() {
            return Err(Failure::Usage("--by row runs across files, so it has no axis for argmin, argmax, integral, slope, intercept or corr".into()));
        }
        Ok(request)
    }

    /// Sets the samples a second. A band that they cannot reach would read as a true zero.
    pub fn at_rate(self, rate: f64) -> Result<Self> {
        if !(rate > 0.0 && rate.is_finite()) {
            return Err(Failure::Usage(
                "--rate must be a positive number of samples a second".into(),
            ));
        }
        let is_out_of_reach = |statistic: &&Statistic| matches!(statistic.measure, Measure::Spectral(Spectral::Band(low, _)) if low > rate / 2.0);
        match self.statistics.iter().find(is_out_of_reach) {
            Some(band) => Err(Failure::Usage(message!(
                "{} lies above half the sample rate of {rate} Hz; give the true one with --rate",
                band.name
            ))),
            None => Ok(Self { rate, ..self }),
        }
    }

    fn measures(&self) -> impl Iterator<Item = Measure> {
        self.statistics.iter().map(|statistic| statistic.measure)
    }

    pub fn needs(&self) -> Needs {
        let mut needs = Needs::default();
        for measure in self.measures() {
            if let Measure::Merged(merged) = measure {
                merged.add_to(&mut needs);
            }
        }
        needs
    }

    pub fn percents(&self) -> Vec<f64> {
        self.measures()
            .filter_map(
                |measure| {
                    if let Measure::Quantile(percent) = measure { Some(percent) } else { None }
                },
            )
            .collect()
    }

    pub fn goal(&self) -> Goal {
        let measures: Vec<_> = self
            .measures()
            .filter(|measure| matches!(measure, Measure::Quantile(_) | Measure::Spectral(_)))
            .collect();
        let needs = Some(self.needs());
        match self.by {
            GroupBy::Row => Goal { rows: Some(RowForm::Values), ..Goal::default() },
            _ if measures.is_empty() => Goal { needs, ..Goal::default() },
            GroupBy::File => Goal {
                needs,
                whole_file: Some(WholeFile { measures, rate: self.rate, window: self.window }),
                ..Goal::default()
            },
            _ => Goal { needs, rows: Some(RowForm::Values), ..Goal::default() },
        }
    }
}

/// Turns partials into summaries and hands them on.
pub(super) struct Emitter<'a> {
    pub request: &'a StatsRequest,
    values: Vec<f64>,
    sink: &'a mut dyn FnMut(&Summary) -> Result<()>,
}

/// What is known of one column of one group.
pub(super) struct Cell<'a> {
    pub column: &'a str,
    pub column_number: Option<usize>,
    pub rows: u64,
    pub partial: &'a Partial,
    /// The quantiles and spectral features, in the order asked for. Missing ones are undefined.
    pub measured: &'a [f64],
}

impl Emitter<'_> {
    /// A group with no columns keeps one row.
    pub fn group<'a>(&mut self, group: &str, cells: impl Iterator<Item = Cell<'a>>) -> Result<()> {
        let mut is_empty = true;
        for cell in cells {
            self.cell(group, &cell, std::mem::take(&mut is_empty))?;
        }
        if is_empty {
            self.cell(
                group,
                &Cell {
                    column: "",
                    column_number: None,
                    rows: 0,
                    partial: &Partial::default(),
                    measured: &[],
                },
                true,
            )?;
        }
        Ok(())
    }

    fn cell(&mut self, group: &str, cell: &Cell, starts_group: bool) -> Result<()> {
        let mut measured = cell.measured.iter().copied();
        self.values.clear();
        self.values.extend(self.request.measures().map(|measure| match measure {
            Measure::Count => cell.partial.count() as f64,
            Measure::Missing => (cell.rows - cell.partial.count()) as f64,
            Measure::Merged(merged) => merged.of(cell.partial),
            Measure::Quantile(_) | Measure::Spectral(_) => measured.next().unwrap_or(f64::NAN),
        }));
        (self.sink)(&Summary {
            group,
            column: cell.column,
            values: &self.values,
            column_number: cell.column_number,
            starts_group,
        })
    }
}

#[derive(Default)]
struct Gathered {
    rows: u64,
    partial: Partial,
    /// Its number in the store.
    series: usize,
}

pub(crate) struct Stats<'a> {
    emitter: Emitter<'a>,
    index: ColumnIndex,
    /// By column number.
    groups: Groups<Vec<Option<Box<Gathered>>>>,
    /// Every value, when quantiles span files.
    store: SeriesStore,
    series: usize,
    by_row: ByRow,
}

impl<'a> Stats<'a> {
    pub fn new(
        request: &'a StatsRequest,
        memory: usize,
        sink: &'a mut dyn FnMut(&Summary) -> Result<()>,
    ) -> Self {
        Self {
            emitter: Emitter { request, values: Vec::new(), sink },
            index: ColumnIndex::default(),
            groups: Groups::new(),
            store: SeriesStore::new(memory / 2),
            series: 0,
            by_row: ByRow::new(request, memory),
        }
    }

    fn emit_file(&mut self, result: &mut FileResult) -> Result<()> {
        let numbers = self
            .emitter
            .request
            .matches_columns
            .then(|| self.index.numbers(&result.columns, &mut result.problems));
        let each = result.measured.len() / result.columns.len().max(1);
        let cells = result.columns.iter().zip(&result.partials).enumerate().map(
            |(index, (column, partial))| Cell {
                column: &column.name,
                column_number: Some(numbers.map_or(index, |numbers| numbers[index])),
                rows: result.rows,
                partial,
                measured: &result.measured[index * each..][..each],
            },
        );
        self.emitter.group(&result.source.shown(), cells)
    }

    fn gather(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()> {
        let group = self.groups.get(self.emitter.request.by.group_of(&result.source));
        let mut series = Vec::new();
        for (&number, partial) in
            self.index.numbers(&result.columns, &mut result.problems).iter().zip(&result.partials)
        {
            let gathered = grown(group, number).get_or_insert_with(|| {
                self.series += 1;
                Box::new(Gathered { series: self.series - 1, ..Gathered::default() })
            });
            gathered.rows += result.rows;
            gathered.partial.merge_apart(partial);
            series.push(gathered.series);
        }
        rows.values.replay(|chunk| {
            let columns = chunk.chunks(chunk.len() / series.len());
            series
                .iter()
                .zip(columns)
                .try_for_each(|(&series, values)| self.store.push(series, values))
        })
    }

    /// Emits the groups that span files.
    pub fn finish(mut self) -> Result<()> {
        self.by_row.finish(&self.index, &mut self.emitter)?;
        let (percents, mut measured) = (self.emitter.request.percents(), Vec::new());
        if !percents.is_empty() {
            self.store.for_each(self.series, |series, budget| {
                quantiles(series, &percents, budget).map(|found| measured.extend(found))
            })?;
        }
        for (name, columns) in &self.groups.all {
            let cells = columns.iter().enumerate().filter_map(|(number, gathered)| {
                let Gathered { rows, partial, series } = &**gathered.as_ref()?;
                let measured = &measured[series * percents.len()..][..percents.len()];
                Some(Cell {
                    column: self.index.name(number),
                    column_number: Some(number),
                    rows: *rows,
                    partial,
                    measured,
                })
            });
            self.emitter.group(name, cells)?;
        }
        Ok(())
    }
}

impl Consumer for Stats<'_> {
    fn file(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()> {
        match self.emitter.request.by {
            _ if !result.is_ok() => Ok(()),
            GroupBy::File => self.emit_file(result),
            GroupBy::Row => self.by_row.add(
                self.index.numbers(&result.columns, &mut result.problems),
                result.rows,
                rows,
            ),
            GroupBy::Dir | GroupBy::All => self.gather(result, rows),
        }
    }
}
