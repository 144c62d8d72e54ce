//! Files with several tables.

use fastrand::Rng;

use super::{first_flag, options, problems, read, reads, table};
use crate::problem::Severity;
use crate::text::{cut_whole, read_plain, read_whole};

const TWO_RUNS: &str =
    "Step Energy\n0 -5.5\n5 -6.5\nLoop time of 2 on 4 procs\nStep Volume\n10 8.5\n15 9.5\n";

/// Each table, read as a file of its own. It checks that small blocks cut the file alike.
fn each(text: &str, flags: &str) -> Vec<String> {
    let (bytes, options) = (text.as_bytes(), options(flags));
    let tables = cut_whole(bytes, &options, usize::MAX).unwrap();
    assert_eq!(tables, cut_whole(bytes, &options, 1).unwrap());
    let read = |part: &crate::text::TableText| {
        let text = &bytes[part.bytes.start as usize..part.bytes.end as usize];
        match read_whole(text, &part.options(&options), 7, read_plain) {
            Ok(reading) if problems(&reading, Severity::Warning).is_empty() => table(&reading),
            Ok(reading) => format!("{:?}", reading.problems),
            Err(error) => format!("fails at {}", error.line.unwrap_or(0)),
        }
    };
    tables.iter().map(read).collect()
}

#[track_caller]
fn assert_refused(text: &str, flags: &str, words: &str) {
    let error = read(text, flags).unwrap_err();
    assert!(error.cause.text().starts_with(words), "{error:?}");
    assert_eq!(first_flag(&error).unwrap(), "--table=1");
}

reads! {
    the_same_names: "Step T\n0 4.5\n1 5.5\nLoop time of 9 s\n12 atoms in group top\nStep T\n2 6.5\n3 7.5\n", => "Step: 0 1 2 3 | T: 4.5 5.5 6.5 7.5";
    the_same_names_spaced_anew: "Step T\n0 4.5\nDone with that\n  Step    T\n1 5.5\n", => "Step: 0 1 | T: 4.5 5.5";
    the_same_names_in_comments: "# t v\n0 4.5\n1 5.5\n# t v\n2 6.5\n", => "t: 0 1 2 | v: 4.5 5.5 6.5";
    the_same_units_in_comments: "# t v\n# s V\n0 4.5\n1 5.5\n# t v\n#  s  V\n2 6.5\n", => "t: 0 1 2 | v: 4.5 5.5 6.5";
    the_same_mark: "# nodata = -9\nt v\n0 -9\n1 5.5\n# nodata = -9.0\nt v\n2 -9\n", => "t: 0 1 2 | v: NaN 5.5 NaN";
    another_mark_that_is_stated: "# nodata = -9\nt v\n0 -9\n1 5.5\n# nodata = -7\nt v\n2 -7\n", with "--missing=-7", => "t: 0 1 2 | v: NaN 5.5 NaN";
    marks_that_are_ignored: "# nodata = -9\nt v\n0 -9\n1 5.5\n# nodata = -7\nt v\n2 -7\n", with "--no-auto-missing", => "t: 0 1 2 | v: -9 5.5 -7";
    a_remark_like_a_mark: "t v\n0 4.5\n1 5.5\n# bad value: 17\n2 17\n", => "t: 0 1 2 | v: 4.5 5.5 17";
    curves_with_units: "CURVE1\tTABLE\n\tPt\tV\n\t#\tV\n\t0\t.5\n\t1\t.6\nCURVE2\tTABLE\n\tPt\tV\n\t#\tV\n\t2\t.7\n", => "Pt: 0 1 2 | V: 0.5 0.6 0.7";
}

#[test]
fn unlike_tables_are_counted_and_never_pooled() {
    assert_refused(TWO_RUNS, "", "2 tables, at lines 1 and 5,");
    assert_refused(TWO_RUNS, "--on-error=skip-line", "2 tables");
    assert_refused(
        &TWO_RUNS.repeat(6),
        "",
        "12 tables, at lines 1, 5, 8, 12, 15, 19, 22, 26 and later,",
    );
    assert_refused(
        "# n r phi\n0 1.5 10\n1 2.5 20\n# n phi r\n2 30 3.5\n3 40 4.5\n",
        "",
        "2 tables",
    );
    assert_refused("# a b c\n1 2 3\n4 5 6\n# a b\n7 8\n9 1\n", "--pad", "2 tables");
    assert_refused("#! FIELDS t a\n0 1.5\n1 2.5\n#! FIELDS t b\n2 3.5\n", "", "2 tables");
}

