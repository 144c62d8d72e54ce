//! Times single transfers and launches for the benchmarks, with no pipeline around them.
//!
//! A [`Probe`] opens a device once. It makes a [`TransferProbe`] or a [`LaunchProbe`] for each case,
//! and those check the device's answer in every run.

use std::sync::Arc;
use std::time::Instant;

use opencl3::program::Program;

use super::build::Builder;
use super::builtin::Launcher;
use super::lane::{BufferId, Download, KernelArgument, Lane};
use super::memory::{Allocator, Slot};
use super::{Choice, DeviceInfo, During, discover};
use crate::problem::Message;
use crate::spec::Transfer;
use crate::timeline::{Detail, Stage, Timeline};

/// The index in `discover` of the first device that `choice` names.
pub(crate) fn index_of(choice: &Choice) -> Result<usize, Message> {
    let chosen = choice.select(discover(), false, true)?;
    Ok(discover().iter().take_while(|info| !std::ptr::eq(*info, chosen[0])).count())
}

/// One timed run, and whether the device gave the right answer.
pub(crate) struct Timing {
    pub seconds: f64,
    pub is_right: bool,
}

pub(crate) struct Probe {
    info: &'static DeviceInfo,
    program: Program,
    allocator: Arc<Allocator>,
}

impl Probe {
    pub fn new(info: &'static DeviceInfo) -> Result<Self, Message> {
        let allocator = Allocator::new(info)?;
        let builder = Builder { context: &allocator.context, info, cache: None };
        let source = include_str!("../../../kernels/probe.cl");
        let (program, _) = builder.build(source, "-cl-std=CL1.2", |_| Ok(String::new()))?;
        Ok(Self { info, program, allocator })
    }

    /// Prepares to time transfers of `bytes`, which is a multiple of 4096.
    pub fn transfer(&self, transfer: Transfer, bytes: usize) -> Result<TransferProbe, Message> {
        let transfer = transfer.for_device(self.info)?;
        let Launcher { kernel, group } = Launcher::new(&self.program, "read_all", self.info, None)?;
        Ok(TransferProbe {
            // A power of two up to 256 divides the number of items.
            launcher: Launcher { kernel, group: 1 << group.ilog2() },
            lane: Lane::new(
                self.allocator.clone(),
                transfer,
                &Timeline::new(Detail::Off),
                "probe",
            )?,
            slot: Slot::new(&self.allocator, transfer, bytes)?,
            first_word: 0,
        })
    }

    /// Prepares to time a kernel of `items` work-items, which is a power of two.
    pub fn launches(&self, items: usize) -> Result<LaunchProbe, Message> {
        let launcher = Launcher::new(&self.program, "multiply", self.info, None)?;
        let most = launcher.kernel.get_work_group_size(self.info.device.id());
        let factors = |period| (0..items).map(|i| (i % period) as f32 + 0.5).collect::<Vec<_>>();
        let (a, b) = (factors(1021), factors(509));
        // A lane can time the device only if it is made with a timeline that is on.
        let timeline = Timeline::new(Detail::Totals);
        Ok(LaunchProbe {
            largest_group: most.during("size a work-group")?.min(items),
            launcher,
            lane: Lane::new(self.allocator.clone(), Transfer::Pinned, &timeline, "probe")?,
            unused_slot: Slot::ordinary(4096)?,
            products: a.iter().zip(&b).map(|(a, b)| a * b).collect(),
            factors: [a, b],
        })
    }
}

pub(crate) struct TransferProbe {
    launcher: Launcher,
    lane: Lane,
    slot: Slot,
    first_word: u32,
}

impl TransferProbe {
    /// Times the way from a full slot to the kernel's verdict on it. It goes by the host's clock,
    /// because zero-copy and SVM move their bytes where no event shows it. Each run writes new
    /// words, so that a stale copy on the device gives a wrong answer.
    pub fn run(&mut self) -> Result<Timing, Message> {
        const WORDS: BufferId = BufferId::new(0);
        const VERDICT: BufferId = BufferId::new(1);
        let Self { launcher, lane, slot, first_word } = self;
        *first_word += 1;
        let bytes = slot.bytes().len();
        let words: &mut [u32] = bytemuck::cast_slice_mut(slot.bytes_mut());
        words.iter_mut().zip(*first_word..).for_each(|(word, value)| *word = value);
        let expected = [0, words[words.len() - 1]];
        let began = Instant::now();
        let downloaded = lane.run(slot, |commands| {
            let arguments = [
                commands.present(WORDS, 0..bytes)?,
                commands.fill(VERDICT, 8, 0)?,
                KernelArgument::Scalar(first_word.to_ne_bytes().into()),
            ];
            // SAFETY: each item reads its own 16 bytes of the slot, and the verdict has two words.
            unsafe { commands.launch(&launcher.kernel, &arguments, bytes / 16, launcher.group) }?;
            Ok(vec![Download { buffer: VERDICT, bytes: 8 }])
        })?;
        let seconds = began.elapsed().as_secs_f64();
        Ok(Timing { seconds, is_right: downloaded == [bytemuck::bytes_of(&expected)] })
    }
}

pub(crate) struct LaunchProbe {
    pub largest_group: usize,
    launcher: Launcher,
    lane: Lane,
    /// Every request has a slot, but this kernel's inputs stay on the device.
    unused_slot: Slot,
    factors: [Vec<f32>; 2],
    products: Vec<f32>,
}

impl LaunchProbe {
    /// Times the kernel alone, by the device's clock. `group` is a power of two up to
    /// `largest_group`, or 0 for the driver's choice.
    pub fn run(&mut self, group: usize) -> Result<Timing, Message> {
        const PRODUCTS: BufferId = BufferId::new(2);
        let Self { launcher, lane, unused_slot, factors: [a, b], products, .. } = self;
        let expected: &[u8] = bytemuck::cast_slice(products);
        // The last run's products are wiped in a request of its own, so that this is not timed.
        lane.run(unused_slot, |commands| {
            commands.fill(PRODUCTS, expected.len(), 0xff)?;
            Ok(Vec::new())
        })?;

        let timeline = Timeline::new(Detail::Totals);
        lane.start_clocks(&timeline, "probe");
        let downloaded = lane.run(unused_slot, |commands| {
            let arguments = [
                commands.upload_once(BufferId::new(0), bytemuck::cast_slice(a))?,
                commands.upload_once(BufferId::new(1), bytemuck::cast_slice(b))?,
                commands.reserve(PRODUCTS, expected.len())?,
            ];
            // SAFETY: each buffer has a float for each item, and the group divides their number.
            unsafe { commands.launch(&launcher.kernel, &arguments, products.len(), group) }?;
            Ok(vec![Download { buffer: PRODUCTS, bytes: expected.len() }])
        })?;
        let is_right = downloaded == [expected];
        lane.stop_clocks();
        let tracks = timeline.tracks();
        let seconds = tracks.iter().map(|track| track.totals[Stage::Kernel as usize].as_secs_f64());
        Ok(Timing { seconds: seconds.sum(), is_right })
    }
}
