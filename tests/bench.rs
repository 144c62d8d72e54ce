//! `floatmill bench`: what it reports and what it leaves out, never how long anything took.

use std::fs;
use std::io::Write;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const EXPERIMENTS: [&str; 7] =
    ["start-up", "transfer", "marshal", "parsing", "work-group", "precision", "fit"];

/// A working directory, with an empty folder for the program's temporary files.
struct Place(TempDir);

impl Place {
    fn new() -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        for folder in ["tmp", "no-drivers", "data"] {
            fs::create_dir(place.0.path().join(folder)).unwrap();
        }
        place
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn bench(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_floatmill"));
        command.args(["bench", "--quick"]).args(args).current_dir(&self.0);
        command.env("TMPDIR", self.0.path().join("tmp"));
        command
    }

    fn bench_with_no_device(&self, args: &[&str]) -> Command {
        let mut command = self.bench(args);
        command
            .env("OCL_ICD_VENDORS", self.0.path().join("no-drivers"))
            .env_remove("OCL_ICD_FILENAMES");
        command
    }

    fn temporary_files(&self) -> usize {
        fs::read_dir(self.0.path().join("tmp")).unwrap().count()
    }
}

/// Standard output and standard error of a command that must exit with `code`.
fn finish(mut command: Command, code: i32) -> (String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|text| String::from_utf8(text).unwrap());
    assert_eq!(status.code(), Some(code), "{stderr}");
    (stdout, stderr)
}

/// The first device's line of `floatmill devices`.
fn first_device() -> Option<Value> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_floatmill"));
    command.args(["devices", "--format", "jsonl"]);
    let device =
        finish(command, 0).0.lines().next().map(|line| serde_json::from_str(line).unwrap());
    if device.is_none() {
        assert!(
            std::env::var_os("FLOATMILL_REQUIRE_OPENCL").is_none(),
            "there is no OpenCL device"
        );
        // Past the harness, which hides what a passing test prints.
        std::io::stderr().write_all(b"skipped: this test needs an OpenCL device\n").unwrap();
    }
    device
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn cases(experiment: &Value) -> Vec<&str> {
    let mut cases: Vec<_> =
        items(&experiment["rows"]).iter().map(|row| row["case"].as_str().unwrap()).collect();
    cases.dedup();
    cases
}

/// Checks that all experiments are there, and that each median lies within its spread.
fn experiments(document: &Value) -> &[Value; 7] {
    let experiments: &[Value; 7] = items(&document["experiments"]).try_into().unwrap();
    assert_eq!(experiments.each_ref().map(|found| found["name"].as_str().unwrap()), EXPERIMENTS);
    for row in experiments.iter().flat_map(|experiment| items(&experiment["rows"])) {
        for figure in row["figures"].as_object().unwrap().values() {
            let [low, median, high] =
                ["low", "median", "high"].map(|key| figure[key].as_f64().unwrap());
            assert!(low <= median && median <= high && figure["runs"].as_u64() > Some(0), "{row}");
        }
    }
    experiments
}

#[test]
fn on_an_opencl_device_every_experiment_runs_and_concludes() {
    let Some(device) = first_device() else { return };
    let place = Place::new();
    let (stdout, _) = finish(place.bench(&["--format", "json", "--plot", "plot.svg"]), 0);
    let document: Value = serde_json::from_str(&stdout).unwrap();
    let all @ [start_up, transfer, marshal, parsing, work_group, precision, fit] =
        experiments(&document);
    assert_eq!(document["device"]["name"], device["name"]);
    assert_eq!(place.temporary_files(), 0);

    let has_svm = device["svm"] == "yes";
    assert_eq!(
        cases(transfer),
        ["pinned", "pageable", "zero-copy", "svm"][..3 + usize::from(has_svm)]
    );
    assert_eq!(items(&transfer["left_out"]).is_empty(), has_svm);
    assert!(matches!(cases(work_group)[..], ["1", "16", .., "driver's choice"]));
    assert!(place.read("plot.svg").contains("zero-copy"));
    if device["f64"] == "no" {
        assert!(marshal["left_out"].to_string().contains("double precision"));
        return;
    }

    assert!(all.iter().all(|experiment| experiment["conclusion"].is_string()));
    assert_eq!(
        cases(start_up)[1..],
        ["process, cold build", "process, cached", "job, serial", "job, overlapped"]
    );
    assert_eq!(cases(marshal), ["multiply", "8 tanh"]);
    for stage in ["cpu", "device", "marshal", "upload", "kernel", "download"] {
        let mut rows = items(&marshal["rows"]).iter().chain(items(&fit["rows"]));
        assert!(rows.all(|row| row["figures"][stage]["unit"] == "s"));
    }
    assert_eq!(marshal["conclusion"].to_string().matches("even with the CPU engine").count(), 2);

    let largest = |experiment: &Value, case: &str, figure: &str| {
        let row = items(&experiment["rows"]).iter().find(|row| row["case"] == case).unwrap();
        row["figures"][figure]["high"].as_f64().unwrap()
    };
    assert_eq!(largest(parsing, "host parses", "parsed on device"), 0.0);
    assert_eq!(largest(parsing, "device parses", "parsed on device"), 1.0);
    assert_eq!(largest(precision, "device f64", "relative error"), 0.0);
    assert!((1e-9..1e-4).contains(&largest(precision, "device f32", "relative error")));
    assert!(largest(precision, "device f64 fast math", "relative error") < 1e-12);
}

