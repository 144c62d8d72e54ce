//! One in-order queue of a device, with the buffers that it reuses from request to request.
//!
//! OpenCL's copies run in the background and go on using the host memory that they were given. So
//! commands can be queued only inside [`Lane::run`], which waits for them on every way out, and they
//! are given only memory that lasts as long: the slot that `run` borrows, and the lane's own staging
//! memory. Any other bytes are copied before the call that takes them returns.

use std::ffi::c_void;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::kernel::Kernel;
use opencl3::memory::{
    Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR, ClMem,
};
use opencl3::types::{CL_NON_BLOCKING, cl_event, cl_mem};

use super::During;
use super::memory::{Allocator, Slot};
use crate::problem::Message;
use crate::spec::Transfer;
use crate::timeline::{Clock, Stage, Thread, Timeline};

/// Drivers spin while they wait, which would take a core from the workers, so a lane polls.
const POLL_INTERVAL: Duration = Duration::from_micros(40);

/// A value for a kernel's argument.
#[derive(Clone, Debug)]
pub(super) enum KernelArgument {
    Buffer(cl_mem),
    Svm(*const c_void),
    Scalar(Vec<u8>),
}

/// Names one of a lane's buffers on the device, by a small number of the caller's choosing.
#[derive(Clone, Copy, Debug)]
pub(super) struct BufferId {
    number: usize,
    size_limit: usize,
}

impl BufferId {
    pub const fn new(number: usize) -> Self {
        Self { number, size_limit: usize::MAX }
    }

    /// The buffer will be larger than `size_limit` bytes only while its contents are.
    pub fn within(self, size_limit: usize) -> Self {
        Self { size_limit, ..self }
    }
}

/// Asks for the first bytes of a buffer once the kernels have run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Download {
    pub buffer: BufferId,
    pub bytes: usize,
}

struct DeviceBuffer {
    memory: Buffer<u8>,
    size: usize,
}

pub(super) struct Lane {
    queue: CommandQueue,
    /// The buffers on the device, by their number.
    buffers: Vec<Option<DeviceBuffer>>,
    /// The parts of the current request's slot that the device reads in place.
    views: Vec<Buffer<u8>>,
    /// The nth upload of a request goes through the nth of these, and its downloads through the
    /// next. They are pinned, because a copy from or to pageable memory blocks.
    staging: Vec<Slot>,
    /// The commands of the current request, and when the first was queued.
    events: Vec<(Stage, Event)>,
    first_enqueued: Instant,
    allocator: Arc<Allocator>,
    transfer: Transfer,
    is_profiled: bool,
    /// The lane's thread may allocate while the device works, so each has a track of its own.
    host_clock: Clock,
    device_clock: Clock,
}

/// Queues the commands of one request.
pub(super) struct LaneCommands<'a> {
    lane: &'a mut Lane,
    slot: &'a Slot,
    /// How many of the lane's staging slots belong to commands of this request.
    staging_used: usize,
}

