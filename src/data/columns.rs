//! The columns of a block of rows, which the parser fills and the engines read.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The number type that values are rounded to. The host always holds them as `f64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// 64-bit floats, with the same bits on every engine.
    #[default]
    F64,
    /// 32-bit floats, whose last digits may differ between devices.
    F32,
}

impl Precision {
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::F32 => 4,
        }
    }
}

/// Equally long columns, one after another in one reusable allocation. Missing is NaN.
#[derive(Clone, Debug, Default)]
pub(crate) struct Columns {
    /// Never shrinks, so that reshaping does not clear memory again.
    storage: Vec<f64>,
    width: usize,
    rows: usize,
}

impl Columns {
    /// From values in column order.
    pub fn from_values(width: usize, values: Vec<f64>) -> Self {
        let rows = values.len().checked_div(width).unwrap_or(0);
        Self { storage: values, width, rows }
    }

    /// The rows of several equally wide tables, one table after another.
    pub fn join(parts: &[Self]) -> Self {
        let width = parts.first().map_or(0, Self::width);
        let columns = (0..width).flat_map(|index| parts.iter().map(move |part| part.column(index)));
        Self::from_values(width, columns.collect::<Vec<_>>().concat())
    }

    /// A copy of some of the rows.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let columns: Vec<&[f64]> = self.iter().map(|column| &column[rows.clone()]).collect();
        Self::from_values(self.width, columns.concat())
    }

    /// Becomes a copy of values in column order, without allocating again.
    pub fn copy_from(&mut self, width: usize, values: &[f64]) {
        self.reshape(width, values.len().checked_div(width).unwrap_or(0));
        self.values_mut().copy_from_slice(values);
    }

    /// Takes a new shape. The values are unspecified until they are written.
    pub fn reshape(&mut self, width: usize, rows: usize) {
        if self.storage.len() < width * rows {
            self.storage.resize(width * rows, 0.0);
        }
        (self.width, self.rows) = (width, rows);
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn column(&self, index: usize) -> &[f64] {
        &self.values()[index * self.rows..][..self.rows]
    }

    pub fn column_mut(&mut self, index: usize) -> &mut [f64] {
        let rows = self.rows;
        &mut self.values_mut()[index * rows..][..rows]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        (0..self.width).map(|index| self.column(index))
    }

    /// Every value, in column order.
    pub fn values(&self) -> &[f64] {
        &self.storage[..self.width * self.rows]
    }

    pub fn into_values(mut self) -> Vec<f64> {
        self.storage.truncate(self.width * self.rows);
        self.storage
    }

    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.storage[..self.width * self.rows]
    }

    /// Keeps the rows whose entry in `keep` is true.
    pub fn retain_rows(&mut self, keep: &[bool]) {
        assert_eq!(keep.len(), self.rows);
        let mut next = 0;
        for column in 0..self.width {
            for (row, &kept) in keep.iter().enumerate() {
                self.storage[next] = self.storage[column * self.rows + row];
                next += usize::from(kept);
            }
        }
        self.rows = keep.iter().filter(|&&kept| kept).count();
    }
}