#[test]
fn a_damaged_row_is_no_title() {
    let error = read("Step T\n0 4.5\n1 5.5\n2 6.q5\nStep T\n3 7.5\n4 8.5\n", "").unwrap_err();
    assert_eq!(error.line, Some(4));
    let error = read("Step T\n0 4.5\nStep T\n1q 5.5\n2 6.5\n", "").unwrap_err();
    assert_eq!(error.line, Some(4));
}

#[test]
fn the_same_names_with_other_units_are_not_pooled() {
    assert_refused("t,v\ns,V\n0,1.5\n1,2.5\nt,v\ns,mV\n2,3.5\n3,4.5\n", "", "2 tables");
    for above in ["# t v\n#", "t v\n#", "#! FIELDS t v\n#", "# t v\n# Units:"] {
        let text = format!("{above} s degC\n0 1.5\n1 2.5\n{above} s K\n2 3.5\n3 4.5\n");
        assert!(read(&text, "").unwrap_err().cause.text().contains("differ in their units"));
        assert_eq!(each(&text, ""), ["t: 0 1 | v: 1.5 2.5", "t: 2 3 | v: 3.5 4.5"]);
    }
}

#[test]
fn a_table_that_declares_another_mark_is_not_pooled() {
    for (first, value) in [("# missing_value = -99\n", "NaN"), ("", "-99")] {
        let text = format!("{first}t v\n0 -99\n1 2.5\n# missing_value = -77\nt v\n2 -77\n3 4.5\n");
        assert!(read(&text, "").unwrap_err().cause.text().contains("their missing values"));
        let expected = [&format!("t: 0 1 | v: {value} 2.5"), "t: 2 3 | v: NaN 4.5"];
        assert_eq!(each(&text, ""), expected);
    }
}

#[test]
fn a_comment_with_all_other_names_draws_a_warning_and_starts_a_table() {
    for (between, names) in [("\n\n", "freq gain"), ("", "f gain")] {
        let text = format!("# x sin\n0 1.5\n1 2.5\n{between}# {names}\n2 3.5\n3 4.5\n");
        let reading = read(&text, "").unwrap();
        assert_eq!(first_flag(problems(&reading, Severity::Warning)[0]).unwrap(), "--table=all");
        assert!(each(&text, "")[1].ends_with(": 2 3 | gain: 3.5 4.5"));
    }
    let remarks = read("# t v\n0 1.5\n\n# heater on\n1 2.5\n\n# heater off\n2 3.5\n", "");
    assert_eq!(table(&remarks.unwrap()), "t: 0 1 2 | v: 1.5 2.5 3.5");
}

#[test]
fn zones_share_the_names_above_the_first() {
    for zone in ["ZONE I=2", "ZONE T=\"a\", I=2", "ZONE T=\"a\"\n I=2, J=1\n DATAPACKING=POINT"] {
        let text = format!("VARIABLES = x, p\n{zone}\n0 1.5\n1 2.5\n{zone}\n2 3.5\n3 4.5\n");
        assert_eq!(table(&read(&text, "").unwrap()), "x: 0 1 2 3 | p: 1.5 2.5 3.5 4.5");
        assert_eq!(each(&text, ""), ["x: 0 1 | p: 1.5 2.5", "x: 2 3 | p: 3.5 4.5"]);
    }
    let packed = "VARIABLES = x, p\nZONE I=2\n0 1.5\n1 2.5\nZONE F=BLOCK\n2 3\n3.5 4.5\n";
    assert_refused(packed, "", "2 tables");
    assert_eq!(each(packed, "")[1], "fails at 5");
    assert_refused(&packed.replace("ZONE F", "VARIABLES = x, p\nZONE F"), "", "2 tables");
}

