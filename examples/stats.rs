//! Statistics of an expression, for each file.
//!
//! ```sh
//! cargo run --example stats -- testdata/bearing
//! ```

use floatmill::Job;

fn main() -> floatmill::Result<()> {
    let job = Job::new(std::env::args_os().skip(1)).expr("x * 2000");
    let report = job.stats(&["mean", "sd"], |summary| {
        println!("{}: {:.3} ± {:.3}", summary.group, summary.values[0], summary.values[1]);
    })?;
    for problem in &report.problems {
        eprintln!("{problem}");
    }
    println!("{} files read, {} failed", report.files_ok, report.files_failed);
    Ok(())
}
