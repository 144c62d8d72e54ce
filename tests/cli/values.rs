//! Times, text and settings as values, and which columns a job converts.

use std::fmt::Write;

use crate::support::Scratch;

#[test]
fn day_and_month_are_never_guessed() {
    let scratch = Scratch::with(&[("a", "t,v\n03/04/2024,1\n05/04/2024,2\n")]);
    scratch.run("floatmill stats a").clean();
    scratch.run("floatmill map a -c t").exits(1).says("--date-order");
    let first = |order| {
        scratch.run(&format!("floatmill map a -c t --date-order {order}")).clean().column("t")
    };
    assert_eq!(first("dmy")[0], "2024-04-03T00:00:00");
    assert_eq!(first("mdy")[0], "2024-03-04T00:00:00");
}

#[test]
fn a_pattern_reads_any_other_spelling() {
    let scratch = Scratch::with(&[("a", "t,v\n2024_060 13h05,1\n2024_061 00h00,2\n")]);
    let ran = scratch.run("floatmill map a -c t --time-format '%Y_%j %Hh%M'").clean();
    assert_eq!(ran.column("t"), ["2024-02-29T13:05:00", "2024-03-01T00:00:00"]);
}

#[test]
fn a_bad_time_is_an_error_with_its_line_only_if_the_job_uses_it() {
    let rows = "2023-02-28,1\n".repeat(40);
    let scratch = Scratch::with(&[("a", &format!("t,v\n{rows}2023-02-29,1\n{rows}"))]);
    assert_eq!(scratch.run("floatmill stats a").clean().numbers("count"), [81.0]);
    scratch.run("floatmill stats a --by t").exits(1).says("a:42").says("2023-02-29");
    let ran = scratch.run("floatmill stats a --by t --on-error skip-line").says("a:42");
    assert_eq!(ran.numbers("count"), [80.0]);
}

#[test]
fn instants_and_times_as_written_do_not_mix() {
    let scratch = Scratch::with(&[
        ("a", "t,v\n2024-01-05T10:00:00.25+01:00,1\n2024-01-05T10:00:01Z,2\n"),
        ("b", "t,v\n2024-01-05 10:00,1\n2024-01-05 10:01,2\n"),
    ]);
    let ran = scratch.run("floatmill map a b -c t").exits(1).says("error: b");
    assert_eq!(ran.column("t"), ["2024-01-05T09:00:00.25Z", "2024-01-05T10:00:01Z"]);
}

#[test]
fn times_beside_numbers_need_a_wide_result() {
    let scratch = Scratch::with(&[("a", "t,v\n2024-01-05,1\n2024-01-07,2\n")]);
    scratch.run("floatmill stats a -c t,v -s max").exits(1).says("--wide");
    let ran = scratch.run("floatmill stats a -c t,v -s max --wide").clean();
    ran.prints("file,t_max,v_max\na,2024-01-07T00:00:00,2.0\n");
    scratch.run("floatmill stats a -c t -s mean").exits(0).says("holds times");
}

#[test]
fn text_stays_text_in_every_text_format() {
    let scratch = Scratch::with(&[("a", "note,v\n\"a,\"\"b\"\"\",1\n=1+1,2\n,3\n\x1b[2J,4\n")]);
    let run = |format| scratch.run(&format!("floatmill map a --all-columns --format {format}"));
    let csv = "file,note,v\na,\"a,\"\"b\"\"\",1.0\na,'=1+1,2.0\na,,3.0\na,\x1b[2J,4.0\n";
    run("csv").clean().prints(csv);
    let lines = run("jsonl").clean().out;
    let note = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["note"].clone();
    let notes: Vec<_> = lines.lines().map(note).collect();
    assert_eq!(serde_json::json!(notes), serde_json::json!(["a,\"b\"", "=1+1", null, "\x1b[2J"]));
    assert!(run("table").clean().out.contains("\\x1b[2J"));
    run("npy").exits(1).says("text");
}

#[test]
fn only_the_columns_that_a_job_uses_are_checked() {
    let mut text = "n,\"Abs Pres, psi\",Temp,Event\n".to_owned();
    (0..20_000).for_each(|row| writeln!(text, "{row},14.5,20,").unwrap());
    let scratch = Scratch::with(&[("a", &(text + "20000,14.5,20,Logged\n20001,14.5,20,\n"))]);
    for columns in ["2,3", "'col(\"Abs Pres, psi\"),Temp'", "'Abs Pres, psi,Temp'"] {
        let ran = scratch.run(&format!("floatmill stats a -c {columns} -s count --wide")).clean();
        assert!(ran.out.ends_with("a,20002,20002\n"), "{}", ran.out);
    }
}

#[test]
fn a_setting_is_text_and_a_file_without_it_fails() {
    let scratch = Scratch::with(&[
        ("d/a", "Material: steel\nArea = 2 mm^2\n\nLoad\n10\n30\n"),
        ("d/b", "# Material,brass\n# Area,4,mm^2\n# Load\n10\n20\n"),
        ("d/c", "Materials: tin\nArea: 1\n\nLoad\n1\n2\n"),
    ]);
    let job = "-e 'stress = Load / number(meta(\"Area\"))' --by 'm = meta(\"Material\")' -s max";
    let ran = scratch.run(&format!("floatmill stats d {job}")).exits(1).says("d/c");
    ran.says("did you mean").prints("m,column,max\nbrass,stress,5.0\nsteel,stress,15.0\n");
    assert!(scratch.run("floatmill inspect d/a").clean().out.contains("meta(\"Area\")"));
}

