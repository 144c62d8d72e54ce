//! What the library does to the process that hosts it.
//!
//! Threads and signal handlers belong to the whole process, so this is one test in a program of its
//! own.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;

use floatmill::{Command, Error, GroupBy, Io, Job, OnError};

/// The threads that are running any code. One that has been joined may stay listed for a moment,
/// with the kernel's flag for an exiting task.
fn threads() -> usize {
    const EXITING: u64 = 4;
    let stats = fs::read_dir("/proc/self/task").unwrap().flatten();
    let stats = stats.filter_map(|task| fs::read_to_string(task.path().join("stat")).ok());
    let flags = |stat: &String| stat.rsplit(") ").next()?.split(' ').nth(6)?.parse::<u64>().ok();
    stats.filter(|stat| flags(stat).is_some_and(|flags| flags & EXITING == 0)).count()
}

/// The mask of the standard signals that have a handler. The C library keeps those above for itself.
fn handled_signals() -> u32 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
    u64::from_str_radix(mask.trim(), 16).unwrap() as u32 & 0x7fff_ffff
}

fn maps_its_file(job: Job) -> bool {
    let seen = Arc::new(AtomicBool::new(false));
    let is_mapped = seen.clone();
    let look = move |_: &[&[f64]], _: &mut [&mut [f64]]| {
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        is_mapped.fetch_or(maps.contains("large.txt"), Ordering::Relaxed);
    };
    job.transform(["none"], look).stats(&["count"], |_| ()).unwrap();
    seen.load(Ordering::Relaxed)
}

/// Each way in which a job can end, with a worker that waits on a silent pipe meanwhile.
fn every_way_out_joins_its_threads(folder: &Path) {
    let [good, bad, silent] = ["good.txt", "bad.txt", "silent"].map(|name| folder.join(name));
    fs::write(&good, "1\n2\n").unwrap();
    fs::write(&bad, "1\n2.2.2\n3\n").unwrap();
    assert!(std::process::Command::new("mkfifo").arg(&silent).status().unwrap().success());
    let job = |first: &Path| Job::new([first, &silent]).threads(4);
    let before = threads();
    let check = |way: &str| assert_eq!(threads(), before, "after {way}");

    let stopped = job(&bad).on_error(OnError::Stop).stats(&["mean"], |_| ());
    assert!(matches!(stopped, Err(Error::Stopped(_))));
    check("a bad file");

    let flag = Arc::new(AtomicBool::new(false));
    let cancel = |_: &floatmill::Summary| flag.store(true, Ordering::Relaxed);
    assert!(matches!(
        job(&good).cancel_on(flag.clone()).stats(&["mean"], cancel),
        Err(Error::Interrupted)
    ));
    check("a cancellation");

    let _writer = File::options().read(true).write(true).open(&silent).unwrap();
    let failing = job(&folder.join("large.txt")).stream(Command::Map, |_| Err("full"));
    assert!(matches!(failing, Err(Error::Sink(_))));
    check("a failure of the sink");

    let panicking =
        job(&good).transform(["y"], |_, _| panic!("in a worker")).stats(&["mean"], |_| ());
    assert!(matches!(panicking, Err(Error::Io { .. })));
    check("a panic in a worker");

    let with_state = Job::new([&good]).state(folder.join("job.state"));
    for job in [job(&good), with_state] {
        let unwinding = AssertUnwindSafe(|| job.stats(&["mean"], |_| panic!("in the caller")));
        assert!(catch_unwind(unwinding).is_err());
        check("a panic in the caller");
    }
}

/// One worker reads a compressed file. The job ends while another computes blocks for it.
fn helpers_are_joined_too(folder: &Path) {
    let packed = folder.join("large.zst");
    let text = format!("{:<49}\n", 1.5).repeat(1_000_000);
    fs::write(&packed, zstd::encode_all(text.as_bytes(), 1).unwrap()).unwrap();
    let before = threads();
    for panics in [false, true] {
        let (flag, reader) = (Arc::new(AtomicBool::new(false)), OnceLock::new());
        let job = Job::new([&packed]).threads(4).cancel_on(flag.clone());
        // The reader computes the first blocks itself.
        let job = job.transform(["y"], move |_, _| {
            if *reader.get_or_init(|| thread::current().id()) != thread::current().id() {
                assert!(!panics, "in a helper");
                flag.store(true, Ordering::Relaxed);
            }
        });
        match job.stats(&["mean"], |_| ()) {
            Err(Error::Io { .. }) if panics => {}
            Err(Error::Interrupted) if !panics => {}
            other => panic!("{other:?}"),
        }
        assert_eq!(threads(), before);
    }
}

fn jobs_run_side_by_side(large: &Path) {
    let sum = |factor: f64| {
        let job = Job::new([large]).expr("x * k").param("k", factor).by(GroupBy::All).threads(2);
        let mut sum = 0.0;
        job.stats(&["sum"], |summary| sum = summary.values[0]).unwrap();
        sum
    };
    let sums = thread::scope(|scope| {
        [1.0, 2.0, 3.0]
            .map(|factor| scope.spawn(move || sum(factor)))
            .map(|job| job.join().unwrap())
    });
    assert_eq!(sums, [150_000.0, 300_000.0, 450_000.0]);
}

#[test]
fn the_library_is_a_good_guest() {
    let folder = tempfile::tempdir().unwrap();
    let large = folder.path().join("large.txt");
    fs::write(&large, format!("{:<49}\n", 1.5).repeat(100_000)).unwrap();
    let handlers = handled_signals();

    every_way_out_joins_its_threads(folder.path());
    helpers_are_joined_too(folder.path());
    jobs_run_side_by_side(&large);
    assert!(!maps_its_file(Job::new([&large])));
    assert_eq!(handled_signals(), handlers);
    assert!(maps_its_file(Job::new([&large]).io(Io::Auto)));
}
