//! Reads a whole file from memory, as the pipeline would, for tests and fuzzing.

use std::sync::Arc;

use super::{BlockNotes, Detection, Detector, Dialect, Judge, Projection, ReadOptions};
use crate::data::{Columns, TextPool};
use crate::problem::{Problem, ProblemKind};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WholeTable {
    pub dialect: Arc<Dialect>,
    /// The bits of each numeric column, so that two results compare equal even where they hold NaN.
    pub columns: Vec<Vec<u64>>,
    pub problems: Vec<Problem>,
}

/// Reads `bytes` in blocks of the lines that start in each span of `block_size` bytes.
pub(crate) fn read_whole(
    bytes: &[u8],
    options: &ReadOptions,
    block_size: usize,
    mut read_block: impl FnMut(&Dialect, &Projection, &[u8], &mut Columns, &mut TextPool) -> BlockNotes,
) -> Result<WholeTable, Problem> {
    let head = match Detector::new(Arc::new(options.clone())).detect(bytes, true) {
        Detection::Found(head) => head,
        Detection::NotData(reason) => return Err(Problem::error(ProblemKind::NotData, reason)),
        Detection::Failed(error) => return Err(error),
        Detection::NeedMore => unreachable!("the whole file was given"),
    };
    let mut judge = Judge::new(head.lines_before, options.skip_bad_lines);
    let mut columns = vec![Vec::new(); head.dialect.width()];
    let projection = Projection::all_numbers(&head.dialect);
    let (mut block, mut texts) = Default::default();
    let mut start = head.data_start;
    while start < bytes.len() {
        let span_end = (start / block_size + 1).saturating_mul(block_size).min(bytes.len());
        let line_end = memchr::memchr(head.dialect.line_end, &bytes[span_end - 1..]);
        let end = line_end.map_or(bytes.len(), |length| span_end + length);
        let notes =
            read_block(&head.dialect, &projection, &bytes[start..end], &mut block, &mut texts);
        let must_fail = notes.dooms_file(options.skip_bad_lines);
        judge.block(notes)?;
        assert!(!must_fail, "the judge passed a block that must fail its file");
        for (column, values) in columns.iter_mut().zip(block.iter()) {
            column.extend(values.iter().map(|value| value.to_bits()));
        }
        start = end;
    }
    let mut problems = head.problems;
    problems.extend(judge.finish()?);
    Ok(WholeTable { dialect: head.dialect, columns, problems })
}
