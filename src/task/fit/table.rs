//! Writes a row for each fit, and sums up those that did not converge.

use strum::IntoEnumIterator;

use super::FitRequest;
use crate::data::{ScalarType, Value};
use crate::escape::printable;
use crate::fit::{Ending, FitRecord};
use crate::output::{AtomicFile, TableBuilder, TableSink};
use crate::problem::{Message, OptionName, Problem, ProblemKind, Result, message};

pub(super) struct FitTable<'a> {
    request: &'a FitRequest,
    /// The sink waits here until the types of the keys are known.
    sink: Option<Box<dyn TableSink + 'a>>,
    builder: Option<TableBuilder<'a>>,
    pub rows: usize,
    /// Each way in which fits have failed to converge, with their number and the first of them.
    failures: Vec<(Ending, usize, String)>,
}

impl<'a> FitTable<'a> {
    pub fn new(request: &'a FitRequest, sink: Box<dyn TableSink + 'a>) -> Self {
        Self { request, sink: Some(sink), builder: None, rows: 0, failures: Vec::new() }
    }

    pub fn is_open(&self) -> bool {
        self.sink.is_none()
    }

    /// Settles the headings, unless that has been done.
    pub fn open(&mut self, key_types: &[ScalarType]) -> Result<()> {
        if let Some(sink) = self.sink.take() {
            let headings = [self.request.keys.headings(key_types), self.request.fields()].concat();
            self.builder = Some(TableBuilder::new(&headings, sink)?);
        }
        Ok(())
    }

    pub fn row(&mut self, keys: &[Value], record: FitRecord) -> Result<()> {
        self.rows += 1;
        let ending = record.ending();
        if let Some(ending) = ending.filter(|&ending| ending != Ending::Converged) {
            match self.failures.iter_mut().find(|(known, ..)| *known == ending) {
                Some((_, count, _)) => *count += 1,
                None => self.failures.push((ending, 1, self.request.keys.label(keys))),
            }
        }
        let (values, errors) = record.values_and_errors();
        let numbers = values.iter().zip(errors).flat_map(|(&value, &error)| [value, error]);
        let numbers = numbers.chain([record.rss(), record.r2()]).map(Value::Number);
        let counts = [record.iterations(), (ending == Some(Ending::Converged)).into()];
        let own = [Value::Count(record.count())]
            .into_iter()
            .chain(numbers)
            .chain(counts.map(Value::Count));
        self.builder.as_mut().expect("the table is open").row(keys.iter().copied().chain(own))
    }

    pub fn flush(&mut self) -> Result<()> {
        self.builder.as_mut().map_or(Ok(()), TableBuilder::flush)
    }

    pub fn finish(&mut self) -> Result<Option<AtomicFile>> {
        self.builder.take().map_or(Ok(None), TableBuilder::finish)
    }

    /// One warning for all the fits that did not converge.
    pub fn warning(&self) -> Option<Problem> {
        let cause = match (self.rows, &self.failures[..]) {
            (_, []) => return None,
            (1, [(ending, ..)]) => {
                message!("the fit did not converge: it {}", self.reason(*ending))
            }
            (rows, failures) => {
                let found = |ending| failures.iter().find(|(known, ..)| *known == ending);
                let part = |(ending, count, first): &(Ending, usize, String)| {
                    let others =
                        if *count > 1 { format!(" and {} more", count - 1) } else { String::new() };
                    message!("{}{others} {}", printable(first), self.reason(*ending))
                };
                let total: usize = failures.iter().map(|(_, count, _)| count).sum();
                let parts: Vec<_> = Ending::iter().filter_map(found).map(part).collect();
                message!("{total} of {rows} fits did not converge: {}", Message::join(parts, "; "))
            }
        };
        Some(Problem::warning(ProblemKind::NotConverged, cause))
    }

    fn reason(&self, ending: Ending) -> Message {
        let start = OptionName::Start;
        match ending {
            Ending::Converged => "converged".into(),
            Ending::OutOfIterations => message!(
                "used up {} (raise it, or give a better {})",
                OptionName::MaxIterations.with(self.request.options.max_iterations),
                start
            ),
            Ending::Stalled => message!(
                "stalled on a plateau, or at a kink, a jump or the edge of the model's range (try another {}, or {})",
                start,
                OptionName::Bound
            ),
            Ending::Singular => message!(
                "ended where the rows do not determine every parameter (try another {} or fewer \
                 parameters, or centre a column that is far from zero)",
                start
            ),
            Ending::NotFinite => message!(
                "had a start, a row or a model value that is not finite (check {}, and have {} drop \
                 rows such as those with log(0) or a {} of 0)",
                start,
                OptionName::Where,
                OptionName::Sigma
            ),
            Ending::TooFewRows => "had fewer rows than parameters".into(),
        }
    }
}
