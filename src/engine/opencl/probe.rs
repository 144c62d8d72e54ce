//! Times single transfers and launches, with no pipeline around them and one context for all.

use std::sync::Arc;
use std::time::Instant;

use opencl3::program::Program;

use super::build::Builder;
use super::builtin::Launcher;
use super::lane::{Argument, Lane};
use super::memory::{Allocator, Slot, Transfer};
use super::{Choice, DeviceInfo, During, discover};
use crate::problem::Message;
use crate::timeline::{Clock, Detail, Stage, Timeline};

/// The place among all devices of the first that `choice` names.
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

    /// `bytes` is a multiple of 4096.
    pub fn transfer(&self, transfer: Transfer, bytes: usize) -> Result<TransferProbe, Message> {
        let transfer = transfer.for_device(self.info)?;
        let Launcher { kernel, group } = Launcher::new(&self.program, "read_all", self.info, None)?;
        Ok(TransferProbe {
            // A power of two up to 256 divides the number of items.
            launcher: Launcher { kernel, group: 1 << group.ilog2() },
            lane: Lane::new(self.allocator.clone(), transfer, Clock::off(), false)?,
            slot: Slot::new(&self.allocator, transfer, bytes)?,
            first_word: 0,
        })
    }

    /// `items` is a power of two.
    pub fn launches(&self, items: usize) -> Result<LaunchProbe, Message> {
        let launcher = Launcher::new(&self.program, "multiply", self.info, None)?;
        let most = launcher.kernel.get_work_group_size(self.info.device.id());
        let factors = |period| (0..items).map(|i| (i % period) as f32 + 0.5).collect::<Vec<_>>();
        let (a, b) = (factors(1021), factors(509));
        let mut lane = Lane::new(self.allocator.clone(), Transfer::Pinned, Clock::off(), true)?;
        let mut no_slot = Slot::ordinary(4096)?;
        let inputs =
            [lane.upload(0, bytemuck::cast_slice(&a)), lane.upload(1, bytemuck::cast_slice(&b))];
        lane.finish(&mut no_slot)?;
        Ok(LaunchProbe {
            largest_group: most.during("size a work-group")?.min(items),
            inputs: inputs.into_iter().collect::<Result<_, _>>()?,
            products: a.iter().zip(&b).map(|(a, b)| a * b).collect(),
            launcher,
            lane,
            no_slot,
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
    /// By the host's clock, from full slot to verdict: zero-copy and SVM move their bytes where
    /// no event shows it. Each run writes new words, so a stale copy on the device is wrong.
    pub fn run(&mut self) -> Result<Timing, Message> {
        self.first_word += 1;
        let words: &mut [u32] = bytemuck::cast_slice_mut(self.slot.bytes_mut());
        words.iter_mut().zip(self.first_word..).for_each(|(word, value)| *word = value);
        let expected = [0, words[words.len() - 1]];
        let began = Instant::now();
        let enqueued = self.enqueue();
        let finished = self.lane.finish(&mut self.slot);
        let seconds = began.elapsed().as_secs_f64();
        enqueued.and(finished)?;
        Ok(Timing {
            seconds,
            is_right: self.lane.landed().starts_with(bytemuck::bytes_of(&expected)),
        })
    }

    fn enqueue(&mut self) -> Result<(), Message> {
        let Self { launcher, lane, slot, first_word } = self;
        let bytes = slot.bytes().len();
        lane.take_over(slot)?;
        let arguments = [
            lane.present(0, slot, 0..bytes)?,
            lane.fill(1, 8, 0)?,
            Argument::Scalar(first_word.to_ne_bytes().into()),
        ];
        // SAFETY: each item reads its own 16 bytes of the slot, and the verdict has two words.
        unsafe { lane.launch(&launcher.kernel, &arguments, bytes / 16, launcher.group) }?;
        lane.download(&[(1, 8)])
    }
}

pub(crate) struct LaunchProbe {
    pub largest_group: usize,
    launcher: Launcher,
    lane: Lane,
    no_slot: Slot,
    inputs: Vec<Argument>,
    products: Vec<f32>,
}

impl LaunchProbe {
    /// The kernel alone, by the device's clock. `group` is a power of two up to `largest_group`,
    /// or 0 for the driver's choice.
    pub fn run(&mut self, group: usize) -> Result<Timing, Message> {
        let Self { launcher, lane, no_slot, inputs, products, .. } = self;
        let expected: &[u8] = bytemuck::cast_slice(products);
        let output = lane.fill(2, expected.len(), 0xff)?;
        lane.finish(no_slot)?;

        let arguments = [inputs.as_slice(), &[output]].concat();
        let timeline = Timeline::new(Detail::Totals);
        lane.clock = timeline.clock("probe");
        // SAFETY: each buffer has a float for each item, and the group divides their number.
        let launched = unsafe { lane.launch(&launcher.kernel, &arguments, products.len(), group) };
        let enqueued = launched.and_then(|()| lane.download(&[(2, expected.len())]));
        let finished = lane.finish(no_slot);
        lane.clock = Clock::off();
        enqueued.and(finished)?;
        let tracks = timeline.tracks();
        Ok(Timing {
            seconds: tracks
                .iter()
                .map(|track| track.totals[Stage::Kernel as usize].as_secs_f64())
                .sum(),
            is_right: lane.landed().starts_with(expected),
        })
    }
}
