//! Uses floatmill as a parser: counts how often each file's first column changes sign.
//!
//! ```sh
//! cargo run --example batches -- testdata/bearing
//! ```

use std::path::PathBuf;

use floatmill::Job;

struct Crossings {
    file: PathBuf,
    count: u64,
    was_negative: bool,
}

fn main() -> floatmill::Result<()> {
    let job = Job::new(std::env::args_os().skip(1)).expr("x").filter("not isnan(x)");
    let mut files: Vec<Crossings> = Vec::new();
    // Batches come in order, so state can be carried from one to the next.
    let report = job.batches(|batch| {
        let values = batch.columns[0];
        let mut current = files.pop_if(|last| last.file == batch.file).unwrap_or_else(|| {
            Crossings { file: batch.file.to_owned(), count: 0, was_negative: values[0] < 0.0 }
        });
        for &value in values {
            current.count += u64::from(current.was_negative != (value < 0.0));
            current.was_negative = value < 0.0;
        }
        files.push(current);
    })?;
    for Crossings { file, count, .. } in &files {
        println!("{}: {count} crossings", file.display());
    }
    for problem in &report.problems {
        eprintln!("{problem}");
    }
    Ok(())
}
