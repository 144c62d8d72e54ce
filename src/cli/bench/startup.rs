//! What it costs to start a device, and how much of that parsing can hide.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Instant, SystemTime};

use serde_json::Value;

use super::figures::{Experiment, FigureRow, Spread, seconds};
use super::lab::{Lab, spread, with_stages, wrong_result};
use crate::engine::opencl::discover;
use crate::problem::{Failure, Result, message};
use crate::source::nanos_since_1970;
use crate::timeline::Stage;

/// Workers run only so far ahead of a device that is starting, so more would show nothing more.
const MOST_OVERLAPPED_BYTES: usize = 256 << 20;
const STAGES: [Stage; 3] = [Stage::Discovery, Stage::Context, Stage::Build];

/// Returns the seconds that a device adds to a process whose program is cached.
pub(super) fn run(lab: &Lab, out: &mut Experiment) -> Result<f64> {
    out.subject = "whole processes on one file, then jobs within this process".into();
    let (product, bytes) = (lab.expression(0), lab.data.portion(1).bytes);
    let expected = process(lab, &product, "cpu")?.output;
    let checked =
        |expression: &str, engine, expected: &[u8]| match process(lab, expression, engine)? {
            done if done.output == expected => Ok(done),
            _ => Err(wrong_result(&format!("a process with --engine {engine}"))),
        };
    let plain = spread(&lab.repeat(|| checked(&product, "cpu", &expected))?, |done| done.seconds);
    out.rows.push(FigureRow::new("process, CPU engine", bytes).time("time", plain));
    if let Err(reason) = lab.f64_device() {
        out.leave_out("the device's start-up", reason);
        return Ok(0.0);
    }

    let cached = lab.measure(|| checked(&product, "opencl", &expected))?;
    // A build takes seconds, so it gets one run fewer.
    let cold = (1..lab.effort.least_runs).map(|_| {
        // Drivers have caches of their own, so the source must be one that they have never seen.
        let unseen = format!(
            "{product} * 1.{:015}",
            nanos_since_1970(SystemTime::now()) / 1000 % 10i64.pow(15)
        );
        checked(&unseen, "opencl", &process(lab, &unseen, "cpu")?.output)
    });
    let cold: Vec<_> = cold.collect::<Result<_>>()?;
    let [cold, cached] =
        [("process, cold build", cold), ("process, cached", cached)].map(|(case, runs)| {
            let time = spread(&runs, |done| done.seconds);
            out.rows.push(STAGES.iter().fold(
                FigureRow::new(case, bytes).time("time", time),
                |row, stage| {
                    let of_stage = |done: &Process| {
                        done.report["seconds"][<&str>::from(stage)].as_f64().unwrap_or(f64::NAN)
                    };
                    row.time(<&str>::from(stage), spread(&runs, of_stage))
                },
            ));
            (time.median - plain.median).max(0.0)
        });
    let [serial, overlapped] = overlap(lab, out)?;
    out.conclusion = Some(format!(
        "The device adds {} to a process that builds its program and {} to one that has it cached; \
         a job that parses while the device starts is {} one that waits.",
        seconds(cold),
        seconds(cached),
        overlapped.against(&serial),
    ));
    Ok(cached)
}

/// These jobs leave out discovery, which happens once in a process.
fn overlap(lab: &Lab, out: &mut Experiment) -> Result<[Spread; 2]> {
    let portion =
        lab.data.portion(lab.files_for_a_job(0)?.min(lab.data.files_in(MOST_OVERLAPPED_BYTES)));
    let (_, expected) = lab.statistics(&lab.on_cpu(0), &portion)?;
    let mut plan = lab.on_device(0);
    lab.checked(&plan, &portion, &expected, "a job on the device")?;
    let mut time = |case, serial_start| {
        plan.engine.serial_start = serial_start;
        let runs = lab.repeat(|| lab.checked(&plan, &portion, &expected, case))?;
        let time = spread(&runs, |trial| trial.total);
        let row = FigureRow::new(case, portion.bytes).time("time", time);
        out.rows.push(with_stages(row, &STAGES[1..], &runs));
        Ok::<_, Failure>(time)
    };
    Ok([time("job, serial", true)?, time("job, overlapped", false)?])
}

struct Process {
    seconds: f64,
    output: Vec<u8>,
    report: Value,
}

fn process(lab: &Lab, expression: &str, engine: &str) -> Result<Process> {
    let report = lab.folder().join("report.json");
    let mut command = Command::new(&lab.options.program);
    command.envs(lab.options.environment.iter().cloned());
    command.args(["stats", "--engine", engine, "--parse", "host", "--expr", expression]);
    command.args([
        "--device",
        &lab.device_index.to_string(),
        "--threads",
        &lab.threads().to_string(),
    ]);
    command.arg("--report").arg(&report).args(lab.data.portion(1).paths);
    command.env("FLOATMILL_CACHE_DIR", lab.folder().join("programs")).stdin(Stdio::null());

    let began = Instant::now();
    let done = command.output().map_err(|cause| Failure::io("cannot start floatmill", cause))?;
    let seconds = began.elapsed().as_secs_f64();
    lab.options.cancel.check()?;
    if !done.status.success() {
        let messages = String::from_utf8_lossy(&done.stderr);
        return Err(Failure::Device(message!(
            "a process with --engine {engine} failed ({})\n{}",
            done.status,
            messages.trim()
        )));
    }
    let report = fs::read(&report).and_then(|text| Ok(serde_json::from_slice(&text)?));
    let report: Value =
        report.map_err(|cause| Failure::io("cannot read a process's report", cause))?;
    let wanted = discover().get(lab.device_index).map(|info| info.name.as_str());
    if let Some(used) = report["devices"][0].as_str().filter(|&used| Some(used) != wanted) {
        return Err(Failure::Device(message!(
            "a process ran on {used}, which is not the device being measured"
        )));
    }
    Ok(Process { seconds, output: done.stdout, report })
}
