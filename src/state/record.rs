//! One input's result as a row of a state file, and back.

use std::borrow::Cow;
use std::path::PathBuf;

use flate2::Crc;
use serde::{Deserialize, Serialize};

use crate::data::ScalarType;
use crate::expr::ResultColumn;
use crate::pipeline::{FileResult, Outcome};
use crate::problem::{Message, Problem, Severity};
use crate::reduce::{Counts, GroupList, PartialList, SpectrumSums};
use crate::source::{Source, Stamp, TarPlace, path_from_bytes};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Record {
    pub root: u32,
    /// For a member of a tar, a NUL and its place in the tar follow.
    pub path: Vec<u8>,
    pub depth: u32,
    pub named: bool,
    pub outcome: Outcome,
    /// The input's stamp, and then its output's if it has one. Empty if it must be read again.
    pub stamps: Vec<u8>,
    pub result: Vec<u8>,
}

impl Record {
    pub fn new(source: &Source, outcome: Outcome, stamps: Vec<u8>, result: Vec<u8>) -> Self {
        let mut path = source.path.as_os_str().as_encoded_bytes().to_owned();
        if let Some(TarPlace { depth, number }) = source.tar_place {
            path.push(0);
            path.extend([depth, number].map(u32::to_le_bytes).as_flattened());
        }
        let Source { root, root_depth: depth, named, .. } = *source;
        Self { root, path, depth, named, outcome, stamps, result }
    }

    pub fn path(&self) -> PathBuf {
        path_from_bytes(self.path_and_place().0)
    }

    fn path_and_place(&self) -> (&[u8], Option<TarPlace>) {
        let Some(([path @ .., 0], place)) = self.path.split_last_chunk::<8>() else {
            return (&self.path, None);
        };
        let [depth, number] = bytemuck::cast::<_, [[u8; 4]; 2]>(*place).map(u32::from_le_bytes);
        (path, Some(TarPlace { depth, number }))
    }

    pub fn source(&self) -> Source {
        let mut source = Source::new(self.path(), self.root, self.depth, self.named);
        source.tar_place = self.path_and_place().1;
        source
    }

    pub fn checksum(&self) -> u32 {
        let numbers = [self.root, self.depth, self.named.into()].map(u32::to_le_bytes);
        let outcome = <&str>::from(self.outcome).as_bytes();
        checksum(&[numbers.as_flattened(), &self.path, outcome, &self.stamps, &self.result])
    }
}

/// SQLite checks the structure of a file, but would not notice a changed value.
pub(super) fn checksum(parts: &[&[u8]]) -> u32 {
    let mut crc = Crc::new();
    crc.update(&parts.concat());
    crc.sum()
}

pub(super) const STAMP_BYTES: usize = 32;

pub(super) fn stamp_bytes(stamp: &Stamp) -> [u8; STAMP_BYTES] {
    let words = [stamp.size, stamp.modified as u64, stamp.changed as u64, stamp.inode];
    bytemuck::cast(words.map(u64::to_le_bytes))
}

/// An output keeps its size and its time of modification when it takes its name.
pub(super) fn output_stamp_bytes(stamp: &Stamp) -> Vec<u8> {
    stamp_bytes(stamp)[..2 * size_of::<u64>()].to_vec()
}

/// A result as postcard stores it. The order of the fields is part of the format.
#[derive(Default, Serialize, Deserialize)]
struct StoredResult<'a> {
    #[serde(borrow)]
    problems: Vec<StoredProblem<'a>>,
    rows: u64,
    columns: Cow<'a, [ResultColumn]>,
    groups: Cow<'a, GroupList>,
    axis_type: ScalarType,
    /// How many words of each partial follow. One that is zero takes one byte.
    stride: usize,
    partials: Vec<u64>,
    measured: Cow<'a, [f64]>,
    counts: Cow<'a, Counts>,
    spectra: Option<Cow<'a, SpectrumSums>>,
}

#[derive(Serialize, Deserialize)]
struct StoredProblem<'a> {
    severity: Severity,
    kind: &'a str,
    line: Option<u64>,
    cause: Cow<'a, Message>,
}

