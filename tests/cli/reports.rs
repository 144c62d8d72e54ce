//! `--report`, `--profile`, `--trace` and `inspect`.

use serde_json::json;

use crate::support::{Scratch, table};

#[test]
fn the_report_counts_files_and_holds_every_problem() {
    let scratch = Scratch::with(&[
        ("d/bad", "1\n2\n3.3.3\n4\n"),
        ("d/good", "Logger 7\nGain: 5\n\nt,v\n1,2.5\n2,3.5\n"),
        ("d/notes", "Nothing but words.\n"),
    ]);
    let ran = scratch.run("floatmill stats d --report report.json").exits(1);
    assert!(!ran.err.contains("note:"), "off a terminal, notes are for the report");
    let report = scratch.json("report.json");
    assert_eq!(report["files"], json!({ "ok": 1, "failed": 1, "skipped": 1, "cached": 0 }));
    let problems = report["problems"].as_array().unwrap();
    let found: Vec<_> = problems.iter().map(|each| json!([each["level"], each["file"]])).collect();
    let expected = json!([["error", "d/bad"], ["note", "d/good"], ["warning", "d/notes"]]);
    assert_eq!(json!(found), expected);
    assert_eq!(problems[0]["line"], 3);
    assert!(problems[0]["message"].as_str().unwrap().contains("3.3.3"));
}

#[test]
fn the_report_the_profile_and_the_trace_cover_the_stages() {
    let text = table(1, 30_000, 2);
    let scratch = Scratch::with(&[("file", &text)]);
    let job = "floatmill stats file --engine cpu";
    let ran = scratch.run(&format!("{job} --profile --report report.json --trace trace.json"));
    let ran = ran.exits(0).says("The bottleneck was").prints(&scratch.run(job).clean().out);
    let (report, trace) = (scratch.json("report.json"), scratch.json("trace.json"));
    assert_eq!(report["bytes"], text.len());
    assert_eq!(report["rows"], json!({ "cpu": 30_000, "opencl": 0, "parsed_on_device": 0 }));
    for stage in ["walk", "read", "parse", "reduce", "write"] {
        assert!(ran.err.lines().any(|line| line.starts_with(stage)), "{stage}");
        assert!(report["seconds"][stage].as_f64().unwrap() > 0.0, "{stage}");
        let mut events = trace["traceEvents"].as_array().unwrap().iter();
        let span = events.find(|event| event["name"] == stage).unwrap();
        assert!(span["ph"] == "X" && span["ts"].is_number() && span["dur"].is_number());
    }
}

#[test]
fn one_warning_on_many_files_is_one_line() {
    let scratch = Scratch::new();
    (0..50).for_each(|file| scratch.write(format!("d/{file}"), "1,5\n2,5\n"));
    let ran = scratch.run("floatmill stats d --report report.json").exits(0).says("50 files");
    assert_eq!(ran.err.lines().count(), 1);
    assert_eq!(scratch.json("report.json")["problems"].as_array().unwrap().len(), 50);
}

#[test]
fn inspect_makes_the_odd_file_stand_out() {
    let scratch = Scratch::with(&[("d/odd", "time;volts\n0,5;1,25\n")]);
    (0..200).for_each(|file| scratch.write(format!("d/{file}"), "time,volts\n0.5,7.75\n"));
    let shown = scratch.run("floatmill inspect d").clean().out;
    for words in ["200 files", "1 file", "d/odd", "semicolons", "volts", "1.25", "7.75"] {
        assert!(shown.contains(words), "no {words:?} in:\n{shown}");
    }
    assert!(shown.lines().count() < 20, "{shown}");
}
