//! SIGINT and SIGTERM, which ask a job to stop and, if it does not, end the process.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

static LAST_SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// The exit code that a shell reports for a process that the signal ended.
pub(super) fn interrupted_code() -> i32 {
    128 + LAST_SIGNAL.load(Ordering::Relaxed) as i32
}

/// Returns a flag that the first signal sets, so that the job can save its state and its report.
pub(super) fn cancel_on_signals() -> Result<Arc<AtomicBool>> {
    let cancelled = Arc::new(AtomicBool::new(false));
    let register = || {
        for signal in [SIGINT, SIGTERM] {
            flag::register_usize(signal, LAST_SIGNAL.clone(), signal as usize)?;
            flag::register(signal, cancelled.clone())?;
        }
        #[cfg(unix)]
        {
            // With a handler, the limit on a file's size is a failed write rather than a core dump.
            flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
            exit_on_later_signal()?;
        }
        std::io::Result::Ok(())
    };
    register().context("cannot handle signals")?;
    Ok(cancelled)
}

/// `timeout` signals a process and then its group, so two signals close together are one request.
#[cfg(unix)]
fn exit_on_later_signal() -> std::io::Result<()> {
    use std::time::{Duration, Instant};
    const ONE_REQUEST: Duration = Duration::from_secs(1);

    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let watch = move || {
        let mut first = None;
        for signal in signals.forever() {
            if first.get_or_insert_with(Instant::now).elapsed() > ONE_REQUEST {
                signal_hook::low_level::exit(128 + signal);
            }
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}
