//! `submit` against a stand-in for Slurm, which queues nothing: the tests run the scripts.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::folder::{Folder, Ran};

/// The work directory lies among the inputs, where it must not be read.
const WORK: &str = "data/work";

fn cluster() -> Folder {
    let folder = Folder::with_data(9, 3);
    folder.write("bin/sbatch", "#!/bin/sh\necho \"$*\" >>calls\necho 7\n");
    folder.write("bin/squeue", "#!/bin/sh\n");
    for name in ["bin/sbatch", "bin/squeue"] {
        fs::set_permissions(folder.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    folder
}

fn submit(folder: &Folder, args: &str) -> Ran {
    let mut command = folder.command(&format!("submit --shards 3 --work-dir {WORK} {args}"));
    Ran::of(command.env("PATH", folder.path("bin")))
}

/// Submits a job and returns the tasks of its array.
fn array(folder: &Folder, job: &str) -> String {
    submit(folder, &format!("-- {job}")).exits(0);
    let calls = String::from_utf8(folder.read("calls")).unwrap();
    calls.split(' ').filter_map(|word| word.strip_prefix("--array=")).next_back().unwrap().into()
}

/// Runs these shards and the merge, and returns its exit code and messages.
fn play(folder: &Folder, shards: &[&str]) -> Ran {
    let script = |name: &str, task: &str| {
        let mut sh = folder.program("sh");
        Ran::of(sh.arg(format!("{WORK}/{name}.sh")).env("SLURM_ARRAY_TASK_ID", task))
    };
    for shard in shards {
        script("shard", shard).exits(0);
        assert_eq!(folder.read(&format!("{WORK}/shard-{shard}.log")), b"");
    }
    let merge = script("merge", "");
    Ran { err: String::from_utf8(folder.read(&format!("{WORK}/merge.log"))).unwrap(), ..merge }
}

#[test]
fn every_submission_runs_every_shard_so_no_result_is_stale() {
    let folder = cluster();
    let flags = "-e -y -s mean,sd --wide --missing -o";
    let job = format!("stats data {flags} -qo data/out.csv --report data/report.json");
    assert_eq!(array(&folder, &job), "0-2");
    play(&folder, &["0", "2"]).exits(2).says("shard 1/3 is missing");
    for file in 0..9 {
        folder.write(format!("data/r{file}.txt"), format!("1 {file}\n"));
    }
    folder.run(&format!("stats data --include r?.txt {flags} -o whole.csv")).exits(0);
    assert_eq!(array(&folder, &job), "0-2");
    play(&folder, &["0", "1", "2"]).exits(0);
    assert_eq!(folder.read("data/out.csv"), folder.read("whole.csv"));

    // The next night, shard 2 dies before it starts. Its old results must not pass for new.
    assert_eq!(array(&folder, &job), "0-2");
    play(&folder, &["0", "1"]).exits(2).says("shard 2/3").says("unfinished");

    assert_eq!(array(&folder, "stats data -e x"), "0-2");
    play(&folder, &[]).exits(2).says("unfinished");
}

#[test]
fn a_work_directory_may_hold_outputs_but_no_data() {
    let folder = cluster();
    let job = format!("stats data -o {WORK}/out.csv");
    folder.write(format!("{WORK}/.gitignore"), "*");
    for _ in 0..2 {
        array(&folder, &job);
        play(&folder, &["0", "1", "2"]).exits(0);
    }
    folder.write(format!("{WORK}/shard-1.csv"), "1 2\n");
    submit(&folder, &format!("-- {job}")).exits(2).says("holds shard-1.csv");
}

#[test]
fn waiting_starts_with_the_job_ids() {
    submit(&cluster(), "--wait -- stats data").says("job 7: 3 shards").says("job 7: the merge");
}

#[test]
fn map_keeps_its_directory_and_hist_its_range() {
    let folder = cluster();
    let whole = folder.run("hist data --range=-1,1 --format tsv").exits(0);
    folder.run("map data -o whole/ --format csv").exits(0);
    array(&folder, "map data -o out/ --format csv");
    play(&folder, &["0", "1", "2"]).exits(0);
    assert_eq!(folder.contents("out"), folder.contents("whole"));
    array(&folder, "hist --range -1,1 --format tsv -- data");
    play(&folder, &["0", "1", "2"]).exits(0);
    assert_eq!(folder.read(&format!("{WORK}/merge.out")).escape_ascii().to_string(), whole.out);
}

#[test]
fn a_job_that_cannot_run_is_refused_before_it_is_queued() {
    let folder = cluster();
    for (job, words) in [
        ("stats data -e sqr(x)", "sqrt"),
        ("stats data --bogus", "--bogus"),
        ("stats data --by row", "cannot be kept in a state or merged"),
        ("hist data", "--range"),
        ("map data -o all.npy", "-o DIR/"),
        ("stats data --state a", "--state"),
        ("stats data --shard 0/2", "--shard"),
        ("stats -", "standard input"),
        ("stats --files-from -", "standard input"),
        ("stats data -o no/out.csv", "no/out.csv"),
        ("stats data dta", "cannot read dta"),
        ("map data -o data/work/", "also the job"),
        ("inspect data", "only stats, hist, fit and map"),
    ] {
        submit(&folder, &format!("-- {job}")).exits(2).says(words);
    }
    let plan = submit(&folder, "--dry-run -- stats data -o out.csv").exits(0).out;
    assert!(plan.contains("--array=0-2") && plan.contains("--output=out.csv"), "{plan}");
    assert!(folder.contents("").is_empty() && !folder.path(WORK).exists());
}
