//! Keys, statistics across files, segments and grids. tests/python holds their values to pandas.

use std::fmt::Write;

use crate::support::Scratch;

#[test]
fn groups_are_sorted_by_their_keys_with_missing_ones_last() {
    let scratch = Scratch::with(&[
        ("d/b", "k,label,v\n2.5,s10,1\n,s9,2\n-0.0,,3\n10,s9,4\n"),
        ("d/a", "k,label,v\n10,s10,5\n0,s9,6\n"),
    ]);
    let run = |by: &str| scratch.run(&format!("floatmill stats d/b d/a -s sum --by {by}")).clean();
    run("k").prints("k,column,sum\n0,v,9.0\n2.5,v,1.0\n10,v,9.0\n,v,2.0\n");
    run("label -c v").prints("label,column,sum\ns9,v,12.0\ns10,v,6.0\n,v,3.0\n");
    let by_label_and_file = run("label,file -c v");
    assert_eq!(by_label_and_file.column("file"), ["d/b", "d/a", "d/b", "d/a", "d/b"]);
}

#[test]
fn parts_of_a_path_are_values_and_follow_the_file() {
    let scratch = Scratch::with(&[
        ("d/T2.5/pond_20240105_a.csv", "v\n1\n2\n"),
        ("d/T10/well_20240106_b.csv", "v\n3\n4\n"),
    ]);
    let job = "floatmill stats d --fields 'T{T}/{site:text}_{day:%Y%m%d}_*.csv' -s max";
    scratch.run(&format!("{job} -e 'w = v * T'")).clean().prints(
        "file,T,site,day,column,max\n\
         d/T2.5/pond_20240105_a.csv,2.5,pond,2024-01-05T00:00:00,w,5.0\n\
         d/T10/well_20240106_b.csv,10,well,2024-01-06T00:00:00,w,40.0\n",
    );
    scratch.write("d/other.csv", "v\n5\n6\n");
    let by_site = scratch.run(&format!("{job} --by site")).exits(1).says("d/other.csv");
    by_site.says("--fields").prints("site,column,max\npond,v,2.0\nwell,v,4.0\n");
}

#[test]
fn a_key_has_one_type_in_all_files() {
    let scratch = Scratch::with(&[("d/a", "k,v\n1,1\n1,2\n"), ("d/b", "k,v\non,3\non,4\n")]);
    let ran = scratch.run("floatmill stats d --by k -s sum").exits(1).says("d/b").says("text");
    ran.prints("k,column,sum\n1,v,3.0\n");
}

#[test]
fn a_file_without_rows_adds_no_group() {
    let scratch = Scratch::with(&[
        ("d/a", "t,label,v\n"),
        ("d/b", ""),
        ("d/c", "t,label,v\n2024-01-05,on,1\n2024-01-05,on,2\n"),
    ]);
    let job = "--by 'label,day = floor(t, 1d)' --where 'label == \"on\"' -c v -s sum";
    scratch
        .run(&format!("floatmill stats d {job}"))
        .exits(0)
        .prints("label,day,column,sum\non,2024-01-05T00:00:00,v,3.0\n");
}

#[test]
fn jobs_that_make_no_sense_are_refused_before_reading() {
    let scratch = Scratch::new();
    for (job, words) in [
        ("stats gone --by all,x", "--by all stands alone"),
        ("stats gone --by x,,y", "empty key"),
        ("stats gone --by x,x", "`x`"),
        ("stats gone --by segment", "--segment N"),
        ("stats gone --step 4", "--segment N"),
        ("stats gone --segment 0", "--segment must be from 1"),
        ("stats gone --grid 2", "--axis"),
        ("stats gone --axis x --grid 0", "positive"),
        ("stats gone --by x -s peak_freq", "file"),
        ("stats gone --by file --across mean", "--across"),
        ("stats gone --by x -s median --state s", "--state"),
        ("stats gone --by row --state s", "--state"),
        ("stats gone --fields 'T{T'", "--fields"),
        ("stats gone --log y", "--plot"),
    ] {
        let ran = scratch.run(&format!("floatmill {job}")).exits(2).says(words);
        assert!(!ran.err.contains("gone"), "{job}: {}", ran.err);
    }
}

