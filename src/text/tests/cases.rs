//! Files that read without a warning.

use super::{problems, read, reads};
use crate::problem::Severity;

// Numbers.
reads! {
    every_plain_spelling: "+1\n.5\n5.\n-0\n1E3\n1e+003\n007\n", => "c1: 1 0.5 5 -0 1000 1000 7";
    fortran_exponents: "1.5D+02 2.5-101\n1.0d0 3.0+100\n", => "c1: 150 1 | c2: 2.5e-101 3e100";
    nan_from_c_runtimes: "1\n-nan(ind)\n1.#QNAN\n-1.#IND\nnan\n2\n", => "c1: 1 NaN NaN NaN NaN 2";
    infinities: "1e999\n-Infinity\n1.#INF00\n", => "c1: inf -inf inf";
    cancellation: "1e16\n1\n-1e16\n", => "c1: 1e16 1 -1e16";
    large_offset: "1000000001\n1000000002\n1000000003\n", => "c1: 1000000001 1000000002 1000000003";
    typeset_numbers: "a;b\n1\u{a0}234,5;\u{2212}2\n\u{a0}3;4\n", => "a: 1234.5 3 | b: -2 4";
    quoted_thousands_late: "n,v\na,999.5\nb,\"1,008.25\"\n", => "v: 999.5 1008.25";
    points_between_thousands: "a;b\n1.234,5;1.000\n2,5;3\n", => "a: 1234.5 2.5 | b: 1000 3";
    stated_comma_allows_thousands: "a;b\n1.234;5,5\n2.345;6,5\n", with "--decimal-comma", => "a: 1234 2345 | b: 5.5 6.5";
    quoted_gap_in_one_column: "a\n\"\"\n1.5\n\"\"\n\n2.5\n", => "a: NaN 1.5 NaN 2.5";
    stated_overflow: "date,b\n1/1/2024,1\n####,100\n1/3/2024,3\n", with "--missing=####", => "b: 1 100 3";
    missing_cells: "a,b\n1,\nNA,2.5\n3,NaN\n,4.5\n", => "a: 1 NaN 3 NaN | b: NaN 2.5 NaN 4.5";
    spreadsheet_na_is_no_comment: "a,b\n1,2.5\n#N/A,3.5\n", => "a: 1 NaN | b: 2.5 3.5";
    sentinel_by_value: "1.5\n-999.00\n2.5\n", with "--missing=-999", => "c1: 1.5 NaN 2.5";
    stated_missing_text: "x,y\n1,-\n2,3\n", with "--missing=-", => "x: 1 2 | y: NaN 3";
}

