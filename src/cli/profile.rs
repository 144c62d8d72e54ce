//! `--profile`: the timeline's totals, and what they say.

use std::fmt;

use crate::pipeline::Report;
use crate::timeline::{Stage, Timeline, Track};

const START_UP: [Stage; 3] = [Stage::Discovery, Stage::Context, Stage::Build];

pub(super) struct Profile {
    pub tracks: Vec<Track>,
    pub wall: f64,
    /// Since the job began.
    pub device_ready_at: Option<f64>,
}

impl Profile {
    pub fn new(timeline: &Timeline, report: &Report) -> Self {
        Self {
            tracks: timeline.tracks(),
            wall: timeline.elapsed().as_secs_f64(),
            device_ready_at: report.device_ready_at.map(|at| at.as_secs_f64()),
        }
    }

    /// Added up over all threads and queues.
    pub fn seconds(&self, stage: Stage) -> f64 {
        self.tracks.iter().map(|track| track.totals[stage as usize].as_secs_f64()).sum()
    }

    pub fn seconds_during_start(&self, stage: Stage) -> f64 {
        self.tracks.iter().map(|track| track.during_start[stage as usize].as_secs_f64()).sum()
    }

    /// Each kind of track, with the part of the wall time that it was busy and its largest stage.
    /// Workers count by their mean. A device's queues share one device, so they add up.
    fn bottleneck(&self) -> Option<(&'static str, f64, Stage)> {
        let kinds = [
            ("worker", "the workers", true),
            ("merge", "the thread that orders and writes results", false),
            ("walk", "the thread that lists directories", false),
            ("examine", "the threads that look files up", true),
            ("device start-up", "device start-up", false),
            ("queue", "the device's queues together", false),
        ];
        let load = |(prefix, title, by_mean): (&str, &'static str, bool)| {
            let tracks: Vec<&Track> =
                self.tracks.iter().filter(|track| track.name.starts_with(prefix)).collect();
            let seconds = |stage: Stage| {
                tracks.iter().map(|track| track.totals[stage as usize].as_secs_f64()).sum::<f64>()
            };
            let stages = Stage::ALL.map(|(stage, _)| stage);
            let largest = stages.into_iter().max_by(|a, b| seconds(*a).total_cmp(&seconds(*b)))?;
            let busy = stages.into_iter().map(seconds).sum::<f64>()
                / if by_mean { tracks.len().max(1) as f64 } else { 1.0 };
            Some((title, busy / self.wall, largest))
        };
        kinds.into_iter().filter_map(load).max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let busy: f64 = Stage::ALL.iter().map(|(stage, _)| self.seconds(*stage)).sum();
        writeln!(out, "{:<22}{:>10}{:>7}", "stage", "busy, s", "share")?;
        for (stage, name) in Stage::ALL.into_iter().filter(|(stage, _)| self.seconds(*stage) > 0.0)
        {
            let is_start_up = START_UP.contains(&stage) || stage == Stage::Allocation;
            let name = if is_start_up { format!("start-up: {name}") } else { name.to_owned() };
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
        match self.bottleneck() {
            Some((title, load, stage)) => {
                writeln!(
                    out,
                    "The bottleneck was {title}: busy for {:.0}% of the time, mostly with {}.",
                    (100.0 * load).min(100.0),
                    stage.name()
                )
            }
            None => Ok(()),
        }
    }
}
