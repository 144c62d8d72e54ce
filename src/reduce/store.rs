//! Every value of many series, for the statistics that cannot be merged.
//!
//! Each series gathers in a buffer of its own, but a long run stays in the block that it came in. When
//! these fill their room, all of them are written to one temporary file, each as a piece that points
//! back to the series' previous piece. So reading a series touches only its own values, and no index
//! grows in memory.

use std::collections::BTreeMap;
use std::mem::take;
use std::ops::{Deref, Range};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use bytemuck::{Pod, Zeroable};

use super::quantile::{self, Replay, Share};
use crate::cancel::Cancel;
use crate::parallel;
use crate::problem::Result;
use crate::spool::SpillFile;

/// Pieces are written and read through buffers of about this size.
const BUFFER_BYTES: usize = 128 << 10;
/// A shorter run is cheaper to copy than to keep track of.
const LONG_RUN: usize = 256;

/// Consecutive items of a chunk that others may hold too.
#[derive(Clone)]
pub(crate) struct SharedRun<T = f64> {
    pub chunk: Arc<Vec<T>>,
    pub range: Range<usize>,
}

impl<T> Deref for SharedRun<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.chunk[self.range.clone()]
    }
}

/// All series share one file, so that any number of them takes one descriptor.
pub(crate) struct SeriesStore<T = f64> {
    series: Vec<StoredSeries<T>>,
    /// The series whose buffers have values.
    buffered: Vec<usize>,
    /// The runs that come before the buffer of each series that has any, and the latest one's chunk.
    runs: BTreeMap<usize, Vec<SharedRun<T>>>,
    latest_chunk: Weak<Vec<T>>,
    /// The memory that buffers and runs hold, and how much they may.
    held_bytes: usize,
    room: usize,
    file: Option<Mutex<SpillFile>>,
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
        Self {
            series: Vec::new(),
            buffered: Vec::new(),
            runs: BTreeMap::new(),
            latest_chunk: Weak::new(),
            held_bytes: 0,
            room: budget / 2,
            file: None,
            budget,
            cancel: cancel.clone(),
        }
    }

    /// Lets values take so much memory from now on.
    pub fn set_room(&mut self, bytes: usize) {
        self.room = bytes;
    }

    /// Counts more items into a series, and returns its buffer.
    fn lengthen(&mut self, series: usize, items: usize) -> &mut Vec<T> {
        if self.series.len() <= series {
            self.series.resize_with(series + 1, || StoredSeries {
                buffer: Vec::new(),
                latest_piece: PiecePlace::zeroed(),
                len: 0,
            });
        }
        self.series[series].len += items as u64;
        &mut self.series[series].buffer
    }

    pub fn push(&mut self, series: usize, items: &[T]) -> Result<()> {
        let buffer = self.lengthen(series, items.len());
        let (is_first, capacity) = (buffer.is_empty() && !items.is_empty(), buffer.capacity());
        if buffer.len() + items.len() > capacity {
            // Doubling would leave up to half of the room unused.
            buffer.reserve_exact(items.len().max(capacity / 2));
        }
        buffer.extend_from_slice(items);
        let added = (buffer.capacity() - capacity) * size_of::<T>();
        self.buffered.extend(is_first.then_some(series));
        self.hold(added)
    }

    /// As `push`, but a long run is not copied. The runs of a chunk should come together.
    pub fn push_shared(&mut self, series: usize, run: &SharedRun<T>) -> Result<()> {
        if run.len() < LONG_RUN {
            return self.push(series, run);
        }
        let (buffer, runs) = (take(self.lengthen(series, run.len())), self.runs.entry(series));
        let earlier = SharedRun { range: 0..buffer.len(), chunk: Arc::new(buffer) };
        runs.or_default().extend([earlier, run.clone()].into_iter().filter(|it| !it.is_empty()));
        let is_counted = self.latest_chunk.as_ptr() == Arc::as_ptr(&run.chunk);
        self.latest_chunk = Arc::downgrade(&run.chunk);
        self.hold(if is_counted { 0 } else { run.chunk.capacity() * size_of::<T>() })
    }

    fn hold(&mut self, bytes: usize) -> Result<()> {
        self.held_bytes += bytes;
        if self.held_bytes > self.room { self.spill() } else { Ok(()) }
    }

    fn spill(&mut self) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(Mutex::new(SpillFile::new(None)?)),
        };
        let (file, mut pending) =
            (file.get_mut().unwrap_or_else(PoisonError::into_inner), Vec::new());
        let mut write = |latest_piece: &mut PiecePlace, items: &[T]| {
            for items in items.chunks(BUFFER_BYTES / size_of::<T>()) {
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
            Result::<()>::Ok(())
        };
        for (series, runs) in take(&mut self.runs) {
            runs.iter().try_for_each(|run| write(&mut self.series[series].latest_piece, run))?;
        }
        for series in self.buffered.drain(..) {
            let StoredSeries { buffer, latest_piece, .. } = &mut self.series[series];
            write(latest_piece, &take(buffer))?;
        }
        (self.held_bytes, self.latest_chunk) = (0, Weak::new());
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
    pub fn visit(&self, series: usize, visit: impl FnMut(&[T])) -> Result<()> {
        self.visit_share(series, Share::ALL, visit)
    }

    /// The pieces in memory are dealt out in turn, and the first share has those in the file.
    fn visit_share(&self, series: usize, share: Share, mut visit: impl FnMut(&[T])) -> Result<()> {
        let Some(StoredSeries { buffer, latest_piece, .. }) = self.series.get(series) else {
            return Ok(());
        };
        let runs = self.runs.get(&series).into_iter().flatten().rev().map(|run| &**run);
        let pieces = buffer.rchunks(BUFFER_BYTES / size_of::<T>()).chain(runs);
        for piece in pieces.skip(share.number).step_by(share.among) {
            self.cancel.check()?;
            visit(piece);
        }
        // Whole words keep both the place and the items aligned.
        let (mut place, mut words) = (*latest_piece, Vec::<u64>::new());
        while let Some(file) = self.file.as_ref().filter(|_| place.items > 0 && share.number == 0) {
            self.cancel.check()?;
            let length = size_of::<PiecePlace>() + place.items as usize * size_of::<T>();
            words.resize(length.div_ceil(8), 0);
            let bytes = &mut bytemuck::cast_slice_mut::<_, u8>(&mut words)[..length];
            file.lock().unwrap_or_else(PoisonError::into_inner).read_at(place.offset, bytes)?;
            let (previous, items) = bytes.split_at(size_of::<PiecePlace>());
            visit(bytemuck::cast_slice(items));
            place = *bytemuck::from_bytes(previous);
        }
        Ok(())
    }

    /// A whole series, in the order pushed.
    pub fn joined(&self, series: usize) -> Result<Vec<T>> {
        let mut all = vec![T::zeroed(); self.len(series) as usize];
        self.copy_to(series, &mut all).map(|()| all)
    }

    /// Fills `all`, which is as long as the series.
    pub fn copy_to(&self, series: usize, all: &mut [T]) -> Result<()> {
        let mut end = all.len();
        self.visit(series, |piece| {
            all[end - piece.len()..end].copy_from_slice(piece);
            end -= piece.len();
        })
    }
}

