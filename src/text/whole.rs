//! Reads a whole file from memory, as the pipeline would, for tests and fuzzing.

use std::sync::Arc;

use super::block::{Carry, read_on};
use super::line::LineReader;
use super::{
    BlockNotes, Detection, Detector, Dialect, Head, Judge, Projection, ReadOptions, Reader, Reason,
    Reviewed, TableCutter, TableText, cut_short_warning,
};
use crate::data::{Columns, TextPool};
use crate::isa::Isa;
use crate::problem::{Problem, ProblemKind, Severity};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WholeTable {
    pub dialect: Arc<Dialect>,
    /// The bits of each numeric column, so that two results compare equal even where they hold NaN.
    pub columns: Vec<Vec<u64>>,
    pub problems: Vec<Problem>,
}

fn detect(bytes: &[u8], options: &ReadOptions) -> Result<Head, Problem> {
    match Detector::new(Arc::new(options.clone())).detect(bytes, true) {
        Detection::Found(head) => Ok(head),
        Detection::NotData(reason) => Err(Problem::error(ProblemKind::NotData, reason)),
        Detection::Failed(error) => Err(error),
        Detection::NeedMore => unreachable!("the whole file was given"),
    }
}

/// The lines of data that start in each span of `block_size` bytes.
fn blocks<'a>(bytes: &'a [u8], head: &Head, block_size: usize) -> impl Iterator<Item = &'a [u8]> {
    let (mut start, line_end) = (head.data_start, head.dialect.syntax.line_end);
    std::iter::from_fn(move || {
        bytes.get(start)?;
        let span_end = (start / block_size + 1).saturating_mul(block_size).min(bytes.len());
        let rest = memchr::memchr(line_end, &bytes[span_end - 1..]);
        let end = rest.map_or(bytes.len(), |length| span_end + length);
        Some(&bytes[std::mem::replace(&mut start, end)..end])
    })
}

/// Reads `bytes` in blocks, for a job that minds the position of rows.
pub(crate) fn read_whole(
    bytes: &[u8],
    options: &ReadOptions,
    block_size: usize,
    read_block: impl FnMut(&Dialect, &Projection, &[u8], &mut Columns, &mut TextPool) -> BlockNotes,
) -> Result<WholeTable, Problem> {
    read_explained(bytes, options, block_size, read_block, &mut Vec::new())
}

/// As [`read_whole`], and gives `reasons` the rules that decided, if the options ask for them.
pub(super) fn read_explained(
    bytes: &[u8],
    options: &ReadOptions,
    block_size: usize,
    mut read_block: impl FnMut(&Dialect, &Projection, &[u8], &mut Columns, &mut TextPool) -> BlockNotes,
    reasons: &mut Vec<Reason>,
) -> Result<WholeTable, Problem> {
    let head = detect(bytes, options)?;
    let (dialect, projection) = (&*head.dialect, &Projection::all_numbers(&head.dialect));
    let file = Reviewed { dialect, projection, options };
    let mut judge = Judge::new(head.lines_before, head.findings.clone());
    let mut columns = vec![Vec::new(); dialect.width()];
    let mut read = || {
        if let Some(error) = head.problems.iter().find(|it| it.severity == Severity::Error) {
            return Err(error.clone());
        }
        let (mut block, mut texts, mut carry) =
            (Columns::default(), TextPool::default(), Carry::default());
        for text in blocks(bytes, &head, block_size) {
            let notes = match dialect.is_serial() {
                true => read_on(
                    LineReader::new(dialect, projection, &mut texts),
                    text,
                    &mut block,
                    &mut carry,
                ),
                false => read_block(dialect, projection, text, &mut block, &mut texts),
            };
            judge.block(&notes, file)?;
            for (column, values) in columns.iter_mut().zip(block.iter()) {
                column.extend(values.iter().map(|value| value.to_bits()));
            }
        }
        let data = &bytes[head.data_start..];
        if data.last().is_some_and(|&last| last != dialect.syntax.line_end) {
            judge.lacks_line_end(cut_short_warning(data, file));
        }
        judge.finish(file, true)
    };
    let judged = read();
    reasons.extend(judge.reasons());
    let problems = [head.problems, judged?].concat();
    Ok(WholeTable { dialect: head.dialect, columns, problems })
}

/// The tables of `bytes`, found in blocks.
pub(crate) fn cut_whole(
    bytes: &[u8],
    options: &ReadOptions,
    block_size: usize,
) -> Result<Vec<TableText>, Problem> {
    let options = &TableCutter::options(options);
    let head = detect(bytes, options)?;
    let (mut cutter, mut reader) = (TableCutter::new(&head, options), Reader::new(Isa::best()));
    blocks(bytes, &head, block_size).for_each(|block| cutter.add_block(block, &mut reader));
    Ok(cutter.finish())
}
