//! Calls libdeflate, which inflates 1.5 to 1.9 times as fast as zlib-rs but needs all of its input and
//! output in memory. Its safe wrapper crate does not say where a stream ended, which we must know.
#![allow(unsafe_code)]

use libdeflate_sys::{
    libdeflate_alloc_decompressor, libdeflate_deflate_decompress_ex, libdeflate_free_decompressor,
    libdeflate_gzip_decompress_ex, libdeflate_result_LIBDEFLATE_SUCCESS as SUCCESS,
};

#[derive(Clone, Copy)]
pub(super) enum DeflateWrapping {
    Bare,
    Gzip,
}

/// Inflates `stored` into `text`, and gives the length of that. It gives `None` unless `stored` is
/// exactly one sound stream that fits.
pub(super) fn inflate(wrapping: DeflateWrapping, stored: &[u8], text: &mut [u8]) -> Option<usize> {
    let decompress = match wrapping {
        DeflateWrapping::Bare => libdeflate_deflate_decompress_ex,
        DeflateWrapping::Gzip => libdeflate_gzip_decompress_ex,
    };
    let (mut consumed, mut produced) = (0, 0);
    // SAFETY: The decompressor is checked, used by this thread alone, and freed once. The library
    // keeps within the two lengths, which are those of the slices, whatever the input holds.
    let result = unsafe {
        let decompressor = libdeflate_alloc_decompressor();
        if decompressor.is_null() {
            return None;
        }
        let result = decompress(
            decompressor,
            stored.as_ptr().cast(),
            stored.len(),
            text.as_mut_ptr().cast(),
            text.len(),
            &mut consumed,
            &mut produced,
        );
        libdeflate_free_decompressor(decompressor);
        result
    };
    (result == SUCCESS && consumed == stored.len()).then_some(produced)
}
