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
