//! What both engines do around the transforms of a stretch: they sort its segments into groups, and
//! make its result.

use std::ops::Range;

use super::{BlockResult, Computation, Layout, Stretch};
use crate::reduce::{GroupList, Spacing, SpectrumSums};

/// One block's share of a file's spectra.
#[derive(Default)]
pub(crate) struct BlockSpectra {
    pub sums: SpectrumSums,
    pub spacing: Spacing,
    /// How many segments were left out because a key changes within them.
    pub straddling: u64,
}

/// The runs of consecutive segments that have the same keys. A run's periodograms are summed in
/// order, so its sum depends on the stretch alone.
pub(super) struct SegmentRuns {
    /// Each is of places in the stretch, and has a group of its own.
    runs: Vec<Range<usize>>,
    groups: GroupList,
    columns: usize,
    spectra: BlockSpectra,
    absent: Vec<usize>,
}

impl SegmentRuns {
    pub fn new(computation: &Computation, layout: &Layout, stretch: &Stretch) -> Self {
        let (program, length) = (&layout.binding.program, stretch.segments.length);
        let types = &program.key_types()[..program.row_keys()];
        let (first_key, mut straddling) = (stretch.columns.len() - types.len(), 0);
        let (mut runs, mut groups) = (Vec::<Range<usize>>::new(), GroupList::new(types.to_vec()));
        let mut last_keys = Vec::new();
        for index in 0..stretch.count {
            let key = |key: usize| match computation.segment_key() == Some(key) {
                true => Some(stretch.number(index).to_bits()),
                false => shared_bits(stretch.rows(first_key + key, index, 1)),
            };
            let Some(keys) = (0..types.len()).map(key).collect::<Option<Vec<_>>>() else {
                straddling += 1;
                continue;
            };
            if runs.last().is_none_or(|run| run.end != index) || keys != last_keys {
                let cells = keys.iter().zip(types);
                groups
                    .push(cells.map(|(&key, &it)| stretch.texts.value(f64::from_bits(key), it)), 0);
                runs.push(index..index);
            }
            let latest = runs.len() - 1;
            runs[latest].end += 1;
            groups.rows[latest] += length as u64;
            last_keys = keys;
        }
        let sums = SpectrumSums { length, ..SpectrumSums::default() };
        let spectra = BlockSpectra { sums, spacing: stretch.spacing, straddling };
        Self { runs, groups, columns: layout.results, spectra, absent: stretch.absent.to_vec() }
    }

    /// The column and the run of each sum that is to be taken, in order.
    pub fn series(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.runs.iter().flat_map(|run| (0..self.columns).map(|column| (column, run.clone())))
    }

    pub fn into_result(mut self, sums: Vec<f64>) -> BlockResult {
        self.spectra.sums.values = sums;
        BlockResult {
            kept_rows: self.groups.rows.iter().sum(),
            groups: Some(Box::new(self.groups)),
            spectra: Some(Box::new(self.spectra)),
            absent: self.absent,
            ..BlockResult::default()
        }
    }
}

/// The bits of the key that all these rows have, if they have one.
fn shared_bits(cells: &[f64]) -> Option<u64> {
    let first = cells[0];
    let is_same = |cell: f64| (cell == first) | (cell.is_nan() & first.is_nan());
    // Folding vectorises, where a search that stops early would not.
    let is_shared = cells.iter().fold(true, |all, &cell| all & is_same(cell));
    is_shared.then_some(if first.is_nan() { f64::NAN } else { first + 0.0 }.to_bits())
}
