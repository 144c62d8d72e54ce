//! Which statistics a job wants, and what they take of the pipeline.

use super::keys::Keys;
use crate::data::ScalarType;
use crate::engine::{Accepts, Outputs, RowForm};
use crate::expr::KeySource;
use crate::problem::{Failure, Message, OptionName, Result, message};
use crate::reduce::{Measure, Merged, Needs, Spectral, Statistic};
use crate::spec::{ComputeOptions, LogAxes, StatsOptions};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StatsRequest {
    pub statistics: Vec<Statistic>,
    /// The statistics to take of the files' own, within each group.
    pub across: Vec<Statistic>,
    pub keys: Keys,
    /// Whether the only key is the row, for which files are lined up rather than grouped.
    pub lines_up_rows: bool,
    /// The axis as it was typed, if one was.
    pub axis: Option<String>,
    pub wide: bool,
    pub log: Option<LogAxes>,
    /// Whether files' columns will stand side by side, and so must be matched even by file.
    pub matches_columns: bool,
}

/// A field of the result, after the keys and the column.
pub(super) struct StatField {
    pub name: String,
    /// The index of its statistic, and what is taken of that across files.
    pub statistic: usize,
    pub across: Option<Measure>,
}

impl StatsRequest {
    pub fn new(options: &StatsOptions, compute: &ComputeOptions) -> Result<Self> {
        let StatsOptions { stats, by, across, wide, plot, log } = options;
        let parsed = |names: &[String]| {
            names.iter().map(|name| Statistic::parse(name)).collect::<Result<_>>()
        };
        let by_default = match (across.is_empty(), compute.segment.is_some()) {
            (true, false) => "file",
            (true, true) => "file,segment",
            (false, false) => "all",
            (false, true) => "segment",
        };
        let keys = Keys::new(by.as_deref().unwrap_or(by_default), compute)?;
        let request = Self {
            statistics: parsed(stats)?,
            across: parsed(across)?,
            lines_up_rows: keys.is_only_row() && across.is_empty() && compute.segment.is_none(),
            keys,
            axis: compute.axis.clone(),
            wide: *wide,
            log: *log,
            matches_columns: *wide || plot.is_some(),
        };
        request.check(plot.is_some(), compute.rate).map_err(Failure::Usage)?;
        Ok(request)
    }

    fn check(&self, has_plot: bool, rate: f64) -> Result<(), Message> {
        let by = |word| OptionName::By.with(word);
        if !self.is_within_files() && self.measures().any(|it| matches!(it, Measure::Spectral(_))) {
            return Err(message!("a spectrum is of one file: use {}", by("file")));
        }
        if self.lines_up_rows && self.needs().axis() {
            return Err(message!(
                "{} runs across files, so it has no axis for argmin, argmax, integral, slope, \
                 intercept or corr",
                by("row")
            ));
        }
        if self.keys.0.is_empty() && has_plot {
            return Err(message!(
                "{} leaves one point, so there is nothing to plot; use {}, dir or row",
                by("all"),
                by("file")
            ));
        }
        if !self.across.is_empty() && self.keys.has_file() {
            return Err(message!(
                "{} compares the files of a group: leave `file` out of {}",
                OptionName::Across,
                OptionName::By
            ));
        }
        let needs_series = |it: &&Statistic| {
            matches!(it.measure, Measure::Spectral(_)) || Needs::of([it.measure]).axis()
        };
        if let Some(Statistic { name, .. }) = self.across.iter().find(needs_series) {
            return Err(message!(
                "files lie along no axis, so {} cannot take {name}",
                OptionName::Across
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

    /// Whether each statistic is taken of rows of one file.
    pub fn is_within_files(&self) -> bool {
        self.keys.has_file() || !self.across.is_empty()
    }

    pub fn measures(&self) -> impl Iterator<Item = Measure> + Clone {
        self.statistics.iter().map(|statistic| statistic.measure)
    }

    pub(super) fn needs(&self) -> Needs {
        Needs::of(self.measures())
    }

    pub fn percents(&self) -> Vec<f64> {
        self.measures().filter_map(Measure::percent).collect()
    }

    /// Whether some field holds values of the columns' own type.
    pub(super) fn shows_values(&self) -> bool {
        use Merged::{First, Last, Max, Min};
        self.measures().any(|it| matches!(it, Measure::Merged(Min | Max | First | Last)))
    }

    pub(super) fn fields(&self) -> Vec<StatField> {
        let mut fields = Vec::new();
        for (statistic, Statistic { name, .. }) in self.statistics.iter().enumerate() {
            let across = |it: &Statistic| StatField {
                name: format!("{name}_{}", it.name),
                statistic,
                across: Some(it.measure),
            };
            fields.extend(self.across.iter().map(across));
            fields.extend(self.across.is_empty().then(|| StatField {
                name: name.clone(),
                statistic,
                across: None,
            }));
        }
        fields
    }

    /// The last measure that is taken to get a field.
    pub(super) fn measure_of(&self, field: &StatField) -> Measure {
        field.across.unwrap_or(self.statistics[field.statistic].measure)
    }

    /// The type of a field for a column and an axis. `None` if it means nothing for that column.
    pub(super) fn field_type(
        &self,
        field: &StatField,
        column: ScalarType,
        axis: ScalarType,
    ) -> Option<ScalarType> {
        let own = self.statistics[field.statistic].measure.result_type(column, axis)?;
        field.across.map_or(Some(own), |across| across.result_type(own, ScalarType::Number))
    }

    /// The keys that the engine is to compute. Files that are lined up bring their axis instead, so
    /// that it can be compared.
    pub fn key_sources(&self) -> Vec<KeySource> {
        match self.lines_up_rows {
            true => self.axis.iter().map(|_| KeySource::Axis).collect(),
            false => self.keys.sources(),
        }
    }

    pub fn outputs(&self) -> Outputs {
        let measures: Vec<_> = self.measures().filter(|it| it.needs_every_value()).collect();
        let sums = Outputs {
            needs: Some(self.needs()),
            accepts: Accepts::NumbersAndTimes,
            ..Outputs::default()
        };
        if self.lines_up_rows {
            Outputs { rows: Some(RowForm::Values), needs: None, lines_up_rows: true, ..sums }
        } else if measures.is_empty() || self.is_within_files() {
            Outputs { measures, ..sums }
        } else {
            Outputs { rows: Some(RowForm::Values), ..sums }
        }
    }
}