#[test]
fn scattered_keys_fit_the_memory_or_are_refused_by_name() {
    let mut text = String::new();
    (0..100_000_u64).for_each(|row| writeln!(text, "{} 1", row * 7919 % 50_000).unwrap());
    let scratch = Scratch::with(&[("a", &text)]);
    for by in ["x", "file,x"] {
        let job = format!("floatmill stats a --by {by} -s sum");
        let ran = scratch.run(&format!("{job} --memory 32M")).clean();
        assert!(ran.numbers("x").into_iter().eq((0..50_000).map(f64::from)));
        assert_eq!(ran.numbers("sum"), [2.0; 50_000]);
        scratch.run(&format!("{job} --memory 1M")).exits(2).says("groups").says("--memory");
    }
}

#[test]
fn a_segment_is_numbered_by_its_first_kept_row() {
    let scratch = Scratch::with(&[("d/a", "1\n-1\n2\n3\n4\n5\n6\n"), ("d/short", "1\n2\n")]);
    let job = "d --segment 3 --step 2 --where 'x > 0'";
    let ran = scratch.run(&format!("floatmill stats {job} -s sum")).exits(0).says("d/short");
    ran.prints("file,segment,column,sum\nd/a,0,c1,6.0\nd/a,2,c1,12.0\n");
    let rows = scratch.run(&format!("floatmill map {job}")).exits(0);
    assert_eq!(rows.numbers("segment"), [0.0, 0.0, 0.0, 2.0, 2.0, 2.0]);
    assert_eq!(rows.numbers("c1"), [1.0, 2.0, 3.0, 3.0, 4.0, 5.0]);
}

#[test]
fn a_grid_has_decimal_points_and_needs_an_axis_that_keeps_its_direction() {
    let scratch = Scratch::with(&[("up", "0.05 1\n0.45 9\n"), ("turns", "1 1\n3 2\n2 3\n")]);
    let ran = scratch.run("floatmill map up turns --axis x --grid 0.1").exits(1).says("turns");
    assert_eq!(ran.column("c1"), ["0.1", "0.2", "0.3", "0.4"]);
    scratch.run("floatmill map up --axis x --grid 1e-12").exits(1).says("--grid");
    scratch.run("floatmill stats up --axis x --grid 1").exits(0).says("no point of --grid");
}

#[test]
fn a_resampled_table_has_its_axis_once() {
    let scratch = Scratch::with(&[("a", "t,n,v\n2024-01-05,1,1\n2024-01-07,3,3\n")]);
    for (job, header) in [
        ("--axis t --grid 1d", "file,axis,n,v"),
        ("--axis t --grid 1d --all-columns", "file,t,n,v"),
        ("--axis n --grid 1", "file,n,v"),
        ("--axis n --grid 1 -c v", "file,axis,v"),
        ("--axis 'n * 2' --grid 2 -e 'twice = n * 2' -e v", "file,twice,v"),
    ] {
        let ran = scratch.run(&format!("floatmill map a {job}")).clean();
        assert_eq!(ran.out.lines().next(), Some(header));
        assert_eq!(ran.numbers("v"), [1.0, 2.0, 3.0]);
    }
}

#[test]
fn rows_that_are_lined_up_on_unlike_axes_draw_a_warning() {
    let scratch = Scratch::with(&[("a", "1 5\n2 6\n"), ("b", "1 7\n2 8\n"), ("c", "1 7\n3 8\n")]);
    let job = "--by row --axis x -c y -s mean";
    let ran = scratch.run(&format!("floatmill stats a b {job}")).clean();
    assert_eq!(ran.numbers("mean"), [6.0, 7.0]);
    scratch.run(&format!("floatmill stats a c {job}")).exits(0).says("warning: c").says("--grid");
}

#[test]
fn a_plot_has_a_line_for_each_earlier_key_against_the_last() {
    let scratch = Scratch::like_checkout();
    let job = "--by 'dir,hour = floor(Date + Time, 1h)' -c Temp -s mean,sd --plot p.svg";
    scratch.run(&format!("floatmill stats testdata/loggers {job}")).clean();
    let plot = scratch.read("p.svg");
    for text in ["pond", "well", "2024-03-31", "12:00", "hour"] {
        assert!(plot.contains(text), "no {text} in {plot}");
    }
}
