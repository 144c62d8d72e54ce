//! Fits groups on a device, with the kernels in `kernels/fit.cl`.
//!
//! Either way the rows are uploaded once. Small groups get a work-group each, which also runs the
//! solver, so a batch is one launch. A large group is spread over the whole device a chunk at a
//! time, and then only its sums come back for each step, to the host's solver.

use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use strum::IntoEnumIterator;

use super::build::Builder;
use super::builtin::Launcher;
use super::lane::{BufferId, Download, KernelArgument, Lane};
use super::memory::{Slot, copy_past_cache};
use super::pool::PendingRequest;
use super::request::Request;
use super::{DeviceInfo, DevicePool, During};
use crate::cancel::Cancel;
use crate::data::Precision;
use crate::expr::GroupRows;
use crate::fit::{
    Ending, FitProblem, FitRecord, GroupFit, SOLVER_CONSTANTS, Solver, chunk_rows, chunks,
    sum_count,
};
use crate::math::opencl_literal;
use crate::problem::{Failure, Message, OptionName, Result, message};
use crate::reduce::LANES;
use crate::timeline::{Clock, Stage};

const VALUES: BufferId = BufferId::new(0);
const PLACES: BufferId = BufferId::new(1);
const LIMITS: BufferId = BufferId::new(2);
const SOLUTIONS: BufferId = BufferId::new(3);
const SOLVERS: BufferId = BufferId::new(4);
const TRIAL: BufferId = BufferId::new(5);
const OF_CHUNKS: BufferId = BufferId::new(6);
const SUMS: BufferId = BufferId::new(7);

const NUMBER: usize = size_of::<f64>();
/// A sum takes 18 of a work-item's 32-bit registers, and NVIDIA gives it 255.
const MOST_OWNED: usize = 9;
/// NVIDIA's local memory. Taking more of a larger one would leave room for fewer work-groups.
const MOST_LOCAL_BYTES: usize = 48 << 10;
/// Solvers that do not fit in local memory get this much global memory, and take turns at it.
const GLOBAL_SOLVER_BYTES: usize = 64 << 20;

/// The sizes that the kernels are built for. None of them changes a result.
#[derive(Clone, Copy)]
struct FitShape {
    group: usize,
    /// How many sums a work-item holds at once.
    owned: usize,
    tile_rows: usize,
    solver_bytes: usize,
    solver_is_local: bool,
}

impl FitShape {
    fn new(count: usize, info: &DeviceInfo, wanted: Option<usize>) -> Result<Self, Message> {
        let most = info.device.max_work_group_size().during("size a work-group")?;
        let local = info.device.local_mem_size().during("size local memory")? as usize;
        let sums = sum_count(count);
        let group = wanted.unwrap_or(most.min(if sums <= 3 * 128 { 128 } else { 256 }));
        if group > most {
            let (option, name) = (OptionName::WorkGroup.with(group), &info.name);
            return Err(message!("{} is more than the {most} that {name} allows", option));
        }
        // This mirrors `Solver` in `kernels/solver.cl`.
        let solver_bytes = (3 * sums + 9 * count + 9) * NUMBER;
        // A kibibyte is left for the parameters, and for the driver.
        let room = local.min(MOST_LOCAL_BYTES).saturating_sub(1 << 10);
        let solver_is_local = solver_bytes <= room / 2;
        let room = room - if solver_is_local { solver_bytes } else { 0 };
        let most_rows = (room / NUMBER / (count + 1)).saturating_sub(1) / LANES * LANES;
        Ok(Self {
            group,
            owned: sums.div_ceil(group).min(MOST_OWNED),
            tile_rows: group.next_multiple_of(LANES).min(most_rows).max(LANES),
            solver_bytes,
            solver_is_local,
        })
    }

    fn source(self, problem: &FitProblem) -> String {
        let mut source = String::new();
        let mut define = |name: &str, value: &dyn std::fmt::Display| {
            let _ = writeln!(source, "#define {name} {value}");
        };
        for (name, value) in [
            ("SINGLE_PRECISION", 0),
            ("FAST_MATH", 0),
            ("COUNT", problem.parameters()),
            ("VALUES", FitRecord::VALUES),
            ("GROUP", self.group),
            ("OWNED", self.owned),
            ("TILE", self.tile_rows),
            ("SOLVER_IS_LOCAL", self.solver_is_local.into()),
        ] {
            define(name, &value);
        }
        define("STATE", &if self.solver_is_local { "__local" } else { "__global" });
        for &(name, value) in SOLVER_CONSTANTS.iter().chain(&[("MISSING", f64::NAN)]) {
            define(name, &opencl_literal(value, Precision::F64));
        }
        Ending::iter().for_each(|ending| define(&format!("{ending:?}"), &(ending as u32)));
        source.extend([
            include_str!("../../../kernels/common.cl"),
            &problem.model.opencl_source(),
            include_str!("../../../kernels/solver.cl"),
            include_str!("../../../kernels/fit.cl"),
        ]);
        source
    }
}

