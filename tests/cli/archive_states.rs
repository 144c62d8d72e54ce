//! Members of archives in states and in shards.

use std::time::Duration;

use crate::packing::{each_archive, tar, zip, zstd};
use crate::support::{Scratch, table};

/// Writes an archive, and waits until it is old enough for a state to trust.
fn write_settled(scratch: &Scratch, name: &str, archive: &[u8]) {
    scratch.write(name, archive);
    std::thread::sleep(Duration::from_millis(50));
}

/// Runs a job with a state, holds it to a fresh run, and says how many files were cached.
#[track_caller]
fn rerun(scratch: &Scratch, job: &str) -> u64 {
    let fresh = scratch.run(&format!("floatmill {job}")).clean();
    scratch.run(&format!("floatmill {job} --state s --report r.json")).clean().prints(&fresh.out);
    scratch.json("r.json")["files"]["cached"].as_u64().unwrap()
}

#[test]
fn a_zip_that_has_grown_costs_only_its_new_and_changed_members() {
    let scratch = Scratch::new();
    scratch.write("a.zip", zip(&[("b", "1\n"), ("c", "2\n"), ("d", "3\n")]));
    assert_eq!([rerun(&scratch, "stats a.zip"), rerun(&scratch, "stats a.zip")], [0, 3]);
    scratch.write("a.zip", zip(&[("a", "9\n"), ("b", "1\n"), ("c", "5\n"), ("d", "3\n")]));
    assert_eq!(rerun(&scratch, "stats a.zip"), 2);
}

#[test]
fn members_are_remembered_while_their_zip_is_being_written() {
    let (scratch, whole) = (Scratch::new(), zip(&[("a", "1\n"), ("b", "2\n")]));
    scratch.write("a.zip", &whole);
    rerun(&scratch, "stats a.zip");
    scratch.write("a.zip", &whole[..50]);
    scratch.run("floatmill stats a.zip --state s").exits(1).says("damaged");
    scratch.run("floatmill stats a.zip --state s --settle 1h").clean().prints("");
    scratch.write("a.zip", &whole);
    assert_eq!(rerun(&scratch, "stats a.zip"), 2);
}

#[test]
fn a_tar_is_read_again_once_it_has_changed() {
    // Together the members outgrow the room for those that wait, though none will be opened.
    let members = |value| ["a", "b", "c"].map(|it| (it, format!("{value:<999}\n").repeat(700)));
    for (name, pack) in [("a.tar", <[u8]>::to_vec as fn(&[u8]) -> _), ("a.tzst", zstd)] {
        let (scratch, job) = (Scratch::new(), format!("stats {name} --memory 64K"));
        write_settled(&scratch, name, &pack(&tar(&members(1))));
        assert_eq!([rerun(&scratch, &job), rerun(&scratch, &job)], [0, 3]);
        write_settled(&scratch, name, &pack(&tar(&members(2))));
        assert_eq!(rerun(&scratch, &job), 0);
    }
}

#[test]
fn shards_share_out_the_members_and_merge_in_their_order() {
    let scratch = Scratch::with(&[("d/a.t", "1\n"), ("d/z", "2\n")]);
    let mut members: Vec<_> =
        (0..9).map(|file| (format!("{}/r", file * 4 % 9), table(file, 20, 1))).collect();
    members.insert(3, ("bad".into(), "1\n".repeat(9) + "1.2.3\n1\n"));
    members.insert(5, ("in.zip".into(), String::new()));
    for (name, archive) in each_archive(&members) {
        scratch.write(format!("d/cut-{name}"), &archive[..archive.len() * 2 / 3]);
        scratch.write(format!("d/{name}"), archive);
    }
    let job = "floatmill stats d --archives";
    let whole = scratch.run(job).exits(1).says("d/cut-a.tgz: ").says("d/a.zip/bad:10");
    let mut rows = 0;
    for shard in 0..3 {
        let ran = scratch.run(&format!("{job} --shard {shard}/3 --state {shard}.state")).exits(1);
        assert!(ran.out.contains("d/a.tgz/") && ran.out.contains("d/a.zip/"), "{}", ran.out);
        rows += ran.column("file").len();
    }
    assert_eq!(rows, whole.column("file").len());
    let merged = scratch.run("floatmill merge 0.state 1.state 2.state").exits(1).prints(&whole.out);
    assert_eq!(merged.err, whole.err);
}
