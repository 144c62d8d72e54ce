//! Holds our own column chunks to those that the parquet crate makes of the same batch.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringViewArray};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::chunk::OwnChunk;
use super::columns::{self, MOST_ENTRIES};
use crate::math::awkward_values;
use crate::spec::Compression;

/// Picks from so many distinct things, in runs that are sometimes long.
fn random_picks(rng: &mut fastrand::Rng, rows: usize, distinct: usize) -> Vec<usize> {
    let (longest, mut picks) = (rng.choice([1, 1, 30, 2000]).unwrap(), Vec::new());
    while picks.len() < rows {
        picks.extend(vec![rng.usize(..distinct); rng.usize(1..=longest)]);
    }
    picks.truncate(rows);
    picks
}

fn random_column(rng: &mut fastrand::Rng) -> ArrayRef {
    let (rows, distinct) = (1 + rng.usize(..4000) / rng.usize(1..100), 1 << rng.usize(..12));
    let picks = random_picks(rng, rows, distinct).into_iter();
    let pool = match rng.usize(..4) {
        0 => {
            let label = |pick: usize| format!("{}µ{pick}", "folder/".repeat(pick % 3));
            return Arc::new(StringViewArray::from_iter_values(picks.map(label)));
        }
        1 => vec![0.0, -0.0, f64::NAN],
        2 => (0..distinct).map(|_| rng.f64()).collect(),
        _ => awkward_values(rng, distinct),
    };
    let present = |pick: usize| Some(pool[pick % pool.len()]).filter(|value| !value.is_nan());
    Arc::new(Float64Array::from_iter(picks.map(present)))
}

/// The column as the crate reads it back, and the bytes of its statistics.
fn read_back(file: Vec<u8>) -> (RecordBatch, String) {
    let reader = ParquetRecordBatchReaderBuilder::try_new(Bytes::from(file)).unwrap();
    let found = reader.metadata().row_group(0).column(0).statistics().unwrap();
    let statistics =
        format!("{:?}", (found.min_bytes_opt(), found.max_bytes_opt(), found.null_count_opt()));
    (reader.with_batch_size(1 << 20).build().unwrap().next().unwrap().unwrap(), statistics)
}

/// Gives the size of our dictionary, if the column was not declined.
fn compare(array: ArrayRef, compression: Compression) -> Option<usize> {
    let encoded = columns::encode(&array)?;
    let entries = encoded.dictionary.as_ref().map_or(0, |&(_, entries)| entries);
    let batch = RecordBatch::try_from_iter_with_nullable([("a", array, true)]).unwrap();
    let writer = || ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    let (mut theirs, (mut ours, _)) = (writer(), writer().into_serialized_writer().unwrap());
    theirs.write(&batch).unwrap();
    let chunk = OwnChunk::new(ours.schema_descr().column(0), encoded, compression).unwrap();
    let mut row_group = ours.next_row_group().unwrap();
    row_group.append_column(&chunk.pages, chunk.summary).unwrap();
    row_group.close().unwrap();
    // Arrow compares the bits of floats.
    assert!(read_back(ours.into_inner().unwrap()) == read_back(theirs.into_inner().unwrap()));
    Some(entries)
}

#[test]
fn our_chunks_read_back_as_the_crates_do() {
    let (mut rng, mut widths) = (fastrand::Rng::with_seed(1), BTreeSet::new());
    for round in 0..600 {
        let compression = [Compression::None, Compression::Snappy, Compression::Zstd][round % 3];
        widths.extend(compare(random_column(&mut rng), compression).map(usize::checked_ilog2));
    }
    assert!([None, Some(0), Some(1), Some(7), Some(8)].iter().all(|it| widths.contains(it)));
}

#[test]
fn a_dictionary_is_given_up_past_its_limit() {
    for distinct in [MOST_ENTRIES, MOST_ENTRIES + 1] {
        let (picks, fits) = ((0..100_000).map(|row| row % distinct), distinct == MOST_ENTRIES);
        let numbers = Float64Array::from_iter_values(picks.clone().map(|pick| pick as f64));
        let labels = StringViewArray::from_iter_values(picks.map(|pick| pick.to_string()));
        assert_eq!(
            compare(Arc::new(numbers), Compression::None),
            Some(if fits { distinct } else { 0 })
        );
        assert_eq!(compare(Arc::new(labels), Compression::None), fits.then_some(distinct));
    }
}
