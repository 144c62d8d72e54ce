//! Choosing an engine and a device, and the precisions.

use crate::support::{Scratch, assert_close, has_opencl, parse, say_skipped, table};

const MAIN_JOB: &str = "floatmill stats file -e 'x * 2000'";

#[cfg(target_os = "linux")]
#[test]
fn with_no_driver_the_cpu_works_and_a_device_job_says_what_to_install() {
    let scratch = Scratch::with(&[("file", "1\n2\n"), ("k.cl", "")]);
    let bare = |job: &str| {
        let hide = "mkdir -p none; export OCL_ICD_VENDORS=$PWD/none; unset OCL_ICD_FILENAMES";
        scratch.run(&format!("{hide}; {job}"))
    };
    assert_eq!(bare(MAIN_JOB).clean().numbers("mean"), [3000.0]);
    for flags in ["--engine opencl", "--engine opencl -s median", "--parse device", "--kernel k.cl"]
    {
        let refused = bare(&format!("{MAIN_JOB} {flags} -o out.csv"));
        refused.exits(2).says("install").says("pocl-opencl-icd");
        assert!(!scratch.path("out.csv").exists());
    }
    assert!(bare("floatmill devices").exits(0).out.contains("pocl-opencl-icd"));
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_short_job_never_loads_the_driver() {
    let scratch = Scratch::with(&[("file", "1\n2\n")]);
    let loads =
        |job: &str| scratch.run(&format!("LD_DEBUG=libs {job}")).exits(0).err.contains("libOpenCL");
    assert!(loads("floatmill devices"));
    assert!(!loads(MAIN_JOB));
}

#[test]
fn opencl_does_the_work_that_the_report_says() {
    if !has_opencl() {
        return;
    }
    let scratch = Scratch::with(&[("file", &table(1, 50_000, 1))]);
    for (parser, parsed) in [("host", 0), ("device", 50_000)] {
        let job = format!("{MAIN_JOB} --engine opencl --parse {parser} --profile --report r.json");
        scratch.run(&job).exits(0).says("discovery").says("context").says("build").says("kernel");
        let report = scratch.json("r.json");
        assert_eq!(
            (&report["rows"]["opencl"], &report["rows"]["cpu"]),
            (&50_000.into(), &0.into())
        );
        assert_eq!(report["rows"]["parsed_on_device"], parsed);
        assert!(report["seconds"]["kernel"].as_f64().unwrap() > 0.0);
    }
}

#[test]
fn opencl_keeps_row_numbers_unused_text_and_terms_on_the_device() {
    if !has_opencl() {
        return;
    }
    let labelled = |seed, rows| {
        let rows = table(seed, rows, 2).replace(' ', ",");
        String::from_iter(rows.lines().map(|row| format!("2024-01-05 10:00:00,{row},on\n")))
    };
    let scratch = Scratch::with(&[
        ("d/long", &labelled(1, 9000)),
        ("d/unended", labelled(2, 50).trim_end()),
        // The host must redo all of this one, since the device takes no comment.
        ("d/with_comment", &(labelled(3, 5000) + "# paused\n" + &labelled(4, 4000))),
    ]);
    let job = "floatmill map d -e '(x - mean(x)) / sd(y) + row' --where 'y > min(y)'";
    let expected = scratch.run(&format!("{job} --engine cpu")).exits(0);
    let on_device = format!("{job} --engine opencl --parse device --report r.json");
    let found = scratch.run(&on_device).exits(0);
    assert!(found.bytes == expected.bytes && found.err == expected.err);
    let rows = &scratch.json("r.json")["rows"];
    assert_eq!((&rows["parsed_on_device"], &rows["cpu"]), (&9050.into(), &9000.into()));
}

#[test]
fn opencl_devices_are_chosen_by_index_or_name() {
    if !has_opencl() {
        return;
    }
    let scratch = Scratch::with(&[("file", "1\n2\n")]);
    let name = scratch.run("floatmill devices").clean().column("name").remove(0);
    let job = |flags: &str| scratch.run(&format!("{MAIN_JOB} --engine opencl {flags}"));
    for choice in ["0", &name.to_uppercase()] {
        job(&format!("--device '{choice}' --report r.json")).clean();
        assert_eq!(scratch.json("r.json")["devices"], serde_json::json!([name]));
    }
    job("--device 99").exits(2).says("floatmill devices");
    job("--device abacus").exits(2).says("floatmill devices");
    job("--device all --precision f32").exits(2).says("one device");
    job("--work-group 1000000").exits(2).says("--work-group");
}

#[test]
fn opencl_shares_a_job_between_all_devices() {
    if !has_opencl() {
        return;
    }
    let scratch = Scratch::with(&[("file", &table(1, 200_000, 1))]);
    // PoCL, where it is installed, shows two devices with this setting.
    let doubled = |job: &str| scratch.run(&format!("POCL_DEVICES='pthread pthread' {job}")).clean();
    let platforms = doubled("floatmill devices").column("platform");
    assert_ne!(platforms.iter().filter(|name| name.starts_with("Portable")).count(), 1);
    if platforms.len() < 2 {
        return say_skipped("a second OpenCL device");
    }
    let shared = format!("{MAIN_JOB} --engine opencl --device all --batch-size 128K --report r");
    doubled(&shared).prints(&scratch.run(&format!("{MAIN_JOB} --engine cpu")).out);
    assert_eq!(scratch.json("r")["devices"].as_array().unwrap().len(), platforms.len());
    assert_eq!(scratch.json("r")["rows"]["opencl"], 200_000);
}

/// A plain single-precision sum stays at 2^24 however many ones follow.
fn assert_single_precision_sums_go_on(engine: &str) {
    let scratch = Scratch::with(&[("file", &format!("16777216\n{}", "1\n".repeat(200_000)))]);
    let ran = scratch.run(&format!("floatmill stats file --precision f32 -s sum {engine}"));
    assert_eq!(ran.clean().numbers("sum"), [16_977_216.0]);
}

#[test]
fn single_precision_sums_do_not_stall() {
    assert_single_precision_sums_go_on("--engine cpu");
}

#[test]
fn opencl_single_precision_sums_do_not_stall() {
    if has_opencl() {
        assert_single_precision_sums_go_on("--engine opencl --parse host");
        assert_single_precision_sums_go_on("--engine opencl --parse device");
    }
}

#[test]
fn single_precision_rounds_once() {
    // As a double this is halfway between two floats, and would then round down to 1.
    let scratch = Scratch::with(&[("file", "1.00000005960464477539062500001\n")]);
    scratch.run("floatmill map file --precision f32").clean().prints("file,c1\nfile,1.0000001\n");
}

#[test]
fn opencl_fast_math_is_close() {
    if !has_opencl() {
        return;
    }
    let text = table(1, 2000, 1);
    let ran = Scratch::with(&[("file", &text)])
        .run("floatmill map file -e 'v = tanh(x / 50) + exp(x / 100)' --engine opencl --fast-math");
    let exact = |row: &Vec<f64>| (row[0] / 50.0).tanh() + (row[0] / 100.0).exp();
    let expected: Vec<_> = parse(&text).iter().map(exact).collect();
    assert_close(&ran.clean().numbers("v"), &expected, 1e-5);
}

#[test]
fn a_mistyped_device_draws_a_warning_even_on_a_short_job() {
    let scratch = Scratch::with(&[("file", "1\n")]);
    let ran = scratch.run("floatmill stats file -s sum --device nosuch").exits(0);
    ran.says("warning:").says("The CPU did the work").prints("file,column,sum\nfile,c1,1.0\n");
}

#[test]
fn single_precision_values_on_the_edges_of_a_range_are_counted() {
    let scratch = Scratch::with(&[("file", "0.7\n0.8\n0.9\n0.1\n0.3\n")]);
    for (range, counts) in [("0.7,0.9", [1.0, 2.0]), ("0.1,0.3", [1.0, 1.0])] {
        let job = format!("floatmill hist file --bins 2 --range {range} --precision f32");
        assert_eq!(scratch.run(&job).clean().numbers("count"), counts);
    }
}