// Only a loader that reads OCL_ICD_VENDORS can be made to find nothing.
#[cfg(target_os = "linux")]
mod with_no_device {
    use super::*;

    #[test]
    fn the_cpu_parts_run_and_the_rest_is_named() {
        let place = Place::new();
        let (stdout, stderr) = finish(
            place.bench_with_no_device(&["-j", "1", "-o", "out.json", "--plot", "plot.svg"]),
            0,
        );
        assert_eq!((stdout.as_str(), stderr.as_str(), place.temporary_files()), ("", "", 0));
        let document: Value = serde_json::from_str(&place.read("out.json")).unwrap();
        assert!(document["device"].is_null() && document["threads"] == 1);
        let found = experiments(&document);
        let expected: [&[&str]; 7] = [
            &["process, CPU engine"],
            &[],
            &["multiply", "8 tanh"],
            &["CPU engine"],
            &[],
            &["CPU f64", "CPU f32"],
            &["1 step", "4 steps"],
        ];
        assert_eq!(found.each_ref().map(cases), expected);
        assert!(
            found.iter().all(|found| found["left_out"].to_string().contains("no OpenCL device"))
        );
        assert!(place.read("plot.svg").contains("CPU f32"));
    }

    #[test]
    fn the_table_tells_which_of_the_users_files_were_sampled() {
        let place = Place::new();
        let long = "1.25\n".repeat(400_000);
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(long.as_bytes()).unwrap();
        place.write("data/a.csv", "t;volts\n1;2,5\n2;3,5\n");
        place.write("data/b.txt.gz", packed.finish().unwrap());
        place.write("data/c.png", b"\x89PNG\r\n\x1a\n\0\0\0\0");
        let (table, _) = finish(place.bench_with_no_device(&["data"]), 0);
        assert!(
            table.contains("a sample of 2 of your files, 512 KiB; 1 more did not read"),
            "{table}"
        );
        assert!(table.contains("x * x") && table.contains("Left out:") && table.contains('±'));
        assert!(EXPERIMENTS.iter().all(|name| table.contains(&format!("\n\n{name}: "))));
    }

    #[test]
    fn csv_has_a_row_for_each_figure_and_warns_of_what_is_missing() {
        let (rows, warnings) = finish(Place::new().bench_with_no_device(&["--format", "csv"]), 0);
        assert!(rows.starts_with("experiment,case,bytes,figure,unit,median,low,high,runs\n"));
        assert!(rows.contains("\nparsing,CPU engine,") && rows.contains(",rate,B/s,"));
        assert!(warnings.contains("warning: transfer: left out all of it (no OpenCL device"));
    }

    #[test]
    fn an_interrupt_removes_the_data_and_writes_nothing() {
        let place = Place::new();
        let mut child = place.bench_with_no_device(&["-o", "out.json"]).spawn().unwrap();
        while place.temporary_files() == 0 {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::yield_now();
        }
        let interrupt = format!("kill -INT {}", child.id());
        assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
        assert_eq!((child.wait().unwrap().code(), place.temporary_files()), (Some(130), 0));
        assert!(!place.0.path().join("out.json").exists());
    }

    #[test]
    fn what_cannot_be_measured_or_written_is_refused() {
        let place = Place::new();
        place.write("bad.txt", "1 2\n3 4\n5 six\n7 8\n");
        for (args, message) in [
            (&["missing"][..], "missing: cannot read"),
            (&["data"], "no file of numbers"),
            (&["bad.txt"], "bad.txt:3"),
            (&["--device", "0"], "no OpenCL device was found"),
            (&["--device", "all"], "one device"),
            (&["--format", "npy"], "expected table, json"),
            (&["-o", "out.xlsx"], "cannot tell the format"),
            (&["-o", "data"], "data"),
            (&["-o", "nowhere/out.json"], "nowhere"),
            (&["--plot", "plot.png"], ".svg"),
        ] {
            let (stdout, stderr) = finish(place.bench_with_no_device(args), 2);
            assert!(stdout.is_empty() && stderr.contains(message), "{args:?}: {stderr}");
        }
        assert_eq!(place.temporary_files(), 0);
    }
}
