//! Kills, full disks, rivals and files that are not what they should be.

use std::fs;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use crate::folder::{FLOATMILL, Folder, Ran, wait_for};

const SIGKILL: i32 = 9;
/// A little more than the time between commits.
const COMMIT_DUE: Duration = Duration::from_millis(600);

fn signal(folder: &Folder, child: &Child, name: &str) {
    let line = format!("kill -{name} {}", child.id());
    assert!(folder.program("sh").args(["-c", &line]).status().unwrap().success());
}

/// Kills a run after `delay`. Stopping it first makes a commit fall due, which a job this short
/// would not otherwise reach, so that the kill lands before, in or after one.
fn kill(folder: &Folder, job: &str, delay: Duration, after_stop: Option<Duration>) -> bool {
    let mut child = folder.command(job).spawn().unwrap();
    thread::sleep(delay);
    if let Some(delay) = after_stop {
        signal(folder, &child, "STOP");
        thread::sleep(COMMIT_DUE);
        signal(folder, &child, "CONT");
        thread::sleep(delay);
    }
    child.kill().unwrap();
    child.wait().unwrap().signal() == Some(SIGKILL)
}

/// Kills a job at 25 points. `job` gets the folder to write to.
fn survives_kills(seed: u64, job: impl Fn(&str) -> String + Sync) {
    const FILES: usize = 80;
    let folder = Folder::with_data(FILES, 400);
    fs::create_dir(folder.path("clean")).unwrap();
    let began = Instant::now();
    folder.run(&job("clean")).exits(0);
    let (length, clean) = (began.elapsed(), folder.contents("clean"));

    let round = |number: u64| {
        let (mut rng, out) = (fastrand::Rng::with_seed(seed + number), format!("out{number}"));
        let state = format!("{out}.state");
        let job = format!("{} --state {state}", job(&out));
        // Some kills come while the state is being created.
        let mut span = if number.is_multiple_of(5) { length / 10 } else { length };
        loop {
            fs::create_dir(folder.path(&out)).unwrap();
            let after_stop = (number % 5 > 1).then(|| span.mul_f64(rng.f64() / 3.0));
            if kill(&folder, &job, span.mul_f64(rng.f64()), after_stop) {
                break;
            }
            // The run was over by then, which does not count.
            fs::remove_dir_all(folder.path(&out)).unwrap();
            folder.remove(&state);
            span /= 2;
        }
        for (name, bytes) in folder.contents(&out) {
            assert!(clean.get(&name).is_none_or(|whole| *whole == bytes), "{name:?} is partial");
        }
        let cached = folder.cached(&job);
        assert!(folder.contents(&out) == clean, "round {number} differs");
        assert!(!folder.path(format!("{state}-journal")).exists());
        cached
    };
    let cached: Vec<u64> = thread::scope(|scope| {
        let lane = |lane| scope.spawn(move || (lane..25).step_by(3).map(round).collect::<Vec<_>>());
        [0, 1, 2].map(lane).into_iter().flat_map(|lane| lane.join().unwrap()).collect()
    });
    println!("files kept by each killed run: {cached:?}");
    assert!(cached.iter().any(|kept| (1..FILES as u64).contains(kept)), "{cached:?}");
}

#[test]
fn stats_survives_kills_at_random_points() {
    survives_kills(100, |out| {
        format!("stats data -j1 --batch-size 64K -e y*2000 -o {out}/all.csv")
    });
}

#[test]
fn map_survives_kills_at_random_points() {
    survives_kills(200, |out| format!("map data -j1 --batch-size 64K -e y*2000 -o {out}/"));
}

const LONG_WINDED: &str = "stats data --state job.state --report held.json";

/// A run that is held in mid-flight, because nobody reads the rest of its output.
fn held_run() -> (Folder, Child) {
    let folder = Folder::new();
    for file in 0..600 {
        folder.write(format!("data/{}{file}", "n".repeat(200)), "1 2 3 4\n");
    }
    crate::folder::settle();
    let mut child = folder.command(LONG_WINDED).stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    (folder, child)
}

#[test]
fn a_second_run_is_refused_and_the_lock_dies_with_the_first() {
    let (folder, mut child) = held_run();
    folder.run(LONG_WINDED).exits(2).says("job.state is in use by another run");
    folder.run("merge job.state").exits(2).says("job.state is in use");
    // A run that is stuck still saves what it has. The journal's header is blank after a commit.
    wait_for(|| {
        folder.read("job.state").len() > 20_000 && folder.read("job.state-journal")[0] == 0
    });
    child.kill().unwrap();
    child.wait().unwrap();
    folder.run("merge job.state").exits(2).says("(job.state) is unfinished");
    assert!((1..600).contains(&folder.rerun("stats data")));
}

#[test]
fn a_terminated_run_saves_its_progress() {
    for (name, code) in [("TERM", 143), ("INT", 130)] {
        let (folder, child) = held_run();
        signal(&folder, &child, name);
        assert_eq!(child.wait_with_output().unwrap().status.code(), Some(code));
        assert!(folder.rerun("stats data") > 0);
    }
}

