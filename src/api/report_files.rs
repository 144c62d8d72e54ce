//! The report and the trace, as JSON.

use serde_json::{Map, Value, json};
use strum::IntoEnumIterator;

use super::Profile;
use crate::escape::path_text;
use crate::pipeline::Report;
use crate::problem::Problem;
use crate::timeline::Stage;

/// `error` is what ended the job, if anything did.
pub(super) fn summary(report: &Report, profile: &Profile, error: Option<&str>) -> String {
    let timed = |stage| (<&str>::from(stage).to_owned(), profile.seconds(stage).into());
    let mut seconds: Map<_, _> = Stage::iter().map(timed).collect();
    seconds.insert("total".into(), profile.wall.into());
    seconds.insert("device_start".into(), profile.device_ready_at.unwrap_or(0.0).into());
    seconds.insert(
        "parse_during_device_start".into(),
        profile.seconds_during_start(Stage::Parse).into(),
    );
    let problem = |Problem { severity, file, line, message, .. }: &Problem| {
        let (level, file) = (<&str>::from(severity), file.as_deref().map(path_text));
        json!({ "level": level, "file": file, "line": line, "message": message })
    };
    let summary = json!({
        "files": {
            "ok": report.files_ok,
            "failed": report.files_failed,
            "skipped": report.files_skipped,
            "cached": report.files_cached,
        },
        "bytes": report.bytes,
        "rows": {
            "cpu": report.rows_cpu,
            "opencl": report.rows_opencl,
            "parsed_on_device": report.rows_parsed_on_device,
        },
        "devices": report.devices,
        "seconds": seconds,
        "error": error,
        "problems": report.problems.iter().map(problem).collect::<Value>(),
    });
    format!("{summary:#}\n")
}

/// Writes the Trace Event Format, whose times are microseconds.
pub(super) fn trace(profile: &Profile) -> String {
    let events = (1..).zip(&profile.tracks).flat_map(|(thread, track)| {
        let args = json!({ "name": track.name });
        let name =
            json!({ "ph": "M", "name": "thread_name", "pid": 1, "tid": thread, "args": args });
        let spans = track.spans.iter().map(move |span| {
            let [start, length] = [span.start, span.length].map(|it| it.as_nanos() as f64 / 1e3);
            let name = <&str>::from(span.stage);
            json!({ "ph": "X", "name": name, "pid": 1, "tid": thread, "ts": start, "dur": length })
        });
        [name].into_iter().chain(spans).map(|event| event.to_string())
    });
    format!("{{\"traceEvents\":[\n{}\n]}}\n", events.collect::<Vec<_>>().join(",\n"))
}
