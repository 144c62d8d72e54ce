//! Builds and runs a kernel that the user wrote.
//!
//! A [`KernelSource`] is built into a program and a signature. Workers pack the columns of files
//! into a [`KernelBatch`], and a lane's [`UserKernel`] gives each argument what its role says.

use std::ops::Range;
use std::sync::Arc;

use opencl3::program::Program;

use super::build::Builder;
use super::builtin::{LARGEST_GROUP, Launcher};
use super::lane::{BufferId, Download, KernelArgument, Lane};
use super::memory::Slot;
use super::numbers::{narrow, widen};
use super::signature::{
    ArgumentRole, BoundArgument, KernelSignature, ParameterValue, describe, too_large_for_constant,
};
use super::{DeviceInfo, During};
use crate::data::Columns;
use crate::problem::{Message, OptionName, message};

#[derive(Clone, Debug)]
pub(crate) struct KernelSource {
    /// The name by which the compiler's messages call the source.
    pub file_name: String,
    pub text: String,
    /// The parameters whose values are arrays, by name.
    pub arrays: Vec<(String, Vec<f64>)>,
}

impl KernelSource {
    /// Puts the file's name into a compiler's log. Compilers call the source `<kernel>` or by a
    /// temporary name, and NVIDIA's ignores `#line`.
    fn with_own_name(&self, log: &str) -> String {
        let renamed = |word: &str| match word.split_once(':') {
            Some((name, place))
                if place.starts_with(|digit: char| digit.is_ascii_digit())
                    && (name.starts_with('<') || name.ends_with(".cl"))
                    && !self.text.contains(name.rsplit('/').next().unwrap_or(name)) =>
            {
                format!("{}:{place}", self.file_name)
            }
            _ => word.to_owned(),
        };
        log.split_inclusive([' ', '\n']).map(renamed).collect()
    }

    /// Builds the kernel and binds its arguments. `numbers` are the job's other parameters.
    pub(super) fn build(
        &self,
        builder: &Builder,
        numbers: &[(String, f64)],
        fast_math: bool,
    ) -> Result<(Program, KernelSignature), Message> {
        let options = if fast_math {
            "-cl-kernel-arg-info -cl-fast-relaxed-math"
        } else {
            "-cl-kernel-arg-info"
        };
        let (program, description) =
            builder.build_with_log(&self.text, options, describe, |log| self.with_own_name(log))?;
        let mut parameters = Vec::new();
        for (name, value) in numbers {
            parameters.push((name.clone(), ParameterValue::Number(*value)));
        }
        for (name, values) in &self.arrays {
            parameters.push((name.clone(), ParameterValue::Array(values.clone())));
        }
        let signature =
            KernelSignature::bind(&description, &parameters, builder.info.constant_bytes)?;
        Ok((program, signature))
    }
}

/// Pieces of files, joined so that each of the kernel's input columns is contiguous.
pub(crate) struct KernelBatch {
    pub(super) slot: Slot,
    /// Where each piece starts, and where the last one ends.
    offsets: Vec<usize>,
    /// The number of work-items. It makes whole work-groups, and covers every row and every piece.
    padded_rows: usize,
    outputs: Vec<Vec<f64>>,
}

/// The room that a column takes in the slot. Each starts on a page, so that a device can read it in place.
fn column_bytes(padded_rows: usize) -> usize {
    (8 * padded_rows).next_multiple_of(4096)
}

impl KernelBatch {
    /// The first columns of each piece go to the kernel's inputs. `slot` is asked for a slot of at
    /// least so many bytes.
    pub(super) fn new(
        signature: &KernelSignature,
        group: usize,
        pieces: &[Columns],
        slot: impl FnOnce(usize) -> Result<Slot, Message>,
    ) -> Result<Self, Message> {
        let mut offsets = vec![0];
        for piece in pieces {
            offsets.push(offsets[offsets.len() - 1] + piece.rows());
        }
        let rows = offsets[pieces.len()];
        let padded_rows =
            rows.max(pieces.len()).next_multiple_of(if group == 0 { LARGEST_GROUP } else { group });
        let mut slot = slot(signature.inputs.len() * column_bytes(padded_rows))?;
        let inputs = signature.arguments.iter().filter_map(|argument| match argument.role {
            ArgumentRole::Input(precision) => Some(precision),
            _ => None,
        });
        let places = slot.bytes_mut().chunks_mut(column_bytes(padded_rows));
        for (column, (precision, place)) in inputs.zip(places).enumerate() {
            let size = precision.bytes();
            for (piece, span) in pieces.iter().zip(offsets.windows(2)) {
                narrow(piece.column(column), precision, &mut place[span[0] * size..span[1] * size]);
            }
            place[rows * size..padded_rows * size].fill(0);
        }
        Ok(Self { slot, offsets, padded_rows, outputs: Vec::new() })
    }

