//! A rerun reads what it must and no more, and shows what a fresh run would.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, SystemTime};

use crate::folder::{Folder, settle};

fn set_modified(folder: &Folder, name: &str, time: SystemTime) {
    File::options().write(true).open(folder.path(name)).unwrap().set_modified(time).unwrap();
}

fn rows_stored(folder: &Folder) -> u32 {
    folder.sql("job.state").query_one("SELECT count(*) FROM files", [], |row| row.get(0)).unwrap()
}

#[test]
fn only_new_and_changed_files_are_read_and_deleted_ones_are_forgotten() {
    let folder = Folder::with_data(6, 5);
    assert_eq!([folder.rerun("stats data"), folder.rerun("stats data")], [0, 6]);
    assert_eq!(folder.report("stats data --state job.state").1["bytes"], 0);
    folder.write(OsStr::from_bytes(b"data/new/caf\xe9.txt"), "1 2\n");
    folder.write("data/r1.txt", "3 4\n");
    folder.remove("data/r2.txt");
    settle();
    assert_eq!([folder.rerun("stats data"), folder.rerun("stats data")], [4, 6]);
    assert_eq!(rows_stored(&folder), 6);
}

#[test]
fn every_mergeable_job_is_cached() {
    let folder = Folder::with_data(3, 16);
    for job in [
        "stats data -s median,p90,peak_freq,mean --rate 8 --window hann",
        "stats data -s kurtosis,slope,integral,argmax,last --by all --axis x",
        "stats data -e y-mean(y) --by dir",
        "hist data --range=-1,1 --bins 70 --by file",
    ] {
        assert_eq!([folder.rerun(job), folder.rerun(job)], [0, 3], "{job}");
    }
}

#[test]
fn a_rewrite_that_keeps_size_and_mtime_is_noticed() {
    let (folder, past) = (Folder::new(), SystemTime::now() - Duration::from_secs(3600));
    for contents in ["1\n", "2\n"] {
        folder.write("data/a.txt", contents);
        set_modified(&folder, "data/a.txt", past);
        settle();
        assert_eq!([folder.rerun("stats data"), folder.rerun("stats data")], [0, 1]);
    }
}

#[test]
fn a_file_that_is_not_older_than_its_reading_is_not_trusted() {
    let folder = Folder::with_data(2, 2);
    set_modified(&folder, "data/r0.txt", SystemTime::now() + Duration::from_secs(3600));
    settle();
    assert_eq!([folder.rerun("stats data"), folder.rerun("stats data")], [0, 1]);
    assert_eq!(folder.run("merge job.state"), folder.run("stats data"));
}

/// The size of such a file says nothing of what it holds, as in /proc and /sys.
#[test]
fn a_file_that_reports_no_size_is_read_every_time() {
    let folder = Folder::with_data(2, 2);
    folder.write("data/empty.txt", "");
    settle();
    assert_eq!([folder.rerun("stats data"), folder.rerun("stats data")], [0, 2]);
}

#[test]
fn warnings_are_repeated_and_failed_files_are_tried_again() {
    let folder = Folder::with_data(1, 3);
    folder.write("data/bad.txt", "1 2\n".repeat(50) + "1 oops\n" + &"1 2\n".repeat(50));
    folder.write("data/picture.png", b"\x89PNG\r\n\x1a\n\0\0\0\0");
    settle();
    assert_eq!([folder.rerun("stats data"), folder.rerun("stats data")], [0, 1]);
    let (ran, report) = folder.report("stats data --state job.state");
    ran.exits(1).says("bad.txt:51").says("picture.png");
    assert_eq!(report["bytes"], folder.read("data/bad.txt").len());
    // Named, the picture is an error rather than something to skip.
    assert_eq!(folder.rerun("stats data data/picture.png"), 1);

    let lenient = "stats data --on-error skip-line";
    assert_eq!([folder.rerun(lenient), folder.rerun(lenient)], [0, 2]);
    folder.run(&format!("{lenient} --state job.state")).exits(0).says("bad.txt:51");
}

#[test]
fn a_warning_that_another_file_caused_goes_with_that_file() {
    let folder = Folder::with_data(1, 3);
    folder.write("data/a.txt", "t v\n1 2\n");
    settle();
    folder.run("stats data --by all --state job.state").says("by position");
    assert_eq!(folder.rerun("stats data --by all"), 2);
    folder.remove("data/a.txt");
    assert_eq!(folder.rerun("stats data --by all"), 1);
}

