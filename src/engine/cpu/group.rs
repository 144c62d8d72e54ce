//! Takes the totals of a block for each set of its rows that share their keys.
//!
//! Keys are looked up once for each run of equal ones. If no key comes back in a later run, the runs
//! are reduced where they lie. Otherwise the rows are first sorted by group. Either way a group's
//! rows are reduced together and in their order, so its partial depends on the block alone.

use std::ops::Range;

use crate::data::{Columns, TextPool};
use crate::engine::{BlockResult, Computation, Layout};
use crate::reduce::{Counts, GroupIndex, GroupList, Measurer, Partial, PartialList};

pub(super) struct GroupTotals<'a> {
    computation: &'a Computation,
    layout: &'a Layout,
    /// The pool that the rows' texts are from.
    texts: &'a TextPool,
    /// The groups of the rows that are being added.
    index: GroupIndex,
    groups: GroupList,
    /// Each result's values, if the job wants those.
    values: Vec<Vec<f64>>,
    result: BlockResult,
}

/// Consecutive rows with the same keys.
struct KeyRun {
    rows: Range<usize>,
    group: usize,
}

impl<'a> GroupTotals<'a> {
    pub fn new(computation: &'a Computation, layout: &'a Layout, texts: &'a TextPool) -> Self {
        let (outputs, program) = (&computation.outputs, &layout.binding.program);
        let mut types = program.key_types();
        types.truncate(program.row_keys());
        let keeps_values = outputs.row_form().is_some() && !computation.measures_segments();
        Self {
            computation,
            layout,
            texts,
            index: GroupIndex::new(types.clone()),
            groups: GroupList::new(types),
            values: vec![Vec::new(); if keeps_values { layout.results } else { 0 }],
            result: BlockResult {
                partials: PartialList::new(outputs.needs.unwrap_or_default()),
                counts: Counts::Dense(Vec::new()),
                ..BlockResult::default()
            },
        }
    }

    /// Takes kept rows: the results, and then the carried columns. They make groups of their own,
    /// whatever rows came before. With a `measurer`, those groups are measured too.
    pub fn add(&mut self, columns: &[&[f64]], mut measurer: Option<&mut Measurer>) {
        let (columns, keys) = columns.split_at(columns.len() - self.groups.types.len());
        let rows = columns.iter().chain(keys).next().map_or(0, |column| column.len());
        let runs = self.runs(keys, rows);
        self.result.kept_rows += rows as u64;
        let (groups, values) =
            (self.index.list.len(), self.result.kept_rows as usize * self.layout.results);
        self.result.counts.grow_for((self.groups.len() + groups) * self.layout.bin_count(), values);

        let sorted = (runs.len() > groups)
            .then(|| sorted_by_group(columns, rows, &runs, &self.index.list.rows));
        let columns =
            sorted.as_ref().map_or_else(|| columns.to_vec(), |sorted| sorted.iter().collect());
        let mut start = 0;
        for group in 0..groups {
            let count = self.index.list.rows[group];
            self.reduce(&columns, start..start + count as usize, measurer.as_deref_mut());
            let cells = self.index.list.cells(group).iter().zip(&self.index.list.types);
            self.groups.push(
                cells.map(|(&cell, &scalar_type)| self.texts.value(cell, scalar_type)),
                count,
            );
            start += count as usize;
        }
        self.values
            .iter_mut()
            .zip(columns)
            .for_each(|(values, more)| values.extend_from_slice(more));
    }

    /// Cuts the rows into runs, and counts the rows of each group.
    fn runs(&mut self, keys: &[&[f64]], rows: usize) -> Vec<KeyRun> {
        self.index.clear();
        let (mut runs, mut start) = (Vec::new(), 0);
        // Each key's run is found once, however many runs of other keys it spans.
        let mut ends = vec![0; keys.len()];
        while start < rows {
            let mut end = rows;
            for (key, key_end) in keys.iter().zip(&mut ends) {
                if *key_end == start {
                    *key_end += run_length(&key[start..]);
                }
                end = end.min(*key_end);
            }
            let group = self.index.number_of_cells(keys.iter().map(|key| key[start]));
            self.index.list.rows[group] += (end - start) as u64;
            runs.push(KeyRun { rows: start..end, group });
            start = end;
        }
        runs
    }

    /// Reduces the rows of the next group.
    fn reduce(
        &mut self,
        columns: &[&[f64]],
        rows: Range<usize>,
        mut measurer: Option<&mut Measurer>,
    ) {
        let Self { computation, layout, result, .. } = self;
        let (results, axis) = columns.split_at(layout.results);
        let axis = axis.first().map_or(&[][..], |axis| &axis[rows.clone()]);
        let axis_type = layout.binding.program.axis_type().unwrap_or_default();
        for (column, values) in results.iter().map(|values| &values[rows.clone()]).enumerate() {
            if let Some(needs) = computation.outputs.needs {
                result.partials.push(&Partial::against(
                    computation.isa,
                    needs,
                    values,
                    axis,
                    axis_type,
                ));
            }
            if let Some(bins) = layout.bins.get(column) {
                let first = self.groups.len() * layout.bin_count() + column * bins.count();
                result.counts.add_column(first, bins, values);
            }
            if let Some(measurer) = &mut measurer {
                measurer.measure(values, &mut result.measured);
            }
        }
    }

    pub fn finish(self) -> BlockResult {
        BlockResult {
            groups: Some(Box::new(self.groups)),
            values: self.values.concat(),
            ..self.result
        }
    }
}

/// How many of the first cells have the bits of the very first.
fn run_length(cells: &[f64]) -> usize {
    const STRIDE: usize = 16;
    let first = cells[0].to_bits();
    let same_from = |start: usize, end: usize| {
        cells[start..end].iter().take_while(|cell| cell.to_bits() == first).count()
    };
    let head = same_from(0, cells.len().min(2));
    if head < 2 {
        return head;
    }
    // Folding vectorises, where a search that stops early would not.
    let is_same = |chunk: &&[f64; STRIDE]| {
        chunk.iter().fold(0, |differs, cell| differs | (cell.to_bits() ^ first)) == 0
    };
    let whole = cells.as_chunks().0.iter().take_while(is_same).count() * STRIDE;
    whole + same_from(whole, cells.len())
}

/// A stable counting sort of the rows. `sizes` has the rows of each group.
fn sorted_by_group(columns: &[&[f64]], rows: usize, runs: &[KeyRun], sizes: &[u64]) -> Columns {
    let starts =
        sizes.iter().scan(0, |start, &size| Some(std::mem::replace(start, *start + size as usize)));
    let mut next: Vec<usize> = starts.collect();
    let mut order = vec![0; rows];
    for run in runs {
        for row in run.rows.clone() {
            order[next[run.group]] = row;
            next[run.group] += 1;
        }
    }
    let mut values = Vec::with_capacity(columns.len() * rows);
    for column in columns {
        values.extend(order.iter().map(|&row| column[row]));
    }
    Columns::from_values(columns.len(), values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_ends_at_the_first_other_cell() {
        for length in 1..70 {
            for end in 1..=length {
                let cells: Vec<_> =
                    (0..length).map(|at| if at == end { 1.0 } else { f64::NAN }).collect();
                assert_eq!(run_length(&cells), end);
            }
        }
    }
}
