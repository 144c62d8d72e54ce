//! Bad files, changing files, full disks and signals.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::time::Duration;

use crate::support::{Ran, Scratch, binary, table};

const EARLIER: &str = "last night's result\n";

/// The bad line lies several blocks into its file.
fn one_bad_file() -> Scratch {
    let half = "1 1\n".repeat(70_000);
    let bad = format!("{half}1 1.2.3\n{half}");
    Scratch::with(&[("d/a", "5 5\n"), ("d/b", &bad), ("d/c", "7 7\n"), ("out.csv", EARLIER)])
}

#[test]
fn a_file_with_a_bad_line_adds_nothing() {
    let scratch = one_bad_file();
    let failing = |job: &str| scratch.run(job).exits(1).says("error: d/b:70001: field 2");
    failing("floatmill stats d --by all -s sum").prints("column,sum\nc1,12.0\nc2,12.0\n");
    failing("floatmill stats d --by row -s count").prints("row,column,count\n0,c1,2\n0,c2,2\n");
    failing("floatmill map d -q").prints("file,c1,c2\nd/a,5.0,5.0\nd/c,7.0,7.0\n");
    assert_eq!(failing("floatmill hist d --bins 1").numbers("count"), [2.0, 2.0]);
    failing("floatmill map d -o each/");
    assert_eq!(scratch.list("each"), ["a.npy", "c.npy"]);
}

#[test]
fn skip_line_counts_what_it_drops() {
    let ran = one_bad_file().run("floatmill stats d --on-error skip-line -s count");
    let ran = ran.exits(0).says("warning: d/b:70001: skipped 1 line");
    assert_eq!(ran.numbers("count"), [1.0, 1.0, 140_000.0, 140_000.0, 1.0, 1.0]);
}

#[test]
fn stop_replaces_nothing() {
    let scratch = one_bad_file();
    for command in ["stats", "map", "hist"] {
        let ran = scratch.run(&format!("floatmill {command} d --on-error stop -o out.csv"));
        ran.exits(2).says("error: d/b:70001:");
        assert_eq!(scratch.read("out.csv"), EARLIER);
    }
    assert_eq!(scratch.list(""), ["d", "out.csv"]);
}

#[test]
fn a_mistyped_column_cannot_wipe_the_earlier_result() {
    let scratch = Scratch::with(&[("a", "volts\n1\n"), ("b", "volt\n2\n"), ("out.csv", EARLIER)]);
    for command in ["stats", "map", "hist"] {
        let ran = scratch.run(&format!("floatmill {command} a -e volt -o out.csv"));
        ran.exits(1).says("did you mean `volts`");
        assert_eq!(scratch.read("out.csv"), EARLIER);
    }
    scratch.run("floatmill stats a b -e volt").exits(1).says("error: a").lists(&["b"]);
}

#[test]
fn a_bad_job_is_refused_before_any_file_is_read() {
    for (flags, words) in [
        ("-e 'sqr(x)'", "^^^ did you mean `sqrt`"),
        ("--where 'x >'", "--where"),
        ("-s maen", "Did you mean 'mean'"),
        ("-s p101", "p100"),
        ("-s peak_freq --by all", "--by file"),
        ("-j 0", "--threads"),
        ("-o nowhere/out.csv", "nowhere"),
    ] {
        let ran = Scratch::new().run(&format!("floatmill stats absent {flags}"));
        assert!(!ran.exits(2).says(words).err.contains("absent:"), "{flags}");
    }
}

#[test]
fn unreadable_files_and_folders_are_named_and_the_rest_finish() {
    const NOBODY: u32 = 65534;
    let scratch =
        Scratch::with(&[("d/a", "1\n"), ("d/b", "2\n"), ("d/c/e", "3\n"), ("d/f", "4\n")]);
    // Another user may be unable to reach the binary where it was built.
    let mut copy = scratch.command("cp \"$BINARY\" copy; chmod -R a+rX ..; chmod 0 d/b d/c");
    assert!(copy.env("BINARY", binary()).status().unwrap().success());
    let mut command = scratch.command("./copy stats d");
    if fs::metadata(scratch.path("d")).unwrap().uid() == 0 {
        command.uid(NOBODY).gid(NOBODY);
    }
    let ran = Ran::new("stats without permission", command.output().unwrap());
    scratch.run("chmod 700 d/c").clean();
    ran.exits(1).says("error: d/b: cannot read").says("error: d/c").lists(&["d/a", "d/f"]);
}

/// Runs `change` while the only worker waits at a FIFO, with `file` listed but not yet read.
fn change_in_mid_run(rows: usize, io: &str, change: &str) -> Ran {
    let scratch = Scratch::with(&[("file", &"1.5\n".repeat(rows)), ("good", "2\n")]);
    scratch.run("mkfifo gate").clean();
    let job = scratch.start(&format!("floatmill stats gate file good -s count -j 1 --io {io}"));
    let mut gate = File::options().write(true).open(scratch.path("gate")).unwrap();
    std::thread::sleep(Duration::from_millis(100));
    scratch.run(change).clean();
    gate.write_all(b"1\n").unwrap();
    drop(gate);
    Ran::wait(job)
}