#[test]
fn the_largest_table_is_named_first() {
    let text = "DSAA\n4 3\n0 3\n0 2\n1.5 9.5\n".to_owned() + &"1.5 2.5 3.5 9.5\n".repeat(3);
    assert_eq!(first_flag(&read(&text, "").unwrap_err()).unwrap(), "--table=2");
    assert!(each(&text, "")[1].ends_with("c4: 9.5 9.5 9.5"));
    assert_refused(&("0 1 .5\n".repeat(8) + &"3 0 1 2\n".repeat(12)), "", "2 tables");
}

#[test]
fn each_table_is_read_as_a_file_of_its_own() {
    assert_eq!(
        each(TWO_RUNS, ""),
        ["Step: 0 5 | Energy: -5.5 -6.5", "Step: 10 15 | Volume: 8.5 9.5"]
    );
    assert_eq!(each("a b\n1 2\n3 4\na b\n5 6\n", ""), ["a: 1 3 | b: 2 4", "a: 5 | b: 6"]);
    assert_eq!(each("1.5\n", ""), ["c1: 1.5"]);
    assert_eq!(each("", ""), [""]);
    let mesh = "0 0 .5\n0 1 .5\n1 1 .5\n3 0 1 2\n3 2 1 0\n3 1 2 0\n";
    assert_eq!(each(mesh, "")[1], "c1: 3 3 3 | c2: 0 2 1 | c3: 1 1 2 | c4: 2 0 0");
}

#[test]
fn tables_in_the_preamble_are_counted_from_the_first() {
    let text = "a b\n1 2\n3 4\nNext come the points\nx y z\n5 6 7\n8 9 1\n2 3 4\n";
    let reading = read(text, "").unwrap();
    assert_eq!(first_flag(problems(&reading, Severity::Warning)[0]).unwrap(), "--table=2");
    assert_eq!(each(text, ""), ["a: 1 3 | b: 2 4".to_owned(), table(&reading)]);
}

#[test]
fn a_table_keeps_the_lines_of_its_file_and_its_own_bad_rows() {
    let text = "a b\n1 2\n3 4\n5 6x\na c\n7 8\n9 1\na d\n2 3\n4 5\n6 7y\n";
    assert_eq!(each(text, ""), ["fails at 4", "a: 7 9 | c: 8 1", "fails at 11"]);
}

#[test]
fn a_mark_at_the_top_holds_unless_a_table_declares_its_own() {
    let text = "# nodata = 0\na b\n0 1\n2 3\na c\n0 4\n5 6\n# nodata = 5\na d\n0 4\n5 6\n";
    assert_eq!(each(text, ""), ["a: NaN 2 | b: 1 3", "a: NaN 5 | c: 4 6", "a: 0 NaN | d: 4 6"]);
}

#[test]
fn random_tables_read_back_one_by_one_and_are_pooled_only_if_alike() {
    let titles =
        ["", "Loop time of 4 s on 2 procs", "# scan 7", "Gain: 5", "==== next ====", "Run 2"];
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let (delimiter, prefix) =
            (rng.choice([" ", ",", "\t", ";"]).unwrap(), rng.choice(["", "# "]).unwrap());
        let (mut text, mut expected, mut headers) = (String::new(), Vec::new(), Vec::new());
        for _ in 0..rng.usize(1..5) {
            let names = *rng
                .choice(&[&["t", "a"][..], &["t", "b"], &["t", "a", "b"], &["t", "b", "a"]])
                .unwrap();
            let title = rng.choice(titles).unwrap();
            text += &format!("{prefix}{title}\n{prefix}{}\n", names.join(delimiter));
            let mut columns: Vec<_> = names.iter().map(|name| format!("{name}:")).collect();
            for _ in 0..rng.usize(2..12) {
                let row: Vec<_> = names.iter().map(|_| format!("{}.5", rng.i32(1..99))).collect();
                columns.iter_mut().zip(&row).for_each(|(column, it)| *column += &format!(" {it}"));
                text += &(row.join(delimiter) + "\n");
            }
            expected.push(columns.join(" | "));
            headers.push(names);
        }
        assert_eq!(each(&text, ""), expected, "{text}");
        let are_alike = headers.iter().all(|names| *names == headers[0]);
        let is_quiet = read(&text, "").is_ok_and(|it| problems(&it, Severity::Warning).is_empty());
        assert_eq!(is_quiet, are_alike, "{text}");
    }
}
