//! Merged shards give what the unsharded run does.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::folder::Folder;

/// Names whose natural order differs from their bytes', and a file of each outcome.
fn awkward_tree() -> Folder {
    let folder = Folder::with_data(12, 9);
    let names = ["r02.txt", "r2/r10", "r2/r9", "r2.d/a", "r2-/a", "r/0/0", "r/00/0", "R"];
    for (number, name) in names.iter().enumerate() {
        folder.write(format!("data/{name}"), format!("{number} 0.1\n1e9 0.{number}\n"));
    }
    folder.write(OsStr::from_bytes(b"data/caf\xe9"), "t v w\n1 2 3\n");
    folder.write("data/empty", "");
    folder.write("data/picture.png", b"\x89PNG\r\n\x1a\n\0\0\0\0");
    folder.write("data/bad.txt", "1 2\n".repeat(50) + "1 oops\n1 2\n");
    folder.write("more/r1.txt", "5 6\n");
    std::os::unix::fs::symlink("R", folder.path("data/link")).unwrap();
    folder
}

#[test]
fn a_merge_gives_the_bytes_messages_and_exit_code_of_the_whole_run() {
    let folder = awkward_tree();
    for (job, count) in [
        ("stats -s count,sd,median", 3),
        ("stats --by dir -s mean,skew,slope,first,integral", 4),
        ("stats --by all", 2),
        ("stats --wide", 2),
        ("hist --range=-1,1 --by dir", 3),
    ] {
        let job = format!("{job} more gone data data/R");
        let whole = folder.run(&job).exits(1).says("gone").says("bad.txt:51").says("picture.png");
        assert_eq!(folder.run(&format!("merge {}", folder.shards(&job, count))), whole, "{job}");
    }
}

/// The files have fewer values than the first job has bins, and more than the second.
#[test]
fn a_state_holds_histograms_that_outgrow_memory() {
    let folder = Folder::with_data(2, 30_000);
    for bins in [50_000, 20_000] {
        let job = format!("hist data --bins {bins} --range=-1,30000");
        let (ample, tight) = (folder.run(&job).exits(0), format!("{job} --memory 64K"));
        assert_eq!([folder.rerun(&tight), folder.rerun(&tight)], [0, 2]);
        assert!(folder.run(&format!("merge {}", folder.shards(&tight, 2))) == ample, "{job}");
    }
}

#[test]
fn the_merge_chooses_the_layout() {
    let folder = Folder::with_data(5, 4);
    let states = folder.shards("stats data", 2);
    let flags = "--wide -o out/a --format parquet --plot out/a.svg -q";
    fs::create_dir(folder.path("out")).unwrap();
    folder.run(&format!("stats data {flags}")).exits(0);
    let whole = folder.contents("out");
    folder.remove("out/a");
    folder.remove("out/a.svg");
    assert_eq!(folder.cached(&format!("merge {states} {flags}")), 5);
    assert_eq!(folder.contents("out"), whole);
    folder.run(&format!("merge {states} -o ./0.state --format csv")).exits(2).says("both a state");
}

#[test]
fn an_empty_shard_is_done() {
    let folder = Folder::with_data(1, 2);
    for index in 0..3 {
        folder.run(&format!("stats data --shard {index}/3 --state {index}.state")).exits(0);
    }
    assert_eq!(folder.run("merge 0.state 1.state 2.state"), folder.run("stats data"));
}

#[test]
fn an_empty_shard_replaces_its_output_with_an_empty_result() {
    let folder = Folder::with_data(1, 2);
    let shard = |index| format!("data --shard {index}/2");
    let is_empty = |shard: &String| folder.report(&format!("stats {shard}")).1["files"]["ok"] == 0;
    let empty = (0..2).map(shard).find(is_empty).unwrap();
    assert_eq!(
        folder.run(&format!("stats {empty} -s mean --format csv")).out,
        r"file,column,mean\n"
    );
    for job in ["stats --plot a.svg", "stats --wide --by all", "hist --plot a.svg", "map"] {
        for output in ["out.csv", "out.parquet"] {
            folder.write(output, "old");
            folder.run(&format!("{job} {empty} -o {output}")).exits(0);
            assert_ne!(folder.read(output), b"old", "{job}");
        }
    }
    for output in ["out.npy", "out.npz", "out/"] {
        folder.run(&format!("map {empty} -o {output}")).exits(0);
    }
}

#[test]
fn a_merge_leaves_out_its_own_files() {
    let folder = Folder::with_data(4, 3);
    let whole = folder.run("stats data --format csv").out;
    let outputs = "-o ./data/out.csv --report data/report.json --plot data/plot.svg";
    for _ in 0..3 {
        for index in 0..2 {
            folder.run(&format!("stats data --shard {index}/2 --state data/{index}.state"));
        }
        let merge = folder.run(&format!("merge data/0.state data/1.state {outputs}")).exits(0);
        assert_eq!(merge.err, "");
        assert_eq!(folder.read("data/out.csv").escape_ascii().to_string(), whole);
    }
}

