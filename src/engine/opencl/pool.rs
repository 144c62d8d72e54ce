//! The devices of one job: their start-up, their slots, and the channels that feed their lanes.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded, select_biased, unbounded};

use super::build::Builder;
use super::builtin::Recipe;
use super::lane::Lane;
use super::memory::{Allocator, Slot};
use super::request::{Kernels, LaneKernels, Request};
use super::{DeviceBatch, DeviceInfo, DeviceSettings, KernelBatch, KernelSignature, discover};
use crate::data::Columns;
use crate::problem::{Failure, Message, Result};
use crate::spec::Transfer;
use crate::timeline::{Clock, Stage, Thread, Timeline};

/// Up to version 5, PoCL can abort when one kernel runs on two queues at once: it loses count
/// of the kernel's users. A CPU has no transfers to overlap anyway, so its queues take turns.
static CPU_TURN: Mutex<()> = Mutex::new(());

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PoolStatus {
    Idle,
    Starting,
    Ready,
    /// No device was asked for, and none is worth using.
    Absent,
    Failed(Message),
}

pub(super) struct Reply {
    pub request: Request,
    pub outcome: Result<(), Message>,
}

/// A request on its way to a lane.
struct Order {
    request: Request,
    reply: Sender<Reply>,
    submitted: Instant,
}

struct Device {
    info: &'static DeviceInfo,
    allocator: Arc<Allocator>,
    transfer: Transfer,
    orders: (Sender<Order>, Receiver<Order>),
    free_slots: Mutex<Vec<Slot>>,
    slots_out: AtomicUsize,
}

struct OpenDevices {
    devices: Vec<Device>,
    /// The signature and the work-group size of the user's kernel.
    kernel: Option<(Arc<KernelSignature>, usize)>,
    at: Duration,
}

pub(crate) struct DevicePool {
    settings: DeviceSettings,
    kernels: Kernels,
    /// Whether a device that is the CPU may be taken without being named.
    takes_cpu: bool,
    slot_bytes: usize,
    timeline: Arc<Timeline>,
    status: (Mutex<PoolStatus>, Condvar),
    started: OnceLock<OpenDevices>,
    /// The orders whose slots are in ordinary memory, which any device can take.
    orders: (Sender<Order>, Receiver<Order>),
    /// Dropping the sender stops the lanes.
    open: (Mutex<Option<Sender<()>>>, Receiver<()>),
    starter: Mutex<Option<JoinHandle<()>>>,
    lanes: Mutex<Vec<JoinHandle<()>>>,
    latency: Mutex<Duration>,
    #[cfg(test)]
    served: AtomicUsize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl DevicePool {
    /// Touches no driver until `start`. At most `backlog` requests wait for a device.
    pub fn new(
        settings: DeviceSettings,
        kernels: Kernels,
        takes_cpu: bool,
        slot_bytes: usize,
        backlog: usize,
        timeline: Arc<Timeline>,
    ) -> Arc<Self> {
        let (open, closed) = unbounded();
        Arc::new(Self {
            settings,
            kernels,
            takes_cpu,
            slot_bytes,
            timeline,
            status: (Mutex::new(PoolStatus::Idle), Condvar::new()),
            started: OnceLock::new(),
            orders: bounded(backlog),
            open: (Mutex::new(Some(open)), closed),
            starter: Mutex::default(),
            lanes: Mutex::default(),
            latency: Mutex::default(),
            #[cfg(test)]
            served: AtomicUsize::new(0),
        })
    }

    pub fn status(&self) -> PoolStatus {
        lock(&self.status.0).clone()
    }

    /// The status once start-up is over, or when `patience` has run out.
    pub fn await_start(&self, patience: Duration) -> PoolStatus {
        let (status, changed) = &self.status;
        let waited = changed
            .wait_timeout_while(lock(status), patience, |status| *status == PoolStatus::Starting);
        waited.unwrap_or_else(PoisonError::into_inner).0.clone()
    }

    /// The first fault is the one that explains the rest.
    fn set_status(&self, next: PoolStatus) {
        let mut status = lock(&self.status.0);
        if !matches!(*status, PoolStatus::Failed(_)) {
            self.timeline.set_device_starting(next == PoolStatus::Starting);
            *status = next;
            self.status.1.notify_all();
        }
    }

    /// The estimate falls at once but rises slowly, since the first requests also pay for allocations.
    fn note_latency(&self, latest: Duration) {
        let mut latency = lock(&self.latency);
        *latency = latest.min(latency.mul_f64(1.1) + Duration::from_micros(100));
    }

    /// How long requests take, their wait for a lane included.
    pub fn latency(&self) -> Duration {
        *lock(&self.latency)
    }

    /// When the devices became ready, since the job began.
    pub fn ready_at(&self) -> Option<Duration> {
        self.started.get().map(|started| started.at)
    }

    pub fn devices(&self) -> impl Iterator<Item = &'static DeviceInfo> {
        self.started
            .get()
            .into_iter()
            .flat_map(|started| &started.devices)
            .map(|device| device.info)
    }