#[test]
fn results_that_may_mislead_draw_a_warning() {
    let scratch = Scratch::with(&[("a", "id,v\n9007199254740993,-1\n9007199254740995,-2\n")]);
    scratch.run("floatmill stats a -e 'root = sqrt(v)'").exits(0).says("`root`").says("missing");
    for job in ["-e 'id - 1'", "--by id", "-c v --axis id -s slope"] {
        scratch.run(&format!("floatmill stats a {job}")).exits(0).says("warning").says("'id'");
    }
    scratch.run("floatmill stats a -e 'v * 2'").clean();
}

#[test]
fn every_statistic_is_a_whole_file_term() {
    let scratch = Scratch::with(&[("a", &crate::support::table(5, 300, 1))]);
    let statistics = "count,missing,sum,mean,sd,sem,var,min,max,ptp,rms,crest,skew,kurtosis,first,\
        last,median,p95,argmin,argmax,integral,slope,intercept,corr,peak_freq,centroid";
    let expected = scratch.run(&format!("floatmill stats a -s {statistics}")).clean();
    let terms: Vec<_> = statistics.split(',').map(|name| format!("-e '{name}(x)'")).collect();
    let found = scratch.run(&format!("floatmill map a {}", terms.join(" "))).clean();
    for name in statistics.split(',') {
        assert_eq!(found.numbers(&format!("{name}(x)"))[0], expected.numbers(name)[0], "{name}");
    }
}

#[test]
fn a_name_with_an_operator_in_it_is_suggested() {
    let scratch = Scratch::with(&[("a", "Amp-hr,v\n1,2\n3,4\n")]);
    scratch.run("floatmill stats a -e 'Amp-hr * 1000'").exits(1).says("col(\"Amp-hr\")");
}

#[test]
fn a_label_column_without_a_value_fits_those_that_have_some() {
    let scratch = Scratch::with(&[
        ("none", "v,Event\n1,\n2,\n"),
        ("some", "v,Event\n3,Logged\n4,\n"),
        ("codes", "v,Event\n5,1\n6,2\n"),
    ]);
    let run = |job: &str| scratch.run(&format!("floatmill {job}"));
    for files in ["none some", "some none"] {
        let pooled = run(&format!("stats {files} --by Event -s sum")).clean();
        pooled.prints("Event,column,sum\nLogged,v,3.0\n,v,7.0\n");
        for job in ["stats --by file,Event", "stats --by file,Event --wide", "map --all-columns"] {
            let events = run(&format!("{job} {files}")).clean().column("Event");
            assert_eq!(events.concat(), "Logged", "{job} {files}");
        }
    }
    run("map some none --all-columns -o out.arrow").clean();
    run("map none some --all-columns -o out.arrow").clean();
    run("stats some codes --by Event").exits(1).says("text(COLUMN)");
    let as_text = run("stats some codes --by 'k = text(Event)' -c v").clean();
    assert_eq!(as_text.column("k"), ["1", "2", "Logged", ""]);
}

#[test]
fn text_that_is_not_utf8_draws_a_warning_whose_advice_works() {
    let scratch = Scratch::new();
    scratch.write("a", b"Ort,v\nK\xf6ln,1\nBonn,2\n");
    scratch.run("floatmill stats a").clean();
    let job = "floatmill stats a --where 'Ort == \"Köln\"' -s count";
    scratch.run(job).exits(0).says("--encoding windows-1252");
    let ran = scratch.run(&format!("{job} --encoding windows-1252")).clean();
    assert_eq!(ran.numbers("count"), [1.0]);
}

#[test]
fn a_newcomers_slips_get_the_advice_that_mends_them() {
    let rows = "2024-01-05,10:00,D,1\n2024-01-06,11:00,C,2\n";
    let scratch = Scratch::with(&[("pond_1", &format!("Made: 2024-03-02\n\nd,t,State,v\n{rows}"))]);
    for (job, code, advice) in [
        ("--by 'hour(t)'", 1, "floor(t / 1h)"),
        ("--where 'd > 2024-01-01'", 1, "in quotes"),
        ("--where 'State == D'", 1, "\"D\""),
        ("--where '\"State\" == \"D\"'", 2, "col(\"State\")"),
        ("--where 'meta(\"Made\") > \"2024-01-01\"'", 2, "only by == and !="),
        ("--by Made", 1, "meta(\"Made\")"),
        ("--by files", 1, "did you mean `file`"),
        ("--by 'floor(d, \"1d\")'", 2, "1d without quotes"),
        ("--by 'date(d)'", 2, "floor(time, 1d)"),
        ("--fields '{site}_*'", 1, "{site:text}"),
    ] {
        scratch.run(&format!("floatmill stats pond_1 {job}")).exits(code).says(advice);
    }
}
