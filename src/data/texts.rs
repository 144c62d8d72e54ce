//! Texts, and the form in which they share a block's columns with numbers.
//!
//! A column holds a text as its number in a pool, and NaN if it is missing. Equal texts have equal
//! numbers, so they compare and group as numbers do. A pool lasts for one block, or for one file if
//! that is held whole, and a result that outlives it takes its texts into a pool of its own.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::{ScalarType, Time, Value};

/// Roughly what the pool spends on a text, beside its letters.
const BYTES_A_TEXT: usize = 48;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<String>", into = "Vec<String>")]
pub(crate) struct TextPool {
    texts: IndexSet<Box<str>, RandomState>,
    bytes: usize,
}

impl TextPool {
    /// The number of `text`, which is added if it is new.
    pub fn pack(&mut self, text: &str) -> f64 {
        let number = self.texts.get_index_of(text).unwrap_or_else(|| {
            self.bytes += BYTES_A_TEXT + text.len();
            self.texts.insert_full(text.into()).0
        });
        number as f64
    }

    pub fn unpack(&self, packed: f64) -> Option<&str> {
        self.texts.get_index(packed as usize).filter(|_| !packed.is_nan()).map(|text| &**text)
    }

    /// Renumbers a column of `other`'s texts as this pool's.
    pub fn adopt(&mut self, column: &mut [f64], other: &Self) {
        for run in column.chunk_by_mut(|a, b| a == b) {
            run.fill(other.unpack(run[0]).map_or(f64::NAN, |text| self.pack(text)));
        }
    }

    /// Any value as a column holds it.
    pub fn pack_value(&mut self, value: Value) -> f64 {
        match value {
            Value::Text(text) => self.pack(text),
            Value::Count(count) => count as f64,
            Value::Number(number) => number,
            Value::Time(time, _) => Time::pack(time),
            Value::Missing => f64::NAN,
        }
    }

    /// What a cell of a column of this type stands for.
    pub fn value(&self, packed: f64, scalar_type: ScalarType) -> Value<'_> {
        let value = match scalar_type {
            _ if packed.is_nan() => None,
            ScalarType::Number => Some(Value::Number(packed)),
            ScalarType::Count => Some(Value::Count(packed as u64)),
            ScalarType::Time(kind) => Time::unpack(packed).map(|time| Value::Time(time, kind)),
            ScalarType::Text => self.unpack(packed).map(Value::Text),
        };
        value.unwrap_or(Value::Missing)
    }

    /// Puts the texts after a chunk's values, so that they can wait in a spool together.
    pub fn append_to(&self, chunk: &mut Vec<f64>) {
        let mut bytes = serde_json::to_vec(self).expect("a vector takes any texts");
        bytes.resize(bytes.len().next_multiple_of(size_of::<f64>()), b' ');
        let values = chunk.len() as f64;
        chunk.extend(
            bytes.as_chunks().0.iter().map(|&word| f64::from_ne_bytes(word)).chain([values]),
        );
    }

    /// The inverse of `append_to`.
    pub fn split_from(chunk: &mut Vec<f64>) -> Self {
        let values = chunk.pop().expect("the chunk is as it was made") as usize;
        let texts = chunk.split_off(values);
        serde_json::from_slice(bytemuck::cast_slice(&texts)).expect("the chunk is as it was made")
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.texts.iter().map(|text| &**text)
    }

    /// Roughly the memory that it holds.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl From<Vec<String>> for TextPool {
    fn from(texts: Vec<String>) -> Self {
        let mut pool = Self::default();
        for text in &texts {
            pool.pack(text);
        }
        pool
    }
}

impl From<TextPool> for Vec<String> {
    fn from(pool: TextPool) -> Self {
        pool.texts.into_iter().map(String::from).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_keeps_its_texts_in_another_pool() {
        let (mut ours, mut theirs) = (TextPool::default(), TextPool::default());
        ours.pack("b");
        let mut column = [theirs.pack("a"), f64::NAN, theirs.pack("b"), theirs.pack("b")];
        ours.adopt(&mut column, &theirs);
        assert_eq!(column.map(|it| ours.unpack(it)), [Some("a"), None, Some("b"), Some("b")]);
        assert_eq!(ours.iter().len(), 2);
    }
}