/// `timeout` signals the process and then its group.
#[test]
fn a_second_signal_at_once_is_the_same_request() {
    let (folder, child) = held_run();
    let twice = format!("kill {0}; sleep 0.05; kill {0}", child.id());
    assert!(folder.program("sh").args(["-c", &twice]).status().unwrap().success());
    let ended = child.wait_with_output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&folder.read("held.json")).unwrap();
    assert_eq!((ended.status.code(), &report["error"]), (Some(143), &"interrupted".into()));
    assert_eq!(folder.rerun("stats data"), report["files"]["ok"]);
}

#[test]
fn a_later_signal_ends_a_run_that_is_stuck() {
    let (folder, mut child) = held_run();
    wait_for(|| {
        signal(&folder, &child, "TERM");
        child.try_wait().unwrap().is_some()
    });
    assert_eq!(child.wait().unwrap().code(), Some(143));
}

#[test]
fn a_run_that_stops_at_a_bad_file_saves_its_progress() {
    let folder = Folder::with_data(3, 2);
    folder.write("data/z.txt", "1 2\n".repeat(50) + "1 oops\n1 2\n");
    folder.run("stats data --on-error stop --state job.state").exits(2);
    folder.remove("data/z.txt");
    assert_eq!(folder.rerun("stats data --on-error stop"), 3);
}

#[test]
fn a_full_disk_replaces_nothing_and_the_next_run_carries_on() {
    let folder = Folder::with_data(400, 2);
    let job = "stats data --by all -o out.csv --state job.state";
    let with_limit = |blocks: u32| {
        let line = format!("ulimit -f {blocks} && exec \"$0\" {job}");
        Ran::of(folder.program("sh").args(["-c", &line, FLOATMILL])).exits(2).says("job.state");
    };
    folder.write("out.csv", "last night's");
    for blocks in [0, 1, 9, 40] {
        with_limit(blocks);
    }
    assert_eq!(folder.read("out.csv"), b"last night's");
    folder.run(&format!("{job} --include r?.txt")).exits(0);
    with_limit(50);
    assert!(folder.cached(job) >= 10);
    folder.run("stats data --by all -o clean.csv").exits(0);
    assert_eq!(folder.read("out.csv"), folder.read("clean.csv"));
    assert_eq!(folder.contents("").len(), 3);
}

#[test]
fn a_damaged_foreign_or_newer_state_is_refused_and_left_untouched() {
    let folder = Folder::with_data(300, 2);
    folder.run("stats data --state job.state").exits(0);
    let good = folder.read("job.state");
    let edited = |start: &[u8], sql: &str| {
        folder.write("job.state", start);
        folder.sql("job.state").execute_batch(sql).unwrap();
        folder.read("job.state")
    };
    let overwritten =
        |at: usize, bytes: &[u8]| [&good[..at], bytes, &good[at + bytes.len()..]].concat();
    let find = |text: &[u8]| good.windows(text.len()).rposition(|here| here == text).unwrap();
    let cases = [
        (b"1".to_vec(), "not a floatmill state"),
        (b"1 2\n".repeat(500), "not a floatmill state"),
        (edited(b"", "CREATE TABLE mine (x)"), "not a floatmill state"),
        (edited(b"", "PRAGMA journal_mode = WAL; CREATE TABLE job (x)"), "not a floatmill state"),
        (edited(&good, "PRAGMA user_version = 3"), "newer floatmill"),
        (edited(&good, "DROP TABLE files"), "damaged"),
        (edited(&good, "DELETE FROM files WHERE id = 7"), "damaged"),
        (edited(&good, "UPDATE files SET result = result || x'00' WHERE id = 7"), "damaged"),
        (good[..good.len() / 2].to_vec(), "damaged"),
        (good[..good.len() - 100].to_vec(), "damaged"),
        (overwritten(good.len() / 2, &[0xa5; 3000]), "damaged"),
        (overwritten(find(b"r299.txt") + 70, b"?!"), "damaged"),
        (overwritten(find(b"skip-file"), b"S"), "damaged"),
    ];
    for (number, (bytes, verdict)) in cases.into_iter().enumerate() {
        folder.write("job.state", &bytes);
        let before = folder.contents("");
        for command in ["stats data --state", "stats data -e y --state", "merge"] {
            folder.run(&format!("{command} job.state")).exits(2).says("job.state").says(verdict);
            assert!(folder.contents("") == before, "case {number} was touched by {command}");
        }
    }
    folder.run("stats data --state /dev/null").exits(2).says("regular file");
    folder.run("stats data --state no/job.state").exits(2).says("cannot open no/job.state");
}

#[test]
fn an_empty_file_is_a_new_state() {
    let folder = Folder::with_data(1, 2);
    folder.write("job.state", "");
    folder.run("merge job.state").exits(2).says("job.state is unfinished");
    assert_eq!([folder.rerun("stats data"), folder.rerun("stats data")], [0, 1]);
}
