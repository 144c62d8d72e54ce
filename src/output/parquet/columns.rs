//! Encodes a column of doubles or of labels, as one data page and perhaps a dictionary.

use std::borrow::Cow;
use std::iter::repeat_n;

use arrow_array::{Array, Float64Array, StringViewArray};
use foldhash::fast::RandomState;
use hashbrown::HashMap;
use indexmap::IndexSet;
use parquet::file::statistics::{Statistics, ValueStatistics};

use super::hybrid;
use crate::data::ColumnView;
use crate::isa::Isa;
use crate::reduce::extremes;

/// A dictionary holds every reading of a 16-bit instrument, and is soon given up for values that
/// never repeat.
pub(super) const MOST_ENTRIES: usize = 1 << 16;

/// The pages of a column, before they are compressed.
pub(super) struct EncodedColumn {
    pub rows: usize,
    /// The distinct values, and how many there are.
    pub dictionary: Option<(Vec<u8>, usize)>,
    /// Which rows have a value, and then those values or their places in the dictionary.
    pub data: Vec<u8>,
    pub statistics: Statistics,
}

/// It declines the columns that are left to the parquet crate.
pub(super) fn encode(array: &dyn Array) -> Option<EncodedColumn> {
    match ColumnView::new(array) {
        _ if array.null_count() == array.len() => None,
        ColumnView::F64(numbers) => Some(encode_numbers(numbers)),
        ColumnView::Label(labels) => encode_labels(labels),
        _ => None,
    }
}

fn encode_numbers(array: &Float64Array) -> EncodedColumn {
    let present = match array.null_count() {
        0 => Cow::Borrowed(&array.values()[..]),
        _ => array.iter().flatten().collect(),
    };
    let plain = |values: &[f64], out: &mut Vec<u8>| {
        out.extend(values.iter().flat_map(|value| value.to_le_bytes()))
    };
    let (mut data, mut dictionary) = (presence(array), None);
    match distinct_numbers(&present) {
        Some((entries, places)) => {
            plain(&entries, &mut dictionary.insert((Vec::new(), entries.len())).0);
            push_places(&mut data, &places, entries.len());
        }
        None => plain(&present, &mut data),
    }
    // The format asks for a least zero to be negative, and a greatest one positive.
    let (min, max) = extremes(Isa::best(), &present);
    let (min, max) = (if min == 0.0 { -0.0 } else { min }, max + 0.0);
    let nulls = Some(array.null_count() as u64);
    let statistics = ValueStatistics::new(Some(min), Some(max), None, nulls, false);
    let statistics = statistics.with_backwards_compatible_min_max(true).into();
    EncodedColumn { rows: array.len(), dictionary, data, statistics }
}

/// The distinct values in the order in which they first come, and the place of each value among them.
/// It gives `None` if a dictionary would be too long, or would save nothing.
fn distinct_numbers(values: &[f64]) -> Option<(Vec<f64>, Vec<u16>)> {
    let mut known = HashMap::with_capacity_and_hasher(values.len() / 8, RandomState::default());
    let (mut entries, mut places) = (Vec::new(), vec![0; values.len()]);
    let most = MOST_ENTRIES.min(values.len() / 4 * 3);
    for (&value, place) in values.iter().zip(&mut places) {
        *place = match known.get(&value.to_bits()) {
            Some(&place) => place,
            None if entries.len() == most => return None,
            None => {
                let place = entries.len() as u16;
                known.insert(value.to_bits(), place);
                entries.push(value);
                place
            }
        };
    }
    Some((entries, places))
}

/// Labels have no nulls, and the rows of a run have equal views.
fn encode_labels(array: &StringViewArray) -> Option<EncodedColumn> {
    let mut entries = IndexSet::<&str, RandomState>::default();
    let mut places = Vec::with_capacity(array.len());
    for run in array.views().chunk_by(|view, next| view == next) {
        let (place, _) = entries.insert_full(array.value(places.len()));
        places.extend(repeat_n(u16::try_from(place).ok()?, run.len()));
    }
    let (mut texts, mut data) = (Vec::new(), presence(array));
    for text in &entries {
        texts.extend((text.len() as u32).to_le_bytes());
        texts.extend(text.as_bytes());
    }
    push_places(&mut data, &places, entries.len());
    let [min, max] = [entries.iter().min(), entries.iter().max()].map(|it| it.map(|&it| it.into()));
    let statistics = Statistics::byte_array(min, max, None, Some(0), false);
    Some(EncodedColumn {
        rows: array.len(),
        dictionary: Some((texts, entries.len())),
        data,
        statistics,
    })
}

/// Parquet's definition levels, after their length: 1 for a value, and 0 for a null.
fn presence(array: &dyn Array) -> Vec<u8> {
    let mut levels = Vec::new();
    match array.nulls() {
        Some(nulls) => {
            hybrid::push_values(&mut levels, &Vec::from_iter(nulls.iter().map(u16::from)), 1)
        }
        None => hybrid::push_repeated(&mut levels, 1, array.len(), 1),
    }
    [&(levels.len() as u32).to_le_bytes(), &levels[..]].concat()
}

fn push_places(data: &mut Vec<u8>, places: &[u16], entries: usize) {
    let width = entries.next_power_of_two().ilog2().max(1) as usize;
    data.reserve(size_of_val(places));
    data.push(width as u8);
    hybrid::push_values(data, places, width);
}