#[test]
fn a_merge_warns_of_a_shard_from_another_day_and_accounts_for_its_time() {
    let folder = Folder::with_data(4, 3);
    let states = folder.shards("stats data", 2);
    folder.run(&format!("merge {states} --profile")).exits(0).says(r"\nread ");
    let state = fs::File::options().write(true).open(folder.path("1.state")).unwrap();
    state.set_modified(SystemTime::now() - Duration::from_secs(24 * 3600 + 1800)).unwrap();
    folder
        .run(&format!("merge {states}"))
        .exits(0)
        .says("1.state: finished 24 hours before 0.state");
}

#[test]
fn a_shard_that_finds_no_file_blocks_the_merge_with_that_reason() {
    let folder = Folder::with_data(4, 3);
    let states = folder.shards("stats data", 2);
    folder.rename("data", "away");
    fs::create_dir(folder.path("data")).unwrap();
    folder.run("stats data --shard 1/2 --state 1.state").exits(2);
    folder.run(&format!("merge {states}")).exits(2).says("(1.state) found no file of numbers");
    folder.rename("away", "data");
    folder.run("stats data --shard 1/2 --state 1.state").exits(0);
    assert_eq!(folder.run(&format!("merge {states}")), folder.run("stats data"));
}

#[test]
fn the_shards_of_map_are_checked_and_summed_up() {
    let folder = Folder::with_data(7, 3);
    let states = folder.shards("map data -o out/", 3);
    folder.run("map data -o whole/").exits(0);
    assert_eq!(folder.contents("out"), folder.contents("whole"));
    assert_eq!(folder.run(&format!("merge {states}")).exits(0).out, r"out: 7 written, 0 failed\n");
    folder.run(&format!("merge {states} -o all.csv")).exits(2).says("drop -o");
}

#[test]
fn missing_duplicate_unfinished_and_mismatched_shards_are_named() {
    let folder = Folder::with_data(9, 2);
    let states = folder.shards("stats data", 3);
    let refused = |states: &str, words: &str| {
        folder.run(&format!("merge {states} -o out.csv")).exits(2).says(words);
        assert!(!folder.path("out.csv").exists());
    };
    refused("0.state", "shard 1/3 is missing; shard 2/3 is missing");
    refused("0.state 1.state lost.state", "cannot open lost.state");
    folder.write("copy.state", folder.read("1.state"));
    refused(&format!("{states} copy.state"), "shard 1/3 is given twice: 1.state and copy.state");
    for (job, difference) in [
        ("stats data --shard 1/3 -e x", "--expr"),
        ("stats data --shard 1/3 --by all", "--by"),
        ("stats data --shard 1/3 --exclude r1*", "--exclude"),
        ("stats ./data --shard 1/3", "list of paths"),
        ("stats data --shard 1/4", "number of shards"),
        ("hist data --shard 1/3 --range 0,1 --by file", "command"),
    ] {
        folder.run(&format!("{job} --state 1.state")).exits(0);
        refused(&states, &format!("1.state is of another job than 2.state ({difference})"));
    }
    folder.run("stats data gone --shard 1/3 --state 1.state --on-error stop").exits(2);
    refused(&states, "shard 1/3 (1.state) is unfinished");
    folder.run("stats data/ --shard 1/3 --state 1.state -j1").exits(0);
    folder.run(&format!("merge {states}")).exits(0);
}

/// docs/state-format.md says how the fixture was made. It is never made again.
#[test]
fn states_in_every_format_open_and_merge() {
    open_and_merge("state-v1");
    open_and_merge("state-v2");
}

/// The states of all formats were made from the data of the first, and give the same result.
fn open_and_merge(format: &str) {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let (folder, first) = (Folder::new(), fixtures.join("state-v1"));
    for name in ["0.state", "1.state"] {
        folder.write(name, fs::read(fixtures.join(format).join(name)).unwrap());
    }
    for name in ["data/a.csv", "data/b.csv", "data/bad.csv", "data/e.csv"] {
        folder.write(name, fs::read(first.join(name)).unwrap());
    }
    let merged = folder.run("merge 0.state 1.state -o out.csv").exits(1);
    // The job has argmax, which was corrected after format 1.
    let warnings = merged.err.matches("lack later corrections to argmax;").count();
    assert_eq!(warnings, usize::from(format == "state-v1"), "{}", merged.err);
    merged.says("data/bad.csv:4").says("--on-error skip-line");
    assert_eq!(folder.read("out.csv"), fs::read(first.join("merged.csv")).unwrap());

    // Files still fall to the same shards, and a run takes the old state over.
    let paths = || -> Vec<Vec<u8>> {
        let state = folder.sql("0.state");
        let mut query = state.prepare("SELECT path FROM files ORDER BY path").unwrap();
        query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    let before = paths();
    folder.shards("stats data", 2);
    assert_eq!(paths(), before);
}
