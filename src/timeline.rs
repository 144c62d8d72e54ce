//! Where a job's time goes. Each thread keeps its own clock, which is a branch when it is off.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Keeps a trace small enough to open. Totals go on counting after it.
const MOST_SPANS_A_TRACK: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Walk,
    Read,
    Parse,
    Compute,
    Discovery,
    Context,
    Build,
    Allocation,
    Marshal,
    Upload,
    Kernel,
    Download,
    Reduce,
    Write,
}

impl Stage {
    pub const ALL: [(Self, &'static str); 14] = [
        (Self::Walk, "walk"),
        (Self::Read, "read"),
        (Self::Parse, "parse"),
        (Self::Compute, "compute"),
        (Self::Discovery, "discovery"),
        (Self::Context, "context"),
        (Self::Build, "build"),
        (Self::Allocation, "allocation"),
        (Self::Marshal, "marshal"),
        (Self::Upload, "upload"),
        (Self::Kernel, "kernel"),
        (Self::Download, "download"),
        (Self::Reduce, "reduce"),
        (Self::Write, "write"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub stage: Stage,
    /// Since the job began.
    pub start: Duration,
    pub length: Duration,
}

/// What one thread or device queue did.
#[derive(Clone, Debug, Default)]
pub(crate) struct Track {
    pub name: String,
    pub totals: [Duration; Stage::ALL.len()],
    /// The part of `totals` spent while a device was starting.
    pub during_start: [Duration; Stage::ALL.len()],
    pub spans: Vec<Span>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    #[default]
    Off,
    Totals,
    Spans,
}

#[derive(Debug)]
pub(crate) struct Timeline {
    began: Instant,
    detail: Detail,
    device_is_starting: AtomicBool,
    tracks: Mutex<Vec<Track>>,
}

impl Timeline {
    pub fn new(detail: Detail) -> Arc<Self> {
        Arc::new(Self {
            began: Instant::now(),
            detail,
            device_is_starting: false.into(),
            tracks: Mutex::default(),
        })
    }

    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn is_on(&self) -> bool {
        self.detail != Detail::Off
    }

    pub fn set_device_starting(&self, starting: bool) {
        self.device_is_starting.store(starting, Ordering::Relaxed);
    }

    pub fn clock(self: &Arc<Self>, name: impl Into<String>) -> Clock {
        let track = Track { name: name.into(), ..Track::default() };
        Clock(
            self.is_on()
                .then(|| Box::new(Running { timeline: self.clone(), last: Instant::now(), track })),
        )
    }

    /// The tracks of the clocks that have been dropped, by name.
    pub fn tracks(&self) -> Vec<Track> {
        let mut tracks = self.tracks.lock().unwrap_or_else(PoisonError::into_inner).clone();
        tracks.sort_by_cached_key(|track| crate::source::natural_key(track.name.as_ref()));
        tracks
    }
}

pub(crate) struct Clock(Option<Box<Running>>);

struct Running {
    timeline: Arc<Timeline>,
    last: Instant,
    track: Track,
}

impl Clock {
    pub fn off() -> Self {
        Self(None)
    }

    /// Puts the time since the last call down to `stage`.
    #[inline]
    pub fn lap(&mut self, stage: Stage) {
        if let Some(running) = &mut self.0 {
            let start = std::mem::replace(&mut running.last, Instant::now());
            let length = running.last - start;
            self.record(stage, start, length);
        }
    }

    /// Puts the time since the last call down to waiting.
    #[inline]
    pub fn skip(&mut self) {
        if let Some(running) = &mut self.0 {
            running.last = Instant::now();
        }
    }

    pub fn record(&mut self, stage: Stage, start: Instant, length: Duration) {
        let Some(running) = &mut self.0 else { return };
        let Running { timeline, track, .. } = &mut **running;
        track.totals[stage as usize] += length;
        if timeline.device_is_starting.load(Ordering::Relaxed) {
            track.during_start[stage as usize] += length;
        }
        if timeline.detail == Detail::Spans && track.spans.len() < MOST_SPANS_A_TRACK {
            track.spans.push(Span { stage, start: start - timeline.began, length });
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let mut tracks = self.timeline.tracks.lock().unwrap_or_else(PoisonError::into_inner);
        tracks.push(std::mem::take(&mut self.track));
    }
}
