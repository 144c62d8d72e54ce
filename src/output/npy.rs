//! NumPy's `.npy`, version 1.0: a header, then little-endian floats row by row.

use std::io::{self, Seek, Write};

use super::AtomicFile;
use super::stream::{Destination, OutputStream};
use crate::data::Precision;
use crate::problem::Result;

const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
/// Room for any shape whose size fits 64 bits, so the header can be rewritten in place.
const HEADER_BYTES: usize = 128;

/// How rows are laid out in an array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ArrayForm {
    Rows,
    /// Files of one length have a first axis.
    Stacked,
    /// Segments of this length have a first axis.
    Segments(usize),
}

impl ArrayForm {
    pub(super) fn shape(self, files: u64, rows: u64, columns: usize) -> Vec<u64> {
        // A single column has no axis, except in segments, whose readers expect three.
        let last = (columns > 1).then_some(columns as u64);
        match self {
            Self::Rows => [rows].into_iter().chain(last).collect(),
            Self::Stacked => [files, rows / files.max(1)].into_iter().chain(last).collect(),
            Self::Segments(length) => vec![rows / length as u64, length as u64, columns as u64],
        }
    }
}

pub(super) fn header(precision: Precision, shape: &[u64]) -> Vec<u8> {
    let axes: Vec<_> = shape.iter().map(u64::to_string).collect();
    let shape = axes.join(", ") + if axes.len() == 1 { "," } else { "" };
    let kind = if precision == Precision::F32 { "<f4" } else { "<f8" };

    let mut header = MAGIC.to_vec();
    header.extend(((HEADER_BYTES - MAGIC.len() - size_of::<u16>()) as u16).to_le_bytes());
    let fields = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': ({shape}), }}");
    header.extend(fields.bytes());
    header.resize(HEADER_BYTES - 1, b' ');
    header.push(b'\n');
    header
}

/// One array of the rows of any number of files.
pub(super) struct NpyWriter {
    stream: OutputStream,
    precision: Precision,
    columns: usize,
    form: ArrayForm,
    files: u64,
    rows: u64,
}

impl NpyWriter {
    pub fn new(
        stream: OutputStream,
        precision: Precision,
        columns: usize,
        form: ArrayForm,
    ) -> io::Result<Self> {
        Ok(Self { stream: stream.seekable()?, precision, columns, form, files: 0, rows: 0 })
    }

    /// Announces a file's rows, and gives the place to write them.
    pub fn start_file(&mut self, rows: u64) -> io::Result<&mut OutputStream> {
        self.files += 1;
        self.rows += rows;
        if self.files == 1 {
            self.write_header()?;
        }
        Ok(&mut self.stream)
    }

    pub fn finish(mut self) -> io::Result<OutputStream> {
        // The header that was written is already right for a single file.
        if self.files != 1 {
            self.stream.rewind()?;
            self.write_header()?;
        }
        Ok(self.stream)
    }

    fn write_header(&mut self) -> io::Result<()> {
        self.stream.write_all(&header(
            self.precision,
            &self.form.shape(self.files, self.rows, self.columns),
        ))
    }
}

/// One array of doubles, whose shape is known before its values are written.
pub(crate) struct ArrayFile {
    stream: OutputStream,
    destination: Destination,
}

impl ArrayFile {
    /// Nothing replaces a file until the caller publishes what `finish` returns.
    pub fn create(destination: &Destination) -> Result<Self> {
        Ok(Self { stream: OutputStream::create(destination)?, destination: destination.clone() })
    }

    pub fn start(&mut self, shape: &[u64]) -> Result<()> {
        self.stream
            .write_all(&header(Precision::F64, shape))
            .map_err(|cause| self.destination.failed(cause))
    }

    pub fn write(&mut self, values: &[f64]) -> Result<()> {
        // A NaN's sign and payload are arbitrary, and must not reach a result.
        let bytes = |value: &f64| if value.is_nan() { f64::NAN } else { *value }.to_le_bytes();
        let bytes: Vec<_> = values.iter().map(bytes).collect();
        self.stream.write_all(bytes.as_flattened()).map_err(|cause| self.destination.failed(cause))
    }

    pub fn finish(self) -> Result<Option<AtomicFile>> {
        self.stream.finish().map_err(|cause| self.destination.failed(cause))
    }
}
