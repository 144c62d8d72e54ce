//! Runs the kernels in `kernels/`, which parse, evaluate and reduce a batch on the device.
//!
//! A [`Recipe`] joins the kernels that a job needs with the job's expressions into one program.
//! [`Builtin`] launches them in order over a batch, in the steps that its tables have.

use std::fmt::Write;
use std::sync::LazyLock;

use opencl3::device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
use opencl3::kernel::Kernel;
use opencl3::program::Program;

use super::batch::{BatchHeader, BatchTables, DeviceBatch};
use super::lane::{BufferId, Download, Lane};
use super::numbers::widen;
use super::{DeviceInfo, During};
use crate::data::Precision;
use crate::math::Arithmetic;
use crate::problem::{Message, OptionName, message};
use crate::reduce::{LANES, Needs, Sums};
use crate::text::powers::{GREATEST_POWER, LEAST_POWER, POWERS};

/// The largest work-group that is chosen unasked. It sizes the kernels' local arrays, and larger
/// groups are no faster.
pub(super) const LARGEST_GROUP: usize = 256;

// These are the buffers of `BUFFERS` in `kernels/common.cl`.
const INPUT: BufferId = BufferId::new(0);
const TABLES: BufferId = BufferId::new(1);
const WORK: BufferId = BufferId::new(2);
const LINES: BufferId = BufferId::new(3);
const COUNTS: BufferId = BufferId::new(4);
const POWERS_OF_TEN: BufferId = BufferId::new(5);

/// What a job wants of the device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recipe {
    pub arithmetic: Arithmetic,
    /// The sums that statistics need, if the job has any.
    pub needs: Option<Needs>,
    pub histogram: bool,
    /// Whether the evaluated rows are downloaded.
    pub outputs: bool,
    /// Whether the device takes whole-file terms.
    pub terms: bool,
}

impl Recipe {
    pub(super) fn number_bytes(&self) -> usize {
        self.arithmetic.precision.bytes()
    }

    pub(super) fn sums_len(&self) -> usize {
        self.needs.map_or(0, Sums::used_len)
    }

    /// The program's source. `evaluate` is the job's expressions as OpenCL C.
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
            ("RUN_SUMS_LENGTH", Sums::used_len(Needs::default()) as i32),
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
        let sums = self.needs.is_some() || self.terms;
        source.extend(sums.then_some(include_str!("../../../kernels/reduce.cl")));
        source.extend(self.terms.then_some(include_str!("../../../kernels/terms.cl")));
        source.extend(self.histogram.then_some(include_str!("../../../kernels/histogram.cl")));
        source
    }

    /// The compiler's options.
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
        // Sums on a GPU take half as long at 32 as at 16. On a CPU, depth only slows the compiler.
        let depth = if info.is_cpu { 2 } else { 32 };
        format!("-cl-std=CL1.2 -w -DDEPTH={depth} {arithmetic}")
    }
}

/// A kernel and its work-group size.
pub(super) struct Launcher {
    pub kernel: Kernel,
    pub group: usize,
}