#[test]
fn a_file_that_changes_in_mid_run_is_read_whole_or_named() {
    for io in ["read", "mmap"] {
        for rows in [3000, 300_000] {
            for (change, rows_after) in
                [("rm file", None), ("echo 7 >>file", Some(rows + 1)), ("echo 7 >file", Some(1))]
            {
                let ran = change_in_mid_run(rows, io, change);
                // A slow machine may list the file only after the change.
                if let Some(rows) = rows_after.filter(|_| ran.succeeded()) {
                    assert_eq!(ran.numbers("count"), [1.0, rows as f64, 1.0]);
                } else {
                    ran.exits(1).says("error: file").lists(&["gate", "good"]);
                }
            }
        }
    }
}

#[test]
fn a_write_that_fails_leaves_the_earlier_output() {
    let scratch = Scratch::with(&[("file", &table(1, 20_000, 1))]);
    for name in ["out.csv", "out.npy", "out.npz", "out.parquet", "out.arrow"] {
        scratch.write(name, EARLIER);
        let ran = scratch.run(&format!("ulimit -f 16; floatmill map file -o {name}"));
        ran.exits(2).says(name);
        assert_eq!(scratch.read(name), EARLIER);
    }
    assert_eq!(scratch.list("").len(), 6, "a temporary file was left");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_exit_2() {
    let scratch = Scratch::with(&[("file", "1\n")]);
    for job in ["stats file >/dev/full", "map file >/dev/full", "hist file >/dev/full"] {
        scratch.run(&format!("floatmill {job}")).exits(2).says("No space left");
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let scratch = Scratch::with(&[("file", &table(1, 60_000, 1))]);
    let mut job = scratch.start("floatmill map file file file");
    let mut start = [0; 8];
    job.stdout.take().unwrap().read_exact(&mut start).unwrap();
    assert_eq!(&start, b"file,c1\n");
    Ran::wait(job).clean();
}

#[test]
fn a_signal_ends_the_run_and_leaves_the_earlier_output() {
    for (signal, code) in [("INT", 130), ("TERM", 143)] {
        let scratch = Scratch::with(&[("out.csv", EARLIER)]);
        let mut job = scratch.start("floatmill map - -o out.csv");
        // More than a pipe holds, so the job is running once this returns. The pipe stays open.
        let mut input = job.stdin.take().unwrap();
        input.write_all("1.5\n".repeat(100_000).as_bytes()).unwrap();
        scratch.run(&format!("kill -s {signal} {}", job.id())).clean();
        Ran::wait(job).exits(code);
        assert_eq!(scratch.read("out.csv"), EARLIER);
        assert_eq!(scratch.list(""), ["out.csv"]);
    }
}

#[test]
fn colliding_outputs_are_found_before_any_is_replaced() {
    let files = [
        ("a/README", "Some words.\n"),
        ("a/t", "1\n"),
        ("b/README", "Other words.\n"),
        ("b/t", "2\n"),
        ("out/t.csv", "old"),
    ];
    let scratch = Scratch::with(&files);
    scratch.run("floatmill map a b -o out/ --format csv").exits(2).says("a/t and b/t");
    assert_eq!(scratch.read("out/t.csv"), "old");
    scratch.run("rm b/t; floatmill map a b -o out/ --format csv").exits(0);
    assert_eq!(scratch.read("out/t.csv"), "c1\n1.0\n");
}

#[test]
fn map_refuses_unnamed_columns_that_stand_elsewhere_than_the_named_ones() {
    let scratch = Scratch::with(&[("d/1", "name a b\nfoo 1 100\n"), ("d/2", "2 200\n")]);
    scratch.run("floatmill map d").exits(1).says("d/2").prints("file,a,b\nd/1,1.0,100.0\n");
    scratch
        .run("floatmill map d -e x -e y")
        .clean()
        .prints("file,x,y\nd/1,1.0,100.0\nd/2,2.0,200.0\n");
}

#[test]
fn a_band_above_half_the_rate_is_refused() {
    Scratch::with(&[("file", "1\n2\n")])
        .run("floatmill stats file -s band:5-10")
        .exits(2)
        .says("--rate");
}

#[cfg(target_os = "linux")]
#[test]
fn a_report_or_a_trace_that_cannot_be_written_replaces_no_result() {
    let scratch = Scratch::with(&[("d/a", "1\n"), ("out.csv", EARLIER), ("out.svg", EARLIER)]);
    for job in ["stats d --plot out.svg", "hist d --plot out.svg", "map d"] {
        for flags in ["--report /dev/full", "--trace /dev/full --report r.json"] {
            scratch.run(&format!("floatmill {job} -o out.csv {flags}")).exits(2).says("/dev/full");
            assert_eq!([scratch.read("out.csv"), scratch.read("out.svg")], [EARLIER; 2]);
        }
        assert!(scratch.json("r.json")["error"].as_str().unwrap().contains("/dev/full"));
    }
    assert_eq!(scratch.list(""), ["d", "out.csv", "out.svg", "r.json"]);
}