    pub fn signature(&self) -> Option<&Arc<KernelSignature>> {
        self.started.get()?.kernel.as_ref().map(|(signature, _)| signature)
    }

    /// Starts the devices in the background.
    pub fn start(self: &Arc<Self>) {
        self.start_with_slots(0);
    }

    /// As `start`, but so many slots are made before the devices count as ready. Pinning them stalls
    /// a device, and meanwhile the CPU does better to go on alone.
    pub fn start_with_slots(self: &Arc<Self>, slots: usize) {
        self.set_status(PoolStatus::Starting);
        let pool = self.clone();
        *lock(&self.starter) = Some(thread::spawn(move || {
            let opened =
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| pool.open_devices(slots)));
            match opened.unwrap_or_else(|_| Err("the OpenCL driver could not be started".into())) {
                Ok(status) => pool.set_status(status),
                Err(fault) => {
                    pool.set_status(PoolStatus::Failed(fault.clone()));
                    pool.serve(&pool.orders.1, |_| Err(fault.clone()));
                }
            }
        }));
    }

    fn open_devices(self: &Arc<Self>, slots: usize) -> Result<PoolStatus, Message> {
        let mut clock = self.timeline.clock(Thread::DeviceStart, "");
        let chosen =
            self.settings.choice.select(discover(), self.kernels.need_f64(), self.takes_cpu);
        clock.lap(Stage::Discovery);
        let (mut devices, mut lanes, mut kernel) = (Vec::new(), Vec::new(), None);
        for (index, info) in chosen?.into_iter().enumerate() {
            let transfer = self.settings.transfer.for_device(info)?;
            let allocator = Allocator::new(info)?;
            clock.lap(Stage::Context);
            let builder = Builder {
                context: &allocator.context,
                info,
                cache: self.settings.cache.as_deref(),
            };
            let runners = self.kernels.build(&builder, self.settings.work_group)?;
            kernel = runners.first().and_then(LaneKernels::user_kernel);
            clock.lap(Stage::Build);
            for (number, runner) in runners.into_iter().enumerate() {
                let name = format!("{number} of device {index}");
                lanes.push((
                    index,
                    runner,
                    Lane::new(allocator.clone(), transfer, &self.timeline, &name)?,
                ));
            }
            clock.lap(Stage::Context);
            let orders = bounded(self.orders.0.capacity().unwrap_or(1));
            devices.push(Device {
                info,
                allocator,
                transfer,
                orders,
                free_slots: Mutex::default(),
                slots_out: 0.into(),
            });
        }
        if devices.is_empty() {
            return Ok(PoolStatus::Absent);
        }
        let is_open = || lock(&self.open.0).is_some();
        for index in (0..devices.len()).cycle().take(slots).take_while(|_| is_open()) {
            let device = &devices[index];
            lock(&device.free_slots).push(self.new_slot(index, device)?);
        }
        clock.lap(Stage::Allocation);
        let started = self.started.get_or_init(|| OpenDevices {
            devices,
            kernel,
            at: self.timeline.elapsed(),
        });
        lock(&self.lanes).extend(lanes.into_iter().map(|(index, runner, lane)| {
            let (pool, Device { orders, info, .. }) = (self.clone(), &started.devices[index]);
            let (own, is_cpu) = (orders.1.clone(), info.is_cpu);
            thread::spawn(move || pool.run_lane(&own, is_cpu, runner, lane))
        }));
        Ok(PoolStatus::Ready)
    }

    fn run_lane(
        &self,
        own: &Receiver<Order>,
        is_cpu: bool,
        mut runner: LaneKernels,
        mut lane: Lane,
    ) {
        self.serve(own, |request| {
            if let PoolStatus::Failed(fault) = self.status() {
                return Err(fault);
            }
            #[cfg(test)]
            if self
                .settings
                .fail_after
                .is_some_and(|most| self.served.fetch_add(1, Ordering::Relaxed) >= most)
            {
                return Err("an injected failure".into());
            }
            let _turn = is_cpu.then(|| lock(&CPU_TURN));
            runner.run(&mut lane, request)
        });
        lane.stop_clocks();
        if self.leaks() {
            std::mem::forget((runner, lane));
        }
    }

    /// opencl3's destructors panic on an error, which a lost device would give them.
    fn leaks(&self) -> bool {
        self.settings.exits_after_job || matches!(self.status(), PoolStatus::Failed(_))
    }

    fn serve(
        &self,
        own: &Receiver<Order>,
        mut run: impl FnMut(&mut Request) -> Result<(), Message>,
    ) {
        loop {
            let order = select_biased! {
                recv(self.orders.1) -> order => order,
                recv(own) -> order => order,
                recv(self.open.1) -> _ => return,
            };
            let Ok(Order { mut request, reply, submitted }) = order else { return };
            let outcome = run(&mut request);
            if let Err(fault) = &outcome {
                self.set_status(PoolStatus::Failed(fault.clone()));
            }
            self.note_latency(submitted.elapsed());
            let _ = reply.send(Reply { request, outcome });
        }
    }

    /// A slot of the least busy device. Slots are made on demand, since pinning memory is slow.
    pub(super) fn slot(&self, bytes: usize, clock: &mut Clock) -> Result<Slot, Message> {
        let devices =
            self.started.get().into_iter().flat_map(|started| started.devices.iter().enumerate());
        let least_busy = devices.min_by_key(|(_, device)| device.slots_out.load(Ordering::Relaxed));
        let Some((index, device)) = least_busy.filter(|_| bytes <= self.slot_bytes) else {
            return Slot::ordinary(bytes.max(self.slot_bytes).next_multiple_of(4096));
        };
        device.slots_out.fetch_add(1, Ordering::Relaxed);
        if let Some(slot) = lock(&device.free_slots).pop() {
            return Ok(slot);
        }
        clock.skip();
        let made = self.new_slot(index, device);
        clock.lap(Stage::Allocation);
        made.inspect_err(|fault| self.set_status(PoolStatus::Failed(fault.clone())))
    }

    fn new_slot(&self, index: usize, device: &Device) -> Result<Slot, Message> {
        let mut slot = Slot::new(&device.allocator, device.transfer, self.slot_bytes)?;
        slot.device = Some(index);
        Ok(slot)
    }

    fn device_of(&self, slot: &Slot) -> Option<&Device> {
        Some(&self.started.get()?.devices[slot.device?])
    }

    /// An empty batch with room for at least `bytes`.
    pub(super) fn batch(
        &self,
        recipe: Recipe,
        bytes: usize,
        clock: &mut Clock,
    ) -> Result<Box<DeviceBatch>, Message> {
        Ok(Box::new(DeviceBatch::new(self.slot(bytes, clock)?, recipe)))
    }

    pub(super) fn kernel_batch(
        &self,
        pieces: &[Columns],
        clock: &mut Clock,
    ) -> Result<KernelBatch, Message> {
        let (signature, group) = self
            .started
            .get()
            .and_then(|started| started.kernel.as_ref())
            .ok_or("no kernel was built")?;
        KernelBatch::new(signature, *group, pieces, |bytes| self.slot(bytes, clock))
    }

    pub(super) fn submit(&self, request: Request) -> PendingRequest<'_> {
        let (reply, receiver) = bounded(1);
        let orders =
            self.device_of(request.slot()).map_or(&self.orders.0, |device| &device.orders.0);
        select_biased! {
            recv(self.open.1) -> _ => {}
            send(orders, Order { request, reply, submitted: Instant::now() }) -> _ => {}
        }
        PendingRequest { pool: self, receiver, reply: None }
    }

    fn recycle(&self, request: Request) {
        let slot = request.into_slot();
        if let Some(device) = self.device_of(&slot) {
            device.slots_out.fetch_sub(1, Ordering::Relaxed);
            lock(&device.free_slots).push(slot);
        }
    }

    /// Tells the lanes to stop, and wakes whoever waits for them.
    pub fn close(self: &Arc<Self>) {
        lock(&self.open.0).take();
        if self.leaks() {
            std::mem::forget(self.clone());
        }
    }

    /// Waits for the threads of a closed pool. A process that is about to exit waits only for
    /// idle lanes, so that their clocks are in the timeline.
    pub fn join(&self, is_idle: bool) {
        let exits = self.settings.exits_after_job;
        if let Some(starter) = lock(&self.starter).take().filter(|_| !exits) {
            let _ = starter.join();
        }
        for lane in std::mem::take(&mut *lock(&self.lanes)) {
            if is_idle || !exits {
                let _ = lane.join();
            }
        }
    }
}

/// A request that the pool has. Its slot goes back to the pool when this is dropped.
pub(super) struct PendingRequest<'a> {
    pool: &'a DevicePool,
    receiver: Receiver<Reply>,
    reply: Option<Reply>,
}

impl PendingRequest<'_> {
    pub fn is_ready(&self) -> bool {
        self.reply.is_some() || !self.receiver.is_empty()
    }

    #[cfg(test)]
    pub fn into_reply(self) -> Reply {
        self.receiver.recv().unwrap()
    }

    pub fn wait(&mut self, clock: &mut Clock) -> Result<&Reply> {
        match &mut self.reply {
            Some(reply) => Ok(reply),
            none => {
                let reply = select_biased! {
                    recv(self.pool.open.1) -> _ => return Err(Failure::Interrupted),
                    recv(self.receiver) -> reply => reply.map_err(|_| Failure::panicked())?,
                };
                clock.skip();
                Ok(none.insert(reply))
            }
        }
    }
}

impl Drop for PendingRequest<'_> {
    fn drop(&mut self) {
        if let Some(reply) = self.reply.take() {
            self.pool.recycle(reply.request);
        }
    }
}
