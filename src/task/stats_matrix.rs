//! The statistics of all groups, for a wide table or a chart. Neither can start before the last
//! group is known.

use std::collections::BTreeMap;
use std::ops::Range;

use super::groups::key_headings;
use super::stats_table::value_type;
use super::{ColumnStats, StatsRequest};
use crate::data::{Key, ValueType};
use crate::output::plot::{Curve, MAX_PANELS, Panel};
use crate::reduce::{Measure, Merged};
use crate::spec::GroupBy;

/// A group holds only the columns that it has, since each file may have names of its own.
#[derive(Default)]
pub(crate) struct StatsMatrix {
    /// Each column's name, by its number.
    names: Vec<String>,
    keys: Vec<Vec<Key>>,
    /// Where in `values` the statistics of a group and a column are.
    places: BTreeMap<(usize, usize), Range<usize>>,
    values: Vec<f64>,
}

/// What a panel shows around its curve, by the places of the statistics.
#[derive(Clone, Copy)]
enum Band {
    Sd(usize),
    Extremes(usize, usize),
}

impl StatsMatrix {
    pub fn add(&mut self, stats: &ColumnStats) {
        if stats.starts_group {
            self.keys.push(stats.keys.to_vec());
        }
        let Some(column) = stats.column_number else { return };
        self.names.resize(self.names.len().max(column + 1), String::new());
        if self.names[column].is_empty() {
            stats.column.clone_into(&mut self.names[column]);
        }
        let start = self.values.len();
        self.values.extend_from_slice(stats.values);
        self.places.insert((self.keys.len() - 1, column), start..self.values.len());
    }

    pub(super) fn names(&self) -> &[String] {
        &self.names
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &[Key]> {
        self.keys.iter().map(Vec::as_slice)
    }

    /// `None` if the group lacks the column.
    pub(super) fn values(&self, group: usize, column: usize) -> Option<&[f64]> {
        self.places.get(&(group, column)).map(|place| &self.values[place.clone()])
    }

    /// The first panels of a chart that has one for each column and statistic, and how many it has.
    /// Counts are drawn only if there is nothing else. By row, the mean takes the sd, or else the
    /// extremes, as its band.
    pub fn panels(&self, request: &StatsRequest) -> (Vec<Panel>, usize) {
        let statistics = &request.statistics;
        let find = |merged| statistics.iter().position(|it| it.measure == Measure::Merged(merged));
        let mean = find(Merged::Mean).filter(|_| request.by == GroupBy::Row);
        let sd = mean.and(find(Merged::Sd));
        let extremes = mean.and(find(Merged::Min).zip(find(Merged::Max)));
        let band = sd.map(Band::Sd).or(extremes.map(|(min, max)| Band::Extremes(min, max)));
        let is_spread = |index| {
            Some(index) == sd || extremes.is_some_and(|(min, max)| index == min || index == max)
        };
        let is_count = |index: usize| value_type(&statistics[index]) == ValueType::Count;
        let only_counts = (0..statistics.len()).all(is_count);
        let drawn =
            (0..statistics.len()).filter(|&it| (only_counts || !is_count(it)) && !is_spread(it));
        let drawn: Vec<_> = drawn.collect();
        let all =
            (0..self.names.len()).flat_map(|column| drawn.iter().map(move |&it| (column, it)));
        let panel = |(column, statistic)| {
            self.panel(request, column, statistic, band.filter(|_| Some(statistic) == mean))
        };
        (all.take(MAX_PANELS).map(panel).collect(), self.names.len() * drawn.len())
    }

    fn panel(
        &self,
        request: &StatsRequest,
        column: usize,
        statistic: usize,
        band: Option<Band>,
    ) -> Panel {
        // The curve ends with the last group that has the column.
        let last = (0..self.keys.len()).rfind(|&group| self.values(group, column).is_some());
        let groups = 0..last.map_or(0, |last| last + 1);
        let curve = |statistic: usize| -> Vec<f64> {
            let value = |group| self.values(group, column).map_or(f64::NAN, |it| it[statistic]);
            groups.clone().map(value).collect()
        };
        let (name, y) = (&request.statistics[statistic].name, curve(statistic));
        let (label, band) = match band {
            Some(Band::Sd(sd)) => {
                let shifted =
                    |sign: f64| y.iter().zip(curve(sd)).map(|(y, sd)| y + sign * sd).collect();
                ("mean ± sd", Some((shifted(-1.0), shifted(1.0))))
            }
            Some(Band::Extremes(min, max)) => ("mean, min to max", Some((curve(min), curve(max)))),
            None => (name.as_str(), None),
        };
        let is_numbered = request.by == GroupBy::Row;
        let x = groups.clone().map(|group| group as f64).collect();
        Panel {
            title: format!("{}: {label}", self.names[column]),
            x_label: key_headings(request.by).pop().map(|(name, _)| name).unwrap_or_default(),
            y_label: name.clone(),
            tick_names: if is_numbered {
                Vec::new()
            } else {
                self.keys().map(Key::label).collect()
            },
            series: vec![Curve { label: label.to_owned(), x, y, band }],
            ..Panel::default()
        }
    }
}
