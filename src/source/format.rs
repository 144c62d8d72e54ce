//! Knows by their first bytes the formats that people take for data files, and that are not text.

use std::io::{self, Read};

use super::codec::codec_of;

/// No format needs more of a file than this to be known.
const FORMAT_BYTES: usize = 512;

const TAR_BLOCK_BYTES: usize = 512;

/// Each mark holds a byte that is not text or is a whole phrase, so that no table starts with one.
const MARKS: [(&[u8], &str); 25] = [
    (b"\x89HDF\r\n\x1a\n", "an HDF5 or NetCDF-4 file, not text; export it as text"),
    (b"\x0e\x03\x13\x01", "an HDF4 file, not text; export it as text"),
    (b"CDF\x01", NETCDF),
    (b"CDF\x02", NETCDF),
    (b"CDF\x05", NETCDF),
    (b"MATLAB 5.0 MAT-file", MATLAB),
    (b"MATLAB 7.3 MAT-file", MATLAB),
    (b"\x93NUMPY", "a NumPy .npy array, not text; export it as text"),
    (b"PAR1\x15", "a Parquet file, not text; export it as CSV"),
    (b"ARROW1\0\0", "an Arrow or Feather file, not text; export it as CSV"),
    (b"SQLite format 3\0", "an SQLite database, not text; export its table as CSV"),
    (b"SIMPLE  =                    T", "a FITS file, not text; export it as text"),
    (b"TDSm\x0e\0", TDMS),
    (b"TDSm\x06\0", TDMS),
    (b"TDSm\x2e\0", TDMS),
    (b"root\0", "a ROOT file, not text; export it as text"),
    (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an Office document such as .xls; save its table as CSV"),
    (b"\0\x05\x16\x07", "the attributes that macOS keeps for another file"),
    (b"7z\xbc\xaf\x27\x1c", "a 7z archive, which is not read; unpack it, or use zip or tar"),
    (b"Rar!\x1a\x07", "a rar archive, which is not read; unpack it, or use zip or tar"),
    (b"MSCF\0\0\0\0", "a cabinet archive, which is not read; unpack it, or use zip or tar"),
    (b"\x04\x22\x4d\x18", "compressed with LZ4, which is not read; decompress it"),
    (b"LZIP\x01", "compressed with lzip, which is not read; decompress it"),
    (b"\x5d\0\0", "compressed as .lzma, which is not read; decompress it"),
    (b"\x1f\x9d", "compressed as .Z, which is not read; decompress it"),
];
const STARTS_A_MARK: [bool; 256] = {
    let (mut starts, mut mark) = ([false; 256], 0);
    while mark < MARKS.len() {
        starts[MARKS[mark].0[0] as usize] = true;
        mark += 1;
    }
    starts
};
const NETCDF: &str = "a NetCDF file, not text; export it as text";
const MATLAB: &str = "a MATLAB file, not text; export it as text";
const TDMS: &str = "a LabVIEW TDMS file, not text; export it as text";
const UNOPENED_ZIP: &str = "a zip archive, which is opened only as a file on disk; name it *.zip";
const UNOPENED_TAR: &str = "a tar archive, which is opened only as a file on disk; name it *.tar, \
                            *.tar.gz or the like";

/// The programs that keep a document in a zip start it with a member whose name starts so.
const DOCUMENT_MEMBERS: [&str; 9] = [
    "[Content_Types].xml",
    "_rels/",
    "docProps/",
    "customXml/",
    "xl/",
    "word/",
    "ppt/",
    "mimetype",
    "META-INF/",
];

/// As much of a file as it takes to know its format.
pub(super) fn first_bytes(bytes: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::with_capacity(FORMAT_BYTES);
    bytes.take(FORMAT_BYTES as u64).read_to_end(&mut start)?;
    Ok(start)
}

/// What a file that starts so is, as a message says it, if it is in a known format that is not text.
pub(super) fn other_format(start: &[u8]) -> Option<&'static str> {
    if is_zip(start) {
        return Some(zip_document(start).unwrap_or(UNOPENED_ZIP));
    }
    if is_tar(start) {
        return Some(UNOPENED_TAR);
    }
    // The first byte alone rules most files out, without a look at each mark.
    start.first().filter(|&&first| STARTS_A_MARK[usize::from(first)])?;
    let known = MARKS.iter().find(|(mark, _)| start.starts_with(mark));
    known.map(|&(_, what)| what)
}

/// As `other_format`, for bytes that have been decompressed.
pub(super) fn other_format_inside(start: &[u8]) -> Option<&'static str> {
    let twice = "compressed twice, which is not read; decompress it once";
    codec_of(start).map(|_| twice).or_else(|| other_format(start))
}

/// A zip starts with a member, with its end if it has none, or with the mark of a split archive.
pub(super) fn is_zip(start: &[u8]) -> bool {
    matches!(start, [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] | [b'P', b'K', 7, 8, ..])
}

/// What a zip that starts so is, if it is not a folder of files.
pub(super) fn zip_document(start: &[u8]) -> Option<&'static str> {
    let length = u16::from_le_bytes(*start.get(26..)?.first_chunk()?);
    let rest = start.get(30..)?;
    let name = rest.get(..length.into()).unwrap_or(rest);
    if name.ends_with(b".npy") {
        return Some("a NumPy .npz file, not text; export its arrays as text");
    }
    let is_document = DOCUMENT_MEMBERS.iter().any(|member| name.starts_with(member.as_bytes()));
    is_document.then_some("a spreadsheet or document such as .xlsx or .ods; save its table as CSV")
}

/// The oldest tars have no mark. Any has a header with a NUL after its mode, which text has not,
/// and with the sum of its bytes, in which the sum's own field counts as blanks.
pub(super) fn is_tar(start: &[u8]) -> bool {
    let Some(header) = start.get(..TAR_BLOCK_BYTES) else { return false };
    if !header[100..108].contains(&0) && !header[257..].starts_with(b"ustar") {
        return false;
    }
    let byte = |(at, &byte): (usize, &u8)| if (148..156).contains(&at) { 32 } else { byte.into() };
    let sum: u32 = header.iter().enumerate().map(byte).sum();
    tar::Header::from_byte_slice(header).cksum().is_ok_and(|stated| stated == sum)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_starts_like_a_mark_is_text() {
        for name in ["PAR1", "root", "CDF", "BZh9", "PK", "MATLAB", "TDSm", "SIMPLE", "7z", "]"] {
            let text = format!("{name} y\n{}", "1 2\n".repeat(200));
            assert_eq!(other_format_inside(text.as_bytes()), None, "{name}");
        }
        assert_eq!(other_format_inside(b""), None);
        assert_eq!(other_format_inside(&[0; 1024]), None);
    }
}