/// Rows in a slot, and what is to be done with them.
pub(super) struct FitOrder {
    pub slot: Slot,
    bytes: usize,
    work: FitWork,
}

enum FitWork {
    /// Each group has its `places` as `fit_groups` takes them, and a solution that holds its start.
    Groups {
        places: Vec<[u64; 3]>,
        solutions: Vec<f64>,
    },
    Large(Box<LargeFit>),
}

/// The fit of one large group, which an engine can take up at any step.
#[derive(Clone)]
pub(crate) struct LargeFit {
    pub solver: Solver,
    pub ending: Option<Ending>,
    pub rows: usize,
    /// A device that takes longer than this over a step hands the fit back.
    pub patience: Duration,
    pub cancel: Cancel,
}

/// One lane's kernels.
pub(super) struct FitKernels {
    shape: FitShape,
    /// The most iterations, and then the bounds.
    limits: Vec<f64>,
    fit_groups: Launcher,
    sum_chunks: Launcher,
    add_chunks: Launcher,
}

impl FitKernels {
    /// Builds the program once, for so many lanes.
    pub fn build(
        builder: &Builder,
        problem: &Arc<FitProblem>,
        group: Option<usize>,
        lanes: usize,
    ) -> Result<Vec<Self>, Message> {
        let info = builder.info;
        let shape = FitShape::new(problem.parameters(), info, group)?;
        let (program, _) =
            builder.build(&shape.source(problem), "-cl-std=CL1.2", |_| Ok(String::new()))?;
        let limits = [&[f64::from(problem.max_iterations)], problem.bounds.as_flattened()].concat();
        let kernels = |_| {
            Ok(Self {
                shape,
                limits: limits.clone(),
                fit_groups: Launcher::new(&program, "fit_groups", info, Some(shape.group))?,
                sum_chunks: Launcher::new(&program, "sum_chunks", info, Some(shape.group))?,
                add_chunks: Launcher::new(&program, "add_chunks", info, None)?,
            })
        };
        (0..lanes).map(kernels).collect()
    }

    pub fn run(&self, lane: &mut Lane, request: &mut FitOrder) -> Result<(), Message> {
        let FitOrder { slot, bytes, work } = request;
        match work {
            FitWork::Groups { places, solutions } => {
                self.run_groups(lane, slot, *bytes, places, solutions)
            }
            FitWork::Large(fit) => self.run_large(lane, slot, *bytes, fit),
        }
    }

    fn run_groups(
        &self,
        lane: &mut Lane,
        slot: &mut Slot,
        bytes: usize,
        places: &[[u64; 3]],
        solutions: &mut [f64],
    ) -> Result<(), Message> {
        let FitShape { group, solver_bytes, solver_is_local, .. } = self.shape;
        let (at_once, solvers_bytes) = match solver_is_local {
            true => (places.len(), 0),
            false => {
                let at_once = places.len().min(GLOBAL_SOLVER_BYTES / solver_bytes);
                (at_once, at_once * solver_bytes)
            }
        };
        let downloaded = lane.run(slot, |commands| {
            let buffers = [
                commands.present(VALUES, 0..bytes)?,
                commands.upload(PLACES, bytemuck::cast_slice(places))?,
                commands.upload_once(LIMITS, bytemuck::cast_slice(&self.limits))?,
                commands.upload(SOLUTIONS, bytemuck::cast_slice(solutions))?,
                commands.reserve(SOLVERS, solvers_bytes)?,
            ];
            for first in (0..places.len()).step_by(at_once) {
                let arguments = [&buffers[..], &[count(first)]].concat();
                let items = at_once.min(places.len() - first) * group;
                // SAFETY: the places lie within the values, and each work-group has a solution and,
                // if it needs one there, a solver.
                unsafe { commands.launch(&self.fit_groups.kernel, &arguments, items, group) }?;
            }
            Ok(vec![Download { buffer: SOLUTIONS, bytes: size_of_val(solutions) }])
        })?;
        bytemuck::cast_slice_mut(solutions).copy_from_slice(downloaded[0]);
        Ok(())
    }

