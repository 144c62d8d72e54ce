//! Builds and runs `kernels/spectrum.cl`.

use std::fmt::Write;
use std::sync::Arc;

use super::During;
use super::build::Builder;
use super::builtin::Launcher;
use super::lane::{BufferId, Download, Lane};
use super::memory::{Slot, copy_past_cache};
use crate::engine::Segments;
use crate::math::fourier::{Fourier, FourierPass, MEAN_LANES};
use crate::math::opencl_fourier_steps;
use crate::problem::Message;
use crate::reduce::spectrum::Window;
use crate::reduce::{SpectrumSums, WelchPlan};

// These are the kernel's arguments, in order.
const VALUES: BufferId = BufferId::new(0);
const RUNS: BufferId = BufferId::new(1);
const WEIGHTS: BufferId = BufferId::new(2);
const TWIDDLES: BufferId = BufferId::new(3);
const ROOTS: BufferId = BufferId::new(4);
const SCRATCH: BufferId = BufferId::new(5);
const SUMS: BufferId = BufferId::new(6);

/// One work-group takes a segment, and each lane holds its tables, so longer ones gain nothing.
const MOST_LENGTH: usize = 1 << 20;
/// A driver may keep some local memory for itself.
const SPARE_LOCAL_BYTES: usize = 1 << 10;

/// The spectra that a job wants of the device.
pub(crate) struct SpectrumRecipe {
    pub segments: Segments,
    pub plan: WelchPlan,
}

impl SpectrumRecipe {
    pub fn suits_device(segments: Segments) -> bool {
        Fourier::takes(segments.length) && segments.length <= MOST_LENGTH
    }

    pub fn new(window: Window, segments: Segments) -> Self {
        Self { segments, plan: WelchPlan::new(window, segments.length) }
    }

    fn fourier(&self) -> &Fourier {
        self.plan.fourier.as_ref().expect("the length suits a device")
    }

    fn padded_points(&self) -> usize {
        self.fourier().points() + self.fourier().points() / 8
    }

    fn point_bytes(&self) -> usize {
        self.padded_points() * size_of::<[f64; 2]>()
    }

    fn source(&self, points_are_local: bool) -> String {
        let mut source =
            "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#pragma OPENCL FP_CONTRACT OFF\n\
                          typedef double real;\ntypedef double2 real2;\n"
                .to_owned();
        for (name, value) in [
            ("LENGTH", self.segments.length),
            ("STEP", self.segments.step),
            ("PADDED_POINTS", self.padded_points()),
            ("MEAN_LANES", MEAN_LANES),
            ("POINTS_ARE_LOCAL", points_are_local.into()),
        ] {
            let _ = writeln!(source, "#define {name} {value}U");
        }
        source += "#define PASSES(apply)";
        for FourierPass { radix, stride, first_twiddle } in &self.fourier().passes {
            let _ = write!(source, " apply({radix}, {stride}, {first_twiddle})");
        }
        source + "\n" + &opencl_fourier_steps() + include_str!("../../../kernels/spectrum.cl")
    }
}

/// Series of values, and the runs of segments in them.
pub(super) struct SpectrumBatch {
    pub slot: Slot,
    /// How many values the slot holds.
    pub len: usize,
    /// The place of each run's first value, and its number of segments.
    pub runs: Vec<[u32; 2]>,
    /// The sum of each run, as the kernel leaves it.
    pub sums: Vec<f64>,
}

impl SpectrumBatch {
    pub fn values(&self) -> &[f64] {
        bytemuck::cast_slice(&self.slot.bytes()[..self.len * size_of::<f64>()])
    }

    pub fn has_room(&self, values: usize) -> bool {
        (self.len + values) * size_of::<f64>() <= self.slot.bytes().len()
    }

    pub fn push(&mut self, values: &[f64]) {
        let bytes = bytemuck::cast_slice(values);
        let room = &mut self.slot.bytes_mut()[self.len * size_of::<f64>()..];
        copy_past_cache(bytes, &mut room[..bytes.len()]);
        self.len += values.len();
    }
}

/// One lane's copy of the kernel.
pub(super) struct SpectrumKernel {
    launcher: Launcher,
    recipe: Arc<SpectrumRecipe>,
    /// The global memory that a run needs, where its points do not fit the local.
    scratch_bytes: usize,
}

impl SpectrumKernel {
    /// A kernel for each of so many lanes.
    pub fn build(
        builder: &Builder,
        recipe: &Arc<SpectrumRecipe>,
        group: Option<usize>,
        lanes: usize,
    ) -> Result<Vec<Self>, Message> {
        let local_bytes = builder.info.device.local_mem_size().during("size the local memory")?;
        let needed = recipe.point_bytes() + MEAN_LANES * size_of::<f64>() + SPARE_LOCAL_BYTES;
        let points_are_local = needed as u64 <= local_bytes;
        let (program, _) =
            builder
                .build(&recipe.source(points_are_local), "-cl-std=CL1.2", |_| Ok(String::new()))?;
        let scratch_bytes = if points_are_local { 0 } else { recipe.point_bytes() };
        let kernel = |_| {
            // A run needs a work-group to itself, so the size cannot be left to the driver.
            let mut launcher =
                Launcher::new(&program, "spectra", builder.info, group.filter(|&it| it > 0))?;
            // More work-items would be idle, and PoCL 3.1 then miscompiles the shortest segments.
            let points = recipe.fourier().points();
            launcher.group = launcher.group.min(if points < 8 { 1 } else { points });
            Ok(Self { launcher, recipe: recipe.clone(), scratch_bytes })
        };
        (0..lanes).map(kernel).collect()
    }

    pub fn run(&self, lane: &mut Lane, batch: &mut SpectrumBatch) -> Result<(), Message> {
        let SpectrumBatch { slot, len, runs, sums } = batch;
        if runs.is_empty() {
            return Ok(());
        }
        let (recipe, Launcher { kernel, group }) = (&self.recipe, &self.launcher);
        let bytes = runs.len() * SpectrumSums::stride(recipe.segments.length) * size_of::<f64>();
        let downloaded = lane.run(slot, |commands| {
            let arguments = [
                commands.present(VALUES, 0..*len * size_of::<f64>())?,
                commands.upload(RUNS, bytemuck::cast_slice(runs))?,
                commands.upload_once(WEIGHTS, bytemuck::cast_slice(recipe.plan.weights()))?,
                commands.upload_once(TWIDDLES, bytemuck::cast_slice(&recipe.fourier().twiddles))?,
                commands.upload_once(ROOTS, bytemuck::cast_slice(&recipe.fourier().roots))?,
                commands.reserve(SCRATCH, runs.len() * self.scratch_bytes)?,
                commands.reserve(SUMS, bytes)?,
            ];
            // SAFETY: each run lies within the values, and has its scratch and its sum.
            unsafe { commands.launch(kernel, &arguments, runs.len() * group, *group) }?;
            Ok(vec![Download { buffer: SUMS, bytes }])
        })?;
        sums.extend_from_slice(bytemuck::cast_slice(downloaded[0]));
        Ok(())
    }
}
