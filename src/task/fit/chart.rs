//! Draws the first fits of a result: the rows with their curve, and beside them the residuals.
//!
//! A file's rows are gone once it has been fitted, and a state never had them. So the few files
//! that are shown are read again.

use std::sync::Arc;

use super::{Fit, rows_by_group};
use crate::data::Precision;
use crate::expr::{Evaluator, GroupRows, Model};
use crate::fit::{Ending, FitRecord, load_group};
use crate::math::{Op, apply_one};
use crate::output::plot::{Curve, Panel, chart_svg};
use crate::pipeline::{FileResult, Inputs, Plan, Rows, Run};
use crate::problem::{Failure, Result, message};
use crate::reduce::SeriesStore;
use crate::source::Source;
use crate::spec::LogAxes;

/// A larger group is shown by a sample of its rows.
const MOST_POINTS: usize = 2000;
/// A curve of one column has a point for each row, so that it cannot alias, within these limits.
const CURVE_POINTS: [usize; 2] = [400, 200_000];
/// Its multiples are spread evenly, and fall into step with no wave.
const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;

/// Where a group's rows are.
#[derive(Clone)]
pub(super) enum RowsOf {
    /// It is this group of the task's store.
    Gathered(usize),
    /// It is this group of a file that has so many rows.
    File { source: Arc<Source>, rows: u64, group: usize },
}

impl RowsOf {
    pub fn file(result: &FileResult, group: usize) -> Self {
        Self::File { source: result.source.clone(), rows: result.rows, group }
    }
}

pub(super) struct ShownFit {
    title: String,
    values: Vec<f64>,
    rows: RowsOf,
}

impl ShownFit {
    pub fn new(label: String, record: FitRecord, rows: RowsOf) -> Self {
        let mut title = if label.is_empty() { "all rows".into() } else { label };
        if record.ending() != Some(Ending::Converged) {
            title += " (not converged)";
        }
        Self { title, values: record.values_and_errors().0.to_vec(), rows }
    }
}

impl Fit<'_> {
    /// The plot of a fit that has been run, as SVG.
    pub fn plot(&mut self, run: &Run) -> Result<String> {
        let model = &self.request.problem.as_ref().expect("a merge has no plot").model;
        let plan = Plan { fitter: None, ..self.plan.clone() };
        let mut panels = Vec::new();
        for fit in &self.shown {
            let mut values = Vec::new();
            let rows = match &fit.rows {
                RowsOf::Gathered(group) => load_group(model, &mut self.store, *group, &mut values)?,
                RowsOf::File { source, rows, group } => {
                    let mut store = read_again(&plan, source, *rows, *group, run)?;
                    load_group(model, &mut store, 0, &mut values)?
                }
            };
            let group = GroupRows { values: &values, rows };
            panels.extend(draw(model, fit, group, self.request.options.log, &plan));
        }
        let (shown, all) = (self.shown.len(), self.table.rows);
        let caption = (shown < all).then(|| format!("The first {shown} of {all} fits."));
        Ok(chart_svg(&panels, caption.as_deref()))
    }
}

/// A store whose one group is the file's `wanted` one.
fn read_again(
    plan: &Plan,
    source: &Arc<Source>,
    rows_before: u64,
    wanted: usize,
    run: &Run,
) -> Result<SeriesStore> {
    let mut store = SeriesStore::new(plan.budget.task(), &run.cancel);
    let mut keep = |result: &mut FileResult, rows: &mut Rows| {
        if !result.is_ok() || result.rows != rows_before {
            return Err(Failure::Usage(message!(
                "{} changed before it could be drawn",
                source.shown()
            )));
        }
        rows.drain_by_group(result.columns.len(), |group, column, values| {
            if group == wanted { store.push(column, values) } else { Ok(()) }
        })
    };
    plan.pass(&mut run.aside(), rows_by_group(), Inputs::Again(vec![source.clone()]), &mut keep)?;
    Ok(store)
}