    fn run_large(
        &self,
        lane: &mut Lane,
        slot: &mut Slot,
        bytes: usize,
        fit: &mut LargeFit,
    ) -> Result<(), Message> {
        let Self { sum_chunks, add_chunks, .. } = self;
        let (rows, chunks) = (fit.rows, chunks(fit.rows).len());
        let (mut steps, mut fastest) = (0, Duration::MAX);
        // The first step pays for the upload, and any one may be held up.
        while fit.ending.is_none() && !fit.cancel.is_set() && (steps < 3 || fastest <= fit.patience)
        {
            let (began, (trial, sums)) = (Instant::now(), fit.solver.trial());
            let downloaded = lane.run(slot, |commands| {
                let values = match steps {
                    0 => commands.present(VALUES, 0..bytes)?,
                    _ => commands.present_again(VALUES, 0..bytes)?,
                };
                let trial = commands.upload(TRIAL, bytemuck::cast_slice(trial))?;
                let of_chunks = commands.reserve(OF_CHUNKS, chunks * size_of_val(sums))?;
                let first =
                    [values, trial, of_chunks.clone(), count(rows), count(chunk_rows(rows))];
                let second = [of_chunks, commands.reserve(SUMS, size_of_val(sums))?, count(chunks)];
                let items = chunks * sum_chunks.group;
                // SAFETY: the values have these rows, and there is room for the sums of each chunk.
                unsafe {
                    commands.launch(&sum_chunks.kernel, &first, items, sum_chunks.group)?;
                    commands.launch(&add_chunks.kernel, &second, sums.len(), add_chunks.group)?;
                }
                Ok(vec![Download { buffer: SUMS, bytes: size_of_val(sums) }])
            })?;
            bytemuck::cast_slice_mut(sums).copy_from_slice(downloaded[0]);
            (steps, fastest) = (steps + 1, fastest.min(began.elapsed()));
            fit.ending = fit.solver.advance();
        }
        Ok(())
    }
}

fn count(count: usize) -> KernelArgument {
    KernelArgument::Scalar((count as u64).to_ne_bytes().into())
}

impl DevicePool {
    /// Fits small groups, of which there is at least one. If it fails, they are unchanged.
    pub fn fit_groups(&self, fits: &mut [GroupFit], clock: &mut Clock) -> Result<()> {
        let (mut places, mut solutions, mut start) = (Vec::new(), Vec::new(), 0);
        for GroupFit { group, solution } in &*fits {
            places.push([start, group.rows, chunk_rows(group.rows)].map(|count| count as u64));
            solutions.extend_from_slice(solution);
            start += group.values.len();
        }
        let groups: Vec<_> = fits.iter().map(|fit| fit.group).collect();
        let mut pending = self.submit_fit(&groups, FitWork::Groups { places, solutions }, clock)?;
        let FitWork::Groups { solutions, .. } = finished(&mut pending, clock)? else {
            unreachable!("a request keeps its kind")
        };
        let solutions = solutions.chunks(solutions.len() / fits.len());
        fits.iter_mut().zip(solutions).for_each(|(fit, found)| fit.solution.copy_from_slice(found));
        Ok(())
    }

    /// Carries a fit on, until it ends or the device proves slow. If it fails, `fit` is unchanged.
    pub fn fit_large(&self, group: GroupRows, fit: &mut LargeFit, clock: &mut Clock) -> Result<()> {
        let mut pending = self.submit_fit(&[group], FitWork::Large(fit.clone().into()), clock)?;
        let FitWork::Large(further) = finished(&mut pending, clock)? else {
            unreachable!("a request keeps its kind")
        };
        fit.clone_from(further);
        Ok(())
    }

    fn submit_fit(
        &self,
        groups: &[GroupRows],
        work: FitWork,
        clock: &mut Clock,
    ) -> Result<PendingRequest<'_>> {
        let bytes = groups.iter().map(|group| size_of_val(group.values)).sum();
        let mut slot = self.slot(bytes, clock).map_err(Failure::Device)?;
        let mut room = slot.bytes_mut();
        for group in groups {
            let own;
            (own, room) = room.split_at_mut(size_of_val(group.values));
            copy_past_cache(bytemuck::cast_slice(group.values), own);
        }
        clock.lap(Stage::Marshal);
        Ok(self.submit(Request::Fit(Box::new(FitOrder { slot, bytes, work }))))
    }
}

fn finished<'a>(pending: &'a mut PendingRequest, clock: &mut Clock) -> Result<&'a FitWork> {
    let reply = pending.wait(clock)?;
    reply.outcome.clone().map_err(Failure::Device)?;
    let Request::Fit(request) = &reply.request else { unreachable!("a request keeps its kind") };
    Ok(&request.work)
}