// Separators and line ends.
reads! {
    aligned_with_blanks: "  1.0   2.0\n 10.0  -3.5\n", => "c1: 1 10 | c2: 2 -3.5";
    aligned_with_tabs: "1\t\t2\n100\t3\n", => "c1: 1 100 | c2: 2 3";
    no_break_spaces: "1.5\u{a0}2\n3.5\u{a0}\u{a0}4\n", => "c1: 1.5 3.5 | c2: 2 4";
    semicolons_and_decimal_commas: "0,125;2,5\n1,5;-3\n", => "c1: 0.125 1.5 | c2: 2.5 -3";
    blanks_and_decimal_commas: "0,5 2,5\n1,5 3\n", => "c1: 0.5 1.5 | c2: 2.5 3";
    stated_decimal_comma: "0,125\n2,5\n3,05\n", with "--decimal-comma", => "c1: 0.125 2.5 3.05";
    decimal_commas_under_one_name: "Wert\n1,5\n2\n", => "Wert: 1.5 2";
    quoted_decimal_commas: "a,b\n\"1,5\",2\n3,\"4,25\"\n", => "a: 1.5 3 | b: 2 4.25";
    integers_under_two_names: "a,b\n1,2\n3,4\n", => "a: 1 3 | b: 2 4";
    integers_first: "9,39,39,6.5e+004,0.552\n9,39,40,6.6e+004,-0.146\n",
        => "c1: 9 9 | c2: 39 39 | c3: 39 40 | c4: 65000 66000 | c5: 0.552 -0.146";
    empty_fields_between_tabs: "t\tu\tv\tnote\n\t0,5\t1,5\n\t2,5\t3,5\n", => "t: NaN NaN | u: 0.5 2.5 | v: 1.5 3.5";
    trailing_delimiter: "1.5,2,\n3.5,4,\n", => "c1: 1.5 3.5 | c2: 2 4";
    bars: "| a | b |\n|---|---|\n| 1 | 2.5 |\n", => "a: 1 | b: 2.5";
    announced_delimiter: "sep=;\na;b\n1,5;2\n", => "a: 1.5 | b: 2";
    stated_delimiter: "1:2\n3:4\n", with "--delimiter=:", => "c1: 1 3 | c2: 2 4";
    all_quoted: "\"a\",\"b\"\n\"1.5\",\"2\"\n", => "a: 1.5 | b: 2";
    vectors: "0 ((1 2) (3 4))\n1 ((5 6) (7 8))\n", => "c1: 0 1 | c2: 1 5 | c3: 2 6 | c4: 3 7 | c5: 4 8";
    nan_in_vectors: "-nan(ind) (1 2)\n1 (-nan(ind) 4)\n2 (5 nan(snan))\n", => "c1: NaN 1 2 | c2: 1 NaN 5 | c3: 2 4 NaN";
    nan_in_vectors_between_commas: "0,[1.5,-nan(ind)]\n1,[-nan(ind),4]\n", => "c1: 0 1 | c2: 1.5 NaN | c3: NaN 4";
    printed_array: "[[ 1. 2.]\n [ 3. 4.]]\n", => "c1: 1 3 | c2: 2 4";
    stated_widths: " 1.0E+00-2.0E+00\n 3.0E+00 4.0E+00\n", with "--widths=8,8", => "c1: 1 3 | c2: -2 4";
    flat: "Polygon\n1.5,2,3\n4\n5,6,\n", with "--flat", => "c1: 1.5 2 3 4 5 6";
    tabs_and_crlf: "t\tv\r\n1\t2.5\r\n2\t3.5\r\n", => "t: 1 2 | v: 2.5 3.5";
    bare_cr: "v\r1\r2", => "v: 1 2";
    doubled_cr: "v\r\r\n1\r\r\n2\r\r\n", => "v: 1 2";
    control_z: "1\r\n2\x1a", => "c1: 1 2";
    nuls_at_the_end: "1\n2\n\0\0\0", => "c1: 1 2";
}

