//! The results for programs, and as a picture.

use serde_json::{Map, Value, json};

use super::BenchResults;
use super::figures::{Experiment, Figure, FigureRow, Spread};
use crate::data::{self, ValueType};
use crate::output::plot::{Curve, Panel, chart_svg};
use crate::output::{AtomicFile, TableBuilder};
use crate::problem::Result;

pub(super) const COLUMNS: [(&str, ValueType); 9] = [
    ("experiment", ValueType::Text),
    ("case", ValueType::Text),
    ("bytes", ValueType::Count),
    ("figure", ValueType::Text),
    ("unit", ValueType::Text),
    ("median", ValueType::FLOAT),
    ("low", ValueType::FLOAT),
    ("high", ValueType::FLOAT),
    ("runs", ValueType::Count),
];

impl BenchResults {
    pub fn json(&self) -> String {
        let device = self.device.map(
            |info| json!({ "name": info.name, "platform": info.platform, "driver": info.driver }),
        );
        let document = json!({
            "device": device,
            "threads": self.threads,
            "data": self.data,
            "experiments": self.experiments.iter().map(experiment_json).collect::<Value>(),
        });
        format!("{document:#}\n")
    }

    /// A row for each figure.
    pub fn write_rows(&self, mut table: TableBuilder) -> Result<()> {
        for experiment in &self.experiments {
            for row in &experiment.rows {
                for Figure { name, unit, spread } in &row.figures {
                    table.row([
                        data::Value::Text(experiment.name),
                        data::Value::Text(&row.case),
                        data::Value::Count(row.bytes),
                        data::Value::Text(name),
                        data::Value::Text(unit.name()),
                        data::Value::Number(spread.median),
                        data::Value::Number(spread.low),
                        data::Value::Number(spread.high),
                        data::Value::Count(spread.runs as u64),
                    ])?;
                }
            }
        }
        table.finish()?.map_or(Ok(()), AtomicFile::commit)
    }

    pub fn svg(&self) -> String {
        let panels = self.experiments.iter().flat_map(panels);
        let has_points = |panel: &Panel| panel.series.iter().any(|series| !series.x.is_empty());
        let panels: Vec<_> = panels.filter(has_points).collect();
        chart_svg(&panels, None)
    }
}

fn experiment_json(Experiment { name, subject, rows, conclusion, left_out }: &Experiment) -> Value {
    json!({
        "name": name,
        "subject": subject,
        "rows": rows.iter().map(row_json).collect::<Value>(),
        "conclusion": conclusion,
        "left_out": left_out,
    })
}

fn row_json(FigureRow { case, bytes, figures }: &FigureRow) -> Value {
    let figure = |Figure { name, unit, spread }: &Figure| {
        let (unit, Spread { median, low, high, runs }) = (unit.name(), spread);
        let value =
            json!({ "unit": unit, "median": median, "low": low, "high": high, "runs": runs });
        (name.to_string(), value)
    };
    let figures: Map<_, _> = figures.iter().map(figure).collect();
    json!({ "case": case, "bytes": bytes, "figures": figures })
}

fn panels(experiment: &Experiment) -> Vec<Panel> {
    let rate = |row: &FigureRow| Some(scaled(row.figure("rate")?, 1e-9));
    let stages = ["marshal", "upload", "kernel", "download"];
    match experiment.name {
        "transfer" => vec![by_size(experiment, "transfer", "GB/s", rate)],
        "marshal" => vec![
            by_size(
                experiment,
                "marshal: the device against the CPU engine",
                "times as fast, once started",
                speed_up,
            ),
            curves(experiment, "marshal: stages, at each load's largest size", &stages),
        ],
        "fit" => vec![curves(experiment, "fit", &[&["cpu", "device"], &stages[..]].concat())],
        "work-group" => vec![curves(experiment, "work-group size", &["kernel"])],
        "precision" => vec![
            dots(experiment, "precision: computing", "seconds", "compute"),
            dots(
                experiment,
                "precision: error, where there is any",
                "largest relative error",
                "relative error",
            ),
        ],
        name => vec![dots(experiment, name, "seconds", "time")],
    }
}

fn scaled(figure: &Figure, factor: f64) -> Spread {
    let Spread { median, low, high, runs } = figure.spread;
    Spread { median: median * factor, low: low * factor, high: high * factor, runs }
}

fn speed_up(row: &FigureRow) -> Option<Spread> {
    let (cpu, device) = (row.figure("cpu")?.spread, row.figure("device")?.spread);
    Some(Spread {
        median: cpu.median / device.median,
        low: cpu.low / device.high,
        high: cpu.high / device.low,
        ..device
    })
}

fn series(label: &str, points: impl Iterator<Item = (f64, Spread)>) -> Curve {
    let (x, (y, band)) =
        points.map(|(x, spread)| (x, (spread.median, (spread.low, spread.high)))).collect();
    Curve { label: label.into(), x, y, band: Some(band), is_scattered: false }
}

/// The rows of each case.
fn cases(experiment: &Experiment) -> impl Iterator<Item = &[FigureRow]> {
    experiment.rows.chunk_by(|a, b| a.case == b.case)
}

/// A curve for each case.
fn by_size(
    experiment: &Experiment,
    title: &str,
    y_label: &str,
    y: impl Fn(&FigureRow) -> Option<Spread>,
) -> Panel {
    let point = |row: &FigureRow| Some((row.bytes as f64 / f64::from(1 << 20), y(row)?));
    Panel {
        title: title.into(),
        x_label: "MiB".into(),
        y_label: y_label.into(),
        log_x: true,
        log_y: true,
        series: cases(experiment)
            .map(|rows| series(&rows[0].case, rows.iter().filter_map(point)))
            .collect(),
        ..Panel::default()
    }
}

/// The cases side by side, each at its largest size.
fn by_case(experiment: &Experiment, title: &str, y_label: &str, series: Vec<Curve>) -> Panel {
    let tick_names = cases(experiment).map(|rows| rows[0].case.clone()).collect();
    Panel {
        title: title.into(),
        y_label: y_label.into(),
        log_y: true,
        tick_names,
        series,
        ..Panel::default()
    }
}

fn points(
    experiment: &Experiment,
    y: impl Fn(&FigureRow) -> Option<Spread>,
) -> impl Iterator<Item = (f64, Spread)> {
    let point = move |(at, rows): (u32, &[FigureRow])| Some((f64::from(at), y(rows.last()?)?));
    // A logarithmic axis has no place for zero.
    (0..).zip(cases(experiment)).filter_map(point).filter(|(_, spread)| spread.low > 0.0)
}

/// For cases that have an order. Their sizes may differ, so times are for equal amounts.
fn curves(experiment: &Experiment, title: &str, times: &[&str]) -> Panel {
    let curve = |name: &&str| {
        series(
            name,
            points(experiment, |row| Some(scaled(row.figure(name)?, 1e9 / row.bytes as f64))),
        )
    };
    by_case(experiment, title, "seconds for a GB", times.iter().map(curve).collect())
}

fn dots(experiment: &Experiment, title: &str, y_label: &str, figure: &str) -> Panel {
    let points = points(experiment, |row| Some(row.figure(figure)?.spread));
    by_case(
        experiment,
        title,
        y_label,
        points.map(|point| series("", std::iter::once(point))).collect(),
    )
}
