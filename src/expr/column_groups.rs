//! Lets a pass read a wide file a few columns at a time, when it has memory for no more.
//!
//! A spool can only be replayed whole, so replaying it for each group of columns would cost the
//! whole file each time. Here the columns are copied once to a file in which each group reads only
//! its own, which keeps the pass linear in the file.

use std::ops::Range;

use super::binding::Strip;
use super::evaluator::PlanInputs;
use super::plan::PassPlan;
use crate::cancel::Cancel;
use crate::problem::Result;
use crate::spool::{SpillFile, Spool};

/// A copy of the columns that one plan reads. Each chunk has the columns that the plan names, and
/// then those that `each` stands for. A group is a range of the latter.
pub struct ColumnGroups<'a> {
    copy: SpillFile,
    /// The number of rows in each chunk.
    chunk_rows: Vec<usize>,
    /// The number of columns that the plan names.
    named: usize,
    slots: Vec<u32>,
    each: &'a [Strip],
    cancel: Cancel,
}

impl<'a> ColumnGroups<'a> {
    /// Copies what `plan` reads of `file`, whose chunks are `width` columns wide.
    pub fn copy(
        file: &mut Spool<f64>,
        width: usize,
        plan: &PassPlan,
        inputs: &PlanInputs<'a>,
    ) -> Result<Self> {
        let mut slots = vec![0; inputs.slots.len()];
        let mut columns = Vec::new();
        for slot in plan.slots_read() {
            slots[slot] = columns.len() as u32;
            columns.push(inputs.slots[slot]);
        }
        let named = columns.len();
        columns.extend(inputs.each.iter().map(|strip| strip.each));

        let mut copy = SpillFile::new(None)?;
        let mut chunk_rows = Vec::new();
        let mut wanted = Vec::new();
        file.replay(|chunk| {
            let rows = chunk.len() / width;
            chunk_rows.push(rows);
            wanted.clear();
            for &column in &columns {
                wanted.extend_from_slice(&chunk[column as usize * rows..][..rows]);
            }
            copy.append(bytemuck::cast_slice(&wanted))
        })?;
        Ok(Self { copy, chunk_rows, named, slots, each: inputs.each, cancel: file.cancel() })
    }

    /// The column that fills each input slot, in the chunks of any group.
    pub fn slots(&self) -> &[u32] {
        &self.slots
    }

    /// A group's strips, with `each` pointing into the group's own chunks.
    pub fn strips(&self, group: Range<usize>) -> Vec<Strip> {
        let columns = (self.named as u32..).zip(&self.each[group]);
        columns.map(|(each, &strip)| Strip { each, ..strip }).collect()
    }

    /// Visits every chunk, narrowed to the named columns and those of `group`, with its new width.
    pub fn replay(
        &mut self,
        group: Range<usize>,
        mut visit: impl FnMut(&[f64], usize) -> Result<()>,
    ) -> Result<()> {
        let width = self.named + group.len();
        let mut chunk = Vec::new();
        let mut chunk_at = 0;
        for &rows in &self.chunk_rows {
            self.cancel.check()?;
            let bytes = |columns: usize| (columns * rows * size_of::<f64>()) as u64;
            chunk.resize(width * rows, 0.0);
            let (named, own) = chunk.split_at_mut(self.named * rows);
            self.copy.read_at(chunk_at, bytemuck::cast_slice_mut(named))?;
            let own_at = chunk_at + bytes(self.named + group.start);
            self.copy.read_at(own_at, bytemuck::cast_slice_mut(own))?;
            visit(&chunk, width)?;
            chunk_at += bytes(self.named + self.each.len());
        }
        Ok(())
    }
}
