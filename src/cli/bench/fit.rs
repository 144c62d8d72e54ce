//! Marshalling once against computing many times: one fit, allowed more and more steps.

use arrow_array::RecordBatch;

use super::data::Portion;
use super::figures::{Experiment, FigureRow, rounded};
use super::lab::{Lab, Trial, require_equal_bits, spread, with_stages};
use super::marshal::{ROUND_TRIP, moving_to_kernel};
use crate::api::CallerSink;
use crate::data::ColumnView;
use crate::pipeline::Plan;
use crate::problem::Result;
use crate::spec::FitOptions;
use crate::task::{Fit, FitRequest};

/// A line is this model's limit as `b` shrinks, so on any data the fit keeps finding a better step.
const MODEL: &str = "u ~ a * tanh(b * u + c) + d";
const STARTS: [&str; 4] = ["a = 1", "b = 1", "c = 0.1", "d = 0"];
const GROUP_ROWS: usize = 1000;
/// A step of the fit takes about as long as this many `tanh`.
const DEPTH_A_STEP: usize = 2;

pub(super) fn run(lab: &Lab, out: &mut Experiment) -> Result<()> {
    out.subject = format!("{MODEL} for each {GROUP_ROWS} rows, where u is {}", lab.expression(1));
    let steps = lab.effort.fit_steps;
    let portion = lab.data.portion(lab.files_for_a_job(DEPTH_A_STEP * steps[steps.len() - 1])?);
    let mut findings = Vec::new();
    for &steps in steps {
        let case = if steps == 1 { "1 step".to_owned() } else { format!("{steps} steps") };
        let (_, expected) = fit(lab, lab.on_cpu(1), &portion, steps)?;
        let trial = |plan, engine| {
            let (trial, found) = fit(lab, plan, &portion, steps)?;
            require_equal_bits(&found, &expected, &format!("{case} on {engine}")).map(|()| trial)
        };
        let cpu = spread(&lab.repeat(|| trial(lab.on_cpu(1), "the CPU"))?, |trial| trial.working);
        let mut row = FigureRow::new(&case, portion.bytes).time("cpu", cpu);
        if lab.f64_device().is_ok() {
            let runs = lab.measure(|| trial(lab.on_device(1), "the device"))?;
            let device = spread(&runs, |trial| trial.working);
            row = with_stages(row.time("device", device), &ROUND_TRIP, &runs);
            findings.push(format!(
                "with {case}, moving the data takes {} times the kernels' time, and the device is {} \
                 the CPU engine",
                rounded(moving_to_kernel(&runs)),
                device.against(&cpu)
            ));
        }
        out.rows.push(row);
    }
    match (&findings[..], lab.f64_device()) {
        ([first, .., last], _) => {
            out.conclusion = Some(format!("The rows are moved once: {first}; {last}."));
        }
        (_, Err(reason)) => out.leave_out("the device's times", reason),
        _ => {}
    }
    Ok(())
}

/// Runs `floatmill fit`, and returns every number of its result.
fn fit(lab: &Lab, mut plan: Plan, portion: &Portion, steps: usize) -> Result<(Trial, Vec<f64>)> {
    let options = FitOptions {
        model: Some(MODEL.into()),
        start: STARTS.map(String::from).into(),
        max_iterations: steps,
        by: Some(format!("file, floor(row / {GROUP_ROWS})")),
        ..FitOptions::default()
    };
    let mut request = FitRequest::new(&options, &Default::default())?;
    plan.expressions.expressions = vec![format!("u = {}", lab.expression(1))];
    plan.expressions.keys = request.keys.sources();
    request.prepare(&mut plan)?;
    lab.job(&plan, portion, |plan, run, keep| {
        let take = |batch: RecordBatch| {
            let columns = batch.columns().iter().map(|column| ColumnView::new(column));
            let cells =
                columns.flat_map(|column| (0..batch.num_rows()).map(move |row| column.value(row)));
            keep(&cells.filter_map(|cell| cell.number()).collect::<Vec<_>>())
        };
        let mut fit = Fit::new(&request, plan, Box::new(CallerSink { take, streams: true }), run)?;
        fit.run(run, |plan, run, outputs, fit| plan.read(run, outputs, fit)).map(drop)
    })
}
