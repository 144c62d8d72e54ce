//! Which columns of different files count as the same column.

use crate::support::Scratch;

#[test]
fn an_index_column_with_no_name_is_not_pooled_with_a_named_one() {
    let scratch =
        Scratch::with(&[("plain", "a,b\n1,10\n3,30\n"), ("indexed", ",a,b\n0,5,50\n1,7,70\n")]);
    let sums = |files| scratch.run(&format!("floatmill stats {files} --by all -s sum")).clean();
    sums("plain indexed").prints("column,sum\na,16.0\nb,160.0\nc1,1.0\n");
    sums("indexed plain").prints("column,sum\nc1,1.0\na,16.0\nb,160.0\n");
    let counted = scratch.run("floatmill hist plain indexed --bins 1").clean();
    assert_eq!(
        (counted.numbers("high"), counted.numbers("count")),
        (vec![7.0, 70.0, 1.0], vec![4.0, 4.0, 2.0])
    );
    let by_row = scratch.run("floatmill stats plain indexed --by row -s sum").clean();
    assert_eq!(by_row.numbers("sum"), [6.0, 60.0, 0.0, 10.0, 100.0, 1.0]);
}

#[test]
fn map_matches_names_in_any_order_and_unnamed_columns_by_place() {
    let scratch = Scratch::with(&[
        ("a", "1,2\n"),
        ("b", "p,q\n3,4\n"),
        ("swapped", "q,p\n6,5\n"),
        ("other", "p,r\n0,0\n"),
        ("narrow", "0\n"),
        ("c", "7,8\n"),
    ]);
    scratch
        .run("floatmill map a b swapped other narrow c")
        .exits(1)
        .prints("file,c1,c2\na,1.0,2.0\nb,3.0,4.0\nswapped,5.0,6.0\nc,7.0,8.0\n")
        .says("other: has other columns (p, r) than the output begun by a (p, q)")
        .says("narrow: has other columns (c1)");
}

#[test]
fn a_column_chosen_by_place_that_splits_by_name_gets_advice_that_works() {
    let scratch = Scratch::with(&[("d/a", "t,left\n0,1\n1,2\n"), ("d/b", "t,right\n0,3\n1,4\n")]);
    for job in ["stats --by all -c 2", "stats --wide -c 1-2", "stats --by row -c c2", "hist -c 2"] {
        scratch.run(&format!("floatmill {job} d")).exits(0).says("warning: d/b").says("-e NAME=c2");
    }
    scratch
        .run("floatmill stats d --by all -s sum -e NAME=c2")
        .clean()
        .prints("column,sum\nNAME,10.0\n");
    for job in ["stats --by all", "stats --by all -c 1", "stats -c 2"] {
        scratch.run(&format!("floatmill {job} d")).clean();
    }
}

#[test]
fn map_says_that_it_matched_columns_chosen_by_place_by_their_names() {
    let scratch = Scratch::with(&[("a", "p,q\n1,2\n"), ("b", "q,p\n4,3\n")]);
    scratch
        .run("floatmill map a b -c 1,2")
        .exits(0)
        .prints("file,p,q\na,1.0,2.0\nb,3.0,4.0\n")
        .says("column c1 is 'q' here but 'p' in an earlier file, and columns are matched by name");
}

#[test]
fn a_channel_that_is_one_word_in_some_file_draws_a_warning_with_advice_that_works() {
    let (live, dead) = ("0,1.5,2.5\n".repeat(9), "0,OVER,2.5\n".repeat(9));
    let scratch = Scratch::with(&[
        ("live", &format!("t,v,w\n{live}")),
        ("dead", &format!("t,v,w\n{dead}")),
        ("labelled", &format!("t,state,w\n{dead}")),
        ("bare_live", &live),
        ("bare_dead", &dead),
    ]);
    for files in ["live dead", "dead live", "bare_dead bare_live"] {
        let job = format!("floatmill stats {files} --by all -s missing");
        scratch.run(&job).exits(0).says("holds only 'OVER' in").says("--missing OVER");
        let kept = scratch.run(&format!("{job} --missing OVER")).clean();
        assert_eq!(kept.numbers("missing"), [0.0, 9.0, 0.0]);
    }
    for job in ["dead dead", "live labelled", "live dead -c t,w"] {
        scratch.run(&format!("floatmill stats {job}")).clean();
    }
}

#[test]
fn a_column_without_a_value_takes_a_later_files_type_until_a_row_group_is_stored() {
    let quiet = |rows| format!("v,event\n{}", "1.5,\n".repeat(rows));
    let scratch = Scratch::with(&[
        ("short", &quiet(3)),
        ("long", &quiet(1 << 18)),
        ("b", "v,event\n2.5,door\n"),
    ]);
    let (all, typed) = ("--all-columns", "-e v -e 'event = text(event)'");
    let stored = |files: &str, columns: &str| {
        scratch.run(&format!("floatmill map {files} {columns} -o out.arrow && cksum out.arrow"))
    };
    stored("short b", all).clean().prints(&stored("short b", typed).exits(0).out);
    stored("long b", all).exits(1).says("column `event` holds text here").says("text(COLUMN)");
    stored("long b", typed).exits(0);
}

#[test]
fn map_warns_of_integers_that_it_rounds_whether_or_not_they_are_named() {
    let scratch = Scratch::with(&[("a", "id,v\n1700000000123456789,1.5e30\n")]);
    scratch
        .run("floatmill map a")
        .exits(0)
        .says("such as 1700000000123456789")
        .says("text(COLUMN)");
    scratch
        .run("floatmill map a -e 'id = text(id)'")
        .clean()
        .prints("file,id\na,1700000000123456789\n");
    scratch.run("floatmill stats a && floatmill map a -c v").clean();
}

#[test]
fn unnamed_columns_that_are_empty_in_one_file_or_at_first_get_advice_that_works() {
    let late = "1.5,2.5,\n".repeat(9000) + "1.5,2.5,3.5\n1.5,2.5,4.5\n";
    let scratch = Scratch::with(&[("full", "1,2,3,4\n"), ("gaps", "10,,,40\n"), ("late", &late)]);
    for (files, code, missing) in
        [("full gaps", 0, &[0.0, 1.0, 1.0, 0.0][..]), ("late", 1, &[0.0, 0.0, 9000.0])]
    {
        let job = format!("floatmill stats {files} --by all -s missing");
        scratch.run(&job).exits(code).says("; --keep-empty-columns ");
        assert_eq!(
            scratch.run(&format!("{job} --keep-empty-columns")).clean().numbers("missing"),
            missing
        );
    }
}

#[test]
fn gaps_in_the_first_rows_of_a_wide_file_are_no_spacers() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut row = |_| {
        let cells = (0..9000).map(|_| if rng.u8(..10) == 0 { "" } else { "-1.234567" });
        cells.collect::<Vec<_>>().join("\t") + "\n"
    };
    let scratch = Scratch::with(&[("wide", &String::from_iter((0..12).map(&mut row)))]);
    assert_eq!(scratch.run("floatmill stats wide").clean().column("column").len(), 9000);
}

/// Release 0.1.0 gives the same.
#[test]
fn naming_the_empty_text_as_missing_moves_no_column() {
    let scratch = Scratch::with(&[("edges", ",1,2,\n,3,4,\n"), ("tabs", "1\t\t2\n3\t\t4\n")]);
    let columns = |file| scratch.run(&format!("floatmill stats {file} --missing ''")).clean();
    assert_eq!(columns("edges").column("column"), ["c2", "c3"]);
    assert_eq!(columns("tabs").column("column"), ["c1", "c3"]);
}
