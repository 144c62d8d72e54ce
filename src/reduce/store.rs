//! Every value of many series, for the statistics that cannot be merged.
//!
//! Each series gathers in a buffer of its own. When the buffers fill the budget, all of them are
//! written to one temporary file, each as a piece that points back to the series' previous piece.
//! So reading a series touches only its own values, and no index grows in memory.

use bytemuck::{Pod, Zeroable};

use super::quantile::{self, Replay};
use crate::cancel::Cancel;
use crate::problem::Result;
use crate::spool::SpillFile;

/// Pieces are written and read through buffers of about this size.
const BUFFER_BYTES: usize = 128 << 10;

/// All series share one file, so that any number of them takes one descriptor.
pub(crate) struct SeriesStore<T = f64> {
    series: Vec<StoredSeries<T>>,
    /// The series that have values in memory, and the bytes allocated for those.
    buffered: Vec<usize>,
    buffered_bytes: usize,
    file: Option<SpillFile>,
    budget: usize,
    cancel: Cancel,
}

struct StoredSeries<T> {
    buffer: Vec<T>,
    latest_piece: PiecePlace,
    len: u64,
}

/// Where a piece is in the file. The place of the previous piece comes before its items.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PiecePlace {
    offset: u64,
    /// Zero where there is no piece.
    items: u64,
}

impl<T: Pod> SeriesStore<T> {
    /// Half of `budget` holds values, and half is for selecting among those of one series.
    pub fn new(budget: usize, cancel: &Cancel) -> Self {
        let (series, buffered, cancel) = (Vec::new(), Vec::new(), cancel.clone());
        Self { series, buffered, buffered_bytes: 0, file: None, budget, cancel }
    }

    pub fn push(&mut self, series: usize, items: &[T]) -> Result<()> {
        if self.series.len() <= series {
            self.series.resize_with(series + 1, || StoredSeries {
                buffer: Vec::new(),
                latest_piece: PiecePlace::zeroed(),
                len: 0,
            });
        }
        let StoredSeries { buffer, len, .. } = &mut self.series[series];
        if buffer.is_empty() && !items.is_empty() {
            self.buffered.push(series);
        }
        let capacity = buffer.capacity();
        if buffer.len() + items.len() > capacity {
            // Doubling would leave up to half of the budget unused.
            buffer.reserve_exact(items.len().max(capacity / 2));
        }
        buffer.extend_from_slice(items);
        *len += items.len() as u64;
        self.buffered_bytes += (buffer.capacity() - capacity) * size_of::<T>();
        if self.buffered_bytes > self.budget / 2 { self.spill() } else { Ok(()) }
    }

    fn spill(&mut self) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(SpillFile::new(None)?),
        };
        let mut pending = Vec::new();
        for series in self.buffered.drain(..) {
            let StoredSeries { buffer, latest_piece, .. } = &mut self.series[series];
            for items in std::mem::take(buffer).chunks(BUFFER_BYTES / size_of::<T>()) {
                let offset = file.len() + pending.len() as u64;
                pending.extend_from_slice(bytemuck::bytes_of(latest_piece));
                pending.extend_from_slice(bytemuck::cast_slice(items));
                *latest_piece = PiecePlace { offset, items: items.len() as u64 };
                if pending.len() >= BUFFER_BYTES {
                    self.cancel.check()?;
                    file.append(&pending)?;
                    pending.clear();
                }
            }
        }
        self.buffered_bytes = 0;
        file.append(&pending)
    }

    pub fn len(&self, series: usize) -> u64 {
        self.series.get(series).map_or(0, |series| series.len)
    }

    /// The memory that it holds beside its budget, which grows with the number of series.
    pub fn index_bytes(&self) -> usize {
        size_of_val(self.series.as_slice())
    }

    pub fn longest(&self) -> u64 {
        self.series.iter().map(|series| series.len).max().unwrap_or(0)
    }

    /// Visits the pieces of a series, the latest first.
    pub fn visit(&mut self, series: usize, mut visit: impl FnMut(&[T])) -> Result<()> {
        let Some(StoredSeries { buffer, latest_piece, .. }) = self.series.get(series) else {
            return Ok(());
        };
        self.cancel.check()?;
        visit(buffer);
        // Whole words keep both the place and the items aligned.
        let (mut place, mut words) = (*latest_piece, Vec::<u64>::new());
        while let Some(file) = self.file.as_mut().filter(|_| place.items > 0) {
            self.cancel.check()?;
            let length = size_of::<PiecePlace>() + place.items as usize * size_of::<T>();
            words.resize(length.div_ceil(8), 0);
            let bytes = &mut bytemuck::cast_slice_mut::<_, u8>(&mut words)[..length];
            file.read_at(place.offset, bytes)?;
            let (previous, items) = bytes.split_at(size_of::<PiecePlace>());
            visit(bytemuck::cast_slice(items));
            place = *bytemuck::from_bytes(previous);
        }
        Ok(())
    }

    /// A whole series, in the order pushed.
    pub fn joined(&mut self, series: usize) -> Result<Vec<T>> {
        let mut all = vec![T::zeroed(); self.len(series) as usize];
        self.copy_to(series, &mut all).map(|()| all)
    }

    /// Fills `all`, which is as long as the series.
    pub fn copy_to(&mut self, series: usize, all: &mut [T]) -> Result<()> {
        let mut end = all.len();
        self.visit(series, |piece| {
            all[end - piece.len()..end].copy_from_slice(piece);
            end -= piece.len();
        })
    }
}

impl SeriesStore {
    /// One result for each of `percents`, or NaN if the series has no value.
    pub fn quantiles(&mut self, series: usize, percents: &[f64]) -> Result<Vec<f64>> {
        if percents.is_empty() {
            return Ok(Vec::new());
        }
        let (len, budget) = (self.len(series), self.budget / 2);
        let replay: &mut Replay = &mut |visit| self.visit(series, visit);
        quantile::quantiles(replay, len, percents, budget)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problem::Failure;

    #[test]
    fn each_series_comes_back_in_order_at_any_budget() {
        let mut rng = fastrand::Rng::with_seed(1);
        for budget in [0, 64, 5000, 1 << 30] {
            let mut store = SeriesStore::new(budget, &Cancel::default());
            let mut expected = vec![Vec::new(); 6];
            for _ in 0..60 {
                let (series, length) = (rng.usize(..5), [0, 1, 70, 20_000][rng.usize(..4)]);
                let values: Vec<f64> = (0..length).map(|_| rng.f64()).collect();
                store.push(series, &values).unwrap();
                expected[series].extend(values);
            }
            assert!((0..6).all(|series| store.joined(series).unwrap() == expected[series]));
        }
    }

    #[test]
    fn cancelling_ends_a_selection() {
        let cancel = Cancel::default();
        let mut store = SeriesStore::new(64, &cancel);
        store.push(0, &[1.0; 100]).unwrap();
        cancel.stop();
        assert!(matches!(store.quantiles(0, &[50.0]), Err(Failure::Interrupted)));
    }
}
