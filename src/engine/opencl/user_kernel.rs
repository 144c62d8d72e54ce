//! Runs a user's kernel over contiguous columns.

use std::ops::Range;
use std::sync::Arc;

use opencl3::program::Program;

use super::batch::{narrow, widen};
use super::build::Builder;
use super::builtin::{LARGEST_GROUP, Launcher};
use super::lane::{Argument, Lane};
use super::memory::Slot;
use super::signature::{KernelSignature, Parameter, Role, describe};
use super::{DeviceInfo, During};
use crate::data::{Columns, Precision};
use crate::problem::{Message, message};

#[derive(Clone, Debug)]
pub(crate) struct KernelSource {
    /// For the compiler's messages.
    pub file_name: String,
    pub text: String,
    /// From `--param NAME=@FILE`.
    pub arrays: Vec<(String, Vec<f64>)>,
}

impl KernelSource {
    /// Compilers call the source `<kernel>` or by a temporary name, and NVIDIA's ignores `#line`.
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
        let (program, description) = builder
            .build(&self.text, options, describe)
            .map_err(|fault| self.with_own_name(&fault.worded(|_| String::new())))?;
        let numbers = numbers.iter().map(|(name, value)| (name.clone(), Parameter::Number(*value)));
        let arrays = self
            .arrays
            .iter()
            .map(|(name, values)| (name.clone(), Parameter::Array(values.clone())));
        Ok((
            program,
            KernelSignature::bind(&description, &numbers.chain(arrays).collect::<Vec<_>>())?,
        ))
    }
}

/// Pieces of files, joined column by column.
pub(crate) struct KernelBatch {
    pub(super) slot: Slot,
    /// Where each piece starts, and where the last one ends.
    offsets: Vec<usize>,
    /// A whole number of work-groups, and an item for each piece too.
    padded_rows: usize,
    outputs: Vec<Vec<f64>>,
}

/// Each column starts on a page, so that a device can read it in place.
fn column_bytes(padded_rows: usize) -> usize {
    (8 * padded_rows).next_multiple_of(4096)
}

impl KernelBatch {
    /// The first columns of each piece go to the kernel's inputs. `slot` gets the bytes needed.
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
        let inputs = signature.roles.iter().filter_map(|role| {
            if let Role::Input(precision) = role { Some(*precision) } else { None }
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

/// One lane's copy of the kernel.
pub(super) struct UserKernel {
    launcher: Launcher,
    signature: Arc<KernelSignature>,
    has_arrays: bool,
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
                    "the kernel requires work-groups of {required}; drop --work-group"
                ));
            }
            launcher.group = required;
        }
        Ok(Self { launcher, signature, has_arrays: false })
    }

    pub fn group(&self) -> usize {
        self.launcher.group
    }

    pub fn run(&mut self, lane: &mut Lane, batch: &mut KernelBatch) -> Result<(), Message> {
        let mut offsets = Vec::new();
        let enqueued = self.enqueue(lane, batch, &mut offsets);
        let finished = lane.finish(&mut batch.slot);
        let outputs = enqueued?;
        finished?;
        let mut landed = lane.landed();
        for precision in outputs {
            let bytes = batch.rows() * precision.bytes();
            batch.outputs.push(widen(&landed[..bytes], precision));
            landed = &landed[bytes.next_multiple_of(8)..];
        }
        Ok(())
    }

    /// Each argument has the lane's buffer of its own number. Returns the outputs' types.
    fn enqueue(
        &mut self,
        lane: &mut Lane,
        batch: &KernelBatch,
        offsets: &mut Vec<u8>,
    ) -> Result<Vec<Precision>, Message> {
        let (rows, padded) = (batch.rows(), batch.padded_rows);
        let (mut arguments, mut downloads, mut outputs, mut input_at) =
            (Vec::new(), Vec::new(), Vec::new(), 0);
        lane.take_over(&batch.slot)?;
        for (number, role) in self.signature.roles.iter().enumerate() {
            arguments.push(match role {
                Role::Input(precision) => {
                    let start = input_at;
                    input_at += column_bytes(padded);
                    lane.present(number, &batch.slot, start..start + padded * precision.bytes())?
                }
                Role::Output(precision) => {
                    downloads.push((number, rows * precision.bytes()));
                    outputs.push(*precision);
                    // All ones is a NaN of either size, so what the kernel leaves is missing.
                    lane.fill(number, padded * precision.bytes(), 0xff)?
                }
                Role::Number(bytes) => Argument::Scalar(bytes.clone()),
                Role::Array(_) if self.has_arrays => lane.reserve(number, 0)?,
                Role::Array(bytes) => lane.upload(number, bytes)?,
                Role::Rows(element) => Argument::Scalar(element.encode([rows as f64])),
                Role::Files(element) => {
                    Argument::Scalar(element.encode([batch.offsets.len() as f64 - 1.0]))
                }
                Role::Offsets(element) => {
                    // Work-items past the last file find an empty one.
                    let all = batch.offsets.iter().chain(std::iter::repeat(&rows)).take(padded + 1);
                    *offsets = element.encode(all.map(|&offset| offset as f64));
                    lane.upload(number, offsets)?
                }
            });
        }
        self.has_arrays = true;
        // SAFETY: the arguments follow the signature. Staying inside them is the part of the
        // user, who chose to run this code.
        unsafe { lane.launch(&self.launcher.kernel, &arguments, padded, self.launcher.group) }?;
        lane.download(&downloads)?;
        Ok(outputs)
    }
}
