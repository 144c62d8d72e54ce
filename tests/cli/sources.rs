//! Which files are read, and in what order.

use crate::support::Scratch;

fn files(names: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    names.iter().for_each(|name| scratch.write(name, "1\n2\n3\n"));
    scratch
}

#[test]
fn the_main_job_has_a_row_for_each_file() {
    Scratch::with(&[("data/a.txt", "1\n2\n3\n"), ("data/empty", ""), ("data/gap", "0.5\nNaN\n")])
        .run("floatmill stats data/ -e 'x * 2000'")
        .clean()
        .prints(
            "file,column,count,missing,mean,sd,min,max\n\
             data/a.txt,x * 2000,3,0,4000.0,2000.0,2000.0,6000.0\n\
             data/empty,x * 2000,0,0,,,,\n\
             data/gap,x * 2000,1,1,1000.0,,1000.0,1000.0\n",
        );
}

#[test]
fn paths_keep_their_order_and_directories_are_in_natural_order() {
    let scratch = files(&["b/r10", "b/r2", "b/r02", "b/r3/deep", "a/r1", "z"]);
    scratch.run("ln z a/r5").clean();
    let order = ["z", "b/r02", "b/r2", "b/r3/deep", "b/r10", "./a/r1", "./a/r5"];
    scratch.run("floatmill stats z b/ ./a").clean().lists(&order);
}

#[test]
fn globs_choose_files_and_prune_directories() {
    let scratch = files(&["d/a.csv", "d/b.txt", "d/c.dat", "d/old/e.csv", "d/new/f.csv"]);
    let chosen = |flags: &str| scratch.run(&format!("floatmill stats d {flags}"));
    chosen("--include '*.csv'").clean().lists(&["d/a.csv", "d/new/f.csv", "d/old/e.csv"]);
    chosen("--include '*.txt' --include '*.dat'").clean().lists(&["d/b.txt", "d/c.dat"]);
    chosen("--include '*.csv' --exclude old").clean().lists(&["d/a.csv", "d/new/f.csv"]);
    chosen("--include 'new/*'").clean().lists(&["d/new/f.csv"]);
    chosen("--include '[a'").exits(2).says("[a");
}

#[test]
fn a_list_of_files_may_be_saved_in_any_usual_way() {
    let scratch = files(&["a", "b c"]);
    for list in ["b c\na\n", "b c\r\n\r\na", "\u{feff}b c\na\n", "b c\0a\0"] {
        scratch.write("list", list);
        scratch.run("floatmill stats --files-from list").clean().lists(&["b c", "a"]);
        scratch.run("floatmill stats --files-from - <list").clean().lists(&["b c", "a"]);
    }
    scratch.run("floatmill stats --files-from absent").exits(2).says("absent");
}

#[test]
fn standard_input_is_a_file_like_any_other() {
    let scratch = files(&["a"]);
    let piped = |job: &str| scratch.run(&format!("printf '4\\n6\\n' | floatmill {job}")).clean();
    piped("stats a - -s sum").prints("file,column,sum\na,c1,6.0\n-,c1,10.0\n");
    piped("map - -e 'd = x - mean(x)'").prints("file,d\n-,-1.0\n-,1.0\n");
    // Finding the range takes a pass of its own.
    piped("hist - --bins 2").prints("column,low,high,count\nc1,4.0,5.0,1\nc1,5.0,6.0,1\n");
}

#[test]
fn hidden_files_are_read_only_when_asked_for() {
    let scratch = files(&["d/.a", "d/.git/b", "d/c"]);
    scratch.run("floatmill stats d").clean().lists(&["d/c"]);
    scratch.run("floatmill stats d/.a").clean().lists(&["d/.a"]);
    scratch.run("floatmill stats d --hidden").clean().lists(&["d/.a", "d/.git/b", "d/c"]);
}

#[test]
fn pictures_and_prose_are_skipped_on_a_walk_and_are_errors_when_named() {
    let scratch = files(&["d/a"]);
    scratch.write("d/README", "These were measured on Monday.\nThe probe was loose.\n");
    scratch.write("d/plot.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01");
    let walked = scratch.run("floatmill stats d").exits(0).says("2 files").lists(&["d/a"]);
    assert!(walked.err.starts_with("warning: ") && walked.err.lines().count() == 1);
    scratch.run("floatmill stats d -q").clean();
    for name in ["d/README", "d/plot.png"] {
        let named = scratch.run(&format!("floatmill stats d/a {name}"));
        named.exits(1).says(&format!("error: {name}")).lists(&["d/a"]);
    }
}

