//! Which statistics a job wants, and what they take of the pipeline.

use crate::engine::{Measures, Outputs, RowForm};
use crate::problem::{Failure, Message, OptionName, Result, message};
use crate::reduce::spectrum::Window;
use crate::reduce::{Measure, Needs, Spectral, Statistic};
use crate::spec::{GroupBy, StatsOptions};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StatsRequest {
    pub statistics: Vec<Statistic>,
    pub by: GroupBy,
    /// Samples a second.
    rate: f64,
    window: Window,
    pub wide: bool,
    /// Whether files' columns will stand side by side, and so must be matched even by file.
    pub matches_columns: bool,
}

impl StatsRequest {
    pub fn new(options: &StatsOptions) -> Result<Self> {
        let StatsOptions { stats, by, wide, plot, rate, window, axis: _ } = options;
        let request = Self {
            statistics: stats.iter().map(|name| Statistic::parse(name)).collect::<Result<_>>()?,
            by: *by,
            rate: *rate,
            window: *window,
            wide: *wide,
            matches_columns: *wide || plot.is_some(),
        };
        request.check(plot.is_some()).map_err(Failure::Usage)?;
        Ok(request)
    }

    fn check(&self, has_plot: bool) -> Result<(), Message> {
        let (by, rate) = (|word| OptionName::By.with(word), self.rate);
        if self.by != GroupBy::File && self.measures().any(|it| matches!(it, Measure::Spectral(_)))
        {
            return Err(message!("a spectrum is of one file: use {}", by("file")));
        }
        if self.by == GroupBy::Row && self.needs().axis() {
            return Err(message!(
                "{} runs across files, so it has no axis for argmin, argmax, integral, slope, \
                 intercept or corr",
                by("row")
            ));
        }
        if self.by == GroupBy::All && has_plot {
            return Err(message!(
                "{} leaves one point, so there is nothing to plot; use {}, dir or row",
                by("all"),
                by("file")
            ));
        }
        if !(rate > 0.0 && rate.is_finite()) {
            return Err(message!(
                "{} must be a positive number of samples a second",
                OptionName::Rate
            ));
        }
        // A band that the rate cannot reach would read as a true zero.
        for Statistic { name, measure } in &self.statistics {
            if matches!(measure, Measure::Spectral(Spectral::Band(low, _)) if *low > rate / 2.0) {
                return Err(message!(
                    "{name} lies above half the sample rate of {rate} Hz; give the true one with {}",
                    OptionName::Rate
                ));
            }
        }
        Ok(())
    }

    pub(super) fn measures(&self) -> impl Iterator<Item = Measure> {
        self.statistics.iter().map(|statistic| statistic.measure)
    }

    pub(super) fn needs(&self) -> Needs {
        let mut needs = Needs::default();
        for measure in self.measures() {
            if let Measure::Merged(merged) = measure {
                merged.add_to(&mut needs);
            }
        }
        needs
    }

    pub fn percents(&self) -> Vec<f64> {
        self.measures().filter_map(Measure::percent).collect()
    }

    pub fn outputs(&self) -> Outputs {
        let needs_every_value =
            |it: &Measure| matches!(it, Measure::Quantile(_) | Measure::Spectral(_));
        let each: Vec<_> = self.measures().filter(needs_every_value).collect();
        let sums = Outputs { needs: Some(self.needs()), ..Outputs::default() };
        match self.by {
            GroupBy::Row => Outputs { rows: Some(RowForm::Values), ..Outputs::default() },
            _ if each.is_empty() => sums,
            GroupBy::File => Outputs {
                measures: Some(Measures { each, rate: self.rate, window: self.window }),
                ..sums
            },
            GroupBy::Dir | GroupBy::All => Outputs { rows: Some(RowForm::Values), ..sums },
        }
    }
}
