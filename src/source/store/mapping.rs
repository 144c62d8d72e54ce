//! Maps a file so that its truncation is an error of that file, not a SIGBUS for the process.
//!
//! A mapping is touched only by the thread that made it. The signal handler replaces the lost
//! pages of that thread's mapping with zeros and notes that it did.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::fs::File;
use std::marker::PhantomData;

use memmap2::{Mmap, MmapOptions};

thread_local! {
    /// The start and end of this thread's mapping.
    static WATCHED: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
    static LOST_PAGES: Cell<bool> = const { Cell::new(false) };
}

pub(super) struct Mapping {
    map: Mmap,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Mapping {
    /// `None` if the file cannot be mapped, or this thread already has a mapping.
    pub fn new(file: &File, size: u64) -> Option<Self> {
        if WATCHED.get() != (0, 0) {
            return None;
        }
        #[cfg(unix)]
        bus_error::install();
        // SAFETY: another process may change these bytes. The readers check every index, and
        // the caller discards what they made of a file that changed.
        let map = unsafe { MmapOptions::new().len(size.try_into().ok()?).map(file) }.ok()?;
        WATCHED.set((map.as_ptr().addr(), map.as_ptr().addr() + map.len()));
        LOST_PAGES.set(false);
        Some(Self { map, stays_on_its_thread: PhantomData })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    pub fn lost_pages(&self) -> bool {
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
        LOST_PAGES.get()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        WATCHED.set((0, 0));
    }
}

#[cfg(unix)]
mod bus_error {
    use std::ffi::{c_int, c_void};
    use std::sync::atomic::{AtomicPtr, Ordering};
    use std::{mem, ptr};

    use super::{LOST_PAGES, WATCHED};

    /// The action that ours displaced. Each is leaked, since a handler may be reading it.
    static PREVIOUS: AtomicPtr<libc::sigaction> = AtomicPtr::new(ptr::null_mut());

    /// Checked for every mapping, because OpenCL drivers built on LLVM install their own handler.
    pub fn install() {
        let handler = handle as *const () as usize;
        // SAFETY: zero is a valid `sigaction`, and both calls get valid or null pointers.
        unsafe {
            let mut current: libc::sigaction = mem::zeroed();
            libc::sigaction(libc::SIGBUS, ptr::null(), &mut current);
            if current.sa_sigaction != handler {
                PREVIOUS.store(Box::leak(Box::new(current)), Ordering::Release);
                let mut ours: libc::sigaction = mem::zeroed();
                (ours.sa_sigaction, ours.sa_flags) = (handler, libc::SA_SIGINFO | libc::SA_ONSTACK);
                libc::sigaction(libc::SIGBUS, &ours, ptr::null_mut());
            }
        }
    }

    extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        let (start, end) = WATCHED.get();
        // SAFETY: the kernel passes a valid `info`. The range replaced is this thread's own
        // mapping, and `mmap` and `sigaction` are plain system calls.
        unsafe {
            if (start..end).contains(&(*info).si_addr().addr()) {
                let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
                let zeros =
                    libc::mmap(start as *mut c_void, end - start, libc::PROT_READ, flags, -1, 0);
                if zeros != libc::MAP_FAILED {
                    LOST_PAGES.set(true);
                    return;
                }
            }
            // Someone else's fault. It recurs on return, under the action that was there before.
            libc::sigaction(signal, PREVIOUS.load(Ordering::Acquire), ptr::null_mut());
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_truncated_file_reads_as_zeros_and_says_so() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&vec![b'1'; 1 << 20]).unwrap();
        let mapping = Mapping::new(&file, 1 << 20).unwrap();
        assert_eq!(mapping.bytes()[0], b'1');
        assert!(!mapping.lost_pages());
        file.set_len(10).unwrap();
        assert_eq!(std::hint::black_box(mapping.bytes())[900_000], 0);
        assert!(mapping.lost_pages());
    }
}