#[test]
fn links_are_followed_on_request_and_loops_end() {
    let scratch = files(&["d/a", "other/b"]);
    scratch.run("ln -s ../other d/link; ln -s . d/loop").clean();
    scratch.run("floatmill stats d").exits(0).says("--follow-links").lists(&["d/a"]);
    scratch.run("floatmill stats d/link").clean().lists(&["d/link/b"]);
    let followed = scratch.run("floatmill stats d --follow-links");
    followed.exits(0).says("warning: d/loop").lists(&["d/a", "d/link/b"]);
    let broken = scratch.run("ln -s self d/self; floatmill stats d --follow-links");
    broken.exits(1).says("error: d/self").lists(&["d/a", "d/link/b"]);
}

#[test]
fn a_fifo_is_read_only_when_named() {
    let scratch = files(&["d/a"]);
    scratch.run("mkfifo d/pipe; floatmill stats d").exits(0).says("d/pipe").lists(&["d/a"]);
    let named = scratch.run("cat d/a >d/pipe & floatmill stats d/pipe -s sum");
    named.clean().prints("file,column,sum\nd/pipe,c1,6.0\n");
}

#[cfg(target_os = "linux")]
#[test]
fn names_need_not_be_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let scratch = Scratch::new();
    let name = |bytes| std::ffi::OsStr::from_bytes(bytes);
    scratch.write(name(b"d/caf\xe9"), "1\n");
    scratch.run("floatmill stats d").clean().lists(&["d/caf\\xe9"]);
    scratch.run("find d -type f | floatmill stats --files-from -").clean().lists(&["d/caf\\xe9"]);
    scratch.run("floatmill map d -o out/").clean();
    assert!(scratch.path(name(b"out/caf\xe9.npy")).is_file());
}

#[test]
fn finding_nothing_is_exit_2() {
    let scratch = files(&["d/a"]);
    scratch.run("mkdir none; floatmill stats none").exits(2).says("no file").prints("");
    scratch.run("floatmill stats d --include '*.csv'").exits(2).says("no file");
    scratch.run("floatmill stats absent").exits(2).says("error: absent");
    scratch.run("floatmill stats absent d").exits(1).says("error: absent").lists(&["d/a"]);
}

#[test]
fn a_run_never_reads_what_it_writes() {
    let scratch = files(&["d/a"]);
    for _ in 0..2 {
        scratch.run("floatmill stats d -o d/out.csv --report d/report --trace d/trace").clean();
        scratch.run("cat d/out.csv").lists(&["d/a"]);
    }
    scratch.run("floatmill stats d --include '*.csv' --include a >d/out.csv").clean();
    scratch.run("cat d/out.csv").lists(&["d/a"]);

    let scratch = files(&["d/a"]);
    for _ in 0..2 {
        scratch.run("floatmill map d -o d/out/ --format csv").clean();
        assert_eq!(scratch.list("d/out"), ["a.csv"]);
    }
}

#[test]
fn few_descriptors_are_enough_for_many_files_and_a_deep_tree() {
    let scratch = files(&[&format!("d/{}last", "sub/".repeat(100))]);
    (0..400).for_each(|file| scratch.write(format!("d/{file}"), "1\n2\n3\n"));
    for flags in ["-j 8", "-j 64", "-j 64 --io mmap"] {
        let job = format!("ulimit -n 64; floatmill stats d --by all -s count {flags}");
        scratch.run(&job).clean().prints("column,count\nc1,1203\n");
    }
    scratch.run("ulimit -n 64; floatmill map d -j 16 -o out/").clean();
    assert_eq!(scratch.list("out").len(), 401);
}

#[test]
fn columns_match_across_files_by_name_and_else_by_position() {
    let scratch = Scratch::with(&[("a", "u,v\n1,10\n"), ("b", "v,u\n20,2\n"), ("c", "4.0,40.0\n")]);
    let sums = |files: &str| scratch.run(&format!("floatmill stats {files} --by all -s sum"));
    sums("a b").clean().prints("column,sum\nu,3.0\nv,30.0\n");
    sums("a b c").exits(0).says("warning: c").prints("column,sum\nu,7.0\nv,70.0\n");
}
