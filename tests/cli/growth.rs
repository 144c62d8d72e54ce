//! Jobs that outgrow their memory, and must then give the same results from disk.
//! benches/growth.py measures their time and their peak.

use std::fmt::Write;

use crate::support::{Scratch, table};

/// Holds a job under little memory and many threads to its result under the defaults.
#[track_caller]
fn assert_same_when_tight(scratch: &Scratch, job: &str, memory: &str) {
    let ample = scratch.run(&format!("floatmill {job} -j 1")).clean();
    let tight = scratch.run(&format!("floatmill {job} -j 8 --memory {memory}")).clean();
    assert!(ample.bytes.len() > 50 && tight.bytes == ample.bytes, "{job}");
}

#[test]
fn quantiles_and_terms_of_many_columns_spool() {
    let scratch = Scratch::with(&[("d/a", &table(1, 2000, 100)), ("d/b", &table(2, 1000, 100))]);
    for job in ["-s median", "-s p10 --by all", "-e 'each - median(each)' -s max"] {
        assert_same_when_tight(&scratch, &format!("stats d {job}"), "256K");
    }
}

/// The most memory that a command was seen to hold, in KiB.
#[cfg(target_os = "linux")]
fn peak_of(scratch: &Scratch, command: &str) -> u64 {
    let (mut child, mut peak) = (scratch.start(command), 0);
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        // The pages of the program itself are left out, as they vary from run to run.
        let held = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
        peak = peak.max(held.map_or(0, |it| it.trim_end_matches("kB").trim().parse().unwrap()));
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    assert!(child.wait().unwrap().success(), "{command}");
    peak
}

#[cfg(target_os = "linux")]
#[test]
fn pooled_quantiles_stay_within_a_small_limit() {
    let (scratch, text) = (Scratch::new(), table(1, 100_000, 4));
    (0..8).for_each(|file| scratch.write(format!("d/{file}"), &text));
    let job = "floatmill stats d --engine cpu -j 2 --memory 8M --by all";
    let [plain, pooled] = ["mean", "median"].map(|it| peak_of(&scratch, &format!("{job} -s {it}")));
    // The quarter of the limit that is for windows and spectra is not used here.
    assert!(pooled <= plain + (6 << 10), "{pooled} KiB against {plain} KiB");
}

#[test]
fn windows_and_spectra_beyond_a_workers_share_take_turns() {
    let scratch = Scratch::new();
    (0..6).for_each(|file| scratch.write(format!("d/{file}"), table(file, 32_768, 1)));
    assert_same_when_tight(&scratch, "map d -e 'rolling_mean(x, 20000)' --format npy", "1M");
    assert_same_when_tight(&scratch, "stats d -e 'lag(x, 30000)' -s centroid,mean", "3M");
}

#[test]
fn histograms_with_more_bins_than_memory_spool() {
    let scratch = Scratch::with(&[("d/a", &table(1, 2000, 20)), ("d/b", &table(2, 30, 20))]);
    for job in ["--bins 5000", "--bins 5000 --by file --range=-50,50", "--bins 100 --by file"] {
        assert_same_when_tight(&scratch, &format!("hist d {job}"), "64K");
    }
}

#[test]
fn many_expressions_are_computed_a_few_at_a_time() {
    let scratch = Scratch::with(&[("a", &table(1, 20_000, 1))]);
    let expressions: String = (0..40).map(|number| format!(" -e 'x * {number}'")).collect();
    for job in ["stats", "stats -s sd,median", "hist", "map --format npy"] {
        assert_same_when_tight(&scratch, &format!("{job} a{expressions} --where 'x > -90'"), "4M");
    }
}

#[test]
fn by_row_follows_files_and_columns_of_any_length() {
    let scratch =
        Scratch::with(&[("d/0", &format!("v\n{}", "100\n".repeat(50))), ("d/w", "w\n5\n")]);
    (1..=70).for_each(|file| {
        scratch.write(format!("d/{file}"), format!("v\n{}", "1\n".repeat(file % 3 + 1)))
    });
    let ran = scratch.run("floatmill stats d --by row -s count,sum,median").clean();
    assert_eq!(ran.numbers("count")[..6], [71.0, 1.0, 48.0, 24.0, 1.0, 1.0]);
    assert_eq!(ran.numbers("sum")[..5], [170.0, 5.0, 147.0, 123.0, 100.0]);
    assert_eq!(ran.numbers("median")[2..], [vec![1.0; 2], vec![100.0; 47]].concat());
}

#[test]
fn a_group_has_only_its_own_columns() {
    let (scratch, mut expected) = (Scratch::new(), String::from("dir,column,sum\n"));
    for file in 0..300 {
        scratch.write(format!("d/{file}/a"), format!("v{file}\n{file}\n"));
        writeln!(expected, "d/{file},v{file},{file}.0").unwrap();
    }
    scratch.run("floatmill stats d --by dir -s sum").clean().prints(&expected);
    assert_eq!(
        scratch.run("floatmill hist d --by file --bins 1").clean().numbers("count"),
        [1.0; 300]
    );
}

#[test]
fn map_to_a_file_needs_no_temporary_folder() {
    let scratch = Scratch::with(&[("a", &table(1, 50_000, 2))]);
    for output in ["o.csv", "o.npy", "o.npz", "o.parquet", "o/"] {
        scratch.run(&format!("TMPDIR=/nowhere floatmill map a --memory 64K -o {output}")).clean();
    }
    assert_eq!(scratch.read("o.csv"), scratch.run("floatmill map a").out);
    scratch.run("TMPDIR=/nowhere floatmill map a --memory 64K").exits(2).says("TMPDIR");
}

#[test]
fn errors_that_all_differ_are_a_few_lines_and_all_in_the_report() {
    let scratch = Scratch::new();
    (0..200).for_each(|file| scratch.write(format!("d/{file}"), format!("1\n2\n1.{file}.2\n3\n")));
    let ran = scratch.run("floatmill stats d --report r.json").exits(1).says("190 more files");
    assert_eq!(ran.err.lines().count(), 11);
    assert_eq!(scratch.json("r.json")["problems"].as_array().unwrap().len(), 200);
}
