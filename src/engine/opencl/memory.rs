//! The host memory that a device reads its input from.
//!
//! A worker fills a [`Slot`], and a lane presents it to the device. The transfer mode decides what
//! kind of memory the slot is: pinned or pageable memory is copied to the device, while zero-copy
//! and shared virtual memory (SVM) are read in place.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use memmap2::MmapMut;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::memory::{
    Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem,
};
use opencl3::types::CL_BLOCKING;

use super::{DeviceInfo, During};
use crate::problem::{Message, OptionName, message};
use crate::spec::Transfer;

impl Transfer {
    /// The mode to use on this device, which is never `Auto`.
    pub(super) fn for_device(self, info: &DeviceInfo) -> Result<Self, Message> {
        match self {
            Self::Auto if info.shares_host_memory => Ok(Self::ZeroCopy),
            Self::Auto => Ok(Self::Pinned),
            Self::Svm if !info.has_svm => Err(message!(
                "{} has no shared virtual memory; use {}",
                info.name,
                OptionName::Transfer.with("pinned")
            )),
            chosen => Ok(chosen),
        }
    }
}

/// A context, and a queue for mapping its memory.
pub(super) struct Allocator {
    pub queue: CommandQueue,
    pub context: Context,
}

impl Allocator {
    pub fn new(info: &DeviceInfo) -> Result<Arc<Self>, Message> {
        let context = Context::from_device(&info.device).during("make a context")?;
        let queue = CommandQueue::create_default(&context, 0).during("make a queue")?;
        Ok(Arc::new(Self { queue, context }))
    }
}

/// Bytes that the host writes and a device reads.
pub(crate) struct Slot {
    start: *mut u8,
    len: usize,
    memory: SlotMemory,
    /// The index of the job's device that the slot was made for. Any device takes one without.
    pub(super) device: Option<usize>,
}

enum SlotMemory {
    Host {
        _pages: MmapMut,
    },
    /// A buffer that stays mapped, which is how NVIDIA hands out page-locked memory.
    Pinned(Buffer<u8>, Arc<Allocator>),
    /// Shared virtual memory, which is mapped except while a lane runs its request.
    Svm(Arc<Allocator>),
}

// SAFETY: a slot owns its bytes, and OpenCL's memory calls are thread-safe.
unsafe impl Send for Slot {}

impl Slot {
    /// Makes a slot of pageable memory. It starts on a page, as a device needs to read it in place.
    pub(super) fn ordinary(len: usize) -> Result<Self, Message> {
        let mut pages =
            MmapMut::map_anon(len).map_err(|cause| message!("cannot allocate a batch: {cause}"))?;
        Ok(Self {
            start: pages.as_mut_ptr(),
            len,
            memory: SlotMemory::Host { _pages: pages },
            device: None,
        })
    }

    /// Makes a slot of the kind of memory that `transfer` needs.
    pub(super) fn new(
        allocator: &Arc<Allocator>,
        transfer: Transfer,
        len: usize,
    ) -> Result<Self, Message> {
        let Allocator { queue, context } = &**allocator;
        match transfer {
            // SAFETY: no host pointer is given, and the map blocks until `start` is valid.
            Transfer::Pinned => unsafe {
                let flags = CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR;
                let buffer =
                    Buffer::create(context, flags, len, ptr::null_mut()).during("pin memory")?;
                let mut start = ptr::null_mut();
                let access = CL_MAP_READ | CL_MAP_WRITE;
                queue
                    .enqueue_map_buffer(&buffer, CL_BLOCKING, access, 0, len, &mut start, &[])
                    .during("map pinned memory")?;
                Ok(Self {
                    start: start.cast(),
                    len,
                    memory: SlotMemory::Pinned(buffer, allocator.clone()),
                    device: None,
                })
            },
            Transfer::Svm => {
                // SAFETY: the device was checked for SVM, and the slot frees what it gets.
                let start =
                    unsafe { cl3::memory::svm_alloc(context.get(), CL_MEM_READ_WRITE, len, 0) };
                let start = start.during("allocate shared virtual memory")?.cast();
                let mut slot =
                    Self { start, len, memory: SlotMemory::Svm(allocator.clone()), device: None };
                slot.map_svm(queue)?;
                Ok(slot)
            }
            _ => Self::ordinary(len),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: `memory` keeps `len` bytes at `start` alive.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and `Lane::run` borrows the slot for as long as a device uses it.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len) }
    }

    pub(super) fn is_svm(&self) -> bool {
        matches!(self.memory, SlotMemory::Svm(_))
    }

    /// Gives shared virtual memory back to the host. Other kinds of memory never leave the host.
    pub(super) fn map_svm(&mut self, queue: &CommandQueue) -> Result<(), Message> {
        if self.is_svm() {
            // SAFETY: the range is one SVM allocation of the queue's context.
            let mapped = unsafe {
                queue.enqueue_svm_map(
                    CL_BLOCKING,
                    CL_MAP_READ | CL_MAP_WRITE,
                    self.bytes_mut(),
                    &[],
                )
            };
            mapped.during("map shared virtual memory")?;
        }
        Ok(())
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let start = self.start.cast::<c_void>();
        // SAFETY: no command uses the slot any more. A failure here can only leak.
        unsafe {
            match &self.memory {
                SlotMemory::Host { .. } => {}
                SlotMemory::Pinned(buffer, allocator) => {
                    let _ = allocator.queue.enqueue_unmap_mem_object(buffer.get(), start, &[]);
                    let _ = allocator.queue.finish();
                }
                SlotMemory::Svm(allocator) => {
                    let _ = allocator.queue.enqueue_svm_unmap(self.bytes(), &[]);
                    let _ = allocator.queue.finish();
                    let _ = cl3::memory::svm_free(allocator.context.get(), start);
                }
            }
        }
    }
}

/// Copies bytes that only a device will read. Streaming stores neither fetch the old contents
/// nor push the worker's own data out of its cache.
#[cfg(target_arch = "x86_64")]
pub(super) fn copy_past_cache(from: &[u8], to: &mut [u8]) {
    use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};
    let (head, aligned, tail) = bytemuck::pod_align_to_mut::<u8, __m128i>(to);
    let (from_head, from) = from.split_at(head.len());
    let (pieces, from_tail) = from.as_chunks::<16>();
    head.copy_from_slice(from_head);
    tail.copy_from_slice(from_tail);
    // SAFETY: every x86-64 processor has SSE2, each target is an aligned reference, and the
    // fence comes before anything else can touch the bytes.
    unsafe {
        for (target, &piece) in aligned.iter_mut().zip(pieces) {
            _mm_stream_si128(target, bytemuck::cast(piece));
        }
        _mm_sfence();
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) fn copy_past_cache(from: &[u8], to: &mut [u8]) {
    to.copy_from_slice(from);
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_streaming_copy_is_a_copy_at_any_length_and_alignment() {
        let from: Vec<u8> = (1..=100).collect();
        for (start, length) in (0..17).flat_map(|start| (0..100).map(move |length| (start, length)))
        {
            let (mut streamed, mut plain) = ([0; 128], [0; 128]);
            super::copy_past_cache(&from[..length], &mut streamed[start..][..length]);
            plain[start..][..length].copy_from_slice(&from[..length]);
            assert_eq!(streamed, plain);
        }
    }
}
