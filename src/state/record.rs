//! One input's result as a row of a state file, and back.

use std::path::PathBuf;
use std::sync::Arc;

use flate2::Crc;

use crate::expr::ResultColumn;
use crate::pipeline::{FileResult, Outcome};
use crate::problem::{Problem, Severity};
use crate::source::{Origin, Source, Stamp, path_from_bytes};

const LEVELS: [Severity; 3] = [Severity::Note, Severity::Warning, Severity::Error];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Record {
    pub root: u32,
    pub path: Vec<u8>,
    pub depth: u32,
    pub named: bool,
    pub outcome: Outcome,
    /// The input's, and then that of its output if it has one. Empty if it must be read again.
    pub stamps: Vec<u8>,
    pub result: Vec<u8>,
}

impl Record {
    pub fn new(source: &Source, outcome: Outcome, stamps: Vec<u8>, result: Vec<u8>) -> Self {
        let path = source.path.as_os_str().as_encoded_bytes().to_owned();
        let Source { root, root_depth: depth, named, .. } = *source;
        Self { root, path, depth, named, outcome, stamps, result }
    }

    pub fn path(&self) -> PathBuf {
        path_from_bytes(&self.path)
    }

    pub fn source(&self) -> Source {
        Source::new(self.path(), self.root, self.depth, self.named, Origin::Unknown)
    }

    pub fn checksum(&self) -> u32 {
        let numbers = [self.root, self.depth, self.named.into()].map(u32::to_le_bytes);
        let outcome = outcome_name(self.outcome).as_bytes();
        checksum(&[numbers.as_flattened(), &self.path, outcome, &self.stamps, &self.result])
    }
}

/// SQLite checks the structure of a file, but would not notice a changed value.
pub(super) fn checksum(parts: &[&[u8]]) -> u32 {
    let mut crc = Crc::new();
    crc.update(&parts.concat());
    crc.sum()
}

pub(super) fn outcome_name(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Ok => "ok",
        Outcome::Failed => "failed",
        Outcome::Unreachable => "unreachable",
        Outcome::Skipped => "skipped",
        Outcome::Postponed => "postponed",
    }
}

pub(super) fn outcome_named(name: &str) -> Option<Outcome> {
    [Outcome::Ok, Outcome::Failed, Outcome::Unreachable, Outcome::Skipped, Outcome::Postponed]
        .into_iter()
        .find(|&outcome| outcome_name(outcome) == name)
}

pub(super) const STAMP_BYTES: usize = 32;

pub(super) fn stamp_bytes(stamp: &Stamp) -> [u8; STAMP_BYTES] {
    let words = [stamp.size, stamp.modified as u64, stamp.changed as u64, stamp.inode];
    bytemuck::cast(words.map(u64::to_le_bytes))
}

/// A file that is not in the result keeps only its problems.
pub(super) fn encode(result: &FileResult) -> Vec<u8> {
    let mut out = Encoder(Vec::with_capacity(128));
    out.number(result.problems.len() as u64);
    for Problem { severity: level, kind, line, cause, .. } in &result.problems {
        out.number(LEVELS.iter().take_while(|&known| known != level).count() as u64);
        out.text(kind.into());
        out.optional(*line);
        out.text(&cause.worded(crate::api::as_flag));
    }
    if result.is_ok() {
        out.number(result.rows);
        out.number(result.columns.len() as u64);
        for ResultColumn { name, position, named } in result.columns.iter() {
            out.text(name);
            out.optional(position.map(u64::from));
            out.number(u64::from(*named));
        }
        out.words(bytemuck::cast_slice(&result.partials));
        out.words(bytemuck::cast_slice(&result.measured));
        out.words(&result.counts);
    }
    out.0
}

/// Fills in a result whose outcome is set. `None` if the bytes are not what `encode` makes.
pub(super) fn decode(bytes: &[u8], result: &mut FileResult) -> Option<()> {
    let mut input = Decoder(bytes);
    result.problems = input.list(|input| {
        Some(Problem {
            file: None,
            message: String::new(),
            severity: *LEVELS.get(input.number()? as usize)?,
            kind: input.text()?.parse().ok()?,
            line: input.optional()?,
            cause: input.text()?.into(),
        })
    })?;
    if result.is_ok() {
        result.rows = input.number()?;
        result.columns = Arc::from(input.list(|input| {
            Some(ResultColumn {
                name: input.text()?,
                position: input.optional()?.map(|position| position as u32),
                named: input.number()? != 0,
            })
        })?);
        result.partials = bytemuck::try_cast_slice(&input.words()?).ok()?.to_vec();
        result.measured = bytemuck::cast_vec(input.words()?);
        result.counts = input.words()?;
    }
    input.0.is_empty().then_some(())
}

