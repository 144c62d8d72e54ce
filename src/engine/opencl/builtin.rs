//! The kernels in `kernels/`, joined with a job's expressions and run over a batch.

use std::fmt::Write;
use std::sync::LazyLock;

use opencl3::device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
use opencl3::kernel::Kernel;
use opencl3::program::Program;

use super::batch::{DeviceBatch, widen};
use super::lane::{Argument, Lane};
use super::{DeviceInfo, During};
use crate::data::Precision;
use crate::math::Arithmetic;
use crate::problem::{Message, message};
use crate::reduce::{LANES, Needs, Sums};
use crate::text::powers::{GREATEST_POWER, LEAST_POWER, POWERS};

/// Sizes the kernels' local arrays. A GPU's own choice of size does no better.
pub(super) const LARGEST_GROUP: usize = 256;

const INPUT: usize = 0;
const TABLES: usize = 1;
const WORK: usize = 2;
const LINES: usize = 3;
const COUNTS: usize = 4;
const POWERS_OF_TEN: usize = 5;

/// What a job wants of the device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recipe {
    pub arithmetic: Arithmetic,
    pub needs: Option<Needs>,
    pub histogram: bool,
    /// The evaluated rows come back.
    pub outputs: bool,
}

impl Recipe {
    pub(super) fn number_bytes(&self) -> usize {
        self.arithmetic.precision.bytes()
    }

    pub(super) fn sums_len(&self) -> usize {
        self.needs.map_or(0, Sums::used_len)
    }

    /// `evaluate` is the job's expressions as OpenCL C.
    pub(super) fn source(&self, evaluate: &str) -> String {
        let needs = self.needs.unwrap_or_default();
        let defines = [
            ("SINGLE_PRECISION", (self.arithmetic.precision == Precision::F32).into()),
            ("FAST_MATH", self.arithmetic.fast_math.into()),
            ("NEEDS_SPREAD", needs.spread.into()),
            ("NEEDS_SHAPE", needs.shape.into()),
            ("NEEDS_ENDS", needs.ends.into()),
            ("NEEDS_PLACES", needs.places.into()),
            ("NEEDS_CURVE", needs.curve.into()),
            ("SUMS_LENGTH", self.sums_len() as i32),
            ("LANES", LANES as i32),
            ("LARGEST_GROUP", LARGEST_GROUP as i32),
            ("LEAST_POWER", LEAST_POWER),
            ("GREATEST_POWER", GREATEST_POWER),
        ];
        let mut source = String::new();
        for (name, value) in defines {
            let _ = writeln!(source, "#define {name} ({value})");
        }
        source.extend([
            include_str!("../../../kernels/common.cl"),
            evaluate,
            include_str!("../../../kernels/evaluate.cl"),
            include_str!("../../../kernels/convert.cl"),
            include_str!("../../../kernels/parse.cl"),
        ]);
        source.extend(self.needs.map(|_| include_str!("../../../kernels/reduce.cl")));
        source.extend(self.histogram.then_some(include_str!("../../../kernels/histogram.cl")));
        source
    }

    pub(super) fn options(&self, info: &DeviceInfo) -> String {
        let exact_f32 = info
            .device
            .single_fp_config()
            .is_ok_and(|config| config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0);
        // Relaxed math would let the compiler drop the NaN checks and the compensated sums.
        let arithmetic = match self.arithmetic {
            Arithmetic { fast_math: true, .. } => "-cl-mad-enable",
            Arithmetic { precision: Precision::F32, .. } if exact_f32 => {
                "-cl-fp32-correctly-rounded-divide-sqrt"
            }
            _ => "",
        };
        format!("-cl-std=CL1.2 -w {arithmetic}")
    }
}

/// A kernel and its work-group size.
pub(super) struct Launcher {
    pub kernel: Kernel,
    pub group: usize,
}

impl Launcher {
    /// `wanted` is the user's size; without one, the largest that pays.
    pub fn new(
        program: &Program,
        name: &str,
        info: &DeviceInfo,
        wanted: Option<usize>,
    ) -> Result<Self, Message> {
        let kernel = Kernel::create(program, name).during("make a kernel")?;
        let most = kernel.get_work_group_size(info.device.id()).during("size a work-group")?;
        match wanted {
            Some(group) if group > most => Err(message!(
                "--work-group {group} is more than the {most} that {} allows",
                info.name
            )),
            _ => Ok(Self { kernel, group: wanted.unwrap_or(most.min(LARGEST_GROUP)) }),
        }
    }

    /// For kernels with little to share, whose groups should spread over many compute units.
    fn narrow(program: &Program, name: &str, info: &DeviceInfo) -> Result<Self, Message> {
        let Self { kernel, group } = Self::new(program, name, info, None)?;
        let width =
            kernel.get_work_group_size_multiple(info.device.id()).during("size a work-group")?;
        match width.next_multiple_of(LANES).min(group / LANES * LANES) {
            0 => Err(message!("{} cannot run work-groups of {LANES}", info.name)),
            group => Ok(Self { kernel, group }),
        }
    }
}

