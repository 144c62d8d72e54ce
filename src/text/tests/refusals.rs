//! Files that draw an error or a warning.

use std::sync::Arc;

use super::{options, problems, read, table};
use crate::isa::Isa;
use crate::problem::Severity;
use crate::text::{Detection, Detector, Reader, read_whole};

macro_rules! refuses {
    ($($name:ident: $text:expr => $line:literal, $words:literal;)*) => {$(
        #[test]
        fn $name() {
            let error = read($text, "").unwrap_err();
            assert_eq!(error.line, Some($line), "{error:?}");
            assert!(error.cause.text().contains($words), "{error:?}");
        }
    )*};
}

macro_rules! doubts {
    ($($name:ident: $text:expr => $table:literal, $words:literal;)*) => {$(
        #[test]
        fn $name() {
            let reading = read($text, "").unwrap();
            assert_eq!(table(&reading), $table);
            let warnings = problems(&reading, Severity::Warning);
            assert!(matches!(warnings[..], [only] if only.cause.text().contains($words)), "{warnings:?}");
        }
    )*};
}

refuses! {
    fields_run_together: "1.0E+00 3.0E+00\n1.0E+00-2.0E+00\n2.0E+00 4.0E+00\n" => 2, "--widths";
    fields_always_run_together: "1 1.5-2.5\n2 3.5-4.5\n" => 1, "--widths";
    a_wider_row: "1.5,2\n3.5,4\n5.5,6,7\n" => 3, "expected 2 fields";
    many_wider_rows: "1.5,2\n3.5,4\n".to_owned() + &"5.5,6,7\n".repeat(40) => 3, "--pad";
    a_wider_second_row: "1 2\n3 4 5\n" => 2, "found 3";
    a_word_among_numbers: "2\n4\noops\n6\n8\n10\n" => 3, "'oops'";
    one_bad_field: "1.5,2\n3.5,4x\n5.5,6\n" => 2, "field 2 is not a number: '4x'";
    a_bad_first_row: "1.5,2x\n2,3\n3,4\n" => 1, "'2x'";
    a_bad_row_under_names: "a,b\n1,oops\n3,4\n" => 2, "field 2 (b)";
    a_bad_last_labelled_row: "n,v\na,1\nb,2\nc,3x\n" => 4, "'3x'";
    a_sign_inside: "1.25\n3-4.5\n2.75\n" => 2, "'3-4.5'";
    a_range_is_no_exponent: "1.5\n10-20\n2.5\n" => 2, "'10-20'";
    a_control_byte: "1 2\n3 4\x105\n6 7\n" => 2, "field 2";
    a_killed_writer: "1.5 20\n2.5 30\n3.5" => 3, "found 1";
    percentages: "50%\n60%\n" => 1, "'50%'";
    a_negative_in_accounts: "a,b\nx,(1.5)\ny,2\n" => 2, "'(1.5)'";
    a_failed_cell: "a,b\n1,2\n#DIV/0!,3\n" => 3, "--missing";
    a_late_decimal_comma: "1.5\n".repeat(9) + "2,5\n" => 10, "--decimal-comma";
    a_footer_that_starts_with_a_number: "1\n2\nDone\n3 rows\n" => 3, "'Done'";
    text_then_a_count: "1\n2\nDone\n3 rows\n" => 3, "--skip-footer";
    a_final_count: "1.5\n2.5\n3.5\n3 rows\n" => 4, "--skip-footer";
    a_line_break_in_a_label: "a,b\n1,\"x\ny\"\n2,z\n" => 2, "line break inside quotes";
    a_line_break_in_a_name: "\"a\n(s)\",b\n1,2\n" => 1, "line break inside quotes";
    a_row_in_the_preamble: "7 8\nt v\n1 2\n3 4\n" => 2, "--skip-rows 1";
    a_dash_for_a_digit: "45.125000\n45.250000\n45.37-500\n45.500000\n" => 3, "'45.37-500'";
    an_exponent_that_needs_its_letter: "1.5\n2.5-099\n3.5\n" => 2, "'2.5-099'";
    an_exponent_past_any_double: "1.5\n2.5-325\n3.5\n" => 2, "'2.5-325'";
    two_digits_before_a_bare_exponent: "1.5\n12.5-101\n3.5\n" => 2, "'12.5-101'";
    packed_rows: "##XYDATA=(X++(Y..Y))\n600 .1 .2 .3\n603 .4 .5\n" => 1, "packed rows";
    packed_blocks: "VARIABLES = x, y\nZONE I=3\n DataPacking = Block\n.1 .2 .3\n.4 .5 .6\n" => 3, "packed rows";
    compressed_rows: "##XYDATA=(X++(Y..Y))\n600 A12J3k\n603 B7%Tj\n" => 1, "packed rows";
}