#[test]
fn files_are_found_wherever_they_now_stand() {
    let folder = Folder::with_data(3, 2);
    folder.write("more/r0.txt", "7 8\n");
    settle();
    folder.rerun("stats data/r1.txt data/r2.txt");
    for (job, cached) in [
        ("stats data/r0.txt data/r1.txt data/r2.txt", 2),
        ("stats data/r2.txt data/r0.txt data/r2.txt more/r0.txt", 3),
        ("stats data more", 0),
        ("stats more ./data data", 7),
    ] {
        assert_eq!(folder.rerun(job), cached, "{job}");
        assert_eq!(folder.run("merge job.state"), folder.run(job), "{job}");
    }
}

#[test]
fn an_unreachable_root_forgets_nothing() {
    let folder = Folder::with_data(3, 2);
    folder.write("more/a.txt", "7 8\n");
    settle();
    let job = "stats data more";
    folder.rerun(job);
    folder.rename("data", "away");
    assert_eq!([folder.rerun(job), folder.rerun(job)], [1, 1]);
    assert_eq!(folder.run("merge job.state"), folder.run(job).exits(1));
    folder.rename("away", "data");
    assert_eq!(folder.rerun(job), 4);
    assert_eq!(folder.run("merge job.state"), folder.run(job));
    assert_eq!(rows_stored(&folder), 4);
}

#[test]
fn whatever_can_change_a_result_starts_afresh() {
    let folder = Folder::with_data(2, 8);
    let cached = |flags: &str| {
        let (_, report) = folder.report(&format!("{flags} data --state job.state"));
        report["files"]["cached"].as_u64().unwrap()
    };
    let flags = "-e=x -c=y --where=x>1 --param=k=1 -s=mean --axis=y --rate=2 --window=hann --flat \
        --delimiter=blank --widths=2,9 --decimal-point --skip-rows=1 --skip-footer=1 --no-header \
        --comment=; --missing=0 --encoding=latin1 --on-error=stop --precision=f32 --fast-math";
    let against_plain = flags.split_whitespace().map(|flag| ("stats", format!("stats {flag}")));
    let pairs = [
        ("stats -e x*k --param k=1", "stats -e x*k --param k=2"),
        ("hist --range 0,1", "hist --range 0,2"),
        ("hist --range 0,1", "hist --range 0,1 --bins 3"),
        ("map -o a/", "map -o b/"),
        ("map -o a/", "map -o a/ --format csv"),
    ];
    for (before, after) in against_plain.chain(pairs.map(|(a, b)| (a, b.to_owned()))) {
        assert_eq!([cached(before), cached(before), cached(&after)][1..], [2, 0], "{after}");
    }
    let (_, report) = folder.report("map data -o a/ --format csv -e y --state job.state");
    assert!(report["problems"][0]["message"].as_str().unwrap().ends_with("changed: --expr"));

    cached("stats");
    let same = "stats -j3 --batch-size 1M --io mmap --memory 64M --engine cpu --by all --wide";
    assert_eq!(cached(same), 2);
    folder.run("stats data -e x+ --state job.state").exits(2);
    assert_eq!(cached("stats"), 2);
}

#[test]
fn a_changed_kernel_or_parameter_file_starts_afresh() {
    let folder = Folder::with_data(2, 4);
    let kernel = |operator: &str| {
        let head =
            "__kernel void k(__global const float *a, __global const float *w, __global float *c)";
        format!("{head} {{ int i = get_global_id(0); c[i] = a[i] {operator} w[0]; }}")
    };
    let job = "stats data -e y --kernel k.cl --param w=@w.txt";
    for (operator, weight) in [("+", "2"), ("+", "3"), ("*", "3")] {
        folder.write("k.cl", kernel(operator));
        folder.write("w.txt", weight);
        let first = folder.run(&format!("{job} --state job.state"));
        if first.err.contains("no OpenCL device was found") {
            assert!(std::env::var_os("FLOATMILL_REQUIRE_OPENCL").is_none(), "{}", first.err);
            // The harness would swallow `eprintln!`.
            return io::stderr().write_all(b"skipped: this test needs an OpenCL device\n").unwrap();
        }
        assert_eq!(first, folder.run(job).exits(0));
    }
    assert_eq!(folder.rerun(job), 2);
}

#[test]
fn map_makes_a_missing_or_replaced_output_again_and_keeps_those_of_deleted_inputs() {
    let folder = Folder::with_data(4, 3);
    let job = "map data -e y*2 -o out/ --state job.state";
    assert_eq!([folder.cached(job), folder.cached(job)], [0, 4]);
    let whole = folder.contents("out");
    folder.remove("out/r0.txt.npy");
    folder.run("map data/r1.txt -e y*3 -o out/").exits(0);
    folder.remove("data/r3.txt");
    assert_eq!(folder.cached(job), 1);
    assert_eq!(folder.contents("out"), whole);

    folder.write("more/r2.txt", "1 2\n");
    folder.run(&job.replace("data", "data more")).exits(2).says("both be written");
}

