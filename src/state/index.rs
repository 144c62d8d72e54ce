//! What a state knew when the run began, in a form that answers without a query.

use std::collections::HashMap;
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::record::{STAMP_BYTES, output_stamp_bytes, stamp_bytes};
use super::signature::MirrorFolder;
use super::store::{StateFile, StoredRow};
use crate::output::mirrored_path;
use crate::pipeline::{FileResult, Outcome, Recall};
use crate::problem::Result;
use crate::source::{PathPattern, Source, Stamp};

/// Results past this many bytes stay on disk until their turn.
const MOST_HELD_BYTES: usize = 16 << 20;

pub(super) struct StateIndex {
    folder: Option<MirrorFolder>,
    path_pattern: Option<PathPattern>,
    hashers: [RandomState; 2],
    /// The key is 128 bits of hash of the stamp and the relative path, so that its size is fixed.
    entries: HashMap<[u64; 2], KnownFile>,
    held: Vec<u8>,
    /// The id of every row, reusable or not.
    pub ids: Vec<i64>,
}

pub(super) struct KnownFile {
    /// Its place in `ids`.
    pub number: usize,
    is_ok: bool,
    is_live: bool,
    /// Hashes of where the file stood among the inputs, and of its output's stamp.
    position: u64,
    output: u64,
    /// The start and end of its result in `held`.
    held: Option<(u32, u32)>,
}

impl StateIndex {
    pub fn new(folder: Option<MirrorFolder>, path_pattern: Option<PathPattern>) -> Self {
        let hashers = Default::default();
        Self {
            folder,
            path_pattern,
            hashers,
            entries: HashMap::new(),
            held: Vec::new(),
            ids: Vec::new(),
        }
    }

    pub fn load(&mut self, store: &StateFile) -> Result<()> {
        store.scan(|stored| {
            self.add(&stored);
            self.ids.push(stored.id);
            Ok(())
        })
    }

    fn add(&mut self, StoredRow { is_live, record, .. }: &StoredRow) {
        let Some((stamp, output)) = record.stamps.split_first_chunk() else { return };
        let (source, start) = (record.source(), self.held.len());
        let held = (start + record.result.len() <= MOST_HELD_BYTES).then(|| {
            self.held.extend_from_slice(&record.result);
            (start as u32, self.held.len() as u32)
        });
        let entry = KnownFile {
            number: self.ids.len(),
            is_ok: record.outcome == Outcome::Ok,
            is_live: *is_live,
            position: self.position(&source),
            output: self.hashers[0].hash_one(output),
            held,
        };
        self.entries.insert(self.key(&source, stamp), entry);
    }

    /// A file that is not data fails if it was named, and is skipped if it was not.
    fn key(&self, source: &Source, stamp: &[u8; STAMP_BYTES]) -> [u64; 2] {
        let identity = (stamp, source.named, source.relative().as_os_str());
        self.hashers.each_ref().map(|hasher| hasher.hash_one(identity))
    }

    fn position(&self, source: &Source) -> u64 {
        self.hashers[0].hash_one((source.root, source.path.as_os_str()))
    }

    pub fn find(&self, source: &Source) -> Option<&KnownFile> {
        self.entries.get(&self.key(source, &self.input_stamp(source)?))
    }

    /// A result also depends on the fields of the file's path, which may come from above its
    /// relative path: from the name of its archive, or of a folder that has since been renamed.
    pub fn input_stamp(&self, source: &Source) -> Option<[u8; STAMP_BYTES]> {
        let mut stamp = *source.stamp()?;
        if let Some(pattern) = &self.path_pattern {
            let fields = pattern.values(&source.path).unwrap_or_default();
            let fields =
                postcard::to_extend(&fields, Vec::new()).expect("a vector takes any field");
            stamp.inode ^= u64::from_le_bytes(*Sha256::digest(fields).first_chunk()?);
        }
        Some(stamp_bytes(&stamp))
    }

    pub fn held(&self, entry: &KnownFile) -> Option<&[u8]> {
        entry.held.map(|(start, end)| &self.held[start as usize..end as usize])
    }

    /// Whether the row still says where the file stands, as a merge needs it to.
    pub fn is_in_place(&self, entry: &KnownFile, source: &Source) -> bool {
        entry.is_live && entry.position == self.position(source)
    }

    /// The size and time of what `map` wrote for a file: empty where nothing is written, and
    /// `None` if it is gone.
    pub fn output_stamp(&self, source: &Source, is_ok: bool) -> Option<Vec<u8>> {
        let Some(folder) = self.folder.as_ref().filter(|_| is_ok) else { return Some(Vec::new()) };
        let metadata = fs::metadata(mirrored_path(&folder.path, source.relative(), folder.format));
        Some(output_stamp_bytes(&Stamp::of(&metadata.ok()?)))
    }
}

impl Recall for StateIndex {
    /// Gives only the outcome. The rest is decoded when the file's turn comes, so that results do
    /// not pile up behind a long file.
    fn recall(&self, source: &Arc<Source>) -> Option<FileResult> {
        if source.is_stream() {
            // Its turn ends the job. Opening it might wait for ever.
            return Some(FileResult::new(source.clone(), Outcome::Failed, Vec::new()));
        }
        let entry = self.find(source)?;
        let output = self.output_stamp(source, entry.is_ok)?;
        let outcome = if entry.is_ok { Outcome::Ok } else { Outcome::Skipped };
        (self.hashers[0].hash_one(output.as_slice()) == entry.output).then(|| FileResult {
            cached: true,
            ..FileResult::new(source.clone(), outcome, Vec::new())
        })
    }
}
