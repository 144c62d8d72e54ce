//! A timeline's totals.

use crate::pipeline::Report;
use crate::timeline::{Stage, Timeline, Track};

pub(crate) struct Profile {
    pub tracks: Vec<Track>,
    pub wall: f64,
    /// The seconds from the start of the job until a device was ready.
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

    /// The time in a stage, added up over all threads and queues.
    pub fn seconds(&self, stage: Stage) -> f64 {
        self.tracks.iter().map(|track| track.totals[stage as usize].as_secs_f64()).sum()
    }

    /// The part of that time in which a device was starting.
    pub fn seconds_during_start(&self, stage: Stage) -> f64 {
        self.tracks.iter().map(|track| track.during_start[stage as usize].as_secs_f64()).sum()
    }
}
