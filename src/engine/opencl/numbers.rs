//! Numbers as a device stores them.

use crate::data::Precision;

/// Writes numbers as the device stores them.
pub(super) fn narrow(values: &[f64], precision: Precision, out: &mut [u8]) {
    match precision {
        Precision::F64 => out.copy_from_slice(bytemuck::cast_slice(values)),
        Precision::F32 => {
            for (bytes, &value) in out.as_chunks_mut().0.iter_mut().zip(values) {
                *bytes = (value as f32).to_ne_bytes();
            }
        }
    }
}

/// Reads numbers as the device stores them.
pub(super) fn widen(bytes: &[u8], precision: Precision) -> Vec<f64> {
    match precision {
        Precision::F64 => {
            bytes.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)).collect()
        }
        Precision::F32 => {
            bytes.as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes).into()).collect()
        }
    }
}