    /// The kernel's results for one piece, a column each.
    pub fn outputs(&self, piece: usize) -> impl Iterator<Item = &[f64]> {
        let rows: Range<usize> = self.offsets[piece]..self.offsets[piece + 1];
        self.outputs.iter().map(move |output| &output[rows.clone()])
    }

    fn rows(&self) -> usize {
        self.offsets[self.offsets.len() - 1]
    }
}

/// One lane's copy of the kernel. Setting arguments is not thread-safe, so lanes share none.
pub(super) struct UserKernel {
    launcher: Launcher,
    pub signature: Arc<KernelSignature>,
    /// The device's limit on the size of a `__constant` argument.
    constant_bytes: usize,
}

impl UserKernel {
    pub fn new(
        program: &Program,
        signature: Arc<KernelSignature>,
        info: &DeviceInfo,
        group: Option<usize>,
    ) -> Result<Self, Message> {
        let mut launcher = Launcher::new(program, &signature.name, info, group)?;
        let required = launcher
            .kernel
            .get_compile_work_group_size(info.device.id())
            .during("size a work-group")?;
        if let Some(&required @ 1..) = required.first() {
            if group.is_some_and(|group| group != required) {
                return Err(message!(
                    "the kernel requires work-groups of {required}; drop {}",
                    OptionName::WorkGroup
                ));
            }
            launcher.group = required;
        }
        Ok(Self { launcher, signature, constant_bytes: info.constant_bytes })
    }

    pub fn group(&self) -> usize {
        self.launcher.group
    }

    /// Runs the kernel over `batch`, and leaves its results in it.
    pub fn run(&self, lane: &mut Lane, batch: &mut KernelBatch) -> Result<(), Message> {
        let rows = batch.rows();
        let KernelBatch { slot, offsets, padded_rows, outputs } = batch;
        let padded_rows = *padded_rows;
        let mut precisions = Vec::new();
        let downloaded = lane.run(slot, |commands| {
            let mut arguments = Vec::new();
            let mut downloads = Vec::new();
            let mut next_input = 0;
            for (number, argument) in self.signature.arguments.iter().enumerate() {
                let size_limit =
                    if argument.is_constant { self.constant_bytes } else { usize::MAX };
                let buffer = BufferId::new(number).within(size_limit);
                arguments.push(match &argument.role {
                    ArgumentRole::Input(precision) => {
                        let start = next_input;
                        next_input += column_bytes(padded_rows);
                        commands.present(buffer, start..start + padded_rows * precision.bytes())?
                    }
                    ArgumentRole::Output(precision) => {
                        downloads.push(Download { buffer, bytes: rows * precision.bytes() });
                        precisions.push(*precision);
                        // All ones is a NaN of either size, so what the kernel leaves is missing.
                        commands.fill(buffer, padded_rows * precision.bytes(), 0xff)?
                    }
                    ArgumentRole::Number(bytes) => KernelArgument::Scalar(bytes.clone()),
                    ArgumentRole::Array(bytes) => commands.upload_once(buffer, bytes)?,
                    ArgumentRole::Rows(element) => {
                        KernelArgument::Scalar(element.encode([rows as f64]))
                    }
                    ArgumentRole::Files(element) => {
                        KernelArgument::Scalar(element.encode([offsets.len() as f64 - 1.0]))
                    }
                    ArgumentRole::Offsets(element) => {
                        // Work-items past the last file find an empty one.
                        let all =
                            offsets.iter().chain(std::iter::repeat(&rows)).take(padded_rows + 1);
                        commands
                            .upload(buffer, &element.encode(all.map(|&offset| offset as f64)))?
                    }
                });
            }
            let Launcher { kernel, group } = &self.launcher;
            // SAFETY: the arguments follow the signature. That the kernel stays inside them is up
            // to the user, who chose to run this code.
            unsafe { commands.launch(kernel, &arguments, padded_rows, *group) }?;
            Ok(downloads)
        });
        let downloaded = downloaded.map_err(|failure| self.explain(failure, padded_rows))?;
        let columns = downloaded.into_iter().zip(precisions);
        outputs.extend(columns.map(|(bytes, precision)| widen(bytes, precision)));
        Ok(())
    }

    /// Adds the likely cause to a failure if the batch was too large for a `__constant` argument.
    /// Such a batch is still tried, because some drivers do not hold to their limit.
    fn explain(&self, failure: Message, padded_rows: usize) -> Message {
        for BoundArgument { name, role, is_constant } in &self.signature.arguments {
            let bytes = match role {
                ArgumentRole::Input(precision) => padded_rows * precision.bytes(),
                ArgumentRole::Offsets(element) => (padded_rows + 1) * element.bytes(),
                _ => continue,
            };
            if *is_constant && bytes > self.constant_bytes {
                let cause = too_large_for_constant(bytes, self.constant_bytes);
                return message!("{}; argument '{name}' {}", failure, cause);
            }
        }
        failure
    }
}