#[test]
fn what_cannot_be_merged_is_refused_with_the_alternative() {
    let folder = Folder::with_data(1, 2);
    for (job, alternative) in [
        ("stats data --by all -s median", "--by file"),
        ("stats data --by row", "--by file, dir or all"),
        ("hist data", "--range"),
        ("map data -o all.npy", "-o DIR/"),
        ("map data", "-o DIR/"),
        ("stats -", "save it to a file"),
        ("stats data --report job.state", "two outputs"),
    ] {
        folder.run(&format!("{job} --state job.state")).exits(2).says(alternative);
        assert!(folder.contents("").is_empty(), "{job}");
    }
    assert!(folder.program("mkfifo").arg("pipe").status().unwrap().success());
    folder.run("stats data pipe --state job.state").exits(2).says("pipe is a stream");
}

#[test]
fn the_state_and_its_journal_are_not_input() {
    let folder = Folder::with_data(2, 2);
    let fresh = folder.run("stats data");
    for _ in 0..2 {
        let (ran, report) = folder.report("stats data --state data/job.state");
        assert_eq!((&ran, &report["files"]["skipped"]), (&fresh, &0.into()));
    }
    assert_eq!(fs::read_dir(folder.path("data")).unwrap().count(), 3);
}

#[test]
fn unsettled_files_wait_for_the_next_run() {
    let folder = Folder::with_data(2, 2);
    let job = "stats data --settle 1h";
    let nothing_settled = folder.run(&format!("{job} --state job.state")).exits(0);
    assert_eq!(nothing_settled.out + &nothing_settled.err, "");
    folder.run("merge job.state").exits(0);
    set_modified(&folder, "data/r0.txt", SystemTime::now() - Duration::from_secs(7200));
    settle();
    assert_eq!([folder.rerun(job), folder.rerun(job)], [0, 1]);
}

#[test]
fn a_file_dated_in_the_future_settles_once_it_is_left_alone() {
    let folder = Folder::with_data(1, 2);
    set_modified(&folder, "data/r0.txt", SystemTime::now() + Duration::from_secs(86_400));
    assert_eq!(folder.run("stats data --settle 1h").exits(0).out, "");
    settle();
    assert_eq!(folder.run("stats data --settle 0.01s"), folder.run("stats data"));
}

#[test]
fn a_changed_job_in_which_no_file_succeeds_costs_no_stored_result() {
    let folder = Folder::with_data(3, 2);
    folder.write("data/a.txt", "1\n");
    settle();
    folder.rerun("stats data");
    folder.run("stats data -e zz --state job.state").exits(1);
    folder.run("merge job.state").exits(2);
    assert_eq!(folder.rerun("stats data"), 4);
    // The first file fails, before the state is taken over.
    assert_eq!(folder.rerun("stats data -e c2"), 0);
    assert_eq!(folder.run("merge job.state"), folder.run("stats data -e c2").exits(1));
}

#[test]
fn a_kernel_that_includes_a_file_cannot_have_a_state() {
    let folder = Folder::with_data(1, 2);
    let is_refused = |line: &str| {
        folder.write("k.cl", format!("// Scales.\n{line}\n"));
        folder.run("stats data --kernel k.cl --state job.state").err.contains("has an #include")
    };
    for line in ["#include \"a.h\"", " #\tinclude<a.h>", "/**/#/**/include A", "#\\\r\ninclude A"] {
        assert!(is_refused(line), "{line}");
    }
    assert!(!is_refused("// #include <a.h>\n#define included 1"));
}

#[test]
fn results_too_large_to_hold_are_fetched_in_turn() {
    let folder = Folder::new();
    let name = |column: usize| format!("{}{column}", "n".repeat(240));
    let header: Vec<_> = (0..40).map(name).collect();
    folder.write("data/0.csv", format!("{}\n{}\n", header.join(","), ["1"; 40].join(",")));
    for link in 1..1800 {
        fs::hard_link(folder.path("data/0.csv"), folder.path(format!("data/{link}.csv"))).unwrap();
    }
    settle();
    let job = "stats data --by all --state job.state";
    let (first, (second, report)) = (folder.run(job).exits(0), folder.report(job));
    assert!(folder.read("job.state").len() > 17 << 20);
    assert_eq!((second, &report["files"]["cached"]), (first, &1800.into()));
}
