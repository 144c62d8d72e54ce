//! The kinds of work that a device does: the kernels of each, and the requests that they serve.

use std::sync::Arc;

use super::build::Builder;
use super::builtin::{Builtin, Recipe};
use super::fit::{FitKernels, FitOrder};
use super::lane::Lane;
use super::memory::Slot;
use super::spectrum::{SpectrumBatch, SpectrumKernel, SpectrumRecipe};
use super::user_kernel::UserKernel;
use super::{DeviceBatch, KernelBatch, KernelSignature, KernelSource};
use crate::data::Precision;
use crate::fit::FitProblem;
use crate::problem::Message;

/// Enough to keep upload, kernels and download all busy. More only contend in the driver.
const LANES_A_GPU: usize = 4;

/// What a job needs built on each of its devices.
pub(crate) enum Kernels {
    Builtin {
        recipe: Recipe,
        /// The job's expressions as OpenCL C.
        evaluate: String,
    },
    Spectrum(Arc<SpectrumRecipe>),
    User {
        source: KernelSource,
        params: Vec<(String, f64)>,
        fast_math: bool,
    },
    Fit(Arc<FitProblem>),
}

/// One lane's own copy of the built kernels.
pub(super) enum LaneKernels {
    Builtin(Box<Builtin>),
    Spectrum(SpectrumKernel),
    User(UserKernel),
    Fit(FitKernels),
}

pub(super) enum Request {
    Builtin(Box<DeviceBatch>),
    Spectrum(SpectrumBatch),
    User(KernelBatch),
    Fit(Box<FitOrder>),
}

impl Kernels {
    pub(super) fn need_f64(&self) -> bool {
        match self {
            Self::Builtin { recipe, .. } => recipe.arithmetic.precision == Precision::F64,
            Self::Spectrum(_) | Self::Fit(_) => true,
            Self::User { .. } => false,
        }
    }

    /// Builds them for each lane that the builder's device is to have. `group` is the size of a
    /// work-group, if the user has chosen one.
    pub(super) fn build(
        &self,
        builder: &Builder,
        group: Option<usize>,
    ) -> Result<Vec<LaneKernels>, Message> {
        let info = builder.info;
        let lanes = if info.is_cpu { 1 } else { LANES_A_GPU };
        match self {
            Self::Builtin { recipe, evaluate } => {
                let (source, options) = (recipe.source(evaluate), recipe.options(info));
                let (program, _) = builder.build(&source, &options, |_| Ok(String::new()))?;
                let own = |_| Builtin::new(&program, *recipe, info, group).map(Box::new);
                (0..lanes).map(|lane| own(lane).map(LaneKernels::Builtin)).collect()
            }
            Self::Spectrum(recipe) => {
                let kernels = SpectrumKernel::build(builder, recipe, group, lanes)?;
                Ok(kernels.into_iter().map(LaneKernels::Spectrum).collect())
            }
            Self::User { source, params, fast_math } => {
                let (program, signature) = source.build(builder, params, *fast_math)?;
                let signature = Arc::new(signature);
                let own = |_| UserKernel::new(&program, signature.clone(), info, group);
                (0..lanes).map(|lane| own(lane).map(LaneKernels::User)).collect()
            }
            Self::Fit(problem) => {
                let kernels = FitKernels::build(builder, problem, group, lanes)?;
                Ok(kernels.into_iter().map(LaneKernels::Fit).collect())
            }
        }
    }
}

impl LaneKernels {
    /// The signature and the work-group size of the user's kernel, if that is what these are.
    pub fn user_kernel(&self) -> Option<(Arc<KernelSignature>, usize)> {
        let Self::User(kernel) = self else { return None };
        Some((kernel.signature.clone(), kernel.group()))
    }

    pub fn run(&mut self, lane: &mut Lane, request: &mut Request) -> Result<(), Message> {
        match (self, request) {
            (Self::Builtin(kernels), Request::Builtin(batch)) => kernels.run(lane, batch),
            (Self::Spectrum(kernel), Request::Spectrum(batch)) => kernel.run(lane, batch),
            (Self::User(kernel), Request::User(batch)) => kernel.run(lane, batch),
            (Self::Fit(kernels), Request::Fit(order)) => kernels.run(lane, order),
            _ => unreachable!("a pool makes batches of its own kind only"),
        }
    }
}

impl Request {
    pub fn slot(&self) -> &Slot {
        match self {
            Self::Builtin(batch) => &batch.slot,
            Self::Spectrum(batch) => &batch.slot,
            Self::User(batch) => &batch.slot,
            Self::Fit(order) => &order.slot,
        }
    }

    pub fn into_slot(self) -> Slot {
        match self {
            Self::Builtin(batch) => batch.slot,
            Self::Spectrum(batch) => batch.slot,
            Self::User(batch) => batch.slot,
            Self::Fit(order) => order.slot,
        }
    }
}
