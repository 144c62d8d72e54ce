//! Chooses the instruction set at run time, and runs code that is compiled for it.
//!
//! The build targets the baseline processor, so one binary runs anywhere. Every choice gives the
//! same bits.
#![allow(unsafe_code)]

use std::sync::LazyLock;

/// The instruction sets that there is code for, each including those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tier {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
}

/// A tier that this processor is known to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Isa(Tier);

impl Isa {
    /// Every instruction set that this processor runs, the widest last.
    pub fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let wider = x86::tiers();
        #[cfg(target_arch = "aarch64")]
        let wider = cfg!(target_endian = "little").then_some(Tier::Neon);
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let wider = [];
        [Tier::Portable].into_iter().chain(wider).map(Self).collect()
    }

    /// The widest available instruction set, unless `FLOATMILL_ISA` names another available one.
    pub fn best() -> Self {
        static BEST: LazyLock<Isa> = LazyLock::new(|| {
            let wanted = std::env::var("FLOATMILL_ISA").unwrap_or_default();
            let all = Isa::available();
            let named = all.iter().find(|isa| isa.name() == wanted);
            *named.unwrap_or(&all[all.len() - 1])
        });
        *BEST
    }

    pub fn tier(self) -> Tier {
        self.0
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Tier::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Tier::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Tier::Avx512 => "avx512",
            #[cfg(target_arch = "aarch64")]
            Tier::Neon => "neon",
        }
    }

    /// Runs `work` compiled for this instruction set. Only code inlined into it gains, so mark
    /// the closure and what it calls `#[inline(always)]`.
    #[inline(always)]
    pub fn vectorised<R>(self, work: impl FnOnce() -> R) -> R {
        match self.0 {
            Tier::Portable => work(),
            // SAFETY: an `Isa` holds only a tier whose features were detected.
            #[cfg(target_arch = "x86_64")]
            Tier::Avx2 => unsafe { x86::with_avx2(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Tier::Avx512 => unsafe { x86::with_avx512(work) },
            // All code is compiled for it already.
            #[cfg(target_arch = "aarch64")]
            Tier::Neon => work(),
        }
    }
}

#[cfg(test)]
impl Isa {
    /// The instruction sets for a test to loop over. Those that this processor lacks are named on
    /// standard error, once for each caller, so that a pass is not taken to cover them.
    #[track_caller]
    pub fn for_tests() -> Vec<Self> {
        use std::collections::BTreeSet;
        use std::io::Write;
        use std::panic::Location;
        use std::sync::Mutex;

        static CALLERS: Mutex<BTreeSet<&Location>> = Mutex::new(BTreeSet::new());
        let (available, caller) = (Self::available(), Location::caller());
        if cfg!(target_arch = "x86_64") && CALLERS.lock().unwrap().insert(caller) {
            // Each set includes those before it, so the ones that are lacking come last.
            for name in &["portable", "avx2", "avx512"][available.len()..] {
                // The test harness captures `eprintln!`, but not a direct write.
                let line = format!("skipped: {name} at {caller}, as this processor lacks it\n");
                let _ = std::io::stderr().write_all(line.as_bytes());
            }
        }
        available
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::Tier;

    macro_rules! detected {
        ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
    }

    pub fn tiers() -> impl Iterator<Item = Tier> {
        let avx2 = detected!("avx2", "fma", "bmi1", "bmi2", "lzcnt", "popcnt");
        let avx512 =
            avx2 && detected!("avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vbmi2");
        [avx2.then_some(Tier::Avx2), avx512.then_some(Tier::Avx512)].into_iter().flatten()
    }

    #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
    pub fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi2")]
    pub fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
}
