//! Makes compressed files and archives for the tests.

use std::io::Write;

pub fn gzip(text: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(text: &[u8]) -> Vec<u8> {
    zstd::encode_all(text, 1).unwrap()
}

/// A frame that does not state its size, as from a pipe.
pub fn long_zstd(text: &[u8], window_log: u32) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(window_log).unwrap();
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

pub const LONG_ROWS: usize = 135_000;

/// A column that overfills the longest window that is read under any memory limit.
pub fn past_128_mib() -> String {
    format!("{:<999}\n", 1).repeat(LONG_ROWS)
}

pub fn bzip2(text: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

pub fn xz(text: &[u8]) -> Vec<u8> {
    let options = lzma_rust2::XzOptions::with_preset(0);
    let mut encoder = lzma_rust2::XzWriter::new(Vec::new(), options).unwrap();
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

/// A member of a zip, with each field open to damage.
pub struct ZipEntry {
    pub name: Vec<u8>,
    pub flags: u16,
    pub method: u16,
    pub packed: Vec<u8>,
    pub size: u32,
    pub checksum: u32,
    pub mode: u32,
}

impl ZipEntry {
    pub fn stored(name: impl AsRef<[u8]>, content: impl AsRef<[u8]>) -> Self {
        let (packed, mut sum) = (content.as_ref().to_vec(), flate2::Crc::new());
        sum.update(&packed);
        let (name, size, checksum) = (name.as_ref().to_vec(), sum.amount(), sum.sum());
        Self { name, flags: 0, method: 0, packed, size, checksum, mode: 0o100_644 }
    }

    pub fn deflated(name: impl AsRef<[u8]>, content: impl AsRef<[u8]>) -> Self {
        // Without its header and its trailer, gzip is deflate.
        let gzip = gzip(content.as_ref());
        Self { method: 8, packed: gzip[10..gzip.len() - 8].to_vec(), ..Self::stored(name, content) }
    }

    /// What its own header and the directory both say, up to the length of its extra fields.
    fn shared_fields(&self) -> Vec<u8> {
        let start = [20, self.flags, self.method, 0, 33].map(u16::to_le_bytes);
        let sizes = [self.checksum, self.packed.len() as u32, self.size].map(u32::to_le_bytes);
        let lengths = [self.name.len() as u16, 0].map(u16::to_le_bytes);
        [start.as_flattened(), sizes.as_flattened(), lengths.as_flattened()].concat()
    }
}

pub fn zip_of(entries: impl IntoIterator<Item = ZipEntry>) -> Vec<u8> {
    let (mut zip, mut directory, mut count) = (Vec::new(), Vec::new(), 0u16);
    for entry in entries {
        let fields = entry.shared_fields();
        let place = [entry.mode << 16, zip.len() as u32].map(u32::to_le_bytes);
        let listed = [b"PK\x01\x02\x14\x03", &*fields, &[0; 6], place.as_flattened(), &entry.name];
        directory.extend(listed.concat());
        zip.extend([b"PK\x03\x04", &*fields, &entry.name, &entry.packed].concat());
        count += 1;
    }
    let counts = [0, 0, count, count].map(u16::to_le_bytes);
    let place = [directory.len() as u32, zip.len() as u32].map(u32::to_le_bytes);
    [&*zip, &directory, b"PK\x05\x06", counts.as_flattened(), place.as_flattened(), &[0; 2]]
        .concat()
}

pub fn zip(members: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)]) -> Vec<u8> {
    zip_of(members.iter().map(|(name, content)| ZipEntry::deflated(name, content)))
}

/// The name is written as it is, even if the library would refuse it.
pub fn tar_header(kind: tar::EntryType, name: &[u8], size: usize) -> [u8; 512] {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name);
    header.set_entry_type(kind);
    header.set_size(size as u64);
    header.set_cksum();
    *header.as_bytes()
}

/// One member of a tar.
pub fn tar_entry(kind: tar::EntryType, name: &[u8], content: &[u8]) -> Vec<u8> {
    let padding = vec![0; content.len().next_multiple_of(512) - content.len()];
    [&tar_header(kind, name, content.len()), content, &padding].concat()
}

pub fn tar(members: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let entries = members.iter().flat_map(|(name, content)| {
        tar_entry(tar::EntryType::Regular, name.as_ref(), content.as_ref())
    });
    entries.chain([0; 1024]).collect()
}

/// An archive for each of the three ways in which members are reached, with a name for it.
pub fn each_archive(
    members: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)],
) -> [(&'static str, Vec<u8>); 3] {
    [("a.zip", zip(members)), ("a.tar", tar(members)), ("a.tgz", gzip(&tar(members)))]
}
