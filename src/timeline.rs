//! Where a job's time goes. Each thread keeps its own clock, which costs one branch when it is off.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use strum::{EnumCount, EnumIter, IntoStaticStr};

/// Keeps a trace small enough to open. Totals go on counting after it.
const MOST_SPANS_A_TRACK: usize = 50_000;

/// The kinds of work that are timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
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

/// The kinds of thread that have a track. A device's queue counts as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Thread {
    Walk,
    #[strum(serialize = "examine")]
    Examiner,
    Worker,
    Merge,
    #[strum(serialize = "device start-up")]
    DeviceStart,
    /// The host's side of a device queue.
    Lane,
    Queue,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub stage: Stage,
    /// The time since the job began.
    pub start: Duration,
    pub length: Duration,
}

/// What one thread or device queue did.
#[derive(Clone, Debug)]
pub(crate) struct Track {
    pub thread: Thread,
    pub name: String,
    pub totals: [Duration; Stage::COUNT],
    /// The part of `totals` spent while a device was starting.
    pub during_start: [Duration; Stage::COUNT],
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

    pub fn off() -> Arc<Self> {
        Self::new(Detail::Off)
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

    /// `which` tells the track from others of its kind, and may be empty.
    pub fn clock(self: &Arc<Self>, thread: Thread, which: impl Display) -> Clock {
        if !self.is_on() {
            return Clock::off();
        }
        let name = format!("{} {which}", <&str>::from(thread)).trim_end().to_owned();
        let (totals, during_start, spans) = Default::default();
        let track = Track { thread, name, totals, during_start, spans };
        Clock(Some(Box::new(RunningClock { timeline: self.clone(), last: Instant::now(), track })))
    }

    /// The tracks of the clocks that have been dropped, in the order of the pipeline.
    pub fn tracks(&self) -> Vec<Track> {
        let mut tracks = self.tracks.lock().unwrap_or_else(PoisonError::into_inner).clone();
        tracks.sort_by_cached_key(|track| (track.thread, track.name.len(), track.name.clone()));
        tracks
    }
}

pub(crate) struct Clock(Option<Box<RunningClock>>);

struct RunningClock {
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
        let RunningClock { timeline, track, .. } = &mut **running;
        track.totals[stage as usize] += length;
        if timeline.device_is_starting.load(Ordering::Relaxed) {
            track.during_start[stage as usize] += length;
        }
        if timeline.detail == Detail::Spans && track.spans.len() < MOST_SPANS_A_TRACK {
            track.spans.push(Span { stage, start: start - timeline.began, length });
        }
    }
}

impl Drop for RunningClock {
    fn drop(&mut self) {
        let mut tracks = self.timeline.tracks.lock().unwrap_or_else(PoisonError::into_inner);
        let spans = std::mem::take(&mut self.track.spans);
        tracks.push(Track { spans, ..self.track.clone() });
    }
}
