//! One in-order queue, with the device buffers that it reuses.
//!
//! Copies do not block and OpenCL does not borrow their slices, so a caller keeps whatever it
//! passed alive and unchanged until `finish` has returned, after an error too.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR, ClMem};
use opencl3::types::{CL_NON_BLOCKING, cl_mem};

use super::During;
use super::memory::{Allocator, Slot, Transfer};
use crate::problem::Message;
use crate::timeline::{Clock, Stage};

/// Drivers spin while they wait, which would take a core from the workers.
const POLL: Duration = Duration::from_micros(40);

const UP: usize = 0;
const DOWN: usize = 1;

/// A value for a kernel's argument.
#[derive(Clone, Debug)]
pub(super) enum Argument {
    Buffer(cl_mem),
    Svm(*const c_void),
    Scalar(Vec<u8>),
}

pub(super) struct Lane {
    queue: CommandQueue,
    /// By a number of the caller's choosing, with their sizes.
    buffers: Vec<Option<(Buffer<u8>, usize)>>,
    /// Views of host memory, for the current request.
    views: Vec<Buffer<u8>>,
    /// Pinned memory for small uploads, and for downloads. From pageable memory a copy blocks.
    staging: [Option<Slot>; 2],
    events: Vec<(Stage, Event)>,
    first_enqueued: Instant,
    allocator: Arc<Allocator>,
    transfer: Transfer,
    profiling: bool,
    pub clock: Clock,
}

