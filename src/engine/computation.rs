//! What is computed from every block.

use std::sync::Arc;

use super::opencl::{KernelSignature, KernelSource};
use super::{Layout, Outputs, Segments};
use crate::budget::Budget;
use crate::expr::{Compiler, KeySource, Program};
use crate::isa::Isa;
use crate::reduce::{Measurer, spectrum};

/// The workers that share a file hand on the rows of one segment, which may be this long.
const MOST_SHARED_SEGMENT: usize = 1 << 16;

/// Fills its outputs from its inputs, all of one length.
pub(crate) type Closure = Arc<dyn Fn(&[&[f64]], &mut [&mut [f64]]) + Send + Sync>;

/// The user's own code, which takes the expressions' results for the kept rows.
#[derive(Clone)]
pub(crate) enum Transform {
    Closure { outputs: Vec<String>, apply: Closure },
    Kernel(KernelSource),
}

/// All that an engine needs to know of a job.
pub(crate) struct Computation {
    pub compiler: Compiler,
    pub transform: Option<Transform>,
    /// The signature of the user's kernel, once a device has built it.
    pub kernel: Option<Arc<KernelSignature>>,
    pub segments: Option<Segments>,
    pub outputs: Outputs,
    /// False where the options call for more than the parsing kernels know.
    pub device_may_parse: bool,
    pub isa: Isa,
    pub budget: Budget,
}

impl Computation {
    /// The program for files of numbers. Those for other files have the same passes and keys.
    pub fn program(&self) -> &Program {
        &self.compiler.generic
    }

    /// Whether no row of a file can be computed until all of them have been parsed.
    pub fn holds_whole_files(&self) -> bool {
        self.program().needs_whole_file() || self.kernel_takes_whole_files()
    }

    /// Whether several workers can each take a part of a file.
    pub fn can_share_files(&self) -> bool {
        // Each part numbers its texts for itself, so rows that may hold some cannot be handed on.
        let is_bare = self.outputs.has_totals()
            && self.transform.is_none()
            && (self.program().row_keys() == 0 || self.compiler.spec.keys == [KeySource::Segment]);
        !self.holds_whole_files()
            && (self.outputs.measures.is_empty() || self.measures_segments())
            && self.segments.is_none_or(|it| is_bare && it.length <= MOST_SHARED_SEGMENT)
    }

    /// The memory that one segment of a file with so many rows takes.
    pub fn segment_bytes(&self, layout: &Layout, rows: u64) -> u64 {
        let Some(segments) = self.segments else { return 0 };
        let rows = rows.min(segments.length as u64);
        let transform = match self.outputs.spectra {
            true => spectrum::bytes_needed(rows),
            false => self.measurer().bytes_needed(rows),
        };
        // It waits in one buffer, and is sorted or written from another.
        let row_bytes = 2 * layout.binding.strips.len() * size_of::<f64>();
        rows.saturating_mul(row_bytes as u64).saturating_add(transform)
    }

    pub fn kernel_takes_whole_files(&self) -> bool {
        self.kernel.as_ref().is_some_and(|kernel| kernel.whole_files)
    }

    /// Whether a block's totals are taken for several sets of its rows.
    pub fn groups_rows(&self) -> bool {
        self.outputs.has_totals() && (self.program().row_keys() > 0 || self.segments.is_some())
    }

    /// The index of the segment's number among the keys.
    pub fn segment_key(&self) -> Option<usize> {
        self.compiler.spec.keys.iter().position(|key| *key == KeySource::Segment)
    }

    /// Whether measures are taken as each segment is cut, since no group reaches beyond one.
    pub fn measures_segments(&self) -> bool {
        !self.outputs.measures.is_empty() && self.segment_key().is_some()
    }

    pub fn measurer(&self) -> Measurer {
        Measurer::new(self.outputs.measures.iter().copied(), self.compiler.spec.sampling)
    }

    /// The results that a worker gathers before it sends them on.
    pub fn unit_bytes(&self) -> usize {
        (self.budget.worker() / 4).min(4 << 20)
    }

    /// If a block has too many results to hold at once, how many rows of them can be held. A series
    /// carries its state from block to block, so then all blocks of a file are treated alike.
    pub fn rows_at_once(&self, layout: &Layout, rows: usize) -> Option<usize> {
        layout.rows_at_once.filter(|&most| rows > most || self.program().has_series())
    }
}
