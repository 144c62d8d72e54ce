//! The disk cache of built programs.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::support::{Ran, Scratch, has_opencl};

/// The job runs a user's kernel, because its signature has to come from the cache too.
const JOB: &str = "env FLOATMILL_CACHE_DIR=cache floatmill map file --kernel k.cl";
const SUM: &str = "file,c\nfile,3.0\n";

fn scratch() -> Scratch {
    let scratch = Scratch::like_checkout();
    scratch.write("file", "1 2\n");
    scratch.write("k.cl", scratch.read("examples/kernels/add.cl"));
    scratch
}

/// The name and inode of the only entry. Storing it again would give it another inode.
#[track_caller]
fn entry(scratch: &Scratch) -> (String, u64) {
    let [name] = scratch.list("cache").try_into().unwrap();
    let name = format!("cache/{name}");
    let inode = fs::metadata(scratch.path(&name)).unwrap().ino();
    (name, inode)
}

#[test]
fn opencl_programs_are_reused_until_they_are_damaged_or_stale() {
    if !has_opencl() {
        return;
    }
    let scratch = scratch();
    scratch.run(JOB).clean().prints(SUM);
    let first = entry(&scratch);
    scratch.run(JOB).clean().prints(SUM);
    assert_eq!(entry(&scratch), first);

    let mut flipped = fs::read(scratch.path(&first.0)).unwrap();
    let middle = flipped.len() / 2;
    flipped[middle] ^= 1;
    for damaged in [&flipped[..], &flipped[..middle], &[]] {
        scratch.write(&first.0, damaged);
        scratch.run(JOB).clean().prints(SUM);
        assert!(fs::read(scratch.path(&first.0)).unwrap() != damaged);
    }

    scratch.write("k.cl", scratch.read("k.cl").replace('+', "-"));
    scratch.run(JOB).clean().prints("file,c\nfile,-1.0\n");
    assert_eq!(scratch.list("cache").len(), 2);
}

#[test]
fn opencl_runs_may_fill_the_cache_together() {
    if !has_opencl() {
        return;
    }
    let scratch = scratch();
    for job in [(); 4].map(|()| scratch.start(JOB)) {
        Ran::wait(job).clean().prints(SUM);
    }
    let stored = entry(&scratch);
    scratch.run(JOB).clean().prints(SUM);
    assert_eq!(entry(&scratch), stored);
}

#[test]
fn opencl_works_where_no_cache_can_be_written() {
    if has_opencl() {
        let scratch = scratch();
        scratch.write("cache", "a file is in the way");
        scratch.run(JOB).clean().prints(SUM);
    }
}
