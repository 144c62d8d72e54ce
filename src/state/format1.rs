//! Reads what format 1 stored, so that the shards of floatmill 0.1 can still be merged.
//!
//! Its tables are those of today. Its signature has other keys, and its results another encoding.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::data::ScalarType;
use crate::expr::ResultColumn;
use crate::pipeline::FileResult;
use crate::problem::{Problem, ProblemKind, Severity};
use crate::reduce::{Counts, Measure, Merged, PartialList, Spectral, Statistic};
use crate::spec::CommandOptions;

/// They are the first words of today's partial.
const PARTIAL_WORDS: usize = 32;
const SEVERITIES: [Severity; 3] = [Severity::Note, Severity::Warning, Severity::Error];

/// One half of a signature, with today's names for the options and with floats as numbers.
pub(super) fn upgrade_options(stored: &Map<String, Value>) -> Map<String, Value> {
    let number = |text: &Value| text.as_str().and_then(|text| text.parse::<f64>().ok()).into();
    let upgrade = |(key, value): (&String, &Value)| match key.trim_start_matches('-') {
        "o" => ("output".to_owned(), value.clone()),
        "rate" => ("rate".to_owned(), number(value)),
        "range" => ("range".to_owned(), [number(&value[0]), number(&value[1])].into()),
        key => (key.replace('-', "_"), value.clone()),
    };
    stored.iter().map(upgrade).collect()
}

/// A warning, if the job has statistics that floatmill 0.1 could get wrong. A merge cannot correct
/// them, since it has the results and not the values.
pub(super) fn uncorrected_warning(command: &CommandOptions) -> Option<Problem> {
    let CommandOptions::Stats(options) = command else { return None };
    let statistics = options.stats.iter().filter_map(|name| Statistic::parse(name).ok());
    let uncorrected = statistics.filter(|statistic| {
        matches!(
            statistic.measure,
            Measure::Merged(Merged::Argmin | Merged::Argmax)
                | Measure::Spectral(Spectral::Band(..))
        )
    });
    let names: Vec<_> = uncorrected.map(|statistic| statistic.name).collect();
    if names.is_empty() {
        return None;
    }
    let cause = format!(
        "these shards were written by floatmill 0.1, so they lack later corrections to {}; \
         run them again with this version",
        names.join(", ")
    );
    Some(Problem::warning(ProblemKind::OldShard, cause))
}

/// Fills in a result whose outcome is set. `None` if the bytes are malformed. Its messages were
/// stored as the command line words them, and stay so.
pub(super) fn decode(bytes: &[u8], result: &mut FileResult) -> Option<()> {
    let mut input = Decoder(bytes);
    result.problems = input.list(|input| {
        let severity = *SEVERITIES.get(input.number()? as usize)?;
        let (kind, line) = (input.text()?.parse().ok()?, input.optional()?);
        Some(Problem { line, ..Problem::new(severity, kind, input.text()?) })
    })?;
    if result.is_ok() {
        result.rows = input.number()?;
        result.columns = Arc::from(input.list(|input| {
            let column = ResultColumn::computed(input.text()?, ScalarType::Number);
            let position = input.optional()?.map(|position| position as u32);
            Some(ResultColumn { position, named: input.number()? != 0, ..column })
        })?);
        result.groups.push([], result.rows);
        result.partials = PartialList::from_words(PARTIAL_WORDS, &input.words()?)?;
        result.measured = bytemuck::cast_vec(input.words()?);
        result.counts = Counts::Dense(input.words()?);
    }
    input.0.is_empty().then_some(())
}

struct Decoder<'a>(&'a [u8]);

impl Decoder<'_> {
    /// Reads unsigned LEB128.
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

    /// Zero stands for none, and any other number for one less.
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

    /// Each eight words have a byte before them that says which are not zero, and so are stored.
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
    use crate::spec::{HistOptions, StatsOptions};

    #[test]
    fn only_the_corrected_statistics_are_warned_of() {
        let warning = |names: &str| {
            let stats = names.split(',').map(String::from).collect();
            let options = StatsOptions { stats, ..StatsOptions::default() };
            uncorrected_warning(&CommandOptions::Stats(options))
        };
        let cause = warning("argmin,mean,band:1-2,argmax").unwrap().cause;
        assert!(format!("{cause:?}").contains("to argmin, band:1-2, argmax;"), "{cause:?}");
        assert_eq!(warning("min,max,median,peak_freq"), None);
        assert_eq!(uncorrected_warning(&CommandOptions::Hist(HistOptions::default())), None);
    }
}
