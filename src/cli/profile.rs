//! `--profile`: the timeline's totals as a table, and what they say.

use std::fmt;

use strum::IntoEnumIterator;

use crate::api::Profile;
use crate::timeline::{Stage, Thread};

const START_UP: [Stage; 4] = [Stage::Discovery, Stage::Context, Stage::Build, Stage::Allocation];

/// The kind of thread that was busy for the greatest part of the wall time, with that part and
/// its largest stage.
fn bottleneck(profile: &Profile) -> Option<(&'static str, f64, Stage)> {
    let load = |thread: Thread| {
        let tracks: Vec<_> = profile.tracks.iter().filter(|track| track.thread == thread).collect();
        let seconds = |stage: Stage| -> f64 {
            tracks.iter().map(|track| track.totals[stage as usize].as_secs_f64()).sum()
        };
        // Threads count by their mean. A device's queues share one device, so they add up.
        let (title, sharers) = match thread {
            Thread::Worker => ("the workers", tracks.len()),
            Thread::Examiner => ("the threads that look files up", tracks.len()),
            Thread::Lane => ("the threads that feed the device", tracks.len()),
            Thread::Merge => ("the thread that orders and writes results", 1),
            Thread::Walk => ("the thread that lists directories", 1),
            Thread::DeviceStart => ("device start-up", 1),
            Thread::Queue => ("the device's queues together", 1),
        };
        let largest = Stage::iter().max_by(|a, b| seconds(*a).total_cmp(&seconds(*b)))?;
        let busy = Stage::iter().map(seconds).sum::<f64>() / sharers.max(1) as f64;
        Some((title, busy / profile.wall, largest))
    };
    Thread::iter().filter_map(load).max_by(|a, b| a.1.total_cmp(&b.1))
}

impl fmt::Display for Profile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let busy: f64 = Stage::iter().map(|stage| self.seconds(stage)).sum();
        writeln!(out, "{:<22}{:>10}{:>7}", "stage", "busy, s", "share")?;
        for stage in Stage::iter().filter(|&stage| self.seconds(stage) > 0.0) {
            let prefix = if START_UP.contains(&stage) { "start-up: " } else { "" };
            let name = format!("{prefix}{}", <&str>::from(stage));
            writeln!(
                out,
                "{name:<22}{:>10.4}{:>6.0}%",
                self.seconds(stage),
                100.0 * self.seconds(stage) / busy
            )?;
        }
        writeln!(
            out,
            "{busy:.4} s of work took {:.4} s, so {:.1} things ran at once.",
            self.wall,
            busy / self.wall
        )?;
        if let Some(ready) = self.device_ready_at {
            let [read, parse] =
                [Stage::Read, Stage::Parse].map(|stage| self.seconds_during_start(stage));
            writeln!(
                out,
                "The device was ready at {ready:.4} s. While it started, workers read for {read:.4} s and parsed for {parse:.4} s."
            )?;
        }
        match bottleneck(self) {
            Some((title, load, stage)) => {
                writeln!(
                    out,
                    "The bottleneck was {title}: busy for {:.0}% of the time, mostly with {}.",
                    (100.0 * load).min(100.0),
                    <&str>::from(stage)
                )
            }
            None => Ok(()),
        }
    }
}