doubts! {
    decimal_commas_or_two_integers: "0,125\n2,5\n3,05\n" => "c1: 0 2 3 | c2: 125 5 5", "--decimal-comma";
    decimal_commas_or_a_short_row: "1,2\n3,4\n5" => "c1: 1.2 3.4 5", "--delimiter";
    fractions_or_thousands: "a\tb\n1,234\t5\n" => "a: 1.234 | b: 5", "--decimal-point";
    an_empty_field_in_the_first_row: ",220.0\n0.5,1\n1.5,2\n" => "c1: NaN 0.5 1.5 | c2: 220 1 2", "--header";
    numbered_columns: "0,1,2\n.5,.6,.7\n" => "c1: 0 0.5 | c2: 1 0.6 | c3: 2 0.7", "--header";
    years_as_names: "c,2019,2020\nFR,1.5,2\n" => "c2: 2019 1.5 | c3: 2020 2", "--header";
    names_or_a_damaged_row: "oops,2\n2,3\n3,4\n" => "oops: 2 3 | 2: 3 4", "--no-header";
    a_name_or_a_damaged_number: "1.5x\n2\n3\n" => "1.5x: 2 3", "--no-header";
    a_short_first_line: "5\n3 4\n6 7\n" => "c1: 3 6 | c2: 4 7", "--skip-rows 1";
    another_table_above: "1 2\n3 4\nT2\n5 6 7\n8 9 1\n2 3 4\n" => "c1: 5 8 2 | c2: 6 9 3 | c3: 7 1 4", "another table";
    a_row_that_counts_the_preamble_by_chance: "3 2\n3 4\nT2\n5 6 7\n8 9 1\n2 3 4\n" => "c1: 5 8 2 | c2: 6 9 3 | c3: 7 1 4", "another table";
    a_footer_or_a_damaged_number: "1\n2\nx3.5\n" => "c1: 1 2", "--skip-footer";
    a_total_among_labels: "n,v\na,1\nb,2\nTotal,3\n" => "v: 1 2 3", "--skip-footer 1";
    marks_for_a_column_each: "# _FillValue: -999\n# _FillValue: 0\nt,qc\n-999,0\n0,1\n" => "t: NaN NaN | qc: NaN 1", "'-999' and '0'";
    codes_with_blanks: "a;b\n12 345;1\n6 78;2\n" => "b: 1 2", "left out as text";
    a_column_of_negatives: "a,b\n3.5-,1\n4.5-,2\n" => "b: 1 2", "write it as -3.5";
    a_column_of_quantities: "a,b\n50%,1\n60%,2\n" => "b: 1 2", "'50%'";
    labels_that_are_sometimes_numbers: "id,v\nA1,1\n2,2\nB,3\n" => "v: 1 2 3", "mixes numbers with text";
    a_comment_or_a_label: "id,v\na,3\n#2,4\n" => "v: 3", "--comment";
    wavelengths_as_names: "sample,400,402\ns1,0.1,0.2\ns2,0.2,0.3\n" => "c2: 400 0.1 0.2 | c3: 402 0.2 0.3", "--header";
    a_date_too_wide_for_its_cell: "date,b\n1/1/2024,1\n########,100\n1/3/2024,3\n" => "b: 1 3", "--missing '########'";
    a_number_too_wide_for_its_cell: "a,b\n####,1\n2,3\n" => "a: 2 | b: 3", "--missing '####'";
    split_labels_first: "New York 1 2\nSan Jose 1 2\nParis 3 4\nRome 5 6\nOslo 5 6\n" => "c2: 3 5 5 | c3: 4 6 6", "'San Jose 1 2'";
    a_split_label_under_names: "city v w\nNew York 1 2\nParis 3 4\nRome 5 6\n" => "v: 3 5 | w: 4 6", "'New York 1 2'";
    a_split_label_last: "city v w\nParis 3 4\nRome 5 6\nNew York 1 2\n" => "v: 3 5 | w: 4 6", "'New York 1 2'";
    failed_readings_first: "OVERLOAD\nOVERLOAD\n1.5\n2.5\n" => "OVERLOAD: 1.5 2.5", "--missing OVERLOAD";
    failed_readings_last: "t,v\n1.5,2.5\nERR,ERR\nERR,ERR\nERR,ERR\n" => "t: 1.5 | v: 2.5", "--missing";
    a_sentence_that_starts_with_a_number: "Step T\n0 3.0\n50 1.6\n99.8% CPU use with 1 MPI tasks\nTotal wall time: 0:00:00\n"
        => "Step: 0 50 | T: 3 1.6", "--skip-footer 2";
    a_last_number_cut_short: "2.500e-03\n2.510e-03\n2.520e-03\n2.530e-03\n2.54" => "c1: 0.0025 0.00251 0.00252 0.00253 2.54", "cut short";
    a_last_decimal_cut_off: "1,2.250\n2,2.375\n3,2.500\n4,2.62" => "c1: 1 2 3 4 | c2: 2.25 2.375 2.5 2.62", "--skip-footer 1";
    a_first_row_that_counts_the_rest: "4 4 5\n1 1 2.5\n2 1 7.5\n2 2 1.5\n3 3 8.5\n4 4 9.5\n"
        => "c1: 4 1 2 2 3 4 | c2: 4 1 1 2 3 4 | c3: 5 2.5 7.5 1.5 8.5 9.5", "--skip-rows 1";
    channel_codes_under_names: "a,b\n301,207\n.5,.25\n.6,.5\n.7,.75\n.4,.5\n" => "a: 301 0.5 0.6 0.7 0.4 | b: 207 0.25 0.5 0.75 0.5", "--skip-rows 2";
    a_title_or_a_damaged_row: "t v\n0 1.5\n1 2.5\nx2 3.5\nt v\n3 4.5\n" => "t: 0 1 3 | v: 1.5 2.5 4.5", "'x2 3.5'";
    wrapped_records: "1\t2\n\t3\n4\t5\n\t6\n" => "c1: 1 NaN 4 NaN | c2: 2 3 5 6", "--flat";
}