impl Lane {
    /// The lane's times go to `timeline`, as `start_clocks` says.
    pub fn new(
        allocator: Arc<Allocator>,
        transfer: Transfer,
        timeline: &Arc<Timeline>,
        name: &str,
    ) -> Result<Self, Message> {
        let properties = if timeline.is_on() { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        let queue = CommandQueue::create_default(&allocator.context, properties);
        let mut lane = Self {
            queue: queue.during("make a queue")?,
            buffers: Vec::new(),
            views: Vec::new(),
            staging: Vec::new(),
            events: Vec::new(),
            first_enqueued: Instant::now(),
            allocator,
            transfer,
            is_profiled: timeline.is_on(),
            host_clock: Clock::off(),
            device_clock: Clock::off(),
        };
        lane.start_clocks(timeline, name);
        Ok(lane)
    }

    /// Records the host's time on the track "lane NAME", and the device's on "queue NAME". The
    /// device is timed only if the timeline that the lane was made with was on.
    pub fn start_clocks(&mut self, timeline: &Arc<Timeline>, name: &str) {
        self.host_clock = timeline.clock(Thread::Lane, name);
        self.device_clock = timeline.clock(Thread::Queue, name);
    }

    /// Hands the lane's tracks to their timeline, as dropping the lane would.
    pub fn stop_clocks(&mut self) {
        self.host_clock = Clock::off();
        self.device_clock = Clock::off();
    }

    /// Runs one request. `enqueue` queues its commands and says what to download, and the bytes of
    /// each download are returned. The device is done with `slot` when this returns or unwinds.
    pub fn run(
        &mut self,
        slot: &mut Slot,
        enqueue: impl FnOnce(&mut LaneCommands) -> Result<Vec<Download>, Message>,
    ) -> Result<Vec<&[u8]>, Message> {
        let enqueued = panic::catch_unwind(AssertUnwindSafe(|| {
            let mut commands = LaneCommands { lane: self, slot, staging_used: 0 };
            commands.unmap_svm()?;
            let downloads = enqueue(&mut commands)?;
            commands.download(&downloads)
        }));
        let finished = self.finish(slot);
        let parts = enqueued.unwrap_or_else(|payload| panic::resume_unwind(payload))?;
        finished?;
        Ok(parts.into_iter().map(|(index, range)| &self.staging[index].bytes()[range]).collect())
    }

    /// Returns a buffer with room for `bytes`. One that has to be replaced loses its contents.
    fn buffer(&mut self, id: BufferId, bytes: usize) -> Result<cl_mem, Message> {
        let largest = if bytes <= id.size_limit { id.size_limit } else { usize::MAX };
        match self.existing_buffer(id) {
            Some(buffer) if (bytes..=largest).contains(&buffer.size) => Ok(buffer.memory.get()),
            _ => self.allocate(id, with_headroom(bytes).min(largest), &[]),
        }
    }

    fn existing_buffer(&self, id: BufferId) -> Option<&DeviceBuffer> {
        self.buffers.get(id.number)?.as_ref()
    }

    /// Makes a buffer of `size` bytes. It holds a copy of `contents` if they are of that size.
    fn allocate(&mut self, id: BufferId, size: usize, contents: &[u8]) -> Result<cl_mem, Message> {
        let (flags, source) = if contents.len() == size {
            (CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, contents.as_ptr().cast_mut().cast())
        } else {
            (CL_MEM_READ_WRITE, ptr::null_mut())
        };
        self.host_clock.skip();
        // SAFETY: `source` is null, or has `size` bytes that OpenCL copies before it returns.
        let memory = unsafe { Buffer::create(&self.allocator.context, flags, size, source) };
        let memory = memory.during("allocate device memory")?;
        self.host_clock.lap(Stage::Allocation);
        if self.buffers.len() <= id.number {
            self.buffers.resize_with(id.number + 1, || None);
        }
        // OpenCL keeps the buffer that this replaces for as long as queued commands use it.
        Ok(self.buffers[id.number].insert(DeviceBuffer { memory, size }).memory.get())
    }

    fn enqueue(
        &mut self,
        stage: Stage,
        action: &str,
        command: impl FnOnce(&CommandQueue) -> Result<cl_event, i32>,
    ) -> Result<(), Message> {
        if self.events.is_empty() {
            self.first_enqueued = Instant::now();
        }
        self.events.push((stage, Event::new(command(&self.queue).during(action)?)));
        Ok(())
    }

    /// Queues a copy of `source` to the start of a buffer.
    ///
    /// # Safety
    /// `source` must stay valid and unchanged until `finish` has returned.
    unsafe fn write(&mut self, id: BufferId, source: *const [u8]) -> Result<cl_mem, Message> {
        let memory = self.buffer(id, source.len())?;
        if !source.is_empty() {
            // SAFETY: the buffer has room, and the caller answers for `source`.
            self.enqueue(Stage::Upload, "upload", |queue| unsafe {
                cl3::command_queue::enqueue_write_buffer(
                    queue.get(),
                    memory,
                    CL_NON_BLOCKING,
                    0,
                    source.len(),
                    source.cast(),
                    0,
                    ptr::null(),
                )
            })?;
        }
        Ok(memory)
    }

    /// Waits for every queued command, and gives the slot back to the host.
    fn finish(&mut self, slot: &mut Slot) -> Result<(), Message> {
        let events = std::mem::take(&mut self.events);
        let status = |event: &Event| {
            event.command_execution_status().map_or_else(|error| error.0, |status| status.0)
        };
        if let (Ok(()), Some((_, last))) = (self.queue.flush(), events.last()) {
            while status(last) > CL_COMPLETE {
                std::thread::sleep(POLL_INTERVAL);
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
        if self.is_profiled {
            // Times that the driver cannot give leave a gap in the profile, and the results stand.
            let _ = self.record_device_times(&events);
        }
        Ok(())
    }

    fn record_device_times(&mut self, events: &[(Stage, Event)]) -> opencl3::Result<()> {
        let Some((_, first)) = events.first() else { return Ok(()) };
        // NVIDIA marks events complete a little after the queue has finished.
        events.iter().try_for_each(|(_, event)| event.wait())?;
        // The device has its own clock, which is tied to ours where the first command was queued.
        let origin = first.profiling_command_queued()?;
        let since = |later: u64, earlier| Duration::from_nanos(later.saturating_sub(earlier));
        for (stage, event) in events {
            let start = event.profiling_command_start()?;
            let length = since(event.profiling_command_end()?, start);
            self.device_clock.record(*stage, self.first_enqueued + since(start, origin), length);
        }
        Ok(())
    }
}

impl LaneCommands<'_> {
    /// Returns a buffer with room for `bytes`. It keeps its contents if it already had the room.
    pub fn reserve(&mut self, id: BufferId, bytes: usize) -> Result<KernelArgument, Message> {
        self.lane.buffer(id, bytes).map(KernelArgument::Buffer)
    }

    /// Uploads a copy of `bytes`. It is meant for small tables; bulk data belongs in the slot.
    pub fn upload(&mut self, id: BufferId, bytes: &[u8]) -> Result<KernelArgument, Message> {
        let index = self.claim_staging(bytes.len())?;
        let copy = &mut self.lane.staging[index].bytes_mut()[..bytes.len()];
        copy.copy_from_slice(bytes);
        let copy = &raw const *copy;
        // SAFETY: the lane owns the copy, and nothing claims its staging slot again in this request.
        unsafe { self.lane.write(id, copy) }.map(KernelArgument::Buffer)
    }

    /// Returns a read-only buffer that holds exactly `bytes`, which must be the same in every
    /// request. Only the lane's first request copies them.
    pub fn upload_once(&mut self, id: BufferId, bytes: &[u8]) -> Result<KernelArgument, Message> {
        let memory = match self.lane.existing_buffer(id) {
            Some(buffer) => buffer.memory.get(),
            // OpenCL has no empty buffers.
            None => self.lane.allocate(id, bytes.len().max(1), bytes)?,
        };
        Ok(KernelArgument::Buffer(memory))
    }

    /// Makes part of the request's slot readable by kernels, in the way that the transfer mode says.
    pub fn present(&mut self, id: BufferId, part: Range<usize>) -> Result<KernelArgument, Message> {
        let bytes = &self.slot.bytes()[part];
        if self.slot.is_svm() {
            return Ok(KernelArgument::Svm(bytes.as_ptr().cast()));
        }
        if self.lane.transfer != Transfer::ZeroCopy {
            // SAFETY: `run` borrows the slot until it has called `finish`.
            return unsafe { self.lane.write(id, bytes) }.map(KernelArgument::Buffer);
        }
        let flags = CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR;
        let start = bytes.as_ptr().cast_mut().cast();
        // SAFETY: kernels only read the view, and `run` borrows the slot until `finish` has
        // released the view.
        let view =
            unsafe { Buffer::create(&self.lane.allocator.context, flags, bytes.len(), start) };
        let view = view.during("share host memory")?;
        let argument = KernelArgument::Buffer(view.get());
        self.lane.views.push(view);
        Ok(argument)
    }

    /// As `present`, for bytes that the lane's previous request presented. They are not copied again.
    pub fn present_again(
        &mut self,
        id: BufferId,
        part: Range<usize>,
    ) -> Result<KernelArgument, Message> {
        match self.slot.is_svm() || self.lane.transfer == Transfer::ZeroCopy {
            true => self.present(id, part),
            false => self.reserve(id, part.len()),
        }
    }

    /// Sets the first `bytes` of a buffer, a multiple of four, to copies of `byte`.
    pub fn fill(
        &mut self,
        id: BufferId,
        bytes: usize,
        byte: u8,
    ) -> Result<KernelArgument, Message> {
        let memory = self.lane.buffer(id, bytes)?;
        let pattern = [byte; 4];
        // SAFETY: the buffer has room, and OpenCL copies the pattern at once.
        self.lane.enqueue(Stage::Kernel, "fill a buffer", |queue| unsafe {
            cl3::command_queue::enqueue_fill_buffer(
                queue.get(),
                memory,
                pattern.as_ptr().cast(),
                pattern.len(),
                0,
                bytes,
                0,
                ptr::null(),
            )
        })?;
        Ok(KernelArgument::Buffer(memory))
    }

    /// Runs at least `items` work-items, in whole groups. A `group` of 0 is the driver's choice.
    ///
    /// # Safety
    /// The kernel must stay inside its buffers. The arguments must be of its types, and each buffer
    /// among them must be what this request was last given for its id.
    pub unsafe fn launch(
        &mut self,
        kernel: &Kernel,
        arguments: &[KernelArgument],
        items: usize,
        group: usize,
    ) -> Result<(), Message> {
        for (index, argument) in (0..).zip(arguments) {
            // SAFETY: the caller answers for the types, and OpenCL copies each value at once.
            let set = unsafe {
                match argument {
                    KernelArgument::Buffer(memory) => kernel.set_arg(index, memory),
                    KernelArgument::Svm(start) => kernel.set_arg_svm_pointer(index, *start),
                    KernelArgument::Scalar(bytes) => cl3::kernel::set_kernel_arg(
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
        // SAFETY: the caller answers for what the kernel does.
        self.lane.enqueue(Stage::Kernel, "run a kernel", |queue| unsafe {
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

    /// Takes a slot of shared virtual memory from the host, so that kernels may read it.
    fn unmap_svm(&mut self) -> Result<(), Message> {
        if !self.slot.is_svm() {
            return Ok(());
        }
        let start = self.slot.bytes().as_ptr().cast_mut().cast();
        // SAFETY: the slot is one mapped SVM allocation, and `finish` maps it again.
        self.lane.enqueue(Stage::Upload, "unmap shared virtual memory", |queue| unsafe {
            cl3::command_queue::enqueue_svm_unmap(queue.get(), start, 0, ptr::null())
        })
    }

    /// Queues the downloads, and returns the staging slot and the range where each will be.
    fn download(mut self, downloads: &[Download]) -> Result<Vec<(usize, Range<usize>)>, Message> {
        // Each starts at a multiple of eight, so that it can be read as numbers where it lies.
        let total = downloads.iter().map(|download| download.bytes.next_multiple_of(8)).sum();
        let index = self.claim_staging(total)?;
        let staging = self.lane.staging[index].bytes_mut().as_mut_ptr();
        let mut places = Vec::new();
        let mut start = 0;
        for &Download { buffer, bytes } in downloads {
            if bytes > 0 {
                let memory = self.lane.buffer(buffer, bytes)?;
                // SAFETY: the staging slot has room for them all, and is not touched before `finish`.
                self.lane.enqueue(Stage::Download, "download", |queue| unsafe {
                    cl3::command_queue::enqueue_read_buffer(
                        queue.get(),
                        memory,
                        CL_NON_BLOCKING,
                        0,
                        bytes,
                        staging.add(start).cast(),
                        0,
                        ptr::null(),
                    )
                })?;
            }
            places.push((index, start..start + bytes));
            start += bytes.next_multiple_of(8);
        }
        Ok(places)
    }

    /// Returns the index of a staging slot that has room for `bytes` and that no command uses.
    fn claim_staging(&mut self, bytes: usize) -> Result<usize, Message> {
        let Lane { staging, allocator, transfer, host_clock, .. } = &mut *self.lane;
        let index = self.staging_used;
        if staging.get(index).is_none_or(|slot| slot.bytes().len() < bytes) {
            let memory = if *transfer == Transfer::Pageable { *transfer } else { Transfer::Pinned };
            host_clock.skip();
            let slot = Slot::new(allocator, memory, with_headroom(bytes))?;
            match staging.get_mut(index) {
                Some(too_small) => *too_small = slot,
                None => staging.push(slot),
            }
            host_clock.lap(Stage::Allocation);
        }
        self.staging_used += 1;
        Ok(index)
    }
}

/// The size to allocate for `bytes`. Batches vary a little in size, and each allocation stalls the
/// whole device, so there is room to spare.
fn with_headroom(bytes: usize) -> usize {
    (bytes + bytes / 2).max(1 << 16).next_multiple_of(4096)
}

#[cfg(test)]
mod tests {

    use opencl3::event::{create_user_event, set_user_event_status};

    use super::*;
    use crate::engine::opencl::discover;
    use crate::timeline::Detail;

    use crate::testing::has_device;

    const FIRST: BufferId = BufferId::new(0);
    const SECOND: BufferId = BufferId::new(1);

    /// Returns `None`, after saying that the test is skipped, when there is no device.
    fn lane_and_slot(timeline: &Arc<Timeline>) -> Option<(Lane, Slot)> {
        let info = has_device().then(|| &discover()[0])?;
        let allocator = Allocator::new(info).unwrap();
        let slot = Slot::new(&allocator, Transfer::Pinned, 4096).unwrap();
        Some((Lane::new(allocator, Transfer::Pinned, timeline, "0").unwrap(), slot))
    }

    fn size_of_buffer(argument: Result<KernelArgument, Message>) -> usize {
        let Ok(KernelArgument::Buffer(memory)) = argument else { panic!("{argument:?}") };
        cl3::memory::get_mem_object_info(memory, cl3::memory::CL_MEM_SIZE).unwrap().into()
    }

    #[test]
    fn opencl_uploads_are_free_of_their_bytes_at_once() {
        let Some((mut lane, mut slot)) = lane_and_slot(&Timeline::new(Detail::Off)) else { return };
        let gate = Event::new(create_user_event(lane.allocator.context.get()).unwrap());
        let mut bytes = [1; 64];
        // A driver may wait for its queues when it allocates, so that is done before one is held.
        let allocated = lane.run(&mut slot, |commands| {
            commands.upload(FIRST, &[0; 64])?;
            commands.upload(SECOND, &[0; 64])?;
            Ok(Vec::new())
        });
        allocated.unwrap();
        let downloaded = lane.run(&mut slot, |commands| {
            // The barrier holds back both uploads until their source has been overwritten.
            // SAFETY: the event is valid, and it is completed below.
            unsafe { commands.lane.queue.enqueue_barrier_with_wait_list(&[gate.get()]) }.unwrap();
            let first = commands.upload(FIRST, &bytes);
            bytes.fill(2);
            let second = commands.upload(SECOND, &bytes);
            bytes.fill(3);
            set_user_event_status(gate.get(), CL_COMPLETE).unwrap();
            first.and(second)?;
            Ok([FIRST, SECOND].map(|buffer| Download { buffer, bytes: 64 }).into())
        });
        assert_eq!(downloaded.unwrap(), [[1; 64], [2; 64]]);
    }

    #[test]
    fn opencl_is_done_with_the_slot_after_an_error_or_a_panic() {
        let Some((mut lane, mut slot)) = lane_and_slot(&Timeline::new(Detail::Off)) else { return };
        let endings: [fn() -> Message; 2] = [|| "an error".into(), || panic!("a panic")];
        for (value, ending) in (1..).zip(endings) {
            slot.bytes_mut().fill(value);
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
                let ran = lane.run(&mut slot, |commands| {
                    commands.present(FIRST, 0..4096)?;
                    Err(ending())
                });
                ran.is_ok()
            }));
            assert!(!outcome.unwrap_or(false) && lane.events.is_empty());
            slot.bytes_mut().fill(0);
            let downloaded =
                lane.run(&mut slot, |_| Ok(vec![Download { buffer: FIRST, bytes: 4096 }]));
            assert_eq!(downloaded.unwrap(), [[value; 4096]]);
        }
    }

    #[test]
    fn opencl_buffers_are_not_padded_past_their_limit() {
        let Some((mut lane, mut slot)) = lane_and_slot(&Timeline::new(Detail::Off)) else { return };
        let limited = SECOND.within(65_536);
        let ran = lane.run(&mut slot, |commands| {
            assert_eq!(size_of_buffer(commands.upload_once(FIRST, &[7; 60_000])), 60_000);
            assert_eq!(size_of_buffer(commands.reserve(limited, 60_000)), 65_536);
            assert!(size_of_buffer(commands.reserve(limited, 70_000)) >= 70_000);
            assert_eq!(size_of_buffer(commands.reserve(limited, 100)), 65_536);
            Ok(vec![Download { buffer: FIRST, bytes: 60_000 }])
        });
        assert_eq!(ran.unwrap(), [[7; 60_000]]);
    }

    #[test]
    fn opencl_host_and_device_times_have_a_track_each() {
        let timeline = Timeline::new(Detail::Spans);
        let Some((mut lane, mut slot)) = lane_and_slot(&timeline) else { return };
        let ran = lane.run(&mut slot, |commands| {
            commands.present(FIRST, 0..4096)?;
            commands.fill(SECOND, 4096, 0)?;
            Ok(vec![Download { buffer: SECOND, bytes: 4096 }])
        });
        ran.unwrap();
        lane.stop_clocks();
        let [host, device] = timeline.tracks().try_into().unwrap();
        assert_eq!([host.name, device.name], ["lane 0", "queue 0"]);
        let stages = [host.spans, device.spans]
            .map(|spans| spans.iter().map(|span| span.stage).collect::<Vec<_>>());
        assert_eq!(
            stages,
            [[Stage::Allocation; 3], [Stage::Upload, Stage::Kernel, Stage::Download]]
        );
    }
}