// What surrounds the rows.
reads! {
    empty_file: "", => "";
    comments_alone: "# nothing yet\n", => "";
    names_alone: "t,v\n", => "t: | v:";
    one_row: "1 2 3", => "c1: 1 | c2: 2 | c3: 3";
    latin_1_name: b"T \xB0C\n1.5\n2.5\n", => "T \u{fffd}C: 1.5 2.5";
    title_names_and_units: "Run 7, bench 2\n\nt,v\ns,V\n1,2.5\n2,3.5\n", => "t: 1 2 | v: 2.5 3.5";
    padded_title_and_total: "Title,,\n,,\na,b,c\n1,2.5,3\n,,\n4,5,6\nTotal,7.5,9\n", => "a: 1 4 | b: 2.5 5 | c: 3 6";
    markers: "Scans: 4\n== begin ==\n400.5\t1\n401.5\t2\n== end ==\n", => "c1: 400.5 401.5 | c2: 1 2";
    settings_without_names: "Points,1000\nRate,5\n0.1,0.2\n0.3,0.4\n", => "c1: 0.1 0.3 | c2: 0.2 0.4";
    settings_outnumber_rows: "gain,5\n".repeat(200) + "t,v\n0.5,1\n1.5,2\n", => "t: 0.5 1.5 | v: 1 2";
    settings_above_dates: "Station,1234\ndate,v\n2024-01-02,1\n2024-01-03,2\nTotal,3\n", => "v: 1 2";
    settings_beside_rows: "Length,3,,0.0,1\nRate,0.5,,0.5,2\n,,,1.0,3\n", => "c4: 0 0.5 1 | c5: 1 2 3";
    names_in_a_comment: "# by hand\n# t v\n# s V\n1 2\n", => "t: 1 | v: 2";
    names_that_do_not_match: "Time (s) Volts\n1 2\n", => "c1: 1 | c2: 2";
    too_few_names: "a,b\n1,2,3\n4,5,6\n", => "a: 1 4 | b: 2 5 | c3: 3 6";
    names_over_row_labels: "\"a\" \"b\"\n\"1\" 2 3\n\"2\" 5 6\n", => "c1: 1 2 | a: 2 5 | b: 3 6";
    names_that_repeat: "a,a,a_2\n1,2,3\n", => "a: 1 | a_3: 2 | a_2: 3";
    repeated_header: "a b\n1 2\n\u{feff}a b\n3 4\n", => "a: 1 3 | b: 2 4";
    stated_header: "400,500\n1.5,2\n", with "--header", => "400: 1.5 | 500: 2";
    empty_column_beside_numeric_names: "e,400\n,5\n,6\n", with "--header", => "e: NaN NaN | 400: 5 6";
    labelled_rows_without_names: "control,10,12\nt1,8,9\nt2,3,7\n", => "c2: 10 8 3 | c3: 12 9 7";
    banners: "########\n1 2\n#### ####\n### part 2\n3 4\n", => "c1: 1 3 | c2: 2 4";
    stated_no_header: ",2\n1.5,3\n", with "--no-header", => "c1: NaN 1.5 | c2: 2 3";
    skipped_rows_are_physical: "1\n\n# c\n2 3\n", with "--skip-rows=3", => "c1: 2 | c2: 3";
    comment_after_numbers: "1 2 # first\n3 4\n", => "c1: 1 3 | c2: 2 4";
    comment_with_delimiters: "1,2 # a, b\n3,4.5\n", => "c1: 1 3 | c2: 2 4.5";
    stated_comment: "1\nREM 5\n2\n", with "--comment=REM", => "c1: 1 2";
    label_like_a_comment: "id,v\n@ann,1\n# c\nbo,2\n", with "--comment=#", => "v: 1 2";
}

// Text beside the numbers.
reads! {
    date_and_label: "day,site,v\n2024-01-02,\"a, b\",1.5\n2024-01-03,c,2.5\n", => "v: 1.5 2.5";
    date_and_time_between_blanks: "2024-01-02 12:00:01 1.5\n2024-01-02 12:00:02 2.5\n", => "c3: 1.5 2.5";
    labels_with_blanks: "Sample 1\t5\nSample 2\t6\n", => "c2: 5 6";
    optional_note: "a,b,note\n1,2\n3,4,redone\n5,6\n", => "a: 1 3 5 | b: 2 4 6";
    column_empty_at_first: "a,b\n".to_owned() + &"1,\n".repeat(50) + "1,4\n",
        => format!("a:{} | b:{} 4", " 1".repeat(51), " NaN".repeat(50));
    late_decimal_comma: "1;2\n".repeat(50) + "1;2,5\n", => format!("c1:{} | c2:{} 2.5", " 1".repeat(51), " 2".repeat(50));
}

#[test]
fn what_is_skipped_gets_a_note() {
    let reading = read("Run 7 of 9\nby hand\nt,v\n1,2.5\n2,3.5\nDone\n\nBye\n", "").unwrap();
    let notes: Vec<_> = problems(&reading, Severity::Note)
        .iter()
        .map(|note| (note.line, note.cause.text()))
        .collect();
    assert_eq!(
        notes,
        [
            (Some(1), "skipped a preamble of 2 lines, from 'Run 7 of 9'".to_owned()),
            (Some(6), "skipped a footer of 2 lines, from 'Done'".to_owned())
        ]
    );
}

#[test]
fn everyday_dialects_stay_plain() {
    let dialect = read("d;a;b;\r\n2024-01-02; 1,5 ;2;\r\n", "").unwrap().dialect;
    assert!(dialect.is_plain());
    assert_eq!(dialect.describe(), "semicolons, decimal comma, 4 fields");
    assert!(!read("1.5\n", "--comment=0").unwrap().dialect.is_plain());
}