struct Encoder(Vec<u8>);

impl Encoder {
    /// LEB128.
    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    fn optional(&mut self, number: Option<u64>) {
        self.number(number.map_or(0, |number| number + 1));
    }

    fn text(&mut self, text: &str) {
        self.number(text.len() as u64);
        self.0.extend_from_slice(text.as_bytes());
    }

    /// Most words of a partial are zero, so each eight have a byte that says which are stored.
    fn words(&mut self, words: &[u64]) {
        self.number(words.len() as u64);
        for group in words.chunks(8) {
            let mask = self.0.len();
            self.0.push(0);
            for (bit, word) in group.iter().enumerate().filter(|(_, word)| **word != 0) {
                self.0[mask] |= 1 << bit;
                self.0.extend_from_slice(&word.to_le_bytes());
            }
        }
    }
}

struct Decoder<'a>(&'a [u8]);

impl Decoder<'_> {
    fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = *self.0.split_off_first()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    fn optional(&mut self) -> Option<Option<u64>> {
        self.number().map(|number| number.checked_sub(1))
    }

    fn text(&mut self) -> Option<String> {
        let length = self.number()? as usize;
        String::from_utf8(self.0.split_off(..length)?.to_owned()).ok()
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| item(self)).collect()
    }

    fn words(&mut self) -> Option<Vec<u64>> {
        let length = self.number().filter(|length| length / 8 <= self.0.len() as u64)?;
        let mut words = vec![0; length as usize];
        for group in words.chunks_mut(8) {
            let mask = *self.0.split_off_first()?;
            for (_, word) in group.iter_mut().enumerate().filter(|(bit, _)| mask >> bit & 1 == 1) {
                *word = u64::from_le_bytes(self.0.split_off(..8)?.try_into().ok()?);
            }
        }
        Some(words)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reduce::Partial;

    const PARTIAL_WORDS: usize = 32;

    fn empty_result() -> FileResult {
        let source = Source::new("a".into(), 0, 0, true, Origin::Unknown);
        FileResult::new(source.into(), Outcome::Ok, Vec::new())
    }

    #[test]
    fn a_partial_has_the_documented_size() {
        assert_eq!(size_of::<Partial>(), 8 * PARTIAL_WORDS);
    }

    #[test]
    fn every_bit_survives_and_a_cut_result_is_refused() {
        let mut rng = fastrand::Rng::with_seed(6);
        for columns in 0..5 {
            let mut words = |count: usize| -> Vec<u64> {
                (0..count).map(|_| if rng.bool() { rng.u64(..) } else { 0 }).collect()
            };
            let column = |at| ResultColumn {
                name: "µ".repeat(at),
                position: (at > 1).then_some(9),
                named: at > 2,
            };
            let written = FileResult {
                problems: vec![
                    Problem::warning(crate::problem::ProblemKind::Link, "b").at(1 << 40),
                    Problem::note(crate::problem::ProblemKind::Link, ""),
                ],
                rows: u64::MAX >> columns,
                columns: (0..columns).map(column).collect(),
                partials: bytemuck::pod_collect_to_vec(&words(columns * PARTIAL_WORDS)),
                measured: bytemuck::cast_vec(words(columns * 3)),
                counts: words(columns * 10),
                ..empty_result()
            };
            let (bytes, mut read) = (encode(&written), empty_result());
            decode(&bytes, &mut read).unwrap();
            let fields = |result: FileResult| {
                let partials: Vec<u64> = bytemuck::pod_collect_to_vec(&result.partials);
                let words = [partials, bytemuck::cast_vec(result.measured), result.counts];
                (result.problems, result.rows, result.columns, words)
            };
            assert_eq!(fields(read), fields(written));
            assert!(
                (0..bytes.len()).all(|cut| decode(&bytes[..cut], &mut empty_result()).is_none())
            );
        }
    }
}