/// A file that is not in the result keeps only its problems.
pub(super) fn encode(result: &FileResult) -> Vec<u8> {
    let problems = result.problems.iter().map(|problem| StoredProblem {
        severity: problem.severity,
        kind: problem.kind.into(),
        line: problem.line,
        cause: Cow::Borrowed(&problem.cause),
    });
    let mut stored = StoredResult { problems: problems.collect(), ..StoredResult::default() };
    if result.is_ok() {
        stored.rows = result.rows;
        stored.columns = Cow::Borrowed(&result.columns);
        (stored.groups, stored.axis_type) = (Cow::Borrowed(&result.groups), result.axis_type);
        (stored.stride, stored.partials) = (result.partials.stride(), result.partials.words());
        stored.measured = Cow::Borrowed(&result.measured);
        stored.counts = Cow::Borrowed(&result.counts);
        stored.spectra = result.spectra.as_deref().map(Cow::Borrowed);
    }
    postcard::to_extend(&stored, Vec::with_capacity(128)).expect("a vector takes any result")
}

/// Fills in a result whose outcome is set. `None` if the bytes are not what `encode` makes.
pub(super) fn decode(bytes: &[u8], result: &mut FileResult) -> Option<()> {
    let (stored, []) = postcard::take_from_bytes::<StoredResult>(bytes).ok()? else { return None };
    let problem = |StoredProblem { severity, kind, line, cause }| {
        Some(Problem { line, ..Problem::new(severity, kind.parse().ok()?, cause.into_owned()) })
    };
    result.problems = stored.problems.into_iter().map(problem).collect::<Option<_>>()?;
    result.rows = stored.rows;
    result.columns = stored.columns.into();
    (result.groups, result.axis_type) = (stored.groups.into_owned(), stored.axis_type);
    result.partials = PartialList::from_words(stored.stride, &stored.partials)?;
    result.measured = stored.measured.into_owned();
    result.counts = stored.counts.into_owned();
    result.spectra = stored.spectra.map(|spectra| spectra.into_owned().into());
    result.groups.is_consistent().then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{TimeKind, Value};
    use crate::problem::{OptionName, ProblemKind, message};
    use crate::reduce::Partial;

    const PARTIAL_WORDS: usize = 33;

    fn empty_result() -> FileResult {
        let source = Source::new("a".into(), 0, 0, true);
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
                chosen_as: (at > 3).then(|| "c9".into()),
                scalar_type: ScalarType::Time(TimeKind::Instant),
                is_key: at > 3,
            };
            let mut groups = GroupList::new(vec![ScalarType::Text, ScalarType::Number]);
            groups.push([Value::Text("µ"), Value::Missing], 7);
            groups.push([Value::Missing, Value::Number(0.1)], 1 << 40);
            let written = FileResult {
                problems: vec![
                    Problem::warning(
                        ProblemKind::Link,
                        message!("b {}", OptionName::Missing.with(9)),
                    )
                    .at(1 << 40),
                    Problem::note(ProblemKind::Link, ""),
                ],
                rows: u64::MAX >> columns,
                columns: (0..columns).map(column).collect(),
                groups,
                axis_type: ScalarType::Time(TimeKind::Local),
                partials: PartialList::from_words(PARTIAL_WORDS, &words(columns * PARTIAL_WORDS))
                    .unwrap(),
                measured: bytemuck::cast_vec(words(columns * 3)),
                counts: Counts::Dense(words(columns * 10)),
                ..empty_result()
            };
            let (bytes, mut read) = (encode(&written), empty_result());
            decode(&bytes, &mut read).unwrap();
            let fields = |result: FileResult| {
                let words = [result.partials.words(), bytemuck::cast_vec(result.measured)];
                let groups = format!("{:?} {:?}", result.groups, result.axis_type);
                (result.problems, result.rows, result.columns, result.counts, words, groups)
            };
            assert_eq!(fields(read), fields(written));
            assert!(
                (0..bytes.len()).all(|cut| decode(&bytes[..cut], &mut empty_result()).is_none())
            );
        }
    }
}