/// Without one column to draw against, the fitted value is on the horizontal axis.
fn draw(
    model: &Model,
    fit: &ShownFit,
    all: GroupRows,
    log: Option<LogAxes>,
    plan: &Plan,
) -> [Panel; 2] {
    let [log_x, log_y] = [LogAxes::has_x, LogAxes::has_y].map(|has| log.is_some_and(has));
    let mut evaluator = Evaluator::new(plan.isa);
    let (step, values) = sample(model, all, MOST_POINTS);
    let group = GroupRows { values: &values, rows: all.rows.div_ceil(step) };
    let (observed, fitted) = (group.column(0), evaluator.curve(model, &fit.values, group));
    let x = model.abscissa.map_or(&fitted[..], |column| group.column(column));
    let line = line(model, &fit.values, all, log_x, &mut evaluator);
    let ends: Vec<f64> = line.first().into_iter().chain(line.last()).map(|end| end.0).collect();

    let points = |label: &str, y| Curve { is_scattered: true, ..curve(label, x.to_vec(), y) };
    let sigma = |row| model.sigma_column.map_or(1.0, |column| group.column(column)[row]);
    let residuals = (0..group.rows).map(|row| (observed[row] - fitted[row]) / sigma(row));
    let (line_x, line_y) = line.into_iter().unzip();
    let frame = Panel {
        x_label: model.abscissa.map_or("fitted", |column| model.column_name(column)).into(),
        log_x,
        is_detailed: true,
        ..Panel::default()
    };
    let title = match step {
        1 => fit.title.clone(),
        _ => format!("{}, 1 row in {step}", fit.title),
    };
    [
        Panel {
            title,
            y_label: model.column_name(0).into(),
            log_y,
            series: vec![points("data", observed.to_vec()), curve("fit", line_x, line_y)],
            ..frame.clone()
        },
        Panel {
            title: "residuals".into(),
            y_label: model.sigma_column.map_or("data - fit", |_| "(data - fit) / sigma").into(),
            series: vec![
                points("", residuals.collect()),
                curve("", ends.clone(), vec![0.0; ends.len()]),
            ],
            ..frame
        },
    ]
}

/// The columns of one row in every so many, and that step. Each is from another place in its step.
fn sample(model: &Model, all: GroupRows, most: usize) -> (usize, Vec<f64>) {
    let step = all.rows.div_ceil(most).max(1);
    let rows = (0..all.rows.div_ceil(step)).map(|index| {
        let offset = (index as f64 * GOLDEN_RATIO).fract() * step as f64;
        (index * step + offset as usize).min(all.rows - 1)
    });
    let of_column = |column| rows.clone().map(move |row| all.column(column)[row]);
    (step, (0..model.width()).flat_map(of_column).collect())
}

/// The points of the fitted curve, from left to right.
fn line(
    model: &Model,
    parameters: &[f64],
    all: GroupRows,
    log_x: bool,
    evaluator: &mut Evaluator,
) -> Vec<(f64, f64)> {
    let [fewest, most] = CURVE_POINTS;
    let (step, values) = sample(model, all, most);
    let group = GroupRows { values: &values, rows: all.rows.div_ceil(step) };
    let fitted = evaluator.curve(model, parameters, group);
    let x = model.abscissa.map_or(&fitted[..], |column| group.column(column));
    let is_shown = |&row: &usize| x[row].is_finite() && (!log_x || x[row] > 0.0);
    let mut rows: Vec<_> = (0..group.rows).filter(is_shown).collect();
    rows.sort_by(|&a, &b| x[a].total_cmp(&x[b]));
    rows.dedup_by_key(|row| x[*row]);
    let (Some(_), &[first, .., last]) = (model.abscissa, &rows[..]) else {
        return rows.into_iter().map(|row| (x[row], fitted[row])).collect();
    };
    // The model may read `-x` or `x * x` in place of x, so its columns are interpolated.
    let grid = grid(x[first], x[last], group.rows.max(fewest), log_x);
    let between = |column: &[f64], at: f64| {
        let after = rows.partition_point(|&row| x[row] < at).clamp(1, rows.len() - 1);
        let (a, b) = (rows[after - 1], rows[after]);
        column[a] + (column[b] - column[a]) * ((at - x[a]) / (x[b] - x[a]))
    };
    let on_grid = |column| grid.iter().map(move |&at| between(group.column(column), at));
    let values: Vec<_> = (0..model.columns_read).flat_map(on_grid).collect();
    let curve = evaluator.curve(model, parameters, GroupRows { values: &values, rows: grid.len() });
    grid.into_iter().zip(curve).collect()
}

fn curve(label: &str, x: Vec<f64>, y: Vec<f64>) -> Curve {
    Curve { label: label.into(), x, y, ..Curve::default() }
}

/// Points that are evenly spaced along the axis.
fn grid(low: f64, high: f64, points: usize, is_log: bool) -> Vec<f64> {
    let shares = (0..points).map(|point| point as f64 / (points - 1) as f64);
    let point = |share: f64| match is_log {
        true => low * apply_one(Op::Pow, &[high / low, share], Precision::F64),
        false => low + (high - low) * share,
    };
    shares.map(point).collect()
}
