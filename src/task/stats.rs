//! Statistics for each group and column.
//!
//! Where `file` is the first key, each file's groups go out as soon as the file is known to be good.
//! Otherwise they wait in a `Pool`, or in `ByRow`, until all files have come.

use super::StatsRequest;
use super::by_row::ByRow;
use super::emitter::{ColumnStats, Emitter, StatsColumn, push_measures};
use super::groups::sorted;
use super::matching::ColumnIndex;
use super::pool::Pool;
use super::types::KnownTypes;
use crate::budget::Budget;
use crate::cancel::Cancel;
use crate::data::{ScalarType, Value};
use crate::pipeline::{Consumer, FileResult, Rows};
use crate::problem::{Problem, ProblemKind, Result};
use crate::reduce::{DEFAULT_STATISTICS, Measure};

pub(crate) struct Stats<'a> {
    request: &'a StatsRequest,
    emitter: Emitter<'a>,
    index: ColumnIndex,
    types: KnownTypes,
    gathering: Gathering<'a>,
    has_warned_of_times: bool,
}

enum Gathering<'a> {
    /// Each file's groups are complete.
    Nothing,
    Pool(Box<Pool<'a>>),
    ByRow(ByRow),
}

/// Appends the statistics of one of a file's groups and columns, in the order asked for. `pair` counts
/// through the columns of one group after another.
pub(super) fn push_own_statistics(
    values: &mut Vec<f64>,
    request: &StatsRequest,
    result: &FileResult,
    pair: usize,
) {
    let series = (&result.partials.get(pair), result.groups.rows[pair / result.columns.len()]);
    push_measures(values, request.measures(), series, result.measured_of(pair));
}

impl<'a> Stats<'a> {
    pub fn new(
        request: &'a StatsRequest,
        budget: Budget,
        cancel: &Cancel,
        sink: &'a mut dyn FnMut(&ColumnStats) -> Result<()>,
    ) -> Self {
        let gathering = if request.keys.starts_with_file() {
            Gathering::Nothing
        } else if request.lines_up_rows {
            Gathering::ByRow(ByRow::new(request, budget, cancel))
        } else {
            Gathering::Pool(Box::new(Pool::new(request, budget, cancel)))
        };
        let (index, types) = Default::default();
        Self {
            request,
            emitter: Emitter::new(request, sink),
            index,
            types,
            gathering,
            has_warned_of_times: false,
        }
    }

    /// Emits the groups that span files.
    pub fn finish(mut self) -> Result<()> {
        (self.emitter.axis_type, self.emitter.knows_keys) = (self.types.axis(), true);
        let column = |number| StatsColumn {
            name: self.index.name(number),
            number,
            scalar_type: self.types.column(number),
        };
        match self.gathering {
            Gathering::Nothing => Ok(()),
            Gathering::Pool(pool) => pool.finish(&column, &mut self.emitter),
            Gathering::ByRow(by_row) => by_row.finish(&column, &mut self.emitter),
        }
    }

    /// Says once that times lack some of the statistics, unless those are merely the default ones.
    fn warn_of_times(&mut self, result: &mut FileResult) {
        let mut times =
            result.columns.iter().filter(|it| matches!(it.scalar_type, ScalarType::Time(_)));
        let Some(column) = times.next().filter(|_| !self.has_warned_of_times) else { return };
        let statistics = &self.request.statistics;
        let lacks =
            |measure: Measure| measure.result_type(column.scalar_type, result.axis_type).is_none();
        if self.request.measures().any(lacks)
            && !statistics.iter().map(|it| &it.name).eq(DEFAULT_STATISTICS)
        {
            let cause = format!(
                "column `{}` holds times, which have only count, missing, min, max, first and last; its other statistics are left empty",
                column.name
            );
            result.problems.push(Problem::warning(ProblemKind::OtherType, cause));
            self.has_warned_of_times = true;
        }
    }
}

/// Emits a file's own groups. `numbers` is empty unless columns are matched.
fn emit_file(
    request: &StatsRequest,
    result: &FileResult,
    numbers: &[usize],
    emitter: &mut Emitter,
) -> Result<()> {
    let (file, dir) = (result.source.shown(), request.keys.dir(&result.source));
    if !result.groups.types.is_empty() {
        emitter.key_types = request.keys.types(&result.groups.types);
    }
    emitter.axis_type = result.axis_type;
    let (mut keys, mut values) = (Vec::new(), Vec::with_capacity(request.statistics.len()));
    for group in sorted(&result.groups) {
        keys.clear();
        keys.extend(request.keys.values(
            [Value::Text(&file), Value::Text(&dir)],
            &result.groups,
            group,
        ));
        for (place, column) in result.columns.iter().enumerate() {
            let column = StatsColumn {
                name: &column.name,
                number: numbers.get(place).copied().unwrap_or(place),
                scalar_type: (result.rows > 0).then_some(column.scalar_type),
            };
            push_own_statistics(&mut values, request, result, group * result.columns.len() + place);
            emitter.column(&keys, column, &mut values)?;
        }
        emitter.end_group(&keys)?;
    }
    Ok(())
}

impl Consumer for Stats<'_> {
    fn file(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()> {
        if !result.is_ok() {
            return Ok(());
        }
        let request = self.request;
        // The axis that comes with rows that are lined up is no column of the result.
        if result.columns.first().is_some_and(|column| column.is_key) {
            result.columns = result.columns[1..].into();
        }
        if !self.types.has_admitted(&result.columns) {
            self.warn_of_times(result);
        }
        let numbers = match self.gathering {
            Gathering::Nothing if !request.matches_columns => &[],
            _ => self.index.numbers(&result.columns, &mut result.problems),
        };
        let share_field = request.shows_values() && !request.wide;
        if let Err(problem) = self.types.admit(result, &request.keys, numbers, share_field) {
            result.fail(problem);
            return Ok(());
        }
        self.emitter.knows_keys = self.types.knows_keys();
        match &mut self.gathering {
            Gathering::Nothing => emit_file(request, result, numbers, &mut self.emitter),
            Gathering::Pool(pool) => pool.add(result, numbers, rows),
            Gathering::ByRow(by_row) => by_row.add(result, numbers, rows.take_values()),
        }
    }
}