impl Launcher {
    /// `wanted` is the work-group size that the user stated, if any.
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
                "{} is more than the {most} that {} allows",
                OptionName::WorkGroup.with(group),
                info.name
            )),
            _ => Ok(Self { kernel, group: wanted.unwrap_or(most.min(LARGEST_GROUP)) }),
        }
    }

    /// Chooses the smallest efficient work-group, so that a kernel with few work-items still spreads
    /// over many compute units.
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
    count_lines: Launcher,
    find_lines: Launcher,
    parse_lines: Launcher,
    find_extents: Launcher,
    evaluate: Launcher,
    reduce: Option<Launcher>,
    count_bins: Option<Launcher>,
    pack_series: Option<Launcher>,
    reduce_runs: Option<Launcher>,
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
            pack_series: recipe
                .terms
                .then(|| Launcher::new(program, "pack_series", info, None))
                .transpose()?,
            reduce_runs: recipe
                .terms
                .then(|| Launcher::narrow(program, "reduce_runs", info))
                .transpose()?,
            count_lines: Launcher::new(program, "count_lines", info, None)?,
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
        })
    }

    /// Runs the kernels over `batch`, and leaves their results in it.
    pub fn run(&self, lane: &mut Lane, batch: &mut DeviceBatch) -> Result<(), Message> {
        let rows = self.count_lines(lane, batch)?;
        let mut tables = batch.lay_out(&rows);
        let Some(last) = tables.last_step() else { return Ok(()) };
        for step in 0..=last {
            let is_presented = step > 0 || !rows.is_empty();
            let (numbers, counts) = self.run_step(lane, batch, &tables, step, is_presented)?;
            match step == last {
                true => batch.finish(tables.header(step), numbers, counts),
                false => tables.take_terms(step, &numbers),
            }
        }
        Ok(())
    }

    /// The rows of each text. If there is any, the slot has then been presented.
    fn count_lines(&self, lane: &mut Lane, batch: &mut DeviceBatch) -> Result<Vec<u32>, Message> {
        let (texts, input) = (batch.texts(), 0..batch.used_bytes());
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let (Launcher { kernel, group }, bytes) = (&self.count_lines, 4 * texts.len());
        let downloaded = lane.run(&mut batch.slot, |commands| {
            let buffers = [
                commands.present(INPUT, input)?,
                commands.upload(TABLES, bytemuck::cast_slice(&texts))?,
                commands.reserve(COUNTS, bytes)?,
            ];
            // SAFETY: the texts lie in the input, and there is a count for each.
            unsafe { commands.launch(kernel, &buffers, texts.len() * group, *group) }?;
            Ok(vec![Download { buffer: COUNTS, bytes }])
        })?;
        Ok(bytemuck::pod_collect_to_vec(downloaded[0]))
    }

    /// Gives the start of the `work` buffer, and the bins. The buffers keep their contents from step to
    /// step, since they keep their sizes.
    fn run_step(
        &self,
        lane: &mut Lane,
        batch: &mut DeviceBatch,
        tables: &BatchTables,
        step: usize,
        is_presented: bool,
    ) -> Result<(Vec<f64>, Vec<u32>), Message> {
        let (header, input) = (tables.header(step), 0..batch.used_bytes());
        let number_bytes = self.recipe.number_bytes();
        // The counts are a flag for each block, and then the bins.
        let flags_bytes = 4 * header.block_count as usize;
        let counts_bytes = flags_bytes + 4 * tables.bins;
        let counts_bins = self.recipe.histogram && header.series_count == 0;
        let downloaded = lane.run(&mut batch.slot, |commands| {
            let buffers = [
                match is_presented {
                    true => commands.present_again(INPUT, input)?,
                    false => commands.present(INPUT, input)?,
                },
                commands.upload(TABLES, &tables.bytes(step))?,
                commands.reserve(WORK, tables.work_len() * number_bytes)?,
                commands.reserve(LINES, 4 * tables.lines)?,
                match counts_bins {
                    true => commands.fill(COUNTS, counts_bytes, 0)?,
                    false => commands.reserve(COUNTS, counts_bytes)?,
                },
                commands.upload_once(POWERS_OF_TEN, powers_of_ten())?,
            ];
            for (launcher, items) in self.launches(&header, step) {
                // SAFETY: these are the kernels' `BUFFERS`, sized from the tables that they follow.
                unsafe { commands.launch(&launcher.kernel, &buffers, items, launcher.group) }?;
            }
            Ok(vec![
                Download { buffer: WORK, bytes: tables.download_len(step) * number_bytes },
                Download { buffer: COUNTS, bytes: if counts_bins { counts_bytes } else { 0 } },
            ])
        })?;
        let bins = downloaded[1].get(flags_bytes..).unwrap_or_default();
        Ok((
            widen(downloaded[0], self.recipe.arithmetic.precision),
            bytemuck::pod_collect_to_vec(bins),
        ))
    }

    /// The kernels that a step needs, in order, each with its number of work-items.
    fn launches(
        &self,
        header: &BatchHeader,
        step: usize,
    ) -> impl Iterator<Item = (&Launcher, usize)> {
        let [blocks, strips, columns, items] =
            [header.block_count, header.strip_count, header.column_count, header.items_each]
                .map(|count| count as usize);
        let (series, runs) = (header.series_count as usize, header.run_count as usize);
        let (parses, gives_results) = (step == 0 && columns > 0, series == 0);
        let launches = [
            parses.then_some((&self.find_lines, blocks * self.find_lines.group)),
            parses.then_some((&self.parse_lines, blocks * items)),
            parses.then_some((&self.find_extents, columns * self.find_extents.group)),
            Some((&self.evaluate, strips * items)),
            self.pack_series.as_ref().map(|pack| (pack, series * pack.group)),
            self.reduce_runs.as_ref().map(|reduce| (reduce, runs * LANES)),
            self.reduce.as_ref().filter(|_| gives_results).map(|it| (it, strips * LANES)),
            self.count_bins.as_ref().filter(|_| gives_results).map(|it| (it, strips * items)),
        ];
        launches.into_iter().flatten().filter(|&(_, items)| items > 0)
    }
}

/// The parser's table of powers of ten, as `kernels/convert.cl` reads it.
fn powers_of_ten() -> &'static [u8] {
    static TABLE: LazyLock<Vec<[u64; 3]>> = LazyLock::new(|| {
        let words = POWERS.iter().map(|power| {
            [(power.significand >> 64) as u64, power.significand as u64, power.exponent as u64]
        });
        words.collect()
    });
    bytemuck::cast_slice(&TABLE)
}
