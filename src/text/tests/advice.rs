//! The first option that a message names, given as it is shown, reads the right table.

use super::{first_flag, problems, read, table};
use crate::problem::Severity;

macro_rules! advises {
    ($($name:ident: $text:expr => $flag:literal, $table:literal;)*) => {$(
        #[test]
        fn $name() {
            let problem = match read($text, "") {
                Ok(reading) => problems(&reading, Severity::Warning)[0].clone(),
                Err(error) => error,
            };
            assert_eq!(first_flag(&problem).as_deref(), Some($flag), "{problem:?}");
            let reading = read($text, $flag).unwrap();
            assert_eq!(table(&reading), $table);
            let is_asked_for = |kind| kind == "skipped lines";
            assert!(problems(&reading, Severity::Warning).iter().all(|it| is_asked_for(it.kind())));
        }
    )*};
}

advises! {
    a_word_for_missing: "h wind\n6 3.5\n7 MM\n8 5.5\n" => "--missing=MM", "h: 6 7 8 | wind: 3.5 NaN 5.5";
    a_word_for_missing_in_every_row: "a b\n1 MM\nMM 2\n3 MM\n4 5\n" => "--missing=MM", "a: 1 NaN 3 4 | b: NaN 2 NaN 5";
    a_word_for_missing_in_the_last_row: "a,b\n1,2.5\n2,---\n" => "--missing=---", "a: 1 2 | b: 2.5 NaN";
    a_word_in_one_column: "2.5\n4.5\noff\n6.5\n" => "--missing=off", "c1: 2.5 4.5 NaN 6.5";
    a_count_and_a_step: "6 0.5\n0.5 7\n1.0 8\n1.5 6\n2.0 5\n2.5 9\n3.0 4\n"
        => "--skip-rows=1", "c1: 0.5 1 1.5 2 2.5 3 | c2: 7 8 6 5 9 4";
    column_numbers_above_the_names: "1 2 3\nzone r m\n9 0.5 7\n8 1.5 6\n" => "--skip-rows=1", "zone: 9 8 | r: 0.5 1.5 | m: 7 6";
    a_row_above_the_names: "4 7\nt v\n1 2\n3 4\n" => "--skip-rows=1", "t: 1 3 | v: 2 4";
    a_row_above_a_title: "4 7\nthe data follow now\n1 2\n3 4\n" => "--skip-rows=1", "c1: 1 3 | c2: 2 4";
    a_wrapped_series: "TRACE\n.5 .6 .7\n.8 .9 .1\n.2\n" => "--flat", "c1: 0.5 0.6 0.7 0.8 0.9 0.1 0.2";
    lines_of_many_lengths: "1 .5 .6\n2 .1 .2 .3 .4\n3 .7\n" => "--flat", "c1: 1 0.5 0.6 2 0.1 0.2 0.3 0.4 3 0.7";
    wrapped_records: "20.5\n1 2 3\n4 5\n21.5\n6 7 8\n9 0\n"
        => "--row-length=6", "c1: 20.5 21.5 | c2: 1 6 | c3: 2 7 | c4: 3 8 | c5: 4 9 | c6: 5 0";
    records_continued_after_a_tab: "1\t2\n\t3\n4\t5\n\t6\n" => "--row-length=3", "c1: 1 4 | c2: 2 5 | c3: 3 6";
    dropped_trailing_fields: "n,lo,hi\n1,4,40\n2,5\n3,6,60\n" => "--pad", "n: 1 2 3 | lo: 4 5 6 | hi: 40 NaN 60";
    a_column_that_starts_late: "1 .5\n2 .6\n3 .7\n4 .8 1.5\n5 .9 2.5\n6 .1 3.5\n"
        => "--pad", "c1: 1 2 3 4 5 6 | c2: 0.5 0.6 0.7 0.8 0.9 0.1 | c3: NaN NaN NaN 1.5 2.5 3.5";
    a_killed_writer: "t v\n1 2.5\n2 3.5\n3" => "--skip-footer=1", "t: 1 2 | v: 2.5 3.5";
    a_count_of_the_rows: "t v\n1 2.5\n2 3.5\n2 rows\n" => "--skip-footer=1", "t: 1 2 | v: 2.5 3.5";
    a_footer_with_numbers: "t v\n1 2.5\n2 3.5\n\nTimes\n0.5 0.25 0.1\n\nDone\n" => "--skip-footer=4", "t: 1 2 | v: 2.5 3.5";
    a_footer_past_the_limit: "1.5\n2.5\n".to_owned() + &"more text\n".repeat(1456) => "--skip-footer=1456", "c1: 1.5 2.5";
    a_total_before_blank_lines: "n,v\na,1\nb,2\nTotal,3\n\n\n" => "--skip-footer=3", "v: 1 2";
    statistics_below_labels: "n,v\na,1\nb,3\nMean,2\n,\nStd. Dev.,1.4" => "--skip-footer=3", "v: 1 3";
    totals_without_a_label: "n,v\n1,.5\n2,.25\n3,.5\n,\n,1.25\n" => "--skip-footer=2", "n: 1 2 3 | v: 0.5 0.25 0.5";
    a_mark_and_a_credit_below: "1950 .5 .6\n1951 .7 .8\n-99.99\nAn index\nof the sea\n" => "--skip-footer=3", "c1: 1950 1951 | c2: 0.5 0.7 | c3: 0.6 0.8";
    the_elements_of_a_mesh: "VARIABLES = x, y, p\nZONE N=3, E=1, F=FEPOINT\n0 0 .5\n0 1 .6\n1 0 .7\n1 2 3\n"
        => "--skip-footer=1", "x: 0 0 1 | y: 0 1 0 | p: 0.5 0.6 0.7";
    the_headers_of_blocks: "# Row r g\n100 2\n1 .5 .6\n2 .7 .8\n200 2\n1 .1 .2\n2 .3 .4\n"
        => "--on-error=skip-line", "Row: 1 2 1 2 | r: 0.5 0.7 0.1 0.3 | g: 0.6 0.8 0.2 0.4";
    late_blanks_between_thousands: "t;m\n".to_owned() + &"1;2,5\n".repeat(8) + "1;1 200,5\n"
        => "--decimal-comma", "t: 1 1 1 1 1 1 1 1 1 | m: 2.5 2.5 2.5 2.5 2.5 2.5 2.5 2.5 1200.5";
    a_message_among_the_rows: "t,v\n1,2.5\n2,3.5\n3,4.5\nlid opened\n4,5.5\n"
        => "--on-error=skip-line", "t: 1 2 3 4 | v: 2.5 3.5 4.5 5.5";
    fields_that_touch: " 1.50E+00 2.50E+00\n 3.50E+00-4.50E+00\n" => "--widths=9,9", "c1: 1.5 3.5 | c2: 2.5 -4.5";
    a_label_like_a_comment: "id,v\na,3\n#b,4\n" => "--comment=//", "v: 3 4";
    blank_lines_in_one_column: "v\n1.5\n\n\n2.5\n3.5\n\n" => "--missing=", "v: 1.5 NaN NaN 2.5 3.5";
    rows_of_empty_fields: "a,b\n1,2\n,\n3,4\n5,6\n" => "--missing=", "a: 1 NaN 3 5 | b: 2 NaN 4 6";
}

#[test]
fn a_footer_is_counted_together_with_the_one_already_dropped() {
    let error = read("1 2\n3 4\nTimes\n5 6 7\nDone\nBye\n", "--skip-footer=2").unwrap_err();
    assert_eq!(first_flag(&error).unwrap(), "--skip-footer=4");
}

#[test]
fn numbers_that_do_not_fill_the_last_row_are_an_error() {
    let error = read("1 2 3\n4 5\n", "--row-length=3").unwrap_err();
    assert!(error.cause.text().contains("2 of the 3"), "{error:?}");
}

#[test]
fn a_blank_line_after_every_row_is_only_spacing() {
    assert_eq!(read("1.5\n\n2.5\n\n3.5\n\n", "").unwrap().problems, []);
}

#[test]
fn a_name_that_is_not_utf_8_gets_a_note() {
    let reading = read(b"t,\xB5m\n1,2.5\n", "").unwrap();
    assert_eq!(first_flag(problems(&reading, Severity::Note)[0]).unwrap(), "--encoding=latin1");
}
