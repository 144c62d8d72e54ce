//! Reads what Tecplot's `ZONE` lines say about the rows below them.

use crate::text::shape::SourceLine;

/// The `KEY=value` pairs of a line, each as the word before the sign and the word after it.
fn assignments(line: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let is_gap = |byte: &u8| !byte.is_ascii_alphanumeric();
    memchr::memchr_iter(b'=', line).filter_map(move |at| {
        let key = line[..at].trim_ascii_end().rsplit(is_gap).next()?;
        Some((key, line[at + 1..].trim_ascii_start().split(is_gap).next()?))
    })
}

fn is_one_of(word: &[u8], known: [&str; 2]) -> bool {
    known.iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()))
}

/// Whether a line says, as Tecplot's do, that all values of one variable come before the next.
pub(in crate::text) fn declares_blocks(line: &[u8]) -> bool {
    assignments(line).any(|(key, value)| {
        is_one_of(key, ["DATAPACKING", "F"]) && is_one_of(value, ["BLOCK", "FEBLOCK"])
    })
}

/// The size of a mesh whose rows are its nodes, and then the nodes' numbers for each element.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::text) struct Mesh {
    pub nodes: u64,
    pub elements: u64,
    pub line: u64,
}

impl Mesh {
    /// Reads Tecplot's `ZONE N=12, E=10`, which may go on over several lines.
    pub(super) fn declared_in(above: &[SourceLine]) -> Option<Self> {
        let is_zone = |line: &SourceLine| {
            line.text.trim_ascii_start().get(..4).is_some_and(|it| it.eq_ignore_ascii_case(b"ZONE"))
        };
        let zone = &above[above.iter().rposition(is_zone)?..];
        let count = |keys| {
            let mut pairs = zone.iter().flat_map(|line| assignments(line.text));
            str::from_utf8(pairs.find(|(key, _)| is_one_of(key, keys))?.1).ok()?.parse().ok()
        };
        let (nodes, elements) = (count(["N", "NODES"])?, count(["E", "ELEMENTS"])?);
        Some(Self { nodes, elements, line: zone[0].number })
    }
}
