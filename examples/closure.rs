//! Runs Rust code over column slices on the worker threads, then takes statistics of its results.
//!
//! ```sh
//! cargo run --example closure -- testdata/gestures
//! ```

use floatmill::{GroupBy, Job};

fn main() -> floatmill::Result<()> {
    let job = Job::new(std::env::args_os().skip(1))
        .expr("x")
        .expr("y")
        .transform(["radius"], |columns, outputs| {
            for ((radius, x), y) in outputs[0].iter_mut().zip(columns[0]).zip(columns[1]) {
                *radius = x.hypot(*y);
            }
        })
        .by(GroupBy::Dir);
    let report = job.stats(&["median"], |summary| {
        println!("{}: median {} {:.3}", summary.group, summary.column, summary.values[0]);
    })?;
    for problem in &report.problems {
        eprintln!("{problem}");
    }
    Ok(())
}
