//! The public API.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use floatmill::{Error, GroupBy, Job, Severity};

use crate::support::{Scratch, parse, table};

#[test]
fn statistics_come_in_order_and_a_bad_file_is_in_the_report() {
    let scratch = Scratch::with(&[("a", "v\n1\n3\n"), ("b", "v\n1\n2.2.2\n3\n"), ("c", "v\n5\n")]);
    let job = Job::new([scratch.path("")]).expr("scaled = v * k").param("k", 10.0);
    let mut found = Vec::new();
    let report = job
        .stats(&["count", "mean"], |summary| {
            assert_eq!(summary.column, "scaled");
            found.push((summary.group.chars().last().unwrap(), summary.values.to_vec()));
        })
        .unwrap();
    assert_eq!(found, [('a', vec![2.0, 20.0]), ('c', vec![1.0, 50.0])]);
    assert_eq!((report.files_ok, report.files_failed), (2, 1));
    let [problem] = &report.problems[..] else { panic!("{:?}", report.problems) };
    assert_eq!((problem.severity, problem.line), (Severity::Error, Some(3)));
    assert_eq!(problem.file, Some(scratch.path("b")));
}

#[test]
fn batches_hold_every_row_in_order() {
    let texts = [table(1, 30_000, 2), table(2, 3, 2)];
    let scratch = Scratch::with(&[("a", &texts[0]), ("b", &texts[1])]);
    let mut rows = Vec::new();
    let gather = |batch: &floatmill::Batch| {
        assert_eq!(batch.names, ["c1", "c2"]);
        rows.extend(batch.columns[0].iter().zip(batch.columns[1]).map(|(&x, &y)| vec![x, y]));
    };
    Job::new([scratch.path("")]).threads(3).batches(gather).unwrap();
    assert!(rows == parse::<f64>(&texts.concat()));
}

#[test]
fn a_closure_sees_the_kept_rows() {
    let scratch = Scratch::with(&[("a", "1 2\n-1 100\n3 4\n"), ("b", "5 6\n")]);
    let job = Job::new([scratch.path("")]).filter("x > 0").by(GroupBy::All).transform(
        ["product"],
        |columns, outputs| {
            for (row, product) in outputs[0].iter_mut().enumerate() {
                *product = columns[0][row] * columns[1][row];
            }
        },
    );
    let mut found = Vec::new();
    job.stats(&["sum", "median"], |summary| found.extend_from_slice(summary.values)).unwrap();
    assert_eq!(found, [44.0, 12.0]);
}

#[test]
fn a_job_that_cannot_run_is_an_error() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    let job = Job::new([scratch.path("a")]);
    let outcome = |job: Job, statistic| job.stats(&[statistic], |_| ());
    assert!(matches!(outcome(job.clone().expr("x +"), "mean"), Err(Error::Expression(_))));
    assert!(matches!(outcome(job.clone(), "maen"), Err(Error::Usage(_))));
    let cancelled = job.cancel_on(Arc::new(AtomicBool::new(true)));
    assert!(matches!(outcome(cancelled, "mean"), Err(Error::Interrupted)));
}