#[test]
fn numbers_below_a_long_run_of_one_word_draw_a_warning() {
    for word in ["OFF", "---"] {
        let text = format!("v,t\n{}2.5,1.5\n3,1.5\n", format!("{word},1.5\n").repeat(9000));
        let reading = read(&text, "").unwrap();
        let [warning] = problems(&reading, Severity::Warning)[..] else {
            panic!("{:?}", reading.problems)
        };
        assert_eq!((warning.line, reading.columns[0].len()), (Some(9002), 9002));
        assert!(
            warning.cause.text().starts_with("in 2 lines")
                && warning.cause.text().contains("--missing")
        );
        let mut fast = Reader::new(Isa::best());
        let read_fast = read_whole(
            text.as_bytes(),
            &options(""),
            4096,
            |dialect, projection, block, out, texts| {
                fast.read(dialect, projection, block, out, texts)
            },
        );
        assert_eq!(read_fast.unwrap(), reading);
        assert!(reading.dialect.is_plain() && reading.dialect.is_inert_text(word.as_bytes()));
    }
}

#[test]
fn a_hint_holds_the_exact_text_to_state_or_a_placeholder() {
    let long = "x".repeat(60);
    for (filler, value) in [("can't", "can't"), (&long, "TEXT")] {
        let reading = read(format!("{filler}\n{filler}\n1.5\n2.5\n"), "").unwrap();
        let hints = problems(&reading, Severity::Warning)[0].hints();
        let hints: Vec<_> = hints.map(|hint| (hint.option(), hint.value())).collect();
        assert_eq!(hints, [("missing", Some(value)), ("skip_rows", Some("2"))]);
    }
}

#[test]
fn a_real_value_is_never_offered_as_a_missing_mark() {
    for (cell, number) in [("(3.5)", "-3.5"), ("3.5-", "-3.5"), ("$3.5", "3.5"), ("3.5%", "3.5")] {
        let error = read(format!("a,b\n1,2.5\n2,{cell}\n3,4.5\n"), "").unwrap_err();
        assert!(error.cause.text().contains(&format!("write it as {number}")), "{error:?}");
        assert!(error.hints().all(|hint| hint.option() != "missing"), "{error:?}");
    }
}

#[test]
fn a_missing_mark_is_offered_only_for_a_skipped_line_that_is_nearly_a_row() {
    for (line, hints) in [("WARNING: the bond is long", 0), ("&", 0), ("4 MM", 1)] {
        let text = format!("t v\n1 2.5\n2 3.5\n3 4.5\n{line}\n5 5.5\n");
        let reading = read(text, "--on-error=skip-line").unwrap();
        assert_eq!(problems(&reading, Severity::Warning)[0].hints().count(), hints, "{line}");
    }
}

#[test]
fn bad_lines_are_skipped_and_counted_on_request() {
    let reading = read("2\n4\noops\n6\n7x\nEnd\n", "--on-error=skip-line").unwrap();
    assert_eq!(table(&reading), "c1: 2 4 6");
    let [warning] = problems(&reading, Severity::Warning)[..] else {
        panic!("{:?}", reading.problems)
    };
    assert_eq!(warning.line, Some(3));
    assert!(warning.cause.text().starts_with("skipped 2 lines"));
}

#[test]
fn pictures_and_prose_are_not_data() {
    let files: [&[u8]; 6] = [
        b"\x89PNG\r\n\x1a\n1 2\n3 4\n",
        &[0; 600],
        b"1\0.\x005\0\n\x002\0\n\0",
        b"These are notes on run 7.\nIt took 3 hours, or 4.\n",
        b"# Title\n\nVersion 2 of the data\n\n1. first\n2. second\n\nmore text here\nand here\n",
        b"name,city\nann,Oslo\n",
    ];
    for file in files {
        let detection = Detector::new(Arc::default()).detect(file, true);
        assert!(
            matches!(detection, Detection::NotData(_)),
            "{}: {detection:?}",
            file.escape_ascii()
        );
    }
}