impl Lane {
    pub fn new(
        allocator: Arc<Allocator>,
        transfer: Transfer,
        clock: Clock,
        profiling: bool,
    ) -> Result<Self, Message> {
        let properties = if profiling { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        Ok(Self {
            queue: CommandQueue::create_default(&allocator.context, properties)
                .during("make a queue")?,
            buffers: Vec::new(),
            views: Vec::new(),
            staging: [None, None],
            events: Vec::new(),
            first_enqueued: Instant::now(),
            allocator,
            transfer,
            profiling,
            clock,
        })
    }

    /// Makes sure that a device buffer has room. Growing it loses its contents.
    pub fn reserve(&mut self, number: usize, bytes: usize) -> Result<Argument, Message> {
        if self.buffers.len() <= number {
            self.buffers.resize_with(number + 1, || None);
        }
        let (buffer, _) = match &mut self.buffers[number] {
            Some(held) if held.1 >= bytes => held,
            entry => {
                self.clock.skip();
                let size = with_headroom(bytes);
                // SAFETY: no host pointer is given.
                let made = unsafe {
                    Buffer::create(
                        &self.allocator.context,
                        CL_MEM_READ_WRITE,
                        size,
                        ptr::null_mut(),
                    )
                };
                let held = entry.insert((made.during("allocate device memory")?, size));
                self.clock.lap(Stage::Allocation);
                held
            }
        };
        Ok(Argument::Buffer(buffer.get()))
    }

    fn enqueue(
        &mut self,
        stage: Stage,
        action: &str,
        command: impl FnOnce(&CommandQueue) -> Result<cl3::types::cl_event, i32>,
    ) -> Result<(), Message> {
        if self.events.is_empty() {
            self.first_enqueued = Instant::now();
        }
        self.events.push((stage, Event::new(command(&self.queue).during(action)?)));
        Ok(())
    }

    fn memory(&mut self, number: usize, bytes: usize) -> Result<cl_mem, Message> {
        self.reserve(number, bytes)?;
        Ok(self.buffers[number].as_ref().map_or(ptr::null_mut(), |(buffer, _)| buffer.get()))
    }

    pub fn upload(&mut self, number: usize, bytes: &[u8]) -> Result<Argument, Message> {
        let memory = self.memory(number, bytes.len())?;
        if !bytes.is_empty() {
            // SAFETY: the buffer has room, and the caller keeps `bytes` until `finish`.
            self.enqueue(Stage::Upload, "upload", |queue| unsafe {
                let source = bytes.as_ptr().cast();
                cl3::command_queue::enqueue_write_buffer(
                    queue.get(),
                    memory,
                    CL_NON_BLOCKING,
                    0,
                    bytes.len(),
                    source,
                    0,
                    ptr::null(),
                )
            })?;
        }
        Ok(Argument::Buffer(memory))
    }

    /// Uploads a copy of `bytes`. Once a request.
    pub fn upload_copy(&mut self, number: usize, bytes: &[u8]) -> Result<Argument, Message> {
        let copy = self.staging(UP, bytes.len())?;
        copy.copy_from_slice(bytes);
        let copy = &raw const *copy;
        // SAFETY: uploading does not touch the staging memory, which lasts until the next request.
        self.upload(number, unsafe { &*copy })
    }

    fn staging(&mut self, direction: usize, bytes: usize) -> Result<&mut [u8], Message> {
        let slot = match self.staging[direction].take() {
            Some(slot) if slot.bytes().len() >= bytes => slot,
            _ => {
                self.clock.skip();
                let transfer = if self.transfer == Transfer::Pageable {
                    self.transfer
                } else {
                    Transfer::Pinned
                };
                let slot = Slot::new(&self.allocator, transfer, with_headroom(bytes))?;
                self.clock.lap(Stage::Allocation);
                slot
            }
        };
        Ok(&mut self.staging[direction].insert(slot).bytes_mut()[..bytes])
    }

    /// Must come before `present` for a slot.
    pub fn take_over(&mut self, slot: &Slot) -> Result<(), Message> {
        if !slot.is_svm() {
            return Ok(());
        }
        // SAFETY: the slot is one mapped SVM allocation, and `finish` maps it again.
        self.enqueue(Stage::Upload, "unmap shared virtual memory", |queue| unsafe {
            cl3::command_queue::enqueue_svm_unmap(
                queue.get(),
                slot.bytes().as_ptr().cast_mut().cast(),
                0,
                ptr::null(),
            )
        })
    }

    /// Makes part of a slot readable by kernels, in the way that the transfer mode says.
    pub fn present(
        &mut self,
        number: usize,
        slot: &Slot,
        part: Range<usize>,
    ) -> Result<Argument, Message> {
        let bytes = &slot.bytes()[part];
        if slot.is_svm() {
            return Ok(Argument::Svm(bytes.as_ptr().cast()));
        }
        if self.transfer != Transfer::ZeroCopy {
            return self.upload(number, bytes);
        }
        let (flags, start) =
            (CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, bytes.as_ptr().cast_mut().cast());
        // SAFETY: kernels only read the view, and `finish` releases it before the slot moves on.
        let view = unsafe { Buffer::create(&self.allocator.context, flags, bytes.len(), start) };
        let view = view.during("share host memory")?;
        let argument = Argument::Buffer(view.get());
        self.views.push(view);
        Ok(argument)
    }

    /// Sets the first `bytes` of a buffer, a multiple of four, to copies of `byte`.
    pub fn fill(&mut self, number: usize, bytes: usize, byte: u8) -> Result<Argument, Message> {
        let (memory, pattern) = (self.memory(number, bytes)?, [byte; 4]);
        // SAFETY: the buffer has room, and OpenCL copies the pattern at once.
        self.enqueue(Stage::Kernel, "fill a buffer", |queue| unsafe {
            cl3::command_queue::enqueue_fill_buffer(
                queue.get(),
                memory,
                pattern.as_ptr().cast(),
                4,
                0,
                bytes,
                0,
                ptr::null(),
            )
        })?;
        Ok(Argument::Buffer(memory))
    }

    /// Runs at least `items` work-items, in whole groups. A `group` of 0 is the driver's choice.
    ///
    /// # Safety
    /// The kernel must stay inside its buffers, and the arguments must be of its types.
    pub unsafe fn launch(
        &mut self,
        kernel: &Kernel,
        arguments: &[Argument],
        items: usize,
        group: usize,
    ) -> Result<(), Message> {
        for (index, argument) in (0..).zip(arguments) {
            // SAFETY: the caller's promise. OpenCL copies each value at once.
            let set = unsafe {
                match argument {
                    Argument::Buffer(memory) => kernel.set_arg(index, memory),
                    Argument::Svm(start) => kernel.set_arg_svm_pointer(index, *start),
                    Argument::Scalar(bytes) => cl3::kernel::set_kernel_arg(
                        kernel.get(),
                        index,
                        bytes.len(),
                        bytes.as_ptr().cast(),
                    )
                    .map_err(Into::into),
                }
            };
            set.during("set a kernel's argument")?;
        }
        let items = items.next_multiple_of(group.max(1));
        let group = if group == 0 { ptr::null() } else { &raw const group };
        // SAFETY: the caller's promise.
        self.enqueue(Stage::Kernel, "run a kernel", |queue| unsafe {
            cl3::command_queue::enqueue_nd_range_kernel(
                queue.get(),
                kernel.get(),
                1,
                ptr::null(),
                &items,
                group,
                0,
                ptr::null(),
            )
        })
    }

    /// Fetches the first bytes of some buffers. After `finish` they lie in `landed`, one after
    /// another, each starting at a multiple of eight.
    pub fn download(&mut self, parts: &[(usize, usize)]) -> Result<(), Message> {
        let total = parts.iter().map(|(_, bytes)| bytes.next_multiple_of(8)).sum();
        let mut target = self.staging(DOWN, total)?.as_mut_ptr();
        for &(number, bytes) in parts.iter().filter(|(_, bytes)| *bytes > 0) {
            let memory = self.memory(number, bytes)?;
            // SAFETY: the landing has room for every part, and is not touched before `finish`.
            self.enqueue(Stage::Download, "download", |queue| unsafe {
                cl3::command_queue::enqueue_read_buffer(
                    queue.get(),
                    memory,
                    CL_NON_BLOCKING,
                    0,
                    bytes,
                    target.cast(),
                    0,
                    ptr::null(),
                )
            })?;
            target = target.wrapping_add(bytes.next_multiple_of(8));
        }
        Ok(())
    }

    pub fn landed(&self) -> &[u8] {
        self.staging[DOWN].as_ref().map_or(&[], Slot::bytes)
    }

    /// Waits for everything enqueued, and gives the slot back to the host.
    pub fn finish(&mut self, slot: &mut Slot) -> Result<(), Message> {
        let events = std::mem::take(&mut self.events);
        let status = |event: &Event| {
            event.command_execution_status().map_or_else(|error| error.0, |status| status.0)
        };
        if let (Ok(()), Some((_, last))) = (self.queue.flush(), events.last()) {
            while status(last) > CL_COMPLETE {
                std::thread::sleep(POLL);
            }
        }
        let finished = self.queue.finish().during("finish its work");
        self.views.clear();
        slot.map_svm(&self.queue)?;
        finished?;
        // A command can fail without the queue saying so.
        if let Some(code) = events.iter().map(|(_, event)| status(event)).find(|&code| code < 0) {
            return Err(code).during("finish its work");
        }
        if self.profiling {
            // Times that the driver cannot give leave a gap in the profile, and the results stand.
            let _ = self.record(&events);
        }
        Ok(())
    }

    fn record(&mut self, events: &[(Stage, Event)]) -> opencl3::Result<()> {
        let Some((_, first)) = events.first() else { return Ok(()) };
        // The device has its own clock, which is tied to ours where the first command was queued.
        // NVIDIA marks events complete a little after the queue has finished.
        events.iter().try_for_each(|(_, event)| event.wait())?;
        let origin = first.profiling_command_queued()?;
        for (stage, event) in events {
            let (start, end) = (event.profiling_command_start()?, event.profiling_command_end()?);
            let since = |later: u64, earlier| Duration::from_nanos(later.saturating_sub(earlier));
            self.clock.record(
                *stage,
                self.first_enqueued + since(start, origin),
                since(end, start),
            );
        }
        Ok(())
    }
}

/// Batches vary a little in size, and allocating stalls the whole device.
fn with_headroom(bytes: usize) -> usize {
    (bytes + bytes / 2).max(1 << 16).next_multiple_of(4096)
}
