//! Adds up the spectra of a file's blocks, finds their rate, and says what was left out.

use super::FileResult;
use crate::engine::BlockSpectra;
use crate::expr::Expressions;
use crate::problem::{OptionName, Problem, ProblemKind, message};

const COLUMNS_NAMED: usize = 8;

#[derive(Default)]
pub(super) struct FileSpectra(BlockSpectra);

impl FileSpectra {
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.0.sums.values)
    }

    /// `place` says which of the file's sums each of the block's is part of.
    pub fn add(&mut self, block: &BlockSpectra, place: impl Fn(usize) -> usize) {
        let BlockSpectra { sums, spacing, straddling } = &mut self.0;
        spacing.merge(&block.spacing);
        *straddling += block.straddling;
        for (index, sum) in block.sums.iter().enumerate() {
            sums.length = block.sums.length;
            sums.add(place(index), sum);
        }
    }

    /// Completes a result that has its groups. It fails if its axis gives no rate.
    pub fn finish(self, spec: &Expressions, result: &mut FileResult) {
        let BlockSpectra { mut sums, spacing, straddling } = self.0;
        if straddling > 0 {
            let cause =
                message!("segments left out because a key changes within them: {straddling}");
            // Some are bound to, unless that is all of them.
            result.problems.push(match result.rows {
                0 => Problem::warning(
                    ProblemKind::MixedSegment,
                    message!("{}; give a short {}", cause, OptionName::Segment.with("N")),
                ),
                _ => Problem::note(ProblemKind::MixedSegment, cause),
            });
            result.problems.retain(|problem| problem.kind != ProblemKind::NoSegment);
        }
        if result.rows == 0 {
            return;
        }
        sums.rate = match spec.axis.as_ref().map(|_| spacing.rate(spec.filter.is_some())) {
            Some(Err(cause)) => return result.fail(Problem::error(ProblemKind::Axis, cause)),
            Some(Ok(rate)) => rate,
            None => spec.sampling.rate,
        };
        let (segments, mut whole) =
            (result.rows / sums.length as u64, vec![0; result.columns.len()]);
        sums.iter()
            .zip((0..whole.len()).cycle())
            .for_each(|(sum, column)| whole[column] += sum[0] as u64);
        let gappy = result.columns.iter().zip(whole).filter(|&(_, whole)| whole < segments);
        let counts: Vec<_> = gappy
            .map(|(it, whole)| format!("{} of {segments} in `{}`", segments - whole, it.name))
            .collect();
        if !counts.is_empty() {
            let more = if counts.len() > COLUMNS_NAMED { ", ..." } else { "" };
            let named = counts[..counts.len().min(COLUMNS_NAMED)].join(", ");
            let cause = format!("segments left out for a missing or infinite value: {named}{more}");
            result.problems.push(Problem::warning(ProblemKind::GappySegment, cause));
        }
        result.spectra = Some(sums.into());
    }
}