/// One lane's kernels. Setting arguments is not thread-safe, so lanes share none.
pub(super) struct Builtin {
    recipe: Recipe,
    find_lines: Launcher,
    parse_lines: Launcher,
    find_extents: Launcher,
    evaluate: Launcher,
    reduce: Option<Launcher>,
    count_bins: Option<Launcher>,
    has_powers: bool,
}

impl Builtin {
    pub fn new(
        program: &Program,
        recipe: Recipe,
        info: &DeviceInfo,
        group: Option<usize>,
    ) -> Result<Self, Message> {
        Ok(Self {
            recipe,
            find_lines: Launcher::new(program, "find_lines", info, None)?,
            parse_lines: Launcher::new(program, "parse_lines", info, group)?,
            find_extents: Launcher::new(program, "find_extents", info, None)?,
            evaluate: Launcher::new(program, "evaluate_strips", info, group)?,
            reduce: recipe
                .needs
                .map(|_| Launcher::narrow(program, "reduce_strips", info))
                .transpose()?,
            count_bins: recipe
                .histogram
                .then(|| Launcher::new(program, "count_bins", info, group))
                .transpose()?,
            has_powers: false,
        })
    }

    pub fn run(&mut self, lane: &mut Lane, batch: &mut DeviceBatch) -> Result<(), Message> {
        let enqueued = self.enqueue(lane, batch);
        let finished = lane.finish(&mut batch.slot);
        let [numbers, counts] = enqueued?;
        finished?;
        let (numbers, counts) =
            (&lane.landed()[..numbers], &lane.landed()[numbers.next_multiple_of(8)..][..counts]);
        batch.numbers_back = widen(numbers, self.recipe.arithmetic.precision);
        // The blocks' flags come before the bins.
        batch.counts_back = bytemuck::pod_collect_to_vec(&counts[counts.len() - 4 * batch.bins..]);
        Ok(())
    }

    /// Returns how many bytes of numbers and of counts will land.
    fn enqueue(&mut self, lane: &mut Lane, batch: &DeviceBatch) -> Result<[usize; 2], Message> {
        let (header, size) = (batch.header(), self.recipe.number_bytes());
        let [blocks, strips, columns, items] =
            [header.block_count, header.strip_count, header.column_count, header.items_each]
                .map(|count| count as usize);
        let counts_bytes = 4 * (blocks + batch.bins);
        lane.take_over(&batch.slot)?;
        let buffers = [
            lane.present(INPUT, &batch.slot, 0..batch.used_bytes())?,
            lane.upload_copy(TABLES, &batch.tables())?,
            lane.reserve(WORK, (header.parsed_at as usize + batch.parsed) * size)?,
            lane.reserve(LINES, 4 * batch.lines)?,
            if self.count_bins.is_some() {
                lane.fill(COUNTS, counts_bytes, 0)
            } else {
                lane.reserve(COUNTS, counts_bytes)
            }?,
            self.powers(lane)?,
        ];
        let parses = columns > 0;
        let launches = [
            parses.then_some((&self.find_lines, blocks * self.find_lines.group)),
            parses.then_some((&self.parse_lines, blocks * items)),
            parses.then_some((&self.find_extents, columns * self.find_extents.group)),
            Some((&self.evaluate, strips * items)),
            self.reduce.as_ref().map(|reduce| (reduce, strips * LANES)),
            self.count_bins.as_ref().map(|count_bins| (count_bins, strips * items)),
        ];
        for (launcher, items) in launches.into_iter().flatten() {
            // SAFETY: these are the kernels' `BUFFERS`, sized from the tables that they follow.
            unsafe { lane.launch(&launcher.kernel, &buffers, items, launcher.group) }?;
        }
        let numbers =
            if self.recipe.outputs { header.parsed_at } else { header.outputs_at } as usize * size;
        let counts = if self.count_bins.is_some() { counts_bytes } else { 0 };
        lane.download(&[(WORK, numbers), (COUNTS, counts)])?;
        Ok([numbers, counts])
    }

    fn powers(&mut self, lane: &mut Lane) -> Result<Argument, Message> {
        static TABLE: LazyLock<Vec<[u64; 3]>> = LazyLock::new(|| {
            let words = POWERS.iter().map(|power| {
                [(power.significand >> 64) as u64, power.significand as u64, power.exponent as u64]
            });
            words.collect()
        });
        match std::mem::replace(&mut self.has_powers, true) {
            true => lane.reserve(POWERS_OF_TEN, 0),
            false => lane.upload(POWERS_OF_TEN, bytemuck::cast_slice(&TABLE)),
        }
    }
}
