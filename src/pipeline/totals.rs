//! Merges the totals of a file's blocks, in order, into those of the file's groups.

use std::iter::repeat_n;
use std::mem::take;

use super::result::{FileResult, Rows};
use super::spectra::FileSpectra;
use crate::engine::{BlockResult, Computation, FileContext};
use crate::problem::Result;
use crate::reduce::{Counts, GroupIndex, PartialList, SeriesStore};

/// Spooled counts are written in chunks of this many pairs.
const PAIRS_A_CHUNK: usize = 1 << 14;

pub(super) struct FileTotals<'a> {
    computation: &'a Computation,
    /// The memory for the file's counts.
    budget: usize,
    /// How many columns each group has, and how many bins they have together.
    width: usize,
    bins: usize,
    index: GroupIndex,
    partials: PartialList,
    counts: Counts,
    measured: Vec<f64>,
    spectra: FileSpectra,
}

impl<'a> FileTotals<'a> {
    /// Unless its rows have keys of their own, the file is one group, with these `keys`.
    pub fn new(
        computation: &'a Computation,
        file: &FileContext,
        keys: &[f64],
        budget: usize,
    ) -> Self {
        let program = &file.layout.binding.program;
        let types = program.key_types();
        let mut index = GroupIndex::new(types.clone());
        if program.row_keys() == 0 && computation.outputs.has_totals() {
            index.list.push(
                keys.iter().zip(types).map(|(&key, it)| file.constants.texts.value(key, it)),
                0,
            );
        }
        Self {
            computation,
            budget,
            width: file.layout.results,
            bins: file.layout.bin_count(),
            index,
            partials: PartialList::new(computation.outputs.needs.unwrap_or_default()),
            counts: Counts::default(),
            measured: Vec::new(),
            spectra: FileSpectra::default(),
        }
    }

    /// The memory that grows with the number of groups.
    pub fn bytes(&self, rows: &Rows) -> usize {
        let series = rows.series.as_ref().map_or(0, SeriesStore::index_bytes);
        self.index.bytes()
            + self.partials.bytes()
            + size_of_val(&*self.measured)
            + self.spectra.bytes()
            + series
    }

    /// Takes a block's totals, and puts its values in `rows`.
    pub fn add(&mut self, block: BlockResult, rows: &mut Rows) -> Result<()> {
        let BlockResult {
            kept_rows, groups, partials, counts, measured, spectra, mut values, ..
        } = block;
        let Some(groups) = groups else {
            self.index.list.rows.iter_mut().for_each(|rows| *rows += kept_rows);
            self.partials.merge_each(self.computation.isa, partials);
            self.counts.merge(counts);
            self.bound_counts(rows)?;
            return store_values(values, self.width, [(0, kept_rows)], rows);
        };
        let numbers = match groups.types.is_empty() {
            true => vec![0; groups.len()],
            false => self.index.numbers(groups.len(), |group| groups.values(group)),
        };
        let sizes = || numbers.iter().copied().zip(groups.rows.iter().copied());
        sizes().for_each(|(number, size)| self.index.list.rows[number] += size);
        if !partials.is_empty() {
            let width = self.width;
            let places = numbers.iter().flat_map(|number| number * width..(number + 1) * width);
            self.partials.grow(self.index.list.len() * width);
            self.partials.merge_into(self.computation.isa, places, partials);
        }
        // Only groups that lie within one segment come measured, so each is new.
        self.measured.extend(measured);
        if let Some(spectra) = spectra {
            self.spectra
                .add(&spectra, |sum| numbers[sum / self.width] * self.width + sum % self.width);
        }
        if self.bins > 0 {
            self.add_counts(&counts, &numbers, rows)?;
        }
        if rows.values_have_groups {
            values
                .extend(sizes().flat_map(|(number, size)| repeat_n(number as f64, size as usize)));
        }
        store_values(values, self.width, sizes(), rows)?;
        self.computation.budget.require_for_groups(self.bytes(rows), self.index.list.len())
    }

    /// `numbers` says which of the file's groups each of the block's is.
    fn add_counts(&mut self, more: &Counts, numbers: &[usize], rows: &mut Rows) -> Result<()> {
        if !self.has_room_for_all_bins() && matches!(self.counts, Counts::Dense(_)) {
            self.spill_counts(rows)?;
        }
        self.counts.grow(self.all_bins());
        let bins = self.bins as u64;
        more.try_for_each(|bin, count| {
            self.counts.add(numbers[(bin / bins) as usize] as u64 * bins + bin % bins, count);
            Result::<()>::Ok(())
        })?;
        self.bound_counts(rows)
    }

    fn all_bins(&self) -> usize {
        self.index.list.len() * self.bins
    }

    fn has_room_for_all_bins(&self) -> bool {
        self.all_bins() * size_of::<u64>() <= self.budget
    }

    /// Hits that outgrow the budget go to disk, if a count for every bin would outgrow it too.
    fn bound_counts(&mut self, rows: &mut Rows) -> Result<()> {
        if self.has_room_for_all_bins() {
            self.counts.compact(self.all_bins());
        } else if matches!(self.counts, Counts::Hits(_)) && self.counts.bytes() > self.budget / 2 {
            self.spill_counts(rows)?;
        }
        Ok(())
    }

    fn spill_counts(&mut self, rows: &mut Rows) -> Result<()> {
        let mut pairs = Vec::new();
        take(&mut self.counts).try_for_each(|bin, count| {
            pairs.push([bin, count]);
            if pairs.len() < PAIRS_A_CHUNK { Ok(()) } else { rows.counts.push(take(&mut pairs)) }
        })?;
        rows.counts.push(pairs)
    }

    pub fn finish(&mut self, result: &mut FileResult) {
        // A file with no rows has had no block.
        if self.computation.outputs.needs.is_some() {
            self.partials.grow(self.index.list.len() * self.width);
        }
        (result.groups, result.partials) = (take(&mut self.index.list), take(&mut self.partials));
        (result.counts, result.measured) = (take(&mut self.counts), take(&mut self.measured));
        if self.computation.outputs.spectra && result.is_ok() {
            take(&mut self.spectra).finish(&self.computation.compiler.spec, result);
        }
    }
}

/// `groups` has the number and the size of each group, in the order of the rows.
fn store_values(
    values: Vec<f64>,
    width: usize,
    groups: impl IntoIterator<Item = (usize, u64)>,
    rows: &mut Rows,
) -> Result<()> {
    let series = match &mut rows.series {
        _ if values.is_empty() => return Ok(()),
        None => return rows.values.push(values),
        Some(series) => series,
    };
    let mut start = 0;
    for (group, size) in groups {
        for (column, values) in values.chunks(values.len() / width).enumerate() {
            series.push(group * width + column, &values[start..][..size as usize])?;
        }
        start += size as usize;
    }
    Ok(())
}