impl SeriesStore {
    /// One result for each of `percents`, or NaN if the series has no value.
    pub fn quantiles(&self, series: usize, percents: &[f64]) -> Result<Vec<f64>> {
        self.select(series, percents, self.budget / 2, 1)
    }

    /// The quantiles of the first `count` series, one after another. They are selected within
    /// `budget`, on up to so many threads.
    pub fn all_quantiles(
        &self,
        count: usize,
        percents: &[f64],
        budget: usize,
        threads: usize,
    ) -> Result<Vec<f64>> {
        let values = self.series.iter().map(|series| series.len).sum();
        let threads = parallel::threads_for(values, threads);
        let mut all = vec![0.0; count * percents.len()];
        // A series with more than a thread's share of the values is shared among threads itself.
        let threads_of =
            |series| (self.len(series) * threads as u64 / values.max(1)).max(1) as usize;
        let batch = count.div_ceil(16 * threads).max(1);
        let batches = all.chunks_mut(batch * percents.len().max(1)).zip((0..).step_by(batch));
        parallel::map(threads.min(count), batches, |(found, first)| {
            found.chunks_mut(percents.len()).zip(first..).try_for_each(|(found, series)| {
                let own = threads_of(series);
                found.copy_from_slice(&self.select(
                    series,
                    percents,
                    budget / threads * own,
                    own,
                )?);
                Ok(())
            })
        })?;
        Ok(all)
    }

    fn select(
        &self,
        series: usize,
        percents: &[f64],
        budget: usize,
        threads: usize,
    ) -> Result<Vec<f64>> {
        if percents.is_empty() {
            return Ok(Vec::new());
        }
        let replay: &Replay = &|share, visit| self.visit_share(series, share, visit);
        quantile::quantiles(replay, self.len(series), percents, budget, threads)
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
                match rng.bool() {
                    true => store.push(series, &values).unwrap(),
                    false => {
                        let chunk = Arc::new([&[7.0], &values[..]].concat());
                        store
                            .push_shared(series, &SharedRun { chunk, range: 1..length + 1 })
                            .unwrap();
                    }
                }
                expected[series].extend(values);
            }
            assert!((0..6).all(|series| store.joined(series).unwrap() == expected[series]));
            let medians =
                expected.iter_mut().flat_map(|all| quantile::quantiles_in_place(all, &[50.0]));
            let shared = store.all_quantiles(6, &[50.0], 1 << 24, 4).unwrap();
            assert_eq!(format!("{shared:?}"), format!("{:?}", Vec::from_iter(medians)));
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
