//! Each table of a file is stored, recalled and merged as a file of its own.

use crate::folder::{Folder, settle};

fn log(tables: usize) -> String {
    (0..tables).map(|table| format!("t v{table}\n0 {table}.5\n1 0.25\n")).collect()
}

#[test]
fn a_file_is_read_again_unless_all_of_its_tables_are_known() {
    let (folder, job) = (Folder::new(), "stats data --table all");
    folder.write("data/a", log(3));
    folder.write("data/b", log(1));
    settle();
    assert_eq!([folder.rerun(job), folder.rerun(job)], [0, 4]);
    folder.write("data/a", log(2));
    settle();
    assert_eq!([folder.rerun(job), folder.rerun(job)], [1, 3]);
    folder.write("data/a", log(2) + "t w\n0 1.5\n1 2.5\n2 bad\n");
    settle();
    assert_eq!([folder.rerun(job), folder.rerun(job)], [1, 1]);
    assert_eq!(
        [folder.rerun("stats data --table 1"), folder.rerun("stats data --table 1")],
        [0, 2]
    );
}

#[test]
fn merged_shards_have_their_tables_in_the_order_of_the_whole_run() {
    let (folder, job) = (Folder::new(), "stats data --table all");
    for name in ["r1", "r01", "r1 b", "r1!", "r2/x"] {
        folder.write(format!("data/{name}"), log(11));
    }
    let whole = folder.run(job).exits(0);
    assert_eq!(folder.run(&format!("merge {}", folder.shards(job, 3))), whole);
}
