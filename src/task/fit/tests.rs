//! What the command line cannot show: a device that `auto` starts at once, and one that fails.

use std::fmt::Write;

use arrow_array::RecordBatch;

use super::*;
use crate::api::{CallerSink, as_flag};
use crate::cancel::Cancel;
use crate::pipeline::Report;
use crate::spec::FitOptions;
use crate::testing::has_device;
use crate::timeline::Timeline;

fn fit(plan: &Plan) -> Result<(Vec<RecordBatch>, Report)> {
    let options = FitOptions {
        model: Some("y ~ a * x ^ b".into()),
        start: vec!["a = 1".into(), "b = 1".into()],
        ..FitOptions::default()
    };
    let (mut request, mut plan) = (FitRequest::new(&options, &Default::default())?, plan.clone());
    request.prepare(&mut plan)?;
    let (mut run, mut batches) =
        (Run::new(Timeline::off(), Cancel::default(), as_flag), Vec::new());
    let take = |batch| {
        batches.push(batch);
        Ok(())
    };
    Fit::new(&request, &plan, Box::new(CallerSink { take, streams: false }), &mut run)?
        .run(&mut run, |plan, run, outputs, fit| plan.read(run, outputs, fit))?;
    Ok((batches, run.report))
}

#[test]
fn opencl_failures_lose_no_fit_under_auto_and_end_a_job_that_requires_the_device() {
    if !has_device() {
        return;
    }
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    // The second group is large, so each kind of request is the first to fail once.
    for (number, rows) in [300, 90_000].into_iter().enumerate() {
        let mut text = String::new();
        for x in 1..=rows {
            writeln!(text, "{x} {:.3}", 2.0 * f64::from(x).sqrt() + rng.f64()).unwrap();
        }
        std::fs::write(folder.path().join(number.to_string()), text).unwrap();
    }
    let mut plan = Plan::default();
    (plan.selection.paths, plan.budget.threads) = (vec![folder.path().into()], 1);
    plan.engine.engine = Engine::Cpu;
    let (expected, _) = fit(&plan).unwrap();
    for fail_after in [0, 1] {
        let engine = &mut plan.engine;
        (engine.engine, engine.eager, engine.serial_start) = (Engine::Auto, true, true);
        engine.device.fail_after = Some(fail_after);
        let (found, report) = fit(&plan).unwrap();
        assert_eq!(found, expected);
        assert!(
            matches!(&report.problems[..], [only] if only.message.contains("injected")),
            "{:?}",
            report.problems
        );
        assert_eq!(
            (report.rows_opencl, report.rows_cpu + report.rows_opencl),
            (300 * fail_after as u64, 90_300)
        );
        plan.engine.engine = Engine::OpenCl;
        assert!(matches!(fit(&plan), Err(Failure::Device(_))));
    }
}
